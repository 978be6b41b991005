//! A log that shows a proxy's address, or a masked one, in place of the client's.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::IpAddr;

use super::{Activity, Check, CheckContext, Detector, HitsByBot, RaisedFinding};
use crate::analysis::sections::verification::checkable;
use crate::model::{HitFilter, Result, Trust, Who};
use crate::report::{Finding, FindingKind, Severity};
use crate::util::words::percent;
use crate::verify::{Cdn, HiddenCause};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "log.hidden-client",
        summary: "The log hides clients' addresses",
        when: "A proxy's address, or a masked one, stands for the client in 10% of the requests that could be checked.",
        severity: "Medium; low if the addresses are masked, which is done on purpose.",
        why: "Without the client's own address, real crawlers cannot be told from impostors.",
        fix: "Log the real address or the X-Forwarded-For header, and name your own proxies with `--trusted-proxy`.",
        misses: None,
    },
    detector: Detector::Always(raise),
    #[cfg(test)]
    example,
};

const LOG_FORWARDED_FOR: &str =
    "Add the X-Forwarded-For header to the end of the log format. For nginx, then for Apache:
\"$http_x_forwarded_for\"
\\\"%{X-Forwarded-For}i\\\"";

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (mut all, mut bots) = (0, HitsByBot::default());
    let (mut causes, mut proxies) = (BTreeMap::<HiddenCause, u64>::new(), BTreeMap::new());
    for claim in checkable(context.claims, context.crawl) {
        all += claim.requests;
        let Some(cause) = claim.hidden_by() else {
            continue;
        };
        bots.add(claim.bot, claim.requests);
        *causes.entry(cause).or_default() += claim.requests;
        if let (HiddenCause::ProbableProxy, Some(address)) = (cause, claim.address) {
            *proxies.entry(address).or_default() += claim.requests;
        }
    }
    let hits = bots.total();
    let main_cause = causes.into_iter().max_by_key(|(_, requests)| *requests);
    // The odd request from the server itself is no fault of the log.
    let Some((cause, _)) = main_cause.filter(|_| 10 * hits >= all) else {
        return Ok(Vec::new());
    };
    let share = percent(hits, all);
    let severity = match cause {
        HiddenCause::Masked => Severity::Low,
        _ => Severity::Medium,
    };
    let finding = Finding {
        title: format!("{share} of crawler requests cannot be verified: the log shows {cause}"),
        evidence: CHECK.kind.why.into(),
        hits,
        bots: bots.names(context.crawl),
        fix: fix(cause, proxies),
        ..CHECK.finding(None, None, severity)
    };
    let evidence = HitFilter {
        trust: Some(Trust::Hidden..=Trust::Hidden),
        ..HitFilter::of([Who::Bots])
    };
    let activity = Activity::of_buckets(context.claims, context.crawl, |bucket| {
        let sender = context.crawl.sender_of(bucket.key.claim);
        sender.is_some_and(|it| it.trust == Trust::Hidden)
    });
    Ok(vec![finding.about(evidence).with_activity(activity)])
}

/// `proxies` are the probable ones, each with its requests.
fn fix(cause: HiddenCause, proxies: BTreeMap<IpAddr, u64>) -> String {
    match cause {
        HiddenCause::Edge(Cdn::Cloudflare) => format!("Restore the visitor's address from the CF-Connecting-IP header, or let botlog find it. {LOG_FORWARDED_FOR}"),
        HiddenCause::Edge(_) | HiddenCause::GoogleBalancer | HiddenCause::Private | HiddenCause::TrustedProxy => LOG_FORWARDED_FOR.into(),
        HiddenCause::ProbableProxy => {
            let mut proxies = Vec::from_iter(proxies);
            proxies.sort_by_key(|(_, requests)| Reverse(*requests));
            let flags = proxies.iter().take(3).map(|(proxy, _)| format!("--trusted-proxy {proxy}"));
            let flags = Vec::from_iter(flags).join(" ");
            let more = if proxies.len() > 3 { "; botlog verify lists them all" } else { "" };
            format!("If these addresses are your own proxy's, name them or their networks to botlog ({flags}{more}). {LOG_FORWARDED_FOR}")
        }
        HiddenCause::Masked => "Give botlog the log before its addresses are anonymised, or leave bots' addresses whole.".into(),
        HiddenCause::NoAddress => "Log the client's IP address. In Apache, use %a in place of %h, or set HostnameLookups Off.".into(),
    }
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let hidden = Line::googlebot("/").address("10.0.0.1");
    Example::of([
        hidden.clone().agent("curl/8.5.0"),
        hidden,
        Line::googlebot("/"),
    ])
}
