//! How to block one address or network, or why not to.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnetwork::IpNetwork;

use super::own_services::OwnServices;
use super::{OwnServicePolicy, apache, caddy, impostors, nftables, nginx};
use crate::model::time::{Day, Timestamp};
use crate::model::{GroupKind, Result, Verdict};
use crate::report::{BlockAdvice, BlockRule, ClientProfile};
use crate::scan::ScanResult;
use crate::util::words::{count, list};
use crate::verify::{HiddenCause, Verifier, is_single_address};

/// No rule is written for anything wider, which is a whole provider or more.
const WIDEST_V4: u8 = 16;
const WIDEST_V6: u8 = 32;
/// A network is searched for crawlers' and CDNs' ranges at 2^16 points: every address of IPv4.
const SEARCHED_BITS: u8 = 16;

/// `seen` gives the network's addresses that are in the log.
pub(crate) fn block_advice(
    network: IpNetwork,
    profile: &ClientProfile,
    seen: impl FnOnce() -> Result<BTreeSet<IpAddr>>,
    scanned: &ScanResult,
    policy: OwnServicePolicy,
    verifier: &mut Verifier,
) -> Result<BlockAdvice> {
    let widest = if network.is_ipv4() {
        WIDEST_V4
    } else {
        WIDEST_V6
    };
    let mut withheld = if network.prefix() < widest {
        Some(format!(
            "A network wider than /{widest} holds too many strangers. Find its busy parts with `botlog top --by network`."
        ))
    } else {
        let candidate = Candidate {
            network,
            seen: seen()?,
            scanned,
        };
        candidate.objection(profile, verifier)?
    };
    let mut warnings = warnings(network, profile, scanned);
    if withheld.is_none() {
        let services = OwnServices::find(scanned)?.addresses.into_iter();
        let inside = services.filter(|(address, _)| network.contains(*address));
        if let Some((address, kind)) = inside.min_by_key(|(_, kind)| *kind) {
            let what = format!(
                "{} an address that {}.",
                subject(network, address),
                kind.reason()
            );
            if policy == OwnServicePolicy::Spare && !kind.is_guess() {
                withheld = Some(format!("{what} To block it all the same, add --block-own."));
            } else {
                warnings.insert(
                    0,
                    format!("{what} If it is your own, the rules would cut it off."),
                );
            }
        }
    }
    if withheld.is_some() {
        return Ok(BlockAdvice {
            withheld,
            ..BlockAdvice::default()
        });
    }
    let rules = [nginx::block, apache::block, caddy::block, nftables::block];
    Ok(BlockAdvice {
        withheld,
        warnings,
        rules: rules.map(|write: fn(_) -> BlockRule| write(network)).into(),
    })
}

struct Candidate<'a> {
    network: IpNetwork,
    seen: BTreeSet<IpAddr>,
    scanned: &'a ScanResult,
}

