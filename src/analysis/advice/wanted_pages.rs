//! The single pages that a line must not block: search landings, sitemap entries and the like.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bitflags::bitflags;
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::lines::VariantSet;
use super::{Proposals, keep_least};
use crate::analysis::traps::hints;
use crate::model::url::{Url, without_www};
use crate::model::{HostId, Result};
use crate::scan::table::{LandingQuery, Page};
use crate::scan::{CrawlView, RequestTraits, TextKey};
use crate::site::Site;

const MAX_PAGES: usize = 10_000;
const MAX_URL_BYTES: usize = 512;

bitflags! {
    /// Why a page must stay open.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct PageClaims: u8 {
        const LANDING = 1;
        const SITEMAP = 1 << 1;
        /// It is served, and is in no trap.
        const CONTENT = 1 << 2;
        /// It is a style sheet or a script.
        const RENDERING = 1 << 3;
        /// No claim of itself: a bot asked for it.
        const CRAWLED = 1 << 4;
    }
}

/// The wanted pages that one trap's lines match.
#[derive(Clone, Default)]
pub(super) struct WantedPages {
    pub pages: BTreeMap<String, (PageClaims, VariantSet)>,
    /// The variants that match a page for which there was no room.
    pub overflow: VariantSet,
}

impl WantedPages {
    pub fn add(&mut self, url: &str, claims: PageClaims, matched: VariantSet) {
        let url = url.get(..MAX_URL_BYTES).unwrap_or(url);
        let page = self.pages.entry(url.into()).or_default();
        page.0 |= claims;
        page.1.add_all(matched);
        for (_, matched) in keep_least(&mut self.pages, MAX_PAGES) {
            self.overflow.add_all(matched);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.overflow.add_all(other.overflow);
        for (url, (claims, matched)) in other.pages {
            self.add(&url, claims, matched);
        }
    }
}

/// A hash of a host and path, and the key of a URL there.
pub(super) type HashedLanding = (u64, TextKey);

/// A store's landings that had a query. It keeps only their hashes, so they are recognised among
/// the crawled URLs.
#[derive(Default)]
pub(super) struct HashedLandings(HashMap<u64, HashSet<TextKey>>);

impl HashedLandings {
    /// The hash of the page's path, if there are landings on it.
    pub fn path_of(&self, page: Page<'_>) -> Option<u64> {
        let path = (!self.0.is_empty()).then(|| path_hash(page.host, page.url.path))?;
        self.0.contains_key(&path).then_some(path)
    }

    pub fn find(&self, path: u64, url: Url<'_>) -> Option<HashedLanding> {
        let key = RequestTraits::url_key(url);
        self.0.get(&path)?.contains(&key).then_some((path, key))
    }

    /// Counts the landing pages on `paths` that are not among those `found`.
    pub fn unmatched(&self, paths: &HashSet<u64>, found: &HashSet<HashedLanding>) -> u64 {
        let on_path = |&path| {
            self.0
                .get(&path)
                .into_iter()
                .flatten()
                .map(move |key| (path, *key))
        };
        let landings = paths.iter().flat_map(on_path);
        landings.filter(|it| !found.contains(it)).count() as u64
    }
}

fn path_hash(host: HostId, path: &str) -> u64 {
    xxh3_64_with_seed(path.as_bytes(), host.0.into())
}

/// Tests the lines on the sitemap and on search visits. The first result is by the trap's position.
pub(super) fn gather(
    crawl: &CrawlView,
    site: &Site,
    proposals: &Proposals,
    traps: usize,
) -> Result<(Vec<WantedPages>, HashedLandings)> {
    let (mut wanted, mut hashed) = (
        vec![WantedPages::default(); traps],
        HashedLandings::default(),
    );
    crawl.for_each_landing(|visit, url, query| {
        let Some(proposed) = proposals.get(&visit.host) else {
            return;
        };
        if visit.status.is_error() || url.is_attack() {
            return;
        }
        if let LandingQuery::Hashed(key) = query {
            let path = path_hash(visit.host, url.path);
            hashed.0.entry(path).or_default().insert(key);
        }
        let page = without_click_tags(url);
        let page = Url::new(&page);
        for (index, lines) in proposed {
            if let Some(matched) = lines.matching(page).filter(|_| !page.has_injection()) {
                wanted[*index].add(page.text, PageClaims::LANDING, matched);
            }
        }
    })?;
    for (host, proposed) in proposals {
        let listed = site.sitemap.iter().flat_map(|sitemap| sitemap.pages());
        let decoded = proposed.iter().map(|(_, it)| it.with_decoded_punctuation());
        let decoded = Vec::from_iter(decoded);
        for (_, url) in listed.filter(|(listed, _)| may_be_same_site(*listed, crawl.host(*host))) {
            for ((index, _), lines) in proposed.iter().zip(&decoded) {
                if let Some(matched) = lines.matching(Url::new(url)) {
                    wanted[*index].add(url, PageClaims::SITEMAP, matched);
                }
            }
        }
    }
    Ok((wanted, hashed))
}

/// A site and its `www.` form usually share a robots.txt.
fn may_be_same_site(one: Option<&str>, other: Option<&str>) -> bool {
    let both = one.zip(other);
    both.is_none_or(|(a, b)| without_www(a) == without_www(b))
}

/// Engines and assistants tag a link as it is clicked. The page that they know is the one without.
fn without_click_tags(url: Url<'_>) -> Cow<'_, str> {
    let is_tag = |pair: &str| {
        let key = pair.split_once('=').map_or(pair, |(key, _)| key);
        hints::is_campaign(key)
    };
    if url.query.is_empty() || !url.query.split('&').any(is_tag) {
        return url.text.into();
    }
    let kept = Vec::from_iter(url.query.split('&').filter(|pair| !is_tag(pair)));
    match kept[..] {
        [] => url.path.into(),
        _ => format!("{}?{}", url.path, kept.join("&")).into(),
    }
}
