//! `botlog pages`: a row per URL, joined with the sitemap and the exports.

use std::path::PathBuf;
use std::process::ExitCode;

use super::export::TableFormat;
use super::site::{PageListArgs, SiteArgs};
use super::source::SourceArgs;
use super::{output, print_message};
use crate::model::Result;
use crate::pipeline::{self, PageOrder, PageSelection};
use crate::render::export::{ExportEncoding, RowWriter};
use crate::render::page_rows;
use crate::util::words::count;

const TEXT_ROWS: usize = 20;

#[derive(clap::Args)]
#[command(mut_arg("robots", |arg| arg.hide(true)), mut_arg("robots_date", |arg| arg.hide(true)))]
#[command(after_help = "Examples:
  botlog pages access.log --crawl internal_all.csv --search-console export.zip -o pages.csv
  botlog pages access.log --crawl internal_all.xlsx --only orphans
  botlog pages --store history --since 30d --sitemap sitemap.xml --url /blog/ --sort visits")]
pub(super) struct PagesArgs {
    /// Only these URLs
    #[arg(long, value_name = "LIST")]
    only: Option<PageSelection>,
    /// The figure to sort by [default: search, or clicks where --only is about unfetched or failing pages]
    #[arg(long, value_name = "FIGURE")]
    sort: Option<PageOrder>,
    /// How many rows to give [default: 20 in text, else all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// The form of the output [default: text, or what -o's extension says]
    #[arg(long)]
    format: Option<TableFormat>,
    /// Write to this file, not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    lists: PageListArgs,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    source: SourceArgs,
}

pub(super) fn run(args: &PagesArgs) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    args.site.apply(&mut settings);
    args.lists.apply(&mut settings);
    let (destination, format) =
        TableFormat::open(args.output.as_deref(), args.format, &settings.inputs())?;
    // No column depends on it, and the configuration's may be at a URL.
    settings.options.site.robots = None;
    let table = pipeline::pages(&settings.logs, &settings.options, args.only)?;
    let order = args.sort.unwrap_or(
        args.only
            .map_or(PageOrder::Search, PageSelection::usual_order),
    );
    let usual_top = if format == TableFormat::Text {
        TEXT_ROWS
    } else {
        usize::MAX
    };
    let rows = table.rows(
        args.only,
        order,
        args.top.map_or(usual_top, |top| top as usize),
    )?;
    let failed = |cause| destination.failure(cause);
    destination.write(|out| {
        if format == TableFormat::Text {
            let text = page_rows::as_text(&rows, output::layout_for(args.output.as_deref()))?;
            return out.write_all(text.as_bytes()).map_err(failed);
        }
        let encoding = format.encoding().unwrap_or(ExportEncoding::Json);
        let mut sheet = RowWriter::new(out, encoding, page_rows::COLUMNS).map_err(failed)?;
        rows.for_each(|row| sheet.write(&page_rows::export_row(row)).map_err(failed))?;
        if rows.omitted > 0 {
            print_message(&format!("left out, {}", count(rows.omitted, "more URL")));
        }
        sheet.finish().map_err(failed)
    })?;
    Ok(ExitCode::SUCCESS)
}
