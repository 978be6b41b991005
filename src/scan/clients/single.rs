//! The tests by which a single client gives itself away, and their thresholds.

use bitflags::bitflags;
use bytemuck::{Pod, Zeroable};

use super::RequestSigns as Signs;
use super::address_day::AddressDay;
use super::baseline::Baseline;
use super::profile::{Behaviour, Client, MAX_POLLED_URLS, Profile, SLOT};
use crate::model::GroupKind;
use crate::model::time::HOUR;

/// So many different probes, or missing URLs, are a scan even from a client that loads assets.
const MIN_PROBES: u32 = 5;
const MIN_MISSING_URLS: u32 = 8;
/// More than a person needs to get a password right.
const MIN_FORM_POSTS: u32 = 10;
/// The same, where people's assets are not in the log.
const MIN_LOGIN_POSTS: u32 = 20;
/// Different pages that a person would not open without following a link or loading an asset.
const MIN_SCRAPED_URLS: u32 = 15;
/// The same, where people's assets are not in the log.
pub(super) const MIN_SCRAPED_URLS_WITHOUT_BASELINE: u32 = 30;
/// Pages that a person could read in a day only by taking little time for each, or no rest.
const MIN_TIRELESS_PAGES: u32 = 200;
/// It is active in half the slots of this many hours.
const TIRELESS_HOURS: u32 = 16;
const TIRELESS_PAGES_PER_SLOT: u32 = 100;
/// Files, images or API records that nobody fetches in a day with no page leading to them.
const MIN_SCRAPED_FILES: u32 = 2_000;
const MIN_SCRAPED_FILE_URLS: u32 = 100;
/// One in so many does not show a person.
const PAGES_PER_STRAY_ASSET: u32 = 50;
const PAGES_PER_STRAY_LINK: u32 = 10;
const FILES_PER_STRAY_PAGE: u32 = 1000;
/// A flood has this many requests at one a second, or the larger number at any rate.
const MIN_FAST_FLOOD: u32 = 2_000;
const MIN_SLOW_FLOOD: u32 = 20_000;
/// A scraper becomes a flood at this many requests a second.
const SCRAPER_FLOOD_RATE: u32 = 5;
/// A flood has this many times the requests of the day's median visitor.
const FLOOD_TIMES_USUAL: u32 = 20;

/// The tests that a client has failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Suspicions(u16);

bitflags! {
    impl Suspicions: u16 {
        const PREFETCH = 1;
        const SCANNER = 1 << 1;
        const LOGIN = 1 << 2;
        const SCRAPER = 1 << 3;
        const NO_AGENT = 1 << 4;
        /// These two hold if the site's usual visitor sends far less.
        const FLOOD = 1 << 5;
        /// A flood, unless it is a scraper.
        const HEAVY = 1 << 6;
        /// These two hold where people load assets.
        const LOGIN_WITHOUT_ASSETS = 1 << 7;
        const SCRAPER_WITHOUT_ASSETS = 1 << 8;
        /// Says what kind of scanner it is.
        const INJECTS = 1 << 9;
        /// Says that a scraper's browser is not worth naming.
        const CHANGES_AGENTS = 1 << 10;
    }
}

pub(super) fn suspicions(
    profile: &Profile,
    behaviour: Behaviour,
    address: &AddressDay,
) -> Suspicions {
    let mut found = Suspicions::empty();
    let is_prefetch = profile.signs.contains(Signs::PREFETCH) && profile.assets == 0;
    let is_paid = behaviour.contains(Behaviour::PAID_CLICK);
    found.set(Suspicions::PREFETCH, is_prefetch && !is_paid);
    let is_relayed = behaviour.contains(Behaviour::RELAYED);
    if is_scanner(profile, is_relayed) || (address.is_scanner() && !profile.may_be_person()) {
        let injects = address.injects() || profile.injections > profile.requests / 2;
        found |= Suspicions::SCANNER;
        found.set(Suspicions::INJECTS, injects);
    }
    found.set(Suspicions::NO_AGENT, lacks_agent(profile, behaviour));
    if profile.assets == 0 && address.attacks_login() && profile.login_posts > 0 {
        found |= Suspicions::LOGIN;
    }
    if !profile.may_be_person() && address.scrapes() {
        found |= Suspicions::SCRAPER | Suspicions::CHANGES_AGENTS;
    }
    // The other tests count requests, of which many people together send any number.
    if !is_relayed {
        found |= posting(profile) | scraping(profile) | flooding(profile);
    } else if profile.login_posts > profile.requests / 4 * 3 {
        found |= posting(profile) & Suspicions::LOGIN;
    } else if is_stuck_on_an_error(profile)
        || (address.has_people_with_assets() && has_many_pages_without_assets(profile))
    {
        found |= Suspicions::FLOOD;
    }
    found
}

