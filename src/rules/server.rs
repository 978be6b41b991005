//! Rules that a server or a firewall enforces, whatever its syntax.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::replay::{self, RuleOutcome, RuleSet};
use super::server_filter::{ServerFilter, is_plain_host};
use super::{
    BlockedBots, ProposedRule, RuleInputs, RuleKind, RulePlan, RuleTarget, impostors, names,
    sparing, trap_location,
};
use crate::bots::{Bot, Obedience};
use crate::model::url::{Pattern, Url, needlessly_escaped};
use crate::model::{AgentPattern, HitFilter, Purpose, Result};
use crate::report::Trap;
use crate::scan::{HitMatcher, ReplayedHit};
use crate::util::words::{count, list};

/// The user agents of browsers and major search engines. An unlisted bot's name may be any word, so
/// a trap's rule uses no pattern that matches one of these.
const COMMON_AGENTS: &[&str] = &[
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0 OPR/120.0",
    "Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (Macintosh; iPad; iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18.0 CriOS/140 Mobile/15E148",
    "Mozilla/5.0 (Linux; Android 10; K; wv) SamsungBrowser/28.0",
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
];

/// How one target writes rules.
pub(super) struct ServerSyntax {
    pub target: RuleTarget,
    /// Notes on how to install the rules.
    pub usage: &'static [&'static str],
    pub preamble: &'static str,
    /// Writes a rule, given a number that no other rule has. `None` for a firewall, which cannot
    /// look into requests.
    pub requests: Option<fn(usize, &ServerFilter) -> String>,
    /// Writes a rule that refuses connections from these addresses.
    pub addresses: fn(&BTreeSet<IpAddr>) -> String,
}

/// A server's rule, as the replay sees it.
struct ServerRule {
    matcher: HitMatcher,
    /// Whether it refuses pages to a crawler that the site may want to see them.
    closes_pages: bool,
    /// The characters that the requests it matched escaped without need.
    escaped: BTreeSet<char>,
}

pub(super) fn plan(inputs: &RuleInputs<'_>, syntax: &ServerSyntax) -> Result<RulePlan> {
    let mut notes = Vec::from_iter(syntax.usage.iter().map(|note| note.to_string()));
    let (mut rules, mut server, mut filters) = (Vec::new(), Vec::new(), Vec::new());
    let mut replay_as = |filter: &HitFilter, closes_pages| {
        server.push(ServerRule {
            matcher: inputs.scanned.crawl.matcher(filter),
            closes_pages,
            escaped: BTreeSet::new(),
        });
    };
    if syntax.requests.is_some() {
        let blocks = inputs.blocks.iter().map(|block| {
            let has_engine = block.bots.iter().any(|bot| bot.is_search_engine());
            (for_block(inputs, block), has_engine)
        });
        let traps = inputs.traps.iter().map(|it| (for_trap(inputs, it), true));
        for (proposal, closes_pages) in blocks.chain(traps) {
            match proposal {
                Ok((rule, requests)) => {
                    rules.push(rule);
                    replay_as(requests.filter(), closes_pages);
                    filters.push(requests);
                }
                Err(why) => notes.push(why),
            }
        }
    } else {
        let blocks = inputs
            .blocks
            .iter()
            .map(|block| format!("--block {}", block.name));
        let traps = inputs
            .traps
            .iter()
            .map(|trap| format!("the trap {}", trap_location(trap)));
        notes.extend(blocks.chain(traps).map(|what| {
            format!("No rule for {what}: a firewall cannot express URLs or user agents. Use --for robots, or your web server.")
        }));
    }

    let impostors = HitFilter {
        peers: impostors::blockable(inputs, &mut notes)?,
        ..HitFilter::default()
    };
    if !impostors.peers.is_empty() {
        let title = format!(
            "Impostors: {} that posed as a crawler",
            count(impostors.peers.len() as u64, "address")
        );
        let notes = [
            Some("Addresses change hands, so renew this list often. Check that none is your own."),
            (inputs.scanned.claims).proxy_caution(&inputs.scanned.input),
        ];
        rules.push(ProposedRule {
            text: (syntax.addresses)(&impostors.peers),
            notes: notes.into_iter().flatten().map(String::from).collect(),
            ..ProposedRule::new(RuleKind::Impostors, "spoofing".into(), title)
        });
        replay_as(&impostors, false);
    }

    replay::run(
        inputs.scanned,
        inputs.site,
        &inputs.services,
        &mut server,
        &mut rules,
    )?;
    // These rules are written last, because only the replay shows how clients spell their URLs.
    if let Some(write) = syntax.requests {
        for (index, mut requests) in filters.into_iter().enumerate() {
            requests.also_escaped.append(&mut server[index].escaped);
            rules[index].text = write(index + 1, &requests);
        }
    }
    for rule in &mut rules {
        if rule.kind == RuleKind::Trap && rule.replay.people.count > 0 {
            rule.withheld = Some("it would refuse people.".into());
        }
    }
    Ok(RulePlan {
        target: syntax.target,
        notes,
        preamble: syntax.preamble,
        rules,
    })
}

