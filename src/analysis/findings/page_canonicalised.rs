//! Crawl that goes to pages whose canonical URL is another.

use super::{Check, Detector};
use crate::analysis::check::{CheckedSite, is_canonicalised};
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.canonicalised",
        summary: "Crawl spent on pages that are canonicalised elsewhere",
        when: "From `botlog check`: with a log, pages whose canonical URL has another path or query get a tenth of a search crawler's requests.",
        severity: "Medium from a third of its requests; else low.",
        why: "Search engines index only the canonical URL, so the other requests are lost. If the tag is wrong, the pages are.",
        fix: "Check that the canonical URLs are meant, and then link to those directly.",
        misses: None,
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site.pages_with(is_canonicalised)?;
    let main = affected.search_crawler().filter(|it| it.has_share(0.1))?;
    let severity = if main.has_share(1.0 / 3.0) {
        Severity::Medium
    } else {
        Severity::Low
    };
    let (first, title) = (
        affected.pages[0],
        format!(
            "{} go to pages whose canonical URL is another",
            main.share()
        ),
    );
    let detail = format!("{} names {}.", first.url, first.content.canonical.as_ref()?);
    Some(affected.finding(&CHECK, severity, title, Some(main), &detail))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/b")]).answer(
        "/b",
        "200 OK",
        "<link rel=canonical href=/a><p>Copy",
    )
}
