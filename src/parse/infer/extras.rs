//! Gives roles to the extra fields of combined lines, where only a sample shows what they mean.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::roles::extras::{Certainty, Proposal, ReadValues, propose};
use super::sample::SampleField;
use super::{Doubt, roles};
use crate::model::{Micros, Request};
use crate::parse::combined::{ExtraKey, ExtraRole, LineExtras, response_time};
use crate::parse::formats::{FieldChoice, FormatSettings};
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{self, DurationUnit};
use crate::parse::{describe, restore};
use crate::report::formats::FieldDescription;
use crate::util::words;

/// nginx times its upstreams with a coarser clock, so a part may seem this much longer than the whole.
const CLOCK_TICK: Micros = Micros(4000);

/// Combined lines, each as it was read and with its extra fields.
#[derive(Default)]
pub(in crate::parse) struct ExtrasSample {
    requests: Vec<Request<'static>>,
    extras: Vec<LineExtras>,
}

impl ExtrasSample {
    pub fn push(&mut self, request: Request<'_>, extras: LineExtras) {
        self.requests.push(request.into_owned());
        self.extras.push(extras);
    }

    pub fn has_fields(&self) -> bool {
        self.extras.iter().any(|it| it.fields().next().is_some())
    }

    /// Returns the roles that the user has chosen and, unless the format is pinned, those that the
    /// values show.
    pub fn roles(&self, settings: &FormatSettings) -> FoundRoles {
        let (keys, mut fields): (Vec<_>, Vec<_>) = self.fields().into_iter().unzip();
        let mut found = FoundRoles::default();
        for choice in settings.fields.iter().filter(|_| !self.requests.is_empty()) {
            found.apply(choice, &keys, &mut fields);
        }
        if keys.is_empty() || settings.format.is_some() {
            return found;
        }
        for proposal in propose(&fields, &self.read_values(&fields)) {
            let Proposal {
                field,
                binding,
                certainty,
            } = proposal;
            if found.has(binding.role) {
                continue;
            }
            found.doubts.extend(match certainty {
                Certainty::Sure => None,
                Certainty::Likely => Some(roles::guessed(field, binding)),
                Certainty::Possible => Some(roles::unread_in_combined(field, binding)),
            });
            if certainty != Certainty::Possible {
                let key = keys
                    .iter()
                    .find(|key| key.to_string() == field.key)
                    .cloned();
                found.roles.push(ExtraRole { key, binding });
            }
        }
        if !found.has(FieldRole::Duration) {
            found.doubts.extend(self.longer_time(&fields));
        }
        found
    }

    /// The first response time of a line is read. But the request's includes its upstream's, so it is
    /// the wrong one if a later one is often longer.
    fn longer_time(&self, fields: &[SampleField]) -> Option<Doubt> {
        let unnamed = Vec::from_iter(fields.iter().filter(|it| !it.is_keyed));
        let time = |field: &SampleField, line: usize| response_time(&field.values[line]);
        let has_several =
            |line: &usize| unnamed.iter().filter_map(|it| time(it, *line)).count() > 1;
        let lines = Vec::from_iter((0..self.requests.len()).filter(has_several));
        let is_often_longer = |field: &&&SampleField| {
            let is_longer = |line: &&usize| {
                let times = time(field, **line).zip(self.requests[**line].duration);
                times.is_some_and(|(own, taken)| own.0.saturating_sub(taken.0) > CLOCK_TICK.0)
            };
            20 * lines.iter().filter(is_longer).count() > lines.len()
        };
        let longer = unnamed.iter().rfind(is_often_longer)?;
        let flag = roles::flag(RoleBinding::duration(DurationUnit::Seconds), &longer.key);
        Some(Doubt {
            role: Some(FieldRole::Duration),
            text: format!(
                "lines have several response times. The first was read, though {} is longer. Give {flag} for that one, or --log-format combined for the first.",
                longer.name()
            ),
        })
    }

    /// Describes each extra field. `roles` are those with which the lines were read.
    pub fn describe(&self, roles: &[ExtraRole]) -> Vec<FieldDescription> {
        let mut shown = Vec::from_iter(roles.iter().map(|it| it.binding.role));
        let describe = |(key, field): (ExtraKey, SampleField)| {
            let given = roles.iter().find(|it| it.key.as_ref() == Some(&key));
            // Of fields with the same values, the first was read.
            let read = self.role_of(&field).filter(|role| !shown.contains(role));
            shown.extend(read);
            let binding = given.map(|it| it.binding);
            let binding = binding.or_else(|| Some(self.binding_as(read?, &field)));
            describe::field(Some(&field.key), binding, field.present())
        };
        self.fields().into_iter().map(describe).collect()
    }

