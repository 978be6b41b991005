//! Streaming rows as CSV, JSON, JSON Lines or Parquet.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, OnceLock};

use chrono::SecondsFormat;
use polars::prelude::*;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::report::Time;
use crate::util::parquet::{footer, from_polars, instants};
use crate::util::words::inert;

/// Rows in each of a Parquet file's row groups.
const ROW_GROUP: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExportEncoding {
    Csv,
    /// One object, with the key `rows`.
    Json,
    JsonLines,
    Parquet,
}

/// One cell of an exported row. `None` is written as null, or as an empty CSV field.
pub(crate) enum ExportValue<'a> {
    Text(Option<Cow<'a, str>>),
    Count(u64),
    Decimal(Option<f64>),
    Time(Time),
    Flag(bool),
    /// In a column of any type.
    Unknown,
}

impl<'a> ExportValue<'a> {
    /// Empty text becomes a missing value.
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(Some(text.into()).filter(|text| !text.is_empty()))
    }

    pub fn bytes(text: &'a [u8]) -> Self {
        Self::text(String::from_utf8_lossy(text))
    }

    pub fn count(count: Option<impl Into<u64>>) -> Self {
        count.map_or(Self::Unknown, |it| Self::Count(it.into()))
    }

    pub fn flag(flag: Option<bool>) -> Self {
        flag.map_or(Self::Unknown, Self::Flag)
    }

    pub fn time(time: Option<Time>) -> Self {
        time.map_or(Self::Unknown, Self::Time)
    }

    fn for_csv(&self) -> Cow<'_, str> {
        match self {
            Self::Text(None) | Self::Decimal(None) | Self::Unknown => "".into(),
            // A spreadsheet would run these as formulas.
            Self::Text(Some(text)) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{}", inert(text)).into()
            }
            Self::Text(Some(text)) => inert(text),
            Self::Count(count) => count.to_string().into(),
            Self::Decimal(Some(number)) => number.to_string().into(),
            Self::Time(time) => time.to_rfc3339_opts(SecondsFormat::Secs, true).into(),
            Self::Flag(flag) => if *flag { "true" } else { "false" }.into(),
        }
    }

    fn for_polars(&self) -> AnyValue<'static> {
        match self {
            Self::Text(None) | Self::Decimal(None) | Self::Unknown => AnyValue::Null,
            Self::Text(Some(text)) => AnyValue::StringOwned(text.as_ref().into()),
            Self::Count(count) => AnyValue::Int64(i64::try_from(*count).unwrap_or(i64::MAX)),
            Self::Decimal(Some(number)) => AnyValue::Float64(*number),
            Self::Time(time) => AnyValue::Int64(time.timestamp_millis()),
            Self::Flag(flag) => AnyValue::Boolean(*flag),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum ExportType {
    Text,
    Count,
    Decimal,
    Time,
    Flag,
}

/// The name and type of each column.
pub(crate) type ExportSchema = &'static [(&'static str, ExportType)];

/// Serialises a row as an object, with its keys in the order of the columns.
struct JsonRow<'a>(ExportSchema, &'a [ExportValue<'a>]);

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        for ((name, _), value) in self.0.iter().zip(self.1) {
            match value {
                ExportValue::Text(text) => map.serialize_entry(name, text),
                ExportValue::Count(count) => map.serialize_entry(name, count),
                ExportValue::Decimal(number) => map.serialize_entry(name, number),
                ExportValue::Time(time) => map.serialize_entry(name, time),
                ExportValue::Flag(flag) => map.serialize_entry(name, flag),
                ExportValue::Unknown => map.serialize_entry(name, &()),
            }?;
        }
        map.end()
    }
}

enum RowEncoder<W: Write> {
    Csv(Box<csv::Writer<W>>),
    /// With what goes before the next row.
    Json(BufWriter<W>, &'static str),
    JsonLines(BufWriter<W>),
    /// The writer, and the values of the unfinished row group, column by column.
    Parquet(
        Box<polars_io::parquet::write::BatchedWriter<ErrorRecordingWriter<W>>>,
        Vec<Vec<AnyValue<'static>>>,
    ),
}

/// Writes rows one at a time. The output is incomplete until [`Self::finish`] is called.
pub(crate) struct RowWriter<W: Write> {
    columns: ExportSchema,
    encoder: RowEncoder<W>,
    first_error: FirstIoError,
}

/// The first I/O error met while writing Parquet. It is kept because polars reports a closed pipe
/// or a full disk as bad data.
#[derive(Clone, Default)]
struct FirstIoError(Arc<OnceLock<io::Error>>);

impl FirstIoError {
    fn to_io_error(&self, error: PolarsError) -> io::Error {
        match self.0.get() {
            Some(cause) => io::Error::new(cause.kind(), cause.to_string()),
            None => from_polars(error),
        }
    }

