//! When a finding's requests were made, and whether they still go on.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::analysis::sweep::Merge;
use crate::model::time::{DAY, HOUR, MINUTE, Span, Timestamp};
use crate::report::Finding;
use crate::scan::{Bucket, Claims, CrawlView};

/// Every time zone's days begin at the start of a slot.
const SLOT: u32 = 15 * MINUTE;
/// What has not shown for this long is over, however rare it was.
pub(super) const LONG_AGO: u32 = 14 * DAY;

#[derive(Clone, Debug, Default)]
pub(in crate::analysis) struct Activity {
    /// Without stray dates.
    span: Span,
    by_slot: HashMap<u32, u64>,
}

impl Activity {
    /// `log` is the period of the report. Times outside it are strays, and are left out.
    #[inline]
    pub fn add(&mut self, time: Timestamp, requests: u64, log: Span) {
        if log.contains(time) {
            self.span.include(time);
            *self.by_slot.entry(time.0 / SLOT).or_default() += requests;
        }
    }

    /// `minutes` are counted from 1970, and `span` gives the ends to the second.
    pub fn of_minutes(minutes: impl IntoIterator<Item = (u32, u64)>, span: Span) -> Self {
        let mut activity = Self::default();
        for (minute, requests) in minutes {
            let start = Timestamp(minute * MINUTE);
            if span.first < start.plus(MINUTE) {
                activity.add(start.max(span.first), requests, span);
            }
        }
        Self { span, ..activity }
    }

    /// For requests that the hit table cannot tell apart, such as impostors'.
    pub fn of_buckets(claims: &Claims, crawl: &CrawlView, test: impl Fn(&Bucket) -> bool) -> Self {
        let (mut activity, log) = (Self::default(), crawl.span);
        for bucket in claims.buckets.iter().filter(|bucket| test(bucket)) {
            // A claim lasts for a day in UTC, and a bucket for a day in the report's zone.
            let (claim, date) = (
                claims.spans[bucket.key.claim.0 as usize],
                bucket.key.day.date(),
            );
            let start = crawl.zone.midnight(date);
            let end = date
                .succ_opt()
                .map_or(Timestamp::MAX, |it| crawl.zone.midnight(it));
            let first = claim.first.max(start).max(log.first);
            let last = claim
                .last
                .min(Timestamp(end.0.saturating_sub(1)))
                .min(log.last);
            if first <= last {
                activity.add(first, 0, log);
                activity.add(last, bucket.hits, log);
            }
        }
        activity
    }

    pub fn span(&self) -> Span {
        self.span
    }

    pub fn total(&self) -> u64 {
        self.by_slot.values().sum()
    }

    /// Counts the requests that are surely later than `time`.
    pub fn after(&self, time: Timestamp) -> u64 {
        let later = self
            .by_slot
            .iter()
            .filter(|(slot, _)| **slot > time.0 / SLOT);
        later.map(|(_, requests)| requests).sum()
    }

    /// Whether the silence at the end of the log is no longer than these requests' usual pauses:
    /// twice the longest, or ten times the mean.
    pub fn is_ongoing(&self, log: Span) -> bool {
        let mut slots = Vec::from_iter(self.by_slot.keys().copied());
        slots.sort_unstable();
        let pauses = slots.windows(2).map(|pair| (pair[1] - pair[0] - 1) * SLOT);
        let longest = u64::from(pauses.max().unwrap_or(0));
        let mean = u64::from(self.span.seconds()) / self.total().max(1);
        let least = HOUR.min(log.seconds() / 10);
        let usual = (2 * longest)
            .max(10 * mean)
            .clamp(least.into(), LONG_AGO.into());
        u64::from(log.last.since(self.span.last)) <= usual
    }
}

impl Merge for Activity {
    fn merge(&mut self, other: Self) {
        self.span.merge(other.span);
        self.by_slot.merge(other.by_slot);
    }
}

impl Finding {
    /// Fills in its days, and its times unless its detector has.
    pub(super) fn set_activity(&mut self, activity: &Activity, crawl: &CrawlView) {
        let mut days = BTreeMap::new();
        for (slot, requests) in activity.by_slot.iter().filter(|it| *it.1 > 0) {
            let day = crawl.zone.day(Timestamp(slot * SLOT));
            *days.entry(day.date()).or_default() += requests;
        }
        self.days = days;
        if self.first.is_none() && !activity.span.is_empty() {
            self.first = Some(crawl.zone.local(activity.span.first));
            self.last = Some(crawl.zone.local(activity.span.last));
            self.ongoing = activity.is_ongoing(crawl.span);
        }
    }

    /// For a detector that knows better than the times of the requests when it began and ended.
    pub(super) fn lasting(self, span: Span, ongoing: bool, crawl: &CrawlView) -> Self {
        Self {
            first: Some(crawl.zone.local(span.first)),
            last: Some(crawl.zone.local(span.last)),
            ongoing,
            ..self
        }
    }
}
