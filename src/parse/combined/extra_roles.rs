//! The extra fields of a combined line whose roles one line cannot show: those that a sample or the
//! user has given one, by label or by place.

use std::fmt;

use bstr::{BString, ByteSlice};
use nom::combinator::iterator;

use super::extras::{MAX_FIELDS, field, response_time};
use crate::model::{Field, Request};
use crate::parse::grammar::ParseResult;
use crate::parse::restore;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{self, DurationUnit, is_address, is_link};

/// What `--field` calls an extra field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::parse) enum ExtraKey {
    Label(BString),
    /// Among the line's extra fields, from zero.
    Place(usize),
}

impl fmt::Display for ExtraKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(label) => label.fmt(out),
            Self::Place(index) => write!(out, "extra{}", index + 1),
        }
    }
}

/// One extra field. It is `name=value` if it has a name.
#[derive(Clone, Debug)]
pub(in crate::parse) struct ExtraField<'a> {
    name: Option<Field<'a>>,
    value: Field<'a>,
    is_quoted: bool,
}

impl<'a> ExtraField<'a> {
    fn parse(input: &'a [u8]) -> ParseResult<'a, Self> {
        let (rest, (name, value)) = field(input)?;
        let name = name.map(Field::from);
        let is_quoted = input.trim_ascii_start().starts_with(b"\"");
        Ok((
            rest,
            Self {
                name,
                value,
                is_quoted,
            },
        ))
    }

    /// Returns the fields before and after a line's headers.
    pub(super) fn all(texts: [&'a [u8]; 2]) -> impl Iterator<Item = Self> {
        texts
            .into_iter()
            .flat_map(|text| iterator(text, Self::parse))
            .take(MAX_FIELDS)
    }

    pub(super) fn into_owned(self) -> ExtraField<'static> {
        ExtraField {
            name: self.name.map(|name| name.into_owned().into()),
            value: self.value.into_owned().into(),
            is_quoted: self.is_quoted,
        }
    }

    /// Returns the label and the value of `rt=0.1` or `rt:0.1`. Within quotes, a visitor could write one.
    pub fn labelled(&self) -> Option<(&[u8], Field<'a>)> {
        if let Some(name) = &self.name {
            return Some((name, self.value.clone()));
        }
        let text = &self.value;
        let (label, rest) = text.split_once_str(":")?;
        let is_word = |byte: &u8| byte.is_ascii_alphabetic() || b"_-".contains(byte);
        let is_label = !self.is_quoted && !label.is_empty() && label.iter().all(is_word);
        let start = text.len() - rest.len();
        (is_label && !is_link(text) && !is_address(text))
            .then(|| (label, values::part(text, start..text.len())))
    }

    /// Returns the field with its name, which may be a query's first key.
    pub fn whole(&self) -> Field<'a> {
        match &self.name {
            Some(name) => [name, &b"="[..], &self.value].concat().into(),
            None => self.value.clone(),
        }
    }
}

/// The role of an extra field.
#[derive(Clone, Debug)]
pub(in crate::parse) struct ExtraRole {
    /// `None` if no field has the role, whatever it looks like.
    pub key: Option<ExtraKey>,
    pub binding: RoleBinding,
}

impl ExtraRole {
    /// The roles that an extra field can have. The others have their places in the line.
    pub const POSSIBLE: [FieldRole; 8] = [
        FieldRole::Client,
        FieldRole::Forwarded,
        FieldRole::Host,
        FieldRole::Query,
        FieldRole::Bytes,
        FieldRole::Referrer,
        FieldRole::Agent,
        FieldRole::Duration,
    ];

    /// The roles that an extra field gets by its look alone.
    pub const KNOWN_BY_LOOK: [FieldRole; 3] =
        [FieldRole::Forwarded, FieldRole::Host, FieldRole::Duration];

    /// Gives `request` the field's value, in place of any that another field has given it.
    pub(super) fn read<'a>(&self, extras: [&'a [u8]; 2], request: &mut Request<'a>) {
        let mut fields = ExtraField::all(extras);
        let value = self.key.as_ref().and_then(|key| match key {
            ExtraKey::Label(wanted) => fields.find_map(|field| {
                let (label, value) = field.labelled()?;
                (wanted == label).then_some(value)
            }),
            ExtraKey::Place(index) => fields.nth(*index).map(|field| field.whole()),
        });
        let value = value.filter(|value| !values::present(value).is_empty());
        self.store(value.unwrap_or_default(), request);
    }

    fn store<'a>(&self, value: Field<'a>, request: &mut Request<'a>) {
        match self.binding.role {
            FieldRole::Client => request.peer = value,
            FieldRole::Forwarded => request.forwarded = value,
            FieldRole::Host => request.host = restore::host(value),
            FieldRole::Query => restore::add_query(&mut request.target, &value),
            FieldRole::Bytes => request.bytes = values::size(&value).unwrap_or_default(),
            FieldRole::Referrer => request.referrer = value,
            FieldRole::Agent => (request.agent, request.missing.agent) = (value, false),
            FieldRole::Duration => {
                let unit = self.binding.unit.unwrap_or(DurationUnit::Seconds);
                request.duration = values::duration(&value, unit).or_else(|| response_time(&value));
            }
            _ => {}
        }
    }
}
