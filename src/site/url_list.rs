//! Reads a URL from each line of a list, or from one column of a table.

use std::io::Read;

use super::address::{is_address, page, split_address, trim};
use super::faults::LineCounter;
use super::listing::SitemapFile;
use crate::input::MAX_LINE;
use crate::util::words::excerpt;

/// How many rows of a table are read to find its separator and its column of URLs.
const SAMPLE_ROWS: usize = 200;
const LONG_ROW: &str = "it has a row longer than the limit of 1 MiB";
/// What crawlers, analytics and spreadsheets call a column of URLs, in the singular.
const COLUMN_NAMES: &str = "url uri address loc location link page path permalink adresse seite \
                            dirección página indirizzo pagina";

const NO_URL: &str = "a row is left out, because it has no URL";
const OPEN_QUOTE: &str = "a quote runs over the next rows, so their URLs are left out";
const CUT_URL: &str =
    "a comma or semicolon was taken to end the URL (if it does not, quote the URL)";
const SPACE: &str = "a space and what follows it were read as part of the URL";

struct Row {
    /// Counted from 1.
    line: usize,
    /// The cell in the column of URLs.
    cell: String,
    /// How many cells are not empty.
    width: usize,
}

/// The error is a reason, worded to follow the file's name. Lines must end in line feeds.
pub(super) fn read(text: &str) -> Result<SitemapFile, String> {
    if text.lines().any(|line| line.len() > MAX_LINE) {
        return Err(LONG_ROW.into());
    }
    let Some((separator, column)) = url_column(text) else {
        let first = excerpt(sample(text).next().unwrap_or_default().as_bytes());
        return Err(format!("it lists no URL, and starts with: {first}"));
    };
    let cells = sample(text).filter_map(|row| row.split(char::from(separator)).nth(column));
    let host = |cell: &str| split_address(&page(cell.trim_matches('"'))?)?.0;
    let mut list = UrlList {
        hosts: cells.filter_map(host).collect(),
        ..UrlList::default()
    };
    if column == 0 && is_plain_list(text, separator) {
        list.read_lines(text);
    } else {
        list.read_table(text, separator, column)?;
    }
    Ok(list.file)
}

#[derive(Default)]
struct UrlList {
    file: SitemapFile,
    /// The rows before the first URL, of which the titles and the header are no loss.
    heading: Vec<Row>,
    /// The hosts of the first rows.
    hosts: Vec<String>,
}

impl UrlList {
    fn read_lines(&mut self, text: &str) {
        for (line, row) in (1..).zip(text.lines().map(trim)) {
            // A spreadsheet quotes the cells that hold its separator, even in a single column.
            let quoted = row.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
            let cell = quoted.map_or_else(|| row.into(), |it| trim(it).replace("\"\"", "\""));
            if cell.contains([' ', '\t']) && is_page(&cell) {
                self.file.faults.add(line, SPACE, &cell);
            }
            if !is_comment(&cell) && !cell.trim_matches([',', ';']).is_empty() {
                self.add(Row {
                    line,
                    cell,
                    width: 1,
                });
            }
        }
    }

    fn read_table(&mut self, text: &str, separator: u8, column: usize) -> Result<(), String> {
        let (mut lines, mut header_cells) = (LineCounter::new(text), 0);
        let swallows_rows = |cell: &&str| {
            let later = cell.lines().skip(1);
            later
                .filter_map(|row| row.split(char::from(separator)).nth(column))
                .any(is_page)
        };
        for record in records(text, separator) {
            let record = record?;
            // A record starts where the one before it ended, which may be before empty lines.
            let start = record.position().map_or(0, |it| it.byte() as usize);
            let rest = text
                .get(start..)
                .unwrap_or_default()
                .trim_start_matches('\n');
            let line = lines.line_at(text.len() - rest.len());
            if let Some(cell) = record.iter().find(swallows_rows) {
                self.file.faults.add(line, OPEN_QUOTE, cell);
                self.file.is_cut_short = true;
            }
            let cell = record.get(column).and_then(|cell| cell.lines().next());
            let cell = trim(cell.unwrap_or_default()).to_owned();
            let has_url = is_page(&cell);
            if !has_url && self.file.addresses.is_empty() {
                header_cells = header_cells.max(record.len());
            }
            // A surplus cell may be the rest of a URL like `/tents,12.html`, if it is no number or
            // sentence and the URL is not in quotes.
            let may_be_tail =
                |next: &str| next.contains(char::is_alphabetic) && !next.contains(' ');
            if has_url
                && column == 0
                && separator != b'\t'
                && !rest.starts_with('"')
                && record.len() > header_cells
                && record.get(1).is_some_and(may_be_tail)
            {
                self.file.faults.add(line, CUT_URL, &cell);
            }
            // A header may start with `#`, as the name of a column of row numbers.
            let is_remark =
                record.get(0).is_some_and(is_comment) && !has_url && !names_column(&cell);
            let width = record.iter().filter(|cell| !trim(cell).is_empty()).count();
            if width > 0 && !is_remark {
                self.add(Row { line, cell, width });
            }
        }
        Ok(())
    }

