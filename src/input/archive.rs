//! Reads the files in zip and tar archives.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use super::LogStream;
use super::unpack::StreamVisitor;
use crate::model::{Error, Result};

/// The first bytes of an old Office file, such as `.xls`.
pub(crate) const OFFICE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
/// The first bytes of a zip file. The only kind that is not unpacked is a workbook.
pub(crate) const WORKBOOK_MAGIC: &[u8] = b"PK\x03\x04";

/// The most bytes of headers between two members. The tar crate reads long names and other headers
/// into memory, whatever size they claim.
const TAR_HEADERS: u64 = 16 << 20;

/// Passes the members of one archive to a visitor.
struct MemberVisitor<'a, 'v> {
    name: &'a str,
    layers: usize,
    visit: StreamVisitor<'v>,
}

impl MemberVisitor<'_, '_> {
    /// Unpacks a member, unless it is a folder or hidden.
    fn member(&mut self, path: &str, text: impl Read) -> Result<()> {
        let is_hidden = |part: &str| {
            part == "__MACOSX" || (part.starts_with('.') && !matches!(part, "." | ".."))
        };
        if path.ends_with('/') || path.split('/').any(is_hidden) {
            return Ok(());
        }
        let name = format!("{}/{}", self.name, path.trim_start_matches("./"));
        LogStream {
            name,
            named: false,
            layers: self.layers,
            text: Box::new(text),
        }
        .unpack(self.visit)
    }

    /// Reports damage to the archive itself, as a log that fails when it is read.
    fn damaged(&mut self, cause: io::Error) -> Result<()> {
        let text = Box::new(ErrorReader(Some(cause)));
        (self.visit)(LogStream {
            name: self.name.into(),
            named: false,
            layers: self.layers,
            text,
        })
    }
}

/// Whether these first bytes are a tar header: `ustar`, after fields that are padded with NULs.
pub(super) fn is_tar(head: &[u8]) -> bool {
    const MAGIC_OFFSET: usize = 257;
    head.split_at_checked(MAGIC_OFFSET)
        .is_some_and(|(fields, rest)| rest.starts_with(b"ustar") && fields.contains(&0))
}

pub(super) fn tar(
    name: &str,
    layers: usize,
    text: impl Read,
    visit: StreamVisitor<'_>,
) -> Result<()> {
    let bytes_left = Cell::new(TAR_HEADERS);
    let text = LimitedTarReader {
        inner: text,
        bytes_left: &bytes_left,
    };
    let mut archive = MemberVisitor {
        name,
        layers,
        visit,
    };
    let mut tar = tar::Archive::new(text);
    tar.set_ignore_zeros(true);
    let failed = Cell::new(false);
    for entry in tar.entries().map_err(|cause| Error::read(name, cause))? {
        if let Ok(entry) = &entry {
            bytes_left.set(stored_size(entry).saturating_add(TAR_HEADERS));
        }
        match entry {
            Ok(entry) if has_content(entry.header().entry_type()) => {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                archive.member(
                    &path,
                    TarMemberReader {
                        missing: entry.size(),
                        inner: entry,
                        failed: &failed,
                    },
                )?;
            }
            Ok(_) => {}
            Err(_) if failed.get() => break,
            Err(cause) => return archive.damaged(cause),
        }
    }
    Ok(())
}

/// `tar --sparse` stores a log that has been truncated in place as a sparse file.
fn has_content(kind: tar::EntryType) -> bool {
    kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous()
}

/// Returns the bytes that a member takes in the archive. A sparse member's own size includes holes
/// that are not stored.
fn stored_size(entry: &tar::Entry<'_, impl Read>) -> u64 {
    match entry.header() {
        header if header.entry_type().is_gnu_sparse() => header.entry_size().unwrap_or(0),
        _ => entry.size(),
    }
}

