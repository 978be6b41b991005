//! Two periods side by side, as a document or as rows.

mod changes;
mod rows;

use std::io;

use chrono::TimeDelta;

use super::document::{
    Cell, CellValue, ContentBlock, DatedFinding, Document, OutputKind, TableColumn,
};
use super::period::dates;
use super::week::{gap, signed};
use super::{TextLayout, html, markdown, overview, text};
use crate::report::compare::{
    ComparedFinding, ComparedHits, ComparedPeriod, PeriodComparison, Rates,
};
use crate::report::{Gap, State};
use crate::util::words::{count, list, number};

pub(crate) use rows::{COLUMNS, for_each_row};

const GAPS_SHOWN: usize = 5;

pub(crate) fn as_text(comparison: &PeriodComparison, page: TextLayout) -> String {
    text::document(&document(comparison, OutputKind::Text), page)
}

pub(crate) fn as_markdown(comparison: &PeriodComparison) -> String {
    markdown::document(&document(comparison, OutputKind::Text))
}

pub(crate) fn as_html(comparison: &PeriodComparison) -> io::Result<String> {
    html::document(&document(comparison, OutputKind::Html), &comparison.later)
        .map_err(io::Error::other)
}

fn document(comparison: &PeriodComparison, output: OutputKind) -> Document<'_> {
    let (later, title) = (&comparison.later, &comparison.later.settings.title);
    let mut document = Document {
        output,
        title: title.clone().unwrap_or("Crawlers before and after".into()),
        has_own_title: title.is_some(),
        headline: vec![
            format!("Before: {}", period(&comparison.before)),
            format!("after: {}", period(&comparison.after)),
            later.input.time_zone.clone(),
        ],
        note: overview::note(later),
        summary: summary(comparison),
        figures: Vec::new(),
        sections: Vec::new(),
    };
    findings(comparison, &mut document);
    changes::blocks(comparison, &mut document);
    changes::migration(comparison, &mut document);
    traffic(comparison, &mut document);
    bots(comparison, &mut document);
    hits(
        &mut document,
        ["Statuses", "Status", "status"],
        &comparison.statuses,
        0,
    );
    hits(
        &mut document,
        ["Sections", "Section", "section"],
        &comparison.sections,
        comparison.sections_omitted,
    );
    new_findings(comparison, &mut document);
    let gaps = whole_gaps(comparison);
    let mut notes = Vec::from_iter(gaps.iter().take(GAPS_SHOWN).map(gap));
    let more_gaps = gaps.len().saturating_sub(GAPS_SHOWN) as u64;
    notes.extend((more_gaps > 0).then(|| format!("And {}.", count(more_gaps, "more gap"))));
    notes.push(
        "Figures are per day that the log covers. A change is given only from 50 requests.".into(),
    );
    notes.extend(comparison.notes.iter().cloned());
    document
        .section("Notes")
        .blocks
        .push(ContentBlock::Notes(notes));
    document
}

/// The gaps of both periods. One that runs from the first into the second is joined.
fn whole_gaps(comparison: &PeriodComparison) -> Vec<Gap> {
    let mut gaps = comparison.before.gaps.clone();
    for later in &comparison.after.gaps {
        let runs_on = |it: &&mut Gap| it.end == later.start && it.scope == later.scope;
        match gaps.iter_mut().find(runs_on) {
            Some(earlier) => earlier.end = later.end,
            None => gaps.push(later.clone()),
        }
    }
    gaps
}

fn period(period: &ComparedPeriod) -> String {
    let length = match period.days {
        ..1.0 => format!("{} h", decimal(24.0 * period.days)),
        _ if decimal(period.days) == "1" => "1 day".into(),
        _ => format!("{} days", decimal(period.days)),
    };
    let logged = if period.gaps.iter().any(|it| it.scope.is_none()) {
        " logged"
    } else {
        ""
    };
    format!(
        "{} ({length}{logged})",
        dates(period.start, period.end - TimeDelta::seconds(1))
    )
}

/// With as many decimals as its size warrants.
fn decimal(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.005 => "<0.01".into(),
        ..0.995 => format!("{value:.2}").trim_end_matches('0').into(),
        ..99.95 => format!("{value:.1}").trim_end_matches(".0").into(),
        _ => number(value.round() as u64),
    }
}

fn rate(per_day: f64) -> Cell {
    Cell::text(decimal(per_day)).with(CellValue::Quantity(per_day))
}

/// The daily rates before and after, and their change.
fn cells(rates: Rates) -> [Cell; 3] {
    let change =
        |percent: i64| Cell::text(signed(percent)).with(CellValue::Quantity(percent as f64));
    [
        rate(rates.before_per_day),
        rate(rates.after_per_day),
        rates.change_percent.map_or_else(Cell::none, change),
    ]
}

fn rate_columns(first: &'static str) -> [TableColumn; 3] {
    [first, "After", "Change"].map(TableColumn::number)
}

/// `from 12 to 30 a day (+150%)`.
fn from_to(rates: Rates) -> String {
    let change = String::from_iter(rates.change_percent.map(|it| format!(" ({})", signed(it))));
    format!(
        "from {} to {} a day{change}",
        decimal(rates.before_per_day),
        decimal(rates.after_per_day)
    )
}

