//! Causes that one period does not show by itself: pages that worked in the period before, and spam
//! that was not there then.

use crate::analysis::findings::{errors_newly_broken, may_explain, spam_injected};
use crate::report::{Finding, Report};

fn causes() -> [&'static str; 2] {
    [&spam_injected::CHECK, &errors_newly_broken::CHECK].map(|check| check.kind.name)
}

fn is_cause(finding: &Finding) -> bool {
    causes().contains(&finding.kind.as_str())
}

fn has_same_cause(report: &Report, finding: &Finding) -> bool {
    report.findings.iter().any(|it| it.is_same_cause(finding))
}

/// Whether the later period has a new finding that such a cause could explain, or follows one that began.
pub(crate) fn needs_both_periods(report: &Report, previous: &Report) -> bool {
    let is_effect = |it: &&Finding| causes().iter().any(|cause| may_explain(cause, it));
    let is_unseen = |old: &Finding| !report.findings.iter().any(|new| new.id == old.id);
    (report.findings.iter().filter(is_effect)).any(|new| !has_same_cause(previous, new))
        || (previous.findings.iter()).any(|old| is_cause(old) && old.ongoing && is_unseen(old))
}

/// Puts the causes that the two periods show together in the place of the findings that they explain.
pub(crate) fn add_causes(report: &mut Report, both: &Report) {
    for cause in both.findings.iter().filter(|it| is_cause(it)).cloned() {
        let explained = report
            .findings
            .extract_if(.., |it| it.is_same_cause(&cause));
        let explained = Vec::from_iter(explained.map(|it| it.id));
        if let Some(traps) = &mut report.traps {
            traps.retain(|trap| !explained.contains(&trap.id));
        }
        if cause.ongoing || !explained.is_empty() {
            let place = (report.findings).partition_point(|it| it.severity > cause.severity);
            report.findings.insert(place, cause);
        }
    }
}
