//! The flags that name a site's robots.txt, its sitemaps and the exports that list its pages.

use std::path::PathBuf;

use super::source::RunSettings;
use crate::model::time::PeriodBound;
use crate::pipeline::{HostAlias, HostAliases};

#[derive(clap::Args)]
#[command(next_help_heading = "Site")]
pub(super) struct SiteArgs {
    /// The site's robots.txt, as a path or a URL
    #[arg(long, value_name = "FILE")]
    robots: Option<String>,
    /// Since when robots.txt has been as it is [default: the file's modification time]
    #[arg(long, value_name = "TIME")]
    robots_date: Option<PeriodBound>,
    /// A sitemap, a sitemap index or a list of URLs, as a path or a URL; may repeat
    #[arg(long, value_name = "FILE")]
    sitemap: Vec<String>,
    /// A host of the sitemap or an export that the log has under another name; may repeat
    #[arg(long, value_name = "LISTED=LOGGED")]
    host_alias: Vec<HostAlias>,
}

impl SiteArgs {
    pub fn apply(
        &self,
        RunSettings {
            options, config, ..
        }: &mut RunSettings,
    ) {
        let site = &mut options.site;
        site.robots = self.robots.clone().or(config.robots.clone());
        site.robots_date = self.robots_date.map(|date| date.as_start(options.zone));
        site.sitemaps = config.sitemap.overridden_by(&self.sitemap);
        site.aliases = HostAliases(config.host_alias.overridden_by(&self.host_alias));
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Site")]
pub(super) struct PageListArgs {
    /// A site crawler's export of internal pages, as CSV, .xlsx or zip; may repeat
    #[arg(long, value_name = "FILE")]
    crawl: Vec<PathBuf>,
    /// Search Console's export of pages, as CSV, .xlsx or zip; may repeat
    #[arg(long, value_name = "FILE")]
    search_console: Vec<PathBuf>,
}

impl PageListArgs {
    pub fn apply(
        &self,
        RunSettings {
            options, config, ..
        }: &mut RunSettings,
    ) {
        options.site.crawls = config.crawl.overridden_by(&self.crawl);
        options.site.search_console = config.search_console.overridden_by(&self.search_console);
    }
}
