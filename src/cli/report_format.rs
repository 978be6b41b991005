//! The forms in which a report is written.

use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;

use crate::model::{Error, Result};
use crate::render::{TextLayout, TextLength};
use crate::report::Report;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum ReportFormat {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
    #[value(alias = "prom")]
    Prometheus,
}

impl ReportFormat {
    pub fn of(path: &Path, fallback: Option<Self>) -> Result<Self> {
        let extension = path
            .extension()
            .map(|extension| extension.to_string_lossy().to_ascii_lowercase());
        match extension.as_deref() {
            Some("txt" | "text") => Ok(Self::Text),
            Some("json") => Ok(Self::Json),
            Some("md" | "markdown") => Ok(Self::Markdown),
            Some("html" | "htm") => Ok(Self::Html),
            Some("prom") => Ok(Self::Prometheus),
            Some("csv") if fallback.is_none() => Err(Error::usage("the report is no single table; for CSV, use `botlog hits` (with --finding ID or --status 4xx,5xx) or `botlog urls`")),
            _ => fallback.ok_or_else(|| {
                Error::usage(format!("cannot tell the format of {} from its name; end it in .txt, .json, .md, .html or .prom, or give --format", path.display()))
            }),
        }
    }

    /// Whether it has charts, for which hits over time must be gathered.
    pub fn needs_timeline(self) -> bool {
        self == Self::Html
    }

    pub fn write(
        self,
        report: &Report,
        out: &mut dyn Write,
        page: TextLayout,
        length: TextLength,
    ) -> io::Result<()> {
        match self {
            Self::Text => report.write_for_terminal(out, page, length),
            Self::Json => report.write_json(out),
            Self::Markdown => report.write_markdown(out),
            Self::Html => report.write_html(out),
            Self::Prometheus => report.write_prometheus(out),
        }
    }
}
