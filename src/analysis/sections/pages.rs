//! The pages section: lists and totals from the joined table.

use polars::prelude::*;
use strum::VariantArray;

use crate::analysis::pages::{PageSelection, PageTable, is_page};
use crate::analysis::query::{EXAMPLES, Row, collect, count_where, hits, read, read_one};
use crate::model::time::DAY;
use crate::model::url::{NamedSections, Url};
use crate::model::{Indexability, Result};
use crate::report::{
    AssistantPages, CrawlSpend, FirstSeenPages, PageGroup, PageList, PageSource, Pages, Report,
    ReportSettings, Section,
};
use crate::scan::ScanResult;
use crate::site::Site;

/// The least of each group. The last has no end.
const DEPTHS: &[u32] = &[0, 1, 2, 3, 4, 5, 6, 8, 10];
const INLINKS: &[u32] = &[0, 1, 2, 5, 10, 50, 200];
/// In a shorter log, a page that is first seen late is merely one that is seldom crawled.
const MIN_DAYS_FOR_NEW_PAGES: u32 = 14;

/// Adds the section if an export was given or the section was named, and returns its table.
pub(in crate::analysis) fn add_section(
    scanned: &ScanResult,
    site: &Site,
    report: &mut Report,
) -> Result<Option<PageTable>> {
    let settings = &report.settings;
    let is_wanted = site.exports().next().is_some() || settings.only.contains(&Section::Pages);
    if !is_wanted || !settings.needs(Section::Pages) {
        return Ok(None);
    }
    let table = PageTable::join(scanned, site)?;
    report.pages = Some(section(&table, settings)?);
    report
        .notes
        .extend(table.mismatches.iter().chain(&table.notes).cloned());
    report.cautions.extend(table.mismatches.iter().cloned());
    Ok(Some(table))
}

fn section(table: &PageTable, settings: &ReportSettings) -> Result<Pages> {
    let list = |selection| page_list(table, selection, settings.top.max(EXAMPLES));
    let has_crawl = table.can_use(PageSource::Crawl);
    let is_indexable = table.is_indexable_page().and(lit(has_crawl));
    // Without the search crawlers, every group would seem neglected.
    let has_groups = !table.has_bot_filter || table.count(has("search_hits"))? > 0;
    let indexable = collect(
        table
            .all()
            .filter(is_indexable.clone().and(lit(has_groups)))
            .select([cols([
                "url",
                "depth",
                "inlinks",
                "search_hits",
                "googlebot_hits",
                "visits",
            ])
            .as_expr()]),
    )?;
    let mut by_section = by_section(&indexable, &settings.sections)?;
    let sections_omitted = by_section.drain(settings.top.min(by_section.len())..).len() as u64;
    Ok(Pages {
        days: table.days,
        inputs: table.inputs.clone(),
        indexable: has_crawl.then_some(table.count(is_indexable)?),
        uncrawled: list(PageSelection::Uncrawled)?,
        missed_by_googlebot: list(PageSelection::MissedByGooglebot)?,
        orphans: list(PageSelection::Orphans)?,
        non_indexable: list(PageSelection::NonIndexable)?,
        failing: list(PageSelection::Failing)?,
        neglected: list(PageSelection::Neglected)?,
        hidden: list(PageSelection::Hidden)?,
        spend: if has_crawl { spend(table)? } else { Vec::new() },
        by_depth: by_range(&indexable, "depth", DEPTHS)?,
        by_inlinks: by_range(&indexable, "inlinks", INLINKS)?,
        by_section,
        sections_omitted,
        first_seen: first_seen(table)?,
        assistants: assistants(table)?,
    })
}

fn sum(name: &str) -> Expr {
    col(name).cast(DataType::UInt64).sum()
}

fn has(name: &str) -> Expr {
    col(name).gt(lit(0))
}

fn page_list(table: &PageTable, selection: PageSelection, most: usize) -> Result<Option<PageList>> {
    if !table.can_select(selection)? {
        return Ok(None);
    }
    let mut first = Vec::new();
    table
        .rows(Some(selection), selection.usual_order(), most)?
        .for_each(|row| {
            first.push(row.into());
            Ok(())
        })?;
    let selected = table.all().filter(selection.condition(table));
    read_one(
        selected.select([hits(), sum("search_hits"), sum("visits"), sum("clicks")]),
        |row| {
            Ok(Some(PageList {
                pages: row.get("hits")?,
                search_hits: row.get("search_hits")?,
                visits: row.get("visits")?,
                clicks: row.get("clicks")?,
                first: std::mem::take(&mut first),
            }))
        },
    )
}

