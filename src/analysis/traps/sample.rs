//! The sample of the URLs that crawlers fetched, as detectors see it.

use std::sync::atomic::{AtomicBool, Ordering};

use super::sampling::DrawnUrls;
use super::{Crawlers, RoutingKeys, UrlParameter, sizes};
use crate::model::time::Timestamp;
use crate::model::url::Url;
use crate::model::{HostId, Method, Status, TimeRank};
use crate::scan::CrawlView;
use crate::scan::table::Page;

/// Each place becomes a rule that is run on every URL of the host, so their number is limited.
pub(super) const MAX_PLACES: usize = 24;
/// Longer URLs are cut, which bounds memory. Their structure shows well before this.
const MAX_URL_BYTES: usize = 1024;

/// What crawlers got from one URL.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::analysis) struct SampleEntry {
    text: Box<str>,
    path_length: usize,
    /// The best answer: a success if there was any, or else a redirect, or else an error.
    pub status: Status,
    /// The median size of complete answers to GET.
    pub size: Option<u64>,
    /// Whether the size stayed the same. `None` unless the URL was served more than once.
    pub has_steady_size: Option<bool>,
    /// Within the log's period, even if its date is a stray.
    pub first_hit: Timestamp,
    pub hits: usize,
    pub bots: usize,
    /// People's arrivals from search. They are known for URLs without a query only.
    pub visits: usize,
    /// Neither an asset nor a download, nor an endpoint that was only posted to.
    pub is_page: bool,
}

impl SampleEntry {
    pub(super) fn of(page: Page<'_>, crawl: &CrawlView, crawlers: &Crawlers) -> Option<Self> {
        let crawlers = || page.by_bot().filter(|&(bot, _)| crawlers.contains(bot));
        let hits = || crawlers().flat_map(|(_, hits)| hits);
        let status = hits()
            .map(|hit| hit.status)
            .min_by_key(|s| (!s.is_success(), !s.is_redirect(), *s))?;
        let complete = hits().filter(|hit| sizes::is_complete_answer(hit));
        let mut sent: Vec<_> = complete.map(|hit| (hit.time, hit.bytes)).collect();
        if sent.len() > sizes::SIZED_HITS {
            sent.select_nth_unstable(sizes::SIZED_HITS);
            sent.truncate(sizes::SIZED_HITS);
        }
        let mut sent: Vec<u64> = sent.into_iter().map(|(_, bytes)| bytes).collect();
        let ranks = hits().map(|hit| TimeRank::for_first(hit, crawl.span));
        let first_hit = ranks.min()?.time();
        let text = page.url.text.get(..MAX_URL_BYTES).unwrap_or(page.url.text);
        Some(Self {
            text: text.into(),
            path_length: page.url.path.len().min(text.len()),
            status,
            size: sizes::median(&mut sent),
            has_steady_size: (sent.len() > 1).then(|| sizes::are_alike(&mut sent)),
            first_hit: first_hit.clamp(crawl.span.first, crawl.span.last),
            hits: crawlers().map(|(_, hits)| hits.len()).sum(),
            bots: crawlers().count(),
            visits: page.visits.len(),
            is_page: !page.url.is_asset()
                && !page.url.is_download()
                && hits().any(|hit| hit.method == Method::Get),
        })
    }

    pub fn url(&self) -> Url<'_> {
        let (path, rest) = self
            .text
            .split_at_checked(self.path_length)
            .unwrap_or((&self.text, ""));
        Url {
            text: &self.text,
            path,
            query: rest.get(1..).unwrap_or(""),
        }
    }
}

/// One host's sample, as a detector sees it.
pub(in crate::analysis) struct HostSample<'a> {
    pub host: HostId,
    /// Every entry, sorted by URL.
    pub all: &'a [SampleEntry],
    /// The entries that no earlier candidate matches, sorted by URL.
    pub unmatched: Vec<&'a SampleEntry>,
    /// The query parameters of [`Self::pages`], sorted by name.
    pub keys: Vec<UrlParameter<'a>>,
    pub routes: RoutingKeys<'a>,
    /// Whether response sizes follow content on this host. See [`sizes::are_reliable`].
    pub sizes_are_reliable: bool,
    drawn: &'a DrawnUrls,
    has_too_many_places: AtomicBool,
}

impl<'a> HostSample<'a> {
    pub(super) fn new(drawn: &'a DrawnUrls) -> Self {
        let mut sample = Self {
            host: drawn.host,
            all: &drawn.entries,
            unmatched: drawn.entries.iter().collect(),
            keys: Vec::new(),
            routes: RoutingKeys::default(),
            sizes_are_reliable: sizes::are_reliable(&drawn.entries),
            drawn,
            has_too_many_places: AtomicBool::new(false),
        };
        sample.keys = UrlParameter::in_queries(sample.pages());
        sample.routes = RoutingKeys::find(&sample.keys, sample.pages());
        sample
    }

    /// Takes the first [`MAX_PLACES`] of the keys, paths or folders in which a detector has found
    /// its trap. If there are more, the report gets a note.
    pub fn first_places<T>(&self, mut places: impl Iterator<Item = T>) -> Vec<T> {
        let first = Vec::from_iter(places.by_ref().take(MAX_PLACES));
        if first.len() == MAX_PLACES && places.next().is_some() {
            self.has_too_many_places.store(true, Ordering::Relaxed);
        }
        first
    }

    pub(super) fn has_too_many_places(&self) -> bool {
        self.has_too_many_places.load(Ordering::Relaxed)
    }

    /// The unmatched entries that are pages and were served.
    pub fn pages(&self) -> impl Iterator<Item = &'a SampleEntry> + Clone {
        self.unmatched
            .iter()
            .copied()
            .filter(|entry| entry.is_page && entry.status.is_success())
    }

    /// Looks a URL up. One that was fetched is in the sample with a chance of one in its
    /// [`Self::weight`].
    pub fn find(&self, url: &str) -> Option<&'a SampleEntry> {
        self.all
            .binary_search_by(|entry| (*entry.text).cmp(url))
            .ok()
            .map(|index| &self.all[index])
    }

    /// Like [`Self::find`], for a URL that was answered with a success.
    pub fn served(&self, url: &str) -> Option<&'a SampleEntry> {
        self.find(url).filter(|entry| entry.status.is_success())
    }

    pub fn key(&self, name: &str) -> Option<&UrlParameter<'a>> {
        let index = self.keys.binary_search_by(|key| key.name.cmp(name)).ok()?;
        self.keys.get(index)
    }

    /// How many URLs of the log one such URL in the sample stands for.
    pub fn weight(&self, url: &str) -> f64 {
        if url.contains('?') {
            self.drawn.query_weight
        } else {
            self.drawn.plain_weight
        }
    }

    /// Hides the entries whose URLs are `taken` from later detectors.
    pub fn remove(&mut self, taken: impl Fn(Url<'_>) -> bool) {
        let gone = self.unmatched.extract_if(.., |entry| taken(entry.url()));
        let gone: foldhash::HashSet<_> = gone.map(std::ptr::from_ref).collect();
        if !gone.is_empty() {
            self.keys.retain_mut(|key| {
                key.remove_entries(|entry| gone.contains(&std::ptr::from_ref(entry)));
                !key.uses.is_empty()
            });
        }
    }
}
