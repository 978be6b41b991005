//! A few clients that pose as browsers and copy much of the site.

use super::by_group::{GroupCase, raise_for};
use super::{Check, Detector};
use crate::analysis::sections::group_evidence::senders;
use crate::model::GroupKind;
use crate::report::{Finding, FindingKind, Section};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "automated.scraper",
        summary: "A scraper poses as a browser",
        when: "Scrapers that pose as one browser are a burden, from 5,000 requests.",
        severity: "That of its burden.",
        why: "It copies the site at your cost, and robots.txt cannot address it.",
        fix: "Check that it is not your own audit or cache warmer. Then limit the rate of pages per address, answering 429, and let verified crawlers through. Do not block its user agent, which people's browsers send too.",
        misses: Some("A real browser under a program's control, which loads assets."),
    },
    detector: Detector::Section {
        section: Section::Traffic,
        queries: &[],
        raise: |context| Ok(raise_for(context, &[GroupKind::Scraper], finding)),
    },
    #[cfg(test)]
    example,
};

const MIN_REQUESTS: u64 = 5_000;

fn finding(case: GroupCase<'_>) -> Option<Finding> {
    let (group, burden) = (case.group, case.burden(MIN_REQUESTS)?);
    let pose = match group.browsers.as_slice() {
        [only] => &only.name,
        _ => "browsers",
    };
    Some(Finding {
        title: format!(
            "Scraping from {}, posing as {pose}: {}",
            senders(group),
            burden.words
        ),
        fix: case.with_rule(CHECK.kind.fix, "--limit"),
        ..case.finding(&CHECK, burden.severity)
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let scraper = (0..5000).map(|n| Line::browser(format!("/product/{n}")).later(5 * n));
    Example::of(super::by_group::visitors().chain(scraper))
}
