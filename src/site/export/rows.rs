//! Reads a table's rows into columns.

use chrono::NaiveDate;
use csv::ByteRecord;
use indexmap::IndexSet;
use polars::prelude::*;

use super::layout::{ColumnRole, TableLayout};
use super::tables::{Table, with_cell};
use super::values::{self, is_blank};
use crate::model::time::Day;
use crate::model::url::decode_punctuation;
use crate::model::{Indexability, Status};
use crate::site::address::{page, split_address};
use crate::site::faults::LineFaults;
use crate::site::html::forbids_indexing;
use crate::util::intern::Memo;

const MOST_ROWS: usize = 10_000_000;

const NO_URL: &str = "a row is left out, because it has no URL";
const TOO_WIDE: &str =
    "a row is left out, because it has more cells than the header (is a separator not quoted?)";
const OPEN_QUOTE: &str = "a quote runs over the next rows, so they are left out";
const CUT_SHORT: &str = "the last row lacks cells, so the file may be cut short";
const NO_COUNT: &str = "a cell is ignored, because it is no whole number up to ten billion";
const NO_STATUS: &str = "a cell is ignored, because it is no status code";
const NO_FLAG: &str = "a cell is ignored, because it says neither yes nor no";
const NO_DATE: &str =
    "a cell is ignored, because it is no date, or may be either of two (write 2026-02-03)";

/// The numeric columns of [`TableRows::frame`].
const NUMBERS: [&str; 10] = [
    "host",
    "crawl_status",
    "indexability",
    "is_html",
    "depth",
    "inlinks",
    "word_count",
    "clicks",
    "impressions",
    "google_last_crawl",
];

pub(super) struct TableRows {
    /// `url` and [`NUMBERS`], of which `host` is a position in `hosts`.
    pub frame: DataFrame,
    pub hosts: IndexSet<String>,
    pub faults: LineFaults,
    /// Rows for `http:` addresses that only redirect.
    pub http_redirects: u64,
    /// The latest day on which the user's crawler fetched a page.
    pub crawled_on: Option<NaiveDate>,
}

impl TableRows {
    /// The error is a reason, worded to follow the table's name.
    pub fn read(table: &mut Table<'_>) -> Result<Self, String> {
        let layout = std::mem::take(&mut table.layout);
        let mut reader = RowReader {
            layout: &layout,
            is_text: table.is_text,
            row: ByteRecord::new(),
            line: 0,
            faults: LineFaults::default(),
            indexable: Memo::default(),
            reasons: Memo::default(),
        };
        let mut urls = StringChunkedBuilder::new("url".into(), 0);
        let mut numbers =
            NUMBERS.map(|name| PrimitiveChunkedBuilder::<UInt64Type>::new(name.into(), 0));
        let (mut hosts, mut http_redirects, mut crawled_on) = (IndexSet::new(), 0, None);
        let (mut rows, mut previous_width, mut last_width) = (0, 0, 0);
        while let Some(line) = table.next_row(&mut reader.row)? {
            reader.line = line;
            let Some(address) = reader.address() else {
                continue;
            };
            rows += 1;
            (previous_width, last_width) = (last_width, reader.row.len());
            if rows > MOST_ROWS {
                return Err("it passes the limit of 10,000,000 rows".into());
            }
            let status = reader.value(ColumnRole::Status, NO_STATUS, values::status);
            let indexability = reader.indexability(&address, status);
            http_redirects += u64::from(address.is_http && status.is_some_and(Status::is_redirect));
            crawled_on = crawled_on.max(reader.text(ColumnRole::CrawlDate, |it| {
                values::date(it, layout.slash_order)
            }));
            let last_crawled = reader.value(ColumnRole::LastCrawled, NO_DATE, |it| {
                values::date(it, layout.slash_order)
            });
            let row = [
                address.host.map(|host| hosts.insert_full(host).0 as u64),
                status.map(|it| it.0.into()),
                Some(indexability as u64),
                reader.text(ColumnRole::ContentType, |it| {
                    Some(it.to_ascii_lowercase().contains("html").into())
                }),
                reader.count(ColumnRole::Depth),
                reader.count(ColumnRole::Inlinks),
                reader.count(ColumnRole::Words),
                reader.count(ColumnRole::Clicks),
                reader.count(ColumnRole::Impressions),
                // Search Console dates a page that was never crawled 1 January 1970.
                last_crawled
                    .map(|it| Day::of(it).0 as u64)
                    .filter(|day| *day > 1),
            ];
            urls.append_value(address.url);
            numbers
                .iter_mut()
                .zip(row)
                .for_each(|(column, value)| column.append_option(value));
        }
        if last_width < previous_width && previous_width == layout.header.len() && table.is_text {
            reader.faults.add(reader.line, CUT_SHORT, "");
        }
        let faults = reader.faults;
        table.layout = layout;
        let numbers = numbers.map(|it| narrowed(it.finish()));
        let columns = [urls.finish().into_column()].into_iter().chain(numbers);
        let frame = DataFrame::new_infer_height(columns.collect()).map_err(|it| it.to_string())?;
        Ok(Self {
            frame,
            hosts,
            faults,
            http_redirects,
            crawled_on,
        })
    }
}

