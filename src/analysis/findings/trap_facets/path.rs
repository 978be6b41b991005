//! Filters as path segments: `/shoes/color-red/size-9/`, `/shoes/color/red/`, `/shoes/red/wool/`.

use foldhash::HashSet;

use super::combinations::{SplitUrl, filter_sets};
use super::menus::are_menus;
use super::{FacetSections, MIN_COMBINATIONS};
use crate::analysis::traps::disallow::{self, is_literal};
use crate::analysis::traps::{
    HostSample, ParameterRole, ProtectedUrls, SampleEntry, TrapCandidate, TrapDescription, hints,
    list_names,
};
use crate::model::url::{Url, is_language, is_number};
use crate::util::counting::{by_frequency, count_each, group_by_key, share, share_of};

/// It takes a listing and two filters.
const MIN_DEPTH: usize = 3;
const MAX_DEPTH: usize = 16;
/// A segment in fewer URLs than this may identify a page.
const RECURRING: usize = 4;
/// A segment *floats* if this share of its uses is away from its usual depth, as an optional filter
/// does.
const FLOATING_SHARE: f64 = 0.1;
/// The share of URLs that must have two floating segments.
const COMBINED_SHARE: f64 = 0.25;
/// How far combinations must outnumber the segments that they are made of.
const MULTIPLICATION: f64 = 3.0;
/// Slugs look like a name and a value too, but begin with more words than a site has filters.
const MAX_NAMES: usize = 12;
/// The most segments that filters of a fixed depth are taken to be made of.
const SMALL_VOCABULARY: usize = 80;
/// Where this share of the URLs gets visitors from search, they are landing pages.
const VISITED_SHARE: f64 = 0.3;

/// The segments that are filters, and the paths in which they combine.
#[derive(Default)]
struct PathFilters<'a> {
    /// The first parts of segments such as `color-red`.
    names: Vec<&'a str>,
    /// Whole segments.
    words: Vec<&'a str>,
    paths: Vec<&'a str>,
}

/// A path's segments without its editions, and the path.
type SplitPath<'a> = (Vec<&'a str>, &'a str);
/// A segment, and its depth in each path that has it.
type WordDepths<'a> = (&'a str, Vec<usize>);

fn name_and_value(segment: &str) -> Option<(&str, &str)> {
    segment
        .split_once(['-', '_', ':', '='])
        .filter(|(name, value)| !name.is_empty() && !value.is_empty() && !is_number(name))
}

/// Languages and versions multiply a tree of pages and shift its depths, but are no filters.
fn is_edition(segment: &str) -> bool {
    let number = segment.strip_prefix('v').unwrap_or(segment);
    let is_version = number != segment || number.contains('.');
    is_language(segment)
        || matches!(segment, "latest" | "stable" | "dev" | "current" | "next")
        || (is_version && number.split('.').all(|part| is_number(part) || part == "x"))
}

fn is_deep(url: Url<'_>) -> bool {
    url.path.bytes().filter(|&b| b == b'/').count() >= MIN_DEPTH
        && (MIN_DEPTH..=MAX_DEPTH).contains(&url.segments().take(MAX_DEPTH + 1).count())
}

pub(super) fn detect(sample: &HostSample<'_>) -> Option<TrapCandidate> {
    let mut candidates: Vec<&SampleEntry> = sample
        .pages()
        .filter(|entry| is_deep(entry.url()) && entry.url().is_document())
        .collect();
    candidates.dedup_by_key(|entry| entry.url().path);
    let (sections, filters) = FacetSections::judge(candidates.into_iter(), find_filters);
    let names = by_frequency(
        filters
            .iter()
            .flat_map(|filters| filters.names.iter().copied()),
    );
    let words = by_frequency(
        filters
            .iter()
            .flat_map(|filters| filters.words.iter().copied()),
    );
    let paths: Vec<&str> = filters
        .iter()
        .flat_map(|filters| filters.paths.iter().copied())
        .collect();
    if paths.is_empty() {
        return None;
    }
    let folder = disallow::common_folder(paths.iter().copied());
    let owned = |texts: &[&str]| {
        texts
            .iter()
            .map(|&text| text.into())
            .collect::<HashSet<String>>()
    };
    let (known_names, known_words, prefix) = (owned(&names), owned(&words), folder.to_owned());
    let is_filter = move |segment: &str| {
        known_words.contains(segment)
            || name_and_value(segment).is_some_and(|(name, _)| known_names.contains(name))
    };
    let rule = move |url: Url<'_>| {
        // A path that ends in anything but a filter or a page number is an item below the listing.
        let mut segments = url
            .segments()
            .rev()
            .skip_while(|&segment| is_number(segment) || segment == "page");
        url.path.starts_with(&prefix)
            && segments.next().is_some_and(&is_filter)
            && segments.any(&is_filter)
            && is_deep(url)
            && sections.includes(url)
    };
    let description = TrapDescription {
        pattern: format!("{folder}*"),
        evidence: format!(
            "Filters such as {} combine freely in the paths of the same few listings.",
            list_names(
                &names
                    .iter()
                    .chain(&words)
                    .copied()
                    .take(4)
                    .collect::<Vec<_>>()
            ),
        ),
        disallow: patterns(&ProtectedUrls::of(sample, &rule), folder, &names, &paths),
        parameters: Vec::new(),
    };
    Some(TrapCandidate::new(description, rule))
}

