//! The white space at a line's ends. Mostly it is trimmed, but between spaces or tabs it is an empty value.

/// Strips white space, a byte-order mark and the NULs that truncation leaves from the ends of a
/// line.
#[inline]
pub(crate) fn trim_line(line: &[u8]) -> &[u8] {
    without_marks(line).trim_ascii()
}

/// Like [`trim_line`], but keeps the tabs that a row with an empty first cell starts with.
#[inline]
pub(super) fn trim_row(line: &[u8]) -> &[u8] {
    match line.starts_with(b"\t") {
        true => line.trim_ascii_end(),
        false => trim_line(line),
    }
}

/// Like [`trim_line`], but keeps all spaces and tabs.
pub(super) fn with_blanks(line: &[u8]) -> &[u8] {
    let mut line = without_marks(line);
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = line {
        line = rest;
    }
    line
}

#[inline]
fn without_marks(mut line: &[u8]) -> &[u8] {
    while let [0, rest @ ..] | [0xef, 0xbb, 0xbf, rest @ ..] | [rest @ .., 0 | 0x1a] = line {
        line = rest;
    }
    line
}
