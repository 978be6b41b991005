//! A server's rules against bots, by their user agents: on the whole site, or in a trap.

use super::named_bots::NamedBots;
use super::server::{Proposals, Selection};
use super::server_filter::{STYLES_AND_SCRIPTS, ServerFilter, is_plain_host};
use super::syntax::{RequestSyntax, ServerSyntax};
use super::{ProposedRule, RuleInputs, names, sparing, trap_location};
use crate::bots::{Bot, Obedience};
use crate::model::url::Pattern;
use crate::model::{AgentPattern, Purpose};
use crate::report::Trap;
use crate::util::words::list;

/// The user agents of browsers, and then of major search engines.
const COMMON_AGENTS: &[&str] = &[
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0 OPR/120.0",
    "Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (Macintosh; iPad; iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18.0 CriOS/140 Mobile/15E148",
    "Mozilla/5.0 (Linux; Android 10; K; wv) SamsungBrowser/28.0",
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
];

/// An unlisted bot's name may be any word, so a pattern may be in everybody's user agent.
pub(super) fn is_distinctive(pattern: &AgentPattern) -> bool {
    !COMMON_AGENTS
        .iter()
        .any(|it| pattern.matches(it.as_bytes()))
}

pub(super) fn propose(inputs: &RuleInputs<'_>, syntax: &ServerSyntax, proposals: &mut Proposals) {
    let blocks = &inputs.subjects.blocked_bots;
    let Some(requests) = syntax.requests else {
        let blocks = blocks.iter().map(|it| format!("--block {}", it.name));
        let traps = (inputs.traps.iter()).map(|it| format!("the trap {}", trap_location(it)));
        let no_rule = |what: String| {
            format!(
                "No rule for {what}: a firewall cannot express URLs or user agents. Use --for robots, or your web server."
            )
        };
        blocks.for_each(|block| proposals.decline(no_rule(block)));
        proposals.notes.extend(traps.map(no_rule));
        return;
    };
    for block in blocks {
        proposals.add_named(for_block(inputs, requests, block));
    }
    for trap in inputs.traps {
        proposals.add(for_trap(inputs, requests, trap));
    }
}

/// Returns the rule for a trap, or a note on why there is none.
fn for_trap(
    inputs: &RuleInputs<'_>,
    syntax: RequestSyntax,
    trap: &Trap,
) -> Result<(ProposedRule, Selection), String> {
    let no_rule = |why: &str| format!("No rule for the trap {}: {why}", trap_location(trap));
    if (trap.host.as_deref()).is_some_and(|host| !is_plain_host(host)) {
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
    let Some(filter) = by_agent(inputs, syntax, &others, is_distinctive, &mut rule) else {
        return Err(no_rule(&rule.notes.join(" ")));
    };
    let urls = syntax.fit_urls(trap.disallow.iter().map(|text| Pattern::new(text)));
    if urls.is_empty() {
        return Err(no_rule(
            "this target cannot express its URL patterns. Use --for robots, or your web server.",
        ));
    }
    let is_lost = |text: &&String| (syntax.fit_url)(&Pattern::new(text)).is_empty();
    let lost = Vec::from_iter(trap.disallow.iter().filter(is_lost));
    if !lost.is_empty() {
        rule.notes
            .push(format!("This target cannot express {}.", list(&lost, 3)));
    }
    let filter = ServerFilter {
        host: trap.host.clone(),
        urls,
        spared_endings: STYLES_AND_SCRIPTS,
        ..filter
    };
    Ok((rule, Selection::requests(filter, true)))
}

/// Returns the rule for a `--block`, or a note on why there is none.
fn for_block<'a>(
    inputs: &RuleInputs<'a>,
    syntax: RequestSyntax,
    block: &NamedBots<'a>,
) -> Result<(ProposedRule, Selection), String> {
    let mut rule = ProposedRule::for_block(block);
    if !block.robots_only.is_empty() {
        let tokens = list(&block.robots_only, usize::MAX);
        rule.notes.push(format!(
            "Only robots.txt can express {tokens}: use --for robots too."
        ));
    }
    let Some(filter) = whole_site(inputs, syntax, block, &block.bots, &mut rule) else {
        let notes = rule.notes.join(" ");
        return Err(format!("No rule for --block {}. {notes}", block.name));
    };
    if !block.is_named_bot && block.bots.iter().any(|bot| bot.purpose == Purpose::Tool) {
        rule.notes.push("A service that calls too seldom to be in this log, such as a payment provider, may use one of these libraries.".into());
    }
    let has_engine = block.bots.iter().any(|bot| bot.is_search_engine());
    Ok((rule, Selection::requests(filter, has_engine)))
}

/// Selects all requests of `bots`, which the user `named`. `None` if no pattern is left.
pub(super) fn whole_site<'a>(
    inputs: &RuleInputs<'a>,
    syntax: RequestSyntax,
    named: &NamedBots<'a>,
    bots: &[&'a Bot],
    rule: &mut ProposedRule,
) -> Option<ServerFilter> {
    // Without its word boundaries, a short name may be part of a browser's.
    let names_engine = named.bots.iter().any(|bot| bot.is_major_engine());
    let fits = |it: &AgentPattern| syntax.finds_whole_words || names_engine || is_distinctive(it);
    by_agent(inputs, syntax, bots, fits, rule)
}

/// Selects the bots by their patterns that pass `fits`, without the site's own services. Adds a
/// note on the bots that are left with no pattern.
fn by_agent<'a>(
    inputs: &RuleInputs<'a>,
    syntax: RequestSyntax,
    bots: &[&'a Bot],
    fits: impl Fn(&AgentPattern) -> bool,
    rule: &mut ProposedRule,
) -> Option<ServerFilter> {
    let aim = sparing::aim(inputs, bots, rule);
    let of = |bot: &Bot| {
        let patterns = sparing::patterns_of(bot).map(|it| syntax.fit_agent(it));
        Vec::from_iter(patterns.filter(&fits))
    };
    let unmatched = names(aim.bots.iter().filter(|bot| of(bot).is_empty()));
    (rule.notes).extend(unmatched.map(|bots| format!("No user agent pattern is safe for {bots}.")));
    let agents = Vec::from_iter(aim.bots.iter().flat_map(|bot| of(bot)));
    let spared = aim.spared_agents.into_iter();
    (!agents.is_empty()).then(|| ServerFilter {
        agents,
        spared_agents: spared.map(|it| syntax.fit_agent(it)).collect(),
        spared_peers: aim.spared_peers,
        ..ServerFilter::default()
    })
}
