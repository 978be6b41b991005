//! Which pages of the sitemap search crawlers fetch, and what they fetch instead.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use crate::analysis::findings::HitsByBot;
use crate::analysis::query::EXAMPLES;
use crate::analysis::site::{MatchedSitemap, RobotsPolicy};
use crate::analysis::sweep::Collector;
use crate::analysis::top_n::TopN;
use crate::model::time::{DAY, Span, Timestamp};
use crate::model::{BotId, Hit, HitFilter, Result, Sender, Status, TimeRank, Trust};
use crate::report::{BotCoverage, Coverage, CoveredPage};
use crate::scan::ScanResult;
use crate::scan::table::{Page, Shard};
use crate::scan::{CrawlView, HitMatcher};
use crate::util::words::percent;

/// Search engines take weeks to come back to a healthy site's minor pages, so a shorter log says
/// little about what they neglect.
pub(in crate::analysis) const MIN_DAYS: u32 = 7;

/// Whether an answer keeps its URL out of the index.
pub(in crate::analysis) fn is_bad(status: Status) -> bool {
    status.is_error() || status.is_redirect()
}

/// What the coverage findings need beyond the section's figures.
pub(in crate::analysis) struct CoverageDetails {
    pub sitemap: MatchedSitemap,
    /// All the search crawlers seen.
    pub bots: HitsByBot,
    /// Whether `--bot` may have left others out.
    pub has_bot_filter: bool,
    /// Unfetched pages that robots.txt does not explain.
    pub uncrawled: TopN<()>,
    /// The last answer of each page that should not be listed, by its position in the sitemap.
    pub broken: HashMap<usize, Status>,
    pub broken_examples: TopN<()>,
    pub broken_bots: HitsByBot,
    /// Matches the hits that no other finding explains, whether or not their pages are listed.
    pub unexplained: HitFilter,
    pub unlisted_bots: HitsByBot,
    pub unlisted_examples: Vec<String>,
}

/// A sentence to end a finding's evidence with, if some of the hits may be impostors'.
pub(in crate::analysis) fn unverified_remark(coverage: &Coverage) -> String {
    if coverage.unverified_hits == 0 {
        return String::new();
    }
    let share = percent(coverage.unverified_hits, coverage.hits);
    format!(" Of search crawlers' requests, {share} are not verified.")
}

/// Search crawlers' requests for one page.
#[derive(Clone, Copy, Default)]
struct PageFetches {
    hits: u64,
    bad: u64,
    /// Without stray dates.
    span: Span,
    last: Option<(TimeRank, Status)>,
}

impl PageFetches {
    fn add(&mut self, hit: &Hit, period: Span) {
        self.hits += 1;
        self.bad += u64::from(is_bad(hit.status));
        if period.contains(hit.time) {
            self.span.include(hit.time);
        }
        let rank = TimeRank::for_last(hit, period);
        self.last = self.last.max(Some((rank, hit.status)));
    }

    fn merge(&mut self, other: Self) {
        self.hits += other.hits;
        self.bad += other.bad;
        self.span.merge(other.span);
        self.last = self.last.max(other.last);
    }

    /// The last status, if the page is missing or never worked.
    /// A page that also works may only have met an outage, or a redirect from HTTP to HTTPS.
    fn broken(self) -> Option<Status> {
        let (_, status) = self.last?;
        (status.is_missing() || self.bad == self.hits).then_some(status)
    }

    /// Whether the fault is the page's. Refusals and passing failures have findings of their own.
    fn is_page_at_fault(self) -> bool {
        self.broken().is_some_and(|status| match status {
            Status::TOO_MANY_REQUESTS => false,
            Status(500..) => self.span.seconds() >= DAY,
            _ => !status.is_refusal() && !status.is_abandoned(),
        })
    }

