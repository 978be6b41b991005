//! Chooses the pages to check: those that crawlers fetch most, and some of each large family.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::guard::{has_random_segment, refusal_of_found};
use crate::analysis::site::LoggedHosts;
use crate::analysis::sweep::{Collector, Merge, sweep};
use crate::analysis::top_n::TopN;
use crate::model::url::{Url, UrlFamily, without_www};
use crate::model::{BotId, Error, Hit, HostId, Method, Purpose, Result, Trust};
use crate::scan::CrawlView;
use crate::scan::table::Shard;
use crate::util::words::list;

/// So many of a family's pages must agree before the others are taken to be like them.
pub(super) const PAGES_OF_A_FAMILY: usize = 3;
/// A smaller limit is all spent on the most fetched pages.
const MIN_LIMIT_FOR_FAMILIES: usize = 20;
/// Pages drawn from large families may fill one in this many of the places that the limit gives.
const DRAWN_ONE_IN: usize = 3;
/// A site that serves this many pages of a family under random names uses them as ids.
const MIN_PAGES_WITH_IDS: u64 = 20;

/// Pages, and the requests for them.
#[derive(Clone, Copy, Default)]
pub(in crate::analysis) struct Fetches {
    pub pages: u64,
    pub hits: u64,
}

impl Merge for Fetches {
    fn merge(&mut self, other: Self) {
        self.pages += other.pages;
        self.hits += other.hits;
    }
}

#[derive(Clone)]
pub(crate) struct LoggedPage {
    pub url: String,
    pub(super) hits: BTreeMap<BotId, u64>,
    /// Whether a crawler got the page, and not only redirects.
    pub(super) was_served: bool,
}

impl LoggedPage {
    pub(super) fn total(&self) -> u64 {
        self.hits.values().sum()
    }
}

/// The served pages of one family.
pub(super) struct Family {
    pub pages: u64,
    pub by_bot: HashMap<BotId, Fetches>,
    /// Drawn by their hashes.
    drawn: TopN<LoggedPage>,
}

impl Merge for Family {
    fn merge(&mut self, other: Self) {
        self.pages += other.pages;
        self.by_bot.merge(other.by_bot);
        self.drawn.merge(other.drawn);
    }
}

pub(super) struct LogSample {
    /// The suspects first, and then the most fetched.
    pub pages: Vec<LoggedPage>,
    pub families: HashMap<UrlFamily, Family>,
    pub all: Fetches,
    pub unsafe_pages: u64,
}

/// Returns the log's hosts that are the origin's. A log of one site is taken to be the origin's, as
/// for a staging copy.
pub(super) fn hosts_of_origin(
    crawl: &CrawlView,
    origin: &str,
    notes: &mut Vec<String>,
) -> Result<Vec<HostId>> {
    let known = LoggedHosts::of(crawl);
    let names = Vec::from_iter(known.names());
    let own = match known.find(origin) {
        Some(own) => Some(own),
        None if names
            .iter()
            .all(|it| without_www(it) == without_www(names[0])) =>
        {
            names.first().copied()
        }
        None => {
            return Err(Error::usage(format!(
                "the log is of {}, and not of {origin}; choose its host with --host",
                list(&names, 3)
            )));
        }
    };
    if let Some(own) = own.filter(|own| *own != origin || names.len() > 1) {
        notes.push(format!("The pages are those that the log has for {own}."));
    }
    Ok(known
        .0
        .iter()
        .filter(|it| it.1.is_none() || it.1 == own)
        .map(|it| it.0)
        .collect())
}

/// Search and AI bots count, or any that `--bot` has named.
fn counts(crawl: &CrawlView, bot: BotId) -> bool {
    let purpose = crawl.bot(bot).purpose;
    !crawl.filter.senders.is_empty() || purpose == Purpose::Search || purpose.is_ai()
}

struct SampleCollector<'a> {
    crawl: &'a CrawlView,
    hosts: &'a [HostId],
    suspects: &'a [String],
    found_suspects: Vec<LoggedPage>,
    busiest: TopN<LoggedPage>,
    /// These are kept apart until it is known whether their names are ids or tokens.
    with_random_names: TopN<LoggedPage>,
    random_names: HashMap<UrlFamily, Fetches>,
    families: HashMap<UrlFamily, Family>,
    all: Fetches,
    unsafe_pages: u64,
}

impl SampleCollector<'_> {
    fn add(&mut self, page: LoggedPage, is_suspect: bool) {
        let (url, hits) = (Url::new(&page.url), page.total());
        if refusal_of_found(url.text).is_some() {
            self.unsafe_pages += 1;
            return;
        }
        let one = Fetches { pages: 1, hits };
        self.all.merge(one);
        self.found_suspects.extend(is_suspect.then(|| page.clone()));
        if has_random_segment(url) {
            self.random_names
                .entry(url.family())
                .or_default()
                .merge(one);
            self.with_random_names
                .offer(hits, url.text, || page.clone());
        } else {
            self.busiest.offer(hits, url.text, || page.clone());
        }
        if page.was_served {
            let new = || Family {
                pages: 0,
                by_bot: HashMap::default(),
                drawn: TopN::new(PAGES_OF_A_FAMILY),
            };
            let family = self.families.entry(url.family()).or_insert_with(new);
            family.pages += 1;
            for (&bot, &hits) in &page.hits {
                family
                    .by_bot
                    .entry(bot)
                    .or_default()
                    .merge(Fetches { pages: 1, hits });
            }
            family
                .drawn
                .offer(xxh3_64(url.text.as_bytes()), url.text, || page.clone());
        }
    }
}

