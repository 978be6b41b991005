//! A regular file's content as it was when the run found it, wherever logrotate has put it since.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::marks::{ContentMarks, open_regular, read_at};
use crate::util::threads::lock;

/// How many of the first bytes identify the content.
const START: u64 = 256;
/// How often content may move while it is read: one rotation can copy it and then compress it.
const MAX_MOVES: usize = 4;
/// Each read is followed by a check, and a log is opened with several short ones.
const LEAST_READ: usize = 16 << 10;

#[derive(Debug)]
pub(super) struct FoundFile {
    path: PathBuf,
    pub marks: ContentMarks,
    /// Keeps the content readable even if the file is deleted.
    held: Option<(Arc<File>, OpenFileSlot)>,
    /// Readers on several threads share the held file's position, and take turns with it.
    turn: Mutex<()>,
}

impl FoundFile {
    pub fn new(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Ok(Self {
            path: path.into(),
            marks: ContentMarks::of(&file, length, START)?,
            held: OpenFileSlot::take().map(|slot| (Arc::new(file), slot)),
            turn: Mutex::default(),
        })
    }

    pub fn open(self: &Arc<Self>) -> io::Result<Box<dyn Read>> {
        let file = match &self.held {
            _ if self.marks.length == 0 => return Ok(Box::new(io::empty())),
            Some((file, _)) => Arc::clone(file),
            None => Arc::new(open_regular(&self.path).or_else(|cause| self.search().ok_or(cause))?),
        };
        let reader = FoundFileReader {
            found: Arc::clone(self),
            file,
            position: 0,
            moves: 0,
            is_remnant: false,
        };
        Ok(Box::new(BufReader::with_capacity(LEAST_READ, reader)))
    }

    fn search(&self) -> Option<File> {
        self.marks.search(&self.path, self.marks.length)
    }
}

struct FoundFileReader {
    found: Arc<FoundFile>,
    file: Arc<File>,
    position: u64,
    moves: usize,
    /// Whether the whole content is nowhere to be found, and `file` has what is left of it.
    is_remnant: bool,
}

impl FoundFileReader {
    /// Turns to the file that has the content now.
    fn follow(&mut self) -> io::Result<()> {
        self.moves += 1;
        let moved = (self.moves <= MAX_MOVES).then(|| self.found.search());
        if let Some(file) = moved.flatten() {
            self.file = Arc::new(file);
            return Ok(());
        }
        let _turn = lock(&self.found.turn);
        let start = read_at(&self.file, 0, self.found.marks.start.len() as u64)?;
        self.is_remnant = self.found.marks.start.starts_with(&start);
        self.is_remnant.then_some(()).ok_or_else(truncated)
    }
}

impl Read for FoundFileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.found.marks.length - self.position;
        if left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        loop {
            let (mut file, turn) = (&*self.file, lock(&self.found.turn));
            file.seek(SeekFrom::Start(self.position))?;
            let length = file.take(left).read(buffer)?;
            // Checked after the read, so that the bytes are from before any change.
            if length > 0 && (self.is_remnant || self.found.marks.end_is_in(file)?) {
                self.position += length as u64;
                return Ok(length);
            }
            drop(turn);
            if self.is_remnant {
                return Err(truncated());
            }
            self.follow()?;
        }
    }
}

fn truncated() -> io::Error {
    io::Error::new(
        io::ErrorKind::UnexpectedEof,
        "it was truncated during the run",
    )
}

static HELD_FILES: AtomicU64 = AtomicU64::new(0);

/// The right to keep a file open. Logs get a quarter of the process's limit on open files.
#[derive(Debug)]
pub(super) struct OpenFileSlot;

impl OpenFileSlot {
    pub fn take() -> Option<Self> {
        #[cfg(unix)]
        let slots = rlimit::Resource::NOFILE.get_soft().ok()? / 4;
        #[cfg(not(unix))]
        let slots = 4096;
        let (held, slot) = (HELD_FILES.fetch_add(1, Ordering::Relaxed), Self);
        (held < slots).then_some(slot)
    }
}

impl Drop for OpenFileSlot {
    fn drop(&mut self) {
        HELD_FILES.fetch_sub(1, Ordering::Relaxed);
    }
}
