//! Comparing URLs with the pages that they would be without a parameter.

use super::{HostSample, SampleEntry, sizes};
use crate::model::url::Url;
use crate::util::counting::{count_each, group_by_key, share, share_of};

/// Returns the URL without the parameters whose keys pass `dropped`.
pub(in crate::analysis) fn without_parameters(
    url: Url<'_>,
    dropped: impl Fn(&str) -> bool,
) -> String {
    let mut bare = url.path.to_owned();
    let is_kept = |pair: &&str| !dropped(pair.split('=').next().unwrap_or(pair));
    for (index, pair) in url.query.split(['&', ';']).filter(is_kept).enumerate() {
        bare.extend([if index == 0 { "?" } else { "&" }, pair]);
    }
    bare
}

/// Sampled URLs grouped by their base page, which is the URL without one parameter.
pub(in crate::analysis) struct BasePages<'a>(pub Vec<(String, Vec<&'a SampleEntry>)>);

impl<'a> BasePages<'a> {
    pub fn without(name: &str, entries: impl Iterator<Item = &'a SampleEntry>) -> Self {
        Self(group_by_key(entries.map(|entry| {
            (without_parameters(entry.url(), |key| key == name), entry)
        })))
    }

    /// Whether most pages keep their size from one value to the next. `None` if sizes are no
    /// evidence.
    pub fn same_content(&self, sample: &HostSample<'_>) -> Option<bool> {
        let sized = self
            .0
            .iter()
            .map(|(_, entries)| sizes::of(entries.iter().copied()));
        let alike: Vec<bool> = sized
            .filter(|sizes| sizes.len() > 1)
            .map(|mut sizes| sizes::are_alike(&mut sizes))
            .collect();
        (sample.sizes_are_reliable && !alike.is_empty())
            .then(|| share_of(alike, |alike| alike) >= 0.5)
    }

    /// The estimated share of the base pages that were also served without the parameter.
    pub fn bare_share(&self, sample: &HostSample<'_>) -> f64 {
        let served = self
            .0
            .iter()
            .filter(|(page, _)| sample.served(page).is_some());
        served.map(|(page, _)| sample.weight(page)).sum::<f64>() / self.0.len().max(1) as f64
    }
}

/// Estimates how many other URLs in the whole log share a typical URL's page. `groups` gives the
/// page of each sampled URL.
pub(in crate::analysis) fn variants_per_page<T: std::hash::Hash + Eq>(
    sample: &HostSample<'_>,
    groups: impl Iterator<Item = T>,
) -> f64 {
    let counts = count_each(groups);
    let pairs = counts.values().map(|count| count * (count - 1)).sum();
    share(pairs, counts.values().sum()) * sample.weight("?")
}
