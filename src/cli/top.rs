//! `botlog top`: the busiest addresses, networks, user agents or URLs.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::export::TableFormat;
use super::source::SourceArgs;
use super::{output, print_message};
use crate::model::Result;
use crate::pipeline;
use crate::render::export::{ExportEncoding, RowWriter};
use crate::render::top;
use crate::report::{RankBy, RankOrder, Ranking};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog top access.log
  botlog top access.log --by network --asn GeoLite2-ASN.mmdb
  botlog top access.log --by url --sort time --since 1h")]
pub(super) struct TopArgs {
    /// What to count requests by
    #[arg(long, value_name = "KEY", default_value = "address")]
    by: RankBy,
    /// The figure to rank by; errors are 4xx and 5xx, and time is the sum of response times
    #[arg(long, value_name = "FIGURE", default_value = "requests")]
    sort: RankOrder,
    /// How many rows to show [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// The form of the output [default: text, or what -o's extension says]
    #[arg(long)]
    format: Option<TableFormat>,
    /// Write to this file, not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

pub(super) fn run(args: &TopArgs) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    let report = &mut settings.options.report;
    report.top = args.top.map_or(report.top, |top| top as usize);
    let (destination, format) =
        TableFormat::open(args.output.as_deref(), args.format, &settings.inputs())?;
    let ranking = pipeline::top(&settings.logs, &settings.options, args.by, args.sort)?;
    let page = output::layout_for(args.output.as_deref());
    destination.write(|out| {
        match format.encoding() {
            Some(encoding) => export(&ranking, encoding, out),
            None if format == TableFormat::Json => {
                output::write_json(&mut BufWriter::new(out), &ranking)
            }
            None => out.write_all(top::text(&ranking, page).as_bytes()),
        }
        .map_err(|cause| destination.failure(cause))
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Rows have no place for the remainder and the notes, so those go to standard error.
fn export(ranking: &Ranking, encoding: ExportEncoding, out: impl Write) -> io::Result<()> {
    let mut sheet = RowWriter::new(out, encoding, top::COLUMNS)?;
    (ranking.rows.iter()).try_for_each(|row| sheet.write(&top::export_row(row)))?;
    sheet.finish()?;
    let remainder = top::remainder(ranking).map(|rest| format!("left out, {rest}"));
    (remainder.iter().chain(&ranking.notes)).for_each(|note| print_message(note));
    Ok(())
}
