//! Adds up each client's requests. The result does not depend on their order.

use bitflags::bitflags;
use bytemuck::{Pod, Zeroable};
use hashbrown::{HashMap, HashSet};

use super::address_day::AddressDay;
use super::single::{self, Suspicions};
use super::table::{RequestRow, SealedClients};
use super::{RequestSigns as Signs, TextKey};
use crate::bots::Browser;
use crate::model::time::{DAY, Day, MINUTE, Timestamp};
use crate::model::{ClientId, HostId, Result, Status};

/// A client's activity is recorded in slots of this length.
pub(super) const SLOT: u32 = 10 * MINUTE;
/// A client with this many requests for one or two URLs is a monitor, a cron job or an open tab.
const MIN_POLLS: u32 = 10;
pub(super) const MAX_POLLED_URLS: u32 = 2;

/// A set that can tell about how many keys it has been given, up to a few hundred.
#[derive(Clone, Copy, Default)]
pub(super) struct KeySketch(u128);

impl KeySketch {
    fn add(&mut self, key: TextKey) {
        self.0 |= 1 << (key.0 % u128::BITS);
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Never more than the true number.
    pub fn at_least(self) -> u32 {
        self.0.count_ones()
    }
}

/// What a client did, in full.
#[derive(Clone)]
pub(super) struct Profile {
    /// Its first page, or else its first request.
    pub entry: RequestRow,
    /// The first page that it was served, and its host. The entry may be a redirect from another.
    first_served: Option<(Timestamp, TextKey, HostId)>,
    /// The pattern of the first form that it posted to.
    pub form: Option<(Timestamp, TextKey)>,
    /// Those of all its requests together.
    pub signs: Signs,
    pub requests: u32,
    pub pages: u32,
    pub served_pages: u32,
    /// Pages that it says it reached by a link.
    pub linked_pages: u32,
    pub searched_pages: u32,
    /// Requests of any kind that name another page as their referrer.
    pub linked_requests: u32,
    /// The least and the greatest key of its pages, which differ if it asked for two.
    page_keys: (TextKey, TextKey),
    has_signed_in: bool,
    /// Assets that it was given, or that a page had sent it for.
    pub assets: u32,
    pub errors: u32,
    pub successes: u32,
    /// Answers that people get too when the site is down or its firewall is wrong.
    pub failures: u32,
    pub injections: u32,
    /// Requests for APIs and the like, and POSTs, that were accepted.
    pub service_calls: u32,
    pub form_posts: u32,
    pub login_posts: u32,
    /// Requests for what it could not have been linked to, and did not get.
    pub failed_probes: u32,
    pub urls: KeySketch,
    pub page_urls: KeySketch,
    pub missing_urls: KeySketch,
    /// Those that were redirected, or missing but linked to from somewhere. They may once have
    /// been pages.
    pub stale_urls: KeySketch,
    pub probe_urls: KeySketch,
    /// Requests by a few bits of their URL's key, which shows whether one URL has most.
    by_url: [u32; 8],
    /// A bit for each [`SLOT`] of the day.
    slots: [u8; (DAY / SLOT / 8) as usize],
    pub logs_agents: bool,
    pub logs_referrers: bool,
}

impl Profile {
    fn new(entry: RequestRow) -> Self {
        Self {
            entry,
            first_served: None,
            form: None,
            signs: Signs::empty(),
            requests: 0,
            pages: 0,
            served_pages: 0,
            linked_pages: 0,
            searched_pages: 0,
            linked_requests: 0,
            page_keys: (TextKey(u32::MAX), TextKey(0)),
            has_signed_in: false,
            assets: 0,
            errors: 0,
            successes: 0,
            failures: 0,
            injections: 0,
            service_calls: 0,
            form_posts: 0,
            login_posts: 0,
            failed_probes: 0,
            urls: KeySketch::default(),
            page_urls: KeySketch::default(),
            missing_urls: KeySketch::default(),
            stale_urls: KeySketch::default(),
            probe_urls: KeySketch::default(),
            by_url: [0; 8],
            slots: Default::default(),
            logs_agents: true,
            logs_referrers: true,
        }
    }

