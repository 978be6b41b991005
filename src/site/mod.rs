//! What a site says about itself: its robots.txt, its sitemaps and its pages, and exports that list them.

mod address;
mod aliases;
mod export;
mod faults;
pub(crate) mod fetch;
#[cfg(test)]
mod fuzz;
mod group;
pub(crate) mod html;
mod index;
mod listing;
mod page_body;
mod robots;
pub(crate) mod saved_pages;
mod sitemap;
mod source;
mod url_list;
mod xml;
mod xml_elements;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::model::time::Timestamp;
use crate::model::url::Url;
use crate::model::{HitFilter, Result};
use crate::report::PageSource;

pub(crate) use address::{page, split_address};
pub(crate) use aliases::{HostAlias, HostAliases};
pub(crate) use export::{ColumnRole, PageExport};
pub(crate) use group::{RobotsGroup, RobotsRule};
pub(crate) use robots::{Robots, RobotsFile};
pub(crate) use sitemap::Sitemap;

/// Where the files are. robots.txt and sitemaps may be at a URL.
#[derive(Clone, Debug, Default)]
pub(crate) struct SiteFiles {
    pub robots: Option<String>,
    /// When robots.txt last changed, if the user says so.
    pub robots_date: Option<Timestamp>,
    pub sitemaps: Vec<String>,
    pub crawls: Vec<PathBuf>,
    pub search_console: Vec<PathBuf>,
    pub aliases: HostAliases,
}

/// The files that the user gave, loaded. It is cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Site {
    pub robots: Option<Arc<RobotsFile>>,
    pub sitemap: Option<Sitemap>,
    pub crawls: Vec<PageExport>,
    pub search_console: Vec<PageExport>,
}

impl Site {
    /// Call this before the scan, so that a bad file is refused at once.
    pub fn load(files: &SiteFiles) -> Result<Self> {
        let mut robots = files.robots.as_deref().map(RobotsFile::load).transpose()?;
        if let Some(file) = &mut robots {
            file.modified = files.robots_date.or(file.modified);
        }
        let exports = |paths: &[PathBuf], source| -> Result<Vec<_>> {
            let paths = IndexSet::<_>::from_iter(paths).into_iter();
            paths
                .map(|path| PageExport::load(path, source, &files.aliases))
                .collect()
        };
        let sitemap = || {
            (!files.sitemaps.is_empty())
                .then(|| Sitemap::load(&files.sitemaps, &files.aliases))
                .transpose()
        };
        let (crawls, (sitemap, search_console)) = rayon::join(
            || exports(&files.crawls, PageSource::Crawl),
            || {
                (
                    sitemap(),
                    exports(&files.search_console, PageSource::SearchConsole),
                )
            },
        );
        Ok(Self {
            robots: robots.map(Arc::new),
            sitemap: sitemap?,
            crawls: crawls?,
            search_console: search_console?,
        })
    }

    pub fn exports(&self) -> impl Iterator<Item = &PageExport> {
        self.crawls.iter().chain(&self.search_console)
    }

    /// Leaves out the pages whose URLs the filter does not count, which would seem never to be crawled.
    pub fn narrowed(&self, filter: &HitFilter) -> Result<Self> {
        if filter.urls.is_empty() {
            return Ok(self.clone());
        }
        let is_kept = |url: &str| filter.matches_listed_url(Url::new(url));
        let narrowed = |all: &[PageExport]| {
            all.iter()
                .map(|it| it.narrowed(is_kept))
                .collect::<Result<_>>()
        };
        Ok(Self {
            robots: self.robots.clone(),
            sitemap: self.sitemap.as_ref().map(|it| it.narrowed(is_kept)),
            crawls: narrowed(&self.crawls)?,
            search_console: narrowed(&self.search_console)?,
        })
    }

    /// What could not be read in the files, or was read only by mending it.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.robots.iter().flat_map(|it| it.warnings()));
        warnings.extend(self.sitemap.iter().flat_map(Sitemap::warnings).cloned());
        warnings.extend(self.exports().flat_map(|it| &it.warnings).cloned());
        warnings
    }
}
