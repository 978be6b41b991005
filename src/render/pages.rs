//! The report's pages section.

use super::chart::{Bar, BarChartData, ChartScale, ChartSeries, ColourRole};
use super::document::{Cell, CellValue, ContentBlock, Document, DocumentSection, TableColumn};
use crate::model::Indexability;
use crate::report::{
    CrawlSpend, JoinedPage, PageGroup, PageInput, PageList, PageSource, Pages, Report,
};
use crate::util::words::{count, number, percent};

pub(super) fn pages(report: &Report, document: &mut Document<'_>) {
    let Some(pages) = &report.pages else {
        return;
    };
    let section = document.section("Pages");
    section.about = "The site's pages as a crawl and Search Console know them, against what search crawlers fetched.";
    section.paragraph(headline(pages) + ".");
    if !pages.inputs.is_empty() {
        section.blocks.push(ContentBlock::Notes(
            pages.inputs.iter().map(input).collect(),
        ));
    }
    spend(section, pages);
    groups(
        section,
        [
            "Indexable pages by their clicks from the start page",
            "Depth",
        ],
        &pages.by_depth,
        0,
    );
    groups(
        section,
        ["Indexable pages by the links to them", "Inlinks"],
        &pages.by_inlinks,
        0,
    );
    groups(
        section,
        ["Indexable pages by section", "Section"],
        &pages.by_section,
        pages.sections_omitted,
    );
    page_lists(section, pages, report.settings.top);
    let sentences = Vec::from_iter(first_seen(pages).into_iter().chain(assistants(pages)));
    if !sentences.is_empty() {
        section.subheading("From crawl to visit");
        section.paragraph(sentences.join(" "));
    }
}

/// Adds a table for each list that has pages.
fn page_lists(section: &mut DocumentSection<'_>, pages: &Pages, top: usize) {
    // Googlebot's list includes that of all crawlers, so it is shown only if it is longer.
    let missed_by_googlebot = (pages.missed_by_googlebot.as_ref())
        .filter(|it| Some(it.pages) > pages.uncrawled.as_ref().map(|it| it.pages));
    for (titles, list) in [
        (
            [
                "Pages with clicks that fail for crawlers",
                "Has clicks, but fails",
            ],
            pages.failing.as_ref(),
        ),
        (
            [
                "Pages with clicks that are closed to search engines",
                "Has clicks, but hidden",
            ],
            pages.hidden.as_ref(),
        ),
        (
            [
                "Indexable pages that no search crawler fetched",
                "Not crawled",
            ],
            pages.uncrawled.as_ref(),
        ),
        (
            [
                "Indexable pages that Googlebot did not fetch",
                "Missed by Googlebot",
            ],
            missed_by_googlebot,
        ),
        (
            ["Working pages that no link reaches", "Orphan"],
            pages.orphans.as_ref(),
        ),
        (
            [
                "Crawled pages that cannot be indexed",
                "Crawled, but not indexable",
            ],
            pages.non_indexable.as_ref(),
        ),
        (
            [
                "Pages with clicks that Googlebot did not fetch",
                "Has clicks, but not crawled",
            ],
            pages.neglected.as_ref(),
        ),
    ] {
        if let Some(list) = list.filter(|it| it.pages > 0) {
            page_list(section, titles, list, top);
        }
    }
}