pub(super) fn zip(
    name: &str,
    named: bool,
    layers: usize,
    mut text: impl Read,
    visit: StreamVisitor<'_>,
) -> Result<()> {
    let mut archive = MemberVisitor {
        name,
        layers,
        visit,
    };
    let copy = seekable_copy(&mut text)?;
    let Ok(mut zip) = zip::ZipArchive::new(BufReader::new(&copy)) else {
        read_without_directory(&mut archive, &copy)?;
        return archive.damaged(io::Error::other("the end of the zip file is missing"));
    };
    let has = |name| zip.index_for_name(name).is_some();
    if has("xl/workbook.xml") || (has("mimetype") && has("content.xml")) {
        // A workbook is passed on whole, since its XML parts mean nothing by themselves.
        (&copy).rewind().map_err(Error::scratch)?;
        let text = Box::new(&copy);
        return (archive.visit)(LogStream {
            name: name.into(),
            named,
            layers,
            text,
        });
    }
    for index in 0..zip.len() {
        let path = zip
            .name_for_index(index)
            .and_then(Result::ok)
            .unwrap_or_default()
            .into_owned();
        match zip.by_index(index) {
            Ok(member) => archive.member(&path, member)?,
            // The members after it may be readable.
            Err(cause) => archive.member(&path, unopened(cause.into()))?,
        }
    }
    Ok(())
}

/// Copies a file whose directory is at its end, since a pipe or an archive's member cannot seek.
/// What a damaged source gives is kept.
pub(super) fn seekable_copy(text: &mut impl Read) -> Result<File> {
    let mut copy = tempfile::tempfile().map_err(Error::scratch)?;
    match io::copy(text, &mut copy) {
        Err(cause)
            if matches!(
                cause.kind(),
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
            ) =>
        {
            Err(Error::scratch(cause))
        }
        _ => Ok(copy),
    }
}

/// Reads a zip file that has lost its directory, by the header in front of each member. The zip
/// crate cannot do so where the sizes follow the data.
fn read_without_directory(archive: &mut MemberVisitor<'_, '_>, mut file: &File) -> Result<()> {
    const STORED: u16 = 0;
    const DEFLATED: u16 = 8;
    file.rewind().map_err(Error::scratch)?;
    let mut file = BufReader::new(file);
    while let Some(ZipHeader { path, method, size }) = next_header(&mut file) {
        match method {
            STORED => archive.member(&path, file.by_ref().take(size))?,
            DEFLATED => archive.member(&path, flate2::bufread::DeflateDecoder::new(&mut file))?,
            _ => {}
        }
    }
    Ok(())
}

/// What a zip file's local header says of the member after it.
struct ZipHeader {
    path: String,
    /// Of compression.
    method: u16,
    /// As it is packed.
    size: u64,
}

/// Skips to the next local header, and reads it. The offsets count from the end of its signature.
fn next_header(file: &mut impl BufRead) -> Option<ZipHeader> {
    let (mut recent, mut bytes) = (0, file.bytes());
    while recent != u32::from_be_bytes(*b"PK\x03\x04") {
        recent = recent << 8 | u32::from(bytes.next()?.ok()?);
    }
    let mut header = [0; 26];
    file.read_exact(&mut header).ok()?;
    let short = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
    let (method, size) = (short(4), u64::from(short(14)) | u64::from(short(16)) << 16);
    let (path_length, extra_length) = (usize::from(short(22)), usize::from(short(24)));
    let mut names = vec![0; path_length + extra_length];
    file.read_exact(&mut names).ok()?;
    let path = String::from_utf8_lossy(&names[..path_length]).into_owned();
    Some(ZipHeader { path, method, size })
}

/// Reads a tar member, and fails if the archive ends before the member does.
struct TarMemberReader<'a, R> {
    inner: R,
    missing: u64,
    failed: &'a Cell<bool>,
}

impl<R: Read> Read for TarMemberReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match self.inner.read(buffer) {
            Ok(0) if self.missing > 0 && !buffer.is_empty() => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            outcome => outcome,
        };
        let length = length.inspect_err(|_| self.failed.set(true))?;
        self.missing = self.missing.saturating_sub(length as u64);
        Ok(length)
    }
}

/// Reads a tar file, and fails once `bytes_left` bytes are used up. The caller renews it for each
/// member, which limits the size of the headers between members.
struct LimitedTarReader<'a, R> {
    inner: R,
    bytes_left: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedTarReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.bytes_left.get().checked_sub(length as u64);
        let excess = || io::Error::other("its tar headers pass the limit of 16 MiB");
        self.bytes_left.set(left.ok_or_else(excess)?);
        Ok(length)
    }
}

/// Stands for a file that cannot be opened at all, such as an encrypted one, and so is not damaged.
pub(super) fn unopened(cause: io::Error) -> impl Read {
    ErrorReader(Some(io::Error::new(io::ErrorKind::Unsupported, cause)))
}

/// A reader that returns one error, and then ends.
struct ErrorReader(Option<io::Error>);

impl Read for ErrorReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