    fn add(&mut self, row: RequestRow, table: &SealedClients) {
        let (signs, url, status) = (row.traits.signs, row.traits.url, row.status);
        let count =
            |counter: &mut u32, is_so: bool| *counter = counter.saturating_add(is_so.into());
        let order = |it: &RequestRow| {
            let is_page = it.traits.signs.contains(Signs::PAGE);
            (
                !is_page,
                it.time,
                it.traits.url,
                it.traits.signs.bits(),
                it.status,
            )
        };
        if order(&row) < order(&self.entry) {
            self.entry = row;
        }
        let logged = table.logged_fields(&row);
        self.logs_agents &= logged.agents && !signs.contains(Signs::AGENT_UNLOGGED);
        self.logs_referrers &= logged.referrers;
        count(&mut self.requests, true);
        count(&mut self.errors, status.is_error());
        count(
            &mut self.failures,
            status.is_error() && !status.is_missing(),
        );
        count(&mut self.successes, status.is_success());
        count(&mut self.injections, signs.contains(Signs::INJECTION));
        count(&mut self.by_url[url.0 as usize >> 29], true);
        self.urls.add(url);
        let slot = row.time.0 % DAY / SLOT;
        self.slots[slot as usize / 8] |= 1 << (slot % 8);

        let is_linked = signs.contains(Signs::FROM_LINK);
        count(&mut self.linked_requests, is_linked);
        if signs.contains(Signs::ASSET) && !signs.contains(Signs::PROBE) {
            // An image in search results says nothing of how its client found a page.
            self.signs |= signs - Signs::FROM_SEARCH - Signs::PREFETCH;
            return count(&mut self.assets, !status.is_error() || is_linked);
        }
        self.signs |= signs;
        let is_post = signs.contains(Signs::POST);
        let is_call = signs.contains(Signs::SERVICE) || is_post;
        let is_accepted = status.is_success() || status == Status::SWITCHING_PROTOCOLS;
        count(&mut self.service_calls, is_call && is_accepted);
        if signs.contains(Signs::PAGE) {
            count(&mut self.pages, true);
            count(&mut self.served_pages, status.is_success());
            if status.is_success() {
                let page = (row.time, url, row.host);
                self.first_served = Some(self.first_served.map_or(page, |first| first.min(page)));
            }
            count(&mut self.linked_pages, is_linked && !is_post);
            count(&mut self.searched_pages, signs.contains(Signs::FROM_SEARCH));
            self.page_urls.add(url);
            self.page_keys = (self.page_keys.0.min(url), self.page_keys.1.max(url));
        }
        // A page's script may post to any URL, and names that page as it does so.
        let is_form = signs.contains(Signs::FORM) || !is_linked;
        if is_post && is_form && signs.contains(Signs::PAGE) && !status.is_missing() {
            count(&mut self.form_posts, true);
            count(&mut self.login_posts, signs.contains(Signs::LOGIN));
            self.has_signed_in |= signs.contains(Signs::LOGIN) && matches!(status.0, 302 | 303);
            let form = (row.time, row.traits.pattern);
            self.form = Some(self.form.map_or(form, |first| first.min(form)));
        }
        let is_referred = signs.intersects(Signs::FROM_LINK | Signs::FROM_SEARCH);
        let is_refused = status.is_error() && !status.is_failure() && !status.is_abandoned();
        if signs.contains(Signs::ATTACK) || (signs.contains(Signs::PROBE) && status.is_missing()) {
            // A code host does link to `.env.example`, and people do search for `<script>`.
            count(
                &mut self.failed_probes,
                !(is_referred && status.is_success()),
            );
            self.probe_urls.add(url);
        }
        if is_refused && !is_referred && !signs.contains(Signs::CONVENTIONAL) {
            self.missing_urls.add(url);
        } else if status.is_redirect() || (is_refused && is_referred) {
            self.stale_urls.add(url);
        }
    }

    pub fn renders_pages(&self) -> bool {
        self.served_pages > 0 && self.assets > 0
    }

    /// Whether it did anything that a scanner does not.
    pub fn may_be_person(&self) -> bool {
        let is_tagged = self.signs.intersects(Signs::PAID_CLICK | Signs::CAMPAIGN);
        self.assets > 0 || is_tagged || (self.served_pages > 1 && self.linked_pages > 0)
    }

    pub fn active_slots(&self) -> u32 {
        self.slots.iter().map(|byte| byte.count_ones()).sum()
    }

    /// Whether most of its requests are for one URL, or a few.
    pub fn is_repetitive(&self) -> bool {
        let most = self.by_url.into_iter().max().unwrap_or(0);
        self.urls.at_least() <= 8 || most / 3 > self.requests / 5
    }

    pub fn day(&self) -> Day {
        Day::utc(self.entry.time)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Behaviour(u32);

bitflags! {
    impl Behaviour: u32 {
        const ASKED_FOR_PAGE = 1;
        const GOT_PAGE = 1 << 1;
        const LOADED_ASSETS = 1 << 2;
        const FOLLOWED_LINK = 1 << 3;
        /// It went from one page to another.
        const NAVIGATED = 1 << 4;
        /// It came by an ad or a campaign's link.
        const TAGGED = 1 << 5;
        const PAID_CLICK = 1 << 6;
        const FROM_SEARCH = 1 << 7;
        /// The same address and user agent loaded a page and its assets on another day.
        const RETURNING = 1 << 8;
        const POLLS = 1 << 9;
        const POSTED_FORM = 1 << 10;
        const POSTED_LOGIN = 1 << 11;
        /// Its address is a proxy's, so it may be any number of people.
        const RELAYED = 1 << 12;
        const PRIVATE = 1 << 13;
        const OLD_BROWSER = 1 << 14;
        /// It got no page, because the server failed or turned it away.
        const ONLY_FAILURES = 1 << 15;
        /// A login answered it with a redirect, as most do on success.
        const SIGNED_IN = 1 << 16;
    }
}

/// What a client did, in brief. The URL, pattern and time are those of its first page, and the
/// host is that of the first that it was served.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Client {
    pub id: ClientId,
    pub agent: u32,
    pub network: u32,
    pub wide_network: u32,
    pub url: TextKey,
    pub pattern: TextKey,
    /// The pattern of the first form that it posted to, if it did.
    pub form: TextKey,
    pub time: Timestamp,
    pub requests: u32,
    pub behaviour: Behaviour,
    pub browser: Browser,
    pub host: HostId,
    pub suspicions: Suspicions,
    padding: [u16; 3],
}

impl Client {
    pub fn day(&self) -> Day {
        Day::utc(self.time)
    }

