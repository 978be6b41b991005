//! Crawl that goes to pages which cannot be indexed.

use polars::prelude::{col, lit};

use super::joined_pages::{about_pages, with_search_hits};
use super::{Check, CheckContext, Detector, RaisedFinding};
use crate::analysis::pages::{PageSelection, PageTable};
use crate::analysis::sections::coverage::MIN_DAYS;
use crate::model::{Indexability, Result};
use crate::report::{Finding, FindingKind, Pages, Severity};
use crate::util::words::{count, list, number, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.non-indexable",
        summary: "Crawl spent on pages that cannot be indexed",
        when: "With `--crawl`: pages that are noindex, canonicalised to another or redirected get 20 requests and a tenth of search crawlers' requests.",
        severity: "Medium from a quarter of the requests, while indexable pages go unfetched for 7 days; else low.",
        why: "Search engines must fetch such a page to learn that it does not count, and keep doing so while the site links to it.",
        fix: "Point links and the sitemap at the final, canonical URLs, and check that each noindex is meant. `botlog pages --only non-indexable` lists them all.",
        misses: None,
    },
    detector: Detector::Joined(finding),
    #[cfg(test)]
    example,
};

const MIN_HITS: u64 = 20;

fn finding(
    context: &CheckContext<'_>,
    pages: &Pages,
    table: &PageTable,
) -> Result<Option<RaisedFinding>> {
    let all: u64 = pages.spend.iter().map(|it| it.search_hits).sum();
    let waste = pages.non_indexable.as_ref();
    let Some(waste) = waste.filter(|it| it.search_hits >= MIN_HITS && 10 * it.search_hits >= all)
    else {
        return Ok(None);
    };
    let unfetched = pages.uncrawled.as_ref().map_or(0, |it| it.pages);
    let severity = match 4 * waste.search_hits >= all && unfetched > 0 && pages.days >= MIN_DAYS {
        true => Severity::Medium,
        false => Severity::Low,
    };
    let mut reasons = Vec::new();
    for reason in [
        Indexability::Noindex,
        Indexability::Canonicalised,
        Indexability::Redirected,
        Indexability::NonIndexable,
    ] {
        let has_it = col("indexability").eq(lit(reason as u32));
        let pages = table.count(PageSelection::NonIndexable.condition(table).and(has_it))?;
        reasons.extend((pages > 0).then(|| {
            format!(
                "{} {} {}",
                number(pages),
                if pages == 1 { "is" } else { "are" },
                <&str>::from(reason)
            )
        }));
    }
    let meanwhile = (unfetched > 0).then(|| {
        format!(
            " Meanwhile, {} went unfetched.",
            count(unfetched, "indexable page")
        )
    });
    let finding = Finding {
        title: format!(
            "{} of search crawlers' requests went to {} that cannot be indexed",
            percent(waste.search_hits, all),
            count(waste.pages, "page")
        ),
        evidence: format!(
            "In the crawl, {}.{}",
            list(&reasons, 4),
            meanwhile.unwrap_or_default()
        ),
        ..about_pages(&CHECK, waste, severity)
    };
    with_search_hits(finding, PageSelection::NonIndexable, context, table).map(Some)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let hidden = (0..30).map(|hour| Line::googlebot("/tag").later(3600 * hour));
    Example::of(hidden.chain([Line::googlebot("/a")]))
        .crawl("Address,Status Code,Meta Robots 1\n/a,200,\n/tag,200,noindex\n")
}
