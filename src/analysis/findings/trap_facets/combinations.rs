//! Telling filters from other named values, whether they stand in the query or in the path.

use foldhash::{HashMap, HashSet};

use super::MIN_COMBINATIONS;
use crate::analysis::findings::waste_sort;
use crate::analysis::traps::{ParameterRole, RoutingKeys, SampleEntry, UrlParameter, hints};
use crate::model::url::{is_number, is_token};
use crate::util::counting::{by_frequency, count_each, group_by_key, share, share_of};

/// A filter's values are each used at least this often, on average.
const REUSE: f64 = 2.5;
const MIN_USES: usize = 5;
/// A menu offers no more values than this. Keys with more may still be filters, if optional.
const MAX_MENU_VALUES: usize = 60;
/// A key in more of the URLs than this share is required, and so is no optional filter.
pub(super) const REQUIRED_KEY_SHARE: f64 = 0.97;
/// Two keys belong together if this many URLs have both.
const MIN_URLS_TOGETHER: usize = 3;
/// The share of URLs that must have three filters at once, where that is the evidence.
const DEEP_SHARE: f64 = 0.15;
/// The share of its URLs in which a pair of keys must be in its rarer order to count as reordered.
const REORDERED_SHARE: f64 = 0.15;
/// How many combinations one listing needs, if many URLs have three optional filters at once.
const MIN_PER_LISTING_IF_DEEP: usize = 3;
/// The same with weaker evidence. It is higher because products have a few variants too.
const MIN_PER_LISTING: usize = 25;
/// The same where named filters only come in pairs. No product has this many variants.
const MIN_PER_LISTING_IF_PAIRS: usize = 150;
/// How far combinations must outnumber values. Where one key determines the rest, they do not.
const MULTIPLICATION: f64 = 1.5;
/// The same if two keys have a filter's name. A large shop has hundreds of sizes and colours.
const MULTIPLICATION_IF_NAMED: f64 = 1.0;
/// Keys are numbered by the bits of a word.
const MAX_KEYS: usize = 64;

/// A URL split into its fixed part and its named values.
pub(super) struct SplitUrl<'a> {
    pub entry: &'a SampleEntry,
    pub base: Vec<&'a str>,
    pub pairs: Vec<(&'a str, &'a str)>,
}

/// Keys that combine, the most used first, and the paths on which they do.
pub(super) struct FilterSet<'a> {
    pub keys: Vec<&'a str>,
    pub paths: Vec<&'a str>,
    /// Keys for order and layout, which multiply the same listings further.
    pub presentation_keys: Vec<&'a str>,
}

struct FilterKey<'a> {
    name: &'a str,
    /// Its name is a filter's.
    is_named: bool,
    /// It is named, or it has a few values that are not numbers.
    is_menu: bool,
    /// It has no more values than a menu offers.
    is_small: bool,
}

impl<'a> FilterKey<'a> {
    fn of(key: &UrlParameter<'a>) -> Self {
        let is_small = key.values.len() <= MAX_MENU_VALUES;
        let is_named = key.hint == Some(ParameterRole::Filter);
        let is_menu = is_named || (is_small && key.values.len() > 1 && !key.is_numeric());
        Self {
            name: key.name,
            is_named,
            is_menu,
            is_small,
        }
    }
}

/// A URL that has two filters or more.
struct FilterSelection<'a> {
    path: &'a str,
    /// The parts of the URL that say which listing this is.
    base: Vec<&'a str>,
    /// Each filter's number and value, in the order of the URL.
    values: Vec<(usize, &'a str)>,
    /// A bit for each filter's number.
    keys: u64,
}

fn is_range(value: &str) -> bool {
    value
        .split_once(['-', '_', ':', ','])
        .is_some_and(|(low, high)| is_number(low) && (high.is_empty() || is_number(high)))
}

/// Whether the values run 1, 2, 3 and on, further than any menu does.
fn counts_pages(key: &UrlParameter<'_>) -> bool {
    let is_used = |number: usize| key.values.contains_key(number.to_string().as_str());
    key.values.len() > MAX_MENU_VALUES && share_of(1..=MAX_MENU_VALUES, is_used) >= 0.8
}

fn is_filter(key: &UrlParameter<'_>) -> bool {
    key.uses.len() >= MIN_USES
        && match key.hint {
            Some(ParameterRole::Filter) => true,
            None if counts_pages(key) => false,
            None => (key.reuse() >= REUSE && !key.mostly(is_token)) || key.mostly(is_range),
            Some(_) => false,
        }
}

/// Whether a key that is no filter says which listing is meant, rather than how to show it.
fn names_the_listing(key: &UrlParameter<'_>) -> bool {
    !matches!(
        key.hint,
        Some(
            ParameterRole::Page
                | ParameterRole::Presentation
                | ParameterRole::Tracking
                | ParameterRole::Session
        )
    )
}

