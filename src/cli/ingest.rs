//! `botlog ingest`: adding logs to the history.

use std::process::ExitCode;

use super::args::TextOrJson;
use super::console::is_quiet;
use super::progress::WarningObserver;
use super::source::{InputArgs, RunSettings};
use super::{output, print_message};
use crate::model::Result;
use crate::pipeline::{self, IngestSummary};
use crate::util::words::{count, inert, number};

#[derive(clap::Args)]
#[command(
    override_usage = "botlog ingest LOG... --store DIR [OPTIONS]\n       botlog ingest --reverify --store DIR [OPTIONS]"
)]
#[command(
    after_help = "Only requests that the history lacks are added, so it is safe to run again.
With --quiet it still prints warnings, since they say what the history lacks.

Examples:
  botlog ingest /var/log/nginx --store /var/lib/botlog
  botlog ingest web2.tar.gz --source web2 --store /var/lib/botlog"
)]
pub(super) struct IngestArgs {
    #[command(flatten)]
    label: LabelArgs,
    /// Check the stored claims again, as after adding --trusted-proxy
    #[arg(long)]
    reverify: bool,
    /// The form of the summary
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(clap::Args)]
pub(super) struct LabelArgs {
    /// The server that wrote these logs, so that identical lines of several servers all count
    #[arg(long, value_name = "LABEL")]
    source: Option<String>,
    /// Read files that were ingested before, classify what older releases stored of them, and add those known under another --source or --site
    #[arg(long)]
    force: bool,
}

impl LabelArgs {
    pub fn apply(&self, settings: &mut RunSettings) {
        let source = self.source.as_ref().or(settings.config.source.as_ref());
        settings.options.source = source.cloned().unwrap_or_default();
        settings.options.force = self.force;
    }
}

/// Returns a sentence for each further figure that is not zero.
fn details(summary: &IngestSummary) -> impl Iterator<Item = String> {
    let sentence = |figure: u64, words: fn(u64) -> String| (figure > 0).then(|| words(figure));
    let sentences = [
        sentence(summary.already_stored, |n| {
            format!("Already stored: {}.", number(n))
        }),
        sentence(summary.unchanged_files, |n| {
            format!("Passed over {} ingested before.", count(n, "file"))
        }),
        sentence(summary.rejected, |n| {
            format!("Rejected {}.", count(n, "line"))
        }),
        sentence(summary.unfinished_lines, |n| {
            format!("Left {} for the next run.", count(n, "unfinished line"))
        }),
        sentence(summary.revised, |n| {
            format!("Revised the verdict on {}.", count(n, "request"))
        }),
    ];
    sentences.into_iter().flatten()
}

pub(super) fn run(args: &IngestArgs) -> Result<ExitCode> {
    let mut settings = args.input.settings()?;
    args.label.apply(&mut settings);
    settings.options.reverify = args.reverify;
    if is_quiet() {
        settings.options.observer = Some(&WarningObserver);
    }
    if !is_quiet() || args.format == TextOrJson::Json {
        settings.inputs().check_stdout()?;
    }
    let summary = pipeline::ingest(&settings.logs, &settings.options)?;

    let mut sentences = Vec::new();
    if !settings.logs.is_empty() {
        let root = pipeline::only_store(&settings.options)?.display();
        sentences.push(format!(
            "Added {} to {root}.",
            count(summary.added, "request")
        ));
    }
    if args.reverify {
        sentences.push("Checked the stored claims again.".into());
    }
    sentences.extend(details(&summary));
    match args.format {
        TextOrJson::Text if is_quiet() => {}
        TextOrJson::Json => output::json_to_stdout(&summary)?,
        TextOrJson::Text => {
            summary.notes.iter().for_each(|note| print_message(note));
            output::to_stdout(|out| writeln!(out, "{}", inert(&sentences.join(" "))))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
