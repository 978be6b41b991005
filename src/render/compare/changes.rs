//! How a block or a migration has worked.

use super::{cells, from_to, rate, rate_columns};
use crate::render::document::{Cell, Document, TableColumn};
use crate::report::compare::{
    BlockOutcome, BlockedKind, OldAnswer, PeriodComparison, Rates, UrlGroup,
};
use crate::util::words::{count, list, number};

pub(super) fn blocks(comparison: &PeriodComparison, document: &mut Document<'_>) {
    let (blocks, top) = (&comparison.blocks, comparison.later.settings.top);
    if blocks.is_empty() {
        return;
    }
    let row = |block: &BlockOutcome, period: &str, side: fn(Rates) -> (u64, f64)| {
        let [(attempts, per_day), (served, _), (refused, _)] =
            [block.attempts, block.served, block.refused].map(side);
        let shares = [served, refused, attempts - served - refused].map(|part| match attempts {
            0 => Cell::none(),
            all => Cell::share(part, all).prefixed(&number(part)),
        });
        let first = [
            Cell::text(name(block)),
            Cell::text(period),
            Cell::count(attempts),
            rate(per_day),
        ];
        first.into_iter().chain(shares).collect()
    };
    let rows = blocks.iter().take(top).flat_map(|block| {
        [
            row(block, "before", |it| (it.before, it.before_per_day)),
            row(block, "after", |it| (it.after, it.after_per_day)),
        ]
    });
    let mut columns = vec![TableColumn::text("Client"), TableColumn::label("Period")];
    columns.extend(["Attempts", "Per day", "Served", "Refused", "Other"].map(TableColumn::number));
    let section = document.section("Blocks");
    section.about =
        "Clients that the site has begun to refuse, and how often they still get through.";
    section.table(
        columns,
        rows,
        blocks.len().saturating_sub(top) as u64,
        "client",
    );
    if blocks
        .iter()
        .any(|it| it.attempts.before > 0 && it.attempts.after == 0)
    {
        section.paragraph("A client without attempts has stopped coming, or is dropped by a firewall or CDN before this log sees it.");
    }
}

fn name(block: &BlockOutcome) -> String {
    match block.kind {
        BlockedKind::Impostors => format!("Fake {}", block.name),
        _ => block.name.clone(),
    }
}

pub(super) fn migration(comparison: &PeriodComparison, document: &mut Document<'_>) {
    let Some(migration) = &comparison.migration else {
        return;
    };
    let section = document.section("Old and new URLs");
    section.about = "Pages that used to work and have gone, and pages of a kind that is new.";
    for (group, age) in [(&migration.old, "old"), (&migration.new, "new")] {
        if group.urls > 0 {
            section.paragraph(describe(group, age));
        }
    }
    if migration.new.failing > 0 {
        let failing = number(migration.new.failing);
        section.paragraph(format!(
            "Of the new URLs, {failing} last answered with an error."
        ));
    }
    let mut columns = vec![TableColumn::text("Old URLs now answer")];
    columns.extend(["URLs", "Requests"].map(TableColumn::number));
    let rows = migration.answers.iter().map(|it| {
        let urls = Cell::share(it.urls, migration.old.urls).prefixed(&number(it.urls));
        vec![Cell::text(label(it.answer)), urls, Cell::count(it.requests)]
    });
    section
        .caption("What the old URLs answer")
        .table(columns, rows, 0, "answer");

    let mut columns = vec![
        TableColumn::text("To mend, per day"),
        TableColumn::label("Status"),
    ];
    columns.extend(
        ["Search", "Visits"]
            .into_iter()
            .flat_map(|it| rate_columns(it).into_iter().take(2)),
    );
    let rows = migration.to_mend.iter().map(|it| {
        let rates = [it.search_hits, it.visits]
            .into_iter()
            .flat_map(|it| cells(it).into_iter().take(2));
        [
            Cell::url(it.host.as_deref(), &it.url),
            Cell::text(it.status),
        ]
        .into_iter()
        .chain(rates)
        .collect()
    });
    section.caption("Redirects still to mend").table(
        columns,
        rows,
        migration.to_mend_omitted,
        "URL",
    );
    if !migration.to_mend.is_empty() {
        section.paragraph("Give each old URL a 301 to its new page, or 410 if it has none, and make the new ones work. A log does not show where redirects lead; `botlog check LOG --origin URL` does.");
    }
}

fn describe(group: &UrlGroup, age: &str) -> String {
    format!(
        "{}, such as {}: search crawlers' requests went {}, and visits {}.",
        count(group.urls, &format!("{age} URL")),
        list(&group.patterns, group.patterns.len()),
        from_to(group.search_hits),
        from_to(group.visits)
    )
}

fn label(answer: OldAnswer) -> &'static str {
    match answer {
        OldAnswer::PermanentRedirect => "A permanent redirect",
        OldAnswer::TemporaryRedirect => "A temporary redirect",
        OldAnswer::NotFound => "Not found (404)",
        OldAnswer::Gone => "Gone (410)",
        OldAnswer::Error => "Another error",
        OldAnswer::StillServed => "The page, as before",
        OldAnswer::NotRequested => "Not requested since",
    }
}
