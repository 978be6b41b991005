//! Records whose fields have keys: JSON objects and labelled text.

use std::cell::RefCell;

use bstr::ByteSlice;

use super::fields::FieldValues;
use super::grammar::unescape;
use super::keys::{KeyHash, KeyMap};
use super::labelled::LabelSyntax;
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

    /// Puts the value into `fields`, if its key has a role. Returns false if it fails the key's
    /// condition.
    #[inline(always)]
    fn put(self, keys: &KeyMap, fields: &mut FieldValues<'a>) -> bool {
        let (binding, condition) = keys.find(self.key, self.nested.then_some(self.name));
        match binding.filter(|_| !keys.passes_over(self.key, self.name)) {
            Some(binding) if self.escaped => fields.put(binding, self.text()),
            Some(binding) => fields.put_borrowed(binding, self.raw),
            None => {}
        }
        condition.is_none_or(|condition| condition.accepts(self.raw))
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
    pub fn named_fields(self, line: &[u8]) -> Option<Vec<(String, RecordField<'_>)>> {
        let (path, mut fields) = (RefCell::new(Vec::<(usize, &[u8])>::new()), Vec::new());
        let enter = |depth, name| {
            let mut path = path.borrow_mut();
            path.retain(|(outer, _)| *outer < depth);
            path.push((depth, name));
        };
        let mut add = |name: &[u8], field| fields.push((name.to_str_lossy().into_owned(), field));
        let walked = match self {
            Self::Json => json::walk_with_keys(line, enter, |field| {
                add(&bstr::join(".", path.borrow().iter().map(|it| it.1)), field);
            }),
            Self::Labelled(syntax) => syntax.walk(line, &mut |field| add(field.name, field)),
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
        // With a closure each, both walkers inline theirs.
        match self {
            Self::Json => json::walk(line, &mut |field| accepted &= field.put(keys, fields)),
            Self::Labelled(syntax) => {
                syntax.walk(line, &mut |field| accepted &= field.put(keys, fields))
            }
        }?;
        if accepted {
            Ok(())
        } else {
            Err(NoRequest::Skipped)
        }
    }
}
