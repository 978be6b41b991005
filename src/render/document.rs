//! A report's content, independent of the form in which it is written.

use super::chart::{BarChartData, ColumnChartData, DailyChartData, HeatMapData};
use crate::report::{Finding, Time};
use crate::util::words;

/// A fix with more lines to paste than this has them under Traps, where a report has that section.
pub(super) const MAX_BRIEF_PASTE_LINES: usize = 4;

/// What a document will be written as, which affects what it includes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum OutputKind {
    /// Plain text or Markdown, which the site's operator reads from top to bottom.
    #[default]
    Text,
    /// A web page. It has room for charts, and it may be passed on to others.
    Html,
}

#[derive(Default)]
pub(super) struct Document<'a> {
    pub output: OutputKind,
    pub title: String,
    /// Whether the title is the user's. Plain text shows no other.
    pub has_own_title: bool,
    /// What was read, in a few phrases.
    pub headline: Vec<String>,
    /// The user's own paragraphs.
    pub note: Vec<&'a str>,
    /// What happened, by sentence.
    pub summary: Vec<String>,
    pub figures: Vec<KeyFigure>,
    pub sections: Vec<DocumentSection<'a>>,
}

/// One of the numbers at the top of the HTML page.
pub(super) struct KeyFigure {
    pub label: &'static str,
    pub value: String,
    pub note: String,
    pub alarming: bool,
}

/// A titled part of a document, such as "Errors".
pub(super) struct DocumentSection<'a> {
    pub title: &'static str,
    /// A sentence that explains the section to a reader who is new to logs. May be empty.
    pub about: &'static str,
    pub blocks: Vec<ContentBlock<'a>>,
}

pub(super) enum ContentBlock<'a> {
    Subheading(String),
    Paragraph(String),
    List(Vec<String>),
    /// A list about the run's own inputs, which may name any file.
    Notes(Vec<String>),
    /// The title of the table that follows. Plain text leaves it out.
    Caption(&'static str),
    Table(DisplayTable),
    Columns(ColumnChartData),
    Bars(BarChartData),
    Heat(HeatMapData),
    /// Lines to paste.
    Code(Vec<&'a str>),
    /// The command that lists the requests of what has just been described.
    Command(&'a str),
    /// Findings, numbered from `first`.
    Findings {
        first: usize,
        findings: Vec<DatedFinding<'a>>,
        /// Whether a trap's many lines to paste may be left out, because the Traps section has them.
        brief: bool,
    },
}

pub(super) struct DatedFinding<'a> {
    pub finding: &'a Finding,
    /// When it began and ended, in words.
    pub when: Option<String>,
    pub chart: Option<DailyChartData>,
}

impl<'a> Document<'a> {
    pub fn is_html(&self) -> bool {
        self.output == OutputKind::Html
    }

    /// Starts a new section and returns it.
    pub fn section(&mut self, title: &'static str) -> &mut DocumentSection<'a> {
        self.sections.push_mut(DocumentSection::new(title))
    }
}

impl DocumentSection<'_> {
    pub fn new(title: &'static str) -> Self {
        Self {
            title,
            about: "",
            blocks: Vec::new(),
        }
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(ContentBlock::Paragraph(text.into()));
    }

    pub fn subheading(&mut self, text: impl Into<String>) {
        self.blocks.push(ContentBlock::Subheading(text.into()));
    }

    /// Names the table that is added next.
    pub fn caption(&mut self, text: &'static str) -> &mut Self {
        self.blocks.push(ContentBlock::Caption(text));
        self
    }

    /// Adds a table, with a footnote such as "and 3 more bots" if rows were `omitted`. An empty
    /// table is dropped, together with its caption.
    pub fn table(
        &mut self,
        columns: Vec<TableColumn>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
        omitted: u64,
        noun: &str,
    ) {
        let rows: Vec<_> = rows.into_iter().collect();
        if rows.is_empty() {
            self.blocks
                .pop_if(|block| matches!(block, ContentBlock::Caption(_)));
        } else {
            let footnote = (omitted > 0)
                .then(|| format!("and {}", words::count(omitted, &format!("more {noun}"))));
            self.blocks.push(ContentBlock::Table(DisplayTable {
                columns,
                rows,
                footnote,
            }));
        }
    }
}

pub(crate) struct DisplayTable {
    pub columns: Vec<TableColumn>,
    pub rows: Vec<Vec<Cell>>,
    pub footnote: Option<String>,
}

/// How a column is aligned, and whether it may be shortened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnKind {
    /// Aligned left and never shortened.
    Label,
    /// Aligned left, and shortened when space is short.
    Text,
    /// Aligned right.
    Number,
}

pub(crate) struct TableColumn {
    pub title: &'static str,
    pub kind: ColumnKind,
}

impl TableColumn {
    pub fn label(title: &'static str) -> Self {
        Self {
            title,
            kind: ColumnKind::Label,
        }
    }

    pub fn text(title: &'static str) -> Self {
        Self {
            title,
            kind: ColumnKind::Text,
        }
    }

    pub fn number(title: &'static str) -> Self {
        Self {
            title,
            kind: ColumnKind::Number,
        }
    }
}

pub(crate) struct Cell {
    pub text: String,
    pub value: CellValue,
}

/// The data behind a cell's text, by which the HTML page sorts or draws it.
pub(crate) enum CellValue {
    /// The text is all there is.
    Plain,
    /// A sort key, for text that is rounded or has a unit.
    Quantity(f64),
    Url,
    /// The values of a sparkline.
    Trend(Vec<u64>),
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
            value: CellValue::Plain,
        }
    }

    pub fn with(self, value: CellValue) -> Self {
        Self { value, ..self }
    }

    pub fn none() -> Self {
        Self::text("-")
    }

    pub fn count(value: u64) -> Self {
        Self::text(words::number(value))
    }

    pub fn share(part: u64, whole: u64) -> Self {
        let cell = Self::text(words::percent(part, whole));
        match whole {
            0 => cell,
            _ => cell.with(CellValue::Quantity(
                (1e6 * part as f64 / whole as f64).round(),
            )),
        }
    }

    /// Puts the amount in front of a share: `12 GB (64%)`.
    pub fn prefixed(self, amount: &str) -> Self {
        let text = format!("{amount} ({})", self.text);
        Self { text, ..self }
    }

    pub fn size(bytes: u64) -> Self {
        Self::text(words::size(bytes)).with(CellValue::Quantity(bytes as f64))
    }

    pub fn seconds(seconds: Option<f64>) -> Self {
        seconds.map_or_else(Self::none, |seconds| {
            Self::text(words::duration(seconds)).with(CellValue::Quantity(seconds))
        })
    }

    pub fn time(time: Time) -> Self {
        Self::text(time.format("%d %b %Y %R")).with(CellValue::Quantity(time.timestamp() as f64))
    }

    /// A URL with its host, where the log names one.
    pub fn url(host: Option<&str>, url: &str) -> Self {
        Self::text(format!("{}{url}", host.unwrap_or_default())).with(CellValue::Url)
    }
}
