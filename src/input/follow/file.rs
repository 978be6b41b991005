//! One file that is being followed: how far it has been read, and where its content is now.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use super::copies::UnknownFile;
use super::lines::LineJoiner;
use super::sightings::Sighting;
use super::{HEAD, NewLines, PIECE};
use crate::input::file::OpenFileSlot;
use crate::input::listing::FileKey;
use crate::input::marks::{ContentMarks, open_regular, read_at};

/// How much of the start of a file is offered for its format, if reading begins further on.
pub(super) const SAMPLE: u64 = 16 << 10;

pub(super) struct FollowedFile<S> {
    /// Where it was first seen. A rotation does not change this.
    pub origin: PathBuf,
    pub name: String,
    is_named: bool,
    /// `None` once its content is nowhere to be found.
    pub key: Option<FileKey>,
    /// Its latest place, length and time of change.
    pub seen: Sighting,
    /// Keeps it readable if it is renamed or deleted.
    held: Option<(File, Option<OpenFileSlot>)>,
    /// Identifies the content up to the read position.
    pub marks: ContentMarks,
    /// Its time of change when it was last read to its end.
    modified_when_read: Option<SystemTime>,
    /// The start of the file, until the first lines have been handed on with it.
    head: Vec<u8>,
    /// Likewise, lines from all over the part that is passed over.
    samples: Vec<u8>,
    backlog_end: u64,
    pub lines: LineJoiner,
    state: S,
    /// When it was last listed or last grew.
    pub last_sign: Instant,
}

/// Which of a log's lines are being handed on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineKind {
    Backlog,
    New,
    Last,
}

pub(super) enum ReadOutcome {
    Read(u64),
    /// The file no longer has the content that was read.
    Truncated,
}

impl<S: Default> FollowedFile<S> {
    /// Reading begins with the first line after the byte at `start`, or at the beginning if that is 0.
    pub fn new(seen: Sighting, file: File, start: u64) -> io::Result<Self> {
        let head = read_at(&file, 0, SAMPLE.min(start))?;
        Ok(Self {
            origin: seen.path.clone(),
            name: seen.path.display().to_string(),
            is_named: seen.is_named,
            key: Some(seen.key),
            seen,
            marks: ContentMarks::of(&file, start, HEAD)?,
            // On Windows, the file that replaces a renamed one takes over its key.
            held: (OpenFileSlot::take().filter(|_| cfg!(unix))).map(|slot| (file, Some(slot))),
            modified_when_read: None,
            lines: match start {
                0 => LineJoiner::default(),
                _ => LineJoiner::within(&head),
            },
            head: LineJoiner::default().push(head),
            samples: Vec::new(),
            backlog_end: 0,
            state: S::default(),
            last_sign: Instant::now(),
        })
    }

    /// Marks what the file has now as written before the run.
    pub fn with_backlog(mut self, samples: Vec<u8>) -> Self {
        (self.backlog_end, self.samples) = (self.seen.length, samples);
        self
    }

    /// Reads on from another file with the same content, or nothing more.
    pub fn move_to(&mut self, file: Option<File>) {
        let metadata = file.as_ref().and_then(|file| file.metadata().ok());
        self.key = metadata.as_ref().map(FileKey::of);
        (self.held, self.modified_when_read) = (file.map(|file| (file, None)), None);
    }

    /// Whether `other` has taken its place and goes on where it ends, as a copy by rsync does.
    pub fn is_replaced_by(&self, other: &UnknownFile) -> bool {
        let has_content = || {
            Ok::<_, io::Error>(
                self.marks.start_is_in(&other.file)? && self.marks.end_is_in(&other.file)?,
            )
        };
        self.seen.path == other.seen.path
            && self.marks.length > 0
            && self.held.as_ref().is_some_and(|(file, _)| is_deleted(file))
            && has_content().unwrap_or(false)
    }

    /// Reads one [`PIECE`] at most.
    pub fn read(
        &mut self,
        visit: &mut impl FnMut(&mut S, NewLines<'_>),
    ) -> io::Result<ReadOutcome> {
        let (length, modified) = match &self.held {
            Some((file, _)) => file.metadata().map(|it| (it.len(), it.modified().ok()))?,
            None => (self.seen.length, self.seen.modified),
        };
        let position = self.marks.length;
        if self.key.is_none() || (length == position && modified == self.modified_when_read) {
            return Ok(ReadOutcome::Read(0));
        }
        let opened;
        let file = match &self.held {
            Some((file, _)) => file,
            None => match open_regular(&self.seen.path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                    return Ok(ReadOutcome::Truncated);
                }
                file => {
                    opened = file?;
                    &opened
                }
            },
        };
        let (kind, end) = match position < self.backlog_end {
            true => (LineKind::Backlog, self.backlog_end),
            false => (LineKind::New, length),
        };
        let bytes = read_at(file, position, end.saturating_sub(position).min(PIECE))?;
        let marks = self.marks.extended(&bytes, HEAD);
        // Checked after the read, so that the bytes are from before any change.
        if !(marks.start_is_in(file)? && self.marks.end_is_in(file)?) {
            return Ok(ReadOutcome::Truncated);
        }
        let read = bytes.len() as u64;
        (self.marks, self.modified_when_read) = (marks, modified);
        if read > 0 {
            self.last_sign = Instant::now();
            let text = self.lines.push(bytes);
            self.hand_on(text, kind, visit);
        }
        Ok(ReadOutcome::Read(read))
    }

    /// Hands on a last line that has no line feed.
    pub fn finish(&mut self, visit: &mut impl FnMut(&mut S, NewLines<'_>)) {
        let text = self.lines.finish();
        self.hand_on(text, LineKind::Last, visit);
    }

    fn hand_on(
        &mut self,
        text: Vec<u8>,
        kind: LineKind,
        visit: &mut impl FnMut(&mut S, NewLines<'_>),
    ) {
        let lines = NewLines {
            name: &self.name,
            is_named: self.is_named,
            head: &std::mem::take(&mut self.head),
            samples: std::mem::take(&mut self.samples),
            text,
            is_backlog: kind == LineKind::Backlog,
            is_last: kind == LineKind::Last,
        };
        visit(&mut self.state, lines);
    }
}

#[cfg(unix)]
fn is_deleted(file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|it| it.nlink() == 0)
}

/// No file is held open there.
#[cfg(not(unix))]
fn is_deleted(_: &File) -> bool {
    false
}