/// Returns what a client is, judging by itself and by the site's visitors.
pub(super) fn kind(client: &Client, baseline: &Baseline) -> Option<GroupKind> {
    let mut found = client.suspicions;
    if found.is_empty() {
        return None;
    }
    if baseline.share_for(client).is_none() {
        found -= Suspicions::LOGIN_WITHOUT_ASSETS | Suspicions::SCRAPER_WITHOUT_ASSETS;
    }
    if client.requests / FLOOD_TIMES_USUAL < baseline.usual_requests(client.day()) {
        found -= Suspicions::FLOOD | Suspicions::HEAVY;
    }
    let ranked = [
        (Suspicions::PREFETCH, GroupKind::Prefetch),
        (Suspicions::SCANNER, GroupKind::Scanner),
        (Suspicions::LOGIN, GroupKind::Login),
        (Suspicions::LOGIN_WITHOUT_ASSETS, GroupKind::Login),
        (Suspicions::FLOOD, GroupKind::Flood),
        (Suspicions::SCRAPER, GroupKind::Scraper),
        (Suspicions::SCRAPER_WITHOUT_ASSETS, GroupKind::Scraper),
        (Suspicions::HEAVY, GroupKind::Flood),
        (Suspicions::NO_AGENT, GroupKind::NoAgent),
    ];
    let first = ranked.into_iter().find(|(test, _)| found.contains(*test));
    first.map(|(_, kind)| kind)
}

pub(super) fn is_scanner(profile: &Profile, is_relayed: bool) -> bool {
    let [requests, successes, errors, probes] = [
        profile.requests,
        profile.successes,
        profile.errors,
        profile.failed_probes,
    ]
    .map(u64::from);
    // A login attack tries a few other doors too.
    if profile.login_posts > profile.requests / 2 {
        return false;
    }
    // Redirects are left out, since many a site answers each guess with one first.
    let answered = successes + errors;
    let mostly_fails = 2 * errors.max(probes) >= answered;
    let has_many_probes = profile.probe_urls.at_least() >= MIN_PROBES;
    if profile.assets > 0 {
        return mostly_fails && has_many_probes;
    }
    let mut guesses = profile.missing_urls;
    if profile.signs.contains(Signs::PROBE) {
        guesses = guesses.union(profile.stale_urls);
    }
    let is_guessing = guesses.at_least() >= MIN_MISSING_URLS
        && 5 * successes <= answered.max(requests / 2)
        && (profile.entry.browser.is_known() || profile.service_calls == 0);
    // Behind a proxy, people may share its user agent, so its probes must be most of what it does.
    let probes_count = match is_relayed {
        true => 2 * probes >= requests || (has_many_probes && mostly_fails),
        false => has_many_probes || (probes > 0 && 4 * errors.max(probes) >= answered),
    };
    is_guessing || probes_count
}

/// The site's own health checks, webhooks and certificate renewal often have no user agent either.
fn lacks_agent(profile: &Profile, behaviour: Behaviour) -> bool {
    let is_service = profile.service_calls == profile.requests;
    let is_health_check = behaviour.intersects(Behaviour::PRIVATE | Behaviour::POLLS)
        && profile.urls.at_least() <= MAX_POLLED_URLS
        && profile.errors <= profile.requests / 2;
    // A firewall may strip the header from a person's requests.
    let renders = profile.served_pages > 0 && profile.assets > 1 && profile.linked_pages > 0;
    profile.signs.contains(Signs::NO_AGENT)
        && profile.logs_agents
        && !(is_service || is_health_check || renders)
}

