//! What the fields of one log usually hold, for telling whether another log has the same fields.
//!
//! That a template fits shows little, since a URL or a user agent takes in a field that is added beside it.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::look::{Look, is_product, may_end_agent};
use super::sample::{SampleField, ratio};
use crate::model::Field;
use crate::parse::role::FieldRole;
use crate::parse::template::Template;
use crate::parse::template_parser::delimiter_beside;

/// The share of a field's values that may be unusual. One client's odd headers may fill much of a day.
const MOST_UNUSUAL: f64 = 0.1;
const MOST_UNUSUAL_HEADERS: f64 = 0.5;
/// Where some values hold the mark, as URLs hold commas, another day may have this many times as many.
const DAILY_SWING: f64 = 3.0;
/// However much that allows, a field that is added beside another is on every line.
const MOST_WITH_OTHER_PIECES: f64 = 0.95;

pub(super) struct UsualValues(Vec<UsualField>);

struct UsualField {
    key: String,
    role: Option<FieldRole>,
    is_always_present: bool,
    /// Whether it has no role, and too few values to have shown one.
    is_open: bool,
    /// Those of at least one value in fifty.
    looks: Vec<Look>,
    /// What parts it from its neighbours, unless it has quotes or a key.
    mark: Option<u8>,
    /// The commonest result of [`count_pieces`].
    pieces: usize,
    /// The share of the requests that have another number of pieces.
    other_pieces: f64,
}

impl UsualValues {
    /// `fields` has the values of those of the `requests` that fit `template` exactly.
    pub fn of(fields: &[SampleField], template: Option<&Template>, requests: usize) -> Self {
        let mark = |at: usize| {
            let template = template.filter(|it| !it.fields[at].quoted)?;
            Some(delimiter_beside(template, at).unwrap_or(b' '))
        };
        let usual = |(at, field)| UsualField::of(field, mark(at), requests);
        Self(fields.iter().enumerate().map(usual).collect())
    }

    pub fn count_roles(&self) -> usize {
        self.0.iter().filter_map(|it| it.role).count()
    }

    pub fn has_open_field(&self) -> bool {
        self.0.iter().any(|it| it.is_open)
    }

    /// Whether one line's `values` have something that could give an open field a role.
    pub fn fills_open_field(&self, values: &[Field<'_>]) -> bool {
        let mut open = self.0.iter().zip(values).filter(|it| it.0.is_open);
        open.any(|(_, value)| !matches!(Look::of(value), Look::Absent | Look::Other))
    }

    /// Whether `fields` lack no key that was always there, and each is like the one of its key.
    pub fn resemble(&self, fields: &[SampleField], requests: usize) -> bool {
        let is_there = |usual: &UsualField| fields.iter().any(|it| it.key == usual.key);
        let is_usual = |field: &SampleField| match self.0.iter().find(|it| it.key == field.key) {
            Some(usual) => usual.resembles(field, requests),
            None => field.presence() == 0.0,
        };
        let mut needed = self.0.iter().filter(|it| it.is_always_present);
        !fields.is_empty() && needed.all(is_there) && fields.iter().all(is_usual)
    }
}

impl UsualField {
    fn of(field: &SampleField, mark: Option<u8>, requests: usize) -> Self {
        let mut looks = field.looks.clone();
        looks.sort_unstable();
        looks.dedup();
        looks.retain(|look| field.share(|it| it == *look) >= 0.02);
        // Scanners send anything as a header.
        match field.role() {
            Some(FieldRole::Agent) => looks.extend([Look::Agent, Look::Other]),
            Some(FieldRole::Referrer) => looks.extend([Look::Link, Look::Host]),
            _ => {}
        }
        let mut counts = HashMap::<usize, usize>::default();
        count_pieces(field, mark).for_each(|it| *counts.entry(it).or_default() += 1);
        let commonest = counts.into_iter().map(|(it, count)| (count, it)).max();
        let (count, pieces) = commonest.unwrap_or_default();
        Self {
            key: field.key.clone(),
            role: field.role(),
            is_always_present: field.is_always_present(),
            is_open: field.is_open(),
            looks,
            mark,
            pieces,
            other_pieces: 1.0 - ratio(count, requests),
        }
    }

    fn resembles(&self, field: &SampleField, requests: usize) -> bool {
        let most = match self.role {
            Some(FieldRole::Agent | FieldRole::Referrer) => MOST_UNUSUAL_HEADERS,
            _ => MOST_UNUSUAL,
        };
        let alike = count_pieces(field, self.mark).filter(|it| *it == self.pieces);
        let allowed = (most + DAILY_SWING * self.other_pieces).min(MOST_WITH_OTHER_PIECES);
        1.0 - ratio(alike.count(), requests) <= allowed
            && field.share(|it| !self.looks.contains(&it)) <= most
    }
}

/// Counts the pieces between the marks in each value. A whole user agent is one, whatever its words.
fn count_pieces(field: &SampleField, mark: Option<u8>) -> impl Iterator<Item = usize> {
    let is_agent = field.role() == Some(FieldRole::Agent);
    field.values.iter().map(move |value| {
        // A value in quotes runs on to a later quote, if a field is added after it.
        let Some(mark) = mark else {
            return 1 + usize::from(value.contains(&b'"'));
        };
        let pieces = || value.split(|it| *it == mark);
        if !is_agent || !value.contains(&mark) {
            return pieces().count();
        }
        let first = pieces().next().and_then(|it| it.fields().next());
        let last = pieces().next_back().and_then(|it| it.fields().last());
        1 + usize::from(!first.is_some_and(is_product) || !last.is_some_and(may_end_agent))
    })
}
