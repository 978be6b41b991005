//! Finds a table's header, and the role of each column by its content and its name.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use strum::IntoStaticStr;

use super::values::{self, SlashOrder, folded, is_blank};
use crate::site::address::page;

/// A header is looked for in this many rows.
const HEADING_ROWS: usize = 30;
/// A column without a known name holds statuses only if most are among these.
const USUAL_STATUSES: [u16; 9] = [200, 301, 302, 307, 308, 403, 404, 410, 500];

/// The keys of `columns.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum ColumnRole {
    Url,
    Status,
    ContentType,
    Indexable,
    Reason,
    Noindex,
    MetaRobots,
    RobotsHeader,
    Canonical,
    Redirect,
    Depth,
    Inlinks,
    Words,
    CrawlDate,
    Clicks,
    Impressions,
    LastCrawled,
    LinkSource,
    LinkTarget,
}

static NAMES: LazyLock<BTreeMap<ColumnRole, Vec<String>>> = LazyLock::new(|| {
    let mut names: BTreeMap<_, Vec<String>> =
        toml::from_str(include_str!("columns.toml")).expect("a test reads it");
    names
        .values_mut()
        .flatten()
        .for_each(|name| *name = folded(name));
    names
});

/// The first rows of a table, with each cell decoded and trimmed.
pub(super) type Sample = [Vec<String>];

#[derive(Default)]
pub(super) struct TableLayout {
    /// Empty if the table has none.
    pub header: Vec<String>,
    /// The position of the first row after the header.
    pub start: usize,
    pub is_header_only: bool,
    pub columns: BTreeMap<ColumnRole, usize>,
    pub slash_order: Option<SlashOrder>,
    /// Whether clicks and impressions are known only by where Search Console puts them.
    pub counts_by_position: bool,
}

impl TableLayout {
    /// The layout has no URL column if the table lists no pages.
    pub fn of(sample: &Sample) -> Self {
        let start = header_row(sample).map_or(0, |row| row + 1);
        let rows = Vec::from_iter(sample[start..].iter().filter(|row| !is_empty(row)).cloned());
        let mut layout = Self {
            header: sample[..start].last().cloned().unwrap_or_default(),
            start,
            is_header_only: rows.is_empty(),
            ..Self::default()
        };
        for (role, column) in named_columns(&layout.header) {
            if !layout.has(role)
                && !layout.is_taken(column)
                && may_hold(role, &cells(&rows, column))
            {
                layout.columns.insert(role, column);
            }
        }
        layout.find_by_content(&rows);
        let dates = [ColumnRole::LastCrawled, ColumnRole::CrawlDate]
            .iter()
            .find_map(|it| layout.columns.get(it));
        layout.slash_order =
            dates.and_then(|column| SlashOrder::of(cells(&rows, *column).into_iter()));
        layout
    }

    pub fn has(&self, role: ColumnRole) -> bool {
        self.columns.contains_key(&role)
    }

    pub fn lists_links(&self) -> bool {
        self.has(ColumnRole::LinkSource) && self.has(ColumnRole::LinkTarget)
    }

    fn is_taken(&self, column: usize) -> bool {
        self.columns.values().any(|it| *it == column)
    }

    fn find_by_content(&mut self, rows: &Sample) {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        // The page's own address is in every row, and comes before those that it points to.
        let urls = |column: &usize| {
            cells(rows, *column)
                .iter()
                .filter(|it| page(it).is_some())
                .count()
        };
        let fullest = (0..width)
            .rev()
            .filter(|it| !self.is_taken(*it))
            .max_by_key(urls);
        if let Some(column) = fullest.filter(|it| urls(it) > 0 && 2 * urls(it) >= rows.len()) {
            self.columns.entry(ColumnRole::Url).or_insert(column);
        }
        self.find_counts_by_position(rows);
        for role in [
            ColumnRole::Status,
            ColumnRole::ContentType,
            ColumnRole::Indexable,
            ColumnRole::Reason,
        ] {
            let found = (0..width).find(|it| {
                !self.has(role) && !self.is_taken(*it) && shows(role, &cells(rows, *it))
            });
            self.columns.extend(found.map(|column| (role, column)));
        }
    }

