//! One period against another: a survey of the times that the log covers, and a full scan of each.
//! If something has newly gone wrong, both are also scanned as one.

use std::path::Path;

use chrono::SecondsFormat;

use super::Options;
use super::observer::warn_of_losses;
use super::requests::{RunInput, ScanRunner, remove_flag};
use crate::analysis;
use crate::analysis::compare::{
    self, AddressAttempts, KnownChange, LogCoverage, PeriodAnalysis, SECTIONS_COMPARED,
    ScannedPeriod, needs_both_periods,
};
use crate::model::time::{MINUTE, Period, Zone};
use crate::model::{Error, Result};
use crate::report::ReportSettings;
use crate::report::compare::PeriodComparison;
use crate::scan::{HourlyCounts, ScanResult};
use crate::util::words::date_and_time;
use crate::verify::Verifier;

/// The logs are read for the survey and for each period.
const PASSES: u64 = 3;

/// The first of `periods` must end before the second begins. Both are cut to the options' period.
pub(crate) fn compare(
    logs: &[impl AsRef<Path>],
    options: &Options,
    periods: [Period; 2],
    change: &KnownChange,
) -> Result<PeriodComparison> {
    let site = options.load_site()?;
    let input = RunInput::open(logs, options)?.rereadable()?;
    let mut verifier = Verifier::start(&options.verify)?;
    // Both periods' tables are held at once.
    let halved = options.clone().memory(options.row_memory());
    let mut scans = ScanRunner::new(&input, &halved, &mut verifier, PASSES);

    let asked = around(periods).within(options.filter.period);
    let filter = |period| options.filter.clone().during(period);
    let (survey, hours) = scans.scan(&filter(asked), HourlyCounts::default, HourlyCounts::sink)?;
    warn_of_losses(options.observer(), &survey.input);
    let coverage = input.coverage(&survey, &hours, asked);
    let coverage = covering(coverage, periods, &survey, options.zone)?;
    let periods = periods.map(|it| it.within(coverage.extent));
    let addresses = AddressAttempts::count(&survey, &change.blocked.addresses, periods)?;
    let input_notes = survey.input.notes.clone();
    drop(survey);
    // The survey has checked the bots' names. One of them may well be absent from one period.
    scans.refuses_unknown_bots = false;

    let settings = ReportSettings {
        top: SECTIONS_COMPARED,
        ..options.report.clone()
    };
    let mut scan = |period: Period| -> Result<ScannedPeriod> {
        let scanned = scans.scan_hits(&filter(period))?;
        let analysis = analysis::analyse(&scanned, &settings, &site)?;
        let arguments = hits_arguments(&input, options, period);
        let analysis = PeriodAnalysis::new(analysis, &scanned.crawl, &arguments);
        Ok(ScannedPeriod {
            period,
            scanned,
            analysis,
        })
    };
    let (before, after) = (scan(periods[0])?, scan(periods[1])?);
    let both = needs_both_periods(&after.analysis.report, &before.analysis.report);
    let both = both
        .then(|| scan(around(periods)))
        .transpose()?
        .map(|it| it.analysis);
    let settings = ReportSettings {
        local_paths: options.local_paths(logs),
        ..options.report.clone()
    };
    let mut comparison = compare::compare(
        [before, after],
        both,
        &coverage,
        change,
        &addresses,
        &settings,
    )?;
    comparison.notes.extend(input_notes);
    Ok(comparison)
}

fn around([before, after]: [Period; 2]) -> Period {
    Period {
        start: before.start,
        end: after.end,
    }
}

/// Returns the coverage if it has enough of both periods to give a rate.
fn covering(
    coverage: Option<LogCoverage>,
    periods: [Period; 2],
    survey: &ScanResult,
    zone: Zone,
) -> Result<LogCoverage> {
    let lacks = |period: &Period| {
        coverage
            .as_ref()
            .is_none_or(|it| it.seconds_in(*period) < MINUTE || !it.reaches(*period))
    };
    let which = match periods.each_ref().map(lacks) {
        [false, false] => return Ok(coverage.expect("it covers both")),
        [true, true] => "either period",
        [true, false] => "the earlier period",
        [false, true] => "the later period",
    };
    let logged = survey.input.believed_span;
    let [first, last] = [logged.first, logged.last].map(|it| date_and_time(zone.local(it)));
    // Of a store, only the days that were asked for have been read.
    let extent = match logged.is_empty() || survey.input.is_history {
        true => String::new(),
        false => format!("; the log runs from {first} to {last} ({zone})"),
    };
    Err(Error::usage(format!(
        "there is nothing to compare: the requests that pass the filters cover none of {which}{extent}"
    )))
}

fn hits_arguments(input: &RunInput, options: &Options, period: Period) -> Vec<String> {
    let mut arguments = input.hits_arguments(options);
    for (flag, time) in [("--since", period.start), ("--until", period.end)] {
        remove_flag(&mut arguments, flag);
        let time = options
            .zone
            .local(time)
            .to_rfc3339_opts(SecondsFormat::Secs, true);
        arguments.extend([flag.into(), time]);
    }
    arguments
}
