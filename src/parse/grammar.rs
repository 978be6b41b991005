//! The nom building blocks that all text formats share.
//!
//! Small parsers fail with [`NoMatch`], which costs nothing. A format's grammar wraps each of its
//! parts in [`expect`], which turns that failure into a [`Mismatch`] for the user.

use nom::branch::alt;
use nom::bytes::complete::{tag, take};
use nom::combinator::{opt, peek, value};
use nom::error::{ErrorKind, ParseError};
use nom::sequence::preceded;
use nom::{IResult, Mode, OutputMode, PResult, Parser};

use super::Mismatch;
use super::values::present;
use crate::model::Field;
use crate::util::find::{self, EACH};

/// A nom error that holds no information.
#[derive(Debug)]
pub(super) struct NoMatch;

impl<I> ParseError<I> for NoMatch {
    fn from_error_kind(_: I, _: ErrorKind) -> Self {
        Self
    }

    fn append(_: I, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl ParseError<&[u8]> for Mismatch {
    fn from_error_kind(input: &[u8], _: ErrorKind) -> Self {
        Self::at("a request", input)
    }

    fn append(_: &[u8], _: ErrorKind, other: Self) -> Self {
        other
    }

    fn or(self, other: Self) -> Self {
        self.further(other)
    }
}

impl From<nom::Err<Mismatch>> for Mismatch {
    fn from(error: nom::Err<Self>) -> Self {
        match error {
            nom::Err::Error(mismatch) | nom::Err::Failure(mismatch) => mismatch,
            // Only nom's streaming parsers return this, and none is used.
            nom::Err::Incomplete(_) => Self::at("more text", b""),
        }
    }
}

/// The rest of the input and a value, or an error.
pub(super) type ParseResult<'a, T, E = NoMatch> = IResult<&'a [u8], T, E>;

pub(super) fn no_match<'a, T>() -> ParseResult<'a, T> {
    Err(nom::Err::Error(NoMatch))
}

/// Passes on the result of a parser that is not inlined. Returned as it is, it would make the
/// results of the caller's other branches pass through memory too.
#[inline(always)]
pub(super) fn in_registers<T>(result: ParseResult<'_, T>) -> ParseResult<'_, T> {
    let (rest, value) = result?;
    Ok((rest, value))
}

/// Runs `parser`. If it fails, the error says that `expected` was missing where it started.
#[inline(always)]
pub(super) fn expect<P>(expected: &'static str, parser: P) -> Expect<P> {
    Expect { expected, parser }
}

/// The parser of [`expect`]. It is not a closure, because nom does not force those inline.
pub(super) struct Expect<P> {
    expected: &'static str,
    parser: P,
}

impl<'a, P: Parser<&'a [u8], Error = NoMatch>> Parser<&'a [u8]> for Expect<P> {
    type Output = P::Output;
    type Error = Mismatch;

    #[inline(always)]
    fn process<M: OutputMode>(
        &mut self,
        input: &'a [u8],
    ) -> PResult<M, &'a [u8], P::Output, Mismatch> {
        let mismatch = || Mismatch::at(self.expected, input);
        self.parser
            .process::<M>(input)
            .map_err(|_| nom::Err::Error(M::Error::bind(mismatch)))
    }
}

/// Makes a parser of a function, as nom does by itself. nom's is inlined only by the luck of a
/// build, which can cost the combined format 3% of a run.
pub(super) struct Inlined<F>(pub F);

impl<'a, T, F: FnMut(&'a [u8]) -> ParseResult<'a, T>> Parser<&'a [u8]> for Inlined<F> {
    type Output = T;
    type Error = NoMatch;

    #[inline(always)]
    fn process<M: OutputMode>(&mut self, input: &'a [u8]) -> PResult<M, &'a [u8], T, NoMatch> {
        match self.0(input) {
            Ok((rest, value)) => Ok((rest, M::Output::bind(|| value))),
            Err(_) => Err(nom::Err::Error(M::Error::bind(|| NoMatch))),
        }
    }
}

/// The given byte.
#[inline(always)]
pub(super) fn byte<'a>(wanted: u8) -> impl Fn(&'a [u8]) -> ParseResult<'a, ()> {
    move |input| match input {
        [first, rest @ ..] if *first == wanted => Ok((rest, ())),
        _ => no_match(),
    }
}

