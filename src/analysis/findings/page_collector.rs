//! Lets a kind of finding look at every page during the main pass over the hit table.

use std::any::Any;

use crate::analysis::sweep::{Collector, Merge};
use crate::model::Result;
use crate::scan::CrawlView;
use crate::scan::table::{Page, Shard};

/// What one kind of finding gathers. Each thread has its own.
pub(super) trait PageCollector: Merge + Send + Sync + 'static {
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView);
}

/// A [`PageCollector`] of any type, as the registry holds it.
pub(in crate::analysis) trait AnyPageCollector: Any + Send + Sync {
    fn observe_shard(&mut self, shard: &Shard, crawl: &CrawlView);

    /// `other` has the same type.
    fn merge_any(&mut self, other: Box<dyn Any>);
}

impl<C: PageCollector> AnyPageCollector for C {
    fn observe_shard(&mut self, shard: &Shard, crawl: &CrawlView) {
        shard.pages().for_each(|page| self.observe(page, crawl));
    }

    fn merge_any(&mut self, other: Box<dyn Any>) {
        self.merge(*other.downcast().expect("threads have the same collectors"));
    }
}

/// The collectors of all kinds.
pub(in crate::analysis) struct PageCollectors<'a> {
    crawl: &'a CrawlView,
    all: Vec<Box<dyn AnyPageCollector>>,
}

impl<'a> PageCollectors<'a> {
    pub fn new(crawl: &'a CrawlView) -> Self {
        let all = super::CHECKS
            .iter()
            .filter_map(|check| match check.detector {
                super::Detector::PageHistory { collector, .. } => Some(collector()),
                _ => None,
            });
        Self {
            crawl,
            all: all.collect(),
        }
    }

    /// `C` must be the collector of a kind in the registry.
    pub(super) fn get<C: PageCollector>(&self) -> &C {
        let mut all = self.all.iter().map(|it| &**it as &dyn Any);
        all.find_map(|it| it.downcast_ref())
            .expect("a listed collector")
    }
}

impl Collector for PageCollectors<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        (self.all.iter_mut()).for_each(|it| it.observe_shard(shard, self.crawl));
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        (self.all.iter_mut().zip(other.all)).for_each(|(own, other)| own.merge_any(other));
        Ok(())
    }
}