impl Candidate<'_> {
    /// The first reason not to block the network. The one that reads the log again comes last.
    fn objection(
        &self,
        profile: &ClientProfile,
        verifier: &mut Verifier,
    ) -> Result<Option<String>> {
        let hidden = self.scanned.hidden_among(&self.seen)?;
        let found = (self.hidden(&hidden))
            .or_else(|| self.real_crawler())
            .or_else(|| self.prefetch_proxy(profile))
            .or_else(|| self.listed(verifier));
        if found.is_some() {
            return Ok(found);
        }
        let mut shared = impostors::not_direct(self.scanned, &self.seen)?.into_iter();
        Ok(shared.find_map(|(addresses, why)| {
            let address = addresses.first()?;
            Some(format!(
                "{} an address {why}.",
                subject(self.network, *address)
            ))
        }))
    }

    fn hidden(&self, hidden: &BTreeMap<IpAddr, HiddenCause>) -> Option<String> {
        let (address, cause) = hidden.first_key_value()?;
        let harm = match cause {
            HiddenCause::Masked => {
                "It stands for many clients, and a rule would match none of them"
            }
            HiddenCause::ProbableProxy => {
                "Several browsers or operators' bots come from it. If you block it by hand, first check that it is not your own proxy, or an office's or a carrier's"
            }
            _ => "Blocking it would shut out everyone who comes through it",
        };
        Some(format!(
            "{} {cause}. {harm}.",
            subject(self.network, *address)
        ))
    }

    fn real_crawler(&self) -> Option<String> {
        let claims = self.scanned.claims.judged.iter();
        let doubts = claims.filter_map(|(key, judgement)| {
            let address = key.address.filter(|it| self.network.contains(*it))?;
            let bot = self.scanned.crawl.bot(key.bot);
            let verdict = judgement.as_ref().map(|judgement| judgement.verdict);
            let may_be_real = impostors::may_be_genuine(bot, judgement.as_ref())
                || verdict == Some(Verdict::Unchecked);
            may_be_real.then_some((verdict != Some(Verdict::Verified), address, &bot.name))
        });
        let (is_doubtful, address, bot) = doubts.min()?;
        let subject = subject(self.network, address);
        Some(if is_doubtful {
            format!(
                "{subject} an address that may be the real {bot}'s: its claim is not refuted. `botlog verify {address} --as {}` checks it again.",
                shlex::try_quote(bot).unwrap_or_default()
            )
        } else {
            format!(
                "{subject} a verified address of {bot}. To keep that bot out, use `botlog rules --block {}`.",
                shlex::try_quote(bot).unwrap_or_default()
            )
        })
    }

    fn prefetch_proxy(&self, profile: &ClientProfile) -> Option<String> {
        (profile
            .groups
            .iter()
            .any(|group| group.kind == GroupKind::Prefetch))
        .then(|| {
            "Chrome's prefetch proxy comes from here. It fetches search results for people.".into()
        })
    }

    /// Looks for a CDN's, a proxy's or a crawler operator's address, whether in the log or not.
    fn listed(&self, verifier: &mut Verifier) -> Option<String> {
        let days = [Timestamp::now(), self.scanned.crawl.span.last].map(|it| Day::utc(it).date());
        let mut addresses = self.seen.iter().copied().chain(spread_over(self.network));
        addresses.find_map(|address| {
            let what = match verifier.proxies().hides(address) {
                Some(cause) => cause.to_string(),
                None if days
                    .iter()
                    .any(|day| verifier.belongs_to_any(address, *day)) =>
                {
                    "an address that a real crawler's operator lists as its own".into()
                }
                None => return None,
            };
            Some(format!("{} {what}.", subject(self.network, address)))
        })
    }
}

/// The start of a sentence about one of the network's addresses.
fn subject(network: IpNetwork, address: IpAddr) -> String {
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

fn warnings(network: IpNetwork, profile: &ClientProfile, scanned: &ScanResult) -> Vec<String> {
    let classes = profile.summary.classes;
    let claims = || profile.claims.rows.iter();
    let unrefuted = claims().filter(|claim| claim.verdict != Verdict::Spoofed);
    let bots = Vec::from_iter(BTreeSet::from_iter(unrefuted.map(|claim| &claim.bot)));
    let is_accused = claims().any(|claim| claim.verdict == Verdict::Spoofed);
    let is_in = |kind| profile.groups.iter().any(|group| group.kind == kind);
    let warnings = [
        (classes.person > 0).then(|| {
            let requests = count(classes.person, "request");
            format!("People may be shut out too: {requests} from here showed no sign of automation.")
        }),
        (!bots.is_empty()).then(|| {
            let bots = list(&bots, 3);
            format!("It calls itself {bots}. Check that it is not a tool or a service that you use.")
        }),
        is_in(GroupKind::Flood).then(|| {
            "A flood may come from one visitor's stuck tab. If your own page makes the requests, mend that instead.".into()
        }),
        is_in(GroupKind::Swarm).then(|| {
            "It is part of a swarm, which has many other addresses. Blocking these will change little.".into()
        }),
        (!is_single_address(network)).then(|| {
            let seen = count(profile.summary.addresses, "address");
            format!("The rules cover the whole network, of which the log shows {seen}.")
        }),
        (profile.filtered > 0).then(|| {
            let requests = count(profile.filtered, "request");
            format!("The filters left out {requests} from here, which may be people's.")
        }),
        (scanned.input.is_history).then(|| {
            "A history keeps no person's address, so people may come from here too. Check a log first.".into()
        }),
        (scanned.claims.proxy_caution(&scanned.input))
            .filter(|_| is_accused)
            .map(String::from),
    ];
    warnings.into_iter().flatten().collect()
}
