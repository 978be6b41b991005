//! Reads the URLs in one sitemap file, which may be XML, a feed, a plain list or a table.

use std::borrow::Cow;
use std::io::Read;

use super::faults::LineFaults;
use super::{source, url_list, xml};
use crate::input::{GZIP_MAGIC, Gunzip, decode_text};

/// The most bytes that a sitemap may have, before or after unpacking.
pub(super) const LARGEST: u64 = 50 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum SitemapKind {
    #[default]
    Pages,
    /// It lists further sitemaps.
    Index,
    /// RSS or Atom, which lists only the newest pages.
    Feed,
}

#[derive(Debug, Default)]
pub(super) struct SitemapFile {
    pub kind: SitemapKind,
    /// Web addresses or paths. Those of an index may be relative to it.
    pub addresses: Vec<String>,
    pub faults: LineFaults,
    pub is_cut_short: bool,
}

impl SitemapFile {
    /// The error is a reason, worded to follow the file's name.
    pub fn parse(mut bytes: Vec<u8>) -> Result<Self, String> {
        if bytes.starts_with(GZIP_MAGIC) && bytes.len() as u64 <= LARGEST {
            let packed = std::mem::take(&mut bytes);
            Gunzip::new(&packed[..])
                .take(LARGEST + 1)
                .read_to_end(&mut bytes)
                .map_err(|cause| format!("its gzip data is damaged ({cause})"))?;
        }
        if bytes.len() as u64 > LARGEST {
            return Err("it is larger than the limit of 50 MB unpacked".into());
        }
        let text = with_line_feeds(decode_text(&bytes));
        let start = text.trim_start();
        // PHP's warnings and a browser's remark may come before the XML.
        let has_root = || {
            ["<?xml", "<urlset", "<sitemapindex"]
                .iter()
                .any(|tag| text.contains(tag))
        };
        if start.is_empty() {
            Err("it is empty".into())
        } else if source::is_binary(start.as_bytes()) {
            Err("it is a binary file; save a spreadsheet as CSV".into())
        } else if source::is_rich_text(start.as_bytes()) {
            Err("it is rich text (RTF); save it as plain text".into())
        } else if start.starts_with('<') || has_root() {
            xml::read(&text).map(|file| file.checked_for_utf8(&bytes))
        } else {
            url_list::read(&text)
        }
    }

    /// The protocol demands UTF-8. Other XML is read as Windows-1252, which may misspell its URLs.
    fn checked_for_utf8(mut self, bytes: &[u8]) -> Self {
        let is_utf16 = || bytes.contains(&0);
        if let Some(url) = self.addresses.iter().find(|url| !url.is_ascii())
            && let Err(error) = str::from_utf8(bytes)
            && !is_utf16()
        {
            let line = 1 + memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count();
            let what = "it is not UTF-8, so URLs like this one may be misread";
            self.faults.add(line, what, url);
        }
        self
    }
}

fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    }
}
