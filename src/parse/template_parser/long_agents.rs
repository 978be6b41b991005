//! Finds the end of an unquoted user agent that holds the delimiter, as ChatGPT-User's holds `; `.

use super::extent::delimiter_beside;
use super::field::FieldParser;
use super::next_field::{MAX_PIECES, NextField};
use super::search::FoundValue;
use crate::parse::infer::{ends_in_brackets, is_browser, is_code, is_site_name};
use crate::parse::role::FieldRole;
use crate::parse::template::Template;
use crate::parse::values::is_link;

/// A user agent's field.
#[derive(Clone, Copy, Debug)]
pub(super) struct LongAgent {
    pub index: usize,
    next: NextField,
}

impl LongAgent {
    pub fn of(template: &Template) -> Option<Self> {
        let mut fields = template.fields.iter();
        let index = fields.position(|it| it.role() == Some(FieldRole::Agent) && !it.quoted)?;
        let next = NextField::after(template, index, delimiter_beside(template, index)?)?;
        // With any number of fields after it, a client could pass its own text off as the next ones.
        (!template.allows_further_fields).then_some(Self { index, next })
    }

    /// Whether only ignored fields follow it.
    pub fn is_open(&self) -> bool {
        self.next.role.is_none()
    }

    /// Whether `added`, by which it was lengthened, could as well be fields that the line has gained.
    pub fn may_be_gained(&self, added: &[u8]) -> bool {
        self.is_open() && !belongs_to_agent(added)
    }

    /// Returns the text after the user agent and the whole of it, if the delimiters in and after what was
    /// `found` are surely its own. `later` follows the separator after that.
    pub fn whole<'a>(
        &self,
        fields: &[FieldParser],
        found: FoundValue<'a>,
        mut later: &'a [u8],
    ) -> Option<(&'a [u8], &'a [u8])> {
        let FoundValue { input, mut value } = found;
        let starts_right = is_browser(input)
            || !(input.starts_with(b"\"") || is_code(value) || is_site_name(value))
                && self.next.starts_with(FieldRole::Agent, input);
        if !starts_right {
            return None;
        }
        // What comes before a browser's name is likelier the end of a URL.
        let is_foreign = |piece: &[u8]| {
            is_own_field(piece) || is_browser(piece.trim_ascii_start()) && !is_browser(input)
        };
        if self.index + 1 == fields.len() {
            let mut pieces = value.split(|it| *it == self.next.delimiter).skip(1);
            return (later.is_empty() && !pieces.any(is_foreign)).then_some((later, value));
        }
        if self.is_next_in_place(fields, later)? && !is_name_and_link(value, input) {
            return None;
        }
        for _ in 0..MAX_PIECES {
            let start = input.len() - later.len();
            (later, value) = fields[self.index].next_longer(value, input).ok()?;
            let piece = value.get(start..)?;
            if is_foreign(piece) {
                return None;
            }
            if self.is_next_in_place(fields, later)? && !ends_in_brackets(value) {
                let is_host =
                    piece.last().is_some_and(u8::is_ascii_alphanumeric) && is_site_name(piece);
                return (!is_host).then_some((later, value));
            }
        }
        None
    }

    /// Whether the next field has a value of its kind, if the user agent ends before `text`. Returns
    /// `None` if `text` has too few fields.
    #[inline(always)]
    fn is_next_in_place(&self, fields: &[FieldParser], mut text: &[u8]) -> Option<bool> {
        for ignored in &fields[self.index + 1..self.next.index] {
            text = ignored.unchecked(text).ok()?.0;
        }
        let has_capital = |text: &[u8]| {
            let mut piece = text.iter().take_while(|it| **it != self.next.delimiter);
            piece.any(u8::is_ascii_uppercase)
        };
        Some(match self.next.role {
            None => text.is_empty(),
            // `360Spider` starts like a number, and so does the rest of `Version/15.6,2 Mobile`.
            Some(FieldRole::Duration | FieldRole::Bytes | FieldRole::Status)
                if text.first().is_some_and(u8::is_ascii_digit) && has_capital(text) =>
            {
                false
            }
            Some(role) => self.next.starts_with(role, text),
        })
    }
}

/// Whether text is likelier to be a part of a user agent than a field that lines have gained after it.
#[inline]
pub(super) fn belongs_to_agent(text: &[u8]) -> bool {
    let ends_name = |end: &[u8]| {
        let start = text.len().saturating_sub(end.len());
        start > 0
            && text[start - 1].is_ascii_alphanumeric()
            && text[start..].eq_ignore_ascii_case(end)
    };
    text.contains(&b'/') || ends_name(b"bot") || ends_name(b"spider")
}

/// Whether a piece of text is likelier to be a field of its own: nothing, a dash, a number, an
/// address or a code.
#[inline]
fn is_own_field(piece: &[u8]) -> bool {
    (piece.iter()).all(|it| matches!(it, b'0'..=b'9' | b'.' | b':' | b'-' | b' ')) || is_code(piece)
}

/// The link in `WordPress/6.9; https://example.org` is no referrer, if the line has a field to spare.
fn is_name_and_link(name: &[u8], input: &[u8]) -> bool {
    let may_be_browser = name.contains(&b' ') && !name.last().is_some_and(u8::is_ascii_alphabetic);
    input[name.len()..].strip_prefix(b"; ").is_some_and(is_link) && !may_be_browser
}
