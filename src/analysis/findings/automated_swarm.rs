//! Many clients that pose as browsers, and together weigh on the site or on its visitor figures.

use super::by_group::{Burden, GroupCase, join, raise_for, rules_advice};
use super::{Check, CheckContext, Detector};
use crate::analysis::sections::group_evidence::senders;
use crate::model::GroupKind;
use crate::report::{Finding, FindingKind, Group, Section, Severity};
use crate::util::words::{count, list, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "automated.swarm",
        summary: "A swarm poses as browsers",
        when: "A swarm is a burden, from 5,000 requests. Or it has a twentieth of the browsers that ask for pages, and 2,000 clients, or 200 at one an hour.",
        severity: "That of its burden. Low if it only inflates the number of visitors; several such swarms are one finding.",
        why: "It takes server time and content, and passes for visitors in figures made from the log.",
        fix: "Do not block its addresses: they change, and people share them. Cache the pages that it fetches, or put a rate limit or a challenge in front of them that lets verified crawlers through.",
        misses: Some("A swarm of real browsers that load assets."),
    },
    detector: Detector::Section {
        section: Section::Traffic,
        queries: &[],
        raise: |context| {
            let findings = raise_for(context, &[GroupKind::Swarm], finding);
            let is_minor = |it: &Finding| it.severity == Severity::Low;
            Ok(join(findings, context, is_minor, |groups, first| {
                minor_swarms(groups, first, context)
            }))
        },
    },
    #[cfg(test)]
    example,
};

const MIN_REQUESTS: u64 = 5_000;
const MIN_CLIENTS: u64 = 200;
/// Every site gets a trickle of such clients, which over months add up to hundreds.
const MIN_DAILY_CLIENTS: u64 = 24;
const MIN_CLIENTS_AT_ANY_RATE: u64 = 2_000;

fn finding(case: GroupCase<'_>) -> Option<Finding> {
    let burden = (case.burden(MIN_REQUESTS)).or_else(|| share_of_browsers(case))?;
    let group = case.group;
    Some(Finding {
        title: format!(
            "A swarm from {} poses as {}: {}",
            senders(group),
            pose(group),
            burden.words
        ),
        fix: case.with_rule(CHECK.kind.fix, "--block-group"),
        ..case.finding(&CHECK, burden.severity)
    })
}

/// A visitor sends many requests and a swarm's client few, so requests understate a swarm.
fn share_of_browsers(case: GroupCase<'_>) -> Option<Burden> {
    let browsers = case.context.crawl.clients.calibration.page_clients;
    let clients = case.group.clients;
    let least = (MIN_DAILY_CLIENTS * case.days()).clamp(MIN_CLIENTS, MIN_CLIENTS_AT_ANY_RATE);
    (clients >= least && 20 * clients >= browsers).then(|| Burden {
        severity: Severity::Low,
        words: format!(
            "{} of the site's apparent visitors",
            percent(clients, browsers.max(clients))
        ),
    })
}

/// Swarms that only inflate the number of visitors all call for the same.
fn minor_swarms(groups: &[&Group], first: &Finding, context: &CheckContext<'_>) -> Finding {
    let clients: u64 = groups.iter().map(|it| it.clients).sum();
    let browsers = context.crawl.clients.calibration.page_clients.max(clients);
    let poses = Vec::from_iter(
        groups
            .iter()
            .map(|it| format!("{} ({})", pose(it), count(it.clients, "client"))),
    );
    Finding {
        title: format!(
            "{} are {} of the site's apparent visitors",
            count(groups.len() as u64, "swarm"),
            percent(clients, browsers)
        ),
        evidence: format!(
            "They pose as {}. They load no style sheets or images, and are too many and too alike to be people.",
            list(&poses, 4)
        ),
        examples: first.examples.clone(),
        fix: format!(
            "{} {}",
            CHECK.kind.fix,
            rules_advice("--block-group", groups.iter().map(|it| &it.id))
        ),
        ..CHECK.finding(None, None, Severity::Low)
    }
}

fn pose(group: &Group) -> &str {
    match group.browsers.first() {
        Some(main) if 2 * main.clients > group.clients => &main.name,
        _ => "browsers",
    }
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let swarm = (0..250).map(|n| {
        Line::browser(format!("/product/{n}"))
            .agent("Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36 Chrome/65.0.3325.181 Safari/537.36")
            .address(format!("198.19.{n}.9"))
            .later(10 * n)
    });
    Example::of(super::by_group::visitors().chain(swarm))
}
