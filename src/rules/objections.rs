//! The reasons not to block an address or a network.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use ipnetwork::IpNetwork;

use super::impostors::{self, IndirectAddresses};
use super::sees_people;
use super::syntax::AddressView;
use crate::model::time::{Day, Timestamp};
use crate::model::{GroupKind, Result, Sender, Verdict};
use crate::scan::{ReplayedHit, ScanResult};
use crate::verify::{HiddenCause, Verifier, is_single_address};

/// No rule is written for anything wider, which is a whole provider or more.
const WIDEST_V4: u8 = 16;
const WIDEST_V6: u8 = 32;
/// A network is searched for crawlers' and CDNs' ranges at 2^16 points: every address of IPv4.
const SEARCHED_BITS: u8 = 16;
/// So many addresses of people show that a site has no proxy in front of it.
const MIN_DIRECT_PEOPLE: usize = 20;
const SAMPLED_PEOPLE: usize = 10_000;

pub(super) struct Objection {
    /// Words that follow "3 addresses".
    pub brief: &'static str,
    /// Whole sentences about the address or network.
    pub text: String,
}

/// What a log shows in favour of some of its addresses.
pub(super) struct Objections<'a> {
    scanned: &'a ScanResult,
    seen: BTreeSet<IpAddr>,
    hidden: BTreeMap<IpAddr, HiddenCause>,
    /// The surest claim of each.
    crawlers: BTreeMap<IpAddr, PossibleCrawler<'a>>,
    indirect: IndirectAddresses,
}

/// A bot that an address may really be. Verified ones sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PossibleCrawler<'a> {
    is_doubtful: bool,
    bot: &'a str,
}

/// Returns why a network is too wide to block, whatever is in it.
pub(super) fn too_wide(network: IpNetwork) -> Option<String> {
    let widest = match network {
        IpNetwork::V4(_) => WIDEST_V4,
        IpNetwork::V6(_) => WIDEST_V6,
    };
    (network.prefix() < widest).then(|| format!(
        "A network wider than /{widest} holds too many strangers. Find its busy parts with `botlog top --by network`."
    ))
}

/// Counts the requests from each `wanted` address that the filters left out. If they left out any,
/// it reads the log again.
pub(super) fn left_out(
    scanned: &ScanResult,
    wanted: impl Fn(IpAddr) -> bool + Sync,
) -> Result<BTreeMap<IpAddr, u64>> {
    let mut requests = BTreeMap::new();
    if scanned.input.files.iter().any(|it| it.lines.filtered > 0) {
        scanned.replay_unfiltered(|seen| {
            if let Some(address) = seen.client.filter(|it| !seen.is_counted && wanted(*it)) {
                *requests.entry(address).or_default() += 1;
            }
        })?;
    }
    Ok(requests)
}

impl<'a> Objections<'a> {
    /// Reads the log again. `seen` has the log's addresses in all the networks to be asked about.
    pub fn gather(
        scanned: &'a ScanResult,
        seen: BTreeSet<IpAddr>,
        view: AddressView,
    ) -> Result<Self> {
        let mut crawlers = BTreeMap::new();
        for (key, judgement) in &scanned.claims.judged {
            let bot = scanned.crawl.bot(key.bot);
            let verdict = judgement.as_ref().map(|judgement| judgement.verdict);
            let may_be_real = impostors::may_be_genuine(bot, judgement.as_ref());
            if let Some(address) = key.address.filter(|_| may_be_real) {
                let claim = PossibleCrawler {
                    is_doubtful: verdict != Some(Verdict::Verified),
                    bot: &bot.name,
                };
                let surest = crawlers.entry(address).or_insert(claim);
                *surest = claim.min(*surest);
            }
        }
        let mut hidden = scanned.hidden_among(&seen)?;
        let mut indirect = impostors::indirect_addresses(scanned, &seen, view)?;
        let shared = &mut indirect.shared;
        let is_guess = |cause: &HiddenCause| *cause == HiddenCause::ProbableProxy;
        let guessed = hidden.iter().filter(|it| is_guess(it.1)).map(|it| it.0);
        let guessed = BTreeSet::from_iter(guessed.chain(&*shared).copied());
        if sees_people(scanned) && !guessed.is_empty() {
            let attackers = mere_attackers(scanned, guessed)?;
            hidden.retain(|address, cause| !(is_guess(cause) && attackers.contains(address)));
            shared.retain(|address| !attackers.contains(address));
        }
        Ok(Self {
            scanned,
            hidden,
            indirect,
            crawlers,
            seen,
        })
    }

    /// Returns the first reason not to block the network, which must not be [`too_wide`].
    pub fn against(
        &self,
        network: IpNetwork,
        has_prefetch_proxy: bool,
        verifier: &mut Verifier,
    ) -> Option<Objection> {
        let prefetch = || {
            has_prefetch_proxy.then(|| Objection {
                brief: "of Chrome's prefetch proxy",
                text:
                    "Chrome's prefetch proxy comes from here. It fetches search results for people."
                        .into(),
            })
        };
        (self.hidden(network))
            .or_else(|| self.real_crawler(network))
            .or_else(prefetch)
            .or_else(|| self.listed(network, verifier))
            .or_else(|| self.shared(network))
    }