fn summary(comparison: &PeriodComparison) -> Vec<String> {
    let in_state = |state| {
        comparison
            .findings
            .iter()
            .filter(|it| it.finding.state == Some(state))
            .count()
    };
    let states = [State::Resolved, State::Continuing, State::New]
        .map(|state| (in_state(state), state.to_string()));
    let states = states
        .into_iter()
        .chain([(comparison.undecided.len(), "too early to tell".into())]);
    let states = Vec::from_iter(
        states
            .filter(|it| it.0 > 0)
            .map(|(findings, state)| format!("{findings} {state}")),
    );
    let mut sentences = vec![match states.is_empty() {
        true => "Neither period has a finding.".into(),
        false => format!("Findings: {}.", list(&states, 4)),
    }];
    for (name, subject) in [
        ("declared", "Requests in a bot's name"),
        ("search", "Search crawlers' requests"),
        ("visits", "Visits from search and assistants"),
    ] {
        let total = comparison
            .totals
            .iter()
            .find(|it| it.name == name && it.rates.before + it.rates.after > 0);
        sentences.extend(total.map(|it| format!("{subject} went {}.", from_to(it.rates))));
    }
    sentences
}

fn findings(comparison: &PeriodComparison, document: &mut Document<'_>) {
    let all = Vec::from_iter(comparison.findings.iter().chain(&comparison.undecided));
    if all.is_empty() {
        return;
    }
    let line = |it: &&ComparedFinding| {
        let state = it
            .finding
            .state
            .map_or("undecided".into(), |state| state.to_string());
        let requests = String::from_iter(
            it.requests
                .map(|it| format!(" Its requests went {}.", from_to(it))),
        );
        format!(
            "[{state}] {}: {}.{requests}",
            it.finding.severity.to_string().to_uppercase(),
            it.finding.title
        )
    };
    let section = document.section("Findings");
    section.about = "What needed attention in either period. A title's figures are those of the last period that showed it.";
    section
        .blocks
        .push(ContentBlock::List(all.iter().map(line).collect()));
    if !comparison.undecided.is_empty() {
        section.paragraph("An undecided finding did not show in the later period, but that is too short to call it resolved.");
    }
    let columns = [TableColumn::text("Trap"), TableColumn::label("Kind")]
        .into_iter()
        .chain(rate_columns("Before"));
    let rows = comparison.traps.iter().map(|it| {
        let name = Cell::url(it.host.as_deref(), &it.pattern);
        let kind = Cell::text(it.id.split([':', '@']).next().unwrap_or_default());
        [name, kind].into_iter().chain(cells(it.hits)).collect()
    });
    section
        .caption("Requests a day in each trap")
        .table(columns.collect(), rows, 0, "trap");
}

fn new_findings<'a>(comparison: &'a PeriodComparison, document: &mut Document<'a>) {
    let new = comparison
        .findings
        .iter()
        .filter(|it| it.finding.state == Some(State::New));
    let findings = Vec::from_iter(new.map(|it| DatedFinding {
        finding: &it.finding,
        when: None,
        chart: None,
    }));
    if !findings.is_empty() {
        let block = ContentBlock::Findings {
            first: 1,
            findings,
            brief: false,
        };
        document
            .section("What to do about the new findings")
            .blocks
            .push(block);
    }
}

fn traffic(comparison: &PeriodComparison, document: &mut Document<'_>) {
    let label = |name| match name {
        "requests" => "All requests",
        "declared" => "Declared bots",
        "automated" => "Automated, at least",
        "people" => "People",
        "search" => "Search crawlers",
        "visits" => "Visits from search and assistants",
        _ => "Not classified",
    };
    let totals = comparison
        .totals
        .iter()
        .filter(|it| it.rates.before + it.rates.after > 0);
    let rows = totals.map(|it| {
        [Cell::text(label(it.name))]
            .into_iter()
            .chain(cells(it.rates))
            .collect()
    });
    let columns = [TableColumn::text("Per day")]
        .into_iter()
        .chain(rate_columns("Before"));
    document
        .section("Traffic")
        .table(columns.collect(), rows, 0, "class");
}

fn bots(comparison: &PeriodComparison, document: &mut Document<'_>) {
    let top = comparison.later.settings.top;
    let bots = Vec::from_iter(
        comparison
            .bots
            .iter()
            .filter(|it| it.hits.before + it.hits.after > 0),
    );
    if bots.is_empty() {
        return;
    }
    let rows = bots.iter().take(top).map(|bot| {
        let trend = bot.trend.map_or(String::new(), |trend| match &bot.cause {
            Some(cause) => format!("{trend}: {cause}"),
            None => trend.to_string(),
        });
        [Cell::text(&bot.name)]
            .into_iter()
            .chain(cells(bot.hits))
            .chain([Cell::text(trend)])
            .collect()
    });
    let columns = [TableColumn::label("Hits per day")]
        .into_iter()
        .chain(rate_columns("Before"));
    let columns = columns.chain([TableColumn::text("Trend")]).collect();
    document
        .section("Bots")
        .table(columns, rows, bots.len().saturating_sub(top) as u64, "bot");
}

fn hits(
    document: &mut Document<'_>,
    [title, column, noun]: [&'static str; 3],
    all: &[ComparedHits],
    omitted: u64,
) {
    if all.is_empty() {
        return;
    }
    let columns = ["Bots", "Search", "Visits"]
        .into_iter()
        .flat_map(rate_columns);
    let rows = all.iter().map(|it| {
        let rates = [it.hits, it.search, it.visits].into_iter().flat_map(cells);
        [Cell::text(&it.name)].into_iter().chain(rates).collect()
    });
    let section = document.section(title);
    section.subheading("Per day, before and after: all bots, search crawlers, and visits");
    section.table(
        [TableColumn::text(column)]
            .into_iter()
            .chain(columns)
            .collect(),
        rows,
        omitted,
        noun,
    );
}
