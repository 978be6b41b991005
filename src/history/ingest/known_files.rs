//! Skips files whose content has been ingested. This only saves time: without it, every
//! request of such a file would be read and found to be stored.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::history::store::{Store, StoreCache, StoreTable};
use crate::input::{Inputs, LogInput};
use crate::model::Result;
use crate::scan::{FileSummary, LogSource, SiteRule};

/// How many fingerprints are kept besides those of the files that the last ingest was given.
const MAX_EARLIER: usize = 20_000;

/// A file's length, and a hash of its bytes and of how it was read.
type FileFingerprint = (u64, u64);

#[derive(Default, Serialize, Deserialize)]
struct SavedFingerprints {
    /// How many parts the store had. If some have gone since, any file may be needed again.
    parts: usize,
    /// Oldest first.
    files: Vec<FileFingerprint>,
}

pub(super) struct KnownFiles {
    /// From earlier ingests, oldest first.
    earlier: Vec<FileFingerprint>,
    /// Of the files that this ingest was given.
    current: BTreeSet<FileFingerprint>,
    /// All that changes how a file is read. With other settings, a file is read again.
    settings: String,
    sites: Vec<SiteRule>,
}

impl KnownFiles {
    pub fn load(store: &Store, logs: &LogSource, source: &str) -> Result<Self> {
        let version = env!("CARGO_PKG_VERSION");
        let sites = Vec::from_iter(logs.sites.iter().map(|rule| (rule.pattern(), rule.host())));
        Ok(Self {
            earlier: Self::load_fingerprints(store)?,
            current: BTreeSet::new(),
            settings: format!("{version} {source:?} {sites:?} {:?}", logs.format),
            sites: logs.sites.clone(),
        })
    }

    /// Returns the saved fingerprints, or none if the store has lost parts since they were saved.
    fn load_fingerprints(store: &Store) -> Result<Vec<FileFingerprint>> {
        let saved: SavedFingerprints = store.load_cache(StoreCache::KnownFiles);
        if count_parts(store)? >= saved.parts {
            return Ok(saved.files);
        }
        // Clear them on disk now. If this run crashed after writing some parts, the count of parts
        // could look right again.
        store
            .save_cache(StoreCache::KnownFiles, &SavedFingerprints::default())
            .map(|()| Vec::new())
    }

    /// Lets `prune` remove parts without their logs being read again.
    pub fn preserve_during(store: &Store, prune: impl FnOnce() -> Result<()>) -> Result<()> {
        let files = Self::load_fingerprints(store)?;
        prune()?;
        let parts = count_parts(store)?;
        store.save_cache(StoreCache::KnownFiles, &SavedFingerprints { parts, files })
    }

    /// Takes the files that have been ingested before off the inputs.
    pub fn drop_known(&mut self, inputs: &mut Inputs) {
        let earlier = BTreeSet::from_iter(self.earlier.iter().copied());
        let known = |input: &LogInput| {
            let length = input.length?;
            earlier.range((length, 0)..=(length, u64::MAX)).next()?;
            self.fingerprint(input).filter(|it| earlier.contains(it))
        };
        let found: Vec<_> = inputs.files.par_iter().map(known).collect();
        let mut each = found.iter();
        inputs.files.retain(|_| each.next() == Some(&None));
        inputs.known_logs = found.iter().flatten().count();
        self.current.extend(found.into_iter().flatten());
    }

    /// Remembers the files that were read to their end.
    pub fn save(mut self, store: &Store, inputs: &Inputs, logs: &[FileSummary]) -> Result<()> {
        let mut complete = BTreeMap::new();
        for log in logs {
            *complete.entry(log.id.input as usize).or_insert(true) &=
                log.damage.is_none() && !log.held_line;
        }
        let read = complete.into_par_iter().filter(|(_, complete)| *complete);
        let read = read.filter_map(|(index, _)| self.fingerprint(&inputs.files[index]));
        let read: Vec<_> = read.collect();
        self.current.extend(read);

        let mut files = self.earlier;
        files.retain(|file| !self.current.contains(file));
        files.drain(..files.len().saturating_sub(MAX_EARLIER));
        files.extend(self.current);
        let parts = count_parts(store)?;
        store.save_cache(StoreCache::KnownFiles, &SavedFingerprints { parts, files })
    }

    /// `None` unless the bytes hashed are surely those that the scan saw.
    fn fingerprint(&self, input: &LogInput) -> Option<FileFingerprint> {
        let length = input.length?;
        let site = SiteRule::host_of(&self.sites, &input.name);
        let seed = xxh3_64(format!("{} {site}", self.settings).as_bytes());
        let mut hash = Xxh3::with_seed(seed);
        let mut file = BufReader::with_capacity(256 << 10, input.open().ok()?);
        while let bytes @ [_, ..] = file.fill_buf().ok()? {
            let length = bytes.len();
            hash.update(bytes);
            file.consume(length);
        }
        input.is_unchanged().then(|| (length, hash.digest()))
    }
}

fn count_parts(store: &Store) -> Result<usize> {
    let days = store.days()?;
    let tables = days
        .iter()
        .flat_map(|day| StoreTable::ALL.map(|table| (table, *day)));
    tables
        .map(|(table, day)| Ok(store.parts(table, day)?.len()))
        .sum()
}
