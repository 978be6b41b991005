//! Traps that show in a page's hits: running their detectors, and the drafts of their findings.
//!
//! A finding's evidence filter sees one hit at a time, so it cannot repeat a detector's decision.
//! A fingerprint of each matched page and bot is therefore kept, and the filter looks that up.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::costs::{CostCollector, CostKey};
use super::detector::TrapKind;
use super::finding::{TrapDraft, TrapPart};
use super::{
    Crawlers, HitDetector, HostRelations, HostSample, MatchedPages, PageGroup, PageMatch, TrapCost,
    TrapDescription, TrapSearch, disallow,
};
use crate::model::url::{self, Url};
use crate::model::{BotId, HitFilter, HostId, Result, Trust, UrlSet, UrlTest, Who};
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::counting::group_by_key;

/// The most pages of one shard that a kind counts. This bounds its fingerprints at a few million.
const MAX_PAGES_PER_SHARD: usize = 32_768;

type Fingerprints = HashMap<CostKey, Vec<u64>>;

fn fingerprint(host: HostId, url: Url<'_>, bot: BotId) -> u64 {
    let seed = u64::from(host.0) << 32 | u64::from(bot.0);
    xxh3_64_with_seed(url.text.as_bytes(), seed)
}

pub(super) struct HitDetectors {
    /// In the order of the registry.
    detectors: Vec<(TrapKind, Box<dyn HitDetector>)>,
    hosts: HostRelations,
}

impl HitDetectors {
    pub fn new(hosts: HostRelations) -> Self {
        let detectors = TrapKind::all().filter_map(|kind| match kind.detector.search {
            TrapSearch::ByHits(new) => Some((kind, new())),
            TrapSearch::ByUrl(_) => None,
        });
        Self {
            detectors: detectors.collect(),
            hosts,
        }
    }

    pub fn survey(&mut self, samples: &mut [HostSample<'_>]) {
        for (_, detector) in &mut self.detectors {
            detector.survey(samples);
        }
    }

    /// Returns each detector's matches among `pages`.
    fn find<'a>(
        &self,
        pages: &[Page<'a>],
        crawl: &CrawlView,
        crawlers: &Crawlers,
    ) -> Vec<Vec<PageMatch<'a>>> {
        let mut matches = Vec::from_iter(self.detectors.iter().map(|_| Vec::new()));
        for_each_group(pages, |pages| {
            let mut group = PageGroup {
                pages,
                crawl,
                crawlers,
                hosts: &self.hosts,
                matched_by: Vec::new(),
            };
            for ((kind, detector), matches) in self.detectors.iter().zip(&mut matches) {
                let before = matches.len();
                detector.find(&group, matches);
                if matches.len() > before {
                    group.matched_by.push(kind.check);
                }
            }
        });
        matches
    }

    /// `key` must have been made by a [`HitTrapCollector`] for these detectors.
    fn get(&self, key: CostKey) -> &(TrapKind, Box<dyn HitDetector>) {
        &self.detectors[usize::from(key.matched_by)]
    }

    /// The draft for one detector's `keys` for one host, if the detector confirms the trap.
    fn draft(
        &self,
        crawl: &CrawlView,
        keys: &[CostKey],
        cost: TrapCost,
        fingerprints: &mut Fingerprints,
    ) -> Option<TrapDraft> {
        let first = *keys.first()?;
        let (host, (kind, detector)) = (first.finding_host, self.get(first));
        let mut other_hosts = Vec::from_iter(keys.iter().map(|key| key.page_host));
        other_hosts.retain(|other| *other != host);
        other_hosts.sort_unstable_by_key(|other| crawl.host(*other));
        let description = TrapDescription {
            evidence: detector.evidence(&MatchedPages {
                host,
                other_hosts: other_hosts
                    .iter()
                    .filter_map(|it| crawl.host(*it))
                    .collect(),
                cost: &cost,
            })?,
            pattern: disallow::covering_pattern(cost.draw.urls().iter().map(|url| url.path)),
            ..TrapDescription::default()
        };
        let matched = keys.iter().filter_map(|key| fingerprints.remove(key));
        let mut matched = Vec::from_iter(matched.flatten());
        matched.sort_unstable();
        let urls = UrlSet::by_bot(kind.name(), move |host, url, bot| {
            bot.is_some_and(|bot| matched.binary_search(&fingerprint(host, url, bot)).is_ok())
        });
        let evidence = HitFilter::of([Who::Bots])
            .min_trust(Trust::Doubted)
            .status(kind.detector.is_live)
            .url(UrlTest::In(urls));
        let hosts = keys.iter().map(|key| crawl.host(key.page_host));
        let evidence = hosts.fold(evidence, HitFilter::on_host);
        let draw = cost.draw.clone();
        Some(TrapDraft {
            kind: *kind,
            host,
            other_hosts,
            id_detail: None,
            joined: Vec::new(),
            parts: vec![TrapPart {
                kind: *kind,
                description,
                draw,
            }],
            cost,
            evidence,
        })
    }
}

