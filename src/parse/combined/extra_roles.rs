//! The extra fields of a combined line whose roles one line cannot show: those that a sample or the
//! user has given one, by label or by place.

use std::fmt;

use bstr::BString;
use smallvec::SmallVec;

use super::extra_field::ExtraField;
use super::extras::response_time;
use crate::model::{Field, Request};
use crate::parse::restore;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{self, DurationUnit};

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

    /// Gives `request` the value, in place of any that it has. `None` if the line lacks the field.
    fn store<'a>(&self, value: Option<Field<'a>>, request: &mut Request<'a>) {
        let is_missing = value.is_none();
        let value = (value.filter(|it| !values::present(it).is_empty())).unwrap_or_default();
        match self.binding.role {
            FieldRole::Client => request.peer = value,
            FieldRole::Forwarded => request.forwarded = value,
            FieldRole::Host => request.host = restore::host_field(value),
            FieldRole::Query => restore::add_query(&mut request.target, &value),
            FieldRole::Bytes => {
                let size = restore::size(&value).filter(|_| !is_missing);
                (request.bytes, request.missing.size) = (size.unwrap_or(0), size.is_none());
            }
            FieldRole::Referrer => {
                request.referrer = value;
                restore::referrer(&mut request.referrer);
            }
            FieldRole::Agent => {
                (request.agent, request.missing.agent) = (value, is_missing);
                restore::agent(&mut request.agent, false);
            }
            FieldRole::Duration => {
                let unit = self.binding.unit.unwrap_or(DurationUnit::Seconds);
                request.duration = values::duration(&value, unit).or_else(|| response_time(&value));
            }
            _ => {}
        }
    }
}

/// The values that one line has for the fields with an [`ExtraRole`].
pub(super) struct ChosenValues<'p, 'a> {
    roles: &'p [ExtraRole],
    /// One for each of `roles`.
    values: SmallVec<[Option<Field<'a>>; 4]>,
}

impl<'p, 'a> ChosenValues<'p, 'a> {
    #[inline]
    pub fn new(roles: &'p [ExtraRole]) -> Self {
        let values = roles.iter().map(|_| None).collect();
        Self { roles, values }
    }

    /// Keeps a field's value if it has a role. Of several fields with one label, the first counts.
    #[inline]
    pub fn offer(&mut self, field: &ExtraField<'a>, place: usize) {
        for (role, value) in self.roles.iter().zip(&mut self.values) {
            *value = match &role.key {
                _ if value.is_some() => continue,
                Some(ExtraKey::Label(wanted)) => (field.labelled())
                    .filter(|(label, _)| wanted == label)
                    .map(|(_, value)| value),
                Some(ExtraKey::Place(wanted)) if *wanted == place => Some(field.whole()),
                _ => continue,
            };
        }
    }

    #[inline]
    pub fn store(self, request: &mut Request<'a>) {
        for (role, value) in self.roles.iter().zip(self.values) {
            role.store(value, request);
        }
        if (self.roles.iter()).any(|it| it.binding.role == FieldRole::Client) {
            restore::split_chain(&mut request.peer, &mut request.forwarded);
        }
    }
}
