//! One period against another. `weekly` shares the gaps, the changes and the findings' states.

mod blocks;
mod causes;
pub(super) mod change;
mod coverage;
mod findings;
pub(super) mod gaps;
mod migration;
mod recount;
pub(super) mod states;
mod tables;

use super::SCHEMA;
use super::query::Row;
use crate::model::Result;
use crate::model::time::{DAY, Period};
use crate::report::compare::{ComparedPeriod, PeriodComparison, Rates};
use crate::report::{Report, ReportSettings};
use crate::scan::ScanResult;
use change::{Counts, PeriodDays};

pub(crate) use blocks::{AddressAttempts, BlockSubjects};
pub(crate) use causes::{add_causes, needs_both_periods};
pub(crate) use coverage::LogCoverage;
pub(crate) use migration::{HostPattern, MigrationPatterns};
pub(crate) use recount::{PeriodAnalysis, Recounts};

/// How many of a period's sections are listed, to explain a change by.
pub(crate) const SECTIONS_COMPARED: usize = 200;

/// One of the two periods, scanned and analysed.
pub(crate) struct ScannedPeriod {
    /// Within the log's extent.
    pub period: Period,
    pub scanned: ScanResult,
    pub analysis: PeriodAnalysis,
}

/// What the user has said about the change between the periods.
#[derive(Default)]
pub(crate) struct KnownChange {
    pub migration: MigrationPatterns,
    pub blocked: BlockSubjects,
}

/// Turns the two periods' counts into rates.
#[derive(Clone, Copy)]
struct RateScale {
    days: PeriodDays,
    /// False if so much of one server's log is missing that the rates are too low.
    gives_percentages: bool,
}

impl RateScale {
    fn counts(self, [before, after]: [u64; 2]) -> Counts {
        let days = self.days;
        Counts {
            before,
            after,
            days,
        }
    }

    fn rates(self, counts: [u64; 2]) -> Rates {
        let mut rates = self.counts(counts).rates();
        rates.change_percent.take_if(|_| !self.gives_percentages);
        rates
    }

    /// Reads the column `name`, and the one that has `_after` added to that.
    fn read(self, row: Row<'_>, name: &str) -> Result<Rates> {
        Ok(self.rates([row.get(name)?, row.get(&format!("{name}_after"))?]))
    }
}

/// `both` is an analysis of the two as one, if [`needs_both_periods`]. The log must cover some of each.
pub(crate) fn compare(
    mut periods: [ScannedPeriod; 2],
    both: Option<PeriodAnalysis>,
    coverage: &LogCoverage,
    change: &KnownChange,
    addresses: &AddressAttempts,
    settings: &ReportSettings,
) -> Result<PeriodComparison> {
    let times = periods.each_ref().map(|it| it.period);
    let is_whole =
        |period: &Period| coverage.partly_missing_in(*period) <= coverage.seconds_in(*period) / 10;
    let [before, after] = times.map(|period| coverage.days_in(period));
    let scale = RateScale {
        days: PeriodDays { before, after },
        gives_percentages: times.iter().all(is_whole),
    };
    let mut notes = notes(&periods, scale);
    let totals = tables::PeriodTotals::of_both(&periods, settings)?;
    let mut sections = totals.by_section(scale)?;
    let sections_omitted = sections.drain(settings.top.min(sections.len())..).len() as u64;
    let bots = tables::bots(&periods, scale)?;
    let judged = findings::JudgedFindings::of(&mut periods, both, scale)?;
    notes.extend(judged.notes);
    let [before, after] = periods.each_ref().map(|it| {
        let zone = it.scanned.crawl.zone;
        ComparedPeriod {
            start: zone.local(it.period.start),
            end: zone.local(it.period.end),
            days: (1000.0 * coverage.days_in(it.period)).round() / 1000.0,
            requests: it.analysis.report.input.requests,
            gaps: coverage.gaps_in(it.period),
        }
    });
    Ok(PeriodComparison {
        schema: SCHEMA,
        before,
        after,
        totals: totals.overall(&periods, scale),
        bots,
        statuses: totals.by_status(scale)?,
        sections,
        sections_omitted,
        traps: judged.traps,
        findings: judged.findings,
        undecided: judged.undecided,
        migration: migration::compare(
            &periods,
            &change.migration,
            scale,
            settings.top,
            &mut notes,
        )?,
        blocks: blocks::compare(&periods, &change.blocked, addresses, scale, &mut notes)?,
        notes,
        later: {
            let [_, later] = periods;
            Report {
                settings: settings.clone(),
                ..later.analysis.report
            }
        },
    })
}

fn notes(periods: &[ScannedPeriod; 2], scale: RateScale) -> Vec<String> {
    let mut notes = Vec::new();
    if !scale.gives_percentages {
        notes.push("One host's or server's log has gaps while the others go on, so the rates are too low and no change is given in percent. Compare the others with --host, or choose other periods.".into());
    }
    for (days, name) in [(scale.days.before, "earlier"), (scale.days.after, "later")] {
        if days * f64::from(DAY) < f64::from(DAY - DAY / 10) {
            notes.push(format!("The {name} period is shorter than a day, so its daily rates are projected, and may reflect the time of day."));
        }
    }
    // The notes on the input are the survey's, which cover both periods at once.
    let [before, after] = periods.each_ref().map(|it| {
        let own = it.analysis.report.notes.iter();
        Vec::from_iter(own.filter(|note| !it.scanned.input.notes.contains(note)))
    });
    notes.extend(after.iter().copied().cloned());
    let earlier = before.iter().filter(|it| !after.contains(it));
    notes.extend(earlier.map(|it| format!("Before: {it}")));
    notes
}
