//! Works out the template of lines of text.
//!
//! A few lines each propose a template in each way of splitting them. Every proposal is tried on a
//! small sample, and the one whose fields fill the most roles is run on the whole sample.

use std::cmp::Reverse;

use bstr::ByteSlice;

use super::last_referrer;
use super::look::{Look, is_product, mentions_browser};
use super::merged_fields::{loosened, with_whole_agent};
use super::optional_fields::{cut_agents, fields_in_last_agent};
use super::sample::SampleField;
use super::text_layout::{TextLayout, exact_parsers, with_roles};
use super::tokens::{self, SplitStyle};
use crate::parse::formats::FieldChoice;
use crate::parse::role::FieldRole;
use crate::parse::template::{FIELD_MARKS, Template};
use crate::parse::template_parser::{Fit, Matching, TemplateParser};
use crate::util::find;

/// How many lines propose templates, and on how many these are tried.
const SEEDS: usize = 8;
pub(super) const TRIAL_LINES: usize = 48;
/// How many proposals are given roles, of those that fit the most lines.
const FINALISTS: usize = 8;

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
    let template = template.with_ignored_fields(fields_in_last_agent(&layout.template, lines));
    let template = loosened(with_whole_agent(template, &layout), lines);
    let template = last_referrer::settled(template, lines);
    let layout = with_roles(template.clone(), lines, choices);
    let exact = exact_lines(&layout.template, lines);
    let of_exact = exact.map(|exact| with_roles(template, &exact, choices));
    let mut layout = (of_exact.filter(|it| it.amends(&layout))).unwrap_or(layout);
    layout.doubts.extend(cut_agents(&layout));
    (layout.doubts).extend(last_referrer::doubt(&layout.template, lines));
    Some(layout)
}

/// Returns `lines` without those that may have further fields, if there are some and enough are left.
/// Such a line puts its values in the wrong columns, which can hide a role or move the size.
pub(super) fn exact_lines<'a>(template: &Template, lines: &[&'a [u8]]) -> Option<Vec<&'a [u8]>> {
    let parser = TemplateParser::new(template, &[], Matching::Picky);
    let is_exact = |line: &&[u8]| parser.fit(line).is_some_and(|it| it != Fit::LongerAgent);
    let exact = Vec::from_iter(lines.iter().copied().filter(is_exact));
    (exact.len() < lines.len() && 5 * exact.len() >= 2 * lines.len()).then_some(exact)
}

/// Returns a better proposal from the lines that do not fit `template`, if those are the most. The few
/// lines of a trial may have an optional field more often than the file's do. A few are enough to show
/// that what was taken for padding is a field that is mostly empty.
fn of_most_lines(
    template: &Template,
    lines: &[&[u8]],
    styles: &[SplitStyle],
) -> Option<(Template, TextLayout)> {
    let parsers = exact_parsers(template);
    let (parsers, least) = match template.is_padded() {
        true => (&parsers[..1], 0),
        false => (&parsers[..], lines.len() / 2),
    };
    // A line that fills such a field may still fit, since a URL or a user agent takes its value in.
    let is_misfit = |line: &&[u8]| {
        template.is_padded() && !line.contains_str("  ")
            || parsers.iter().all(|it| it.fit(line).is_none())
    };
    let misfits = Vec::from_iter(lines.iter().copied().filter(is_misfit));
    if misfits.len() <= least {
        return None;
    }
    let other = best_proposal(&trial_lines(&misfits), styles)?;
    let score_of = |it: &Template| (score(&with_roles(it.clone(), lines, &[])), !it.is_padded());
    (score_of(&other.0) > score_of(template)).then_some(other)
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
    let has_dashes = |line: &&[u8]| line.find_iter(" - ").nth(2).is_some();
    styles.extend(lines.iter().any(has_dashes).then(|| SplitStyle {
        has_dashes_between: true,
        ..SplitStyle::default()
    }));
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
    fullest.sort_by_cached_key(|line| {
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
        // A space that lines up a column may pass for an empty field, and so move the method here.
        Some(FieldRole::Client) => {
            let is_client = |look: &&Look| look.is_address() || **look == Look::Host;
            4 * field.looks.iter().filter(is_client).count()
        }
        Some(role) => {
            let is_vital = matches!(role, FieldRole::Time | FieldRole::Status)
                || FieldRole::TARGETS.contains(&role);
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
/// has lost its end is Mozilla alone. One that has taken an empty value ends in a space.
fn is_whole_agent(value: &[u8]) -> bool {
    is_product(find::before(b' ', value)) && value != b"Mozilla/5.0" && !value.ends_with(b" ")
}