    fn row(self, crawl: &CrawlView, host: Option<&str>, url: &str) -> CoveredPage {
        let last = self.last.map(|(rank, _)| rank.time());
        CoveredPage {
            host: host.map(String::from),
            url: url.into(),
            hits: self.hits,
            last: last.map(|time| crawl.zone.local(time)),
            status: self.last.map(|(_, status)| status.code()),
            days_since_fetch: last.map(|time| idle_seconds(crawl, time) / DAY),
        }
    }
}

pub(in crate::analysis) struct CoverageCollector<'a> {
    crawl: &'a CrawlView,
    sitemap: &'a MatchedSitemap,
    unexplained: HitFilter,
    is_unexplained: HitMatcher,
    top: usize,
    /// By the page's position in the sitemap. Other spellings of a page may be in other shards.
    fetches: HashMap<(usize, BotId), PageFetches>,
    unlisted: TopN<CoveredPage>,
    unlisted_bots: HitsByBot,
    bots: HitsByBot,
    unverified: u64,
}

impl<'a> CoverageCollector<'a> {
    /// `traps` match the hits that a trap explains.
    pub fn new(
        crawl: &'a CrawlView,
        sitemap: &'a MatchedSitemap,
        traps: &[HitFilter],
        top: usize,
    ) -> Self {
        // Errors, redirects and traps are reported under their own names.
        let served = HitFilter::search_crawlers().status(Status::is_success);
        let covered = crawl
            .host_hits
            .keys()
            .filter(|(_, host)| sitemap.covers(*host));
        let covered = HashSet::from_iter(covered.map(|(_, host)| crawl.host(*host).unwrap_or("")));
        // A server may have thousands of other hosts' traps, which would each be tried on every hit.
        let is_covered = |trap: &&HitFilter| trap.hosts.iter().any(|it| covered.contains(&**it));
        let unexplained = traps
            .iter()
            .filter(is_covered)
            .cloned()
            .fold(served, HitFilter::except);
        Self {
            crawl,
            sitemap,
            is_unexplained: crawl.matcher(&unexplained),
            unexplained,
            top,
            fetches: HashMap::default(),
            unlisted: TopN::new(top.max(EXAMPLES)),
            unlisted_bots: HitsByBot::default(),
            bots: HitsByBot::default(),
            unverified: 0,
        }
    }

    fn observe_page(&mut self, page: Page<'_>) {
        let (crawl, sitemap) = (self.crawl, self.sitemap);
        let search_hits = || {
            page.hits
                .iter()
                .filter(|hit| crawl.is_search_crawler(hit.sender))
        };
        if search_hits().next().is_none() || !sitemap.covers(page.host) {
            return;
        }
        let position = sitemap.find(page.host, page.url);
        let is_omitted = position.is_none() && sitemap.might_list(page.host, page.url);
        let mut unlisted = PageFetches::default();
        for hit in search_hits() {
            self.bots.add(hit.sender.bot, 1);
            self.unverified += u64::from(hit.sender.trust != Trust::Verified);
            if let Some(position) = position {
                self.fetches
                    .entry((position, hit.sender.bot))
                    .or_default()
                    .add(hit, crawl.span);
            } else if is_omitted
                && self.is_unexplained.matches(
                    &hit.with_sender(Sender::Bot(hit.sender)),
                    page.url,
                    None,
                )
            {
                self.unlisted_bots.add(hit.sender.bot, 1);
                unlisted.add(hit, crawl.span);
            }
        }
        if unlisted.hits > 0 {
            let (host, url) = (crawl.host(page.host), page.url.text);
            let row = || unlisted.row(crawl, host, url);
            self.unlisted.offer(unlisted.hits, &label(host, url), row);
        }
    }

