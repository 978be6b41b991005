//! Decides which of a host's families of pages are spam.
//!
//! A launch, a move or a newly found trap also brings many new URLs. So it takes two signs, and the
//! pages must be ones that the site's own people do not read.

use foldhash::HashMap;

use super::census::{PageCounts, PageKind, Sitemap};
use crate::analysis::sweep::Merge;
use crate::model::time::{DAY, HOUR, Timestamp};
use crate::model::url::Url;
use crate::util::counting::group_by_key;

const MIN_URLS: u64 = 200;
/// Spam that has been removed is still asked for, but less.
const MIN_URLS_WITH_WORDS: u64 = 50;
const MIN_WORDS: u32 = 4;
/// The least percentage of URLs that have one of spam's words.
const MIN_WITH_WORDS: u64 = 3;
/// It takes this much crawling before a family's onset to show that the site did not have it.
const MIN_LEAD: u32 = 12 * HOUR;
pub(super) const MIN_HITS_BEFORE: u64 = 20;
/// Things that begin within this time of each other begin together.
const TOGETHER: u32 = 3 * DAY;
/// Spam that has a new folder in every URL makes at least this many small families.
const MIN_FOLDERS: usize = 30;
/// A site with fewer pages may be new, and crawled for the first time.
const MIN_OWN_PAGES: u64 = 10;
const MIN_SITEMAPS_IN_FOLDER: usize = 3;
const MANY_SITEMAPS: usize = 5;

/// One host, as search crawlers saw it.
pub(super) struct CrawledHost<'a> {
    pub pages: &'a HashMap<PageKind, PageCounts>,
    pub sitemaps: &'a [Sitemap],
    pub crawled_since: Option<CrawlStart>,
}

/// When search crawlers had made their first request to a host, and [`MIN_HITS_BEFORE`] of them.
#[derive(Clone, Copy)]
pub(super) struct CrawlStart {
    pub first: Timestamp,
    pub enough: Timestamp,
}

/// Pages of one family, or of one shape, that may be spam.
#[derive(Clone)]
pub(super) struct Suspect {
    pub kinds: Vec<PageKind>,
    pub counts: PageCounts,
}

impl Suspect {
    fn of<'a>(parts: impl IntoIterator<Item = (&'a PageKind, &'a PageCounts)>) -> Self {
        let (mut kinds, mut counts) = (Vec::new(), PageCounts::default());
        for (kind, more) in parts {
            kinds.push(*kind);
            counts.merge(*more);
        }
        Self { kinds, counts }
    }

    pub fn key(&self) -> Option<u16> {
        self.kinds.iter().map(|kind| kind.key).min()?
    }
}

/// What speaks for spam.
#[derive(Clone, Copy, Default)]
pub(super) struct Signs {
    pub is_sudden: bool,
    pub has_words: bool,
    /// The site no longer serves the pages.
    pub is_removed: bool,
    /// Visitors from search are sent elsewhere, while crawlers get a page.
    pub is_cloaked: bool,
    /// A search box that spammers link to has words and phrases too, but it has no sitemaps, and
    /// its key is on one path.
    pub has_company: bool,
    pub has_phrases: bool,
    /// The pages have codes for names, or many have one or two of spam's words.
    has_odd_names: bool,
    has_many_folders: bool,
    pub has_own_sitemaps: bool,
    new_sitemaps: usize,
    /// It has more URLs than the rest of a site that was there before it.
    is_huge: bool,
}

impl Signs {
    /// The owner looks at a few of spam's pages, and so do people who follow its links.
    pub fn most_own_urls(self, urls: u64) -> u64 {
        match (self.has_words || self.has_many_folders, self.has_phrases) {
            (true, _) => urls / 10,
            (false, true) => (urls / 100).max(4),
            (false, false) => (urls / 500).max(4),
        }
    }

    pub fn suffice(self) -> bool {
        let (has_changed, is_listed) = (self.is_sudden || self.is_removed, self.new_sitemaps > 0);
        let is_junk = self.is_sudden && self.has_odd_names;
        (self.has_words && (has_changed || (self.has_company && self.has_phrases)))
            || (self.has_phrases && has_changed && (self.has_own_sitemaps || is_listed))
            || (is_junk && self.is_huge && (is_listed || self.is_cloaked))
            || (is_junk && self.new_sitemaps >= MANY_SITEMAPS)
            || (is_junk && self.has_many_folders && (is_listed || self.is_removed))
    }

    /// Without any of these, the pages may be a new catalogue that nobody has read yet.
    pub fn are_sure(self) -> bool {
        self.has_words
            || self.is_cloaked
            || self.is_removed
            || self.has_own_sitemaps
            || (self.has_many_folders && self.new_sitemaps >= MIN_SITEMAPS_IN_FOLDER)
    }
}

