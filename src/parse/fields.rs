//! Collects a record's values by role, and builds a request from them.

use std::borrow::Cow;

use strum::EnumCount;

use super::formats::LogFormat;
use super::restore;
use super::role::{FieldRole, RoleBinding};
use super::values::{self, DurationUnit};
use super::{Mismatch, NoRequest, TimeParser};
use crate::model::{Field, Micros, MissingFields, Request, Status};

/// Where a format departs from the usual. `formats.toml` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FormatQuirk {
    Aliases,
    Connections,
    DoublePercent,
    NullWords,
    Plus,
    Raw,
    Relative,
    Utc,
}

/// A set of them, which is quicker to ask than a list.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FormatQuirks(u8);

impl FormatQuirks {
    pub fn of(quirks: &[FormatQuirk]) -> Self {
        Self(quirks.iter().fold(0, |bits, it| bits | 1 << *it as u8))
    }

    #[inline(always)]
    pub fn has(self, quirk: FormatQuirk) -> bool {
        self.0 & 1 << quirk as u8 != 0
    }
}

/// The rank of a role that has no value yet.
const ABSENT: u8 = u8::MAX;

/// The best value so far for each role of one record.
#[derive(Clone)]
pub(super) struct FieldValues<'a> {
    borrowed: [&'a [u8]; FieldRole::COUNT],
    /// The values that had to be rewritten, which most lines do not have. In one array of
    /// `Field`s with the others, they would cost every line a loop to drop them.
    owned: Vec<(FieldRole, Vec<u8>)>,
    /// A bit for each role whose value is in `owned`.
    owned_roles: u32,
    ranks: [u8; FieldRole::COUNT],
    /// A bit for each role that the record has a field for, even an empty one.
    named: u32,
    duration: Option<Micros>,
    /// The unit of durations whose key names none.
    usual_unit: DurationUnit,
    /// Whether the duration had to be read in the usual unit.
    is_unitless: bool,
    /// Whether a field for the duration held something else.
    pub has_odd_duration: bool,
}

impl<'a> FieldValues<'a> {
    #[inline]
    pub fn new(usual_unit: DurationUnit) -> Self {
        Self {
            borrowed: [b""; FieldRole::COUNT],
            owned: Vec::new(),
            owned_roles: 0,
            ranks: [ABSENT; FieldRole::COUNT],
            named: 0,
            duration: None,
            usual_unit,
            is_unitless: false,
            has_odd_duration: false,
        }
    }

    /// Stores a value, unless it is absent or its role already has one of a better rank.
    #[inline(always)]
    pub fn put(&mut self, binding: RoleBinding, value: Field<'a>) {
        match value {
            Cow::Borrowed(text) => self.put_borrowed(binding, text),
            Cow::Owned(text) if self.admit(binding, &text) => self.own(binding.role, text),
            Cow::Owned(_) => {}
        }
    }

    #[inline(always)]
    pub fn put_borrowed(&mut self, binding: RoleBinding, text: &'a [u8]) {
        if self.admit(binding, text) {
            self.borrowed[binding.role as usize] = text;
        }
    }

