//! Groups to add to the end of a robots.txt.

use std::collections::BTreeSet;

use super::replay::{self, RuleOutcome, RuleSet};
use super::{
    NamedBots, ProposedRule, RuleFrame, RuleInputs, RuleKind, RulePlan, RuleTarget, impostors,
    limit, names, sparing, trap_location,
};
use crate::bots::{Bot, Obedience};
use crate::model::url::Url;
use crate::model::{HitFilter, Result, UrlKind, Verdict, Who};
use crate::report::Trap;
use crate::scan::{HitMatcher, ReplayedHit, ScanResult};
use crate::site::{Robots, RobotsFile};
use crate::util::words::{count, inert};

/// One rule, parsed from its printed text so that the replay tests exactly what the user will
/// paste.
struct RobotsAddition<'a> {
    lines: Robots,
    /// The present rules of the host that the lines are for.
    present: Option<&'a Robots>,
    /// Selects that host's requests from the bots that would follow these lines.
    matcher: HitMatcher,
    /// The bots to test pages with: search engines, and the bots that the rule is aimed at, if they
    /// would follow these lines.
    audience: Vec<&'a Bot>,
}

struct RobotsAdditions<'a> {
    scanned: &'a ScanResult,
    additions: Vec<RobotsAddition<'a>>,
}

pub(super) fn plan(inputs: &RuleInputs<'_>) -> Result<RulePlan> {
    let (scanned, present) = (inputs.scanned, inputs.site.robots.as_deref());
    let own_host = present
        .and_then(|file| file.host.as_deref())
        .filter(|_| scanned.crawl.has_hosts());
    let host = own_host.or_else(|| inputs.traps.iter().find_map(|trap| trap.host.as_deref()));
    let mut notes = usage(scanned, present, host);
    let (mut rules, mut additions) = (Vec::new(), Vec::new());
    let mut add = |proposal: Result<ProposedRule, String>, host, aimed_at: &[&Bot]| match proposal {
        Ok(rule) => {
            additions.push(RobotsAddition::new(&rule.text, host, aimed_at, inputs));
            rules.push(rule);
        }
        Err(why) => notes.push(why),
    };
    let mut declined = Vec::new();
    for block in &inputs.subjects.blocked_bots {
        let rule = for_block(inputs, block, robots_for_host(present, host));
        declined.extend(rule.as_ref().err().cloned());
        add(rule, host, &[]);
    }
    for trap in inputs.traps {
        let (bots, own) = (inputs.bots_in(trap), trap.host.as_deref());
        let mut rule = for_trap(trap, &bots, robots_for_host(present, own));
        if let Ok(rule) = &mut rule {
            withhold_if_for_other_host(rule, own, host);
        }
        add(rule, own, &bots);
    }

    let mut rule_set = RobotsAdditions { scanned, additions };
    replay::run(
        scanned,
        inputs.site,
        &inputs.services,
        &mut rule_set,
        &mut rules,
    )?;
    rules.iter_mut().for_each(protect_styles_and_scripts);
    let inexpressible = inexpressible(inputs);
    notes.extend(inexpressible.iter().cloned());
    declined.extend(inexpressible);
    Ok(RulePlan {
        declined,
        ..RulePlan::new(RuleTarget::Robots, notes, frame(present), rules)
    })
}

/// A robots.txt speaks for one `host`, so a rule whose `own` is another cannot go in it.
fn withhold_if_for_other_host(rule: &mut ProposedRule, own: Option<&str>, host: Option<&str>) {
    if let Some(own) = own.filter(|own| host.is_some_and(|host| host != *own)) {
        rule.withheld = Some(format!(
            "it belongs in the robots.txt of {own}. Use --host for that."
        ));
    }
}

fn protect_styles_and_scripts(rule: &mut ProposedRule) {
    if rule.kind == RuleKind::Block {
        // Losing CSS and scripts does not matter to a bot that is blocked from the whole site.
        rule.replay.styles_and_scripts = Default::default();
    } else if rule.replay.styles_and_scripts.count > 0 {
        rule.withheld = Some("crawlers need CSS and JavaScript to render pages.".into());
    }
}

fn frame(present: Option<&RobotsFile>) -> RuleFrame {
    let preamble = if present.is_some_and(|file| has_empty_group(&file.robots)) {
        "# Keeps a last group that has no rules from running on into the next one.\nDisallow:\n"
    } else {
        ""
    };
    RuleFrame {
        preamble,
        ..RuleFrame::default()
    }
}

/// Returns a note on each request that robots.txt has no words for.
fn inexpressible(inputs: &RuleInputs<'_>) -> Vec<String> {
    let request = inputs.request;
    let mut notes = limit::unsupported(
        inputs,
        "robots.txt enforces no rate. Some bots follow a Crawl-delay line in their own group, and Google's do not.",
    );
    let flags = [
        (!request.addresses.is_empty()).then_some("--block-address"),
        (!request.groups.is_empty()).then_some("--block-group"),
    ];
    notes.extend(flags.into_iter().flatten().map(|flag| {
        format!("No rule for {flag}: robots.txt speaks only to bots that give their name. Use --for with your server.")
    }));
    notes
}

