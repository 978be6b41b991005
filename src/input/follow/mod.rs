//! Follows files, folders and pipes as they grow, and hands on each line once.
//!
//! - A renamed file stays open, since a server writes to it until it is told to reopen its log.
//! - A truncated file's unread lines are taken from the copy that logrotate has made.
//! - Any other new file is read from its start, unless it is a [copy](copies) of one that was read.

mod backlog;
mod copies;
mod file;
mod lines;
mod pipe;
mod sightings;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, iter};

use foldhash::{HashMap, HashSet};

use super::listing::{FileKey, Listing};
use super::marks::{decompressed, temporary_copy};
use crate::model::{Error, Result};
pub(crate) use backlog::Backlog;
use copies::{FirstFiles, KnownContent, UnknownFile};
use file::{FollowedFile, ReadOutcome};
use pipe::FollowedPipe;
use sightings::Sighting;

/// The bytes that are read of one log before it is the next one's turn.
const PIECE: u64 = 1 << 20;
/// The first bytes by which a log is known. Headers may be alike for a long way.
const HEAD: u64 = 4096;
/// How long a file that is no longer listed may still be written to.
const LINGER: Duration = Duration::from_secs(60);
/// A search misses a copy that is renamed or compressed just then, so it is tried this often.
const COPY_SEARCHES: usize = 3;

/// Whole lines of one log.
pub(crate) struct NewLines<'a> {
    pub name: &'a str,
    pub is_named: bool,
    /// Lines from the log's start, for detecting its format. Given once, and only if reading began further on.
    pub head: &'a [u8],
    /// Sample lines from the skipped part. Given once.
    pub samples: Vec<u8>,
    /// It may be empty.
    pub text: Vec<u8>,
    /// Whether they were there before the run.
    pub is_backlog: bool,
    /// Whether the log has ended.
    pub is_last: bool,
}

/// What has come of reading the logs.
#[derive(Default)]
struct ReadTotals {
    bytes: u64,
    found_truncation: bool,
}

/// `S` is what the caller keeps of each log.
pub(crate) struct Follower<S> {
    /// The files and folders to follow, which may hold wildcards.
    paths: Vec<PathBuf>,
    files: Vec<FollowedFile<S>>,
    pipes: Vec<FollowedPipe<S>>,
    known: KnownContent,
    /// The half-written lines of truncated files, which the next bytes there complete.
    cut_lines: HashMap<FileKey, Vec<u8>>,
    /// What the user should know, until the caller takes it.
    pub notes: BTreeSet<String>,
}

impl<S: Default> Follower<S> {
    pub fn start(paths: &[PathBuf], backlog: &Backlog<'_>) -> Result<Self> {
        let mut listing = Listing::of(&sightings::expected(paths)?)?;
        listing.drop_repeated_paths();
        let mut follower = Self {
            paths: paths.into(),
            files: Vec::new(),
            pipes: Vec::new(),
            known: KnownContent::default(),
            cut_lines: HashMap::default(),
            notes: BTreeSet::new(),
        };
        for pipe in (listing.files.into_iter()).filter(|it| matches!(it.metadata, Ok(None))) {
            let given = pipe.path.clone().unwrap_or("-".into());
            follower.paths.retain(|path| *path != given);
            let started = FollowedPipe::start(pipe.name.clone(), pipe.path);
            (follower.pipes).push(started.map_err(|cause| Error::read(pipe.name, cause))?);
        }
        follower.open_first_files(backlog)?;
        Ok(follower)
    }

    /// Returns the plain files that are there at the start, and the keys of those that are copies
    /// of others. Compressed and rotated files are passed over.
    fn list_first_files(&mut self) -> Result<(Vec<Sighting>, HashSet<FileKey>)> {
        let mut seen = sightings::list(&self.paths, &mut self.notes);
        // Not all of thousands can be kept open, and the newest are the likeliest to grow.
        seen.sort_by_key(|it| std::cmp::Reverse(it.modified));
        let (mut plain, mut archive) = (Vec::new(), None);
        let mut first_files = FirstFiles::default();
        for seen in seen {
            match UnknownFile::open(&seen) {
                Ok(old) if old.is_compressed || seen.is_rotated_form => {
                    archive = archive.or(seen.is_named.then_some(seen.path));
                    self.known.pass_over_old(old);
                }
                Ok(log) => {
                    first_files.add(log);
                    plain.push(seen);
                }
                Err(cause) if seen.is_named => return Err(Error::read(seen.path.display(), cause)),
                Err(cause) => self.note_fault(seen.path.display(), cause),
            }
        }
        if let Some(path) =
            archive.filter(|_| plain.is_empty() && self.pipes.is_empty() && !self.may_gain_files())
        {
            return Err(Error::usage(format!(
                "{} is compressed, so no line will be added to it; `botlog top` ranks a finished log",
                path.display()
            )));
        }
        Ok((plain, first_files.copies()))
    }

