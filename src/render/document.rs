//! A report's content, independent of the form in which it is written.

use crate::report::{Finding, Time};
use crate::words;

/// A brief finding shows no more lines to paste than this.
pub(super) const BRIEF_PASTE: usize = 4;

pub(super) struct Document<'a> {
    /// What was read, in a few phrases.
    pub headline: Vec<String>,
    pub chapters: Vec<Chapter<'a>>,
}

pub(super) struct Chapter<'a> {
    pub title: &'static str,
    pub blocks: Vec<Block<'a>>,
}

pub(super) enum Block<'a> {
    Subheading(String),
    Paragraph(String),
    List(Vec<String>),
    Table(Table),
    /// Lines to paste.
    Code(Vec<&'a str>),
    /// Numbered from `first`.
    Findings {
        first: usize,
        findings: &'a [Finding],
        /// Whether a trap's long fix may be cut, since it stands in full further on.
        brief: bool,
    },
}

impl<'a> Document<'a> {
    pub fn new(headline: Vec<String>) -> Self {
        Self {
            headline,
            chapters: Vec::new(),
        }
    }

    pub fn chapter(&mut self, title: &'static str) -> &mut Chapter<'a> {
        self.chapters.push_mut(Chapter {
            title,
            blocks: Vec::new(),
        })
    }
}

impl Chapter<'_> {
    pub fn say(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn subheading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Subheading(text.into()));
    }

    /// Adds a table unless it is empty, and says how many `things` it leaves out.
    pub fn table(
        &mut self,
        columns: Vec<Column>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
        omitted: u64,
        things: &str,
    ) {
        let rows: Vec<_> = rows.into_iter().collect();
        if !rows.is_empty() {
            let footnote = (omitted > 0)
                .then(|| format!("and {}", words::count(omitted, &format!("more {things}"))));
            self.blocks.push(Block::Table(Table {
                columns,
                rows,
                footnote,
            }));
        }
    }
}

pub(crate) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    pub footnote: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    /// Never cut.
    Label,
    /// Cut when space is short.
    Text,
    Number,
}

pub(crate) struct Column {
    pub title: &'static str,
    pub content: Content,
}

impl Column {
    pub fn label(title: &'static str) -> Self {
        Self {
            title,
            content: Content::Label,
        }
    }

    pub fn text(title: &'static str) -> Self {
        Self {
            title,
            content: Content::Text,
        }
    }

    pub fn number(title: &'static str) -> Self {
        Self {
            title,
            content: Content::Number,
        }
    }
}

pub(crate) struct Cell {
    pub text: String,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
        }
    }

    pub fn none() -> Self {
        Self::text("-")
    }

    pub fn count(value: u64) -> Self {
        Self::text(words::number(value))
    }

    pub fn share(part: u64, whole: u64) -> Self {
        Self::text(words::percent(part, whole))
    }

    pub fn size(bytes: u64) -> Self {
        Self::text(words::size(bytes))
    }

    pub fn seconds(seconds: Option<f64>) -> Self {
        seconds.map_or_else(Self::none, |seconds| Self::text(words::duration(seconds)))
    }

    pub fn time(time: Time) -> Self {
        Self::text(time.format("%d %b %R"))
    }

    /// A URL with its host, where the log names one.
    pub fn url(host: Option<&str>, url: &str) -> Self {
        Self::text(format!("{}{url}", host.unwrap_or_default()))
    }
}
