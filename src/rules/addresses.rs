//! The rule for `--block-address`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::block_advice::{FLOOD_WARNING, SWARM_WARNING, filter_warning, own_service};
use super::objections::{Objections, left_out, span, too_wide};
use super::server::{Proposals, Selection};
use super::syntax::ServerSyntax;
use super::{ProposedRule, RuleInputs, RuleKind};
use crate::model::{GroupKind, Result, parse_address};
use crate::scan::{ReplayedHit, ScanResult};
use crate::util::words::{count, list};
use crate::verify::{Verifier, is_single_address, network_text};

/// Who came from one address.
#[derive(Default)]
pub(super) struct AddressUse {
    pub has_people: bool,
    /// Whether some of its requests came through a proxy.
    pub is_forwarded: bool,
    pub kinds: BTreeSet<GroupKind>,
}

/// Reads the log again, for the clients' addresses that are `wanted`.
pub(super) fn uses(
    scanned: &ScanResult,
    wanted: impl Fn(IpAddr) -> bool + Sync,
) -> Result<BTreeMap<IpAddr, AddressUse>> {
    let mut uses = BTreeMap::<IpAddr, AddressUse>::new();
    scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
        if let Some(address) = replayed.client.filter(|it| wanted(*it)) {
            let (used, sender) = (uses.entry(address).or_default(), replayed.hit.sender);
            used.has_people |= sender.bot().is_none() && sender.group().is_none();
            used.is_forwarded |=
                !scanned.input.is_history && parse_address(&replayed.request.peer) != Some(address);
            let group = sender.group().map(|id| scanned.crawl.clients.group(id));
            used.kinds.extend(group.map(|group| group.kind));
        }
        Ok(())
    })?;
    Ok(uses)
}

/// Says where a rule works, if the log has some of its addresses only from X-Forwarded-For.
pub(super) fn forwarded_note(forwarded: usize) -> Option<String> {
    (forwarded > 0).then(|| format!(
        "{} came through a proxy or CDN. A rule matches those requests only where the client's own address is seen: at that proxy, or on a server that restores it.",
        count(forwarded as u64, "address")
    ))
}

/// Writes one rule for all the addresses, since a CDN allows few rules.
pub(super) fn propose(
    inputs: &RuleInputs<'_>,
    syntax: &ServerSyntax,
    verifier: &mut Verifier,
    proposals: &mut Proposals,
) -> Result<()> {
    let mut asked = inputs.request.addresses.clone();
    if asked.is_empty() {
        return Ok(());
    }
    // A network comes before those inside it.
    asked.sort_unstable_by_key(|network| (network.network(), network.prefix()));
    asked.dedup();
    let narrow = Vec::from_iter(asked.iter().filter(|it| too_wide(**it).is_none()));
    let is_asked = |address| narrow.iter().any(|it| it.contains(address));
    let (uses, left_out) = (
        uses(inputs.scanned, is_asked)?,
        left_out(inputs.scanned, is_asked)?,
    );
    let seen = uses.keys().chain(left_out.keys()).copied().collect();
    let objections = Objections::gather(inputs.scanned, seen, syntax.sees)?;
    let (mut networks, mut notes) = (Vec::<IpNetwork>::new(), Vec::new());
    for network in asked {
        if networks.iter().any(|it| it.contains(network.ip())) {
            continue;
        }
        let name = network_text(network);
        let inside = || uses.range(span(network)).map(|(_, used)| used);
        let is_in = |kind| inside().any(|used| used.kinds.contains(&kind));
        let objection = too_wide(network).or_else(|| {
            let found = objections.against(network, is_in(GroupKind::Prefetch), verifier);
            found.map(|it| it.text)
        });
        let service = || own_service(network, &inputs.services, inputs.request.own_services);
        match objection.map_or_else(service, Err) {
            Err(why) => proposals.decline(format!("No rule for {name}. {why}")),
            Ok(service) => {
                let filtered = left_out.range(span(network)).map(|(_, it)| it).sum();
                let warnings = [
                    service,
                    is_in(GroupKind::Flood).then(|| FLOOD_WARNING.into()),
                    is_in(GroupKind::Swarm).then(|| SWARM_WARNING.into()),
                    filter_warning(filtered).or_else(|| coverage(network, inside().count())),
                ];
                notes.extend((warnings.iter().flatten()).map(|it| format!("{name}: {it}")));
                networks.push(network);
            }
        }
    }
    if networks.is_empty() {
        return Ok(());
    }
    let inside = || networks.iter().flat_map(|it| uses.range(span(*it)));
    notes.extend(forwarded_note(
        inside().filter(|it| it.1.is_forwarded).count(),
    ));
    let seen = inside().map(|(address, _)| *address).collect();
    let names = Vec::from_iter(networks.iter().copied().map(network_text));
    let title = format!("Block {}", list(&names, 3));
    let rule = ProposedRule {
        notes,
        ..ProposedRule::new(RuleKind::Address, "addresses".into(), title)
    };
    proposals.add(Ok((rule, Selection::Addresses { networks, seen })));
    Ok(())
}

fn coverage(network: IpNetwork, seen: usize) -> Option<String> {
    match seen {
        0 => Some("No request came from here, so the replay cannot show whom it would hit. A log that masks addresses, or has only a proxy's, hides them.".into()),
        _ if is_single_address(network) => None,
        _ => Some(format!(
            "The rule covers the whole network, of which the log shows {}.",
            count(seen as u64, "address")
        )),
    }
}
