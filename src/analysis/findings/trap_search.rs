//! The site's own search, which has a page of results for any text.

use constcat::concat;

use super::{Check, Detector};
use crate::analysis::traps::hints::TYPED_SHARE;
use crate::analysis::traps::hints::{is_opaque, is_typed};
use crate::analysis::traps::{
    HostSample, MANY_PAGES, MinTrapSize, ParameterRole, ParameterScope, SHARE_OF_CRAWL,
    SampleEntry, TRAP_SEVERITY, TrapCandidate, TrapDetector, TrapSearch, UrlParameter, hints,
    parameter_candidate, segment_candidate, sizes,
};
use crate::model::Status;
use crate::model::url::{Url, is_number};
use crate::report::FindingKind;
use crate::util::counting::{count_each, group_by_key, share_of};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.search",
        summary: "Internal search results",
        when: concat!(
            "A parameter or a folder takes 60 or more terms that are no random tokens. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Any text has a page of results, so there is no end to them, and spammers can get their own text indexed on your site.",
        fix: "Do not link to search results, and mark them noindex.",
        misses: Some(
            "Under an unknown name and path: terms without spaces, and pages of one size, which may show as `trap.unbounded`.",
        ),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in search results",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// A site may link to some searches on purpose, but not to this many.
const MIN_TERMS: usize = 60;
/// Pages have one size if this share of them does. Some crawlers get them uncompressed.
const ONE_SIZE_SHARE: f64 = 0.6;
/// Where this share of the URLs gets visitors from search engines, they are landing pages.
const VISITED_SHARE: f64 = 0.3;

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let keys = sample
        .keys
        .iter()
        .filter(|key| key.values.len() >= MIN_TERMS);
    let candidate = |key: UrlParameter<'_>| {
        let scope = if key.paths() < MANY_PAGES {
            ParameterScope::SampledPaths
        } else {
            ParameterScope::AnyPath
        };
        parameter_candidate(sample, [&key], scope, |term| !term.is_empty(), evidence)
    };
    let in_query = sample.first_places(
        keys.filter_map(|key| search_uses(sample, key))
            .filter_map(candidate),
    );
    in_query.into_iter().chain(in_path(sample)).collect()
}

fn evidence(location: &str) -> String {
    format!("Crawlers fetch the site's search results for ever new terms in {location}.")
}

/// `q` and `s` also carry routes, slugs and ids.
fn is_route_or_id(term: &str) -> bool {
    !is_typed(term) && (is_number(term) || term.contains(['/', '-']) || term.contains("%2F"))
}

/// Whether the pages can be lists of results, where no name says so. Pages of one size are made up
/// to fit the words, and pages that several crawlers know are linked to by name.
fn are_results(sample: &HostSample<'_>, uses: &[(&str, &SampleEntry)]) -> bool {
    let entries = || uses.iter().map(|&(_, entry)| entry);
    let have_one_size = sizes::clustering(&mut sizes::of(entries())) >= ONE_SIZE_SHARE
        && sizes::vary_elsewhere(sample, entries());
    !have_one_size && share_of(entries(), |entry| entry.bots > 1) < 0.5
}

/// Returns the key with only those of its uses that are searches, if it has any.
fn search_uses<'a>(sample: &HostSample<'_>, key: &UrlParameter<'a>) -> Option<UrlParameter<'a>> {
    if !matches!(key.hint, None | Some(ParameterRole::Search)) {
        return None;
    }
    let searches = |path: &str, uses: &[(&str, &SampleEntry)]| {
        let terms = count_each(uses.iter().map(|&(term, _)| term));
        let on_search_page = path.split(['/', '.', '-', '_']).any(hints::is_search_page);
        let are_words = || share_of(terms.keys(), |term| is_route_or_id(term)) < 0.5;
        terms.len() >= MIN_TERMS
            && share_of(terms.keys(), |term| is_opaque(term)) < 0.5
            && match (key.hint.is_some(), on_search_page) {
                (true, true) => true,
                (true, false) | (false, true) => are_words(),
                (false, false) => {
                    share_of(terms.keys(), |term| is_typed(term)) >= TYPED_SHARE
                        && are_results(sample, uses)
                }
            }
    };
    let (large, small): (Vec<_>, Vec<_>) =
        group_by_key(key.uses.iter().map(|&used| (used.1.url().path, used)))
            .into_iter()
            .partition(|(_, uses)| uses.len() >= MIN_TERMS);
    // A search box may send its text to whatever page it is on.
    let rest = ("", small.into_iter().flat_map(|(_, uses)| uses).collect());
    let found = large
        .into_iter()
        .chain([rest])
        .filter(|(path, uses)| searches(path, uses));
    UrlParameter::gather(
        found
            .flat_map(|(_, uses)| uses)
            .map(|used| (key.name, used)),
    )
    .pop()
}

/// Returns the first two folders of a path, each with the segment that follows it.
fn folders(url: Url<'_>) -> impl Iterator<Item = (&str, &str)> {
    url.segments().zip(url.segments().skip(1)).take(2)
}

fn in_path(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let uses = sample
        .pages()
        .flat_map(|entry| folders(entry.url()).map(move |(folder, term)| (folder, (term, entry))));
    let searches = |(folder, uses): &(&str, Vec<(&str, &SampleEntry)>)| {
        uses.len() >= MIN_TERMS
            && (hints::is_search_page(folder)
                || (hints::role_of_name(folder) == Some(ParameterRole::Search)
                    && share_of(uses, |(term, _)| is_typed(term)) >= TYPED_SHARE))
            && count_each(
                uses.iter()
                    .map(|&(term, _)| term)
                    .filter(|term| !is_number(term) && !is_opaque(term)),
            )
            .len()
                >= MIN_TERMS
            && share_of(uses, |(_, entry)| entry.visits > 0) < VISITED_SHARE
    };
    let candidate = |(folder, uses): (&str, Vec<(&str, &SampleEntry)>)| {
        let paths = Vec::from_iter(uses.iter().map(|(_, entry)| entry.url().path));
        let name = folder.to_owned();
        let rule = move |url: Url<'_>| {
            url.path.contains(&name) && folders(url).any(|(folder, _)| folder == name)
        };
        segment_candidate(sample, folder, &paths, evidence("the path"), rule)
    };
    let folders = group_by_key(uses).into_iter().filter(searches);
    sample.first_places(folders.map(candidate))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((0..70).map(|n| Line::googlebot(format!("/search?q=shoes+size+{n}"))))
}