impl CrawledHost<'_> {
    /// Returns the families that are large, and new or full of keywords or of spam's words.
    pub fn suspects(&self) -> Vec<Suspect> {
        let families = group_by_key(self.pages.iter().map(|it| (it.0.family, it)));
        let (mut suspects, mut small) = (Vec::new(), Vec::new());
        for (family, mut parts) in families {
            // The others are the site's own if they are older, or are served while these are not.
            if let Some(&(_, wordy)) =
                (parts.iter()).find(|it| it.0.has_words && it.1.urls >= MIN_URLS)
            {
                parts.retain(|(kind, counts)| {
                    let is_older = self.is_new(wordy.onset())
                        && !self.is_new(counts.onset())
                        && !counts.has_phrases();
                    let outlives = !wordy.is_mostly_served()
                        && counts.served >= MIN_OWN_PAGES.max(wordy.served + 1);
                    kind.has_words || !(is_older || (outlives && kind.key.is_none()))
                });
            }
            let suspect = Suspect::of(parts.iter().copied());
            let (counts, is_new) = (&suspect.counts, self.is_new(suspect.counts.onset()));
            let has_phrases = counts.urls >= MIN_URLS_WITH_WORDS && counts.has_phrases();
            if (is_new && counts.urls >= MIN_URLS) || has_phrases || self.has_words(counts) {
                suspects.push(suspect);
            } else if is_new {
                small.push((family.shape, parts));
            }
        }
        let shapes = group_by_key(small)
            .into_iter()
            .filter(|(_, it)| it.len() >= MIN_FOLDERS);
        let shapes = shapes.map(|(_, families)| Suspect::of(families.into_iter().flatten()));
        suspects.extend(shapes.filter(|it| it.counts.urls >= MIN_URLS));
        suspects
    }

    pub fn is_new(&self, time: Timestamp) -> bool {
        (self.crawled_since).is_some_and(|it| time >= it.first.plus(MIN_LEAD).max(it.enough))
    }

    pub fn has_words(&self, counts: &PageCounts) -> bool {
        counts.urls >= MIN_URLS_WITH_WORDS
            && counts.words.count() >= MIN_WORDS
            && 100 * counts.with_words >= MIN_WITH_WORDS * counts.urls
    }

    /// The counts of the pages that are not suspect, and have no suspect's key.
    pub fn own_pages(&self, suspects: &[Suspect]) -> PageCounts {
        let suspected = foldhash::HashSet::from_iter(suspects.iter().flat_map(|it| &it.kinds));
        let keys = foldhash::HashSet::from_iter(suspects.iter().filter_map(Suspect::key));
        let is_own = |kind: &PageKind| {
            !suspected.contains(kind) && kind.key.is_none_or(|it| !keys.contains(&it))
        };
        Suspect::of(self.pages.iter().filter(|(kind, _)| is_own(kind))).counts
    }

    /// The signs that the census shows. `example` is one of the suspect's URLs.
    pub fn signs(
        &self,
        suspect: &Suspect,
        example: Url<'_>,
        own: &PageCounts,
        suspects: &[Suspect],
    ) -> Signs {
        // A site that is about gambling has the words on other pages too, and has had them for long.
        let is_established = |it: &PageCounts| {
            !self.is_new(it.onset()) && it.is_mostly_served() && !it.has_phrases()
        };
        let others = suspects.iter().filter(|it| it.kinds != suspect.kinds);
        let (counts, mut usual) = (&suspect.counts, *own);
        let shares_key = |it: &Suspect| {
            it.key().is_some() && it.key() == suspect.key() && self.has_words(&it.counts)
        };
        let has_company = others.clone().any(shares_key);
        others
            .filter(|it| it.key().is_none())
            .map(|it| it.counts)
            .filter(is_established)
            .for_each(|it| usual.merge(it));
        let is_off_topic =
            5 * usual.with_words * counts.urls <= counts.with_words * usual.urls.max(1);
        let suspected_urls: u64 = suspects.iter().map(|it| it.counts.urls).sum();
        Signs {
            is_sudden: self.is_new(counts.onset()),
            has_words: self.has_words(counts) && is_off_topic,
            has_phrases: counts.urls >= MIN_URLS && counts.has_phrases(),
            has_own_sitemaps: self.sitemaps_beside(example).count() >= MIN_SITEMAPS_IN_FOLDER,
            new_sitemaps: self.sitemaps_from(counts.onset()).count(),
            has_company,
            has_odd_names: counts.has_codes()
                || (is_off_topic
                    && counts.words.count() > 1
                    && 4 * counts.with_words >= counts.urls),
            has_many_folders: suspect.kinds.len() >= MIN_FOLDERS,
            is_huge: suspected_urls >= own.urls && own.served >= MIN_OWN_PAGES,
            ..Signs::default()
        }
    }

    /// The sitemaps in a URL's folder, which a site's own seldom are.
    pub fn sitemaps_beside(&self, url: Url<'_>) -> impl Iterator<Item = &Sitemap> {
        let folder = url.section();
        (self.sitemaps.iter()).filter(move |it| folder != "/" && it.url.starts_with(folder))
    }

    /// The sitemaps that the site began to serve at about this time.
    pub fn sitemaps_from(&self, onset: Timestamp) -> impl Iterator<Item = &Sitemap> {
        let is_then = move |time: Timestamp| time.0.abs_diff(onset.0) <= TOGETHER;
        (self.sitemaps.iter())
            .filter(move |it| self.is_new(it.first_served) && is_then(it.first_served))
    }
}
