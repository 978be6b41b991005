//! Crawl budget: where each bot spends its requests on each host.

use std::cmp::Reverse;

use foldhash::HashMap;
use polars::prelude::*;

use super::response_time::{histograms, percentiles};
use crate::analysis::query::Column::{
    Bot, Bytes, Host, NamedSection, NewPageForBot, RoundedMicros, UrlClass,
};
use crate::analysis::query::{
    self, Query, QueryResults, QueryScope, Row, add_up, count_where, hits, read, status_is,
};
use crate::analysis::sweep::Collector;
use crate::analysis::top_n::TopN;
use crate::model::time::{MINUTE, Timestamp};
use crate::model::{BotId, Hit, HitFilter, HostId, Micros, Result, Status, UrlKind, Who};
use crate::report::{Budget, Class, ClassShare, CrawledPage, Peak, SectionShare};
use crate::scan::CrawlView;
use crate::scan::table::{Page, Shard};
use crate::util::words::number;

/// The section covers at least this many pairs of bot and host, however small `--top` is.
const MIN_PAIRS: usize = 200;

type BotOnHost = (BotId, HostId);

pub(in crate::analysis) static QUERIES: &[&Query] = &[&BY_SECTION_AND_CLASS, &RESPONSE_TIMES];

static BY_SECTION_AND_CLASS: Query = Query {
    filter: |scope| covered_hits(scope).url_is_not(UrlKind::Empty),
    columns: &[
        Bot,
        Host,
        NamedSection,
        UrlClass,
        query::Column::Status,
        Bytes,
        NewPageForBot,
    ],
    per_batch: |frame| {
        let class = when(status_is(Status::is_error))
            .then(lit(Class::Errors as u32))
            .when(status_is(Status::is_redirect))
            .then(lit(Class::Redirects as u32))
            .otherwise(col("url_class"));
        frame
            .with_column(class.alias("class"))
            .group_by(["bot", "host", "named_section", "class"])
            .agg([
                hits(),
                col("bytes").sum(),
                count_where(col("new_page_for_bot"), "urls"),
            ])
    },
    combine: |parts, _| add_up(parts, &["bot", "host", "named_section", "class"]),
};

static RESPONSE_TIMES: Query = Query {
    filter: |scope| {
        covered_hits(scope)
            .url_is_not(UrlKind::Empty)
            .min_duration(Micros(0))
    },
    columns: &[Bot, Host, RoundedMicros],
    per_batch: |frame| {
        frame
            .group_by(["bot", "host", "rounded_micros"])
            .agg([hits()])
    },
    combine: |parts, _| add_up(parts, &["bot", "host", "rounded_micros"]),
};

/// The pairs that get an entry, busiest first.
fn covered_pairs(QueryScope { crawl, top }: QueryScope<'_>) -> Vec<BotOnHost> {
    let mut pairs = Vec::from_iter(crawl.host_hits.keys().copied());
    pairs.sort_unstable_by_key(|&(bot, host)| {
        let hits = crawl.hits_on(bot, host);
        (Reverse(hits), &crawl.bot(bot).name, crawl.host(host))
    });
    pairs.truncate(top.max(MIN_PAIRS));
    pairs
}

/// Bots' hits on the covered pairs' hosts, which keeps the tables small on a server with thousands.
fn covered_hits(scope: QueryScope<'_>) -> HitFilter {
    let hosts = covered_pairs(scope)
        .into_iter()
        .map(|(_, host)| scope.crawl.host(host));
    hosts.fold(HitFilter::of([Who::Bots]), HitFilter::on_host)
}

/// A note for the reader, if some pairs have no entry.
pub(in crate::analysis) fn cut_note(scope: QueryScope<'_>) -> Option<String> {
    let (shown, all) = (scope.top.max(MIN_PAIRS), scope.crawl.host_hits.len());
    (all > shown).then(|| {
        let [shown, all] = [shown, all].map(|pairs| number(pairs as u64));
        format!("Crawl budget covers the busiest {shown} of {all} pairs of bot and host; raise --top for more.")
    })
}

