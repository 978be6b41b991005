//! Missing pages that answer 200.

use super::{Check, Detector};
use crate::analysis::check::{CheckedSite, has_moved, is_soft_404};
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.soft-404",
        summary: "Missing pages that answer 200",
        when: "From `botlog check`: a page that answers 200 is empty, or is short and says in its title or heading that it was not found. A file named 404 is left out. With a log, also if a made-up URL answers 200, or a page has the same text as that.",
        severity: "Medium if a real URL is affected; low if only the made-up one is.",
        why: "Search engines keep fetching such URLs, and cannot tell which pages have gone.",
        fix: "Answer 404 or 410 where there is no such page.",
        misses: Some("\"Not found\" in a language that botlog has no words for."),
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let made_up = site.made_up.filter(|it| it.works());
    let any_url = String::from_iter(made_up.map(|page| match has_moved(page) {
        true => format!("A made-up URL redirects to {}. ", page.final_url()),
        false => "A made-up URL answers 200. ".into(),
    }));
    let detail = any_url + CHECK.kind.why;
    let Some(affected) = site.pages_with(|page| is_soft_404(page, made_up)) else {
        return Some(Finding {
            title: "The site answers a URL that does not exist with a page, and not with 404"
                .into(),
            evidence: detail,
            examples: vec![made_up?.url.clone()],
            fix: CHECK.kind.fix.into(),
            ..CHECK.finding(None, None, Severity::Low)
        });
    };
    let main = affected.search_crawler();
    let title = match main {
        Some(main) => format!("{} go to missing pages that answer 200", main.share()),
        None => affected.subject("is missing, but answers 200", "are missing, but answer 200"),
    };
    Some(affected.finding(&CHECK, Severity::Medium, title, main, &detail))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/a")]).answer(
        "/a",
        "200 OK",
        "<title>Page not found</title><p>Sorry",
    )
}