    fn record(&self, cause: io::Error) -> io::Error {
        let kind = cause.kind();
        if kind != io::ErrorKind::Interrupted {
            self.0.get_or_init(|| cause);
        }
        kind.into()
    }
}

struct ErrorRecordingWriter<W>(W, FirstIoError);

impl<W: Write> Write for ErrorRecordingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(|cause| self.1.record(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(|cause| self.1.record(cause))
    }
}

fn from_csv(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Builds a data frame from the buffered values, and empties the buffers.
fn frame(columns: ExportSchema, values: &mut [Vec<AnyValue<'static>>]) -> PolarsResult<DataFrame> {
    let column = |((name, kind), values): (&(&str, ExportType), &mut Vec<AnyValue<'static>>)| {
        let stored = match kind {
            ExportType::Text => DataType::String,
            ExportType::Count | ExportType::Time => DataType::Int64,
            ExportType::Decimal => DataType::Float64,
            ExportType::Flag => DataType::Boolean,
        };
        let series = Series::from_any_values_and_dtype(
            (*name).into(),
            &std::mem::take(values),
            &stored,
            true,
        )?;
        Ok(if matches!(kind, ExportType::Time) {
            instants(series.i64()?.clone())
        } else {
            series.into_column()
        })
    };
    DataFrame::new_infer_height(
        columns
            .iter()
            .zip(values)
            .map(column)
            .collect::<PolarsResult<_>>()?,
    )
}

impl<W: Write> RowWriter<W> {
    pub fn new(out: W, encoding: ExportEncoding, columns: ExportSchema) -> io::Result<Self> {
        let first_error = FirstIoError::default();
        let encoder = match encoding {
            ExportEncoding::Csv => {
                let mut csv = csv::Writer::from_writer(out);
                csv.write_record(columns.iter().map(|(name, _)| name))
                    .map_err(from_csv)?;
                RowEncoder::Csv(Box::new(csv))
            }
            ExportEncoding::Json => {
                let mut out = BufWriter::new(out);
                out.write_all(b"{\"rows\": [")?;
                RowEncoder::Json(out, "\n")
            }
            ExportEncoding::JsonLines => RowEncoder::JsonLines(BufWriter::new(out)),
            ExportEncoding::Parquet => {
                let mut values = vec![Vec::new(); columns.len()];
                let out = ErrorRecordingWriter(out, first_error.clone());
                let writer = frame(columns, &mut values).and_then(|empty| {
                    ParquetWriter::new(out)
                        .with_key_value_metadata(Some(footer(empty.schema(), &[])))
                        .batched(empty.schema())
                });
                RowEncoder::Parquet(Box::new(writer.map_err(from_polars)?), values)
            }
        };
        Ok(Self {
            columns,
            encoder,
            first_error,
        })
    }

    pub fn write(&mut self, row: &[ExportValue<'_>]) -> io::Result<()> {
        match &mut self.encoder {
            RowEncoder::Csv(csv) => {
                let cells: Vec<_> = row.iter().map(ExportValue::for_csv).collect();
                csv.write_record(cells.iter().map(|cell| cell.as_bytes()))
                    .map_err(from_csv)
            }
            RowEncoder::Json(out, separator) => {
                out.write_all(std::mem::replace(separator, ",\n").as_bytes())?;
                Ok(serde_json::to_writer(out, &JsonRow(self.columns, row))?)
            }
            RowEncoder::JsonLines(out) => {
                serde_json::to_writer(&mut *out, &JsonRow(self.columns, row))?;
                writeln!(out)
            }
            RowEncoder::Parquet(writer, values) => {
                values
                    .iter_mut()
                    .zip(row)
                    .for_each(|(column, value)| column.push(value.for_polars()));
                if values[0].len() < ROW_GROUP {
                    return Ok(());
                }
                frame(self.columns, values)
                    .and_then(|rows| writer.write_batch(&rows))
                    .map_err(|error| self.first_error.to_io_error(error))
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.encoder {
            RowEncoder::Csv(mut csv) => csv.flush(),
            RowEncoder::Json(mut out, _) => out.write_all(b"\n]}\n").and_then(|()| out.flush()),
            RowEncoder::JsonLines(mut out) => out.flush(),
            RowEncoder::Parquet(mut writer, mut values) => {
                let written =
                    frame(self.columns, &mut values).and_then(|rows| writer.write_batch(&rows));
                written
                    .and_then(|()| writer.finish())
                    .map(drop)
                    .map_err(|error| self.first_error.to_io_error(error))
            }
        }
    }
}
