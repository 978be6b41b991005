//! What the charts have in common.
//!
//! Positions are percentages and no chart has a `viewBox`, so that charts stretch to any width
//! while their text keeps its size.

use std::fmt;

use super::limits::PageLimits;
use crate::render::chart::{ChartSeries, ColourRole};
use crate::util::words::{number, percent};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Percent(pub f64);

impl Percent {
    pub fn of(part: u64, whole: u64) -> Self {
        Self(100.0 * part as f64 / whole.max(1) as f64)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 100.0).round() / 100.0)
    }
}

/// One series' part of a stack.
pub(super) struct StackSegment {
    pub colour: ColourRole,
    pub start: Percent,
    pub length: Percent,
}

impl StackSegment {
    /// The segment's distance from the top of a column chart.
    pub fn top(&self) -> Percent {
        Percent((100.0 - self.start.0 - self.length.0).max(0.0))
    }
}

/// The series of a chart, with their names cleaned for the page.
pub(super) struct Palette(Vec<ChartSeries>);

impl Palette {
    pub fn new(series: &[ChartSeries], limits: PageLimits<'_>) -> Self {
        let clean =
            |series: &ChartSeries| ChartSeries::new(&limits.label(&series.name), series.colour);
        Self(series.iter().map(clean).collect())
    }

    fn present<'a>(&'a self, values: &'a [u64]) -> impl Iterator<Item = (&'a ChartSeries, u64)> {
        self.0
            .iter()
            .zip(values.iter().copied())
            .filter(|(_, value)| *value > 0)
    }

    /// Stacks `values` on an axis that reaches to `full`.
    pub fn segments(&self, values: &[u64], full: u64) -> Vec<StackSegment> {
        let mut below = 0;
        let segment = |(series, value): (&ChartSeries, u64)| {
            let start = Percent::of(below, full);
            below += value;
            StackSegment {
                colour: series.colour,
                start,
                length: Percent::of(value, full),
            }
        };
        self.present(values).map(segment).collect()
    }

    /// Returns a stack's tooltip: a heading, then a line for each series.
    pub fn tooltip(&self, heading: &str, values: &[u64]) -> String {
        let total = values.iter().sum();
        let lines = self
            .present(values)
            .map(|(series, value)| match self.0.len() {
                1 => format!("\n{}: {}", series.name, number(value)),
                _ => format!(
                    "\n{}: {} ({})",
                    series.name,
                    number(value),
                    percent(value, total)
                ),
            });
        let none = (total == 0).then(|| "\nHits: 0".into());
        std::iter::once(heading.into())
            .chain(lines)
            .chain(none)
            .collect()
    }

    /// Returns the series that occur in any of `stacks`.
    pub fn legend<'a>(
        self,
        stacks: impl Iterator<Item = &'a Vec<u64>> + Clone,
    ) -> Vec<ChartSeries> {
        let occurs = |index| stacks.clone().any(|values| values.get(index) > Some(&0));
        let series = self.0.into_iter().enumerate();
        series
            .filter(|(index, _)| occurs(*index))
            .map(|(_, series)| series)
            .collect()
    }
}
