//! A log's fields with their roles and some values, as `botlog formats` shows them.

use super::keyed::{self, KeyedSample};
use super::lines::{SAMPLE_LINES, Sample};
use super::sample::SampleField;
use super::{tables, text, text_layout};
use crate::parse::columns::ColumnLayout;
use crate::parse::formats::FormatSyntax;
use crate::parse::record::RecordSyntax;
use crate::parse::role::FieldRole;
use crate::parse::template::FieldContent;
use crate::parse::{LogLayout, describe, trim_line, wrapper};
use crate::report::formats::FieldDescription;

/// Returns the fields in `head`, the start of a file. Returns none for a known format of text,
/// whose parser does not name them.
pub(in crate::parse) fn sampled_fields(
    layout: &LogLayout<'_>,
    head: &[u8],
) -> Vec<FieldDescription> {
    let mut fields = fields(layout, head).unwrap_or_default();
    let unused = Vec::from_iter((0..fields.len()).filter(|at| is_outranked(&fields[*at], &fields)));
    unused.into_iter().for_each(|at| fields[at].binding = None);
    let describe =
        |field: SampleField| describe::field(Some(&field.key), field.binding, field.present());
    fields.into_iter().map(describe).collect()
}

/// Whether another field always gives the value that this one could.
fn is_outranked(field: &SampleField, all: &[SampleField]) -> bool {
    let outranks = |other: &SampleField| {
        let (own, others) = (field.binding?, other.binding?);
        let is_better = others.role == own.role && others.rank < own.rank
            || own.role.outranked_by().contains(&others.role) && own.role == FieldRole::Path;
        Some(is_better && other.presence() >= field.presence())
    };
    all.iter().any(|other| outranks(other) == Some(true))
}

/// Returns `None` for a known format of text.
pub(super) fn fields(layout: &LogLayout<'_>, head: &[u8]) -> Option<Vec<SampleField>> {
    let inner = Sample::of(head, SAMPLE_LINES).inside(layout);
    if let Some((number, header)) = &layout.header {
        return Some(keyed::header_fields(header, &inner.after(*number)));
    }
    let mut directives = bstr::ByteSlice::lines(head)
        .map(trim_line)
        .filter(|_| layout.has_directives);
    if let Some(header) =
        directives.find_map(|line| ColumnLayout::of_directive(line, layout.formats))
    {
        return Some(keyed::header_fields(&header, &inner.requests()));
    }
    let is_unread = layout.usual.is_empty() && !layout.inference.reads_text();
    let all = inner.all();
    if is_unread
        && let Some(table) = tables::find(&all)
        && let Some((at, names)) = table.header
    {
        return Some(keyed::table_fields(
            Some(&names),
            table.delimiter,
            &all[at + 1..],
        ));
    }
    if let Some(template) = &layout.inference.template {
        let rows = inner.request_rows();
        let exact = text::exact_lines(template, &rows).unwrap_or(rows);
        let mut fields = text_layout::sample(template, &exact);
        for (field, own) in fields.iter_mut().zip(&template.fields) {
            if let FieldContent::Value(binding) = own.content {
                field.binding = Some(binding);
            }
        }
        return Some(fields);
    }
    let format = layout.usual.first();
    if format.is_some_and(|format| !matches!(format.syntax, FormatSyntax::Keys(_))) {
        return None;
    }
    let unwrap = |line: &&[u8]| match wrapper::unwrap_line(line)
        .filter(|_| layout.wrapped && format.is_some())
    {
        Some(layer) => trim_line(&layer.inner).to_vec(),
        None => line.to_vec(),
    };
    let records = Vec::from_iter(inner.requests().iter().map(unwrap));
    let syntax = layout.inference.labels.unwrap_or(RecordSyntax::Json);
    let mut sample =
        KeyedSample::of_records(syntax, &Vec::from_iter(records.iter().map(Vec::as_slice)));
    if let Some(keys) = format.and_then(|format| layout.keys_of(format)) {
        sample.bind(keys);
    }
    Some(sample.fields)
}
