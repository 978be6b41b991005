//! One week against those before it.

use std::fmt;

use serde::Serialize;

use super::Time;

/// The week of a weekly report.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Week {
    /// Such as `2026-W41`.
    pub name: String,
    /// Its Monday's midnight.
    pub start: Time,
    /// The next Monday's.
    pub end: Time,
    /// The stretches of it, and of the week before, that the log does not cover.
    pub gaps: Vec<Gap>,
    /// How many weekdays both weeks cover in full. Changes are worked out on those alone.
    pub compared_days: u32,
    /// All bots' hits.
    pub hits: u64,
    /// The same in other weeks.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The bots whose traffic changed markedly, largest change first.
    pub changes: Vec<Change>,
}

/// A stretch with no requests, in a log that otherwise has them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// Its start.
    pub start: Time,
    /// Its end.
    pub end: Time,
    /// The host, source or store that was silent, if the others were not.
    pub scope: Option<String>,
}

/// Hits in the weeks before.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// In the week before, unless the log has nothing of it.
    pub previous_hits: Option<u64>,
    /// The median of those of the four weeks before that have no gap.
    pub median_hits: Option<u64>,
    /// Against the week before, unless the counts are too small or too few days compare.
    pub change_percent: Option<i64>,
    /// Against the median, on the same terms.
    pub median_change_percent: Option<i64>,
}

/// How a bot's traffic changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Trend {
    /// Not seen in the four weeks before.
    New,
    /// Not seen this week.
    Gone,
    /// At least twice the hits of the week before.
    Surging,
    /// At most half of them.
    Falling,
    /// New to the catalogue, so that earlier requests may have passed for people's.
    NewlyRecognised,
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::New => "new",
            Self::Gone => "gone",
            Self::Surging => "surging",
            Self::Falling => "falling",
            Self::NewlyRecognised => "newly recognised",
        })
    }
}

/// A marked change in one bot's traffic.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The bot's name.
    pub bot: String,
    /// Which way it went.
    pub trend: Trend,
    /// The trap or section that accounts for most of it, in words.
    pub cause: Option<String>,
    #[serde(skip)]
    pub(crate) in_trap: bool,
}

/// A finding against the week before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Not found then.
    New,
    /// Found in both weeks.
    Continuing,
    /// Found only then. Its figures are that week's.
    Resolved,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::New => "new",
            Self::Continuing => "continuing",
            Self::Resolved => "resolved",
        })
    }
}

impl Week {
    pub(crate) const LEAST_COMPARED_DAYS: u32 = 3;
}
