//! Works out the template of lines of text.
//!
//! A few lines each propose a template in each way of splitting them. Every proposal is tried on a
//! small sample, and the one whose fields fill the most roles is run on the whole sample.

use std::cmp::Reverse;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::look::{Look, is_product, mentions_browser};
use super::merged_fields::{loosened, with_whole_agent};
use super::names::{NameWords, label_at_end};
use super::sample::SampleField;
use super::tokens::{self, SplitStyle};
use super::{Doubt, roles};
use crate::parse::formats::FieldChoice;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::template::{FieldContent, Template};
use crate::parse::template_parser::{FIELD_MARKS, Fit, Matching, TemplateParser};
use crate::util::words;

/// How many lines propose templates, and on how many these are tried.
const SEEDS: usize = 8;
pub(super) const TRIAL_LINES: usize = 48;
/// How many proposals are given roles, of those that fit the most lines.
const FINALISTS: usize = 8;
/// At how many of a user agent's separators its real end is looked for.
const MAX_MARKS: usize = 20;

pub(super) struct TextLayout {
    pub template: Template,
    /// One for each of the template's.
    pub fields: Vec<SampleField>,
    pub doubts: Vec<Doubt>,
}

impl TextLayout {
    /// Whether it has every role of `other` in the same field, and more.
    fn adds_roles_to(&self, other: &Self) -> bool {
        let roles = || (self.fields.iter().zip(&other.fields)).map(|it| (it.0.role(), it.1.role()));
        roles().all(|(own, its)| own == its || its.is_none())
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

    pub fn has_size_after_status(&self) -> bool {
        self.after_status()
            .next()
            .is_some_and(|it| it.role() == Some(FieldRole::Bytes))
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

/// Returns the best layout, which may still lack a role that a log needs.
pub(super) fn infer(lines: &[&[u8]], choices: &[FieldChoice]) -> Option<TextLayout> {
    let trial = trial_lines(lines);
    let styles = styles(&trial);
    let mut best = best_proposal(&trial, &styles);
    let has_status =
        |fields: &[SampleField]| fields.iter().any(|it| it.role() == Some(FieldRole::Status));
    if !best.as_ref().is_some_and(|(_, it)| has_status(&it.fields)) {
        let finer = styles.iter().map(|style| SplitStyle {
            splits_words: true,
            has_whole_cells: false,
            ..style.clone()
        });
        let finer = best_proposal(&trial, &Vec::from_iter(finer));
        best = finer.filter(|(_, it)| has_status(&it.fields)).or(best);
    }
    let (template, layout) = best?;
    let (template, layout) = of_most_lines(&template, lines, &styles).unwrap_or((template, layout));
    let (template, layout) =
        with_fields_after_agent(&layout, lines, &styles).unwrap_or((template, layout));
    let template = loosened(with_whole_agent(template, &layout), lines);
    let layout = with_roles(template.clone(), lines, choices);
    let exact = exact_lines(&layout.template, lines);
    let of_exact = exact.map(|exact| with_roles(template, &exact, choices));
    Some(
        of_exact
            .filter(|it| it.adds_roles_to(&layout))
            .unwrap_or(layout),
    )
}

/// Returns `lines` without those that may have further fields, if there are some and enough are left.
/// Such a line puts its values in the wrong columns, which can hide a role.
pub(super) fn exact_lines<'a>(template: &Template, lines: &[&'a [u8]]) -> Option<Vec<&'a [u8]>> {
    let parser = TemplateParser::new(template, &[], Matching::Picky);
    let is_exact = |line: &&[u8]| parser.fit(line).is_some_and(|it| it != Fit::LongerAgent);
    let exact = Vec::from_iter(lines.iter().copied().filter(is_exact));
    (exact.len() < lines.len() && 5 * exact.len() >= 2 * lines.len()).then_some(exact)
}

/// Returns a better proposal from the lines that do not fit `template`, if those are the most. The few
/// lines of a trial may have an optional field more often than the file's do.
fn of_most_lines(
    template: &Template,
    lines: &[&[u8]],
    styles: &[SplitStyle],
) -> Option<(Template, TextLayout)> {
    let parsers = exact_parsers(template);
    let is_misfit = |line: &&[u8]| parsers.iter().all(|it| it.fit(line).is_none());
    let misfits = Vec::from_iter(lines.iter().copied().filter(is_misfit));
    if 2 * misfits.len() <= lines.len() {
        return None;
    }
    let other = best_proposal(&trial_lines(&misfits), styles)?;
    let score_of = |template: &Template| score(&with_roles(template.clone(), lines, &[]));
    (score_of(&other.0) > score_of(template)).then_some(other)
}

