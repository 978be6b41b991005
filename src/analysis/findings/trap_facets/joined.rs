//! Filters joined by `-` or `_`: `/shoes/red-wool-xl`, `?f=12_40_7`.
//!
//! Slugs are lists of recurring words too, so there must be evidence that the words come from
//! filter menus.

use foldhash::HashSet;

use super::menus::{exclude_each_other, fall_into_menus};
use super::{MIN_COMBINATIONS, thinned};
use crate::analysis::traps::{
    HostSample, ParameterRole, ParameterScope, ProtectedUrls, SampleEntry, TrapCandidate,
    TrapDescription, UrlParameter, disallow, hints, parameter_candidate,
};
use crate::model::url::Url;
use crate::util::counting::{count_each, group_by_key, share, share_of};

const SEPARATORS: [char; 2] = ['-', '_'];
/// The mean number of lists that a word must be in.
const REUSE: f64 = 8.0;
/// Lists of one length are records, such as dates.
const MAX_SAME_LENGTH_SHARE: f64 = 0.7;
/// The share of the long lists that must repeat another in a new order, for that to be evidence.
const REORDERED_SHARE: f64 = 0.2;
const EVIDENCE: &str = "lists filters, and each selection of them is a new URL.";

pub(super) fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let in_key = |key: &&UrlParameter<'_>| {
        matches!(key.hint, None | Some(ParameterRole::Filter))
            && combine(key.values.keys().copied(), key.hint.is_some())
    };
    let keys = sample.keys.iter().filter(in_key);
    let evidence = |names: &str| format!("The value of {names} {EVIDENCE}");
    let in_query = parameter_candidate(
        sample,
        keys,
        ParameterScope::AnyPath,
        |value| value.contains(SEPARATORS),
        evidence,
    );
    let joined = sample
        .pages()
        .filter(|entry| last_segment(entry.url()).contains(SEPARATORS));
    let sections = group_by_key(joined.map(|entry| (entry.url().parent_section(), entry)));
    let in_paths = sections
        .into_iter()
        .filter_map(|(_, entries)| in_path(sample, &thinned(entries)));
    in_query
        .into_iter()
        .chain(sample.first_places(in_paths))
        .collect()
}

fn last_segment(url: Url<'_>) -> &str {
    url.segments()
        .next_back()
        .map_or("", |segment| segment.trim_end_matches(".html"))
}

fn in_path(sample: &HostSample<'_>, entries: &[&SampleEntry]) -> Option<TrapCandidate> {
    let follows_a_name = |entry: &&SampleEntry| {
        entry.url().segments().nth_back(1).is_some_and(|folder| {
            folder.starts_with("filt") && hints::role_of_name(folder) == Some(ParameterRole::Filter)
        })
    };
    let lists = || entries.iter().map(|entry| last_segment(entry.url()));
    if !combine(lists(), share_of(entries, follows_a_name) >= 0.5) {
        return None;
    }
    let uses = count_each(lists().flat_map(|list| list.split(SEPARATORS)));
    let words: HashSet<String> = uses
        .into_iter()
        .filter(|&(_, uses)| uses > 1)
        .map(|(word, _)| word.into())
        .collect();
    let folder = disallow::common_folder(entries.iter().map(|entry| entry.url().path));
    let prefix = folder.to_owned();
    let rule = move |url: Url<'_>| {
        url.path.starts_with(&prefix)
            && last_segment(url).contains(SEPARATORS)
            && last_segment(url)
                .split(SEPARATORS)
                .all(|word| words.contains(word))
    };
    let separator = if share_of(lists(), |list| list.contains('_')) >= 0.5 {
        '_'
    } else {
        '-'
    };
    let patterns = (folder != "/" && disallow::is_literal(folder))
        .then(|| vec![format!("{folder}*{separator}")]);
    let description = TrapDescription {
        pattern: format!("{folder}*"),
        evidence: format!("The end of the path {EVIDENCE}"),
        disallow: ProtectedUrls::of(sample, &rule).first_safe(patterns),
        parameters: Vec::new(),
    };
    Some(TrapCandidate::new(description, rule))
}

/// Whether the texts are selections of filters. `named` says that their key or folder has a
/// filter's name.
fn combine<'a>(texts: impl Iterator<Item = &'a str>, named: bool) -> bool {
    let texts = count_each(texts.filter(|text| text.contains(SEPARATORS)));
    let words = count_each(texts.keys().flat_map(|text| text.split(SEPARATORS)));
    if texts.len() < MIN_COMBINATIONS || share(words.values().sum(), words.len()) < REUSE {
        return false;
    }
    let lists: Vec<Vec<&str>> = texts
        .keys()
        .map(|text| text.split(SEPARATORS).collect())
        .collect();
    let commonest_length = count_each(lists.iter().map(Vec::len))
        .into_values()
        .max()
        .unwrap_or(0);
    if share(commonest_length, lists.len()) > MAX_SAME_LENGTH_SHARE
        || share_of(&lists, |list| list.iter().all(|word| words[word] > 1)) < 0.5
    {
        return false;
    }
    let sets = count_each(lists.iter().filter(|list| list.len() >= 3).map(|list| {
        let mut set = list.clone();
        set.sort_unstable();
        set
    }));
    let long: usize = sets.values().sum();
    // Product names have a word order too, but their first words never come last.
    let lasts: HashSet<_> = lists.iter().filter_map(|list| list.last()).collect();
    let firsts = count_each(lists.iter().filter_map(|list| list.first()));
    named
        || share(long - sets.len(), long) >= REORDERED_SHARE
        || (share_of(firsts.keys(), |word| lasts.contains(word)) >= 0.5
            && (exclude_each_other(&lists) || fall_into_menus(&lists)))
}
