//! Filters as a list in one place: `/filter/b1,b7,p3`, `?color=red|blue`, `?tag=a&tag=b&tag=c`.

use super::MIN_COMBINATIONS;
use crate::analysis::traps::disallow::{self, is_literal};
use crate::analysis::traps::{
    HostSample, MAX_PARAMETERS, ParameterRole, ProtectedUrls, TrapCandidate, TrapDescription, hints,
};
use crate::model::url::{Url, is_number};
use crate::util::counting::{by_frequency, count_each, group_by_key, share, share_of};
use crate::util::words;

/// `-` and `_` need more evidence, and are left to [`super::joined`].
const SEPARATORS: &[&str] = &[",", "%2C", "|", "%7C", "%3B", "~", "--", "+", "%2B"];
/// Lists of one length are records, such as coordinates.
const MAX_SAME_LENGTH_SHARE: f64 = 0.85;
/// More folders than this are described by the one that they share.
const MAX_FOLDERS: usize = 4;
/// The share of the lists that must have three items or more.
const LONG_SHARE: f64 = 0.2;
/// The mean number of lists that an item must be in.
const REUSE: f64 = 3.0;
/// The share of the lists in which every item recurs, so that none can be an id. It is low because
/// in a short log many real filters are seen only once.
const NO_ID_SHARE: f64 = 0.3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum ListPosition<'a> {
    /// A segment anywhere in a section.
    Path(&'a str),
    Key(&'a str),
}

struct FilterList<'a> {
    url: Url<'a>,
    /// The path up to the list.
    before: &'a str,
    items: Vec<&'a str>,
    separator: &'static str,
}

fn has_separator(text: &str) -> bool {
    text.bytes().fold(false, |found, b| {
        found | matches!(b, b',' | b'%' | b'|' | b'~' | b'+')
    }) || text.contains("--")
}

fn separator(text: &str) -> Option<&'static str> {
    has_separator(text).then(|| {
        SEPARATORS
            .iter()
            .copied()
            .find(|separator| text.contains(separator))
    })?
}

/// Whether the value has PrestaShop's form, `Color-Red-Blue/Size-M`.
fn is_grouped(value: &str) -> bool {
    let is_group =
        |group: &str| group.starts_with(|c: char| c.is_ascii_uppercase()) && group.contains('-');
    value.contains('/') && value.split('/').all(is_group)
}

/// Returns the items of a list and their separator. Prose, which has a space after its commas, is
/// no list.
fn split(text: &str) -> Option<(Vec<&str>, &'static str)> {
    let separator = separator(text)?;
    let items: Vec<&str> = text
        .split(separator)
        .filter(|item| !item.is_empty())
        .collect();
    let is_prose = items
        .iter()
        .any(|item| item.starts_with(['_', '+', '-']) || item.starts_with("%20"));
    (items.len() > 1 && !is_prose).then_some((items, separator))
}

/// Returns all the items that a URL gives for a key, and their separator, if there are several.
fn under_key<'a>(url: Url<'a>, key: &str) -> Option<(Vec<&'a str>, &'static str)> {
    let mut values = url
        .parameters()
        .filter(|&(name, _)| name == key)
        .map(|(_, value)| value);
    let first = values.next()?;
    match values.next() {
        Some(second) => Some(([first, second].into_iter().chain(values).collect(), "&")),
        None if is_grouped(first) => Some((first.split(['/', '-']).collect(), "/")),
        None => split(first).filter(|_| !hints::is_link(first)),
    }
}

fn in_path(url: Url<'_>) -> Option<FilterList<'_>> {
    if !has_separator(url.path) {
        return None;
    }
    let mut start = 0;
    url.path.split('/').find_map(|segment| {
        let before = &url.path[..start];
        start += segment.len() + 1;
        split(segment).map(|(items, separator)| FilterList {
            url,
            before,
            items,
            separator,
        })
    })
}

/// Returns the URL's section, or `/` if the list stands before the end of the section.
fn section<'a>(list: &FilterList<'a>) -> &'a str {
    let section = list.url.parent_section();
    if section.len() <= list.before.len() {
        section
    } else {
        "/"
    }
}

