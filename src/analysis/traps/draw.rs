//! A small random selection of a trap's URLs, for its review and as examples.

use crate::model::url::Url;
use crate::util::hash_sample::HashSample;

const MAX_URLS: usize = 48;
/// Longer URLs are cut.
const MAX_URL_BYTES: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(in crate::analysis) struct UrlDraw(HashSample<String, MAX_URLS>);

impl UrlDraw {
    pub fn add(&mut self, Url { text, .. }: Url<'_>) {
        self.0
            .add(text, || text.get(..MAX_URL_BYTES).unwrap_or(text).into());
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.merge(other.0.clone());
    }

    pub fn urls(&self) -> Vec<Url<'_>> {
        self.0.iter().map(|url| Url::new(url)).collect()
    }
}
