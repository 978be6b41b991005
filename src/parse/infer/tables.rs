//! Finds the delimiter and the header of a table whose columns have unknown names, or none.

use super::look::{Look, may_hold_request};
use super::sample::ratio;
use crate::parse::columns::{self, DELIMITERS, MAX_TITLE_ROWS};

pub(super) struct Table {
    pub delimiter: u8,
    /// The position of the header among the lines, and its names.
    pub header: Option<(usize, Vec<Vec<u8>>)>,
}

/// Returns the table that has the most columns in nearly every row.
pub(super) fn find(lines: &[&[u8]]) -> Option<Table> {
    let table = |delimiter: u8| {
        let width = |line: &[u8]| columns::cells(line, delimiter).count();
        let mut widths = Vec::from_iter(lines.iter().copied().map(width));
        widths.sort_unstable();
        let usual = *widths.get(widths.len() / 2).filter(|usual| **usual >= 2)?;
        let is_header = |line: &&[u8]| {
            let is_name = |cell: &[u8]| {
                // `event.original` looks like a host.
                matches!(Look::of(cell), Look::Other | Look::Host | Look::Absent) && cell.len() < 80
            };
            width(line) == usual
                && !may_hold_request(line)
                && columns::cells(line, delimiter).all(|(cell, _)| is_name(&cell))
        };
        let header = lines.iter().take(MAX_TITLE_ROWS).position(is_header);
        let names = |at: usize| columns::cells(lines[at], delimiter).map(|it| it.0.into_owned());
        let header = header.map(|at| (at, names(at).collect()));
        let even = ratio(
            widths.iter().filter(|it| **it == usual).count(),
            widths.len(),
        );
        (even >= 0.6).then_some((header.is_some(), usual, Table { delimiter, header }))
    };
    let tables = DELIMITERS.into_iter().rev().filter_map(table);
    tables
        .max_by_key(|(has_header, width, _)| (*has_header, *width))
        .map(|it| it.2)
}
