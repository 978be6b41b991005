//! One week against those before it.
//!
//! A light scan of five weeks, the survey, gives the counts and the gaps. The week and the one
//! before it then each get the same analysis as any log. `pipeline::weekly` runs these scans.

mod calendar;
mod changes;
mod findings;

use std::collections::BTreeMap;

use super::compare::gaps::{self, ActiveHours, LogGap};
use super::compare::{PeriodAnalysis, Recounts, SECTIONS_COMPARED};
use super::sections::bots;
use super::{Analysis, analyse_with};
use crate::bots::BotCatalogue;
use crate::model::time::{DAY, HOUR, Period, Timestamp, Zone};
use crate::model::{Error, Result};
use crate::report::{BotRow, Change, Finding, Gap, Report, ReportSettings, Week};
use crate::scan::{HourlyRequests, ScanResult};
use crate::site::Site;

pub(crate) use calendar::IsoWeek;
use changes::WeekCoverage;
pub(super) use findings::{BotWeek, MAX_MISSING, WeekLog, hours_or_days, missing_seconds};

/// The week itself and the four before it.
const WEEKS: usize = 5;

/// What the survey shows: the hits of each bot by day, and the log's gaps.
pub(crate) struct WeekSurvey {
    pub week: IsoWeek,
    /// The note on stray dates, which the week's own scan filters out.
    pub stray_note: Option<String>,
    zone: Zone,
    now: Timestamp,
    catalogue: &'static BotCatalogue,
    /// The end of the week, or now if the week is not over.
    elapsed_until: Timestamp,
    gaps: Vec<LogGap>,
    coverage: WeekCoverage,
    /// As in [`WeekLog`].
    last_request: Option<Timestamp>,
    longest_usual_silence: u32,
    /// The bots table of all five weeks.
    bots: Vec<BotRow>,
}

impl WeekSurvey {
    /// `scanned` and `hours` cover at least [`IsoWeek::with_earlier_weeks`]. `is_named` says that
    /// the user asked for this week, so that the log's age is no fault.
    pub fn new(
        scanned: &ScanResult,
        mut hours: Vec<HourlyRequests<'_>>,
        week: IsoWeek,
        is_named: bool,
        now: Timestamp,
    ) -> Result<Self> {
        let zone = scanned.crawl.zone;
        let (this, window) = (week.period(zone), week.with_earlier_weeks(zone));
        drop_future_hours(&mut hours, now);
        let last_request = hours.iter().map(|hour| hour.span.last).max();
        hours.retain(|hour| window.contains(hour.span.first));
        let active = ActiveHours::of(&hours);
        if this.start > now && !active.touches(this) {
            return Err(Error::usage(format!("{week} has not begun")));
        }
        // Time that has not passed yet is no gap.
        let elapsed = Period {
            end: if this.contains(now) { now } else { this.end },
            ..window
        };
        let trim = |gap, active: &ActiveHours| within_weeks(gap, active.gap_threshold(), zone);
        let gaps = gaps::find(&hours, elapsed, with_previous_week(week, zone), &trim);
        Ok(Self {
            week,
            zone,
            now,
            catalogue: scanned.crawl.catalogue,
            elapsed_until: elapsed.end,
            coverage: coverage(week, zone, &active, &gaps, elapsed),
            gaps,
            last_request: last_request.filter(|_| !is_named),
            longest_usual_silence: active.threshold(),
            bots: bots::table(&scanned.claims, &scanned.crawl)?,
            stray_note: scanned.input.stray_note.clone(),
        })
    }

    /// The week before, if the log has requests in it.
    pub fn previous_week(&self) -> Option<IsoWeek> {
        self.coverage.has_requests[1].then(|| self.week.minus(1))
    }

    /// Analyses a scan of the week before, in enough detail to compare with.
    pub fn analyse_previous_week(
        &self,
        scanned: &ScanResult,
        settings: &ReportSettings,
        site: &Site,
    ) -> Result<Analysis> {
        let settings = ReportSettings {
            top: SECTIONS_COMPARED,
            timeline: false,
            ..settings.clone()
        };
        let log = WeekLog {
            week: self.week.minus(1),
            last_request: None,
            ..self.week_log()
        };
        analyse_with(scanned, &settings, site, log.findings())
    }

    /// Analyses a scan of the week. `extra` are findings about logs that have just been ingested.
    pub fn analyse_week(
        &self,
        scanned: &ScanResult,
        settings: &ReportSettings,
        site: &Site,
        mut extra: Vec<Finding>,
    ) -> Result<Analysis> {
        extra.extend(self.week_log().findings());
        analyse_with(scanned, settings, site, extra)
    }

    /// Adds the comparison with earlier weeks to the week's report. `previous` comes with this
    /// week's counts for its findings. `recognised_after` gives the time up to which a bot's
    /// requests may have been counted as people's.
    pub fn add_comparison(
        &self,
        report: &mut Report,
        previous: Option<(PeriodAnalysis, Recounts)>,
        recognised_after: impl Fn(&str) -> Timestamp,
    ) {
        let (week, zone, coverage) = (self.week, self.zone, &self.coverage);
        let (this, compared) = (week.period(zone), with_previous_week(week, zone));
        let is_newly_recognised = |bot: &str| recognised_after(bot) > compared.start;
        let changes = changes::compare(
            coverage,
            &self.bots,
            is_newly_recognised,
            report,
            previous.as_ref().map(|(analysis, _)| &analysis.report),
        );
        self.add_bot_findings(report, &changes);
        let missing = missing_seconds(&self.gaps, this) + this.end.since(self.elapsed_until);
        findings::set_states(report, previous, missing);
        if self.elapsed_until < this.end {
            report.notes.insert(0, format!("{week} is not over yet."));
        }

        let mut days = BTreeMap::new();
        for (date, hits) in self.bots.iter().flat_map(|bot| &bot.days) {
            *days.entry(*date).or_default() += hits;
        }
        report.week = Some(Week {
            name: week.to_string(),
            start: zone.local(this.start),
            end: zone.local(this.end),
            gaps: self.gaps_within(self.previous_week().map_or(this, |_| compared)),
            compared_days: coverage.compared_days(),
            hits: report.bots.iter().map(|bot| bot.hits).sum(),
            comparison: coverage.compare(&days),
            changes,
        });
    }

