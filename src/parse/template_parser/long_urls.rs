//! Finds the end of an unquoted URL that holds the delimiter, where the fields after it show that end.

use super::extent::delimiter_beside;
use super::next_field::{MAX_PIECES, NextField};
use crate::parse::infer::{is_method, is_product};
use crate::parse::role::FieldRole;
use crate::parse::template::Template;
use crate::parse::values::is_link;
use crate::util::find;

/// The field of a URL, or of a request line between spaces.
#[derive(Clone, Copy, Debug)]
pub(super) struct LongUrl {
    pub index: usize,
    role: FieldRole,
    pub next: NextField,
}

impl LongUrl {
    pub fn all_in(template: &Template) -> Vec<Self> {
        let indices = 0..template.fields.len();
        Vec::from_iter(indices.filter_map(|index| Self::at(template, index)))
    }

    fn at(template: &Template, index: usize) -> Option<Self> {
        let fields = &template.fields;
        let delimiter = delimiter_beside(template, index).unwrap_or(b' ');
        let next = NextField::after(template, index, delimiter)?;
        let ends_at_mark = |at: usize| match fields[at].separator.as_bytes() {
            [] => at + 1 == fields.len(),
            separator => separator == [delimiter],
        };
        let is_bare = !fields[index].quoted && (index..next.index).all(ends_at_mark);
        // A decoded path may hold any words, of which a status is the least likely.
        let has_clear_end = delimiter != b' '
            || next.role == Some(FieldRole::Status) && !template.allows_further_fields;
        let role = fields[index].role()?;
        let has_url = match delimiter {
            b' ' => FieldRole::TARGETS.contains(&role),
            _ => fields[index].is_url(),
        };
        (has_url && is_bare && has_clear_end).then_some(Self { index, role, next })
    }

    /// Returns the length of the URL that starts `input`, if it surely has more than `length` bytes.
    /// `later` starts with what the next field would then have to take.
    #[inline]
    pub fn real_length(&self, input: &[u8], length: usize, later: &[u8]) -> Option<usize> {
        // Between spaces, a link may be the end of a user agent.
        let is_link = || self.next.delimiter != b' ' && is_link(input);
        let starts_right = match self.role {
            FieldRole::Request => find::split_once(b' ', input)
                .is_some_and(|(method, url)| is_method(method) && url.starts_with(b"/")),
            FieldRole::Referrer => is_link(),
            _ => matches!(input, [b'/' | b'?', ..]) || is_link(),
        };
        if !starts_right {
            return None;
        }
        let next = &self.next;
        let Some(role) = next.role else {
            let pieces = input.rsplitn(next.ignored_fields + 1, |it| *it == next.delimiter);
            let url = pieces.last()?;
            let is_longer = url.len() > length || next.ignored_fields == 0;
            return (is_longer && find::either(b' ', b'\t', url).is_none()).then_some(url.len());
        };
        let may_be_agent = |word| word == b"-" || next.ignored_fields == 0 && is_product(word);
        if next.starts_with(role, later)
            || role == FieldRole::Agent && may_be_agent(next.first_word(later))
        {
            return None;
        }
        self.length_before(role, input, length)
    }

    /// Lengthens a URL until a value for `role` is in its place after it.
    fn length_before(&self, role: FieldRole, input: &[u8], mut length: usize) -> Option<usize> {
        let next = &self.next;
        for _ in 0..MAX_PIECES {
            // An ignored field may be a referrer whose role is yet to be found.
            if next.ignored_fields > 0 && is_link(input.get(length + 1..)?) {
                return None;
            }
            length += 1 + find::either(next.delimiter, b' ', input.get(length + 1..)?)?;
            let mut later = input[length..].strip_prefix(&[next.delimiter])?;
            for _ in 0..next.ignored_fields {
                later = find::split_once(next.delimiter, later)?.1;
            }
            if next.starts_with(role, later) {
                return Some(length);
            }
        }
        None
    }
}
