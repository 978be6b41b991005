//! A stretch of the week without any request.

use super::{Check, Detector};
use crate::analysis::weekly::{MAX_MISSING, WeekLog, hours_or_days, missing_seconds};
use crate::model::time::HOUR;
use crate::report::{Finding, FindingKind, Severity, State};
use crate::util::words::weekday_and_time;

pub(in crate::analysis) static CHECK: Check = Check {
    kind: FindingKind {
        name: "log.gap",
        summary: "The log has a gap",
        when: "In a weekly report: the week has a stretch of an hour or more without any request, well beyond the usual silences.",
        severity: "Medium from 12 hours; low if it is shorter, or lies before the log's start.",
        why: "Days with a gap are left out of the comparisons.",
        fix: "If a log of that time exists, add it. If not, check whether the site was down or logging had stopped.",
        misses: None,
    },
    detector: Detector::WeekLog(finding),
    #[cfg(test)]
    example,
};

fn finding(log: &WeekLog<'_>) -> Option<Finding> {
    let &WeekLog {
        gaps, window, zone, ..
    } = log;
    let week = log.week.period(zone);
    let longest = gaps.iter().max_by_key(|gap| gap.period.overlap(week));
    let longest = longest.filter(|gap| gap.period.overlap(week) >= HOUR)?;
    let missing = missing_seconds(gaps, week);
    let [first, last] = [
        longest.period.start.max(week.start),
        longest.period.end.min(week.end),
    ]
    .map(|time| zone.local(time));
    let [start, end] = [first, last].map(weekday_and_time);
    let blank = |severity| Finding {
        first: Some(first),
        last: Some(last),
        ongoing: longest.period.end >= week.end.min(log.now),
        ..CHECK.finding(None, None, severity)
    };
    if longest.period.start == window.start && longest.period.end < week.end {
        return Some(Finding {
            title: format!(
                "The log starts on {end}, so {} of the week are missing",
                hours_or_days(missing)
            ),
            evidence: "Days with a gap are left out of the comparisons.".into(),
            fix: "If there are older logs, add them.".into(),
            state: Some(State::New),
            ..blank(Severity::Low)
        });
    }
    let of = longest
        .scope
        .as_ref()
        .map(|scope| format!(" of {scope}"))
        .unwrap_or_default();
    let severity = if missing >= MAX_MISSING {
        Severity::Medium
    } else {
        Severity::Low
    };
    Some(Finding {
        title: format!(
            "The log{of} has a gap: {} of the week are missing",
            hours_or_days(missing)
        ),
        evidence: format!(
            "The longest stretch without a request runs from {start} to {end}. Days with a gap are left out of the comparisons."
        ),
        fix: CHECK.kind.fix.into(),
        ..blank(severity)
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let hours = (0..14 * 24).filter(|hour| !(200..230).contains(hour));
    Example::of(hours.map(|hour| Line::googlebot("/").later(3600 * (hour - 10)))).weekly()
}