/// `routes` is `None` if the named values stand in the path.
pub(super) fn filter_sets<'a>(
    urls: &[SplitUrl<'a>],
    routes: Option<&RoutingKeys<'_>>,
) -> Vec<FilterSet<'a>> {
    if urls.len() < MIN_COMBINATIONS {
        return Vec::new();
    }
    let keys = UrlParameter::gather(urls.iter().flat_map(|url| {
        url.pairs
            .iter()
            .map(|&(name, value)| (name, (value, url.entry)))
    }));
    let is_route = |name| routes.is_some_and(|routes| routes.contains(name));
    let (mut filters, others): (Vec<_>, Vec<_>) = keys
        .iter()
        .partition(|key| is_filter(key) && !is_route(key.name));
    let listing_keys: HashSet<&str> = others
        .iter()
        .filter(|key| names_the_listing(key))
        .map(|key| key.name)
        .collect();
    filters.sort_by_key(|key| std::cmp::Reverse(key.uses.len()));
    let filters: Vec<FilterKey<'a>> = filters
        .into_iter()
        .take(MAX_KEYS)
        .map(FilterKey::of)
        .collect();
    let selections = filter_selections(urls, &filters, &listing_keys);
    let clusters = clusters(&KeyPairCounts::of(selections.iter()));
    let in_cluster = |cluster: u64| {
        selections
            .iter()
            .filter(|selection| (selection.keys & cluster).count_ones() >= 2)
            .collect::<Vec<_>>()
    };
    let presentation_keys: Vec<&str> = others
        .iter()
        .filter(|key| key.hint == Some(ParameterRole::Presentation) && !is_route(key.name))
        .map(|key| key.name)
        .collect();
    let judged = clusters
        .into_iter()
        .filter_map(|cluster| judge_cluster(&in_cluster(cluster), &filters));
    // A few small menus in the query are sort orders and layouts, whatever they are called.
    let is_finite = |names: &[&str]| {
        let set = Vec::from_iter(keys.iter().filter(|key| names.contains(&key.name)));
        routes.is_some() && waste_sort::are_finite(&set)
    };
    judged
        .filter(|(names, _)| !is_finite(names))
        .map(|(keys, paths)| FilterSet {
            keys,
            paths,
            presentation_keys: presentation_keys.clone(),
        })
        .collect()
}

/// Returns the URLs that have two of `filters` or more. Values of `listing_keys` join their bases.
fn filter_selections<'a>(
    urls: &[SplitUrl<'a>],
    filters: &[FilterKey<'a>],
    listing_keys: &HashSet<&str>,
) -> Vec<FilterSelection<'a>> {
    let numbers: HashMap<&str, usize> = filters
        .iter()
        .enumerate()
        .map(|(number, key)| (key.name, number))
        .collect();
    let selection = |url: &SplitUrl<'a>| {
        let mut selection = FilterSelection {
            path: url.entry.url().path,
            base: url.base.clone(),
            values: Vec::new(),
            keys: 0,
        };
        for &(name, value) in url.pairs.iter().filter(|(_, value)| !value.is_empty()) {
            if let Some(&number) = numbers.get(name) {
                selection.values.push((number, value));
                selection.keys |= 1 << number;
            } else if listing_keys.contains(name) {
                selection.base.push(value);
            }
        }
        (selection.keys.count_ones() >= 2).then_some(selection)
    };
    urls.iter().filter_map(selection).collect()
}

fn bits(set: u64) -> impl Iterator<Item = usize> {
    (0..MAX_KEYS).filter(move |bit| set >> bit & 1 == 1)
}

fn set_of(numbers: impl Iterator<Item = usize>) -> u64 {
    numbers.fold(0, |set, number| set | 1 << number)
}

/// How often each key comes before each other one.
struct KeyPairCounts(Vec<[usize; MAX_KEYS]>);

impl KeyPairCounts {
    fn of<'a>(selections: impl Iterator<Item = &'a FilterSelection<'a>>) -> Self {
        let mut before = vec![[0; MAX_KEYS]; MAX_KEYS];
        for selection in selections {
            for (index, &(first, _)) in selection.values.iter().enumerate() {
                selection.values[index + 1..]
                    .iter()
                    .for_each(|&(second, _)| before[first][second] += 1);
            }
        }
        Self(before)
    }

    fn together(&self, a: usize, b: usize) -> usize {
        self.0[a][b] + self.0[b][a]
    }

    fn partners(&self, key: usize) -> u64 {
        set_of(
            (0..MAX_KEYS)
                .filter(|&other| other != key && self.together(key, other) >= MIN_URLS_TOGETHER),
        )
    }

    /// Whether three of `keys` all occur with each other. A page number occurs with each filter,
    /// but that alone makes no such three.
    fn has_triangle(&self, keys: u64) -> bool {
        bits(keys).any(|a| {
            bits(self.partners(a) & keys).any(|b| self.partners(a) & self.partners(b) & keys != 0)
        })
    }

    fn is_reordered(&self, a: usize, b: usize) -> bool {
        let rarer = self.0[a][b].min(self.0[b][a]);
        a != b && rarer >= MIN_USES && share(rarer, self.together(a, b)) >= REORDERED_SHARE
    }
}