    pub fn finish(
        self,
        scanned: &ScanResult,
        policy: Option<&RobotsPolicy<'_>>,
    ) -> (Coverage, CoverageDetails) {
        let crawl = self.crawl;
        let (mut pages, mut reached) = (
            HashMap::<usize, PageFetches>::default(),
            HitsByBot::default(),
        );
        for (&(position, bot), &fetches) in &self.fetches {
            pages.entry(position).or_default().merge(fetches);
            reached.add(bot, 1);
        }
        let [mut uncrawled, mut stalest, mut broken] = [(); 3].map(|()| TopN::new(self.top));
        let mut details = CoverageDetails {
            sitemap: self.sitemap.clone(),
            bots: self.bots,
            has_bot_filter: scanned.input.filters_bots,
            uncrawled: TopN::new(EXAMPLES),
            broken: HashMap::default(),
            broken_examples: TopN::new(EXAMPLES),
            broken_bots: HitsByBot::default(),
            unexplained: self.unexplained,
            unlisted_bots: self.unlisted_bots,
            unlisted_examples: Vec::new(),
        };
        for (position, host, url) in self.sitemap.pages() {
            let fetches = pages.get(&position).copied().unwrap_or_default();
            let shown = host.filter(|_| self.sitemap.names_hosts);
            let (label, row) = (label(shown, url), || fetches.row(crawl, shown, url));
            let Some((last, _)) = fetches.last else {
                // Pages near the top of a site have the shortest URLs, and matter most.
                let shortness = u64::MAX - url.len() as u64;
                uncrawled.offer(shortness, &label, row);
                if !policy.is_some_and(|policy| policy.hides(host, url)) {
                    details.uncrawled.offer(shortness, url, || ());
                }
                continue;
            };
            stalest.offer(idle_seconds(crawl, last.time()).into(), &label, row);
            if fetches.broken().is_some() {
                broken.offer(fetches.hits, &label, row);
            }
            if let Some(status) = fetches.broken().filter(|_| fetches.is_page_at_fault()) {
                details.broken.insert(position, status);
                details.broken_examples.offer(fetches.bad, url, || ());
            }
        }
        for (&(position, bot), fetches) in &self.fetches {
            if details.broken.contains_key(&position) {
                details.broken_bots.add(bot, fetches.bad);
            }
        }
        let by_bot = reached.iter().map(|(bot, crawled)| BotCoverage {
            bot: crawl.bot(bot).name.clone(),
            crawled,
        });
        let mut by_bot: Vec<_> = by_bot.collect();
        by_bot.sort_by_cached_key(|row| (Reverse(row.crawled), row.bot.clone()));
        let rows = |top: TopN<CoveredPage>| top.finish().map(|(_, row)| row).collect();
        let mut coverage = Coverage {
            listed: uncrawled.offered + stalest.offered,
            crawled: stalest.offered,
            uncrawled: uncrawled.offered,
            disallowed: uncrawled.offered - details.uncrawled.offered,
            broken: broken.offered,
            unlisted: self.unlisted.offered,
            unlisted_hits: details.unlisted_bots.total(),
            hits: details.bots.total(),
            unverified_hits: self.unverified,
            days: scanned.covered_days(),
            by_bot,
            uncrawled_pages: rows(uncrawled),
            stalest_pages: rows(stalest),
            broken_pages: rows(broken),
            unlisted_pages: rows(self.unlisted),
        };
        let examples = coverage.unlisted_pages.iter().take(EXAMPLES);
        details.unlisted_examples = examples.map(|page| page.url.clone()).collect();
        coverage.unlisted_pages.truncate(self.top);
        (coverage, details)
    }
}

impl Collector for CoverageCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        shard.pages().for_each(|page| self.observe_page(page));
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        for (key, fetches) in other.fetches {
            self.fetches.entry(key).or_default().merge(fetches);
        }
        self.unlisted.merge(other.unlisted);
        self.bots.merge(&other.bots);
        self.unlisted_bots.merge(&other.unlisted_bots);
        self.unverified += other.unverified;
        Ok(())
    }
}

/// The time from a page's last fetch to the end of the log. A stray date gives at most the log's length.
fn idle_seconds(crawl: &CrawlView, last: Timestamp) -> u32 {
    crawl.span.last.since(last.max(crawl.span.first))
}

/// A page's label in a [`TopN`], which breaks ties by it.
fn label(host: Option<&str>, url: &str) -> String {
    [host.unwrap_or_default(), url].concat()
}
