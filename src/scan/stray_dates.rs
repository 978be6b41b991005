//! Tells the period of the logs from the odd date that a wrong clock has written.
//!
//! Only the number of requests on each day is used, and not their place in a file, so a store
//! gives the same period as the logs that went into it.

use std::ops::Range;

use super::FileSummary;
use super::days::{DayCount, DayCounts, LINES_KEPT};
use crate::model::time::{DAY, Span, Timestamp, Zone};
use crate::util::words;

/// More requests than this on a date that may be true are a real part of the log.
pub(crate) const MAX_STRAYS: u64 = 10;
/// The other requests must outnumber such strays this many times.
const MAJORITY: u64 = 5;
/// Less than a year, so that a wrong year is caught, and more than most pauses of a real site.
const MIN_DISTANCE: u32 = 300 * DAY;
/// The start of 2002. A clock that has lost its time starts again from 1970, 1980, 2000 or 2001.
const AFTER_CLOCK_RESETS: Timestamp = Timestamp(1_009_843_200);
/// A wrong time zone may put a request this far into the future.
const CLOCK_SLACK: u32 = DAY;
/// A day that can be true outweighs one that cannot, unless that has this many times its requests.
const TRUE_DAY_WEIGHT: u64 = 100;

/// The days of all files, and which of them are believed.
pub(super) struct LoggedDates {
    days: DayCounts,
    /// Positions in `days`. Those before and after are strays.
    believed: Range<usize>,
}

impl LoggedDates {
    pub fn of(files: &[FileSummary], now: Timestamp) -> Self {
        let days = files.iter().flat_map(|file| file.lines.days.as_slice());
        let days = DayCounts::from_iter(days.cloned());
        let possible = without_impossible(days.as_slice(), now);
        let near = without_distant(&days.as_slice()[possible.clone()]);
        Self {
            days,
            believed: possible.start + near.start..possible.start + near.end,
        }
    }

    fn believed(&self) -> &[DayCount] {
        &self.days.as_slice()[self.believed.clone()]
    }

    /// From the first request that is no stray to the last, filtered ones too.
    pub fn believed_span(&self) -> Span {
        span_of(self.believed())
    }

    /// From the first counted request to the last. Strays are left out, unless nothing else counts.
    pub fn period(&self) -> Span {
        let counted = |days: &[DayCount]| Span::around(days.iter().map(|it| it.counted_span));
        let believed = Some(counted(self.believed())).filter(|span| !span.is_empty());
        believed.unwrap_or_else(|| counted(self.days.as_slice()))
    }

    /// Narrows each file's span to its requests that are no strays, if it has any.
    pub fn trim_spans(&self, files: &mut [FileSummary]) {
        let believed = self.believed_span();
        for FileSummary { lines, .. } in files {
            let spans = lines.days.as_slice().iter().map(|day| day.span);
            let span = Span::around(spans.filter(|span| believed.contains(span.first)));
            if !span.is_empty() {
                lines.span = span;
            }
        }
    }

    /// Returns a note that names the counted requests outside [`Self::period`], if there are any.
    pub fn note(&self, files: &[FileSummary], zone: Zone) -> Option<String> {
        let period = self.period();
        let is_stray = |day: &&DayCount| {
            !day.counted_span.is_empty() && !period.contains(day.counted_span.first)
        };
        let strays = self.days.as_slice().iter().filter(is_stray);
        let requests: u64 = strays.map(|day| day.requests).sum();
        let mut places = Vec::new();
        for file in files {
            let days = file.lines.days.as_slice().iter().filter(is_stray);
            let mut lines = Vec::from_iter(days.flat_map(|day| &day.first_lines));
            lines.sort_unstable_by_key(|(line, time)| (time, line));
            places.extend(lines.into_iter().map(|(line, time)| (file, line, time)));
        }
        let place = |&(file, line, time): &(&FileSummary, &u64, &Timestamp)| {
            let date = zone.local(*time).format("%-d %b %Y");
            if file.is_store {
                return format!("{date} in {}", file.name);
            }
            format!("{date} at {}:{line}", file.name)
        };
        let mut named = Vec::from_iter(places.iter().take(LINES_KEPT).map(place));
        let unnamed = requests - named.len() as u64;
        named.dedup();
        named.extend((unnamed > 0).then(|| format!("{} more", words::number(unnamed))));
        (requests > 0).then(|| {
            format!(
                "The period and the charts leave out {} dated far from all the others, as by a wrong clock: {}.",
                words::count(requests, "request"),
                words::list(&named, named.len())
            )
        })
    }
}

fn span_of(days: &[DayCount]) -> Span {
    Span::around(days.iter().map(|day| day.span))
}

/// The seconds between the day at `index` and the one before it.
fn gap_before(days: &[DayCount], index: usize) -> u32 {
    days[index].span.first.since(days[index - 1].span.last)
}

/// Cuts off any number of requests from the future or from a clock that was reset, provided that a
/// gap parts them from a log whose own dates are possible.
fn without_impossible(days: &[DayCount], now: Timestamp) -> Range<usize> {
    let is_future = |day: &DayCount| day.span.first > now.plus(CLOCK_SLACK);
    let is_reset = |day: &DayCount| day.span.last < AFTER_CLOCK_RESETS;
    let is_possible = |day: &DayCount| !is_future(day) && !is_reset(day);
    let weight = |day: &DayCount| day.requests * if is_possible(day) { TRUE_DAY_WEIGHT } else { 1 };
    let main = (0..days.len()).max_by_key(|at| weight(&days[*at]));
    let Some(main) = main.filter(|at| is_possible(&days[*at])) else {
        return 0..days.len();
    };
    let start =
        (1..=main).rfind(|&at| is_reset(&days[at - 1]) && gap_before(days, at) >= MIN_DISTANCE);
    let end = (main + 1..days.len())
        .find(|&at| is_future(&days[at]) && gap_before(days, at) > 2 * CLOCK_SLACK);
    start.unwrap_or(0)..end.unwrap_or(days.len())
}

/// Cuts off a few requests at either end that are further from the rest than the rest is long.
fn without_distant(days: &[DayCount]) -> Range<usize> {
    let all = 0..days.len();
    let requests = |days: &[DayCount]| days.iter().map(|day| day.requests).sum::<u64>();
    let total = requests(days);
    let is_believable = |kept: &Range<usize>| {
        let strays = requests(&days[..kept.start]) + requests(&days[kept.end..]);
        if strays > MAX_STRAYS || MAJORITY * strays > total - strays {
            return false;
        }
        let length = (days[kept.end - 1].span.last).since(days[kept.start].span.first);
        let is_far = |at: usize| gap_before(days, at) >= MIN_DISTANCE.max(length);
        (kept.start == all.start || is_far(kept.start)) && (kept.end == all.end || is_far(kept.end))
    };
    // Each day has a request, so no more days than this can be cut from an end.
    let cuts = || 0..days.len().min(MAX_STRAYS as usize + 1);
    let ranges = cuts().flat_map(|start| cuts().map(move |cut| start..days.len() - cut));
    let ranges = ranges.filter(|kept| !kept.is_empty() && is_believable(kept));
    ranges.min_by_key(Range::len).unwrap_or(all.clone())
}
