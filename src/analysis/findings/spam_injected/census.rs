//! Counts the pages that search crawlers fetch, family by family, and notes the sitemaps.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::words::SpamWords;
use crate::analysis::findings::PageCollector;
use crate::analysis::sweep::Merge;
use crate::analysis::traps::hints::{self, ParameterRole};
use crate::model::time::{DAY, Timestamp};
use crate::model::url::{Url, UrlFamily};
use crate::model::{Hit, HostId};
use crate::scan::CrawlView;
use crate::scan::table::Page;

/// A family's first few pages may have come long before the rest, or be the site's own.
const EARLIEST: usize = 5;
const MAX_SITEMAP_URL: usize = 200;
/// Spaces, and the scripts of Asia, which are written without them.
const PHRASE_MARKS: [&str; 4] = ["+", "%20", "%2B", "%E"];

/// Spam may be put among a site's own pages, so those with its words are counted apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PageKind {
    pub family: UrlFamily,
    pub has_words: bool,
    /// A hash of the query's key.
    pub key: Option<u16>,
}

impl PageKind {
    /// `None` for a URL that is no page, or has the several parameters of a site's own listing.
    pub fn of(url: Url<'_>) -> Option<(Self, SpamWords)> {
        if url.text.is_empty() || !url.is_document() || url.parameters().nth(1).is_some() {
            return None;
        }
        let words = SpamWords::of(url);
        let kind = Self {
            family: url.family(),
            has_words: words.count() > 0,
            key: (url.parameters().next())
                .filter(|(_, value)| !value.is_empty())
                .map(|(key, _)| xxh3_64(key.as_bytes()) as u16)
                .or((!url.query.is_empty()).then_some(0)),
        };
        Some((kind, words))
    }
}

/// Anyone can link to the results of a search for any words, and the site is not hacked for that.
pub(super) fn is_site_search(url: Url<'_>) -> bool {
    url.segments().any(hints::is_search_page)
        || (url.parameters())
            .any(|(key, _)| hints::role_of_name(key) == Some(ParameterRole::Search))
}

/// Whether the page's name is a number or a code. A site names its own pages with words more often.
fn has_code_for_name(url: Url<'_>) -> bool {
    let name = url.text.trim_end_matches('/').rsplit('/').next();
    let name = name.unwrap_or_default().as_bytes();
    let joins_words = |it: &[u8]| {
        b"-_+".contains(&it[1]) && (it[0].is_ascii_alphabetic() || it[2].is_ascii_alphabetic())
    };
    name.iter().any(u8::is_ascii_digit)
        && !name.contains(&b'%')
        && !name.windows(3).any(joins_words)
}

/// Counts of URLs.
#[derive(Clone, Copy)]
pub(super) struct PageCounts {
    pub urls: u64,
    pub served: u64,
    /// Those whose query is a phrase, as a keyword is.
    phrases: u64,
    codes: u64,
    pub with_words: u64,
    pub words: SpamWords,
    /// The times of the first fetch of its earliest URLs, in order.
    earliest: [Timestamp; EARLIEST],
}

impl Default for PageCounts {
    fn default() -> Self {
        Self {
            urls: 0,
            served: 0,
            phrases: 0,
            codes: 0,
            with_words: 0,
            words: SpamWords::default(),
            earliest: [Timestamp::MAX; EARLIEST],
        }
    }
}

impl PageCounts {
    /// When search crawlers began to fetch them in earnest.
    pub fn onset(&self) -> Timestamp {
        let times = &self.earliest[..EARLIEST.min(self.urls as usize)];
        let is_recent = |time: &&Timestamp| times[times.len() - 1].since(**time) <= 2 * DAY;
        times
            .iter()
            .find(is_recent)
            .copied()
            .unwrap_or(Timestamp::MAX)
    }

    pub fn has_phrases(&self) -> bool {
        2 * self.phrases >= self.urls
    }

    pub fn has_codes(&self) -> bool {
        2 * self.codes >= self.urls
    }

    pub fn is_mostly_served(&self) -> bool {
        2 * self.served > self.urls
    }

    fn add_time(&mut self, time: Timestamp) {
        if time < self.earliest[EARLIEST - 1] {
            self.earliest[EARLIEST - 1] = time;
            self.earliest.sort_unstable();
        }
    }
}

impl Merge for PageCounts {
    fn merge(&mut self, other: Self) {
        self.urls += other.urls;
        self.served += other.served;
        self.phrases += other.phrases;
        self.codes += other.codes;
        self.with_words += other.with_words;
        self.words = self.words.union(other.words);
        other
            .earliest
            .into_iter()
            .for_each(|time| self.add_time(time));
    }
}

/// A sitemap that a search crawler was served.
pub(super) struct Sitemap {
    pub url: String,
    pub first_served: Timestamp,
}

#[derive(Default)]
pub(super) struct PageCensus {
    pub pages: HashMap<HostId, HashMap<PageKind, PageCounts>>,
    pub sitemaps: HashMap<HostId, Vec<Sitemap>>,
}

fn is_sitemap(url: Url<'_>) -> bool {
    let may_be = url.path.ends_with(".xml")
        || url.path.ends_with(".xml.gz")
        || url.query.contains("sitemap");
    may_be && url.text.len() <= MAX_SITEMAP_URL && url.text.to_ascii_lowercase().contains("map")
}

impl PageCollector for PageCensus {
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let counts =
            |hit: &&Hit| crawl.is_search_crawler(hit.sender) && crawl.span.contains(hit.time);
        let hits = || page.hits.iter().filter(counts);
        let Some(first) = hits().map(|hit| hit.time).min() else {
            return;
        };
        let mut served = hits()
            .filter(|hit| hit.status.is_success())
            .map(|hit| hit.time);
        if is_sitemap(page.url) {
            if let Some(first_served) = served.min() {
                let url = page.url.text.into();
                self.sitemaps
                    .entry(page.host)
                    .or_default()
                    .push(Sitemap { url, first_served });
            }
        } else if let Some((kind, words)) = PageKind::of(page.url) {
            let counts = self
                .pages
                .entry(page.host)
                .or_default()
                .entry(kind)
                .or_default();
            let query = page.url.query;
            counts.urls += 1;
            counts.served += u64::from(served.next().is_some());
            counts.phrases += u64::from(PHRASE_MARKS.iter().any(|it| query.contains(it)));
            counts.codes += u64::from(has_code_for_name(page.url));
            counts.with_words += u64::from(kind.has_words);
            counts.words = counts.words.union(words);
            counts.add_time(first);
        }
    }
}

impl Merge for PageCensus {
    fn merge(&mut self, other: Self) {
        self.pages.merge(other.pages);
        self.sitemaps.merge(other.sitemaps);
    }
}
