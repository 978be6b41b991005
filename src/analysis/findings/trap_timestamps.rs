//! The time of day in links to pages, which makes each of them new whenever it is seen.

use chrono::NaiveDateTime;
use constcat::concat;

use super::{Check, Detector};
use crate::analysis::traps::{
    BasePages, HostSample, MANY_PAGES, MinTrapSize, ParameterRole, ParameterScope, SHARE_OF_CRAWL,
    SampleEntry, TRAP_SEVERITY, TrapCandidate, TrapDetector, TrapSearch, UrlParameter, hints,
    parameter_candidate, variants_per_page,
};
use crate::model::Status;
use crate::model::url::{self, is_number, is_token};
use crate::report::FindingKind;
use crate::util::counting::share_of;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.timestamps",
        summary: "Timestamps in links",
        when: concat!(
            "A parameter of pages has 25 or more values that follow the clock. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "A link that holds the time is new whenever it is seen, so crawlers keep refetching the same pages.",
        fix: "Leave the time out of links to pages, and control caching with headers instead.",
        misses: Some("Timestamps on the endpoints that scripts call."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in timestamped URLs",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// A version number changes only at deploys, and so has fewer values.
const MIN_TIMES: usize = 25;
/// How long a link may wait in a crawler's queue, in seconds.
const MAX_QUEUE_SECONDS: u64 = 3 * 24 * 3600;
/// The share of the values that must be close to the time of their first hit.
const MIN_RECENT_SHARE: f64 = 0.6;
/// If the times are older, a typical page must have this many other values. A date of publication
/// has none.
const MIN_VARIANTS: f64 = 1.0;

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let keys = sample
        .keys
        .iter()
        .filter(|key| follows_the_clock(sample, key));
    let evidence = |names: &str| {
        format!("The value of {names} follows the clock, so the same pages never stop being new.")
    };
    Vec::from_iter(parameter_candidate(
        sample,
        keys,
        ParameterScope::AnyPath,
        |value| seconds(value).is_some(),
        evidence,
    ))
}

/// Reads seconds since 1970 or fractions of them, `20260302101500` and `2026-03-02T10:15:00`.
fn seconds(value: &str) -> Option<u64> {
    if value.len() < 10 || !value.starts_with(['1', '2']) {
        return None;
    }
    let whole = value.split('.').next()?;
    if matches!(whole.len(), 10 | 13 | 16 | 19) && is_number(whole) {
        return whole[..10].parse().ok();
    }
    let digits: String = url::decode(value)
        .chars()
        .filter(char::is_ascii_digit)
        .take(14)
        .collect();
    let time = NaiveDateTime::parse_from_str(&digits, "%Y%m%d%H%M%S").ok()?;
    time.and_utc().timestamp().try_into().ok()
}

fn follows_the_clock(sample: &HostSample<'_>, key: &UrlParameter<'_>) -> bool {
    if key.values.len() < MIN_TIMES
        || matches!(
            key.hint,
            Some(ParameterRole::Identity | ParameterRole::Signature)
        )
        || !key.mostly(|value| seconds(value).is_some())
    {
        return false;
    }
    let is_signed = |entry: &SampleEntry| {
        hints::is_file(entry)
            || entry
                .url()
                .parameters()
                .any(|(name, value)| name != key.name && is_token(value))
    };
    // A crawler that renders a page runs its scripts, and needs what those fetch.
    let is_for_scripts =
        |entry: &SampleEntry| entry.url().is_service() || !entry.url().is_document();
    if share_of(key.examples(), |entry| {
        is_signed(entry) || is_for_scripts(entry)
    }) >= 0.5
    {
        return false;
    }
    let is_recent = |&(value, entry): &(&str, &SampleEntry)| {
        seconds(value)
            .is_some_and(|time| time.abs_diff(entry.first_hit.0.into()) <= MAX_QUEUE_SECONDS)
    };
    if share_of(&key.uses, is_recent) >= MIN_RECENT_SHARE {
        return true;
    }
    // Long ids and the cursors of an archive look like times too, but stay on a few paths.
    let pages = BasePages::without(key.name, key.entries());
    let same_content = pages.same_content(sample);
    let each = pages
        .0
        .iter()
        .flat_map(|(page, entries)| entries.iter().map(move |_| page));
    key.mostly(hints::is_unix_time)
        && same_content != Some(false)
        && variants_per_page(sample, each) >= MIN_VARIANTS
        && (key.hint == Some(ParameterRole::Tracking)
            || same_content == Some(true)
            || key.paths() >= MANY_PAGES)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((0..60).map(|n| Line::googlebot(format!("/news?t={}", 1_772_445_600 + n))))
}
