//! What each client that is no crawler did, as evidence of whether it is one of the site's own.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use xxhash_rust::xxh3::xxh3_64;

use crate::bots::{Bot, Obedience};
use crate::model::is_local;
use crate::model::time::{Day, MINUTE};
use crate::model::{BotId, Purpose, Result, Verdict, parse_address};
use crate::scan::{ReplayedHit, ScanResult};

const MAX_POLLED_URLS: usize = 4;
const KEPT_AGENTS: usize = 16;
const KEPT_DAYS: usize = 2;
const KEPT_MINUTES: usize = 30;
/// A private address from which this many browsers come is a proxy's.
const PROXY_BROWSERS: usize = 5;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CallerKey {
    /// `None` for a program that names no bot.
    pub bot: Option<BotId>,
    pub address: Option<IpAddr>,
}

#[derive(Default)]
pub(super) struct Caller {
    pub requests: u64,
    /// Those that got no error.
    pub answered: u64,
    pub validations: u64,
    pub self_calls: u64,
    pub webhooks: u64,
    /// Requests that an endpoint for programs served, and accepted POSTs.
    pub api_calls: u64,
    pub reads_robots_txt: bool,
    /// These sets keep only their first few members.
    pub days: BTreeSet<Day>,
    pub api_days: BTreeSet<Day>,
    pub agents: BTreeSet<Vec<u8>>,
    paths: BTreeSet<u64>,
    /// The requests in each of its first active minutes.
    minutes: BTreeMap<u32, u64>,
    /// Requests whose address is known only from X-Forwarded-For.
    forwarded: u64,
}

fn add_up_to<T: Ord>(set: &mut BTreeSet<T>, more: impl IntoIterator<Item = T>, most: usize) {
    set.extend(more);
    while set.len() > most {
        set.pop_last();
    }
}

impl Caller {
    fn add(&mut self, replayed: &ReplayedHit<'_>, peer: Option<IpAddr>) {
        let (url, request) = (replayed.url, replayed.request);
        let day = Day::utc(request.time);
        self.requests += 1;
        self.answered += u64::from(!request.status.is_error() && !url.is_attack());
        self.forwarded += u64::from(peer != replayed.client);
        self.validations += u64::from(url.is_validation());
        self.reads_robots_txt |= url.is_robots_txt();
        add_up_to(&mut self.days, [day], KEPT_DAYS);
        self.add_to_minute(request.time.0 / MINUTE, 1);
        // A query often holds the time, but may also choose the page.
        let page = if url.is_service() { url.path } else { url.text };
        add_up_to(
            &mut self.paths,
            [xxh3_64(page.as_bytes())],
            MAX_POLLED_URLS + 1,
        );
        if !self.agents.contains(&*request.agent) {
            add_up_to(&mut self.agents, [request.agent.to_vec()], KEPT_AGENTS);
        }
        let is_served = request.status.is_success() || request.status.0 == 101;
        if !is_served || url.is_attack() || url.has_injection() {
            return;
        }
        self.self_calls += u64::from(url.is_self_call());
        self.webhooks += u64::from(request.is_post() && url.is_webhook());
        // Scanners post to the home page and to forms, which answer 200 to anything.
        let is_accepted = request.is_post() && url.path != "/" && !url.is_form();
        if (is_accepted || url.is_service()) && !url.is_probe() && !url.is_conventional() {
            self.api_calls += 1;
            add_up_to(&mut self.api_days, [day], KEPT_DAYS);
        }
    }

    fn add_to_minute(&mut self, minute: u32, requests: u64) {
        *self.minutes.entry(minute).or_default() += requests;
        if self.minutes.len() > KEPT_MINUTES {
            self.minutes.pop_last();
        }
    }

    /// Its requests in an average one of its first active minutes.
    pub fn pace(&self) -> u64 {
        self.minutes.values().sum::<u64>() / self.minutes.len().max(1) as u64
    }

    pub fn merge(&mut self, other: &Self) {
        (other.minutes.iter())
            .for_each(|(minute, requests)| self.add_to_minute(*minute, *requests));
        self.requests += other.requests;
        self.answered += other.answered;
        self.validations += other.validations;
        self.self_calls += other.self_calls;
        self.webhooks += other.webhooks;
        self.api_calls += other.api_calls;
        self.forwarded += other.forwarded;
        self.reads_robots_txt |= other.reads_robots_txt;
        add_up_to(&mut self.days, other.days.iter().copied(), KEPT_DAYS);
        add_up_to(
            &mut self.api_days,
            other.api_days.iter().copied(),
            KEPT_DAYS,
        );
        add_up_to(&mut self.agents, other.agents.iter().cloned(), KEPT_AGENTS);
        add_up_to(
            &mut self.paths,
            other.paths.iter().copied(),
            MAX_POLLED_URLS + 1,
        );
    }