    fn add(&mut self, row: Row) {
        match page(&row.cell).or_else(|| self.home_page(&row.cell)) {
            Some(address) => {
                self.end_heading(row.width);
                self.file.addresses.push(address);
            }
            None if self.file.addresses.is_empty() => self.heading.push(row),
            None => self.file.faults.add(row.line, NO_URL, row.cell),
        }
    }

    /// Reads `example.com` alone, which only the other rows can tell from a name like `about.us`.
    fn home_page(&self, cell: &str) -> Option<String> {
        let url = page(&format!("{cell}/")).filter(|_| !cell.contains('/'))?;
        self.hosts.contains(&split_address(&url)?.0?).then_some(url)
    }

    /// Warns of the rows between the header and the first URL, whose row has `width` cells.
    fn end_heading(&mut self, width: usize) {
        let rows = std::mem::take(&mut self.heading);
        let is_garbled_url = |row: &Row| row.cell.contains('/') && !row.cell.contains(' ');
        let is_named = |row: &Row| names_column(&row.cell) && !is_garbled_url(row);
        let is_wide = |row: &Row| row.width >= width.max(2) && !is_garbled_url(row);
        let header = rows
            .iter()
            .rposition(is_named)
            .max(rows.iter().position(is_wide));
        for row in &rows[header.map_or(0, |header| header + 1)..] {
            self.file.faults.add(row.line, NO_URL, &row.cell);
        }
    }
}

fn names_column(cell: &str) -> bool {
    let lower = cell.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphabetic());
    let mut words = words.filter(|word| !word.is_empty());
    let is_name = |word: &str| {
        let mut names = COLUMN_NAMES.split(' ');
        names.any(|name| matches!(word.strip_prefix(name), Some("" | "s" | "es" | "n")))
    };
    words.clone().count() <= 2 && words.any(is_name)
}

/// A spreadsheet's `#N/A` and `#REF!` are no comments.
fn is_comment(cell: &str) -> bool {
    cell.strip_prefix('#')
        .is_some_and(|rest| !rest.starts_with(char::is_uppercase))
}

fn is_page(cell: &str) -> bool {
    page(cell).is_some()
}

fn sample(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(trim);
    lines.filter(|line| !line.is_empty()).take(SAMPLE_ROWS)
}

/// URLs may hold commas and semicolons too. So these make a table only if every row with a URL has
/// one, or else the header and half of those rows.
fn is_plain_list(text: &str, separator: u8) -> bool {
    let separator = char::from(separator);
    let is_split = |line: &str| line.contains(separator);
    let is_header = |line: &str| {
        line.split_once(separator)
            .is_some_and(|it| names_column(it.0))
    };
    let mut heading = sample(text).take_while(|line| !is_page(line));
    let pages = sample(text).filter(|line| is_page(line));
    let (split, whole): (Vec<_>, Vec<_>) = pages.partition(|line| is_split(line));
    let has_tabs = separator == '\t' && text.contains(separator);
    let has_header = heading.any(is_header) && split.len() >= whole.len();
    !(has_tabs || has_header || whole.is_empty())
}

/// Returns the rows of a table. A row of over 1 MiB is an error, since even empty cells take
/// memory.
fn records(text: &str, separator: u8) -> impl Iterator<Item = Result<csv::StringRecord, String>> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(separator)
        .from_reader(text.as_bytes().take(0));
    std::iter::from_fn(move || {
        reader.get_mut().set_limit(MAX_LINE as u64);
        let row = reader.records().next()?.ok()?;
        let is_whole = reader.get_ref().limit() > 0;
        Some(is_whole.then_some(row).ok_or_else(|| LONG_ROW.into()))
    })
}

/// Returns the separator and the column that give the most URLs. A tie goes to the separator that
/// the most rows have, and then to URLs that are written in full.
fn url_column(text: &str) -> Option<(u8, usize)> {
    let mut best = None;
    for separator in *b"\t;,|" {
        let (mut counts, mut split) = (Vec::<(usize, usize)>::new(), 0);
        let rows = records(text, separator).map_while(Result::ok);
        for row in rows.take(SAMPLE_ROWS) {
            counts.resize(counts.len().max(row.len()), (0, 0));
            split += usize::from(row.len() > 1);
            for ((pages, full), cell) in counts.iter_mut().zip(&row) {
                *pages += usize::from(is_page(cell));
                *full += usize::from(is_address(cell));
            }
            // Rows that an open quote has swallowed count too, or a wrong separator would win.
            for line in row.iter().flat_map(|cell| cell.lines().skip(1)) {
                for ((pages, _), cell) in counts.iter_mut().zip(line.split(char::from(separator))) {
                    *pages += usize::from(is_page(cell));
                }
            }
        }
        for (column, (pages, full)) in counts.into_iter().enumerate() {
            if pages > 0 && best.is_none_or(|(score, _)| (pages, split, full) > score) {
                best = Some(((pages, split, full), (separator, column)));
            }
        }
    }
    best.map(|(_, url_column)| url_column)
}