fn spend(table: &PageTable) -> Result<Vec<CrawlSpend>> {
    let crawled_hosts = table
        .all()
        .filter(col("in_crawl"))
        .select([col("host")])
        .unique(None, UniqueKeepStrategy::Any);
    let fetched =
        table
            .all()
            .filter(has("search_hits"))
            .inner_join(crawled_hosts, col("host"), col("host"));
    let [not_a_page, not_in_crawl] = [0, 1].map(|more| Indexability::VARIANTS.len() as u32 + more);
    let class = when(is_page().not())
        .then(lit(not_a_page))
        .when(col("in_crawl").not())
        .then(lit(not_in_crawl))
        .otherwise(col("indexability").fill_null(lit(Indexability::Unknown as u32)));
    let classes = fetched
        .group_by([class.alias("class")])
        .agg([hits(), sum("search_hits")]);
    let order = SortMultipleOptions::default().with_order_descending_multi([true, false]);
    read(classes.sort(["search_hits", "class"], order), |row| {
        let class: &str = match row.get::<u32>("class")? {
            class if class == not_a_page => CrawlSpend::NOT_A_PAGE,
            class if class == not_in_crawl => CrawlSpend::NOT_IN_CRAWL,
            class => Indexability::VARIANTS[class as usize].into(),
        };
        Ok(CrawlSpend {
            class: class.into(),
            urls: row.get("hits")?,
            search_hits: row.get("search_hits")?,
        })
    })
}

/// Groups the pages by the column `group`.
fn totals(pages: LazyFrame) -> LazyFrame {
    let crawled = [
        count_where(has("search_hits"), "crawled"),
        count_where(has("googlebot_hits"), "crawled_by_googlebot"),
    ];
    pages.group_by(["group"]).agg(
        [
            [hits(), sum("search_hits"), sum("visits")].as_slice(),
            &crawled,
        ]
        .concat(),
    )
}

fn page_group(name: String, row: Row<'_>) -> Result<PageGroup> {
    Ok(PageGroup {
        name,
        pages: row.get("hits")?,
        crawled: row.get("crawled")?,
        crawled_by_googlebot: row.get("crawled_by_googlebot")?,
        search_hits: row.get("search_hits")?,
        visits: row.get("visits")?,
        least: None,
    })
}

fn by_range(pages: &DataFrame, column: &str, starts: &[u32]) -> Result<Vec<PageGroup>> {
    let passed = starts[1..]
        .iter()
        .map(|start| col(column).gt_eq(lit(*start)).cast(DataType::UInt32));
    let group = passed
        .fold(lit(0_u32), |sum, more| sum + more)
        .alias("group");
    let groups = totals(
        pages
            .clone()
            .lazy()
            .filter(col(column).is_not_null())
            .with_column(group),
    );
    read(groups.sort(["group"], Default::default()), |row| {
        let group = row.get::<u32>("group")? as usize;
        let name = match starts[group..] {
            [start, next, ..] if next == start + 1 => start.to_string(),
            [start, next, ..] => format!("{start}-{}", next - 1),
            ref last => format!("{}+", last[0]),
        };
        Ok(PageGroup {
            least: Some(starts[group]),
            ..page_group(name, row)?
        })
    })
}

fn by_section(pages: &DataFrame, named: &NamedSections) -> Result<Vec<PageGroup>> {
    let urls = pages
        .column("url")?
        .str()?
        .iter()
        .map(|it| Url::new(it.unwrap_or_default()));
    let sections = urls.map(|url| named.name_of(url).unwrap_or_else(|| url.section()));
    let mut pages = pages.clone();
    pages.with_column(StringChunked::from_iter_values("group".into(), sections).into_column())?;
    let order = SortMultipleOptions::default().with_order_descending_multi([true, true, false]);
    let sorted = totals(pages.lazy()).sort_by_exprs(
        [col("hits") - col("crawled"), col("hits"), col("group")],
        order,
    );
    read(sorted, |row| page_group(row.get("group")?, row))
}

fn first_seen(table: &PageTable) -> Result<Option<FirstSeenPages>> {
    if table.days < MIN_DAYS_FOR_NEW_PAGES {
        return Ok(None);
    }
    let is_late = col("first_request").gt(lit(table.span.first.plus(table.span.seconds() / 2).0));
    let wait =
        col("first_visit").cast(DataType::Float64) - col("first_crawl").cast(DataType::Float64);
    let is_crawled_first = has("search_hits").and(wait.clone().fill_null(lit(0.0)).gt_eq(lit(0.0)));
    let pages = table.all().filter(
        is_page()
            .and(has("served"))
            .and(is_late)
            .and(is_crawled_first),
    );
    let totals = pages.select([
        hits(),
        count_where(has("visits"), "visited"),
        wait.median().alias("wait"),
    ]);
    read_one(totals, |row| {
        let wait: Option<f64> = row.get("wait")?;
        Ok(Some(FirstSeenPages {
            pages: row.get("hits")?,
            visited: row.get("visited")?,
            median_days_to_visit: wait
                .map(|seconds| (10.0 * seconds / f64::from(DAY)).round() / 10.0),
        }))
    })
}

fn assistants(table: &PageTable) -> Result<AssistantPages> {
    let (fetched, visited) = (|| has("assistant_hits"), || has("assistant_visits"));
    let totals = table.all().filter(is_page()).select([
        count_where(fetched(), "fetched"),
        count_where(fetched().and(visited()), "both"),
        count_where(fetched().not().and(visited()), "only_visited"),
    ]);
    read_one(totals, |row| {
        Ok(AssistantPages {
            fetched: row.get("fetched")?,
            fetched_and_visited: row.get("both")?,
            only_visited: row.get("only_visited")?,
        })
    })
}
