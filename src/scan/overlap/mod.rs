//! Finds the lines that several logs of one run have, so that each request is counted once.
//!
//! The first scan records a key for each line, and the logs are then compared by their keys. Only
//! if some lines turn out to be repeated does the scan start again, without them.

mod extracts;
mod joins;
mod keys;
mod log;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::{HashMap, HashSet};

use super::log_ends::continued_logs;
use super::{FileId, FileSummary};
use crate::input::Inputs;
use crate::model::Result;
use crate::util::threads::lock;
use crate::util::words::count;
use keys::{KeyRecorder, RecordedKeys};
use log::KeyedLog;

pub(crate) use keys::OverlapCheck;

const MAX_NOTES: usize = 10;
/// Logs may share fewer requests than this by chance, as when a scanner calls on several sites.
const MIN_SHARED: usize = 10;
/// Room for the keys of a usual chunk.
const KEYS_PER_CHUNK: usize = 2048;

/// What is known of the overlaps among some logs. It is shared by all scans of them.
#[derive(Default)]
pub(super) struct Overlaps {
    /// Until the end of the first scan.
    recorder: Mutex<Option<Arc<KeyRecorder>>>,
    /// From then on.
    found: OnceLock<Repeats>,
}

#[derive(Default)]
pub(super) struct Repeats {
    /// For each log that has any, whether each line is repeated, by its number.
    lines: HashMap<FileId, Vec<bool>>,
    /// Logs of which nothing is left to read.
    whole_logs: HashSet<FileId>,
    requests: usize,
    pub notes: Vec<String>,
    /// Says why the count may be wrong all the same.
    pub warning: Option<String>,
}

impl Overlaps {
    /// Keys beyond `memory` bytes go to a temporary file.
    pub fn to_find(memory: usize) -> Self {
        Self {
            recorder: Mutex::new(Some(Arc::new(KeyRecorder::new(memory)))),
            found: OnceLock::new(),
        }
    }

    /// Records nothing, for a run that turns out to have a single log.
    pub fn rule_out(&self) {
        *lock(&self.recorder) = None;
    }

    pub fn found(&self) -> Option<&Repeats> {
        self.found.get()
    }

    pub fn is_all_repeated(&self, file: FileId) -> bool {
        self.found().is_some_and(|it| it.whole_logs.contains(&file))
    }

    /// Runs `scan` on the chunk of a log that starts at `first_line`.
    pub fn check_chunk(
        &self,
        file: FileId,
        first_line: u64,
        scan: impl FnOnce(&mut OverlapCheck<'_>) -> Result<()>,
    ) -> Result<()> {
        let recorder = lock(&self.recorder).clone();
        let repeated = self.found().and_then(|found| found.lines.get(&file));
        let mut check = OverlapCheck {
            repeated: repeated.map_or(&[], Vec::as_slice),
            keys: recorder
                .as_ref()
                .map(|_| Vec::with_capacity(KEYS_PER_CHUNK)),
        };
        scan(&mut check)?;
        let recorded = recorder.zip(check.keys);
        recorded.map_or(Ok(()), |(recorder, keys)| {
            recorder.add(file, first_line, keys)
        })
    }

    /// Compares the logs after their first scan. Returns whether later scans will leave lines out.
    pub fn find(&self, files: &[FileSummary], inputs: &Inputs) -> Result<bool> {
        let Some(keys) = lock(&self.recorder).take().map(|it| it.finish()) else {
            return Ok(false);
        };
        let mut repeats = Repeats::among(files, &keys);
        keys.close()?;
        let pipe = inputs.files.iter().find(|input| !input.can_reread());
        if let Some(pipe) = pipe.filter(|_| !repeats.lines.is_empty()) {
            repeats = Repeats {
                warning: Some(format!(
                    "The logs overlap by {}, counted twice because {} cannot be read again. Save it to a file first.",
                    count(repeats.requests as u64, "request"),
                    pipe.name
                )),
                ..Repeats::default()
            };
        }
        Ok(!self.found.get_or_init(|| repeats).lines.is_empty())
    }
}

impl Repeats {
    fn among(files: &[FileSummary], keys: &RecordedKeys) -> Self {
        let mut by_site = BTreeMap::<&str, Vec<_>>::new();
        for log in files.iter().filter_map(|file| KeyedLog::new(file, keys)) {
            by_site.entry(&log.file.site).or_default().push(log);
        }
        let continued = continued_logs(files).into_iter();
        let continued: HashMap<_, _> = continued.map(|(cut, next)| (cut.id, next)).collect();

        let mut repeats = Self::default();
        for mut logs in by_site.into_values().filter(|logs| logs.len() > 1) {
            repeats.notes.extend(joins::leave_out_joins(&mut logs));
            for log in &mut logs {
                if let Some(next) = continued.get(&log.file.id) {
                    log.leave_out_unfinished_line();
                    repeats.notes.push(format!(
                        "The last line of {} is cut short, and was counted only in {}, which has all of it.",
                        log.file.name, next.name
                    ));
                }
            }
            repeats
                .notes
                .extend(extracts::leave_out_extracts(&mut logs));
            leave_out_other_lines(&mut logs);
            repeats.warning = repeats.warning.take().or_else(|| chance_warning(&logs));
            logs.into_iter().for_each(|log| repeats.add(log));
        }
        repeats.notes.sort();
        if repeats.notes.len() > MAX_NOTES {
            let more = repeats.notes.drain(MAX_NOTES - 1..).count();
            let more = count(more as u64, "more pair");
            let left_out = count(repeats.requests as u64, "request");
            repeats.notes.push(format!(
                "Lines are shared by {more} of logs. In all, the count leaves out {left_out} that another log has too."
            ));
        }
        repeats
    }

    fn add(&mut self, log: KeyedLog<'_>) {
        let Some((_, lines)) = log.repeated.split_first() else {
            return;
        };
        // A damaged log is still read, since it may have held more.
        if lines.iter().all(|is_repeated| *is_repeated) && log.file.damage.is_none() {
            self.whole_logs.insert(log.file.id);
        }
        self.requests += log.requests - log.kept;
        self.lines.insert(log.file.id, log.repeated);
    }
}

/// Warns of a log that was taken for a part of another on little evidence.
fn chance_warning(logs: &[KeyedLog<'_>]) -> Option<String> {
    let is_hostless = |it: &FileSummary| it.site.is_empty() && !it.lines.names_hosts();
    let mut small = logs
        .iter()
        .filter(|log| log.kept == 0 && log.requests < MIN_SHARED);
    small.find_map(|log| {
        let original = &logs[*log.originals.first()?];
        (is_hostless(log.file) && log.requests < original.requests).then(|| {
            format!(
                "{} has only {}, which {} has too, so it was not counted. If they are different sites, add --site 'GLOB=HOST' for each.",
                log.file.name,
                count(log.requests as u64, "request"),
                original.file.name
            )
        })
    })
}

/// Leaves out the comments and unreadable lines that were repeated along with the requests.
fn leave_out_other_lines(logs: &mut [KeyedLog<'_>]) {
    for index in 0..logs.len() {
        let originals = logs[index].originals.iter();
        let keys: HashSet<_> = originals.flat_map(|log| logs[*log].other_keys()).collect();
        if !keys.is_empty() {
            logs[index].leave_out_other_lines(&keys);
        }
    }
}