fn posting(profile: &Profile) -> Suspicions {
    let is_a_quarter = |posts: u32| posts >= profile.requests / 4;
    let is_browser = profile.entry.browser.is_known();
    let mut found = Suspicions::empty();
    // An app may well use XML-RPC, and says that it is an app.
    if profile.assets == 0 && (is_browser || profile.signs.contains(Signs::NO_AGENT)) {
        let tries_logins =
            profile.login_posts >= MIN_LOGIN_POSTS && is_a_quarter(profile.login_posts);
        found.set(Suspicions::LOGIN, tries_logins);
        let posts = if is_browser {
            profile.form_posts
        } else {
            profile.login_posts
        };
        found.set(
            Suspicions::LOGIN_WITHOUT_ASSETS,
            posts >= MIN_FORM_POSTS && is_a_quarter(posts),
        );
    }
    found
}

fn scraping(profile: &Profile) -> Suspicions {
    let (pages, urls) = (profile.pages, profile.page_urls.at_least());
    // One that is only ever redirected may be a browser in a loop.
    let is_redirected = profile.successes.saturating_add(profile.errors) < profile.requests / 10;
    if !profile.entry.browser.is_known() || is_redirected {
        return Suspicions::empty();
    }
    let takes_files = profile.requests >= MIN_SCRAPED_FILES
        && profile.urls.at_least() >= MIN_SCRAPED_FILE_URLS
        && profile.logs_referrers
        && pages.max(profile.linked_requests) <= profile.requests / FILES_PER_STRAY_PAGE;
    if takes_files {
        return Suspicions::SCRAPER;
    }
    if profile.assets > pages / PAGES_PER_STRAY_ASSET {
        return Suspicions::empty();
    }
    let slots = profile.active_slots();
    let is_tireless = profile.served_pages >= MIN_TIRELESS_PAGES
        && (slots >= TIRELESS_HOURS * HOUR / SLOT / 2 || pages / slots >= TIRELESS_PAGES_PER_SLOT);
    let is_many = urls >= MIN_SCRAPED_URLS_WITHOUT_BASELINE;
    let follows_no_links =
        profile.logs_referrers && profile.linked_pages <= pages / PAGES_PER_STRAY_LINK;
    // A person may open one search result after another, though not dozens.
    let is_unreferred = follows_no_links && profile.searched_pages <= pages / PAGES_PER_STRAY_LINK;
    let mut found = Suspicions::empty();
    found.set(
        Suspicions::SCRAPER,
        is_many && (is_unreferred || is_tireless),
    );
    found.set(
        Suspicions::SCRAPER_WITHOUT_ASSETS,
        (urls >= MIN_SCRAPED_URLS && is_unreferred) || (is_many && follows_no_links),
    );
    found
}

/// No number of people asks for little else than one URL that is missing.
fn is_stuck_on_an_error(profile: &Profile) -> bool {
    let missing = profile.errors - profile.failures;
    profile.requests >= MIN_SLOW_FLOOD
        && missing > profile.requests / 10 * 9
        && profile.is_repetitive()
}

/// Where people load assets, no number of them asks for so many pages without.
fn has_many_pages_without_assets(profile: &Profile) -> bool {
    profile.pages >= MIN_SLOW_FLOOD && profile.assets <= profile.pages / PAGES_PER_STRAY_ASSET
}

fn flooding(profile: &Profile) -> Suspicions {
    let requests = profile.requests;
    let per_second = requests / profile.active_slots() / SLOT;
    let is_fast = requests >= MIN_FAST_FLOOD && per_second >= 1;
    let is_heavy = requests >= MIN_SLOW_FLOOD;
    let has_no_assets = profile.assets <= requests / PAGES_PER_STRAY_ASSET;
    // The site's own services may be this busy, and are never part of a group.
    let is_service = !profile.entry.browser.is_known() && profile.service_calls > requests / 2;
    let mut found = Suspicions::empty();
    if !is_service && (is_fast || is_heavy) {
        let is_racing = has_no_assets && per_second >= SCRAPER_FLOOD_RATE;
        found.set(Suspicions::FLOOD, profile.is_repetitive() || is_racing);
        found.set(Suspicions::HEAVY, is_heavy || has_no_assets);
    }
    found
}
