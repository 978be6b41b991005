//! Whether a layout that was found from varied lines should replace what a file's first lines gave.
//!
//! The varied lines may be from after a change of layout, so it has to suit the first lines too.

use super::lines::{SAMPLE_LINES, Sample};
use super::reading::Reading;
use crate::parse::LogLayout;

/// Whether `second` gets more out of the `varied` lines than `first` does, and no less out of the file's `start`.
pub(in crate::parse) fn is_improvement(
    second: &LogLayout<'_>,
    first: &LogLayout<'_>,
    start: &[u8],
    varied: &[u8],
) -> bool {
    // A warning may be settled, or one may be due where the first lines showed nothing to doubt.
    let changes_doubts = second.inference.doubts.len() != first.inference.doubts.len();
    let finds_optional_fields = second.optional_fields.count > first.optional_fields.count;
    let [new, old] = [second, first].map(|layout| reading(layout, varied));
    let finds_more = new.essentials() > old.essentials()
        || new.gains_extra_over(&old)
        || new.public_clients > old.public_clients;
    let keeps_start = || {
        let [new, old] = [second, first].map(|layout| reading(layout, start));
        50 * new.count_losses(&old) <= old.count()
            && !new.loses_extras_of(&old)
            && new.misplaced <= old.misplaced
    };
    (finds_more || changes_doubts || finds_optional_fields)
        && !new.loses_extras_of(&old)
        && keeps_start()
}

/// Whether `layout` finds a request in nine of ten lines at a file's `start`.
pub(in crate::parse) fn reads_start(layout: &LogLayout<'_>, start: &[u8]) -> bool {
    let lines = Sample::first(start).0;
    10 * Reading::of(layout, &lines).count() >= 9 * lines.len()
}

fn reading<'f>(layout: &LogLayout<'f>, text: &[u8]) -> Reading<'f> {
    Reading::of(layout, &Sample::of(text, SAMPLE_LINES).0)
}
