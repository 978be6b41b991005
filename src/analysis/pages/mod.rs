//! A row per URL: the log joined with the sitemap, site crawls and Search Console.
//!
//! Each side becomes a frame with a `key`, which is a hash of the host and the URL. They are then
//! joined onto the list of all keys.

mod hosts;
mod kinds;
mod landings;
mod listed;
mod logged;
mod matching;
mod notes;
mod rows;
mod selection;

use std::sync::Arc;

use foldhash::HashSet;
use polars::prelude::*;

use super::query::{collect, count_where, read_one};
use crate::model::time::{Span, Zone};
use crate::model::{HitFilter, Result, UrlSet, UrlTest};
use crate::report::{PageInput, PageSource};
use crate::scan::ScanResult;
use crate::site::{ColumnRole, Site};
use hosts::{HostMap, JoinedHost};
use listed::PageListing;

pub(super) use kinds::ResourceKind;
pub(super) use logged::LastAnswer;
pub(crate) use rows::{PageRow, PageRows};
pub(super) use selection::is_page;
pub(crate) use selection::{PageOrder, PageSelection};

pub(crate) struct PageTable {
    /// The columns of [`logged::totals`], [`listed::crawled`], [`listed::searched`] and
    /// [`listed::in_sitemap`], with `host`, `url`, `covered`, `kind` and `orphan`. The log's are null
    /// for a URL that nobody asked for.
    frame: DataFrame,
    hosts: HostMap,
    zone: Zone,
    pub(super) span: Span,
    /// The days on which the log has requests.
    pub days: u32,
    pub inputs: Vec<PageInput>,
    /// Whether a crawl says which of its pages can be indexed. If none does, all count as indexable.
    knows_indexability: bool,
    /// Whether the crawl seems to have stopped early, so that what it lacks is no orphan.
    is_crawl_cut: bool,
    /// Whether `--bot` has left some bots out, so that a page without hits may well be crawled.
    pub has_bot_filter: bool,
    /// Search Console's clicks on the pages that `--url` has left out.
    other_clicks: u64,
    /// What the reader of any finding on uncrawled pages should know, in whole sentences.
    pub(super) doubts: Vec<String>,
    /// Why an input does not match the log, for each that does not.
    pub mismatches: Vec<String>,
    pub notes: Vec<String>,
}

impl PageTable {
    pub fn join(scanned: &ScanResult, site: &Site) -> Result<Self> {
        let (crawl, mut notes) = (&scanned.crawl, Vec::new());
        let listings = PageListing::all_of(site)?;
        let hosts = HostMap::new(crawl, &listings, &mut notes)?;
        let keyed = listings
            .iter()
            .map(|it| it.keyed(&hosts))
            .collect::<Result<Vec<_>>>()?;
        let places = keyed.iter().map(|it| {
            Ok(numbers(it, "host")?
                .flatten()
                .map(JoinedHost)
                .zip(texts(it, "url")?))
        });
        let logged = logged::rows(
            crawl,
            &hosts,
            places.collect::<Result<Vec<_>>>()?.into_iter().flatten(),
        )?;
        let of_source = |source| {
            let frames = listings
                .iter()
                .zip(&keyed)
                .filter(move |it| it.0.source == source);
            frames.map(|it| it.1.clone())
        };
        let sources = [
            PageSource::Crawl,
            PageSource::SearchConsole,
            PageSource::Sitemap,
        ];
        let mut frame = joined(logged, sources.map(|it| of_source(it).collect()))?;
        let covered = numbers(&frame, "host")?
            .flatten()
            .map(|it| hosts.is_covered(JoinedHost(it)));
        frame.with_column(
            BooleanChunked::from_iter_values("covered".into(), covered).into_column(),
        )?;
        frame.with_column(kinds::kinds(&frame)?)?;

        let (mut inputs, mut mismatches) = (Vec::new(), Vec::new());
        for (listing, keyed) in listings.iter().zip(&keyed) {
            let (input, remarks) = matching::judge(listing, keyed, &frame, &hosts)?;
            if input.mismatched {
                &mut mismatches
            } else {
                &mut notes
            }
            .extend(remarks);
            inputs.push(input);
        }
        let says = |role| site.crawls.iter().any(|it| it.has(role));
        let mut table = Self {
            frame,
            hosts,
            zone: crawl.zone,
            span: crawl.span,
            days: scanned.covered_days(),
            inputs,
            knows_indexability: says(ColumnRole::Status) || says(ColumnRole::Indexable),
            is_crawl_cut: false,
            has_bot_filter: scanned.input.filters_bots,
            other_clicks: site.search_console.iter().map(|it| it.other_clicks).sum(),
            doubts: Vec::new(),
            mismatches,
            notes,
        };
        table.add_notes(site)?;
        let is_whole = table.can_use(PageSource::Crawl) && !table.is_crawl_cut;
        let orphans = kinds::orphans(&table.frame, |host| {
            is_whole && table.hosts.is_covered(host)
        })?;
        table.frame.with_column(orphans)?;
        Ok(table)
    }

