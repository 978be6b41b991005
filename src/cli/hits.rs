//! `botlog hits`: the requests behind a number.

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use super::export::ExportArgs;
use super::selection::SelectionArgs;
use super::site::{PageListArgs, SiteArgs};
use super::source::SourceArgs;
use crate::model::{Error, Result};
use crate::pipeline::{HitList, LeftOut};
use crate::render::export::RowWriter;
use crate::util::words::inert;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog hits access.log --bot Googlebot --status 5xx
  botlog hits access.log --all --address 203.0.113.7
  botlog hits access.log --group scanner
  botlog hits access.log --finding trap.facets -o trap.csv")]
pub(super) struct HitsArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    export: ExportArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    lists: PageListArgs,
}

pub(super) fn run(args: &HitsArgs) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    args.site.apply(&mut settings);
    args.lists.apply(&mut settings);
    let export = args.export.prepare(&settings)?;
    if export.encoding.is_none() && !settings.options.stores.is_empty() {
        return Err(Error::usage(
            "a history keeps no raw lines; choose csv, jsonl or parquet",
        ));
    }
    let selection = args.selection.apply(&mut settings.options);
    let hits = HitList::select(&settings.logs, &settings.options, selection)?;
    let mut left_out = LeftOut(0);
    export.write(|out, to_error| {
        if let Some(encoding) = export.encoding {
            let mut sheet = RowWriter::new(out, encoding, hits.columns()).map_err(to_error)?;
            left_out = hits.for_each_row(|row| sheet.write(row).map_err(to_error))?;
            return sheet.finish().map_err(to_error);
        }
        let (mut out, terminal) = (BufWriter::new(out), export.is_terminal());
        left_out = hits.for_each_line(|line| {
            let written = if terminal {
                out.write_all(inert(&String::from_utf8_lossy(line)).as_bytes())
            } else {
                out.write_all(line)
            };
            written.and_then(|()| writeln!(out)).map_err(to_error)
        })?;
        out.flush().map_err(to_error)
    })?;
    args.selection.note_left_out(left_out);
    Ok(ExitCode::SUCCESS)
}