/// Returns notes on how to install the rules, and on what they cannot do.
fn usage(scanned: &ScanResult, present: Option<&RobotsFile>, host: Option<&str>) -> Vec<String> {
    let whose = host.map_or(String::new(), |host| format!(" of {host}"));
    let mut notes = vec![format!(
        "Add this to the end of the robots.txt{whose}. Crawlers merge groups of the same name."
    )];
    if present.is_none() {
        notes.push("Your robots.txt was not given, so this assumes an empty one. A bot that has a group of its own there ignores the * group: run again with --robots FILE to put each rule where it counts.".into());
    }
    let impostors = impostors::spoofed(scanned).len() as u64;
    if impostors > 0 {
        let impostors = count(impostors, "spoofed address");
        notes.push(format!(
            "robots.txt cannot stop impostors ({impostors}). Use --for with your server."
        ));
    }
    notes
}

fn has_empty_group(robots: &Robots) -> bool {
    let mut groups = robots
        .tokens()
        .into_iter()
        .filter_map(|token| robots.group(&[token]));
    groups.any(|group| group.rules().is_empty())
}

/// Returns the file's rules, unless the file is known to belong to another host.
pub(super) fn robots_for_host<'a>(
    file: Option<&'a RobotsFile>,
    host: Option<&str>,
) -> Option<&'a Robots> {
    file.filter(|file| {
        file.host
            .as_deref()
            .zip(host)
            .is_none_or(|(own, host)| own == host)
    })
    .map(|file| &file.robots)
}

/// Selects the requests that a host's robots.txt has a say in. It has none in requests for itself.
pub(super) fn governed_requests(bots: Who, host: Option<&str>) -> HitFilter {
    HitFilter::of([bots])
        .possibly_on_host(host)
        .url_is_not(UrlKind::RobotsTxt)
}

/// Whether a request comes from a bot that does as robots.txt says.
pub(super) fn obeys(bot: &Bot, verdict: Verdict) -> bool {
    bot.obedience == Obedience::Obeys && verdict != Verdict::Spoofed
}

/// Returns the rule for a trap, or a note on why there is none.
fn for_trap(trap: &Trap, bots: &[&Bot], present: Option<&Robots>) -> Result<ProposedRule, String> {
    let mut rule = ProposedRule::for_trap(trap);
    rule.notes.extend(obedience_notes(bots));
    // Use the group that the bot already follows, or else its last fallback. A new named group
    // would make the bot ignore the `*` group.
    let token = |bot: &&Bot| match present.and_then(|robots| robots.group(&bot.robots)) {
        Some(group) => Some(inert(group.token()).into_owned()),
        None => bot.robots.last().filter(|token| is_token(token)).cloned(),
    };
    let readers = bots.iter().filter(|bot| bot.obedience != Obedience::Exempt);
    let tokens: BTreeSet<String> = readers.filter_map(token).collect();
    if tokens.is_empty() {
        return Err(format!(
            "No rule for the trap {}. {}",
            trap_location(trap),
            rule.notes.join(" ")
        ));
    }
    rule.notes
        .push("Crawlers can no longer read a noindex or canonical on these URLs.".into());
    rule.text = group(tokens.iter().map(String::as_str), &trap.disallow);
    Ok(rule)
}

/// Returns the rule for a `--block`, or a note on why there is none.
fn for_block<'a>(
    inputs: &RuleInputs<'a>,
    block: &NamedBots<'a>,
    present: Option<&Robots>,
) -> Result<ProposedRule, String> {
    let mut rule = ProposedRule::for_block(block);
    let bots = sparing::aim_by_name(inputs, &block.bots, &mut rule);
    rule.notes.extend(obedience_notes(&bots));
    fn token(bot: &Bot) -> Option<&str> {
        bot.robots
            .first()
            .map(String::as_str)
            .filter(|token| *token != "*" && is_token(token))
    }
    let nameless = names(bots.iter().filter(|bot| token(bot).is_none()));
    rule.notes
        .extend(nameless.map(|bots| format!("robots.txt has no name for {bots}.")));
    let tokens = bots.iter().filter_map(|bot| token(bot));
    let tokens = Vec::from_iter(tokens.chain(block.robots_only.iter().copied()));
    if tokens.is_empty() {
        return Err(format!(
            "No rule for --block {}. {}",
            block.name,
            rule.notes.join(" ")
        ));
    }
    if !block.robots_only.is_empty() {
        let tokens = block.robots_only.join(" and ");
        rule.notes.push(format!(
            "Naming {tokens} opts out of training, and removes no request."
        ));
    }
    if present.is_none_or(|robots| robots.group(&["*".to_owned()]).is_some()) {
        rule.notes.push("A bot named here ignores the * group, Allow lines included. If you narrow this rule, copy that group's lines into it.".into());
    }
    rule.text = group(tokens.into_iter(), &["/".into()]);
    Ok(rule)
}

