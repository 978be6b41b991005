//! Faceted navigation: filters whose combinations multiply a few listings without limit.
//!
//! Such URLs consist wholly of parts that recur, so that no part identifies the page. That sets
//! them apart from a catalogue, however large, in which each URL has an id or a slug of its own.

mod combinations;
mod joined;
mod lists;
mod menus;
mod path;
mod query;

use constcat::concat;
use foldhash::HashSet;

use super::{Check, Detector};
use crate::analysis::traps::{
    HostSample, MinTrapSize, SHARE_OF_CRAWL, SampleEntry, TRAP_SEVERITY, TrapCandidate,
    TrapDetector, TrapSearch,
};
use crate::model::Status;
use crate::model::url::Url;
use crate::report::FindingKind;
use crate::util::counting::group_by_key;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.facets",
        summary: "Faceted navigation",
        when: concat!(
            "Recurring filters form 30 or more combinations, in the query, in the path or in one value. A key that stays while the others come and go selects the page, and is no filter. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "A few listings multiply into countless near copies, which take requests from the real pages.",
        fix: "Offer filters as forms instead of links, and answer 404 when nothing matches.",
        misses: Some(
            "Values joined by `-` or `_` under an unknown name, if there are always as many, since they look like slugs.",
        ),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in filter combinations",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// Fewer combinations in the sample than this show no structure.
const MIN_COMBINATIONS: usize = 30;
/// A section with this many candidate URLs is judged alone. Smaller ones are judged together.
const LARGE_SECTION: usize = 150;

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let ((query, lists), (path, joined)) = rayon::join(
        || (query::detect(sample), lists::detect(sample)),
        || (path::detect(sample), joined::detect(sample)),
    );
    query
        .into_iter()
        .chain(lists)
        .chain(path)
        .chain(joined)
        .collect()
}

/// The sections of a site to which a rule applies.
#[derive(Clone)]
struct FacetSections {
    /// The large sections that were judged to have no filters. The rule applies to all others.
    cleared: HashSet<String>,
}

impl FacetSections {
    /// Runs `judge` on each large section, and on the small ones together. One name can be a filter
    /// in the shop and a product's variant elsewhere, and a large ordinary section must not hide a
    /// trap in another.
    fn judge<'a, T>(
        entries: impl Iterator<Item = &'a SampleEntry>,
        judge: impl Fn(&[&'a SampleEntry]) -> Vec<T>,
    ) -> (Self, Vec<T>) {
        let (mut cleared, mut found, mut rest) = (HashSet::default(), Vec::new(), Vec::new());
        for (section, entries) in
            group_by_key(entries.map(|entry| (entry.url().parent_section(), entry)))
        {
            if entries.len() < LARGE_SECTION {
                rest.extend(entries);
                continue;
            }
            let verdicts = judge(&thinned(entries));
            if verdicts.is_empty() {
                cleared.insert(section.into());
            }
            found.extend(verdicts);
        }
        found.extend(judge(&thinned(rest)));
        (Self { cleared }, found)
    }

    fn includes(&self, url: Url<'_>) -> bool {
        self.cleared.is_empty() || !self.cleared.contains(url.parent_section())
    }
}

/// Reduces the entries to a few thousand. It keeps runs of neighbours, so that a listing keeps its
/// combinations.
fn thinned(entries: Vec<&SampleEntry>) -> Vec<&SampleEntry> {
    const MAX_ENTRIES: usize = 4_000;
    const RUN: usize = 50;
    let step = (entries.len() / MAX_ENTRIES).max(1);
    entries
        .chunks(RUN)
        .step_by(step)
        .flatten()
        .copied()
        .collect()
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    let url = |n| {
        format!(
            "/shoes?color=c{}&size={}&brand=b{}",
            n % 4,
            n / 4 % 4,
            n / 16
        )
    };
    trap_example((0..64).map(url).map(Line::googlebot))
}