fn lists_of(url: Url<'_>) -> Vec<(ListPosition<'_>, FilterList<'_>)> {
    let mut lists: Vec<_> = in_path(url)
        .map(|list| (ListPosition::Path(section(&list)), list))
        .into_iter()
        .collect();
    let (mut seen, mut keys) = (Vec::new(), Vec::new());
    for (key, value) in url.parameters().take(MAX_PARAMETERS) {
        if (seen.contains(&key) || has_separator(value) || is_grouped(value))
            && !keys.contains(&key)
        {
            keys.push(key);
        }
        seen.push(key);
    }
    lists.extend(keys.into_iter().filter_map(|key| {
        let (items, separator) = under_key(url, key)?;
        Some((
            ListPosition::Key(key),
            FilterList {
                url,
                before: url.path,
                items,
                separator,
            },
        ))
    }));
    lists
}

pub(super) fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let positions = group_by_key(sample.pages().flat_map(|entry| lists_of(entry.url())));
    // Filters below many small sections, such as `/shoes/red,blue`, show only when taken together.
    let is_small = |(position, lists): &(ListPosition<'_>, Vec<FilterList<'_>>)| {
        matches!(position, ListPosition::Path(_)) && lists.len() < super::LARGE_SECTION
    };
    let (small, mut positions): (Vec<_>, Vec<_>) = positions.into_iter().partition(is_small);
    let (alone, pooled): (Vec<_>, Vec<_>) = small
        .into_iter()
        .partition(|(position, lists)| combines(sample, *position, lists));
    positions.push((
        ListPosition::Path(""),
        pooled.into_iter().flat_map(|(_, lists)| lists).collect(),
    ));
    positions.retain(|(position, lists)| combines(sample, *position, lists));
    let (in_keys, in_paths): (Vec<_>, Vec<_>) = positions
        .into_iter()
        .chain(alone)
        .partition(|(position, _)| matches!(position, ListPosition::Key(_)));
    let by_key = sample
        .first_places(in_keys.iter())
        .into_iter()
        .filter_map(|(position, lists)| match position {
            ListPosition::Key(key) => Some(key_candidate(sample, key, lists)),
            ListPosition::Path(_) => None,
        });
    let in_paths: Vec<FilterList<'_>> = in_paths.into_iter().flat_map(|(_, lists)| lists).collect();
    by_key
        .chain((!in_paths.is_empty()).then(|| path_candidate(sample, &in_paths)))
        .collect()
}

