//! A template of text with the values that its fields have in a sample, and the roles that these show.

use bstr::ByteSlice;

use super::look::Look;
use super::names::{NameWords, label_at_end};
use super::sample::SampleField;
use super::{Doubt, roles};
use crate::parse::formats::FieldChoice;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::template::{FieldContent, Template};
use crate::parse::template_parser::{Matching, TemplateParser};
use crate::util::{find, words};

pub(super) struct TextLayout {
    pub template: Template,
    /// One for each of the template's.
    pub fields: Vec<SampleField>,
    pub doubts: Vec<Doubt>,
}

impl TextLayout {
    /// Whether it has more roles than `other` or another size, and every other role in the same field.
    pub fn amends(&self, other: &Self) -> bool {
        let roles = || (self.fields.iter().zip(&other.fields)).map(|it| (it.0.role(), it.1.role()));
        let size = Some(FieldRole::Bytes);
        let moves_size = roles().any(|(own, its)| own == size && its != size)
            && roles().any(|(_, its)| its == size);
        let may_change = |role: Option<FieldRole>| {
            role.is_none_or(|it| moves_size && matches!(it, FieldRole::Bytes | FieldRole::Duration))
        };
        roles().all(|(own, its)| own == its || may_change(its))
            && roles().any(|(own, its)| own != its)
    }

    /// Returns the fields between the status and the next quote.
    fn after_status(&self) -> impl Iterator<Item = &SampleField> {
        let fields = self.fields.iter().zip(&self.template.fields);
        let after = fields
            .skip_while(|it| it.0.role() != Some(FieldRole::Status))
            .skip(1);
        after.take_while(|it| !it.1.quoted).map(|it| it.0)
    }

    /// Returns the client's field, if it is before the time and as varied as a site's visitors. A
    /// later one is a header, which a visitor can forge.
    pub fn visitors(&self) -> Option<&SampleField> {
        let mut start = (self.fields.iter()).take_while(|it| it.role() != Some(FieldRole::Time));
        start.find(|it| it.role() == Some(FieldRole::Client) && roles::has_visitors(it))
    }

    /// Returns the template with the roles that a combined reading has, which differs in `doubted`.
    pub fn as_combined(&self, doubted: &[FieldRole]) -> Template {
        let value = |role| FieldContent::Value(RoleBinding::new(role));
        let mut template = self.template.clone();
        for (field, sampled) in template.fields.iter_mut().zip(&self.fields) {
            let is_constant_address = sampled.mostly(Look::Address) && sampled.distinct() == 1;
            field.content = match field.role() {
                None if is_constant_address && doubted.contains(&FieldRole::Client) => {
                    value(FieldRole::Client)
                }
                Some(role) if !doubted.contains(&role) => continue,
                Some(FieldRole::Client) => value(FieldRole::Forwarded),
                Some(FieldRole::Host | FieldRole::Duration) => FieldContent::Anything,
                _ => continue,
            };
        }
        template
    }

    /// Returns the size, if it is not the first of several numbers after the status.
    pub fn later_size(&self) -> Option<&SampleField> {
        let mut later = self.after_status().skip(1);
        later.find(|it| it.role() == Some(FieldRole::Bytes) && self.has_second_size())
    }

    /// Returns the second of several numbers after the status, if none of the fields seems to be the size.
    pub fn second_number_without_size(&self) -> Option<&SampleField> {
        let has_size = (self.fields.iter()).any(|it| it.role() == Some(FieldRole::Bytes));
        let mut numbers = self.after_status().filter(|it| it.mostly(Look::Integer));
        numbers.nth(1).filter(|_| !has_size)
    }

    /// Returns the first field, if it holds the addresses of several upstreams and the client's is next.
    pub fn first_upstreams(&self) -> Option<&SampleField> {
        let [first, second, ..] = &self.fields[..] else {
            return None;
        };
        let are_upstreams =
            first.role().is_none() && first.distinct() > 1 && roles::is_upstream(first);
        (are_upstreams && second.role() == Some(FieldRole::Client)).then_some(first)
    }

    /// Whether the size is among several numbers that stand where the combined format has one.
    pub fn has_second_size(&self) -> bool {
        self.after_status()
            .any(|it| it.role() == Some(FieldRole::Bytes))
            && self
                .after_status()
                .filter(|it| it.mostly(Look::Integer))
                .count()
                > 1
    }
}

/// Returns the parsers for lines that have no further fields.
pub(super) fn exact_parsers(template: &Template) -> Vec<TemplateParser> {
    let parser = |matching: &Matching| TemplateParser::new(template, &[], *matching);
    Matching::INFERRED.iter().map(parser).collect()
}

