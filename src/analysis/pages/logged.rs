//! What the log says of each URL, as a frame with the key to join it by.

use foldhash::HashMap;
use polars::prelude::*;

use super::hosts::{HostMap, JoinedHost};
use super::landings::{LandingKey, Landings, VisitTotals};
use crate::analysis::sweep::{Collector, sweep};
use crate::model::time::{DAY, Span, Timestamp};
use crate::model::url::Url;
use crate::model::{Hit, Method, Purpose, Result, Status, Trust};
use crate::scan::CrawlView;
use crate::scan::table::{Page, Shard};

/// The columns that are added up. `served` counts search crawlers' and visitors' successes.
pub(super) const COUNTS: [&str; 9] = [
    "googlebot_hits",
    "search_hits",
    "ai_hits",
    "assistant_hits",
    "bot_hits",
    "visits",
    "assistant_visits",
    "served",
    "failing",
];
/// The columns of which the least counts. They hold [`Timestamp`]s.
const TIMES: [&str; 3] = ["first_request", "first_crawl", "first_visit"];
/// A page that has never worked fails from this many errors, however close together.
const MIN_ERRORS: usize = 3;

/// Who got an answer, from the least telling to the most.
#[derive(Clone, Copy)]
pub(super) enum Asker {
    OtherBot,
    Visitor,
    SearchCrawler,
}

/// An answer as one number. A URL's greatest is its last to the most telling kind of [`Asker`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::analysis) struct LastAnswer(pub u64);

impl LastAnswer {
    const STATUS_BITS: u32 = 10;
    const POSITION_BITS: u32 = 18;
    const TIME_SHIFT: u32 = Self::STATUS_BITS + Self::POSITION_BITS;
    /// Above the time are a bit for dates that are no strays, and one for answers that were waited for.
    const ASKER_SHIFT: u32 = Self::TIME_SHIFT + u32::BITS + 2;

    pub(super) fn new<S>(asker: Asker, hit: &Hit<S>, period: Span) -> Self {
        let flags =
            u64::from(period.contains(hit.time)) << 1 | u64::from(!hit.status.is_abandoned());
        let position = u64::from(hit.position.0) % (1 << Self::POSITION_BITS);
        let time = flags << u32::BITS | u64::from(hit.time.0);
        let rest = (time << Self::POSITION_BITS | position) << Self::STATUS_BITS;
        let status = u64::from(hit.status.0) % (1 << Self::STATUS_BITS);
        Self((asker as u64) << Self::ASKER_SHIFT | rest | status)
    }

    pub fn status(self) -> Status {
        Status((self.0 % (1 << Self::STATUS_BITS)) as u16)
    }

    /// Tests a column of them.
    pub(super) fn is_redirect(answers: Expr) -> Expr {
        let status = answers % lit(1_u64 << Self::STATUS_BITS);
        let is_3xx = status
            .clone()
            .gt_eq(lit(300))
            .and(status.clone().lt(lit(400)));
        is_3xx.and(status.neq(lit(u32::from(Status::NOT_MODIFIED.0))))
    }

    /// `None` unless a search crawler got it.
    pub fn crawl_time(self) -> Option<Timestamp> {
        (self.0 >> Self::ASKER_SHIFT == Asker::SearchCrawler as u64)
            .then_some(Timestamp((self.0 >> Self::TIME_SHIFT) as u32))
    }
}

/// The requests for one spelling of a URL.
#[derive(Default)]
struct LoggedRow {
    counts: [u32; COUNTS.len()],
    times: [Option<Timestamp>; TIMES.len()],
    last: LastAnswer,
}

impl LoggedRow {
    fn of_hits(page: Page<'_>, crawl: &CrawlView) -> Self {
        let mut row = Self::default();
        let [googlebot, search, ai, assistant, all, _, _, served, failing] = &mut row.counts;
        let [first_request, first_crawl, _] = &mut row.times;
        for (bot, hits) in page.by_bot() {
            let (bot, dated) = (crawl.bot(bot), crawl.without_strays(hits));
            let believed = hits
                .iter()
                .filter(|hit| hit.sender.trust >= Trust::Unproven);
            let count_if = |is_such: bool| {
                if is_such {
                    believed.clone().count() as u32
                } else {
                    0
                }
            };
            *googlebot += count_if(bot.is_googlebot());
            *search += count_if(bot.is_search_engine());
            *ai += count_if(bot.purpose.is_ai());
            *assistant += count_if(bot.purpose == Purpose::AiAssistant);
            *all += hits.len() as u32;
            keep_earliest(first_request, dated[0].time);
            for hit in hits {
                let is_search = crawl.is_search_crawler(hit.sender);
                let asker = if is_search {
                    Asker::SearchCrawler
                } else {
                    Asker::OtherBot
                };
                row.last = row.last.max(LastAnswer::new(asker, hit, crawl.span));
                *served += u32::from(is_search && hit.status.is_success());
                if is_search && hit.time >= dated[0].time {
                    keep_earliest(first_crawl, hit.time);
                }
            }
        }
        *failing = u32::from(row.last.status().is_error() && is_failing(page, crawl));
        row
    }

    fn of_visits(visits: &VisitTotals) -> Self {
        Self {
            counts: [
                0,
                0,
                0,
                0,
                0,
                visits.all,
                visits.from_assistants,
                visits.served,
                0,
            ],
            times: [visits.first, None, visits.first],
            last: visits.last,
        }
    }
}

pub(super) fn keep_earliest(earliest: &mut Option<Timestamp>, time: Timestamp) {
    *earliest = Some(earliest.map_or(time, |it| it.min(time)));
}