    /// Like [`Self::put_borrowed`] for each value, if no other field has its role and it is no duration.
    #[inline(always)]
    pub fn put_sole(&mut self, values: impl Iterator<Item = (FieldRole, &'a [u8])>) {
        let mut named = self.named;
        for (role, text) in values {
            named |= 1 << role as u32;
            self.borrowed[role as usize] = if is_absent(text) { b"" } else { text };
        }
        self.named = named;
    }

    /// Notes that the record has a field. Returns whether its value should replace the role's.
    #[inline(always)]
    fn admit(&mut self, binding: RoleBinding, text: &[u8]) -> bool {
        let index = binding.role as usize;
        let is_first = self.named & 1 << index == 0;
        self.named |= 1 << index;
        if is_absent(text) {
            return false;
        }
        if !is_first {
            return self.admit_by_rank(binding, text);
        }
        if binding.role == FieldRole::Duration && !self.add_duration(binding, text, false) {
            return false;
        }
        self.ranks[index] = binding.rank;
        true
    }

    /// [`Self::admit`] for a role that has had a field already.
    #[inline(never)]
    fn admit_by_rank(&mut self, binding: RoleBinding, text: &[u8]) -> bool {
        let index = binding.role as usize;
        if binding.rank > self.ranks[index] {
            return false;
        }
        let continues = binding.rank == self.ranks[index];
        match binding.role {
            FieldRole::Duration if !self.add_duration(binding, text, continues) => return false,
            FieldRole::Duration => {}
            // The header was sent several times, so its values are joined.
            FieldRole::Forwarded if continues => {
                self.own(binding.role, [self.get(binding.role), b",", text].concat());
                return false;
            }
            _ if continues => return false,
            _ => {}
        }
        self.ranks[index] = binding.rank;
        self.owned_roles &= !(1 << index);
        true
    }

    /// Returns false if `text` is no duration. One that `continues` is added to the last.
    #[inline(never)]
    fn add_duration(&mut self, binding: RoleBinding, text: &[u8], continues: bool) -> bool {
        let Some(time) = values::duration(text, binding.unit.unwrap_or(self.usual_unit)) else {
            self.has_odd_duration = !text.starts_with(b"-");
            return false;
        };
        let earlier = self.duration.filter(|_| continues).map_or(0, |time| time.0);
        self.duration = Some(Micros(time.0.saturating_add(earlier)));
        self.is_unitless = binding.unit.is_none() && text.last().is_some_and(u8::is_ascii_digit);
        true
    }

    #[cold]
    fn own(&mut self, role: FieldRole, text: Vec<u8>) {
        self.owned.retain(|it| it.0 != role);
        self.owned.push((role, text));
        self.owned_roles |= 1 << role as u32;
    }

    #[cold]
    fn take_owned(&mut self, role: FieldRole) -> Vec<u8> {
        let text = self.owned.iter_mut().find(|it| it.0 == role);
        text.map(|it| std::mem::take(&mut it.1)).unwrap_or_default()
    }

    #[inline(always)]
    pub fn get(&self, role: FieldRole) -> &[u8] {
        match self.is_owned(role) {
            true => self
                .owned
                .iter()
                .find(|it| it.0 == role)
                .map_or(b"", |it| &it.1),
            false => self.borrowed[role as usize],
        }
    }

    #[inline(always)]
    fn is_owned(&self, role: FieldRole) -> bool {
        self.owned_roles & 1 << role as u32 != 0
    }

    /// A role's value may be taken only once.
    #[inline(always)]
    fn take(&mut self, role: FieldRole) -> Field<'a> {
        match self.is_owned(role) {
            true => self.take_owned(role).into(),
            false => self.borrowed[role as usize].into(),
        }
    }

    /// Returns the duration's text, if it had to be read in the usual unit.
    pub fn unitless_duration(&self) -> Option<&[u8]> {
        self.is_unitless.then(|| self.get(FieldRole::Duration))
    }

    /// Whether the record has a field for any of `roles`.
    pub fn has_any_role(&self, roles: &[FieldRole]) -> bool {
        roles.iter().any(|&role| self.named & 1 << role as u32 != 0)
    }

    pub fn has_time(&self) -> bool {
        self.has_any_role(&[
            FieldRole::Time,
            FieldRole::LocalTime,
            FieldRole::Date,
            FieldRole::EndTime,
        ])
    }

    /// Whether this is the record of a request, and not another message that happens to share a
    /// key.
    pub fn is_request(&self) -> bool {
        let has_target = self.has_any_role(&FieldRole::TARGETS);
        let has_client = self.has_any_role(&[FieldRole::Client, FieldRole::Agent]);
        let has_status = self.has_any_role(&[FieldRole::Status]);
        u8::from(has_target) + u8::from(has_client) + u8::from(has_status) >= 2
    }

    /// Builds the request, and takes the values for it.
    pub fn assemble(
        &mut self,
        format: &LogFormat,
        times: &mut TimeParser,
    ) -> Result<Request<'a>, NoRequest> {
        let has = |quirk| format.quirks.has(quirk);
        if has(FormatQuirk::NullWords) {
            self.drop_null_words();
        }
        let invalid = |role: FieldRole| NoRequest::Rejected(Mismatch::Value(role.description()));
        let status = match restore::status(self.get(FieldRole::Status)) {
            Some(Status(0)) if self.get(FieldRole::Failure).starts_with(b"Origin") => {
                Status::ORIGIN_FAILED
            }
            status => status.ok_or(invalid(FieldRole::Status))?,
        };
        let bytes = restore::size(self.get(FieldRole::Bytes)).ok_or(invalid(FieldRole::Bytes))?;
        let is_connection = has(FormatQuirk::Connections)
            && matches!(self.get(FieldRole::Request).trim_ascii(), b"" | b"- - -")
            && [FieldRole::Method, FieldRole::Url, FieldRole::Path]
                .iter()
                .all(|&role| self.get(role).is_empty());
        if is_connection {
            return Err(NoRequest::Skipped);
        }

