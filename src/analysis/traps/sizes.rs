//! Response sizes as evidence of whether URLs lead to the same content.

use super::keys::share;
use super::sample::Entry;

/// Tokens, dates and compression move the size of one page by a few percent.
const TOLERANCE: f64 = 0.04;
/// The share of sizes that must agree for a set to count as one page.
const AGREEMENT: f64 = 0.8;
/// Fewer URLs fetched twice than this cannot show whether sizes are steady.
const FEWEST_REFETCHED: usize = 5;

pub(super) fn median(sizes: &mut [u64]) -> Option<u64> {
    (!sizes.is_empty()).then(|| *sizes.select_nth_unstable(sizes.len() / 2).1)
}

/// The share of `sizes` that lie in their densest cluster.
pub(super) fn clustering(sizes: &mut [u64]) -> f64 {
    sizes.sort_unstable();
    let (mut start, mut most) = (0, 0);
    for (end, &size) in sizes.iter().enumerate() {
        while (sizes[start] as f64) < size as f64 * (1.0 - 2.0 * TOLERANCE) {
            start += 1;
        }
        most = most.max(end + 1 - start);
    }
    share(most, sizes.len())
}

pub(super) fn are_alike(sizes: &mut [u64]) -> bool {
    clustering(sizes) >= AGREEMENT
}

/// Whether a site's sizes follow its content: one URL keeps its size, and URLs differ.
/// Behind a page shell, or with much that changes from one request to the next, they do not.
pub(super) fn tell(entries: &[Entry]) -> bool {
    let refetched = || {
        entries
            .iter()
            .filter(|entry| entry.is_page && entry.steady.is_some())
    };
    let steady = refetched()
        .filter(|entry| entry.steady == Some(true))
        .count();
    let mut sizes: Vec<u64> = refetched().filter_map(|entry| entry.size).collect();
    sizes.len() >= FEWEST_REFETCHED
        && share(steady, sizes.len()) >= AGREEMENT
        && !are_alike(&mut sizes)
}
