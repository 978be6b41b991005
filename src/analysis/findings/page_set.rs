//! Pages that a detector has picked out one by one.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::sweep::Merge;
use crate::model::url::Url;
use crate::model::{UrlSet, UrlTest};

/// URLs of one host, by their hashes.
#[derive(Clone, Default)]
pub(super) struct PageSet(HashSet<u64>);

impl PageSet {
    pub fn add(&mut self, url: Url<'_>) {
        self.0.insert(xxh3_64(url.text.as_bytes()));
    }

    pub fn len(&self) -> u64 {
        self.0.len() as u64
    }

    /// `id` is that of the finding whose evidence this is.
    pub fn into_test(self, id: &str) -> UrlTest {
        UrlTest::In(UrlSet::new(id, move |_, url| {
            self.0.contains(&xxh3_64(url.text.as_bytes()))
        }))
    }
}

impl Merge for PageSet {
    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}