    /// In every language, Search Console gives the page, clicks, impressions, their ratio and a position.
    fn find_counts_by_position(&mut self, rows: &Sample) {
        let Some(&url) = self.columns.get(&ColumnRole::Url) else {
            return;
        };
        let fits = |row: &Vec<String>| match row.get(url + 1..) {
            Some([clicks, impressions, ratio, _]) => {
                let counts = values::count(clicks).zip(values::count(impressions));
                let ratio = ratio
                    .replace(',', ".")
                    .replace('%', "")
                    .trim()
                    .parse::<f64>()
                    .ok();
                counts
                    .zip(ratio)
                    .is_some_and(|((clicks, impressions), ratio)| {
                        let share = clicks as f64 / impressions.max(1) as f64;
                        // The ratio is a percentage or a fraction, and may be rounded to 1%.
                        (ratio - 100.0 * share).abs() < 0.51 || (ratio - share).abs() < 0.0051
                    })
            }
            _ => false,
        };
        let is_known = self.has(ColumnRole::Clicks) && self.has(ColumnRole::Impressions);
        if !is_known && 2 * rows.iter().filter(|row| fits(row)).count() > rows.len() {
            self.columns.extend([
                (ColumnRole::Clicks, url + 1),
                (ColumnRole::Impressions, url + 2),
            ]);
            self.counts_by_position = true;
        }
    }
}

fn is_empty(row: &[String]) -> bool {
    row.iter().all(String::is_empty)
}

/// The cells of a column that are not blank.
fn cells(rows: &Sample, column: usize) -> Vec<&str> {
    let cells = rows.iter().filter_map(|row| row.get(column));
    cells
        .map(String::as_str)
        .filter(|it| !is_blank(it))
        .collect()
}

/// The header is the row with the most known names, or else the widest before the pages.
fn header_row(sample: &Sample) -> Option<usize> {
    let has_url = |row: &Vec<String>| row.iter().any(|cell| page(cell).is_some());
    let filled = |at: &usize| sample[*at].iter().filter(|it| !it.is_empty()).count();
    let candidates = || {
        (0..sample.len().min(HEADING_ROWS))
            .rev()
            .filter(|at| !has_url(&sample[*at]) && filled(at) > 0)
    };
    let names = |at: &usize| named_columns(&sample[*at]).len();
    // A title may name the site, so the pages begin with a URL in a row of the usual width.
    let widest = (0..sample.len())
        .filter(|at| has_url(&sample[*at]))
        .map(|at| filled(&at))
        .max();
    let first_page =
        (0..sample.len()).find(|at| has_url(&sample[*at]) && Some(2 * filled(at)) > widest);
    let is_early = |at: &usize| first_page.is_none_or(|first| *at < first);
    let named = candidates()
        .filter(|at| names(at) > usize::from(!is_early(at)))
        .max_by_key(names);
    named.or_else(|| candidates().filter(is_early).max_by_key(filled))
}

/// Returns the columns that have a role's name, with each role's best first.
fn named_columns(header: &[String]) -> Vec<(ColumnRole, usize)> {
    let titles = Vec::from_iter(
        header
            .iter()
            .map(|it| folded(it.strip_suffix(" 1").unwrap_or(it))),
    );
    let mut found = Vec::new();
    for (role, names) in &*NAMES {
        for name in names {
            let columns = (0..titles.len()).filter(|at| titles[*at] == *name);
            found.extend(columns.map(|column| (*role, column)));
        }
        if matches!(role, ColumnRole::Clicks | ColumnRole::Impressions) {
            let ends_in_name = |title: &String| {
                title
                    .rsplit_once(' ')
                    .is_some_and(|it| names.contains(&folded(it.1)))
            };
            let columns = (0..header.len()).filter(|at| ends_in_name(&header[*at]));
            found.extend(columns.map(|column| (*role, column)));
        }
    }
    found
}

fn mostly(cells: &[&str], test: impl Fn(&str) -> bool) -> bool {
    2 * cells.iter().filter(|it| test(it)).count() > cells.len()
}

/// Whether a column that has the role's name has its content too. `Status` is often `OK`.
fn may_hold(role: ColumnRole, cells: &[&str]) -> bool {
    match role {
        ColumnRole::Url => mostly(cells, |it| page(it).is_some()),
        ColumnRole::Status => mostly(cells, |it| values::status(it).is_some()),
        ColumnRole::Indexable => mostly(cells, |it| {
            values::indexable(it).or(values::flag(it)).is_some()
        }),
        _ => true,
    }
}

/// Whether a column's content alone shows its role.
fn shows(role: ColumnRole, cells: &[&str]) -> bool {
    match role {
        ColumnRole::Status => {
            let is_usual =
                |cell: &str| values::status(cell).is_some_and(|it| USUAL_STATUSES.contains(&it.0));
            cells.iter().all(|it| values::status(it).is_some()) && mostly(cells, is_usual)
        }
        ColumnRole::ContentType => cells.iter().any(|it| it.starts_with("text/html")),
        ColumnRole::Indexable => mostly(cells, |it| values::indexable(it).is_some()),
        _ => {
            let is_reason = |cell: &&str| {
                cell.len() < 40 && !cell.contains('/') && values::reason(cell).is_some()
            };
            !cells.is_empty() && cells.iter().all(is_reason)
        }
    }
}
