//! Tells a new log from a rotated copy of one that has been read.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use foldhash::{HashMap, HashSet};

use super::sightings::Sighting;
use super::{HEAD, LINGER};
use crate::input::listing::FileKey;
use crate::input::marks::{ContentMarks, decompressed, read_at};

/// logrotate may compress a file one rotation after its last line, so its start is kept for long.
const MAX_REMEMBERED: usize = 2048;

/// A file that is neither followed nor passed over yet.
pub(super) struct UnknownFile {
    pub seen: Sighting,
    pub file: File,
    pub is_compressed: bool,
    /// The first bytes of its text.
    head: Vec<u8>,
}

impl UnknownFile {
    pub fn open(seen: &Sighting) -> io::Result<Self> {
        let file = seen.open()?;
        // Read first, so that an archive that is begun just now cannot pass for plain text.
        let mut head = read_at(&file, 0, HEAD)?;
        let unpacked = decompressed(&file)?;
        let is_compressed = unpacked.is_some();
        if let Some(text) = unpacked {
            head.clear();
            // One that is still being written ends early.
            drop(text.take(HEAD).read_to_end(&mut head));
        }
        Ok(Self {
            seen: seen.clone(),
            file,
            is_compressed,
            head,
        })
    }

    /// Whether it has the text of the log that was at `origin` and began with `start`. Two live logs
    /// may well begin alike, so a short plain file's name must fit too.
    pub fn is_copy_of(&self, origin: &Path, start: &[u8]) -> bool {
        fn name(path: &Path) -> &[u8] {
            path.file_name().unwrap_or_default().as_encoded_bytes()
        }
        let (own, other) = (name(&self.seen.path), name(origin));
        let stem = other.split(|it| *it == b'.' || it.is_ascii_digit()).next();
        let is_rotated_name = own.len() >= other.len() && own.starts_with(stem.unwrap_or_default());
        let is_long = self.head.len() as u64 == HEAD && own.len() >= other.len();
        let may_be_copy = self.seen.path != origin && (is_rotated_name || is_long);
        (self.is_compressed || may_be_copy) && start.starts_with(&self.head)
    }
}

/// The plain files that are there at the start, each with its first bytes.
#[derive(Default)]
pub(super) struct FirstFiles(Vec<(Vec<u8>, Sighting)>);

impl FirstFiles {
    pub fn add(&mut self, file: UnknownFile) {
        self.0.push((file.head, file.seen));
    }

    /// Those that hold nothing but the beginning of another, as after logrotate's `copy`.
    pub fn copies(mut self) -> HashSet<FileKey> {
        // This puts a copy just before its log.
        let order = |it: &Sighting| (it.length, Reverse(it.path.file_name().map(OsStr::len)));
        (self.0).sort_by(|(a, of_a), (b, of_b)| (a, order(of_a)).cmp(&(b, order(of_b))));
        let is_copy = |copy: &Sighting, (start, log): &(Vec<u8>, Sighting)| {
            let copy = UnknownFile::open(copy)?;
            let marks = ContentMarks::of(&copy.file, copy.seen.length, 0)?;
            io::Result::Ok(copy.is_copy_of(&log.path, start) && marks.end_is_in(&log.open()?)?)
        };
        let pairs = self.0.array_windows().filter(|[(head, copy), log]| {
            log.0.starts_with(head) && is_copy(copy, log).unwrap_or(false)
        });
        pairs.map(|[(_, copy), _]| copy.key).collect()
    }
}

/// The files that are not to be read, and the starts of the logs that have been.
#[derive(Default)]
pub(super) struct KnownContent {
    passed_over: HashMap<FileKey, PassedOver>,
    /// Each with the path of its log.
    starts: VecDeque<(PathBuf, Vec<u8>)>,
}

struct PassedOver {
    seen: Sighting,
    is_compressed: bool,
    last_listed: Instant,
}

impl KnownContent {
    pub fn remember(&mut self, origin: PathBuf, start: Vec<u8>) {
        if self.starts.len() == MAX_REMEMBERED {
            self.starts.pop_front();
        }
        self.starts.push_back((origin, start));
    }

    pub fn has(&self, unknown: &UnknownFile) -> bool {
        let mut starts = self.starts.iter();
        starts.any(|(origin, start)| unknown.is_copy_of(origin, start))
    }

    /// Leaves a file alone until it changes.
    pub fn pass_over(&mut self, seen: Sighting, is_compressed: bool) {
        let file = PassedOver {
            seen,
            is_compressed,
            last_listed: Instant::now(),
        };
        self.passed_over.insert(file.seen.key, file);
    }

    /// Passes over a file that is older than the run, and any copy that is made of it.
    pub fn pass_over_old(&mut self, old: UnknownFile) {
        if !old.is_compressed {
            self.remember(old.seen.path.clone(), old.head);
        }
        self.pass_over(old.seen, old.is_compressed);
    }

    /// Also notes that the file is still there.
    pub fn is_passed_over(&mut self, seen: &Sighting) -> bool {
        self.passed_over.get_mut(&seen.key).is_some_and(|file| {
            file.last_listed = Instant::now();
            // An archive's time may be set after its last byte is written.
            file.seen.length == seen.length
                && (file.is_compressed || file.seen.modified == seen.modified)
        })
    }

    /// A listing may miss a file that is being renamed, so none is forgotten at once.
    pub fn forget_unlisted_files(&mut self) {
        (self.passed_over).retain(|_, file| file.last_listed.elapsed() < LINGER);
    }
}
