//! How much of a stretch of time the log covers.

use super::gaps::{self, ActiveHours, LogGap};
use crate::model::time::{DAY, Period, Timestamp, Zone};
use crate::report::Gap;
use crate::scan::{HourlyRequests, InputSummary};

pub(crate) struct LogCoverage {
    /// From where the log begins to where it ends, within the period that was asked about.
    pub extent: Period,
    /// From its first request to its last.
    logged: Period,
    /// Within `extent`, in order.
    gaps: Vec<LogGap>,
    zone: Zone,
}

impl LogCoverage {
    /// `hours` are those of the period `asked`. Returns `None` if there are none.
    pub fn new(
        mut hours: Vec<HourlyRequests<'_>>,
        input: &InputSummary,
        asked: Period,
        zone: Zone,
    ) -> Option<Self> {
        hours.retain(|hour| input.believed_span.contains(hour.span.first));
        let active = ActiveHours::of(&hours);
        let (span, quiet) = (active.span()?, active.usual_silence());
        // A quiet site's log covers the night before its first request, and the evening after its last.
        let start = day_of(span.first, zone).start.max(asked.start);
        let end = day_of(span.last, zone)
            .end
            .min(asked.end)
            .min(Timestamp::now());
        let extent = Period {
            start: if span.first.since(start) <= quiet {
                start
            } else {
                span.first
            },
            end: span.last.plus(1).max(if end.since(span.last) <= quiet {
                end
            } else {
                span.last
            }),
        };
        let trim = |gap, active: &ActiveHours| within_days(gap, active.usual_silence(), zone);
        let gaps = gaps::find(&hours, extent, extent, &trim);
        let logged = span.period();
        Some(Self {
            extent,
            logged,
            gaps,
            zone,
        })
    }

    /// The seconds of `period` in which requests were logged.
    pub fn seconds_in(&self, period: Period) -> u32 {
        let whole = self.gaps.iter().filter(|gap| gap.scope.is_none());
        let missing: u32 = whole.map(|gap| gap.period.overlap(period)).sum();
        self.extent.overlap(period).saturating_sub(missing)
    }

    /// False for a period that has only the quiet time before the log's first request, or after its last.
    pub fn reaches(&self, period: Period) -> bool {
        self.logged.overlap(period) > 0
    }

    pub fn days_in(&self, period: Period) -> f64 {
        f64::from(self.seconds_in(period)) / f64::from(DAY)
    }

    /// The seconds of `period` for which one host's or server's log is missing, and later resumes.
    /// One that never does may have been moved or retired.
    pub(super) fn partly_missing_in(&self, period: Period) -> u32 {
        let partial = self
            .gaps
            .iter()
            .filter(|gap| gap.scope.is_some() && gap.period.end < self.extent.end);
        partial
            .map(|gap| gap.period.overlap(period))
            .fold(0, u32::saturating_add)
    }

    pub(super) fn gaps_in(&self, period: Period) -> Vec<Gap> {
        let gaps = self
            .gaps
            .iter()
            .filter(|gap| gap.period.overlap(period) > 0);
        let gaps = gaps.map(|gap| Gap {
            start: self.zone.local(gap.period.start.max(period.start)),
            end: self.zone.local(gap.period.end.min(period.end)),
            scope: gap.scope.clone(),
        });
        gaps.collect()
    }
}

fn day_of(time: Timestamp, zone: Zone) -> Period {
    zone.period_of(zone.day(time))
}

/// The quiet start or end of a day is not part of a gap in its neighbour.
fn within_days(gap: Period, quiet: u32, zone: Zone) -> Period {
    let (start, end) = (day_of(gap.start, zone).end, day_of(gap.end, zone).start);
    let start = if start.since(gap.start) <= quiet && start < gap.end {
        start
    } else {
        gap.start
    };
    let end = if gap.end.since(end) <= quiet && end > start {
        end
    } else {
        gap.end
    };
    Period { start, end }
}
