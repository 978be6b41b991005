//! What a chart shows, apart from how it is drawn.

use crate::report::Time;

/// A colour by its role. The style sheet gives each a shade that colour-blind readers can tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ink {
    /// The nth of several equals.
    Series(usize),
    Good,
    Fair,
    Warning,
    Bad,
    Rest,
}

pub(super) struct Series {
    pub name: String,
    pub ink: Ink,
}

impl Series {
    pub fn new(name: &str, ink: Ink) -> Self {
        let name = name.into();
        Self { name, ink }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scale {
    Counts,
    /// Every stack is drawn at full length.
    Shares,
}

/// A stretch of time, with the words for it.
pub(super) struct Stretch {
    pub start: Time,
    pub end: Time,
    pub label: String,
}

/// Stacked columns along a time axis.
pub(super) struct Columns {
    pub title: String,
    pub scale: Scale,
    /// From the bottom up.
    pub series: Vec<Series>,
    pub start: Time,
    pub end: Time,
    pub ticks: Vec<(Time, String)>,
    /// Each with a value for every series.
    pub stacks: Vec<(Stretch, Vec<u64>)>,
    pub incidents: Vec<Stretch>,
    pub gaps: Vec<Stretch>,
}

/// Stacked bars, one to a line.
pub(super) struct Bars {
    pub title: &'static str,
    pub scale: Scale,
    pub series: Vec<Series>,
    pub bars: Vec<Bar>,
}

pub(super) struct Bar {
    pub label: String,
    /// One for every series.
    pub values: Vec<u64>,
    /// Written after the bar.
    pub figure: String,
}

/// Hits by day and hour.
pub(super) struct Heat {
    pub title: String,
    /// An hour is `None` where the log does not cover it.
    pub days: Vec<(String, [Option<u64>; 24])>,
}
