//! Opens a run's logs or stores, and scans them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Options;
use super::observer::warn_of_losses;
use crate::analysis::compare::LogCoverage;
use crate::bots::Bot;
use crate::history::store::{Store, StoreAccess};
use crate::history::{self, StoreSource};
use crate::input::{Inputs, Progress};
use crate::model::time::Period;
use crate::model::{Error, HitFilter, Purpose, Result, Who};
use crate::scan::live::RecentLines;
use crate::scan::table::HitTable;
use crate::scan::{
    ClientSink, ClientTable, HitRowSink, HourlyCounts, LogSource, ScanResult, ScanSettings,
    Scanner, Sink,
};
use crate::verify::{AsnDatabase, Verifier};

/// Where a run's requests come from.
pub(super) enum RunInput {
    Logs(Box<LogSource>),
    Stores(StoreSource),
    /// The latest lines of logs that are being followed.
    Recent(RecentLines),
}

impl RunInput {
    /// Opens the logs if any are named, and otherwise the stores of `options`.
    pub fn open(logs: &[impl AsRef<Path>], options: &Options) -> Result<Self> {
        if logs.is_empty() && !options.stores.is_empty() {
            Self::open_stores(options)
        } else {
            let mut logs = find_logs(logs, options)?;
            logs.watch_for_overlaps(options.row_memory() / 4);
            Ok(Self::Logs(Box::new(logs)))
        }
    }

    /// A store that is named twice is opened once.
    pub fn open_stores(options: &Options) -> Result<Self> {
        let mut opened = HashSet::new();
        let roots = options.stores.iter();
        let roots = roots.filter(|root| root.canonicalize().map_or(true, |it| opened.insert(it)));
        let stores = roots.map(|root| open_store(root, StoreAccess::Read, options));
        Ok(Self::Stores(StoreSource::new(
            stores.collect::<Result<_>>()?,
        )))
    }

    /// Copies any pipe to a temporary file, for work that reads the requests more than once.
    pub fn rereadable(mut self) -> Result<Self> {
        if let Self::Logs(logs) = &mut self {
            logs.inputs.make_rereadable()?;
        }
        Ok(self)
    }

    pub fn stores(&self) -> Option<&StoreSource> {
        match self {
            Self::Logs(_) | Self::Recent(_) => None,
            Self::Stores(stores) => Some(stores),
        }
    }

    /// The servers' names, for [`HourlyCounts::list`].
    pub fn source_labels(&self) -> Vec<String> {
        self.stores()
            .map(StoreSource::source_labels)
            .unwrap_or_default()
    }

    /// The arguments with which `botlog hits` reads the same requests.
    pub fn hits_arguments(&self, options: &Options) -> Vec<String> {
        let store_flag = |root: &PathBuf| ["--store".into(), root.display().to_string()];
        let input = match (&options.hits_arguments, self) {
            (Some(arguments), _) => return arguments.clone(),
            (None, Self::Logs(logs)) => logs.inputs.given.clone(),
            (None, Self::Stores(_)) => options.stores.iter().flat_map(store_flag).collect(),
            (None, Self::Recent(_)) => return Vec::new(),
        };
        [input, options.flags.clone()].concat()
    }

    /// Scans the requests once, with the hit table if the report needs it.
    pub fn scan(&self, options: &Options) -> Result<ScanResult> {
        self.scan_with_verifier(options, &mut Verifier::start(&options.verify)?)
    }

    /// Like [`Self::scan`], for a caller that has more to ask the verifier.
    pub fn scan_with_verifier(
        &self,
        options: &Options,
        verifier: &mut Verifier,
    ) -> Result<ScanResult> {
        Ok(self.scan_once(options, verifier, false)?.0)
    }

    fn scan_once(
        &self,
        options: &Options,
        verifier: &mut Verifier,
        with_hours: bool,
    ) -> Result<(ScanResult, HourlyCounts)> {
        let both =
            ScanRunner::new(self, options, verifier, 1).scan_tables(&options.filter, with_hours)?;
        warn_of_losses(options.observer(), &both.0.input);
        Ok(both)
    }

    /// Like [`Self::scan`], for a result that has no place for notes.
    pub fn scan_and_print_notes(&self, options: &Options) -> Result<ScanResult> {
        Ok(self.scan_with_coverage(options, false)?.0)
    }

    /// Like [`Self::scan_and_print_notes`]. If it `is_wanted`, it also tells which times the log covers.
    pub fn scan_with_coverage(
        &self,
        options: &Options,
        is_wanted: bool,
    ) -> Result<(ScanResult, Option<LogCoverage>)> {
        let mut verifier = Verifier::start(&options.verify)?;
        let (scanned, counts) = self.scan_once(options, &mut verifier, is_wanted)?;
        let notes = &scanned.input.source_notes;
        (notes.on_formats.iter().chain(&notes.on_repeats))
            .for_each(|it| options.observer().note(it));
        let coverage = self.coverage(&scanned, &counts, options.filter.period);
        Ok((scanned, coverage))
    }

    /// `None` if `counts` has no request.
    pub fn coverage(
        &self,
        scanned: &ScanResult,
        counts: &HourlyCounts,
        period: Period,
    ) -> Option<LogCoverage> {
        let (labels, crawl) = (self.source_labels(), &scanned.crawl);
        LogCoverage::new(
            counts.list(crawl, &labels),
            &scanned.input,
            period,
            crawl.zone,
        )
    }
}

/// Takes a flag and its values out of [`RunInput::hits_arguments`].
pub(super) fn remove_flag(arguments: &mut Vec<String>, flag: &str) {
    while let Some(at) = arguments.iter().position(|it| it == flag) {
        arguments.drain(at..arguments.len().min(at + 2));
    }
}

