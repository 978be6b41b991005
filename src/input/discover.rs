//! Turns the paths that a user gives into the list of files to read.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::file::FoundFile;
use super::listing::{ListedFile, Listing};
use super::pipe::Pipe;
use crate::model::{Error, Result};

/// A file modified within this time may be in the middle of a line.
const LIVE: Duration = Duration::from_secs(600);
/// How often the files are found anew because some were renamed meanwhile.
const MAX_RETRIES: usize = 5;

/// A file, a pipe or standard input.
#[derive(Clone, Debug)]
pub(crate) struct LogInput {
    pub name: String,
    /// Whether the user named this file. One that was only found in a folder may well not be a log.
    pub named: bool,
    /// A regular file's length when it was found. Reading stops there, so that two passes over a
    /// growing log see the same lines.
    pub length: Option<u64>,
    path: Option<PathBuf>,
    modified: Option<SystemTime>,
    source: InputSource,
}

#[derive(Clone, Debug)]
enum InputSource {
    File(Arc<FoundFile>),
    Pipe(Arc<Pipe>),
    /// A file, link or subfolder in a folder of logs.
    Unreadable(Arc<io::Error>),
}

impl LogInput {
    fn new(file: ListedFile) -> Result<Self> {
        let modified = modified(&file);
        let found = file.metadata.and_then(|metadata| {
            let regular = metadata.and(file.path.as_deref());
            regular.map(FoundFile::new).transpose()
        });
        let (length, source) = match found {
            Ok(Some(found)) => (Some(found.marks.length), InputSource::File(Arc::new(found))),
            Ok(None) => {
                let pipe = file.path.clone().map(Pipe::at).unwrap_or_default();
                (None, InputSource::Pipe(Arc::new(pipe)))
            }
            Err(cause) if file.named => return Err(Error::read(file.name, cause)),
            Err(cause) => (Some(0), InputSource::Unreadable(Arc::new(cause))),
        };
        Ok(Self {
            name: file.name,
            named: file.named,
            length,
            path: file.path,
            modified,
            source,
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn is_regular_file(&self) -> bool {
        matches!(self.source, InputSource::File(_))
    }

    /// Whether a server may still be writing to the file.
    pub fn is_live(&self) -> bool {
        self.modified
            .is_some_and(|time| time.elapsed().unwrap_or_default() < LIVE)
    }

    /// Whether it is a regular file that is still as it was found.
    pub fn is_unchanged(&self) -> bool {
        let now = self.path().and_then(|path| fs::metadata(path).ok());
        now.is_some_and(|now| {
            self.length == Some(now.len())
                && self.modified.is_some()
                && self.modified == now.modified().ok()
        })
    }

    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        match &self.source {
            InputSource::File(file) => file.open(),
            InputSource::Pipe(pipe) => pipe.open(),
            InputSource::Unreadable(cause) => Err(io::Error::new(cause.kind(), Arc::clone(cause))),
        }
    }

    /// Returns the pipe, unless it has been copied whole.
    fn pipe(&self) -> Option<&Arc<Pipe>> {
        match &self.source {
            InputSource::Pipe(pipe) if self.length.is_none() => Some(pipe),
            _ => None,
        }
    }

    pub fn can_reread(&self) -> bool {
        self.pipe().is_none_or(|pipe| pipe.has_copy())
    }

    /// Undoes [`Inputs::keep_spare_copies`].
    pub fn drop_spare_copy(&self) {
        if let Some(pipe) = self.pipe() {
            pipe.drop_copy();
        }
    }
}

fn modified(file: &ListedFile) -> Option<SystemTime> {
    file.metadata.as_ref().ok()?.as_ref()?.modified().ok()
}

/// Everything to read, sorted by name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub files: Vec<LogInput>,
    /// The paths as given.
    pub given: Vec<String>,
    pub notes: Vec<String>,
    /// How many logs were taken off the list because a store has them.
    pub known_logs: usize,
}

impl Inputs {
    pub fn discover(paths: &[PathBuf]) -> Result<Self> {
        let (mut listing, mut retries) = (Listing::of(paths)?, 0);
        loop {
            let names = listing.names();
            let inputs = Self::open(listing, paths);
            // A rotation between the listing and the opening would hide a file.
            listing = Listing::of(paths)?;
            if listing.names() == names || retries == MAX_RETRIES {
                return inputs;
            }
            retries += 1;
        }
    }

    fn open(mut listing: Listing, paths: &[PathBuf]) -> Result<Self> {
        listing.drop_repeated_paths();
        // Not all of thousands can be kept open. The oldest come first, since a rotation deletes them.
        listing.files.sort_by_key(modified);
        let files = listing.files.into_iter().map(LogInput::new);
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let mut given = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        given.sort();
        Ok(Self {
            files,
            given,
            notes: listing.notes,
            known_logs: 0,
        })
    }

    /// Returns the total size in bytes, or `None` if a pipe is among the inputs.
    pub fn length(&self) -> Option<u64> {
        self.files.iter().map(|input| input.length).sum()
    }

    /// Copies pipes to nameless temporary files, for work that reads the logs twice.
    pub fn make_rereadable(&mut self) -> Result<()> {
        for input in &mut self.files {
            if let Some(pipe) = input.pipe() {
                input.length = Some(pipe.copy_whole(&input.name)?);
            }
        }
        Ok(())
    }

    /// Has pipes copied while they are read, if there is room, for work that may read them again.
    pub fn keep_spare_copies(&self) {
        let pipes = self.files.iter().filter_map(LogInput::pipe);
        pipes.for_each(|pipe| pipe.keep_spare_copy());
    }
}