    /// Returns a field for each label that most lines have, and for each other place.
    fn fields(&self) -> IndexMap<ExtraKey, SampleField> {
        let lines = Vec::from_iter(self.extras.iter().map(|it| Vec::from_iter(it.fields())));
        let mut label_counts = HashMap::<&[u8], usize>::default();
        for (label, _) in lines.iter().flatten().filter_map(|it| it.labelled()) {
            *label_counts.entry(label).or_default() += 1;
        }
        let is_usual = |label: &[u8]| 2 * label_counts[label] > self.extras.len();
        let mut columns = IndexMap::<ExtraKey, Vec<Vec<u8>>>::new();
        for (line, extras) in lines.iter().enumerate() {
            for (place, extra) in extras.iter().enumerate() {
                let (key, value) = match extra.labelled().filter(|(label, _)| is_usual(label)) {
                    Some((label, value)) => (ExtraKey::Label(label.into()), value),
                    None => (ExtraKey::Place(place), extra.whole()),
                };
                let empty = || vec![Vec::new(); self.extras.len()];
                columns.entry(key).or_insert_with(empty)[line] = value.into_owned();
            }
        }
        let field = |(key, values): (ExtraKey, _)| {
            let mut field = match key {
                ExtraKey::Label(_) => SampleField::keyed(key.to_string(), values),
                ExtraKey::Place(place) => SampleField::numbered(place, values),
            };
            field.key = key.to_string();
            (key, field)
        };
        columns.into_iter().map(field).collect()
    }

    fn read_values(&self, extras: &[SampleField]) -> ReadValues {
        let values = |role| {
            let values = self.requests.iter().map(|it| describe::value(it, role));
            SampleField::numbered(0, values.collect())
        };
        let lone_numbers = self.extras.iter().filter(|it| it.ends_in_lone_number);
        ReadValues {
            peers: values(FieldRole::Client),
            chains: values(FieldRole::Forwarded),
            hosts: values(FieldRole::Host),
            urls: values(FieldRole::Url),
            statuses: values(FieldRole::Status),
            sizes: values(FieldRole::Bytes),
            referrers: values(FieldRole::Referrer),
            agents: values(FieldRole::Agent),
            durations: values(FieldRole::Duration),
            is_host_extra: (extras.iter())
                .any(|it| !it.is_keyed && self.role_of(it) == Some(FieldRole::Host)),
            has_lone_number: 2 * lone_numbers.count() > self.requests.len(),
        }
    }

    /// Returns the role in which the requests have a field's values.
    fn role_of(&self, field: &SampleField) -> Option<FieldRole> {
        let is_host = |value: &[u8], it: &Request<'_>| *restore::host(value) == *it.host;
        if self.unit_of(field).is_some() {
            Some(FieldRole::Duration)
        } else if self.mostly_agrees(field, is_host) {
            Some(FieldRole::Host)
        } else {
            self.mostly_agrees(field, |value, it| *value == *it.forwarded)
                .then_some(FieldRole::Forwarded)
        }
    }

    fn binding_as(&self, role: FieldRole, field: &SampleField) -> RoleBinding {
        let unit = self.unit_of(field);
        unit.map_or(RoleBinding::new(role), RoleBinding::duration)
    }

    /// Returns the unit in which a field's values are the requests' response times.
    fn unit_of(&self, field: &SampleField) -> Option<DurationUnit> {
        use DurationUnit::{Microseconds, Milliseconds, Seconds};
        [Seconds, Milliseconds, Microseconds]
            .into_iter()
            .find(|unit| {
                self.mostly_agrees(field, |value, it| {
                    let time = values::duration(value, *unit).or_else(|| response_time(value));
                    time.is_some() && time == it.duration
                })
            })
    }

    /// Whether nine in ten of a field's values pass a test with their request.
    fn mostly_agrees(
        &self,
        field: &SampleField,
        test: impl Fn(&[u8], &Request<'_>) -> bool,
    ) -> bool {
        let pairs = field.values.iter().zip(&self.requests);
        let present = pairs.filter(|(value, _)| !values::present(value).is_empty());
        let agreeing = present.clone().filter(|(value, it)| test(value, it));
        10 * agreeing.count() > 9 * present.count()
    }
}

/// What is made of a log's extra fields.
#[derive(Default)]
pub(in crate::parse) struct FoundRoles {
    pub roles: Vec<ExtraRole>,
    pub doubts: Vec<Doubt>,
}

impl FoundRoles {
    pub fn has(&self, role: FieldRole) -> bool {
        self.roles.iter().any(|it| it.binding.role == role)
    }

    /// `keys` are those of `fields`.
    fn apply(&mut self, choice: &FieldChoice, keys: &[ExtraKey], fields: &mut [SampleField]) {
        let binding = choice.binding;
        let mut doubt = |text| self.doubts.push(Doubt { role: None, text });
        let is_possible = ExtraRole::POSSIBLE.contains(&binding.role);
        match fields.iter().position(|field| field.key == choice.key) {
            Some(at) if is_possible => {
                fields[at].binding = Some(binding);
                let key = Some(keys[at].clone());
                self.roles.push(ExtraRole { key, binding });
            }
            Some(at) => doubt(format!(
                "--field gives {} the role {}, which has its own place in a combined line. To read it from there, give --log-format.",
                fields[at].name(),
                binding.name()
            )),
            None if choice.denies_role() && is_possible => {
                self.roles.push(ExtraRole { key: None, binding });
            }
            None if choice.denies_role() => doubt(format!(
                "--field {}=- has no effect on a combined line. To leave that role out, give --log-format.",
                binding.name()
            )),
            None if keys.is_empty() || choice.is_numbered() => {}
            None => doubt(format!(
                "--field names {}, which the first lines do not have. `botlog formats` with the same logs shows their fields.",
                words::excerpt(choice.key.as_bytes())
            )),
        }
    }
}
