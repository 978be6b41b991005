//! What the titles of many findings share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The name with the most hits in all, and that sum. A tie goes to the lesser name.
pub(in crate::analysis) fn busiest<'a>(
    counts: impl IntoIterator<Item = (&'a str, u64)>,
) -> (&'a str, u64) {
    let mut sums = BTreeMap::new();
    for (name, hits) in counts {
        *sums.entry(name).or_default() += hits;
    }
    let most = sums.into_iter().min_by_key(|(_, hits)| Reverse(*hits));
    most.unwrap_or_default()
}

/// ` on example.com`, or nothing where the log names no host.
pub(in crate::analysis) fn on_host(host: Option<&str>) -> String {
    host.map(|name| format!(" on {name}")).unwrap_or_default()
}
