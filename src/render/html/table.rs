//! Tables, with the keys by which the script sorts them.

use super::limits::Limits;
use super::plot::Percent;
use crate::render::document::{Cell, Content, Table, Value};

pub(super) struct Grid {
    /// Each column's title and class.
    pub columns: Vec<(&'static str, &'static str)>,
    pub rows: Vec<Vec<Field>>,
    pub footnote: Option<String>,
    pub cut: Option<String>,
}

pub(super) struct Field {
    pub class: &'static str,
    /// Zero or absent, and so set in a fainter shade.
    pub is_nil: bool,
    pub text: String,
    pub key: Option<f64>,
    /// The heights of small bars, drawn in place of the text.
    pub trend: Vec<u32>,
}

impl Grid {
    pub fn new(table: &Table, limits: Limits) -> Self {
        let columns = table.columns.iter();
        let columns: Vec<_> = columns
            .map(|column| (column.title, class(column.content)))
            .collect();
        let (rows, cut) = limits.first(&table.rows, "row");
        let row = |cells: &Vec<Cell>| {
            let cells = cells.iter().zip(&columns);
            cells
                .map(|(cell, (_, class))| Field::new(cell, class, limits))
                .collect()
        };
        Self {
            rows: rows.iter().map(row).collect(),
            columns,
            footnote: table.footnote.clone(),
            cut,
        }
    }
}

fn class(content: Content) -> &'static str {
    match content {
        Content::Label => "label",
        Content::Text => "text",
        Content::Number => "n",
    }
}

impl Field {
    fn new(cell: &Cell, class: &'static str, limits: Limits) -> Self {
        let mut field = Self {
            class,
            text: limits.cell(&cell.text),
            is_nil: matches!(cell.text.as_str(), "0" | "0%" | "-"),
            key: None,
            trend: Vec::new(),
        };
        match &cell.value {
            Value::Plain => {}
            Value::Quantity(key) => field.key = Some(*key),
            Value::Url => field.class = "url",
            Value::Trend(bars) => {
                let highest = bars.iter().copied().max().unwrap_or(0);
                let height = |hits: &u64| Percent::of(*hits, highest).0.ceil() as u32;
                field.trend = bars.iter().map(height).collect();
            }
        }
        field
    }
}
