//! `botlog watch`: follows live logs.

mod keys;
mod screen;
mod stream;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::ValueEnum;

use super::destination::Destination;
use super::export::choose_output;
use super::source::SourceArgs;
use crate::model::time::{MINUTE, parse_age};
use crate::model::{Error, Result};
use crate::pipeline::{RuleTarget, Watch};
use crate::report::RankOrder;
use crate::report::live::ViewSettings;

/// Enough to fill a tall screen.
const SCREEN_ROWS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum WatchFormat {
    #[value(aliases = ["txt", "log"])]
    Text,
    #[value(aliases = ["json", "ndjson"])]
    Jsonl,
    #[value(alias = "prom")]
    Prometheus,
}

#[derive(clap::Args)]
#[command(mut_arg("store", |arg| arg.hide(true)))]
#[command(after_help = "Examples:
  botlog watch /var/log/nginx/access.log
  botlog watch /var/log/nginx --format jsonl --interval 10
  botlog watch access.log -o /var/lib/prometheus/node-exporter/botlog.prom")]
pub(super) struct WatchArgs {
    /// How far back the tables look, from 1m to 1h
    #[arg(long, value_name = "AGE", default_value = "5m", value_parser = window)]
    window: u32,
    /// The figure to rank by; errors are 4xx and 5xx, and time is the sum of response times
    #[arg(long, value_name = "FIGURE", default_value = "requests")]
    sort: RankOrder,
    /// The time between two updates
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = interval)]
    interval: Duration,
    /// Rows in each list of jsonl [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// The program for which the screen writes rules
    #[arg(long = "for", value_name = "TARGET", default_value = "nginx")]
    target: RuleTarget,
    /// Print this in place of the screen [default: text without a terminal, or what -o's extension says]
    #[arg(long)]
    format: Option<WatchFormat>,
    /// Add to this file, or for prometheus keep it up to date
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

fn window(text: &str) -> Result<u32, String> {
    let seconds = parse_age(text).filter(|it| (MINUTE..=ViewSettings::LONGEST_WINDOW).contains(it));
    seconds.ok_or_else(|| "give an age from 1m to 1h".into())
}

fn interval(text: &str) -> Result<Duration, String> {
    let seconds = text.trim_end_matches('s').parse().ok();
    let seconds = seconds.or(parse_age(text).map(f64::from));
    let seconds = seconds.filter(|it| (0.05..=86_400.0).contains(it));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a number of seconds from 0.05 to 86400".into())
}

pub(super) fn run(args: &WatchArgs) -> Result<ExitCode> {
    let settings = args.source.settings()?;
    if settings.logs.is_empty() && !settings.options.stores.is_empty() {
        return Err(Error::usage(
            "a history does not grow by itself; name the log to watch",
        ));
    }
    let endings = ".txt, .jsonl or .prom";
    let (destination, format) = choose_output(args.output.as_deref(), args.format, endings)?;
    settings.inputs().check([&destination])?;
    // A pattern is matched again and again, for new files.
    let patterns = Some(&args.source.input.logs).filter(|it| !it.is_empty());
    let watch = Watch::start(patterns.unwrap_or(&settings.logs), &settings.options)?;
    let mut view = ViewSettings {
        window: args.window,
        sort: args.sort,
        rows: args
            .top
            .map_or(settings.options.report.top, |top| top as usize),
        until: None,
    };
    let is_dumb = std::env::var_os("TERM").is_some_and(|it| it == "dumb");
    if format.is_none() && args.output.is_none() && Destination::STDOUT.is_terminal() && !is_dumb {
        view.rows = SCREEN_ROWS;
        let names = Vec::from_iter(settings.logs.iter().map(|log| log.display().to_string()));
        screen::run(watch, view, args, names.join(" "))?;
    } else {
        let format = format.unwrap_or(WatchFormat::Text);
        let destination = match format {
            WatchFormat::Prometheus => destination.readable_by_all(),
            _ => destination,
        };
        stream::run(watch, view, args.interval, format, &destination)?;
    }
    Ok(ExitCode::SUCCESS)
}
