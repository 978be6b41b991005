//! Passes a line's values on under their fields' roles.

use memchr::memmem::Finder;

use super::field::FieldParser;
use super::search::LineValues;
use crate::parse::fields::FieldValues;
use crate::parse::role::{FieldRole, RoleBinding, RoleSet};

/// The fields of a template that have roles.
#[derive(Debug)]
pub(super) struct RoleStore {
    /// Those whose role no other has, which are the quickest to store.
    sole: Vec<(usize, FieldRole)>,
    sole_roles: RoleSet,
    others: Vec<(usize, RoleBinding)>,
    /// Set if a quote may be doubled, as in CSV.
    doubled_quote: Option<Finder<'static>>,
}

impl RoleStore {
    pub fn new(fields: &[FieldParser], has_delimiter: bool) -> Self {
        let bound = (fields.iter().enumerate()).filter_map(|(at, it)| Some((at, it.binding?)));
        let is_sole = |(_, binding): &(usize, RoleBinding)| {
            let alike = bound.clone().filter(|it| it.1.role == binding.role);
            alike.count() == 1 && binding.role != FieldRole::Duration
        };
        let (sole, others): (Vec<_>, _) = bound.clone().partition(is_sole);
        Self {
            sole: Vec::from_iter(sole.iter().map(|(at, binding)| (*at, binding.role))),
            sole_roles: RoleSet::of(sole.iter().map(|it| it.1.role)),
            others,
            doubled_quote: has_delimiter.then(|| Finder::new(b"\"\"")),
        }
    }

    /// Puts what `fields` have matched in `line` into `values`.
    #[inline(always)]
    pub fn put<'a>(
        &self,
        fields: &[FieldParser],
        line: &[u8],
        matched: &LineValues<'a>,
        values: &mut FieldValues<'a>,
    ) {
        if matched.time.is_some() || self.has_escapes(line) {
            return put_rewritten(fields, matched, values);
        }
        let value = |index: usize| matched.found.get(index).map_or(&[][..], |it| it.value);
        let sole = self.sole.iter().map(|it| (it.1, value(it.0)));
        values.put_sole(self.sole_roles, sole);
        for &(index, binding) in self.others.iter().rev() {
            values.put_borrowed(binding, value(index));
        }
    }

    /// One search of the line is quicker than one of each value.
    #[inline(always)]
    fn has_escapes(&self, line: &[u8]) -> bool {
        let has_backslash = || memchr::memchr(b'\\', line).is_some();
        match &self.doubled_quote {
            None => has_backslash(),
            Some(doubled) => {
                memchr::memchr2(b'\\', b'"', line).is_some()
                    && (has_backslash() || doubled.find(line).is_some())
            }
        }
    }
}

#[inline(never)]
fn put_rewritten<'a>(
    fields: &[FieldParser],
    matched: &LineValues<'a>,
    values: &mut FieldValues<'a>,
) {
    for (parser, found) in fields.iter().zip(&matched.found).rev() {
        match parser.binding {
            None => {}
            Some(binding) if parser.strftime.is_some() => values.put(
                binding,
                matched.time.clone().unwrap_or_default().into_bytes().into(),
            ),
            Some(binding) => values.put(binding, parser.plain(found.value)),
        }
    }
}
