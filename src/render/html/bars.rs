//! The geometry of stacked bars.

use super::limits::Limits;
use super::plot::{Palette, Piece};
use crate::render::chart::{Bar, Bars, Scale, Series};

/// More would be a table.
const MOST_BARS: usize = 25;

pub(super) struct BarChart {
    pub title: &'static str,
    /// Empty where there is only one series to be had.
    pub legend: Vec<Series>,
    pub lines: Vec<Line>,
    pub cut: Option<String>,
}

pub(super) struct Line {
    pub label: String,
    pub pieces: Vec<Piece>,
    pub figure: String,
    pub hint: String,
}

impl BarChart {
    /// `None` if there is nothing to draw.
    pub fn new(chart: &Bars, limits: Limits) -> Option<Self> {
        let rows = limits.rows.min(MOST_BARS);
        let (bars, cut) = Limits { rows }.first(&chart.bars, "bar");
        let total = |bar: &Bar| bar.values.iter().sum::<u64>();
        let longest = bars.iter().map(total).max()?;
        let palette = Palette::new(&chart.series, limits);
        let line = |bar: &Bar| {
            let label = limits.label(&bar.label);
            let full = match chart.scale {
                Scale::Counts => longest,
                Scale::Shares => total(bar),
            };
            Line {
                pieces: palette.pieces(&bar.values, full),
                figure: bar.figure.clone(),
                hint: palette.hint(&label, &bar.values),
                label,
            }
        };
        Some(Self {
            title: chart.title,
            lines: bars.iter().map(line).collect(),
            legend: match chart.series.len() {
                1 => Vec::new(),
                _ => palette.legend(bars.iter().map(|bar| &bar.values)),
            },
            cut,
        })
    }
}