/// Returns `Disallow` patterns for the filters' names, or else for everything below the shallowest
/// depth that is safe.
fn patterns(
    protected: &ProtectedUrls<'_>,
    folder: &str,
    names: &[&str],
    paths: &[&str],
) -> Vec<String> {
    if !is_literal(folder) {
        return Vec::new();
    }
    let segments = || paths.iter().flat_map(|path| path.split('/'));
    let start = |name: &&str| {
        segments()
            .find(|segment| name_and_value(segment).is_some_and(|pair| pair.0 == *name))?
            .get(..=name.len())
    };
    let starts: Vec<&str> = names
        .iter()
        .filter_map(start)
        .filter(|start| is_literal(start))
        .collect();
    let by_name = starts
        .iter()
        .map(|start| format!("{folder}*/{start}"))
        .collect();
    // In `/*/*/*`, the last wildcard may be empty. Only a further slash ensures another segment.
    let by_depth = (2..=MAX_DEPTH / 2).map(|depth| vec![format!("{folder}{}", "*/".repeat(depth))]);
    let reaches = |patterns: &Vec<String>| {
        let patterns: Vec<_> = patterns
            .iter()
            .map(|pattern| crate::model::url::Pattern::new(pattern))
            .collect();
        paths
            .iter()
            .any(|path| patterns.iter().any(|pattern| pattern.matches(path)))
    };
    // At the top of a site, depth alone would also block whatever the log happens not to show.
    protected.first_safe(
        [by_name]
            .into_iter()
            .chain(by_depth.filter(|_| folder != "/"))
            .filter(reaches),
    )
}

fn find_filters<'a>(entries: &[&'a SampleEntry]) -> Vec<PathFilters<'a>> {
    if entries.len() < MIN_COMBINATIONS
        || share_of(entries, |entry| entry.visits > 0) >= VISITED_SHARE
    {
        return Vec::new();
    }
    named_filters(entries)
        .into_iter()
        .chain(bare_filters(entries))
        .collect()
}

/// Finds segments such as `color-red`, and judges them as if they were query parameters.
fn named_filters<'a>(entries: &[&'a SampleEntry]) -> Option<PathFilters<'a>> {
    let parse = |&entry: &&'a SampleEntry| {
        let segments = || entry.url().segments();
        let pairs: Vec<_> = segments().skip(1).filter_map(name_and_value).collect();
        let base = segments()
            .enumerate()
            .filter(|&(depth, segment)| depth == 0 || name_and_value(segment).is_none());
        (pairs.len() > 1).then(|| SplitUrl {
            entry,
            base: base.map(|(_, segment)| segment).collect(),
            pairs,
        })
    };
    let mut filter_sets = filter_sets(&entries.iter().filter_map(parse).collect::<Vec<_>>(), None);
    filter_sets.retain(|set| set.keys.len() <= MAX_NAMES);
    filter_sets
        .into_iter()
        .fold(None, |filters: Option<PathFilters<'a>>, set| {
            let mut filters = filters.unwrap_or_default();
            filters.names.extend(set.keys);
            filters.paths.extend(set.paths);
            Some(filters)
        })
}

