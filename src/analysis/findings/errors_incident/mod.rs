//! A burst of 5xx or 429 answers to search crawlers, or of 5xx answers to everyone.

mod outage;

use std::cmp::Reverse;

use super::{Check, CheckContext, Detector, RaisedFinding, on_host};
use crate::analysis::sections::incidents::{
    Failures, NOTABLE_FAILURES, ROBOTS_TXT, WHY_FAILURES_MATTER, advice, headline, main_pattern,
};
use crate::model::time::{MINUTE, Span, Timestamp};
use crate::model::{HitFilter, Result, Status, Trust, Who};
use crate::report::{Finding, FindingKind, Incident, Severity, Time};
use crate::scan::CrawlView;
use crate::util::counting::group_by_key;
use crate::util::words::{count, date_and_time, duration, number, percent, weekday_and_time};
use outage::{BotAnswers, Outage};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.incident",
        summary: "An outage, or a burst of server errors",
        when: "A burst of 8 or more 5xx or 429 to search crawlers, far above the host's usual rate. Or an outage: for 5 minutes or 100 requests, most pages fail for people and bots together, in 20 requests from 5 senders, or in 10 if no page is served at all. Three per host are reported: one that goes on, and then the largest.",
        severity: "High from 100 failures, or if half the requests fail for 15 minutes; else medium.",
        why: WHY_FAILURES_MATTER,
        fix: FIX,
        misses: Some("Errors that a CDN answered, and an outage that stopped the logging."),
    },
    detector: Detector::PageHistory {
        collector: || Box::<BotAnswers>::default(),
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

/// More incidents than this on one host have one cause, and the largest stand for them.
const MAX_FINDINGS: usize = 3;
const MANY_FAILURES: u64 = 100;
const LASTING: u32 = 15 * MINUTE;
const FIX: &str = "Check the server's error log for that time.";

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let crawl = context.crawl;
    let incidents = context.failures.iter().flat_map(|host| &host.incidents);
    let incidents = incidents.filter(|it| is_about_pages(&it.summary));
    let incidents = incidents.map(|it| (it.summary.host.as_deref(), Event::Incident(it)));
    let outages = context.collected::<BotAnswers>().outages(crawl);
    let outages = outages
        .iter()
        .map(|it| (crawl.host(it.host), Event::Outage(it)));
    let by_host = group_by_key(incidents.chain(outages)).into_iter();
    Ok(by_host
        .flat_map(|(_, events)| on_one_host(&events, context))
        .collect())
}

/// The times at which each host failed as a whole, and not just its robots.txt.
pub(super) fn times_down<'a>(context: &CheckContext<'a>) -> Vec<(Option<&'a str>, Span)> {
    let incidents = context
        .failures
        .iter()
        .flat_map(|host| &host.incidents)
        .map(|it| &it.summary);
    let incidents = incidents.filter(|it| it.pattern != ROBOTS_TXT || most_pages_failed(it));
    let outages = context
        .collected::<BotAnswers>()
        .outages(context.crawl)
        .iter();
    let outages = outages.map(|it| (context.crawl.host(it.host), it.span()));
    incidents
        .map(|it| (it.host.as_deref(), span_of(it)))
        .chain(outages)
        .collect()
}

