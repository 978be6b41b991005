//! Undoes what a terminal or a web page does to a log: the colour codes of `grep --color`, `docker
//! compose` and development servers, and no-break spaces. Web servers escape such bytes where a client
//! sends them.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memchr2;
use regex::bytes::Regex;

const ESCAPE: u8 = 0x1b;
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// A quick test that is false only if [`original`] would change nothing.
#[inline]
pub(super) fn may_be_changed(text: &[u8]) -> bool {
    memchr2(ESCAPE, NO_BREAK_SPACE[1], text).is_some()
}

/// Returns lines as the server wrote them.
#[inline]
pub(super) fn original<'a>(text: impl Into<Cow<'a, [u8]>>) -> Cow<'a, [u8]> {
    let text = text.into();
    match may_be_changed(&text) {
        true => with_spaces(without_colours(text)),
        false => text,
    }
}

/// Other escape sequences stay, since one that is left open would take the rest of its line with it.
fn without_colours(text: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    // grep follows each colour with `K`, which clears the rest of the row.
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;:]*[mK]").unwrap());
    match CODE.replace_all(&text, b"") {
        Cow::Owned(plain) => plain.into(),
        Cow::Borrowed(_) => text,
    }
}

/// One no-break space, or any beside ordinary ones, may be a part of a URL.
fn with_spaces(text: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let is_pasted =
        |line: &[u8]| !line.contains(&b' ') && line.find_iter(NO_BREAK_SPACE).nth(1).is_some();
    if !text.lines().any(is_pasted) {
        return text;
    }
    let spaced = |line: &[u8]| match is_pasted(line) {
        true => line.replace(NO_BREAK_SPACE, " "),
        false => line.into(),
    };
    text.lines_with_terminator().flat_map(spaced).collect()
}