pub(super) fn no_rows() -> DataFrame {
    let numbers = NUMBERS.map(|name| {
        narrowed(UInt64Chunked::from_vec(name.into(), Vec::new()))
            .field()
            .into_owned()
    });
    let fields = [Field::new("url".into(), DataType::String)]
        .into_iter()
        .chain(numbers);
    DataFrame::empty_with_schema(&Schema::from_iter(fields))
}

/// Only impressions can pass four billion.
fn narrowed(column: UInt64Chunked) -> Column {
    if matches!(column.name().as_str(), "clicks" | "impressions") {
        return column.into_column();
    }
    let narrow = column
        .iter()
        .map(|it| it.map(|number| number.min(u32::MAX.into()) as u32));
    UInt32Chunked::from_iter_options(column.name().clone(), narrow).into_column()
}

struct PageAddress {
    host: Option<String>,
    url: String,
    is_http: bool,
}

impl PageAddress {
    fn of(cell: &str) -> Option<Self> {
        let (host, url) = split_address(&page(cell)?)?;
        let is_http = cell
            .get(..5)
            .is_some_and(|it| it.eq_ignore_ascii_case("http:"));
        Some(Self { host, url, is_http })
    }

    fn is_same_page(&self, other: &Self) -> bool {
        (self.host == other.host || other.host.is_none() || self.host.is_none())
            && decode_punctuation(&self.url) == decode_punctuation(&other.url)
    }
}

/// The current row, and what is wrong in those so far.
struct RowReader<'a> {
    layout: &'a TableLayout,
    is_text: bool,
    row: ByteRecord,
    line: usize,
    faults: LineFaults,
    indexable: Memo<Option<bool>>,
    reasons: Memo<Option<Indexability>>,
}