enum Event<'a> {
    Incident(&'a Failures),
    Outage(&'a Outage),
}

/// Failures of robots.txt have a finding of their own, but must not hide those of pages.
fn is_about_pages(incident: &Incident) -> bool {
    incident.pattern != ROBOTS_TXT
        || incident.hits - incident.pattern_hits >= NOTABLE_FAILURES
        || most_pages_failed(incident)
}

/// For an incident of robots.txt. While that fails, crawlers ask for little else, so a few suffice.
fn most_pages_failed(incident: &Incident) -> bool {
    incident.hits - incident.pattern_hits >= (incident.requests - incident.hits).max(3)
}

fn span_of(incident: &Incident) -> Span {
    let [first, last] = [incident.start, incident.end].map(|it| Timestamp::clamped(it.timestamp()));
    Span { first, last }
}

fn on_one_host(events: &[Event<'_>], context: &CheckContext<'_>) -> Vec<RaisedFinding> {
    let crawl = context.crawl;
    let mut raised = Vec::<(Span, RaisedFinding)>::new();
    for event in events {
        if let Event::Incident(incident) = event {
            raised.push((
                span_of(&incident.summary),
                incident_finding(incident, crawl),
            ));
        }
    }
    for event in events {
        let Event::Outage(outage) = event else {
            continue;
        };
        let mut parts = Vec::from_iter(raised.extract_if(.., |it| it.0.meets(outage.span())));
        let finding = match &parts[..] {
            // Search crawlers saw most of it.
            [(span, _)] if 2 * span.seconds() >= outage.span().seconds() => {
                let (span, mut own) = parts.remove(0);
                if outage.peoples_errors > 0 {
                    let errors = count(outage.peoples_errors, "server error");
                    own.finding.evidence +=
                        &format!(" People got {errors} too: the site was down.");
                }
                own.finding.severity = own.finding.severity.max(outage_severity(outage));
                (span, own)
            }
            _ => {
                let mut whole = outage_finding(outage, crawl);
                parts.into_iter().for_each(|(_, part)| whole.include(part));
                (outage.span(), whole)
            }
        };
        raised.push(finding);
    }
    // Muted ones come last, so that they take no other's place.
    raised.sort_by_key(|(span, it)| {
        let is_muted = it.is_muted(&context.report.settings);
        (
            is_muted,
            !it.finding.ongoing,
            Reverse(it.finding.hits),
            *span,
        )
    });
    let among = raised.len();
    let with_count = |(_, mut raised): (_, RaisedFinding)| {
        if among > 1 {
            raised.finding.evidence += &format!(" It is one of {among} such incidents.");
        }
        raised
    };
    raised
        .into_iter()
        .take(MAX_FINDINGS)
        .map(with_count)
        .collect()
}

fn severity(failed: u64, requests: u64, span: Span) -> Severity {
    match failed >= MANY_FAILURES || (span.seconds() >= LASTING && 2 * failed >= requests) {
        true => Severity::High,
        false => Severity::Medium,
    }
}

fn outage_severity(outage: &Outage) -> Severity {
    let failed = outage.failed_pages();
    severity(failed, failed + outage.served_pages, outage.span())
}

fn blank(host: Option<&str>, span: Span, severity: Severity) -> Finding {
    let start = span.first.utc().format("%Y%m%dT%H%MZ").to_string();
    CHECK.finding(host, Some(&start), severity)
}

fn incident_finding(failures: &Failures, crawl: &CrawlView) -> RaisedFinding {
    let (incident, span) = (&failures.summary, span_of(&failures.summary));
    let (time, place) = (when(incident.start, incident.end), main_pattern(incident));
    let share = percent(incident.hits, incident.requests);
    let blank = blank(
        incident.host.as_deref(),
        span,
        severity(incident.hits, incident.requests, span),
    );
    let finding = Finding {
        title: format!("{}, {time}{place}", headline(incident)),
        evidence: format!(
            "{share} of search crawlers' requests failed in that time. {WHY_FAILURES_MATTER}"
        ),
        hits: incident.hits,
        bots: incident.bots.clone(),
        examples: failures.examples.clone(),
        fix: advice(incident, FIX),
        ..blank.lasting(span, !failures.has_ended, crawl)
    };
    finding.about(failures.filter.clone())
}

fn outage_finding(outage: &Outage, crawl: &CrawlView) -> RaisedFinding {
    let (host, span, errors) = (crawl.host(outage.host), outage.span(), &outage.errors);
    let robots_txt = match errors.on_robots_txt {
        0 => String::new(),
        _ => " So did robots.txt, without which Google does not crawl.".into(),
    };
    let [first, last] = [span.first, span.last].map(|it| crawl.zone.local(it));
    let (site, length) = (on_host(host), duration(span.seconds().max(MINUTE).into()));
    let finding = Finding {
        title: match outage.has_ended {
            true => format!(
                "The site{site} was down for {length}, {}",
                when(first, last)
            ),
            false => format!(
                "The site{site} has been down for {length}, since {}",
                date_and_time(first)
            ),
        },
        evidence: format!(
            "{} of the requests for pages failed in that time.{robots_txt} People got {}, and bots {}.",
            percent(errors.on_pages, errors.on_pages + outage.served_pages),
            count(outage.peoples_errors, "server error"),
            number(outage.bots.total()),
        ),
        hits: errors.all,
        bots: outage.bots.names(crawl),
        fix: FIX.into(),
        ..blank(host, span, outage_severity(outage)).lasting(span, !outage.has_ended, crawl)
    };
    let evidence = HitFilter::of([Who::Bots, Who::People])
        .min_trust(Trust::Doubted)
        .on_host(host)
        .status(Status::is_server_error)
        .during(span.period());
    RaisedFinding {
        is_outage: true,
        ..finding
            .about(evidence)
            .with_activity(outage.activity.clone())
    }
}

/// `Tue 22 Sep 2026 02:10-03:05`.
fn when(start: Time, end: Time) -> String {
    let until = if start.date_naive() == end.date_naive() {
        end.format("-%R").to_string()
    } else {
        format!(" to {}", weekday_and_time(end))
    };
    weekday_and_time(start) + &until
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let crawl = (0..1000).map(|n| {
        let is_down = (500..540).contains(&n) || n == 900;
        let line = Line::googlebot(format!("/p/{n}")).later(20 * n);
        line.status(if is_down { 503 } else { 200 })
    });
    let visitor = |n: i64| {
        Line::browser("/")
            .address(format!("198.18.{n}.7"))
            .later(50_000 + 60 * n)
    };
    Example::of(crawl.chain((0..40).map(|n| visitor(n).status(502))))
}
