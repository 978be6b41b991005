//! `botlog LOG...`: the report.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::config::Config;
use super::destination::Destination;
use super::report_format::ReportFormat;
use super::site::{PageListArgs, SiteArgs};
use super::source::{HeadingArgs, RunSettings, SourceArgs};
use super::{USAGE_OR_INPUT_ERROR, exit_code, grammar, output, print_error, welcome};
use crate::model::Result;
use crate::pipeline;
use crate::render::TextLength;
use crate::report::{Report, Section, Severity};

#[derive(clap::Args)]
pub(super) struct ReportArgs {
    /// The form of the report, unless -o's extension names one [default: text]
    #[arg(long)]
    format: Option<ReportFormat>,
    /// Write to this file, not standard output; may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the whole text report, not just its main 100 lines
    #[arg(long)]
    full: bool,
    /// Only these sections, whole: traffic, findings, bots, verification, budget, errors, traps, robots, coverage, pages, ai
    #[arg(long, value_name = "SECTION", value_delimiter = ',')]
    only: Vec<Section>,
    /// Rows in each ranked list [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    #[command(flatten)]
    heading: HeadingArgs,
    /// Exit 1 if a finding is at least this severe: high, medium, low
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    lists: PageListArgs,
}

type ReportOutputs = Vec<(ReportFormat, Destination)>;

impl ReportArgs {
    /// Adds these flags to the settings, and checks that the report can be written.
    pub fn prepare(&self, settings: &mut RunSettings) -> Result<ReportOutputs> {
        self.site.apply(settings);
        self.lists.apply(settings);
        settings.set_heading(&self.heading);
        let report = &mut settings.options.report;
        report.is_top_given = self.top.is_some();
        report.only.clone_from(&self.only);
        report.all_findings = self.fail_on.is_some();
        report.top = self.top.map_or(report.top, |top| top as usize);
        let outputs = self.outputs()?;
        report.timeline = outputs.iter().any(|(format, _)| format.needs_timeline());
        let destinations = outputs.iter().map(|(_, destination)| destination);
        settings.inputs().check(destinations)?;
        Ok(outputs)
    }

    fn outputs(&self) -> Result<ReportOutputs> {
        let for_stream = self.format.unwrap_or(ReportFormat::Text);
        if self.output.is_empty() {
            return Ok(vec![(for_stream, Destination::STDOUT)]);
        }
        let output = |path: &PathBuf| {
            let destination = Destination::open(path)?;
            let fallback = if destination.replaces() {
                self.format
            } else {
                Some(for_stream)
            };
            Ok(match ReportFormat::of(path, fallback)? {
                format @ ReportFormat::Prometheus => (format, destination.readable_by_all()),
                format => (format, destination),
            })
        };
        self.output.iter().map(output).collect()
    }

    pub fn writes_files(&self) -> bool {
        !self.output.is_empty()
    }

    /// Writes the report, and returns the exit code that `--fail-on` calls for. An output that
    /// fails does not cost the others.
    pub fn deliver(
        &self,
        report: &Report,
        outputs: &ReportOutputs,
        config: &Config,
    ) -> Result<ExitCode> {
        let length = match self.full || config.full {
            true => TextLength::Full,
            false => TextLength::Short,
        };
        let page = output::layout_for(self.output.first().map(PathBuf::as_path));
        let write = |(format, destination): &(ReportFormat, Destination)| {
            destination.write(|out| {
                let mut out = BufWriter::new(out);
                format
                    .write(report, &mut out, page, length)
                    .and_then(|()| out.flush())
                    .map_err(|cause| destination.failure(cause))
            })
        };
        let mut failures = Vec::from_iter(outputs.iter().filter_map(|it| write(it).err()));
        if let Some(last) = failures.pop() {
            failures.iter().for_each(print_error);
            return Err(last);
        }
        Ok(exit_code(report.open_findings(), self.fail_on))
    }
}

pub(super) fn run(args: &ReportArgs, hits_arguments: Vec<String>) -> Result<ExitCode> {
    if let Some(first) = args.source.input.logs.first() {
        grammar::refuse_late_command(first)?;
    }
    let mut settings = args.source.settings()?;
    let is_bare = std::env::args_os().len() <= 1;
    if is_bare && settings.logs.is_empty() && settings.options.stores.is_empty() {
        welcome::print(&settings.options);
        return Ok(ExitCode::from(USAGE_OR_INPUT_ERROR));
    }
    let outputs = args.prepare(&mut settings)?;
    settings.set_hits_arguments(hits_arguments);
    let report = pipeline::analyse(&settings.logs, &settings.options)?;
    args.deliver(&report, &outputs, &settings.config)
}
