//! The geometry of stacked bars.

use super::limits::PageLimits;
use super::plot::{Palette, StackSegment};
use crate::render::chart::{Bar, BarChartData, ChartScale, ChartSeries};

/// The most bars in one chart. More would be hard to compare.
const MAX_BARS: usize = 25;

pub(super) struct BarChart {
    pub title: &'static str,
    /// Empty if the chart has only one series.
    pub legend: Vec<ChartSeries>,
    pub lines: Vec<BarRow>,
    pub omitted_note: Option<String>,
}

pub(super) struct BarRow {
    pub label: String,
    pub segments: Vec<StackSegment>,
    pub figure: String,
    pub tooltip: String,
}

impl BarChart {
    /// Returns `None` if there is nothing to draw.
    pub fn new(chart: &BarChartData, limits: PageLimits<'_>) -> Option<Self> {
        let (bars, omitted_note) = limits.at_most(MAX_BARS).first(&chart.bars, "bar");
        let total = |bar: &Bar| bar.values.iter().sum::<u64>();
        let longest = bars.iter().map(total).max()?;
        let palette = Palette::new(&chart.series, limits);
        let line = |bar: &Bar| {
            let label = limits.label(&bar.label);
            let full = match chart.scale {
                ChartScale::Counts => longest,
                ChartScale::Shares => total(bar),
            };
            BarRow {
                segments: palette.segments(&bar.values, full),
                figure: bar.figure.clone(),
                tooltip: palette.tooltip(&label, &bar.values),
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
            omitted_note,
        })
    }
}