fn obedience_notes(bots: &[&Bot]) -> Vec<String> {
    let kinds = [
        (Obedience::Doubtful, "Reported to ignore robots.txt"),
        (Obedience::Exempt, "Known not to consult robots.txt"),
    ];
    let note = |(kind, verb)| {
        let bots = names(bots.iter().filter(|bot| bot.obedience == kind))?;
        Some(format!("{verb}: {bots}. That needs a server rule."))
    };
    kinds.into_iter().filter_map(note).collect()
}

/// Whether a name is safe on a `User-agent` line. Parsers cut a name at a space, and the shorter
/// name could be another bot's.
fn is_token(token: &str) -> bool {
    let plain = |b: u8| b.is_ascii_alphanumeric() || b"-_.".contains(&b);
    token == "*"
        || (token.starts_with(|c: char| c.is_ascii_alphanumeric()) && token.bytes().all(plain))
}

fn group<'a>(tokens: impl Iterator<Item = &'a str>, patterns: &[String]) -> String {
    let agents = tokens.map(|token| format!("User-agent: {token}\n"));
    let lines = patterns.iter().map(|it| format!("Disallow: {it}\n"));
    agents.chain(lines).collect()
}

impl<'a> RobotsAddition<'a> {
    fn new(text: &str, host: Option<&str>, aimed_at: &[&Bot], inputs: &RuleInputs<'a>) -> Self {
        let lines = Robots::parse(text.as_bytes());
        let present = robots_for_host(inputs.site.robots.as_deref(), host);
        // A bot follows the first of its tokens that has a group in the new lines or the present
        // file.
        let is_bound = |bot: &Bot| {
            let followed = bot
                .robots
                .chunks(1)
                .find_map(|token| match lines.group(token) {
                    Some(_) => Some(true),
                    None => present?.group(token).map(|_| false),
                });
            followed.unwrap_or(false)
        };
        let bots = || inputs.scanned.crawl.bots().map(|(_, bot)| bot);
        let matters =
            |bot: &Bot| bot.is_search_engine() || aimed_at.iter().any(|aim| aim.name == bot.name);
        let mut audience = Vec::from_iter(bots().filter(|bot| matters(bot) && is_bound(bot)));
        // Bots that follow the same group get the same answers, so one of them is enough.
        let followed = |bot: &&Bot| {
            present?
                .group(&bot.robots)
                .map(|group| group.token().to_owned())
        };
        audience.sort_by_cached_key(followed);
        audience.dedup_by(|a, b| followed(a) == followed(b));
        let bound = bots()
            .filter(|bot| is_bound(bot))
            .map(|bot| bot.name.clone());
        let filter = governed_requests(Who::BotsNamed(bound.collect()), host);
        Self {
            matcher: inputs.scanned.crawl.matcher(&filter),
            present,
            audience,
            lines,
        }
    }

    /// Returns what the lines do to an obedient bot's request, or `None` if they do not match the
    /// URL.
    fn decide(&self, bot: &Bot, url: Url<'_>) -> Option<RuleOutcome> {
        let own = self.lines.group(&bot.robots)?;
        let new = own.decide(url.text)?;
        let Some(group) = self.present.and_then(|robots| robots.group(&bot.robots)) else {
            return Some(RuleOutcome::Unsent);
        };
        let is_merged = group.token().eq_ignore_ascii_case(own.token());
        Some(match group.decide(url.text) {
            Some(old) if !old.allow => RuleOutcome::AlreadyDisallowed,
            Some(old) if is_merged && old.pattern.as_str().len() >= new.pattern.as_str().len() => {
                RuleOutcome::Allowed
            }
            _ => RuleOutcome::Unsent,
        })
    }
}

impl RuleSet for RobotsAdditions<'_> {
    fn test_request(
        &mut self,
        replayed: &ReplayedHit<'_>,
        mut record: impl FnMut(usize, RuleOutcome),
    ) {
        let Some(sender) = replayed.hit.sender.bot() else {
            return;
        };
        let bot = self.scanned.crawl.bot(sender.bot);
        for (index, addition) in self.additions.iter().enumerate() {
            if replayed.matches(&addition.matcher)
                && let Some(outcome) = addition.decide(bot, replayed.url)
            {
                if obeys(bot, sender.verdict) {
                    record(index, outcome);
                } else {
                    record(index, RuleOutcome::Ignored);
                }
            }
        }
    }

    fn test_page(&self, host: Option<&str>, url: Url<'_>, mut record: impl FnMut(usize)) {
        for (index, addition) in self.additions.iter().enumerate() {
            let loses = |bot: &&Bot| addition.decide(bot, url) == Some(RuleOutcome::Unsent);
            if addition.matcher.filter().matches_host(host) && addition.audience.iter().any(loses) {
                record(index);
            }
        }
    }
}
