//! Warns of values that are left empty between spaces. Only the number of spaces shows them, and those
//! at a line's ends are trimmed, so the other values may slip into the wrong fields.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::Doubt;
use super::lines::{BlankEnds, Sample};
use super::look::may_hold_request;
use super::optional_fields::ADVICE;
use super::text::spread;
use super::text_layout::exact_parsers;
use crate::model::Field;
use crate::parse::LogLayout;
use crate::parse::sample_stats::SAMPLE_REQUESTS;
use crate::parse::template::Template;
use crate::parse::template_parser::{Fit, delimiter_beside};

/// More spaces in a row than empty values leave are there to line up columns.
const PADDING: &str = "    ";
/// How many of a line's words are looked at for padding.
const MAX_COLUMNS: usize = 16;

/// Returns a doubt if the lines of `sample` have spaces that no empty field of their template accounts for.
pub(in crate::parse) fn unplaced_empty_values(
    layout: &LogLayout<'_>,
    sample: &[u8],
) -> Option<Doubt> {
    let template = layout.inference.used_template()?;
    let inner = Sample(spread(&Sample::first(sample).0, SAMPLE_REQUESTS)).inside(layout);
    let ends = inner.blank_ends.iter().copied();
    let mut lines = Vec::from_iter(inner.all().into_iter().zip(ends));
    let only_spaces = (0..template.fields.len()).all(|at| delimiter_beside(template, at).is_none());
    let gaps = |text: &[u8]| if only_spaces { count_gaps(text) } else { 0 };
    // No client can put a space at a line's start, so one such line is enough.
    let starts_differ = |lines: &[(&[u8], BlankEnds)]| {
        only_spaces && lines.iter().any(|it| it.1.start != lines[0].1.start)
    };
    if !starts_differ(&lines) && !varies(lines.iter().map(|(line, ends)| (gaps(line), *ends))) {
        return None;
    }
    lines.retain(|(line, _)| may_hold_request(line));
    let parsers = exact_parsers(template);
    // Values of like lengths may pass for a padded column, but then stretch a URL.
    let misfits = lines
        .iter()
        .filter(|it| parsers[0].fit(it.0) != Some(Fit::Clear));
    if 50 * misfits.count() < lines.len() && is_aligned(&inner.all()) {
        return None;
    }
    let unplaced = lines.iter().map(|(line, ends)| {
        let values = parsers.iter().find_map(|it| it.split(line));
        count_unplaced(template, &values.unwrap_or_default(), gaps(line), *ends)
    });
    (starts_differ(&lines) || varies(unplaced)).then(|| Doubt {
        role: None,
        text: format!(
            "some lines seem to have an empty value beside a space, so any of their values may have been read in the wrong field. {ADVICE}"
        ),
    })
}

/// Whether the further spaces in `lines` are there to line up columns.
fn is_aligned(lines: &[&[u8]]) -> bool {
    let rows = Vec::from_iter(lines.iter().map(|line| spaced_words(line)));
    let column = |at: usize| Vec::from_iter(rows.iter().filter_map(move |it| it.get(at..at + 2)));
    let mut uneven = (0..MAX_COLUMNS)
        .map(column)
        .filter(|pairs| varies(pairs.iter().map(|it| it[0].spaces)))
        .peekable();
    // A value is padded to the usual width on either side, but may also be longer.
    let is_padded = |pairs: Vec<&[SpacedWord]>| {
        let (padded, full): (Vec<&[_]>, Vec<_>) = pairs.iter().partition(|it| it[0].spaces > 1);
        [0, 1].into_iter().any(|side| {
            let width = |pair: &[SpacedWord]| pair[0].spaces + pair[side].length;
            let usual = padded.first().map(|it| width(it));
            let count = |pairs: &[&[_]]| pairs.iter().filter(|it| Some(width(it)) == usual).count();
            10 * count(&padded) >= 9 * padded.len() && 2 * count(&full) >= full.len()
        })
    };
    10 * lines.iter().filter(|it| it.contains_str(PADDING)).count() > lines.len()
        || uneven.peek().is_some() && uneven.all(is_padded)
}

struct SpacedWord {
    length: usize,
    /// How many follow it.
    spaces: usize,
}

fn spaced_words(line: &[u8]) -> Vec<SpacedWord> {
    let words = line.chunk_by(|before, next| *before != b' ' || *next == b' ');
    let spaced = |text: &[u8]| {
        let length = text.trim_ascii_end().len();
        SpacedWord {
            length,
            spaces: text.len() - length,
        }
    };
    words.map(spaced).collect()
}

/// Counts the spaces that follow another.
fn count_gaps(text: &[u8]) -> usize {
    let runs = text.find("  ").map_or(&[][..], |at| &text[at..]);
    runs.windows(2).filter(|it| it == b"  ").count()
}

/// Counts the `gaps` and blank ends of a line where its `values` have no empty one.
fn count_unplaced(
    template: &Template,
    values: &[Field<'_>],
    gaps: usize,
    ends: BlankEnds,
) -> usize {
    let placed = (template.fields.iter().zip(values).enumerate()).map(|(at, (field, value))| {
        match field.quoted || field.is_time() {
            true => count_gaps(value),
            false => usize::from(value.is_empty() && at > 0 && at + 1 < values.len()),
        }
    });
    let is_empty = |value: &&Field<'_>| value.is_empty();
    let first_empty = values.iter().take_while(is_empty).count();
    let last_empty = values.iter().rev().take_while(is_empty).count();
    gaps.saturating_sub(placed.sum())
        + ends.start.saturating_sub(first_empty)
        + ends.end.saturating_sub(last_empty)
}

/// Whether at least one in fifty differs from the commonest. A client's header may have odd spaces too.
fn varies<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> bool {
    let mut counts = HashMap::<T, usize>::default();
    items.for_each(|it| *counts.entry(it).or_default() += 1);
    let (all, most): (usize, _) = (counts.values().sum(), counts.values().max());
    most.is_some_and(|most| 50 * (all - most) >= all)
}