/// One of the given bytes. Unlike nom's `one_of`, this is always inlined.
#[inline(always)]
pub(super) fn byte_among<'a, const N: usize>(
    wanted: &[u8; N],
) -> impl Fn(&'a [u8]) -> ParseResult<'a, u8> {
    #[inline(always)]
    move |input| match input {
        [first, rest @ ..] if wanted.iter().any(|it| it == first) => Ok((rest, *first)),
        _ => no_match(),
    }
}

/// The given bytes. Unlike nom's `tag`, this compares many bytes at a time.
#[inline(always)]
pub(super) fn literal<'a>(wanted: &[u8]) -> impl Fn(&'a [u8]) -> ParseResult<'a, ()> {
    move |input| match input.strip_prefix(wanted) {
        Some(rest) => Ok((rest, ())),
        None => no_match(),
    }
}

/// Like [`literal`], for a few bytes that are known only at run time. Those are not worth a call to `memcmp`.
#[inline(always)]
pub(super) fn short_literal<'a>(wanted: &[u8]) -> impl Fn(&'a [u8]) -> ParseResult<'a, ()> {
    move |input| match input.split_at_checked(wanted.len()) {
        Some((start, rest)) if start.iter().zip(wanted).all(|(a, b)| a == b) => Ok((rest, ())),
        _ => no_match(),
    }
}

/// The text before the next `end`, or all of it if there is none.
#[inline(always)]
pub(super) fn till_byte<'a>(end: u8) -> impl Fn(&'a [u8]) -> ParseResult<'a, &'a [u8]> {
    move |input| {
        let (text, rest) = input.split_at(find::byte(end, input).unwrap_or(input.len()));
        Ok((rest, text))
    }
}

/// The bytes that pass `test`, if any. Unlike nom's `take_while`, this is always inlined.
#[inline(always)]
pub(super) fn while_byte<'a>(
    test: impl Fn(u8) -> bool,
) -> impl Fn(&'a [u8]) -> ParseResult<'a, &'a [u8]> {
    #[inline(always)]
    move |input| {
        let end = input.iter().position(|byte| !test(*byte));
        let (text, rest) = input.split_at(end.unwrap_or(input.len()));
        Ok((rest, text))
    }
}

/// Any amount of white space, including none.
#[inline(always)]
pub(super) fn blanks(input: &[u8]) -> ParseResult<'_, ()> {
    Ok((input.trim_ascii_start(), ()))
}

#[inline(always)]
pub(super) fn after_spaces(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|it| **it == b' ').count()..]
}

/// The white space between two fields, which starts with a space or a tab.
#[inline(always)]
pub(super) fn gap(input: &[u8]) -> ParseResult<'_, ()> {
    match input {
        [b' ' | b'\t', rest @ ..] => blanks(rest),
        _ => no_match(),
    }
}

/// One or more bytes, up to a space, a tab or the end.
#[inline(always)]
pub(super) fn word(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let end = input.iter().position(|b| matches!(b, b' ' | b'\t'));
    match input.split_at(end.unwrap_or(input.len())) {
        ([], _) => no_match(),
        (word, rest) => Ok((rest, word)),
    }
}

/// A word, converted by `read`. This is `word.map_opt(read)`, which nom does not inline.
#[inline(always)]
pub(super) fn word_as<'a, T>(
    read: impl Fn(&[u8]) -> Option<T>,
) -> impl Fn(&'a [u8]) -> ParseResult<'a, T> {
    #[inline(always)]
    move |input| {
        let (rest, word) = word(input)?;
        read(word).map_or_else(no_match, |value| Ok((rest, value)))
    }
}

/// A word of up to seven digits, if more text follows. Its length cannot be predicted, so all its
/// digits are read at once.
#[inline(always)]
pub(super) fn short_number(input: &[u8]) -> ParseResult<'_, u64> {
    let Some(bytes) = input.first_chunk() else {
        return no_match();
    };
    let digits = u64::from_le_bytes(*bytes) ^ (EACH * 0x30);
    let others = (digits | digits.wrapping_add(EACH * 6)) & (EACH * 0xf0);
    let length = others.trailing_zeros() as usize / 8;
    let (1..8, Some(rest @ [b' ', ..])) = (length, input.get(length..)) else {
        return no_match();
    };
    // Each step joins neighbours: digits to pairs, those to fours, and those to the number.
    let join = |parts: u64, bits: u32, scale: u64| parts.wrapping_mul((scale << bits) + 1) >> bits;
    let pairs = join(digits << (64 - 8 * length), 8, 10) & 0x00ff_00ff_00ff_00ff;
    let fours = join(pairs, 16, 100) & 0x0000_ffff_0000_ffff;
    Ok((rest, join(fours, 32, 10_000)))
}

/// The text between two quotes, as it stands in the log.
#[derive(Clone, Copy)]
pub(super) struct QuotedText<'a> {
    pub raw: &'a [u8],
    pub has_escapes: bool,
}

