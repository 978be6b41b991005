//! The few URLs that show a finding best.

use crate::analysis::query::EXAMPLES;
use crate::analysis::sweep::Merge;
use crate::analysis::top_n::TopN;
use crate::model::url::Url;

#[derive(Clone)]
pub(super) struct ExampleUrls(TopN<()>);

impl Default for ExampleUrls {
    fn default() -> Self {
        Self(TopN::new(EXAMPLES))
    }
}

impl ExampleUrls {
    pub fn offer(&mut self, url: Url<'_>, score: u64) {
        self.0.offer(score, url.text, || ());
    }

    /// The highest score first.
    pub fn urls(&self) -> Vec<String> {
        self.0.labels()
    }
}

impl Merge for ExampleUrls {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}
