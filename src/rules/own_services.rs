//! Finds the clients that a site depends on, by what they are and by what they were served.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::Serialize;

use super::callers::{Caller, CallerLog};
use crate::bots::{Bot, Obedience};
use crate::model::{BotId, Purpose, Result, Verdict};
use crate::scan::{ReplayedHit, ScanResult};
use crate::verify::parse_address;

/// A service with more addresses than this is spared by its name.
const MAX_ADDRESSES: usize = 16;
const MIN_API_CALLS: u64 = 3;
/// This many calls are an app's even among the scanners that use the same library.
const MANY_API_CALLS: u64 = 20;
const MIN_POLLS: u64 = 20;
/// Polls that are steady even if the log has only one day.
const MANY_POLLS: u64 = 100;
/// More requests than this in a minute are a flood, and no job or check.
const MAX_POLL_PACE: u64 = 120;

/// Why a client is taken for one of the site's own. The surest reasons come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ServiceKind {
    Validation,
    SelfCall,
    Webhook,
    Local,
    Monitor,
    Integration,
    ApiClient,
    Poller,
}

impl ServiceKind {
    /// Words that follow "which".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Validation => "validates the site's certificates",
            Self::SelfCall => "runs the site's scheduled jobs",
            Self::Webhook => "delivers webhooks or payment notices",
            Self::Local => "calls from the server itself or a private network",
            Self::Monitor => "monitors the site",
            Self::Integration => "is a service that sites rely on, and no crawler",
            Self::ApiClient => "is served as an app or an API client",
            Self::Poller => {
                "is served the same few URLs again and again, as a cron job or a check is"
            }
        }
    }

    /// Whether a scraper could give the same impression.
    pub fn is_guess(self) -> bool {
        self >= Self::ApiClient
    }
}

/// A bot that is one of the site's services, or is so from some addresses.
pub(super) struct OwnService {
    pub kind: ServiceKind,
    pub requests: u64,
    /// Empty if only its name tells it.
    pub peers: BTreeSet<IpAddr>,
    /// Some of its user agents.
    pub agents: BTreeSet<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct OwnServices {
    pub bots: BTreeMap<BotId, OwnService>,
    /// The clients' addresses that some service calls from.
    pub addresses: BTreeMap<IpAddr, ServiceKind>,
    /// A private address that passes on others' requests without saying whose they are.
    pub blind_proxy: Option<IpAddr>,
}

/// Whether the catalogue lists it as something that calls a site on its owner's behalf, as a
/// certificate authority, a payment provider or the site's own software does.
pub(super) fn is_integration(bot: &Bot) -> bool {
    bot.purpose == Purpose::Other && bot.obedience == Obedience::Exempt
}

impl OwnServices {
    /// Reads the log again.
    pub fn find(scanned: &ScanResult) -> Result<Self> {
        let log = CallerLog::read(scanned)?;
        let mut services = Self {
            blind_proxy: log.blind_proxy(),
            ..Self::default()
        };
        let callers = Vec::from_iter(&log.callers);
        for callers in callers.chunk_by(|(a, _), (b, _)| a.bot == b.bot) {
            let id = callers[0].0.bot;
            let bot = id.map(|id| scanned.crawl.bot(id));
            let (mut whole, mut by_address) = (Caller::default(), Vec::new());
            let mut kinds = BTreeSet::new();
            for &(key, caller) in callers {
                whole.merge(caller);
                let is_local = key.address.is_some_and(|it| log.is_own_call(it, caller));
                let is_shared = key.address.is_none_or(|it| log.is_proxy(it));
                let kind = by_behaviour(bot, caller, is_shared)
                    .into_iter()
                    .chain(is_local.then_some(ServiceKind::Local));
                let kind = kind
                    .chain(is_poller(caller).then_some(ServiceKind::Poller))
                    .min();
                let Some(kind) = kind else { continue };
                let direct = key
                    .address
                    .filter(|it| caller.is_direct() && !log.is_proxy(*it));
                if let Some(address) = key.address {
                    let known = services.addresses.entry(address).or_insert(kind);
                    *known = kind.min(*known);
                }
                match direct {
                    // Only what runs in one place can be told by its address.
                    Some(address)
                        if is_local
                            || matches!(kind, ServiceKind::SelfCall | ServiceKind::Poller) =>
                    {
                        by_address.push((address, kind, caller.requests));
                    }
                    // Validation is spared by its path.
                    _ if kind == ServiceKind::Validation && !bot.is_some_and(is_integration) => {}
                    _ => kinds.extend([kind]),
                }
            }
            let Some((id, bot)) = id.zip(bot) else {
                continue;
            };
            // Spared by its name, a flood that is spread over many addresses would go free.
            if by_address.len() > MAX_ADDRESSES && whole.pace() > MAX_POLL_PACE {
                by_address.retain(|(_, kind, _)| *kind != ServiceKind::Poller);
            }
            // An app's calls come from many addresses, a few from each.
            let addressed: u64 = by_address.iter().map(|(.., requests)| requests).sum();
            if addressed < whole.requests && whole.api_calls > addressed && uses_api(bot, &whole) {
                kinds.insert(ServiceKind::ApiClient);
            }
            kinds.extend(by_name(bot, &whole));
            let is_by_name = !kinds.is_empty() || by_address.len() > MAX_ADDRESSES;
            kinds.extend(by_address.iter().map(|(_, kind, _)| *kind));
            let peers = by_address.iter().map(|(address, ..)| *address);
            let service = kinds.first().map(|&kind| OwnService {
                kind,
                requests: if is_by_name {
                    whole.requests
                } else {
                    addressed
                },
                peers: peers.filter(|_| !is_by_name).collect(),
                agents: whole.agents,
            });
            services.bots.extend(service.map(|service| (id, service)));
        }
        Ok(services)
    }

