//! Pages whose canonical URL is another.

use super::{Check, Detector};
use crate::analysis::check::{CheckedSite, is_canonicalised};
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.canonicalised",
        summary: "Pages that are canonicalised elsewhere",
        when: "From `botlog check`: a page's canonical URL has another path or query, or another host unless the page is on a staging copy. With a log, such pages must get a tenth of a search crawler's requests.",
        severity: "Medium from a third of its requests, or for 3 named pages and half of all; else low.",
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
    let (main, pages) = (affected.search_crawler(), affected.pages.len());
    let (is_serious, title) = match main.filter(|it| it.has_share(0.1)) {
        Some(main) => (
            main.has_share(1.0 / 3.0),
            format!(
                "{} go to pages whose canonical URL is another",
                main.share()
            ),
        ),
        None if site.is_from_log() => return None,
        None => (
            pages >= 3 && 2 * pages >= site.pages.len(),
            format!(
                "{} another canonical URL",
                affected.subject("names", "name")
            ),
        ),
    };
    let severity = if is_serious {
        Severity::Medium
    } else {
        Severity::Low
    };
    let first = affected.pages[0];
    let detail = format!("{} names {}.", first.url, first.content.canonical.as_ref()?);
    Some(affected.finding(&CHECK, severity, title, main, &detail))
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
