//! Rules that keep crawlers out, each replayed on the log before it is printed.

mod apache;
mod block;
mod caddy;
mod callers;
mod config_file;
mod draft;
mod effect;
mod impostors;
mod network;
mod nftables;
mod nginx;
mod own_services;
mod regex;
mod replay;
mod robots;
mod server;
mod server_filter;
mod sparing;

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde::Serialize;

use crate::bots::Bot;
use crate::model::Result;
use crate::report::Trap;
use crate::scan::ScanResult;
use crate::site::Site;
use crate::verify::Verifier;

pub(crate) use block::BlockedBots;
pub(crate) use draft::try_draft;
use effect::RuleEffect;
pub(crate) use network::block_advice;
use own_services::OwnServices;
use sparing::AffectedService;
pub(crate) use sparing::OwnServicePolicy;

/// The program that is to read the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RuleTarget {
    Robots,
    Nginx,
    Apache,
    Caddy,
    Nftables,
}

/// The rules for one target, with notes for their reader. `Display` writes them as a file.
#[derive(Serialize)]
pub(crate) struct RulePlan {
    target: RuleTarget,
    pub notes: Vec<String>,
    /// Lines that must come before the first rule.
    #[serde(skip)]
    preamble: &'static str,
    rules: Vec<ProposedRule>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum RuleKind {
    Trap,
    Block,
    Impostors,
    Draft,
}

/// One rule, with the result of its replay. Its fields are the keys of `rules --format json`.
#[derive(Serialize)]
struct ProposedRule {
    id: String,
    kind: RuleKind,
    title: String,
    host: Option<String>,
    /// The lines, in the target's syntax.
    text: String,
    /// If set, the rule is unsafe for this reason, and its lines are printed as a comment.
    withheld: Option<String>,
    notes: Vec<String>,
    /// The site's own services that it leaves alone.
    spared: Vec<AffectedService>,
    /// Those that it blocks, because the user said so or it cannot tell them from its bots.
    cuts_off: Vec<AffectedService>,
    replay: RuleEffect,
}

impl ProposedRule {
    fn new(kind: RuleKind, id: String, title: String) -> Self {
        Self {
            id,
            kind,
            title,
            host: None,
            text: String::new(),
            withheld: None,
            notes: Vec::new(),
            spared: Vec::new(),
            cuts_off: Vec::new(),
            replay: RuleEffect::default(),
        }
    }

    fn for_trap(trap: &Trap) -> Self {
        let title = format!("Trap {} ({})", trap_location(trap), trap.kind);
        let changed = (trap.replay.iter()).filter(|it| it.narrowed + it.withheld > 0);
        Self {
            host: trap.host.clone(),
            notes: changed.map(|it| it.summary.clone()).collect(),
            ..Self::new(RuleKind::Trap, trap.id.clone(), title)
        }
    }

    fn for_block(block: &BlockedBots<'_>) -> Self {
        let name = &block.name;
        Self::new(
            RuleKind::Block,
            format!("block.{name}"),
            format!("Block {name}"),
        )
    }
}

/// Writes rules for these traps and bots and for the log's impostors, and replays them.
pub(crate) fn propose(
    target: RuleTarget,
    scanned: &ScanResult,
    site: &Site,
    traps: &[Trap],
    blocks: &[BlockedBots<'_>],
    policy: OwnServicePolicy,
    verifier: &mut Verifier,
) -> Result<RulePlan> {
    let (with_patterns, without_patterns): (Vec<_>, Vec<_>) =
        traps.iter().partition(|trap| !trap.disallow.is_empty());
    let has_server_rules = target != RuleTarget::Robots
        && !(with_patterns.is_empty() && impostors::spoofed(scanned).is_empty());
    let services = (has_server_rules || !blocks.is_empty()).then(|| OwnServices::find(scanned));
    let inputs = RuleInputs {
        services: services.transpose()?.unwrap_or_default(),
        policy,
        scanned,
        site,
        traps: &with_patterns,
        blocks,
        operators_addresses: impostors::operators_addresses(scanned, verifier),
    };
    let mut plan = match target {
        RuleTarget::Robots => robots::plan(&inputs),
        RuleTarget::Nginx => server::plan(&inputs, &nginx::SYNTAX),
        RuleTarget::Apache => server::plan(&inputs, &apache::SYNTAX),
        RuleTarget::Caddy => server::plan(&inputs, &caddy::SYNTAX),
        RuleTarget::Nftables => server::plan(&inputs, &nftables::SYNTAX),
    }?;
    plan.notes.extend(without_patterns.iter().map(|trap| {
        let location = trap_location(trap);
        let why =
            (trap.replay.as_ref()).map_or("No URL pattern is a safe remedy.", |it| &it.summary);
        format!("No rule for the trap {location}. {why} The report says what to change.")
    }));
    if let Some(proxy) = inputs.services.blind_proxy.filter(|_| !blocks.is_empty()) {
        plan.notes.push(format!(
            "Strangers' requests seem to come through {proxy}, so that address does not show which are your own. Services were recognised only by their names and what they were served."
        ));
    }
    Ok(plan)
}

/// What to write rules for, and the log and site files to replay them on.
struct RuleInputs<'a> {
    scanned: &'a ScanResult,
    site: &'a Site,
    /// Only the traps that have `Disallow` patterns.
    traps: &'a [&'a Trap],
    blocks: &'a [BlockedBots<'a>],
    /// Spoofed addresses that must not be blocked, since real crawlers or a CDN use them.
    operators_addresses: BTreeSet<IpAddr>,
    services: OwnServices,
    policy: OwnServicePolicy,
}

impl<'a> RuleInputs<'a> {
    /// Whether to spare this bot if it is one of the site's own services.
    fn spares(&self, bot: &Bot) -> bool {
        let names_it = |block: &BlockedBots<'_>| block.is_named_bot && block.name == bot.name;
        self.policy == OwnServicePolicy::Spare && !self.blocks.iter().any(names_it)
    }

    /// Returns the bots that were caught in a trap.
    fn bots_in(&self, trap: &Trap) -> Vec<&'a Bot> {
        let named = |name: &str| self.scanned.crawl.bots().find(|(_, bot)| bot.name == name);
        trap.bots
            .iter()
            .filter_map(|bot| Some(named(&bot.name)?.1))
            .collect()
    }
}

fn trap_location(trap: &Trap) -> String {
    format!("{}{}", trap.host.as_deref().unwrap_or(""), trap.pattern)
}

/// Lists the bots' names for a note, or returns `None` if there are no bots.
fn names<'a>(bots: impl IntoIterator<Item = &'a &'a Bot>) -> Option<String> {
    let names = Vec::from_iter(bots.into_iter().map(|bot| bot.name.as_str()));
    (!names.is_empty()).then(|| crate::util::words::list(&names, 8))
}
