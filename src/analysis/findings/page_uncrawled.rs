//! Indexable pages that search crawlers did not fetch.

use polars::prelude::col;

use super::joined_pages::{about_pages, doubts, has_googlebot, in_these_days};
use super::{Check, CheckContext, Detector, RaisedFinding};
use crate::analysis::pages::{PageSelection, PageTable};
use crate::analysis::sections::coverage::MIN_DAYS;
use crate::model::Result;
use crate::report::{Finding, FindingKind, PageGroup, PageSource, Pages};
use crate::util::words::{count, list, number, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.uncrawled",
        summary: "Indexable pages that are not crawled",
        when: "With `--crawl`: pages that the crawl found indexable were not fetched by any search crawler, or else a fifth of them not by Googlebot. If most of the sitemap's unfetched pages are among them, it includes `coverage.uncrawled`.",
        severity: "High for 10 pages and half of the indexable ones in 28 days; medium for a fifth in 7 days; else low.",
        why: "A page that is not fetched cannot enter the index, or be updated in it.",
        fix: "Link to those that matter from pages that are crawled often, and list them in the sitemap. `botlog pages --only uncrawled` lists them all.",
        misses: None,
    },
    detector: Detector::Joined(finding),
    #[cfg(test)]
    example,
};

fn finding(
    context: &CheckContext<'_>,
    pages: &Pages,
    table: &PageTable,
) -> Result<Option<RaisedFinding>> {
    let Some(mut raised) = build(context, pages, table) else {
        return Ok(None);
    };
    if stands_for_sitemap(context)? {
        for listed in context.for_coverage(super::coverage_uncrawled::finding) {
            raised.finding.severity = raised.finding.severity.max(listed.finding.severity);
            raised.include(listed);
        }
    }
    Ok(Some(raised))
}

/// Whether two thirds of the sitemap's unfetched pages are among this finding's.
pub(super) fn stands_for_sitemap(context: &CheckContext<'_>) -> Result<bool> {
    let table = context
        .joined
        .filter(|it| it.can_use(PageSource::Crawl) && !it.has_bot_filter);
    let Some((coverage, table)) = context.report.coverage.as_ref().zip(table) else {
        return Ok(false);
    };
    let both = table.count(
        PageSelection::Uncrawled
            .condition(table)
            .and(col("in_sitemap")),
    )?;
    Ok(both > 0 && 3 * both >= 2 * (coverage.uncrawled - coverage.disallowed))
}

fn build(context: &CheckContext<'_>, pages: &Pages, table: &PageTable) -> Option<RaisedFinding> {
    let (by_all, by_google) = (pages.uncrawled.as_ref(), pages.missed_by_googlebot.as_ref());
    let (indexable, days) = (pages.indexable?, pages.days);
    let by_google = by_google.filter(|_| has_googlebot(context));
    // With no search crawler in the log, a filter is the likelier cause.
    let (who, missed) = match (by_all, by_google) {
        _ if pages.spend.is_empty() => return None,
        (Some(missed), _) if missed.pages > 0 => ("No search crawler fetched", missed),
        (_, Some(missed)) if missed.pages > 0 && 5 * missed.pages >= indexable => {
            ("Googlebot did not fetch", missed)
        }
        _ => return None,
    };
    let severity = super::coverage_uncrawled::severity(missed.pages, indexable, days);
    let mut evidence = format!("That is {} of them", percent(missed.pages, indexable));
    let more = by_google.filter(|it| it.pages > missed.pages);
    evidence.extend(more.map(|it| format!(", and Googlebot missed {}", number(it.pages))));
    evidence.push('.');
    let places = [
        largest(&pages.by_section, "in"),
        largest(&pages.by_depth, "at depth"),
    ];
    let places = Vec::from_iter(places.into_iter().flatten());
    evidence.extend((!places.is_empty()).then(|| format!(" There are {}.", places.join("; "))));
    evidence.extend((missed.clicks > 0).then(|| {
        format!(
            " They have {} in Search Console.",
            count(missed.clicks, "click")
        )
    }));
    if days < MIN_DAYS {
        evidence += " The log is too short to tell neglect from a normal wait: a month says more.";
    }
    let (title, evidence) = (
        format!(
            "{who} {} of {} {}",
            number(missed.pages),
            count(indexable, "indexable page"),
            in_these_days(days)
        ),
        evidence + &doubts(table),
    );
    Some(
        Finding {
            title,
            evidence,
            ..about_pages(&CHECK, missed, severity)
        }
        .into(),
    )
}

/// Names the two groups with the most uncrawled pages.
fn largest(groups: &[PageGroup], place: &str) -> Option<String> {
    let mut groups = Vec::from_iter(groups.iter().filter(|it| it.pages > it.crawled));
    groups.sort_by_key(|it| std::cmp::Reverse(it.pages - it.crawled));
    let each = groups
        .iter()
        .take(2)
        .map(|it| format!("{} {place} {}", number(it.pages - it.crawled), it.name));
    (!groups.is_empty()).then(|| list(&Vec::from_iter(each), 2))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/a")]).crawl("Address,Status Code\n/a,200\n/b,200\n")
}
