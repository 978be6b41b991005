//! The geometry of stacked columns along a time axis.

use chrono::TimeDelta;

use super::limits::PageLimits;
use super::plot::{Palette, Percent, StackSegment};
use crate::render::chart::{ChartScale, ChartSeries, ColumnChartData, LabelledPeriod};
use crate::render::period::dates;
use crate::report::Time;
use crate::util::words::number;

/// The part of its slot that a column fills.
const FILL: f64 = 0.84;
/// In percent. It keeps an incident of a few minutes visible on an axis of months.
const MIN_MARK_WIDTH: f64 = 0.5;
/// In percent. A label further right than this would run off the chart.
const LAST_LABEL: f64 = 93.0;

pub(super) struct ColumnChart {
    pub title: String,
    /// The dates that it covers, which ticks of hours do not give.
    pub period: String,
    pub legend: Vec<ChartSeries>,
    /// The lines of the value axis, by their distance from the top.
    pub levels: Vec<(Percent, String)>,
    /// Each one's place, label and year.
    pub ticks: Vec<(Percent, String, Option<i32>)>,
    pub columns: Vec<ColumnShape>,
    pub incidents: Vec<AxisRange>,
    pub gaps: Vec<AxisRange>,
}

pub(super) struct ColumnShape {
    pub slot: AxisRange,
    pub x: Percent,
    pub width: Percent,
    pub segments: Vec<StackSegment>,
}

/// A part of the time axis, drawn at the chart's full height.
pub(super) struct AxisRange {
    pub x: Percent,
    pub width: Percent,
    pub tooltip: String,
}

impl AxisRange {
    pub fn middle(&self) -> Percent {
        Percent(self.x.0 + self.width.0 / 2.0)
    }
}

impl ColumnChart {
    pub fn new(chart: &ColumnChartData, limits: PageLimits<'_>) -> Self {
        let seconds = |time: Time| (time.clamp(chart.start, chart.end) - chart.start).num_seconds();
        let x = |time| {
            Percent::of(
                seconds(time).unsigned_abs(),
                seconds(chart.end).unsigned_abs(),
            )
        };
        let range = |period: &LabelledPeriod, tooltip| AxisRange {
            x: x(period.start),
            width: Percent((x(period.end).0 - x(period.start).0).max(0.0)),
            tooltip,
        };
        let mark = |period: &LabelledPeriod| {
            let mut range = range(period, limits.cell(&period.label));
            range.width.0 = range.width.0.max(MIN_MARK_WIDTH);
            range
        };
        let palette = Palette::new(&chart.series, limits);
        let values = || chart.stacks.iter().map(|(_, values)| values);
        let highest = values()
            .map(|values| values.iter().sum())
            .max()
            .unwrap_or(0);
        let (interval, top) = match chart.scale {
            ChartScale::Counts => axis(highest),
            ChartScale::Shares => (25, 100),
        };
        let column = |(period, values): &(LabelledPeriod, Vec<u64>)| {
            let slot = range(period, palette.tooltip(&period.label, values));
            let full = match chart.scale {
                ChartScale::Counts => top,
                ChartScale::Shares => values.iter().sum(),
            };
            ColumnShape {
                x: Percent(slot.x.0 + slot.width.0 * (1.0 - FILL) / 2.0),
                width: Percent(slot.width.0 * FILL),
                segments: palette.segments(values, full),
                slot,
            }
        };
        let level = |index| {
            let value = index * interval;
            let label = match chart.scale {
                ChartScale::Counts => compact(value),
                ChartScale::Shares => format!("{value}%"),
            };
            (Percent::of(top - value, top), label)
        };
        let ticks = chart
            .ticks
            .iter()
            .map(|tick| (x(tick.time), tick.label.clone(), tick.year));
        Self {
            title: chart.title.clone(),
            period: dates(chart.start, chart.end - TimeDelta::seconds(1)),
            levels: (0..=top / interval).map(level).collect(),
            ticks: ticks.filter(|(x, ..)| x.0 <= LAST_LABEL).collect(),
            columns: chart.stacks.iter().map(column).collect(),
            incidents: chart.incidents.iter().map(mark).collect(),
            gaps: chart.gaps.iter().map(mark).collect(),
            legend: palette.legend(values()),
        }
    }
}

/// Returns a round interval between grid lines, and the top of the axis. The top is the first
/// multiple of the interval that reaches `highest`, and at most the sixth.
fn axis(highest: u64) -> (u64, u64) {
    let mut round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let interval = round
        .find(|interval| highest.div_ceil(*interval) <= 6)
        .unwrap_or(highest);
    (
        interval,
        highest.max(1).div_ceil(interval).saturating_mul(interval),
    )
}

/// Abbreviates a round number to fit the chart's margin.
fn compact(value: u64) -> String {
    match value {
        ..10_000 => number(value),
        10_000..1_000_000 => format!("{}k", value as f64 / 1e3),
        _ => format!("{}M", value as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_axis_is_round_and_reaches_the_highest_column() {
        let axes = [0, 1, 7, 100, 101, 2_400_000].map(axis);
        assert_eq!(
            axes,
            [
                (1, 1),
                (1, 1),
                (2, 8),
                (20, 100),
                (20, 120),
                (500_000, 2_500_000)
            ]
        );
        assert_eq!(
            [5000, 20_000, 2_500_000].map(compact),
            ["5,000", "20k", "2.5M"]
        );
    }
}
