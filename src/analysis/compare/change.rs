//! When a count has changed between two periods, and which part of the site accounts for it.

use foldhash::HashMap;

use crate::analysis::findings::on_host;
use crate::report::compare::Rates;
use crate::report::{BotRow, Change, Report, Trap, Trend};
use crate::util::words::number;

/// Below this many hits, a percentage or a doubling is noise.
pub(in crate::analysis) const MIN_BASE_HITS: u64 = 50;
/// A bot with fewer hits than this comes and goes all the time.
pub(super) const MIN_PRESENT_HITS: u64 = 10;

/// The days that the log covers of the earlier period and of the later one.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct PeriodDays {
    pub before: f64,
    pub after: f64,
}

pub(in crate::analysis) const EQUAL_LENGTHS: PeriodDays = PeriodDays {
    before: 7.0,
    after: 7.0,
};

/// One figure in two periods.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct Counts {
    pub before: u64,
    pub after: u64,
    pub days: PeriodDays,
}

impl Counts {
    pub fn of_equal_periods(before: u64, after: u64) -> Self {
        Self {
            before,
            after,
            days: EQUAL_LENGTHS,
        }
    }

    /// What `after` would be if the rate had not changed.
    pub fn expected(self) -> f64 {
        self.before as f64 * (self.days.after / self.days.before)
    }

    /// The same counts, as if the later period had come first.
    pub fn reversed(self) -> Self {
        Self {
            before: self.after,
            after: self.before,
            days: PeriodDays {
                before: self.days.after,
                after: self.days.before,
            },
        }
    }

    /// The change of the rate. `None` if either period has too little to go by.
    pub fn percent(self) -> Option<i64> {
        let (after, expected) = (self.after as f64, self.expected());
        (self.before >= MIN_BASE_HITS && after.max(expected) >= MIN_BASE_HITS as f64)
            .then(|| (100.0 * (after / expected - 1.0)).round() as i64)
    }

    pub fn rates(self) -> Rates {
        let per_day = |count: u64, days: f64| (100.0 * count as f64 / days).round() / 100.0;
        Rates {
            before: self.before,
            after: self.after,
            before_per_day: per_day(self.before, self.days.before),
            after_per_day: per_day(self.after, self.days.after),
            change_percent: self.percent(),
        }
    }

    /// How a bot's traffic changed, if markedly. A bot came in a period if it was seen at all, even at
    /// times that these counts leave out.
    pub fn trend(self, bot: &BotRow, [came_before, came_after]: [bool; 2]) -> Option<Trend> {
        // Both are cut to the shorter period, which is what limits the evidence.
        let shorter = self.days.before.min(self.days.after);
        let then = self.before as f64 * (shorter / self.days.before);
        let now = self.after as f64 * (shorter / self.days.after);
        let least_new = if bot.operator.is_empty() {
            MIN_PRESENT_HITS
        } else {
            1
        };
        let is_large = (now - then).abs() >= MIN_BASE_HITS as f64;
        if !came_before && now >= least_new as f64 {
            Some(Trend::New)
        } else if !came_after && then >= MIN_PRESENT_HITS as f64 {
            Some(Trend::Gone)
        } else if is_large && now >= 2.0 * then {
            Some(Trend::Surging)
        } else {
            (is_large && then >= 2.0 * now).then_some(Trend::Falling)
        }
    }
}

/// Returns a bot's change, with its cause if the `reports` on the two periods show one.
pub(in crate::analysis) fn explain(
    bot: &str,
    trend: Trend,
    reports: Option<[&Report; 2]>,
    days: PeriodDays,
) -> Change {
    let cause = match (trend, reports) {
        (Trend::NewlyRecognised, _) => Some((
            "its earlier requests were counted as people's".into(),
            false,
        )),
        (Trend::New | Trend::Surging, Some([before, after])) => {
            cause(bot, [after, before], [days.after, days.before], "more")
        }
        (Trend::Falling, Some(reports)) => cause(bot, reports, [days.before, days.after], "fewer"),
        _ => None,
    };
    let (cause, in_trap) = cause.unzip();
    Change {
        bot: bot.into(),
        trend,
        cause,
        in_trap: in_trap == Some(true),
    }
}

/// Names the trap, or else the section, that holds at least half of what `busier` has over `quieter`,
/// and says whether it is a trap.
fn cause(
    bot: &str,
    [busier, quieter]: [&Report; 2],
    [busier_days, quieter_days]: [f64; 2],
    word: &str,
) -> Option<(String, bool)> {
    let excess = |busy: u64, quiet: u64| {
        busy.saturating_sub((quiet as f64 * (busier_days / quieter_days)).round() as u64)
    };
    let hits = |report: &Report| {
        report
            .bots
            .iter()
            .find(|row| row.name == bot)
            .map_or(0, |row| row.hits)
    };
    let difference = Some(excess(hits(busier), hits(quieter))).filter(|it| *it > 0)?;
    let on = |host: &Option<String>| on_host(host.as_deref());

    let trapped = |trap: &Trap| -> u64 {
        let caught = trap.bots.iter().filter(|it| it.name == bot);
        caught.map(|it| it.hits).sum()
    };
    let earlier = quieter.traps.iter().flatten();
    let earlier = HashMap::from_iter(earlier.map(|trap| (&trap.id, trapped(trap))));
    let traps = busier.traps.iter().flatten().map(|trap| {
        let excess = excess(trapped(trap), earlier.get(&trap.id).copied().unwrap_or(0));
        (
            excess,
            format!("in the trap {}{}", trap.pattern, on(&trap.host)),
        )
    });

    let budgets = busier
        .budget
        .iter()
        .flatten()
        .filter(|budget| budget.bot == bot);
    let sections = budgets.flat_map(|budget| {
        let other = quieter
            .budget
            .iter()
            .flatten()
            .find(|it| it.bot == bot && it.host == budget.host);
        budget.sections.iter().map(move |share| {
            // A section that a cut list leaves out has at most what that list does not show.
            let then = other.map_or_else(
                || hits(quieter),
                |other| {
                    let listed = other.sections.iter().find(|it| it.section == share.section);
                    listed.map_or(other.other_sections_hits, |it| it.hits)
                },
            );
            let place = format!("under {}{}", share.section, on(&budget.host));
            (excess(share.hits, then), place)
        })
    });
    let explains = |(excess, _): &(u64, String)| *excess > 0 && 2 * excess >= difference;
    let trap = traps.filter(explains).max();
    let is_trap = trap.is_some();
    let (excess, place) = trap.or_else(|| sections.filter(explains).max())?;
    // Counts of periods that differ in length compare only as rates.
    let (excess, unit) = match busier_days == quieter_days {
        true => (excess, ""),
        false => ((excess as f64 / busier_days).ceil() as u64, " a day"),
    };
    let noun = if excess == 1 { "hit" } else { "hits" };
    Some((
        format!("{} {word} {noun}{unit} {place}", number(excess)),
        is_trap,
    ))
}
