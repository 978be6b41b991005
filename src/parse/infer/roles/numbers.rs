//! Which numbers are the status and the response time.

use super::Assigner;
use super::times::is_time;
use crate::parse::infer::look::{Look, usual_status};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::{SampleField, quantile, ratio};
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{self, DurationUnit};

fn is_status(field: &SampleField) -> bool {
    let is_given = |value: &[u8]| usual_status(value).is_some_and(|code| code > 0);
    field.has_share(0.9, |value| usual_status(value).is_some()) && field.has_share(0.5, is_given)
}

pub(super) fn has_successes(field: &SampleField) -> bool {
    field.has_share(0.1, |value| {
        matches!(usual_status(value), Some(200 | 301 | 302 | 304))
    })
}

/// Whether whole numbers could measure a request, unlike a port, an id or a counter.
pub(super) fn is_measure(field: &SampleField) -> bool {
    let numbers = Vec::from_iter(field.numbers().flatten());
    let steps = numbers.len().saturating_sub(1);
    let rises = numbers.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let falls = numbers.windows(2).filter(|pair| pair[1] < pair[0]).count();
    let is_counter =
        rises > 8 * falls && 3 * rises > steps && (steps >= 7 || steps >= 3 && is_narrow(field));
    let is_port = numbers.iter().all(|it| values::is_server_port(*it as u64));
    let is_id = numbers.iter().all(|it| *it >= 1e9);
    field.mostly(Look::Integer) && !is_counter && !is_port && !is_id && !is_time(field)
}

/// Whether nearly all values are within a factor of three, as the lengths of requests are.
pub(super) fn is_narrow(field: &SampleField) -> bool {
    let [low, high] = [0.1, 0.9].map(|share| quantile(field.numbers().flatten(), share));
    field.present().count() >= 3 && low.zip(high).is_some_and(|(low, high)| high < 3.0 * low)
}

/// Whether the values are those of the ports that clients connect from.
pub(super) fn is_client_port(field: &SampleField) -> bool {
    let numbers = || field.numbers().flatten();
    numbers().count() >= 8
        && numbers().all(|it| (1024.0..65_536.0).contains(&it))
        && quantile(numbers(), 0.5) > Some(25_000.0)
}

/// Whether the values have the decimals of seconds. A ratio has two, and a coordinate four or five.
pub(super) fn has_nginx_fraction(field: &SampleField) -> bool {
    let places = |value: &[u8]| value.iter().rev().position(|b| *b == b'.');
    field.mostly(Look::Decimal) && field.has_share(0.8, |it| matches!(places(it), Some(3 | 6 | 9)))
}

pub(super) fn is_named_duration(field: &SampleField) -> bool {
    field.hint(FieldRole::Duration) == Hint::For && field.share(Look::is_number) >= 0.8
}

/// Adds up a field's times. The whole time includes the parts that other fields measure.
pub(super) fn total_micros(field: &SampleField, unit: DurationUnit) -> u64 {
    let times = field.present().filter_map(|it| values::duration(it, unit));
    times.map(|time| u64::from(time.0)).sum()
}

/// Whether whole numbers are spread as response times are.
pub(super) fn varies_like_duration(field: &SampleField) -> bool {
    !is_narrow(field) && !is_client_port(field)
}

/// Whether a tenth of the numbers are too large for a count of retries or connections.
pub(super) fn has_large_numbers(field: &SampleField) -> bool {
    quantile(field.numbers().flatten(), 0.9) > Some(20.0)
}

/// Whether a number is the size with its headers. Only large sizes tell, as any small number is near the others.
fn follows_size(field: &SampleField, size: &SampleField) -> bool {
    let pairs = field.numbers().zip(size.numbers());
    let large = pairs.filter_map(|(own, size)| own.zip(size.filter(|it| *it >= 2000.0)));
    let near = large
        .clone()
        .filter(|(own, size)| (own - size).abs() < 1000.0);
    ratio(near.count(), large.count()) >= 0.9
}

/// A site's own field is in milliseconds more often than not, unlike the number after a combined
/// line. Apache and Varnish log microseconds, and even their quickest answers take about a hundred.
pub(super) fn likely_unit(field: &SampleField) -> Option<DurationUnit> {
    let [low, high] = [0.1, 0.9].map(|share| quantile(field.numbers().flatten(), share));
    match values::guess_unit(field.present())? {
        DurationUnit::Milliseconds if low >= Some(100.0) || high >= Some(20_000.0) => {
            Some(DurationUnit::Microseconds)
        }
        unit => Some(unit),
    }
}

