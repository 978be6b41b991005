//! Ready-made queries for a finding of the form "these hits, host by host", such as redirects.

use foldhash::HashMap;
use polars::prelude::*;

use super::{HitsByBot, busiest};
use crate::analysis::query::Column::{Bot, Host, Section, Url};
use crate::analysis::query::{
    EXAMPLES, OTHER_LABEL, PathLabel, Query, QueryResults, QueryScope, add_up, bot_lists, hits,
    read, top_rows,
};
use crate::model::{HitFilter, HostId, Result};
use crate::util::words::percent;

/// Counts the hits that `filter` matches, by host, bot and section.
pub(super) const fn counts_of(filter: fn(QueryScope<'_>) -> HitFilter) -> Query {
    Query {
        filter,
        columns: &[Host, Bot, Section],
        per_batch: |frame| frame.group_by(["host", "bot", "section"]).agg([hits()]),
        combine: |parts, _| add_up(parts, &["host", "bot", "section"]),
    }
}

/// Keeps each host's busiest URLs among the hits that `filter` matches.
pub(super) const fn examples_of(filter: fn(QueryScope<'_>) -> HitFilter) -> Query {
    Query {
        filter,
        columns: &[Host, Url],
        per_batch: |frame| frame.group_by(["host", "url"]).agg([hits()]),
        combine: |urls, _| top_rows(urls, &["host"], "hits", &["url"], EXAMPLES),
    }
}

/// One host's share of the hits that a filter matches.
pub(super) struct HostSummary<'a> {
    pub host: HostId,
    pub bots: HitsByBot,
    pub main_section: &'a str,
    pub main_section_hits: u64,
    pub examples: Vec<String>,
}

impl<'a> HostSummary<'a> {
    /// `counts` and `examples` come from the two functions above, for the same filter.
    pub fn all(
        tables: &'a QueryResults,
        counts: &'static Query,
        examples: &'static Query,
    ) -> Result<Vec<Self>> {
        let examples = tables.get(examples)?.group_by(["host"]).agg([col("url")]);
        let examples = read(examples, |row| Ok((row.get("host")?, row.get("url")?)))?;
        let mut examples = HashMap::<HostId, Vec<String>>::from_iter(examples);
        let [bots, bot_hits] = bot_lists();
        let by_host = tables.get(counts)?.group_by(["host"]).agg([
            col("section"),
            col("hits"),
            bots,
            bot_hits,
        ]);
        read(by_host, |row| {
            let (host, sections) = (
                row.get("host")?,
                row.pairs::<PathLabel, u64>("section", "hits")?,
            );
            let named = |(label, hits)| (tables.labels.get(label), hits);
            let (main_section, main_section_hits) = busiest(sections.into_iter().map(named));
            Ok(Self {
                host,
                bots: row.hits_by_bot()?,
                main_section,
                main_section_hits,
                examples: examples.remove(&host).unwrap_or_default(),
            })
        })
    }

    pub fn main_section_remark(&self) -> String {
        main_section_remark(
            (self.main_section, self.main_section_hits),
            self.bots.total(),
        )
    }
}

/// `, 80% in /blog/`, if most of `all` hits are in one folder.
pub(super) fn main_section_remark((section, hits): (&str, u64), all: u64) -> String {
    if ["/", OTHER_LABEL].contains(&section) || 2 * hits <= all {
        return String::new();
    }
    format!(", {} in {section}", percent(hits, all))
}
