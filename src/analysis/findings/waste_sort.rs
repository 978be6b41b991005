//! Sort orders, layouts and page sizes, which multiply every listing a few times over.

use constcat::concat;
use foldhash::HashSet;

use super::{Check, Detector};
use crate::analysis::traps::hints::{self, MAX_PRESENTATIONS};
use crate::analysis::traps::{
    BasePages, HostSample, MIN_PARAMETER_URLS, MinTrapSize, ParameterRole, ParameterScope,
    SHARE_OF_CRAWL, SampleEntry, TrapCandidate, TrapDetector, TrapSearch, UrlParameter,
    WASTE_SEVERITY, parameter_candidate, variants_per_page, without_parameters,
};
use crate::model::Status;
use crate::report::FindingKind;
use crate::util::counting::share_of;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "waste.sort",
        summary: "Listings in other orders and layouts",
        when: concat!(
            "Parameters for sort order, layout or page size multiply listings. ",
            SHARE_OF_CRAWL
        ),
        severity: WASTE_SEVERITY,
        why: "Crawlers fetch the same items several times over, and search engines may index the wrong variant.",
        fix: "Offer these choices as forms instead of links, and name the default listing as canonical.",
        misses: None,
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "refetches listings in other orders and layouts",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// How many other arrangements the typical listing must have, if the key's name or values are known
/// ones.
const VARIANTS_IF_NAMED: f64 = 1.5;
/// The same if the arrangements have the same size.
const VARIANTS_IF_ALIKE: f64 = 2.0;
/// The same without such evidence. Products come in up to a dozen variants.
const VARIANTS_OTHERWISE: f64 = 12.0;
/// The most values that a key with an unknown name may have.
const MAX_CHOICES: usize = 8;
/// More keys than this are facets.
const MAX_KEYS: usize = 3;
/// More combinations of their values than this are facets too.
const MAX_ARRANGEMENTS: usize = 72;

fn is_named(key: &UrlParameter<'_>) -> bool {
    key.hint == Some(ParameterRole::Presentation) && key.values.len() <= MAX_PRESENTATIONS
}

fn is_choice(key: &UrlParameter<'_>) -> bool {
    key.hint.is_none()
        && (2..=MAX_CHOICES).contains(&key.values.len())
        && !key.is_numeric()
        && !key.values.keys().any(|value| hints::is_colour(value))
}

fn is_page_number(key: &UrlParameter<'_>) -> bool {
    key.hint == Some(ParameterRole::Page)
        || (key.hint.is_none() && key.values.contains_key("2") && key.is_numeric())
}

/// Whether keys that combine are so few, with so few values, that they belong to this kind and not
/// to `trap.facets`.
pub(super) fn are_finite(keys: &[&UrlParameter<'_>]) -> bool {
    let (page_keys, choices): (Vec<&UrlParameter<'_>>, Vec<_>) =
        keys.iter().partition(|key| is_page_number(key));
    page_keys.len() <= 1
        && choices.len() <= MAX_KEYS
        && choices.iter().all(|key| is_choice(key))
        && choices
            .iter()
            .map(|key| key.values.len())
            .product::<usize>()
            <= MAX_ARRANGEMENTS
}

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let common = || {
        sample
            .keys
            .iter()
            .filter(|key| key.uses.len() >= MIN_PARAMETER_URLS)
    };
    let has_known_values =
        |key: &UrlParameter<'_>| hints::role_of_values(key) == Some(ParameterRole::Presentation);
    let is_route =
        |key: &UrlParameter<'_>| sample.routes.contains(key.name) && !has_known_values(key);
    let candidates = common().filter(|key| (is_named(key) || is_choice(key)) && !is_route(key));
    let candidates = Vec::from_iter(candidates);
    let names: HashSet<&str> = candidates.iter().map(|key| key.name).collect();
    let page_keys: HashSet<&str> = common()
        .filter(|key| is_page_number(key))
        .map(|key| key.name)
        .collect();
    let multiplies = |key: &&UrlParameter<'_>| {
        let arrangements: HashSet<_> = key
            .entries()
            .map(|entry| arrangement(entry, &names, &page_keys))
            .collect();
        let variants_per_page =
            variants_per_page(sample, arrangements.iter().map(|(listing, _)| listing));
        let same_content = || BasePages::without(key.name, key.entries()).same_content(sample);
        if is_named(key) {
            // `view` and `mode` also choose among different pages, and `limit=20` may be constant.
            let bare = share_of(&arrangements, |(listing, _)| {
                sample.served(listing).is_some()
            });
            return variants_per_page + bare >= VARIANTS_IF_NAMED
                && (has_known_values(key)
                    || !hints::is_router(key.name)
                    || same_content() == Some(true));
        }
        let combined = share_of(&arrangements, |(_, choices)| choices.len() > 1) >= 0.5;
        // On a script, unknown keys are as likely to say which page is meant.
        let has_listings =
            share_of(key.examples(), |it| hints::names_no_listing(it.url().path)) < 0.5;
        (combined && has_listings && variants_per_page >= VARIANTS_OTHERWISE)
            || (variants_per_page >= VARIANTS_IF_ALIKE && same_content() == Some(true))
    };
    let evidence =
        |names: &str| format!("Each choice of {names} shows the same items again under a new URL.");
    let keys = candidates.into_iter().filter(multiplies);
    Vec::from_iter(parameter_candidate(
        sample,
        keys,
        ParameterScope::AnyPath,
        |_| true,
        evidence,
    ))
}

/// The listing that a URL shows, and the choices that it makes among `names`.
fn arrangement<'a>(
    entry: &'a SampleEntry,
    names: &HashSet<&str>,
    page_keys: &HashSet<&str>,
) -> (String, Vec<(&'a str, &'a str)>) {
    let url = entry.url();
    let mut choices = Vec::from_iter(url.parameters().filter(|(name, _)| names.contains(name)));
    choices.sort_unstable();
    (
        without_parameters(url, |name| names.contains(name) || page_keys.contains(name)),
        choices,
    )
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    let url = |n: usize| format!("/list/{}?sort={}", n / 3, ["asc", "desc", "newest"][n % 3]);
    trap_example((0..60).map(url).map(Line::googlebot))
}
