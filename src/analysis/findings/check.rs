//! What a kind of finding consists of, and what it gets to see.

use super::page_collector::{AnyPageCollector, PageCollector};
use super::{PageCollectors, RaisedFinding};
use crate::analysis::check::CheckedSite;
use crate::analysis::pages::PageTable;
use crate::analysis::query::{Query, QueryResults};
use crate::analysis::sections::coverage::CoverageDetails;
use crate::analysis::sections::incidents::HostFailures;
use crate::analysis::site::SiteAudit;
use crate::analysis::traps::TrapDetector;
use crate::analysis::weekly::{BotWeek, WeekLog};
use crate::model::Result;
use crate::report::{Coverage, Finding, FindingKind, Pages, Report, Section, Severity};
use crate::scan::{Claims, CrawlView, InputSummary};

/// One kind of finding.
pub(in crate::analysis) struct Check {
    pub kind: FindingKind,
    pub detector: Detector,
    /// A log that raises it. A test checks its count against its evidence.
    #[cfg(test)]
    pub(super) example: fn() -> super::example::Example,
}

type Raise = fn(&CheckContext<'_>) -> Result<Vec<RaisedFinding>>;

/// How a kind of finding is looked for.
pub(in crate::analysis) enum Detector {
    /// In every report. It must do without the hit table.
    Always(Raise),
    /// Whenever `section` or the findings are asked for.
    Section {
        section: Section,
        /// Run in the same pass as the sections' queries. `raise` may read those too.
        queries: &'static [&'static Query],
        raise: Raise,
    },
    /// Like a check of the errors section, for one that needs more of a page than a query can see.
    PageHistory {
        collector: fn() -> Box<dyn AnyPageCollector>,
        queries: &'static [&'static Query],
        raise: Raise,
    },
    /// In the pages of the log, joined with a crawl or a Search Console export.
    Joined(fn(&CheckContext<'_>, &Pages, &PageTable) -> Result<Option<RaisedFinding>>),
    /// By [`traps`](crate::analysis::traps), which also adds a row to the report's traps section.
    Trap(TrapDetector),
    /// In a weekly report, from the times that the log covers.
    WeekLog(fn(&WeekLog<'_>) -> Option<Finding>),
    /// In a weekly report, for each bot.
    BotWeek(fn(&BotWeek<'_>) -> Option<Finding>),
    /// By `botlog check`, in the pages that it has read.
    Checked(fn(&CheckedSite<'_>) -> Option<Finding>),
}

/// What a detector reads.
pub(in crate::analysis) struct CheckContext<'a> {
    pub crawl: &'a CrawlView,
    pub input: &'a InputSummary,
    pub claims: &'a Claims,
    pub tables: &'a QueryResults,
    /// Empty unless the errors section is needed.
    pub failures: &'a [HostFailures],
    /// `None` unless the errors section is needed.
    pub pages: Option<&'a PageCollectors<'a>>,
    pub site: &'a SiteAudit<'a>,
    /// `None` unless the report has a pages section.
    pub joined: Option<&'a PageTable>,
    /// With every section that findings need, whether or not it will be shown.
    pub report: &'a Report,
}

impl Detector {
    /// The section that calls for it, with its queries.
    pub fn for_section(&self) -> Option<(Section, &'static [&'static Query])> {
        match *self {
            Self::Section {
                section, queries, ..
            } => Some((section, queries)),
            Self::PageHistory { queries, .. } => Some((Section::Errors, queries)),
            Self::Joined(_) => Some((Section::Pages, &[])),
            _ => None,
        }
    }

    /// Returns what it finds for a report. Traps, and the checks of other commands, are run elsewhere.
    pub fn raise(&self, context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
        match (self, context.report.pages.as_ref().zip(context.joined)) {
            (
                Self::Always(raise) | Self::Section { raise, .. } | Self::PageHistory { raise, .. },
                _,
            ) => raise(context),
            (Self::Joined(finding), Some((section, table))) => {
                Ok(Vec::from_iter(finding(context, section, table)?))
            }
            _ => Ok(Vec::new()),
        }
    }
}

impl CheckContext<'_> {
    /// What a [`Detector::PageHistory`] has gathered. Only checks of the errors section may ask.
    pub(super) fn collected<C: PageCollector>(&self) -> &C {
        self.pages.expect("the errors section is needed").get()
    }

    /// Calls `finding` with the sitemap's coverage, if there is a sitemap.
    pub(super) fn for_coverage(
        &self,
        finding: fn(&CrawlView, &Coverage, &CoverageDetails) -> Option<RaisedFinding>,
    ) -> Vec<RaisedFinding> {
        let both = self
            .report
            .coverage
            .as_ref()
            .zip(self.site.coverage.as_ref());
        Vec::from_iter(both.and_then(|(section, details)| finding(self.crawl, section, details)))
    }
}

impl Check {
    /// A finding of this kind, without texts. `host` and `detail` go into its id.
    pub fn finding(&self, host: Option<&str>, detail: Option<&str>, severity: Severity) -> Finding {
        Finding::new(self.kind.name, host, detail, severity)
    }

    pub fn is_kind_of(&self, finding: &Finding) -> bool {
        finding.kind == self.kind.name
    }
}
