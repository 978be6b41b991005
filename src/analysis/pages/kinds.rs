//! What each URL of the joined table is: a page or not, and an orphan or not.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use polars::prelude::*;
use rayon::prelude::*;
use strum::{IntoStaticStr, VariantArray};

use super::hosts::JoinedHost;
use super::logged::LastAnswer;
use super::{flags, numbers, texts};
use crate::model::url::{Url, likely_duplicate_hash};
use crate::model::{Indexability, Result};

#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(in crate::analysis) enum ResourceKind {
    Page,
    /// A download, a feed or another file that is no HTML.
    File,
    Asset,
    /// robots.txt, an endpoint for programs, or a path that scanners try.
    Other,
}

impl ResourceKind {
    /// `is_html` is what a crawl says, which knows better than the URL.
    fn of(url: Url<'_>, is_html: Option<bool>, is_indexable: bool) -> Self {
        match is_html {
            _ if url.is_asset() => Self::Asset,
            _ if url.is_conventional() => Self::Other,
            Some(true) if is_indexable => Self::Page,
            Some(false) if is_indexable => Self::File,
            _ if !is_indexable && !url.is_content() => Self::Other,
            _ if url.is_document() => Self::Page,
            _ => Self::File,
        }
    }
}

pub(super) fn kinds(frame: &DataFrame) -> Result<Column> {
    let rows =
        texts(frame, "url")?.zip(numbers(frame, "is_html")?.zip(numbers(frame, "indexability")?));
    let kind = |(url, (is_html, indexability)): (&str, (Option<u32>, _))| {
        let is_indexable = indexability == Some(Indexability::Indexable as u32);
        ResourceKind::of(Url::new(url), is_html.map(|it| it > 0), is_indexable) as u32
    };
    let kinds = Vec::from_iter(rows).into_par_iter().map(kind).collect();
    Ok(UInt32Chunked::from_vec("kind".into(), kinds).into_column())
}

/// What a crawl's URLs show about those that it lacks.
#[derive(Default)]
struct CrawlReach {
    /// By host, the folder that holds all its pages, without the last slash. A crawl may have been of one folder only.
    folders: foldhash::HashMap<u32, String>,
    /// The [`likely_duplicate_hash`] of each working page.
    pages: HashSet<(u32, u64)>,
    /// The path and the keys of each indexable page with a query.
    query_shapes: HashSet<u64>,
}

impl CrawlReach {
    fn add(&mut self, host: u32, url: Url<'_>, indexability: Option<u32>) {
        let own = || url.path.trim_end_matches('/').into();
        let folder = self.folders.entry(host).or_insert_with(own);
        while !is_within(url, folder) {
            folder.truncate(folder.rfind('/').unwrap_or(0));
        }
        if indexability.is_none_or(|it| it < Indexability::Redirected as u32) {
            self.pages
                .insert((host, likely_duplicate_hash(url.text.as_bytes())));
        }
        if !url.query.is_empty()
            && indexability.is_none_or(|it| it == Indexability::Indexable as u32)
        {
            self.query_shapes.insert(query_shape(host, url));
        }
    }

    /// `None` if the crawl did not go there. Another spelling of a linked page is no orphan, nor is
    /// a page with parameters that the site's links never have.
    fn misses(&self, host: u32, url: Url<'_>) -> Option<bool> {
        self.folders.get(&host).filter(|it| is_within(url, it))?;
        let is_variant = self
            .pages
            .contains(&(host, likely_duplicate_hash(url.text.as_bytes())))
            || (!url.query.is_empty() && !self.query_shapes.contains(&query_shape(host, url)));
        Some(!is_variant && !url.is_form())
    }
}

/// `/blog` and `/blog/a` are within `/blog`, and `/blogger` is not.
fn is_within(url: Url<'_>, folder: &str) -> bool {
    let rest = url.path.strip_prefix(folder);
    folder.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn query_shape(host: u32, url: Url<'_>) -> u64 {
    let keys = Vec::from_iter(url.parameters().map(|(key, _)| key));
    FixedState::default().hash_one((host, url.template(), keys))
}

/// The column `orphan`. It is null where the log or the crawl does not reach.
pub(super) fn orphans(
    frame: &DataFrame,
    is_covered: impl Fn(JoinedHost) -> bool,
) -> Result<Column> {
    let pages = || -> Result<_> {
        let places = numbers(frame, "host")?
            .flatten()
            .zip(texts(frame, "url")?.map(Url::new));
        let is_page = numbers(frame, "kind")?.map(|it| it == Some(ResourceKind::Page as u32));
        Ok(places.zip(is_page.zip(flags(frame, "in_crawl")?)))
    };
    let mut reach = CrawlReach::default();
    for (((host, url), is_crawled_page), indexability) in
        pages()?.zip(numbers(frame, "indexability")?)
    {
        if is_crawled_page == (true, true) {
            reach.add(host, url, indexability);
        }
    }
    let last = frame.column("last")?.u64()?.iter();
    let works = numbers(frame, "served")?.zip(last).map(|(served, last)| {
        served > Some(0)
            && last.is_some_and(|it| {
                !LastAnswer(it).status().is_missing() && !LastAnswer(it).status().is_redirect()
            })
    });
    // A crawler that is given the sitemap lists unlinked pages too, without a depth.
    let has_depths = numbers(frame, "depth")?.any(|it| it.is_some());
    let is_unlinked = numbers(frame, "depth")?
        .zip(numbers(frame, "inlinks")?)
        .map(|it| has_depths && it == (None, Some(0)));
    let orphans = pages()?
        .zip(works.zip(is_unlinked))
        .map(|(page, (works, is_unlinked))| {
            let ((host, url), (is_page, in_crawl)) = page;
            if !is_covered(JoinedHost(host)) || !reach.folders.contains_key(&host) {
                None
            } else if !(is_page && works) {
                Some(false)
            } else if in_crawl {
                Some(is_unlinked)
            } else {
                reach.misses(host, url)
            }
        });
    Ok(BooleanChunked::from_iter_options("orphan".into(), orphans).into_column())
}
