//! Requests by bot, status and section in two periods.

use foldhash::HashMap;
use polars::prelude::*;

use super::change::explain;
use super::{RateScale, ScannedPeriod};
use crate::analysis::query::Column::{HostName, NamedSection, Status};
use crate::analysis::query::{
    PathLabels, Query, QueryResults, QueryScope, add_up, full_join, hits, read,
};
use crate::model::{HitFilter, Result, Who};
use crate::report::compare::{ComparedBot, ComparedHits, NamedRates};
use crate::report::{Report, ReportSettings, Traffic};
use crate::scan::CrawlView;

const KEYS: [&str; 3] = ["host_name", "named_section", "status"];
/// The names of the counts that [`QUERIES`] give.
const COUNTS: [&str; 3] = ["hits", "search", "visits"];
/// Visits that were not redirected. A visitor who is arrives a second time, with the same referrer.
const ARRIVALS: &str = "arrivals";

static BOTS: Query = totals(|_| HitFilter::of([Who::Bots]));
static SEARCH: Query = totals(|_| HitFilter::search_crawlers());
static VISITS: Query = totals(|_| HitFilter::of([Who::Visitors]));
static QUERIES: [&Query; 3] = [&BOTS, &SEARCH, &VISITS];

const fn totals(filter: fn(QueryScope<'_>) -> HitFilter) -> Query {
    Query {
        filter,
        columns: &[HostName, NamedSection, Status],
        per_batch: |frame| frame.group_by(KEYS).agg([hits()]),
        combine: |parts, _| add_up(parts, &KEYS),
    }
}

/// For each period, the [`COUNTS`] by `section` and `status`.
pub(super) struct PeriodTotals([DataFrame; 2]);

impl PeriodTotals {
    pub fn of_both(
        [before, after]: &[ScannedPeriod; 2],
        settings: &ReportSettings,
    ) -> Result<Self> {
        let of = |period: &ScannedPeriod| period_totals(&period.scanned.crawl, settings);
        Ok(Self([of(before)?, of(after)?]))
    }

    pub fn by_status(&self, scale: RateScale) -> Result<Vec<ComparedHits>> {
        let joined = side_by_side(self.0.clone().map(DataFrame::lazy), "status", &COUNTS);
        let sorted = joined.sort(["status"], Default::default());
        compared(
            sorted.with_column(col("status").cast(DataType::String)),
            "status",
            scale,
        )
    }

    /// The busiest first.
    pub fn by_section(&self, scale: RateScale) -> Result<Vec<ComparedHits>> {
        let frames = self
            .0
            .clone()
            .map(|it| it.lazy().with_column(col(ARRIVALS).alias("visits")));
        let joined = side_by_side(frames, "section", &COUNTS);
        compared(
            busiest_first(joined, "section", &COUNTS, scale),
            "section",
            scale,
        )
    }

    pub fn overall(&self, periods: &[ScannedPeriod; 2], scale: RateScale) -> Vec<NamedRates> {
        let reports = periods.each_ref().map(|it| &it.analysis.report);
        let class =
            |share: fn(&Traffic) -> u64| reports.map(|it| it.traffic.as_ref().map_or(0, share));
        let sum = |name| {
            let sum = |frame: &DataFrame| frame.column(name).ok()?.u64().ok()?.sum();
            self.0.each_ref().map(|frame| sum(frame).unwrap_or(0))
        };
        let rows = [
            ("requests", reports.map(|it| it.input.requests)),
            ("declared", class(|it| it.declared.requests)),
            ("automated", class(|it| it.automated.requests)),
            ("people", class(|it| it.people.requests)),
            ("unclassified", class(|it| it.unclassified.requests)),
            ("search", sum("search")),
            ("visits", sum(ARRIVALS)),
        ];
        let named = |(name, counts)| NamedRates {
            name,
            rates: scale.rates(counts),
        };
        rows.map(named).into()
    }
}

/// Runs [`QUERIES`]. If there are too many sections, a second run names only the busiest.
fn run_queries(crawl: &CrawlView, settings: &ReportSettings) -> Result<QueryResults> {
    let scope = QueryScope {
        crawl,
        top: settings.top,
    };
    let labels = PathLabels::new(settings.sections.clone());
    let mut results = QueryResults::of(&QUERIES, scope, &labels)?;
    if labels.overflowed() {
        results = QueryResults::of(
            &QUERIES,
            scope,
            &PathLabels::busiest(crawl, settings.sections.clone())?,
        )?;
    }
    Ok(results)
}

fn period_totals(crawl: &CrawlView, settings: &ReportSettings) -> Result<DataFrame> {
    let results = run_queries(crawl, settings)?;
    // Each scan numbers its sections in its own way, so the periods are joined by name.
    let (mut sections, mut statuses, mut counts) =
        (Vec::new(), Vec::new(), [const { Vec::new() }; 3]);
    let mut arrivals = Vec::new();
    for (index, query) in QUERIES.into_iter().enumerate() {
        read(results.get(query)?, |row| {
            let section = results.labels.get(row.get("named_section")?);
            let space = if section.starts_with('/') { "" } else { " " };
            let host = row.host_name()?.map(|host| host + space);
            sections.push(host.unwrap_or_default() + section);
            let status: crate::model::Status = row.get("status")?;
            statuses.push(u32::from(status.code()));
            let has_arrived = std::ptr::eq(query, &VISITS) && !status.is_redirect();
            arrivals.push(if has_arrived { row.get("hits")? } else { 0_u64 });
            for (column, values) in counts.iter_mut().enumerate() {
                values.push(if column == index {
                    row.get("hits")?
                } else {
                    0_u64
                });
            }
            Ok(())
        })?;
    }
    let [hits, search, visits] = counts;
    Ok(
        df!("section" => sections, "status" => statuses, "hits" => hits, "search" => search, "visits" => visits, ARRIVALS => arrivals)?,
    )
}

/// Sums each period's `counts` by `key`, and joins them. The later period's have `_after` added to
/// their names.
fn side_by_side(frames: [LazyFrame; 2], key: &str, counts: &[&str]) -> LazyFrame {
    let sums = Vec::from_iter(counts.iter().map(|name| col(*name).sum()));
    let [before, after] = frames.map(|it| it.group_by([key]).agg(&sums));
    let joined = full_join(before, after, &[key], "_after");
    joined.with_columns([(all() - cols([key])).as_expr().fill_null(lit(0_u64))])
}

fn busiest_first(joined: LazyFrame, key: &str, counts: &[&str], scale: RateScale) -> LazyFrame {
    let rate = |name: String, days: f64| col(name).cast(DataType::Float64) / lit(days);
    let both = |name: &&str| {
        rate((*name).into(), scale.days.before) + rate(format!("{name}_after"), scale.days.after)
    };
    let weight = counts
        .iter()
        .map(both)
        .fold(lit(0.0), |sum, more| sum + more);
    let order = SortMultipleOptions::default().with_order_descending_multi([true, false]);
    joined.sort_by_exprs([weight, col(key)], order)
}

fn compared(joined: LazyFrame, key: &str, scale: RateScale) -> Result<Vec<ComparedHits>> {
    read(joined, |row| {
        Ok(ComparedHits {
            name: row.get(key)?,
            hits: scale.read(row, "hits")?,
            search: scale.read(row, "search")?,
            visits: scale.read(row, "visits")?,
        })
    })
}

/// Every bot of either period, the busiest first.
pub(super) fn bots(periods: &[ScannedPeriod; 2], scale: RateScale) -> Result<Vec<ComparedBot>> {
    let reports = periods.each_ref().map(|it| &it.analysis.report);
    let frame = |report: &Report| {
        let (names, hits): (Vec<_>, Vec<_>) = report
            .bots
            .iter()
            .map(|it| (it.name.clone(), it.hits))
            .unzip();
        df!("name" => names, "hits" => hits)
    };
    let frames = [frame(reports[0])?.lazy(), frame(reports[1])?.lazy()];
    let joined = side_by_side(frames, "name", &["hits"]);
    let rows = reports.iter().flat_map(|report| &report.bots);
    let rows = HashMap::from_iter(rows.map(|bot| (&bot.name, bot)));
    read(busiest_first(joined, "name", &["hits"], scale), |row| {
        let (name, counts): (String, [u64; 2]) =
            (row.get("name")?, [row.get("hits")?, row.get("hits_after")?]);
        let trend = scale
            .counts(counts)
            .trend(rows[&name], counts.map(|hits| hits > 0));
        let trend = trend.filter(|_| scale.gives_percentages);
        let change = trend.map(|trend| explain(&name, trend, Some(reports), scale.days));
        Ok(ComparedBot {
            purpose: rows[&name].purpose,
            name,
            hits: scale.rates(counts),
            trend,
            cause: change.and_then(|it| it.cause),
        })
    })
}
