//! The top and the bottom of a report: what was read, what to do, and what it cannot show.

use std::collections::BTreeSet;

use super::activity::by_day;
use super::document::{ContentBlock, DatedFinding, Document, OutputKind};
use super::period::{dates, when};
use super::summary::stuck_browsers_requests;
use crate::report::{Finding, Report, Section};
use crate::util::words::{count, list, number, percent};

pub(super) const SUMMARY_TITLE: &str = "What happened";
/// How many findings the first screen holds.
const FIRST_SCREEN: usize = 5;

/// Unless the user gives a title, it names the host if the log has only one.
pub(super) fn title(report: &Report) -> String {
    if let Some(title) = &report.settings.title {
        return title.clone();
    }
    let kind = match report.week {
        Some(_) => "Weekly crawler report",
        None => "Crawler report",
    };
    let hosts = report
        .budget
        .iter()
        .flatten()
        .map(|budget| budget.host.as_ref());
    match Vec::from_iter(BTreeSet::from_iter(hosts))[..] {
        [Some(host)] => format!("{kind} for {host}"),
        _ => kind.into(),
    }
}

pub(super) fn note(report: &Report) -> Vec<&str> {
    let lines = report.settings.note.iter().flat_map(|note| note.lines());
    lines.map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// The HTML page has no use for the logs' names and formats, and its summary gives the shares.
pub(super) fn headline(report: &Report, output: OutputKind) -> Vec<String> {
    let input = &report.input;
    let for_operator = |_: &String| output == OutputKind::Text;
    let files = match input.files.as_slice() {
        [file] => file.name.clone(),
        files => count(files.len() as u64, "file"),
    };
    let formats = BTreeSet::from_iter(input.files.iter().filter_map(|it| it.format.as_ref()));
    let formats = (!formats.is_empty()).then(|| list(&Vec::from_iter(formats), 3));
    let period = input.first.zip(input.last);
    let requests = count(input.requests, "request");
    let phrases = [
        Some(files).filter(for_operator),
        (report.week.as_ref()).map(|week| format!("week {}", week.name)),
        formats.filter(for_operator),
        period.map(|(first, last)| format!("{} ({})", dates(first, last), input.time_zone)),
        Some(match (input.requests, output) {
            (0, _) => "no requests".into(),
            (_, OutputKind::Html) => requests,
            (_, OutputKind::Text) => format!("{requests}, {}", bots_share(report)),
        }),
    ];
    phrases.into_iter().flatten().collect()
}

fn bots_share(report: &Report) -> String {
    let (declared, all) = (report.input.bot_requests, report.input.requests);
    let automated = report.traffic.as_ref().map(|it| it.automated.requests);
    match automated.map(|it| it.saturating_sub(stuck_browsers_requests(report))) {
        Some(automated @ 1..) => format!(
            "at least {} from bots, declared or not",
            percent(declared + automated, all)
        ),
        _ => format!("{} from declared bots", percent(declared, all)),
    }
}

pub(super) fn no_findings(report: &Report) -> &'static str {
    match report.input.requests {
        0 => "There is no request to judge.",
        _ if report.unchecked_warning.is_some() => "No other problem was found.",
        _ => "Nothing needs attention.",
    }
}

/// Findings, numbered from `first`.
fn findings<'a>(
    report: &Report,
    first: usize,
    findings: &'a [Finding],
    has_charts: bool,
) -> ContentBlock<'a> {
    let dated = |finding| DatedFinding {
        finding,
        when: when(finding, report),
        chart: has_charts.then(|| by_day(finding, report)).flatten(),
    };
    ContentBlock::Findings {
        first,
        findings: findings.iter().map(dated).collect(),
        brief: report.traps.is_some(),
    }
}

pub(super) fn attention<'a>(report: &'a Report, document: &mut Document<'a>) {
    let warning = report.unchecked_warning.as_ref();
    if !report.settings.shows(Section::Findings) {
        let shows = |section| report.settings.shows(section);
        if let Some(warning) =
            warning.filter(|_| shows(Section::Bots) || shows(Section::Verification))
        {
            document.section("Needs attention").paragraph(warning);
        }
        return;
    }
    // The HTML page collapses findings, so it has room for all of them.
    let is_html = document.is_html();
    let most = if is_html { usize::MAX } else { FIRST_SCREEN };
    let section = document.section("Needs attention");
    let open = report.open_findings();
    match &open[..open.len().min(most)] {
        [] => section.paragraph(no_findings(report)),
        shown => section.blocks.push(findings(report, 1, shown, is_html)),
    }
    // The warning asks something of the operator, so a client reads the findings first.
    let place = usize::from(is_html && !open.is_empty());
    let warning = warning.cloned().map(ContentBlock::Paragraph);
    section.blocks.splice(place..place, warning);
}

pub(super) fn more_findings<'a>(report: &'a Report, document: &mut Document<'a>) {
    if let (true, Some(later @ [_, ..])) = (
        report.settings.shows(Section::Findings) && !document.is_html(),
        report.open_findings().get(FIRST_SCREEN..),
    ) {
        document.section("Further findings").blocks.push(findings(
            report,
            FIRST_SCREEN + 1,
            later,
            false,
        ));
    }
}

/// Says which lines are in no figure, if any.
pub(super) fn uncounted_lines(report: &Report) -> Option<String> {
    let input = &report.input;
    let filtered = report
        .week
        .as_ref()
        .map_or("filtered out", |_| "from other weeks or filtered out");
    let uncounted = [
        (input.filtered, filtered),
        (input.skipped, "not requests"),
        (input.rejected, "rejected"),
    ];
    let uncounted: Vec<_> = uncounted
        .iter()
        .filter(|(lines, _)| *lines > 0)
        .map(|(lines, reason)| format!("{} {reason}", number(*lines)))
        .collect();
    let lines = count(input.lines, "line");
    (!uncounted.is_empty()).then(|| format!("Of {lines}: {}.", list(&uncounted, 3)))
}

pub(super) fn limits(report: &Report, document: &mut Document<'_>) {
    let input = &report.input;
    let mut items = report.notes.clone();
    items.extend(uncounted_lines(report));
    items.extend(
        input
            .rejections
            .iter()
            .map(|line| format!("Rejected {}:{}: {}.", line.file, line.line, line.reason)),
    );
    if report.settings.only.is_empty() {
        if report
            .budget
            .iter()
            .flatten()
            .all(|budget| budget.response_time.is_none())
            && input.bot_requests > 0
        {
            items.push("Response times: add $request_time (nginx) or %D (Apache) to the end of the log format.".into());
        }
        items.push("Automation that loads pages as a browser does, and requests that a CDN answered or blocked before they reached this server.".into());
    }
    if !items.is_empty() {
        document
            .section("What this log cannot show")
            .blocks
            .push(ContentBlock::Notes(items));
    }
}
