//! Sections whose pages keep search crawlers waiting.

use foldhash::HashMap;
use polars::prelude::*;

use super::{Check, CheckContext, Detector, HitsByBot, RaisedFinding, on_host};
use crate::analysis::query::Column::{self, Bot, Host, RoundedMicros, Url};
use crate::analysis::query::{
    EXAMPLES, OTHER_LABEL, PathLabel, Query, QueryResults, Row, add_up, hits, read, top_rows,
};
use crate::analysis::sections::response_time::{histograms, percentiles};
use crate::model::{HitFilter, HostId, Micros, Result, Status, UrlKind, UrlTest};
use crate::report::{Finding, FindingKind, ResponseTime, Section, Severity, SlowSection};
use crate::scan::CrawlView;
use crate::util::words::{self, duration};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.slow",
        summary: "Slow pages",
        when: "A section's median response time is 1 s or more, in at least 20 successful requests from search crawlers. It needs response times in the log.",
        severity: "Medium from 2 s or 1,000 requests; else low.",
        why: "Search engines crawl a slow host less.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Errors,
        queries: &[&RESPONSE_TIMES, &SLOWEST_URLS],
        raise,
    },
    #[cfg(test)]
    example,
};

const FIX: &str = "Cache these pages, or profile the slowest of them.";
/// A section is slow if its median is at least this, over at least [`MIN_HITS`].
const SLOW: Micros = Micros(1_000_000);
const MIN_HITS: u64 = 20;

/// Files take as long as they are large, and failures are reported as such, so neither counts.
fn timed_hits() -> HitFilter {
    HitFilter::search_crawlers()
        .min_duration(Micros(0))
        .status(Status::is_success)
        .url_is_not(UrlKind::Empty)
        .url_is(UrlKind::Document)
}

const KEYS: [&str; 4] = ["host", "section", "bot", "rounded_micros"];

static RESPONSE_TIMES: Query = Query {
    filter: |_| timed_hits(),
    columns: &[Host, Column::Section, Bot, RoundedMicros],
    per_batch: |frame| frame.group_by(KEYS).agg([hits()]),
    combine: |parts, _| add_up(parts, &KEYS),
};

static SLOWEST_URLS: Query = Query {
    filter: |_| timed_hits().min_duration(SLOW),
    columns: &[Host, Column::Section, Url, Column::Micros],
    per_batch: |frame| {
        frame
            .group_by(["host", "section", "url"])
            .agg([col("micros").max()])
    },
    combine: |urls, _| top_rows(urls, &["host", "section"], "micros", &["url"], EXAMPLES),
};

/// A row of the errors section's list, with the numbers of its host and section.
struct SlowPages {
    row: SlowSection,
    host: HostId,
    section: PathLabel,
}

/// The errors section's list: by host, and then busiest first.
pub(in crate::analysis) fn list(
    tables: &QueryResults,
    crawl: &CrawlView,
) -> Result<Vec<SlowSection>> {
    Ok(slow_sections(tables, crawl)?
        .into_iter()
        .map(|it| it.row)
        .collect())
}

