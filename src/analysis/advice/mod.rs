//! Replays each trap's `Disallow` lines before the report shows them, and narrows or withholds
//! those that would do harm. A detector may be wrong, so its word is not taken for what they block.
//!
//! 1. Each line gets narrower [variants](lines), so that one pass serves all of them.
//! 2. They are tested on the sitemap, on search visits and on every crawled URL.
//! 3. [`own_content`] decides where a query key chooses a page rather than varies one.
//! 4. [`choice`] picks a variant of each line, and [`wording`] says what was found.

mod choice;
mod host_pages;
mod key_uses;
mod lines;
mod own_content;
mod wanted_pages;
mod wording;

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::sweep::{Collector, sweep};
use super::traps::DetectedTrap;
use super::traps::hints::is_page;
use crate::model::url::Url;
use crate::model::{HostId, Result};
use crate::scan::CrawlView;
use crate::scan::table::{Page, Shard};
use crate::site::Site;
use host_pages::{HostPages, KeyKinds, ServedPage};
use key_uses::{KeyUses, PageDraw};
use lines::{TrapLines, VariantSet};
use wanted_pages::{HashedLandings, PageClaims, WantedPages};

/// Replaces the traps' lines by those that are safe, and adds them to the findings' fixes.
pub(super) fn replay(crawl: &CrawlView, site: &Site, traps: &mut [DetectedTrap]) -> Result<()> {
    let mut proposals = Proposals::new();
    for (index, detected) in traps.iter().enumerate() {
        let trap = &detected.trap;
        if let (Some(host), [_, ..]) = (crawl.host_id(trap.host.as_deref()), &trap.disallow[..]) {
            let lines = TrapLines::new(trap);
            proposals.entry(host).or_default().push((index, lines));
        }
    }
    if proposals.is_empty() {
        return Ok(());
    }
    let (wanted, hashed) = wanted_pages::gather(crawl, site, &proposals, traps.len())?;
    let ReplayCollector {
        hosts,
        mut blocked,
        hashed_found,
        ..
    } = sweep(crawl, || ReplayCollector {
        traps,
        proposals: &proposals,
        wanted: &wanted,
        hashed: &hashed,
        key_kinds: KeyKinds::default(),
        hosts: HashMap::default(),
        blocked: HashMap::default(),
        hashed_found: Default::default(),
    })?;
    let no_pages = HostPages::default();
    for (host, proposed) in &proposals {
        for (index, lines) in proposed {
            let mut blocked = blocked.remove(index).unwrap_or_default();
            blocked.wanted.merge(wanted[*index].clone());
            let advice = choice::choose(lines, &blocked, hosts.get(host).unwrap_or(&no_pages));
            let unchecked = hashed.unmatched(&blocked.landing_paths, &hashed_found);
            wording::apply(advice, unchecked, crawl.filters_urls(), &mut traps[*index]);
        }
    }
    Ok(())
}

/// Each host's traps that have lines, with their positions among all traps.
type Proposals = BTreeMap<HostId, Vec<(usize, TrapLines)>>;

/// What one trap's lines match.
#[derive(Default)]
struct BlockedUrls {
    /// The number of crawled URLs that match exactly each set of variants.
    counts: HashMap<VariantSet, u64>,
    wanted: WantedPages,
    /// The served URLs of the lines that block a whole query key.
    key_uses: KeyUses,
    /// The trap's served URLs that other lines match.
    junk: PageDraw,
    /// The variants that match any of those.
    junk_variants: VariantSet,
    /// The paths of matched URLs on which a store has landings with a query.
    landing_paths: foldhash::HashSet<u64>,
}

struct ReplayCollector<'a> {
    traps: &'a [DetectedTrap],
    proposals: &'a Proposals,
    /// What the sitemap and the visits showed, by the trap's position.
    wanted: &'a [WantedPages],
    hashed: &'a HashedLandings,
    key_kinds: KeyKinds,
    hosts: HashMap<HostId, HostPages>,
    /// By the trap's position.
    blocked: HashMap<usize, BlockedUrls>,
    /// The hashed landings that turned out to be crawled URLs.
    hashed_found: foldhash::HashSet<wanted_pages::HashedLanding>,
}

