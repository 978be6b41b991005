//! The Errors section.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::document::{Cell, Document, DocumentSection, TableColumn};
use crate::report::{Errors, Report};
use crate::util::words::count;

/// Shows the two commonest statuses.
fn statuses(status: &BTreeMap<u16, u64>) -> Cell {
    let mut codes: Vec<_> = status.iter().collect();
    codes.sort_by_key(|(_, hits)| Reverse(**hits));
    let shown: Vec<_> = codes
        .iter()
        .take(2)
        .map(|(code, _)| code.to_string())
        .collect();
    Cell::text(shown.join(" ") + if codes.len() > 2 { " …" } else { "" })
}

pub(super) fn errors(report: &Report, document: &mut Document<'_>) {
    let Some(errors) = report.errors.as_ref().filter(|_| !report.bots.is_empty()) else {
        return;
    };
    let top = report.settings.top;
    let section = document.section("Errors");
    section.about = "Server errors make search engines slow their crawl, and missing pages drop out of the index.";
    if errors.by_bot.is_empty() {
        section.paragraph("No bot got a 4xx or 5xx answer.");
    }
    by_bot(errors, top, section);
    by_url(errors, section);
    incidents(errors, top, section);
    missing_pages(errors, section);
    slow_sections(errors, top, section);
    redirects(errors, top, section);
    robots_txt(errors, top, section);
    if errors.probes > 0 {
        section.paragraph(format!(
            "Left out of the URL tables: {} from scanners and tools.",
            count(errors.probes, "probe")
        ));
    }
}

fn seen_columns() -> [TableColumn; 2] {
    ["First seen", "Last seen"].map(TableColumn::label)
}

fn by_bot(errors: &Errors, top: usize, section: &mut DocumentSection<'_>) {
    let mut columns = vec![TableColumn::text("Bot")];
    columns.extend(
        ["4xx", "5xx", "429"]
            .map(TableColumn::number)
            .into_iter()
            .chain(seen_columns()),
    );
    let rows = errors.by_bot.iter().take(top).map(|bot| {
        let mut row = vec![Cell::text(&bot.bot)];
        row.extend([bot.client_errors, bot.server_errors, bot.rate_limited].map(Cell::count));
        row.extend([bot.first, bot.last].map(Cell::time));
        row
    });
    section.caption("Errors by bot").table(
        columns,
        rows,
        errors.by_bot.len().saturating_sub(top) as u64,
        "bot",
    );
}

fn by_url(errors: &Errors, section: &mut DocumentSection<'_>) {
    let mut columns = vec![
        TableColumn::text("URL"),
        TableColumn::label("Status"),
        TableColumn::number("Hits"),
        TableColumn::text("Mostly"),
    ];
    columns.extend(seen_columns());
    let rows = errors.by_url.iter().map(|url| {
        let bot = url.bots.first().map_or_else(Cell::none, Cell::text);
        vec![
            Cell::url(url.host.as_deref(), &url.url),
            statuses(&url.status),
            Cell::count(url.hits),
            bot,
            Cell::time(url.first),
            Cell::time(url.last),
        ]
    });
    section
        .caption("URLs with most errors")
        .table(columns, rows, errors.urls_omitted, "URL");
}

fn incidents(errors: &Errors, top: usize, section: &mut DocumentSection<'_>) {
    let columns = vec![
        TableColumn::label("Incident"),
        TableColumn::label("Until"),
        TableColumn::label("Status"),
        TableColumn::number("Failed"),
        TableColumn::number("Rate"),
        TableColumn::text("Mostly in"),
    ];
    let rows = errors
        .incidents
        .iter()
        .rev()
        .take(top)
        .rev()
        .map(|incident| {
            let rate = Cell::share(incident.hits, incident.requests);
            let place = Cell::url(incident.host.as_deref(), &incident.pattern);
            vec![
                Cell::time(incident.start),
                Cell::time(incident.end),
                statuses(&incident.status),
                Cell::count(incident.hits),
                rate,
                place,
            ]
        });
    section
        .caption("Incidents: bursts of 5xx and 429 to search crawlers")
        .table(
            columns,
            rows,
            errors.incidents.len().saturating_sub(top) as u64,
            "earlier incident",
        );
}

fn missing_pages(errors: &Errors, section: &mut DocumentSection<'_>) {
    let mut columns = vec![TableColumn::text("Not found")];
    columns.extend(["URLs", "Search crawler hits", "Visits"].map(TableColumn::number));
    columns.push(TableColumn::text("Example"));
    let rows = errors.broken.iter().map(|broken| {
        let mut row = vec![Cell::url(broken.host.as_deref(), &broken.pattern)];
        row.extend([broken.urls, broken.hits, broken.visits].map(Cell::count));
        row.push(
            broken
                .examples
                .first()
                .map_or_else(Cell::none, |url| Cell::url(None, url)),
        );
        row
    });
    section.caption("Missing pages by pattern").table(
        columns,
        rows,
        errors.broken_omitted,
        "pattern",
    );
}

fn slow_sections(errors: &Errors, top: usize, section: &mut DocumentSection<'_>) {
    let columns = vec![
        TableColumn::text("Slow section"),
        TableColumn::number("Hits"),
        TableColumn::number("Median"),
        TableColumn::number("p95"),
    ];
    let rows = errors.slow.iter().take(top).map(|slow| {
        let [median, p95] = [slow.response_time.median_ms, slow.response_time.p95_ms]
            .map(|millis| Cell::seconds(Some(millis / 1000.0)));
        vec![
            Cell::url(slow.host.as_deref(), &slow.section),
            Cell::count(slow.hits),
            median,
            p95,
        ]
    });
    section.caption("Slow sections").table(
        columns,
        rows,
        errors.slow.len().saturating_sub(top) as u64,
        "section",
    );
}

fn redirects(errors: &Errors, top: usize, section: &mut DocumentSection<'_>) {
    let columns = vec![
        TableColumn::number("Redirects"),
        TableColumn::number("Of search crawler hits"),
        TableColumn::text("Most redirected URL"),
    ];
    let rows = errors.redirects.iter().take(top).map(|redirects| {
        let example = Cell::url(
            redirects.host.as_deref(),
            redirects.examples.first().map_or("", String::as_str),
        );
        vec![
            Cell::count(redirects.hits),
            Cell::share(redirects.hits, redirects.requests),
            example,
        ]
    });
    section.caption("Redirects given to search crawlers").table(
        columns,
        rows,
        errors.redirects.len().saturating_sub(top) as u64,
        "host",
    );
}

fn robots_txt(errors: &Errors, top: usize, section: &mut DocumentSection<'_>) {
    let columns = vec![
        TableColumn::text("robots.txt"),
        TableColumn::number("Fetches"),
        TableColumn::label("Status"),
        TableColumn::label("Last"),
        TableColumn::number("Last status"),
    ];
    let rows = errors.robots_txt.iter().take(top).map(|health| {
        let url = Cell::url(health.host.as_deref(), "/robots.txt");
        vec![
            url,
            Cell::count(health.hits),
            statuses(&health.status),
            Cell::time(health.last),
            Cell::text(health.last_status),
        ]
    });
    section.caption("Answers for robots.txt").table(
        columns,
        rows,
        errors.robots_txt.len().saturating_sub(top) as u64,
        "host",
    );
}
