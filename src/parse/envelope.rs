//! A collector's record or prefix around each line of one file. Unlike a wrapper, it has no fixed
//! form, so inference finds it.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;

use super::blanks::{trim_row, with_blanks};
use super::keys::KeyHash;
use super::record::{RecordField, RecordSyntax};
use super::wrapper::{self, UnwrappedLine};
use super::{Mismatch, NoRequest, columns, copied_text, datetime, values};
use crate::model::Field;
use crate::util::find;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Envelope {
    /// One of the known wrappers, around lines that are in no known format.
    Wrapper,
    /// The value of a key. `time` is the key of the collector's time.
    Key {
        syntax: RecordSyntax,
        name: String,
        key: KeyHash,
        time: Option<KeyHash>,
    },
    /// A cell of a table. Columns count from zero.
    Column {
        delimiter: u8,
        name: String,
        column: usize,
        time: Option<usize>,
    },
    /// All that follows a mark, once `skipped` earlier ones have passed.
    Suffix { mark: Vec<u8>, skipped: usize },
}

impl Envelope {
    /// Returns the key or column that `--field line=` would name.
    pub fn field_name(&self) -> Option<&str> {
        match self {
            Self::Key { name, .. } | Self::Column { name, .. } => Some(name),
            _ => None,
        }
    }

    /// A line without the envelope is returned as it is. A record without a line is skipped. The line
    /// inside keeps the blanks at its ends.
    pub fn open<'a>(&self, raw: &'a [u8]) -> Result<UnwrappedLine<'a>, NoRequest> {
        let opened = |kind, inner, time| UnwrappedLine {
            kind,
            inner,
            time,
            may_name_sender: false,
        };
        let as_it_is = || opened("", raw.into(), None);
        let line = match raw.starts_with(b"\t") && matches!(self, Self::Suffix { .. }) {
            true => with_blanks(raw),
            false => with_blanks(raw).trim_ascii_start(),
        };
        Ok(match self {
            Self::Wrapper => wrapper::unwrap_line(line).unwrap_or_else(as_it_is),
            Self::Key {
                syntax: RecordSyntax::Json,
                ..
            } if !line.starts_with(b"{") => as_it_is(),
            Self::Key {
                syntax, key, time, ..
            } => {
                let (mut inner, mut received) = (None::<Field<'a>>, None);
                syntax.walk(line.trim_ascii_end(), &mut |field| {
                    if field.key == *key {
                        add_to_line(&mut inner, line_in(field));
                    } else if Some(field.key) == *time {
                        received = datetime::whole(field.raw);
                    }
                })?;
                let kind = if *syntax == RecordSyntax::Json {
                    "JSON"
                } else {
                    "labelled text"
                };
                let inner = inner.ok_or(NoRequest::Skipped)?;
                opened(kind, copied_text::original(inner), received)
            }
            Self::Column {
                delimiter,
                column,
                time,
                ..
            } => {
                let cell = |index| columns::untrimmed_cell(trim_row(raw), *delimiter, index);
                let inner = cell(*column).ok_or(Mismatch::Value("a column with the log line"))?;
                let received = time
                    .and_then(cell)
                    .and_then(|it| datetime::whole(it.trim_ascii()));
                opened("CSV", inner, received)
            }
            Self::Suffix { mark, skipped } => match line.find_iter(mark).nth(*skipped) {
                Some(at) => {
                    let (prefix, inner) = line.split_at(at + mark.len());
                    opened(
                        "a prefixed line",
                        without_closers(prefix, inner).into(),
                        time_in(prefix),
                    )
                }
                None => as_it_is(),
            },
        })
    }
}

/// Returns a line without the marks that close what its prefix has opened.
pub(super) fn without_closers<'a>(prefix: &[u8], line: &'a [u8]) -> &'a [u8] {
    match (prefix, line.trim_ascii_end()) {
        // Fluent Bit writes `tag: [time, {…}]`.
        (_, [inner @ .., b']']) if inner.starts_with(b"{") => inner,
        // The last value of a JSON record in which nothing is escaped.
        ([.., b':', b'"'], [inner @ .., b'"', b'}']) => inner,
        _ => line,
    }
}

/// journald writes a line with odd bytes, such as a colour code's, as a list of their numbers.
pub(super) fn listed_byte(item: &[u8]) -> Option<u8> {
    values::integer(item)?.try_into().ok()
}

/// Docker keeps each line's end, which is often its only escape and not worth a copy.
fn line_in(field: RecordField<'_>) -> Field<'_> {
    match field.raw.strip_suffix(b"\\n") {
        Some(line) if field.escaped && find::byte(b'\\', line).is_none() => line.into(),
        _ => field.text(),
    }
}

/// Keeps the longest of a key's values, and joins a list of bytes.
fn add_to_line<'a>(line: &mut Option<Field<'a>>, value: Field<'a>) {
    match listed_byte(&value) {
        Some(byte) => line.get_or_insert_default().to_mut().push(byte),
        None if line.as_ref().is_none_or(|line| line.len() < value.len()) => *line = Some(value),
        None => {}
    }
}

/// Returns the first date with a time of day in a prefix.
pub(super) fn time_in(prefix: &[u8]) -> Option<datetime::PartialTime> {
    let marks = prefix
        .iter()
        .enumerate()
        .filter(|(_, byte)| b" \t[".contains(byte));
    let mut starts = [0].into_iter().chain(marks.map(|(at, _)| at + 1));
    starts.find_map(|at| {
        let (rest, time) = alt((datetime::any, datetime::yearless))
            .parse(&prefix[at..])
            .ok()?;
        // A shorter number is a process's id, and no spreadsheet's count of days.
        let is_whole = prefix.len() - rest.len() >= at + 10;
        time.date.and(time.time).filter(|_| is_whole).map(|_| time)
    })
}
