//! The field that shows where an unquoted text before it ends.

use super::extent;
use crate::parse::infer::{ends_in_version, is_browser, is_method, is_product, is_status_code};
use crate::parse::role::FieldRole;
use crate::parse::template::{FieldContent, Template};
use crate::parse::values::{self, is_address, is_file_name, is_host_name, is_link, present};
use crate::util::find;

/// A text with more delimiters is left to the slower search.
pub(super) const MAX_PIECES: usize = 48;

/// The first field after a text that is not ignored.
#[derive(Clone, Copy, Debug)]
pub(super) struct NextField {
    pub index: usize,
    /// `None` for the end of the line.
    pub role: Option<FieldRole>,
    /// How many fields stand between the text and this one.
    pub ignored_fields: usize,
    pub delimiter: u8,
}

impl NextField {
    pub fn after(template: &Template, text: usize, delimiter: u8) -> Option<Self> {
        let later = template.fields[text + 1..].iter();
        let ignored = later.take_while(|it| it.content == FieldContent::Anything);
        let ignored_fields = ignored.count();
        let index = text + 1 + ignored_fields;
        let role = match template.fields.get(index) {
            Some(next) if next.is_time() => Some(FieldRole::Time),
            Some(next) => Some(next.role()?),
            None if template.allows_further_fields => return None,
            None => None,
        };
        // Servers escape a tab that a client sends.
        (delimiter != b'\t').then_some(Self {
            index,
            role,
            ignored_fields,
            delimiter,
        })
    }

    /// Whether `text` starts with a value for `role`, and not with a piece of a URL or user agent.
    #[inline(always)]
    pub fn starts_with(&self, role: FieldRole, text: &[u8]) -> bool {
        let text = text.strip_prefix(b"\"").unwrap_or(text);
        let word = || self.first_word(text);
        let is_absent =
            || !text.first().is_some_and(u8::is_ascii_alphanumeric) && present(word()).is_empty();
        match role {
            FieldRole::Status => text.get(..3).is_some_and(is_status_code) && word().len() == 3,
            FieldRole::Bytes => word() == b"-" || values::integer(word()).is_some(),
            FieldRole::Duration => matches!(text, [b'0'..=b'9', ..]) || is_absent(),
            FieldRole::Client | FieldRole::Forwarded => is_address(word()) || is_absent(),
            FieldRole::Host => is_host_name(word()) && !is_file_name(word()) || is_absent(),
            FieldRole::Referrer => is_link(text) || is_absent(),
            FieldRole::Url | FieldRole::Path => text.starts_with(b"/"),
            FieldRole::Method | FieldRole::Request => is_method(word()),
            FieldRole::Time => matches!(text, [b'0'..=b'9', ..]) && extent::time(text).is_ok(),
            // A piece of a URL holds no space, but may pass for a product, as `town/66725` does.
            FieldRole::Agent => {
                is_browser(text)
                    || text.first().is_some_and(u8::is_ascii_alphabetic) && self.has_words(text)
            }
            _ => false,
        }
    }

    /// Whether `text` starts with several words, or with a product and its whole version.
    fn has_words(&self, text: &[u8]) -> bool {
        let word = self.first_word(text);
        matches!(text[word.len()..], [b' ', ..] | [_, b' ', ..])
            || ends_in_version(word) && is_product(word)
    }

    #[inline(always)]
    pub fn first_word<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let word = &text[..find::either(self.delimiter, b' ', text).unwrap_or(text.len())];
        word.strip_suffix(b"\"").unwrap_or(word)
    }
}