    fn hidden(&self, network: IpNetwork) -> Option<Objection> {
        let (address, cause) = self.hidden.range(span(network)).next()?;
        let harm = match cause {
            HiddenCause::Masked => {
                "It stands for many clients, and a rule would match none of them"
            }
            HiddenCause::ProbableProxy => {
                "Several browsers or operators' bots come from it. If you block it by hand, first check that it is not your own proxy, or an office's or a carrier's"
            }
            _ => {
                "Blocking it would shut out everyone who comes through it. Have the server log the client's own address (nginx's set_real_ip_from, Apache's mod_remoteip), and block that"
            }
        };
        Some(Objection {
            brief: match cause {
                HiddenCause::Masked => "that the log masks",
                HiddenCause::ProbableProxy => {
                    "that several browsers or bots share, as they do a proxy's"
                }
                _ => {
                    "of a proxy, a CDN or a private network: have the server log the client's own (nginx's set_real_ip_from, Apache's mod_remoteip)"
                }
            },
            text: format!("{} {cause}. {harm}.", subject(network, *address)),
        })
    }

    fn real_crawler(&self, network: IpNetwork) -> Option<Objection> {
        let inside = self.crawlers.range(span(network));
        let (address, claim) = inside.min_by_key(|(_, claim)| claim.is_doubtful)?;
        let bot = claim.bot;
        let subject = subject(network, *address);
        let name = shlex::try_quote(bot).unwrap_or_default();
        Some(Objection {
            brief: "that a real crawler uses, or may use",
            text: match claim.is_doubtful {
                true => format!(
                    "{subject} an address that may be the real {bot}'s: its claim is not refuted. `botlog verify {address} --as {name}` checks it again."
                ),
                false => format!(
                    "{subject} a verified address of {bot}. To keep that bot out, use `botlog rules --block {name}`."
                ),
            },
        })
    }

    /// Looks for a CDN's, a proxy's or a crawler operator's address, whether in the log or not.
    fn listed(&self, network: IpNetwork, verifier: &mut Verifier) -> Option<Objection> {
        let days = [Timestamp::now(), self.scanned.crawl.span.last].map(|it| Day::utc(it).date());
        let seen = self.seen.range(span(network)).copied();
        seen.chain(spread_over(network)).find_map(|address| {
            let what = match verifier.proxies().hides(address) {
                Some(cause) => cause.to_string(),
                None if (days.iter()).any(|day| verifier.belongs_to_any(address, *day)) => {
                    "an address that a real crawler's operator lists as its own".into()
                }
                None => return None,
            };
            Some(Objection {
                brief: "that a real crawler's operator or a CDN lists as its own",
                text: format!("{} {what}.", subject(network, address)),
            })
        })
    }

    fn shared(&self, network: IpNetwork) -> Option<Objection> {
        let reasons = self.indirect.with_reasons();
        reasons.into_iter().find_map(|(addresses, why)| {
            let address = addresses.range(span(network)).next()?;
            Some(Objection {
                brief: why,
                text: format!("{} an address {why}.", subject(network, *address)),
            })
        })
    }
}

/// Reads the log again, and returns those of the supposed proxies that only scan, scrape or try
/// logins. Such a client changes its user agent, and so looks like many. It is no proxy of the site's
/// if the site's people come directly.
fn mere_attackers(
    scanned: &ScanResult,
    mut supposed: BTreeSet<IpAddr>,
) -> Result<BTreeSet<IpAddr>> {
    let (mut attackers, mut people) = (BTreeSet::new(), BTreeSet::new());
    scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
        let Some(address) = replayed.client else {
            return Ok(());
        };
        match replayed.hit.sender {
            Sender::Automated(id) => match scanned.crawl.clients.group(id).kind {
                GroupKind::Scanner | GroupKind::Scraper | GroupKind::Login => {
                    attackers.extend(supposed.get(&address));
                }
                GroupKind::NoAgent => {}
                _ => _ = supposed.remove(&address),
            },
            Sender::Bot(it)
                if it.verdict == Verdict::Spoofed
                    || scanned.crawl.bot(it.bot).is_run_by_anyone() => {}
            Sender::Bot(_) => _ = supposed.remove(&address),
            Sender::Visitor(_) | Sender::Person => {
                supposed.remove(&address);
                if replayed.url.is_asset() && people.len() < SAMPLED_PEOPLE {
                    people.insert(address);
                }
            }
        }
        Ok(())
    })?;
    let relayed = scanned.hidden_among(&people)?.len();
    let is_direct = people.len() >= MIN_DIRECT_PEOPLE && 10 * relayed <= people.len();
    attackers.retain(|address| is_direct && supposed.contains(address));
    Ok(attackers)
}

/// A network's first and last address.
pub(super) fn span(network: IpNetwork) -> RangeInclusive<IpAddr> {
    network.network()..=network.broadcast()
}

/// The start of a sentence about one of the network's addresses.
pub(super) fn subject(network: IpNetwork, address: IpAddr) -> String {
    if is_single_address(network) {
        "This is".into()
    } else {
        format!("This network holds {address},")
    }
}

/// Evenly spaced addresses of a network.
fn spread_over(network: IpNetwork) -> impl Iterator<Item = IpAddr> {
    let host_bits = IpNetwork::from(network.ip()).prefix() - network.prefix();
    let step_bits = host_bits.saturating_sub(SEARCHED_BITS);
    (0..1u32 << (host_bits - step_bits)).map(move |step| match network.network() {
        IpAddr::V4(four) => Ipv4Addr::from_bits(four.to_bits() | step << step_bits).into(),
        IpAddr::V6(six) => {
            Ipv6Addr::from_bits(six.to_bits() | u128::from(step) << step_bits).into()
        }
    })
}
