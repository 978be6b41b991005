//! Gives roles to the extra fields of combined lines, where only a sample shows what they mean.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::sample::SampleField;
use super::{Doubt, roles};
use crate::model::Request;
use crate::parse::combined::{ExtraField, ExtraKey, ExtraRole};
use crate::parse::formats::FieldChoice;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{self, DurationUnit};
use crate::parse::{describe, restore};
use crate::report::formats::FieldDescription;

/// Later extra fields of a line are passed over.
const MAX_FIELDS: usize = 100;

/// Combined lines, each as it was read and with its extra fields.
#[derive(Default)]
pub(in crate::parse) struct ExtrasSample {
    requests: Vec<Request<'static>>,
    extras: Vec<Vec<ExtraField<'static>>>,
}

impl ExtrasSample {
    pub fn push(&mut self, request: Request<'_>, mut extras: Vec<ExtraField<'static>>) {
        extras.truncate(MAX_FIELDS);
        self.requests.push(request.into_owned());
        self.extras.push(extras);
    }

    /// Returns the roles that the user has chosen, and those that the lines lack and a field surely has.
    pub fn roles(&self, choices: &[FieldChoice]) -> (Vec<ExtraRole>, Vec<Doubt>) {
        let (keys, mut fields): (Vec<_>, Vec<_>) = self.fields().into_iter().unzip();
        if keys.is_empty() && (choices.is_empty() || self.requests.is_empty()) {
            return Default::default();
        }
        let (mut found, mut doubts, mut applied) = (Vec::new(), Vec::new(), Vec::new());
        for choice in choices {
            let binding = choice.binding;
            match fields.iter_mut().find(|field| field.key == choice.key) {
                Some(field) if ExtraRole::POSSIBLE.contains(&binding.role) => {
                    field.binding = Some(binding)
                }
                Some(field) => doubts.push(misplaced_choice(field, binding)),
                None if choice.key == FieldChoice::NO_KEY => {
                    let is_guessed = ExtraRole::KNOWN_BY_LOOK.contains(&binding.role);
                    found.extend(is_guessed.then_some(ExtraRole { key: None, binding }));
                    applied.push(choice.clone());
                }
                // It is meant for another of the run's files.
                None => {}
            }
        }
        fields.extend(self.own_fields());
        doubts.extend(roles::assign_extras(&mut fields, &applied));
        found.extend(keys.into_iter().zip(fields).filter_map(|(key, field)| {
            let (key, binding) = (Some(key), field.binding?);
            Some(ExtraRole { key, binding })
        }));
        (found, doubts)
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
        let mut label_counts = HashMap::<&[u8], usize>::default();
        for (label, _) in self.extras.iter().flatten().filter_map(|it| it.labelled()) {
            *label_counts.entry(label).or_default() += 1;
        }
        let is_usual = |label: &[u8]| 2 * label_counts[label] > self.extras.len();
        let mut columns = IndexMap::<ExtraKey, Vec<Vec<u8>>>::new();
        for (line, extras) in self.extras.iter().enumerate() {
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
            let field = match key {
                ExtraKey::Label(_) => SampleField::keyed(key.to_string(), values),
                ExtraKey::Place(place) => SampleField {
                    key: key.to_string(),
                    ..SampleField::numbered(place, values)
                },
            };
            (key, field)
        };
        columns.into_iter().map(field).collect()
    }

    /// Returns the values that the requests have already, by role.
    fn own_fields(&self) -> impl Iterator<Item = SampleField> {
        let roles = [
            FieldRole::Client,
            FieldRole::Forwarded,
            FieldRole::Host,
            FieldRole::Url,
            FieldRole::Referrer,
            FieldRole::Duration,
        ];
        roles.into_iter().map(|role| {
            let values = self.requests.iter().map(|it| describe::value(it, role));
            SampleField {
                binding: Some(RoleBinding::new(role)),
                ..SampleField::keyed(role.noun().into(), values.collect())
            }
        })
    }

    /// Returns the role in which the requests have a field's values.
    fn role_of(&self, field: &SampleField) -> Option<FieldRole> {
        let is_host = |value: &[u8], it: &Request<'_>| restore::host(value.into()) == it.host;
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
                    it.duration.is_some() && values::duration(value, *unit) == it.duration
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

fn misplaced_choice(field: &SampleField, binding: RoleBinding) -> Doubt {
    Doubt {
        role: Some(binding.role),
        text: format!(
            "--field gives {} the role {}, which has its own place in a combined line. To read it from there, give --log-format.",
            field.name(),
            binding.name()
        ),
    }
}