pub(in crate::analysis) fn section(
    tables: &QueryResults,
    mut pages: TopPagesCollector<'_>,
    scope: QueryScope<'_>,
) -> Result<Vec<Budget>> {
    let (crawl, counts) = (scope.crawl, tables.get(&BY_SECTION_AND_CLASS)?);
    let by_section = counts
        .clone()
        .group_by(["bot", "host", "named_section"])
        .agg([col("hits").sum(), col("bytes").sum(), col("urls").sum()]);
    let mut sections = by_pair(by_section, |row| {
        Ok(SectionShare {
            section: tables.labels.get(row.get("named_section")?).into(),
            hits: row.get("hits")?,
            bytes: row.get("bytes")?,
            urls: row.get("urls")?,
        })
    })?;

    let by_class = counts
        .group_by(["bot", "host", "class"])
        .agg([col("hits").sum()]);
    let mut classes = by_pair(by_class, |row| {
        Ok((row.get::<u32>("class")?, row.get("hits")?))
    })?;

    let first_busiest_minute = col("minute")
        .filter(col("hits").eq(col("hits").max()))
        .min();
    let peaks = tables
        .per_minute()
        .group_by(["bot", "host"])
        .agg([first_busiest_minute, col("hits").max()]);
    let mut peaks = by_pair(peaks, |row| {
        Ok((row.get::<u32>("minute")?, row.get("hits")?))
    })?;

    let times = histograms(tables.get(&RESPONSE_TIMES)?, ["bot", "host"]);
    let mut times = by_pair(times, |row| Ok(percentiles(row)?.1))?;

    let entry = |pair @ (bot, host): BotOnHost| {
        let mut sections = sections(pair);
        sections.sort_unstable_by(|a, b| (b.hits, &a.section).cmp(&(a.hits, &b.section)));
        let urls = sections.iter().map(|section| section.urls).sum();
        let bytes = sections
            .iter()
            .map(|section| section.bytes)
            .fold(0, u64::saturating_add);
        let other_sections = sections.split_off(scope.top.min(sections.len()));
        let classes = HashMap::<u32, u64>::from_iter(classes(pair));
        let share = |class| ClassShare {
            class,
            hits: classes.get(&(class as u32)).copied().unwrap_or(0),
        };
        let (minute, per_minute) = peaks(pair).pop().unwrap_or_default();
        let pages = pages
            .by_pair
            .remove(&pair)
            .into_iter()
            .flat_map(TopN::finish);
        Budget {
            bot: crawl.bot(bot).name.clone(),
            host: crawl.host(host).map(String::from),
            crawler: crawl.is_crawler(bot),
            hits: crawl.hits_on(bot, host),
            bytes,
            urls,
            classes: Class::ALL.map(share).into(),
            sections,
            other_sections_hits: other_sections.iter().map(|section| section.hits).sum(),
            pages: pages.map(|(_, page)| page).collect(),
            peak: Peak {
                per_minute,
                at: crawl.zone.local(Timestamp(minute * MINUTE)),
            },
            response_time: times(pair).pop(),
        }
    };
    Ok(covered_pairs(scope).into_iter().map(entry).collect())
}

/// Runs a query, and returns a function that takes out the rows of one bot and host.
fn by_pair<T>(
    query: LazyFrame,
    convert: impl Fn(Row<'_>) -> Result<T>,
) -> Result<impl FnMut(BotOnHost) -> Vec<T>> {
    let mut rows = HashMap::<BotOnHost, Vec<T>>::default();
    read(query, |row| {
        let pair = (row.get("bot")?, row.get("host")?);
        rows.entry(pair).or_default().push(convert(row)?);
        Ok(())
    })?;
    Ok(move |pair| rows.remove(&pair).unwrap_or_default())
}

/// Each pair's most crawled pages. This is not a query, because that would copy and sort every URL
/// of the log to keep a handful.
pub(in crate::analysis) struct TopPagesCollector<'a> {
    crawl: &'a CrawlView,
    by_pair: HashMap<BotOnHost, TopN<CrawledPage>>,
}

impl<'a> TopPagesCollector<'a> {
    pub fn new(scope: QueryScope<'a>) -> Self {
        let pairs = covered_pairs(scope).into_iter();
        Self {
            crawl: scope.crawl,
            by_pair: pairs.map(|pair| (pair, TopN::new(scope.top))).collect(),
        }
    }
}

impl Collector for TopPagesCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        let is_page = |Page { url, .. }: &Page<'_>| {
            !url.text.is_empty() && !url.is_asset() && !url.is_robots_txt()
        };
        for page in shard.pages().filter(is_page) {
            for (bot, hits) in page.by_bot() {
                if let Some(top) = self.by_pair.get_mut(&(bot, page.host)) {
                    let row = || crawled_page(self.crawl, page, hits);
                    top.offer(hits.len() as u64, page.url.text, row);
                }
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        for (pair, more) in other.by_pair {
            self.by_pair.entry(pair).and_modify(|top| top.merge(more));
        }
        Ok(())
    }
}

/// `hits` are one bot's, in order of time.
fn crawled_page(crawl: &CrawlView, page: Page<'_>, hits: &[Hit]) -> CrawledPage {
    let dated = crawl.without_strays(hits);
    let (first, last) = (dated[0], dated[dated.len() - 1]);
    CrawledPage {
        url: page.url.text.into(),
        hits: hits.len() as u64,
        first: crawl.zone.local(first.time),
        last: crawl.zone.local(last.time),
        last_status: last.status.code(),
        revisit_seconds: u64::from(last.time.since(first.time)).checked_div(dated.len() as u64 - 1),
    }
}
