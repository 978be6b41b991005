//! The split of all requests by class, and the groups of automated clients.

use super::activity::over_time;
use super::chart::{Bar, BarChartData, ChartScale, ChartSeries, ColourRole, ColumnChartData};
use super::document::{Cell, CellValue, ContentBlock, Document, DocumentSection, TableColumn};
use super::period::dates;
use crate::model::GroupKind;
use crate::report::{Group, Report, Traffic, TrafficShare};
use crate::util::words::{count, duration, number, percent, size};

/// The ids of the findings that bring a group out of the background.
const SCANNER_FINDING: &str = "automated.scanner";
const NO_AGENT_FINDING: &str = "load.flood:no-agent";

/// In the order of [`Traffic::shares`].
const CLASSES: [(&str, ColourRole); 4] = [
    ("Declared bots", ColourRole::Series(0)),
    ("Automated, at least", ColourRole::Series(1)),
    ("People", ColourRole::Series(2)),
    ("Not classified", ColourRole::Rest),
];
const AUTOMATED: usize = 1;
/// A group's evidence is spelled out from this many requests, or from a hundredth of all.
const MIN_EXPLAINED: u64 = 100;

/// One way to weigh the classes.
struct Measure {
    name: &'static str,
    /// The unit of `of`, where the name does not give it.
    unit: &'static str,
    of: fn(&TrafficShare) -> u64,
    show: fn(u64) -> String,
}

const MEASURES: [Measure; 3] = [
    Measure {
        name: "Requests",
        unit: "",
        of: |share| share.requests,
        show: number,
    },
    Measure {
        name: "Bytes",
        unit: "",
        of: |share| share.bytes,
        show: size,
    },
    Measure {
        name: "Server time",
        unit: " (ms)",
        of: |share| (share.server_seconds.unwrap_or(0.0) * 1000.0).round() as u64,
        show: |millis| duration(millis as f64 / 1000.0),
    },
];

/// The measures that the log records, each with its sum over all classes.
fn logged_measures(traffic: &Traffic) -> impl Iterator<Item = (&'static Measure, u64)> {
    let sum = |measure: &Measure| {
        traffic
            .shares()
            .map(measure.of)
            .into_iter()
            .fold(0, u64::saturating_add)
    };
    let sums = MEASURES.iter().map(move |measure| (measure, sum(measure)));
    sums.filter(|(_, whole)| *whole > 0)
}

fn series() -> Vec<ChartSeries> {
    Vec::from(CLASSES.map(|(name, colour)| ChartSeries::new(name, colour)))
}

fn traffic(report: &Report) -> Option<&Traffic> {
    report
        .traffic
        .as_ref()
        .filter(|_| report.input.requests > 0)
}

/// Who the requests, the bytes and the server's time go to.
pub(super) fn split(report: &Report, document: &mut Document<'_>) {
    let Some(traffic) = traffic(report) else {
        return;
    };
    let is_html = document.is_html();
    let section = document.section("Traffic");
    section.about = "Declared bots say who they are. Automated clients do not, and are told from people by how they behave.";
    match is_html {
        true => section.blocks.push(ContentBlock::Bars(split_bars(traffic))),
        false => split_table(traffic, section),
    }
}

/// The split, and the busiest groups.
pub(super) fn main_senders(report: &Report, rows: usize, section: &mut DocumentSection<'_>) {
    let Some(traffic) = traffic(report) else {
        return;
    };
    split_table(traffic, section);
    let groups = Vec::from_iter(report.groups.iter().flatten());
    let (shown, others) = groups.split_at(rows.min(groups.len()));
    group_table(report, shown, others.len() as u64, section);
}

fn split_table(traffic: &Traffic, section: &mut DocumentSection<'_>) {
    // History that was never classed has no people to show, and a log has nothing unclassified.
    let is_classed = traffic.automated.requests + traffic.people.requests > 0;
    let has_unclassified = traffic.unclassified.requests > 0;
    let has_classes = is_classed || !has_unclassified;
    let is_shown = [true, has_classes, has_classes, has_unclassified];
    let shown = || (0..CLASSES.len()).filter(|class| is_shown[*class]);
    let mut columns = vec![TableColumn::label("By")];
    columns.extend(shown().map(|class| TableColumn::number(CLASSES[class].0)));
    let rows = logged_measures(traffic).map(|(measure, whole)| {
        let cells = shown().map(|class| {
            let part = (measure.of)(traffic.shares()[class]);
            match part {
                0 => Cell::count(0),
                _ => Cell::share(part, whole).prefixed(&(measure.show)(part)),
            }
        });
        Vec::from_iter([Cell::text(measure.name)].into_iter().chain(cells))
    });
    section.table(columns, rows, 0, "measure");
}

