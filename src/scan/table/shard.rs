//! An unpacked shard: its URLs, each with all its hits.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use hashbrown::HashTable;

use super::UnjudgedSender;
use super::row::unpack;
use crate::model::url::{Url, UrlFamily};
use crate::model::{BotId, Hit, HostId, Status, Trust, Visit};
use crate::scan::CrawlView;
use crate::util::find;

/// One URL of one host. Its text is empty for requests that had no URL.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Page<'a> {
    pub host: HostId,
    pub url: Url<'a>,
    /// By bot, then by time and line. Empty if only people came.
    pub hits: &'a [Hit],
    /// A visit is filed under its URL's path alone, without the query.
    pub visits: &'a [Visit],
    family: &'a OnceLock<UrlFamily>,
}

impl<'a> Page<'a> {
    /// [`Url::family`], which is worked out only once.
    pub fn family(self) -> UrlFamily {
        *self.family.get_or_init(|| self.url.family())
    }

    /// Each bot's hits, none of them empty.
    pub fn by_bot(self) -> impl Iterator<Item = (BotId, &'a [Hit])> {
        self.hits
            .chunk_by(|a, b| a.sender.bot == b.sender.bot)
            .map(|hits| (hits[0].sender.bot, hits))
    }
}

/// A host, and where its URL lies in the text of the shard.
struct PageKey {
    host: HostId,
    start: usize,
    path_length: u32,
    length: u32,
    family: OnceLock<UrlFamily>,
}

impl PageKey {
    fn range(&self) -> std::ops::Range<usize> {
        self.start..self.start + self.length as usize
    }
}

pub(crate) struct Shard {
    text: String,
    keys: Box<[PageKey]>,
    hits: ByPage<Hit>,
    visits: ByPage<Visit>,
    /// The positions in `hits` of those whose status is not 200.
    not_ok: Box<[u32]>,
    has_durations: bool,
    has_robots_txt: bool,
}

impl Shard {
    /// The pages, in an order that depends on timing.
    pub fn pages(&self) -> impl Iterator<Item = Page<'_>> {
        (0..).zip(&self.keys).map(|(page, key)| Page {
            host: key.host,
            url: self.url(page),
            hits: self.hits.group(page as usize),
            visits: self.visits.group(page as usize),
            family: &key.family,
        })
    }

    /// The URL of the page with this number.
    #[inline]
    pub fn url(&self, page: u32) -> Url<'_> {
        let key = &self.keys[page as usize];
        let text = self.text.get(key.range()).unwrap_or_default();
        let (path, rest) = text
            .split_at_checked(key.path_length as usize)
            .unwrap_or_default();
        Url {
            text,
            path,
            query: rest.get(1..).unwrap_or_default(),
        }
    }

    /// The bytes of memory that it holds.
    pub(super) fn size(&self) -> usize {
        self.text.capacity()
            + size_of_val(&*self.keys)
            + size_of_val(&*self.not_ok)
            + self.hits.size()
            + self.visits.size()
    }

    /// Every hit with the number of its page, in the order of [`Self::pages`].
    pub fn hits(&self) -> impl Iterator<Item = (u32, &Hit)> {
        self.hits.iter()
    }

    /// The same, for the hits whose status is not 200.
    pub fn hits_not_ok(&self) -> impl Iterator<Item = (u32, &Hit)> {
        let ByPage { items, pages, .. } = &self.hits;
        self.not_ok
            .iter()
            .map(|&at| (pages[at as usize], &items[at as usize]))
    }

    pub fn has_robots_txt(&self) -> bool {
        self.has_robots_txt
    }

    /// Whether any hit or visit has a response time.
    pub fn has_durations(&self) -> bool {
        self.has_durations
    }

    pub fn visits(&self) -> impl Iterator<Item = (u32, &Visit)> {
        self.visits.iter()
    }
}

/// Items sorted by the page they belong to.
struct ByPage<T> {
    items: Vec<T>,
    /// The page of each item.
    pages: Vec<u32>,
    /// Where the items of each page start.
    starts: Vec<u32>,
}

impl<T: Copy> ByPage<T> {
    /// A counting sort, since page numbers are dense. `order` sorts the items of each page.
    fn new<K: Ord>(unsorted: &[(u32, T)], pages: usize, order: impl Fn(&T) -> K) -> Self {
        let mut starts = vec![0_u32; pages + 1];
        for (page, _) in unsorted {
            starts[*page as usize] += 1;
        }
        for page in 1..=pages {
            starts[page] += starts[page - 1];
        }
        let mut items = unsorted
            .first()
            .map_or_else(Vec::new, |(_, item)| vec![*item; unsorted.len()]);
        let mut item_pages = vec![0; unsorted.len()];
        for (page, item) in unsorted.iter().rev() {
            starts[*page as usize] -= 1;
            items[starts[*page as usize] as usize] = *item;
            item_pages[starts[*page as usize] as usize] = *page;
        }
        for bounds in starts.windows(2) {
            items[bounds[0] as usize..bounds[1] as usize].sort_unstable_by_key(&order);
        }
        Self {
            items,
            pages: item_pages,
            starts,
        }
    }

    fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.pages.iter().copied().zip(&self.items)
    }

    fn group(&self, page: usize) -> &[T] {
        &self.items[self.starts[page] as usize..self.starts[page + 1] as usize]
    }

    fn size(&self) -> usize {
        size_of_val(&*self.items) + size_of_val(&*self.pages) + size_of_val(&*self.starts)
    }
}

pub(super) struct ShardBuilder<'a> {
    crawl: &'a CrawlView,
    hasher: foldhash::fast::RandomState,
    index: HashTable<(u32, u64)>,
    text: Vec<u8>,
    keys: Vec<PageKey>,
    hits: Vec<(u32, Hit)>,
    visits: Vec<(u32, Visit)>,
    has_durations: bool,
}

impl<'a> ShardBuilder<'a> {
    /// `packed` is the size of the rows that will be added.
    pub fn new(crawl: &'a CrawlView, packed: usize) -> Self {
        // A guess, which spares most shards from growing as they are filled.
        let rows = (packed / 64).min(1 << 16);
        Self {
            crawl,
            hasher: Default::default(),
            index: HashTable::with_capacity(rows / 2),
            text: Vec::with_capacity(rows * 32),
            keys: Vec::with_capacity(rows / 2),
            hits: Vec::with_capacity(rows),
            visits: Vec::new(),
            has_durations: false,
        }
    }

    pub fn add(&mut self, mut rows: &[u8], is_wanted: impl Fn(HostId) -> bool) {
        while let Some((mut hit, url)) = unpack(&mut rows) {
            if !is_wanted(hit.host) {
                continue;
            }
            self.has_durations |= hit.duration.is_some();
            match hit.sender {
                UnjudgedSender::Visitor(_, client)
                    if self.crawl.clients.group_of(client).is_some() => {}
                UnjudgedSender::Visitor(referrer, _) => {
                    let page = self.page(hit.host, url);
                    self.visits.push((page, hit.with_sender(referrer)));
                }
                UnjudgedSender::Bot(claim) => {
                    if let Some(&Some(sender)) = self.crawl.senders.get(claim.0 as usize)
                        && sender.trust != Trust::Spoofed
                    {
                        hit.position = self.crawl.file_starts[claim.0 as usize].plus(hit.position);
                        let page = self.page(hit.host, url);
                        self.hits.push((page, hit.with_sender(sender)));
                    }
                }
            }
        }
    }

    fn page(&mut self, host: HostId, url: &[u8]) -> u32 {
        let hash = self.hasher.hash_one((host, url));
        let same = |&(page, _): &(u32, u64)| {
            let key = &self.keys[page as usize];
            key.host == host && &self.text[key.range()] == url
        };
        if let Some(&(page, _)) = self.index.find(hash, same) {
            return page;
        }
        let page = self.keys.len() as u32;
        self.keys.push(PageKey {
            host,
            start: self.text.len(),
            path_length: find::byte(b'?', url).unwrap_or(url.len()) as u32,
            length: url.len() as u32,
            family: OnceLock::new(),
        });
        self.text.extend_from_slice(url);
        self.index
            .insert_unique(hash, (page, hash), |&(_, hash)| hash);
        page
    }

    pub fn finish(mut self) -> Shard {
        self.text.shrink_to_fit();
        let hit_order = |hit: &Hit| (hit.sender.bot, hit.time, hit.position);
        let visit_order = |visit: &Visit| (visit.sender, visit.time, visit.status);
        let hits = ByPage::new(&self.hits, self.keys.len(), hit_order);
        let not_ok = (0..hits.items.len()).filter(|at| hits.items[*at].status != Status::OK);
        let mut shard = Shard {
            not_ok: not_ok.map(|at| at as u32).collect(),
            has_durations: self.has_durations,
            has_robots_txt: false,
            // Normalised URLs are ASCII.
            text: String::from_utf8(self.text).unwrap_or_default(),
            hits,
            visits: ByPage::new(&self.visits, self.keys.len(), visit_order),
            keys: self.keys.into(),
        };
        let has_robots_txt = shard.pages().any(|page| page.url.is_robots_txt());
        shard.has_robots_txt = has_robots_txt;
        shard
    }
}
