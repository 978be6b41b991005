//! Who fetched what robots.txt disallows, and whether they can have known.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::ai_access;
use crate::analysis::query::EXAMPLES;
use crate::analysis::site::{BotRules, RobotsPolicy};
use crate::analysis::sweep::Collector;
use crate::analysis::top_n::TopN;
use crate::model::{BotId, Result, TimeRank, Trust};
use crate::report::{Compliance, Disallowed};
use crate::scan::table::{Page, Shard};
use crate::site::RobotsRule;

/// All that one bot fetched although it must have known the rules.
pub(in crate::analysis) struct BotViolations {
    pub bot: BotId,
    /// One per rule, busiest first.
    pub rows: Vec<Disallowed>,
    /// Whether it asked for robots.txt and only ever got 4xx.
    pub was_refused_the_file: bool,
}

/// Requests by one bot under one rule.
struct RuleViolations<'a> {
    rule: &'a RobotsRule,
    hits: u64,
    verified: u64,
    last: TimeRank,
    examples: TopN<()>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ViolationKey {
    bot: BotId,
    line: usize,
    /// Whether the bot must have known the rule by then.
    known: bool,
}

pub(in crate::analysis) struct ViolationCollector<'a> {
    policy: &'a RobotsPolicy<'a>,
    by_rule: HashMap<ViolationKey, RuleViolations<'a>>,
    /// For each bot that asked for robots.txt, whether it ever got an answer other than 4xx.
    served: HashMap<BotId, bool>,
}

impl<'a> ViolationCollector<'a> {
    pub fn new(policy: &'a RobotsPolicy<'a>) -> Self {
        Self {
            policy,
            by_rule: HashMap::default(),
            served: HashMap::default(),
        }
    }

    fn observe_page(&mut self, page: Page<'_>) {
        let policy = self.policy;
        if !policy.hosts.contains(&page.host) {
            return;
        }
        if page.url.is_robots_txt() {
            for hit in page.hits {
                *self.served.entry(hit.sender.bot).or_default() |=
                    !matches!(hit.status.0, 400..500);
            }
        }
        // Most bots share the `*` group, so its decision is reused.
        let mut decided: Option<(&str, Option<&RobotsRule>)> = None;
        for (bot, hits) in page.by_bot() {
            let Some(rules) = policy.rules_for(bot) else {
                continue;
            };
            let token = rules.group.token();
            decided.take_if(|(known, _)| *known != token);
            let (_, rule) = decided.get_or_insert_with(|| (token, rules.forbids(page.url)));
            let Some(rule) = *rule else { continue };
            let (before, after) =
                hits.split_at(hits.partition_point(|hit| !rules.is_known_at(hit.time)));
            for (known, hits) in [(false, before), (true, after)] {
                let hits = hits
                    .iter()
                    .filter(|hit| hit.sender.trust >= BotRules::MIN_TRUST);
                let rank = |hit| TimeRank::for_last(hit, policy.crawl.span);
                let Some(last) = hits.clone().map(rank).max() else {
                    continue;
                };
                let key = ViolationKey {
                    bot,
                    line: rule.line,
                    known,
                };
                let found = self.by_rule.entry(key).or_insert_with(|| RuleViolations {
                    rule,
                    hits: 0,
                    verified: 0,
                    last,
                    examples: TopN::new(EXAMPLES),
                });
                let count = hits.clone().count() as u64;
                found.hits += count;
                found.verified += hits
                    .filter(|hit| hit.sender.trust == Trust::Verified)
                    .count() as u64;
                found.last = found.last.max(last);
                found.examples.offer(count, page.url.text, || ());
            }
        }
    }

    pub fn finish(self, top: usize) -> (Compliance, Vec<BotViolations>) {
        let policy = self.policy;
        let crawl = policy.crawl;
        let row = |(key, found): (ViolationKey, RuleViolations<'_>)| {
            let row = Disallowed {
                bot: crawl.bot(key.bot).name.clone(),
                rule: found.rule.text.clone(),
                line: key.line,
                hits: found.hits,
                verified: found.verified,
                last: crawl.zone.local(found.last.time()),
                examples: found.examples.labels(),
            };
            (key, row)
        };
        let mut rows: Vec<_> = self.by_rule.into_iter().map(row).collect();
        rows.sort_by_cached_key(|(_, row)| (Reverse(row.hits), row.bot.clone(), row.line));
        let (violations, today): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|(key, _)| key.known);

        let mut by_bot = HashMap::<BotId, Vec<Disallowed>>::default();
        for (key, row) in &violations {
            by_bot.entry(key.bot).or_default().push(row.clone());
        }
        let by_bot = by_bot.into_iter().map(|(bot, rows)| BotViolations {
            bot,
            rows,
            was_refused_the_file: self.served.get(&bot) == Some(&false),
        });

        let omitted = |rows: &[_]| rows.len().saturating_sub(top) as u64;
        let first = |rows: Vec<_>| rows.into_iter().take(top).map(|(_, row)| row).collect();
        let section = Compliance {
            file: policy.file.name.clone(),
            host: policy.host.map(String::from),
            date: policy.file.modified.map(|date| crawl.zone.local(date)),
            violations_omitted: omitted(&violations),
            violations: first(violations),
            disallowed_today_omitted: omitted(&today),
            disallowed_today: first(today),
            ai: ai_access::access(policy),
        };
        (section, by_bot.collect())
    }
}

impl Collector for ViolationCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        shard.pages().for_each(|page| self.observe_page(page));
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        for (key, mut found) in other.by_rule {
            if let Some(own) = self.by_rule.remove(&key) {
                found.hits += own.hits;
                found.verified += own.verified;
                found.last = found.last.max(own.last);
                found.examples.merge(own.examples);
            }
            self.by_rule.insert(key, found);
        }
        for (bot, served) in other.served {
            *self.served.entry(bot).or_default() |= served;
        }
        Ok(())
    }
}
