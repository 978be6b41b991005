//! Warns of values that are left empty between spaces. Only the number of spaces shows them, and those
//! at a line's ends are trimmed, so the other values may slip into the wrong fields.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::Doubt;
use super::lines::{BlankEnds, SAMPLE_LINES, Sample};
use super::look::may_hold_request;
use super::optional_fields::ADVICE;
use super::text::spread;
use super::text_layout::exact_parsers;
use crate::model::Field;
use crate::parse::LogLayout;
use crate::parse::sample_stats::SAMPLE_REQUESTS;
use crate::parse::template::Template;
use crate::parse::template_parser::delimiter_beside;

/// More spaces in a row than empty values leave are there to line up columns.
const PADDING: &str = "    ";

/// Returns a doubt if the lines of `sample` have spaces that no empty field of their template accounts for.
pub(in crate::parse) fn unplaced_empty_values(
    layout: &LogLayout<'_>,
    sample: &[u8],
) -> Option<Doubt> {
    let template = layout.inference.used_template()?;
    let first = Vec::from_iter((1..).zip(sample.lines()).take(SAMPLE_LINES));
    let inner = Sample(spread(&first, SAMPLE_REQUESTS)).inside(layout);
    let ends = inner.blank_ends.iter().copied();
    let mut lines = Vec::from_iter(inner.all().into_iter().zip(ends));
    let only_spaces = (0..template.fields.len()).all(|at| delimiter_beside(template, at).is_none());
    let gaps = |text: &[u8]| if only_spaces { count_gaps(text) } else { 0 };
    let is_aligned =
        || 10 * lines.iter().filter(|it| it.0.contains_str(PADDING)).count() > lines.len();
    if !varies(lines.iter().map(|(line, ends)| (gaps(line), *ends))) || is_aligned() {
        return None;
    }
    lines.retain(|(line, _)| may_hold_request(line));
    let parsers = exact_parsers(template);
    let unplaced = lines.iter().map(|(line, ends)| {
        let values = parsers.iter().find_map(|it| it.split(line));
        count_unplaced(template, &values.unwrap_or_default(), gaps(line), *ends)
    });
    varies(unplaced).then(|| Doubt {
        role: None,
        text: format!(
            "some lines seem to have an empty value beside a space, so any of their values may have been read in the wrong field. {ADVICE}"
        ),
    })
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
    let is_filled = |value: Option<&Field<'_>>| value.is_none_or(|it| !it.is_empty());
    gaps.saturating_sub(placed.sum())
        + usize::from(ends.start && is_filled(values.first()))
        + usize::from(ends.end && is_filled(values.last()))
}

/// Whether at least one in fifty differs from the commonest. A client's header may have odd spaces too.
fn varies<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> bool {
    let mut counts = HashMap::<T, usize>::default();
    items.for_each(|it| *counts.entry(it).or_default() += 1);
    let (all, most): (usize, _) = (counts.values().sum(), counts.values().max());
    most.is_some_and(|most| 50 * (all - most) >= all)
}
