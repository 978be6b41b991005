//! The text of `botlog formats`.

use super::{Cell, DisplayTable, TableColumn, TextLayout, text_table};
use crate::report::formats::{FieldDescription, KnownFormat, LogDescription};
use crate::util::words::{count, inert, number, shell_quote};

pub(crate) fn known_formats(formats: &[KnownFormat], page: TextLayout) -> String {
    let row = |it: &KnownFormat| {
        vec![
            Cell::text(&it.name),
            Cell::text(&it.about),
            Cell::text(it.also.join(", ")),
        ]
    };
    let table = DisplayTable {
        columns: vec![
            TableColumn::label("Format"),
            TableColumn::label("Log"),
            TableColumn::label("Also called"),
        ],
        rows: formats.iter().map(row).collect(),
        footnote: None,
    };
    let closing = "Any other layout is worked out from its lines. `botlog formats LOG` shows how a log is read.";
    format!(
        "{}\n{closing}\n",
        text_table(
            &table,
            TextLayout {
                width: usize::MAX,
                ..page
            },
            ""
        )
    )
}

/// Logs that are read alike, as rotated ones are, get one table.
pub(crate) fn log_descriptions(logs: &[LogDescription], page: TextLayout) -> String {
    let describe = |(at, log): (usize, &LogDescription)| {
        let is_alike = |it: &&LogDescription| {
            !log.flags.is_empty() && (&it.format, &it.flags) == (&log.format, &log.flags)
        };
        match logs[..at].iter().find(is_alike) {
            Some(first) => format!("{}, read as {} is\n", headline(log), inert(&first.name)),
            None => details(log, page),
        }
    };
    Vec::from_iter(logs.iter().enumerate().map(describe)).join("\n")
}

fn headline(log: &LogDescription) -> String {
    let name = inert(&log.name);
    match (&log.format, &log.problem) {
        (Some(format), _) => format!(
            "{name} · {format} · {} and {} rejected in its first {}",
            count(log.requests, "request"),
            number(log.rejected),
            count(log.lines, "line"),
        ),
        // The other lines of a refusal lead here.
        (None, Some(why)) => format!(
            "{name} cannot be read: {}",
            why.lines().next().unwrap_or(why)
        ),
        (None, None) => format!("{name} is empty"),
    }
}

fn details(log: &LogDescription, page: TextLayout) -> String {
    let mut parts = vec![headline(log) + "\n"];
    parts.extend((!log.fields.is_empty()).then(|| text_table(&table(&log.fields), page, "  ")));
    let width = page.width.min(100);
    let narrow = TextLayout { width, ..page };
    let paragraph = |text: &str| narrow.wrap(text, "", "");
    parts.extend(log.notes.iter().map(|note| paragraph(note)));
    let has_keys = log.fields.iter().any(|field| field.field.is_some());
    if !log.flags.is_empty() {
        let flags = Vec::from_iter(log.flags.iter().map(|flag| shell_quote(&inert(flag))));
        parts.push(format!("To pin this reading:\n  {}\n", flags.join(" ")));
    }
    if has_keys && log.problem.is_some() {
        parts.push(paragraph("A log needs a time, a URL, a status, and a client or a user agent. Name a field with --field ROLE=FIELD, as in --field status=3."));
    } else if has_keys {
        parts.push(paragraph(
            "To change a role, give --field ROLE=FIELD, or --field ROLE=- if no field has it.",
        ));
    }
    parts.join("\n")
}

fn table(fields: &[FieldDescription]) -> DisplayTable {
    let has_keys = fields.iter().any(|field| field.field.is_some());
    let row = |it: &FieldDescription| {
        let key = has_keys.then(|| Cell::text(it.field.as_deref().unwrap_or_default()));
        let values = Cell::text(it.values.join("  ·  "));
        key.into_iter()
            .chain([it.role.map_or_else(Cell::none, Cell::text), values])
            .collect()
    };
    let key = has_keys.then(|| TableColumn::label("Field"));
    DisplayTable {
        columns: key
            .into_iter()
            .chain([TableColumn::label("Role"), TableColumn::text("Values")])
            .collect(),
        rows: fields.iter().map(row).collect(),
        footnote: None,
    }
}
