//! The log joined with a site crawl and with Search Console.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Time;

/// Which pages search crawlers and people reach. A part is `None` if no input says enough for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pages {
    /// The days that the log covers.
    pub days: u32,
    /// How well each sitemap and export matches the log.
    pub inputs: Vec<PageInput>,
    /// The crawl's pages that can be indexed, on the log's hosts.
    pub indexable: Option<u64>,
    /// Indexable pages that no search crawler fetched, the most clicked and least deep first.
    pub uncrawled: Option<PageList>,
    /// Indexable pages that Googlebot did not fetch, in the same order.
    pub missed_by_googlebot: Option<PageList>,
    /// Working pages that search crawlers fetch or people land on, and that no link reaches.
    pub orphans: Option<PageList>,
    /// Fetched pages that are noindex, canonicalised to another, or redirected.
    pub non_indexable: Option<PageList>,
    /// Pages with clicks whose latest answers to search crawlers are errors.
    pub failing: Option<PageList>,
    /// Pages with clicks that Googlebot did not fetch.
    pub neglected: Option<PageList>,
    /// Pages with clicks that the crawl finds noindex or blocked by robots.txt.
    pub hidden: Option<PageList>,
    /// Search crawlers' requests by what the crawl says of their URLs, the most first.
    pub spend: Vec<CrawlSpend>,
    /// Indexable pages by their clicks from the start page.
    pub by_depth: Vec<PageGroup>,
    /// Indexable pages by the links to them.
    pub by_inlinks: Vec<PageGroup>,
    /// Indexable pages by section, the one with the most uncrawled pages first.
    pub by_section: Vec<PageGroup>,
    /// How many more sections there are.
    pub sections_omitted: u64,
    /// Pages that first show well after the start of the log, and so may be new.
    pub first_seen: Option<FirstSeenPages>,
    /// The pages that assistants fetch, against those that they send people to.
    pub assistants: AssistantPages,
}

/// What lists a site's pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PageSource {
    /// A site crawler's export.
    Crawl,
    /// An export from Google Search Console.
    SearchConsole,
    /// All the sitemaps together.
    Sitemap,
}

/// One list of pages, against the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PageInput {
    /// What kind of list it is.
    pub source: PageSource,
    /// Its file, with the member or sheet.
    pub name: String,
    /// Its distinct URLs.
    pub urls: u64,
    /// Those of them on hosts that the log does not cover.
    pub on_other_hosts: u64,
    /// Those of them that a bot or a visitor asked for.
    pub matched: u64,
    /// Whether so few match that it seems to be of another site, and raises no finding.
    pub mismatched: bool,
    /// The title of each column that was read, by what it was taken for.
    pub columns: BTreeMap<String, String>,
}

/// Some pages, with their totals.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PageList {
    /// How many there are.
    pub pages: u64,
    /// Search crawlers' requests for them.
    pub search_hits: u64,
    /// People whom search engines and assistants sent to them.
    pub visits: u64,
    /// Their clicks in Search Console.
    pub clicks: u64,
    /// The first of them.
    pub first: Vec<JoinedPage>,
}

/// A page, with what the log and the exports say of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct JoinedPage {
    /// Its host, where the log or an export names one.
    pub host: Option<String>,
    /// The path with its query.
    pub url: String,
    /// Search crawlers' requests for it.
    pub search_hits: u64,
    /// People whom search engines and assistants sent to it.
    pub visits: u64,
    /// Its clicks in Search Console.
    pub clicks: Option<u64>,
    /// Its clicks from the start page.
    pub depth: Option<u32>,
    /// What the crawl says of it, such as `indexable` or `noindex`.
    pub indexability: Option<String>,
    /// When a search crawler last asked for it.
    pub last_crawl: Option<Time>,
    /// What it answered then, or else to its last visitor or other bot.
    pub last_status: Option<u16>,
}

/// Search crawlers' requests for one class of URL.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CrawlSpend {
    /// An `indexability`, or else `not-in-crawl` or `not-a-page`.
    pub class: String,
    /// Distinct URLs fetched.
    pub urls: u64,
    /// The requests for them.
    pub search_hits: u64,
}

impl CrawlSpend {
    pub(crate) const NOT_IN_CRAWL: &str = "not-in-crawl";
    pub(crate) const NOT_A_PAGE: &str = "not-a-page";
}

/// Indexable pages that have something in common.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PageGroup {
    /// Such as `3`, `5-9` or `/blog/`.
    pub name: String,
    /// How many there are.
    pub pages: u64,
    /// Those that a search crawler fetched.
    pub crawled: u64,
    /// Those that Googlebot fetched.
    pub crawled_by_googlebot: u64,
    /// Search crawlers' requests for them.
    pub search_hits: u64,
    /// People whom search engines and assistants sent to them.
    pub visits: u64,
    /// The start of its range of depths or inlinks. `None` for a section.
    #[serde(skip)]
    pub(crate) least: Option<u32>,
}

/// Working pages that no bot or visitor asked for in the first half of the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FirstSeenPages {
    /// Those that a search crawler then fetched, before any visit.
    pub pages: u64,
    /// How many of them have had a visit since.
    pub visited: u64,
    /// The median time from the first crawl to the first visit.
    pub median_days_to_visit: Option<f64>,
}

/// Counts of pages.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AssistantPages {
    /// Fetched because someone asked an assistant.
    pub fetched: u64,
    /// Of those, the ones that an assistant sent someone to.
    pub fetched_and_visited: u64,
    /// Pages that an assistant sent someone to, without fetching them in this period.
    pub only_visited: u64,
}