/// Returns the rule for a trap, or a note on why there is none.
fn for_trap(inputs: &RuleInputs<'_>, trap: &Trap) -> Result<(ProposedRule, ServerFilter), String> {
    let no_rule = |why: &str| format!("No rule for the trap {}: {why}", trap_location(trap));
    if trap
        .host
        .as_deref()
        .is_some_and(|host| !is_plain_host(host))
    {
        return Err(no_rule("its host is not a plain name."));
    }
    // Search engines keep asking for what is refused, and report it as errors.
    let (engines, others): (Vec<_>, Vec<_>) = inputs
        .bots_in(trap)
        .into_iter()
        .partition(|bot| bot.is_search_engine() && bot.obedience == Obedience::Obeys);
    let mut rule = ProposedRule::for_trap(trap);
    rule.notes.extend(names(&engines).map(|engines| {
        format!("Not refused to {engines}: tell search engines in robots.txt (--for robots).")
    }));
    let is_distinctive = |token: &AgentPattern| {
        !COMMON_AGENTS
            .iter()
            .any(|agent| token.matches(agent.as_bytes()))
    };
    let aim = sparing::aim(inputs, &others, &mut rule);
    let agents = agent_patterns(&aim.bots, is_distinctive, &mut rule.notes);
    if agents.is_empty() {
        return Err(no_rule(&rule.notes.join(" ")));
    }
    let patterns = trap.disallow.iter().map(|text| Pattern::new(text));
    let requests = ServerFilter::urls(agents, trap.host.as_deref(), patterns.collect())
        .sparing(aim.spared_agents, aim.spared_peers);
    Ok((rule, requests))
}

/// Returns the rule for a `--block`, or a note on why there is none.
fn for_block<'a>(
    inputs: &RuleInputs<'a>,
    block: &BlockedBots<'a>,
) -> Result<(ProposedRule, ServerFilter), String> {
    let mut rule = ProposedRule::for_block(block);
    if !block.robots_only.is_empty() {
        let tokens = list(&block.robots_only, usize::MAX);
        rule.notes.push(format!(
            "Only robots.txt can express {tokens}: use --for robots too."
        ));
    }
    let aim = sparing::aim(inputs, &block.bots, &mut rule);
    if !block.is_named_bot && aim.bots.iter().any(|bot| bot.purpose == Purpose::Tool) {
        rule.notes.push("A service that calls too seldom to be in this log, such as a payment provider, may use one of these libraries.".into());
    }
    let agents = agent_patterns(&aim.bots, |_| true, &mut rule.notes);
    if agents.is_empty() {
        return Err(format!(
            "No rule for --block {}. {}",
            block.name,
            rule.notes.join(" ")
        ));
    }
    let requests = ServerFilter::whole_site(agents).sparing(aim.spared_agents, aim.spared_peers);
    Ok((rule, requests))
}

/// Returns the bots' patterns that pass `fit`, and adds a note on the bots that are left with none.
fn agent_patterns(
    bots: &[&Bot],
    fit: impl Fn(&AgentPattern) -> bool,
    notes: &mut Vec<String>,
) -> Vec<AgentPattern> {
    let of = |bot: &Bot| Vec::from_iter(sparing::patterns_of(bot).filter(&fit));
    let unmatched = names(bots.iter().filter(|bot| of(bot).is_empty()));
    notes.extend(unmatched.map(|bots| format!("No user agent pattern is safe for {bots}.")));
    bots.iter().flat_map(|bot| of(bot)).collect()
}

impl RuleSet for Vec<ServerRule> {
    fn test_request(
        &mut self,
        replayed: &ReplayedHit<'_>,
        mut record: impl FnMut(usize, RuleOutcome),
    ) {
        for (index, rule) in self.iter_mut().enumerate() {
            if replayed.matches(&rule.matcher) {
                rule.escaped
                    .extend(needlessly_escaped(&replayed.request.target));
                record(index, RuleOutcome::Refused);
            }
        }
    }

    fn test_page(&self, host: Option<&str>, url: Url<'_>, mut record: impl FnMut(usize)) {
        for (index, rule) in self.iter().enumerate() {
            if rule.closes_pages && rule.matcher.filter().matches_page(host, url) {
                record(index);
            }
        }
    }
}
