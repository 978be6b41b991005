//! Finds the clients that a site depends on, by what they are and by what they were served.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::Serialize;

use super::callers::{Caller, CallerLog};
use crate::bots::{Bot, Obedience};
use crate::model::{BotId, Purpose, Result, Verdict, parse_address};
use crate::scan::{ReplayedHit, ScanResult};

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

/// One address that a service calls from, and by which a rule can spare it.
struct ServiceAddress {
    address: IpAddr,
    kind: ServiceKind,
    requests: u64,
}

/// What all the callers with one bot's name show.
#[derive(Default)]
struct ServiceEvidence {
    whole: Caller,
    by_address: Vec<ServiceAddress>,
    /// The reasons that hold for the name, whatever the address.
    kinds: BTreeSet<ServiceKind>,
}

impl ServiceEvidence {
    /// Returns why this caller is taken for a service, if it is.
    fn add(
        &mut self,
        bot: Option<&Bot>,
        address: Option<IpAddr>,
        caller: &Caller,
        log: &CallerLog,
    ) -> Option<ServiceKind> {
        self.whole.merge(caller);
        let is_local = address.is_some_and(|it| log.is_own_call(it, caller));
        let is_shared = address.is_none_or(|it| log.is_proxy(it));
        let kinds = [
            by_behaviour(bot, caller, is_shared),
            is_local.then_some(ServiceKind::Local),
            is_poller(caller).then_some(ServiceKind::Poller),
        ];
        let kind = kinds.into_iter().flatten().min()?;
        let runs_in_one_place =
            is_local || matches!(kind, ServiceKind::SelfCall | ServiceKind::Poller);
        match address.filter(|_| caller.is_direct() && !is_shared) {
            // Only what runs in one place can be told by its address.
            Some(address) if runs_in_one_place => self.by_address.push(ServiceAddress {
                address,
                kind,
                requests: caller.requests,
            }),
            // Validation is spared by its path.
            _ if kind == ServiceKind::Validation && !bot.is_some_and(is_integration) => {}
            _ => self.kinds.extend([kind]),
        }
        Some(kind)
    }

    /// Decides whether the bot is a service, and whether its name or its addresses tell it.
    fn into_service(self, bot: &Bot) -> Option<OwnService> {
        let Self {
            whole,
            mut by_address,
            mut kinds,
        } = self;
        // Spared by its name, a flood that is spread over many addresses would go free.
        if by_address.len() > MAX_ADDRESSES && whole.pace() > MAX_POLL_PACE {
            by_address.retain(|it| it.kind != ServiceKind::Poller);
        }
        // An app's calls come from many addresses, a few from each.
        let addressed: u64 = by_address.iter().map(|it| it.requests).sum();
        if addressed < whole.requests && whole.api_calls > addressed && uses_api(bot, &whole) {
            kinds.insert(ServiceKind::ApiClient);
        }
        kinds.extend(by_name(bot, &whole));
        let is_by_name = !kinds.is_empty() || by_address.len() > MAX_ADDRESSES;
        kinds.extend(by_address.iter().map(|it| it.kind));
        let (requests, peers) = match is_by_name {
            true => (whole.requests, BTreeSet::new()),
            false => (addressed, by_address.iter().map(|it| it.address).collect()),
        };
        Some(OwnService {
            kind: *kinds.first()?,
            requests,
            peers,
            agents: whole.agents,
        })
    }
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
            let mut evidence = ServiceEvidence::default();
            for &(key, caller) in callers {
                let kind = evidence.add(bot, key.address, caller, &log);
                if let Some((address, kind)) = key.address.zip(kind) {
                    let known = services.addresses.entry(address).or_insert(kind);
                    *known = kind.min(*known);
                }
            }
            let service = bot.and_then(|bot| evidence.into_service(bot));
            services.bots.extend(id.zip(service));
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
