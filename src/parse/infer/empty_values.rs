//! Warns of values that are left empty between spaces. Only the number of spaces shows them, and that may
//! also be padding, so the other values may slip into the wrong fields.

use std::sync::LazyLock;

use bstr::{ByteSlice, Finder};
use foldhash::HashMap;

use super::Doubt;
use super::lines::Sample;
use super::look::{is_browser, may_end_agent, may_hold_request};
use super::margins::PADDING;
use super::optional_fields::ADVICE;
use super::text::spread;
use super::text_layout::exact_parsers;
use crate::model::Field;
use crate::parse::LogLayout;
use crate::parse::sample_stats::SAMPLE_REQUESTS;
use crate::parse::template::Template;
use crate::parse::template_parser::{Fit, delimiter_beside};

/// How many of a line's words are looked at for padding.
const MAX_COLUMNS: usize = 16;

/// Returns a doubt if the lines of `sample` have spaces that no empty field of their template accounts for.
pub(in crate::parse) fn unplaced_empty_values(
    layout: &LogLayout<'_>,
    sample: &[u8],
) -> Option<Doubt> {
    let template = layout.inference.used_template()?;
    let inner = Sample(spread(&Sample::first(sample).0, SAMPLE_REQUESTS)).inside(layout);
    let mut lines = inner.untrimmed();
    let only_spaces = (0..template.fields.len()).all(|at| delimiter_beside(template, at).is_none());
    let gaps = |text: &[u8]| if only_spaces { count_gaps(text) } else { 0 };
    let blanks = |line: &&[u8]| (gaps(line), count_last_blanks(line));
    let starts_blank = |line: &&[u8]| only_spaces && line.starts_with(b" ");
    if !lines.iter().any(starts_blank) && !varies(lines.iter().map(blanks)) {
        return None;
    }
    lines.retain(|line| may_hold_request(line));
    let parsers = exact_parsers(template);
    let row = |line| inner.margins.strip_strays(line);
    // Values of like lengths may pass for a padded column, but then stretch a URL.
    let misfits = lines
        .iter()
        .filter(|line| parsers[0].fit(row(line)) != Some(Fit::Clear));
    if 50 * misfits.count() < lines.len() && is_aligned(&inner.all()) {
        return None;
    }
    let values = |line| (parsers.iter().find_map(|it| it.split(row(line)))).unwrap_or_default();
    let unplaced = (lines.iter()).map(|line| count_unplaced(template, &values(line), blanks(line)));
    // No client can put a space at a line's start, so one such line is enough.
    let has_unplaced_start = (lines.iter().copied().filter(starts_blank))
        .any(|line| !values(line).first().is_some_and(|first| first.is_empty()));
    (has_unplaced_start || varies(unplaced)).then(|| Doubt {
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

fn count_last_blanks(line: &[u8]) -> usize {
    line.len() - line.trim_ascii_end().len()
}

/// Counts the spaces that follow another, but for those at the end.
fn count_gaps(text: &[u8]) -> usize {
    static GAP: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("  "));
    let text = text.trim_ascii_end();
    let runs = GAP.find(text).map_or(&[][..], |at| &text[at..]);
    runs.windows(2).filter(|it| it == b"  ").count()
}

/// Counts the `gaps` and `last_blanks` of a line where its `values` have no empty one.
fn count_unplaced(
    template: &Template,
    values: &[Field<'_>],
    (gaps, last_blanks): (usize, usize),
) -> usize {
    let last_empty = values.iter().rev().take_while(|it| it.is_empty()).count();
    let placed = (template.fields.iter().zip(values).enumerate()).map(|(at, (field, value))| {
        let is_whole_agent =
            || is_browser(value) && value.fields().last().is_some_and(may_end_agent);
        match field.quoted || field.is_time() || is_whole_agent() {
            true => count_gaps(value),
            false => usize::from(value.is_empty() && at > 0 && at + last_empty < values.len()),
        }
    });
    gaps.saturating_sub(placed.sum()) + last_blanks.saturating_sub(last_empty)
}

/// Whether at least one in fifty differs from the commonest. A client's header may have odd spaces too.
fn varies<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> bool {
    let mut counts = HashMap::<T, usize>::default();
    items.for_each(|it| *counts.entry(it).or_default() += 1);
    let (all, most): (usize, _) = (counts.values().sum(), counts.values().max());
    most.is_some_and(|most| 50 * (all - most) >= all)
}
