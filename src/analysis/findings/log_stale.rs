//! A log that has stopped.

use super::{Check, Detector};
use crate::analysis::weekly::{IsoWeek, WeekLog, hours_or_days};
use crate::model::time::DAY;
use crate::report::{Finding, FindingKind, Report, Severity, State};
use crate::util::words::weekday_and_time;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "log.stale",
        summary: "The log has stopped",
        when: "In a weekly report without `--week`: the report is not on last calendar week, or nothing has been logged for 2 days, which is longer than the log's usual silences.",
        severity: "High.",
        why: "Until more requests arrive, every weekly report is about the same old week.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::WeekLog(finding),
    #[cfg(test)]
    example,
};

const FIX: &str = "Check that the server still writes this log, and that the job that runs botlog can read it. To look at an old week on purpose, give --week.";
/// Logs may be delivered or rotated a day late.
const MAX_DELAY: u32 = 2 * DAY;

fn finding(log: &WeekLog<'_>) -> Option<Finding> {
    let &WeekLog {
        week, now, zone, ..
    } = log;
    let last = log.last_request?;
    let silence = now.since(last);
    let is_old = week < IsoWeek::containing(now, zone).minus(1);
    if !is_old && silence <= MAX_DELAY.max(log.longest_usual_silence) {
        return None;
    }
    let state = if silence > 7 * DAY + MAX_DELAY {
        State::Continuing
    } else {
        State::New
    };
    let since = zone.local(last);
    let last = weekday_and_time(since);
    Some(Finding {
        first: Some(since),
        last: Some(since),
        title: format!("No request has been logged for {}", hours_or_days(silence)),
        evidence: format!(
            "The last one is from {last}, and no week after {week} can be reported until more arrive."
        ),
        fix: FIX.into(),
        state: Some(state),
        ..CHECK.finding(None, None, Severity::High)
    })
}

/// The finding that says that the log has stopped, if the report has it.
pub(crate) fn stale_log(report: &Report) -> Option<&Finding> {
    report.findings.iter().find(|it| CHECK.is_kind_of(it))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/")]).weekly()
}
