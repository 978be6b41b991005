//! Parameters that say where a visitor came from, and change nothing on the page.

use constcat::concat;

use super::{Check, Detector};
use crate::analysis::traps::{
    BasePages, HostSample, MANY_PAGES, MIN_PARAMETER_URLS, MinTrapSize, ParameterRole,
    ParameterScope, SHARE_OF_CRAWL, SampleEntry, TrapCandidate, TrapDetector, TrapSearch,
    UrlParameter, WASTE_SEVERITY, hints, parameter_candidate, sizes, without_parameters,
};
use crate::model::Status;
use crate::report::FindingKind;
use crate::util::counting::share_of;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "waste.tracking",
        summary: "Tracking parameters",
        when: concat!(
            "URLs have a campaign parameter such as `utm_source`, or another that leaves the page as it is. ",
            SHARE_OF_CRAWL
        ),
        severity: WASTE_SEVERITY,
        why: "Each value makes a copy of the page for crawlers to fetch.",
        fix: "Name the clean URL as canonical, and remove these parameters from internal links.",
        misses: Some("An unknown name with up to 8 values may show as `waste.sort`."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "refetches pages under tracking parameters",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// The share of the pages that must be known without the key.
const BARE_SHARE: f64 = 0.5;
/// The share of the URLs that must have the size of their bare page.
const COPY_SHARE: f64 = 0.8;
/// Where neither the name nor sizes are evidence, it takes this many known pages, and values that
/// are hardly used twice. Filters and languages recur.
const VERY_MANY_PAGES: usize = 30;
const MAX_REUSE: f64 = 1.5;

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let keys = sample
        .keys
        .iter()
        .filter(|key| key.uses.len() >= MIN_PARAMETER_URLS && tracks(sample, key));
    let evidence =
        |names: &str| format!("URLs with {names} are likely copies of the same pages without.");
    Vec::from_iter(parameter_candidate(
        sample,
        keys,
        ParameterScope::AnyPath,
        |_| true,
        evidence,
    ))
}

fn tracks(sample: &HostSample<'_>, key: &UrlParameter<'_>) -> bool {
    let named = key.hint == Some(ParameterRole::Tracking);
    if named && hints::is_campaign(key.name) {
        return true;
    }
    // An AMP edition is intended, and `&amp;` is the first layer of growing escapes.
    if key.name == "amp" {
        return false;
    }
    // The pages of one listing may well be of one size.
    let counts_pages = key.is_numeric() && key.reuse() > MAX_REUSE;
    // A single letter names no source. It is a choice, such as the column that a listing is sorted
    // by.
    let is_choice = || key.mostly(|value| value.len() == 1);
    if !named && (key.hint.is_some() || counts_pages || is_choice()) {
        return false;
    }
    if key.paths() < MANY_PAGES {
        return named
            && BasePages::without(key.name, key.entries()).same_content(sample) == Some(true);
    }
    if let Some(copies) = are_copies(sample, key) {
        return copies;
    }
    let pages = BasePages::without(key.name, key.entries());
    let known = || pages.bare_share(sample) >= BARE_SHARE;
    pages.same_content(sample) != Some(false)
        && share_of(key.examples(), hints::is_file) < 0.5
        && if named {
            known() || key.reuse() > MAX_REUSE
        } else {
            key.paths() >= VERY_MANY_PAGES
                && key.reuse() <= MAX_REUSE
                && known()
                && key.values.len() >= 2 * key.paths()
        }
}

/// Whether the URLs have the same sizes as their pages without the key. `None` if sizes are no
/// evidence.
fn are_copies(sample: &HostSample<'_>, key: &UrlParameter<'_>) -> Option<bool> {
    let with_bare = |entry: &SampleEntry| {
        let url = entry.url();
        // Such keys often come in sets.
        let bare = sample
            .served(&without_parameters(url, |name| name == key.name))
            .or_else(|| sample.served(url.path))?;
        Some((bare.size?, entry.size?))
    };
    let pairs: Vec<(u64, u64)> = key.examples().filter_map(with_bare).collect();
    let mut bare = Vec::from_iter(pairs.iter().map(|pair| pair.0));
    if pairs.len() < MIN_PARAMETER_URLS || sizes::are_alike(&mut bare) {
        return None;
    }
    let copies = share_of(pairs, |(bare, size)| sizes::are_alike(&mut [bare, size])) >= COPY_SHARE;
    (copies || sample.sizes_are_reliable).then_some(copies)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((0..60).map(|n| Line::googlebot(format!("/post/{n}?utm_source=feed"))))
}
