//! Picks the impostors' addresses that are safe to block.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::server::{Proposals, Selection};
use super::syntax::AddressView;
use super::{OwnServicePolicy, ProposedRule, RuleInputs, RuleKind};
use crate::bots::Bot;
use crate::model::time::{Day, Timestamp};
use crate::model::{Result, Verdict, parse_address};
use crate::scan::ScanResult;
use crate::util::words::count;
use crate::verify::{Judgement, Verifier};

/// An address that pages were served to under this many browsers' names may be shared by people.
const SHARED_BROWSERS: usize = 10;

/// Returns every address that made a spoofed claim.
pub(super) fn spoofed(scanned: &ScanResult) -> BTreeSet<IpAddr> {
    let refuted = scanned.claims.spoofed();
    refuted.filter_map(|key| key.address).collect()
}

/// Adds the rule against the impostors' addresses, if any is safe to block.
pub(super) fn propose(
    inputs: &RuleInputs<'_>,
    view: AddressView,
    verifier: &mut Verifier,
    proposals: &mut Proposals,
) -> Result<()> {
    let addresses = blockable(inputs, view, verifier, &mut proposals.notes)?;
    if addresses.is_empty() {
        return Ok(());
    }
    let title = format!(
        "Impostors: {} that posed as a crawler",
        count(addresses.len() as u64, "address")
    );
    let notes = [
        Some("Addresses change hands, so renew this list often. Check that none is your own."),
        (inputs.scanned.claims).proxy_caution(&inputs.scanned.input),
    ];
    let rule = ProposedRule {
        notes: notes.into_iter().flatten().map(String::from).collect(),
        ..ProposedRule::new(RuleKind::Impostors, "spoofing".into(), title)
    };
    proposals
        .rules
        .push((rule, Selection::addresses(addresses)));
    Ok(())
}

/// Returns the spoofed addresses that some operator or CDN uses, then or now. One of Google's that
/// says it is bingbot is an impostor, but a rule against it would shut Google out.
fn operators_addresses(scanned: &ScanResult, verifier: &mut Verifier) -> BTreeSet<IpAddr> {
    let (spoofed, today) = (spoofed(scanned), Day::utc(Timestamp::now()));
    let claimed = scanned
        .claims
        .judged
        .iter()
        .filter_map(|(key, _)| key.address_day());
    let in_use = claimed.filter(|&(address, day)| {
        spoofed.contains(&address)
            && (verifier.proxies().hides(address).is_some()
                || [day, today]
                    .iter()
                    .any(|day| verifier.belongs_to_any(address, day.date())))
    });
    in_use.map(|(address, _)| address).collect()
}

/// Returns the spoofed addresses that the target sees, and that cannot be a real crawler's or a
/// proxy's. Adds a note for each reason why others were left out.
fn blockable(
    inputs: &RuleInputs<'_>,
    view: AddressView,
    verifier: &mut Verifier,
    notes: &mut Vec<String>,
) -> Result<BTreeSet<IpAddr>> {
    let scanned = inputs.scanned;
    let mut addresses = spoofed(scanned);
    let mut leave_out = |addresses: &mut BTreeSet<IpAddr>, spared: &BTreeSet<IpAddr>, why: &str| {
        let before = addresses.len();
        addresses.retain(|address| !spared.contains(address));
        if addresses.len() < before {
            let left_out = count((before - addresses.len()) as u64, "spoofed address");
            notes.push(format!("Left out {left_out} {why}."));
        }
    };
    let why = "that another claim shows, or may show, to be a real crawler's or a proxy's";
    leave_out(&mut addresses, &possibly_genuine(scanned), why);
    let why = "that a real crawler's operator or a CDN lists as its own";
    leave_out(&mut addresses, &operators_addresses(scanned, verifier), why);
    if addresses.is_empty() {
        return Ok(addresses);
    }
    for (spared, why) in indirect_addresses(scanned, &addresses, view)?.with_reasons() {
        leave_out(&mut addresses, spared, why);
    }
    let own = inputs.services.addresses.iter();
    for (address, kind) in Vec::from_iter(own.filter(|(it, _)| addresses.contains(it))) {
        let what = format!("{address}, which also {}", kind.reason());
        notes.push(match inputs.request.own_services {
            OwnServicePolicy::Block => format!("Warning: the list would cut off {what}."),
            OwnServicePolicy::Spare => {
                addresses.remove(address);
                format!("Left out {what}. --block-own blocks it too.")
            }
        });
    }
    Ok(addresses)
}

