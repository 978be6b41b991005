//! The pages whose links lead crawlers into a trap.

use std::collections::BTreeMap;

use super::{Check, Detector};
use crate::analysis::check::CheckedSite;
use crate::analysis::query::EXAMPLES;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.trap-links",
        summary: "Pages that link into a trap",
        when: "From `botlog check`: with a log, a page that is in none of the report's traps links to a URL that is.",
        severity: "Low. The trap has a finding of its own in the report.",
        why: "Crawlers keep finding the trap as long as these links are there.",
        fix: "Change these links as the trap's own finding advises.",
        misses: Some("Links on pages that were not checked."),
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site.pages_with(|page| !page.trap_links.is_empty())?;
    let mut entrances = BTreeMap::new();
    for page in &affected.pages {
        for (trap, link) in &page.trap_links {
            entrances
                .entry(trap)
                .or_insert_with(|| format!("{} links to {link}, in {trap}.", page.url));
        }
    }
    let title = format!("{} into a trap", affected.subject("links", "link"));
    let detail = Vec::from_iter(entrances.into_values().take(EXAMPLES)).join(" ");
    Some(affected.finding(&CHECK, Severity::Low, title, None, &detail))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;

    let trapped = (0..60).map(|n| Line::googlebot(format!("/p/{n}?add-to-cart={n}")).status(302));
    let example = crate::analysis::traps::example::trap_example(
        trapped.chain((0..9).map(|_| Line::googlebot("/p/1"))),
    );
    example.answer("/p/1", "200 OK", "<a href='?add-to-cart=1'>Buy</a>")
}
