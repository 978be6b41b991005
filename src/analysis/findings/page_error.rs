//! Pages that answer with an error, at once or after their redirects.

use super::{Check, Detector};
use crate::analysis::check::{CheckedSite, chain};
use crate::report::check::PageOutcome;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.error",
        summary: "Pages that answer with an error",
        when: "From `botlog check`: a page, or the one that it redirects to, answers 404, 410 or another error that is no refusal. From a log, only pages that worked or redirected there are fetched.",
        severity: "High if such pages get a fifth of a search crawler's requests; else medium.",
        why: "The page cannot be indexed, and a redirect to it passes nothing on.",
        fix: "Restore the page, or redirect to the nearest one that works.",
        misses: None,
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site.affected(|page| {
        matches!(page.outcome, PageOutcome::Read | PageOutcome::NotHtml) && page.status >= Some(400)
    })?;
    let (first, main) = (affected.pages[0], affected.search_crawler());
    let severity = if main.is_some_and(|it| it.has_share(0.2)) {
        Severity::High
    } else {
        Severity::Medium
    };
    let title = match affected.pages.iter().all(|it| !it.redirects.is_empty()) {
        true => format!("{} to an error", affected.subject("redirects", "redirect")),
        false => format!("{} with an error", affected.subject("answers", "answer")),
    };
    Some(affected.finding(
        &CHECK,
        severity,
        title,
        main,
        &format!("{} answers {}.", chain(first), first.status?),
    ))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/a").status(301)]).answer("/a", "301 Moved\nLocation: /b", "")
}
