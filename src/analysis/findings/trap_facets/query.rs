//! Filters as query parameters: `/shoes?color=red&size=9`.

use foldhash::HashMap;

use super::FacetSections;
use super::combinations::{REQUIRED_KEY_SHARE, SplitUrl, filter_sets};
use crate::analysis::traps::disallow::{self, MAX_PATTERNS};
use crate::analysis::traps::{
    HostSample, MAX_PARAMETERS, MIN_PARAMETER_URLS, ProtectedUrls, SampleEntry, TrapCandidate,
    TrapDescription, list_names,
};
use crate::model::url::Url;
use crate::util::counting::{by_frequency, group_by_key, share_of};

pub(super) fn detect(sample: &HostSample<'_>) -> Option<TrapCandidate> {
    let candidates = sample
        .pages()
        .filter(|entry| entry.url().parameters().nth(1).is_some());
    let (sections, filter_sets) = FacetSections::judge(candidates, |entries| {
        filter_sets(
            &entries.iter().map(|entry| parse(entry)).collect::<Vec<_>>(),
            Some(&sample.routes),
        )
    });
    let keys = by_frequency(filter_sets.iter().flat_map(|set| set.keys.iter().copied()));
    if keys.is_empty() {
        return None;
    }
    let paths = filter_sets.iter().flat_map(|set| set.paths.iter().copied());
    let folder = disallow::common_folder(paths.clone());
    let names: foldhash::HashSet<String> = keys.iter().map(|&key| key.into()).collect();
    let presentation_keys: foldhash::HashSet<String> = filter_sets
        .iter()
        .flat_map(|set| &set.presentation_keys)
        .map(|&key| key.into())
        .collect();
    let filters = move |url: Url<'_>, enough: usize| {
        let (mut chosen, mut arranged) = (0, false);
        let mut given = url.parameters().filter(|(_, value)| !value.is_empty());
        let reaches_enough = |(key, _): (&str, &str)| {
            if names.contains(key) {
                chosen += 1;
            } else {
                arranged |= presentation_keys.contains(key);
            }
            chosen > 0 && chosen + usize::from(arranged) >= enough
        };
        !url.query.is_empty() && given.any(reaches_enough) && sections.includes(url)
    };
    // URLs with a single filter are how crawlers get in, so the patterns may block them too, unless
    // that filter is what selects the page.
    let selecting = selecting_keys(sample, &keys);
    let selects_page = |url: Url<'_>| {
        let keys = selecting.get(&sample.routes.of(url));
        keys.is_some_and(|keys| url.parameters().any(|(name, _)| keys.contains(&name)))
    };
    let protected = ProtectedUrls::of(sample, |url| {
        url.path.starts_with(folder) && (filters(url, 2) || (filters(url, 1) && !selects_page(url)))
    });
    let for_key = |key: &&str| {
        protected.first_safe(["/", folder].map(|prefix| disallow::for_key(prefix, key)))
    };
    let description = TrapDescription {
        pattern: disallow::covering_pattern(paths),
        evidence: format!(
            "The filters {} combine freely on the same few listings.",
            list_names(&keys)
        ),
        disallow: keys
            .iter()
            .take(MAX_PATTERNS / 2)
            .flat_map(for_key)
            .collect(),
        parameters: keys.iter().map(|&key| key.into()).collect(),
    };
    Some(TrapCandidate::new(description, move |url| {
        filters(url, 2) && !url.is_asset()
    }))
}

type Route<'a> = Vec<(&'a str, &'a str)>;

/// For each route, those of `keys` that it is hardly ever fetched without. In
/// `?page=brand&brand=acme`, the brand selects the page, although it is a filter elsewhere.
fn selecting_keys<'a>(
    sample: &HostSample<'a>,
    keys: &[&'a str],
) -> HashMap<Route<'a>, Vec<&'a str>> {
    let urls = sample.pages().map(SampleEntry::url);
    let routes = urls.map(|url| (sample.routes.of(url), url));
    let mut routes = group_by_key(routes.filter(|(route, _)| !route.is_empty()));
    routes.retain(|(_, urls)| urls.len() >= MIN_PARAMETER_URLS);
    let required = |(route, urls): (_, Vec<Url<'_>>)| {
        let is_required = |key: &&str| {
            share_of(&urls, |url| url.parameters().any(|(name, _)| name == *key))
                >= REQUIRED_KEY_SHARE
        };
        (
            route,
            Vec::from_iter(keys.iter().copied().filter(is_required)),
        )
    };
    routes.into_iter().map(required).collect()
}

fn parse(entry: &SampleEntry) -> SplitUrl<'_> {
    let url = entry.url();
    SplitUrl {
        entry,
        base: vec![url.path],
        pairs: url.parameters().take(MAX_PARAMETERS).collect(),
    }
}