/// The section in one line.
pub(super) fn headline(pages: &Pages) -> String {
    let total = |list: &Option<PageList>| list.as_ref().map(|it| it.pages);
    let mut parts = Vec::from_iter(pages.indexable.zip(total(&pages.uncrawled)).map(
        |(all, missed)| {
            let (crawled, share) = (number(all - missed), percent(all - missed, all));
            format!(
                "Search crawlers fetched {crawled} of {} ({share})",
                count(all, "indexable page")
            )
        },
    ));
    // With `--bot Googlebot`, only its share is known.
    let of_googlebot = pages.indexable.zip(total(&pages.missed_by_googlebot));
    if let Some((all, missed)) = of_googlebot.filter(|_| parts.is_empty()) {
        let (crawled, all) = (number(all - missed), count(all, "indexable page"));
        parts.push(format!("Googlebot fetched {crawled} of {all}"));
    }
    parts.extend(total(&pages.orphans).map(|it| count(it, "orphan")));
    parts.extend(total(&pages.failing).map(|it| match it {
        0 => "no page with clicks fails".into(),
        _ => format!("{} with clicks failing", count(it, "page")),
    }));
    match (
        parts.is_empty(),
        pages.inputs.iter().any(|it| it.mismatched),
    ) {
        (false, _) => parts.join("; "),
        (true, true) => "The exports do not match this log, as the notes explain".into(),
        (true, false) => {
            "Add --crawl FILE or --search-console FILE to see which pages matter".into()
        }
    }
}

fn input(input: &PageInput) -> String {
    let name = match input.source {
        PageSource::Crawl => format!("The crawl {}", input.name),
        PageSource::SearchConsole => format!("The Search Console export {}", input.name),
        PageSource::Sitemap => "The sitemap".into(),
    };
    format!(
        "{name} has {}, of which {} are in the log.",
        count(input.urls, "URL"),
        number(input.matched)
    )
}

fn spend(section: &mut DocumentSection<'_>, pages: &Pages) {
    let all = pages.spend.iter().map(|it| it.search_hits).sum();
    if all == 0 {
        return;
    }
    let label = |class: &str| match class {
        CrawlSpend::NOT_IN_CRAWL => "Pages that are not in the crawl".into(),
        CrawlSpend::NOT_A_PAGE => "Assets and other files".into(),
        class if class == <&str>::from(Indexability::Unknown) => "Pages of the crawl".into(),
        class => format!("{}{} pages", class[..1].to_uppercase(), &class[1..]),
    };
    section.subheading("Where search crawlers' requests go");
    let bars = pages.spend.iter().map(|it| Bar {
        label: label(&it.class),
        values: vec![it.search_hits],
        figure: percent(it.search_hits, all),
    });
    section.blocks.push(ContentBlock::Bars(BarChartData {
        title: "Requests, by what the crawl says of the URL",
        scale: ChartScale::Counts,
        series: vec![ChartSeries::new("Requests", ColourRole::Series(0))],
        bars: bars.collect(),
    }));
    let columns = [TableColumn::text("To")]
        .into_iter()
        .chain(["URLs", "Hits", "Share"].map(TableColumn::number));
    let rows = pages.spend.iter().map(|it| {
        vec![
            Cell::text(label(&it.class)),
            Cell::count(it.urls),
            Cell::count(it.search_hits),
            Cell::share(it.search_hits, all),
        ]
    });
    section.table(columns.collect(), rows, 0, "class");
}

