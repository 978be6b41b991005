//! `botlog urls`: a row per bot and URL.

use std::process::ExitCode;

use super::export::ExportArgs;
use super::source::SourceArgs;
use crate::model::{Error, Result};
use crate::pipeline::UrlList;
use crate::render::export::RowWriter;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog urls access.log --bot Googlebot -o crawled.csv")]
pub(super) struct UrlsArgs {
    #[command(flatten)]
    export: ExportArgs,
    #[command(flatten)]
    source: SourceArgs,
}

pub(super) fn run(args: &UrlsArgs) -> Result<ExitCode> {
    let settings = args.source.settings()?;
    let export = args.export.prepare(&settings)?;
    let encoding = export.encoding.ok_or_else(|| {
        Error::usage("a table of URLs has no raw lines; choose csv, jsonl or parquet")
    })?;
    let urls = UrlList::select(&settings.logs, &settings.options)?;
    export.write(|out, to_error| {
        let mut sheet = RowWriter::new(out, encoding, UrlList::COLUMNS).map_err(to_error)?;
        urls.for_each_row(|row| sheet.write(row).map_err(to_error))?;
        sheet.finish().map_err(to_error)
    })?;
    Ok(ExitCode::SUCCESS)
}
