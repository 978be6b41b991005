//! Knows a file's content by its length and by its first and last bytes, wherever logrotate has put
//! it. A name does not identify it, and neither does an inode, which `copytruncate` fills with other
//! lines.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use walkdir::WalkDir;

use super::PeekReader;
use super::unpack::Compression;

/// How many of the last bytes identify the content.
const END: usize = 256;
/// How many of a folder's files are searched for content that has moved.
const MAX_SEARCHED: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct ContentMarks {
    pub length: u64,
    pub start: Vec<u8>,
    end: Vec<u8>,
}

impl ContentMarks {
    /// The marks of a file's first `length` bytes, with up to `start` of them as the first mark.
    pub fn of(file: &File, length: u64, start: u64) -> io::Result<Self> {
        let end = length.min(END as u64);
        Ok(Self {
            length,
            start: read_at(file, 0, start.min(length))?,
            end: read_at(file, length - end, end)?,
        })
    }

    /// The marks of this content with `more` after it.
    pub fn extended(&self, more: &[u8], start: u64) -> Self {
        let missing = (start as usize).saturating_sub(self.start.len());
        let end = [&self.end, &more[more.len().saturating_sub(END)..]].concat();
        Self {
            length: self.length + more.len() as u64,
            start: [&self.start, &more[..missing.min(more.len())]].concat(),
            end: end[end.len().saturating_sub(END)..].into(),
        }
    }

    pub fn start_is_in(&self, file: &File) -> io::Result<bool> {
        Ok(read_at(file, 0, self.start.len() as u64)? == self.start)
    }

    pub fn end_is_in(&self, file: &File) -> io::Result<bool> {
        let length = self.end.len() as u64;
        Ok(read_at(file, self.length - length, length)? == self.end)
    }

    /// Looks for the content in the folder of `path` and its subfolders, under the most similar names first.
    /// Of a compressed one, `most` bytes are unpacked.
    pub fn search(&self, path: &Path, most: u64) -> Option<File> {
        let name = path.file_name()?.as_encoded_bytes();
        let folder = Path::new(".").join(path.parent()?);
        // logrotate's `olddir` is mostly a folder beside the log.
        let entries = WalkDir::new(folder).min_depth(1).max_depth(2);
        let mut entries = Vec::from_iter(entries.into_iter().flatten());
        entries.sort_by_cached_key(|entry| {
            let other = entry.file_name();
            let pairs = other.as_encoded_bytes().iter().zip(name);
            Reverse(pairs.take_while(|(a, b)| a == b).count())
        });
        let mut nearest = entries.iter().take(MAX_SEARCHED);
        nearest.find_map(|entry| self.content_at(entry.path(), most).ok().flatten())
    }

    /// Returns a file with the content, if the one at `path` has it as it is or compressed.
    fn content_at(&self, path: &Path, most: u64) -> io::Result<Option<File>> {
        let mut file = open_regular(path)?;
        if !self.start_is_in(&file)? {
            let Some(mut text) = decompressed(&file)?.map(PeekReader::new) else {
                return Ok(None);
            };
            if !text.head(self.start.len()).starts_with(&self.start) {
                return Ok(None);
            }
            file = temporary_copy(text.take(most))?;
        }
        Ok(self.end_is_in(&file)?.then_some(file))
    }
}

/// `None` if the file is not compressed.
pub(super) fn decompressed(file: &File) -> io::Result<Option<Box<dyn Read>>> {
    const MAGIC: u64 = 8;
    let Some(compression) = Compression::of(&read_at(file, 0, MAGIC)?) else {
        return Ok(None);
    };
    let mut file = file.try_clone()?;
    file.rewind()?;
    compression.decoder(file).map(Some)
}

pub(super) fn temporary_copy(mut text: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut text, &mut file)?;
    Ok(file)
}

/// Opening a pipe would wait for ever.
pub(super) fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is no longer a regular file"));
    }
    File::open(path)
}

/// Reads up to `length` bytes.
pub(super) fn read_at(mut file: &File, start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
