//! The weekly report: an ingest, a survey of five weeks, and a full scan of each of two weeks.
//! If something has newly gone wrong, both weeks are also scanned as one.

use std::path::Path;

use super::Options;
use super::ingest::add_logs;
use super::observer::warn_of_losses;
use super::requests::{RunInput, ScanRunner};
use crate::analysis::compare::{PeriodAnalysis, add_causes, needs_both_periods};
use crate::analysis::{self, IsoWeek, WeekSurvey};
use crate::model::time::{Period, Timestamp};
use crate::model::{Error, HitFilter, Result};
use crate::report::{Finding, Report, Section};
use crate::scan::{HourlyCounts, MAX_STRAYS, ScanResult};
use crate::site::Site;
use crate::verify::Verifier;

/// Without a store, the logs are read for the survey and for each of two weeks.
const PASSES: u64 = 3;

/// Reports on one week against the weeks before: [`Options::week`], or else the last complete one.
///
/// It reads the history in [`Options::store`], after ingesting any logs as [`ingest`](super::ingest())
/// does. Without a store, it reads the logs alone.
///
/// ```
/// let options = botlog::Options::default().offline(true).week("2026-W41")?;
/// let report = botlog::weekly(&["samples/access.log"], &options)?;
///
/// let week = report.week.unwrap();
/// assert_eq!(week.name, "2026-W41");
/// assert!(week.hits > 0 && week.comparison.previous_hits > Some(0));
/// # Ok::<(), botlog::Error>(())
/// ```
///
/// # Errors
/// As for [`analyse`](super::analyse()) and [`ingest`](super::ingest()). Also if there are no
/// requests, the week has not begun, or [`Options::since`] or [`Options::until`] is set.
pub fn weekly(logs: &[impl AsRef<Path>], options: &Options) -> Result<Report> {
    if options.filter.period != Period::default() {
        return Err(Error::usage(
            "a weekly report takes --week in place of --since and --until",
        ));
    }
    let mut verifier = Verifier::start(&options.verify)?;
    let (mut losses, mut ingest_notes) = (Vec::new(), Vec::new());
    let (mut stray_note, mut cautions) = (None, Vec::new());
    let mut local_paths = options.local_paths(logs);
    // The ingest comes first, so that a sitemap that cannot be fetched does not cost a week's logs.
    if !logs.is_empty() && !options.stores.is_empty() {
        let ingested = add_logs(logs, options, &mut verifier)?.input;
        stray_note.clone_from(&ingested.stray_note);
        local_paths.extend(ingested.files.iter().map(|file| file.name.clone()));
        cautions = ingested.overlap_cautions();
        (losses, ingest_notes) = (analysis::unread_input_findings(&ingested), ingested.notes);
    }
    let input = if options.stores.is_empty() {
        RunInput::open(logs, options)?.rereadable()?
    } else {
        RunInput::open_stores(options)?
    };
    let run = WeeklyRun {
        input: &input,
        options,
        scans: ScanRunner::new(&input, options, &mut verifier, PASSES),
        now: Timestamp::now(),
    };
    let (mut report, scanned) = run.report(losses, stray_note)?;
    warn_of_losses(options.observer(), &scanned.input);
    ingest_notes.retain(|note| !report.notes.contains(note));
    report.notes.extend(ingest_notes);
    cautions.retain(|note| !report.cautions.contains(note));
    report.cautions.splice(..0, cautions);
    report.settings.local_paths = local_paths;
    Ok(report)
}

struct WeeklyRun<'a> {
    input: &'a RunInput,
    options: &'a Options,
    scans: ScanRunner<'a>,
    now: Timestamp,
}