/// Calls `each` with every group of likely duplicates, and with each other page alone.
fn for_each_group<'a>(pages: &[Page<'a>], mut each: impl FnMut(&[Page<'a>])) {
    // Most pages have no duplicate, and counting finds that out much faster than sorting.
    let hash = |page: &Page<'_>| url::likely_duplicate_hash(page.url.text.as_bytes());
    let hashes = Vec::from_iter(pages.iter().map(hash));
    let mut counts = vec![0u8; (pages.len() * 8).next_power_of_two()];
    let mask = counts.len() - 1;
    let slot = |hash: u64| (hash >> 32) as usize & mask;
    for &hash in &hashes {
        counts[slot(hash)] = counts[slot(hash)].saturating_add(1);
    }
    let mut related = Vec::new();
    for (&hash, page) in hashes.iter().zip(pages) {
        match counts[slot(hash)] {
            1 => each(std::slice::from_ref(page)),
            _ => related.push((hash, page)),
        }
    }
    related.sort_unstable_by_key(|&(hash, _)| hash);
    let mut group = Vec::new();
    for run in related.chunk_by(|a, b| a.0 == b.0) {
        group.clear();
        group.extend(run.iter().map(|&(_, page)| *page));
        each(&group);
    }
}

/// One thread's matches.
pub(super) struct HitTrapCollector<'a> {
    crawl: &'a CrawlView,
    crawlers: &'a Crawlers,
    detectors: &'a HitDetectors,
    costs: CostCollector,
    fingerprints: Fingerprints,
    /// The hosts of the matches past [`MAX_PAGES_PER_SHARD`].
    pub undercounted: HashSet<HostId>,
}

impl<'a> HitTrapCollector<'a> {
    pub fn new(crawl: &'a CrawlView, crawlers: &'a Crawlers, detectors: &'a HitDetectors) -> Self {
        Self {
            crawl,
            crawlers,
            detectors,
            costs: CostCollector::new(),
            fingerprints: Fingerprints::default(),
            undercounted: HashSet::default(),
        }
    }

    /// `pages` are those of one shard that no URL rule has matched.
    pub fn observe(&mut self, pages: &[Page<'_>]) -> Result<()> {
        let crawl = self.crawl;
        for (detector, mut matches) in (0..).zip(self.detectors.find(pages, crawl, self.crawlers)) {
            // Sorted by name, so that the limit keeps the same pages in every run.
            matches.sort_unstable_by_key(|it| (it.page.url.text, crawl.host(it.page.host), it.bot));
            let mut by_page =
                matches.chunk_by(|a, b| (a.page.host, a.page.url) == (b.page.host, b.page.url));
            for matches in by_page.by_ref().take(MAX_PAGES_PER_SHARD) {
                self.count(detector, matches);
            }
            (self.undercounted).extend(by_page.map(|matches| matches[0].finding_host));
        }
        self.costs.run_full_batch()
    }

    /// `matches` are those of one detector on one page.
    fn count(&mut self, detector: u16, matches: &[PageMatch<'_>]) {
        let Some(&PageMatch {
            page, finding_host, ..
        }) = matches.first()
        else {
            return;
        };
        let key = CostKey {
            matched_by: detector,
            finding_host,
            page_host: page.host,
        };
        let is_matched = |bot| {
            let names_bot = |it: &PageMatch<'_>| it.bot.is_none_or(|own| own == bot);
            self.crawlers.contains(bot) && matches.iter().any(names_bot)
        };
        let (kind, _) = self.detectors.get(key);
        let is_live = kind.detector.is_live;
        self.costs.add(key, page, is_matched, is_live, is_live);
        let bots = page.by_bot().filter(|&(bot, _)| is_matched(bot));
        let fingerprints = bots.map(|(bot, _)| fingerprint(page.host, page.url, bot));
        self.fingerprints
            .entry(key)
            .or_default()
            .extend(fingerprints);
    }

    pub fn flush(&mut self) -> Result<()> {
        self.costs.flush()
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        for (key, fingerprints) in other.fingerprints {
            self.fingerprints
                .entry(key)
                .or_default()
                .extend(fingerprints);
        }
        self.undercounted.extend(other.undercounted);
        self.costs.merge(other.costs)
    }

    /// Returns a draft for each kind and host whose detector confirms the trap.
    pub fn drafts(mut self) -> Result<Vec<TrapDraft>> {
        let (costs, detectors) = (self.costs.finish()?, self.detectors);
        let mut counted = costs.of_each(self.fingerprints.keys().copied())?;
        counted.retain(|(key, cost)| {
            let (_, detector) = detectors.get(*key);
            key.page_host == key.finding_host
                || detector.includes_other_host(key.page_host, cost, &detectors.hosts)
        });
        let by_finding = counted
            .into_iter()
            .map(|(key, _)| ((key.matched_by, key.finding_host), key));
        let keys = Vec::from_iter(group_by_key(by_finding).into_iter().map(|(_, keys)| keys));
        let totals = keys.iter().zip(costs.totals(&keys)?);
        let draft = |(keys, cost): (&Vec<_>, _)| {
            detectors.draft(self.crawl, keys, cost, &mut self.fingerprints)
        };
        Ok(totals.filter_map(draft).collect())
    }
}
