//! Tells a gap in a log from a quiet night.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::time::{DAY, Day, HOUR, Period, Span};
use crate::scan::HourlyRequests;

/// No silence this short is a gap, however busy the site.
pub(in crate::analysis) const MIN_GAP: u32 = 3 * HOUR;
/// A host or source with less than one request in this many cannot shift the totals much.
const MINOR_SHARE: u64 = 10;

/// A stretch of time for which the log is missing.
pub(in crate::analysis) struct LogGap {
    pub period: Period,
    /// The host or source that was silent while others were not.
    pub scope: Option<String>,
}

/// A part of the log that can fall silent by itself. Sources are searched for gaps before hosts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope<'a> {
    Source(&'a str),
    Host(&'a str),
}

/// The hours in which a log, a host or a source had requests.
pub(in crate::analysis) struct ActiveHours {
    /// From each hour's first request to its last, in order.
    hours: Vec<Span>,
    requests: u64,
}

impl ActiveHours {
    pub fn of<'a, 'b: 'a>(counts: impl IntoIterator<Item = &'a HourlyRequests<'b>>) -> Self {
        let mut hours = BTreeMap::<u32, Span>::new();
        let mut requests = 0;
        for count in counts {
            requests += count.requests;
            let hour = hours.entry(count.span.first.0 / HOUR).or_default();
            hour.merge(count.span);
        }
        let hours = hours.into_values().collect();
        Self { hours, requests }
    }

    pub fn span(&self) -> Option<Span> {
        let (first, last) = (self.hours.first()?.first, self.hours.last()?.last);
        Some(Span { first, last })
    }

    pub fn touches(&self, period: Period) -> bool {
        let overlaps = |span: &Span| span.first < period.end && period.start <= span.last;
        self.hours.iter().any(overlaps)
    }

    /// Returns the shortest unusual silence in seconds, which is well beyond the longest silence of a usual day.
    pub fn threshold(&self) -> u32 {
        let usual = self.longest_of_a_usual_day();
        MIN_GAP.max((3 * usual).min(usual + 12 * HOUR) + HOUR)
    }

    fn longest_of_a_usual_day(&self) -> u32 {
        let days = BTreeSet::from_iter(self.hours.iter().map(|span| Day::utc(span.first))).len();
        let pairs = self.hours.windows(2);
        let mut silences = Vec::from_iter(pairs.map(|pair| pair[1].first.since(pair[0].last)));
        silences.sort_unstable();
        let usual = silences.iter().rev().nth(days.saturating_sub(1) / 2);
        usual.map_or(0, |usual| (*usual).min(7 * DAY))
    }

    /// Returns the shortest silence that is a gap. It is longer on a site with a handful of requests
    /// a day, where chance alone makes long silences.
    pub fn gap_threshold(&self) -> u32 {
        self.threshold().max(self.by_chance())
    }

    /// The silence that chance can make: ten times the mean pause between requests, up to two days.
    fn by_chance(&self) -> u32 {
        let seconds = u64::from(self.span().map_or(0, Span::seconds));
        (10 * seconds / self.requests.max(1)).min((2 * DAY).into()) as u32
    }

    /// Returns the longest silence that is no surprise, however short that is.
    pub fn usual_silence(&self) -> u32 {
        let longest = self.longest_of_a_usual_day();
        (longest + longest / 2)
            .max(self.by_chance())
            .min(self.gap_threshold())
    }

    fn gaps(&self, window: Period, trim: GapTrimmer<'_>) -> Vec<Period> {
        let starts = std::iter::once(window.start).chain(self.hours.iter().map(|span| span.last));
        let ends = self.hours.iter().map(|span| span.first).chain([window.end]);
        let silences = starts.zip(ends).map(|(start, end)| Period { start, end });
        let threshold = self.gap_threshold();
        let gaps = silences.filter(|it| it.seconds() >= threshold);
        gaps.map(|gap| trim(gap, self)).collect()
    }
}

/// Takes from a silence the quiet ends that belong to the day or week beside it.
pub(in crate::analysis) type GapTrimmer<'a> = &'a dyn Fn(Period, &ActiveHours) -> Period;

/// Returns the gaps within `window`, in order. Hosts and sources with no request in `compared` have none.
pub(in crate::analysis) fn find(
    hours: &[HourlyRequests<'_>],
    window: Period,
    compared: Period,
    trim: GapTrimmer<'_>,
) -> Vec<LogGap> {
    let whole = ActiveHours::of(hours).gaps(window, trim);
    let all: u64 = hours.iter().map(|hour| hour.requests).sum();
    let mut scopes = BTreeMap::<Scope<'_>, Vec<&HourlyRequests<'_>>>::new();
    for hour in hours {
        for scope in [Scope::Source(hour.source), Scope::Host(hour.host)] {
            scopes.entry(scope).or_default().push(hour);
        }
    }

    let mut gaps = Vec::from_iter(whole.iter().map(|&period| LogGap {
        period,
        scope: None,
    }));
    for (Scope::Source(name) | Scope::Host(name), hours) in scopes {
        let requests: u64 = hours.iter().map(|hour| hour.requests).sum();
        let active = ActiveHours::of(hours);
        if name.is_empty() || MINOR_SHARE * requests < all || !active.touches(compared) {
            continue;
        }
        let threshold = active.gap_threshold();
        // The time before a host or source first appears is no gap.
        for period in active
            .gaps(window, trim)
            .into_iter()
            .filter(|it| it.start > window.start)
        {
            let known: u32 = gaps
                .iter()
                .map(|gap| gap.period.overlap(period))
                .fold(0, u32::saturating_add);
            if period.seconds().saturating_sub(known) >= threshold {
                let scope = Some(name.into());
                gaps.push(LogGap { period, scope });
            }
        }
    }
    gaps.sort_by_key(|gap| gap.period.start);
    gaps
}
