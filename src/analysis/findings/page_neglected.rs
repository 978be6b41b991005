//! Pages with clicks from Google that Googlebot does not come back to.

use super::joined_pages::{LONG_DAYS, about_pages, doubts, has_googlebot, in_these_days};
use super::{Check, CheckContext, Detector, RaisedFinding};
use crate::analysis::pages::PageTable;
use crate::model::Result;
use crate::report::{Finding, FindingKind, Pages, Severity};
use crate::util::words::{count, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.neglected",
        summary: "Pages with clicks that are seldom crawled",
        when: "With `--search-console`, in 14 days or more: pages that Googlebot did not fetch have 10 clicks and a twentieth of all clicks.",
        severity: "Medium from a fifth of the clicks in 28 days; else low.",
        why: "Google shows such a page as it last saw it, so new prices, dates and text take weeks to appear.",
        fix: "Link to them from pages that are crawled often, and keep their lastmod in the sitemap true. A cache in front of the server can also hide fetches from its log. `botlog pages --only neglected` lists them all.",
        misses: None,
    },
    detector: Detector::Joined(finding),
    #[cfg(test)]
    example,
};

const MIN_DAYS: u32 = 14;
const MIN_CLICKS: u64 = 10;

fn finding(
    context: &CheckContext<'_>,
    pages: &Pages,
    table: &PageTable,
) -> Result<Option<RaisedFinding>> {
    let neglected = pages
        .neglected
        .as_ref()
        .filter(|it| it.clicks >= MIN_CLICKS);
    let Some(neglected) = neglected.filter(|_| pages.days >= MIN_DAYS && has_googlebot(context))
    else {
        return Ok(None);
    };
    let (clicks, all) = (neglected.clicks, table.clicks()?);
    let severity = match pages.days {
        _ if clicks < all / 20 => return Ok(None),
        LONG_DAYS.. if clicks >= all / 5 => Severity::Medium,
        _ => Severity::Low,
    };
    let finding = Finding {
        title: format!(
            "Googlebot did not fetch {} with {} {}",
            count(neglected.pages, "page"),
            count(clicks, "click"),
            in_these_days(pages.days)
        ),
        evidence: format!(
            "That is {} of the export's clicks. {}{}",
            percent(clicks, all),
            CHECK.kind.why,
            doubts(table)
        ),
        ..about_pages(&CHECK, neglected, severity)
    };
    Ok(Some(finding.into()))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let lines = (0..15).map(|day| Line::googlebot("/a").later(86_400 * day));
    Example::of(lines).search_console("Top pages,Clicks,Impressions\n/a,5,50\n/b,30,400\n")
}
