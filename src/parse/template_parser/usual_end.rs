//! The short cut for the end of most values: the first mark after them, which starts their separator.

use super::extent::{Boundary, FieldExtent, ValueShape, request_line, without_last_words};
use super::usual_time::{after_seconds, usual_time};
use crate::parse::grammar::{ParseResult, after_spaces, byte, no_match, short_literal};
use crate::util::find;

/// Finds what the field's full parser would, or nothing.
#[derive(Debug)]
pub(super) struct UsualEnd {
    kind: EndKind,
    pub is_quoted: bool,
    /// The closing quote, or else the separator's first byte.
    mark: u8,
    /// Finds the mark, or a byte with which a value is left to the full parser.
    stop: find::Either,
    /// What must follow the mark.
    after_mark: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum EndKind {
    /// Only the full parser can tell.
    Unknown,
    Quote,
    /// The mark is the whole separator.
    Mark,
    /// The same, unless this byte follows, with which the value goes on.
    MarkWithout(u8),
    Text,
    /// Any spaces may stand around the mark.
    Padding,
    /// The field is the last, so the mark starts further ones, if there is any.
    LastMark,
    Line,
    /// The mark is a space, which this many words follow to the line's end.
    BeforeLastWords(u8),
    /// The separator follows the protocol.
    Request,
    /// The separator follows a time in a usual spelling.
    Time,
    /// The mark is a comma after a time's seconds, and starts no fraction.
    ShortTime,
}

impl UsualEnd {
    fn new(kind: EndKind, [mark, other_stop]: [u8; 2], after_mark: &[u8]) -> Self {
        Self {
            kind,
            is_quoted: kind == EndKind::Quote,
            mark,
            stop: find::Either::new(mark, other_stop),
            after_mark: after_mark.into(),
        }
    }

    pub fn unknown() -> Self {
        Self::new(EndKind::Unknown, [0; 2], b"")
    }

    pub fn of_quoted(separator: &str) -> Self {
        Self::new(EndKind::Quote, [b'"', b'\\'], separator.as_bytes())
    }

    pub fn before_last_words(words: usize) -> Option<Self> {
        let kind = EndKind::BeforeLastWords(words.try_into().ok()?);
        Some(Self::new(kind, [b' '; 2], b""))
    }

    pub fn of_bare(extent: &FieldExtent, separator: &str, is_padded: bool) -> Option<Self> {
        let kind = match (&extent.shape, &extent.boundary, separator) {
            (ValueShape::Plain, Boundary::Line, "") if !is_padded => {
                return Some(Self::new(EndKind::Line, [0; 2], b""));
            }
            (ValueShape::Plain, boundary, _) => {
                return Self::of_plain(boundary, separator.as_bytes(), is_padded);
            }
            (ValueShape::Request, ..) => EndKind::Request,
            (ValueShape::Time, ..) => EndKind::Time,
            (ValueShape::ShortTime, Boundary::Item(b','), ",") => EndKind::ShortTime,
            _ => return None,
        };
        let (&mark, rest) = separator.as_bytes().split_first().filter(|_| !is_padded)?;
        Some(Self::new(kind, [mark; 2], rest))
    }

    fn of_plain(boundary: &Boundary, separator: &[u8], is_padded: bool) -> Option<Self> {
        use EndKind::{LastMark, Mark, MarkWithout, Padding, Text};
        let stops @ [mark, _] = match *boundary {
            Boundary::Mark(mark) | Boundary::Item(mark) => [mark; 2],
            Boundary::Text(ref text) => [*text.first()?; 2],
            Boundary::List => [b' ', b','],
            _ => return None,
        };
        let kind = match (boundary, separator) {
            (Boundary::Mark(_), []) if !is_padded => LastMark,
            (_, []) => return None,
            (Boundary::Mark(_) | Boundary::List, _) if is_padded => {
                (separator.trim_ascii() == [mark].trim_ascii()).then_some(Padding)?
            }
            _ if is_padded || separator[0] != mark => return None,
            (Boundary::Item(_), [_]) => MarkWithout(b' '),
            (Boundary::List, [_]) => MarkWithout(b':'),
            (Boundary::Item(_), _) | (Boundary::List, [_, b':', ..]) => return None,
            (_, [_]) => Mark,
            _ => Text,
        };
        let after_mark = separator.get(1..).unwrap_or_default();
        Some(Self::new(kind, stops, after_mark))
    }

    /// A value and the separator after it.
    #[inline(always)]
    pub fn parse<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let Some((_, after_quote)) = input
            .split_first()
            .filter(|it| (*it.0 == b'"') == self.is_quoted)
        else {
            return no_match();
        };
        let (rest, value) = match self.kind {
            EndKind::Unknown => return no_match(),
            EndKind::Quote => self.till_stop(after_quote),
            EndKind::Mark => {
                let (rest, value) = self.till_stop(input);
                return rest.get(1..).map_or_else(no_match, |it| Ok((it, value)));
            }
            EndKind::MarkWithout(next) => return self.without(next, input),
            EndKind::Text => self.till_stop(input),
            EndKind::Padding => {
                let (rest, value) = self.without(b':', input)?;
                return Ok((after_spaces(rest), value.trim_ascii_end()));
            }
            EndKind::LastMark => return Ok(self.till_stop(input)),
            EndKind::Line => return Ok((&input[input.len()..], input)),
            EndKind::BeforeLastWords(words) => {
                return match input.split_at(without_last_words(input, words.into())) {
                    (value @ [_, ..], [_, rest @ ..]) => Ok((rest, value)),
                    _ => no_match(),
                };
            }
            EndKind::Request => request_line(input)?,
            EndKind::Time => usual_time(input)?,
            EndKind::ShortTime => {
                let (rest, value) = self.without(b' ', input)?;
                return after_seconds(value).map_or_else(no_match, |_| Ok((rest, value)));
            }
        };
        let (rest, ()) = byte(self.mark)(rest)?;
        Ok((short_literal(&self.after_mark)(rest)?.0, value))
    }

    /// Returns the text from the first stop on, and the value before it.
    #[inline(always)]
    fn till_stop<'a>(&self, text: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let (value, rest) = text.split_at(self.stop.find(text).unwrap_or(text.len()));
        (rest, value)
    }

    /// A value and the mark, unless `next` follows that.
    #[inline(always)]
    fn without<'a>(&self, next: u8, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let (rest, value) = self.till_stop(input);
        match byte(self.mark)(rest)?.0 {
            rest if rest.starts_with(&[next]) => no_match(),
            rest => Ok((rest, value)),
        }
    }
}
