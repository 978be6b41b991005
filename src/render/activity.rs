//! The charts of hits over time.

use std::cmp::Reverse;

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta};

use super::chart::{
    ChartScale, ChartSeries, ColourRole, ColumnChartData, DailyChartData, HeatMapData,
    LabelledPeriod, TimeTick, daily_bars,
};
use super::document::{ContentBlock, Document};
use super::period::dates;
use crate::model::time::{HOUR, Span, Timestamp, Zone};
use crate::report::{
    Finding, Gap, HourlyHits, Report, Section, SlotCounts, Time, TimeStep, Timeline, TimelineSlot,
};
use crate::util::words::{count, date, number, weekday_and_time};

const TICKS: u32 = 9;
/// The most incidents or gaps marked on a chart. More would hide it.
const MAX_MARKS: usize = 40;
/// The most bars in a finding's chart. A longer period has several days to a bar.
const MAX_DAILY_BARS: usize = 200;

pub(super) fn activity(report: &Report, document: &mut Document<'_>) {
    let [bots, errors] =
        [Section::Bots, Section::Errors].map(|section| report.settings.shows(section));
    let timeline = report.timeline.as_ref();
    let Some(timeline) = timeline.filter(|_| document.is_html() && (bots || errors)) else {
        return;
    };
    let section = document.section("Activity");
    section.about = "When bots came, and how the site answered them. Impostors are left out.";
    if bots {
        section
            .blocks
            .extend(by_bot(report, timeline).map(ContentBlock::Columns));
    }
    section
        .blocks
        .extend(by_status(report, timeline).map(ContentBlock::Columns));
    let incidents = report.errors.as_ref().map(|errors| errors.incidents.len());
    if let Some(incidents) = incidents.filter(|incidents| *incidents > MAX_MARKS) {
        let incidents = number(incidents as u64);
        section.paragraph(format!(
            "The largest {MAX_MARKS} of {incidents} incidents are marked."
        ));
    }
    if bots {
        section
            .blocks
            .extend(by_hour(report, timeline).map(ContentBlock::Heat));
    }
}

fn by_bot(report: &Report, timeline: &Timeline) -> Option<ColumnChartData> {
    let named = timeline.bots.iter().enumerate();
    let mut series: Vec<_> = named
        .map(|(index, name)| ChartSeries::new(name, ColourRole::Series(index)))
        .collect();
    series.push(ChartSeries::new("All other bots", ColourRole::Rest));
    let values = |counts: &SlotCounts| {
        let named = counts.by_bot.iter().take(timeline.bots.len());
        named.chain(counts.by_bot.last()).copied().collect()
    };
    Some(ColumnChartData {
        title: format!("Hits per {}, by bot", timeline.step.name()),
        series,
        ..over_time(
            report,
            timeline.zone,
            timeline.step,
            &timeline.slots,
            values,
        )?
    })
}

fn by_status(report: &Report, timeline: &Timeline) -> Option<ColumnChartData> {
    let mut incidents: Vec<_> = report
        .errors
        .iter()
        .flat_map(|errors| &errors.incidents)
        .collect();
    incidents.sort_by_key(|incident| Reverse(incident.hits));
    let incidents = incidents
        .iter()
        .take(MAX_MARKS)
        .map(|incident| LabelledPeriod {
            start: incident.start,
            end: incident.end,
            label: format!(
                "Incident, {}: {} of search crawlers",
                between(incident.start, incident.end),
                count(incident.hits, "failed request")
            ),
        });
    // Errors are at the bottom of the stack, where their share is easiest to read.
    let values = |counts: &SlotCounts| {
        let [success, redirect, client, server, other] = counts.by_outcome;
        vec![server, client, redirect, success, other]
    };
    Some(ColumnChartData {
        title: format!("Status mix per {}", timeline.step.name()),
        scale: ChartScale::Shares,
        series: vec![
            ChartSeries::new("5xx server error", ColourRole::Bad),
            ChartSeries::new("4xx client error", ColourRole::Warning),
            ChartSeries::new("3xx redirect", ColourRole::Fair),
            ChartSeries::new("2xx and 304", ColourRole::Good),
            ChartSeries::new("Other or none", ColourRole::Rest),
        ],
        incidents: incidents.collect(),
        ..over_time(
            report,
            timeline.zone,
            timeline.step,
            &timeline.slots,
            values,
        )?
    })
}

/// Builds a chart's time axis and stacks. In a weekly report the axis is the whole week, however
/// little of it is logged.
pub(super) fn over_time<C>(
    report: &Report,
    zone: Zone,
    step: TimeStep,
    slots: &[TimelineSlot<C>],
    values: impl Fn(&C) -> Vec<u64>,
) -> Option<ColumnChartData> {
    let logged = (slots.first()?.start, slots.last()?.end);
    let week = report.week.as_ref();
    let (start, end) = week.map_or(logged, |week| (week.start, week.end));
    let stack = |slot: &TimelineSlot<C>| {
        let (start, end) = (slot.start, slot.end);
        let label = slot_name(slot, step);
        (LabelledPeriod { start, end, label }, values(&slot.counts))
    };
    // An empty slot in a gap of the log is unknown, so it is not drawn as zero.
    let is_known = |slot: &&TimelineSlot<C>| {
        values(&slot.counts).iter().any(|value| *value > 0)
            || !gaps(report).any(|gap| gap.start < slot.end && gap.end > slot.start)
    };
    let stacks = slots.iter().filter(is_known).map(stack).collect();
    let gaps = gaps(report).filter(|gap| gap.start < end && gap.end > start);
    let gaps = gaps.take(MAX_MARKS).map(|gap| LabelledPeriod {
        start: gap.start,
        end: gap.end,
        label: super::week::gap(gap),
    });
    Some(ColumnChartData {
        title: String::new(),
        scale: ChartScale::Counts,
        series: Vec::new(),
        start,
        end,
        ticks: ticks(start, end, zone),
        stacks,
        incidents: Vec::new(),
        gaps: gaps.collect(),
    })
}

