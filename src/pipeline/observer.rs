//! How a run tells its caller what is happening. The library itself prints nothing.

use std::collections::HashSet;
use std::fmt::Debug;
use std::path::Path;

use crate::input::Progress;
use crate::scan::{FileSummary, InputSummary};
use crate::util::words::count;

/// How many rejected lines are quoted in warnings.
pub(super) const REJECTIONS_SHOWN: usize = 3;

pub(crate) trait Observer: Debug + Sync {
    /// Logs are about to be read: this many bytes, unless a pipe is among them. The callback is
    /// dropped when the reading ends.
    fn start_reading(&self, _bytes: Option<u64>) -> Option<Progress> {
        None
    }

    /// This many pages are about to be checked. The callback is told of each.
    fn start_checking(&self, _pages: u64) -> Option<Progress> {
        None
    }

    /// Another process holds this store's lock.
    fn waiting_for_store(&self, _root: &Path) {}

    /// Something was not read or not counted as the user may expect.
    fn warn(&self, _message: &str) {}

    /// The run went on without a file that it could not read.
    fn missed_file(&self, _message: &str) {}

    /// A remark for which the result has no place.
    fn note(&self, _message: &str) {}
}

/// The observer of library calls.
#[derive(Debug)]
pub(super) struct SilentObserver;

impl Observer for SilentObserver {}

/// Warns of what a scan could not read or count.
pub(super) fn warn_of_losses(observer: &dyn Observer, input: &InputSummary) {
    let missed = input.files.iter().filter(|file| file.is_unreadable);
    let missed = HashSet::<_>::from_iter(missed.filter_map(damage_warning));
    for warning in loss_warnings(input) {
        if missed.contains(&warning) {
            observer.missed_file(&warning);
        } else {
            observer.warn(&warning);
        }
    }
}

fn damage_warning(file: &FileSummary) -> Option<String> {
    let (name, damage) = (&file.name, file.damage.as_ref()?);
    Some(if file.is_unreadable {
        format!("cannot read {name}: {damage}; the rest is counted")
    } else {
        format!("{name} is cut short or damaged ({damage}); the lines before that are counted")
    })
}

pub(super) fn loss_warnings(input: &InputSummary) -> Vec<String> {
    let mut warnings = Vec::new();
    if input.statuses.is_empty() && input.sum(|file| file.lines.filtered) > 0 {
        warnings.push("every request is outside the period or the filters".into());
    }
    warnings.extend(input.site_warning.clone());
    warnings.extend(input.source_notes.warnings.iter().cloned());
    warnings.extend(input.files.iter().filter_map(damage_warning));
    let files = input.files.iter();
    let rejections = files.flat_map(|file| file.lines.rejections.iter().map(move |it| (file, it)));
    for (file, line) in rejections.take(REJECTIONS_SHOWN) {
        warnings.push(format!(
            "{}:{}: {}\n  {}",
            file.name, line.line, line.reason, line.excerpt
        ));
    }
    let rejected = input.sum(|file| file.lines.rejected);
    if rejected > REJECTIONS_SHOWN as u64 {
        warnings.push(format!("{} rejected in all", count(rejected, "line")));
    }
    warnings
}
