//! Dates and periods in words. Every one has its year.

use chrono::{Datelike, TimeDelta};

use crate::report::{Finding, Report, Time};
use crate::util::words::{date, date_and_time};

/// Formats a range such as `21-27 Sep 2026`, without repeating the month or the year.
pub(super) fn dates(first: Time, last: Time) -> String {
    let start = match (
        first.year() == last.year(),
        first.month() == last.month(),
        first.day() == last.day(),
    ) {
        _ if (last - first).num_minutes() == 0 => return date_and_time(first),
        (true, true, true) => return format!("{}-{}", date_and_time(first), last.format("%R")),
        (true, true, false) => "%-d-",
        (true, false, _) => "%-d %b - ",
        (false, ..) => "%-d %b %Y - ",
    };
    format!("{}{}", first.format(start), date(last))
}

/// When a finding's requests came.
#[derive(Clone, Copy)]
pub(super) struct FindingPeriod {
    pub first: Time,
    pub last: Time,
    pub is_ongoing: bool,
    /// Whether `first` is so near the start of the log that the cause may be older.
    pub may_be_older: bool,
}

impl FindingPeriod {
    /// `None` for a finding that is about no requests.
    pub fn of(finding: &Finding, report: &Report) -> Option<Self> {
        let (first, last) = finding.first.zip(finding.last)?;
        // A resolved finding is from the week before, whose log is not the report's.
        let start = report.input.first.filter(|start| *start <= last);
        let week_before = report
            .week
            .as_ref()
            .map(|it| it.start - TimeDelta::weeks(1));
        let lead_in = start.or(week_before).map(|start| first - start);
        Some(Self {
            first,
            last,
            is_ongoing: finding.ongoing,
            // A gap in the log has no requests, and begins exactly when it is said to.
            may_be_older: finding.hits > 0
                && lead_in.is_some_and(|it| it <= usual_pause(finding, last - first)),
        })
    }

    /// Such as `Since 16 Aug 2026 11:02, still going on` or `2 Nov - 18 Dec 2025, ended`.
    pub fn phrase(self) -> String {
        let (first, last) = (self.first, self.last);
        let is_one_day = first.date_naive() == last.date_naive();
        match (self.is_ongoing, self.may_be_older) {
            (true, false) => format!("Since {}, still going on", date_and_time(first)),
            (true, true) if is_one_day => {
                format!("Since {} or earlier, still going on", date_and_time(first))
            }
            (true, true) => format!("Since {} or earlier, still going on", date(first)),
            (false, false) => format!("{}, ended", dates(first, last)),
            (false, true) if is_one_day => {
                format!(
                    "From the start of the log to {}, ended",
                    date_and_time(last)
                )
            }
            (false, true) => format!("From {} or earlier to {}, ended", date(first), date(last)),
        }
    }
}

/// The longest silence that says nothing about a finding whose requests span `length`.
fn usual_pause(finding: &Finding, length: TimeDelta) -> TimeDelta {
    let between = |events: u64| length.num_seconds() / events.clamp(1, u32::MAX.into()) as i64;
    // Crawlers come in bursts, so a finding of several days may well be silent for one of them.
    let between_days = match finding.days.len() {
        ..3 => 0,
        days => between(days as u64 - 1),
    };
    let pause = (3 * between(finding.hits)).max(between_days);
    TimeDelta::seconds(pause.max(length.num_seconds() / 50))
}

/// The phrase that is shown with a finding.
pub(super) fn when(finding: &Finding, report: &Report) -> Option<String> {
    match FindingPeriod::of(finding, report) {
        Some(period) => Some(period.phrase()),
        // Lines that were not read have no time at all.
        None if finding.is_about_log() => None,
        None => finding
            .ongoing
            .then(|| "Still so at the end of the log".into()),
    }
}
