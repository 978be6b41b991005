//! The data of each kind of chart. `html` works out the geometry.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use crate::report::Time;

/// A colour by its role, displayed as its CSS class. The style sheet gives the roles shades that
/// colour-blind readers can tell apart.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum ColourRole {
    /// The nth of several series that are neither good nor bad.
    #[strum(to_string = "s{0}")]
    Series(usize),
    Good,
    Fair,
    Warning,
    Bad,
    /// Grey, for the remainder.
    Rest,
}

pub(super) struct ChartSeries {
    pub name: String,
    pub colour: ColourRole,
}

impl ChartSeries {
    pub fn new(name: &str, colour: ColourRole) -> Self {
        let name = name.into();
        Self { name, colour }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ChartScale {
    Counts,
    /// Every stack is drawn at full length.
    Shares,
}

/// A period on a chart's time axis, with the text of its tooltip.
pub(super) struct LabelledPeriod {
    pub start: Time,
    pub end: Time,
    pub label: String,
}

/// A mark on a time axis.
pub(super) struct TimeTick {
    pub time: Time,
    pub label: String,
    /// Set under a label that is a date without one.
    pub year: Option<i32>,
}

/// Stacked columns along a time axis.
pub(super) struct ColumnChartData {
    pub title: String,
    pub scale: ChartScale,
    /// In stacking order, from the bottom up.
    pub series: Vec<ChartSeries>,
    pub start: Time,
    pub end: Time,
    pub ticks: Vec<TimeTick>,
    /// Each stack's period, and its value for every series.
    pub stacks: Vec<(LabelledPeriod, Vec<u64>)>,
    pub incidents: Vec<LabelledPeriod>,
    pub gaps: Vec<LabelledPeriod>,
}

/// Stacked bars, one to a line.
pub(super) struct BarChartData {
    pub title: &'static str,
    pub scale: ChartScale,
    pub series: Vec<ChartSeries>,
    pub bars: Vec<Bar>,
}

pub(super) struct Bar {
    pub label: String,
    /// A value for every series.
    pub values: Vec<u64>,
    /// The number written after the bar.
    pub figure: String,
}

/// Hits by day and hour.
pub(super) struct HeatMapData {
    pub title: String,
    /// An hour is `None` where the log does not cover it.
    pub days: Vec<(String, [Option<u64>; 24])>,
}

/// A finding's requests over the whole period of the report.
pub(super) struct DailyChartData {
    /// The time that one bar stands for, such as `day`.
    pub step: String,
    pub bars: Vec<u64>,
    /// The dates at the two ends.
    pub ends: [String; 2],
}

/// Adds up the hits of the `days` days from `first`, with `per_bar` days to a bar. Stray dates
/// outside those days are left out.
pub(super) fn daily_bars(
    by_day: &BTreeMap<NaiveDate, u64>,
    first: NaiveDate,
    days: usize,
    per_bar: usize,
) -> Vec<u64> {
    let mut bars = vec![0; days.div_ceil(per_bar)];
    for (day, hits) in by_day {
        let index = usize::try_from((*day - first).num_days()).ok();
        if let Some(index) = index.filter(|index| *index < days) {
            bars[index / per_bar] += hits;
        }
    }
    bars
}