/// Splits the lines by a template, and gives its fields their roles.
pub(super) fn with_roles(
    template: Template,
    lines: &[&[u8]],
    choices: &[FieldChoice],
) -> TextLayout {
    let mut fields = sample(&template, lines);
    TextLayout {
        doubts: assign_numbered(&mut fields, choices),
        template: with_bindings(template, &fields),
        fields,
    }
}

/// Gives the fields of a template the roles that the user has chosen, and those that their values show.
pub(super) fn assign_numbered(fields: &mut [SampleField], choices: &[FieldChoice]) -> Vec<Doubt> {
    for field in fields.iter_mut() {
        let choice = choices.iter().rfind(|it| it.key == field.key);
        field.binding = choice.map(|it| it.binding);
    }
    // A name may be meant for another file of the run, unless a number shows that this one is meant.
    let has_numbers = choices.iter().any(FieldChoice::is_numbered);
    let unknown = choices.iter().filter(|it| {
        let is_field = fields.iter().any(|field| field.key == it.key);
        has_numbers && !is_field && !it.denies_role() && it.binding.role != FieldRole::Line
    });
    let mut doubts = Vec::from_iter(unknown.map(|choice| Doubt {
        role: Some(choice.binding.role),
        text: format!(
            "--field names field {}, but the fields are 1 to {}.",
            words::excerpt(choice.key.as_bytes()),
            fields.len()
        ),
    }));
    let own = choices
        .iter()
        .filter(|it| it.is_numbered() || it.denies_role());
    let choices = Vec::from_iter(own.cloned());
    doubts.extend(roles::assign(fields, &choices));
    doubts
}

fn with_bindings(mut template: Template, fields: &[SampleField]) -> Template {
    for (field, sampled) in template.fields.iter_mut().zip(fields) {
        field.content = match (sampled.binding, field.role()) {
            (Some(binding), _) => FieldContent::Value(binding.ranked(0)),
            (None, Some(FieldRole::Request | FieldRole::Agent)) if !field.quoted => {
                FieldContent::Text
            }
            (None, Some(_)) => FieldContent::Anything,
            (None, None) if field.content == FieldContent::Number => FieldContent::Anything,
            (None, None) => continue,
        };
    }
    template
}

/// Returns each field's values in the lines that fit, and the words that stand beside it.
pub(super) fn sample(template: &Template, lines: &[&[u8]]) -> Vec<SampleField> {
    let parsers = exact_parsers(template);
    let mut columns = vec![Vec::new(); template.fields.len()];
    for values in lines
        .iter()
        .filter_map(|line| parsers.iter().find_map(|it| it.split(line)))
    {
        (columns.iter_mut().zip(values))
            .for_each(|(column, value)| column.push(value.into_owned()));
    }
    let mut fields = Vec::from_iter(
        columns
            .into_iter()
            .enumerate()
            .map(|(at, it)| SampleField::numbered(at, it)),
    );
    for at in 0..fields.len() {
        let before = at
            .checked_sub(1)
            .map_or(&template.start, |it| &template.fields[it].separator);
        let unit = (template.fields[at].separator == " ").then(|| {
            // In `200 bytes 512`, the word is the next number's label.
            let is_label = |word: &String| {
                word == "bytes"
                    && template.fields[at + 1].separator == " "
                    && fields
                        .get(at + 2)
                        .is_some_and(|it| it.mostly(Look::Integer))
            };
            unit_in(fields.get(at + 1)?).filter(|word| !is_label(word))
        });
        let word = at
            .checked_sub(1)
            .filter(|_| before == " ")
            .and_then(|it| label_in(&fields[it]));
        let name = [Some(label_at_end(before).into()), word, unit.flatten()]
            .into_iter()
            .flatten();
        let name = Vec::from_iter(name).join(" ");
        fields[at].words = NameWords::of(&name);
    }
    fields
}

/// Returns the word that all of a field's values start with.
fn constant_word(field: &SampleField) -> Option<String> {
    let word = find::before(b' ', field.present().next()?);
    let is_constant = field.has_share(1.0, |value| find::before(b' ', value) == word);
    let is_word = word
        .iter()
        .skip(1)
        .all(|it| it.is_ascii_lowercase() || *it == b'_');
    (is_constant && is_word).then(|| word.to_str_lossy().into_owned())
}

/// Returns the unit that a field holds, as in `195 msecs`.
fn unit_in(field: &SampleField) -> Option<String> {
    constant_word(field).filter(|word| {
        let name = NameWords::of(word);
        !word.contains('_') && (name.unit().is_some() || name.has("bytes"))
    })
}

/// Returns the label that a field holds, as in `request_time 0.025`.
fn label_in(field: &SampleField) -> Option<String> {
    let is_label =
        |word: &String| NameWords::of(word).has("time length size bytes client status duration");
    constant_word(field).filter(is_label)
}