impl RowReader<'_> {
    fn cell(&self, role: ColumnRole) -> Option<&[u8]> {
        self.row
            .get(*self.layout.columns.get(&role)?)
            .filter(|it| !it.is_empty())
    }

    /// Returns `None` for a blank cell.
    fn text<T>(&self, role: ColumnRole, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        with_cell(self.cell(role)?, |text| {
            if is_blank(text) { None } else { read(text) }
        })
    }

    /// Like [`Self::text`], and notes the `fault` if the cell cannot be read.
    fn value<T>(
        &mut self,
        role: ColumnRole,
        fault: &'static str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let value = self.text(role, |text| Some(read(text).ok_or_else(|| text.to_owned())))?;
        value
            .map_err(|text| self.faults.add(self.line, fault, text))
            .ok()
    }

    fn count(&mut self, role: ColumnRole) -> Option<u64> {
        self.value(role, NO_COUNT, values::count)
    }

    /// Returns `None` for a row that is about no page.
    fn address(&mut self) -> Option<PageAddress> {
        let (row, header) = (&self.row, &self.layout.header);
        let is_filled = |cell: &[u8]| !with_cell(cell, str::is_empty);
        if let Some(swallowed) = self.swallowed_row() {
            self.faults.add(self.line, OPEN_QUOTE, swallowed);
        }
        let Some(address) = self.text(ColumnRole::Url, PageAddress::of) else {
            let is_header = !row.is_empty()
                && row
                    .iter()
                    .zip(header)
                    .all(|(cell, title)| with_cell(cell, |it| it == title));
            if let Some(cell) = row
                .iter()
                .find(|it| is_filled(it))
                .filter(|_| !is_header || header.is_empty())
            {
                let shown = self.cell(ColumnRole::Url).unwrap_or(cell).to_vec();
                self.faults.add(self.line, NO_URL, shown);
            }
            return None;
        };
        if self.is_text && !header.is_empty() && row.iter().skip(header.len()).any(is_filled) {
            self.faults.add(self.line, TOO_WIDE, &address.url);
            return None;
        }
        Some(address)
    }

    /// A title may have line breaks, but no line of it has a URL and as many cells as a row.
    fn swallowed_row(&self) -> Option<Vec<u8>> {
        memchr::memchr(b'\n', self.row.as_slice())?;
        let mut lines = self
            .row
            .iter()
            .flat_map(|cell| cell.split(|it| *it == b'\n').skip(1));
        let is_row = |line: &&[u8]| {
            let mut cells = line.split(|it| b",;\t|".contains(it));
            cells.any(|cell| with_cell(cell, |it| page(it.trim_matches('"')).is_some()))
                && (line.iter().any(|it| b",;\t|".contains(it)) || self.layout.header.len() <= 1)
        };
        lines.find(is_row).map(<[u8]>::to_vec)
    }

    fn indexability(&mut self, address: &PageAddress, status: Option<Status>) -> Indexability {
        use Indexability::*;
        let stated = self
            .cell(ColumnRole::Indexable)
            .map(<[u8]>::to_vec)
            .and_then(|cell| {
                let read = |it: &str| values::indexable(it).or_else(|| values::flag(it));
                let known = self.indexable.get_or(&cell, || with_cell(&cell, read));
                known.or_else(|| self.value(ColumnRole::Indexable, NO_FLAG, read))
            });
        if stated == Some(true) {
            return Indexable;
        }
        let reason = self.cell(ColumnRole::Reason).map(<[u8]>::to_vec);
        let reason = reason.and_then(|cell| {
            self.reasons
                .get_or(&cell, || with_cell(&cell, values::reason))
        });
        let is_elsewhere = |role| {
            self.text(role, |it| {
                Some(!address.is_same_page(&PageAddress::of(it)?))
            })
        };
        let says_noindex = |role| {
            self.cell(role)
                .is_some_and(|it| with_cell(it, forbids_indexing))
        };
        let found = match (status, reason) {
            (Some(status), _) if status.is_redirect() => Redirected,
            (Some(status), _) if status.is_error() => Broken,
            (_, Some(reason)) => reason,
            (Some(Status(0)), _) => Broken,
            _ if says_noindex(ColumnRole::MetaRobots) || says_noindex(ColumnRole::RobotsHeader) => {
                Noindex
            }
            _ if self.text(ColumnRole::Noindex, values::flag) == Some(true) => Noindex,
            _ if is_elsewhere(ColumnRole::Canonical) == Some(true) => Canonicalised,
            _ if stated.is_some() => NonIndexable,
            (Some(_), _) => Indexable,
            (None, _) => Unknown,
        };
        // A row that only leads from HTTP to HTTPS says nothing about the page.
        let leads_to_itself = match found {
            Redirected => is_elsewhere(ColumnRole::Redirect) == Some(false),
            Canonicalised => is_elsewhere(ColumnRole::Canonical) == Some(false),
            _ => false,
        };
        if address.is_http && leads_to_itself {
            Unknown
        } else {
            found
        }
    }
}