fn slow_sections(tables: &QueryResults, crawl: &CrawlView) -> Result<Vec<SlowPages>> {
    // Only a section where half the hits are slow can have a slow median.
    let slow_hits = col("hits")
        .filter(col("rounded_micros").gt_eq(lit(SLOW.0)))
        .sum();
    let is_half_slow = (slow_hits * lit(2u64)).gt_eq(col("hits").sum());
    let times = tables.get(&RESPONSE_TIMES)?;
    let key = [col("host"), col("section")];
    let candidates = times
        .clone()
        .group_by(key.clone())
        .agg([is_half_slow.alias("slow")])
        .filter(col("slow"));
    let times = times.join(candidates, key.clone(), key, JoinType::Inner.into());
    let mut slow = read(histograms(times, ["host", "section"]), |row| {
        let (host, section) = (row.get("host")?, row.get("section")?);
        let (hits, response_time) = percentiles(row)?;
        let row = SlowSection {
            host: crawl.host(host).map(String::from),
            section: tables.labels.get(section).into(),
            hits,
            response_time,
        };
        Ok(SlowPages { row, host, section })
    })?;
    slow.retain(|it| it.row.response_time.median_ms >= SLOW.millis() && it.row.hits >= MIN_HITS);
    slow.retain(|it| it.row.section != OTHER_LABEL);
    slow.sort_by(|SlowPages { row: a, .. }, SlowPages { row: b, .. }| {
        (&a.host, b.hits, &a.section).cmp(&(&b.host, a.hits, &b.section))
    });
    Ok(slow)
}

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (tables, crawl) = (context.tables, context.crawl);
    let errors = context.report.errors.as_ref();
    if errors.is_none_or(|errors| errors.slow.is_empty()) {
        return Ok(Vec::new());
    }
    let key = |row: Row<'_>| -> Result<(HostId, PathLabel)> {
        Ok((row.get("host")?, row.get("section")?))
    };
    let by_bot = tables
        .get(&RESPONSE_TIMES)?
        .group_by(["host", "section", "bot"])
        .agg([col("hits").sum()]);
    let mut bots = HashMap::<_, HitsByBot>::default();
    read(by_bot, |row| {
        let section = bots.entry(key(row)?).or_default();
        section.add(row.get("bot")?, row.get("hits")?);
        Ok(())
    })?;
    let mut urls = HashMap::<_, Vec<String>>::default();
    read(tables.get(&SLOWEST_URLS)?, |row| {
        urls.entry(key(row)?).or_default().push(row.get("url")?);
        Ok(())
    })?;

    let finding = |sections: &[SlowPages]| {
        let counts = sections
            .iter()
            .filter_map(|it| bots.get(&(it.host, it.section)));
        let bots = counts.flat_map(HitsByBot::iter).collect();
        let examples = urls.remove(&(sections[0].host, sections[0].section));
        finding(crawl, sections, &bots, examples.unwrap_or_default())
    };
    let mut sections = slow_sections(tables, crawl)?;
    let median = |it: &SlowPages| it.row.response_time.median_ms;
    sections.sort_by(|a, b| (a.row.host.cmp(&b.row.host)).then(median(b).total_cmp(&median(a))));
    let by_host = sections.chunk_by(|a, b| a.host == b.host);
    Ok(by_host.map(finding).collect())
}

/// `sections` are one host's, slowest first.
fn finding(
    crawl: &CrawlView,
    sections: &[SlowPages],
    bots: &HitsByBot,
    examples: Vec<String>,
) -> RaisedFinding {
    let host = crawl.host(sections[0].host);
    let ResponseTime { median_ms, p95_ms } = sections[0].row.response_time;
    let is_severe = median_ms >= 2.0 * SLOW.millis() || bots.total() >= 1000;
    let severity = if is_severe {
        Severity::Medium
    } else {
        Severity::Low
    };
    let sections = Vec::from_iter(sections.iter().map(|it| it.row.section.clone()));
    let names = sections
        .iter()
        .map(|it| if it == "/" { "the top level" } else { it });
    let (names, site) = (words::list(&Vec::from_iter(names), 2), on_host(host));
    let [median, p95] = [median_ms, p95_ms].map(|millis| duration(millis / 1000.0));
    let up_to = if sections.len() > 1 { "up to " } else { "" };
    let finding = Finding {
        title: format!(
            "Pages in {names}{site} are slow: search crawlers wait {up_to}{median} at the median"
        ),
        evidence: format!(
            "One request in twenty takes {p95} or more. {}",
            CHECK.kind.why
        ),
        hits: bots.total(),
        bots: bots.names(crawl),
        examples,
        fix: FIX.into(),
        ..CHECK.finding(host, None, severity)
    };
    finding.about(
        timed_hits()
            .on_host(host)
            .url(UrlTest::InAnySection(sections)),
    )
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let slow = (0..30).map(|n| Line::googlebot(format!("/shop/{n}")).millis(1500));
    let others = ["/shop/a.pdf", "/blog/a"].map(|url| Line::googlebot(url).millis(3000));
    Example::of(slow.chain(others))
}
