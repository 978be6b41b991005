//! All of a comparison's tables as one list of rows.

use std::io;

use crate::render::export::{ExportSchema, ExportType, ExportValue};
use crate::report::compare::{PeriodComparison, Rates};

pub(crate) const COLUMNS: ExportSchema = &[
    ("table", ExportType::Text),
    ("name", ExportType::Text),
    ("of", ExportType::Text),
    ("state", ExportType::Text),
    ("before", ExportType::Count),
    ("after", ExportType::Count),
    ("before_per_day", ExportType::Decimal),
    ("after_per_day", ExportType::Decimal),
    ("change_percent", ExportType::Decimal),
];

pub(crate) fn for_each_row(
    comparison: &PeriodComparison,
    mut visit: impl FnMut(&[ExportValue<'_>]) -> io::Result<()>,
) -> io::Result<()> {
    let mut row = |texts: [&str; 4], rates: Option<Rates>| {
        let figures = [
            ExportValue::count(rates.map(|it| it.before)),
            ExportValue::count(rates.map(|it| it.after)),
            ExportValue::Decimal(rates.map(|it| it.before_per_day)),
            ExportValue::Decimal(rates.map(|it| it.after_per_day)),
            ExportValue::Decimal(rates.and_then(|it| it.change_percent).map(|it| it as f64)),
        ];
        visit(&Vec::from_iter(
            texts.map(ExportValue::text).into_iter().chain(figures),
        ))
    };
    for total in &comparison.totals {
        row(["totals", total.name, "requests", ""], Some(total.rates))?;
    }
    for bot in &comparison.bots {
        let trend = String::from_iter(bot.trend.map(|it| it.to_string()));
        row(["bots", &bot.name, "hits", &trend], Some(bot.hits))?;
    }
    for (table, all) in [
        ("statuses", &comparison.statuses),
        ("sections", &comparison.sections),
    ] {
        for it in all {
            for (of, rates) in [
                ("hits", it.hits),
                ("search", it.search),
                ("visits", it.visits),
            ] {
                row([table, &it.name, of, ""], Some(rates))?;
            }
        }
    }
    for trap in &comparison.traps {
        row(["traps", &trap.id, "hits", ""], Some(trap.hits))?;
    }
    for it in comparison.findings.iter().chain(&comparison.undecided) {
        let state = String::from_iter(it.finding.state.map(|it| it.to_string()));
        row(["findings", &it.finding.id, "hits", &state], it.requests)?;
    }
    for block in &comparison.blocks {
        for (of, rates) in [
            ("attempts", block.attempts),
            ("served", block.served),
            ("refused", block.refused),
        ] {
            row(
                ["blocks", &block.name, of, &block.kind.to_string()],
                Some(rates),
            )?;
        }
    }
    let Some(migration) = &comparison.migration else {
        return Ok(());
    };
    for (name, group) in [("old", &migration.old), ("new", &migration.new)] {
        row(["migration", name, "search", ""], Some(group.search_hits))?;
        row(["migration", name, "visits", ""], Some(group.visits))?;
    }
    for it in &migration.to_mend {
        let (url, answer) = (
            it.host.clone().unwrap_or_default() + &it.url,
            it.answer.to_string(),
        );
        row(["to_mend", &url, "search", &answer], Some(it.search_hits))?;
        row(["to_mend", &url, "visits", &answer], Some(it.visits))?;
    }
    Ok(())
}
