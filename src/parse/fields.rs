//! Collects a record's values by role.

use std::borrow::Cow;

use strum::EnumCount;

use super::assemble::RoleTexts;
use super::formats::LogFormat;
use super::role::{FieldRole, RoleBinding, RoleSet};
use super::values::{self, DurationUnit};
use super::{NoRequest, TimeParser};
use crate::model::{Field, Micros, Request};

/// Where a format departs from the usual. `formats.toml` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FormatQuirk {
    Aliases,
    Apostrophes,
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
pub(super) struct FormatQuirks(u16);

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
pub(super) struct FieldValues<'a> {
    borrowed: [&'a [u8]; FieldRole::COUNT],
    /// The values that had to be rewritten, which most lines do not have. In one array of
    /// `Field`s with the others, they would cost every line a loop to drop them.
    owned: Vec<(FieldRole, Vec<u8>)>,
    ranks: [u8; FieldRole::COUNT],
    /// The roles that the record has a field for, even an empty one.
    named: RoleSet,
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
            ranks: [ABSENT; FieldRole::COUNT],
            named: RoleSet::default(),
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
    /// `roles` are those of the `values`.
    #[inline(always)]
    pub fn put_sole(
        &mut self,
        roles: RoleSet,
        values: impl Iterator<Item = (FieldRole, &'a [u8])>,
    ) {
        self.named.extend(roles);
        for (role, text) in values {
            self.borrowed[role as usize] = if is_absent(text) { b"" } else { text };
        }
    }

    /// Notes that the record has a field. Returns whether its value should replace the role's.
    #[inline(always)]
    fn admit(&mut self, binding: RoleBinding, text: &[u8]) -> bool {
        let index = binding.role as usize;
        let is_first = !self.named.has(binding.role);
        self.named.extend(RoleSet::of([binding.role]));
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
        self.owned.retain(|it| it.0 != binding.role);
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
    }

    pub fn get(&self, role: FieldRole) -> &[u8] {
        let owned = self.owned.iter().find(|it| it.0 == role);
        owned.map_or(self.borrowed[role as usize], |it| &it.1)
    }

    /// Returns the duration's text, if it had to be read in the usual unit.
    pub fn unitless_duration(&self) -> Option<&[u8]> {
        self.is_unitless.then(|| self.get(FieldRole::Duration))
    }

    /// Whether the record has a field for any of `roles`.
    pub fn has_any_role(&self, roles: &[FieldRole]) -> bool {
        self.named.has_any(roles)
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

    #[inline(always)]
    pub fn assemble(
        &self,
        format: &LogFormat,
        times: &mut TimeParser,
    ) -> Result<Request<'a>, NoRequest> {
        match self.owned.is_empty() {
            true => self.with_texts(&self.borrowed).request(format, times),
            false => self.assemble_rewritten(format, times),
        }
    }

    #[inline(never)]
    fn assemble_rewritten(
        &self,
        format: &LogFormat,
        times: &mut TimeParser,
    ) -> Result<Request<'static>, NoRequest> {
        let mut texts = self.borrowed;
        for (role, text) in &self.owned {
            texts[*role as usize] = text;
        }
        (self.with_texts(&texts).request(format, times)).map(Request::into_owned)
    }

    #[inline(always)]
    fn with_texts<'r, 't>(&self, texts: &'r [&'t [u8]; FieldRole::COUNT]) -> RoleTexts<'r, 't> {
        RoleTexts {
            texts,
            named: self.named,
            duration: self.duration,
        }
    }
}

#[inline(always)]
fn is_absent(text: &[u8]) -> bool {
    text.len() <= "—".len() && matches!(values::present(text), [] | [b'^'])
}
