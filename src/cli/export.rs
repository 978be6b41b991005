//! Where and in which form a command writes its rows.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::destination::Destination;
use super::overwrite::ProtectedInputs;
use super::source::RunSettings;
use crate::model::{Error, Result};
use crate::render::export::ExportEncoding;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ExportFormat {
    Csv,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
    /// The log's own lines (hits only)
    #[value(alias = "log")]
    Raw,
}

/// The forms of a table that people read too.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum TableFormat {
    #[value(alias = "txt")]
    Text,
    Json,
    #[value(alias = "ndjson")]
    Jsonl,
    Csv,
    Parquet,
}

impl TableFormat {
    /// Chooses the format, and checks that the output can be written and is none of the inputs.
    pub fn open(
        path: Option<&Path>,
        format: Option<Self>,
        inputs: &ProtectedInputs<'_>,
    ) -> Result<(Destination, Self)> {
        let endings = ".txt, .json, .jsonl, .csv or .parquet";
        let (destination, format) = choose_output(path, format, endings)?;
        inputs.check([&destination])?;
        if format == Some(Self::Parquet) {
            destination.refuse_parquet_on_terminal()?;
        }
        Ok((destination, format.unwrap_or(Self::Text)))
    }

    /// Returns `None` for the forms that are not plain rows.
    pub fn encoding(self) -> Option<ExportEncoding> {
        match self {
            Self::Text | Self::Json => None,
            Self::Jsonl => Some(ExportEncoding::JsonLines),
            Self::Csv => Some(ExportEncoding::Csv),
            Self::Parquet => Some(ExportEncoding::Parquet),
        }
    }
}

/// The forms of rows that are only for programs.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum RowFormat {
    Csv,
    Json,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
}

impl RowFormat {
    /// Like [`TableFormat::open`].
    pub fn open(
        path: Option<&Path>,
        format: Option<Self>,
        inputs: &ProtectedInputs<'_>,
    ) -> Result<(Destination, ExportEncoding)> {
        let (destination, format) = choose_output(path, format, ".csv, .json, .jsonl or .parquet")?;
        inputs.check([&destination])?;
        let encoding = match format {
            None | Some(Self::Csv) => ExportEncoding::Csv,
            Some(Self::Json) => ExportEncoding::Json,
            Some(Self::Jsonl) => ExportEncoding::JsonLines,
            Some(Self::Parquet) => {
                destination.refuse_parquet_on_terminal()?;
                ExportEncoding::Parquet
            }
        };
        Ok((destination, encoding))
    }
}

#[derive(clap::Args)]
pub(super) struct ExportArgs {
    /// The form of the rows [default: csv, or what -o's extension says]
    #[arg(long)]
    format: Option<ExportFormat>,
    /// Write to this file, not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) struct ExportTarget {
    /// `None` for raw lines.
    pub encoding: Option<ExportEncoding>,
    destination: Destination,
}

/// Turns an I/O error into one that names the output.
pub(super) type WriteErrorMapper<'a> = &'a (dyn Fn(io::Error) -> Error + Sync);

/// Opens the output, and takes its format from the flag or else from its name. Only a stream may
/// be left without one. `endings` lists the extensions for the error.
pub(super) fn choose_output<F: ValueEnum>(
    path: Option<&Path>,
    format: Option<F>,
    endings: &str,
) -> Result<(Destination, Option<F>)> {
    let destination = path.map_or(Ok(Destination::STDOUT), Destination::open)?;
    let format = format.or_else(|| F::from_str(path?.extension()?.to_str()?, true).ok());
    if format.is_none() && destination.replaces() {
        let name = destination.name();
        return Err(Error::usage(format!(
            "cannot tell the format of {name} from its name; end it in {endings}, or give --format"
        )));
    }
    Ok((destination, format))
}

impl ExportArgs {
    /// Chooses the format, and checks that the output can be written and is none of the inputs.
    pub fn prepare(&self, settings: &RunSettings) -> Result<ExportTarget> {
        let endings = ".csv, .jsonl or .parquet";
        let (destination, format) = choose_output(self.output.as_deref(), self.format, endings)?;
        let encoding = match format {
            None | Some(ExportFormat::Csv) => Some(ExportEncoding::Csv),
            Some(ExportFormat::Jsonl) => Some(ExportEncoding::JsonLines),
            Some(ExportFormat::Parquet) => Some(ExportEncoding::Parquet),
            Some(ExportFormat::Raw) => None,
        };
        let inputs = settings.inputs().writing_log_lines(encoding.is_none());
        inputs.check([&destination])?;
        if encoding == Some(ExportEncoding::Parquet) {
            destination.refuse_parquet_on_terminal()?;
        }
        Ok(ExportTarget {
            encoding,
            destination,
        })
    }
}

impl ExportTarget {
    pub fn is_terminal(&self) -> bool {
        self.destination.is_terminal()
    }

    pub fn write(
        &self,
        rows: impl FnOnce(&mut (dyn Write + Send), WriteErrorMapper<'_>) -> Result<()>,
    ) -> Result<()> {
        let destination = &self.destination;
        destination.write(|out| rows(out, &|cause| destination.failure(cause)))
    }
}
