//! Causes that one week does not show by itself: pages that worked in the week before, and spam
//! that was not there then.

use crate::analysis::findings::{errors_newly_broken, may_explain, spam_injected};
use crate::report::{Finding, Report};

fn causes() -> [&'static str; 2] {
    [&spam_injected::CHECK, &errors_newly_broken::CHECK].map(|check| check.kind.name)
}

/// Whether the week has a new finding that one of those causes could explain.
pub(crate) fn has_unexplained_news(report: &Report, previous: &Report) -> bool {
    let is_new = |new: &&Finding| !previous.findings.iter().any(|old| old.is_same_cause(new));
    let mut news = report.findings.iter().filter(is_new);
    news.any(|new| causes().iter().any(|cause| may_explain(cause, new)))
}

/// Puts the causes that the two weeks show together in the place of the findings that they explain.
pub(crate) fn add_causes(report: &mut Report, both_weeks: Report) {
    let found = both_weeks.findings.into_iter();
    for cause in found.filter(|it| causes().contains(&it.kind.as_str())) {
        let explained = report
            .findings
            .extract_if(.., |it| it.is_same_cause(&cause));
        let explained = Vec::from_iter(explained.map(|it| it.id));
        if let Some(traps) = &mut report.traps {
            traps.retain(|trap| !explained.contains(&trap.id));
        }
        if !explained.is_empty() {
            let place = (report.findings).partition_point(|it| it.severity > cause.severity);
            report.findings.insert(place, cause);
        }
    }
}
