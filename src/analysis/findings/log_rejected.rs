//! Lines that could not be read.

use super::{Check, Detector};
use crate::report::{Finding, FindingKind, Severity};
use crate::scan::InputSummary;
use crate::util::words::{count, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "log.rejected",
        summary: "Unreadable lines",
        when: "5 lines, and over 1% of all, cannot be read.",
        severity: "High over 25%; else medium.",
        why: "Those lines are in no figure of the report.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::Always(|context| {
        Ok(Vec::from_iter(finding(context.input).map(Into::into)))
    }),
    #[cfg(test)]
    example,
};

const FIX: &str =
    "Check whether the server's log format changed, or another program writes to the same file.";

pub(in crate::analysis) fn finding(input: &InputSummary) -> Option<Finding> {
    let rejected = input.sum(|file| file.lines.rejected);
    let lines = input.sum(|file| file.lines.total());
    // A few cut lines are normal; more than one in a hundred means a format that is not understood.
    if rejected < 5 || 100 * rejected <= lines {
        return None;
    }
    let (file, first) = input
        .files
        .iter()
        .find_map(|file| Some((&file.name, file.lines.rejections.first()?)))?;
    let severity = if 4 * rejected > lines {
        Severity::High
    } else {
        Severity::Medium
    };
    let share = percent(rejected, lines);
    Some(Finding {
        title: format!("{} ({share}) could not be read", count(rejected, "line")),
        evidence: format!(
            "They are in no figure of this report. The first is line {} of {file}: {}.",
            first.line, first.reason
        ),
        hits: rejected,
        fix: FIX.into(),
        ..CHECK.finding(None, None, severity)
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/").times(50), "a stray line\n".repeat(5)])
}
