//! When the text after a line's last field is likelier to be further fields than a sign of a wrong cut.

use super::FoundValue;
use super::extent::{FIELD_MARKS, delimiter_beside};
use super::field::may_be_longer;
use crate::parse::infer::is_product;
use crate::parse::role::FieldRole;
use crate::parse::template::{Template, TemplateField};
use crate::parse::values::{DurationUnit, duration, is_address, is_host_name, present};

/// Whether a line may go on after the last field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MoreFields {
    Refused,
    /// Only if each value is the shortest that fits, and none [`may_be_shifted`].
    AfterShortest,
    Allowed,
}

impl MoreFields {
    /// What a template's own parser allows.
    pub fn stated_by(template: &Template) -> Self {
        match template.allows_more_fields {
            true => Self::Allowed,
            false => Self::Refused,
        }
    }

    /// What can be allowed at the first try, because a value that holds the separator would seldom
    /// leave sound values in the fields after it.
    pub fn at_first_try(template: &Template) -> Self {
        let fields = &template.fields;
        let role = |index: usize| fields.get(index).and_then(|field| field.role());
        let first_text = fields.iter().position(may_be_longer);
        let Some(first_text) = first_text.filter(|_| !template.allows_more_fields) else {
            return Self::Allowed;
        };
        let last_text = fields.iter().rposition(may_be_longer).unwrap_or(first_text);
        let is_sender = |at| matches!(role(at), Some(FieldRole::Client | FieldRole::Forwarded));
        let ends_plainly = role(last_text) == Some(FieldRole::Agent)
            && matches!(
                role(last_text + 1),
                Some(FieldRole::Duration | FieldRole::Host)
            );
        match delimiter_beside(template, last_text) {
            // A client could end that text in any address it likes.
            _ if (first_text + 1..fields.len()).any(is_sender) => Self::Refused,
            // Servers escape a tab that a client sends.
            Some(b'\t') => Self::AfterShortest,
            // Unlike a URL, a user agent seldom ends in what could pass for a duration or a host.
            Some(_) if ends_plainly => Self::AfterShortest,
            _ => Self::Refused,
        }
    }
}

/// Whether a line's last `values` may be pieces of an earlier one, and `more` the real last fields.
pub(super) fn may_be_shifted<'a>(
    values: impl DoubleEndedIterator<Item = (&'a TemplateField, &'a FoundValue<'a>)>,
    more: &'a [u8],
) -> bool {
    let is_absent = |value| present(value).is_empty();
    let names_host = |text: &[u8]| text.contains(&b'.') && words(text).any(is_host_name);
    // That may be the real user agent, after a header or an added field that has pushed it along.
    if more.contains(&b'/') && words(more).any(is_product) {
        return true;
    }
    let (mut backwards, mut later) = (values.rev(), more);
    while let Some((field, &FoundValue { input, value })) = backwards.next() {
        let is_doubtful = match field.role() {
            // A field may have been added before a user agent that names no product.
            _ if may_be_longer(field) && is_absent(value) => return later.contains(&b' '),
            // One word after a URL may be the end of that.
            _ if may_be_longer(field) => {
                let is_word = !value.contains(&b' ');
                let before = backwards.next().filter(|(field, _)| may_be_longer(field));
                return is_word && before.is_some_and(|(_, url)| !is_absent(url.value));
            }
            // A user agent may end in a semicolon, in its maker's host, or in `iPhone14,2`.
            Some(_) if is_absent(value) => true,
            Some(FieldRole::Host) => {
                !(is_host_name(value) || is_address(value)) || names_host(later)
            }
            Some(FieldRole::Duration) => {
                duration(value, DurationUnit::Seconds).is_none()
                    || !value.contains(&b'.') && later.contains(&b'.')
            }
            _ => false,
        };
        if is_doubtful {
            return true;
        }
        later = input;
    }
    false
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|it| matches!(it, b' ' | b'"') || FIELD_MARKS.contains(it))
}
