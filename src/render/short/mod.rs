//! The short text report. Each part has a limit of lines, and the findings get those that are left.

mod findings;
mod further;

use anstyle::Style;

use super::document::{ContentBlock, DisplayTable, DocumentSection, OutputKind};
use super::text::{self, TextLayout};
use super::{bots, overview, summary, traffic, week};
use crate::report::{Report, Section};
use crate::util::words::count;

const MAX_LINES: usize = 100;
const BOT_ROWS: usize = 8;
const GROUP_ROWS: usize = 3;
/// The lines for all notes, where some change how the figures are read, and for the other notes.
const CAUTION_LINES: usize = 12;
const NOTE_LINES: usize = 6;
/// The most lines of one item in a list.
const ITEM_LINES: usize = 3;

pub(super) fn report(report: &Report, page: TextLayout) -> String {
    let opening = opening(report, page);
    let warning = report.unchecked_warning.iter();
    let warning = String::from_iter(warning.map(|it| page.clip(it, " ", " ", 5) + "\n"));
    let rest = |bot_rows, group_rows| {
        [
            ("Resolved", resolved(report, page)),
            ("Changes", changes(report, page)),
            ("Traffic", load(report, group_rows, page)),
            ("Bots", main_bots(report, bot_rows, page)),
            (
                "More, with --only NAME or --full",
                further::lines(report, page),
            ),
            ("What this log cannot show", notes(report, page)),
        ]
        .map(|(title, body)| section(title, &body, page))
        .concat()
    };
    let usual = rest(BOT_ROWS, GROUP_ROWS);
    let settings = &report.settings;
    let asked = settings
        .is_top_given
        .then(|| rest(settings.top, settings.top));
    // Rows that the user asks for are added to the length, and are not taken from the findings.
    let heading = 2;
    let taken = [&opening, &warning, &usual].map(|part| page.height(part));
    let room = MAX_LINES.saturating_sub(heading + taken.iter().sum::<usize>());
    let findings = match report.open_findings() {
        [] => page.wrap(overview::no_findings(report), " ", " "),
        _ => findings::fit(report, room, page),
    };
    let attention = section("Needs attention", &(warning + &findings), page);
    opening + &attention + &asked.unwrap_or(usual)
}

fn section(title: &str, body: &str, page: TextLayout) -> String {
    match body {
        "" => String::new(),
        _ => format!("\n{}\n{body}", page.paint(Style::new().bold(), title)),
    }
}

fn opening(report: &Report, page: TextLayout) -> String {
    let settings = &report.settings;
    let mut text = String::from_iter(settings.title.iter().map(|title| {
        page.paint(Style::new().bold(), page.clip(title, "", "", 1).trim_end()) + "\n"
    }));
    let headline = overview::headline(report, OutputKind::Text).join(" · ");
    text += &page.clip(&headline, "", "", 3);
    let note = overview::note(report).join(" ");
    text.extend((!note.is_empty()).then(|| page.clip(&note, "", "", 3)));
    let summary = page.clip(&summary::summary(report).join(" "), " ", " ", 7);
    text + &section(overview::SUMMARY_TITLE, &summary, page)
}

/// Lists the first items, and counts the others. `room` gives the lines that the list may have
/// with the item of an index. `flag` shows them all.
fn list(
    items: &[String],
    room: impl Fn(usize) -> usize,
    (noun, flag): (&str, &str),
    page: TextLayout,
) -> String {
    let mut text = String::new();
    for (index, item) in items.iter().enumerate() {
        let item = page.clip(item, " - ", "   ", ITEM_LINES);
        if index > 0 && page.height(&text) + page.height(&item) > room(index) {
            let more = count((items.len() - index) as u64, &format!("more {noun}"));
            return text + &page.clip(&format!("… and {more}: {flag}"), " ", " ", 1);
        }
        text += &item;
    }
    text
}

fn resolved(report: &Report, page: TextLayout) -> String {
    let titles = week::resolved_titles(report);
    list(
        &titles,
        |_| ITEM_LINES,
        ("finding", "--only findings"),
        page,
    )
}

fn changes(report: &Report, page: TextLayout) -> String {
    let Some(week) = &report.week else {
        return String::new();
    };
    let gaps = week.gaps.iter().map(week::gap);
    let items = Vec::from_iter(gaps.chain(week.changes.iter().map(week::change)));
    page.clip(&week::summary(week), " ", " ", 3)
        + &list(&items, |_| 4, ("change", "--only bots"), page)
}

/// Lays out the tables that `add` puts into a section. Their footnotes name the section `whole`.
fn tables(add: impl FnOnce(&mut DocumentSection<'_>), whole: Section, page: TextLayout) -> String {
    let mut section = DocumentSection::new("");
    add(&mut section);
    let table = |block| match block {
        ContentBlock::Table(table) => {
            let footnote = table.footnote.map(|it| format!("{it}: --only {whole}"));
            Some(text::table(&DisplayTable { footnote, ..table }, page, " "))
        }
        _ => None,
    };
    Vec::from_iter(section.blocks.into_iter().filter_map(table)).join("\n")
}

fn load(report: &Report, rows: usize, page: TextLayout) -> String {
    let add = |section: &mut DocumentSection<'_>| traffic::main_senders(report, rows, section);
    tables(add, Section::Traffic, page)
}

fn main_bots(report: &Report, rows: usize, page: TextLayout) -> String {
    if report.bots.is_empty() {
        return page.clip(bots::NO_BOTS, " ", " ", 2);
    }
    let add = |section: &mut DocumentSection<'_>| bots::main_bots(report, rows, section);
    tables(add, Section::Bots, page)
}

fn notes(report: &Report, page: TextLayout) -> String {
    let input = &report.input;
    let uncounted = overview::uncounted_lines(report);
    let (lost, harmless) = match input.rejected {
        0 => (None, uncounted),
        _ => (uncounted, None),
    };
    let mut items = Vec::from_iter(lost.into_iter().chain(report.cautions.iter().cloned()));
    let cautions = items.len();
    let others = report
        .notes
        .iter()
        .filter(|it| !report.cautions.contains(it));
    items.extend(others.cloned().chain(harmless));
    let room = |index| match index < cautions {
        true => CAUTION_LINES,
        false => NOTE_LINES,
    };
    list(&items, room, ("note", "--full"), page)
}
