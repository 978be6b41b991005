//! Crawl budget: a line per crawler, then the detail of the few that matter most.

use super::chart::{Bar, BarChartData, ChartScale, ChartSeries, ColourRole};
use super::document::{Cell, ContentBlock, Document, DocumentSection, TableColumn};
use crate::bots::Bot;
use crate::report::{Budget, Report};
use crate::util::words::{count, number, percent};

const DETAILED_CRAWLERS: usize = 3;

fn name(budget: &Budget) -> String {
    budget.host.as_ref().map_or_else(
        || budget.bot.clone(),
        |host| format!("{} on {host}", budget.bot),
    )
}

pub(super) fn budget(report: &Report, document: &mut Document<'_>) {
    let Some(all) = report.budget.as_ref().filter(|all| !all.is_empty()) else {
        return;
    };
    // Monitors and tools are shown only if there is no crawler, as can happen with `--bot`.
    let any_crawler = all.iter().any(|budget| budget.crawler);
    let crawlers: Vec<_> = all
        .iter()
        .filter(|budget| budget.crawler || !any_crawler)
        .collect();
    let shown = &crawlers[..crawlers.len().min(report.settings.top)];
    let timed = shown.iter().any(|budget| budget.response_time.is_some());

    let is_html = document.is_html();
    let section = document.section("Crawl budget");
    section.about = "A crawler makes only so many requests to a site. This is where they went.";
    section
        .blocks
        .push(ContentBlock::Bars(classes_chart(shown)));
    let mut columns = vec![TableColumn::text("Crawler")];
    columns.extend(
        [
            "Hits", "URLs", "Pages", "Params", "Assets", "3xx", "Errors", "Peak/min",
        ]
        .map(TableColumn::number),
    );
    columns.extend(
        ["Median", "p95"]
            .map(TableColumn::number)
            .into_iter()
            .filter(|_| timed),
    );
    let rows = shown.iter().map(|budget| {
        let mut row = vec![
            Cell::text(name(budget)),
            Cell::count(budget.hits),
            Cell::count(budget.urls),
        ];
        row.extend(
            budget
                .classes
                .iter()
                .map(|class| Cell::share(class.hits, budget.hits)),
        );
        row.push(Cell::count(budget.peak.per_minute));
        let times = [
            budget.response_time.map(|time| time.median_ms),
            budget.response_time.map(|time| time.p95_ms),
        ];
        row.extend(
            times
                .iter()
                .filter(|_| timed)
                .map(|millis| Cell::seconds(millis.map(|millis| millis / 1000.0))),
        );
        row
    });
    section.table(columns, rows, (crawlers.len() - shown.len()) as u64, "row");

    let googlebot = crawlers
        .iter()
        .position(|budget| budget.bot == Bot::GOOGLEBOT);
    let others = (0..shown.len()).filter(|index| Some(*index) != googlebot);
    for index in googlebot.into_iter().chain(others).take(DETAILED_CRAWLERS) {
        let budget = crawlers[index];
        let heading = format!("{}, {}", name(budget), count(budget.hits, "hit"));
        if is_html {
            section.subheading(heading);
            section
                .blocks
                .push(ContentBlock::Bars(sections_chart(budget)));
        } else {
            let shares = sections_chart(budget).bars.into_iter();
            let shares = shares.map(|bar| format!("{} {}", bar.label, bar.figure));
            section.subheading(format!("{heading}: {}", Vec::from_iter(shares).join(", ")));
        }
        pages(budget, section);
    }
}

fn classes_chart(budgets: &[&Budget]) -> BarChartData {
    let bar = |budget: &&Budget| Bar {
        label: name(budget),
        values: budget.classes.iter().map(|class| class.hits).collect(),
        figure: number(budget.hits),
    };
    BarChartData {
        title: "What each crawler's hits were spent on",
        scale: ChartScale::Shares,
        series: vec![
            ChartSeries::new("Pages", ColourRole::Good),
            ChartSeries::new("URLs with parameters", ColourRole::Warning),
            ChartSeries::new("Assets", ColourRole::Rest),
            ChartSeries::new("Redirects", ColourRole::Fair),
            ChartSeries::new("Errors", ColourRole::Bad),
        ],
        bars: budgets.iter().map(bar).collect(),
    }
}

fn sections_chart(budget: &Budget) -> BarChartData {
    let listed = budget
        .sections
        .iter()
        .map(|share| match share.section.as_str() {
            "/" => ("top level", share.hits),
            section => (section, share.hits),
        });
    let others = Some(("others", budget.other_sections_hits)).filter(|(_, hits)| *hits > 0);
    let bar = |(label, hits): (&str, u64)| Bar {
        label: label.into(),
        values: vec![hits],
        figure: percent(hits, budget.hits),
    };
    BarChartData {
        title: "Hits by section",
        scale: ChartScale::Counts,
        series: vec![ChartSeries::new("Hits", ColourRole::Series(0))],
        bars: listed.chain(others).map(bar).collect(),
    }
}

fn pages(budget: &Budget, section: &mut DocumentSection<'_>) {
    let columns = vec![
        TableColumn::text("Most crawled page"),
        TableColumn::number("Hits"),
        TableColumn::number("Every"),
        TableColumn::label("Last"),
        TableColumn::number("Status"),
    ];
    let rows = budget
        .pages
        .iter()
        .filter(|page| page.hits > 1)
        .map(|page| {
            let every = Cell::seconds(
                page.revisit_seconds
                    .filter(|seconds| *seconds > 0)
                    .map(|seconds| seconds as f64),
            );
            vec![
                Cell::url(None, &page.url),
                Cell::count(page.hits),
                every,
                Cell::time(page.last),
                Cell::text(page.last_status),
            ]
        });
    section.table(columns, rows, 0, "page");
}
