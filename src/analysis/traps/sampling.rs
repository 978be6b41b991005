//! Drawing a fair and repeatable sample of each host's URLs.

use std::ops::Range;

use foldhash::HashMap;

use super::{Crawlers, HostRelations, SampleEntry};
use crate::model::url;
use crate::model::{HostId, Result};
use crate::scan::CrawlView;
use crate::scan::table::{PLAIN_SHARDS, Page, QUERY_SHARDS, SHARDS};

/// How many of a host's URLs to draw without a query, and how many with one.
const URLS_PER_HOST: u64 = 30_000;
/// Where many hosts are large, they share this many, which bounds the time.
const SHARED_URLS: u64 = 150_000;
/// Even then a host gets this many, which is enough to show a trap that holds 2% of its URLs.
const MIN_URLS_PER_HOST: u64 = 2_000;
/// Hosts are sampled in groups of about this many URLs, which bounds the memory.
const URLS_PER_GROUP: u64 = 500_000;

/// One host's sample.
pub(super) struct DrawnUrls {
    pub host: HostId,
    /// Sorted by URL.
    pub entries: Vec<SampleEntry>,
    /// How many URLs of the log an entry without a query stands for.
    pub plain_weight: f64,
    /// The same for an entry with a query.
    pub query_weight: f64,
}

/// Which hosts are sampled together, and how many URLs each gets.
pub(super) struct SamplePlan {
    pub groups: Vec<Vec<HostId>>,
    target: u64,
}

impl SamplePlan {
    /// Leaves out the hosts on which crawlers made fewer than `min_hits` requests.
    pub fn new(hosts: &HostRelations, min_hits: u64) -> Self {
        let large = hosts.with_min_hits(MIN_URLS_PER_HOST).len() as u64;
        let target = (SHARED_URLS / large.max(1)).clamp(MIN_URLS_PER_HOST, URLS_PER_HOST);
        let (mut groups, mut room) = (Vec::<Vec<_>>::new(), 0);
        for host in hosts.with_min_hits(min_hits) {
            let urls = hosts.crawler_hits(host).min(2 * target);
            match groups.last_mut().filter(|_| urls <= room) {
                Some(group) => group.push(host),
                None => {
                    groups.push(vec![host]);
                    room = URLS_PER_GROUP;
                }
            }
            room -= urls;
        }
        Self { groups, target }
    }

    /// A host's sample does not depend on which group it is in.
    pub fn draw(
        &self,
        crawl: &CrawlView,
        crawlers: &Crawlers,
        hosts: &[HostId],
    ) -> Result<Vec<DrawnUrls>> {
        let draw = |shards| draw(crawl, crawlers, hosts, shards, self.target as usize);
        let (plain, query) = rayon::join(|| draw(PLAIN_SHARDS), || draw(QUERY_SHARDS));
        let join = |((&host, plain), query): ((_, HostDraw), HostDraw)| {
            let plain_weight = plain.weight(PLAIN_SHARDS);
            let query_weight = query.weight(QUERY_SHARDS);
            let mut entries = plain.entries;
            entries.extend(query.entries);
            // The entries are two sorted runs, which a stable sort merges in one pass.
            entries.sort();
            DrawnUrls {
                host,
                entries,
                plain_weight,
                query_weight,
            }
        };
        Ok(hosts.iter().zip(plain?).zip(query?).map(join).collect())
    }
}

/// One host's entries from one range of shards.
#[derive(Default)]
struct HostDraw {
    entries: Vec<SampleEntry>,
    shards_read: u32,
    /// One page in this many is taken, since on a huge host even one shard is too much.
    stride: u64,
}

impl HostDraw {
    fn add(&mut self, page: Page<'_>, crawl: &CrawlView, crawlers: &Crawlers) {
        let hash = || url::likely_duplicate_hash(page.url.text.as_bytes()) / SHARDS as u64;
        if !page.url.text.is_empty() && (self.stride == 1 || hash().is_multiple_of(self.stride)) {
            self.entries.extend(SampleEntry::of(page, crawl, crawlers));
        }
    }

    fn weight(&self, shards: Range<usize>) -> f64 {
        self.stride as f64 * shards.len() as f64 / f64::from(self.shards_read)
    }
}

/// Reads `shards` in order, each host until it has `target` entries. Returns each host's, sorted.
fn draw(
    crawl: &CrawlView,
    crawlers: &Crawlers,
    hosts: &[HostId],
    shards: Range<usize>,
    target: usize,
) -> Result<Vec<HostDraw>> {
    let mut draws = Vec::from_iter(hosts.iter().map(|_| HostDraw::default()));
    // Each host that needs more, with its position in `draws`.
    let mut open = HashMap::from_iter(hosts.iter().copied().zip(0usize..));
    for index in shards.clone() {
        let shard = crawl.shard_of_hosts(index, |host| open.contains_key(&host))?;
        let wanted = || (shard.pages()).filter_map(|page| Some((*open.get(&page.host)?, page)));
        if index == shards.start {
            let mut pages = vec![0; hosts.len()];
            wanted().for_each(|(at, _)| pages[at] += 1);
            for (draw, pages) in draws.iter_mut().zip(pages) {
                draw.stride = (pages / target).max(1) as u64;
            }
        }
        wanted().for_each(|(at, page)| draws[at].add(page, crawl, crawlers));
        open.retain(|_, at| {
            draws[*at].shards_read += 1;
            draws[*at].entries.len() < target
        });
        if open.is_empty() {
            break;
        }
    }
    draws.iter_mut().for_each(|it| it.entries.sort_unstable());
    Ok(draws)
}
