//! A client that sends far more than the site is used to, whether or not it names a bot.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use foldhash::HashMap;
use ipnetwork::IpNetwork;

use super::by_group::{GroupCase, HUGE_DAY, raise_for, rules_advice};
use super::{Activity, Check, CheckContext, Detector, RaisedFinding, keep_first};
use crate::analysis::sections::group_evidence::senders;
use crate::model::is_local;
use crate::model::time::{DAY, Day, MINUTE};
use crate::model::{BotId, GroupKind, HitFilter, Purpose, Result, Status, Verdict, Who};
use crate::report::{Finding, FindingCase, FindingKind, Section, Severity};
use crate::scan::Bucket;
use crate::util::words::{count, number};
use crate::verify::Judgement;

pub(in crate::analysis) static CHECK: Check = Check {
    kind: FindingKind {
        name: "load.flood",
        summary: "One client floods the site",
        when: "A flood is a burden, from 5,000 requests; one that tries many URLs and finds none is judged as scanning. Or one address sends, under a bot's name, 100,000 requests in a day, or 10,000 that are more than all others send on the median day. Both figures are ten times as high for a monitor, a private or hidden address, and a claim that is verified or unchecked.",
        severity: "That of its burden. For a bot, high from 100,000 requests that are more than all others send; else medium.",
        why: "One client can take the capacity that visitors need, and bury them in the log.",
        fix: "If it asks for one missing file, it is a page that retries without end: mend the file, and block nobody. Otherwise check that it is not your own, and limit the rate per address, answering 429.",
        misses: Some(
            "A browser's flood in a log that shows only a proxy's address, unless it is for a missing file.",
        ),
    },
    detector: Detector::Section {
        section: Section::Traffic,
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

const MIN_REQUESTS: u64 = 5_000;
const MIN_BOT_DAY: u64 = 10_000;
/// For the senders that a site expects to be busy, or that may be many behind one address.
const LENIENCY: u64 = 10;
const MOST_BOTS: usize = 3;

const STUCK_FIX: &str = "This is most likely a visitor's page that retries without end, as an image's onerror handler does. Put the missing file there, or mend the page that asks for it, and block nobody.";
const REPEAT_FIX: &str = "If a page of yours polls this URL, make it wait longer and stop after errors. Otherwise limit the rate per address, answering 429.";
const LIMIT_FIX: &str = "Check that it is not your own job or monitor. Then limit the rate per address, answering 429, which slows a real crawler without harm to its index.";

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let kinds = [GroupKind::Flood, GroupKind::NoAgent];
    let mut findings = raise_for(context, &kinds, group_finding);
    findings.extend(keep_first(bot_findings(context), MOST_BOTS, "bot", context));
    Ok(findings)
}

fn group_finding(case: GroupCase<'_>) -> Option<Finding> {
    let group = case.group;
    // Clients without a user agent are background noise, unless one of them is a flood by itself.
    if group.kind == GroupKind::NoAgent && case.clients.busiest_client < HUGE_DAY {
        return None;
    }
    let one_url = (group.fetched.first())
        .filter(|it| 10 * it.requests >= 8 * group.requests && !it.pattern.contains('*'));
    let misses = group.answered(|it| it.is_missing() || it.is_redirect() || it.is_refusal());
    let burden = match one_url.is_none() && 10 * misses >= 9 * group.requests {
        true => case.burden_as_scanning(),
        false => case.burden(MIN_REQUESTS),
    }?;
    let one_url = one_url.filter(|_| !group.browsers.is_empty());
    let is_stuck = one_url.is_some_and(|it| Status(it.status).is_missing());
    let (what, fix) = match one_url {
        Some(_) if is_stuck => (" for a missing file", STUCK_FIX.into()),
        Some(_) => (" for one URL", case.with_rule(REPEAT_FIX, "--limit")),
        None => ("", case.with_rule(LIMIT_FIX, "--limit")),
    };
    Some(Finding {
        title: format!(
            "A flood of {}{what} from {}: {}",
            count(group.requests, "request"),
            senders(group),
            burden.words
        ),
        case: is_stuck.then_some(FindingCase::StuckBrowser),
        fix,
        ..case.finding(&CHECK, burden.severity)
    })
}

/// One address's requests under one bot's name on one day.
#[derive(Clone, Copy)]
struct BotDay {
    bot: BotId,
    address: Option<IpAddr>,
    day: Day,
    requests: u64,
    is_spoofed: bool,
    /// What its thresholds are multiplied by.
    leniency: u64,
}

/// The days that may be floods, busiest first.
fn busy_days(context: &CheckContext<'_>) -> Vec<BotDay> {
    let mut requests = vec![0; context.claims.judged.len()];
    for bucket in &context.claims.buckets {
        requests[bucket.key.claim.0 as usize] += bucket.hits;
    }
    // A day has a claim in each file. Leaving out the tiny ones spares a map of all claims.
    let claims = context.claims.judged.iter().zip(requests);
    let mut days = HashMap::default();
    for ((key, judgement), requests) in claims.filter(|(_, requests)| *requests >= 10) {
        let Some(judgement) = judgement else { continue };
        let day = (days.entry((key.bot, key.address, key.day))).or_insert(BotDay {
            bot: key.bot,
            address: key.address,
            day: key.day,
            requests: 0,
            is_spoofed: false,
            leniency: 1,
        });
        day.requests += requests;
        day.is_spoofed |= judgement.verdict == Verdict::Spoofed;
        if may_be_busy(context.crawl.bot(key.bot).purpose, key.address, judgement) {
            day.leniency = LENIENCY;
        }
    }
    let is_busy = |day: &BotDay| day.requests >= MIN_BOT_DAY * day.leniency;
    let mut days = Vec::from_iter(days.into_values().filter(is_busy));
    let name = |day: &BotDay| &context.crawl.bot(day.bot).name;
    days.sort_unstable_by_key(|it| (Reverse(it.requests), it.day, it.address, name(it)));
    days
}

fn may_be_busy(purpose: Purpose, address: Option<IpAddr>, judgement: &Judgement) -> bool {
    purpose == Purpose::Monitor
        || address.is_none_or(is_local)
        || judgement.reason.hidden().is_some()
        || matches!(judgement.verdict, Verdict::Verified | Verdict::Unchecked)
}

/// The requests of the site's median day, without those of `busy` days.
fn usual_day(context: &CheckContext<'_>, busy: &[BotDay]) -> u64 {
    let mut days = BTreeMap::<Day, u64>::new();
    for (minute, by_class) in &context.crawl.clients.by_minute {
        let day = Day((minute / (DAY / MINUTE)).cast_signed());
        *days.entry(day).or_default() += by_class.iter().sum::<u64>();
    }
    for own in busy {
        (days.entry(own.day)).and_modify(|all| *all = all.saturating_sub(own.requests));
    }
    let mut days = Vec::from_iter(days.into_values());
    days.sort_unstable();
    days.get(days.len() / 2).copied().unwrap_or(0)
}

fn bot_findings(context: &CheckContext<'_>) -> Vec<RaisedFinding> {
    let mut floods = busy_days(context);
    let usual = usual_day(context, &floods);
    // With only some bots counted, the site's usual day is not known.
    let usual = Some(usual).filter(|_| !context.input.filters_bots);
    floods.retain(|it| {
        it.requests >= HUGE_DAY * it.leniency || usual.is_some_and(|usual| it.requests > usual)
    });
    let mut seen = BTreeSet::new();
    let worst = floods.iter().filter(|day| seen.insert(day.bot));
    let finding = |worst: &BotDay| {
        let own = floods.iter().filter(|day| day.bot == worst.bot);
        bot_finding(context, worst, &own.map(|day| day.address).collect(), usual)
    };
    worst.map(finding).collect()
}

/// It counts all of the bot's requests from the `addresses` that flooded on any day.
fn bot_finding(
    context: &CheckContext<'_>,
    worst: &BotDay,
    addresses: &BTreeSet<Option<IpAddr>>,
    usual: Option<u64>,
) -> RaisedFinding {
    let (claims, name) = (context.claims, &context.crawl.bot(worst.bot).name);
    // No filter selects the requests that lack an address, so then all of the bot's are counted.
    let networks: Option<Vec<_>> = addresses.iter().map(|it| it.map(IpNetwork::from)).collect();
    let is_own = |bucket: &Bucket| {
        let (key, _) = claims.get(bucket.key.claim);
        key.bot == worst.bot && (networks.is_none() || addresses.contains(&key.address))
    };
    let buckets = claims.buckets.iter().filter(|bucket| is_own(bucket));
    let hits = buckets.map(|bucket| bucket.hits).sum();
    let activity = Activity::of_buckets(claims, context.crawl, is_own);
    let is_severe = worst.requests >= HUGE_DAY && usual.is_some_and(|it| worst.requests > it);
    let severity = match is_severe {
        true => Severity::High,
        false => Severity::Medium,
    };
    let who = match (worst.is_spoofed, worst.address) {
        (true, _) => format!("An impostor of {name}"),
        (false, Some(_)) => format!("One address of {name}"),
        (false, None) => name.clone(),
    };
    let others = usual.map_or_else(String::new, |usual| {
        format!(" All others send {} on the median day.", number(usual))
    });
    let finding = Finding {
        title: format!("{who} sent {} in a day", count(worst.requests, "request")),
        evidence: format!(
            "That was on {} (UTC).{others} In all, {} came under this name from {}.",
            worst.day.date().format("%-d %b %Y"),
            count(hits, "request"),
            match &networks {
                Some(networks) => count(networks.len() as u64, "flooding address"),
                None => "clients whose address may not be logged".into(),
            }
        ),
        hits,
        bots: vec![name.clone()],
        fix: match worst.is_spoofed {
            true => {
                "botlog rules blocks the addresses of impostors, and shows whom that would hit."
                    .into()
            }
            false => format!("{LIMIT_FIX} {}", rules_advice("--limit", [name])),
        },
        ..CHECK.finding(None, Some(name), severity)
    };
    let evidence = HitFilter {
        addresses: networks.unwrap_or_default(),
        ..HitFilter::of([Who::BotsNamed([name.clone()].into())])
    };
    finding.about(evidence).with_activity(activity)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, IMPOSTOR, Line};

    let tab = (0..5000).map(|n| Line::browser("/missing.png").status(404).later(n / 10));
    let curl = Line::browser("/").agent("curl/8.5.0");
    let script = (0..10_000).map(|n| curl.clone().address(IMPOSTOR).later(n));
    Example::of(tab.chain(script).chain([curl.clone()]))
}
