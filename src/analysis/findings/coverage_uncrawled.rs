//! Pages in the sitemap that no search crawler fetched.

use super::joined_pages::LONG_DAYS;
use super::{Check, Detector, RaisedFinding};
use crate::analysis::sections::coverage::{CoverageDetails, MIN_DAYS, unverified_remark};
use crate::report::{Coverage, Finding, FindingKind, Section, Severity};
use crate::scan::CrawlView;
use crate::util::words::{count, number, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "coverage.uncrawled",
        summary: "Sitemap pages that are not crawled",
        when: "With `--sitemap`: listed pages that robots.txt allows were not fetched by any search crawler.",
        severity: "High for 10 pages and half the sitemap in 28 days; medium for a fifth in 7 days; else low.",
        why: "A page that is not fetched cannot enter the index, or be updated in it.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Coverage,
        queries: &[],
        raise: |context| match super::page_uncrawled::stands_for_sitemap(context)? {
            true => Ok(Vec::new()),
            false => Ok(context.for_coverage(finding)),
        },
    },
    #[cfg(test)]
    example,
};

const FIX: &str = "Link to them from pages that are crawled often, and keep their lastmod true. A cache in front of the server can also hide fetches from its log.";

/// For `uncrawled` pages out of `all`, in a log of so many `days`. `page.uncrawled` uses it too.
pub(super) fn severity(uncrawled: u64, all: u64, days: u32) -> Severity {
    match days {
        LONG_DAYS.. if uncrawled >= 10 && 2 * uncrawled >= all => Severity::High,
        MIN_DAYS.. if 5 * uncrawled >= all => Severity::Medium,
        _ => Severity::Low,
    }
}

pub(super) fn finding(
    crawl: &CrawlView,
    coverage: &Coverage,
    details: &CoverageDetails,
) -> Option<RaisedFinding> {
    let Coverage {
        listed, days, hits, ..
    } = *coverage;
    let pages = details.uncrawled.offered;
    // With no search crawler in the log, a filter is the likelier cause.
    if pages == 0 || hits == 0 {
        return None;
    }
    let period = if days == 0 {
        "under a day".into()
    } else {
        count(days.into(), "day")
    };
    let meaning = if days < MIN_DAYS {
        "The log is too short to tell neglect from a normal wait: a month says more."
    } else {
        CHECK.kind.why
    };
    let (share, remark) = (percent(pages, listed), unverified_remark(coverage));
    let named = if details.has_bot_filter {
        " that --bot names"
    } else {
        ""
    };
    let finding = Finding {
        title: format!(
            "No search crawler{named} fetched {} of the sitemap's {} in {period}",
            number(pages),
            count(listed, "page")
        ),
        evidence: format!("That is {share} of them. {meaning}{remark}"),
        bots: details.bots.names(crawl),
        examples: details.uncrawled.labels(),
        fix: FIX.into(),
        ..CHECK.finding(None, None, severity(pages, listed, days))
    };
    Some(finding.into())
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/a")]).sitemap("/a\n/b\n")
}