/// Returns a longer proposal, if `layout` ends in a user agent that has taken in a further field on most
/// lines. The lines without that field show where the user agent ends.
fn with_fields_after_agent(
    layout: &TextLayout,
    lines: &[&[u8]],
    styles: &[SplitStyle],
) -> Option<(Template, TextLayout)> {
    let [.., before, last] = &layout.template.fields[..] else {
        return None;
    };
    let mark = before.separator.trim_matches([' ', '"', ']']);
    if last.role() != Some(FieldRole::Agent) || last.quoted || mark.is_empty() {
        return None;
    }
    let parser = TemplateParser::new(&layout.template, &[], Matching::Picky);
    let with_agent = |line| Some((line, parser.split(line)?.pop()?));
    let rows = Vec::from_iter(lines.iter().copied().filter_map(with_agent));
    let agents = HashSet::from_iter(rows.iter().map(|(_, agent)| &**agent));
    let has_more = |agent: &[u8]| {
        let mut marks = agent.find_iter(mark).take(MAX_MARKS);
        marks.any(|at| agents.contains(agent[..at].trim_ascii_end()))
    };
    let longer = Vec::from_iter(rows.iter().filter(|it| has_more(&it.1)).map(|it| it.0));
    let found =
        (2 * longer.len() > lines.len()).then(|| best_proposal(&trial_lines(&longer), styles));
    found?.filter(|(it, _)| it.fields.len() > layout.fields.len())
}

/// Returns lines from all over. Only a browser's show where a user agent with spaces stands, so some
/// of those are among them, however rare they are.
fn trial_lines<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut trial = spread(lines, TRIAL_LINES);
    if trial.iter().filter(|it| mentions_browser(it)).count() < SEEDS {
        let is_missed = |line: &&[u8]| mentions_browser(line) && !trial.contains(line);
        let missed = Vec::from_iter(lines.iter().copied().filter(is_missed));
        trial.extend(spread(&missed, SEEDS));
    }
    trial
}

/// Returns at most `count` lines from all over. A fixed step could keep meeting a regular visitor.
pub(super) fn spread<T: Copy>(lines: &[T], count: usize) -> Vec<T> {
    let step = lines.len().div_ceil(count).max(1);
    // Multiples of the golden ratio fall evenly, and have no period.
    let place =
        |at: usize, length: usize| ((at as f64 * 0.618_034).fract() * length as f64) as usize;
    let parts = lines.chunks(step).enumerate();
    Vec::from_iter(parts.map(|(at, part)| part[place(at, part.len())]))
}

/// Returns the ways of splitting that are worth trying, the simplest first.
fn styles(lines: &[&[u8]]) -> Vec<SplitStyle> {
    let is_usual = |mark: &u8| {
        // One comma is more likely in a time or a list.
        let least = if *mark == b',' { 2 } else { 1 };
        let having = lines
            .iter()
            .filter(|line| outside_quotes(line).filter(|byte| byte == mark).count() >= least);
        10 * having.count() >= 8 * lines.len()
    };
    let marks = Vec::from_iter(FIELD_MARKS.iter().copied().filter(is_usual));
    let with = |delimiters: &[u8], has_whole_cells| SplitStyle {
        delimiters: delimiters.into(),
        has_whole_cells,
        ..SplitStyle::default()
    };
    let mut styles = Vec::from_iter(
        marks
            .iter()
            .flat_map(|mark| [with(&[*mark], true), with(&[*mark], false)]),
    );
    styles.extend((marks.len() > 1).then(|| with(&marks, false)));
    styles.push(with(&[], false));
    if lines
        .iter()
        .any(|line| outside_quotes(line).collect::<Vec<_>>().contains_str("  "))
    {
        let padded = styles.iter().map(|style| SplitStyle {
            is_padded: true,
            ..style.clone()
        });
        styles.extend(Vec::from_iter(padded));
    }
    styles
}