fn combines(sample: &HostSample<'_>, position: ListPosition<'_>, lists: &[FilterList<'_>]) -> bool {
    let distinct: Vec<&[&str]> = count_each(lists.iter().map(|list| list.items.as_slice()))
        .into_keys()
        .collect();
    if distinct.len() < MIN_COMBINATIONS || is_text(sample, position, lists) {
        return false;
    }
    let items = count_each(distinct.iter().copied().flatten().copied());
    let commonest_length = count_each(distinct.iter().map(|list| list.len()))
        .into_values()
        .max()
        .unwrap_or(0);
    let firsts = count_each(distinct.iter().map(|list| list[0]));
    let words_move = share_of(&distinct, |list| {
        list[1..]
            .iter()
            .any(|item| firsts.contains_key(item) && item.contains(char::is_alphabetic))
    });
    // A parameter that is appended again and again belongs to `trap.encoding`.
    let repeats_items = |list: &&[&str]| count_each(list.iter()).len() * 2 <= list.len();
    (share(commonest_length, distinct.len()) <= MAX_SAME_LENGTH_SHARE || words_move >= 0.5)
        && share_of(&distinct, |list| list.len() >= 3) >= LONG_SHARE
        && share(items.values().sum(), items.len()) >= REUSE
        && share_of(&distinct, |list| list.iter().all(|item| items[item] > 1)) >= NO_ID_SHARE
        && share_of(&distinct, repeats_items) < 0.5
}

/// Whether the lists are only text. `+` also stands for a space, so it joins filters only where the
/// key's name says so, or where the words are pages by themselves too, as tags are.
fn is_text(sample: &HostSample<'_>, position: ListPosition<'_>, lists: &[FilterList<'_>]) -> bool {
    let spaced = share_of(lists, |list| matches!(list.separator, "+" | "%2B")) >= 0.5;
    match position {
        ListPosition::Key(key) => match hints::role_of_name(key) {
            Some(ParameterRole::Filter) => false,
            None | Some(ParameterRole::Search) => spaced,
            Some(_) => true,
        },
        ListPosition::Path(_) => {
            let is_tag = |list: &FilterList<'_>| {
                let alone = format!("{}{}", list.before, list.items[0]);
                let is_title = list.items[0].starts_with(|c: char| c.is_ascii_uppercase())
                    || is_number(list.items[0]);
                !is_title
                    && sample
                        .find(&alone)
                        .or_else(|| sample.find(&format!("{alone}/")))
                        .is_some()
            };
            spaced && share_of(lists, is_tag) * sample.weight("/") < 0.25
        }
    }
}

fn evidence(location: &str, lists: &[FilterList<'_>]) -> String {
    let longest = lists.iter().map(|list| list.items.len()).max().unwrap_or(0);
    format!("{location} lists up to {longest} filters or options, and each selection is a new URL.")
}

fn key_candidate(sample: &HostSample<'_>, key: &str, lists: &[FilterList<'_>]) -> TrapCandidate {
    let paths = lists.iter().map(|list| list.url.path);
    let name = key.to_owned();
    let rule = move |url: Url<'_>| {
        url.query.contains(&name) && under_key(url, &name).is_some() && !url.is_asset()
    };
    let folder = disallow::common_folder(paths.clone());
    // One value alone may be a landing page or a search, so the separator is tried as well.
    let with_separators = |patterns: Vec<String>| {
        let ending = |separator| {
            if separator == "&" {
                format!("&{key}=")
            } else {
                String::from(separator)
            }
        };
        let endings: Vec<String> = by_frequency(lists.iter().map(|list| list.separator))
            .into_iter()
            .map(ending)
            .collect();
        patterns
            .iter()
            .flat_map(|start| {
                endings
                    .iter()
                    .map(move |ending| format!("{start}*{ending}"))
            })
            .collect()
    };
    let (anywhere, below) = (disallow::for_key("/", key), disallow::for_key(folder, key));
    let choices = [
        anywhere.clone(),
        below.clone(),
        with_separators(anywhere),
        with_separators(below),
    ];
    let description = TrapDescription {
        pattern: disallow::covering_pattern(paths),
        evidence: evidence(&format!("The parameter {}", words::shorten(key, 40)), lists),
        disallow: ProtectedUrls::of(sample, &rule).first_safe(choices),
        parameters: vec![key.into()],
    };
    TrapCandidate::new(description, rule)
}

fn path_candidate(sample: &HostSample<'_>, lists: &[FilterList<'_>]) -> TrapCandidate {
    let sections: foldhash::HashSet<String> =
        lists.iter().map(|list| section(list).into()).collect();
    let separators = by_frequency(lists.iter().map(|list| list.separator));
    let known = separators.clone();
    let rule = move |url: Url<'_>| {
        in_path(url).is_some_and(|list| {
            known.contains(&list.separator) && sections.contains(section(&list))
        }) && !url.is_asset()
    };
    let mut folders = by_frequency(lists.iter().map(|list| list.before));
    if folders.len() > MAX_FOLDERS {
        folders = vec![disallow::common_folder(folders)];
    }
    let protected = ProtectedUrls::of(sample, &rule);
    let literal = folders.iter().filter(|folder| is_literal(folder));
    let patterns = literal.flat_map(|folder| {
        separators
            .iter()
            .map(move |separator| format!("{folder}*{separator}"))
    });
    let description = TrapDescription {
        pattern: format!("{}*", folders.first().unwrap_or(&"/")),
        evidence: evidence("One segment of the path", lists),
        disallow: patterns
            .filter(|pattern| protected.are_allowed_by(pattern))
            .collect(),
        parameters: Vec::new(),
    };
    TrapCandidate::new(description, rule)
}
