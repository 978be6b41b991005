//! Addresses that pose as a crawler.

use std::collections::BTreeSet;

use super::{Activity, Check, CheckContext, Detector, HitsByBot, RaisedFinding};
use crate::analysis::sections::verification::checkable;
use crate::model::{HitFilter, Result, Verdict, Who};
use crate::report::{Finding, FindingKind, Severity};
use crate::util::words::{count, list, number};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "spoofing",
        summary: "Impostors",
        when: "Addresses claim to be a crawler, and its operator's own evidence refutes that, or they probe for holes as several operators' bots.",
        severity: "Medium from 100 requests; else low.",
        why: "Scrapers and scanners borrow a crawler's name to get past rules that let it through.",
        fix: "Run `botlog verify LOG` for each address and its evidence. `botlog rules` writes a block that spares your own tools and shared addresses.",
        misses: None,
    },
    detector: Detector::Always(raise),
    #[cfg(test)]
    example,
};

const FIX: &str = "Run botlog verify on this log for each address and its evidence. botlog rules writes a block that spares your own tools and shared addresses.";
/// Every site has a few impostors; this many requests are worth a rule.
const MANY_HITS: u64 = 100;

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let verification = context.report.verification.as_ref();
    let Some(busiest) = verification.and_then(|section| section.impostors.first()) else {
        return Ok(Vec::new());
    };
    let (mut bots, mut addresses) = (HitsByBot::default(), BTreeSet::new());
    for claim in checkable(context.claims, context.crawl) {
        if claim.judgement.verdict == Verdict::Spoofed {
            bots.add(claim.bot, claim.requests);
            addresses.insert(claim.address);
        }
    }
    let (hits, bots) = (bots.total(), bots.names(context.crawl));
    let severity = if hits >= MANY_HITS {
        Severity::Medium
    } else {
        Severity::Low
    };
    let addresses = count(addresses.len() as u64, "address");
    let caution = context.claims.proxy_caution(context.input);
    let caution = caution.map_or(String::new(), |caution| format!(" {caution}"));
    let owner = busiest.owner.as_ref();
    let network = owner.map_or(String::new(), |owner| {
        format!(", from a network of {owner}")
    });
    let finding = Finding {
        title: format!(
            "{addresses} posed as {} ({})",
            list(&bots, 3),
            count(hits, "request")
        ),
        evidence: format!(
            "The busiest sent {} as {}{network}. Impostors are left out of the figures for each bot.{caution}",
            number(busiest.requests),
            busiest.bot
        ),
        hits,
        bots,
        fix: FIX.into(),
        ..CHECK.finding(None, None, severity)
    };
    let evidence = HitFilter {
        verdicts: vec![Verdict::Spoofed],
        ..HitFilter::of([Who::Bots])
    };
    let activity = Activity::of_buckets(context.claims, context.crawl, |bucket| {
        context.claims.is_spoofed(bucket.key.claim)
    });
    Ok(vec![finding.about(evidence).with_activity(activity)])
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, IMPOSTOR, Line};

    Example::of([Line::gptbot("/"), Line::gptbot("/").address(IMPOSTOR)])
}
