//! A ranking, as text and as rows to export.

use unicode_width::UnicodeWidthStr;

use super::document::{Cell, DisplayTable, TableColumn};
use super::export::{ExportSchema, ExportType, ExportValue};
use super::text::{self, TextLayout};
use crate::model::Verdict;
use crate::report::{RankBy, RankOrder, RankedRow, Ranking, Usage};
use crate::util::words::{count, duration, inert, number, percent, shorten, size};

/// A key this wide, as any network of IPv4 is, always stays beside its figures.
const MIN_KEY_WIDTH: usize = 18;
/// Text cuts a key at this width. The other formats have it whole.
const MAX_KEY: usize = 400;

pub(crate) const COLUMNS: ExportSchema = &[
    ("key", ExportType::Text),
    ("host", ExportType::Text),
    ("requests", ExportType::Count),
    ("bytes", ExportType::Count),
    ("errors", ExportType::Count),
    ("seconds", ExportType::Decimal),
    ("addresses", ExportType::Count),
    ("first", ExportType::Time),
    ("last", ExportType::Time),
    ("class", ExportType::Text),
    ("declared", ExportType::Count),
    ("automated", ExportType::Count),
    ("person", ExportType::Count),
    ("unclassified", ExportType::Count),
    ("bot", ExportType::Text),
    ("verdict", ExportType::Text),
    ("group", ExportType::Text),
    ("hidden", ExportType::Text),
    ("owner", ExportType::Text),
];

pub(crate) fn export_row(row: &RankedRow) -> [ExportValue<'_>; COLUMNS.len()] {
    fn text(text: Option<&str>) -> ExportValue<'_> {
        ExportValue::text(text.unwrap_or_default())
    }
    [
        text(Some(&*row.key).filter(|key| *key != RankedRow::NO_KEY)),
        text(row.host.as_deref()),
        ExportValue::Count(row.usage.requests),
        ExportValue::Count(row.usage.bytes),
        ExportValue::Count(row.usage.errors),
        ExportValue::Decimal(row.usage.seconds()),
        ExportValue::Count(row.addresses),
        ExportValue::Time(row.first.unwrap_or_default()),
        ExportValue::Time(row.last.unwrap_or_default()),
        text(row.class),
        ExportValue::Count(row.classes.declared),
        ExportValue::Count(row.classes.automated),
        ExportValue::Count(row.classes.person),
        ExportValue::Count(row.classes.unclassified),
        text(row.bot.as_deref()),
        text(row.verdict.map(|verdict| verdict.key())),
        text(row.group.as_deref()),
        text(row.hidden),
        ExportValue::Text(row.owner.as_ref().map(|owner| owner.to_string().into())),
    ]
}

/// Says what the rows leave out, if anything.
pub(crate) fn remainder(ranking: &Ranking) -> Option<String> {
    let rest = figures(ranking.remainder).join(", ");
    match ranking.rows_omitted {
        _ if ranking.remainder.requests == 0 => None,
        0 => Some(format!("in no row: {rest}")),
        more => {
            let noun = format!("more {}", ranking.by.noun());
            Some(format!("{}: {rest}", count(more, &noun)))
        }
    }
}

/// The figures, each as a phrase.
pub(super) fn figures(usage: Usage) -> Vec<String> {
    let time = usage.seconds();
    let time = time.map(|seconds| format!("{} of server time", duration(seconds)));
    let counts = [
        count(usage.requests, "request"),
        size(usage.bytes),
        count(usage.errors, "error"),
    ];
    counts.into_iter().chain(time).collect()
}

/// A key as text shows it: with its host, and not endless.
pub(super) fn key_text(key: &str, host: Option<&str>) -> String {
    shorten(&format!("{}{key}", host.unwrap_or_default()), MAX_KEY).into_owned()
}

pub(crate) fn text(ranking: &Ranking, page: TextLayout) -> String {
    let mut headline = figures(ranking.total);
    let keys = ranking.rows.len() as u64 + ranking.rows_omitted;
    headline.push(count(keys, ranking.by.noun()));
    let mut text = page.wrap(&headline.join(" · "), "", "");
    if !ranking.rows.is_empty() {
        text += "\n";
        text += &rows(ranking, page);
    }
    text.extend(remainder(ranking).map(|rest| page.wrap(&rest, " … ", "   ")));
    let hidden = ranking.rows.iter().any(|row| row.hidden.is_some()).then_some(
        "An address marked in brackets may stand for many clients, so do not block it. `botlog who ADDRESS LOG` tells more.",
    );
    let notes = Vec::from_iter(
        hidden
            .into_iter()
            .chain(ranking.notes.iter().map(|it| &**it)),
    );
    if !notes.is_empty() {
        text += "\n";
    }
    text.extend(notes.iter().map(|note| page.wrap(note, " - ", "   ")));
    text
}

