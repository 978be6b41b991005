//! Counts the missing pages that search crawlers and visitors ask for, by pattern.

use std::cmp::Reverse;

use foldhash::HashMap;
use polars::prelude::*;

use crate::analysis::findings::{ExampleUrls, HitsByBot};
use crate::analysis::query::Column::{self, Bot, First, Host, Last, NewPage, Template, Url, Visit};
use crate::analysis::query::{
    EXAMPLES, PathLabel, Query, QueryResults, add_up, bot_lists, count_where, first_and_last, read,
    status_is, top_rows,
};
use crate::analysis::sweep::Merge;
use crate::model::time::Span;
use crate::model::{HitFilter, HostId, Result, Status, UrlKind, Who, url};
use crate::report::BrokenPattern;
use crate::scan::CrawlView;

/// A visitor lost weighs as much as this many crawler requests.
pub(super) const LOST_VISIT_HARM: u64 = 5;

pub(super) fn missing_hits() -> HitFilter {
    HitFilter::search_crawlers()
        .status(Status::is_missing)
        .url_is(UrlKind::Linked)
        .except(HitFilter::probes())
}

pub(super) static MISSING: Query = Query {
    filter: |_| missing_hits().or_from(Who::Visitors),
    columns: &[
        Host,
        Template,
        Bot,
        Visit,
        Column::Status,
        NewPage,
        First,
        Last,
    ],
    per_batch: |frame| {
        let [first, last] = first_and_last();
        frame.group_by(["host", "template", "bot"]).agg([
            count_where(col("visit").eq(lit(0u32)), "hits"),
            count_where(col("visit"), "visits"),
            count_where(status_is(|status| status == Status::GONE), "gone"),
            count_where(col("new_page"), "urls"),
            first,
            last,
        ])
    },
    combine: |parts, _| add_up(parts, &["host", "template", "bot"]),
};

pub(super) static EXAMPLE_URLS: Query = Query {
    filter: MISSING.filter,
    columns: &[Host, Template, Url, Visit],
    per_batch: |frame| {
        let weight = when(col("visit").eq(lit(1u32)))
            .then(lit(LOST_VISIT_HARM))
            .otherwise(lit(1u64));
        frame
            .with_column(weight.alias("harm"))
            .group_by(["host", "template", "url"])
            .agg([col("harm").sum()])
    },
    combine: |urls, _| top_rows(urls, &["host", "template"], "harm", &["url"], EXAMPLES),
};

/// The requests for some missing pages of one host.
#[derive(Clone, Default)]
pub(super) struct MissingPages {
    pub urls: u64,
    pub bots: HitsByBot,
    pub visits: u64,
    /// Hits and visits that got 410, which is deliberate.
    pub gone: u64,
    pub examples: ExampleUrls,
    pub span: Span,
}

impl MissingPages {
    pub fn harm(&self) -> u64 {
        self.bots.total() + LOST_VISIT_HARM * self.visits
    }
}

impl Merge for MissingPages {
    fn merge(&mut self, other: Self) {
        self.urls += other.urls;
        self.bots.merge(&other.bots);
        self.visits += other.visits;
        self.gone += other.gone;
        self.examples.merge(other.examples);
        self.span.merge(other.span);
    }
}

pub(super) struct MissingPattern {
    pub host: HostId,
    pub template: String,
    pub pages: MissingPages,
}

/// The errors section's list, most harmful first.
pub(in crate::analysis) fn patterns(
    tables: &QueryResults,
    crawl: &CrawlView,
) -> Result<Vec<BrokenPattern>> {
    let row = |it: MissingPattern| BrokenPattern {
        host: crawl.host(it.host).map(String::from),
        pattern: it.template,
        urls: it.pages.urls,
        hits: it.pages.bots.total(),
        visits: it.pages.visits,
        examples: it.pages.examples.urls(),
        first: crawl.zone.local(it.pages.span.first),
        last: crawl.zone.local(it.pages.span.last),
    };
    Ok(by_pattern(tables, crawl)?.into_iter().map(row).collect())
}

/// Most harmful first.
pub(super) fn by_pattern(tables: &QueryResults, crawl: &CrawlView) -> Result<Vec<MissingPattern>> {
    let mut examples = HashMap::<(HostId, PathLabel), ExampleUrls>::default();
    read(tables.get(&EXAMPLE_URLS)?, |row| {
        let own = examples
            .entry((row.get("host")?, row.get("template")?))
            .or_default();
        own.offer(url::Url::new(&row.get::<String>("url")?), row.get("harm")?);
        Ok(())
    })?;
    let [bots, bot_hits] = bot_lists();
    let patterns = tables.get(&MISSING)?.group_by(["host", "template"]).agg([
        cols(["visits", "gone", "urls"]).as_expr().sum(),
        col("first").min(),
        col("last").max(),
        bots,
        bot_hits,
    ]);
    let mut patterns = read(patterns, |row| {
        let (host, template) = (row.get("host")?, row.get("template")?);
        Ok(MissingPattern {
            host,
            template: tables.labels.get(template).into(),
            pages: MissingPages {
                urls: row.get("urls")?,
                bots: row.hits_by_bot()?,
                visits: row.get("visits")?,
                gone: row.get("gone")?,
                examples: examples.remove(&(host, template)).unwrap_or_default(),
                span: Span {
                    first: row.time("first")?,
                    last: row.time("last")?,
                },
            },
        })
    })?;
    patterns.sort_by_cached_key(|it| {
        (
            Reverse(it.pages.harm()),
            it.template.clone(),
            crawl.host(it.host),
        )
    });
    Ok(patterns)
}
