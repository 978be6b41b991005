//! The tables in a file: CSV with any separator, a workbook's sheets, or the files of a zip or folder.

use std::io::{self, Cursor, Read};
use std::path::Path;

use calamine::{DataRef, Reader, Xlsx};
use csv::ByteRecord;

use super::layout::{ColumnRole, TableLayout};
use crate::input::{Inputs, MAX_LINE, OFFICE_MAGIC, PeekReader, WORKBOOK_MAGIC, decode_text};
use crate::model::{Error, Result};
use crate::site::address::trim;
use crate::site::source::{is_binary, is_html};

const SEPARATORS: &[u8] = b",;\t|";
const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 18;
/// A workbook is read from memory, with all its texts.
const LARGEST_WORKBOOK: u64 = 500 << 20;
/// Unpacked, a workbook may be this many times its size, within these bounds.
const MOST_GROWTH: u64 = 200;
const UNPACKED_BOUNDS: (u64, u64) = (64 << 20, 4 << 30);
const TOO_LARGE: &str = "it passes the limit for a workbook, of 500 MiB, and unpacked of 200 times its size or 4 GiB; export it as CSV";
/// As in Excel.
const MOST_COLUMNS: u32 = 16_384;

/// Fills in the next row and returns its line. The error is a reason, worded to follow the file's name.
pub(super) type NextRow<'a> = &'a mut dyn FnMut(&mut ByteRecord) -> Result<Option<usize>, String>;

/// A table whose first rows have been read, to find its layout.
pub(super) struct Table<'a> {
    pub name: String,
    pub layout: TableLayout,
    /// False for a sheet, whose rows end at their last value.
    pub is_text: bool,
    /// With their lines, from the first after the header.
    sampled: std::vec::IntoIter<(usize, ByteRecord)>,
    rest: NextRow<'a>,
}

/// A table, or else the name of a file and why it holds none.
pub(super) type FoundTable<'a> = Result<Table<'a>, (String, String)>;
type TableVisitor<'v> = &'v mut dyn FnMut(FoundTable<'_>) -> Result<()>;

impl<'a> Table<'a> {
    fn open(name: String, is_text: bool, rest: NextRow<'a>) -> FoundTable<'a> {
        let mut sampled = sample(rest).map_err(|cause| (name.clone(), cause))?;
        let layout = layout_of(&sampled);
        let sampled = sampled.split_off(layout.start).into_iter();
        Ok(Self {
            name,
            layout,
            is_text,
            sampled,
            rest,
        })
    }

    /// As [`NextRow`].
    pub fn next_row(&mut self, row: &mut ByteRecord) -> Result<Option<usize>, String> {
        let Some((line, sampled)) = self.sampled.next() else {
            return (self.rest)(row);
        };
        *row = sampled;
        Ok(Some(line))
    }
}

fn sample(next: NextRow<'_>) -> Result<Vec<(usize, ByteRecord)>, String> {
    let (mut rows, mut row, mut cells) = (Vec::new(), ByteRecord::new(), 0);
    while rows.len() < SAMPLE_ROWS
        && cells < SAMPLE_BYTES
        && let Some(line) = next(&mut row)?
    {
        if row.len() > MOST_COLUMNS as usize {
            return Err(format!(
                "line {line} has more than the limit of 16,384 columns"
            ));
        }
        cells += row.len();
        rows.push((line, row.clone()));
    }
    Ok(rows)
}

fn layout_of(sampled: &[(usize, ByteRecord)]) -> TableLayout {
    let cells = |(_, row): &(_, ByteRecord)| {
        row.iter()
            .map(|cell| with_cell(cell, str::to_owned))
            .collect()
    };
    TableLayout::of(&Vec::from_iter(sampled.iter().map(cells)))
}

/// Calls `read` with a cell's text, without the space and quotes around it.
pub(super) fn with_cell<T>(cell: &[u8], read: impl FnOnce(&str) -> T) -> T {
    let text = decode_text(cell);
    let text = trim(&text);
    // A space before the opening quote keeps the CSV reader from removing it.
    read(
        text.strip_prefix('"')
            .and_then(|it| it.strip_suffix('"'))
            .map_or(text, trim),
    )
}

pub(super) fn for_each_table(path: &Path, visit: TableVisitor<'_>) -> Result<()> {
    for input in Inputs::discover(&[path.into()])?.files {
        input.unpack(None, &mut |stream| {
            let (name, mut text) = (stream.name, PeekReader::new(stream.text));
            let head = text.head(SAMPLE_BYTES);
            if head.starts_with(WORKBOOK_MAGIC) {
                return sheets(name, text, visit);
            }
            if let Some(cause) = no_table(head) {
                // A file that fails at once would otherwise pass for an empty one.
                text.read(&mut [0])
                    .map_err(|cause| Error::read(&name, cause))?;
                return visit(Err((name, cause.into())));
            }
            let separator = separator(text.lines(SAMPLE_BYTES).0);
            visit(Table::open(name, true, &mut csv_rows(text, separator)))
        })?;
    }
    Ok(())
}

fn no_table(head: &[u8]) -> Option<&'static str> {
    let start = head
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(head)
        .trim_ascii_start();
    Some(match start {
        [] => "it is empty",
        _ if head.starts_with(OFFICE_MAGIC) => {
            "it is an old or encrypted Excel file; save it as .xlsx or CSV"
        }
        _ if is_binary(head) => "it is a binary file; export the pages as CSV or .xlsx",
        _ if is_html(head) => "it is a web page; export the pages as CSV or .xlsx",
        [b'<', ..] => "it is XML; a sitemap goes to --sitemap",
        [b'{', ..] | [b'[', b'{' | b'\n' | b'\r', ..] => {
            "it is JSON; export the pages as CSV or .xlsx"
        }
        _ => return None,
    })
}

/// Returns the separator under which the most columns are recognised, and the most rows are as wide
/// as the header. URLs and titles hold commas too, so it is not enough to count them.
fn separator(head: &[u8]) -> u8 {
    let score = |separator: &u8| {
        let rows = sample(&mut csv_rows(head, *separator)).unwrap_or_default();
        let layout = layout_of(&rows);
        let width = rows
            .get(layout.start.saturating_sub(1))
            .map_or(0, |it| it.1.len());
        let fitting = rows[layout.start..]
            .iter()
            .filter(|it| it.1.len() == width)
            .count();
        let is_split = width > 1 && 2 * fitting > rows.len() - layout.start;
        (
            layout.has(ColumnRole::Url) || layout.lists_links(),
            layout.columns.len(),
            is_split,
            fitting,
            width,
        )
    };
    SEPARATORS
        .iter()
        .copied()
        .rev()
        .max_by_key(score)
        .unwrap_or(b',')
}

fn csv_rows(
    text: impl Read,
    separator: u8,
) -> impl FnMut(&mut ByteRecord) -> Result<Option<usize>, String> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.take(0));
    move |row| {
        reader.get_mut().set_limit(MAX_LINE as u64);
        let has_row = reader
            .read_byte_record(row)
            .map_err(|cause| format!("it is cut short or damaged ({cause})"))?;
        // A row begins where the one before it ended, which may be before empty lines or a line feed.
        let line =
            reader.position().line() as usize - memchr::memchr_iter(b'\n', row.as_slice()).count();
        let line = row
            .position()
            .map_or(line, |start| (start.line() as usize).max(line - 1));
        match reader.get_ref().limit() {
            0 => Err(format!(
                "line {line} is longer than the limit of 1 MiB, or has a quote that is never closed"
            )),
            _ => Ok(has_row.then_some(line)),
        }
    }
}

