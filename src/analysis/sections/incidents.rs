//! The 5xx and 429 answers that search crawlers got, and the incidents among them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use indexmap::IndexSet;
use polars::prelude::*;

use super::bursts::{self, MinuteCount};
use crate::analysis::findings::{HitsByBot, busiest, on_host};
use crate::analysis::query::Column::{self, Bot, First, Host, Last, Minute, Template, Time, Url};
use crate::analysis::query::{
    EXAMPLES, OTHER_LABEL, PathLabel, Query, QueryResults, add_up, first_and_last, hits, read,
    top_rows,
};
use crate::model::time::{HOUR, MINUTE, Period, Span, Timestamp};
use crate::model::{BotId, HitFilter, HostId, Result, Status, UrlKind};
use crate::report::Incident;
use crate::scan::CrawlView;
use crate::util::words::{count, list as name_list, number, percent};

pub(in crate::analysis) const ROBOTS_TXT: &str = "/robots.txt";
/// The fewest failures that make a finding outside incidents, or when most are of robots.txt.
pub(in crate::analysis) const NOTABLE_FAILURES: u64 = 20;
pub(in crate::analysis) const WHY_FAILURES_MATTER: &str = "Search engines slow their crawl of the whole host after 5xx and 429, and drop pages that keep failing.";

/// An incident has ended once pages are served this many of its usual pauses after its last failure.
const RECOVERY_PAUSES: u64 = 5;

fn failed_hits() -> HitFilter {
    HitFilter::search_crawlers()
        .status(Status::is_failure)
        .url_is_not(UrlKind::Empty)
}

const FAILURE_KEYS: [&str; 5] = ["host", "minute", "bot", "template", "status"];

pub(super) static FAILURES: Query = Query {
    filter: |_| failed_hits(),
    columns: &[Host, Minute, Bot, Template, Column::Status, First, Last],
    per_batch: |frame| {
        let [first, last] = first_and_last();
        frame.group_by(FAILURE_KEYS).agg([hits(), first, last])
    },
    combine: |parts, _| add_up(parts, &FAILURE_KEYS),
};

/// The last few failures of each hour. They are the likeliest to lie within a burst that began in it.
pub(super) static FAILED_URLS: Query = Query {
    filter: |_| failed_hits(),
    columns: &[Host, Time, Url],
    per_batch: |frame| frame.with_column((col("time") - col("time") % lit(HOUR)).alias("hour")),
    combine: |failures, _| top_rows(failures, &["host", "hour"], "time", &["url"], 2 * EXAMPLES),
};

/// One host's failures.
pub(in crate::analysis) struct HostFailures {
    /// In order of time.
    pub incidents: Vec<Failures>,
    /// Those outside any incident.
    pub others: Failures,
}

pub(in crate::analysis) struct Failures {
    pub summary: Incident,
    /// A few of the URLs that failed.
    pub examples: Vec<String>,
    pub filter: HitFilter,
    /// Whether the log goes on without them.
    pub has_ended: bool,
}

/// Every host's incidents, in order of time.
pub(super) fn list(hosts: &[HostFailures]) -> Vec<Incident> {
    let incidents = hosts.iter().flat_map(|host| &host.incidents);
    let mut incidents = Vec::from_iter(incidents.map(|it| it.summary.clone()));
    incidents.sort_by(|a, b| (a.start, &a.host).cmp(&(b.start, &b.host)));
    incidents
}

impl HostFailures {
    /// Returns one for each host that had failures, in no particular order.
    pub fn all(tables: &QueryResults, crawl: &CrawlView) -> Result<Vec<Self>> {
        let of_host = |(host, rows): (HostId, FailureRows)| {
            let name = crawl.host(host);
            let period = |minutes: RangeInclusive<u32>| Period {
                start: start_of(*minutes.start()),
                end: start_of(*minutes.end()).plus(MINUTE),
            };
            let bursts = Vec::from_iter(bursts::find(&rows.minutes).into_iter().map(period));
            let served = rows.minutes.iter().rfind(|it| it.requests > it.failed);
            let last_served = served.map(|it| start_of(it.at)).unwrap_or_default();
            let (inside, outside) = rows.split(&bursts);
            let failed = failed_hits().on_host(name);
            let add_up =
                |rows: FailureRows, filter| rows.add_up(name, filter, last_served, tables, crawl);
            let incident =
                |(rows, burst): (_, &Period)| add_up(rows, failed.clone().during(*burst));
            Self {
                incidents: inside.into_iter().zip(&bursts).map(incident).collect(),
                others: add_up(outside, failed.outside(bursts)),
            }
        };
        let hosts = FailureRows::by_host(tables)?.into_iter();
        Ok(hosts.map(of_host).collect())
    }
}

/// A row of [`FAILURES`].
struct FailureGroup {
    bot: BotId,
    template: PathLabel,
    status: u16,
    hits: u64,
    /// Within one minute.
    span: Span,
}

/// What the queries say of one host, in all or for a part of the time.
#[derive(Default)]
struct FailureRows {
    failures: Vec<FailureGroup>,
    /// In order.
    minutes: Vec<MinuteCount>,
    /// URLs that failed, each with the start of its minute.
    examples: Vec<(Timestamp, String)>,
}

