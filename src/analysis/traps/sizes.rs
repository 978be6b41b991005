//! Response sizes as evidence of whether URLs lead to the same content.

use super::{HostSample, SampleEntry};
use crate::model::{Hit, Method, Status};
use crate::util::counting::share;

/// Tokens, dates and compression move the size of one page by a few percent.
const TOLERANCE: f64 = 0.04;
/// How widely the sizes of one and the same page may spread.
pub(in crate::analysis) const SAME_PAGE_SPREAD: f64 = TOLERANCE;
/// The share of sizes that must agree for a set to count as one page.
const AGREEMENT: f64 = 0.8;
/// Fewer URLs fetched twice than this cannot show whether sizes are steady.
pub(in crate::analysis) const MIN_REFETCHED: usize = 5;
/// A page's size is the median of this many answers at most.
pub(in crate::analysis) const SIZED_HITS: usize = 15;
/// A site whose pages vary has this many sizes that are clearly apart.
const MIN_SIZES: usize = 6;

pub(in crate::analysis) fn of<'a>(entries: impl Iterator<Item = &'a SampleEntry>) -> Vec<u64> {
    entries.filter_map(|entry| entry.size).collect()
}

/// The range in which all but the outlying sizes lie.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct SizeRange {
    low: f64,
    high: f64,
}

impl SizeRange {
    pub fn of(sizes: &mut [u64]) -> Option<Self> {
        const MIN_COUNT: usize = 5;
        sizes.sort_unstable();
        let outliers = sizes.len() / 10;
        (sizes.len() >= MIN_COUNT).then(|| Self {
            low: sizes[outliers] as f64,
            high: sizes[sizes.len() - 1 - outliers] as f64,
        })
    }

    /// The range's width as a share of its upper end.
    pub fn spread(self) -> f64 {
        1.0 - self.low / self.high
    }

    pub fn high(self) -> f64 {
        self.high
    }

    pub fn is_near(self, size: u64) -> bool {
        let margin = (self.high - self.low).max(self.high * TOLERANCE);
        (self.low - margin..=self.high + margin).contains(&(size as f64))
    }
}

/// Whether the sizes keep within `spread` on a site where others do not.
pub(in crate::analysis) fn are_uniform(
    sample: &HostSample<'_>,
    entries: &[&SampleEntry],
    spread: f64,
) -> bool {
    SizeRange::of(&mut of(entries.iter().copied())).is_some_and(|range| range.spread() <= spread)
        && vary_elsewhere(sample, entries.iter().copied())
}

/// Whether the pages other than `entries` differ in size. If they do not, equal sizes prove
/// nothing.
pub(in crate::analysis) fn vary_elsewhere<'a>(
    sample: &HostSample<'_>,
    entries: impl Iterator<Item = &'a SampleEntry>,
) -> bool {
    let own: foldhash::HashSet<_> = entries.map(std::ptr::from_ref).collect();
    let is_other =
        |entry: &&SampleEntry| entry.is_page && !own.contains(&std::ptr::from_ref(*entry));
    let mut sizes = of(sample.all.iter().filter(is_other));
    // Count distinct sizes, since another trap with pages of one size may be most of the site.
    sizes.sort_unstable();
    sizes.dedup_by(|size, kept| *size as f64 * (1.0 - 2.0 * TOLERANCE) <= *kept as f64);
    sizes.len() >= MIN_SIZES
}

pub(in crate::analysis) fn median(sizes: &mut [u64]) -> Option<u64> {
    (!sizes.is_empty()).then(|| *sizes.select_nth_unstable(sizes.len() / 2).1)
}

/// The share of `sizes` that lie in their densest cluster.
pub(in crate::analysis) fn clustering(sizes: &mut [u64]) -> f64 {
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

pub(in crate::analysis) fn are_alike(sizes: &mut [u64]) -> bool {
    clustering(sizes) >= AGREEMENT
}

/// Whether a site's sizes follow its content: one URL keeps its size, and URLs differ.
/// Behind a page shell, or with much that changes from one request to the next, they do not.
pub(in crate::analysis) fn are_reliable(entries: &[SampleEntry]) -> bool {
    let refetched = || {
        entries
            .iter()
            .filter(|entry| entry.is_page && entry.has_steady_size.is_some())
    };
    let has_steady_size = refetched()
        .filter(|entry| entry.has_steady_size == Some(true))
        .count();
    let mut sizes: Vec<u64> = refetched().filter_map(|entry| entry.size).collect();
    sizes.len() >= MIN_REFETCHED
        && share(has_steady_size, sizes.len()) >= AGREEMENT
        && !are_alike(&mut sizes)
}

/// Whether the answer held a whole page or file.
pub(super) fn is_complete_answer(hit: &Hit) -> bool {
    hit.status == Status::OK && hit.method == Method::Get && hit.bytes > 0
}

/// The sizes of the answers that held a whole page or file.
pub(in crate::analysis) fn of_complete_answers(hits: &[Hit]) -> impl Iterator<Item = u64> + Clone {
    let complete = hits.iter().filter(|hit| is_complete_answer(hit));
    complete.map(|hit| hit.bytes)
}
