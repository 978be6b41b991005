//! The short cut for the end of most values: the first mark after them, which starts their separator.

use super::extent::{Boundary, FieldExtent};
use crate::parse::grammar::{ParseResult, after_spaces, byte, no_match, short_literal};
use crate::util::find;

/// Finds what the field's full parser would, or nothing.
#[derive(Debug)]
pub(super) struct UsualEnd {
    pub is_quoted: bool,
    /// The closing quote, or else the separator's first byte.
    mark: u8,
    /// Finds the mark, or a byte with which a value is left to the full parser.
    stop: find::Either,
    after_mark: AfterMark,
}

#[derive(Debug)]
#[repr(u8)]
enum AfterMark {
    Nothing,
    /// The rest of the separator.
    Text(Vec<u8>),
    /// Anything but this byte, with which the value goes on.
    Not(u8),
    /// Any spaces, which may also stand before the mark.
    Padding,
    /// The field is the last, so the mark starts further ones, if there is any.
    LineEnd,
}

impl UsualEnd {
    pub fn of_quoted(separator: &str) -> Self {
        Self {
            is_quoted: true,
            mark: b'"',
            stop: find::Either::new(b'"', b'\\'),
            after_mark: AfterMark::Text(separator.into()),
        }
    }

    pub fn of_bare(extent: &FieldExtent, separator: &str, is_padded: bool) -> Option<Self> {
        use AfterMark::{LineEnd, Not, Nothing, Padding, Text};
        let (boundary, separator) = (extent.plain_boundary()?, separator.as_bytes());
        let mark = match *boundary {
            Boundary::Mark(mark) | Boundary::Item(mark) => mark,
            Boundary::Text(ref text) => *text.first()?,
            Boundary::List => b' ',
            _ => return None,
        };
        let is_list = matches!(boundary, Boundary::List);
        let after_mark = match (boundary, separator) {
            (Boundary::Mark(_), []) if !is_padded => LineEnd,
            (_, []) => return None,
            (Boundary::Mark(_) | Boundary::List, _) if is_padded => {
                (separator.trim_ascii() == [mark].trim_ascii()).then_some(Padding)?
            }
            _ if is_padded || separator[0] != mark => return None,
            (Boundary::Item(_), [_]) => Not(b' '),
            (Boundary::List, [_]) => Not(b':'),
            (Boundary::Item(_), _) | (Boundary::List, [_, b':', ..]) => return None,
            (_, [_]) => Nothing,
            (_, [_, rest @ ..]) => Text(rest.into()),
        };
        Some(Self {
            is_quoted: false,
            mark,
            stop: find::Either::new(mark, if is_list { b',' } else { mark }),
            after_mark,
        })
    }

    /// A value and the separator after it.
    #[inline(always)]
    pub fn parse<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let text = match (input, self.is_quoted) {
            ([b'"', text @ ..], true) => text,
            ([] | [b'"', ..], _) | (_, true) => return no_match(),
            _ => input,
        };
        let end = self.stop.find(text);
        let (value, rest) = text.split_at(end.unwrap_or(text.len()));
        match (&self.after_mark, byte(self.mark)(rest)) {
            (AfterMark::Nothing, Ok((rest, ()))) => Ok((rest, value)),
            (AfterMark::Not(next), Ok((rest, ()))) if !rest.starts_with(&[*next]) => {
                Ok((rest, value))
            }
            (AfterMark::Text(more), Ok((rest, ()))) => Ok((short_literal(more)(rest)?.0, value)),
            (AfterMark::Padding, Ok((rest, ()))) if !rest.starts_with(b":") => {
                Ok((after_spaces(rest), value.trim_ascii_end()))
            }
            (AfterMark::LineEnd, _) => Ok((rest, value)),
            _ => no_match(),
        }
    }
}
