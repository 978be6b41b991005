//! The report as plain data. Serialised, it is botlog's JSON output.

mod bots;
mod budget;
pub(crate) mod check;
pub(crate) mod compare;
mod coverage;
mod errors;
mod finding;
pub(crate) mod formats;
mod input;
mod kind;
mod ledger;
pub(crate) mod live;
mod owner;
mod pages;
mod robots;
mod step;
mod timeline;
mod top;
mod totals;
mod traffic;
mod week;
mod who;

use std::str::FromStr;

use chrono::{DateTime, FixedOffset};
use serde::Serialize;
use strum::{Display, VariantArray};

pub use bots::{BotRow, Claimant, PurposeRow, Verdicts, Verification};
pub use budget::{Budget, Class, ClassShare, CrawledPage, Peak, ResponseTime, SectionShare};
pub use coverage::{BotCoverage, Coverage, CoveredPage};
pub use errors::{
    BotErrors, BrokenPattern, Errors, Incident, Redirects, RobotsHealth, SlowSection, UrlErrors,
};
pub(crate) use finding::FindingCase;
pub use finding::{Finding, Severity, Trap, TrapReplay, TrappedBot};
pub use input::{Input, InputFile, RejectedLine};
pub use kind::FindingKind;
pub(crate) use kind::KindFamily;
pub use ledger::{AiOperator, CountedPage};
pub use owner::Owner;
pub use pages::{
    AssistantPages, CrawlSpend, FirstSeenPages, JoinedPage, PageGroup, PageInput, PageList,
    PageSource, Pages,
};
pub use robots::{Access, AiAccess, Compliance, Disallowed};
pub(crate) use step::TimeStep;
pub(crate) use timeline::{ClassTimeline, HourlyHits, SlotCounts, Timeline, TimelineSlot};
pub(crate) use top::{ClassCounts, RankBy, RankOrder, RankedRow, Ranking, Usage};
pub use traffic::{FetchedPattern, Group, PosedBrowser, Traffic, TrafficShare};
pub use week::{Change, Comparison, Gap, State, Trend, Week};
pub(crate) use who::{
    BlockAdvice, BlockRule, BusiestMinute, ClientProfile, CutList, GroupShare, KeyUsage,
};

/// An instant, shown in the report's time zone.
pub type Time = DateTime<FixedOffset>;

/// What crawlers did on a site. A section that was not asked for is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this layout. Keys may be added without changing it.
    pub schema: u32,
    /// What was read.
    pub input: Input,
    /// The week and how it compares, in a weekly report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub week: Option<Week>,
    /// All requests, split into those of declared bots, automated clients and people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    /// The groups of automated clients, busiest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    /// Every bot seen, busiest first.
    pub bots: Vec<BotRow>,
    /// The bots' totals by purpose, busiest first.
    pub purposes: Vec<PurposeRow>,
    /// What needs attention, most harmful first. A weekly report adds the resolved ones at the end.
    pub findings: Vec<Finding>,
    /// The addresses whose claims failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
    /// Where each bot spends its requests on each host, busiest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Vec<Budget>>,
    /// The errors that bots were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errors: Option<Errors>,
    /// The spider traps found, costliest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traps: Option<Vec<Trap>>,
    /// The log against robots.txt, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub robots: Option<Compliance>,
    /// The log against the sitemap, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// The log against a site crawl and Search Console, if either was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<Pages>,
    /// The AI ledger, busiest operator first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ai: Option<Vec<AiOperator>>,
    /// What was assumed, left out or could not be checked.
    pub notes: Vec<String>,
    /// Sums up the notes on missing IP lists or DNS, if that may well have let impostors through.
    #[serde(skip)]
    pub(crate) unchecked_warning: Option<String>,
    /// Those of the notes that change how the figures are read, gravest first.
    #[serde(skip)]
    pub(crate) cautions: Vec<String>,
    /// Whether so many requests are unclassified that groups may be missing, and visits too many.
    #[serde(skip)]
    pub(crate) lacks_classes: bool,
    /// Whether there were too few visitors with assets to look for swarms.
    #[serde(skip)]
    pub(crate) lacks_baseline: bool,
    #[serde(skip)]
    pub(crate) timeline: Option<Timeline>,
    #[serde(skip)]
    pub(crate) settings: ReportSettings,
}