/// A key that does not fit beside its figures goes on a line above them. It is not shortened, since
/// user agents and URLs often differ only near their ends.
fn rows(ranking: &Ranking, page: TextLayout) -> String {
    let keys = Vec::from_iter(ranking.rows.iter().map(|row| {
        let hidden = row.hidden.map(|cause| format!(" [{cause}]"));
        let owner = row.owner.as_ref().map(|owner| format!("  {owner}"));
        let key = key_text(&row.key, row.host.as_deref());
        key + &hidden.unwrap_or_default() + &owner.unwrap_or_default()
    }));
    let (mut table, title) = (figures_table(ranking), title(ranking.by));
    let plain = TextLayout {
        colour: false,
        ..page
    };
    let figures = text::table(&table, plain, "   ");
    let widest = figures.lines().map(|line| line.width()).max().unwrap_or(0);
    let room = page.width.saturating_sub(widest).max(MIN_KEY_WIDTH);
    let fits = |key: &str| inert(key).width() <= room;
    table.columns.insert(0, TableColumn::label(title));
    for (row, key) in table.rows.iter_mut().zip(&keys) {
        row.insert(0, Cell::text(if fits(key) { key } else { "" }));
    }
    let table = text::table(&table, page, " ");
    let mut lines = table.split_inclusive('\n');
    let mut text = lines.next().unwrap_or_default().to_owned();
    for (key, line) in keys.iter().zip(lines) {
        text.extend((!fits(key)).then(|| page.wrap(key, " ", " ")));
        text += line;
    }
    text
}

fn title(by: RankBy) -> &'static str {
    match by {
        RankBy::Network => "Network",
        RankBy::Owner => "Owner",
        RankBy::Agent => "User agent",
        RankBy::Url => "URL",
        RankBy::Path => "Path",
        RankBy::Referrer => "Referrer",
        _ => "Address",
    }
}

/// The figure that decides the order comes first, since a narrow terminal loses the last columns.
fn figures_table(ranking: &Ranking) -> DisplayTable {
    let sort = ranking.sort;
    let mut orders = vec![RankOrder::Requests, RankOrder::Bytes, RankOrder::Errors];
    orders.extend(ranking.total.micros.map(|_| RankOrder::Time));
    orders.sort_by_key(|order| *order != sort);
    let has_addresses = ranking.by != RankBy::Address;
    let mut columns = Vec::from_iter(orders.iter().map(|it| TableColumn::number(it.heading())));
    columns.insert(1, TableColumn::number("Share"));
    columns.extend(has_addresses.then(|| TableColumn::number("Addresses")));
    columns.extend([TableColumn::label("Class"), TableColumn::text("Who")]);
    let cells = |row: &RankedRow| {
        let mut cells = Vec::from_iter(orders.iter().map(|order| match order {
            RankOrder::Bytes => Cell::size(row.usage.bytes),
            RankOrder::Time => Cell::seconds(row.usage.seconds()),
            _ => Cell::count(row.usage.figure(*order)),
        }));
        cells.insert(
            1,
            Cell::share(row.usage.figure(sort), ranking.total.figure(sort)),
        );
        cells.extend(has_addresses.then(|| Cell::count(row.addresses)));
        cells.extend([Cell::text(class(row)), Cell::text(sender(row))]);
        cells
    };
    DisplayTable {
        columns,
        rows: ranking.rows.iter().map(cells).collect(),
        footnote: None,
    }
}

/// The main class, with its share if there are others.
fn class(row: &RankedRow) -> String {
    let (name, all) = (row.class.unwrap_or_default(), row.usage.requests);
    match row.classes.named().map(|(_, it)| it).into_iter().max() {
        Some(most) if most < all => format!("{name} {}", percent(most, all)),
        _ => name.into(),
    }
}

fn sender(row: &RankedRow) -> String {
    let name = match (&row.bot, row.verdict) {
        (Some(bot), Some(Verdict::Unverifiable)) => bot.clone(),
        (Some(bot), Some(verdict)) => format!("{verdict} {bot}"),
        _ => row.group.clone().unwrap_or_default(),
    };
    match row.other_senders {
        0 => name,
        others => format!("{name} +{}", number(others)),
    }
}
