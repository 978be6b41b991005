//! Working pages outside the sitemap that take much of the crawl.

use super::{Check, Detector, RaisedFinding};
use crate::analysis::sections::coverage::{CoverageDetails, MIN_DAYS, unverified_remark};
use crate::model::{UrlSet, UrlTest};
use crate::report::{Coverage, Finding, FindingKind, Section, Severity};
use crate::scan::CrawlView;
use crate::util::words::{count, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "coverage.unlisted",
        summary: "Crawl spent outside the sitemap",
        when: "With `--sitemap`: working pages outside it get 20 requests and a fifth of search crawlers' requests. Traps, errors, files and listed pages with added parameters are not counted. It is not raised on feeds alone, or if a part of the sitemap is missing.",
        severity: "Medium if they get half, while listed pages go unfetched for 7 days; else low.",
        why: "Either the sitemap lacks pages that should be found, or crawlers spend their time on pages that do not matter.",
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

const FIX: &str = "Add those that should be found to the sitemap. Stop linking to the rest. Before you disallow any, replay the lines with botlog rules --try.";
/// Every site has some pages outside its sitemap. They matter from this many requests, provided
/// that these are also a fifth of all.
const MIN_HITS: u64 = 20;

fn finding(
    crawl: &CrawlView,
    coverage: &Coverage,
    details: &CoverageDetails,
) -> Option<RaisedFinding> {
    let Coverage {
        unlisted,
        unlisted_hits: hits,
        hits: all,
        ..
    } = *coverage;
    if hits < MIN_HITS || 5 * hits < all || coverage.listed == 0 || details.sitemap.is_partial() {
        return None;
    }
    // Unlisted pages cost crawl budget only if some listed pages are not fetched.
    let crowds_out = details.uncrawled.offered > 0 && coverage.days >= MIN_DAYS;
    let severity = if crowds_out && 2 * hits >= all {
        Severity::Medium
    } else {
        Severity::Low
    };
    let (share, pages, remark) = (
        percent(hits, all),
        count(unlisted, "page"),
        unverified_remark(coverage),
    );
    let finding = Finding {
        title: format!("{share} of search crawlers' requests went to {pages} outside the sitemap"),
        evidence: format!(
            "The pages work, and are neither traps nor listed pages with parameters added.{remark}"
        ),
        hits,
        bots: details.unlisted_bots.names(crawl),
        examples: details.unlisted_examples.clone(),
        fix: FIX.into(),
        ..CHECK.finding(None, None, severity)
    };
    let sitemap = details.sitemap.clone();
    let urls = UrlSet::new(CHECK.kind.name, move |host, url| sitemap.omits(host, url));
    Some(finding.about(details.unexplained.clone().url(UrlTest::In(urls))))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let unlisted = (0..30).map(|n| Line::googlebot(format!("/tag/{n}")));
    let others = ["/a", "/a?x=1", "/logo.png"].map(Line::googlebot);
    Example::of(unlisted.chain(others)).sitemap("/a\n")
}
