//! Two periods side by side. Serialised, it is the JSON of `botlog compare`.

use serde::Serialize;
use strum::{Display, VariantArray};

use super::{Finding, Gap, Report, Time, Trend};
use crate::model::Purpose;

#[derive(Serialize)]
pub(crate) struct PeriodComparison {
    pub schema: u32,
    pub before: ComparedPeriod,
    pub after: ComparedPeriod,
    /// All requests, then those of each class of client, of search crawlers, and visits.
    pub totals: Vec<NamedRates>,
    pub bots: Vec<ComparedBot>,
    pub statuses: Vec<ComparedHits>,
    pub sections: Vec<ComparedHits>,
    pub sections_omitted: u64,
    pub traps: Vec<ComparedTrap>,
    /// The open ones first.
    pub findings: Vec<ComparedFinding>,
    /// Findings of the earlier period that the later one is too short to call resolved.
    pub undecided: Vec<ComparedFinding>,
    pub migration: Option<Migration>,
    pub blocks: Vec<BlockOutcome>,
    pub notes: Vec<String>,
    /// The later period's report, for its settings and the names of its files.
    #[serde(skip)]
    pub later: Report,
}

#[derive(Serialize)]
pub(crate) struct ComparedPeriod {
    pub start: Time,
    /// Not included.
    pub end: Time,
    /// The days that the log covers, by which counts are divided.
    pub days: f64,
    pub requests: u64,
    pub gaps: Vec<Gap>,
}

/// One figure in both periods.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Rates {
    pub before: u64,
    pub after: u64,
    pub before_per_day: f64,
    pub after_per_day: f64,
    /// Of the rate. `None` if the counts are too small.
    pub change_percent: Option<i64>,
}

#[derive(Serialize)]
pub(crate) struct NamedRates {
    pub name: &'static str,
    #[serde(flatten)]
    pub rates: Rates,
}

#[derive(Serialize)]
pub(crate) struct ComparedBot {
    pub name: String,
    pub purpose: Purpose,
    #[serde(flatten)]
    pub hits: Rates,
    pub trend: Option<Trend>,
    pub cause: Option<String>,
}

/// The requests with one status, or in one section.
#[derive(Serialize)]
pub(crate) struct ComparedHits {
    pub name: String,
    /// Of all bots.
    #[serde(flatten)]
    pub hits: Rates,
    pub search: Rates,
    pub visits: Rates,
}

#[derive(Serialize)]
pub(crate) struct ComparedTrap {
    pub id: String,
    pub host: Option<String>,
    pub pattern: String,
    #[serde(flatten)]
    pub hits: Rates,
}

#[derive(Serialize)]
pub(crate) struct ComparedFinding {
    /// As the later period has it, or else the earlier one.
    #[serde(flatten)]
    pub finding: Finding,
    /// Its requests in each period. `None` if they cannot be counted in both.
    #[serde(flatten)]
    pub requests: Option<Rates>,
}

/// URLs that have gone, and those that have come.
#[derive(Serialize)]
pub(crate) struct Migration {
    pub old: UrlGroup,
    pub new: UrlGroup,
    /// What the old URLs answer now. Answers that none gives are absent.
    pub answers: Vec<OldAnswerCount>,
    /// The old URLs that do not redirect for good and the new that fail, the most visited first.
    pub to_mend: Vec<UrlToMend>,
    pub to_mend_omitted: u64,
}

#[derive(Serialize)]
pub(crate) struct UrlGroup {
    pub urls: u64,
    /// Those that last answered 404, or another error than 410.
    pub failing: u64,
    /// The commonest few.
    pub patterns: Vec<String>,
    pub search_hits: Rates,
    pub visits: Rates,
}

/// What an old URL last answered in the later period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum OldAnswer {
    PermanentRedirect,
    TemporaryRedirect,
    NotFound,
    /// 410, which is taken to be meant.
    Gone,
    Error,
    StillServed,
    NotRequested,
}

#[derive(Serialize)]
pub(crate) struct OldAnswerCount {
    pub answer: OldAnswer,
    pub urls: u64,
    /// Of search crawlers and visitors, in the later period.
    pub requests: u64,
}

#[derive(Serialize)]
pub(crate) struct UrlToMend {
    pub host: Option<String>,
    pub url: String,
    #[serde(rename = "new")]
    pub is_new: bool,
    pub answer: OldAnswer,
    pub status: u16,
    pub search_hits: Rates,
    pub visits: Rates,
}

/// How the site answered a client that it has begun to refuse, or that the user named.
#[derive(Serialize)]
pub(crate) struct BlockOutcome {
    pub name: String,
    pub kind: BlockedKind,
    pub attempts: Rates,
    pub served: Rates,
    pub refused: Rates,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum BlockedKind {
    Bot,
    /// Those who pose as the named bot.
    Impostors,
    Group,
    Address,
}
