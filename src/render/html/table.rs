//! Tables, with the keys by which the script sorts them.

use super::limits::PageLimits;
use super::plot::Percent;
use crate::render::document::{Cell, CellValue, ColumnKind, DisplayTable};

pub(super) struct HtmlTable {
    /// Each column's title and class.
    pub columns: Vec<(&'static str, &'static str)>,
    pub rows: Vec<Vec<HtmlCell>>,
    pub footnote: Option<String>,
    pub omitted_note: Option<String>,
}

pub(super) struct HtmlCell {
    pub class: &'static str,
    /// Whether it is zero or absent, and so is shown in a fainter colour.
    pub is_nil: bool,
    pub text: String,
    /// The sort key, where the text does not sort.
    pub key: Option<f64>,
    /// The heights of small bars, drawn in place of the text.
    pub trend: Vec<u32>,
}

impl HtmlTable {
    pub fn new(table: &DisplayTable, limits: PageLimits<'_>) -> Self {
        let columns = table.columns.iter();
        let columns: Vec<_> = columns
            .map(|column| (column.title, class(column.kind)))
            .collect();
        let (rows, omitted_note) = limits.first(&table.rows, "row");
        let row = |cells: &Vec<Cell>| {
            let cells = cells.iter().zip(&columns);
            cells
                .map(|(cell, (_, class))| HtmlCell::new(cell, class, limits))
                .collect()
        };
        Self {
            rows: rows.iter().map(row).collect(),
            columns,
            footnote: table.footnote.clone(),
            omitted_note,
        }
    }
}

fn class(kind: ColumnKind) -> &'static str {
    match kind {
        ColumnKind::Label => "label",
        ColumnKind::Text => "text",
        ColumnKind::Number => "n",
    }
}

impl HtmlCell {
    fn new(cell: &Cell, class: &'static str, limits: PageLimits<'_>) -> Self {
        let mut field = Self {
            class,
            text: limits.cell(&cell.text),
            is_nil: matches!(cell.text.as_str(), "0" | "0%" | "-"),
            key: None,
            trend: Vec::new(),
        };
        match &cell.value {
            CellValue::Plain => {}
            CellValue::Quantity(key) => field.key = Some(*key),
            CellValue::Url => field.class = "url",
            CellValue::Trend(bars) => {
                let highest = bars.iter().copied().max().unwrap_or(0);
                let height = |hits: &u64| Percent::of(*hits, highest).0.ceil() as u32;
                field.trend = bars.iter().map(height).collect();
            }
        }
        field
    }
}