impl Collector for SampleCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        let crawl = self.crawl;
        let mut pages = HashMap::<&str, Vec<&Hit>>::default();
        for page in shard.pages().filter(|it| self.hosts.contains(&it.host)) {
            let is_suspect = self.suspects.iter().any(|it| it == page.url.text);
            if is_suspect || (page.url.is_document() && page.url.is_content()) {
                let is_counted = |hit: &&Hit| {
                    hit.method == Method::Get
                        && hit.sender.trust >= Trust::Unproven
                        && counts(crawl, hit.sender.bot)
                };
                pages
                    .entry(page.url.text)
                    .or_default()
                    .extend(page.hits.iter().filter(is_counted));
            }
        }
        for (url, all) in pages {
            // What only ever failed needs no check: the log says so.
            let is_suspect = self.suspects.iter().any(|it| it == url);
            if is_suspect
                || all
                    .iter()
                    .any(|hit| hit.status.is_success() || hit.status.is_redirect())
            {
                let mut hits = BTreeMap::new();
                all.iter()
                    .for_each(|hit| *hits.entry(hit.sender.bot).or_default() += 1);
                let was_served = all.iter().any(|hit| hit.status.is_success());
                self.add(
                    LoggedPage {
                        url: url.into(),
                        hits,
                        was_served,
                    },
                    is_suspect,
                );
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.found_suspects.extend(other.found_suspects);
        self.busiest.merge(other.busiest);
        self.with_random_names.merge(other.with_random_names);
        self.random_names.merge(other.random_names);
        self.families.merge(other.families);
        self.all.merge(other.all);
        self.unsafe_pages += other.unsafe_pages;
        Ok(())
    }
}

impl LogSample {
    /// Chooses up to `limit` pages, apart from the `suspects`.
    pub fn draw(
        crawl: &CrawlView,
        hosts: &[HostId],
        suspects: &[String],
        limit: usize,
    ) -> Result<Self> {
        let mut found = sweep(crawl, || SampleCollector {
            crawl,
            hosts,
            suspects,
            found_suspects: Vec::new(),
            busiest: TopN::new(limit),
            with_random_names: TopN::new(limit),
            random_names: HashMap::default(),
            families: HashMap::default(),
            all: Fetches::default(),
            unsafe_pages: 0,
        })?;
        found
            .random_names
            .retain(|_, fetches| fetches.pages < MIN_PAGES_WITH_IDS);
        let has_no_token = |page: &LoggedPage| {
            let url = Url::new(&page.url);
            !(has_random_segment(url) && found.random_names.contains_key(&url.family()))
        };
        let busiest = found
            .busiest
            .finish()
            .chain(found.with_random_names.finish());
        let mut busiest = Vec::from_iter(busiest.map(|it| it.1).filter(has_no_token));
        busiest.sort_by_cached_key(|it| (Reverse(it.total()), it.url.clone()));

        let drawn = match limit {
            MIN_LIMIT_FOR_FAMILIES.. => drawn_from_large_families(&found.families),
            _ => Vec::new(),
        };
        let drawn = drawn.into_iter().filter(has_no_token);

        let mut seen = HashSet::from_iter(found.found_suspects.iter().map(|it| it.url.clone()));
        let chosen = drawn
            .take(limit / DRAWN_ONE_IN)
            .chain(busiest)
            .filter(|it| seen.insert(it.url.clone()));
        let mut pages = Vec::from_iter(chosen.take(limit));
        pages.extend(found.found_suspects.into_iter().filter(has_no_token));
        pages.sort_by_cached_key(|it| {
            (
                !suspects.contains(&it.url),
                Reverse(it.total()),
                it.url.clone(),
            )
        });
        let mut with_tokens = Fetches::default();
        for fetches in found.random_names.values() {
            with_tokens.merge(*fetches);
        }
        Ok(Self {
            pages,
            families: found.families,
            all: Fetches {
                pages: found.all.pages - with_tokens.pages,
                hits: found.all.hits - with_tokens.hits,
            },
            unsafe_pages: found.unsafe_pages + with_tokens.pages,
        })
    }
}

/// The drawn pages of each family that has more than those, the most fetched family first.
fn drawn_from_large_families(families: &HashMap<UrlFamily, Family>) -> Vec<LoggedPage> {
    let large = families
        .values()
        .filter(|it| it.pages > PAGES_OF_A_FAMILY as u64);
    let mut draws = Vec::from_iter(large.map(|family| {
        let hits: u64 = family.by_bot.values().map(|it| it.hits).sum();
        let pages = family.drawn.clone().finish().map(|(_, page)| page);
        (hits, Vec::from_iter(pages))
    }));
    draws.sort_by_cached_key(|(hits, pages)| (Reverse(*hits), pages[0].url.clone()));
    draws.into_iter().flat_map(|(_, pages)| pages).collect()
}