pub(super) fn no_log_given() -> Error {
    Error::usage("no log given; name a file or a folder, or - for standard input")
}

pub(super) fn find_logs(logs: &[impl AsRef<Path>], options: &Options) -> Result<LogSource> {
    if logs.is_empty() {
        return Err(no_log_given());
    }
    let paths = Vec::from_iter(logs.iter().map(|log| log.as_ref().to_owned()));
    let (format, sites) = (options.format.clone(), options.sites.clone());
    Ok(LogSource::new(Inputs::discover(&paths)?, format, sites))
}

pub(super) fn open_store(root: &Path, access: StoreAccess, options: &Options) -> Result<Store> {
    Store::open(root, access, || options.observer().waiting_for_store(root))
}

pub(super) fn scan_settings(options: &Options, filter: &HitFilter) -> ScanSettings {
    ScanSettings {
        filter: filter.clone(),
        zone: options.zone,
        catalogue: options.bots.catalogue(),
    }
}

/// Runs the scans of one command, which share a verifier and a progress bar.
pub(super) struct ScanRunner<'a> {
    input: &'a RunInput,
    options: &'a Options,
    verifier: &'a mut Verifier,
    progress: Option<Progress>,
    /// Opened before the first scan.
    owners: Option<AsnDatabase>,
    /// Whether it is an error that a filter names a bot which is neither listed nor in the scan.
    pub refuses_unknown_bots: bool,
}

impl<'a> ScanRunner<'a> {
    /// `passes` is how many scans to expect.
    pub fn new(
        input: &'a RunInput,
        options: &'a Options,
        verifier: &'a mut Verifier,
        passes: u64,
    ) -> Self {
        let progress = match input {
            RunInput::Logs(logs) => {
                let bytes = logs.inputs.length().map(|it| it.saturating_mul(passes));
                options.observer().start_reading(bytes)
            }
            RunInput::Stores(_) | RunInput::Recent(_) => None,
        };
        Self {
            input,
            options,
            verifier,
            progress,
            owners: None,
            refuses_unknown_bots: true,
        }
    }

    /// Returns the ASN database that the options name, or else an empty one.
    pub fn owners(&mut self) -> Result<AsnDatabase> {
        match &self.owners {
            Some(owners) => Ok(owners.clone()),
            None => Ok(self.owners.insert(self.options.load_owners()?).clone()),
        }
    }

    /// Scans for a report, with the hit table and the clients' classes if the report needs them.
    pub fn scan_hits(&mut self, filter: &HitFilter) -> Result<ScanResult> {
        Ok(self.scan_tables(filter, false)?.0)
    }

    fn scan_tables(
        &mut self,
        filter: &HitFilter,
        with_hours: bool,
    ) -> Result<(ScanResult, HourlyCounts)> {
        let (memory, report) = (self.options.row_memory(), &self.options.report);
        let clients = || ClientTable::new(filter.period, memory / 2);
        let tables = || (HitTable::new(memory), clients(), HourlyCounts::default());
        let sinks = |(hits, clients, hours): &(_, _, HourlyCounts)| {
            let hits = report.needs_hit_table().then(|| HitRowSink::new(hits));
            let clients = report.needs_clients().then(|| ClientSink::new(clients));
            ((hits, clients), with_hours.then(|| hours.sink()))
        };
        let (scanned, (.., hours)) = self.scan(filter, tables, sinks)?;
        Ok((scanned, hours))
    }

    /// Scans into an `output` of the caller's choice, with a `sink` into it for each thread.
    pub fn scan<T, S: Sink>(
        &mut self,
        filter: &HitFilter,
        new_output: impl Fn() -> T,
        sink: impl Fn(&T) -> S,
    ) -> Result<(ScanResult, T)> {
        let owners = self.owners()?;
        let settings = scan_settings(self.options, filter);
        let (proxies, progress) = (self.verifier.proxies(), self.progress.as_ref());
        let start = || {
            let output = new_output();
            let scanner = Scanner::new(settings.clone(), proxies, || sink(&output));
            (scanner, output)
        };
        let (mut scanner, mut output) = start();
        match self.input {
            RunInput::Stores(stores) => scanner.read(stores, progress)?,
            RunInput::Recent(lines) => scanner.read(lines, progress)?,
            RunInput::Logs(logs) => {
                scanner.read(&**logs, progress)?;
                // Overlaps show only once the logs have been read. They are rare, so start again.
                if logs.leave_out_repeats(&scanner.files())? {
                    (scanner, output) = start();
                    scanner.read(&**logs, progress)?;
                }
                scanner.add_notes(logs.overlap_notes());
            }
        }
        if self.refuses_unknown_bots {
            refuse_unknown_bots(filter, &scanner.bots())?;
        }
        let mut scanned = scanner.finish(self.verifier)?;
        scanned.crawl.owners = owners;
        if self.input.stores().is_some() {
            let note = history::unchecked_note(&scanned.claims);
            scanned.input.notes.extend(note);
        }
        Ok((scanned, output))
    }
}

/// A name that is no purpose, and neither in the catalogue nor in the log, is a typing error.
fn refuse_unknown_bots(filter: &HitFilter, known: &[Bot]) -> Result<()> {
    let names = || known.iter().map(|bot| bot.name.as_str());
    for who in &filter.senders {
        if let Who::Bot(name) = who
            && name.parse::<Purpose>().is_err()
            && !names().any(|known| known.eq_ignore_ascii_case(name))
        {
            return Err(Error::unknown_bot(name, names()));
        }
    }
    Ok(())
}
