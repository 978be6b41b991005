//! Finds the times at which pages broke together.
//!
//! A page broke at some time between its last good answer and the first bad one after that. Pages
//! that one change broke all have that change's time in these intervals. Pages that are removed one
//! by one have no time in common.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Answer, MIN_LOST_VISITS, MIN_PAGES, MIN_UNSEEN_PAGES, answers};
use crate::analysis::findings::PageCollector;
use crate::analysis::sweep::Merge;
use crate::model::HostId;
use crate::model::time::Timestamp;
use crate::model::url::UrlFamily;
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::counting::group_by_key;

/// So many pages are a breakage even among many more that were removed at other times.
const MANY_PAGES: usize = 50;
const MAX_PER_HOST: usize = 3;
/// The breakages of a host that each family is compared with.
const MAX_CANDIDATES: usize = 50;
/// The pause between failures is estimated from this many.
const FIRST_FAILURES: usize = 10;

/// One page is news if search crawlers got it so often, and then an error as often.
const OFTEN: usize = 10;

/// A page that has failed ever since it last worked.
#[derive(Clone, Copy)]
pub(super) struct BrokenPage {
    pub worked: Timestamp,
    failed: Timestamp,
    /// Whether it is worth a finding by itself.
    pub is_important: bool,
}

impl BrokenPage {
    pub fn of(page: Page<'_>, crawl: &CrawlView) -> Option<Self> {
        let statuses = page.hits.iter().map(|hit| hit.status);
        if !(statuses.chain(page.visits.iter().map(|it| it.status))).any(super::is_broken) {
            return None;
        }
        let gets = || answers(page, crawl).filter(|it| it.is_get);
        let worked = gets().filter(|it| it.works).map(|it| it.time).max()?;
        let failures = || gets().filter(|it| it.time > worked);
        let failed = failures().map(|it| it.time).min()?;
        let lost_visits = failures().filter(Answer::is_visit).count() as u64;
        let is_home_page = page.url.text == "/" && failures().count() >= MIN_PAGES;
        let crawls =
            |works| gets().filter(move |it| it.is_search_crawler(crawl) && it.works == works);
        let is_popular = crawls(true).count() >= OFTEN
            && crawls(false).filter(|it| it.time > worked).count() >= OFTEN;
        super::is_watched(page.url).then_some(Self {
            worked,
            failed,
            is_important: is_home_page || is_popular || lost_visits >= MIN_LOST_VISITS,
        })
    }

    fn may_have_broken_at(&self, time: Timestamp) -> bool {
        self.worked < time && time <= self.failed
    }
}

/// On a large site few pages are fetched twice, and only a family as a whole shows a breakage.
#[derive(Default)]
struct FamilyHistory {
    broken: Vec<BrokenPage>,
    /// The pages that search crawlers were served, and the last such time.
    served_pages: usize,
    last_worked: Timestamp,
    /// When each page that they were never served first failed.
    other_failures: Vec<Timestamp>,
}

impl FamilyHistory {
    /// Counts the pages that never worked too, if none has worked since and such were rare before.
    fn broken_pages(&self) -> Vec<BrokenPage> {
        let later = self
            .other_failures
            .iter()
            .filter(|it| **it > self.last_worked);
        let (after, mut pages) = (later.clone().count(), self.broken.clone());
        let before = self.other_failures.len() - after;
        if after.min(self.served_pages) >= MIN_UNSEEN_PAGES && 10 * before <= self.served_pages {
            pages.extend(later.map(|&failed| BrokenPage {
                worked: self.last_worked,
                failed,
                is_important: false,
            }));
        }
        pages
    }
}

impl Merge for FamilyHistory {
    fn merge(&mut self, other: Self) {
        self.broken.extend(other.broken);
        self.served_pages += other.served_pages;
        self.last_worked = self.last_worked.max(other.last_worked);
        self.other_failures.extend(other.other_failures);
    }
}

#[derive(Default)]
pub(super) struct BrokenPages(HashMap<(HostId, UrlFamily), FamilyHistory>);

