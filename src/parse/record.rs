//! Records whose fields have keys: JSON objects and labelled text.

use std::cell::RefCell;

use bstr::ByteSlice;

use super::fields::FieldValues;
use super::grammar::unescape;
use super::keys::{KeyHash, KeyMap};
use super::labelled::LabelSyntax;
use super::role::{FieldRole, RoleBinding};
use super::{Mismatch, NoRequest, json};
use crate::model::Field;

/// A single value, with the key that leads to it.
#[derive(Clone, Copy, Default)]
pub(super) struct RecordField<'a> {
    pub key: KeyHash,
    /// The last part of the key.
    pub name: &'a [u8],
    pub nested: bool,
    /// The value with its escapes. It is empty for `null`.
    pub raw: &'a [u8],
    pub escaped: bool,
    /// Whether `=` is escaped too, as in CEF.
    pub escapes_sign: bool,
}

impl<'a> RecordField<'a> {
    #[inline]
    pub fn text(self) -> Field<'a> {
        if self.escaped && self.escapes_sign {
            unescape(&self.raw.replace("\\=", "=")).into()
        } else if self.escaped {
            unescape(self.raw).into()
        } else {
            self.raw.into()
        }
    }
}

/// Takes a record's values. Unlike a closure's, its method can be forced inline.
pub(super) trait FieldVisitor<'a> {
    fn visit(&mut self, field: RecordField<'a>);
}

impl<'a, F: FnMut(RecordField<'a>)> FieldVisitor<'a> for F {
    #[inline]
    fn visit(&mut self, field: RecordField<'a>) {
        self(field)
    }
}

/// Puts the values whose keys have roles into `fields`.
struct RecordReader<'r, 'a> {
    keys: &'r KeyMap,
    fields: &'r mut FieldValues<'a>,
    /// Whether every value so far has passed its key's condition.
    is_accepted: &'r mut bool,
}

impl<'a> FieldVisitor<'a> for RecordReader<'_, 'a> {
    #[inline(always)]
    fn visit(&mut self, field: RecordField<'a>) {
        let (binding, condition) = (self.keys).find(field.key, field.nested.then_some(field.name));
        let binding = binding.filter(|_| !self.keys.passes_over(field.key, field.name));
        match binding.map(|it| below_real_header(it, field.name)) {
            Some(binding) if field.escaped => self.fields.put(binding, field.text()),
            Some(binding) => self.fields.put_borrowed(binding, field.raw),
            None => {}
        }
        if let Some(condition) = condition {
            *self.is_accepted &= condition.accepts(field.raw);
        }
    }
}

/// Keys match whatever their punctuation, but a proxy appends only to the real X-Forwarded-For. A
/// client's own `X_Forwarded_For` must not be joined to that as its last hop.
#[inline(always)]
fn below_real_header(binding: RoleBinding, name: &[u8]) -> RoleBinding {
    // Traefik puts `request_` before a header's name.
    let is_real = || {
        let header = name.strip_prefix(b"request_").unwrap_or(name);
        header.eq_ignore_ascii_case(b"x-forwarded-for")
    };
    match binding.role == FieldRole::Forwarded && !is_real() {
        true => binding.ranked(usize::from(binding.rank) + 1),
        false => binding,
    }
}

/// How a line holds keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RecordSyntax {
    Json,
    Labelled(LabelSyntax),
}

impl RecordSyntax {
    #[inline]
    pub fn walk<'a>(
        self,
        line: &'a [u8],
        visit: &mut impl FnMut(RecordField<'a>),
    ) -> Result<(), Mismatch> {
        match self {
            Self::Json => json::walk(line, visit),
            Self::Labelled(syntax) => syntax.walk(line, visit),
        }
    }

    /// Returns a record's fields with their whole keys, as `--field` takes them: `a.b` if nested.
    pub fn named_fields<'a>(self, line: &'a [u8]) -> Option<Vec<(String, RecordField<'a>)>> {
        let (path, mut fields) = (RefCell::new(Vec::<(usize, &[u8])>::new()), Vec::new());
        let enter = |depth, name| {
            let mut path = path.borrow_mut();
            path.retain(|(outer, _)| *outer < depth);
            path.push((depth, name));
        };
        let mut add = |name: &[u8], field| fields.push((name.to_str_lossy().into_owned(), field));
        let walked = match self {
            Self::Json => json::walk_with_keys(line, enter, |field: RecordField<'a>| {
                add(&bstr::join(".", path.borrow().iter().map(|it| it.1)), field);
            }),
            Self::Labelled(syntax) => {
                syntax.walk(line, |field: RecordField<'a>| add(field.name, field))
            }
        };
        walked.ok().map(|()| fields)
    }

    /// Puts a record's values into `fields`. A record that fails a key's condition is skipped.
    #[inline]
    pub fn read<'a>(
        self,
        line: &'a [u8],
        keys: &KeyMap,
        fields: &mut FieldValues<'a>,
    ) -> Result<(), NoRequest> {
        let mut accepted = true;
        let reader = RecordReader {
            keys,
            fields,
            is_accepted: &mut accepted,
        };
        match self {
            Self::Json => json::walk_with_keys(line, |_, _| {}, reader),
            Self::Labelled(syntax) => syntax.walk(line, reader),
        }?;
        if accepted {
            Ok(())
        } else {
            Err(NoRequest::Skipped)
        }
    }
}