impl ReplayCollector<'_> {
    fn add(&mut self, page: Page<'_>, proposed: &[(usize, TrapLines)]) {
        let url = page.url;
        let served = ServedPage::of(page, &mut self.key_kinds);
        if let Some(served) = &served {
            self.hosts.entry(page.host).or_default().add(served);
        }
        let landing_path = self.hashed.path_of(page);
        let landing = landing_path.and_then(|path| self.hashed.find(path, url));
        self.hashed_found.extend(landing);
        for (index, lines) in proposed {
            let Some(matched) = lines.matching(url) else {
                continue;
            };
            let blocked = self.blocked.entry(*index).or_default();
            *blocked.counts.entry(matched).or_default() += 1;
            blocked.landing_paths.extend(landing_path);
            let mut want = |claims, matched| {
                (blocked.wanted).add(url.text, claims | PageClaims::CRAWLED, matched);
            };
            if landing.is_some() {
                want(PageClaims::LANDING, matched);
            } else if let Some((claims, _)) = self.wanted[*index].pages.get(url.text) {
                want(*claims, matched);
            }
            let Some(served) = &served else { continue };
            if url.is_style_or_script() {
                want(PageClaims::RENDERING, matched);
                continue;
            }
            blocked.key_uses.add(served, lines, matched);
            let Some(by_shape) = lines.without_key_lines(matched) else {
                continue;
            };
            let is_in = |it: &DetectedTrap| it.evidence.matches_url(page.host, url, None);
            let host = &self.traps[*index].trap.host;
            if is_in(&self.traps[*index]) {
                blocked.junk.add(served);
                blocked.junk_variants.add_all(by_shape);
            } else if !(lines.starts_at(url)
                || looks_generated(url)
                || (self.traps.iter()).any(|it| it.trap.host == *host && is_in(it)))
            {
                want(PageClaims::CONTENT, by_shape);
            }
        }
    }
}

/// Whether a URL is an early step into a trap, or a file that was linked from one. Detectors count
/// neither, and nobody would miss them.
fn looks_generated(url: Url<'_>) -> bool {
    const MAX_DEPTH: usize = 32;
    let segments = Vec::from_iter(url.segments().take(MAX_DEPTH));
    let repeats = |times| {
        let count = |segment| segments.iter().filter(|it| *it == segment).count();
        segments.iter().any(|segment| count(segment) >= times)
    };
    let pairs = Vec::from_iter(url.parameters().take(MAX_DEPTH));
    url.text.contains("%25")
        || pairs.windows(2).any(|two| two[0] == two[1])
        || url.text.contains("amp;amp")
        || repeats(3)
        || (!is_page(url) && (url.path.contains([';', '(']) || repeats(2)))
}

impl Collector for ReplayCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        for page in shard.pages().filter(|page| !page.hits.is_empty()) {
            if let Some(proposed) = self.proposals.get(&page.host) {
                self.add(page, proposed);
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.hashed_found.extend(other.hashed_found);
        for (host, pages) in other.hosts {
            self.hosts.entry(host).or_default().merge(pages);
        }
        for (index, more) in other.blocked {
            let blocked = self.blocked.entry(index).or_default();
            for (matched, urls) in more.counts {
                *blocked.counts.entry(matched).or_default() += urls;
            }
            blocked.wanted.merge(more.wanted);
            blocked.key_uses.merge(more.key_uses);
            blocked.junk.merge(more.junk);
            blocked.junk_variants.add_all(more.junk_variants);
            blocked.landing_paths.extend(more.landing_paths);
        }
        Ok(())
    }
}

/// Drops the greatest entries past `most`, and returns their values. What stays does not depend on
/// the order in which entries came, nor on how threads shared them.
fn keep_least<K: Ord, V>(map: &mut BTreeMap<K, V>, most: usize) -> Vec<V> {
    let excess = map.len().saturating_sub(most);
    (0..excess)
        .filter_map(|_| Some(map.pop_last()?.1))
        .collect()
}