fn gaps(report: &Report) -> impl Iterator<Item = &Gap> {
    report.week.iter().flat_map(|week| &week.gaps)
}

fn ticks(start: Time, end: Time, zone: Zone) -> Vec<TimeTick> {
    let [first, last] = [start, end].map(|time| Timestamp::clamped(time.timestamp()));
    let span = Span { first, last };
    let step = TimeStep::covering(span, TICKS);
    let tick = |time: Time| {
        let (label, needs_year) = match step {
            TimeStep::Minutes(_) | TimeStep::Hours(_) if time.time() != NaiveTime::MIN => {
                ("%R", false)
            }
            TimeStep::Minutes(_) | TimeStep::Hours(_) | TimeStep::Days(_) => ("%-d %b", true),
            TimeStep::Months(..12) => ("%b", true),
            TimeStep::Months(_) => ("%Y", false),
        };
        TimeTick {
            time,
            label: time.format(label).to_string(),
            year: needs_year.then(|| time.year()),
        }
    };
    let edges = step.edges(span, zone).into_iter();
    edges
        .map(|edge| zone.local(edge))
        .filter(|time| (start..end).contains(time))
        .map(tick)
        .collect()
}

/// The report's first and last instant. Those of a weekly report are the week's.
fn report_period(report: &Report) -> Option<(Time, Time)> {
    match &report.week {
        Some(week) => Some((week.start, week.end - TimeDelta::seconds(1))),
        None => report.input.first.zip(report.input.last),
    }
}

/// `None` for a finding without requests, and for a log of one day.
pub(super) fn by_day(finding: &Finding, report: &Report) -> Option<DailyChartData> {
    let (start, end) = report_period(report)?;
    let last_day = usize::try_from((end.date_naive() - start.date_naive()).num_days()).ok();
    let days = last_day.filter(|last| *last > 0)? + 1;
    let per_bar = match days.div_ceil(MAX_DAILY_BARS) {
        1 => 1,
        more => more.next_multiple_of(7),
    };
    let bars = daily_bars(&finding.days, start.date_naive(), days, per_bar);
    bars.iter().any(|hits| *hits > 0).then(|| DailyChartData {
        step: TimeStep::Days(per_bar as u32).name(),
        bars,
        ends: [start, end].map(date),
    })
}

fn slot_name<C>(slot: &TimelineSlot<C>, step: TimeStep) -> String {
    let (first, last) = (slot.start, slot.end - TimeDelta::seconds(1));
    match step {
        TimeStep::Minutes(_) | TimeStep::Hours(_) => {
            format!("{}-{}", weekday_and_time(first), slot.end.format("%R"))
        }
        TimeStep::Days(1) => first.format("%a %-d %b %Y").to_string(),
        TimeStep::Days(_) | TimeStep::Months(_) => dates(first, last),
    }
}

fn between(start: Time, end: Time) -> String {
    let same_day = start.date_naive() == end.date_naive();
    let end = if same_day {
        end.format("%R").to_string()
    } else {
        weekday_and_time(end)
    };
    format!("{} to {end}", weekday_and_time(start))
}

fn by_hour(report: &Report, timeline: &Timeline) -> Option<HeatMapData> {
    let zone = timeline.zone;
    let dates = match &timeline.hours {
        HourlyHits::ByDate(dates) => dates,
        HourlyHits::ByWeekday(weekdays) => {
            let days = weekdays.iter();
            return Some(HeatMapData {
                title: format!("Hits by weekday and hour ({zone})"),
                days: days
                    .map(|(day, hits)| (day.to_string(), hits.map(Some)))
                    .collect(),
            });
        }
    };
    let (first, last) = report.input.first.zip(report.input.last)?;
    let (start, end) = report_period(report)?;
    let is_logged = |date: NaiveDate, hour| {
        let start = zone.instant(date.and_time(NaiveTime::MIN) + TimeDelta::hours(hour));
        let within = |gap: &Gap| (gap.start.timestamp()..gap.end.timestamp()).contains(&start);
        start + i64::from(HOUR) > first.timestamp()
            && start <= last.timestamp()
            && !gaps(report).any(|gap| gap.scope.is_none() && within(gap))
    };
    let day = |date: NaiveDate| {
        let hits = dates.get(&date).copied().unwrap_or_default();
        let hour =
            |hour: usize| Some(hits[hour]).filter(|hits| *hits > 0 || is_logged(date, hour as i64));
        (
            date.format("%a %-d %b %Y").to_string(),
            std::array::from_fn(hour),
        )
    };
    let days = start.date_naive().iter_days();
    Some(HeatMapData {
        title: format!("Hits by day and hour ({zone})"),
        days: days
            .take_while(|date| *date <= end.date_naive())
            .map(day)
            .collect(),
    })
}