impl<'a> QuotedText<'a> {
    /// Returns the text without its escapes, or nothing if it is `-`.
    #[inline(always)]
    pub fn value(self) -> Field<'a> {
        if self.has_escapes {
            unescape(self.raw).into()
        } else {
            present(self.raw).into()
        }
    }
}

/// The text up to the first unescaped quote for which `closes` accepts what follows that quote.
/// Servers can be set to escape nothing, so a field may hold bare quotes.
#[inline(always)]
pub(super) fn until_closing_quote<'a>(
    input: &'a [u8],
    closes: impl Fn(&[u8]) -> bool,
) -> ParseResult<'a, QuotedText<'a>> {
    let (mut from, mut has_escapes) = (0, false);
    while let Some(unread) = input.get(from..)
        && let Some(found) = find::either(b'"', b'\\', unread)
    {
        match input.split_at(from + found) {
            (raw, rest @ [b'"', after @ ..]) if closes(after) => {
                return Ok((rest, QuotedText { raw, has_escapes }));
            }
            (_, [b'"', ..]) => from += found + 1,
            _ => (from, has_escapes) = (from + found + 2, true),
        }
    }
    no_match()
}

/// A field in quotes. See [`until_closing_quote`] for where it ends.
#[inline(always)]
pub(super) fn quoted_until<'a>(
    closes: impl Fn(&[u8]) -> bool,
) -> impl Fn(&'a [u8]) -> ParseResult<'a, QuotedText<'a>> {
    #[inline(always)]
    move |input| {
        let (rest, ()) = byte(b'"')(input)?;
        let (rest, text) = until_closing_quote(rest, &closes)?;
        let (rest, ()) = byte(b'"')(rest)?;
        Ok((rest, text))
    }
}

/// A field in quotes that is followed by white space or the end of the line.
#[inline(always)]
pub(super) fn quoted(input: &[u8]) -> ParseResult<'_, QuotedText<'_>> {
    quoted_until(|after| after.first().is_none_or(u8::is_ascii_whitespace))(input)
}

/// A byte written as two hexadecimal digits.
pub(super) fn hex_byte(input: &[u8]) -> ParseResult<'_, u8> {
    let digit = || take(1usize).map_opt(|digit: &[u8]| char::from(digit[0]).to_digit(16));
    (digit(), digit())
        .map(|(high, low)| (high * 16 + low) as u8)
        .parse(input)
}

/// `\"`, `\\`, `\n` and the like, or `\xHH`.
fn byte_escape(input: &[u8]) -> ParseResult<'_, u8> {
    let code = alt((
        preceded(byte(b'x'), hex_byte),
        value(b'"', byte(b'"')),
        value(b'\\', byte(b'\\')),
        value(b'/', byte(b'/')),
        value(b'\n', byte(b'n')),
        value(b'\r', byte(b'r')),
        value(b'\t', byte(b't')),
        value(0x08, byte(b'b')),
        value(0x0c, byte(b'f')),
    ));
    preceded(byte(b'\\'), code).parse(input)
}

/// `\uHHHH`, or two of them that form a surrogate pair.
fn unicode_escape(input: &[u8]) -> ParseResult<'_, char> {
    let unit = || {
        preceded(tag("\\u"), (hex_byte, hex_byte))
            .map(|(high, low)| u16::from_be_bytes([high, low]))
    };
    let (_, (first, second)) = peek((unit(), opt(unit()))).parse(input)?;
    let character = char::decode_utf16(std::iter::once(first).chain(second))
        .next()
        .and_then(Result::ok)
        .unwrap_or(char::REPLACEMENT_CHARACTER);
    value(character, take(r"\uHHHH".len() * character.len_utf16())).parse(input)
}

/// Undoes the escapes of Apache, nginx and JSON. Any other backslash is kept.
pub(super) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let Some(backslash) = find::byte(b'\\', text) {
        plain.extend(&text[..backslash]);
        text = &text[backslash..];
        if let Ok((rest, character)) = unicode_escape(text) {
            plain.extend(character.encode_utf8(&mut [0; 4]).bytes());
            text = rest;
        } else {
            let (rest, byte) = byte_escape(text).unwrap_or((&text[1..], b'\\'));
            plain.push(byte);
            text = rest;
        }
    }
    plain.extend(text);
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_number_is_read_or_left_to_the_general_parser() {
        let read = |text: &str| short_number(text.as_bytes()).ok().map(|it| it.1);
        for number in [0, 7, 42, 909, 1000, 54_321, 999_999, 1_234_567] {
            assert_eq!(read(&format!("{number} \"-\" \"-\"")), Some(number));
        }
        for text in [
            "12345678 more",
            "- 1234567",
            "12:4 567890",
            "12/4 567890",
            "12é 567890",
            "12 4",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
