//! Which field is the time of the request.

use super::Assigner;
use crate::parse::TimeParser;
use crate::parse::datetime;
use crate::parse::infer::look::{Look, is_numeric_time};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::SampleField;
use crate::parse::role::FieldRole;

/// Two times of one record that are nearer than this are the same event's, such as its start and end.
const SAME_EVENT: i64 = 120;
/// A number that is further than this from a written time is an id, and no time.
const SAME_RECORD: i64 = 30 * 86_400;

pub(in crate::parse::infer) fn is_time(field: &SampleField) -> bool {
    field.presence() >= 0.9 && (field.mostly(Look::Time) || is_numeric(field))
}

fn is_numeric(field: &SampleField) -> bool {
    field.share(Look::is_number) >= 0.9 && field.has_share(0.9, is_numeric_time)
}

/// Whether a field has the common format's spelling, which no collector writes.
pub(in crate::parse::infer) fn is_servers_time(field: &SampleField) -> bool {
    let is_spelled = |value: &[u8]| {
        let value = value.strip_prefix(b"[").unwrap_or(value);
        matches!(value, [_, _, b'/', b'A'..=b'Z', _, _, b'/', ..])
    };
    is_time(field) && field.has_share(0.9, is_spelled)
}

/// Whether a field has dates such as `20260302`, or times of day such as `100000`.
fn is_compact(field: &SampleField, digits: usize) -> bool {
    let is_valid = |value: &[u8]| value.len() == digits && datetime::beside_date(value).is_some();
    field.presence() >= 0.9 && field.mostly(Look::Integer) && field.has_share(0.95, is_valid)
}

fn has_zone(field: &SampleField) -> bool {
    field.has_share(0.9, |value| {
        datetime::whole(value).is_some_and(|it| it.offset.is_some())
    })
}

/// Whether two fields' times are mostly within `seconds` of each other.
fn are_near(one: &SampleField, other: &SampleField, seconds: i64) -> bool {
    let instant = |text: &[u8]| Some(i64::from(TimeParser::default().instant(b"", text, true)?.0));
    let is_near = |a: &[u8], b: &[u8]| {
        instant(a)
            .zip(instant(b))
            .is_some_and(|(a, b)| (a - b).abs() <= seconds)
    };
    one.agrees(0.9, other, is_near)
}

/// Whether two fields' times are those of different events, such as a request and its shipping.
pub(in crate::parse::infer) fn are_apart(one: &SampleField, other: &SampleField) -> bool {
    has_zone(one) && !are_near(one, other, 0)
}

impl Assigner<'_> {
    pub(super) fn time(&mut self) {
        if self.is_settled(FieldRole::Time) {
            return;
        }
        let mut times = self.free(is_time);
        if let Some(&written) = times.iter().find(|at| !is_numeric(&self.fields[**at])) {
            let written = &self.fields[written];
            times.retain(|at| {
                !is_numeric(&self.fields[*at]) || are_near(&self.fields[*at], written, SAME_RECORD)
            });
        }
        // A collector puts its own time first in a line, or under a name that says so.
        let is_own = |field: &SampleField| {
            field.key != "1"
                && !field.key.starts_with('@')
                && field.hint(FieldRole::Time) != Hint::Against
        };
        let preference = |field: &SampleField| {
            let is_written = !is_numeric(field);
            (
                is_servers_time(field),
                has_zone(field),
                is_own(field),
                field.hint(FieldRole::Time),
                is_written,
            )
        };
        let best = self.best(&times, preference);
        let is_weak = |at: usize| {
            is_numeric(&self.fields[at]) && self.fields[at].hint(FieldRole::Time) != Hint::For
        };
        if best.is_none_or(is_weak) && self.date_and_clock() {
            return;
        }
        let Some(best) = best else { return };
        self.give(best, FieldRole::Time);
        let taken = &self.fields[best];
        let differs = |field: &SampleField| {
            is_own(field)
                && has_zone(field)
                && !is_servers_time(taken)
                && !are_near(field, taken, SAME_EVENT)
        };
        times.retain(|at| differs(&self.fields[*at]));
        self.doubt_between(best, times);
    }

    /// Looks for an offset, or for AM and PM, beside a time that has neither.
    pub(super) fn zone(&mut self) {
        let is_time = |it: &SampleField| it.role() == Some(FieldRole::Time) && !has_zone(it);
        let Some(time) = self.fields.iter().position(is_time) else {
            return;
        };
        let completes = |time: &[u8], zone: &[u8]| {
            let is_zone = matches!(zone, [b'+' | b'-', _, _, _, _, ..] | [b'A' | b'P', b'M']);
            is_zone && datetime::whole(&[time, b" ", zone].concat()).is_some()
        };
        let is_zone = |field: &SampleField| {
            field.presence() >= 0.9 && self.fields[time].agrees(1.0, field, completes)
        };
        if let Some(&zone) = self.candidates(FieldRole::Zone, is_zone).first() {
            self.give(zone, FieldRole::Zone);
        }
    }

    /// Looks for a date and a time of day in two fields.
    fn date_and_clock(&mut self) -> bool {
        let first = |look| {
            self.free(|it| it.presence() >= 0.9 && it.mostly(look))
                .first()
                .copied()
        };
        let compact = self.free(|it| is_compact(it, 8)).first().copied();
        let date = first(Look::Date).or(compact);
        let next = date
            .map(|date| date + 1)
            .filter(|at| self.fields.get(*at).is_some_and(|it| is_compact(it, 6)));
        let clock = first(Look::Clock).or(next);
        let Some(clock) = clock.filter(|_| date.is_some() || self.is_settled(FieldRole::Date))
        else {
            return false;
        };
        self.give(clock, FieldRole::Time);
        if let Some(date) = date.filter(|_| !self.is_settled(FieldRole::Date)) {
            self.give(date, FieldRole::Date);
        }
        true
    }
}
