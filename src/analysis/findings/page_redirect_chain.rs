//! Redirects that take many steps.

use super::{Check, Detector};
use crate::analysis::check::{CheckedSite, chain};
use crate::report::check::PageOutcome;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.redirect-chain",
        summary: "A long chain of redirects",
        when: "From `botlog check`: a page is reached only after 3 or more redirects.",
        severity: "Low.",
        why: "Each step is one more request and one more wait, and crawlers give up after a few.",
        fix: "Redirect the first URL straight to the last.",
        misses: None,
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site
        .affected(|page| page.redirects.len() >= 3 && page.outcome != PageOutcome::RedirectLoop)?;
    let title = format!(
        "{} through 3 or more redirects",
        affected.subject("goes", "go")
    );
    Some(affected.finding(
        &CHECK,
        Severity::Low,
        title,
        None,
        &format!("{}.", chain(affected.pages[0])),
    ))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let hops = [("/a", "/b"), ("/b", "/c"), ("/c", "/d")];
    let add = |example: Example, (from, to)| {
        example.answer(from, &format!("301 Moved\nLocation: {to}"), "")
    };
    hops.into_iter()
        .fold(Example::of([Line::googlebot("/a").status(301)]), add)
        .answer("/d", "200 OK", "<p>Here")
}
