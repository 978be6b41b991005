//! The hit table: one row per bot hit or referred visit, sharded by URL.
//!
//! All rows of a URL and of its likely duplicates lie in one shard, so work per URL is exact within a shard
//! and only one shard per thread need be unpacked at a time. Past a memory budget, rows go to a
//! temporary file.
//!
//! A visit is filed under its path. It is also kept apart as a *landing*, with its query, which only
//! the replay of robots.txt lines needs. Requests for missing URLs are kept apart too, if they name the
//! page that links there.

mod row;
mod shard;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::{CrawlView, TextKey};
use crate::model::url::Url;
use crate::model::{Hit, HostId, Result, Trust, Visit, url};
use crate::util::find;
use crate::util::spill::{Bins, SealedBins};
use crate::util::threads::lock;

pub(crate) use row::UnjudgedSender;
pub(crate) use shard::{Page, Shard};

pub(crate) const SHARDS: usize = 256;
/// The shards of URLs without a query and of those with one. Within either range URLs are spread
/// evenly by a fixed hash, so its first few shards are a fair and repeatable sample of it.
pub(crate) const PLAIN_SHARDS: Range<usize> = 0..SHARDS / 2;
pub(crate) const QUERY_SHARDS: Range<usize> = SHARDS / 2..SHARDS;

/// The bins after the shards. In the second, a row's text is the key of its URL and then its path.
const LANDINGS: usize = SHARDS;
const HASHED_LANDINGS: usize = SHARDS + 1;
/// A row's text is the missing URL, a space, and the page that links to it.
const DEAD_LINKS: usize = SHARDS + 2;
const BINS: usize = SHARDS + 3;

/// A writer passes a bin's rows on when it has about this many bytes of them.
const BLOCK: usize = 30 * 1024;

/// What is known of a landing's query.
#[derive(Clone, Copy)]
pub(crate) enum LandingQuery {
    /// It is in the URL, if there is one.
    Known,
    /// A store keeps only this key of the whole URL.
    Hashed(TextKey),
}

/// Clones share their rows.
#[derive(Clone)]
pub(crate) struct HitTable(Arc<Bins>);

impl HitTable {
    pub fn new(memory: usize) -> Self {
        Self(Arc::new(Bins::new(memory)))
    }

    pub fn writer(&self) -> TableWriter {
        TableWriter {
            bins: Arc::clone(&self.0),
            buffers: vec![Vec::new(); BINS],
        }
    }

    /// Returns the rows that the writers have flushed so far. Writing can go on.
    pub fn snapshot(&self) -> SealedTable {
        let mut bins = self.0.snapshot();
        let packed = |shard| Mutex::new(StoredShard::Packed(bins.split_off(shard)));
        SealedTable {
            shards: (0..SHARDS as u32).map(packed).collect(),
            memory_left: AtomicUsize::new(bins.memory_left),
            bins,
        }
    }
}

/// A table that no longer changes, and can be read from many threads.
pub(crate) struct SealedTable {
    shards: Vec<Mutex<StoredShard>>,
    /// The bins after the shards.
    bins: SealedBins,
    memory_left: AtomicUsize,
}

/// A report makes several passes, so a shard stays unpacked if there is memory for it.
enum StoredShard {
    Packed(SealedBins),
    Unpacked(Arc<Shard>),
}

impl SealedTable {
    /// Returns a shard with the rows of the hosts that are wanted, and perhaps those of others.
    /// `crawl` tells whose to leave out, and must be the same in every call.
    pub fn shard(
        &self,
        index: usize,
        crawl: &CrawlView,
        is_wanted: Option<&dyn Fn(HostId) -> bool>,
    ) -> Result<Arc<Shard>> {
        let mut stored = lock(&self.shards[index]);
        let bins = match &*stored {
            StoredShard::Unpacked(shard) => return Ok(Arc::clone(shard)),
            StoredShard::Packed(bins) => bins,
        };
        let (held, spilled) = bins.sizes();
        let is_wanted = is_wanted.filter(|_| spilled > 0);
        let mut builder = shard::ShardBuilder::new(crawl, held + spilled);
        bins.read(index as u32, |rows| {
            builder.add(rows, |host| is_wanted.is_none_or(|it| it(host)))
        })?;
        let shard = Arc::new(builder.finish());
        let trade = |left: usize| (left + held).checked_sub(shard.size());
        if is_wanted.is_none() && self.memory_left.try_update(Relaxed, Relaxed, trade).is_ok() {
            *stored = StoredShard::Unpacked(Arc::clone(&shard));
        }
        Ok(shard)
    }

