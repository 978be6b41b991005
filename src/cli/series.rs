//! `botlog series`: a row per day, for any selection of requests.

use std::path::PathBuf;
use std::process::ExitCode;

use super::export::RowFormat;
use super::selection::SelectionArgs;
use super::site::{PageListArgs, SiteArgs};
use super::source::SourceArgs;
use crate::model::Result;
use crate::pipeline::{DailySeries, SeriesKey};
use crate::render::export::RowWriter;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog series access.log --bot Googlebot --url /blog/ -o blog.csv
  botlog series access.log --status 5xx --by bot
  botlog series access.log --finding trap.facets")]
pub(super) struct SeriesArgs {
    /// Give a series for each of these
    #[arg(long, value_name = "KEY")]
    by: Option<SeriesKey>,
    /// The most series; the others are added up as (other)
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    #[command(flatten)]
    selection: SelectionArgs,
    /// The form of the rows [default: csv, or what -o's extension says]
    #[arg(long)]
    format: Option<RowFormat>,
    /// Write to this file, not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    lists: PageListArgs,
}

pub(super) fn run(args: &SeriesArgs) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    args.site.apply(&mut settings);
    args.lists.apply(&mut settings);
    let (destination, encoding) =
        RowFormat::open(args.output.as_deref(), args.format, &settings.inputs())?;
    let selection = args.selection.apply(&mut settings.options);
    let series = DailySeries::count(
        &settings.logs,
        &settings.options,
        selection,
        args.by,
        args.top as usize,
    )?;
    destination.write(|out| {
        let failed = |cause| destination.failure(cause);
        let mut sheet = RowWriter::new(out, encoding, series.columns()).map_err(failed)?;
        series.for_each_row(|row| sheet.write(row).map_err(failed))?;
        sheet.finish().map_err(failed)
    })?;
    args.selection.note_left_out(series.left_out);
    Ok(ExitCode::SUCCESS)
}