/// Addresses that are not one client as the target sees it.
pub(super) struct IndirectAddresses {
    /// The target sees a proxy's address in their place.
    unseen: BTreeSet<IpAddr>,
    /// They pass on others' requests.
    relaying: BTreeSet<IpAddr>,
    /// Many clients seem to use them.
    pub shared: BTreeSet<IpAddr>,
}

impl IndirectAddresses {
    /// Each set with its reason, in words that follow "an address".
    pub fn with_reasons(&self) -> [(&BTreeSet<IpAddr>, &'static str); 3] {
        let why_unseen = "known only from X-Forwarded-For: a rule here would see the proxy's address instead. Block at the proxy (--for cloudflare, --for list), or have the server restore the client's address (nginx's set_real_ip_from, Apache's mod_remoteip)";
        let why_relaying = "whose requests carried X-Forwarded-For, as those of a proxy do";
        let why_shared = "that many browsers or several operators' crawlers come from, as they do through a proxy. If you block any by hand, first check that it is not your own";
        [
            (&self.unseen, why_unseen),
            (&self.relaying, why_relaying),
            (&self.shared, why_shared),
        ]
    }
}

/// Reads the log again, and returns those of `addresses` that are indirect.
pub(super) fn indirect_addresses(
    scanned: &ScanResult,
    addresses: &BTreeSet<IpAddr>,
    view: AddressView,
) -> Result<IndirectAddresses> {
    let (mut connected, mut relaying) = (BTreeSet::new(), BTreeSet::new());
    let mut connected_bots = BTreeSet::new();
    let mut browsers = BTreeMap::<IpAddr, BTreeSet<Vec<u8>>>::new();
    let mut robots_readers = BTreeMap::<IpAddr, BTreeSet<&str>>::new();
    let (mut bots, mut relayed_bots) = (0_u64, 0_u64);
    // What an address is does not depend on the filters.
    scanned.replay_unfiltered(|seen| {
        let request = seen.request;
        if seen.bot.is_some() {
            bots += 1;
            relayed_bots += u64::from(view.address(request, seen.client) != seen.client);
        }
        let Some(peer) = view
            .address(request, seen.client)
            .filter(|it| addresses.contains(it))
        else {
            return;
        };
        connected.insert(peer);
        connected_bots.extend(seen.bot.map(|_| peer));
        if !matches!(&*request.forwarded, b"" | b"-") && parse_address(&request.peer) == Some(peer)
        {
            relaying.insert(peer);
        }
        if let Some(bot) = seen.bot.filter(|_| seen.url.is_robots_txt()) {
            let bot = scanned.crawl.bot(bot);
            if !bot.operator.is_empty() && !bot.is_run_by_anyone() {
                robots_readers
                    .entry(peer)
                    .or_default()
                    .insert(&bot.operator);
            }
        }
        if seen.bot.is_none() && request.status.is_success() {
            let agents = browsers.entry(peer).or_default();
            if agents.len() < SHARED_BROWSERS {
                agents.insert(request.agent.to_vec());
            }
        }
    })?;
    // A history knows only of bots whether they came through a proxy. Others came as most of them did.
    if scanned.input.is_history && 2 * relayed_bots > bots {
        connected = connected_bots;
    }
    browsers.retain(|_, agents| agents.len() >= SHARED_BROWSERS);
    // Impostors seldom ask for robots.txt, let alone under several names.
    robots_readers.retain(|_, operators| operators.len() > 1);
    let shared = browsers.into_keys().chain(robots_readers.into_keys());
    Ok(IndirectAddresses {
        unseen: addresses - &connected,
        relaying,
        shared: shared.collect(),
    })
}

/// Returns the addresses that some claim shows, or may show, to be a real crawler's or a proxy's.
fn possibly_genuine(scanned: &ScanResult) -> BTreeSet<IpAddr> {
    let claims = scanned.claims.judged.iter();
    let genuine = claims
        .filter(|(key, judgement)| may_be_genuine(scanned.crawl.bot(key.bot), judgement.as_ref()));
    genuine.filter_map(|(key, _)| key.address).collect()
}

pub(super) fn may_be_genuine(bot: &Bot, judgement: Option<&Judgement>) -> bool {
    match judgement {
        Some(judgement) => {
            matches!(
                judgement.verdict,
                Verdict::Verified | Verdict::Suspect | Verdict::Unchecked
            ) || judgement.reason.hidden().is_some()
        }
        // A claim that the filters left unjudged might have been verified.
        None => bot.method.is_some(),
    }
}
