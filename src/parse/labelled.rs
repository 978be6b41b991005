//! Text in which each value follows its key: logfmt, LTSV, CEF and their like.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::combinator::opt;
use nom::multi::count;
use nom::sequence::{delimited, preceded};

use super::Mismatch;
use super::grammar::{ParseResult, byte, expect, no_match, quoted_until, till_byte, while_byte};
use super::keys::KeyHash;
use super::record::{FieldVisitor, RecordField};
use crate::util::find;

/// The marks of one kind of labelled text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LabelSyntax {
    /// What stands between two pairs.
    pub separator: u8,
    /// What stands between a key and its value.
    pub sign: u8,
    /// Whether it is CEF or LEEF, whose pairs follow a header.
    pub is_event: bool,
}

/// The rest of the line from a pair's value on, and that pair's key.
type NextPair<'a> = (&'a [u8], &'a [u8]);

impl LabelSyntax {
    /// Every kind that is tried, the most particular first.
    pub fn all() -> impl Iterator<Item = Self> {
        let with = |sign, is_event| {
            (*b"\t |;,^").map(|separator| Self {
                separator,
                sign,
                is_event,
            })
        };
        [with(b'=', true), with(b'=', false), with(b':', false)]
            .into_iter()
            .flatten()
    }

    pub fn name(self) -> &'static str {
        match (self.separator, self.sign) {
            _ if self.is_event => "cef",
            (b' ', b'=') => "logfmt",
            (b'\t', b':') => "ltsv",
            _ => "labelled text",
        }
    }

    /// Shows `visitor` each pair. Any text before the first key is passed over.
    pub fn walk<'a>(
        self,
        line: &'a [u8],
        mut visitor: impl FieldVisitor<'a>,
    ) -> Result<(), Mismatch> {
        let (pairs, ()) = match self.is_event {
            true => expect("a CEF header", event_header).parse(line)?,
            false => (line, ()),
        };
        let mut next = self.key(pairs).ok().or_else(|| self.bare_value(pairs).1);
        if next.is_none() {
            return Err(Mismatch::at("a key and its value", line));
        }
        while let Some((input, name)) = next {
            let (raw, after) = match self.enclosed_value(input) {
                Ok((rest, raw)) => (raw, self.bare_value(rest).1),
                // CEF has no quotes of its own.
                Err(_) if input.starts_with(b"\"") && self.separator == b' ' && !self.is_event => {
                    return Err(Mismatch::at("a value with its closing quote", input));
                }
                Err(_) => self.bare_value(input),
            };
            visitor.visit(RecordField {
                key: KeyHash::of(name),
                name,
                nested: false,
                raw,
                escaped: find::byte(b'\\', raw).is_some(),
                escapes_sign: self.is_event,
            });
            next = after;
        }
        Ok(())
    }

    /// A key and its sign.
    #[inline(always)]
    fn key(self, input: &[u8]) -> ParseResult<'_, &[u8]> {
        let (rest, name) = label(spaces(input)?.0)?;
        let (rest, ()) = byte(self.sign)(rest)?;
        match rest {
            // The scheme of a URL.
            [b'/', b'/', ..] if self.sign == b':' && name.starts_with(b"http") => no_match(),
            [b' ', rest @ ..] if self.sign == b':' => Ok((rest, name)),
            _ => Ok((rest, name)),
        }
    }

    /// A value in quotes or brackets, which may hold what looks like another key.
    #[inline(always)]
    fn enclosed_value(self, input: &[u8]) -> ParseResult<'_, &[u8]> {
        let ends = |after: &[u8]| {
            after
                .first()
                .is_none_or(|b| [self.separator, b' '].contains(b))
        };
        let between = |open, close| delimited(byte(open), till_byte(close), byte(close));
        let enclosed = match input {
            [b'"', ..] => quoted_until(ends)(input).map(|(rest, text)| (rest, text.raw)),
            [b'\'', ..] => between(b'\'', b'\'').parse(input),
            [b'[', ..] => between(b'[', b']').parse(input),
            _ => no_match(),
        };
        match enclosed? {
            (rest, value) if ends(rest) => Ok((rest, value)),
            _ => no_match(),
        }
    }

    /// Returns the text up to the next pair, and that pair. A value may hold the separator, as CEF's do.
    #[inline(always)]
    fn bare_value(self, input: &[u8]) -> (&[u8], Option<NextPair<'_>>) {
        let mut from = 0;
        while let Some(found) = find::byte(self.separator, &input[from..]) {
            let end = from + found;
            if let Ok(next) = self.key(&input[end + 1..]) {
                return (input[..end].trim_ascii_end(), Some(next));
            }
            // Each space of a run would be followed by the same text.
            from = end + 1 + spaces(&input[end + 1..]).map_or(0, |(_, run)| run.len());
        }
        (input.strip_suffix(&[self.separator]).unwrap_or(input), None)
    }
}

#[inline(always)]
fn spaces(input: &[u8]) -> ParseResult<'_, &[u8]> {
    while_byte(|b| b == b' ')(input)
}

/// The name of a key, such as `user_agent`, `@timestamp` or `http.status`.
#[inline(always)]
pub(super) fn label(input: &[u8]) -> ParseResult<'_, &[u8]> {
    match input {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'@', ..] => {
            while_byte(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-' | b'.' | b'@'))(
                input,
            )
        }
        _ => no_match(),
    }
}

/// `CEF:0|vendor|product|version|id|name|severity|`, or LEEF's shorter header, after any of
/// syslog's.
#[inline]
fn event_header(input: &[u8]) -> ParseResult<'_, ()> {
    let cells = |number| count((till_byte(b'|'), byte(b'|')).map(drop), number);
    let header = alt((
        preceded(take_until("CEF:"), cells(7)),
        preceded(take_until("LEEF:"), cells(5)),
    ));
    (header, opt(tag("^|"))).map(drop).parse(input)
}