impl Report {
    /// Returns the findings that are not resolved.
    pub(crate) fn open_findings(&self) -> &[Finding] {
        let open = self
            .findings
            .partition_point(|finding| finding.state != Some(State::Resolved));
        &self.findings[..open]
    }

    /// Removes the sections that were worked out only for their findings.
    pub(crate) fn drop_hidden_sections(&mut self) {
        let settings = &self.settings;
        self.verification
            .take_if(|_| !settings.shows(Section::Verification));
        self.traffic.take_if(|_| !settings.shows(Section::Traffic));
        self.groups.take_if(|_| !settings.shows(Section::Traffic));
        self.errors.take_if(|_| !settings.shows(Section::Errors));
        self.traps.take_if(|_| !settings.shows(Section::Traps));
        self.robots.take_if(|_| !settings.shows(Section::Robots));
        self.coverage
            .take_if(|_| !settings.shows(Section::Coverage));
        self.pages.take_if(|_| !settings.shows(Section::Pages));
    }

    pub(crate) fn resolved_findings(&self) -> &[Finding] {
        &self.findings[self.open_findings().len()..]
    }
}

/// Which parts of a report to work out and show, and at what length.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReportSettings {
    /// The sections to show. Empty for all.
    pub only: Vec<Section>,
    /// How many rows each ranked list holds.
    pub top: usize,
    /// Whether the user chose `top`, so that the short text report follows it too.
    pub is_top_given: bool,
    /// The user's heading for the report.
    pub title: Option<String>,
    /// The user's words to its reader.
    pub note: Option<String>,
    /// The files and folders that the user named, whose paths the HTML page leaves out.
    pub local_paths: Vec<String>,
    /// Whether to count hits over time, which only the HTML charts show.
    pub timeline: bool,
    /// Whether to look for every finding, even in sections that are not shown.
    pub all_findings: bool,
    /// Whether visits will be read from the hit table.
    pub visits: bool,
    /// Ids or kinds of findings to leave out.
    pub muted: Vec<String>,
    /// The user's own names for parts of the site.
    pub sections: crate::model::url::NamedSections,
}

impl Default for ReportSettings {
    fn default() -> Self {
        Self {
            only: Vec::new(),
            top: 10,
            is_top_given: false,
            title: None,
            note: None,
            local_paths: Vec::new(),
            timeline: true,
            all_findings: false,
            visits: true,
            muted: Vec::new(),
            sections: Default::default(),
        }
    }
}

impl ReportSettings {
    pub fn mutes(&self, id: &str, kind: &str) -> bool {
        self.muted.iter().any(|muted| muted == id || muted == kind)
    }

    pub fn shows(&self, section: Section) -> bool {
        self.only.is_empty() || self.only.contains(&section)
    }

    /// Whether a section's analysis must run, for its own sake or for its findings.
    pub fn needs(&self, section: Section) -> bool {
        // Injected spam looks like a trap, and is told from one among the errors.
        let tells_spam = section == Section::Errors && self.shows(Section::Traps);
        self.all_findings || self.shows(section) || self.shows(Section::Findings) || tells_spam
    }

    /// Whether the clients that name no bot must be classed. Visits depend on that too.
    pub fn needs_clients(&self) -> bool {
        self.needs(Section::Traffic) || (self.visits && self.needs_hit_table())
    }

    pub fn needs_hit_table(&self) -> bool {
        self.needs(Section::Findings)
            || self.only.iter().any(|section| {
                !matches!(
                    section,
                    Section::Bots | Section::Verification | Section::Traffic
                )
            })
    }
}

/// A part of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Section {
    /// What needs attention.
    Findings,
    /// The bots and their totals by purpose.
    Bots,
    /// The verdicts on bots' claims, and the impostors.
    Verification,
    /// Crawl budget.
    Budget,
    /// Errors and incidents.
    Errors,
    /// Spider traps.
    Traps,
    /// Who follows robots.txt.
    Robots,
    /// How much of the sitemap is crawled.
    Coverage,
    /// The AI ledger.
    Ai,
    /// The shares of bots, automated clients and people, and the groups of automated clients.
    Traffic,
    /// The log joined with a site crawl and Search Console.
    Pages,
}

impl FromStr for Section {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut all = Self::VARIANTS.iter().copied();
        let found = all.find(|section| section.to_string().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            let names = Vec::from_iter(Self::VARIANTS.iter().map(Self::to_string));
            format!("unknown section '{text}'; choose from {}", names.join(", "))
        })
    }
}
