//! robots.txt answers 5xx or 429, which stops all other crawling.

use foldhash::HashMap;

use super::robots_answers::{BadAnswer, FETCHES};
use super::{Check, CheckContext, Detector, RaisedFinding, errors_incident};
use crate::model::{Result, Status};
use crate::report::{FindingKind, Section, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "robots.unreachable",
        summary: "robots.txt fails",
        when: "Search crawlers get 5xx or 429 for robots.txt at its last fetch, or twice and in 2% of fetches. Failures during an incident of the whole site do not count.",
        severity: "High if at the last fetch or in 25%; else medium.",
        why: "While robots.txt answers 5xx or 429, Google stops crawling the whole host for up to 12 hours.",
        fix: "Serve robots.txt as a static file, outside the application and any rate limit. If there is none, answer 404.",
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Errors,
        queries: &[&FETCHES],
        raise,
    },
    #[cfg(test)]
    example,
};

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let answer = BadAnswer {
        check: &CHECK,
        verb: "failed",
        severity: Severity::High,
        severity_when_rare: Severity::Medium,
    };
    // A failure during an outage of the whole site is part of that finding.
    let mut outages = HashMap::<_, Vec<_>>::default();
    for (host, span) in errors_incident::times_down(context) {
        outages.entry(host).or_default().push(span.period());
    }
    answer.raise(context, |host, fetches| {
        let periods = outages.get(&host).into_iter().flatten().copied();
        fetches.status(Status::is_failure).outside(periods)
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let fetch = |(hour, status)| {
        Line::googlebot("/robots.txt")
            .later(3600 * hour)
            .status(status)
    };
    Example::of((0i64..).zip([200, 503, 403, 429]).map(fetch))
}
