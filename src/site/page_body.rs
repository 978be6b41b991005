//! Reads the bytes of a page, whether it was fetched or saved.

use url::Url;

use super::html::{self, Headers};
use super::source::{SNIFFED_BYTES, is_binary};
use crate::input::decode_text;
use crate::report::check::CheckedPage;
use crate::report::check::PageOutcome::{CouldNotCheck, NotHtml};

pub(super) const LARGEST_PAGE: u64 = 10_000_000;
/// Googlebot reads no more of a page.
const GOOGLEBOT_BYTES: usize = 2 << 20;
pub(super) const CHALLENGE: &str = "it is a bot challenge; a verified crawler may be let past";

/// Fills in a page from its bytes. `is_html` says that a header or the file's name calls it that.
pub(super) fn read_body(
    page: &mut CheckedPage,
    bytes: &[u8],
    url: Option<&Url>,
    headers: &Headers,
    is_html: bool,
) {
    let start = decode_text(&bytes[..bytes.len().min(SNIFFED_BYTES)]);
    let read = if bytes.len() as u64 > LARGEST_PAGE {
        Err((CouldNotCheck, "it is too large, past the limit of 10 MB"))
    } else if is_binary(start.as_bytes()) && !start.trim_start().starts_with('<') {
        Err((NotHtml, "it is binary data, and not HTML"))
    } else if !is_html
        && page.status.is_none()
        && ["http://", "https://"]
            .iter()
            .any(|it| start.starts_with(it))
    {
        Err((
            NotHtml,
            "it is a list of URLs; give those as arguments, as with xargs",
        ))
    } else if !is_html && !bytes.is_empty() && !start.trim_start().starts_with('<') {
        Err((NotHtml, "it is not HTML"))
    } else {
        html::read_page(bytes, url, headers).map_err(|cause| (CouldNotCheck, cause))
    };
    page.bytes = Some(bytes.len() as u64).filter(|it| *it <= LARGEST_PAGE);
    page.is_oversized = bytes.len() > GOOGLEBOT_BYTES && !matches!(read, Err((NotHtml, _)));
    match read {
        Ok(content) if bytes.is_empty() => {
            page.content = content;
            page.content.remarks.push("It is empty.".into());
        }
        Ok(content) if html::is_challenge(&content, bytes) => {
            (page.outcome, page.cause) = (CouldNotCheck, Some(CHALLENGE.into()))
        }
        Ok(content) => page.content = content,
        Err((outcome, cause)) => (page.outcome, page.cause) = (outcome, Some(cause.into())),
    }
}
