//! The colour codes that `grep --color`, `docker compose` and development servers leave in a log.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter};
use regex::bytes::Regex;

use crate::model::Request;

const ESCAPE: u8 = 0x1b;

#[inline]
pub(super) fn has_escape(text: &[u8]) -> bool {
    memchr(ESCAPE, text).is_some()
}

/// Borrows `text` if it has no code. Other escape sequences stay, since one that a client leaves open
/// would take the rest of its line with it.
pub(super) fn without_codes(text: &[u8]) -> Cow<'_, [u8]> {
    // grep follows each colour with `K`, which clears the rest of the row.
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;:]*[mK]").unwrap());
    match has_escape(text) {
        true => CODE.replace_all(text, b""),
        false => text.into(),
    }
}

/// Whether most lines have a code, as it is or as a collector's JSON has it.
pub(super) fn is_coloured(text: &[u8]) -> bool {
    let has_code = |line: &&[u8]| has_escape(line) || line.contains_str(r"\u001b[");
    has_code(&text) && 2 * text.lines().filter(has_code).count() > text.lines().count()
}

/// Whether all the codes of a line are in what the client sent.
pub(super) fn are_from_client(line: &[u8], request: &Request<'_>) -> bool {
    let count = |text: &[u8]| memchr_iter(ESCAPE, text).count();
    let sent = count(&request.target) + count(&request.referrer) + count(&request.agent);
    !request.method.is_empty() && sent >= count(line)
}
