//! Whether each finding of two periods is new, continuing or resolved.

use foldhash::HashSet;

use super::Recounts;
use super::change::{Counts, MIN_PRESENT_HITS, PeriodDays};
use crate::analysis::findings::kind_sets::{NEEDING_BASELINE, OUTLASTING};
use crate::analysis::findings::{errors_broken, load_flood, log_gap};
use crate::report::{Finding, FindingCase, KindFamily, Report, State};

/// Fewer of a finding's requests than this may be chance.
const MIN_PERSISTING: u64 = 5;
/// A period with less than this share of the other's days may be too short to raise its findings.
const SHORT: f64 = 0.8;
/// A finding is not resolved while its requests go on at this share of their rate,
const UNRESOLVED: f64 = 0.2;
/// and not new if they came at this share of it before,
const ALREADY_THERE: f64 = 0.7;
/// or at this share, in an earlier period that is [`SHORT`].
const ALREADY_THERE_IF_SHORT: f64 = 0.5;

/// The earlier period's findings that the later one did not raise.
#[derive(Default)]
pub(in crate::analysis) struct GoneFindings {
    pub resolved: Vec<Finding>,
    /// Their requests go on, at [`UNRESOLVED`] of the rate or more.
    pub persisting: Vec<Finding>,
    /// The later period is too short to tell.
    pub undecided: Vec<Finding>,
    /// How many findings of either period have no state, because clients were not classed.
    pub uncompared: usize,
}

/// Gives the later report's findings their states. `counts_before` holds the earlier period's counts
/// for those findings, and `counts_after` the later period's counts for the earlier ones.
pub(in crate::analysis) fn judge(
    before: &Report,
    after: &mut Report,
    [counts_before, counts_after]: [&Recounts; 2],
    days: PeriodDays,
) -> GoneFindings {
    let mut gone = GoneFindings::default();
    let known = HashSet::from_iter(before.findings.iter().flat_map(Finding::ids));
    for finding in &mut after.findings {
        let was_unraised = counts_before.get(&finding.id).is_some_and(|&before| {
            let after = finding.hits;
            was_there(
                finding,
                Counts {
                    before,
                    after,
                    days,
                },
            )
        });
        let state = if was_unraised || finding.ids().any(|id| known.contains(id)) {
            State::Continuing
        } else if before.lacks_classes && is_about_group(finding) {
            gone.uncompared += 1;
            continue;
        } else {
            State::New
        };
        finding.state.get_or_insert(state);
    }
    let open = HashSet::from_iter(after.findings.iter().flat_map(Finding::ids));
    for old in &before.findings {
        if log_gap::CHECK.is_kind_of(old) || old.ids().any(|id| open.contains(id)) {
            continue;
        }
        let counts = Counts {
            before: old.hits,
            after: counts_after.get(&old.id).copied().unwrap_or(0),
            days,
        };
        let is_too_early = old.ongoing
            && days.after < SHORT * days.before
            && (counts.expected() < MIN_PRESENT_HITS as f64 || has_outlasting_requests(old));
        let with = |state, ongoing| Finding {
            state,
            ongoing,
            ..old.clone()
        };
        if is_in_doubt(old, before, after) {
            gone.uncompared += 1;
        } else if persists(old, counts, UNRESOLVED) {
            gone.persisting.push(with(Some(State::Continuing), true));
        } else if is_too_early {
            gone.undecided.push(with(None, true));
        } else {
            gone.resolved.push(with(Some(State::Resolved), false));
        }
    }
    gone
}

/// Whether the earlier period had a finding's requests, although it did not raise it.
fn was_there(finding: &Finding, counts: Counts) -> bool {
    let is_short = counts.days.before < SHORT * counts.days.after;
    let share = match is_short {
        true => ALREADY_THERE_IF_SHORT,
        false => ALREADY_THERE,
    };
    persists(finding, counts.reversed(), share)
}

/// Whether the later rate is at least this share of the earlier.
fn persists(finding: &Finding, counts: Counts, share: f64) -> bool {
    counts.after >= MIN_PERSISTING
        && counts.after as f64 >= share * counts.expected()
        && !has_outlasting_requests(finding)
}

/// Scanners too go on asking for a secret that has been taken away.
fn has_outlasting_requests(finding: &Finding) -> bool {
    OUTLASTING.has(&finding.kind) || finding.case == Some(FindingCase::ServedSecret)
}

/// Whether it is about a [`Group`](crate::report::Group), which only classed clients can form.
fn is_about_group(finding: &Finding) -> bool {
    KindFamily::Automated.has(&finding.kind)
        || (load_flood::CHECK.is_kind_of(finding) && finding.bots.is_empty())
}

/// Where clients are not classed, groups are missing, and automated clients count as visits.
fn is_in_doubt(old: &Finding, before: &Report, after: &Report) -> bool {
    match after.lacks_classes {
        true => is_about_group(old),
        false if NEEDING_BASELINE.has(&old.kind) => after.lacks_baseline,
        false => before.lacks_classes && errors_broken::CHECK.is_kind_of(old),
    }
}
