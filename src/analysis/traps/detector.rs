//! What a kind of trap must provide.

use super::{Crawlers, HostRelations, HostSample, MinTrapSize, TrapCandidate, TrapCost};
use crate::analysis::findings::{CHECKS, Check, Detector};
use crate::model::{BotId, Hit, HostId, Status};
use crate::scan::CrawlView;
use crate::scan::table::Page;

/// How one kind of trap is found and reported. The kind's name starts with `trap.` if its URLs
/// have no end, and with `waste.` if they are a finite set of duplicates.
pub(in crate::analysis) struct TrapDetector {
    pub search: TrapSearch,
    /// Follows a bot's name in the finding's title, as in "is stuck in filter combinations".
    pub title: &'static str,
    /// Whether an answer shows that the URL is still a trap. Only such *live* URLs count towards
    /// `min_size` and serve as examples.
    pub is_live: fn(Status) -> bool,
    pub min_size: MinTrapSize,
}

pub(in crate::analysis) enum TrapSearch {
    /// The trap shows in its URLs. The function derives rules for them from one host's sample.
    /// Every crawler's hit on a matching URL is counted, unless it was refused or not found.
    ByUrl(fn(&HostSample<'_>) -> Vec<TrapCandidate>),
    /// The trap shows in a page's hits, and only the live hits are counted.
    ByHits(fn() -> Box<dyn HitDetector>),
}

/// Finds one kind of trap in the pages that no URL rule has matched. All threads share it.
pub(in crate::analysis) trait HitDetector: Send + Sync {
    /// Is shown every host's sample before any page, some hosts at a time. It may remove entries to
    /// hide them from the other kinds.
    fn survey(&mut self, _: &mut [HostSample<'_>]) {}

    /// Adds the pages of `group` that are in the trap to `matches`.
    fn find<'a>(&self, group: &PageGroup<'a, '_>, matches: &mut Vec<PageMatch<'a>>);

    /// Whether to count a host's matches that were put down to another host's finding.
    fn includes_other_host(&self, _: HostId, _: &TrapCost, _: &HostRelations) -> bool {
        true
    }

    /// Returns the finding's evidence in whole sentences, or `None` if the pages are no trap.
    fn evidence(&self, pages: &MatchedPages<'_>) -> Option<String>;
}

/// A page together with its likely duplicates, on any host. Most groups have one page.
pub(in crate::analysis) struct PageGroup<'a, 'g> {
    pub pages: &'g [Page<'a>],
    pub crawl: &'g CrawlView,
    pub crawlers: &'g Crawlers,
    pub hosts: &'g HostRelations,
    pub(super) matched_by: Vec<&'static Check>,
}

/// A page that is in a trap.
pub(in crate::analysis) struct PageMatch<'a> {
    pub page: Page<'a>,
    /// The crawler whose hits count, or `None` for every crawler.
    pub bot: Option<BotId>,
    /// The host that the finding is about. For a copy, that is the host of the original.
    pub finding_host: HostId,
}

/// All of one detector's matches for one host's finding.
pub(in crate::analysis) struct MatchedPages<'a> {
    pub host: HostId,
    /// The names of the other hosts on which some of the pages are, sorted.
    pub other_hosts: Vec<&'a str>,
    pub cost: &'a TrapCost,
}

impl<'a> PageGroup<'a, '_> {
    /// Whether a kind that comes earlier in the registry has matched a page of this group.
    pub fn is_matched_by(&self, check: &Check) -> bool {
        self.matched_by.iter().any(|it| std::ptr::eq(*it, check))
    }

    /// Adds a match for each page and crawler whose hits pass `test`.
    pub fn match_crawlers(
        &self,
        matches: &mut Vec<PageMatch<'a>>,
        test: impl Fn(Page<'a>, &[Hit]) -> bool,
    ) {
        for &page in self.pages {
            for (bot, hits) in page.by_bot() {
                if test(page, hits) && self.crawlers.contains(bot) {
                    matches.push(PageMatch {
                        page,
                        bot: Some(bot),
                        finding_host: page.host,
                    });
                }
            }
        }
    }
}

/// An entry of the registry that is a trap.
#[derive(Clone, Copy)]
pub(super) struct TrapKind {
    pub check: &'static Check,
    pub detector: &'static TrapDetector,
}

impl TrapKind {
    /// In order of priority.
    pub fn all() -> impl Iterator<Item = Self> {
        CHECKS.iter().filter_map(|&check| match &check.detector {
            Detector::Trap(detector) => Some(Self { check, detector }),
            _ => None,
        })
    }

    pub fn name(self) -> &'static str {
        self.check.kind.name
    }
}
