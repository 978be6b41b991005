//! `botlog weekly`: ingesting, and reporting on one week.

use std::process::ExitCode;

use clap::ArgMatches;

use super::ingest::LabelArgs;
use super::{hits_arguments, print_message, report};
use crate::model::Result;
use crate::pipeline::{self, IsoWeek};

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("since", |arg| arg.hide(true)), mut_arg("until", |arg| arg.hide(true)))]
#[command(after_help = "With logs and a store, the logs are ingested first.

Examples:
  botlog weekly /var/log/nginx --store /var/lib/botlog -o report.html
  botlog weekly --store /var/lib/botlog --week 2026-W39 --format markdown")]
pub(super) struct WeeklyArgs {
    /// An ISO week, such as 2026-W39 [default: the last complete one]
    #[arg(long)]
    week: Option<IsoWeek>,
    #[command(flatten)]
    label: LabelArgs,
    #[command(flatten)]
    report: report::ReportArgs,
}

pub(super) fn run(args: &WeeklyArgs, matches: &ArgMatches) -> Result<ExitCode> {
    let mut settings = args.report.source.settings_with_logs_and_stores()?;
    let outputs = args.report.prepare(&mut settings)?;
    args.label.apply(&mut settings);
    settings.options.week = args.week;
    let with_logs = settings.options.stores.is_empty();
    settings.set_hits_arguments(hits_arguments::of_run(matches, with_logs));
    let report = pipeline::weekly(&settings.logs, &settings.options)?;
    // Under cron, nobody may look at the report's file, but standard error is mailed.
    let stale = pipeline::stale_log(&report);
    if let Some(stale) = stale.filter(|_| args.report.writes_files()) {
        print_message(&format!("warning: {}", stale.title));
    }
    args.report.deliver(&report, &outputs, &settings.config)
}
