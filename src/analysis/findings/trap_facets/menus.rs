//! Whether unnamed words in URLs behave like the values of filter menus.

use foldhash::{HashMap, HashSet};

use crate::util::counting::{by_frequency, count_each, share_of};

/// This many of the most common words are compared pair by pair.
const COMMONEST: usize = 24;
/// Words past this many in one URL are ignored.
const MAX_WORDS: usize = 16;

/// How often each word comes before each other one.
fn precedence<'a>(chosen: &[Vec<&'a str>]) -> HashMap<(&'a str, &'a str), usize> {
    count_each(chosen.iter().flat_map(|words| {
        let words = &words[..words.len().min(MAX_WORDS)];
        (0..words.len()).flat_map(move |index| {
            words[index + 1..]
                .iter()
                .map(move |&second| (words[index], second))
        })
    }))
}

/// Whether words behave as values of several menus: either the menus have an order, or the values
/// of one menu exclude each other. Folders that happen to share names do neither.
pub(super) fn are_menus(chosen: &[Vec<&str>]) -> bool {
    const ORDERED_SHARE: f64 = 0.95;

    let before = precedence(chosen);
    let count = |a, b| before.get(&(a, b)).copied().unwrap_or(0);
    let repeated: Vec<_> = before
        .keys()
        .filter(|&&(a, b)| count(a, b) + count(b, a) > 1)
        .collect();
    // In a tree that is mounted at two depths, every word changes its depth too. But there, two
    // words that are neighbours in one path are never apart in another.
    let adjacent: HashSet<_> = chosen
        .iter()
        .flat_map(|words| words.windows(2))
        .map(|pair| (pair[0], pair[1]))
        .collect();
    let apart = chosen.iter().flat_map(|words| words.windows(3));
    let skips = share_of(apart, |three| adjacent.contains(&(three[0], three[2]))) >= 0.2;
    let lasts: HashSet<_> = chosen.iter().filter_map(|words| words.last()).collect();
    let stops_anywhere = share_of(chosen.iter().filter(|words| words.len() > 1), |words| {
        lasts.contains(&words[0])
    }) >= 0.5;
    if repeated.len() >= COMMONEST
        && share_of(&repeated, |&&(a, b)| count(b, a) == 0) >= ORDERED_SHARE
    {
        return skips || stops_anywhere;
    }
    exclude_each_other(chosen)
}

/// Whether some common words never occur together, though most do.
pub(super) fn exclude_each_other(chosen: &[Vec<&str>]) -> bool {
    const EXCLUSIVE_SHARE: f64 = 0.08;
    /// A pair's absence means something only where the typical pair is this common.
    const TYPICAL_PAIR: usize = 4;

    let before = precedence(chosen);
    let count = |a, b| before.get(&(a, b)).copied().unwrap_or(0);
    let mut commonest = by_frequency(chosen.iter().flatten().copied());
    commonest.truncate(COMMONEST);
    let pairs = commonest
        .iter()
        .enumerate()
        .flat_map(|(index, &a)| commonest[..index].iter().map(move |&b| (a, b)));
    let mut together: Vec<usize> = pairs.map(|(a, b)| count(a, b) + count(b, a)).collect();
    together.sort_unstable();
    together
        .get(together.len() / 2)
        .is_some_and(|&typical| typical >= TYPICAL_PAIR)
        && share_of(&together, |&count| count == 0) >= EXCLUSIVE_SHARE
}

/// Whether the words can be sorted into a few menus, with each list taking from the menus in order.
/// This shows even in a crawl too small for most pairs of words to have occurred together.
pub(super) fn fall_into_menus(lists: &[Vec<&str>]) -> bool {
    const MAX_MENUS: usize = 12;
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    if !(4..=MAX_MENUS).contains(&longest) {
        return false;
    }
    let steps: HashSet<&[&str]> = lists.iter().flat_map(|list| list.windows(2)).collect();
    // Each round keeps the words that end a chain one word longer.
    let mut ends: HashSet<&str> = lists.iter().flatten().copied().collect();
    // No list need use every menu.
    for _ in 0..MAX_MENUS.min(2 * longest) {
        let onward = steps.iter().filter(|step| ends.contains(step[0]));
        ends = onward.map(|step| step[1]).collect();
    }
    ends.is_empty()
}
