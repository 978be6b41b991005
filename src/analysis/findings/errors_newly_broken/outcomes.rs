//! Counts how a family's pages were answered before and after it broke.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::onset::BrokenPage;
use super::{MIN_UNSEEN_PAGES, answers, is_watched};
use crate::analysis::findings::{Activity, ExampleUrls, HitsByBot};
use crate::analysis::sweep::Merge;
use crate::model::time::{Span, Timestamp};
use crate::scan::CrawlView;
use crate::scan::table::Page;

/// The time after the onset is cut into this many steps.
const STEPS: u32 = 1_000;
/// The odds of a failure must have grown by this factor.
const MIN_ODDS_RATIO: f64 = 4.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub worked: u64,
    pub failed: u64,
}

impl Tally {
    fn add(&mut self, works: bool) {
        self.worked += u64::from(works);
        self.failed += u64::from(!works);
    }

    pub fn all(self) -> u64 {
        self.worked + self.failed
    }

    pub fn failing_share(self) -> f64 {
        self.failed as f64 / self.all().max(1) as f64
    }

    /// The halves keep it finite.
    fn odds(self) -> f64 {
        (self.failed as f64 + 0.5) / (self.worked as f64 + 0.5)
    }
}

impl Merge for Tally {
    fn merge(&mut self, other: Self) {
        self.worked += other.worked;
        self.failed += other.failed;
    }
}

/// The figures are of the time from the onset on, unless their names say otherwise.
#[derive(Clone, Default)]
pub(super) struct Outcomes {
    pub before: Tally,
    pub after: Tally,
    /// Of search crawlers and visitors alone.
    pub from_search: Tally,
    by_step: HashMap<u32, Tally>,
    pub failures: Activity,
    pub bots: HitsByBot,
    /// Failed visits to the pages that worked.
    pub lost_visits: u64,
    /// Failures for search crawlers and visitors on the pages that worked.
    pub failures_from_search: u64,
    pub server_errors: u64,
    /// The pages that worked, and now fail.
    pub broken_pages: u64,
    pub has_important_page: bool,
    pub has_home_page: bool,
    pub examples: ExampleUrls,
    /// The last time before the onset at which one of those worked.
    pub last_worked: Timestamp,
    /// The failing pages that were not seen before the onset.
    pub unseen_pages: u64,
    unseen_examples: ExampleUrls,
    /// The last time before the onset at which any page worked.
    any_last_worked: Timestamp,
}

impl Outcomes {
    pub fn add(&mut self, page: Page<'_>, onset: Timestamp, crawl: &CrawlView) {
        if !is_watched(page.url) {
            return;
        }
        let step = (crawl.span.last.since(onset) / STEPS).max(1);
        let (mut harm, mut lost_visits, mut failures_from_search) = (0, 0, 0);
        let failed_before = self.before.failed;
        for answer in answers(page, crawl) {
            if answer.time < onset {
                self.before.add(answer.works);
                if answer.works {
                    self.any_last_worked = self.any_last_worked.max(answer.time);
                }
                continue;
            }
            let is_from_search = answer.is_visit() || answer.is_search_crawler(crawl);
            self.after.add(answer.works);
            self.by_step
                .entry(answer.time.since(onset) / step)
                .or_default()
                .add(answer.works);
            if is_from_search {
                self.from_search.add(answer.works);
            }
            if !answer.works {
                harm += if is_from_search { 10 } else { 1 };
                failures_from_search += u64::from(is_from_search);
                self.failures.add(answer.time, 1, crawl.span);
                self.server_errors += u64::from(answer.is_server_error);
                match answer.bot {
                    Some(sender) => self.bots.add(sender.bot, 1),
                    None => lost_visits += 1,
                }
            }
        }
        if let Some(broken) = BrokenPage::of(page, crawl).filter(|_| harm > 0) {
            self.broken_pages += 1;
            self.lost_visits += lost_visits;
            self.failures_from_search += failures_from_search;
            self.has_important_page |= broken.is_important;
            self.has_home_page |= broken.is_important && page.url.text == "/";
            self.examples.offer(page.url, harm);
            if broken.worked < onset {
                self.last_worked = self.last_worked.max(broken.worked);
            }
        } else if failures_from_search > 0 && self.before.failed == failed_before {
            self.unseen_pages += 1;
            self.unseen_examples.offer(page.url, harm);
        }
    }

    /// Where a family that worked now fails as a whole, all its failing pages count as broken.
    pub fn settled(mut self) -> Self {
        let unseen = std::mem::take(&mut self.unseen_pages);
        let least = MIN_UNSEEN_PAGES as u64;
        if unseen >= least.max(self.broken_pages)
            && self.before.worked >= least
            && self.from_search.worked == 0
        {
            self.broken_pages += unseen;
            self.unseen_pages = unseen;
            self.examples
                .merge(std::mem::take(&mut self.unseen_examples));
            self.last_worked = self.any_last_worked;
        }
        self
    }

    /// A site that always removes pages has as many failures before any time as after it.
    pub fn got_worse(&self) -> bool {
        self.after.odds() >= MIN_ODDS_RATIO * self.before.odds()
    }

    /// Whether the log's last requests fail too. A page that was last asked for during an outage
    /// looks broken, and only the others show that it is not.
    pub fn lasts(&self, log: Span) -> bool {
        let steps = BTreeMap::from_iter(&self.by_step);
        let (mut last_quarter, mut since_failure) = (Tally::default(), 0);
        for tally in steps.into_values().rev() {
            if last_quarter.failed == 0 && tally.failed == 0 {
                since_failure += tally.worked;
            }
            if 4 * last_quarter.all() < self.after.all() {
                last_quarter.merge(*tally);
            }
        }
        let share = self.after.failing_share();
        // Seven failures were to be expected in that run, and there was none.
        let has_recovered =
            since_failure as f64 * share > 7.0 || 4.0 * last_quarter.failing_share() < share;
        !has_recovered && (!self.is_server_error() || self.failures.is_ongoing(log))
    }

    pub fn is_server_error(&self) -> bool {
        2 * self.server_errors > self.after.failed
    }
}

impl Merge for Outcomes {
    fn merge(&mut self, other: Self) {
        self.before.merge(other.before);
        self.after.merge(other.after);
        self.from_search.merge(other.from_search);
        self.by_step.merge(other.by_step);
        self.failures.merge(other.failures);
        self.bots.merge(&other.bots);
        self.lost_visits += other.lost_visits;
        self.failures_from_search += other.failures_from_search;
        self.unseen_pages += other.unseen_pages;
        self.unseen_examples.merge(other.unseen_examples);
        self.any_last_worked = self.any_last_worked.max(other.any_last_worked);
        self.server_errors += other.server_errors;
        self.broken_pages += other.broken_pages;
        self.has_important_page |= other.has_important_page;
        self.has_home_page |= other.has_home_page;
        self.examples.merge(other.examples);
        self.last_worked = self.last_worked.max(other.last_worked);
    }
}
