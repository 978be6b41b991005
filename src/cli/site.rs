//! The flags that name a site's robots.txt and sitemaps.

use crate::options::Options;
use crate::time::Moment;

#[derive(clap::Args)]
#[command(next_help_heading = "Site")]
pub(super) struct SiteArgs {
    /// The site's robots.txt, as a path or a URL
    #[arg(long, value_name = "FILE")]
    robots: Option<String>,
    /// Since when robots.txt has been as it is [default: the file's modification time]
    #[arg(long, value_name = "TIME", requires = "robots")]
    robots_date: Option<Moment>,
    /// A sitemap, a sitemap index or a list of URLs, as a path or a URL; may repeat
    #[arg(long, value_name = "FILE")]
    sitemap: Vec<String>,
}

impl SiteArgs {
    /// To be called once the time zone is set.
    pub fn apply(&self, mut options: Options) -> Options {
        if let Some(robots) = &self.robots {
            options = options.robots(robots);
        }
        if let Some(date) = self.robots_date {
            options.site.robots_date = Some(date.as_start(options.zone));
        }
        self.sitemap.iter().fold(options, Options::sitemap)
    }
}
