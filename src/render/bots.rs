//! The bots table, totals by purpose, and impostors.

use chrono::NaiveDate;

use super::chart::{Bar, BarChartData, ChartScale, ChartSeries, ColourRole, daily_bars};
use super::document::{Cell, CellValue, ContentBlock, Document, DocumentSection, TableColumn};
use crate::bots::Bot;
use crate::model::Purpose;
use crate::report::{BotRow, Report};
use crate::util::words::{list, number, percent};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The width that the other columns leave for a bot's name and its bars.
const NAME_AND_BARS: usize = 27;
/// The most bars in a sparkline on the HTML page.
const DRAWN_BARS: usize = 31;
pub(super) const NO_BOTS: &str = "No request says that it comes from a bot.";

pub(super) fn bots(report: &Report, document: &mut Document<'_>) {
    let is_html = document.is_html();
    let section = document.section("Bots");
    section.about = "Who came, what for, and what they were given.";
    if report.bots.is_empty() {
        return section.paragraph(NO_BOTS);
    }
    // The main table gets twice the usual rows, and always shows the bots that were impersonated.
    let most = report.settings.top.saturating_mul(2);
    let bots = report.bots.iter().enumerate();
    let shown = bots.filter(|(index, bot)| *index < most || bot.verdicts.spoofed > 0);
    table(
        report,
        &Vec::from_iter(shown.map(|(_, bot)| bot)),
        is_html,
        section,
    );

    let mut remarks: Vec<_> = report.bots.iter().filter_map(devices).collect();
    remarks.extend(
        report
            .bots
            .iter()
            .any(|bot| bot.status.contains_key(&304))
            .then(|| "2xx includes 304 Not Modified.".into()),
    );
    if !remarks.is_empty() {
        section.paragraph(remarks.join(" "));
    }
    let all = report.purposes.iter().map(|row| row.hits).sum();
    let mut columns = vec![TableColumn::label("Purpose")];
    columns.extend(["Bots", "Hits", "Share", "Bytes"].map(TableColumn::number));
    let rows = report.purposes.iter().map(|row| {
        vec![
            Cell::text(row.purpose.label()),
            Cell::count(row.bots),
            Cell::count(row.hits),
            Cell::share(row.hits, all),
            Cell::size(row.bytes),
        ]
    });
    section
        .caption("By purpose")
        .table(columns, rows, 0, "purpose");
}

/// The table of the busiest bots. A quarter of its rows are kept for Googlebot and other search
/// engines, which matter even where others outnumber them.
pub(super) fn main_bots(report: &Report, rows: usize, section: &mut DocumentSection<'_>) {
    let bots = &report.bots;
    let is_engine =
        |index: &usize| bots[*index].purpose == Purpose::Search && bots[*index].hits > 0;
    let mut engines = Vec::from_iter((0..bots.len()).filter(is_engine));
    engines.sort_by_key(|index| bots[*index].name != Bot::GOOGLEBOT);
    engines.truncate(rows / 4);
    let others = (0..bots.len()).filter(|index| !engines.contains(index));
    let mut shown = Vec::from_iter(engines.iter().copied().chain(others).take(rows));
    shown.sort_unstable();
    let shown = Vec::from_iter(shown.into_iter().map(|index| &bots[index]));
    table(report, &shown, false, section);
}

fn table(report: &Report, shown: &[&BotRow], is_html: bool, section: &mut DocumentSection<'_>) {
    let Some((first, last)) = report.input.first.zip(report.input.last) else {
        return;
    };
    let days = (last.date_naive() - first.date_naive())
        .num_days()
        .unsigned_abs() as usize
        + 1;
    let mut columns = vec![TableColumn::text("Bot"), TableColumn::label("Purpose")];
    columns.extend(
        [
            "Hits", "Verified", "Spoofed", "2xx", "3xx", "4xx", "5xx", "Bytes",
        ]
        .map(TableColumn::number),
    );
    let longest = shown.iter().map(|bot| bot.name.len()).max().unwrap_or(0);
    let per_bar = days.div_ceil(if is_html {
        DRAWN_BARS
    } else {
        NAME_AND_BARS.saturating_sub(longest).clamp(7, 14)
    });
    columns.extend(
        (days > 1).then(|| TableColumn::label(if per_bar == 1 { "Per day" } else { "Trend" })),
    );
    let rows = shown.iter().map(|bot| {
        let mut row = vec![
            Cell::text(&bot.name),
            Cell::text(bot.purpose.label()),
            Cell::count(bot.hits),
            verified(bot),
        ];
        row.push(if bot.verifiable || bot.verdicts.spoofed > 0 {
            Cell::count(bot.verdicts.spoofed)
        } else {
            Cell::none()
        });
        row.extend(bot.outcomes().map(|hits| Cell::share(hits, bot.hits)));
        row.push(Cell::size(bot.bytes));
        row.extend((days > 1).then(|| sparkline(bot, first.date_naive(), days, per_bar)));
        row
    });
    section.table(
        columns,
        rows,
        (report.bots.len() - shown.len()) as u64,
        "bot",
    );
}

/// Returns the verified share of a bot's hits, or the main reason why none was verified.
fn verified(bot: &BotRow) -> Cell {
    let verdicts = bot.verdicts;
    let reasons = [
        (verdicts.unverifiable, "unknown"),
        (verdicts.unchecked, "unchecked"),
        (verdicts.suspect, "suspect"),
    ];
    match reasons.into_iter().max_by_key(|(hits, _)| *hits) {
        _ if verdicts.verified > 0 => Cell::share(verdicts.verified, bot.hits),
        _ if !bot.verifiable => Cell::text("no method"),
        Some((1.., reason)) => Cell::text(reason),
        _ => Cell::none(),
    }
}

