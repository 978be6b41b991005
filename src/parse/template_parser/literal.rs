//! The parser for the text between two fields.

use super::Matching;
use crate::parse::grammar::{
    ParseResult, after_spaces, byte, in_registers, no_match, short_literal,
};
use crate::parse::template::{FIELD_MARKS, Template};

#[derive(Debug)]
pub(super) struct Literal {
    text: Vec<u8>,
    /// The text, if it is always this one byte.
    mark: Option<u8>,
    /// Whether any number of spaces may stand around its marks.
    pub is_padded: bool,
    /// How it ends a line whose last values are empty, since white space is trimmed from there.
    at_line_end: Option<Vec<u8>>,
}

impl Literal {
    pub fn new(text: &str, template: &Template, matching: Matching) -> Self {
        // After a space alone, the line is more likely to have been cut short.
        let may_end = match matching {
            Matching::Literal => false,
            Matching::Picky => text.bytes().any(|it| FIELD_MARKS.contains(&it)),
            Matching::Tolerant | Matching::Loose => text != " ",
        };
        let is_padded = matching != Matching::Literal && template.is_padded();
        Self {
            text: text.into(),
            mark: match text.as_bytes() {
                [mark] if !is_padded => Some(*mark),
                _ => None,
            },
            is_padded,
            at_line_end: may_end.then(|| text.trim_end().into()),
        }
    }

    /// Lets a line end in its place, even if it is a space.
    pub fn allow_line_end(&mut self) {
        self.at_line_end = Some(self.text.trim_ascii_end().into());
    }

    #[inline(always)]
    pub fn parse<'a>(&self, input: &'a [u8]) -> ParseResult<'a, ()> {
        match input {
            [first, rest @ ..] if self.mark == Some(*first) => Ok((rest, ())),
            _ if !self.is_padded
                && let Ok(found) = short_literal(&self.text)(input) =>
            {
                Ok(found)
            }
            _ => in_registers(self.any(input)),
        }
    }

    #[inline(never)]
    fn any<'a>(&self, input: &'a [u8]) -> ParseResult<'a, ()> {
        match self.is_padded {
            true => self.padded(input),
            false => no_match(),
        }
        .or_else(|_| match &self.at_line_end {
            Some(text) if text == input => Ok((&input[input.len()..], ())),
            _ => no_match(),
        })
    }

    fn padded<'a>(&self, input: &'a [u8]) -> ParseResult<'a, ()> {
        let mut rest = after_spaces(input);
        for mark in self.text.iter().filter(|mark| **mark != b' ') {
            rest = after_spaces(byte(*mark)(rest)?.0);
        }
        match rest.len() == input.len() && !self.text.is_empty() {
            true => no_match(),
            false => Ok((rest, ())),
        }
    }
}