fn sheets(name: String, text: impl Read, visit: TableVisitor<'_>) -> Result<()> {
    let mut bytes = Vec::new();
    let read = text.take(LARGEST_WORKBOOK + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::read(&name, cause))?;
    let damaged = |cause: calamine::XlsxError| format!("its workbook is damaged ({cause})");
    // A text may stand for many cells, so those are limited like the parts of the file.
    let mut room = (MOST_GROWTH * bytes.len() as u64).clamp(UNPACKED_BOUNDS.0, UNPACKED_BOUNDS.1);
    let opened =
        check_workbook(&bytes, room).and_then(|()| Xlsx::new(Cursor::new(&bytes)).map_err(damaged));
    let mut workbook = match opened {
        Ok(workbook) => workbook,
        Err(cause) => return visit(Err((name, cause))),
    };
    for sheet in workbook.sheet_names() {
        let name = format!("{name}, sheet {sheet}");
        let mut cells = match workbook.worksheet_cells_reader(&sheet) {
            Ok(cells) => cells,
            Err(cause) => {
                visit(Err((name, damaged(cause))))?;
                continue;
            }
        };
        let (mut held, mut has_ended) = (None, false);
        let mut next_row = |row: &mut ByteRecord| {
            row.clear();
            let mut line = None;
            while !has_ended {
                let next = held
                    .take()
                    .map_or_else(|| cells.next_cell(), |it| Ok(Some(it)));
                let Some(cell) = next.map_err(damaged)? else {
                    has_ended = true;
                    break;
                };
                let (number, column) = cell.get_position();
                if *line.get_or_insert(number) != number {
                    held = Some(cell);
                    break;
                }
                (row.len()..column.min(MOST_COLUMNS) as usize).for_each(|_| row.push_field(b""));
                push_cell(row, cell.get_value());
                if row.as_slice().len() + row.len() > MAX_LINE {
                    return Err(format!(
                        "line {} is longer than the limit of 1 MiB",
                        u64::from(number) + 1
                    ));
                }
            }
            room = room
                .checked_sub((row.as_slice().len() + row.len()) as u64)
                .ok_or(TOO_LARGE)?;
            Ok(line.map(|number| number as usize + 1))
        };
        visit(Table::open(name, false, &mut next_row))?;
    }
    Ok(())
}

/// Refuses what is no .xlsx, or would not fit in memory.
fn check_workbook(bytes: &[u8], mut room: u64) -> Result<(), String> {
    if bytes.len() as u64 > LARGEST_WORKBOOK {
        return Err(TOO_LARGE.into());
    }
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes))
        .map_err(|cause| format!("its workbook is damaged ({cause})"))?;
    if zip.index_for_name("xl/workbook.xml").is_none() {
        return Err("it is an OpenDocument file; save it as .xlsx or CSV".into());
    }
    // The sizes that the zip file states need not be true. Damage is left to the reader of that part.
    for index in 0..zip.len() {
        if let Ok(part) = zip.by_index(index) {
            let mut part = part.take(room);
            let _ = io::copy(&mut part, &mut io::sink());
            room = Some(part.limit()).filter(|it| *it > 0).ok_or(TOO_LARGE)?;
        }
    }
    Ok(())
}

fn push_cell(row: &mut ByteRecord, value: &DataRef<'_>) {
    let text = match value {
        DataRef::SharedString(text) => return row.push_field(text.as_bytes()),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            return row.push_field(text.as_bytes());
        }
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
    };
    row.push_field(text.as_bytes());
}
