//! The findings of one run: dating, folding, muting and ranking them.

use std::cmp::Reverse;

use super::CheckContext;
use super::activity::{Activity, LONG_AGO};
use super::fold::fold;
use super::measure::Measures;
use crate::model::time::{DAY, Timestamp};
use crate::model::{HitFilter, Result};
use crate::report::{Finding, KindFamily, Report, ReportSettings};
use crate::scan::CrawlView;
use crate::util::words;

/// What has ended within this time is as much news as what goes on.
const RECENT: u32 = 7 * DAY;
/// The order of findings that are equally severe, by the start of their kinds. A log that cannot be
/// read casts doubt on all else, and errors cost rankings where waste only costs time.
const URGENCY: [&str; 17] = [
    "spam.",
    "log.stale",
    "log.no-user-agent",
    "log.rejected",
    "log.damaged",
    "log.gap",
    "errors.newly-broken",
    "robots.",
    "page.failing",
    "page.hidden",
    "errors.",
    "load.",
    "automated.",
    "trap.",
    "page.",
    "coverage.",
    "waste.",
];

/// A finding with the requests behind it.
#[derive(Clone)]
pub(in crate::analysis) struct RaisedFinding {
    pub finding: Finding,
    /// Matches exactly the requests that `finding.hits` counts. `None` for a finding that is not
    /// about particular requests.
    pub evidence: Option<HitFilter>,
    /// A detector gives it only if the hit table lacks some of those requests.
    pub(super) activity: Option<Activity>,
    /// Its requests, each weighted by how much its sender matters.
    pub(super) weight: u64,
    /// Whether its title says that the whole site is down.
    pub(super) is_outage: bool,
    /// The findings that it stands for.
    pub included: Vec<RaisedFinding>,
}

impl From<Finding> for RaisedFinding {
    fn from(finding: Finding) -> Self {
        Self {
            weight: finding.hits,
            finding,
            evidence: None,
            activity: None,
            is_outage: false,
            included: Vec::new(),
        }
    }
}

impl Finding {
    pub(in crate::analysis) fn about(self, evidence: HitFilter) -> RaisedFinding {
        RaisedFinding {
            evidence: Some(evidence),
            ..self.into()
        }
    }
}

impl RaisedFinding {
    pub(super) fn with_activity(self, activity: Activity) -> Self {
        Self {
            activity: Some(activity),
            ..self
        }
    }

    /// Takes the place of a finding with the same cause, whose id stays usable.
    pub(in crate::analysis) fn include(&mut self, mut other: Self) {
        let more = std::mem::take(&mut other.included);
        for other in more.into_iter().chain([other]) {
            if other.finding.id != self.finding.id {
                self.finding.includes.push(other.finding.id.clone());
                self.included.push(other);
            }
        }
        self.finding.includes.sort_unstable();
    }

    /// One that only joins findings of its own kind is muted if all of those are.
    pub(super) fn is_muted(&self, settings: &ReportSettings) -> bool {
        let Finding { id, kind, .. } = &self.finding;
        let parts = || self.included.iter().filter(|it| it.finding.kind == *kind);
        // A trap has the id of its first part, and so is more than its other parts.
        let only_joins = parts().count() > 0 && !self.finding.is_trap();
        settings.mutes(id, kind) || (only_joins && parts().all(|it| it.is_muted(settings)))
    }
}

/// Keeps the first findings of one kind. The last of them says how many more there are, each about
/// one `subject`. Muted ones take no place, and are kept for the note that names them.
pub(super) fn keep_first(
    mut findings: Vec<RaisedFinding>,
    most: usize,
    subject: &str,
    context: &CheckContext<'_>,
) -> Vec<RaisedFinding> {
    let muted = Vec::from_iter(findings.extract_if(.., |it| it.is_muted(&context.report.settings)));
    let more = findings.split_off(most.min(findings.len())).len() as u64;
    if let Some(last) = findings.last_mut().filter(|_| more > 0) {
        let more = words::count(more, &format!("more {subject}"));
        last.finding.evidence += &format!(" The findings leave out {more} of this kind.");
    }
    findings.extend(muted);
    findings
}

/// Returns the findings as the report shows them, the most harmful first.
pub(in crate::analysis) fn arrange(
    mut findings: Vec<RaisedFinding>,
    crawl: &CrawlView,
    report: &mut Report,
) -> Result<Vec<RaisedFinding>> {
    let measures = Measures::take(&mut findings, crawl)?;
    for raised in &mut findings {
        if let Some(activity) = raised.activity.take() {
            raised.finding.set_activity(&activity, crawl);
        }
    }
    let mut findings = fold(findings, &measures);
    mute(&mut findings, report);
    if let Some(traps) = &mut report.traps {
        let shown = foldhash::HashSet::from_iter(findings.iter().map(|it| &it.finding.id));
        traps.retain(|trap| shown.contains(&trap.id));
    }
    rank(&mut findings, crawl.span.last);
    Ok(findings)
}

/// Drops the findings that the configuration mutes, and adds a note that names them.
fn mute(findings: &mut Vec<RaisedFinding>, report: &mut Report) {
    let muted = findings.extract_if(.., |it| it.is_muted(&report.settings));
    let mut ids = Vec::from_iter(muted.map(|it| it.finding.id));
    ids.sort_unstable();
    if !ids.is_empty() {
        let ids = words::list(&ids, 5);
        report
            .notes
            .push(format!("Muted in the configuration: {ids}."));
    }
}

/// `end` is the end of the log.
fn rank(findings: &mut [RaisedFinding], end: Timestamp) {
    findings.sort_by_cached_key(|raised| {
        let finding = &raised.finding;
        let last = finding.last.filter(|_| !finding.ongoing);
        let over_for = last.map_or(0, |last| end.since(Timestamp::clamped(last.timestamp())));
        let urgency = URGENCY.iter().position(|it| finding.kind.starts_with(it));
        // A site that was hacked is not safe just because its spam is gone.
        let is_old_news = over_for >= RECENT && !KindFamily::Spam.has(&finding.kind);
        (
            over_for >= LONG_AGO,
            Reverse(finding.severity),
            is_old_news,
            urgency.unwrap_or(URGENCY.len()),
            Reverse(raised.weight),
            finding.id.clone(),
        )
    });
}

#[test]
fn the_order_of_urgency_names_kinds_that_exist() {
    for start in URGENCY {
        let exists = super::finding_kinds().any(|kind| kind.name.starts_with(start));
        assert!(exists, "{start}");
    }
}