    pub fn did(&self, any_of: Behaviour) -> bool {
        self.behaviour.intersects(any_of)
    }

    /// Whether it behaved as a browser with a person at it does.
    pub fn renders_pages(&self) -> bool {
        (self.behaviour).contains(Behaviour::GOT_PAGE | Behaviour::LOADED_ASSETS)
    }

    /// Whether nothing says where it came from.
    pub fn is_direct(&self) -> bool {
        !self.did(Behaviour::FROM_SEARCH | Behaviour::TAGGED)
            && (self.did(Behaviour::NAVIGATED) || !self.did(Behaviour::FOLLOWED_LINK))
    }

    pub fn shows_life(&self) -> bool {
        self.did(Behaviour::LOADED_ASSETS | Behaviour::FOLLOWED_LINK | Behaviour::TAGGED)
    }

    fn new(id: ClientId, profile: &Profile, address: &AddressDay, is_returning: bool) -> Self {
        let mut behaviour = Behaviour::empty();
        let (entry, signs) = (&profile.entry, profile.signs);
        let is_polling =
            profile.requests >= MIN_POLLS && profile.urls.at_least() <= MAX_POLLED_URLS;
        for (flag, is_so) in [
            (Behaviour::ASKED_FOR_PAGE, profile.pages > 0),
            (Behaviour::GOT_PAGE, profile.served_pages > 0),
            (Behaviour::LOADED_ASSETS, profile.assets > 0),
            (Behaviour::FOLLOWED_LINK, profile.linked_pages > 0),
            (
                Behaviour::NAVIGATED,
                profile.linked_pages > 0 && profile.page_keys.0 < profile.page_keys.1,
            ),
            (
                Behaviour::TAGGED,
                signs.intersects(Signs::PAID_CLICK | Signs::CAMPAIGN),
            ),
            (Behaviour::PAID_CLICK, signs.contains(Signs::PAID_CLICK)),
            (Behaviour::FROM_SEARCH, signs.contains(Signs::FROM_SEARCH)),
            (Behaviour::POLLS, is_polling),
            (Behaviour::SIGNED_IN, profile.has_signed_in),
            (Behaviour::RETURNING, is_returning),
            (Behaviour::RELAYED, address.is_proxy()),
            (
                Behaviour::ONLY_FAILURES,
                profile.failures > 0 && profile.served_pages == 0,
            ),
            (Behaviour::POSTED_FORM, profile.form_posts > 0),
            (Behaviour::POSTED_LOGIN, profile.login_posts > 0),
            (Behaviour::PRIVATE, signs.contains(Signs::PRIVATE)),
            (
                Behaviour::OLD_BROWSER,
                entry.browser.is_old_on(profile.day()),
            ),
        ] {
            behaviour.set(flag, is_so);
        }
        Self {
            id,
            agent: entry.traits.agent,
            network: entry.traits.network,
            wide_network: entry.traits.wide_network,
            url: entry.traits.url,
            pattern: entry.traits.pattern,
            form: profile.form.map(|(_, form)| form).unwrap_or_default(),
            time: entry.time,
            requests: profile.requests,
            browser: entry.browser,
            host: profile.first_served.map_or(entry.host, |(.., host)| host),
            padding: [0; 3],
            behaviour,
            suspicions: single::suspicions(profile, behaviour, address),
        }
    }
}

/// Returns the clients of a shard, in no order.
pub(super) fn clients_of(table: &SealedClients, shard: usize) -> Result<Vec<Client>> {
    // A profile is large, so the map holds only its position.
    let (mut positions, mut profiles) = (HashMap::<ClientId, usize>::new(), Vec::new());
    table.for_each_row(shard, |row| {
        let position = positions.entry(row.client_id()).or_insert_with(|| {
            profiles.push(Profile::new(row));
            profiles.len() - 1
        });
        profiles[*position].add(row, table);
    })?;

    let mut addresses = HashMap::<(u64, Day), AddressDay>::with_capacity(profiles.len());
    let mut rendering = HashSet::with_capacity(profiles.len());
    for profile in &profiles {
        let traits = &profile.entry.traits;
        let address = addresses.entry((traits.address, profile.day()));
        address.or_default().add(profile);
        rendering.extend(
            profile
                .renders_pages()
                .then_some((traits.address, traits.agent)),
        );
    }
    let client = |profile: &Profile| {
        let traits = &profile.entry.traits;
        let is_returning = rendering.contains(&(traits.address, traits.agent));
        Client::new(
            profile.entry.client_id(),
            profile,
            &addresses[&(traits.address, profile.day())],
            is_returning,
        )
    };
    Ok(profiles.iter().map(client).collect())
}
