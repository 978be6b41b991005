//! What changed since the week before.

use super::document::{Cell, ContentBlock, Document, TableColumn};
use super::period::when;
use crate::report::{Change, Comparison, Finding, Gap, Report, Section, Week};
use crate::util::words::{count, number, weekday_and_time};

const GAPS_SHOWN: usize = 10;

pub(super) fn resolved_titles(report: &Report) -> Vec<String> {
    let title = |finding: &Finding| match when(finding, report) {
        Some(when) => format!("{} ({when})", finding.title),
        None => finding.title.clone(),
    };
    report.resolved_findings().iter().map(title).collect()
}

pub(super) fn resolved(report: &Report, document: &mut Document<'_>) {
    let titles = resolved_titles(report);
    if report.settings.shows(Section::Findings) && !titles.is_empty() {
        let section = document.section("Resolved");
        section.subheading("Found in the week before, and not in this one:");
        section.blocks.push(ContentBlock::List(titles));
    }
}

pub(super) fn changes(report: &Report, document: &mut Document<'_>) {
    let Some(week) = report
        .week
        .as_ref()
        .filter(|_| report.settings.shows(Section::Bots))
    else {
        return;
    };
    let section = document.section("Changes");
    section.paragraph(summary(week));
    let gaps = week.gaps.iter().take(GAPS_SHOWN).map(gap);
    let more = week
        .gaps
        .len()
        .checked_sub(GAPS_SHOWN)
        .filter(|more| *more > 0);
    let changes = week.changes.iter().take(report.settings.top).map(change);
    let mut items: Vec<_> = gaps
        .chain(more.map(|more| format!("And {}.", count(more as u64, "more gap"))))
        .chain(changes)
        .collect();
    let omitted = week.changes.len().saturating_sub(report.settings.top) as u64;
    items.extend((omitted > 0).then(|| format!("And {}.", count(omitted, "smaller change"))));
    if !items.is_empty() {
        section.blocks.push(ContentBlock::List(items));
    }
    if week.comparison.previous_hits.is_none() && week.comparison.median_hits.is_none() {
        return;
    }

    let mut bots: Vec<_> = report
        .bots
        .iter()
        .filter_map(|bot| Some((bot, bot.comparison.as_ref()?)))
        .collect();
    bots.sort_by_key(|(bot, before)| {
        std::cmp::Reverse(bot.hits.max(before.previous_hits.unwrap_or(0)))
    });
    let change = if week.compared_days == 7 {
        "Change"
    } else {
        "Like for like"
    };
    let mut columns = vec![TableColumn::text("Bot")];
    columns.extend(
        ["This week", "Week before", change, "4-week median", change].map(TableColumn::number),
    );
    let rows = bots.iter().take(report.settings.top).map(|(bot, before)| {
        let hits = |hits: Option<u64>| hits.map_or_else(Cell::none, Cell::count);
        let change = |percent: Option<i64>| {
            percent.map_or_else(Cell::none, |percent| Cell::text(signed(percent)))
        };
        vec![
            Cell::text(&bot.name),
            Cell::count(bot.hits),
            hits(before.previous_hits),
            change(before.change_percent),
            hits(before.median_hits),
            change(before.median_change_percent),
        ]
    });
    section.table(
        columns,
        rows,
        bots.len().saturating_sub(report.settings.top) as u64,
        "bot",
    );
}

pub(super) fn change(change: &Change) -> String {
    let cause = String::from_iter(change.cause.iter().map(|cause| format!(": {cause}")));
    format!("{} is {}{cause}.", change.bot, change.trend)
}

pub(super) fn gap(gap: &Gap) -> String {
    let scope = gap
        .scope
        .as_ref()
        .map(|scope| format!(" of {scope}"))
        .unwrap_or_default();
    let [start, end] = [gap.start, gap.end].map(weekday_and_time);
    format!("Gap in the log{scope}: {start} to {end}.")
}

pub(super) fn signed(percent: i64) -> String {
    let sign = ["-", "", "+"][(percent.signum() + 1) as usize];
    format!("{sign}{}%", number(percent.unsigned_abs()))
}

pub(super) fn summary(week: &Week) -> String {
    let Comparison {
        previous_hits,
        median_hits,
        change_percent,
        median_change_percent,
    } = week.comparison;
    let basis = if week.compared_days == 7 {
        ""
    } else {
        " like for like"
    };
    let figure = |hits, percent: Option<i64>, when| {
        let change = percent
            .map(|percent| format!(" ({}{basis})", signed(percent)))
            .unwrap_or_default();
        format!("{} {when}{change}", number(hits))
    };
    let others = [
        previous_hits.map(|hits| figure(hits, change_percent, "the week before")),
        median_hits
            .filter(|hits| Some(*hits) != previous_hits)
            .map(|hits| figure(hits, median_change_percent, "in the median week")),
    ];
    let others: Vec<_> = others.into_iter().flatten().collect();
    let mut text = format!("Bots made {} in {}", count(week.hits, "request"), week.name);
    if !others.is_empty() {
        text += &format!(", against {}", others.join(" and "));
    }
    text + &match (previous_hits, week.compared_days) {
        (None, _) => ". The log has nothing of the week before.".into(),
        (_, 7) => ".".into(),
        (_, ..Week::LEAST_COMPARED_DAYS) => {
            ". Too few days are complete in both weeks to compare them.".into()
        }
        (_, days) => {
            format!(
                ". Like for like compares only weekdays without a gap: {days} in both of the last two weeks."
            )
        }
    }
}