/// Whether search crawlers' latest answers are errors, and more than a passing outage.
fn is_failing(page: Page<'_>, crawl: &CrawlView) -> bool {
    // Sites turn minor engines away on purpose.
    let counts = |hit: &&Hit| {
        let is_turned_away = hit.status.is_refusal() || hit.status == Status::TOO_MANY_REQUESTS;
        crawl.is_search_crawler(hit.sender)
            && hit.method == Method::Get
            && !hit.status.is_abandoned()
            && (!is_turned_away || crawl.bot(hit.sender.bot).is_major_engine())
    };
    let mut hits = Vec::from_iter(page.hits.iter().filter(counts));
    hits.sort_unstable_by_key(|hit| (hit.time, hit.position));
    let errors = &hits[hits
        .iter()
        .rposition(|hit| !hit.status.is_error())
        .map_or(0, |at| at + 1)..];
    let Some((first, last)) = errors.first().zip(errors.last()) else {
        return false;
    };
    let is_visited_since = page
        .visits
        .iter()
        .any(|it| it.time > last.time && it.status.is_success());
    let lasts = last.time.since(first.time) >= DAY
        || (errors.len() == hits.len() && errors.len() >= MIN_ERRORS);
    (last.status.is_missing() || lasts) && (last.status.is_refusal() || !is_visited_since)
}

struct RowColumns {
    keys: Vec<u64>,
    hosts: Vec<u32>,
    urls: StringChunkedBuilder,
    counts: [Vec<u32>; COUNTS.len()],
    times: [PrimitiveChunkedBuilder<UInt32Type>; TIMES.len()],
    last: Vec<u64>,
}

impl RowColumns {
    fn new() -> Self {
        let (keys, hosts, counts, last) = Default::default();
        let urls = StringChunkedBuilder::new("url".into(), 0);
        let times = TIMES.map(|name| PrimitiveChunkedBuilder::new(name.into(), 0));
        Self {
            keys,
            hosts,
            urls,
            counts,
            times,
            last,
        }
    }

    fn push(&mut self, host: JoinedHost, url: &str, row: LoggedRow) {
        self.keys.push(host.key(url));
        self.hosts.push(host.0);
        self.urls.append_value(url);
        self.counts
            .iter_mut()
            .zip(row.counts)
            .for_each(|(column, count)| column.push(count));
        self.times
            .iter_mut()
            .zip(row.times)
            .for_each(|(column, time)| column.append_option(time.map(|it| it.0)));
        self.last.push(row.last.0);
    }

    fn finish(self) -> PolarsResult<DataFrame> {
        let mut columns = vec![
            UInt64Chunked::from_vec("key".into(), self.keys).into_column(),
            UInt32Chunked::from_vec("host".into(), self.hosts).into_column(),
            self.urls.finish().into_column(),
            UInt64Chunked::from_vec("last".into(), self.last).into_column(),
        ];
        let counts = COUNTS.into_iter().zip(self.counts);
        columns.extend(
            counts.map(|(name, values)| UInt32Chunked::from_vec(name.into(), values).into_column()),
        );
        columns.extend(self.times.map(|it| it.finish().into_column()));
        DataFrame::new_infer_height(columns)
    }
}

struct LoggedCollector<'a> {
    crawl: &'a CrawlView,
    hosts: &'a HostMap,
    landings: &'a Landings,
    rows: DataFrame,
    /// The URL with a query that each of these landings has proved to be for.
    landed_on: HashMap<LandingKey, String>,
}

impl Collector for LoggedCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        let mut columns = RowColumns::new();
        for page in shard
            .pages()
            .filter(|it| !it.hits.is_empty() && !it.url.text.is_empty())
        {
            let host = self.hosts.of_logged(page.host);
            columns.push(host, page.url.text, LoggedRow::of_hits(page, self.crawl));
            self.landed_on.extend(
                self.landings
                    .on(host, page.url)
                    .map(|key| (key, page.url.text.into())),
            );
        }
        self.rows.vstack_mut_owned(columns.finish()?)?;
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.landed_on.extend(other.landed_on);
        self.rows.vstack_mut_owned(other.rows)?;
        Ok(())
    }
}

/// Returns a row for each URL's hits and one for its visits, so a key may occur several times.
/// `listed` are further pages that people may have landed on.
pub(super) fn rows<'a>(
    crawl: &CrawlView,
    hosts: &HostMap,
    listed: impl Iterator<Item = (JoinedHost, &'a str)>,
) -> Result<DataFrame> {
    let (landings, no_rows) = (Landings::of(crawl, hosts)?, RowColumns::new().finish()?);
    let LoggedCollector {
        mut rows,
        mut landed_on,
        ..
    } = sweep(crawl, || LoggedCollector {
        crawl,
        hosts,
        landings: &landings,
        rows: no_rows.clone(),
        landed_on: HashMap::default(),
    })?;
    landed_on.extend(
        listed.filter_map(|(host, url)| Some((landings.on(host, Url::new(url))?, url.into()))),
    );
    let mut columns = RowColumns::new();
    for (key, (path, visits)) in landings.iter() {
        columns.push(
            key.host,
            landed_on.get(key).unwrap_or(path),
            LoggedRow::of_visits(visits),
        );
    }
    rows.vstack_mut_owned(columns.finish()?)?;
    Ok(rows)
}

/// Makes one row of each key's rows.
pub(super) fn totals(rows: LazyFrame) -> LazyFrame {
    let totals = [
        cols(COUNTS).as_expr().sum(),
        cols(TIMES).as_expr().min(),
        col("last").max(),
    ];
    rows.group_by(["key"]).agg(totals)
}
