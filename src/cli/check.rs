//! `botlog check`: what a crawler without a browser gets from pages.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::args::seconds;
use super::export::TableFormat;
use super::source::SourceArgs;
use super::{exit_code, output, print_message};
use crate::model::{Error, Result};
use crate::pipeline::{self, FetchLimits, NamedInput, Origin};
use crate::render::check;
use crate::render::export::{ExportEncoding, RowWriter};
use crate::report::Severity;
use crate::report::check::PageCheck;

#[derive(clap::Args)]
#[command(
    override_usage = "botlog check FILE|URL... [OPTIONS]\n       botlog check LOG... --origin URL [OPTIONS]"
)]
#[command(mut_arg("logs", |arg| arg.value_name("FILE|URL|LOG").help("Pages: URLs, HTML files, folders of them, or - for standard input. With --origin, logs")))]
#[command(
    after_help = "It fetches pages only from the URLs or the origin that you name, one GET at a time.

Examples:
  botlog check https://www.example.com/pricing
  botlog check dist/ --base https://www.example.com/ --fail-on medium
  botlog check access.log --origin https://www.example.com"
)]
pub(super) struct CheckArgs {
    /// Fetch the pages that the logs' crawlers ask for most from this site
    #[arg(long, value_name = "URL")]
    origin: Option<Origin>,
    /// The URL that a saved page or folder has on the site, for its links and robots.txt
    #[arg(long, value_name = "URL", conflicts_with = "origin")]
    base: Option<String>,
    /// A robots.txt to use in place of the site's own, as a path or a URL
    #[arg(long, value_name = "FILE")]
    robots: Option<String>,
    /// The most pages to choose from the logs [default: 100]
    #[arg(long, value_name = "N", requires = "origin", value_parser = clap::value_parser!(u32).range(1..))]
    max_pages: Option<u32>,
    /// Fetch no more of those after this long [default: 600]
    #[arg(long, value_name = "SECONDS", requires = "origin", value_parser = seconds)]
    max_time: Option<Duration>,
    /// The longest wait for one page [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The pause between two requests [default: 0.1]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    delay: Option<Duration>,
    /// Give every page in full, with its whole text and its links
    #[arg(long)]
    full: bool,
    /// The form of the output [default: text, or what -o's extension says]
    #[arg(long)]
    format: Option<TableFormat>,
    /// Write to this file, not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit 1 if a finding is at least this severe: high, medium, low
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    #[command(flatten)]
    source: SourceArgs,
}

impl CheckArgs {
    fn limits(&self) -> FetchLimits {
        let usual = FetchLimits::default();
        FetchLimits {
            timeout: self.timeout.unwrap_or(usual.timeout),
            pause: self.delay.unwrap_or(usual.pause),
            pages: self.max_pages.map_or(usual.pages, |it| it as usize),
            total_time: self.max_time.unwrap_or(usual.total_time),
        }
    }
}

pub(super) fn run(args: &CheckArgs) -> Result<ExitCode> {
    let mut settings = match args.origin {
        Some(_) => args.source.settings()?,
        None => args.source.settings_for_pages()?,
    };
    settings.options.site.robots.clone_from(&args.robots);
    let (names, options) = (&settings.logs, &settings.options);
    if args.origin.is_none() && names.is_empty() {
        return Err(Error::usage(
            "name a page's URL or file, or a log and its site's --origin URL",
        ));
    }
    let inputs = match args.origin {
        Some(_) => settings.inputs(),
        None => settings
            .config
            .inputs(options)
            .with(names.iter().cloned().map(NamedInput::Page)),
    };
    let (destination, format) = TableFormat::open(args.output.as_deref(), args.format, &inputs)?;
    let mut result = match &args.origin {
        Some(origin) => pipeline::check_site(names, options, origin, args.limits())?,
        None => pipeline::check_pages(names, options, args.base.as_deref(), args.limits())?,
    };
    if args.origin.is_some() && !args.full {
        result
            .pages
            .iter_mut()
            .for_each(|it| (it.content.text, it.content.link_list) = (None, None));
    }
    let page = output::layout_for(args.output.as_deref());
    destination.write(|out| {
        match format.encoding() {
            Some(encoding) => export(&result, encoding, out),
            None if format == TableFormat::Json => {
                output::write_json(&mut io::BufWriter::new(out), &result)
            }
            None => out.write_all(check::as_text(&result, args.full, page).as_bytes()),
        }
        .map_err(|cause| destination.failure(cause))
    })?;
    Ok(exit_code(&result.findings, args.fail_on))
}

/// Rows have no place for the findings and the notes, so those go to standard error.
fn export(result: &PageCheck, encoding: ExportEncoding, out: impl Write) -> io::Result<()> {
    let mut sheet = RowWriter::new(out, encoding, check::COLUMNS)?;
    (result.pages.iter()).try_for_each(|page| sheet.write(&check::export_row(page)))?;
    sheet.finish()?;
    let findings = result
        .findings
        .iter()
        .map(|it| format!("{}: {}", it.severity, it.title));
    findings
        .chain(result.notes.iter().cloned())
        .for_each(|note| print_message(&note));
    Ok(())
}