    fn open_first_files(&mut self, backlog: &Backlog<'_>) -> Result<()> {
        let (mut plain, copies) = self.list_first_files()?;
        // A copy is followed too, from its end, since it may be a log that only begins alike.
        plain.sort_by_key(|it| copies.contains(&it.key));
        let logs = plain.iter().filter(|it| !copies.contains(&it.key));
        let shares = backlog.shares(&Vec::from_iter(logs));
        for (seen, share) in plain
            .into_iter()
            .zip(shares.into_iter().chain(iter::repeat(0)))
        {
            let path = seen.path.clone();
            let opened = seen.open().and_then(|file| {
                let start = backlog.start(&file, seen.length, share)?;
                let samples = backlog.samples(&file, start, share)?;
                Ok(FollowedFile::new(seen, file, start)?.with_backlog(samples))
            });
            match opened {
                Ok(file) => self.files.push(file),
                Err(cause) => self.note_fault(path.display(), cause),
            }
        }
        Ok(())
    }

    fn may_gain_files(&self) -> bool {
        self.paths.iter().any(|path| !path.is_file())
    }

    /// Whether there were only pipes, and all have been closed.
    pub fn has_ended(&self) -> bool {
        self.paths.is_empty() && self.pipes.iter().all(|pipe| pipe.has_ended)
    }

    /// Whether every input is a named file that has some content, so that no other log is to be expected.
    pub fn has_only_written_files(&self) -> bool {
        self.pipes.is_empty()
            && !self.may_gain_files()
            && self.files.iter().all(|file| file.seen.length > 0)
    }