impl Assigner<'_> {
    pub(super) fn status(&mut self) {
        let mut candidates = self.candidates(FieldRole::Status, is_status);
        // An upstream's status is missing where the server answered by itself.
        let preference = |field: &SampleField| (has_successes(field), field.presence());
        let Some(best) = self.best(&candidates, preference) else {
            return;
        };
        self.give(best, FieldRole::Status);
        let taken = &self.fields[best];
        candidates.retain(|at| {
            let field = &self.fields[*at];
            preference(field) == preference(taken) && !field.agrees(1.0, taken, |a, b| a == b)
        });
        self.doubt_between(best, candidates);
    }

    /// Finds a response time that has a unit, a name or nginx's decimals.
    pub(super) fn duration(&mut self) {
        let candidates = self.candidates(FieldRole::Duration, |field| {
            let is_timed = field.mostly(Look::Duration)
                || is_named_duration(field)
                || has_nginx_fraction(field);
            is_timed && !field.numbers().flatten().any(|it| it >= 1e11) && !is_time(field)
        });
        // The whole time is logged for every request.
        let total = |field: &SampleField| {
            let unit = field.words.unit().unwrap_or(DurationUnit::Seconds);
            (field.is_always_present(), total_micros(field, unit))
        };
        let Some(best) = self.best(&candidates, total) else {
            return;
        };
        let field = &self.fields[best];
        let is_nginx =
            field.mostly(Look::Decimal) && quantile(field.numbers().flatten(), 0.5) < Some(1.0);
        let stated = (field.words.unit())
            .or((is_nginx || field.mostly(Look::Duration)).then_some(DurationUnit::Seconds));
        // Sites label nginx's seconds as milliseconds.
        let may_be_seconds = is_nginx && stated != Some(DurationUnit::Seconds);
        self.take_duration(best, stated);
        if may_be_seconds {
            self.doubt_about(best);
        }
    }

    /// Takes the one number that is left for a response time, as Apache's `%D` is.
    pub(super) fn whole_duration(&mut self) {
        let size = self.holder(FieldRole::Bytes);
        // Static files take only a few milliseconds, so in its usual place it may be small.
        let ends_line = |field: &SampleField| {
            self.fields.last().is_some_and(|last| last.key == field.key) && field.distinct() > 2
        };
        let candidates = self.candidates(FieldRole::Duration, |field| {
            field.words.is_empty()
                && self.is_spare_measure(field)
                && field.is_always_present()
                && (has_large_numbers(field) || ends_line(field))
                && !size.is_some_and(|size| follows_size(field, size))
                && varies_like_duration(field)
        });
        match (&candidates[..], size) {
            ([only], Some(_)) => self.take_duration(*only, None),
            ([first, ..], Some(_)) => {
                if let Some(unit) = likely_unit(&self.fields[*first]) {
                    self.doubt_unread(*first, RoleBinding::duration(unit));
                }
            }
            _ => {}
        }
    }

    fn take_duration(&mut self, at: usize, stated: Option<DurationUnit>) {
        if let Some(unit) = stated.or_else(|| likely_unit(&self.fields[at])) {
            self.bind(at, RoleBinding::duration(unit));
            if stated.is_none() {
                self.doubt_about(at);
            }
        }
    }

    /// Whether a field measures something that no other field with a role does.
    pub(super) fn is_spare_measure(&self, field: &SampleField) -> bool {
        let repeats_status = self.holder(FieldRole::Status).is_some_and(|status| {
            field.values.len() > 2 && field.agrees(0.7, status, |a, b| a == b)
        });
        let repeats_duration = self.holder(FieldRole::Duration).is_some_and(|time| {
            let unit = time
                .binding
                .and_then(|it| it.unit)
                .unwrap_or(DurationUnit::Seconds);
            [DurationUnit::Milliseconds, DurationUnit::Microseconds]
                .into_iter()
                .any(|own| {
                    let is_same = |a: &[u8], b: &[u8]| {
                        let times = values::duration(a, own).zip(values::duration(b, unit));
                        times.is_some_and(|(a, b)| a.0.abs_diff(b.0) <= 1000 && b.0 > 2000)
                    };
                    field.agrees(0.5, time, is_same)
                })
        });
        is_measure(field) && !repeats_status && !repeats_duration
    }
}