    /// Whether one of the services made this request.
    pub fn made(&self, replayed: &ReplayedHit<'_>) -> bool {
        let sender = replayed.hit.sender.bot();
        let sender = sender.filter(|it| it.verdict != Verdict::Spoofed);
        let service = sender.and_then(|it| self.bots.get(&it.bot));
        service.is_some_and(|service| {
            let peer = || parse_address(&replayed.request.peer);
            service.peers.is_empty() || peer().is_some_and(|peer| service.peers.contains(&peer))
        })
    }
}

/// `is_shared` says that the caller's address is a proxy's, and so may stand for several.
fn by_behaviour(bot: Option<&Bot>, caller: &Caller, is_shared: bool) -> Option<ServiceKind> {
    let is_api_client = bot.is_some_and(|bot| uses_api(bot, caller));
    // An app may post payments too, among much else.
    let is_app = is_api_client && 2 * caller.webhooks < caller.api_calls;
    // One such request among a scraper's hundreds makes it no service.
    let is_usual = |calls: u64| calls > 0 && (is_shared || 100 * calls >= caller.requests);
    let kinds = [
        is_usual(caller.validations).then_some(ServiceKind::Validation),
        is_usual(caller.self_calls).then_some(ServiceKind::SelfCall),
        (is_usual(caller.webhooks) && !is_app).then_some(ServiceKind::Webhook),
        bot.and_then(|bot| by_name(bot, caller)),
        is_api_client.then_some(ServiceKind::ApiClient),
    ];
    kinds.into_iter().flatten().next()
}

fn by_name(bot: &Bot, caller: &Caller) -> Option<ServiceKind> {
    match bot.purpose {
        _ if caller.answered == 0 => None,
        Purpose::Monitor => Some(ServiceKind::Monitor),
        _ => is_integration(bot).then_some(ServiceKind::Integration),
    }
}

fn uses_api(bot: &Bot, caller: &Caller) -> bool {
    let is_main_work = caller.api_calls >= MIN_API_CALLS && 2 * caller.api_calls >= caller.requests;
    if bot.purpose == Purpose::Tool {
        let is_steady = caller.api_days.len() > 1 || 10 * caller.api_calls >= caller.requests;
        is_main_work || (caller.api_calls >= MANY_API_CALLS && is_steady)
    } else {
        is_main_work && !caller.reads_robots_txt
    }
}

fn is_poller(caller: &Caller) -> bool {
    caller.has_few_urls()
        && caller.pace() <= MAX_POLL_PACE
        && !caller.reads_robots_txt
        && 10 * caller.answered >= 9 * caller.requests
        && (caller.answered >= MANY_POLLS
            || (caller.answered >= MIN_POLLS && caller.days.len() > 1))
}