fn groups(
    section: &mut DocumentSection<'_>,
    [title, column]: [&'static str; 2],
    groups: &[PageGroup],
    omitted: u64,
) {
    if groups.is_empty() {
        return;
    }
    section.subheading(title);
    let bars = groups.iter().map(|it| Bar {
        label: if it.name.starts_with(char::is_numeric) {
            format!("{column} {}", it.name)
        } else {
            it.name.clone()
        },
        values: vec![
            it.crawled_by_googlebot,
            it.crawled - it.crawled_by_googlebot,
            it.pages - it.crawled,
        ],
        figure: percent(it.crawled, it.pages),
    });
    section.blocks.push(ContentBlock::Bars(BarChartData {
        title: "Pages that were fetched",
        scale: ChartScale::Shares,
        series: vec![
            ChartSeries::new("By Googlebot", ColourRole::Series(0)),
            ChartSeries::new("Only by other search crawlers", ColourRole::Series(1)),
            ChartSeries::new("Not fetched", ColourRole::Rest),
        ],
        bars: bars.collect(),
    }));
    let numbers =
        ["Pages", "Crawled", "By Googlebot", "Hits a page", "Visits"].map(TableColumn::number);
    let rows = groups.iter().map(|it| {
        let each = it.search_hits as f64 / it.pages as f64;
        vec![
            Cell::text(&it.name),
            Cell::count(it.pages),
            Cell::share(it.crawled, it.pages),
            Cell::share(it.crawled_by_googlebot, it.pages),
            Cell::text(format!("{each:.1}")).with(CellValue::Quantity(each)),
            Cell::count(it.visits),
        ]
    });
    section.table(
        [TableColumn::text(column)]
            .into_iter()
            .chain(numbers)
            .collect(),
        rows,
        omitted,
        "section",
    );
}

fn page_list(
    section: &mut DocumentSection<'_>,
    [title, column]: [&'static str; 2],
    list: &PageList,
    top: usize,
) {
    type Value = fn(&JoinedPage) -> Option<Cell>;
    let figures: [(TableColumn, Value); 7] = [
        (TableColumn::number("Hits"), |it| {
            (it.search_hits > 0).then(|| Cell::count(it.search_hits))
        }),
        (TableColumn::number("Visits"), |it| {
            (it.visits > 0).then(|| Cell::count(it.visits))
        }),
        (TableColumn::number("Clicks"), |it| {
            it.clicks.map(Cell::count)
        }),
        (TableColumn::number("Depth"), |it| it.depth.map(Cell::text)),
        (TableColumn::label("Status"), |it| {
            it.last_status.map(Cell::text)
        }),
        (TableColumn::label("In the crawl"), |it| {
            it.indexability
                .as_ref()
                .filter(|it| *it != "indexable")
                .map(Cell::text)
        }),
        (TableColumn::label("Last crawl"), |it| {
            it.last_crawl.map(Cell::time)
        }),
    ];
    let shown = &list.first[..top.min(list.first.len())];
    let (columns, values): (Vec<_>, Vec<_>) = figures
        .into_iter()
        .filter(|(_, value)| shown.iter().any(|it| value(it).is_some()))
        .unzip();
    let has_hosts = shown.iter().any(|it| it.host != shown[0].host);
    let rows = shown.iter().map(|page| {
        let url = Cell::url(page.host.as_deref().filter(|_| has_hosts), &page.url);
        [url]
            .into_iter()
            .chain(
                values
                    .iter()
                    .map(|value| value(page).unwrap_or_else(Cell::none)),
            )
            .collect()
    });
    section.subheading(format!("{title}: {}", number(list.pages)));
    let columns = [TableColumn::text(column)]
        .into_iter()
        .chain(columns)
        .collect();
    section.table(columns, rows, list.pages - shown.len() as u64, "page");
}

fn first_seen(pages: &Pages) -> Option<String> {
    let seen = pages.first_seen.as_ref().filter(|it| it.pages > 0)?;
    let wait = seen
        .median_days_to_visit
        .map(|days| format!(", after a median of {days} days"));
    Some(format!(
        "Search crawlers found {} that nobody had asked for in the first half of the log; {} then had a visit{}.",
        count(seen.pages, "page"),
        number_or_none(seen.visited),
        wait.unwrap_or_default()
    ))
}

fn assistants(pages: &Pages) -> Option<String> {
    let it = &pages.assistants;
    (it.fetched + it.only_visited > 0).then(|| {
        let others = (it.only_visited > 0).then(|| {
            format!(
                " They sent people to {} without a fetch.",
                count(it.only_visited, "page")
            )
        });
        format!(
            "Assistants fetched {} for their users, and sent people to {} of them.{}",
            count(it.fetched, "page"),
            number_or_none(it.fetched_and_visited),
            others.unwrap_or_default()
        )
    })
}

fn number_or_none(pages: u64) -> String {
    match pages {
        0 => "none".into(),
        _ => number(pages),
    }
}
