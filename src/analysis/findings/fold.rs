//! Makes one finding of several that count the same requests.

use super::RaisedFinding;
use super::measure::Measures;
use crate::model::time::HOUR;
use crate::report::Finding;

/// A finding is folded into its cause if this share of its requests are the cause's too.
const MIN_SHARE: f64 = 2.0 / 3.0;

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
        ],
        takes_severity: true,
    },
    Cause {
        kind: "errors.incident",
        effects: &["errors.flapping"],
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
        kind: "trap.",
        effects: &["errors.soft-404", "errors.flapping"],
        takes_severity: true,
    },
    Cause {
        kind: "waste.",
        effects: &["errors.soft-404"],
        takes_severity: true,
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
    cause.kind == "errors.newly-broken"
        && effect.kind == "errors.incident"
        && apart.is_some_and(|it| it <= HOUR.into())
}

/// `measures` are those of `findings`.
pub(super) fn fold(findings: Vec<RaisedFinding>, measures: &Measures) -> Vec<RaisedFinding> {
    let mut findings = Vec::from_iter(findings.into_iter().map(Some));
    let mut pairs = measures.overlapping();
    pairs.retain(|&(cause, effect)| {
        let both = findings[cause].as_ref().zip(findings[effect].as_ref());
        measures.share(effect, cause) >= MIN_SHARE
            || both.is_some_and(|it| is_one_breakdown(&it.0.finding, &it.1.finding))
    });
    // Positions depend on timing.
    let id = |index: usize| findings[index].as_ref().map(|it| it.finding.id.clone());
    pairs.sort_by_cached_key(|&(cause, effect)| (id(cause), id(effect)));
    for rule in CAUSES {
        for &(cause, effect) in &pairs {
            let Ok([Some(cause), effect]) = findings.get_disjoint_mut([cause, effect]) else {
                continue;
            };
            let is_cause = cause.finding.kind.starts_with(rule.kind);
            if let Some(effect) = effect.take_if(|it| is_cause && rule.explains(&it.finding)) {
                if rule.takes_severity {
                    cause.finding.severity = cause.finding.severity.max(effect.finding.severity);
                }
                cause.include(effect);
            }
        }
    }
    findings.into_iter().flatten().collect()
}
