//! Reading a file that is named by a path or a URL.

use std::fs::File;
use std::io::Read;
use std::time::{Duration, UNIX_EPOCH};

use crate::input::GZIP_MAGIC;
use crate::model::time::Timestamp;
use crate::model::{Error, Result};
use crate::net::download;

const TIMEOUT: Duration = Duration::from_secs(30);
/// A file's type is judged by this many of its first bytes.
pub(super) const SNIFFED_BYTES: usize = 1024;
/// Text has at most one control character in this many bytes. Random bytes have one in nine.
const BYTES_PER_CONTROL: usize = 25;

pub(super) struct SourceFile {
    pub bytes: Vec<u8>,
    /// Set only for a local file, because servers' `Last-Modified` is too often made up.
    pub modified: Option<Timestamp>,
    /// The path, or the URL that redirects led to.
    pub location: String,
}

pub(super) fn is_url(name: &str) -> bool {
    name.split_once("://").is_some_and(|(scheme, _)| {
        scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
    })
}

/// Reads a file up to one byte past `limit`, so that the caller can tell that there is more.
pub(super) fn read(
    name: &str,
    limit: u64,
    may_follow: &dyn Fn(&str) -> bool,
) -> Result<SourceFile> {
    if is_url(name) {
        let file = download(name, limit, TIMEOUT, may_follow)
            .map_err(|error| Error::usage(error.to_string()))?;
        return Ok(SourceFile {
            bytes: file.bytes,
            modified: None,
            location: file.url,
        });
    }
    let failed = |cause| Error::read(name, cause);
    let file = File::open(name).map_err(failed)?;
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
    let modified = metadata
        .and_then(|metadata| metadata.modified().ok())
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .and_then(|age| u32::try_from(age.as_secs()).ok().map(Timestamp));
    let mut bytes = Vec::new();
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(failed)?;
    Ok(SourceFile {
        bytes,
        modified,
        location: name.into(),
    })
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let odd = start
        .iter()
        .filter(|b| b.is_ascii_control() && !b.is_ascii_whitespace());
    start.starts_with(GZIP_MAGIC) || odd.count() * BYTES_PER_CONTROL > start.len()
}

pub(super) fn is_rich_text(bytes: &[u8]) -> bool {
    bytes.starts_with(br"{\rtf")
}

pub(super) fn is_html(bytes: &[u8]) -> bool {
    let bytes = bytes
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(bytes)
        .trim_ascii_start();
    let start =
        String::from_utf8_lossy(&bytes[..bytes.len().min(SNIFFED_BYTES)]).to_ascii_lowercase();
    start.starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body"]
            .iter()
            .any(|tag| start.contains(tag))
}
