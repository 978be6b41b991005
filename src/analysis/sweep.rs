//! A pass over the hit table, shard by shard on every thread.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use foldhash::HashMap;
use rayon::prelude::*;

use crate::model::Result;
use crate::scan::CrawlView;
use crate::scan::table::{Page, SHARDS, Shard};

/// Gathers something from the shards that one thread reads. Pairs and options of collectors are
/// collectors too, so several can share a pass.
pub(super) trait Collector: Send + Sized {
    fn observe(&mut self, shard: &Shard) -> Result<()>;

    /// Called after the thread's last shard, so that left-over work is done in parallel too.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Adds what another thread gathered. The outcome must not depend on which thread read which
    /// shard.
    fn merge(&mut self, other: Self) -> Result<()>;
}

/// Shows every shard to one of the collectors that `new` makes, and merges them.
pub(super) fn sweep<C: Collector>(crawl: &CrawlView, new: impl Fn() -> C + Sync) -> Result<C> {
    sweep_with(crawl, new, |collector, _, shard| collector.observe(shard))
}

/// What one thread has counted. The sum must not depend on which thread counted what.
pub(super) trait Merge {
    fn merge(&mut self, other: Self);
}

impl Merge for u64 {
    fn merge(&mut self, other: Self) {
        *self += other;
    }
}

/// The order of the items depends on timing.
impl<T> Merge for Vec<T> {
    fn merge(&mut self, other: Self) {
        self.extend(other);
    }
}

impl<K: Eq + Hash, V: Merge> Merge for HashMap<K, V> {
    fn merge(&mut self, other: Self) {
        for (key, value) in other {
            match self.entry(key) {
                Entry::Occupied(own) => own.into_mut().merge(value),
                Entry::Vacant(place) => drop(place.insert(value)),
            }
        }
    }
}

/// Calls `visit` with every page and the counts of the thread that reads it. Returns their sum.
pub(super) fn sweep_pages<T: Default + Merge + Send>(
    crawl: &CrawlView,
    visit: impl Fn(&mut T, Page<'_>) + Sync,
) -> Result<T> {
    struct Visitor<'v, T, F>(T, &'v F);

    impl<T: Merge + Send, F: Fn(&mut T, Page<'_>) + Sync> Collector for Visitor<'_, T, F> {
        fn observe(&mut self, shard: &Shard) -> Result<()> {
            shard.pages().for_each(|page| self.1(&mut self.0, page));
            Ok(())
        }

        fn merge(&mut self, other: Self) -> Result<()> {
            self.0.merge(other.0);
            Ok(())
        }
    }

    Ok(sweep(crawl, || Visitor(T::default(), &visit))?.0)
}

/// `observe` is also given each shard's index.
fn sweep_with<C: Collector>(
    crawl: &CrawlView,
    new: impl Fn() -> C + Sync,
    observe: impl Fn(&mut C, usize, &Shard) -> Result<()> + Sync,
) -> Result<C> {
    let next = AtomicUsize::new(0);
    let work = |_| {
        let mut collector = new();
        while let index @ ..SHARDS = next.fetch_add(1, Ordering::Relaxed) {
            observe(&mut collector, index, &*crawl.shard(index)?)?;
        }
        collector.flush()?;
        Ok(collector)
    };
    let threads = (0..rayon::current_num_threads()).into_par_iter();
    let merged = threads
        .map(work)
        .try_reduce_with(|mut one, other| one.merge(other).map(|()| one));
    merged.unwrap_or_else(|| Ok(new()))
}

/// A sweep that has begun, although some of its collectors cannot be made yet.
pub(super) struct HeadStart<C> {
    collector: C,
    /// How many shards it has observed.
    shards: usize,
}

impl<C: Collector> HeadStart<C> {
    /// Runs `prepare` on one thread, while a second shows shards to `collector` until that is done.
    pub fn during<T: Send>(
        crawl: &CrawlView,
        mut collector: C,
        prepare: impl FnOnce() -> Result<T> + Send,
    ) -> Result<(T, Self)> {
        let is_ready = AtomicBool::new(false);
        let prepare = || {
            let prepared = prepare();
            is_ready.store(true, Ordering::Relaxed);
            prepared
        };
        let begin = || -> Result<Self> {
            let mut shards = 0;
            while shards < SHARDS && !is_ready.load(Ordering::Relaxed) {
                collector.observe(&*crawl.shard(shards)?)?;
                shards += 1;
            }
            collector.flush()?;
            Ok(Self { collector, shards })
        };
        let (prepared, begun) = rayon::join(prepare, begin);
        Ok((prepared?, begun?))
    }

    /// Completes the sweep. `new` makes a pair for each thread: an early collector, which is shown
    /// only the shards that the head start did not reach, and a late one, which is shown all.
    pub fn finish<L: Collector>(
        self,
        crawl: &CrawlView,
        new: impl Fn() -> (C, L) + Sync,
    ) -> Result<(C, L)> {
        let Self { collector, shards } = self;
        let mut both = sweep_with(crawl, new, |(early, late), index, shard| {
            if index >= shards {
                early.observe(shard)?;
            }
            late.observe(shard)
        })?;
        both.0.merge(collector)?;
        Ok(both)
    }
}

impl<C: Collector> Collector for Option<C> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        self.iter_mut().try_for_each(|it| it.observe(shard))
    }

    fn flush(&mut self) -> Result<()> {
        self.iter_mut().try_for_each(C::flush)
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        let mut both = self.iter_mut().zip(other);
        both.try_for_each(|(own, other)| own.merge(other))
    }
}

impl<A: Collector, B: Collector> Collector for (A, B) {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        self.0.observe(shard)?;
        self.1.observe(shard)
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush()?;
        self.1.flush()
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.0.merge(other.0)?;
        self.1.merge(other.1)
    }
}
