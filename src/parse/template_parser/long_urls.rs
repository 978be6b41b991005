//! Finds the end of an unquoted URL that holds the delimiter, where the fields after it show that end.

use super::extent::delimiter_beside;
use crate::parse::infer::{ends_in_version, is_product};
use crate::parse::role::FieldRole;
use crate::parse::template::{FieldContent, Template};
use crate::parse::values::{self, is_address, is_host_name, is_link, present};
use crate::util::find;

/// A URL's field, and the next one that is not ignored.
#[derive(Clone, Copy, Debug)]
pub(super) struct LongUrl {
    pub index: usize,
    is_referrer: bool,
    pub next_index: usize,
    /// `None` for the end of the line.
    next_role: Option<FieldRole>,
    delimiter: u8,
}

impl LongUrl {
    pub fn all_in(template: &Template) -> Vec<Self> {
        let indices = 0..template.fields.len();
        Vec::from_iter(indices.filter_map(|index| Self::at(template, index)))
    }

    fn at(template: &Template, index: usize) -> Option<Self> {
        let fields = &template.fields;
        // Servers escape a tab that a client sends.
        let delimiter = delimiter_beside(template, index).filter(|it| *it != b'\t')?;
        let is_ignored = |at: &usize| fields[*at].content == FieldContent::Anything;
        let next_index = index + 1 + (index + 1..fields.len()).take_while(is_ignored).count();
        let next_role = match fields.get(next_index) {
            Some(next) => Some(next.role()?),
            None if template.allows_further_fields => return None,
            None => None,
        };
        let ends_at_mark = |at: usize| match fields[at].separator.as_bytes() {
            [] => at + 1 == fields.len(),
            separator => separator == [delimiter],
        };
        let is_bare = !fields[index].quoted && (index..next_index).all(ends_at_mark);
        (fields[index].is_url() && is_bare).then_some(Self {
            index,
            is_referrer: fields[index].role() == Some(FieldRole::Referrer),
            next_index,
            next_role,
            delimiter,
        })
    }

    /// Returns the length of the URL that starts `input`, if it surely has more than `length` bytes.
    /// `next` starts with what the next field would then have to take.
    #[inline]
    pub fn real_length(&self, input: &[u8], length: usize, next: &[u8]) -> Option<usize> {
        let is_path = !self.is_referrer && matches!(input, [b'/' | b'?', ..]);
        if !is_path && !is_link(input) {
            return None;
        }
        let Some(role) = self.next_role else {
            let pieces = input.rsplitn(self.ignored_fields() + 1, |it| *it == self.delimiter);
            let url = pieces.last()?;
            let is_longer = url.len() > length || self.ignored_fields() == 0;
            return (is_longer && find::either(b' ', b'\t', url).is_none()).then_some(url.len());
        };
        let may_be_agent = |word| word == b"-" || self.ignored_fields() == 0 && is_product(word);
        if self.starts_with(role, next)
            || role == FieldRole::Agent && may_be_agent(self.first_word(next))
        {
            return None;
        }
        self.length_before(role, input, length)
    }

    /// How many stand between the URL and the next field.
    fn ignored_fields(&self) -> usize {
        self.next_index - self.index - 1
    }

    /// Lengthens a URL until a value for `role` is in its place after it.
    fn length_before(&self, role: FieldRole, input: &[u8], mut length: usize) -> Option<usize> {
        loop {
            // An ignored field may be a referrer whose role is yet to be found.
            if self.ignored_fields() > 0 && is_link(input.get(length + 1..)?) {
                return None;
            }
            length += 1 + find::either(self.delimiter, b' ', input.get(length + 1..)?)?;
            let mut next = input[length..].strip_prefix(&[self.delimiter])?;
            for _ in 0..self.ignored_fields() {
                next = find::split_once(self.delimiter, next)?.1;
            }
            if self.starts_with(role, next) {
                return Some(length);
            }
        }
    }

    /// Whether `text` starts with a value for `role`, and not with a piece of a URL.
    #[inline(always)]
    fn starts_with(&self, role: FieldRole, text: &[u8]) -> bool {
        let text = text.strip_prefix(b"\"").unwrap_or(text);
        let word = || self.first_word(text);
        let is_absent = || present(word()).is_empty();
        match role {
            FieldRole::Status => {
                matches!(text, [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9', ..]) && word().len() == 3
            }
            FieldRole::Bytes => word() == b"-" || values::integer(word()).is_some(),
            FieldRole::Duration => matches!(text, [b'0'..=b'9', ..]) || is_absent(),
            FieldRole::Client | FieldRole::Forwarded => is_address(word()) || is_absent(),
            FieldRole::Host => is_host_name(word()) || is_absent(),
            FieldRole::Referrer => is_link(text) || is_absent(),
            FieldRole::Url | FieldRole::Path => text.starts_with(b"/"),
            // A piece of a URL holds no space, but may pass for a product, as `town/66725` does.
            FieldRole::Agent => {
                text.starts_with(b"Mozilla/")
                    || text.first().is_some_and(u8::is_ascii_alphabetic)
                        && matches!(text[word().len()..], [b' ', ..] | [_, b' ', ..])
                    || is_product(word()) && ends_in_version(word())
            }
            _ => false,
        }
    }

    #[inline(always)]
    fn first_word<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let word = &text[..find::either(self.delimiter, b' ', text).unwrap_or(text.len())];
        word.strip_suffix(b"\"").unwrap_or(word)
    }
}
