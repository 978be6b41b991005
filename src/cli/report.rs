//! `botlog LOG...`: the report.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::form::Format;
use super::output::{self, Destination};
use super::site::SiteArgs;
use super::source::Source;
use crate::analysis;
use crate::error::Result;
use crate::render::Page;
use crate::report::{Section, Severity};
use crate::site::Site;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The form of the report [default: text, or what -o's extension says]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file, not standard output; may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Only these sections: findings, bots, verification, budget, errors, traps, robots, coverage, ai
    #[arg(long, value_name = "SECTION", value_delimiter = ',')]
    only: Vec<Section>,
    /// Rows in each ranked list [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Exit 1 if a finding is at least this severe: high, medium, low
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    site: SiteArgs,
}

pub(super) fn run(args: &Args, same_input: &[String]) -> Result<ExitCode> {
    let mut options = args.site.apply(args.source.options()?);
    options.view.only.clone_from(&args.only);
    options.view.all_findings = args.fail_on.is_some();
    options.view.top = args.top.map_or(options.view.top, |top| top as usize);
    let destination = |path: &PathBuf| {
        Ok((
            Format::of(path, args.format)?,
            Destination::check(path, &args.source.logs)?,
        ))
    };
    let files: Vec<_> = args.output.iter().map(destination).collect::<Result<_>>()?;

    let site = Site::load(&options.site)?;
    let crawl = args.source.crawl(&options)?;
    let report = analysis::analyse(&crawl, &options.view, &site)?.into_report(same_input);
    for (format, destination) in &files {
        destination.replace(|file| {
            let mut out = BufWriter::new(file);
            format
                .write(&report, &mut out, Page::default())
                .and_then(|()| out.flush())
                .map_err(|cause| destination.failure(cause))
        })?;
    }
    if files.is_empty() {
        output::to_stdout(|out| {
            args.format
                .unwrap_or(Format::Text)
                .write(&report, out, output::terminal_page())
        })?;
    }
    let failed = args.fail_on.is_some_and(|least| {
        report
            .findings
            .iter()
            .any(|finding| finding.severity >= least)
    });
    Ok(ExitCode::from(u8::from(failed)))
}
