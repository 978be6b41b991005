//! Structured data that is not valid JSON.

use super::{Check, Detector};
use crate::analysis::check::CheckedSite;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.json-ld",
        summary: "JSON-LD that cannot be read",
        when: "From `botlog check`: a `<script type=\"application/ld+json\">` holds no valid JSON.",
        severity: "Medium.",
        why: "Search engines skip the whole block, so the page gets no rich result from it.",
        fix: "Have a JSON library write the block. The usual causes are a quote or a line break in a text, and a comma before a closing bracket.",
        misses: Some("Valid JSON that breaks schema.org's rules."),
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site.pages_with(|page| !page.content.json_ld_errors.is_empty())?;
    let (first, title) = (
        affected.pages[0],
        format!(
            "{} JSON-LD that is not valid JSON",
            affected.subject("has", "have")
        ),
    );
    let detail = format!(
        "In {}: {} of the block.",
        first.url, first.content.json_ld_errors[0]
    );
    Some(affected.finding(&CHECK, Severity::Medium, title, None, &detail))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let page = r#"<script type="application/ld+json">{"@type": "Product",}</script><p>A tent"#;
    Example::of([Line::googlebot("/a")]).answer("/a", "200 OK", page)
}