/// Sets of keys that are linked by occurring together.
fn clusters(pairs: &KeyPairCounts) -> Vec<u64> {
    let mut clusters: Vec<u64> = Vec::new();
    for key in (0..MAX_KEYS).filter(|&key| pairs.partners(key) != 0) {
        let linked = pairs.partners(key) | 1 << key;
        let merged = clusters
            .extract_if(.., |cluster| *cluster & linked != 0)
            .fold(linked, |all, cluster| all | cluster);
        clusters.push(merged);
    }
    clusters
}

/// The keys and paths of a cluster, if it is one of filters.
fn judge_cluster<'a>(
    selections: &[&FilterSelection<'a>],
    filters: &[FilterKey<'a>],
) -> Option<(Vec<&'a str>, Vec<&'a str>)> {
    let uses = count_each(selections.iter().flat_map(|selection| bits(selection.keys)));
    let all = set_of(uses.keys().copied());
    let optional =
        set_of(bits(all).filter(|key| share(uses[key], selections.len()) < REQUIRED_KEY_SHARE));
    let menus = set_of(bits(all).filter(|&key| filters[key].is_menu));
    let small = set_of(bits(all).filter(|&key| filters[key].is_small));
    let pairs = KeyPairCounts::of(selections.iter().copied());
    let deep = |keys: u64| {
        share_of(selections, |selection| {
            (selection.keys & keys).count_ones() >= 3
        }) >= DEEP_SHARE
    };
    let free = pairs.has_triangle(optional) && !is_hierarchy(selections, optional);
    let reordered = bits(menus).any(|a| bits(small | menus).any(|b| pairs.is_reordered(a, b)));

    let named = bits(all).filter(|&key| filters[key].is_named).count();
    // A script needs keys to say which page is meant, and nothing here tells them from filters.
    if optional == 0
        && named == 0
        && share_of(selections, |it| hints::names_no_listing(it.path)) >= 0.5
    {
        return None;
    }
    let (keys, min_per_listing) = if free && deep(optional) {
        (optional, MIN_PER_LISTING_IF_DEEP)
    } else if free && optional & menus != 0 {
        (optional, MIN_PER_LISTING)
    } else if deep(menus) || reordered {
        (menus | small, MIN_PER_LISTING)
    } else if named >= 2 {
        (menus | optional, MIN_PER_LISTING_IF_PAIRS)
    } else {
        return None;
    };
    let multiplication = if named >= 2 {
        MULTIPLICATION_IF_NAMED
    } else {
        MULTIPLICATION
    };
    let (keys, paths) = trapped_listings(selections, keys, min_per_listing, multiplication)?;
    Some((bits(keys).map(|key| filters[key].name).collect(), paths))
}

/// Whether each key comes only with all the more common ones, as year, month and day do.
fn is_hierarchy(selections: &[&FilterSelection<'_>], keys: u64) -> bool {
    let order = by_frequency(
        selections
            .iter()
            .flat_map(|selection| bits(selection.keys & keys)),
    );
    let is_prefix = |set: u64| set == set_of(order.iter().copied().take(set.count_ones() as usize));
    share_of(selections, |selection| is_prefix(selection.keys & keys)) >= REQUIRED_KEY_SHARE
}

/// Finds the listings that have `min_per_listing` combinations of `keys`. If those outnumber the
/// values by `multiplication`, returns the keys that combine there, and the listings' paths.
fn trapped_listings<'a>(
    selections: &[&FilterSelection<'a>],
    keys: u64,
    min_per_listing: usize,
    multiplication: f64,
) -> Option<(u64, Vec<&'a str>)> {
    let listings = group_by_key(selections.iter().map(|selection| {
        let (mut chosen, fixed): (Vec<_>, Vec<_>) = selection
            .values
            .iter()
            .copied()
            .partition(|(key, _)| keys >> key & 1 == 1);
        chosen.sort_unstable();
        ((&selection.base, fixed), (chosen, selection.path))
    }));
    let (mut paths, mut values, mut combinations) =
        (Vec::new(), HashSet::<&(usize, &str)>::default(), 0);
    let mut uses = [0; MAX_KEYS];
    for (_, urls) in &listings {
        let distinct: HashSet<_> = urls.iter().map(|(chosen, _)| chosen).collect();
        if distinct.len() >= min_per_listing {
            combinations += distinct.len();
            (distinct.iter().copied().flatten()).for_each(|&(key, _)| uses[key] += 1);
            // The ranges of a price slider are all different, but they are not ids.
            values.extend(
                distinct
                    .into_iter()
                    .flatten()
                    .filter(|(_, value)| !is_range(value)),
            );
            paths.extend(urls.iter().map(|&(_, path)| path));
        }
    }
    // The others stand on other pages, where they may be ids.
    let combined = set_of(bits(keys).filter(|&key| uses[key] >= MIN_URLS_TOGETHER));
    (combinations >= MIN_COMBINATIONS && share(combinations, values.len().max(1)) >= multiplication)
        .then_some((combined, paths))
}
