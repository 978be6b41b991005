//! Rows whose columns a header names: W3C logs, and CSV and TSV exports.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{take_till, take_while};
use nom::combinator::{consumed, eof, not, opt, peek};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded};

use super::fields::FieldValues;
use super::formats::{Formats, LogFormat};
use super::grammar::{ParseResult, byte, till_byte};
use super::keys::{KeyHash, KeyRule};
use super::role::{FieldRole, RoleBinding};
use super::values::DurationUnit;
use super::{Mismatch, NoRequest};
use crate::model::Field;

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many lines may stand above a header.
pub(super) const MAX_TITLE_ROWS: usize = 30;
const MAX_COLUMNS: usize = 2000;

/// The columns of a file, as its header names them.
#[derive(Clone, Debug)]
pub(super) struct ColumnLayout<'f> {
    pub format: &'f LogFormat,
    /// `None` in a W3C log, where each row may use either tabs or spaces.
    pub delimiter: Option<u8>,
    pub names: Vec<Vec<u8>>,
    rules: Vec<KeyRule>,
}

impl<'f> ColumnLayout<'f> {
    /// Reads a `#Fields:` line.
    pub fn of_directive(line: &[u8], formats: &'f Formats) -> Option<Self> {
        let names = line.strip_prefix(b"#Fields:")?.fields().map(<[u8]>::to_vec);
        Self::new(names.take(MAX_COLUMNS).collect(), None, formats)
    }

    /// Reads a header row, with the delimiter that gives the most known columns.
    pub fn of_header(line: &[u8], formats: &'f Formats) -> Option<Self> {
        let split = |delimiter| {
            let names = cells(line, delimiter)
                .take(MAX_COLUMNS)
                .map(|(name, _)| name.into_owned());
            Self::new(names.collect(), Some(delimiter), formats)
        };
        let candidates = DELIMITERS.into_iter().rev().filter_map(split);
        candidates
            .filter(|columns| columns.names.len() > 2)
            .max_by_key(Self::known)
    }

    pub fn new(names: Vec<Vec<u8>>, delimiter: Option<u8>, formats: &'f Formats) -> Option<Self> {
        let record: Vec<_> = names
            .iter()
            .map(|name| (KeyHash::of(name), &b""[..]))
            .collect();
        let (format, keys) = formats.for_record(&record)?;
        let rule = |name: &Vec<u8>| {
            let last = name.rsplit_str(".").next();
            let (binding, condition) = keys.find(KeyHash::of(name), last);
            // A name may end in a remark, as `Size (bytes)` and `Time (UTC)` do.
            let without_remark = || keys.find(KeyHash::of(name.split_once_str(" (")?.0), None).0;
            KeyRule {
                binding: binding.or_else(without_remark),
                condition: condition.cloned(),
            }
        };
        let rules = names.iter().map(rule).collect();
        Some(Self {
            format,
            delimiter,
            names,
            rules,
        })
    }

    /// Returns each column's role.
    pub fn bindings(&self) -> impl Iterator<Item = Option<RoleBinding>> {
        self.rules.iter().map(|rule| rule.binding)
    }

    pub fn rebind(&mut self, bindings: impl Iterator<Item = Option<RoleBinding>>) {
        (self.rules.iter_mut().zip(bindings)).for_each(|(rule, binding)| rule.binding = binding);
    }

    /// Returns how many of the columns have a role.
    pub fn known(&self) -> usize {
        self.bindings().flatten().count()
    }