    /// Visits the landings of people, in no order. `crawl` tells who is automated.
    pub fn for_each_landing(
        &self,
        crawl: &CrawlView,
        mut visit: impl FnMut(Visit, Url<'_>, LandingQuery),
    ) -> Result<()> {
        for bin in [LANDINGS, HASHED_LANDINGS] {
            self.bins.read(bin as u32, |mut rows| {
                while let Some((hit, text)) = row::unpack(&mut rows) {
                    let (query, url) = match text.split_first_chunk() {
                        Some((key, path)) if bin == HASHED_LANDINGS => (
                            LandingQuery::Hashed(TextKey(u32::from_le_bytes(*key))),
                            path,
                        ),
                        _ => (LandingQuery::Known, text),
                    };
                    if let UnjudgedSender::Visitor(referrer, client) = hit.sender
                        && crawl.clients.group_of(client).is_none()
                    {
                        let url = Url::new(str::from_utf8(url).unwrap_or_default());
                        visit(hit.with_sender(referrer), url, query);
                    }
                }
            })?;
        }
        Ok(())
    }

    /// Visits the host, the URL and the linking page of each dead link that a person or a bot
    /// followed. Impostors and automated clients forge their referrers, and are left out.
    pub fn for_each_dead_link(
        &self,
        crawl: &CrawlView,
        mut visit: impl FnMut(HostId, Url<'_>, &str),
    ) -> Result<()> {
        Ok(self.bins.read(DEAD_LINKS as u32, |mut rows| {
            while let Some((hit, text)) = row::unpack(&mut rows) {
                let is_honest = match hit.sender {
                    UnjudgedSender::Bot(claim) => crawl
                        .sender_of(claim)
                        .is_some_and(|it| it.trust > Trust::Spoofed),
                    UnjudgedSender::Visitor(_, client) => crawl.clients.group_of(client).is_none(),
                };
                if let Some((url, page)) = String::from_utf8_lossy(text)
                    .split_once(' ')
                    .filter(|_| is_honest)
                {
                    visit(hit.host, Url::new(url), page);
                }
            }
        })?)
    }
}

/// Buffers one thread's rows, and adds them to the table a block at a time.
pub(crate) struct TableWriter {
    bins: Arc<Bins>,
    buffers: Vec<Vec<u8>>,
}

impl TableWriter {
    /// `url` is normalised, or empty for a request that had none.
    #[inline]
    pub fn push(&mut self, hit: Hit<UnjudgedSender>, url: &[u8]) -> Result<()> {
        let (path, query) = url.split_at(find::byte(b'?', url).unwrap_or(url.len()));
        let first = if query.is_empty() {
            PLAIN_SHARDS.start
        } else {
            QUERY_SHARDS.start
        };
        let shard = first + url::likely_duplicate_hash_of(path, query) as usize % (SHARDS / 2);
        self.push_to(shard, hit, url)
    }

    /// `url` is normalised.
    pub fn push_landing(&mut self, visit: Hit<UnjudgedSender>, url: &[u8]) -> Result<()> {
        self.push_to(LANDINGS, visit, url)
    }

    pub fn push_hashed_landing(
        &mut self,
        visit: Hit<UnjudgedSender>,
        path: &[u8],
        url: TextKey,
    ) -> Result<()> {
        self.push_to(
            HASHED_LANDINGS,
            visit,
            &[&url.0.to_le_bytes(), path].concat(),
        )
    }

    /// `url` is normalised, and so has no space.
    pub fn push_dead_link(
        &mut self,
        hit: Hit<UnjudgedSender>,
        url: &[u8],
        page: &[u8],
    ) -> Result<()> {
        self.push_to(DEAD_LINKS, hit, &[url, b" ", page].concat())
    }

    #[inline]
    fn push_to(&mut self, bin: usize, hit: Hit<UnjudgedSender>, url: &[u8]) -> Result<()> {
        let buffer = &mut self.buffers[bin];
        if buffer.len() + row::MAX_HEADER_SIZE + url.len() > BLOCK && !buffer.is_empty() {
            self.bins.add(bin as u32, buffer)?;
        }
        row::pack(hit, url, buffer);
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.bins.add_all((0..).zip(&mut self.buffers))?)
    }
}
