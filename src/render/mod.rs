//! Writes a report as text, JSON, Markdown, HTML or metrics, and rows as CSV, JSON Lines or Parquet.
//! The wording is put into one `Document`, which `text`, `markdown` and `html` each lay out.

mod activity;
mod bots;
mod budget;
mod chart;
pub(crate) mod check;
pub(crate) mod compare;
mod coverage;
mod document;
mod errors;
pub(crate) mod export;
mod figures;
pub(crate) mod formats;
mod html;
pub(crate) mod kinds;
mod ledger;
mod markdown;
mod overview;
pub(crate) mod page_rows;
mod pages;
mod period;
pub(crate) mod prometheus;
mod prose;
mod robots;
mod short;
mod summary;
mod text;
pub(crate) mod top;
mod traffic;
mod traps;
pub(crate) mod verdicts;
pub(crate) mod watch;
mod week;
pub(crate) mod who;

use std::io::{self, Write};

use crate::report::{Report, Section};
use document::{Document, OutputKind};

pub(crate) use document::{Cell, DisplayTable, TableColumn};
pub(crate) use text::{TextLayout, table as text_table};

/// How much of a report its text has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextLength {
    Short,
    Full,
}

impl Report {
    /// Writes the report as JSON, in the documented layout.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut out, self)?;
        writeln!(out)
    }

    /// Writes the whole report as plain text, 100 columns wide, as `botlog --full` does.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_text(&self, out: impl Write) -> io::Result<()> {
        self.write_for_terminal(out, TextLayout::default(), TextLength::Full)
    }

    /// Writes the main points as plain text of at most 100 lines, as the command does by default.
    /// [`Options::top`](crate::Options::top) can add rows, and sections chosen with
    /// [`Options::only`](crate::Options::only) are written whole.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_short_text(&self, out: impl Write) -> io::Result<()> {
        self.write_for_terminal(out, TextLayout::default(), TextLength::Short)
    }

    /// Writes the report as GitHub-flavoured Markdown.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_markdown(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(markdown::document(&self.document(OutputKind::Text)).as_bytes())
    }

    /// Writes the report as one self-contained web page, under 2 MB. It is meant to be passed on,
    /// and leaves out IP addresses, local paths and whatever looks like a secret.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        let page =
            html::document(&self.document(OutputKind::Html), self).map_err(io::Error::other)?;
        out.write_all(page.as_bytes())
    }

    /// Writes the report's main figures in Prometheus's text format. No label holds text from the log.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_prometheus(&self, out: impl Write) -> io::Result<()> {
        prometheus::write_report(self, out)
    }

    pub(crate) fn write_for_terminal(
        &self,
        mut out: impl Write,
        page: TextLayout,
        length: TextLength,
    ) -> io::Result<()> {
        let text = if length == TextLength::Short && self.settings.only.is_empty() {
            short::report(self, page)
        } else {
            text::document(&self.document(OutputKind::Text), page)
        };
        out.write_all(text.as_bytes())
    }

    /// Builds the report's sections, in the order in which they are shown.
    fn document(&self, output: OutputKind) -> Document<'_> {
        let mut document = Document {
            output,
            title: overview::title(self),
            has_own_title: self.settings.title.is_some(),
            headline: overview::headline(self, output),
            note: overview::note(self),
            summary: summary::summary(self),
            figures: figures::figures(self),
            sections: Vec::new(),
        };
        overview::attention(self, &mut document);
        week::resolved(self, &mut document);
        week::changes(self, &mut document);
        traffic::split(self, &mut document);
        activity::activity(self, &mut document);
        if self.settings.shows(Section::Bots) {
            bots::bots(self, &mut document);
        }
        overview::more_findings(self, &mut document);
        traffic::groups(self, &mut document);
        bots::verification(self, &mut document);
        budget::budget(self, &mut document);
        errors::errors(self, &mut document);
        traps::traps(self, &mut document);
        robots::robots(self, &mut document);
        coverage::coverage(self, &mut document);
        pages::pages(self, &mut document);
        ledger::ledger(self, &mut document);
        overview::limits(self, &mut document);
        document
    }
}
