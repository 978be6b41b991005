//! Errors: which bots got them, and on which URLs.

use std::collections::BTreeMap;

use foldhash::HashMap;
use polars::prelude::*;

use super::incidents::{self, HostFailures};
use crate::analysis::findings::{errors_broken, errors_slow, waste_redirects};
use crate::analysis::query::Column::{self, Bot, First, Host, HostName, Last, NewPage, Url};
use crate::analysis::query::{
    Query, QueryResults, QueryScope, Row, add_up, bot_lists, count_where, first_and_last, hits,
    read, status_is, top_rows,
};
use crate::model::{HitFilter, HostId, Purpose, Result, Status, UrlKind, Who, by_code};
use crate::report::{BotErrors, Errors, RobotsHealth, UrlErrors};
use crate::scan::CrawlView;

/// The lists of broken pages, redirects and slow sections come from their findings' queries.
pub(in crate::analysis) static QUERIES: &[&Query] = &[
    &BY_BOT,
    &WITH_URL,
    &WITHOUT_PROBES,
    &WORST_URLS,
    &ROBOTS_TXT_ANSWERS,
    &VISITS,
    &incidents::FAILURES,
    &incidents::FAILED_URLS,
];

fn bots_errors() -> HitFilter {
    HitFilter::of([Who::Bots]).status(Status::is_error)
}

/// Leaves out probes, which are requests for known security holes and the client errors of scanners
/// and tools.
fn errors_on_pages(_: QueryScope<'_>) -> HitFilter {
    let tools = HitFilter::of([Purpose::Scanner, Purpose::Tool].map(Who::Purpose));
    bots_errors()
        .url_is_not(UrlKind::Empty)
        .except(tools.status(|status| !status.is_failure()))
        .except(HitFilter::probes())
}

static BY_BOT: Query = Query {
    filter: |_| bots_errors(),
    columns: &[Bot, Column::Status, First, Last],
    per_batch: |frame| {
        let [first, last] = first_and_last();
        frame.group_by(["bot"]).agg([
            hits(),
            count_where(status_is(|status| !status.is_failure()), "client_errors"),
            count_where(status_is(Status::is_server_error), "server_errors"),
            count_where(
                status_is(|status| status == Status::TOO_MANY_REQUESTS),
                "rate_limited",
            ),
            count_where(status_is(Status::is_refusal), "refused"),
            count_where(status_is(Status::is_abandoned), "abandoned"),
            first,
            last,
        ])
    },
    combine: |parts, _| add_up(parts, &["bot"]),
};

static WITH_URL: Query = Query {
    filter: |_| bots_errors().url_is_not(UrlKind::Empty),
    columns: &[NewPage],
    per_batch: count_hits_and_urls,
    combine: |parts, _| add_up(parts, &[]),
};

static WITHOUT_PROBES: Query = Query {
    filter: errors_on_pages,
    ..WITH_URL
};

fn count_hits_and_urls(frame: LazyFrame) -> LazyFrame {
    frame.select([hits(), count_where(col("new_page"), "urls")])
}

/// The errors of the URLs that have the most, by bot and status.
static WORST_URLS: Query = Query {
    filter: errors_on_pages,
    columns: &[HostName, Url, Bot, Column::Status, First, Last],
    per_batch: |frame| {
        let [first, last] = first_and_last();
        frame
            .group_by(["host_name", "url", "bot", "status"])
            .agg([hits(), first, last])
    },
    combine: |errors, scope| {
        let page = [col("host_name"), col("url")];
        let totals = errors
            .clone()
            .group_by(page.clone())
            .agg([col("hits").sum()]);
        let worst = top_rows(totals, &[], "hits", &["url", "host_name"], scope.top);
        errors.join(
            worst.select(page.clone()),
            page.clone(),
            page,
            JoinType::Inner.into(),
        )
    },
};

static ROBOTS_TXT_ANSWERS: Query = Query {
    filter: |_| HitFilter::of([Who::Crawlers]).url_is(UrlKind::RobotsTxt),
    columns: &[Host, Column::Status, Last],
    per_batch: |frame| {
        let last = col("last").max();
        frame.group_by(["host", "status"]).agg([hits(), last])
    },
    combine: |parts, _| add_up(parts, &["host", "status"]),
};

static VISITS: Query = Query {
    filter: |_| HitFilter::of([Who::Visitors]),
    columns: &[Host],
    per_batch: |frame| frame.group_by(["host"]).agg([hits().alias("visits")]),
    combine: |parts, _| add_up(parts, &["host"]),
};

/// A host's totals of search crawlers' hits and of visits. Errors are given as a share of these.
#[derive(Clone, Copy, Default)]
pub(in crate::analysis) struct HostDemand {
    pub search_hits: u64,
    pub visits: u64,
}

