//! Counting and grouping items.

use std::hash::Hash;

use foldhash::HashMap;

/// Returns `part / whole`, or zero if `whole` is zero.
pub(crate) fn share(part: usize, whole: usize) -> f64 {
    if whole == 0 {
        0.0
    } else {
        part as f64 / whole as f64
    }
}

/// The share of `items` that pass `test`.
pub(crate) fn share_of<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> bool,
) -> f64 {
    let (passed, all) = items.into_iter().fold((0, 0), |(passed, all), item| {
        (passed + usize::from(test(item)), all + 1)
    });
    share(passed, all)
}

pub(crate) fn count_each<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::default();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

/// Returns the distinct items, the most frequent first. A tie goes to the lesser item.
pub(crate) fn by_frequency<T: Hash + Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut counts: Vec<_> = count_each(items).into_iter().collect();
    counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    counts.into_iter().map(|(item, _)| item).collect()
}

/// Groups the values by key, and sorts the groups by key.
pub(crate) fn group_by_key<K: Hash + Ord, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut groups = HashMap::<K, Vec<V>>::default();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    groups
}
