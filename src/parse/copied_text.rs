//! Undoes what a terminal or a web page does to a log: the colour codes of `grep --color`, `docker
//! compose` and development servers, and no-break spaces. Web servers escape such bytes where a client
//! sends them.

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::{memchr, memchr2};
use nom::Parser;
use nom::bytes::complete::take_while;
use nom::character::complete::one_of;

use super::grammar::{ParseResult, byte};

const ESCAPE: u8 = 0x1b;
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// Returns lines as the server wrote them. Their number stays the same.
#[inline]
pub(super) fn original<'a>(text: impl Into<Cow<'a, [u8]>>) -> Cow<'a, [u8]> {
    let text = text.into();
    match memchr2(ESCAPE, NO_BREAK_SPACE[1], &text) {
        Some(_) => with_spaces(without_colours(text)),
        None => text,
    }
}

/// Other escape sequences stay, since one that is left open would take the rest of its line with it.
fn without_colours(text: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if memchr(ESCAPE, &text).is_none() {
        return text;
    }
    let (mut plain, mut rest) = (Vec::with_capacity(text.len()), &*text);
    while let Some(start) = memchr(ESCAPE, rest) {
        let (kept, next) = match colour_code(&rest[start..]) {
            Ok((next, ())) => (&rest[..start], next),
            Err(_) => rest.split_at(start + 1),
        };
        plain.extend(kept);
        rest = next;
    }
    plain.extend(rest);
    plain.into()
}

/// grep follows each colour with `K`, which clears the rest of the row.
fn colour_code(input: &[u8]) -> ParseResult<'_, ()> {
    let numbers = take_while(|b| matches!(b, b'0'..=b'9' | b';' | b':'));
    (byte(ESCAPE), byte(b'['), numbers, one_of("mK"))
        .map(drop)
        .parse(input)
}

/// One no-break space, or any beside ordinary ones, may be a part of a URL.
fn with_spaces(text: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let is_pasted =
        |line: &[u8]| !line.contains(&b' ') && line.find_iter(NO_BREAK_SPACE).nth(1).is_some();
    if !(text.contains_str(NO_BREAK_SPACE) && text.lines().any(is_pasted)) {
        return text;
    }
    let spaced = |line: &[u8]| match is_pasted(line) {
        true => line.replace(NO_BREAK_SPACE, " "),
        false => line.into(),
    };
    text.lines_with_terminator().flat_map(spaced).collect()
}
