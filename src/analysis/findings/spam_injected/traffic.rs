//! What the hit table has on pages that may be spam.

use super::census::is_site_search;
use super::words::SpamWords;
use crate::analysis::findings::{Activity, CheckContext, ExampleUrls, HitsByBot};
use crate::analysis::sweep::Merge;
use crate::model::Hit;
use crate::model::time::Timestamp;
use crate::scan::table::Page;

/// So many answers without a page show that the pages are gone.
const MIN_REFUSALS: u64 = 20;
const MIN_DIVERTED_VISITS: u64 = 10;

#[derive(Default)]
pub(super) struct SpamTraffic {
    pub bots: HitsByBot,
    pub examples: ExampleUrls,
    /// Search crawlers' requests.
    pub crawled: Activity,
    /// Those of them that got a page.
    pub served: Activity,
    /// Those of them that were refused.
    refused: Activity,
    pub visits: u64,
    diverted_visits: u64,
    /// URLs that are the site's own: read by its people, search results, or in its sitemap.
    pub own_urls: u64,
    /// The few pages of the same pattern that the site had before. They count nowhere else.
    pub older: Vec<String>,
}

impl SpamTraffic {
    /// `appeared` is when pages like this one did, if that was during the log.
    pub fn add(&mut self, page: Page<'_>, appeared: Option<Timestamp>, context: &CheckContext<'_>) {
        let crawl = context.crawl;
        let has_words = || SpamWords::of(page.url).count() > 0;
        let is_early = |hit: &Hit| {
            crawl.is_search_crawler(hit.sender)
                && crawl.span.contains(hit.time)
                && Some(hit.time) < appeared
        };
        if page.hits.iter().any(is_early) && !has_words() {
            return self.older.push(page.url.text.into());
        }
        let mut search_hits = 0;
        for hit in (page.hits.iter()).filter(|hit| crawl.is_crawler(hit.sender.bot)) {
            self.bots.add(hit.sender.bot, 1);
            if crawl.is_search_crawler(hit.sender) {
                search_hits += 1;
                self.crawled.add(hit.time, 1, crawl.span);
                // Old pages that redirect have more likely moved than been cleaned up.
                let is_sent_away = hit.status.is_redirect() && appeared.is_some();
                if hit.status.is_success() {
                    self.served.add(hit.time, 1, crawl.span);
                } else if hit.status.is_missing() || hit.status.is_refusal() || is_sent_away {
                    self.refused.add(hit.time, 1, crawl.span);
                }
            }
        }
        self.visits += page.visits.len() as u64;
        if page.hits.iter().all(|hit| !hit.status.is_redirect()) {
            self.diverted_visits += (page.visits.iter())
                .filter(|it| it.status.is_redirect())
                .count() as u64;
        }
        if search_hits > 0 {
            let is_listed = (context.site.sitemap.as_ref())
                .is_some_and(|it| it.find(page.host, page.url).is_some());
            let is_own = crawl.clients.people.have_browsed(page.url)
                || is_site_search(page.url)
                || (is_listed && !has_words());
            self.own_urls += u64::from(is_own);
            // Short ones are easier to read.
            self.examples
                .offer(page.url, u64::from(page.url.text.len() <= 60) * search_hits);
        }
    }

    /// The requests that got no page after the last one that did.
    pub fn late_refusals(&self) -> u64 {
        self.refused.after(self.served.span().last)
    }

    pub fn is_removed(&self) -> bool {
        self.late_refusals() >= MIN_REFUSALS
    }

    pub fn is_cloaked(&self) -> bool {
        self.diverted_visits >= MIN_DIVERTED_VISITS.max(self.visits * 4 / 5)
    }
}

impl Merge for SpamTraffic {
    fn merge(&mut self, other: Self) {
        self.bots.merge(&other.bots);
        self.examples.merge(other.examples);
        self.crawled.merge(other.crawled);
        self.served.merge(other.served);
        self.refused.merge(other.refused);
        self.visits += other.visits;
        self.diverted_visits += other.diverted_visits;
        self.own_urls += other.own_urls;
        self.older.extend(other.older);
    }
}
