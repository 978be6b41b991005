//! What the clients of one address did together on one day.

use super::RequestSigns as Signs;
use super::profile::{KeySketch, Profile};
use super::single;

/// A private address that has this many user agents in a day is taken for a proxy's.
const MIN_AGENTS_OF_PROXY: u32 = 3;
/// So is any address from which this many browsers render pages in a day.
const MIN_RENDERING_OF_PROXY: u32 = 5;
/// Different missing URLs that show a scan, although no single user agent asked for many.
const MIN_MISSING_URLS_OF_ADDRESS: u32 = 20;
const MIN_FORGED_ARRIVALS: u32 = 20;
/// An address with this many user agents that render no page is one program that changes its own.
const MIN_CHANGING_AGENTS: u32 = 20;
const MIN_LOGIN_POSTS: u64 = 50;
const MIN_SCRAPED_PAGES: u64 = 1000;
/// Among a scanner's user agents, at most one in this many may pass for a person's.
const AGENTS_PER_PERSON: u32 = 20;

#[derive(Default)]
pub(super) struct AddressDay {
    signs: Signs,
    clients: u32,
    rendering: u32,
    possible_people: u32,
    requests: u64,
    /// The requests of clients that are scanners by themselves, or found nothing that is there.
    failing_requests: u64,
    login_posts: u64,
    /// Pages that it claims to have found by search, from clients that were served nothing.
    unserved_arrivals: u64,
    /// Pages that were asked for without a referrer, in a log that has referrers.
    unreferred_pages: u64,
    page_urls: KeySketch,
    has_scanner: bool,
    injects: bool,
    missing_urls: KeySketch,
}

impl AddressDay {
    pub fn add(&mut self, profile: &Profile) {
        let is_scanner = single::is_scanner(profile, false);
        self.signs |= profile.signs;
        self.clients += 1;
        self.rendering += u32::from(profile.renders_pages());
        self.possible_people += u32::from(profile.may_be_person() && !is_scanner);
        self.requests += u64::from(profile.requests);
        // Other errors alone may be an outage or a block, but a scan meets 403 among its 404s.
        let has_missed = profile.failures == 0 || profile.errors > profile.failures;
        if is_scanner || (profile.successes == 0 && has_missed) {
            self.failing_requests += u64::from(profile.requests);
        }
        if profile.successes == 0 {
            self.unserved_arrivals += u64::from(profile.searched_pages);
        }
        self.login_posts += u64::from(profile.login_posts);
        if profile.logs_referrers && profile.linked_pages == 0 && profile.searched_pages == 0 {
            self.unreferred_pages += u64::from(profile.pages);
        }
        self.page_urls = self.page_urls.union(profile.page_urls);
        self.has_scanner |= is_scanner;
        self.injects |= is_scanner && profile.injections > profile.requests / 2;
        self.missing_urls = self.missing_urls.union(profile.missing_urls);
    }

    pub fn is_proxy(&self) -> bool {
        self.signs.contains(Signs::RELAYED)
            || (self.signs.contains(Signs::PRIVATE) && self.clients >= MIN_AGENTS_OF_PROXY)
            || self.rendering >= MIN_RENDERING_OF_PROXY
    }

    /// Whether it is one scanner that changes its user agent as it goes.
    pub fn is_scanner(&self) -> bool {
        (self.has_scanner
            || self.missing_urls.at_least() >= MIN_MISSING_URLS_OF_ADDRESS
            || self.forges_arrivals())
            && 2 * self.failing_requests > self.requests
            && self.possible_people <= self.clients / AGENTS_PER_PERSON
            && !self.is_proxy()
    }

    /// A scan shows even where all of it is redirected: no search engine sends people to probes.
    fn forges_arrivals(&self) -> bool {
        self.signs.contains(Signs::PROBE)
            && self.page_urls.at_least() >= MIN_FORGED_ARRIVALS
            && 2 * self.unserved_arrivals > self.requests
    }

    /// Whether people's assets are in the log for this address, so that their absence means something.
    pub fn has_people_with_assets(&self) -> bool {
        self.rendering >= MIN_RENDERING_OF_PROXY
    }

    fn changes_agents(&self) -> bool {
        self.clients >= MIN_CHANGING_AGENTS && self.rendering == 0 && !self.is_proxy()
    }

    /// Whether it is one attack on a login, under many user agents.
    pub fn attacks_login(&self) -> bool {
        self.changes_agents() && self.login_posts >= MIN_LOGIN_POSTS.max(self.requests / 6)
    }

    /// Whether it is one scraper, under many user agents.
    pub fn scrapes(&self) -> bool {
        self.changes_agents()
            && self.unreferred_pages >= MIN_SCRAPED_PAGES.max(self.requests / 20 * 19)
            && self.page_urls.at_least() >= single::MIN_SCRAPED_URLS_WITHOUT_BASELINE
    }

    /// Whether it scans mostly by putting attacks into the queries of real pages.
    pub fn injects(&self) -> bool {
        self.injects && !self.is_proxy()
    }
}
