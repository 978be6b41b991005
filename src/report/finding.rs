//! What needs attention, and the traps behind some of it.

use std::collections::BTreeMap;
use std::str::FromStr;

use chrono::NaiveDate;
use serde::Serialize;
use strum::{Display, VariantArray};

use super::KindFamily;

/// How much harm a finding does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Worth tidying up.
    Low,
    /// Costs crawl budget or server time.
    Medium,
    /// Puts pages' place in search at risk, or takes a large share of the crawl.
    High,
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::VARIANTS
            .iter()
            .copied()
            .find(|known| known.to_string().eq_ignore_ascii_case(text));
        known.ok_or_else(|| format!("unknown severity '{text}'; choose high, medium or low"))
    }
}

/// One cause that needs attention.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// An identifier that stays the same from run to run for the same cause.
    pub id: String,
    /// The name of its kind, such as `trap.facets` or `spoofing`.
    pub kind: String,
    /// How much harm it does.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub title: String,
    /// Why botlog thinks so, and why it matters.
    pub evidence: String,
    /// The number of requests concerned.
    pub hits: u64,
    /// The bots concerned, busiest first.
    pub bots: Vec<String>,
    /// A few of the URLs concerned.
    pub examples: Vec<String>,
    /// What to change. Lines after the first are meant to be pasted.
    pub fix: String,
    /// The command that shows its requests, unless it is not about particular requests.
    pub command: Option<String>,
    /// When it first showed in the log. `None` for a state, such as a page that is never crawled.
    pub first: Option<super::Time>,
    /// When it last showed.
    pub last: Option<super::Time>,
    /// Whether it is still so at the end of the log.
    pub ongoing: bool,
    /// The requests concerned by day, in the report's time zone. Days without any are absent.
    pub days: BTreeMap<NaiveDate, u64>,
    /// The ids of the findings that have the same cause, and that it stands for.
    pub includes: Vec<String>,
    /// Whether it is new, continuing or resolved, in a weekly report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<super::State>,
    #[serde(skip)]
    pub(crate) case: Option<FindingCase>,
}

/// A form of a kind of finding that is treated apart from its other forms, as in the summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FindingCase {
    ServedSecret,
    MissingSite,
    BadLink,
    BrokenOnPhones,
    StuckBrowser,
    DoubtfulSpam,
    WordPressLogin,
}

impl Finding {
    /// Its own id and those that it includes. A cause may show as one finding in one week, and as a
    /// part of another in the next.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &String> {
        self.includes.iter().chain([&self.id])
    }

    pub(crate) fn is_same_cause(&self, other: &Self) -> bool {
        self.ids().any(|own| other.ids().any(|id| id == own))
    }

    /// Whether it reports a [`Trap`].
    pub(crate) fn is_trap(&self) -> bool {
        KindFamily::Trap.has(&self.kind) || KindFamily::Waste.has(&self.kind)
    }

    /// Whether it is about the log itself, and not the site.
    pub(crate) fn is_about_log(&self) -> bool {
        KindFamily::Log.has(&self.kind)
    }

    /// Splits `fix` into the advice and the lines to paste.
    pub(crate) fn fix_parts(&self) -> (&str, Vec<&str>) {
        let mut lines = self.fix.lines();
        (lines.next().unwrap_or_default(), lines.collect())
    }
}

/// A URL space in which crawlers waste requests.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trap {
    /// The id of the finding that reports it.
    pub id: String,
    /// The kind of that finding, such as `trap.facets`.
    pub kind: String,
    /// The host, where the log names one.
    pub host: Option<String>,
    /// The shape of its URLs.
    pub pattern: String,
    /// Distinct URLs fetched.
    pub urls: u64,
    /// Crawlers' requests for them.
    pub hits: u64,
    /// Bytes sent in answer.
    pub bytes: u64,
    /// The crawlers caught in it, busiest first.
    pub bots: Vec<TrappedBot>,
    /// A few of its URLs.
    pub examples: Vec<String>,
    /// Patterns for `Disallow` lines that keep crawlers out. Empty where robots.txt is no remedy,
    /// or none is safe.
    pub disallow: Vec<String>,
    /// What the lines would do. `None` where robots.txt is no remedy.
    pub replay: Option<TrapReplay>,
}

/// The result of testing a trap's lines on the crawled URLs, the search visits and the sitemap.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrapReplay {
    /// The result in words, as the finding gives it.
    pub summary: String,
    /// Distinct crawled URLs that the lines block.
    pub urls: u64,
    /// Lines that were narrowed to spare pages.
    pub narrowed: u64,
    /// Lines that were left out to spare pages.
    pub withheld: u64,
}

/// What a trap costs one crawler.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrappedBot {
    /// The bot's name.
    pub name: String,
    /// Its requests in the trap.
    pub hits: u64,
    /// All its requests to the host.
    pub host_hits: u64,
}