impl FailureRows {
    fn by_host(tables: &QueryResults) -> Result<HashMap<HostId, Self>> {
        let mut hosts = HashMap::<HostId, Self>::default();
        let failures = tables.get(&FAILURES)?;
        read(failures.clone(), |row| {
            let host = hosts.entry(row.get("host")?).or_default();
            host.failures.push(FailureGroup {
                bot: row.get("bot")?,
                template: row.get("template")?,
                status: row.get("status")?,
                hits: row.get("hits")?,
                span: Span {
                    first: row.time("first")?,
                    last: row.time("last")?,
                },
            });
            Ok(())
        })?;

        if hosts.is_empty() {
            return Ok(hosts);
        }

        let key = [col("host"), col("minute")];
        let failed = failures
            .group_by(key.clone())
            .agg([col("hits").sum().alias("failed")]);
        let minutes = tables
            .per_minute()
            .filter(col("search_hits").gt(lit(0u64)))
            .group_by(key.clone())
            .agg([col("search_hits").sum().alias("hits")])
            .join(failed, key.clone(), key, JoinType::Left.into())
            .with_column(col("failed").fill_null(lit(0u64)))
            .sort(["minute"], SortMultipleOptions::default())
            .group_by(["host"])
            .agg([col("minute"), col("hits"), col("failed")]);
        read(minutes, |row| {
            if let Some(host) = hosts.get_mut(&row.get("host")?) {
                let counts = row.pairs("minute", "hits")?.into_iter();
                let minute = |((at, requests), failed)| MinuteCount {
                    at,
                    requests,
                    failed,
                };
                host.minutes = counts
                    .zip(row.get::<Vec<u64>>("failed")?)
                    .map(minute)
                    .collect();
            }
            Ok(())
        })?;

        read(tables.get(&FAILED_URLS)?, |row| {
            let minute = start_of(row.get::<u32>("time")? / MINUTE);
            if let Some(host) = hosts.get_mut(&row.get("host")?) {
                host.examples.push((minute, row.get("url")?));
            }
            Ok(())
        })?;
        Ok(hosts)
    }

    /// Returns the rows within each burst, and all the others. `bursts` are whole minutes, in order.
    fn split(self, bursts: &[Period]) -> (Vec<Self>, Self) {
        let mut parts = Vec::from_iter((0..=bursts.len()).map(|_| Self::default()));
        let part = |time: Timestamp| {
            let next = bursts.partition_point(|burst| burst.end <= time);
            let is_inside = bursts.get(next).is_some_and(|burst| burst.contains(time));
            if is_inside { next } else { bursts.len() }
        };
        for group in self.failures {
            parts[part(group.span.first)].failures.push(group);
        }
        for minute in self.minutes {
            parts[part(start_of(minute.at))].minutes.push(minute);
        }
        for example in self.examples {
            parts[part(example.0)].examples.push(example);
        }
        let outside = parts.pop().unwrap_or_default();
        (parts, outside)
    }

    fn add_up(
        mut self,
        host: Option<&str>,
        filter: HitFilter,
        last_served: Timestamp,
        tables: &QueryResults,
        crawl: &CrawlView,
    ) -> Failures {
        let failures = || self.failures.iter();
        let span = Span::around(failures().map(|group| group.span));
        let mut status = BTreeMap::new();
        for group in failures() {
            *status.entry(Status(group.status).code()).or_default() += group.hits;
        }
        let bots = HitsByBot::from_iter(failures().map(|it| (it.bot, it.hits)));
        let (pattern, pattern_hits) =
            busiest(failures().map(|it| (tables.labels.get(it.template), it.hits)));
        let summary = Incident {
            host: host.map(String::from),
            start: crawl.zone.local(span.first),
            end: crawl.zone.local(span.last),
            hits: bots.total(),
            requests: self.minutes.iter().map(|minute| minute.requests).sum(),
            status,
            bots: bots.names(crawl),
            pattern: pattern.into(),
            pattern_hits,
        };
        self.examples.sort_unstable();
        let urls = IndexSet::<_>::from_iter(self.examples.into_iter().map(|(_, url)| url));
        // Where only some requests fail, a few good answers show no end.
        let usual_pause = u64::from(span.seconds()) / bots.total().max(1);
        let has_recovered = u64::from(last_served.since(span.last)) > RECOVERY_PAUSES * usual_pause;
        Failures {
            summary,
            examples: urls.into_iter().take(EXAMPLES).collect(),
            filter,
            has_ended: has_recovered || crawl.span.last.since(span.last) > HOUR,
        }
    }
}

fn start_of(minute: u32) -> Timestamp {
    Timestamp(minute * MINUTE)
}

fn rate_limited(incident: &Incident) -> u64 {
    incident
        .status
        .get(&Status::TOO_MANY_REQUESTS.code())
        .copied()
        .unwrap_or(0)
}

/// `Googlebot got 40 server errors on example.com`.
pub(in crate::analysis) fn headline(incident: &Incident) -> String {
    let what = match rate_limited(incident) {
        0 => count(incident.hits, "server error"),
        all if all == incident.hits => format!("{} rate-limit answers (429)", number(all)),
        _ => format!("{} server errors and 429s", number(incident.hits)),
    };
    let place = on_host(incident.host.as_deref());
    format!("{} got {what}{place}", name_list(&incident.bots, 2))
}

/// `, 80% in /product/*`, if most of the failures share a pattern.
pub(in crate::analysis) fn main_pattern(incident: &Incident) -> String {
    if 2 * incident.pattern_hits <= incident.hits || incident.pattern == OTHER_LABEL {
        return String::new();
    }
    let share = percent(incident.pattern_hits, incident.hits);
    format!(", {share} in {}", incident.pattern)
}

/// The fix: `for_server_errors`, unless most of the failures came from a rate limit.
pub(in crate::analysis) fn advice(incident: &Incident, for_server_errors: &str) -> String {
    if 2 * rate_limited(incident) > incident.hits {
        return "Exempt verified search crawlers from the rate limit. 429 is a fair brake for a day or two, and harmful for longer.".into();
    }
    for_server_errors.into()
}