    /// Whether the server sees its address.
    pub fn is_direct(&self) -> bool {
        self.forwarded == 0
    }

    pub fn has_few_urls(&self) -> bool {
        self.paths.len() <= MAX_POLLED_URLS
    }
}

/// A loopback or private address that connected to the server.
#[derive(Default)]
struct LocalPeer {
    forwards: bool,
    /// Whether requests that come from outside arrived from it without their own address.
    has_crawlers: bool,
    browsers: BTreeSet<u64>,
}

#[derive(Default)]
pub(super) struct CallerLog {
    pub callers: BTreeMap<CallerKey, Caller>,
    local_peers: BTreeMap<IpAddr, LocalPeer>,
    has_public_clients: bool,
}

/// Whether a site's owner could be running it, or have asked for it.
fn may_be_own(bot: &Bot) -> bool {
    match bot.purpose {
        Purpose::Tool | Purpose::Monitor => true,
        Purpose::Other => bot.operator.is_empty() || bot.obedience == Obedience::Exempt,
        _ => false,
    }
}

impl CallerLog {
    pub fn read(scanned: &ScanResult) -> Result<Self> {
        let mut log = Self::default();
        scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
            log.add(scanned, replayed);
            Ok(())
        })?;
        Ok(log)
    }

    fn add(&mut self, scanned: &ScanResult, replayed: &ReplayedHit<'_>) {
        let (url, request, sender) = (replayed.url, replayed.request, replayed.hit.sender.bot());
        let bot = sender.map(|it| scanned.crawl.bot(it.bot));
        let (peer, is_browser) = (
            parse_address(&request.peer),
            request.agent.starts_with(b"Mozilla/"),
        );
        let is_from_inside = replayed.client.is_some_and(is_local);
        self.has_public_clients |= replayed.client.is_some() && !is_from_inside;
        if let Some(peer) = peer.filter(|peer| is_local(*peer)) {
            let local = self.local_peers.entry(peer).or_default();
            if replayed.client != Some(peer) {
                local.forwards = true;
            } else if let Some(bot) = bot {
                local.has_crawlers |= bot.method.is_some() && !may_be_own(bot);
            } else if is_browser {
                add_up_to(
                    &mut local.browsers,
                    [xxh3_64(&request.agent)],
                    PROXY_BROWSERS,
                );
            }
        }
        let is_wanted = match bot {
            Some(bot) => may_be_own(bot) || is_from_inside,
            None => !is_browser && (url.is_validation() || (request.is_post() && url.is_webhook())),
        };
        // One false claim refutes all that an address makes, but not what it was served.
        let is_believed = sender.is_none_or(|it| it.verdict != Verdict::Spoofed)
            || (url.is_self_call() && request.is_post() && request.status.is_success());
        if is_wanted && is_believed {
            let key = CallerKey {
                bot: sender.map(|it| it.bot),
                address: replayed.client,
            };
            self.callers.entry(key).or_default().add(replayed, peer);
        }
    }

    /// Whether strangers' requests come from this private address, with nothing to tell them by.
    fn is_blind(&self, peer: &LocalPeer) -> bool {
        peer.has_crawlers || peer.browsers.len() >= PROXY_BROWSERS || !self.has_public_clients
    }

    pub fn blind_proxy(&self) -> Option<IpAddr> {
        let blind = self
            .local_peers
            .iter()
            .find(|(_, peer)| self.is_blind(peer));
        blind.map(|(address, _)| *address)
    }

    /// Whether it is a private address that a rule cannot spare without sparing strangers.
    pub fn is_proxy(&self, address: IpAddr) -> bool {
        (self.local_peers.get(&address)).is_some_and(|peer| peer.forwards || self.is_blind(peer))
    }

    /// Whether the caller runs on the server or in its network. A proxy that names its clients
    /// names none for such a call.
    pub fn is_own_call(&self, address: IpAddr, caller: &Caller) -> bool {
        let peer = self.local_peers.get(&address);
        is_local(address) && (!caller.is_direct() || peer.is_none_or(|peer| !self.is_blind(peer)))
    }
}
