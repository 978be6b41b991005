//! Redirects that were followed, and never arrived.

use super::{Check, Detector};
use crate::analysis::check::{CheckedSite, chain};
use crate::report::check::PageOutcome;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.redirect-loop",
        summary: "A redirect loop",
        when: "From `botlog check`: without cookies, redirects come back to a URL that they have passed, or go on for more than 10 steps.",
        severity: "High.",
        why: "A crawler never gets the page, and drops it from the index.",
        fix: "Correct the rule that sends the request back. Pages must load without cookies.",
        misses: None,
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site.affected(|page| page.outcome == PageOutcome::RedirectLoop)?;
    let (first, title) = (
        affected.pages[0],
        format!("{} in a redirect loop", affected.subject("is", "are")),
    );
    let detail = format!("{}: {}.", chain(first), first.cause.as_ref()?);
    Some(affected.finding(
        &CHECK,
        Severity::High,
        title,
        affected.search_crawler(),
        &detail,
    ))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let example = Example::of([Line::googlebot("/a").status(302)]);
    example
        .answer("/a", "302 Found\nLocation: /b", "")
        .answer("/b", "302 Found\nLocation: /a", "")
}
