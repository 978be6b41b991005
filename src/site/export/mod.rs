//! The lists of pages that site crawlers and Search Console export.

#[cfg(test)]
mod fuzz;
mod layout;
mod rows;
mod tables;
mod values;

use std::cmp::Reverse;
use std::path::Path;

use chrono::NaiveDate;
use polars::prelude::{BooleanChunked, DataFrame};

use super::HostAliases;
use crate::model::{Error, Result};
use crate::report::PageSource;
use crate::util::words::{inert, list, shorten};
use layout::TableLayout;
use rows::TableRows;
use tables::Table;

pub(crate) use layout::ColumnRole;

const HEADERS_SHOWN: usize = 20;
const HEADER_WIDTH: usize = 60;
const CRAWL_ROLES: [ColumnRole; 7] = [
    ColumnRole::Status,
    ColumnRole::ContentType,
    ColumnRole::Indexable,
    ColumnRole::MetaRobots,
    ColumnRole::Canonical,
    ColumnRole::Depth,
    ColumnRole::Inlinks,
];
const SEARCH_ROLES: [ColumnRole; 3] = [
    ColumnRole::Clicks,
    ColumnRole::Impressions,
    ColumnRole::LastCrawled,
];

/// One table of pages. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct PageExport {
    /// The file, with its member or sheet.
    pub name: String,
    /// A row for each of the table's. `url` is normalised, `host` is a position in `hosts`, and
    /// `indexability` is an [`Indexability`](crate::model::Indexability). The others are null where the
    /// table does not say.
    pub frame: DataFrame,
    pub hosts: Vec<String>,
    /// The title of each column that was read.
    pub columns: Vec<(ColumnRole, String)>,
    /// How many rows the table has, whatever the filters.
    pub rows: usize,
    /// The clicks of the rows that the filters have left out.
    pub other_clicks: u64,
    pub crawled_on: Option<NaiveDate>,
    pub warnings: Vec<String>,
}

impl PageExport {
    /// Of several tables in the file, this reads the one that says the most.
    pub(super) fn load(path: &Path, source: PageSource, aliases: &HostAliases) -> Result<Self> {
        let (mut exports, mut unfit_tables) = (Vec::<Self>::new(), Vec::new());
        tables::for_each_table(path, &mut |found| {
            match found.map(|table| (unfit(&table.layout, source), table)) {
                Ok((None, mut table)) => {
                    let export = Self::read(&mut table, source, aliases);
                    exports.push(export.map_err(|cause| refusal(source, &table.name, &cause))?);
                    exports.sort_by_key(|it| Reverse((it.columns.len(), it.rows)));
                    // Only the best one's rows are kept in memory.
                    exports[1..]
                        .iter_mut()
                        .for_each(|it| it.frame = DataFrame::empty());
                }
                Ok((Some(cause), table)) => unfit_tables.push(UnfitTable {
                    known_columns: table.layout.columns.len(),
                    name: table.name,
                    cause,
                }),
                Err((name, cause)) => unfit_tables.push(UnfitTable {
                    known_columns: 0,
                    name,
                    cause,
                }),
            }
            Ok(())
        })?;
        let unread = Vec::from_iter(exports.iter().skip(1).map(|it| it.name.clone()));
        let Some(mut export) = exports.into_iter().next() else {
            return Err(refusal_of_all(source, path, &unfit_tables));
        };
        if !unread.is_empty() {
            let warning = format!("only {} is read, and not {}", export.name, list(&unread, 3));
            export.warnings.push(inert(&warning).into());
        }
        Ok(export)
    }

