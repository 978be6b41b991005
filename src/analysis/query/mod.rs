//! The report's tables, as polars queries over the hit table.
//!
//! The table may be larger than memory, so a [`Query`] runs in two steps: once on each batch of
//! hits, and then on the batches' results together.

mod batches;
mod columns;
mod exprs;
mod labels;
mod rate;
mod rows;

use polars::prelude::*;
use rayon::prelude::*;

use super::sweep::{Collector, sweep};
use crate::model::{Error, Hit, HitFilter, Result, Sender};
use crate::scan::table::Shard;
use crate::scan::{CrawlView, HitMatcher};

pub(super) use batches::{BATCH_ROWS, PartialResults};
pub(super) use columns::Column;
use columns::FrameBuilder;
pub(super) use exprs::{
    EXAMPLES, add_up, bot_lists, count_where, first_and_last, full_join, hits, status_is, top_rows,
};
pub(super) use labels::{OTHER_LABEL, PathLabel, PathLabelNames, PathLabels};
use rate::RequestRate;
pub(super) use rows::{Row, read, read_one};

/// One table. It is declared as a `static`, whose address identifies it.
pub(super) struct Query {
    /// The hits that it is about. A finding narrows this same filter to make its evidence.
    pub filter: fn(QueryScope<'_>) -> HitFilter,
    /// The columns of the frame that `per_batch` is given, which has a row for each such hit.
    pub columns: &'static [Column],
    /// Aggregates a batch of hits. All hits of one URL are in the same batch.
    pub per_batch: fn(LazyFrame) -> LazyFrame,
    /// Merges results of `per_batch`. It must keep their columns, since it is run on its own output
    /// too, and must not depend on the order of rows, which varies with timing.
    pub combine: fn(LazyFrame, QueryScope<'_>) -> LazyFrame,
}

/// What a query may depend on.
#[derive(Clone, Copy)]
pub(super) struct QueryScope<'a> {
    pub crawl: &'a CrawlView,
    /// The length of ranked lists.
    pub top: usize,
}

/// One thread's work on a set of queries.
pub(super) struct QueryCollector<'a> {
    running: Vec<RunningQuery<'a>>,
    rate: RequestRate<'a>,
    /// Reused from query to query.
    selected: Vec<(u32, Hit<Sender>)>,
}

struct RunningQuery<'a> {
    query: &'static Query,
    matcher: HitMatcher,
    batch: FrameBuilder<'a>,
    results: PartialResults<'a>,
}

impl RunningQuery<'_> {
    fn run_batch(&mut self) -> Result<()> {
        let hits = self.batch.take()?.lazy();
        self.results.add((self.query.per_batch)(hits))
    }
}

impl<'a> QueryCollector<'a> {
    /// A query that is listed twice is run once.
    pub fn new(queries: &[&'static Query], scope: QueryScope<'a>, labels: &'a PathLabels) -> Self {
        let mut running = Vec::<RunningQuery<'_>>::new();
        for &query in queries {
            if !running.iter().any(|it| std::ptr::eq(it.query, query)) {
                running.push(RunningQuery {
                    query,
                    matcher: scope.crawl.matcher(&(query.filter)(scope)),
                    batch: FrameBuilder::new(query.columns, scope.crawl, labels),
                    results: PartialResults::new(move |parts| (query.combine)(parts, scope)),
                });
            }
        }
        Self {
            running,
            rate: RequestRate::new(scope.crawl),
            selected: Vec::new(),
        }
    }

    pub fn finish(self, labels: &PathLabels) -> Result<QueryResults> {
        let finish = |mut running: RunningQuery<'_>| {
            // Even with no hits left, this gives the result its columns.
            running.run_batch()?;
            Ok((running.query, running.results.finish()?))
        };
        Ok(QueryResults {
            results: self
                .running
                .into_par_iter()
                .map(finish)
                .collect::<Result<_>>()?,
            per_minute: self.rate.into_frame()?,
            labels: labels.names(),
        })
    }
}

impl Collector for QueryCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        for running in &mut self.running {
            running.matcher.select(shard, &mut self.selected);
            running.batch.extend(shard, &self.selected);
            if running.batch.is_full() {
                running.run_batch()?;
            }
        }
        self.rate.observe(shard)
    }

    fn flush(&mut self) -> Result<()> {
        let mut unfinished = self.running.iter_mut().filter(|it| !it.batch.is_empty());
        unfinished.try_for_each(RunningQuery::run_batch)
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.rate.merge(other.rate)?;
        let mut pairs = self.running.iter_mut().zip(other.running);
        pairs.try_for_each(|(own, other)| own.results.merge(other.results))
    }
}

/// The results of the queries that were run.
#[derive(Default)]
pub(super) struct QueryResults {
    results: Vec<(&'static Query, DataFrame)>,
    per_minute: DataFrame,
    pub labels: PathLabelNames,
}

impl QueryResults {
    /// Runs the queries in a pass of their own.
    pub fn of(
        queries: &[&'static Query],
        scope: QueryScope<'_>,
        labels: &PathLabels,
    ) -> Result<Self> {
        sweep(scope.crawl, || QueryCollector::new(queries, scope, labels))?.finish(labels)
    }

    /// Bots' `hits`, and the `search_hits` among them, by `bot`, `host` and `minute`.
    pub fn per_minute(&self) -> LazyFrame {
        self.per_minute.clone().lazy()
    }

    /// Fails unless a section or a check that was run lists `query`.
    pub fn get(&self, query: &'static Query) -> Result<LazyFrame> {
        let found = self.results.iter().find(|(it, _)| std::ptr::eq(*it, query));
        let missing = || Error::from(polars_err!(ComputeError: "a query was used but not listed"));
        Ok(found.ok_or_else(missing)?.1.clone().lazy())
    }
}

/// Runs a query. It refuses while a variable asks for the streaming engine, because this build of
/// polars has none and would panic.
pub(super) fn collect(query: LazyFrame) -> Result<DataFrame> {
    for name in ["POLARS_AUTO_STREAMING", "POLARS_FORCE_STREAMING"] {
        if std::env::var_os(name).is_some_and(|value| value == "1") {
            return Err(Error::usage(format!(
                "botlog cannot run while {name} is set"
            )));
        }
    }
    Ok(query.collect()?)
}