fn split_bars(traffic: &Traffic) -> BarChartData {
    let is_classed = traffic.automated.requests + traffic.people.requests > 0;
    let bar = |(measure, whole): (&Measure, u64)| {
        let values = traffic.shares().map(measure.of);
        Bar {
            label: format!("{}{}", measure.name, measure.unit),
            figure: match is_classed {
                true => format!(
                    "{} not people",
                    percent(values[0].saturating_add(values[AUTOMATED]), whole)
                ),
                false => format!("{} declared", percent(values[0], whole)),
            },
            values: values.into(),
        }
    };
    BarChartData {
        title: "Who the server works for",
        scale: ChartScale::Shares,
        series: series(),
        bars: logged_measures(traffic).map(bar).collect(),
    }
}

pub(super) fn groups<'a>(report: &'a Report, document: &mut Document<'a>) {
    let (Some(traffic), Some(groups)) = (traffic(report), &report.groups) else {
        return;
    };
    let is_html = document.is_html();
    if groups.is_empty() && !is_html {
        return;
    }
    let section = document.section("Automated clients");
    section.about =
        "Clients that name no bot, but do not behave like people. More may pass for people.";
    if is_html {
        let chart = classes_over_time(report, traffic);
        section.blocks.extend(chart.map(ContentBlock::Columns));
        split_table(traffic, section.caption("All requests"));
    }
    let (background, notable): (Vec<_>, Vec<_>) =
        groups.iter().partition(|it| is_background(it, report));
    let shown = &notable[..notable.len().min(report.settings.top)];
    let omitted = (notable.len() - shown.len()) as u64;
    group_table(report, shown, omitted, section.caption("Groups"));
    let is_large = |it: &&Group| it.requests >= MIN_EXPLAINED.min(report.input.requests / 100);
    let (explained, small) = shown.split_at(shown.partition_point(is_large));
    let evidence = explained
        .iter()
        .map(|it| format!("{}: {}", it.id, it.evidence));
    let lines = background.iter().map(|it| background_line(it, report));
    let rest = (!small.is_empty()).then(|| {
        let groups = count(small.len() as u64, "small group");
        format!("The JSON report has the evidence on {groups} in the table.")
    });
    let items = Vec::from_iter(evidence.chain(rest).chain(lines));
    if !items.is_empty() {
        section.blocks.push(ContentBlock::List(items));
    }
    let first = shown.iter().chain(&background).next();
    let command = first.and_then(|group| group.command.as_deref());
    section.blocks.extend(command.map(ContentBlock::Command));
}

/// What every site gets, unless it has become a finding.
fn is_background(group: &Group, report: &Report) -> bool {
    let is_raised = |id: &str| report.open_findings().iter().any(|it| it.id == id);
    match group.kind {
        GroupKind::Scanner => group.id == "scanner" && !is_raised(SCANNER_FINDING),
        GroupKind::NoAgent => !is_raised(NO_AGENT_FINDING),
        GroupKind::Prefetch => true,
        _ => false,
    }
}

fn background_line(group: &Group, report: &Report) -> String {
    let what = match group.kind {
        GroupKind::Scanner => "the scanning that every site gets",
        GroupKind::NoAgent => "clients without a user agent",
        _ => "Chrome's harmless fetches of search results before a click",
    };
    format!(
        "{}: {what}, {} ({}).",
        group.id,
        count(group.requests, "request"),
        percent(group.requests, report.input.requests)
    )
}

fn group_table(
    report: &Report,
    groups: &[&Group],
    omitted: u64,
    section: &mut DocumentSection<'_>,
) {
    let has_times = groups.iter().any(|it| it.server_seconds.is_some());
    let mut columns = vec![TableColumn::label("Group")];
    columns.extend(["Requests", "Share", "Addresses", "Bytes"].map(TableColumn::number));
    columns.extend(has_times.then(|| TableColumn::number("Server time")));
    columns.push(TableColumn::text("When"));
    let rows = groups.iter().map(|group| {
        let mut row = vec![
            Cell::text(&group.id),
            Cell::count(group.requests),
            Cell::share(group.requests, report.input.requests),
            addresses(group),
            Cell::size(group.bytes),
        ];
        row.extend(has_times.then(|| Cell::seconds(group.server_seconds)));
        row.push(Cell {
            text: dates(group.first, group.last),
            ..Cell::time(group.first)
        });
        row
    });
    section.table(columns, rows, omitted, "group");
}

fn addresses(group: &Group) -> Cell {
    let text = match group.addresses {
        0 => return Cell::none(),
        addresses if group.addresses_estimated => format!("up to {}", number(addresses)),
        addresses => number(addresses),
    };
    Cell::text(text).with(CellValue::Quantity(group.addresses as f64))
}

fn classes_over_time(report: &Report, traffic: &Traffic) -> Option<ColumnChartData> {
    let timeline = traffic.timeline.as_ref()?;
    let (zone, step) = (timeline.zone, timeline.step);
    Some(ColumnChartData {
        title: format!("Requests per {}, by class", step.name()),
        series: series(),
        ..over_time(report, zone, step, &timeline.slots, |counts| {
            counts.to_vec()
        })?
    })
}

#[test]
fn the_findings_of_background_groups_are_of_kinds_that_exist() {
    for id in [SCANNER_FINDING, NO_AGENT_FINDING] {
        assert!(crate::analysis::finding_kind(id).is_ok(), "{id}");
    }
}