    /// Returns a record with these columns and no values, to check which roles they cover.
    pub fn empty_record(&self) -> FieldValues<'static> {
        let mut fields = FieldValues::new(DurationUnit::Seconds);
        for binding in self.bindings().flatten() {
            fields.put(binding, Field::default());
        }
        fields
    }

    /// Whether a row repeats the header, as happens where exports were joined.
    pub fn is_header(&self, line: &[u8]) -> bool {
        let cells = cells(line, self.delimiter.unwrap_or(b' ')).map(|(cell, _)| cell);
        cells.eq(self.names.iter().map(Vec::as_slice))
    }

    /// Puts the cells of a row into `fields`.
    pub fn read<'a>(&self, line: &'a [u8], fields: &mut FieldValues<'a>) -> Result<(), NoRequest> {
        let blank = if line.contains(&b'\t') { b'\t' } else { b' ' };
        let delimiter = self.delimiter.unwrap_or(blank);
        let (mut rules, mut accepted, mut is_empty) = (self.rules.iter(), true, true);
        for (mut cell, from) in cells(line, delimiter) {
            is_empty &= cell.is_empty();
            let Some(rule) = rules.next() else {
                // In a CSV file, an extra cell means that an unquoted delimiter has shifted the
                // columns.
                if self.delimiter.is_some() && !cell.is_empty() {
                    return Err(Mismatch::at("no more columns than the header has", from).into());
                }
                continue;
            };
            accepted &= rule
                .condition
                .as_ref()
                .is_none_or(|condition| condition.accepts(&cell));
            if let Some(binding) = rule.binding {
                if binding.role == FieldRole::Duration && cell.contains(&b',') {
                    let is_thousands = delimiter == b',' && !cell.starts_with(b"0,");
                    cell = cell
                        .replace(",", if is_thousands { "" } else { "." })
                        .into();
                }
                fields.put(binding, cell);
            }
        }
        if is_empty || !accepted {
            return Err(NoRequest::Skipped);
        }
        // Spreadsheets leave off empty cells at the end of a row.
        let is_optional = |role| {
            use FieldRole::{Agent, Bytes, Duration, Forwarded, Query, Referrer};
            self.delimiter.is_some()
                && matches!(
                    role,
                    Agent | Bytes | Duration | Forwarded | Query | Referrer
                )
        };
        let mut missing = rules.filter_map(|rule| Some(rule.binding?.role));
        match missing.find(|role| !is_optional(*role)) {
            Some(role) => Err(Mismatch::at(role.description(), b"").into()),
            None => Ok(()),
        }
    }
}

/// Returns each cell of a row, with the rest of the row from where that cell starts.
pub(super) fn cells(line: &[u8], delimiter: u8) -> impl Iterator<Item = (Field<'_>, &[u8])> {
    cells_by(line, delimiter, <[u8]>::trim_ascii)
}

/// Returns a cell with any blanks that are inside its quotes. Columns count from zero.
pub(super) fn untrimmed_cell(line: &[u8], delimiter: u8, column: usize) -> Option<Field<'_>> {
    Some(cells_by(line, delimiter, |it| it).nth(column)?.0)
}

fn cells_by<'a>(
    line: &'a [u8],
    delimiter: u8,
    trim: impl Fn(&'a [u8]) -> &'a [u8] + Copy,
) -> impl Iterator<Item = (Field<'a>, &'a [u8])> {
    let (mut remaining, mut quotes_close) = (Some(line), true);
    std::iter::from_fn(move || {
        let (from, _) = spaces(remaining?).ok()?;
        let is_quoted = from.starts_with(b"\"");
        let in_quotes = (is_quoted && quotes_close)
            .then(|| quoted_cell(from, delimiter, trim).ok())
            .flatten();
        // Once a quote is found unclosed, later cells are read as bare. Looking for a closing quote
        // again in each of them would take quadratic time.
        quotes_close &= in_quotes.is_some() || !is_quoted;
        let (rest, cell) = in_quotes.or_else(|| bare_cell(from, delimiter).ok())?;
        remaining = rest.get(1..);
        Some((cell, from))
    })
}

fn spaces(input: &[u8]) -> ParseResult<'_, &[u8]> {
    take_while(|b| b == b' ')(input)
}

/// A cell without quotes, up to the delimiter.
fn bare_cell(input: &[u8], delimiter: u8) -> ParseResult<'_, Field<'_>> {
    take_till(|b| b == delimiter)
        .map(|cell: &[u8]| cell.trim_ascii().into())
        .parse(input)
}

/// A cell in quotes. A quote inside it should be doubled, but a single one is accepted too.
fn quoted_cell<'a>(
    input: &'a [u8],
    delimiter: u8,
    trim: impl Fn(&'a [u8]) -> &'a [u8],
) -> ParseResult<'a, Field<'a>> {
    let closing_quote = || {
        let padding = take_while(move |b| b == b' ' && b != delimiter);
        (
            byte(b'"'),
            padding,
            peek(alt((byte(delimiter), eof.map(drop)))),
        )
    };
    let inner_quote = (not(closing_quote()), byte(b'"'), opt(byte(b'"')));
    let text = || till_byte(b'"');
    let content = consumed(preceded(text(), many0_count((inner_quote, text()))));
    delimited(byte(b'"'), content, closing_quote())
        .map(|(cell, inner_quotes)| match inner_quotes {
            0 => trim(cell).into(),
            _ => trim(cell).replace("\"\"", "\"").into(),
        })
        .parse(input)
}

/// Whether a row stops inside a quoted cell.
pub(super) fn is_unfinished(line: &[u8], delimiter: u8) -> bool {
    memchr::memchr_iter(b'"', line).count() % 2 == 1
        && cells(line, delimiter).any(|(_, from)| {
            from.starts_with(b"\"") && quoted_cell(from, delimiter, |it| it).is_err()
        })
}
