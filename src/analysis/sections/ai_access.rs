//! What robots.txt says to AI bots.

use std::cmp::Reverse;

use crate::analysis::site::{RobotsPolicy, closing_rule};
use crate::bots::{Obedience, ROBOTS_ONLY_TOKENS};
use crate::model::Purpose;
use crate::report::{Access, AiAccess};

/// Like [`ROBOTS_ONLY_TOKENS`], but it does not fall back to `*`.
const USAGE_TOKEN: &str = "__usage_ai-training";

pub(super) fn access(policy: &RobotsPolicy<'_>) -> Vec<AiAccess> {
    let crawl = policy.crawl;
    let row = |name: &str, tokens: &[String]| {
        let group = policy.file.robots.group(tokens);
        let access = match &group {
            Some(group) if closing_rule(group).is_some() => Access::Disallowed,
            Some(group) if group.rules().iter().any(|rule| !rule.allow) => Access::Partly,
            _ => Access::Allowed,
        };
        let seen = crawl.bots().find(|(_, bot)| bot.name == name);
        let hits = |host| crawl.host_hits.get(&(seen?.0, host));
        AiAccess {
            name: name.into(),
            purpose: Purpose::AiTraining,
            access,
            group: group.map(|group| group.token().into()),
            token_only: true,
            exempt: false,
            hits: policy.hosts.iter().copied().filter_map(hits).sum(),
        }
    };
    let bots = crawl
        .catalogue
        .bots()
        .iter()
        .filter(|bot| bot.purpose.is_ai());
    let bots = bots.map(|bot| AiAccess {
        purpose: bot.purpose,
        token_only: false,
        exempt: bot.obedience == Obedience::Exempt,
        ..row(&bot.name, &bot.robots)
    });
    let tokens = ROBOTS_ONLY_TOKENS.map(|token| row(token, &[token.into(), "*".into()]));
    let usage = row(USAGE_TOKEN, &[USAGE_TOKEN.into()]);
    let mut rows: Vec<_> = bots.chain(tokens).chain([usage]).collect();
    rows.sort_by_key(|row| Reverse(row.hits));
    rows
}
