//! Takes the site's own services out of a rule against bots, and says so.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::Serialize;

use super::own_services::{OwnService, ServiceKind, is_integration};
use super::{ProposedRule, RuleInputs, RuleKind};
use crate::bots::Bot;
use crate::model::AgentPattern;
use crate::util::words::{count, list};

/// What to do about the site's own services.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OwnServicePolicy {
    Spare,
    Block,
}

impl OwnServicePolicy {
    pub fn from_flag(block_own: bool) -> Self {
        if block_own { Self::Block } else { Self::Spare }
    }
}

/// A service that a rule spares or cuts off. Its fields are keys of `rules --format json`.
#[derive(Serialize)]
pub(super) struct AffectedService {
    name: String,
    kind: ServiceKind,
    reason: &'static str,
    /// Empty if it is told by its name, from any address.
    addresses: BTreeSet<IpAddr>,
    requests: u64,
}

impl AffectedService {
    fn new(bot: &Bot, seen: Option<&OwnService>) -> Self {
        let kind = seen.map_or(ServiceKind::Integration, |it| it.kind);
        Self {
            name: bot.name.clone(),
            kind,
            reason: kind.reason(),
            addresses: seen.map(|it| it.peers.clone()).unwrap_or_default(),
            requests: seen.map_or(0, |it| it.requests),
        }
    }

    fn describe(&self) -> String {
        let addresses = Vec::from_iter(self.addresses.iter().map(IpAddr::to_string));
        let from = match addresses[..] {
            [] => String::new(),
            _ => format!(" from {}", list(&addresses, 3)),
        };
        let requests = count(self.requests, "request");
        format!("{}{from} ({requests}), which {}.", self.name, self.reason)
    }
}

/// Whom a rule is against, once the site's own services are taken out.
#[derive(Default)]
pub(super) struct RuleAim<'a> {
    pub bots: Vec<&'a Bot>,
    /// Services that are built on a blocked library, and so carry its name beside theirs.
    pub spared_agents: Vec<AgentPattern>,
    pub spared_peers: BTreeSet<IpAddr>,
}

pub(super) fn patterns_of(bot: &Bot) -> impl Iterator<Item = AgentPattern> {
    bot.tokens()
        .iter()
        .filter_map(|text| AgentPattern::new(text))
}

/// For a server, which searches user agents and sees addresses. Adds to the rule's lists and notes.
pub(super) fn aim<'a>(
    inputs: &RuleInputs<'a>,
    bots: &[&'a Bot],
    rule: &mut ProposedRule,
) -> RuleAim<'a> {
    let mut aim = without_services(inputs, bots, rule, true);
    let patterns = Vec::from_iter(aim.bots.iter().flat_map(|bot| patterns_of(bot)));
    for (bot, service) in seen_services(inputs).into_values() {
        let is_hit = |agent: &&Vec<u8>| patterns.iter().any(|it| it.matches(agent));
        let hit = Vec::from_iter(service.agents.iter().filter(is_hit));
        let is_aimed_at = |bots: &[&Bot]| bots.iter().any(|it| it.name == bot.name);
        if hit.is_empty() || is_aimed_at(&aim.bots) {
            continue;
        }
        let own = patterns_of(bot).filter(|it| hit.iter().any(|agent| it.matches(agent)));
        let own = Vec::from_iter(own);
        let affected = AffectedService::new(bot, Some(service));
        if !inputs.spares(bot, rule.kind) || (own.is_empty() && service.peers.is_empty()) {
            rule.spared.retain(|it| it.name != bot.name);
            rule.cuts_off.push(affected);
            continue;
        }
        aim.spared_peers.extend(&service.peers);
        aim.spared_agents
            .extend(own.into_iter().filter(|_| service.peers.is_empty()));
        rule.spared.extend((!is_aimed_at(bots)).then_some(affected));
    }
    add_notes(rule);
    aim
}

/// For robots.txt, which knows only names.
pub(super) fn aim_by_name<'a>(
    inputs: &RuleInputs<'a>,
    bots: &[&'a Bot],
    rule: &mut ProposedRule,
) -> Vec<&'a Bot> {
    let aim = without_services(inputs, bots, rule, false);
    add_notes(rule);
    aim.bots
}

/// By name, since bots' numbers depend on timing.
fn seen_services<'a>(inputs: &'a RuleInputs<'_>) -> BTreeMap<&'a str, (&'a Bot, &'a OwnService)> {
    let services = inputs.services.bots.iter().map(|(id, service)| {
        let bot = inputs.scanned.crawl.bot(*id);
        (bot.name.as_str(), (bot, service))
    });
    services.collect()
}

fn without_services<'a>(
    inputs: &RuleInputs<'a>,
    bots: &[&'a Bot],
    rule: &mut ProposedRule,
    sees_addresses: bool,
) -> RuleAim<'a> {
    let (mut aim, services) = (RuleAim::default(), seen_services(inputs));
    for &bot in bots {
        let seen = services.get(&*bot.name).map(|(_, service)| *service);
        if seen.is_none() && !is_integration(bot) {
            aim.bots.push(bot);
            continue;
        }
        let mut affected = AffectedService::new(bot, seen);
        if !inputs.spares(bot, rule.kind) {
            aim.bots.push(bot);
            rule.cuts_off.push(affected);
            continue;
        }
        if !sees_addresses || is_integration(bot) {
            affected.addresses.clear();
        } else if !affected.addresses.is_empty() {
            aim.bots.push(bot);
            aim.spared_peers.extend(&affected.addresses);
        }
        rule.spared.push(affected);
    }
    aim
}

fn add_notes(rule: &mut ProposedRule) {
    for (services, verb) in [
        (&rule.cuts_off, "Warning: it would cut off"),
        (&rule.spared, "Spares"),
    ] {
        let (seen, unseen): (Vec<_>, Vec<_>) = services.iter().partition(|it| it.requests > 0);
        rule.notes
            .extend(seen.iter().map(|it| format!("{verb} {}", it.describe())));
        if !unseen.is_empty() {
            let names = list(
                &Vec::from_iter(unseen.iter().map(|it| &it.name)),
                usize::MAX,
            );
            rule.notes.push(format!(
                "{verb} {names}: not in this log, but sites rely on such services."
            ));
        }
    }
    if !rule.spared.is_empty() && rule.kind == RuleKind::Limit {
        rule.notes
            .push("To limit one of these too, name it in --limit.".into());
    } else if !rule.spared.is_empty() {
        rule.notes.push(
            "To block one of these too, name it in --block. --block-own blocks them all.".into(),
        );
    }
}