/// Returns the bytes that are in neither quotes nor round brackets, and those marks themselves.
fn outside_quotes(line: &[u8]) -> impl Iterator<Item = u8> {
    let mut closer = None;
    line.iter().copied().filter(move |byte| {
        let was_outside = closer.is_none();
        closer = match (closer, byte) {
            (None, b'"') => Some(b'"'),
            (None, b'(') => Some(b')'),
            _ => closer.filter(|closer| closer != byte),
        };
        was_outside
    })
}

/// Returns the proposal as it was made, and with its roles.
fn best_proposal(lines: &[&[u8]], styles: &[SplitStyle]) -> Option<(Template, TextLayout)> {
    let is_label = |text: &[u8]| {
        10 * lines.iter().filter(|it| it.contains_str(text)).count() >= 9 * lines.len()
    };
    let mut proposals = Vec::<Template>::new();
    for (style, seed) in styles
        .iter()
        .flat_map(|style| seeds(lines).into_iter().map(move |seed| (style, seed)))
    {
        let is_new =
            |template: &Template| template.fields.len() >= 3 && !proposals.contains(template);
        proposals.extend(tokens::propose(seed, style, &is_label).filter(is_new));
    }
    proposals.sort_by_cached_key(|template| {
        let kinds = template
            .fields
            .iter()
            .filter(|it| it.role().is_some() || it.is_time());
        Reverse(
            fitting(template, lines).count()
                * (kinds.count().min(4) + template.fields.len().min(8)),
        )
    });
    let finalists = proposals.into_iter().take(FINALISTS);
    let layouts = finalists.map(|template| (template.clone(), with_roles(template, lines, &[])));
    layouts.min_by_key(|(template, layout)| (Reverse(score(layout)), template.fields.len()))
}

/// Returns lines from all over the sample, and first those that seem to have every value.
fn seeds<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut fullest = lines.to_vec();
    fullest.sort_by_key(|line| {
        (
            !mentions_browser(line),
            !line.contains_str("://"),
            line.find_iter("-").count(),
        )
    });
    fullest.truncate(SEEDS / 2);
    fullest.extend(spread(lines, SEEDS / 2));
    fullest
}

/// Returns the parsers for lines that have no further fields.
pub(super) fn exact_parsers(template: &Template) -> Vec<TemplateParser> {
    let parser = |matching: &Matching| TemplateParser::new(template, &[], *matching);
    Matching::INFERRED.iter().map(parser).collect()
}

/// Returns the lines that fit a template as it stands.
fn fitting<'a>(template: &Template, lines: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    let parser = TemplateParser::new(template, &[], Matching::Picky);
    (lines.iter().copied()).filter(move |line| parser.fit(line).is_some())
}

/// Counts the values that fill a role and look like it.
fn score(layout: &TextLayout) -> usize {
    let fitting = |field: &SampleField| match field.role() {
        None => 0,
        Some(FieldRole::Agent) => 4 * field.present().filter(|it| is_whole_agent(it)).count(),
        Some(FieldRole::Date) => 0,
        Some(role) => {
            let is_vital = matches!(
                role,
                FieldRole::Time | FieldRole::Status | FieldRole::Client
            ) || FieldRole::TARGETS.contains(&role);
            let known = field
                .looks
                .iter()
                .filter(|look| !matches!(look, Look::Absent | Look::Other));
            known.count() * if is_vital { 4 } else { 1 }
        }
    };
    // A method that stands apart is no more than a request that holds it.
    let fields = layout
        .fields
        .iter()
        .filter(|it| it.role() != Some(FieldRole::Method));
    fields.map(fitting).sum()
}

/// A user agent that has taken a neighbour's value no longer starts with a product, and one that
/// has lost its end is Mozilla alone.
fn is_whole_agent(value: &[u8]) -> bool {
    value.split_str(" ").next().is_some_and(is_product) && value != b"Mozilla/5.0"
}

/// Splits the lines by a template, and gives its fields their roles.
pub(super) fn with_roles(
    template: Template,
    lines: &[&[u8]],
    choices: &[FieldChoice],
) -> TextLayout {
    let mut fields = sample(&template, lines);
    for choice in choices {
        if let Some(field) = fields.iter_mut().find(|field| field.key == choice.key) {
            field.binding = Some(choice.binding);
        }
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
    doubts.extend(roles::assign(&mut fields, &choices));
    TextLayout {
        doubts,
        template: with_bindings(template, &fields),
        fields,
    }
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
    let word = field.present().next()?.split_str(" ").next()?;
    let is_constant = field.share_where(|value| value.split_str(" ").next() == Some(word)) == 1.0;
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