impl PageCollector for BrokenPages {
    #[inline]
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let crawls = || {
            (page.hits.iter())
                .filter(|it| crawl.is_search_crawler(it.sender) && crawl.span.contains(it.time))
        };
        let worked = crawls()
            .filter(|it| it.status.is_success())
            .map(|it| it.time)
            .max();
        let failed = crawls()
            .filter(|it| super::is_broken(it.status))
            .map(|it| it.time)
            .min();
        let broken = BrokenPage::of(page, crawl);
        if (broken.is_none() && worked.or(failed).is_none()) || !page.url.is_document() {
            return;
        }
        let family = self.0.entry((page.host, page.family())).or_default();
        family.broken.extend(broken);
        if let Some(worked) = worked {
            family.served_pages += 1;
            family.last_worked = family.last_worked.max(worked);
        } else if broken.is_none() && page.url.is_content() {
            family.other_failures.extend(failed);
        }
    }
}

impl Merge for BrokenPages {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

/// Families of one host whose pages seem to have broken together.
pub(super) struct Breakage {
    pub host: HostId,
    pub families: Vec<UrlFamily>,
    /// Its first failure.
    pub onset: Timestamp,
    /// The time that most of its pages' intervals hold.
    common_time: Timestamp,
    pages: Vec<BrokenPage>,
}

impl BrokenPages {
    pub fn breakages(&self) -> Vec<Breakage> {
        let families = (self.0.iter())
            .map(|(&(host, family), history)| (host, (family, history.broken_pages())));
        let families = families.filter(|(_, (_, pages))| !pages.is_empty());
        let by_host = group_by_key(families).into_iter();
        by_host
            .flat_map(|(host, families)| on_host(host, families))
            .collect()
    }
}

fn on_host(host: HostId, families: Vec<(UrlFamily, Vec<BrokenPage>)>) -> Vec<Breakage> {
    let peaks = families
        .into_iter()
        .map(|(family, pages)| (common_time(&pages), family, pages));
    let mut peaks = Vec::from_iter(peaks);
    peaks.sort_unstable_by_key(|&((count, time), family, _)| (Reverse(count), time, family));
    let mut found = Vec::<Breakage>::new();
    for ((count, time), family, pages) in peaks {
        let is_held = |time| {
            let holding = pages
                .iter()
                .filter(|it| it.may_have_broken_at(time))
                .count();
            2 * holding >= pages.len() || (holding >= MANY_PAGES && 2 * holding >= count)
        };
        if let Some(same) = found.iter_mut().find(|it| is_held(it.common_time)) {
            same.families.push(family);
            same.pages.extend(pages);
        } else if is_held(time) && found.len() < MAX_CANDIDATES {
            found.push(Breakage {
                host,
                families: vec![family],
                onset: time,
                common_time: time,
                pages,
            });
        }
    }
    found.retain(|breakage| {
        let mut pages = breakage
            .pages
            .iter()
            .filter(|it| it.may_have_broken_at(breakage.common_time));
        pages.clone().count() >= MIN_PAGES || pages.any(|it| it.is_important)
    });
    found.sort_by_key(|it| Reverse(it.pages.len()));
    found.truncate(MAX_PER_HOST);
    found.iter_mut().for_each(Breakage::find_onset);
    found
}

/// Returns the most intervals that hold one time, and the earliest failure at such a time.
fn common_time(pages: &[BrokenPage]) -> (usize, Timestamp) {
    // At one time, intervals end before others begin.
    let ends = pages
        .iter()
        .flat_map(|it| [(it.worked, true), (it.failed, false)]);
    let mut ends = Vec::from_iter(ends);
    ends.sort_unstable();
    let (mut open, mut best) = (0, (0, Timestamp::default()));
    for (time, begins) in ends {
        if begins {
            open += 1;
            continue;
        }
        if open > best.0 {
            best = (open, time);
        }
        open -= 1;
    }
    best
}

impl Breakage {
    /// Where some pages went on working for a while, the common time is late. So this goes back
    /// through the failures before it, for as long as they come at the same pace as those after.
    fn find_onset(&mut self) {
        let mut failures = Vec::from_iter(self.pages.iter().map(|it| it.failed));
        failures.sort_unstable();
        let (before, after) =
            failures.split_at(failures.partition_point(|it| *it < self.common_time));
        let first = &after[..after.len().min(FIRST_FAILURES)];
        let pause = first
            .last()
            .map_or(0, |it| it.since(self.common_time) / first.len() as u32);
        for &earlier in before.iter().rev() {
            if self.onset.since(earlier) > pause.saturating_mul(3) {
                break;
            }
            self.onset = earlier;
        }
    }
}
