//! Googlebot or bingbot crawls much less than it did.

use super::{Check, Detector};
use crate::analysis::compare::change::MIN_BASE_HITS;
use crate::analysis::weekly::BotWeek;
use crate::report::{Finding, FindingKind, Severity, State, Trend};
use crate::util::words::count;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "coverage.crawl-drop",
        summary: "A search engine crawls much less",
        when: "In a weekly report: Googlebot or bingbot is gone or falling, from at least 50 hits, and no trap explains it.",
        severity: "High if it is gone; else medium.",
        why: "New and changed pages reach the index later, or not at all.",
        fix: "Check that no firewall, CDN rule or robots.txt keeps it out, and see the crawl statistics in its webmaster tools.",
        misses: None,
    },
    detector: Detector::BotWeek(finding),
    #[cfg(test)]
    example,
};

fn finding(bot: &BotWeek<'_>) -> Option<Finding> {
    let (name, comparison) = (bot.name, bot.comparison);
    let before = comparison.previous_hits.filter(|_| bot.is_major_engine)?;
    let gone = || bot.finding(&CHECK, Severity::High, format!("{name} has stopped coming"));
    match bot.change.map(|change| change.trend) {
        Some(Trend::Gone) if before >= MIN_BASE_HITS => gone(),
        Some(Trend::Falling) => {
            let fall = comparison.change_percent?.unsigned_abs();
            bot.finding(
                &CHECK,
                Severity::Medium,
                format!("{name} crawled {fall}% less"),
            )
        }
        // It was already gone in the week before.
        None if bot.hits + before == 0 && comparison.median_change_percent.is_some() => {
            let usual = count(comparison.median_hits?, "hit");
            Some(Finding {
                evidence: format!("It had {usual} in the median week."),
                state: Some(State::Continuing),
                ..gone()?
            })
        }
        _ => None,
    }
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let line = |hour| match hour {
        ..168 => Line::googlebot("/").later(3600 * (hour - 10)),
        _ => Line::browser("/").later(3600 * (hour - 10)),
    };
    Example::of((0..2 * 168).map(line)).weekly()
}
