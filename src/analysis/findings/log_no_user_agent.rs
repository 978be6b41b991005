//! A log without user agents.

use super::{Check, Detector};
use crate::model::time::Span;
use crate::parse::how_to_log_agents;
use crate::report::{Finding, FindingKind, Severity};
use crate::scan::{CrawlView, FileSummary, InputSummary};
use crate::util::words::{count, list};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "log.no-user-agent",
        summary: "The log has no user agents",
        when: "No request in a file has a user agent. If other files have them, such files must hold 20 requests in all.",
        severity: "High if such files hold half the requests; else medium.",
        why: "Bots cannot be named without their user agents.",
        fix: "Log in the combined format.",
        misses: None,
    },
    detector: Detector::Always(|context| {
        Ok(Vec::from_iter(
            finding(context.input, context.crawl).map(Into::into),
        ))
    }),
    #[cfg(test)]
    example,
};

/// A smaller file among others may just have had no client that sent a user agent.
const MIN_REQUESTS: u64 = 20;

fn finding(input: &InputSummary, crawl: &CrawlView) -> Option<Finding> {
    let requests = |file: &FileSummary| file.lines.all_requests();
    let lacks_agents = |file: &&FileSummary| file.lines.with_agent == 0 && requests(file) > 0;
    let files = Vec::from_iter(input.files.iter().filter(lacks_agents));
    let hits: u64 = files.iter().map(|file| requests(file)).sum();
    let all = input.sum(requests);
    if hits < all && hits < MIN_REQUESTS {
        return None;
    }
    let names = list(&Vec::from_iter(files.iter().map(|file| &file.name)), 2);
    let severity = if 2 * hits >= all {
        Severity::High
    } else {
        Severity::Medium
    };
    let span = Span::around(files.iter().map(|file| file.lines.span));
    let is_mended =
        |file: &FileSummary| file.lines.with_agent > 0 && file.lines.span.first >= span.last;
    let finding = Finding {
        title: format!("No user agents in {names}, so its bots cannot be named"),
        evidence: format!("None of its {} says who sent it.", count(hits, "request")),
        hits,
        fix: how_to_log_agents(&files.first()?.format).into(),
        ..CHECK.finding(None, None, severity)
    };
    Some(match span.is_empty() {
        true => finding,
        false => finding.lasting(span, !input.files.iter().any(is_mended), crawl),
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Example;

    Example::of([r#"192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 100"#])
}