pub(in crate::analysis) fn host_demand(
    tables: &QueryResults,
) -> Result<impl Fn(HostId) -> HostDemand> {
    let by_host = |query, column| {
        let rows = read(query, |row| Ok((row.get("host")?, row.get(column)?)));
        rows.map(HashMap::<HostId, u64>::from_iter)
    };
    let search_hits = tables
        .per_minute()
        .group_by(["host"])
        .agg([col("search_hits").sum()]);
    let search_hits = by_host(search_hits, "search_hits")?;
    let visits = by_host(tables.get(&VISITS)?, "visits")?;
    Ok(move |host| HostDemand {
        search_hits: search_hits.get(&host).copied().unwrap_or(0),
        visits: visits.get(&host).copied().unwrap_or(0),
    })
}

/// Also returns each host's failures, which the findings need in more detail.
pub(in crate::analysis) fn section(
    tables: &QueryResults,
    scope: QueryScope<'_>,
) -> Result<(Errors, Vec<HostFailures>)> {
    let crawl = scope.crawl;
    let total = |query, column| -> Result<u64> {
        Ok(read(tables.get(query)?, |row| row.get::<u64>(column))?
            .into_iter()
            .sum())
    };
    let by_url = by_url(tables, crawl)?;
    let mut broken = errors_broken::patterns(tables, crawl)?;
    let broken_omitted = broken.split_off(scope.top.min(broken.len())).len() as u64;
    let failures = HostFailures::all(tables, crawl)?;
    let section = Errors {
        by_bot: by_bot(tables, crawl)?,
        urls_omitted: total(&WITHOUT_PROBES, "urls")? - by_url.len() as u64,
        by_url,
        probes: total(&WITH_URL, "hits")? - total(&WITHOUT_PROBES, "hits")?,
        incidents: incidents::list(&failures),
        broken,
        broken_omitted,
        redirects: waste_redirects::list(tables, crawl)?,
        robots_txt: robots_txt_health(tables, crawl)?,
        slow: errors_slow::list(tables, crawl)?,
    };
    Ok((section, failures))
}

fn by_bot(tables: &QueryResults, crawl: &CrawlView) -> Result<Vec<BotErrors>> {
    let mut bots = read(tables.get(&BY_BOT)?, |row| {
        Ok(BotErrors {
            bot: crawl.bot(row.get("bot")?).name.clone(),
            hits: row.get("hits")?,
            client_errors: row.get("client_errors")?,
            server_errors: row.get("server_errors")?,
            rate_limited: row.get("rate_limited")?,
            refused: row.get("refused")?,
            abandoned: row.get("abandoned")?,
            first: crawl.zone.local(row.time("first")?),
            last: crawl.zone.local(row.time("last")?),
        })
    })?;
    bots.sort_by(|a, b| (b.hits, &a.bot).cmp(&(a.hits, &b.bot)));
    Ok(bots)
}

fn by_url(tables: &QueryResults, crawl: &CrawlView) -> Result<Vec<UrlErrors>> {
    let [bots, bot_hits] = bot_lists();
    let pages = tables
        .get(&WORST_URLS)?
        .group_by(["host_name", "url"])
        .agg([
            col("hits").sum().alias("total"),
            col("first").min(),
            col("last").max(),
            col("status"),
            col("hits"),
            bots,
            bot_hits,
        ]);
    read(
        top_rows(pages, &[], "total", &["url", "host_name"], usize::MAX),
        |row| {
            Ok(UrlErrors {
                host: row.host_name()?,
                url: row.get("url")?,
                hits: row.get("total")?,
                status: hits_by_status(row)?,
                bots: row.hits_by_bot()?.names(crawl),
                first: crawl.zone.local(row.time("first")?),
                last: crawl.zone.local(row.time("last")?),
            })
        },
    )
}

fn robots_txt_health(tables: &QueryResults, crawl: &CrawlView) -> Result<Vec<RobotsHealth>> {
    let by_host = tables
        .get(&ROBOTS_TXT_ANSWERS)?
        .sort(["last"], SortMultipleOptions::default())
        .group_by(["host"])
        .agg([
            col("hits").sum().alias("total"),
            col("last").last(),
            col("status").last().alias("last_status"),
            col("status"),
            col("hits"),
        ]);
    let mut hosts = read(by_host, |row| {
        Ok(RobotsHealth {
            host: crawl.host(row.get("host")?).map(String::from),
            hits: row.get("total")?,
            status: hits_by_status(row)?,
            last: crawl.zone.local(row.time("last")?),
            last_status: row.get::<Status>("last_status")?.code(),
        })
    })?;
    hosts.sort_by(|a, b| (b.hits, &a.host).cmp(&(a.hits, &b.host)));
    Ok(hosts)
}

/// Reads the list columns `status` and `hits`.
fn hits_by_status(row: Row<'_>) -> Result<BTreeMap<u16, u64>> {
    Ok(by_code(row.pairs::<Status, u64>("status", "hits")?))
}
