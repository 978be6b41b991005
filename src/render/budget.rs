//! Crawl budget: a line per crawler, then the detail of the few that matter most.

use super::document::{Cell, Chapter, Column, Document};
use crate::report::{Budget, Report};
use crate::words::{count, percent};

const DETAILED: usize = 3;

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
    // Monitors and tools are shown only where they are all there is, as under `--bot`.
    let any_crawler = all.iter().any(|budget| budget.crawler);
    let crawlers: Vec<_> = all
        .iter()
        .filter(|budget| budget.crawler || !any_crawler)
        .collect();
    let shown = &crawlers[..crawlers.len().min(report.view.top)];
    let timed = shown.iter().any(|budget| budget.response_time.is_some());

    let chapter = document.chapter("Crawl budget");
    let mut columns = vec![Column::text("Crawler")];
    columns.extend(
        [
            "Hits", "URLs", "Pages", "Params", "Assets", "3xx", "Errors", "Peak/min",
        ]
        .map(Column::number),
    );
    columns.extend(
        ["Median", "p95"]
            .map(Column::number)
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
    chapter.table(columns, rows, (crawlers.len() - shown.len()) as u64, "row");

    let googlebot = crawlers.iter().position(|budget| budget.bot == "Googlebot");
    let others = (0..shown.len()).filter(|index| Some(*index) != googlebot);
    for index in googlebot.into_iter().chain(others).take(DETAILED) {
        detail(crawlers[index], chapter);
    }
}

fn detail(budget: &Budget, chapter: &mut Chapter<'_>) {
    let mut shares: Vec<_> = budget
        .sections
        .iter()
        .map(|section| {
            let name = if section.section == "/" {
                "top level"
            } else {
                &section.section
            };
            format!("{name} {}", percent(section.hits, budget.hits))
        })
        .collect();
    shares.extend((budget.other_sections_hits > 0).then(|| {
        format!(
            "others {}",
            percent(budget.other_sections_hits, budget.hits)
        )
    }));
    chapter.subheading(format!(
        "{}, {}: {}",
        name(budget),
        count(budget.hits, "hit"),
        shares.join(", ")
    ));
    let columns = vec![
        Column::text("Most crawled page"),
        Column::number("Hits"),
        Column::number("Every"),
        Column::label("Last"),
        Column::number("Status"),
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
                Cell::text(&page.url),
                Cell::count(page.hits),
                every,
                Cell::time(page.last),
                Cell::text(page.last_status),
            ]
        });
    chapter.table(columns, rows, 0, "page");
}
