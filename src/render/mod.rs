//! A report as text or JSON.

mod bots;
mod budget;
mod coverage;
mod document;
mod errors;
mod ledger;
mod overview;
mod robots;
mod text;
mod week;

use std::io::{self, Write};

use crate::report::{Report, Section};
use document::Document;

pub(crate) use document::{Cell, Column, Table};
pub(crate) use text::{Page, table as text_table};

impl Report {
    /// Writes the report as JSON, in the documented layout.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut out, self)?;
        writeln!(out)
    }

    /// Writes the report as plain text, 100 columns wide.
    ///
    /// # Errors
    /// Only those of `out`.
    pub fn write_text(&self, out: impl Write) -> io::Result<()> {
        self.write_for_terminal(out, Page::default())
    }

    pub(crate) fn write_for_terminal(&self, mut out: impl Write, page: Page) -> io::Result<()> {
        out.write_all(text::document(&self.document(), page).as_bytes())
    }

    /// What the report says, in the order in which it says it.
    fn document(&self) -> Document<'_> {
        let mut document = Document::new(overview::headline(self));
        overview::attention(self, &mut document);
        week::resolved(self, &mut document);
        week::changes(self, &mut document);
        if self.view.shows(Section::Bots) {
            bots::bots(self, &mut document);
        }
        overview::more_findings(self, &mut document);
        bots::verification(self, &mut document);
        budget::budget(self, &mut document);
        errors::errors(self, &mut document);
        errors::traps(self, &mut document);
        robots::robots(self, &mut document);
        coverage::coverage(self, &mut document);
        ledger::ledger(self, &mut document);
        overview::limits(self, &mut document);
        document
    }
}