    /// Hands on the new lines, until about `budget` bytes have been read. Returns whether there may
    /// be more.
    pub fn poll(
        &mut self,
        budget: u64,
        mut visit: impl FnMut(&mut S, NewLines<'_>),
    ) -> Result<bool> {
        let visit = &mut visit;
        // Their starts are read before the logs are, so a log is never behind its copy.
        let unknown = self.find_new_files();
        let mut total = self.read_each(visit)?;
        for unknown in unknown {
            let path = unknown.seen.path.clone();
            match self.follow_unless_copy(unknown, visit) {
                Ok(bytes) => total.bytes += bytes,
                Err(cause) => self.note_fault(path.display(), cause),
            }
        }
        let mut has_more = total.bytes > 0;
        while has_more && total.bytes < budget {
            let round = self.read_each(visit)?;
            total.bytes += round.bytes;
            total.found_truncation |= round.found_truncation;
            // A log that is being written always has a little more.
            has_more = round.bytes >= PIECE / 2;
        }
        for mut gone in (self.files).extract_if(.., |it| it.last_sign.elapsed() > LINGER) {
            gone.finish(visit);
            self.known.remember(gone.origin, gone.marks.start);
        }
        self.known.forget_unlisted_files();
        Ok(has_more || total.found_truncation)
    }

    /// Updates where the followed files are, and returns the new ones.
    fn find_new_files(&mut self) -> Vec<UnknownFile> {
        let files = self.files.iter_mut();
        let mut followed = HashMap::from_iter(files.filter_map(|file| Some((file.key?, file))));
        let mut unknown = Vec::new();
        for seen in sightings::list(&self.paths, &mut self.notes) {
            if let Some(file) = followed.get_mut(&seen.key) {
                (file.seen, file.last_sign) = (seen, Instant::now());
            } else if !self.known.is_passed_over(&seen) {
                unknown.push(seen);
            }
        }
        // A log comes before its copies, whose names are longer.
        unknown.sort_by_key(|seen| seen.path.file_name().map(OsStr::len));
        // Each is held open until it is taken up, and the rest can wait for the next look.
        const MAX_NEW_FILES: usize = 64;
        let open = |seen: Sighting| {
            let failed = |cause| self.note_fault(seen.path.display(), cause);
            UnknownFile::open(&seen).map_err(failed).ok()
        };
        unknown
            .into_iter()
            .filter_map(open)
            .take(MAX_NEW_FILES)
            .collect()
    }

    /// Reads a piece of each log.
    fn read_each(&mut self, visit: &mut impl FnMut(&mut S, NewLines<'_>)) -> Result<ReadTotals> {
        let mut round = ReadTotals::default();
        for pipe in &mut self.pipes {
            round.bytes += pipe
                .read(visit)
                .map_err(|cause| Error::read(&pipe.name, cause))?;
        }
        for index in 0..self.files.len() {
            match self.files[index].read(visit) {
                Ok(ReadOutcome::Read(bytes)) => round.bytes += bytes,
                Ok(ReadOutcome::Truncated) => {
                    let seen = self.files[index].seen.clone();
                    self.turn_to_copy(index, visit);
                    // At once, or a copy of its new lines could be read first.
                    match UnknownFile::open(&seen)
                        .and_then(|new| self.follow_unless_copy(new, visit))
                    {
                        Ok(bytes) => round.bytes += bytes,
                        Err(cause) => self.note_fault(seen.path.display(), cause),
                    }
                    round.found_truncation = true;
                }
                Err(cause) => self.note_fault(self.files[index].name.clone(), cause),
            }
        }
        Ok(round)
    }

    /// Reads the rest of a truncated file from its copy. The file itself then counts as a new one.
    fn turn_to_copy(&mut self, index: usize, visit: &mut impl FnMut(&mut S, NewLines<'_>)) {
        let file = &mut self.files[index];
        let (key, has_content) = (file.key, file.marks.length > 0);
        let searches = if has_content { COPY_SEARCHES } else { 0 };
        // The copy of a linked log is beside its target.
        let path = (file.seen.path.canonicalize()).unwrap_or_else(|_| file.seen.path.clone());
        let copy = (0..searches).find_map(|_| file.marks.search(&path, u64::MAX));
        if has_content && copy.is_none() {
            self.notes.insert(format!(
                "{} was emptied, and no copy of it was found. Its very last lines may have been missed.",
                file.name
            ));
            file.finish(visit);
        }
        file.move_to(copy);
        if let Ok(ReadOutcome::Read(..PIECE)) = file.read(visit) {
            let line = std::mem::take(&mut file.lines.unfinished);
            self.cut_lines
                .extend(key.filter(|_| !line.is_empty()).zip(Some(line)));
        }
    }

    /// Follows a file from its start, unless it is a copy. Returns the bytes read.
    fn follow_unless_copy(
        &mut self,
        unknown: UnknownFile,
        visit: &mut impl FnMut(&mut S, NewLines<'_>),
    ) -> io::Result<u64> {
        if let Some(old) = self.files.iter_mut().find(|it| it.is_replaced_by(&unknown)) {
            old.move_to(Some(unknown.file));
            return Ok(0);
        }
        let key = unknown.seen.key;
        let is_original = |it: &FollowedFile<S>| {
            it.key == Some(key) || unknown.is_copy_of(&it.origin, &it.marks.start)
        };
        let is_copy = self.files.iter().any(is_original) || self.known.has(&unknown);
        if is_copy || unknown.is_compressed {
            self.known
                .pass_over(unknown.seen.clone(), unknown.is_compressed);
        }
        if is_copy {
            return Ok(0);
        }
        let unpacked = match decompressed(&unknown.file)?.map(temporary_copy).transpose() {
            // It is still being written, and is tried again when it has grown.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => return Ok(0),
            unpacked => unpacked?,
        };
        let file = self
            .files
            .push_mut(FollowedFile::new(unknown.seen, unknown.file, 0)?);
        file.lines.unfinished = self.cut_lines.remove(&key).unwrap_or_default();
        if unpacked.is_some() {
            file.move_to(unpacked);
        }
        Ok(match file.read(visit)? {
            ReadOutcome::Read(bytes) => bytes,
            ReadOutcome::Truncated => 0,
        })
    }

    fn note_fault(&mut self, name: impl ToString, cause: io::Error) {
        if cause.kind() != io::ErrorKind::NotFound {
            self.notes.insert(Error::read(name, cause).to_string());
        }
    }
}