impl WeeklyRun<'_> {
    /// Also returns the week's scan. `losses` are findings about the logs just ingested. Their
    /// `stray_note` is preferred to the store's, since it names the lines.
    fn report(
        mut self,
        losses: Vec<Finding>,
        stray_note: Option<String>,
    ) -> Result<(Report, ScanResult)> {
        let (settings, site) = (&self.options.report, self.options.load_site()?);
        let survey = self.survey()?;
        // The survey has checked the bots' names. One of them may well be absent from one week.
        self.scans.refuses_unknown_bots = false;

        let mut previous = None;
        if let Some(week) = survey.previous_week() {
            let scanned = self.scan_week(week)?;
            let analysis = survey.analyse_previous_week(&scanned, settings, &site)?;
            previous = Some(PeriodAnalysis::new(
                analysis,
                &scanned.crawl,
                &self.hits_arguments(week, week),
            ));
        }
        let scanned = self.scan_week(survey.week)?;
        let analysis = survey.analyse_week(&scanned, settings, &site, losses)?;
        let mut report = analysis.into_report(&self.hits_arguments(survey.week, survey.week));
        let recounts = previous
            .as_ref()
            .map(|it| it.recount_in(&scanned))
            .transpose()?;
        if previous
            .as_ref()
            .is_some_and(|it| needs_both_periods(&report, &it.report))
        {
            add_causes(&mut report, &self.both_weeks(survey.week, &site)?);
        }
        let previous = previous.zip(recounts);
        survey.add_comparison(&mut report, previous, |bot| match self.input.stores() {
            Some(stores) => stores.recognised_after(bot, scanned.crawl.catalogue),
            None => Timestamp(0),
        });
        report.notes.extend(stray_note.or(survey.stray_note));
        Ok((report, scanned))
    }

    /// Chooses the week, and surveys it with those before it.
    fn survey(&mut self) -> Result<WeekSurvey> {
        let (zone, named) = (self.options.zone, self.options.week);
        let start_for = |week: Option<IsoWeek>| {
            week.map_or(Timestamp(0), |week| week.with_earlier_weeks(zone).start)
        };
        let mut period = match named {
            Some(week) => week.with_earlier_weeks(zone),
            None => Period {
                start: start_for(self.likely_week()?),
                ..Period::default()
            },
        };
        loop {
            let filter = self.filter(period);
            let (scanned, counts) =
                self.scans
                    .scan(&filter, HourlyCounts::default, HourlyCounts::sink)?;
            let labels = self.input.source_labels();
            let mut hours = counts.list(&scanned.crawl, &labels);
            if named.is_none() {
                hours.retain(|hour| scanned.input.believed_span.contains(hour.span.first));
            }
            // So few requests may all be strays, which only the older days can show.
            let is_sparse = WeekSurvey::past_requests(&hours, self.now) <= MAX_STRAYS;
            if named.is_none() && is_sparse && period.start > Timestamp(0) {
                period.start = Timestamp(0);
                continue;
            }
            let week =
                named.or_else(|| WeekSurvey::last_complete_week(hours.clone(), zone, self.now));
            // The guess was too late, so older days are needed too.
            if start_for(week) < period.start {
                period.start = start_for(week);
                continue;
            }
            let nothing = || Error::usage("there are no requests to make a weekly report of");
            let week = week.ok_or_else(nothing)?;
            return WeekSurvey::new(&scanned, hours, week, named.is_some(), self.now);
        }
    }

    /// Guesses the week from the stores' newest requests, so that older days need not be read.
    fn likely_week(&self) -> Result<Option<IsoWeek>> {
        let Some(stores) = self.input.stores() else {
            return Ok(None);
        };
        let newest = stores.newest(self.now)?;
        Ok(newest.map(|time| WeekSurvey::likely_week(time, self.options.zone)))
    }

    fn scan_week(&mut self, week: IsoWeek) -> Result<ScanResult> {
        let filter = self.filter(week.period(self.options.zone));
        self.scans.scan_hits(&filter)
    }

    fn filter(&self, period: Period) -> HitFilter {
        self.options.filter.clone().during(period)
    }

    /// Reports on a week together with the one before, which shows what its pages were like.
    fn both_weeks(&mut self, week: IsoWeek, site: &Site) -> Result<Report> {
        let (zone, before) = (self.options.zone, week.minus(1));
        let scanned = self.scans.scan_hits(&self.filter(Period {
            start: before.period(zone).start,
            ..week.period(zone)
        }))?;
        let settings = self.options.for_section(Section::Findings).report;
        let analysis = analysis::analyse(&scanned, &settings, site)?;
        Ok(analysis.into_report(&self.hits_arguments(before, week)))
    }

    fn hits_arguments(&self, first: IsoWeek, last: IsoWeek) -> Vec<String> {
        let mut arguments = self.input.hits_arguments(self.options);
        for (flag, date) in [("--since", first.date(0)), ("--until", last.date(6))] {
            arguments.extend([flag.into(), date.to_string()]);
        }
        arguments
    }
}
