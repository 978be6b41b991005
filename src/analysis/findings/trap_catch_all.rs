//! Soft 404s: a site that answers any path at all with one and the same page.
//!
//! The sample suggests the page's size. Whether it is a catch-all is decided on all the hits,
//! scanners' too, since their probes are the paths that surely do not exist.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use constcat::concat;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Check, Detector};
use crate::analysis::traps::{
    HitDetector, HostSample, MatchedPages, MinTrapSize, PageGroup, PageMatch, SHARE_OF_CRAWL,
    SampleEntry, TRAP_SEVERITY, TrapCost, TrapDetector, TrapSearch, sizes,
};
use crate::model::{Hit, HostId, Status, Trust};
use crate::report::FindingKind;
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::counting::{by_frequency, share, share_of};
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.catch-all",
        summary: "Soft 404s: any path answers 200",
        when: concat!(
            "Unrelated paths answer 200 with one size, among them 2 scanners' probes or 30 unknown folders. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Crawlers cannot tell that these pages do not exist, so they keep fetching them.",
        fix: "Answer unknown paths with status 404 instead of 200.",
        misses: Some(
            "A catch-all that serves the home page, as the shell of a single-page app does.",
        ),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByHits(|| Box::<CatchAllDetector>::default()),
        title: "is served pages that do not exist",
        is_live: |status| status == Status::OK,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// Anything smaller is a pixel or a health check.
const SMALLEST_PAGE: u64 = 200;
/// The page may quote the path or hold a token: it varies by this fraction, or this many bytes.
const SPREAD: (u64, u64) = (40, 128);
/// No more URLs than this are taken from a folder, so that one large section of similar pages
/// cannot outweigh unrelated paths.
const URLS_PER_FOLDER: usize = 8;
const MIN_URLS: usize = 12;
/// The neighbouring size ranges must together be this many times rarer than the peak.
const PEAK_RATIO: usize = 3;
const MIN_REAL_PAGES: usize = 10;
/// If this share of the peak has exactly one size, the other sizes in it are real pages.
const EXACT_SHARE: f64 = 0.7;
const MIN_PROBES: u64 = 2;
/// Without probes, it takes this many top folders that hold no real page.
const UNKNOWN_FOLDERS: usize = 30;
/// If the home page has the size in this share of its answers, the page is the shell of a
/// single-page app.
const HOME_SHARE: f64 = 0.1;
/// If more pages than this share have the size only at times, the page is a bot challenge in front
/// of real pages.
const MIXED_SHARE: f64 = 0.25;

/// For each host whose sample suggests a catch-all.
#[derive(Default)]
struct CatchAllDetector(HashMap<HostId, (CatchAllPage, CatchAllEvidence)>);

impl HitDetector for CatchAllDetector {
    fn survey(&mut self, samples: &mut [HostSample<'_>]) {
        let hosts = samples.par_iter_mut().filter_map(|sample| {
            let catch_all = CatchAllPage::of(sample)?;
            catch_all.remove_from(sample);
            Some((sample.host, (catch_all, CatchAllEvidence::default())))
        });
        self.0.par_extend(hosts);
    }

    fn find<'a>(&self, group: &PageGroup<'a, '_>, matches: &mut Vec<PageMatch<'a>>) {
        for &page in group.pages {
            if let Some((catch_all, evidence)) = self.0.get(&page.host)
                && evidence.observe(page, catch_all, group.crawl)
            {
                matches.push(PageMatch {
                    page,
                    bot: None,
                    finding_host: page.host,
                });
            }
        }
    }

    fn evidence(&self, pages: &MatchedPages<'_>) -> Option<String> {
        let (catch_all, evidence) = self.0.get(&pages.host)?;
        evidence.describe(catch_all, pages.cost)
    }
}

/// The page that a host seems to serve for unknown paths, as its sample suggests it.
struct CatchAllPage {
    sizes: RangeInclusive<u64>,
    /// How many first path segments have this page and no real page below them.
    unknown_names: usize,
    /// How many of those are folders.
    unknown_folders: usize,
}

fn top_segment(entry: &SampleEntry) -> &str {
    entry.url().segments().next().unwrap_or("")
}

impl CatchAllPage {
    fn of(sample: &HostSample<'_>) -> Option<Self> {
        let plain = sample
            .pages()
            .filter(|entry| entry.url().query.is_empty() && entry.size.is_some());
        let plain = Vec::from_iter(plain);
        let thinned = plain
            .chunk_by(|a, b| top_segment(a) == top_segment(b))
            .flat_map(|folder| {
                folder
                    .iter()
                    .step_by(folder.len().div_ceil(URLS_PER_FOLDER))
            });
        let mut sizes = Vec::from_iter(
            thinned
                .filter_map(|entry| entry.size)
                .filter(|&size| size >= SMALLEST_PAGE),
        );
        sizes.sort_unstable();
        let sizes = peak(&sizes)?;
        let (same, real): (Vec<&SampleEntry>, Vec<&SampleEntry>) = plain
            .iter()
            .partition(|entry| entry.size.is_some_and(|size| sizes.contains(&size)));
        if real.len() < MIN_REAL_PAGES || same.iter().any(|entry| entry.url().text == "/") {
            return None;
        }
        let known: HashSet<&str> = real.iter().map(|entry| top_segment(entry)).collect();
        let unknown = |depth| {
            let deep = same
                .iter()
                .filter(|entry| entry.url().segments().count() >= depth);
            HashSet::from_iter(
                deep.map(|entry| top_segment(entry))
                    .filter(|top_segment| !known.contains(top_segment)),
            )
            .len()
        };
        Some(Self {
            sizes,
            unknown_names: unknown(1),
            unknown_folders: unknown(2),
        })
    }

    /// Keeps the made-up paths from other detectors, which would take them for a trap of their own.
    fn remove_from(&self, sample: &mut HostSample<'_>) {
        if self.unknown_names >= UNKNOWN_FOLDERS {
            let same = sample
                .pages()
                .filter(|entry| entry.size.is_some_and(|size| self.sizes.contains(&size)));
            let urls: HashSet<&str> = same.map(|entry| entry.url().text).collect();
            sample.remove(|url| url.query.is_empty() && urls.contains(url.text));
        }
    }
}

/// Returns the narrow range that stands out most among `sizes`, which must be sorted.
fn peak(sizes: &[u64]) -> Option<RangeInclusive<u64>> {
    let below = |limit: u64| sizes.partition_point(|&size| size < limit);
    let windows = sizes.iter().enumerate().filter_map(|(start, &low)| {
        let width = (low / SPREAD.0).max(SPREAD.1);
        let high = low.saturating_add(width);
        sizes
            .get(start + MIN_URLS - 1)
            .filter(|&&size| size < high)?;
        let end = below(high);
        let around =
            start - below(low.saturating_sub(width)) + below(high.saturating_add(width)) - end;
        Some(((end - start).checked_sub(PEAK_RATIO * around)?, start, end))
    });
    let (_, start, end) = windows.max()?;
    let window = &sizes[start..end];
    let usual = *by_frequency(window.iter().copied()).first()?;
    if share_of(window, |&size| size == usual) >= EXACT_SHARE {
        return Some(usual..=usual);
    }
    Some(*window.first()?..=*window.last()?)
}

/// Whether a scanner has guessed the path. One that a verified crawler was led to may well exist.
fn is_made_up(page: Page<'_>, crawl: &CrawlView) -> bool {
    let is_led =
        |hit: &Hit| hit.sender.trust == Trust::Verified && crawl.is_crawler(hit.sender.bot);
    page.url.is_attack() || (page.url.is_probe() && !page.hits.iter().any(is_led))
}

/// What all of a host's hits say about its catch-all. Every thread adds to it.
#[derive(Default)]
struct CatchAllEvidence {
    /// Counted only until there are enough, since recognising a probe is slow.
    probes_served: AtomicU64,
    probe_got_404: AtomicBool,
    /// Pages that had the catch-all's size in some answers, and another size in others.
    mixed_pages: AtomicU64,
    is_home_page: AtomicBool,
}

impl CatchAllEvidence {
    /// Returns whether every complete answer for the page had the catch-all's size.
    fn observe(&self, page: Page<'_>, catch_all: &CatchAllPage, crawl: &CrawlView) -> bool {
        let sizes = sizes::of_complete_answers(page.hits);
        let same = sizes
            .clone()
            .filter(|size| catch_all.sizes.contains(size))
            .count();
        if same == 0 {
            let is_missing = page.hits.iter().all(|hit| hit.status.is_missing());
            if is_missing && !self.probe_got_404.load(Relaxed) && is_made_up(page, crawl) {
                self.probe_got_404.store(true, Relaxed);
            }
            return false;
        }
        let all = sizes.count();
        if page.url.text == "/" && share(same, all) >= HOME_SHARE {
            self.is_home_page.store(true, Relaxed);
        }
        if same < all {
            self.mixed_pages.fetch_add(1, Relaxed);
        } else if self.probes_served.load(Relaxed) < MIN_PROBES && is_made_up(page, crawl) {
            self.probes_served.fetch_add(1, Relaxed);
        }
        same == all
    }

    /// The finding's evidence, or `None` if the page is no catch-all after all.
    fn describe(&self, catch_all: &CatchAllPage, cost: &TrapCost) -> Option<String> {
        let mixed_pages = self.mixed_pages.load(Relaxed) as f64;
        if self.is_home_page.load(Relaxed) || mixed_pages > cost.urls as f64 * MIXED_SHARE {
            return None;
        }
        let probes = if self.probes_served.load(Relaxed) >= MIN_PROBES {
            ", even scanners' probes,"
        } else if !self.probe_got_404.load(Relaxed) && catch_all.unknown_folders >= UNKNOWN_FOLDERS
        {
            ""
        } else {
            return None;
        };
        let size = words::size(*catch_all.sizes.start());
        Some(format!(
            "Unrelated paths{probes} all answer 200 with {size}, which real pages do not."
        ))
    }
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    let real = (0..15).map(|n| Line::googlebot(format!("/about/{n}")).bytes(5_000 + 1_000 * n));
    let made_up = (0..60).map(|n| Line::googlebot(format!("/unknown-{n}/page")).bytes(3_000));
    trap_example(made_up.chain(real))
}
