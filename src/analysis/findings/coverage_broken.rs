//! Pages in the sitemap that cannot be indexed.

use super::{Check, Detector, RaisedFinding};
use crate::analysis::sections::coverage::{CoverageDetails, is_bad, unverified_remark};
use crate::model::{HitFilter, Status, UrlSet, UrlTest};
use crate::report::{Coverage, Finding, FindingKind, Section, Severity};
use crate::scan::CrawlView;
use crate::util::words::{count, list, number};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "coverage.broken",
        summary: "Sitemap pages that do not work",
        when: "With `--sitemap`: listed pages are missing, only ever redirect, or have failed for a day or more.",
        severity: "Medium if 5% of the sitemap is missing or failing, or 20% with redirects; else low.",
        why: "A sitemap should hold only URLs that answer 200.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Coverage,
        queries: &[],
        raise: |context| Ok(context.for_coverage(finding)),
    },
    #[cfg(test)]
    example,
};

const FIX: &str = "Take missing pages out of the sitemap or restore them, and list a redirect's target in its place.";

fn finding(
    crawl: &CrawlView,
    coverage: &Coverage,
    details: &CoverageDetails,
) -> Option<RaisedFinding> {
    let pages = details.broken.len() as u64;
    if pages == 0 {
        return None;
    }
    let having = |test: fn(Status) -> bool| {
        details
            .broken
            .values()
            .filter(|status| test(**status))
            .count() as u64
    };
    let (missing, moved) = (having(Status::is_missing), having(Status::is_redirect));
    let kinds = [
        (missing, "not found"),
        (moved, "redirected"),
        (pages - missing - moved, "failing"),
    ];
    let kinds = kinds.iter().filter(|(pages, _)| *pages > 0);
    let kinds: Vec<_> = kinds
        .map(|(pages, kind)| format!("{} {kind}", number(*pages)))
        .collect();
    let severity = if 20 * (pages - moved) >= coverage.listed || 5 * pages >= coverage.listed {
        Severity::Medium
    } else {
        Severity::Low
    };
    let hits = details.broken_bots.total();
    let (urls, kinds) = (count(pages, "URL"), list(&kinds, 3));
    let (requests, remark) = (count(hits, "request"), unverified_remark(coverage));
    let finding = Finding {
        title: format!("The sitemap lists {urls} that crawlers cannot index: {kinds}"),
        evidence: format!(
            "Search crawlers spent {requests} on them. {}{remark}",
            CHECK.kind.why
        ),
        hits,
        bots: details.broken_bots.names(crawl),
        examples: details.broken_examples.labels(),
        fix: FIX.into(),
        ..CHECK.finding(None, None, severity)
    };
    let (sitemap, broken) = (details.sitemap.clone(), details.broken.clone());
    let urls = UrlSet::new(CHECK.kind.name, move |host, url| {
        sitemap
            .find(host, url)
            .is_some_and(|position| broken.contains_key(&position))
    });
    Some(
        finding.about(
            HitFilter::search_crawlers()
                .status(is_bad)
                .url(UrlTest::In(urls)),
        ),
    )
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let answers = [
        ("/a", 200),
        ("/a", 404),
        ("/b", 301),
        ("/c", 301),
        ("/c", 200),
        ("/d", 404),
    ];
    let line = |(hour, (url, status))| Line::googlebot(url).later(3600 * hour).status(status);
    Example::of((0i64..).zip(answers).map(line)).sitemap("/a\n/b\n/c\n")
}
