//! The rows of `botlog pages`, for programs and as a table.

use super::document::{Cell, DisplayTable, TableColumn};
use super::export::ExportType::{Count, Decimal, Flag, Text, Time};
use super::export::{ExportSchema, ExportValue};
use super::{TextLayout, text};
use crate::analysis::pages::{PageRow, PageRows};
use crate::model::{Indexability, Result};
use crate::util::words::count;

const WIDEST_LINE: usize = 240;

pub(crate) const COLUMNS: ExportSchema = &[
    ("host", Text),
    ("url", Text),
    ("kind", Text),
    ("googlebot_hits", Count),
    ("search_hits", Count),
    ("ai_hits", Count),
    ("assistant_hits", Count),
    ("bot_hits", Count),
    ("visits", Count),
    ("assistant_visits", Count),
    ("first_crawl", Time),
    ("last_crawl", Time),
    ("last_status", Count),
    ("first_visit", Time),
    ("days_to_visit", Decimal),
    ("in_crawl", Flag),
    ("in_sitemap", Flag),
    ("orphan", Flag),
    ("indexable", Flag),
    ("indexability", Text),
    ("crawl_status", Count),
    ("depth", Count),
    ("inlinks", Count),
    ("word_count", Count),
    ("clicks", Count),
    ("impressions", Count),
    ("google_last_crawl", Text),
];

pub(crate) fn export_row<'a>(row: &PageRow<'a>) -> [ExportValue<'a>; COLUMNS.len()] {
    [
        ExportValue::text(row.host.unwrap_or_default()),
        ExportValue::text(row.url),
        ExportValue::text(row.kind),
        ExportValue::count(row.googlebot_hits),
        ExportValue::count(row.search_hits),
        ExportValue::count(row.ai_hits),
        ExportValue::count(row.assistant_hits),
        ExportValue::count(row.bot_hits),
        ExportValue::count(row.visits),
        ExportValue::count(row.assistant_visits),
        ExportValue::time(row.first_crawl),
        ExportValue::time(row.last_crawl),
        ExportValue::count(row.last_status),
        ExportValue::time(row.first_visit),
        ExportValue::Decimal(row.days_to_visit),
        ExportValue::flag(row.in_crawl),
        ExportValue::flag(row.in_sitemap),
        ExportValue::flag(row.orphan),
        ExportValue::flag(row.indexability.map(|it| it == Indexability::Indexable)),
        ExportValue::text(row.indexability.map_or("", Into::into)),
        ExportValue::count(row.crawl_status),
        ExportValue::count(row.depth),
        ExportValue::count(row.inlinks),
        ExportValue::count(row.word_count),
        ExportValue::count(row.clicks),
        ExportValue::count(row.impressions),
        ExportValue::Text(row.google_last_crawl.map(|date| date.to_string().into())),
    ]
}

/// A table of the columns that have any value. The URL comes last, so that it is seldom cut.
pub(crate) fn as_text(rows: &PageRows<'_>, page: TextLayout) -> Result<String> {
    let mut columns = Vec::from(
        ["Googlebot", "Search", "AI", "Visits", "Clicks", "Depth"].map(TableColumn::number),
    );
    columns.extend(["Status", "In crawl", "Last crawl"].map(TableColumn::label));
    let (mut cells, mut places) = (Vec::new(), Vec::new());
    rows.for_each(|row| {
        cells.push(figures(row));
        places.push((row.host.map(String::from), row.url.to_owned()));
        Ok(())
    })?;
    if cells.is_empty() {
        return Ok("No URL is selected.\n".into());
    }
    let is_shown =
        Vec::from_iter((0..columns.len()).map(|at| cells.iter().any(|line| line[at].is_some())));
    fn shown<T>(all: Vec<T>, is_shown: &[bool]) -> impl Iterator<Item = T> {
        all.into_iter()
            .zip(is_shown)
            .filter(|it| *it.1)
            .map(|it| it.0)
    }
    let has_hosts = places.iter().any(|it| it.0 != places[0].0);
    let line = |(cells, (host, url)): (Vec<Option<Cell>>, &(Option<String>, String))| {
        let figures = shown(cells, &is_shown).map(|it| it.unwrap_or_else(Cell::none));
        figures
            .chain([Cell::url(host.as_deref().filter(|_| has_hosts), url)])
            .collect()
    };
    let more = count(rows.omitted, "more URL");
    let table = DisplayTable {
        columns: shown(columns, &is_shown)
            .chain([TableColumn::text("URL")])
            .collect(),
        rows: cells.into_iter().zip(&places).map(line).collect(),
        footnote: (rows.omitted > 0)
            .then(|| format!("and {more}; --top N shows more, and -o pages.csv all")),
    };
    Ok(text::table(
        &table,
        TextLayout {
            width: WIDEST_LINE,
            ..page
        },
        "",
    ))
}

fn figures(row: &PageRow<'_>) -> Vec<Option<Cell>> {
    let counts =
        [row.googlebot_hits, row.search_hits, row.ai_hits, row.visits].map(|it| it.map(u64::from));
    let counts = counts
        .into_iter()
        .chain([row.clicks, row.depth.map(u64::from)]);
    let in_crawl = match (row.orphan, row.indexability, row.in_crawl) {
        (Some(true), ..) => Some("orphan"),
        (_, Some(indexability), _) => Some(indexability.into()),
        (.., in_crawl) => in_crawl.map(|it| if it { "yes" } else { "no" }),
    };
    let last_crawl = row.last_crawl.map(|time| Cell::text(time.format("%F")));
    let others = [
        row.last_status.map(Cell::text),
        in_crawl.map(Cell::text),
        last_crawl,
    ];
    counts.map(|it| it.map(Cell::count)).chain(others).collect()
}
