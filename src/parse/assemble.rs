//! Builds a request from the texts of a record's roles.

use strum::EnumCount;

use super::fields::{FormatQuirk, FormatQuirks};
use super::formats::LogFormat;
use super::role::{FieldRole, RoleSet};
use super::{Mismatch, NoRequest, TimeParser, restore, values};
use crate::model::time::Timestamp;
use crate::model::{Field, Micros, MissingFields, Request, Status};

/// A record, with one text for each role. That is empty if the role has no value.
#[derive(Clone, Copy)]
pub(super) struct RoleTexts<'r, 'a> {
    pub texts: &'r [&'a [u8]; FieldRole::COUNT],
    /// The roles that it has a field for, even an empty one.
    pub named: RoleSet,
    pub duration: Option<Micros>,
}

impl<'a> RoleTexts<'_, 'a> {
    #[inline(always)]
    fn get(&self, role: FieldRole) -> &'a [u8] {
        self.texts[role as usize]
    }

    #[inline(never)]
    pub fn request(
        &self,
        format: &LogFormat,
        times: &mut TimeParser,
    ) -> Result<Request<'a>, NoRequest> {
        let quirks = format.quirks;
        let invalid = |role: FieldRole| NoRequest::Rejected(Mismatch::Value(role.description()));
        let status = match restore::status(self.get(FieldRole::Status)) {
            Some(Status(0)) if self.get(FieldRole::Failure).starts_with(b"Origin") => {
                Status::ORIGIN_FAILED
            }
            status => status.ok_or(invalid(FieldRole::Status))?,
        };
        let bytes = restore::size(self.get(FieldRole::Bytes)).ok_or(invalid(FieldRole::Bytes))?;
        if quirks.has(FormatQuirk::Connections) && self.is_connection() {
            return Err(NoRequest::Skipped);
        }
        let (time, duration) = (self.timing(quirks, times)).ok_or(invalid(FieldRole::Time))?;

        // The values are mended in place, since moving them costs more than all the tests.
        let mut request = Request {
            time,
            peer: self.get(FieldRole::Client).into(),
            forwarded: self.optional(FieldRole::Forwarded, quirks).into(),
            host: restore::host(self.get(FieldRole::Host)).into(),
            method: Field::default(),
            target: Field::default(),
            status,
            bytes,
            referrer: self.optional(FieldRole::Referrer, quirks).into(),
            agent: self.optional(FieldRole::Agent, quirks).into(),
            duration,
            missing: MissingFields {
                agent: !self.named.has(FieldRole::Agent),
                size: !self.named.has(FieldRole::Bytes),
            },
        };
        restore::split_chain(&mut request.peer, &mut request.forwarded);
        restore::unquote([&mut request.referrer, &mut request.agent]);
        restore::referrer(&mut request.referrer);
        restore::agent(&mut request.agent, quirks.has(FormatQuirk::Plus));
        self.add_method_and_target(&mut request, quirks);
        restore::drop_keys(&mut request.target, &format.added_keys);
        Ok(request)
    }

    /// Returns the text of a role that a request may lack.
    #[inline(always)]
    fn optional(&self, role: FieldRole, quirks: FormatQuirks) -> &'a [u8] {
        match self.get(role) {
            text if values::is_null_word(text) && quirks.has(FormatQuirk::NullWords) => b"",
            text if quirks.has(FormatQuirk::Apostrophes) => values::without_apostrophes(text),
            text => text,
        }
    }

    fn is_connection(&self) -> bool {
        matches!(self.get(FieldRole::Request).trim_ascii(), b"" | b"- - -")
            && [FieldRole::Method, FieldRole::Url, FieldRole::Path]
                .iter()
                .all(|&role| self.get(role).is_empty())
    }

    /// Returns when the request began, and how long it took.
    #[inline(always)]
    fn timing(
        &self,
        quirks: FormatQuirks,
        times: &mut TimeParser,
    ) -> Option<(Timestamp, Option<Micros>)> {
        use FieldRole::{Date, EndTime, LocalTime, Time, Zone};
        let is_utc = quirks.has(FormatQuirk::Utc);
        if self.named.has_any(&[LocalTime, EndTime, Zone]) {
            return self.timing_of_parts(is_utc, times);
        }
        let start = times.instant(self.get(Date), self.get(Time), is_utc)?;
        Some((start, self.duration))
    }

    #[inline(never)]
    fn timing_of_parts(
        &self,
        is_utc: bool,
        times: &mut TimeParser,
    ) -> Option<(Timestamp, Option<Micros>)> {
        let (date, time) = (self.get(FieldRole::Date), self.get(FieldRole::Time));
        let (local, end) = (self.get(FieldRole::LocalTime), self.get(FieldRole::EndTime));
        let is_utc = is_utc && (local.is_empty() || !time.is_empty());
        let first = [time, local, end].into_iter().find(|text| !text.is_empty());
        let first: Field<'_> = match (first.unwrap_or_default(), self.get(FieldRole::Zone)) {
            (first, []) => first.into(),
            (first, zone) => [first, b" ", zone].concat().into(),
        };
        let start = times.instant(date, &first, is_utc)?;
        let lasted = (!end.is_empty()).then(|| TimeParser::between(time, end));
        Some((start, lasted.flatten().or(self.duration)))
    }

    #[inline(always)]
    fn add_method_and_target(&self, request: &mut Request<'a>, quirks: FormatQuirks) {
        let Request { method, target, .. } = request;
        let line = self.get(FieldRole::Request);
        let query = || self.optional(FieldRole::Query, quirks);
        if !line.is_empty() {
            (*method, *target) = restore::request_line(&line.into(), request.status);
            if **method == *b"-" {
                (*method, *target) = Default::default();
            } else if method.is_empty() && (line.starts_with(b"/") || line.starts_with(b"http")) {
                *target = line.into();
                restore::add_query(target, query());
            }
        }
        if method.is_empty() {
            *method = self.get(FieldRole::Method).into();
        }
        if !self.get(FieldRole::Url).is_empty() {
            *target = self.get(FieldRole::Url).into();
            restore::target(target);
        } else if target.is_empty() {
            *target = self.get(FieldRole::Path).into();
            if !target.starts_with(b"/") && quirks.has(FormatQuirk::Relative) {
                target.to_mut().insert(0, b'/');
            }
            restore::target(target);
            restore::add_query(target, query());
        }
        if quirks.has(FormatQuirk::DoublePercent) {
            *target = restore::single_percent(std::mem::take(target));
        }
    }
}
