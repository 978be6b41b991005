//! Makes one finding of several that count the same requests.

use super::measure::Measures;
use super::{
    RaisedFinding, coverage_broken, errors_broken, errors_incident, errors_newly_broken,
    page_failing,
};
use crate::model::time::HOUR;
use crate::report::{Finding, FindingCase, KindFamily};

/// A finding is folded into its cause if this share of its requests are the cause's too.
const MIN_SHARE: f64 = 2.0 / 3.0;
/// The same for the missing pages of a pattern that has since broken, since both name that pattern.
const MIN_SHARE_OF_PATTERN: f64 = 0.2;

/// Kinds, or starts of kinds, that explain others. The first that fits decides.
struct Cause {
    kind: &'static str,
    effects: &'static [&'static str],
    /// Whether its effects are real harm, so that it is as severe as the worst of them.
    takes_severity: bool,
}

const CAUSES: &[Cause] = &[
    Cause {
        kind: "spam.injected",
        effects: &[
            "errors.",
            "trap.",
            "waste.",
            "coverage.unlisted",
            "page.orphans",
            "load.flood",
        ],
        takes_severity: false,
    },
    Cause {
        kind: "errors.newly-broken",
        effects: &[
            "errors.broken",
            "errors.failing",
            "errors.incident",
            "coverage.broken",
            "page.failing",
        ],
        takes_severity: true,
    },
    Cause {
        kind: "page.failing",
        effects: &["errors.broken", "coverage.broken"],
        takes_severity: true,
    },
    Cause {
        kind: "errors.incident",
        effects: &["errors.flapping", "errors.failing", "errors.newly-broken"],
        takes_severity: true,
    },
    Cause {
        kind: "errors.flapping",
        effects: &[
            "errors.broken",
            "errors.failing",
            "errors.blocked",
            "waste.redirects",
        ],
        takes_severity: true,
    },
    Cause {
        kind: "errors.failing",
        effects: &["errors.flapping"],
        takes_severity: true,
    },
    Cause {
        kind: "trap.catch-all",
        effects: &["errors.soft-404"],
        takes_severity: true,
    },
    Cause {
        kind: "trap.",
        effects: &["errors.flapping"],
        takes_severity: true,
    },
    // The pages of a trap are not in a crawl that stopped short of them, or are marked noindex there.
    Cause {
        kind: "trap.",
        effects: &["page.orphans", "page.non-indexable"],
        takes_severity: false,
    },
    Cause {
        kind: "waste.",
        effects: &["page.orphans", "page.non-indexable"],
        takes_severity: false,
    },
    // Copies of a listing are of one size because they are copies, and no page is missing.
    Cause {
        kind: "trap.",
        effects: &["errors.soft-404"],
        takes_severity: false,
    },
    Cause {
        kind: "waste.",
        effects: &["errors.soft-404"],
        takes_severity: false,
    },
];

impl Cause {
    fn explains(&self, effect: &Finding) -> bool {
        self.effects.iter().any(|it| effect.kind.starts_with(it))
    }
}

pub(in crate::analysis) fn may_explain(kind: &str, effect: &Finding) -> bool {
    CAUSES
        .iter()
        .any(|cause| cause.kind == kind && cause.explains(effect))
}

pub(super) fn may_fold(finding: &Finding) -> bool {
    CAUSES.iter().any(|cause| cause.explains(finding))
}

/// A site that goes down fails for files and tools too, which a breakage does not count.
fn is_one_breakdown(cause: &Finding, effect: &Finding) -> bool {
    let apart = (cause.first.zip(effect.first)).map(|(a, b)| a.timestamp().abs_diff(b.timestamp()));
    errors_newly_broken::CHECK.is_kind_of(cause)
        && errors_incident::CHECK.is_kind_of(effect)
        && apart.is_some_and(|it| it <= HOUR.into())
}

/// The finding for a whole host has no detail in its id, and so is no pattern's.
fn is_broken_pattern(cause: &Finding, effect: &Finding) -> bool {
    errors_newly_broken::CHECK.is_kind_of(cause)
        && errors_broken::CHECK.is_kind_of(effect)
        && effect.id.contains(':')
}

/// `measures` are those of `findings`.
pub(super) fn fold(findings: Vec<RaisedFinding>, measures: &Measures) -> Vec<RaisedFinding> {
    let mut pairs = measures.overlapping();
    pairs.retain(|&(cause, effect)| {
        let share = measures.share(effect, cause);
        let (cause, effect) = (&findings[cause].finding, &findings[effect].finding);
        // If the pages are the site's own after all, their errors are real.
        let is_in_doubt =
            cause.case == Some(FindingCase::DoubtfulSpam) && KindFamily::Errors.has(&effect.kind);
        !is_in_doubt
            && (share >= MIN_SHARE
                || is_one_breakdown(cause, effect)
                || (share >= MIN_SHARE_OF_PATTERN && is_broken_pattern(cause, effect)))
    });
    // The findings' positions vary from run to run, and their ids do not.
    let id = |index: usize| &findings[index].finding.id;
    pairs.sort_by_key(|&(cause, effect)| (id(cause), id(effect)));
    let kinds = Vec::from_iter(findings.iter().map(|it| it.finding.kind.clone()));
    let mut findings = Vec::from_iter(findings.into_iter().map(Some));
    // An outage that has been folded into a breakage still explains the other errors of its time.
    let mut holders = Vec::from_iter(0..findings.len());
    for rule in CAUSES {
        for &(cause, effect) in pairs.iter().filter(|it| kinds[it.0].starts_with(rule.kind)) {
            let share = measures.share(effect, cause);
            let Ok([Some(holder), slot]) = findings.get_disjoint_mut([holders[cause], effect])
            else {
                continue;
            };
            let Some(part) = slot.take_if(|it| rule.explains(&it.finding)) else {
                continue;
            };
            if rule.takes_severity {
                holder.finding.severity = holder.finding.severity.max(part.finding.severity);
                if part.is_outage {
                    holders[effect] = holders[cause];
                    holder.lead_with(&part.finding.title);
                }
            }
            if share < MIN_SHARE && is_broken_pattern(&holder.finding, &part.finding) {
                holder.finding.evidence += " Other pages of the pattern were missing before that.";
            }
            // One says what the pages are worth, and the other what is wrong with them.
            let is_about_clicks = |index: usize| kinds[index] == page_failing::CHECK.kind.name;
            if (is_about_clicks(cause) || is_about_clicks(effect))
                && !coverage_broken::CHECK.is_kind_of(&part.finding)
            {
                holder.finding.evidence += &format!(" {}.", part.finding.title);
            }
            holder.include(part);
        }
    }
    findings.into_iter().flatten().collect()
}

impl RaisedFinding {
    /// Takes the title of the first outage that it includes, which is the greater news.
    fn lead_with(&mut self, title: &str) {
        if !std::mem::replace(&mut self.is_outage, true) {
            let own = std::mem::replace(&mut self.finding.title, title.into());
            self.finding.evidence = format!("{own}. {}", self.finding.evidence);
        }
    }
}

#[test]
fn causes_and_effects_name_kinds_that_exist() {
    for start in CAUSES
        .iter()
        .flat_map(|it| it.effects.iter().chain([&it.kind]))
    {
        let exists = super::finding_kinds().any(|kind| kind.name.starts_with(start));
        assert!(exists, "{start}");
    }
}