    pub fn has(&self, source: PageSource) -> bool {
        self.inputs.iter().any(|it| it.source == source)
    }

    /// Whether there is such an input, and it matches the log well enough to draw conclusions from.
    pub(super) fn can_use(&self, source: PageSource) -> bool {
        self.inputs
            .iter()
            .any(|it| it.source == source && !it.mismatched)
    }

    pub(super) fn all(&self) -> LazyFrame {
        self.frame.clone().lazy()
    }

    pub(super) fn count(&self, condition: Expr) -> Result<u64> {
        read_one(self.all().select([count_where(condition, "rows")]), |row| {
            row.get("rows")
        })
    }

    /// On the hosts that the log covers, whatever `--url` selects.
    pub(super) fn clicks(&self) -> Result<u64> {
        read_one(
            self.all()
                .filter(col("covered"))
                .select([col("clicks").sum()]),
            |row| Ok(row.get::<u64>("clicks")?.saturating_add(self.other_clicks)),
        )
    }

    /// Selects search crawlers' hits on the pages that meet `condition`. `name` is the finding's id.
    pub(super) fn search_hits_on(&self, condition: Expr, name: &str) -> Result<HitFilter> {
        let keys = collect(self.all().filter(condition).select([col("key")]))?;
        let keys = HashSet::from_iter(keys.column("key")?.u64()?.iter().flatten());
        let hosts = Arc::new(self.hosts.clone());
        let urls = UrlSet::new(name, move |host, url| {
            keys.contains(&hosts.of_logged(host).key(url.text))
        });
        Ok(HitFilter::search_crawlers().url(UrlTest::In(urls)))
    }
}

/// `listed` has the keyed frames of the crawls, of Search Console and of the sitemaps.
fn joined(logged: DataFrame, listed: [Vec<DataFrame>; 3]) -> Result<DataFrame> {
    let place = |frame: &DataFrame| frame.clone().lazy().select(["key", "host", "url"].map(col));
    let places = Vec::from_iter(listed.iter().flatten().chain([&logged]).map(place));
    let places = concat(places, UnionArgs::default())?
        .group_by(["key"])
        .agg([col("host").first(), col("url").min()]);
    let mut joined = collect(places)?;
    let [crawls, searches, sitemaps] = listed.map(listed::stacked);
    let sides = [
        logged::totals(logged.lazy()),
        listed::crawled(crawls?),
        listed::searched(searches?),
        listed::in_sitemap(sitemaps?),
    ];
    // One at a time, so that only one side's hash tables are held at once.
    for side in sides {
        joined = collect(joined.lazy().left_join(side, col("key"), col("key")))?;
    }
    let from_either = |name: &str| col(name).fill_null(col(format!("crawl_{name}")));
    let joined = joined.lazy().with_columns([
        cols(["in_crawl", "in_sitemap"])
            .as_expr()
            .fill_null(lit(false)),
        cols(logged::COUNTS).as_expr().fill_null(lit(0_u32)),
        from_either("clicks"),
        from_either("impressions"),
    ]);
    collect(joined.drop(cols(["crawl_clicks", "crawl_impressions"])))
}

fn numbers<'a>(
    frame: &'a DataFrame,
    name: &str,
) -> Result<impl Iterator<Item = Option<u32>> + use<'a>> {
    Ok(frame.column(name)?.u32()?.iter())
}

fn texts<'a>(frame: &'a DataFrame, name: &str) -> Result<impl Iterator<Item = &'a str> + use<'a>> {
    Ok(frame
        .column(name)?
        .str()?
        .iter()
        .map(Option::unwrap_or_default))
}

fn flags<'a>(frame: &'a DataFrame, name: &str) -> Result<impl Iterator<Item = bool> + use<'a>> {
    Ok(frame
        .column(name)?
        .bool()?
        .iter()
        .map(|it| it == Some(true)))
}
