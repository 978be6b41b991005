//! Which numbers are the status, the response's size and the response time.

use foldhash::{HashMap, HashSet};

use super::Assigner;
use super::times::is_time;
use crate::parse::infer::look::{Look, usual_status};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::{SampleField, quantile, ratio};
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{self, DurationUnit};

/// The evidence from which a lone number is surely the size.
const SURE_SIZE: f64 = 2.0;
/// With less evidence than this, a number is surely not.
const NO_SIZE: f64 = -4.0;

fn is_status(field: &SampleField) -> bool {
    let is_given = |value: &[u8]| usual_status(value).is_some_and(|code| code > 0);
    field.share_where(|value| usual_status(value).is_some()) >= 0.9
        && field.share_where(is_given) >= 0.5
}

pub(super) fn has_successes(field: &SampleField) -> bool {
    field.share_where(|value| matches!(usual_status(value), Some(200 | 301 | 302 | 304))) >= 0.1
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
fn is_narrow(field: &SampleField) -> bool {
    let [low, high] = [0.1, 0.9].map(|share| quantile(field.numbers().flatten(), share));
    field.present().count() >= 3 && low.zip(high).is_some_and(|(low, high)| high < 3.0 * low)
}

/// Whether the values are those of the ports that clients connect from.
fn is_client_port(field: &SampleField) -> bool {
    let numbers = || field.numbers().flatten();
    numbers().count() >= 8
        && numbers().all(|it| (1024.0..65_536.0).contains(&it))
        && quantile(numbers(), 0.5) > Some(25_000.0)
}

/// Whether the values have the decimals of seconds. A ratio has two, and a coordinate four or five.
pub(super) fn has_nginx_fraction(field: &SampleField) -> bool {
    let places = |value: &[u8]| value.iter().rev().position(|b| *b == b'.');
    field.mostly(Look::Decimal)
        && field.share_where(|it| matches!(places(it), Some(3 | 6 | 9))) >= 0.8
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
            preference(field) == preference(taken) && field.agreement(taken, |a, b| a == b) < 1.0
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
        // Where all sizes are small, any small number is near them.
        let large_size = size.filter(|it| it.numbers().flatten().any(|size| size >= 2000.0));
        // Static files take only a few milliseconds, so in its usual place it may be small.
        let ends_line = |field: &SampleField| {
            self.fields.last().is_some_and(|last| last.key == field.key) && field.distinct() > 2
        };
        let candidates = self.candidates(FieldRole::Duration, |field| {
            let is_near = |a: &[u8], b: &[u8]| {
                values::integer(a)
                    .zip(values::integer(b))
                    .is_some_and(|(a, b)| a.abs_diff(b) < 1000)
            };
            let follows_size = large_size.is_some_and(|size| field.agreement(size, is_near) >= 0.9);
            field.words.is_empty()
                && self.is_spare_measure(field)
                && field.is_always_present()
                && (has_large_numbers(field) || ends_line(field))
                && !follows_size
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
    fn is_spare_measure(&self, field: &SampleField) -> bool {
        let repeats_status = self.holder(FieldRole::Status).is_some_and(|status| {
            field.values.len() > 2 && field.agreement(status, |a, b| a == b) >= 0.7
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
                    field.agreement(time, is_same) >= 0.5
                })
        });
        is_measure(field) && !repeats_status && !repeats_duration
    }

    pub(super) fn size(&mut self) {
        let is_number = |field: &SampleField| match field.hint(FieldRole::Bytes) {
            Hint::For => field.share_where(is_whole_number) >= 0.8,
            _ => self.is_spare_measure(field) && field.hint(FieldRole::Duration) != Hint::For,
        };
        let candidates = self.candidates(FieldRole::Bytes, is_number);
        let mut weighed =
            Vec::from_iter(candidates.iter().map(|at| (*at, self.size_evidence(*at))));
        // A key that says nothing of a size could hold anything.
        weighed.retain(|(at, evidence)| match &self.fields[*at] {
            field if field.hint(FieldRole::Bytes) == Hint::For => true,
            field if field.is_keyed => *evidence >= 0.0 && field.distinct() > 1,
            _ => *evidence > NO_SIZE,
        });
        let Some((best, evidence)) = weighed
            .iter()
            .copied()
            .reduce(|a, b| if b.1 > a.1 { b } else { a })
        else {
            return;
        };
        self.give(best, FieldRole::Bytes);
        let taken = &self.fields[best];
        let is_named = taken.hint(FieldRole::Bytes) == Hint::For;
        let mut rivals = Vec::from_iter(weighed.iter().map(|(at, _)| *at));
        rivals.retain(|at| self.fields[*at].agreement(taken, |a, b| a == b) < 1.0);
        match rivals.is_empty() {
            true if is_named || evidence >= SURE_SIZE => {}
            true => self.doubt_about(best),
            false if is_named && taken.words.has("body") => {}
            false => self.doubt_between(best, rivals),
        }
    }

    /// Weighs the signs that a field is the response's size. Above zero they speak for it.
    fn size_evidence(&self, at: usize) -> f64 {
        let field = &self.fields[at];
        let before = at.checked_sub(1).filter(|_| !field.is_keyed);
        let place = match before.and_then(|before| self.fields[before].role()) {
            Some(FieldRole::Status) => 2.0,
            Some(FieldRole::Client) if is_client_port(field) => -3.0,
            _ => 0.0,
        };
        let urls = self.target_field().map_or(0, SampleField::distinct);
        let largest = quantile(field.numbers().flatten(), 1.0).unwrap_or(0.0);
        // Every redirect and error may well have one small size.
        let pages = HashSet::from_iter(self.served(field).into_iter().map(|(url, _)| url));
        let spread = match (urls, field.distinct()) {
            (..3, _) => 0.0,
            (_, 1) if pages.len() < 3 && (50.0..1500.0).contains(&largest) => 0.0,
            (_, 1) => -5.0,
            _ if largest < 50.0 => -5.0,
            _ if is_narrow(field) && largest < 10_000.0 => -3.0,
            _ if is_client_port(field) => -2.0,
            _ => 0.0,
        };
        let name = f64::from(field.words.has("body"));
        place + spread + name + self.evidence_of_answers(field) + self.evidence_of_pages(field)
    }

    fn statuses(&self) -> Vec<Option<u16>> {
        let values = self
            .holder(FieldRole::Status)
            .into_iter()
            .flat_map(|it| &it.values);
        values.map(|value| usual_status(value)).collect()
    }

    /// A page has kilobytes, a redirect is small, and a 304 has no body at all.
    fn evidence_of_answers(&self, field: &SampleField) -> f64 {
        let statuses = self.statuses();
        let median = |codes: &[u16]| {
            let pairs = field.numbers().zip(&statuses);
            let wanted = pairs.filter(|(_, status)| status.is_some_and(|it| codes.contains(&it)));
            quantile(wanted.map(|(number, _)| number.unwrap_or(0.0)), 0.5)
        };
        let redirect = median(&[301, 302, 307, 308]);
        let Some(page) = median(&[200]).filter(|size| *size > 0.0) else {
            return if redirect > Some(5000.0) { -3.0 } else { 0.0 };
        };
        let unchanged = match median(&[304]) {
            None => 0.0,
            Some(0.0) => 3.0,
            Some(size) if size < page / 4.0 && size < 1000.0 => 1.0,
            Some(_) => -2.0,
        };
        let is_small = |size: f64| size < page / 4.0 && size < 1500.0;
        let weight = if page >= 2000.0 { 0.5 } else { 0.0 };
        weight
            + unchanged
            + if redirect.is_some_and(is_small) {
                1.5
            } else {
                0.0
            }
    }

    /// Returns the URL and the field's number for each request that was answered 200.
    fn served(&self, field: &SampleField) -> Vec<(&[u8], f64)> {
        let urls = self.target_field().into_iter().flat_map(|it| &it.values);
        let records = urls.zip(self.statuses()).zip(field.numbers());
        records
            .filter_map(|((url, status), number)| (status? == 200).then_some((&url[..], number?)))
            .collect()
    }

    /// A page is much the same size each time, while its response time is not. Two pages differ in
    /// size, while their client's port or region does not.
    fn evidence_of_pages(&self, field: &SampleField) -> f64 {
        let served = self.served(field);
        let mut last = HashMap::default();
        let repeats = served.iter().filter_map(|(url, number)| {
            Some((last.insert(url, number)? - number).abs() <= number / 50.0)
        });
        let others = served
            .windows(2)
            .filter(|pair| pair[0].0 != pair[1].0)
            .map(|pair| pair[0].1 == pair[1].1);
        match (share_of(repeats), share_of(others)) {
            (_, Some(0.3..)) => -2.0,
            (Some(0.6..), _) if field.distinct() >= 3 => 3.0,
            (Some(..0.15), _) => -2.0,
            _ => 0.0,
        }
    }
}

/// pandas and spreadsheets may save one as `250.0`.
fn is_whole_number(value: &[u8]) -> bool {
    Look::of(value.strip_suffix(b".0").unwrap_or(value)) == Look::Integer
}

/// Returns the share of the answers that are yes, unless they are too few to tell.
fn share_of(answers: impl Iterator<Item = bool>) -> Option<f64> {
    let (yes, all) = answers.fold((0, 0), |(yes, all), answer| {
        (yes + usize::from(answer), all + 1)
    });
    (all >= 3).then(|| ratio(yes, all))
}
