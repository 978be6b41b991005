//! Deep pages that are crawled far less than the others.

use super::joined_pages::in_these_days;
use super::{Check, CheckContext, Detector, RaisedFinding};
use crate::analysis::pages::PageTable;
use crate::analysis::sections::coverage::MIN_DAYS;
use crate::model::Result;
use crate::report::{Finding, FindingKind, PageGroup, Pages, Severity};
use crate::util::words::{count, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.depth",
        summary: "Deep pages are seldom crawled",
        when: "With `--crawl`, in 7 days or more: 20 indexable pages and a tenth of all lie 4 or more clicks from the start page, and the share of them that search crawlers fetched is under half that of the others.",
        severity: "Medium if they are a third of the indexable pages; else low.",
        why: "Search engines judge a page by how the site links to it, and come back seldom to one that is buried.",
        fix: "Bring them within three clicks: link to them from category and hub pages, and shorten long chains of pagination.",
        misses: None,
    },
    detector: Detector::Joined(finding),
    #[cfg(test)]
    example,
};

/// A page is deep from this many clicks. One of the section's groups must start there.
const MIN_DEPTH: u32 = 4;
const MIN_PAGES: u64 = 20;

fn finding(_: &CheckContext<'_>, pages: &Pages, _: &PageTable) -> Result<Option<RaisedFinding>> {
    let totals = |is_deep: bool| {
        let groups = pages
            .by_depth
            .iter()
            .filter(move |it| (it.least >= Some(MIN_DEPTH)) == is_deep);
        let sum = |figure: fn(&PageGroup) -> u64| groups.clone().map(figure).sum::<u64>();
        [
            sum(|it| it.pages),
            sum(|it| it.crawled),
            sum(|it| it.search_hits),
        ]
    };
    let ([deep, deep_crawled, deep_hits], [shallow, shallow_crawled, shallow_hits]) =
        (totals(true), totals(false));
    let is_neglected = 2 * deep_crawled * shallow < shallow_crawled * deep;
    if pages.days < MIN_DAYS || deep < MIN_PAGES || 10 * deep < deep + shallow || !is_neglected {
        return Ok(None);
    }
    let severity = if 3 * deep >= deep + shallow {
        Severity::Medium
    } else {
        Severity::Low
    };
    let each = |hits: u64, pages: u64| hits as f64 / pages as f64;
    let finding = Finding {
        title: format!(
            "Search crawlers fetched {} of the {} that lie {MIN_DEPTH} or more clicks deep, and {} of the others",
            percent(deep_crawled, deep),
            count(deep, "page"),
            percent(shallow_crawled, shallow)
        ),
        evidence: format!(
            "A deep page got {:.1} requests on average {}, against {:.1}.",
            each(deep_hits, deep),
            in_these_days(pages.days),
            each(shallow_hits, shallow)
        ),
        fix: CHECK.kind.fix.into(),
        ..CHECK.finding(None, None, severity)
    };
    Ok(Some(finding.into()))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let rows = String::from_iter((0..40).map(|n| format!("/{n},200,{}\n", 1 + n / 5)));
    let lines = (0..15).map(|n| Line::googlebot(format!("/{n}")).later(86_400 * n));
    Example::of(lines).crawl(&format!("Address,Status Code,Crawl Depth\n{rows}"))
}
