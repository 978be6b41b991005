//! The large files that clients which name no bot have downloaded.

use foldhash::{HashMap, HashSet};

use super::names::Names;
use super::table::RequestRow;
use super::{Load, RequestSigns, RequestTraits, TextKey};
use crate::model::HostId;
use crate::model::time::{MINUTE, Span};
use crate::model::url::Url;

/// A file rather than a page.
pub(crate) const LARGE_ANSWER: u64 = 1_000_000;
/// Sizes that agree in so many leading bits, about one part in 500, are taken for one file's.
const SIZE_BITS: u32 = 10;

#[derive(Default)]
pub(crate) struct Downloads {
    /// By the host and the key of the pattern.
    bytes: HashMap<(HostId, TextKey), u64>,
    /// By those and the rounded size.
    uncached: HashMap<(HostId, TextKey, u64), UncachedFile>,
}

/// Answers of one pattern and size, under queries that only get past caches.
#[derive(Default)]
pub(crate) struct UncachedFile {
    /// Empty for the rarest of very many.
    pub pattern: String,
    pub load: Load,
    urls: HashSet<TextKey>,
    pub span: Span,
    /// By the minute since 1970.
    pub by_minute: HashMap<u32, u64>,
}

impl UncachedFile {
    pub fn urls(&self) -> u64 {
        self.urls.len() as u64
    }
}

impl Downloads {
    /// The bytes of the large answers for URLs like these.
    pub fn bytes_of<'u>(&self, host: HostId, urls: impl Iterator<Item = Url<'u>>) -> u64 {
        let pattern =
            |url: Url<'_>| RequestTraits::pattern_of(url.text.as_bytes(), RequestSigns::empty());
        let patterns = HashSet::from_iter(urls.map(|url| TextKey::of(pattern(url).as_bytes())));
        let sums = (patterns.into_iter()).filter_map(|key| self.bytes.get(&(host, key)));
        sums.copied().fold(0, u64::saturating_add)
    }

    /// In no order.
    pub fn uncached(&self) -> impl Iterator<Item = (HostId, &UncachedFile)> {
        self.uncached.iter().map(|(key, file)| (key.0, file))
    }

    #[inline]
    pub(super) fn add(&mut self, row: &RequestRow, names: &Names) {
        if row.bytes < LARGE_ANSWER {
            return;
        }
        let (host, pattern) = (row.host, row.traits.pattern);
        let sum = self.bytes.entry((host, pattern)).or_default();
        *sum = sum.saturating_add(row.bytes);
        if row.traits.signs.contains(RequestSigns::UNCACHED_DOWNLOAD) {
            let low_bits = row.bytes.ilog2() + 1 - SIZE_BITS;
            let size = row.bytes >> low_bits << low_bits;
            let new = || UncachedFile {
                pattern: names.get(pattern).unwrap_or_default().into(),
                ..UncachedFile::default()
            };
            let file = self
                .uncached
                .entry((host, pattern, size))
                .or_insert_with(new);
            file.load.add(Load::of(row.bytes, None));
            file.urls.insert(row.traits.url);
            file.span.include(row.time);
            *file.by_minute.entry(row.time.0 / MINUTE).or_default() += 1;
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (pattern, bytes) in other.bytes {
            let sum = self.bytes.entry(pattern).or_default();
            *sum = sum.saturating_add(bytes);
        }
        for (key, more) in other.uncached {
            let file = self.uncached.entry(key).or_default();
            file.pattern = more.pattern;
            file.load.add(more.load);
            file.urls.extend(more.urls);
            file.span.merge(more.span);
            for (minute, requests) in more.by_minute {
                *file.by_minute.entry(minute).or_default() += requests;
            }
        }
    }
}
