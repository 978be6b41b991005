//! The findings and traps of two periods, each with its state and its requests in both.

use super::{PeriodAnalysis, RateScale, Recounts, ScannedPeriod, add_causes, states};
use crate::model::Result;
use crate::report::Finding;
use crate::report::compare::{ComparedFinding, ComparedTrap};
use crate::util::words::count;

pub(super) struct JudgedFindings {
    pub findings: Vec<ComparedFinding>,
    pub undecided: Vec<ComparedFinding>,
    pub traps: Vec<ComparedTrap>,
    pub notes: Vec<String>,
}

impl JudgedFindings {
    pub fn of(
        [before, after]: &mut [ScannedPeriod; 2],
        both: Option<PeriodAnalysis>,
        scale: RateScale,
    ) -> Result<Self> {
        let mut recounts = [
            after.analysis.recount_in(&before.scanned)?,
            before.analysis.recount_in(&after.scanned)?,
        ];
        let mut counts = [&*before, &*after].map(|it| own_counts(&it.analysis.report.findings));
        if let Some(both) = both {
            add_causes(&mut after.analysis.report, &both.report);
            let in_before = both.recount_in(&before.scanned)?;
            fill(&mut recounts[0], in_before);
            fill(&mut recounts[1], both.recount_in(&after.scanned)?);
        }
        let (earlier, later) = (&before.analysis.report, &mut after.analysis.report);
        let gone = states::judge(earlier, later, recounts.each_ref(), scale.days);
        for (counts, recounts) in counts.iter_mut().zip(recounts) {
            fill(counts, recounts);
        }
        let rates = |id: &String| Some(scale.rates([*counts[0].get(id)?, *counts[1].get(id)?]));
        let compared = |finding: Finding| ComparedFinding {
            requests: rates(&finding.id),
            finding,
        };
        let mut traps = Vec::<ComparedTrap>::new();
        for trap in later.traps.iter().chain(&earlier.traps).flatten() {
            if let Some(hits) = rates(&trap.id).filter(|_| traps.iter().all(|it| it.id != trap.id))
            {
                let (id, host, pattern) =
                    (trap.id.clone(), trap.host.clone(), trap.pattern.clone());
                traps.push(ComparedTrap {
                    id,
                    host,
                    pattern,
                    hits,
                });
            }
        }
        let uncompared = (gone.uncompared > 0).then(|| {
            format!(
                "One of the two periods has requests that are not classified, or too few visitors to compare clients with, so {} cannot be called new or resolved.",
                count(gone.uncompared as u64, "finding")
            )
        });
        let all = [later.findings.clone(), gone.persisting, gone.resolved].concat();
        Ok(Self {
            findings: all.into_iter().map(compared).collect(),
            undecided: gone.undecided.into_iter().map(compared).collect(),
            traps,
            notes: Vec::from_iter(uncompared),
        })
    }
}

fn own_counts(findings: &[Finding]) -> Recounts {
    let with_requests = findings.iter().filter(|it| it.command.is_some());
    with_requests.map(|it| (it.id.clone(), it.hits)).collect()
}

/// Adds the counts of the findings that have none yet.
fn fill(counts: &mut Recounts, more: Recounts) {
    for (id, requests) in more {
        counts.entry(id).or_insert(requests);
    }
}
