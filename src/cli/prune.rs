//! `botlog prune`: dropping the history's oldest days.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::args::TextOrJson;
use super::config::ConfigArgs;
use super::console::is_quiet;
use super::output;
use crate::model::Result;
use crate::model::time::{Timestamp, parse_age};
use crate::pipeline;
use crate::util::words::{count, inert};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog prune --keep 400d --store /var/lib/botlog")]
pub(super) struct PruneArgs {
    /// How far back from now to keep whole days: 400d, 52w
    #[arg(long, value_name = "AGE", value_parser = age)]
    keep: u32,
    /// The folder of the history; may repeat
    #[arg(long, value_name = "DIR")]
    store: Vec<PathBuf>,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    config: ConfigArgs,
}

/// Refuses minutes, since whoever types `6m` means months and would lose the whole history.
fn age(text: &str) -> Result<u32, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    match (number.parse::<u32>(), parse_age(text)) {
        (_, Some(seconds)) if matches!(unit, "h" | "d" | "w") => Ok(seconds),
        (Ok(months), _) if "months".starts_with(&unit.to_lowercase()) && !unit.is_empty() => {
            let days = (u64::from(months) * 366).div_ceil(12);
            let months = count(months.into(), "month");
            Err(format!(
                "m means minutes in other ages, so it is refused here; for {months}, write {days}d"
            ))
        }
        _ => Err("give an age in days or weeks, such as 400d or 52w".into()),
    }
}

pub(super) fn run(args: &PruneArgs) -> Result<ExitCode> {
    let config = args.config.load()?;
    let mut options = config.options();
    options.stores = config.store.overridden_by(&args.store);
    config.inputs(&options).check_stdout()?;
    let verb = if args.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    let mut pruned = Vec::new();
    let cutoff = Timestamp::ago(args.keep);
    pipeline::prune(&options, cutoff, args.dry_run, |root, days| {
        let (store, days) = (
            root.display().to_string(),
            Vec::from_iter(days.iter().map(|day| day.date())),
        );
        if args.format == TextOrJson::Json {
            pruned.push(json!({"store": store, "days": days, "dry_run": args.dry_run}));
            return Ok(());
        }
        if is_quiet() && !args.dry_run {
            return Ok(());
        }
        let range = days.first().zip(days.last());
        let range = range.map(|(first, last)| format!(" ({first} to {last})"));
        let (days, range) = (count(days.len() as u64, "day"), range.unwrap_or_default());
        let message = format!("{verb} {days}{range} from {store}.");
        output::to_stdout(|out| writeln!(out, "{}", inert(&message)))
    })?;
    if args.format == TextOrJson::Json {
        output::json_to_stdout(&pruned)?;
    }
    Ok(ExitCode::SUCCESS)
}
