//! The inputs of the weekly kinds of finding, and the state of findings against the week before.

use super::calendar::IsoWeek;
use crate::analysis::compare::change::EQUAL_LENGTHS;
use crate::analysis::compare::gaps::LogGap;
use crate::analysis::compare::{PeriodAnalysis, Recounts, states};
use crate::analysis::findings::{CHECKS, Check, Detector, load_flood, waste_surge};
use crate::model::time::{DAY, HOUR, Period, Timestamp, Zone};
use crate::report::{Change, Comparison, Finding, Report, Severity, State};
use crate::util::words::{count, list};

/// With less than this of a week missing, a finding that did not show in it counts as resolved.
pub(in crate::analysis) const MAX_MISSING: u32 = 12 * HOUR;

/// How well the log covers one week.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct WeekLog<'a> {
    pub week: IsoWeek,
    pub zone: Zone,
    pub now: Timestamp,
    /// All the weeks that were looked at.
    pub window: Period,
    /// Within `window`, in order.
    pub gaps: &'a [LogGap],
    /// `None` if this week was asked for, so that its age is no fault.
    pub last_request: Option<Timestamp>,
    /// In seconds.
    pub longest_usual_silence: u32,
}

impl WeekLog<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let finding = |check: &&Check| match check.detector {
            Detector::WeekLog(finding) => finding(self),
            _ => None,
        };
        CHECKS.iter().filter_map(finding).collect()
    }
}

/// One bot's week against the weeks before.
pub(in crate::analysis) struct BotWeek<'a> {
    pub name: &'a str,
    pub is_major_engine: bool,
    pub hits: u64,
    pub all_bots_hits: u64,
    pub comparison: &'a Comparison,
    /// `None` also if a trap explains the change, since the trap has a finding of its own.
    pub change: Option<&'a Change>,
}

impl BotWeek<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let finding = |check: &&Check| match check.detector {
            Detector::BotWeek(finding) => finding(self),
            _ => None,
        };
        CHECKS.iter().filter_map(finding).collect()
    }

    /// A new finding about this bot. `None` if there is no week before to compare with.
    pub fn finding(&self, check: &Check, severity: Severity, title: String) -> Option<Finding> {
        let before = count(self.comparison.previous_hits?, "hit");
        let cause = self.change.and_then(|change| change.cause.as_ref());
        let cause = cause
            .map(|cause| format!(", with {cause}"))
            .unwrap_or_default();
        Some(Finding {
            title,
            evidence: format!("It had {before} in the week before{cause}."),
            hits: self.hits,
            bots: vec![self.name.into()],
            fix: check.kind.fix.into(),
            state: Some(State::New),
            ..check.finding(None, Some(self.name), severity)
        })
    }
}

/// Returns `5 hours`, or `3 days` from two days on.
pub(in crate::analysis) fn hours_or_days(seconds: u32) -> String {
    if seconds < 2 * DAY {
        return count(((seconds + HOUR / 2) / HOUR).into(), "hour");
    }
    count((seconds.saturating_add(DAY / 2) / DAY).into(), "day")
}

/// Returns how many seconds of a week lie in gaps.
pub(in crate::analysis) fn missing_seconds(gaps: &[LogGap], week: Period) -> u32 {
    let mut reached = week.start;
    let uncounted = |gap: &LogGap| {
        let rest = Period {
            start: reached,
            ..week
        };
        reached = reached.max(gap.period.end);
        gap.period.overlap(rest)
    };
    gaps.iter().map(uncounted).sum()
}

/// Adds a finding behind those that are at least as severe, unless a flood already reports it.
pub(super) fn insert(report: &mut Report, finding: Finding) {
    let is_its_flood = |other: &Finding| {
        other.kind == load_flood::CHECK.kind.name
            && other.bots == finding.bots
            && 2 * other.hits >= finding.hits
    };
    let is_doubled =
        finding.kind == waste_surge::CHECK.kind.name && report.findings.iter().any(is_its_flood);
    if !is_doubled && !report.settings.mutes(&finding.id, &finding.kind) {
        let place = report
            .findings
            .partition_point(|it| it.severity >= finding.severity);
        report.findings.insert(place, finding);
    }
}

/// Marks each finding as new or continuing, and adds those of the week before that are resolved.
/// `missing` is how much of this week lies in gaps.
pub(super) fn set_states(
    report: &mut Report,
    previous: Option<(PeriodAnalysis, Recounts)>,
    missing: u32,
) {
    let Some((previous, recounts)) = previous else {
        for finding in &mut report.findings {
            finding.state.get_or_insert(State::New);
        }
        return;
    };
    let recounts = [&Recounts::default(), &recounts];
    let mut gone = states::judge(&previous.report, report, recounts, EQUAL_LENGTHS);
    let findings = |findings: usize| count(findings as u64, "finding");
    if gone.uncompared > 0 {
        report.notes.push(format!(
            "One of the two weeks has requests that are not classified, or too few visitors to compare clients with, so {} cannot be called new or resolved.",
            findings(gone.uncompared)
        ));
    }
    let all = gone.resolved.len() + gone.persisting.len();
    if all > 0 && (missing >= MAX_MISSING || report.input.requests == 0) {
        return report.notes.push(format!(
            "{} of the week before did not show in this one, but too much of the log is missing to call anything resolved.",
            findings(all)
        ));
    }
    if !gone.persisting.is_empty() {
        let ids = Vec::from_iter(gone.persisting.iter().map(|it| &it.id));
        report.notes.push(format!(
            "Not raised this week, but not resolved either, since a fifth or more of the requests still come: {}.",
            list(&ids, 5)
        ));
    }
    report.findings.append(&mut gone.resolved);
}
