//! Replays the user's draft of a robots.txt, with one result for each `Disallow` line.

use std::collections::BTreeMap;

use super::own_services::OwnServices;
use super::replay::{self, RuleOutcome, RuleSet};
use super::robots::{governed_requests, obeys, robots_for_host};
use super::{ProposedRule, RuleFrame, RuleKind, RulePlan, RuleTarget};
use crate::bots::{Bot, Obedience};
use crate::model::url::Url;
use crate::model::{Result, Who};
use crate::scan::{HitMatcher, ReplayedHit, ScanResult};
use crate::site::{Robots, RobotsFile, Site};
use crate::util::words::{count, list, size};

struct RobotsDraft<'a> {
    scanned: &'a ScanResult,
    file: &'a RobotsFile,
    present: Option<&'a RobotsFile>,
    /// Selects the requests that the draft has a say in.
    matcher: HitMatcher,
    /// The numbers of the `Disallow` lines, in order.
    lines: Vec<usize>,
    /// One search engine for each combination of groups, to test pages with.
    engines: Vec<&'a Bot>,
    /// Requests that the present file forbids and the draft does not.
    opened: u64,
}

/// Works out what `file` would do in place of the site's present robots.txt.
pub(crate) fn try_draft(scanned: &ScanResult, site: &Site, file: &RobotsFile) -> Result<RulePlan> {
    let (lines, mut rules): (_, Vec<_>) = disallow_lines(&file.robots).into_iter().unzip();
    let present = site.robots.as_deref();
    let bots = scanned.crawl.bots().map(|(_, bot)| bot);
    let mut engines = Vec::from_iter(
        bots.filter(|bot| bot.is_search_engine() && bot.obedience == Obedience::Obeys),
    );
    // Bots that follow the same groups get the same answers, so one of them is enough.
    let groups = |bot: &Bot| {
        [Some(file), present].map(|file| {
            file?
                .robots
                .group(&bot.robots)
                .map(|group| group.token().to_owned())
        })
    };
    engines.sort_by_cached_key(|bot| groups(bot));
    engines.dedup_by_key(|bot| groups(bot));
    let filter = governed_requests(Who::Bots, file.host.as_deref());
    let mut draft = RobotsDraft {
        matcher: scanned.crawl.matcher(&filter),
        scanned,
        file,
        present,
        lines,
        engines,
        opened: 0,
    };
    replay::run(
        scanned,
        site,
        &OwnServices::default(),
        &mut draft,
        &mut rules,
    )?;

    let effects = || rules.iter().map(|rule| &rule.replay);
    let mut notes = vec![format!(
        "In all, {} would have removed {} ({}). Each counts for the line that decides it.",
        file.name,
        count(effects().map(|effect| effect.requests).sum(), "request"),
        size(
            effects()
                .map(|effect| effect.bytes)
                .fold(0, u64::saturating_add)
        )
    )];
    if draft.opened > 0 {
        let opened = count(draft.opened, "request");
        notes.push(format!(
            "It permits {opened} that the present robots.txt forbids."
        ));
    }
    let frame = RuleFrame::default();
    Ok(RulePlan::new(RuleTarget::Robots, notes, frame, rules))
}

/// Returns a rule for each `Disallow` line, by line number.
fn disallow_lines(robots: &Robots) -> BTreeMap<usize, ProposedRule> {
    let mut lines = BTreeMap::<_, (String, Vec<_>)>::new();
    for token in robots.tokens() {
        let Some(group) = robots.group(std::slice::from_ref(&token)) else {
            continue;
        };
        for rule in group.rules().iter().filter(|rule| !rule.allow) {
            let (_, tokens) = lines
                .entry(rule.line)
                .or_insert_with(|| (rule.text.clone(), Vec::new()));
            tokens.push(token.clone());
        }
    }
    let rule = |(line, (text, tokens)): (usize, (String, Vec<String>))| {
        let title = format!("Line {line}, for {}", list(&tokens, 5));
        (
            line,
            ProposedRule {
                text,
                ..ProposedRule::new(RuleKind::Draft, format!("line.{line}"), title)
            },
        )
    };
    lines.into_iter().map(rule).collect()
}

/// Returns the number of the line that keeps a bot from a URL.
fn forbidding_line(robots: &Robots, bot: &Bot, url: Url<'_>) -> Option<usize> {
    let group = robots.group(&bot.robots)?;
    group.disallowing_rule(url.text).map(|rule| rule.line)
}

impl RobotsDraft<'_> {
    /// Returns the index of the draft's rule that forbids a URL, and whether the present file
    /// forbids it.
    fn decide(&self, host: Option<&str>, bot: &Bot, url: Url<'_>) -> (Option<usize>, bool) {
        let line = forbidding_line(&self.file.robots, bot, url);
        let before = robots_for_host(self.present, host)
            .and_then(|robots| forbidding_line(robots, bot, url));
        (
            line.and_then(|line| self.lines.binary_search(&line).ok()),
            before.is_some(),
        )
    }
}

impl RuleSet for RobotsDraft<'_> {
    fn test_request(
        &mut self,
        replayed: &ReplayedHit<'_>,
        mut record: impl FnMut(usize, RuleOutcome),
    ) {
        let sender = replayed.hit.sender.bot();
        let Some(sender) = sender.filter(|_| replayed.matches(&self.matcher)) else {
            return;
        };
        let crawl = &self.scanned.crawl;
        let (bot, host) = (crawl.bot(sender.bot), crawl.host(replayed.hit.host));
        match (
            self.decide(host, bot, replayed.url),
            obeys(bot, sender.verdict),
        ) {
            ((Some(rule), _), false) => record(rule, RuleOutcome::Ignored),
            ((Some(rule), true), true) => record(rule, RuleOutcome::AlreadyDisallowed),
            ((Some(rule), false), true) => record(rule, RuleOutcome::Unsent),
            ((None, true), true) => self.opened += 1,
            _ => {}
        }
    }

    fn test_page(&self, host: Option<&str>, url: Url<'_>, mut record: impl FnMut(usize)) {
        if !self.matcher.filter().matches_page(host, url) {
            return;
        }
        for engine in &self.engines {
            if let (Some(rule), false) = self.decide(host, engine, url) {
                record(rule);
            }
        }
    }
}