    fn add_bot_findings(&self, report: &mut Report, changes: &[Change]) {
        let all_bots_hits = report.bots.iter().map(|row| row.hits).sum();
        for bot in &self.bots {
            let listed = self.catalogue.find(&bot.name);
            let row = report.bots.iter().find(|row| row.name == bot.name);
            let bot_week = BotWeek {
                name: &bot.name,
                is_major_engine: listed
                    .is_some_and(|it| self.catalogue.bots()[it].is_major_engine()),
                hits: row.map_or(0, |row| row.hits),
                all_bots_hits,
                comparison: &self.coverage.compare(&bot.days),
                change: changes.iter().find(|it| it.bot == bot.name && !it.in_trap),
            };
            for finding in bot_week.findings() {
                findings::insert(report, finding);
            }
        }
    }

    fn gaps_within(&self, shown: Period) -> Vec<Gap> {
        let gaps = self.gaps.iter();
        let gaps = gaps.filter(|gap| gap.period.overlap(shown) >= HOUR);
        let gaps = gaps.map(|gap| Gap {
            start: self.zone.local(gap.period.start.max(shown.start)),
            end: self.zone.local(gap.period.end),
            scope: gap.scope.clone(),
        });
        gaps.collect()
    }

    fn week_log(&self) -> WeekLog<'_> {
        WeekLog {
            week: self.week,
            zone: self.zone,
            now: self.now,
            window: self.week.with_earlier_weeks(self.zone),
            gaps: &self.gaps,
            last_request: self.last_request,
            longest_usual_silence: self.longest_usual_silence,
        }
    }

    /// Returns the last week that the log covers to its end. With no such week, it is the one in
    /// progress, and with no requests `None`.
    pub fn last_complete_week(
        mut hours: Vec<HourlyRequests<'_>>,
        zone: Zone,
        now: Timestamp,
    ) -> Option<IsoWeek> {
        drop_future_hours(&mut hours, now);
        let last = hours.iter().map(|hour| hour.span.last).max()?;
        let latest = IsoWeek::containing(last, zone);
        let (recent, period) = (latest.with_earlier_weeks(zone), latest.period(zone));
        let active = ActiveHours::of(hours.iter().filter(|hour| recent.contains(hour.span.first)));
        let is_over = !period.contains(now) && period.start < now;
        let is_complete = is_over && period.end.since(last) < active.threshold();
        let is_alone = !active.touches(latest.minus(1).period(zone));
        Some(latest.minus(u32::from(!is_complete && !is_alone)))
    }

    /// Counts the requests that are not dated in the future.
    pub fn past_requests(hours: &[HourlyRequests<'_>], now: Timestamp) -> u64 {
        let past = hours.iter().filter(|hour| is_past(hour, now));
        past.map(|hour| hour.requests).sum()
    }

    /// Guesses [`Self::last_complete_week`] from the time of the newest request alone.
    pub fn likely_week(newest: Timestamp, zone: Zone) -> IsoWeek {
        IsoWeek::containing(newest.plus(gaps::MIN_GAP), zone).minus(1)
    }
}

/// A stray date in the future must not become the week to report on. If all dates are in the
/// future, they are kept.
fn drop_future_hours(hours: &mut Vec<HourlyRequests<'_>>, now: Timestamp) {
    if hours.iter().any(|hour| is_past(hour, now)) {
        hours.retain(|hour| is_past(hour, now));
    }
}

fn is_past(hour: &HourlyRequests<'_>, now: Timestamp) -> bool {
    hour.span.first < now.plus(DAY)
}

/// The quiet start or end of a week is not part of a gap in its neighbour.
fn within_weeks(mut gap: Period, threshold: u32, zone: Zone) -> Period {
    let [first, last] =
        [gap.start, gap.end].map(|time| IsoWeek::containing(time, zone).period(zone));
    if first != last
        && first.end.since(gap.start) < threshold
        && gap.end.since(first.end) >= threshold
    {
        gap.start = first.end;
    }
    if first != last
        && gap.end.since(last.start) < threshold
        && last.start.since(gap.start) >= threshold
    {
        gap.end = last.start;
    }
    gap
}

fn with_previous_week(week: IsoWeek, zone: Zone) -> Period {
    Period {
        start: week.minus(1).period(zone).start,
        ..week.period(zone)
    }
}

fn coverage(
    week: IsoWeek,
    zone: Zone,
    active: &ActiveHours,
    gaps: &[LogGap],
    elapsed: Period,
) -> WeekCoverage {
    let is_complete = |day: Period| {
        day.end <= elapsed.end && gaps.iter().all(|gap| gap.period.overlap(day) < HOUR)
    };
    let weeks: [_; WEEKS] = std::array::from_fn(|back| week.minus(back as u32));
    WeekCoverage {
        week,
        has_requests: weeks.map(|week| active.touches(week.period(zone))),
        complete_days: weeks
            .map(|week| std::array::from_fn(|day| is_complete(week.day(day, zone)))),
    }
}