    fn read(
        table: &mut Table<'_>,
        source: PageSource,
        aliases: &HostAliases,
    ) -> Result<Self, String> {
        let rows = TableRows::read(table)?;
        if rows.frame.height() == 0 {
            return Err(rows
                .faults
                .describe()
                .next()
                .unwrap_or("it lists no page".into()));
        }
        let (name, layout) = (inert(&table.name).into_owned(), &table.layout);
        let mut warnings = Vec::from_iter(rows.faults.warnings(&name));
        if layout.counts_by_position {
            warnings.push(format!(
                "{name}: the two columns after the URL were taken for clicks and impressions"
            ));
        }
        if source == PageSource::Crawl && 2 * rows.http_redirects > rows.frame.height() as u64 {
            warnings.push(format!(
                "{name}: most of its URLs start with http:// and only redirect, so it says little about the pages; crawl the https:// site"
            ));
        }
        let title = |(role, at): (&ColumnRole, &usize)| {
            let title = layout.header.get(*at).filter(|it| !it.is_empty());
            (
                *role,
                title
                    .cloned()
                    .unwrap_or_else(|| format!("column {}", at + 1)),
            )
        };
        Ok(Self {
            name,
            hosts: rows
                .hosts
                .into_iter()
                .map(|host| aliases.resolve(host))
                .collect(),
            columns: layout.columns.iter().map(title).collect(),
            rows: rows.frame.height(),
            frame: rows.frame,
            other_clicks: 0,
            crawled_on: rows.crawled_on,
            warnings,
        })
    }

    /// A frame with the columns of [`Self::frame`].
    pub fn no_rows() -> DataFrame {
        rows::no_rows()
    }

    pub fn has(&self, role: ColumnRole) -> bool {
        self.columns.iter().any(|it| it.0 == role)
    }

    /// Returns the rows whose URL passes `is_kept`.
    pub(super) fn narrowed(&self, is_kept: impl Fn(&str) -> bool) -> Result<Self> {
        let urls = self.frame.column("url")?.str()?.iter();
        let kept = BooleanChunked::from_iter(urls.map(|url| url.is_some_and(&is_kept)));
        let clicks = self.frame.column("clicks")?.filter(&!&kept)?;
        Ok(Self {
            other_clicks: clicks.u64()?.iter().flatten().fold(0, u64::saturating_add),
            frame: self.frame.filter(&kept)?,
            ..self.clone()
        })
    }
}

struct UnfitTable {
    name: String,
    cause: String,
    known_columns: usize,
}

fn refusal(source: PageSource, name: &str, cause: &str) -> Error {
    let what = match source {
        PageSource::Crawl => "crawl",
        _ => "Search Console export",
    };
    let (name, cause) = (inert(name), inert(cause));
    Error::usage(format!("cannot use the {what} {name}: {cause}"))
}

/// The error for a file without a fit table. It gives the cause of the one that came closest.
fn refusal_of_all(source: PageSource, path: &Path, tables: &[UnfitTable]) -> Error {
    let (file, count) = (path.display().to_string(), tables.len());
    match tables.iter().min_by_key(|it| Reverse(it.known_columns)) {
        Some(only) if count == 1 => refusal(source, &only.name, &only.cause),
        Some(UnfitTable { name, cause, .. }) => {
            let cause = format!("none of its {count} tables lists pages. Of {name}: {cause}");
            refusal(source, &file, &cause)
        }
        None => refusal(source, &file, "it holds no file"),
    }
}

/// Why a table cannot serve as this source, if it cannot.
fn unfit(layout: &TableLayout, source: PageSource) -> Option<String> {
    let has_any = |roles: &[ColumnRole]| roles.iter().any(|it| layout.has(*it));
    let titles = Vec::from_iter(
        layout
            .header
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| shorten(it, HEADER_WIDTH)),
    );
    let headers = match titles.is_empty() {
        true => "it has no header".into(),
        false => format!("its headers are {}", list(&titles, HEADERS_SHOWN)),
    };
    Some(match source {
        _ if layout.lists_links() => {
            "it lists links, and not pages; export the internal pages instead".into()
        }
        _ if layout.is_header_only => format!("it has no rows; {headers}"),
        _ if !layout.has(ColumnRole::Url) => format!("no column holds URLs; {headers}"),
        PageSource::Crawl if has_any(&SEARCH_ROLES) && !has_any(&CRAWL_ROLES) => {
            "it is from Search Console; give it to --search-console".into()
        }
        PageSource::SearchConsole if !has_any(&SEARCH_ROLES) => match has_any(&CRAWL_ROLES) {
            true => "it is a site crawl; give it to --crawl".into(),
            false => format!("no column holds clicks, impressions or the last crawl; {headers}"),
        },
        _ => return None,
    })
}
