//! Pages with more HTML than Googlebot reads.

use super::{Check, Detector};
use crate::analysis::check::CheckedSite;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.oversized",
        summary: "Pages larger than Googlebot reads",
        when: "From `botlog check`: a page has more than 2 MiB of HTML, unpacked.",
        severity: "Medium.",
        why: "Googlebot reads only the first 2 MB, and misses the text, links and structured data after that.",
        fix: "Move inline scripts, styles, data and images into files of their own, or split the page.",
        misses: None,
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site.affected(|page| page.is_oversized && page.status < Some(300))?;
    let title = format!(
        "{} more HTML than the 2 MB that Googlebot reads",
        affected.subject("has", "have")
    );
    Some(affected.finding(&CHECK, Severity::Medium, title, None, CHECK.kind.why))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/a")]).answer(
        "/a",
        "200 OK",
        &format!("<p>A<!--{}-->", " ".repeat(2 << 20)),
    )
}