        let (date, time) = (self.get(FieldRole::Date), self.get(FieldRole::Time));
        let (local, end) = (self.get(FieldRole::LocalTime), self.get(FieldRole::EndTime));
        let is_utc = has(FormatQuirk::Utc) && (local.is_empty() || !time.is_empty());
        let time = [time, local, end].into_iter().find(|text| !text.is_empty());
        let time: Field<'_> = match (time.unwrap_or_default(), self.get(FieldRole::Zone)) {
            (time, []) => time.into(),
            (time, zone) => [time, b" ", zone].concat().into(),
        };
        let start = times
            .instant(date, &time, is_utc)
            .ok_or(invalid(FieldRole::Time))?;
        let lasted = || TimeParser::between(self.get(FieldRole::Time), end);
        let duration = if end.is_empty() {
            self.duration
        } else {
            lasted().or(self.duration)
        };

        // The values are mended in place, since moving them costs more than all the tests.
        let mut request = Request {
            time: start,
            peer: self.take(FieldRole::Client),
            forwarded: self.take(FieldRole::Forwarded),
            host: Field::default(),
            method: Field::default(),
            target: Field::default(),
            status,
            bytes,
            referrer: self.take(FieldRole::Referrer),
            agent: self.take(FieldRole::Agent),
            duration,
            missing: MissingFields {
                agent: !self.has_any_role(&[FieldRole::Agent]),
                size: !self.has_any_role(&[FieldRole::Bytes]),
            },
        };
        self.add_method_and_target(&mut request, format.quirks);
        restore::drop_keys(&mut request.target, &format.added_keys);
        restore::split_chain(&mut request.peer, &mut request.forwarded);
        if !self.get(FieldRole::Host).is_empty() {
            request.host = restore::host(self.take(FieldRole::Host));
        }
        restore::unquote([&mut request.referrer, &mut request.agent]);
        restore::referrer(&mut request.referrer);
        restore::agent(&mut request.agent, has(FormatQuirk::Plus));
        Ok(request)
    }

    #[inline(always)]
    fn drop_null_words(&mut self) {
        use FieldRole::{Agent, Forwarded, Query, Referrer};
        for role in [Agent, Forwarded, Query, Referrer] {
            let value = &mut self.borrowed[role as usize];
            if values::is_null_word(value) {
                *value = b"";
            }
        }
    }

    #[inline(always)]
    fn add_method_and_target(&mut self, request: &mut Request<'a>, quirks: FormatQuirks) {
        let Request { method, target, .. } = request;
        if !self.get(FieldRole::Request).is_empty() {
            let line = self.take(FieldRole::Request);
            (*method, *target) = restore::request_line(&line, request.status);
            if **method == *b"-" {
                (*method, *target) = Default::default();
            } else if method.is_empty() && (line.starts_with(b"/") || line.starts_with(b"http")) {
                *target = line;
                restore::add_query(target, self.get(FieldRole::Query));
            }
        }
        if method.is_empty() {
            *method = self.take(FieldRole::Method);
        }
        if !self.get(FieldRole::Url).is_empty() {
            *target = self.take(FieldRole::Url);
            restore::target(target);
        } else if target.is_empty() {
            *target = self.take(FieldRole::Path);
            if !target.starts_with(b"/") && quirks.has(FormatQuirk::Relative) {
                target.to_mut().insert(0, b'/');
            }
            restore::target(target);
            restore::add_query(target, self.get(FieldRole::Query));
        }
        if quirks.has(FormatQuirk::DoublePercent) {
            *target = restore::single_percent(std::mem::take(target));
        }
    }
}

#[inline(always)]
fn is_absent(text: &[u8]) -> bool {
    text.len() <= "—".len() && matches!(values::present(text), [] | [b'^'])
}