fn devices(bot: &BotRow) -> Option<String> {
    let shares: Vec<_> = bot
        .variants
        .iter()
        .rev()
        .map(|(device, hits)| format!("{} {device}", percent(*hits, bot.hits)))
        .collect();
    (!shares.is_empty()).then(|| format!("{}: {}.", bot.name, shares.join(", ")))
}

fn sparkline(bot: &BotRow, first: NaiveDate, days: usize, per_bar: usize) -> Cell {
    let mut bars = daily_bars(&bot.days, first, days, per_bar);
    if let Some(last) = bars.last_mut() {
        // Scale up the last bar, which may cover fewer days than the others.
        *last = *last * per_bar as u64 / ((days - 1) % per_bar + 1) as u64;
    }
    let highest = bars.iter().copied().max().unwrap_or(0);
    let bar = |&hits: &u64| {
        if hits == 0 {
            '·'
        } else {
            BARS[((hits * BARS.len() as u64 - 1) / highest) as usize]
        }
    };
    Cell::text(bars.iter().map(bar).collect::<String>()).with(CellValue::Trend(bars))
}

pub(super) fn verification(report: &Report, document: &mut Document<'_>) {
    let Some(verification) = report
        .verification
        .as_ref()
        .filter(|_| !report.bots.is_empty())
    else {
        return;
    };
    let is_html = document.is_html();
    let section = document.section("Verification");
    section.about = "Anyone can claim to be Googlebot. Each claim is checked against the operator's published addresses or its DNS.";
    let verdicts = verification.verdicts;
    let counts = [
        (verdicts.verified, "verified"),
        (verdicts.spoofed, "spoofed"),
        (verdicts.suspect, "suspect (the evidence is not conclusive)"),
        (
            verdicts.unverifiable,
            "unverifiable (no method, or a hidden client)",
        ),
        (verdicts.unchecked, "unchecked"),
    ];
    let counts: Vec<_> = counts
        .iter()
        .filter(|(requests, _)| *requests > 0)
        .map(|(requests, verdict)| format!("{} {verdict}", number(*requests)))
        .collect();
    section.paragraph(format!("Bot requests: {}.", list(&counts, counts.len())));
    if is_html {
        return verdicts_by_bot(report, section);
    }
    let has_owners = verification.impostors.iter().any(|it| it.owner.is_some());
    let mut columns = vec![
        TableColumn::label("Impostor"),
        TableColumn::label("Posed as"),
        TableColumn::number("Requests"),
    ];
    columns.extend(has_owners.then(|| TableColumn::text("Owner")));
    columns.push(TableColumn::text("Evidence"));
    let rows = verification.impostors.iter().map(|impostor| {
        let mut row = vec![
            impostor.address.map_or_else(Cell::none, Cell::text),
            Cell::text(&impostor.bot),
            Cell::count(impostor.requests),
        ];
        let owner = impostor.owner.as_ref().map_or_else(Cell::none, Cell::text);
        row.extend(has_owners.then_some(owner));
        row.push(Cell::text(
            impostor.reason.split("; ").next().unwrap_or_default(),
        ));
        row
    });
    section.table(columns, rows, verification.impostors_omitted, "impostor");
}

/// Adds verdicts by bot. The HTML page shows these in place of the impostors, because it must not
/// contain addresses.
fn verdicts_by_bot(report: &Report, section: &mut DocumentSection<'_>) {
    let checked = report
        .bots
        .iter()
        .filter(|bot| bot.verifiable || bot.verdicts.verified > 0);
    let bar = |bot: &BotRow| {
        let verdicts = bot.verdicts;
        Bar {
            label: bot.name.clone(),
            values: vec![
                verdicts.verified,
                verdicts.unchecked,
                verdicts.unverifiable,
                verdicts.suspect,
                verdicts.spoofed,
            ],
            figure: number(bot.claimed),
        }
    };
    section.blocks.push(ContentBlock::Bars(BarChartData {
        title: "Requests in the name of the busiest bots that can be checked",
        scale: ChartScale::Shares,
        series: vec![
            ChartSeries::new("Verified", ColourRole::Good),
            ChartSeries::new("Unchecked", ColourRole::Rest),
            ChartSeries::new("Unverifiable", ColourRole::Fair),
            ChartSeries::new("Suspect", ColourRole::Warning),
            ChartSeries::new("Spoofed", ColourRole::Bad),
        ],
        bars: checked.take(report.settings.top).map(bar).collect(),
    }));
    let mut imitated: Vec<_> = report
        .bots
        .iter()
        .filter(|bot| bot.verdicts.spoofed > 0)
        .collect();
    imitated.sort_by_key(|bot| std::cmp::Reverse(bot.verdicts.spoofed));
    let columns = vec![
        TableColumn::text("Posed as"),
        TableColumn::number("Spoofed requests"),
        TableColumn::number("Of all in its name"),
    ];
    let rows = imitated.iter().map(|bot| {
        let spoofed = bot.verdicts.spoofed;
        vec![
            Cell::text(&bot.name),
            Cell::count(spoofed),
            Cell::share(spoofed, bot.claimed),
        ]
    });
    section.caption("Impostors").table(columns, rows, 0, "bot");
    if !imitated.is_empty() {
        section.paragraph("Addresses are left out of this page. Run `botlog verify` on the log for each impostor and its evidence.");
    }
}
