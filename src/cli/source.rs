//! The flags that say where a command's requests come from.

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use super::args::{FilterArgs, ReadArgs, VerificationArgs};
use super::config::{Config, ConfigArgs};
use super::mute;
use super::overwrite::ProtectedInputs;
use crate::model::time::Period;
use crate::model::{Error, Result};
use crate::pipeline::{NamedInput, Options};
use crate::util::wildcards;

/// Logs and stores, and how to read and verify them.
#[derive(clap::Args)]
pub(super) struct InputArgs {
    /// Log files, folders, archives, or - for standard input [default: a log that is piped in]
    #[arg(value_name = "LOG")]
    pub logs: Vec<PathBuf>,
    /// The folder of a history; may repeat, to report on several
    #[arg(long, value_name = "DIR")]
    store: Vec<PathBuf>,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    verify: VerificationArgs,
}

#[derive(clap::Args)]
pub(super) struct SourceArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub filter: FilterArgs,
    /// An ASN database (.mmdb), to name the owners of addresses and networks
    #[arg(long, value_name = "FILE", help_heading = "Verification")]
    asn: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct HeadingArgs {
    /// The report's heading, such as the client's name
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Your own words to the reader, shown at the top
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

/// A run's settings: the configuration's, overridden by the flags.
pub(super) struct RunSettings {
    pub options: Options,
    pub config: Config,
    pub logs: Vec<PathBuf>,
    /// Whether standard input is read although no `-` was given.
    is_stdin_implied: bool,
}

impl RunSettings {
    /// Sets the words after `botlog hits` in the commands that the output suggests.
    pub fn set_hits_arguments(&mut self, mut words: Vec<String>) {
        if self.is_stdin_implied {
            words.insert(0, "-".into());
        }
        self.options.hits_arguments = Some(words);
    }

    /// The flags replace the configuration's title and note.
    pub fn set_heading(&mut self, HeadingArgs { title, note }: &HeadingArgs) {
        let (report, config) = (&mut self.options.report, &self.config);
        let title = title.as_ref().or(config.title.as_ref());
        report.title = title.filter(|text| !text.trim().is_empty()).cloned();
        report.note = note.as_ref().or(config.note.as_ref()).cloned();
    }

    pub fn inputs(&self) -> ProtectedInputs<'_> {
        let logs = self.logs.iter().cloned().map(NamedInput::Log);
        self.config.inputs(&self.options).with(logs)
    }
}

impl InputArgs {
    pub fn settings(&self) -> Result<RunSettings> {
        let config = self.config.load()?;
        let mut options = Options {
            verify: self.verify.settings(&config),
            stores: config.store.overridden_by(&self.store),
            ..config.options()
        };
        self.read.apply(&config, &mut options);
        options.report.timeline = false;
        options.report.sections = config.sections();
        options.report.muted = mute::checked(&config.mute.0);
        let mut logs = expand_wildcards(&self.logs)?;
        let is_stdin_implied = logs.is_empty() && options.stores.is_empty() && has_piped_input();
        logs.extend(is_stdin_implied.then(|| "-".into()));
        Ok(RunSettings {
            options,
            config,
            logs,
            is_stdin_implied,
        })
    }
}

/// Only logs' wildcards are expanded, since `--url` and `--site` take patterns of their own.
pub(super) fn expand_wildcards(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut logs = Vec::new();
    for log in given {
        // The `?` in a URL for `check` is no wildcard.
        if log.to_string_lossy().contains("://") {
            logs.push(log.clone());
            continue;
        }
        logs.extend(wildcards::expand(log).map_err(|cause| Error::read(log.display(), cause))?);
    }
    Ok(logs)
}

/// Waits to see whether a pipe or a file on standard input has any text, which stays there to be
/// read. Cron gives every job an empty one.
pub(super) fn has_piped_input() -> bool {
    let mut stdin = io::stdin().lock();
    while !stdin.is_terminal() {
        match stdin.fill_buf() {
            Ok([]) | Err(_) => break,
            Ok(text) if !text.trim_ascii().is_empty() => return true,
            Ok(blank) => {
                let length = blank.len();
                stdin.consume(length);
            }
        }
    }
    false
}

impl SourceArgs {
    /// For a command that takes logs and a store together.
    pub fn settings_with_logs_and_stores(&self) -> Result<RunSettings> {
        let mut settings = self.input.settings()?;
        settings.options = self.filter.apply(&settings.config, settings.options)?;
        settings.options.asn = self.asn.clone().or(settings.config.asn.clone());
        Ok(settings)
    }

    /// For `check` without an origin, whose `logs` are pages. No history is read, so a piped page
    /// counts even if the configuration names one.
    pub fn settings_for_pages(&self) -> Result<RunSettings> {
        let mut settings = self.settings_with_logs_and_stores()?;
        let filter = &settings.options.filter;
        let has_filter =
            !(filter.senders.is_empty() && filter.hosts.is_empty() && filter.urls.is_empty());
        if has_filter || filter.period != Period::default() || !self.input.store.is_empty() {
            return Err(Error::usage(
                "--store and the filters choose pages from logs, which needs --origin URL",
            ));
        }
        if settings.logs.is_empty() && has_piped_input() {
            settings.logs.push("-".into());
        }
        Ok(settings)
    }

    /// For a command that reads either logs or stores. Logs override the configuration's store.
    pub fn settings(&self) -> Result<RunSettings> {
        let mut settings = self.settings_with_logs_and_stores()?;
        if !settings.logs.is_empty() {
            if !self.input.store.is_empty() {
                return Err(Error::usage(
                    "give logs or --store, not both; `botlog ingest LOG --store DIR` adds logs to a history",
                ));
            }
            settings.options.stores.clear();
        }
        Ok(settings)
    }
}