/// Finds filters that have no name, by how their segments combine.
fn bare_filters<'a>(entries: &[&'a SampleEntry]) -> Option<PathFilters<'a>> {
    let urls = distinct_combinations(entries);
    let depths = group_by_key(
        urls.iter()
            .flat_map(|(segments, _)| segments.iter().copied().zip(0_usize..))
            .filter(|(segment, _)| !is_number(segment)),
    );
    if urls.len() < MIN_COMBINATIONS || share(urls.len(), depths.len()) < MULTIPLICATION {
        return None;
    }
    let floating = floating_words(&depths);
    let combine = combine_freely(&urls, &floating);
    if !(combine || (depths.len() <= SMALL_VOCABULARY && are_named_like_filters(&urls, &depths))) {
        return None;
    }
    // Where filters have a fixed order, the first does not float, and nor does the listing before
    // it. So every word from the first floating depth on is taken for a filter.
    let first_depth = depths
        .iter()
        .filter(|(word, _)| floating.contains(word))
        .flat_map(|(_, depths)| depths)
        .min();
    let first_depth = first_depth.copied().filter(|_| combine).unwrap_or(1);
    let is_filter =
        |(_, depths): &&(&str, Vec<usize>)| depths.iter().any(|&depth| depth >= first_depth);
    let words = depths
        .iter()
        .filter(is_filter)
        .map(|&(word, _)| word)
        .collect();
    Some(PathFilters {
        names: Vec::new(),
        words,
        paths: urls.iter().map(|&(_, path)| path).collect(),
    })
}

/// Returns one path for each sequence of words. A path with a rare segment may be an item's, and
/// is left out.
fn distinct_combinations<'a>(entries: &[&'a SampleEntry]) -> Vec<SplitPath<'a>> {
    let uses = count_each(entries.iter().flat_map(|entry| entry.url().segments()));
    let anonymous = entries
        .iter()
        .map(|entry| entry.url())
        .filter(|url| url.segments().all(|segment| uses[segment] >= RECURRING));
    let split = |url: Url<'a>| {
        (
            url.segments()
                .filter(|segment| !is_edition(segment))
                .collect::<Vec<_>>(),
            url.path,
        )
    };
    let mut urls: Vec<SplitPath<'a>> = anonymous.map(split).collect();
    // Numbers may be pages or dates, and add nothing to the count of combinations.
    let words_of = |segments: &[&'a str]| {
        segments
            .iter()
            .copied()
            .filter(|segment| !is_number(segment))
            .collect::<Vec<_>>()
    };
    urls.sort_by_cached_key(|(segments, path)| (words_of(segments), *path));
    urls.dedup_by_key(|(segments, _)| words_of(segments));
    urls
}

/// Returns the words that float, as [`FLOATING_SHARE`] defines it, except those for paging.
fn floating_words<'a>(depths: &[WordDepths<'a>]) -> HashSet<&'a str> {
    let floats = |depths: &[usize]| {
        let usual = count_each(depths).into_values().max().unwrap_or(0);
        share(depths.len() - usual, depths.len()) >= FLOATING_SHARE
    };
    depths
        .iter()
        .filter(|(word, depths)| {
            floats(depths) && hints::role_of_name(word) != Some(ParameterRole::Page)
        })
        .map(|&(word, _)| word)
        .collect()
}

/// Whether many paths have several `floating` words, and those are chosen as from menus.
fn combine_freely(urls: &[SplitPath<'_>], floating: &HashSet<&str>) -> bool {
    let chosen: Vec<Vec<&str>> = urls
        .iter()
        .map(|(segments, _)| {
            segments
                .iter()
                .copied()
                .filter(|word| floating.contains(word))
                .collect()
        })
        .collect();
    share_of(&chosen, |words| words.len() >= 2) >= COMBINED_SHARE && are_menus(&chosen)
}

/// Whether half of the paths have two words that are colours or filters' names.
fn are_named_like_filters(urls: &[SplitPath<'_>], depths: &[WordDepths<'_>]) -> bool {
    let names_a_filter = |word: &str| {
        hints::is_colour(word)
            || hints::role_of_name(name_and_value(word).map_or(word, |(name, _)| name))
                == Some(ParameterRole::Filter)
    };
    // At a fixed depth only names tell filters from folders. `color/red` is one filter, not two.
    let filters = |segments: &[&str], hints: &HashSet<&str>| {
        let is_value = |pair: &[&str]| {
            hints.contains(pair[0])
                && hints::is_colour(pair[1])
                && name_and_value(pair[0]).is_none()
        };
        segments
            .windows(2)
            .filter(|pair| hints.contains(pair[1]) && !is_value(pair))
            .count()
    };
    let hints: HashSet<&str> = depths
        .iter()
        .map(|&(word, _)| word)
        .filter(|word| names_a_filter(word))
        .collect();
    share_of(urls, |(segments, _)| filters(segments, &hints) >= 2) >= 0.5
}
