//! Each bot's hits against the weeks before, on the days that the log covers in full.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::NaiveDate;

use super::WEEKS;
use super::calendar::IsoWeek;
use crate::analysis::compare::change::{Counts, EQUAL_LENGTHS, explain};
use crate::report::{BotRow, Change, Comparison, Report, Trend, Week};

type HitsByDay = BTreeMap<NaiveDate, u64>;

/// How much of each week the log covers. Index 0 is the reported week, and 1 the week before.
pub(super) struct WeekCoverage {
    pub week: IsoWeek,
    pub has_requests: [bool; WEEKS],
    pub complete_days: [[bool; 7]; WEEKS],
}

impl WeekCoverage {
    /// Sums the hits of the week `back` weeks ago, on the weekdays for which `counts` is true.
    fn sum(&self, days: &HitsByDay, back: usize, counts: impl Fn(usize) -> bool) -> u64 {
        let week = self.week.minus(back as u32);
        let dates = (0..7).filter(|day| counts(*day)).map(|day| week.date(day));
        dates.filter_map(|date| days.get(&date)).sum()
    }

    /// Whether this week and the one before both cover this weekday in full.
    fn in_both(&self, weekday: usize) -> bool {
        self.complete_days[0][weekday] && self.complete_days[1][weekday]
    }

    pub fn compared_days(&self) -> u32 {
        let compared = (0..7).filter(|day| self.in_both(*day)).count() as u32;
        compared * u32::from(self.has_requests[0] && self.has_requests[1])
    }

    /// This week's and last week's hits on the weekdays that both cover.
    fn like_for_like(&self, days: &HitsByDay) -> Option<[u64; 2]> {
        (self.compared_days() >= Week::LEAST_COMPARED_DAYS)
            .then(|| [0, 1].map(|back| self.sum(days, back, |day| self.in_both(day))))
    }

    /// Returns the median of [`Self::sum`] over the earlier weeks that have no gap.
    fn median(&self, days: &HitsByDay, counts: impl Fn(usize) -> bool + Copy) -> Option<u64> {
        let whole =
            |back: &usize| self.has_requests[*back] && self.complete_days[*back] == [true; 7];
        let sums = (1..WEEKS)
            .filter(whole)
            .map(|back| self.sum(days, back, counts));
        let mut sums = Vec::from_iter(sums);
        sums.sort_unstable();
        let lower = sums.get(sums.len().checked_sub(1)? / 2)?;
        Some(lower.midpoint(sums[sums.len() / 2]))
    }

    pub fn compare(&self, days: &HitsByDay) -> Comparison {
        let covered = |day: usize| self.has_requests[0] && self.complete_days[0][day];
        let enough = (0..7).filter(|day| covered(*day)).count() as u32 >= Week::LEAST_COMPARED_DAYS;
        let usual = self.median(days, covered).filter(|_| enough);
        Comparison {
            previous_hits: self.has_requests[1].then(|| self.sum(days, 1, |_| true)),
            median_hits: self.median(days, |_| true),
            change_percent: self
                .like_for_like(days)
                .and_then(|[now, then]| Counts::of_equal_periods(then, now).percent()),
            median_change_percent: usual.and_then(|then| {
                Counts::of_equal_periods(then, self.sum(days, 0, covered)).percent()
            }),
        }
    }

    /// Returns how a bot's traffic changed and by how many hits, if the change is marked.
    fn trend(&self, bot: &BotRow) -> Option<(Trend, u64)> {
        let [now, then] = self.like_for_like(&bot.days)?;
        let total = |back| self.sum(&bot.days, back, |_| true);
        let came = [(1..WEEKS).any(|back| total(back) > 0), total(0) > 0];
        let trend = Counts::of_equal_periods(then, now).trend(bot, came)?;
        Some((trend, now.abs_diff(then)))
    }
}

/// Fills in the report's comparisons from `surveyed`, the bots table of all five weeks.
pub(super) fn compare(
    coverage: &WeekCoverage,
    surveyed: &[BotRow],
    is_newly_recognised: impl Fn(&str) -> bool,
    report: &mut Report,
    before: Option<&Report>,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for bot in surveyed {
        let mut comparison = coverage.compare(&bot.days);
        let mut trend = coverage.trend(bot);
        if is_newly_recognised(&bot.name)
            && let Some((trend @ (Trend::New | Trend::Surging), _)) = &mut trend
        {
            *trend = Trend::NewlyRecognised;
            (comparison.change_percent, comparison.median_change_percent) = (None, None);
        }
        match report.bots.iter_mut().find(|row| row.name == bot.name) {
            Some(row) => row.comparison = Some(comparison),
            None if comparison.previous_hits > Some(0) => report.bots.push(BotRow {
                comparison: Some(comparison),
                is_listed: bot.is_listed,
                ..BotRow::new(&bot.name, &bot.operator, bot.purpose, bot.verifiable)
            }),
            None => {}
        }
        changes.extend(trend.map(|(trend, size)| (Reverse(size), &bot.name, trend)));
    }
    let absent = report.bots.partition_point(|bot| bot.claimed > 0);
    report.bots[absent..].sort_by(|a, b| a.name.cmp(&b.name));
    changes.sort_by_key(|(size, name, _)| (*size, *name));
    let change = |(_, bot, trend): (_, &String, Trend)| {
        explain(
            bot,
            trend,
            before.map(|before| [before, &*report]),
            EQUAL_LENGTHS,
        )
    };
    changes.into_iter().map(change).collect()
}
