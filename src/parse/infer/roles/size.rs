//! Which number is the response's size.

use foldhash::{HashMap, HashSet};

use super::Assigner;
use super::numbers::{is_client_port, is_narrow};
use crate::parse::infer::look::{Look, usual_status};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::{SampleField, quantile, ratio};
use crate::parse::role::FieldRole;

/// The evidence from which a lone number is surely the size.
const SURE_SIZE: f64 = 2.0;
/// With less evidence than this, a number is surely not.
const NO_SIZE: f64 = -4.0;

/// A request, with the number that it has in one field.
struct Answer<'a> {
    url: &'a [u8],
    status: u16,
    number: f64,
}

impl Assigner<'_> {
    pub(super) fn size(&mut self) {
        let is_number = |field: &SampleField| match field.hint(FieldRole::Bytes) {
            Hint::For => field.has_share(0.8, is_whole_number),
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
        rivals.retain(|at| !self.fields[*at].agrees(1.0, taken, |a, b| a == b));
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
        let answers = self.answers(field);
        let served = Vec::from_iter(answers.iter().filter(|it| it.status == 200));
        let pages = evidence_of_pages(&served, field);
        // A number that is much the same whatever the answer is also the same for a page or an error.
        let (pages, errors) = match ignores_status(&answers) {
            true => (pages.min(0.0), -3.0),
            false => (pages, evidence_of_errors(&answers, served.len())),
        };
        let urls = self.target_field().map_or(0, SampleField::distinct);
        let largest = quantile(field.numbers().flatten(), 1.0).unwrap_or(0.0);
        // Every redirect and error may well have one small size.
        let served_urls = HashSet::from_iter(served.iter().map(|it| it.url)).len();
        let spread = match (urls, field.distinct()) {
            (..3, _) => 0.0,
            (_, 1) if served_urls < 3 && (50.0..1500.0).contains(&largest) => 0.0,
            (_, 1) => -5.0,
            _ if largest < 50.0 => -5.0,
            _ if errors > 0.0 => 0.0,
            _ if is_narrow(field) && largest < 10_000.0 => -3.0,
            _ if is_client_port(field) => -2.0,
            _ => 0.0,
        };
        let name = f64::from(field.words.has("body"));
        place + spread + name + pages + errors + self.evidence_of_statuses(field)
    }

    fn statuses(&self) -> Vec<Option<u16>> {
        let values = self
            .holder(FieldRole::Status)
            .into_iter()
            .flat_map(|it| &it.values);
        values.map(|value| usual_status(value)).collect()
    }

    /// A page has kilobytes, a redirect is small, and a 304 has no body at all.
    fn evidence_of_statuses(&self, field: &SampleField) -> f64 {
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

    /// Returns the requests that have a status, and a number in `field`.
    fn answers(&self, field: &SampleField) -> Vec<Answer<'_>> {
        let urls = self.target_field().into_iter().flat_map(|it| &it.values);
        let rows = urls.zip(self.statuses()).zip(field.numbers());
        let answers = rows.filter_map(|((url, status), number)| {
            let (status, number) = status.zip(number)?;
            Some(Answer {
                url,
                status,
                number,
            })
        });
        answers.collect()
    }
}

/// Whether answers with different statuses have like numbers, as they have like ports or process ids.
fn ignores_status(answers: &[Answer<'_>]) -> bool {
    // Two error pages may differ in only a few words.
    let changes = answers
        .windows(2)
        .filter(|it| (it[0].status == 200) != (it[1].status == 200));
    let near = changes.map(|it| it[0].number > 0.0 && is_near(it[0].number, it[1].number));
    let mut last = HashMap::default();
    let shared = (answers.iter().filter(|it| it.number > 0.0))
        .filter_map(|it| Some(last.insert(it.number.to_bits(), it.status)? != it.status));
    let median = |is_page: bool| {
        let kind = answers.iter().filter(|it| (it.status == 200) == is_page);
        quantile(kind.map(|it| it.number), 0.5).unwrap_or(0.0)
    };
    // A site may have one short text for all its errors and redirects.
    let has_one_short_text = median(true) >= 5000.0 && (50.0..1000.0).contains(&median(false));
    share_of(near) >= Some(0.3) || share_of(shared) >= Some(0.2) && !has_one_short_text
}

/// An error's page has one size whatever the URL. On a small site, errors and redirects are most of
/// the requests.
fn evidence_of_errors(answers: &[Answer<'_>], served: usize) -> f64 {
    let mut last = HashMap::default();
    let errors = answers
        .iter()
        .filter(|it| it.status > 300 && it.status != 304);
    let alike = errors.filter_map(|error| {
        let earlier = last.insert(error.status, error)?;
        // A themed page names the URL. A request's length is smaller, and would pass for near.
        let is_alike = earlier.number == error.number
            || error.number >= 2000.0 && is_near(earlier.number, error.number);
        (earlier.url != error.url).then_some(is_alike)
    });
    match share_of(alike) {
        // Without pages to differ from, a constant would do as well.
        Some(0.5..) if served < 2 => 1.0,
        Some(0.5..) => 3.0,
        Some(..0.15) => -1.0,
        _ => 0.0,
    }
}

/// A page is much the same size each time, while its response time is not. Two pages differ in
/// size, while their client's port or region does not.
fn evidence_of_pages(served: &[&Answer<'_>], field: &SampleField) -> f64 {
    let mut last = HashMap::default();
    let repeats =
        (served.iter()).filter_map(|it| Some(is_near(last.insert(it.url, it.number)?, it.number)));
    let others = served.windows(2).filter(|it| it[0].url != it[1].url);
    match (
        share_of(repeats),
        share_of(others.map(|it| it[0].number == it[1].number)),
    ) {
        (_, Some(0.3..)) => -2.0,
        (Some(0.6..), _) if field.distinct() >= 3 => 3.0,
        (Some(..0.15), _) => -2.0,
        _ => 0.0,
    }
}

fn is_near(earlier: f64, later: f64) -> bool {
    (earlier - later).abs() <= later / 50.0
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
