//! The counts from which a stretch of the log is taken to be masked or proxied, and the thresholds.

use std::ops::AddAssign;

use super::table::{AddressKey, BestAnswer};

/// Real clients' addresses end in zero too, so one or two among others prove nothing.
const MIN_MASKED: u64 = 3;
const MASKED_PER_FULL: u64 = 9;
/// This many browsers that render pages show that people share an address, whatever else is logged.
const MIN_RENDERING_BROWSERS: u64 = 5;
/// Fewer, of any kind, are enough where such addresses carry most clients.
const MIN_BROWSERS: u64 = 3;
/// On a quiet day, one scraper with a few user agents is most of a host's clients.
const MIN_RELAYED_IN_A_DAY: u64 = 6;
/// This many clients that come directly show that a site has no proxy in front of it, provided that
/// they far outnumber those seen through the supposed proxies.
const MIN_DIRECT: u64 = 50;
const DIRECT_PER_RELAYED: u64 = 10;

/// A stretch of the log that is judged by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    /// The whole run, or one file.
    Wide,
    /// One host on one day, since a site may move behind a proxy, or be alone there among others.
    /// A busy scanner easily dominates so little traffic, and so it takes more to convince.
    Narrow,
}

/// One address's browser requests within a scope.
#[derive(Clone, Copy, Default)]
pub(super) struct BrowserTraffic {
    pub requests: u64,
    /// Distinct user agents that got more than a scanner's answers.
    pub browsers: u64,
    pub rendering_browsers: u64,
    /// Whether bots of two or more operators come from the address, anywhere in the run.
    pub has_several_operators: bool,
}

impl BrowserTraffic {
    /// Call it once for each user agent.
    pub fn add_browser(&mut self, kind: ScopeKind, requests: u64, best: BestAnswer) {
        // A whole log may hold only redirects or an outage. On a quiet day, scanners get those too.
        let least = match kind {
            ScopeKind::Wide => BestAnswer::Answered,
            ScopeKind::Narrow => BestAnswer::Served,
        };
        self.requests += requests;
        self.browsers += u64::from(best >= least);
        self.rendering_browsers += u64::from(best == BestAnswer::Rendered);
    }

    /// Whether this could be the traffic of a proxy.
    pub fn looks_relayed(self, kind: ScopeKind) -> bool {
        self.browsers >= MIN_BROWSERS || self.carries_bots(kind)
    }

    fn carries_bots(self, kind: ScopeKind) -> bool {
        self.has_several_operators && kind == ScopeKind::Wide
    }
}

/// Exact counts over all the addresses of a scope.
#[derive(Clone, Copy, Default)]
pub(super) struct ScopeCounts {
    /// Distinct public addresses that end in zero, and that do not.
    zero_addresses: u64,
    full_addresses: u64,
    browser_requests: u64,
    /// Those from addresses that also carry several operators' bots.
    requests_beside_bots: u64,
    /// Distinct pairs of address and browser, at addresses that look like proxies and at others.
    relayed_clients: u64,
    direct_clients: u64,
}

impl ScopeCounts {
    /// Call it once for each address.
    pub fn add(&mut self, kind: ScopeKind, address: AddressKey, traffic: BrowserTraffic) {
        // Anonymisers often leave the server's own addresses as they are.
        if !address.is_local() {
            self.zero_addresses += u64::from(address.ends_in_zero());
            self.full_addresses += u64::from(!address.ends_in_zero());
        }
        self.browser_requests += traffic.requests;
        if traffic.looks_relayed(kind) {
            self.relayed_clients += traffic.browsers;
        } else {
            self.direct_clients += traffic.browsers;
        }
        if traffic.carries_bots(kind) {
            self.requests_beside_bots += traffic.requests;
        }
    }

    pub fn is_masked(&self, kind: ScopeKind) -> bool {
        // A masked log that was cut down to one crawler's lines may have a single address.
        let is_all_zero = kind == ScopeKind::Wide && self.full_addresses == 0;
        is_all_zero || self.zero_addresses >= MIN_MASKED.max(MASKED_PER_FULL * self.full_addresses)
    }

    /// Whether an address with this traffic is one of the scope's proxies.
    pub fn is_proxy(&self, kind: ScopeKind, traffic: BrowserTraffic) -> bool {
        let (relayed, direct) = (self.relayed_clients, self.direct_clients);
        let is_most =
            relayed > direct && (kind == ScopeKind::Wide || relayed >= MIN_RELAYED_IN_A_DAY);
        let carries_people = traffic.rendering_browsers >= MIN_RENDERING_BROWSERS
            || (traffic.browsers >= MIN_BROWSERS && is_most);
        let is_direct =
            (direct >= MIN_DIRECT || relayed == 0) && direct > DIRECT_PER_RELAYED * relayed;
        let has_edges = !is_direct && 2 * self.requests_beside_bots > self.browser_requests;
        // Among edges that carry many bots, one may happen to carry a single bot and browser.
        carries_people || (has_edges && (traffic.carries_bots(kind) || traffic.requests > 0))
    }
}

impl AddAssign for ScopeCounts {
    fn add_assign(&mut self, other: Self) {
        self.zero_addresses += other.zero_addresses;
        self.full_addresses += other.full_addresses;
        self.browser_requests += other.browser_requests;
        self.requests_beside_bots += other.requests_beside_bots;
        self.relayed_clients += other.relayed_clients;
        self.direct_clients += other.direct_clients;
    }
}
