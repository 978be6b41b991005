//! How to block one address or network, or why not to.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::objections::{Objections, left_out, span, subject, too_wide};
use super::own_services::OwnServices;
use super::syntax::AddressView;
use super::{OwnServicePolicy, apache, caddy, nftables, nginx};
use crate::model::{GroupKind, Result, Verdict};
use crate::report::{BlockAdvice, BlockRule, ClientProfile};
use crate::scan::ScanResult;
use crate::util::words::{count, list};
use crate::verify::{Verifier, is_single_address};

pub(super) const FLOOD_WARNING: &str = "A flood may come from one visitor's stuck tab. If your own page makes the requests, mend that instead.";
pub(super) const SWARM_WARNING: &str =
    "It is part of a swarm, which has many other addresses. Blocking these will change little.";

/// `seen` gives the network's addresses that are in the log.
pub(crate) fn block_advice(
    network: IpNetwork,
    profile: &ClientProfile,
    seen: impl FnOnce() -> Result<BTreeSet<IpAddr>>,
    scanned: &ScanResult,
    policy: OwnServicePolicy,
    verifier: &mut Verifier,
) -> Result<BlockAdvice> {
    let no_rule = |why| {
        Ok(BlockAdvice {
            withheld: Some(why),
            ..BlockAdvice::default()
        })
    };
    if let Some(why) = too_wide(network) {
        return no_rule(why);
    }
    let has_prefetch = (profile.groups.iter()).any(|it| it.kind == GroupKind::Prefetch);
    let mut seen = seen()?;
    seen.extend(left_out(scanned, |address| network.contains(address))?.into_keys());
    let objections = Objections::gather(scanned, seen, AddressView::Peer)?;
    if let Some(objection) = objections.against(network, has_prefetch, verifier) {
        return no_rule(objection.text);
    }
    let service = match own_service(network, &OwnServices::find(scanned)?, policy) {
        Ok(warning) => warning,
        Err(why) => return no_rule(why),
    };
    let rules = [nginx::block, apache::block, caddy::block, nftables::block];
    Ok(BlockAdvice {
        warnings: (service
            .into_iter()
            .chain(warnings(network, profile, scanned)))
        .collect(),
        rules: rules.map(|write: fn(_) -> BlockRule| write(network)).into(),
        ..BlockAdvice::default()
    })
}

/// Returns a warning if one of the site's own services calls from the network, or an error if that
/// forbids a rule.
pub(super) fn own_service(
    network: IpNetwork,
    services: &OwnServices,
    policy: OwnServicePolicy,
) -> Result<Option<String>, String> {
    let inside = services.addresses.range(span(network));
    let Some((address, kind)) = inside.min_by_key(|(_, kind)| *kind) else {
        return Ok(None);
    };
    let what = format!(
        "{} an address that {}.",
        subject(network, *address),
        kind.reason()
    );
    match policy == OwnServicePolicy::Spare && !kind.is_guess() {
        true => Err(format!("{what} To block it all the same, add --block-own.")),
        false => Ok(Some(format!(
            "{what} If it is your own, the rules would cut it off."
        ))),
    }
}

pub(super) fn filter_warning(left_out: u64) -> Option<String> {
    let requests = (left_out > 0).then(|| count(left_out, "request"))?;
    Some(format!(
        "The filters left out {requests} from here, which may be people's."
    ))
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
        is_in(GroupKind::Flood).then(|| FLOOD_WARNING.into()),
        is_in(GroupKind::Swarm).then(|| SWARM_WARNING.into()),
        (!is_single_address(network)).then(|| {
            let seen = count(profile.summary.addresses, "address");
            format!("The rules cover the whole network, of which the log shows {seen}.")
        }),
        filter_warning(profile.filtered),
        (scanned.input.is_history).then(|| {
            "A history keeps no person's address, so people may come from here too. Check a log first.".into()
        }),
        (scanned.claims.proxy_caution(&scanned.input))
            .filter(|_| is_accused)
            .map(String::from),
    ];
    warnings.into_iter().flatten().collect()
}
