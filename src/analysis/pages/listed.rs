//! The sitemap's and the exports' pages, as frames with the key to join them by.

use polars::prelude::*;

use super::hosts::HostMap;
use crate::model::{Indexability, Result};
use crate::report::PageSource;
use crate::site::{PageExport, Site};

/// The pages of one export, or of all sitemaps.
pub(super) struct PageListing<'a> {
    pub source: PageSource,
    /// `None` for the sitemaps.
    pub export: Option<&'a PageExport>,
    pub hosts: &'a [String],
    /// As in a [`PageExport`]. The sitemaps' has only `url` and `host`.
    frame: DataFrame,
}

impl<'a> PageListing<'a> {
    pub fn all_of(site: &'a Site) -> Result<Vec<Self>> {
        let of_export = |source| {
            move |export: &'a PageExport| Self {
                source,
                export: Some(export),
                hosts: &export.hosts,
                frame: export.frame.clone(),
            }
        };
        let mut all = Vec::from_iter(site.crawls.iter().map(of_export(PageSource::Crawl)));
        all.extend(
            site.search_console
                .iter()
                .map(of_export(PageSource::SearchConsole)),
        );
        if let Some(sitemap) = &site.sitemap {
            let urls =
                StringChunked::from_iter_values("url".into(), sitemap.pages().map(|it| it.1));
            let hosts = UInt32Chunked::from_iter_options("host".into(), sitemap.host_positions());
            all.push(Self {
                source: PageSource::Sitemap,
                export: None,
                hosts: sitemap.hosts(),
                frame: DataFrame::new_infer_height(vec![urls.into_column(), hosts.into_column()])?,
            });
        }
        Ok(all)
    }

    pub fn name(&self) -> &str {
        self.export.map_or("the sitemap", |it| &it.name)
    }

    /// Each row's host and URL. The host is empty for a bare path.
    pub fn pages(&self) -> Result<impl Iterator<Item = (&'a str, &str)>> {
        let (hosts, urls) = (
            self.frame.column("host")?.u32()?,
            self.frame.column("url")?.str()?,
        );
        let (names, pages) = (self.hosts, hosts.iter().zip(urls.iter()));
        Ok(pages.map(move |(host, url)| {
            (
                host.map_or("", |it| &names[it as usize]),
                url.unwrap_or_default(),
            )
        }))
    }

    /// Adds `key`, and makes `host` a [`JoinedHost`](super::hosts::JoinedHost).
    pub fn keyed(&self, map: &HostMap) -> Result<DataFrame> {
        let keyed = |(host, url)| {
            let host = map.of_listed(host);
            (host.key(url), host.0)
        };
        let (keys, hosts): (Vec<u64>, Vec<u32>) = self.pages()?.map(keyed).unzip();
        let mut frame = self.frame.clone();
        frame.with_column(UInt64Chunked::from_vec("key".into(), keys).into_column())?;
        frame.with_column(UInt32Chunked::from_vec("host".into(), hosts).into_column())?;
        Ok(frame)
    }
}

/// The rows of several keyed frames of one source. With no frames, it has an export's columns.
pub(super) fn stacked(frames: Vec<DataFrame>) -> Result<LazyFrame> {
    if frames.is_empty() {
        return Ok(PageExport::no_rows()
            .lazy()
            .with_column(col("clicks").alias("key")));
    }
    Ok(concat(
        Vec::from_iter(frames.into_iter().map(DataFrame::lazy)),
        UnionArgs::default(),
    )?)
}

/// A row for each page of the crawls. Of several rows for one page, the one that says the most counts.
pub(super) fn crawled(rows: LazyFrame) -> LazyFrame {
    let order = SortMultipleOptions::default()
        .with_nulls_last(true)
        .with_maintain_order(true);
    let values = [
        "crawl_status",
        "indexability",
        "is_html",
        "depth",
        "inlinks",
        "word_count",
    ];
    let renamed = [
        ("clicks", "crawl_clicks"),
        ("impressions", "crawl_impressions"),
    ]
    .map(|(old, new)| col(old).alias(new));
    let columns = [col("key")]
        .into_iter()
        .chain(values.map(col))
        .chain(renamed);
    let best = rows
        .select(Vec::from_iter(columns))
        .sort(["indexability", "depth"], order);
    let best = best.unique(Some(cols(["key"])), UniqueKeepStrategy::First);
    let is_known = col("indexability").neq(lit(Indexability::Unknown as u32));
    best.with_columns([
        lit(true).alias("in_crawl"),
        when(is_known)
            .then(col("indexability"))
            .otherwise(lit(NULL))
            .alias("indexability"),
    ])
}

/// A row for each page in Search Console, which lists a page's fragments and schemes apart.
pub(super) fn searched(rows: LazyFrame) -> LazyFrame {
    let total = |name| {
        when(col(name).count().gt(lit(0)))
            .then(col(name).sum())
            .otherwise(lit(NULL))
            .alias(name)
    };
    rows.group_by(["key"]).agg([
        total("clicks"),
        total("impressions"),
        col("google_last_crawl").max(),
    ])
}

pub(super) fn in_sitemap(rows: LazyFrame) -> LazyFrame {
    let keys = rows
        .select([col("key")])
        .unique(None, UniqueKeepStrategy::Any);
    keys.with_column(lit(true).alias("in_sitemap"))
}
