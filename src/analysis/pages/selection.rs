//! The lists of pages that the report and `botlog pages --only` share, and their orders.

use polars::prelude::*;

use super::{LastAnswer, PageTable, ResourceKind};
use crate::model::Indexability::{self, *};
use crate::model::Result;
use crate::report::PageSource;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum PageSelection {
    /// Pages, without files, assets and probes
    Pages,
    /// Indexable pages that no search crawler fetched
    Uncrawled,
    /// Indexable pages that Googlebot did not fetch
    MissedByGooglebot,
    /// Working pages that are crawled or visited, and that no link reaches
    Orphans,
    /// Fetched pages that are noindex, canonicalised or redirected
    NonIndexable,
    /// Pages with clicks that now fail for search crawlers
    Failing,
    /// Pages with clicks that Googlebot did not fetch
    Neglected,
    /// Pages with clicks that the crawl finds noindex or blocked
    Hidden,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum PageOrder {
    Search,
    Googlebot,
    Ai,
    Visits,
    Clicks,
    Depth,
    Url,
}

impl PageSelection {
    /// The input without which nothing is selected.
    pub fn source(self) -> Option<PageSource> {
        match self {
            Self::Pages => None,
            Self::Failing | Self::Neglected | Self::Hidden => Some(PageSource::SearchConsole),
            _ => Some(PageSource::Crawl),
        }
    }

    pub fn usual_order(self) -> PageOrder {
        match self {
            Self::Pages | Self::Orphans | Self::NonIndexable => PageOrder::Search,
            _ => PageOrder::Clicks,
        }
    }

    pub(in crate::analysis) fn condition(self, table: &PageTable) -> Expr {
        let none = |name| col(name).eq(lit(0)).and(col("covered"));
        let has_clicks = col("clicks").gt(lit(0));
        match self {
            Self::Pages => is_page(),
            Self::Uncrawled => table.is_indexable_page().and(none("search_hits")),
            Self::MissedByGooglebot => table.is_indexable_page().and(none("googlebot_hits")),
            Self::Orphans => col("orphan"),
            Self::NonIndexable => {
                // A redirect that is newer than the log has cost nothing yet.
                let redirects = is(Redirected).and(LastAnswer::is_redirect(col("last")));
                let is_waste = is(Noindex)
                    .or(is(Canonicalised))
                    .or(is(NonIndexable))
                    .or(redirects);
                is_page().and(is_waste).and(col("search_hits").gt(lit(0)))
            }
            Self::Hidden => has_clicks
                .and(is(Noindex).or(is(Blocked)))
                .and(col("covered")),
            Self::Failing => has_clicks.and(col("failing").gt(lit(0))),
            Self::Neglected => has_clicks
                .and(none("googlebot_hits"))
                .and(col("kind").neq(lit(ResourceKind::Asset as u32))),
        }
    }
}

pub(in crate::analysis) fn is_page() -> Expr {
    col("kind").eq(lit(ResourceKind::Page as u32))
}

fn is(indexability: Indexability) -> Expr {
    col("indexability").eq(lit(indexability as u32))
}

impl PageTable {
    /// Whether the inputs say enough to select these pages. A crawl may have Search Console's columns.
    pub fn can_select(&self, selection: PageSelection) -> Result<bool> {
        let has_values =
            |name| Result::<_>::Ok(self.frame.column(name)?.null_count() < self.frame.height());
        Ok(match selection.source() {
            None => true,
            Some(_) if self.needs_filtered_out_bots(selection)? => false,
            Some(_) if selection == PageSelection::Hidden && !self.can_use(PageSource::Crawl) => {
                false
            }
            Some(PageSource::SearchConsole) if !self.has(PageSource::SearchConsole) => {
                self.can_use(PageSource::Crawl) && has_values("clicks")?
            }
            Some(source @ PageSource::SearchConsole) => {
                self.can_use(source) && has_values("clicks")?
            }
            Some(_) if selection == PageSelection::Orphans => has_values("orphan")?,
            Some(source) => self.can_use(source),
        })
    }

    /// Whether it selects pages by the absence of crawlers that `--bot` has left out.
    pub fn needs_filtered_out_bots(&self, selection: PageSelection) -> Result<bool> {
        use PageSelection::{MissedByGooglebot, Neglected, Uncrawled};
        Ok(self.has_bot_filter
            && match selection {
                Uncrawled => true,
                MissedByGooglebot | Neglected => self.count(col("googlebot_hits").gt(lit(0)))? == 0,
                _ => false,
            })
    }

    /// On a host that the log covers.
    pub(in crate::analysis) fn is_indexable_page(&self) -> Expr {
        let is_indexable = match self.knows_indexability {
            true => is(Indexable),
            false => col("in_crawl").and(col("indexability").is_null()),
        };
        is_indexable.and(is_page()).and(col("covered"))
    }
}

impl PageOrder {
    pub(in crate::analysis) fn sort(self, pages: LazyFrame) -> LazyFrame {
        let (descending, ascending): (&[&str], &[&str]) = match self {
            Self::Search => (&["search_hits", "visits", "bot_hits"], &[]),
            Self::Googlebot => (&["googlebot_hits"], &[]),
            Self::Ai => (&["ai_hits"], &[]),
            Self::Visits => (&["visits"], &[]),
            Self::Clicks => (&["clicks", "impressions", "visits"], &["depth"]),
            Self::Depth => (&[], &["depth"]),
            Self::Url => (&[], &[]),
        };
        let names = [descending, ascending, &["host", "url"]].concat();
        let directions = (0..names.len()).map(|at| at < descending.len());
        let options = SortMultipleOptions::default().with_order_descending_multi(directions);
        pages.sort(names, options.with_nulls_last(true))
    }
}
