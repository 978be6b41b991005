//! Scanning that goes beyond what every site gets: it weighs on the server, or finds a secret.

use std::collections::BTreeSet;

use super::by_group::{GroupCase, raise_for};
use super::{Check, Detector};
use crate::analysis::sections::group_evidence::{attacks_queries, senders};
use crate::model::time::Span;
use crate::model::url::Url;
use crate::model::{GroupKind, Status};
use crate::report::{Finding, FindingCase, FindingKind, Section, Severity};
use crate::scan::GroupTally;
use crate::util::words::{list, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "automated.scanner",
        summary: "Scanners weigh on the site, or are served a secret",
        when: "Scanners are a burden, from 20,000 requests; each least amount is for every day that they ran. Or a hidden file such as `/.env` gets 200, on a host that refuses ten other probes, serves few, and sends nothing else of that size to scanners.",
        severity: "High for a secret; else that of its burden.",
        why: "Every site is scanned. It matters only if the answers are costly, or give something away.",
        fix: "Let the web server answer 404 for paths that the site does not have, without running its code, and limit the rate per address. Refuse injections in a web application firewall. Take a secret off the server, and replace the keys in it.",
        misses: Some("A secret on a host that answers 200 to everything."),
    },
    detector: Detector::Section {
        section: Section::Traffic,
        queries: &[],
        raise: |context| Ok(raise_for(context, &[GroupKind::Scanner], finding)),
    },
    #[cfg(test)]
    example,
};

/// It takes so many probes that fail to show that a host does not answer 200 to everything.
const MIN_FAILED_PROBES: usize = 10;
const LOAD_FIX: &str = "Let the web server answer 404 for paths that the site does not have, without running its code, and limit the rate per address.";
const QUERY_FIX: &str = "Check that this page passes its parameters to the database only as bound values. Refuse such queries in a web application firewall, before they reach the site's code. Its addresses will change, so do not rely on blocking them.";
const SECRET_FIX: &str = "Fetch it yourself. If it is the real file, refuse all hidden files but /.well-known/ in the web server, and replace every key and password in it.";

fn finding(case: GroupCase<'_>) -> Option<Finding> {
    let (secrets, served) = served_secrets(case);
    if !secrets.is_empty() {
        // No later request was refused, so the file is still there as far as the log shows.
        let finding =
            (case.finding(&CHECK, Severity::High)).lasting(served, true, case.context.crawl);
        return Some(Finding {
            case: Some(FindingCase::ServedSecret),
            title: "Scanners asked for a secret file, and got 200".into(),
            evidence: format!(
                "The site served {}, while it refused other probes. {}",
                list(&secrets, 3),
                case.group.evidence
            ),
            examples: secrets.into_iter().take(3).collect(),
            fix: SECRET_FIX.into(),
            ..finding
        });
    }
    let burden = case.burden_as_scanning()?;
    let (what, fix) = match attacks_queries(case.group) {
        true => ("Injection attempts", QUERY_FIX),
        false => ("Scanning", LOAD_FIX),
    };
    let mut finding = case.finding(&CHECK, burden.severity);
    if attacks_queries(case.group) {
        finding.evidence += &format!(
            " The site answered {} of them with a page, which does not show whether an attempt worked.",
            percent(case.group.answered(Status::is_success), case.group.requests)
        );
    }
    Some(Finding {
        title: format!("{what} from {}: {}", senders(case.group), burden.words),
        fix: case.with_rule(fix, "--block-group"),
        ..finding
    })
}

/// The hidden files that were served, and when, unless the answer is a page that stands in for any
/// URL.
fn served_secrets(case: GroupCase<'_>) -> (Vec<String>, Span) {
    let tallies = &case.clients.tallies;
    let mut served = Vec::from_iter(tallies.iter().filter(|it| it.status == Status::OK));
    served.sort_unstable_by_key(|it| it.host);
    let (mut secrets, mut span) = (BTreeSet::new(), Span::default());
    for served in served.chunk_by(|a, b| a.host == b.host) {
        let host = served[0].host;
        let (hidden, others): (Vec<&GroupTally>, Vec<_>) =
            served.iter().partition(|it| is_hidden_file(it));
        if hidden.is_empty() {
            continue;
        }
        let errors = (tallies.iter()).filter(|it| it.host == host && it.status.is_error());
        let (failed, answered) = (probes(errors.clone()), probes(served.iter().copied()));
        if failed.len() < MIN_FAILED_PROBES || 10 * answered.len() > failed.len() {
            continue;
        }
        let is_real = |secret: &&GroupTally| {
            let size = mean_size(secret);
            let is_alike = |other: &&GroupTally| mean_size(other).abs_diff(size) <= size / 10;
            size > 0 && !secret.is_post && !others.iter().any(is_alike)
        };
        let name = case.context.crawl.host(host).unwrap_or_default();
        for secret in hidden.into_iter().filter(is_real) {
            // A file that is missing or refused later was a passing page, or has been taken away.
            let is_gone = (errors.clone())
                .any(|it| it.pattern == secret.pattern && it.span.last >= secret.span.first);
            if let Some(pattern) = secret.pattern.as_deref().filter(|_| !is_gone) {
                secrets.insert(format!("{name}{pattern}"));
                span.merge(secret.span);
            }
        }
    }
    (Vec::from_iter(secrets), span)
}

fn probes<'a>(tallies: impl Iterator<Item = &'a GroupTally>) -> BTreeSet<&'a str> {
    let patterns = tallies.filter_map(|tally| tally.pattern.as_deref());
    patterns.filter(|it| Url::new(it).is_probe()).collect()
}

/// Servers resolve `/../` to the home page, and Finder's folder lists hold no key.
fn is_hidden_file(tally: &GroupTally) -> bool {
    tally.pattern.as_deref().is_some_and(|pattern| {
        pattern.starts_with("/.")
            && !pattern.contains("..")
            && !pattern.eq_ignore_ascii_case("/.ds_store")
            && Url::new(pattern).is_attack()
    })
}

fn mean_size(tally: &GroupTally) -> u64 {
    tally.load.bytes / tally.load.requests.max(1)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let failed = ('a'..='l').map(|name| Line::browser(format!("/{name}.sql")).status(404));
    Example::of(failed.chain([Line::browser("/.env")]))
}
