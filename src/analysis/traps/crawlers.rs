//! Which bots can be trapped: those that find their URLs by following links.
//!
//! The catalogue settles this for the bots that it lists. An unlisted name may as well be the
//! site's own cron, an app or a poller, so such a bot must show that it crawls.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::hints;
use crate::model::url::Url;
use crate::model::{BotId, Method, Result};
use crate::scan::CrawlView;
use crate::scan::table::{PLAIN_SHARDS, Page, QUERY_SHARDS, SHARDS};

/// A bot crawls if it gets this many pages that differ in their path or in their keys.
const MIN_PAGES: usize = 5;
/// Or this many that differ in the values of several plain parameters, as a listing's links do.
const MIN_LISTINGS: usize = 50;
/// A bot is not judged on fewer hits than this.
const MIN_HITS: u64 = 10;
/// No more shards are read after this many hits. The first shards are a fair sample.
const MAX_HITS_READ: usize = 100_000;

/// Whether each bot follows links, by [`BotId`].
pub(in crate::analysis) struct Crawlers(Vec<bool>);

impl Crawlers {
    pub fn find(crawl: &CrawlView) -> Result<Self> {
        let mut follows_links = Vec::from_iter(crawl.bots().map(|(id, _)| crawl.is_crawler(id)));
        let mut doubtful = HashMap::<BotId, Doubtful>::default();
        for (&(bot, _), hits) in &crawl.host_hits {
            if crawl.is_crawler(bot) && crawl.bot(bot).operator.is_empty() {
                doubtful.entry(bot).or_default().hits += hits;
            }
        }
        doubtful.retain(|_, it| it.hits >= MIN_HITS);

        let (mut shards_read, mut hits_read) = (0, 0);
        for index in PLAIN_SHARDS.zip(QUERY_SHARDS).flat_map(<[_; 2]>::from) {
            if doubtful.is_empty() || hits_read >= MAX_HITS_READ {
                break;
            }
            for page in crawl.shard(index)?.pages() {
                hits_read += page.hits.len();
                remove_proven_crawlers(page, &mut doubtful);
            }
            shards_read += 1;
        }
        for (bot, Doubtful { hits, .. }) in doubtful {
            let had_its_chance = hits * shards_read >= MIN_HITS * SHARDS as u64;
            follows_links[usize::from(bot.0)] = !had_its_chance;
        }
        Ok(Self(follows_links))
    }

    pub fn contains(&self, bot: BotId) -> bool {
        self.0[usize::from(bot.0)]
    }
}

/// An unlisted bot that has not yet shown that it crawls.
#[derive(Default)]
struct Doubtful {
    hits: u64,
    /// Hashes of the pages that it got.
    pages: HashSet<u64>,
    listings: usize,
}

/// Removes the bots that `page` shows to be crawlers.
fn remove_proven_crawlers(page: Page<'_>, doubtful: &mut HashMap<BotId, Doubtful>) {
    for (bot, hits) in page.by_bot() {
        if let Some(Doubtful {
            pages, listings, ..
        }) = doubtful.get_mut(&bot)
            && hits.iter().any(|hit| hit.method == Method::Get)
        {
            let (linked, parameters) = (linked_page(page.url), page.url.parameters());
            let is_plain = parameters
                .clone()
                .all(|(_, value)| !hints::is_opaque(value));
            pages.extend(linked);
            *listings += usize::from(linked.is_some() && is_plain && parameters.count() > 1);
            if page.url.is_robots_txt() || pages.len() >= MIN_PAGES || *listings >= MIN_LISTINGS {
                doubtful.remove(&bot);
            }
        }
    }
}

/// Hashes a page's path and keys. `None` for what programs call, and for a poll that carries the
/// time to get past caches.
fn linked_page(url: Url<'_>) -> Option<u64> {
    let is_polled = url.is_service()
        || url
            .parameters()
            .any(|(_, value)| hints::is_precise_time(value));
    let parts = url.parameters().map(|(key, _)| key).chain([url.path]);
    (url.is_document() && !is_polled)
        .then(|| parts.fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)))
}
