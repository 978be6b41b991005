//! When the text after a line's last field is likelier to be further fields than a sign of a wrong cut.

use super::FoundValue;
use super::extent::{delimiter_beside, field_words};
use super::field::may_be_longer;
use crate::parse::infer::is_product;
use crate::parse::role::FieldRole;
use crate::parse::template::{Template, TemplateField};
use crate::parse::values::{DurationUnit, duration, is_address, is_host_name, present};

/// Whether a line may go on after the last field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FurtherFields {
    Refused,
    /// Only if each value is the shortest that fits, and none [`may_be_shifted`].
    AfterShortest,
    Allowed,
}

impl FurtherFields {
    /// What a template's own parser allows.
    pub fn stated_by(template: &Template) -> Self {
        match template.allows_further_fields {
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
        let Some(first_text) = first_text.filter(|_| !template.allows_further_fields) else {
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

/// Whether a line's last `values` may be pieces of an earlier one, and `further` the real last fields.
pub(super) fn may_be_shifted<'a>(
    values: impl DoubleEndedIterator<Item = (&'a TemplateField, &'a FoundValue<'a>)>,
    further: &'a [u8],
) -> bool {
    // That may be the real user agent, after a header or an added field that has pushed it along.
    if further.contains(&b'/') && field_words(further).any(is_product) {
        return true;
    }
    let (mut backwards, mut later) = (values.rev(), further);
    while let Some((field, found)) = backwards.next() {
        if may_be_longer(field) {
            return may_be_cut_wrong(found, backwards.next(), later);
        }
        if may_be_end_of_agent(field, found.value, later) {
            return true;
        }
        later = found.input;
    }
    false
}

/// For the line's last unquoted text, which stands between the field `before` and the text `later`.
fn may_be_cut_wrong(
    text: &FoundValue<'_>,
    before: Option<(&TemplateField, &FoundValue<'_>)>,
    later: &[u8],
) -> bool {
    // A field may have been added before a user agent that names no product.
    if is_absent(text.value) {
        return later.contains(&b' ');
    }
    let follows_url =
        before.is_some_and(|(field, url)| may_be_longer(field) && !is_absent(url.value));
    // One word after a URL may be the end of that.
    follows_url && !text.value.contains(&b' ') || ends_within_model(text)
}

/// Whether a value ends at the comma of a name such as `iPhone14,2`.
fn ends_within_model(text: &FoundValue<'_>) -> bool {
    let name = || text.value.rsplit(|it| !it.is_ascii_alphanumeric()).next();
    matches!(
        text.input[text.value.len()..],
        [b',', b'1'..=b'9', b',', ..] | [b',', b'1', b'0'..=b'9', b',', ..]
    ) && matches!(name(), Some([b'A'..=b'Z' | b'a'..=b'z', .., b'0'..=b'9']))
}

/// A user agent may end in a separator, in its maker's host, or in a number.
fn may_be_end_of_agent(field: &TemplateField, value: &[u8], later: &[u8]) -> bool {
    match field.role() {
        Some(_) if is_absent(value) => true,
        Some(FieldRole::Host) => {
            !(is_host_name(value) || is_address(value))
                || later.contains(&b'.') && field_words(later).any(is_host_name)
        }
        Some(FieldRole::Duration) => {
            duration(value, DurationUnit::Seconds).is_none()
                || !value.contains(&b'.') && later.contains(&b'.')
        }
        _ => false,
    }
}

fn is_absent(value: &[u8]) -> bool {
    present(value).is_empty()
}
