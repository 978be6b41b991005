//! Working pages that no link of the site reaches.

use super::joined_pages::{about_pages, doubts, with_search_hits};
use super::{Check, CheckContext, Detector, RaisedFinding};
use crate::analysis::pages::{PageSelection, PageTable};
use crate::model::Result;
use crate::report::{Finding, FindingKind, Pages, Severity};
use crate::util::words::{count, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.orphans",
        summary: "Orphan pages",
        when: "With `--crawl`: working pages that search crawlers fetch or people land on are not in the crawl, or have no link there. Forms, other spellings of a linked page, and parameters that no link has are left out. So is all outside the crawl's folder, and all if the crawl stopped at 500 URLs.",
        severity: "Medium if they get 10 visits and a twentieth of all visits, or 20 requests and a fifth of the crawl; else low.",
        why: "A page without links ranks worse and is found by no visitor of the site. If it is obsolete, it takes requests from the pages that count.",
        fix: "Link to those that are worth keeping, and redirect or remove the others. `botlog pages --only orphans` lists them all.",
        misses: Some("An orphan that only people who did not come from search open."),
    },
    detector: Detector::Joined(finding),
    #[cfg(test)]
    example,
};

const MIN_VISITS: u64 = 10;
const MIN_HITS: u64 = 20;

fn finding(
    context: &CheckContext<'_>,
    pages: &Pages,
    table: &PageTable,
) -> Result<Option<RaisedFinding>> {
    let Some(orphans) = pages.orphans.as_ref().filter(|it| it.pages > 0) else {
        return Ok(None);
    };
    let all_hits: u64 = pages.spend.iter().map(|it| it.search_hits).sum();
    let linked_visits: u64 = pages.by_depth.iter().map(|it| it.visits).sum();
    let has_visitors =
        orphans.visits >= MIN_VISITS && 20 * orphans.visits >= linked_visits + orphans.visits;
    let takes_crawl = orphans.search_hits >= MIN_HITS && 5 * orphans.search_hits >= all_hits;
    let severity = if has_visitors || takes_crawl {
        Severity::Medium
    } else {
        Severity::Low
    };
    let caution = match Some(orphans.pages) > pages.indexable {
        true => "That is more pages than the crawl has, so first make sure that it was complete.",
        false => "Pages that are newer than the crawl, or linked only by scripts, look the same.",
    };
    let finding = Finding {
        title: format!(
            "No link reaches {}, with {} and {}",
            count(orphans.pages, "working page"),
            count(orphans.search_hits, "search crawler hit"),
            count(orphans.visits, "visit")
        ),
        evidence: format!(
            "The crawl did not find them, and they took {} of search crawlers' requests. {caution}{}",
            percent(orphans.search_hits, all_hits.max(1)),
            doubts(table)
        ),
        ..about_pages(&CHECK, orphans, severity)
    };
    with_search_hits(finding, PageSelection::Orphans, context, table).map(Some)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let lines = ["/", "/a", "/old", "/old", "/a?utm_source=x", "/A/"].map(Line::googlebot);
    Example::of(lines).crawl("Address,Status Code\n/,200\n/a,200\n")
}
