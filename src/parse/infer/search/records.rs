//! The search among layouts with keys or columns, and the lines that those may hold.

use std::sync::Arc;

use bstr::ByteSlice;

use super::{Candidate, SearchStep};
use crate::parse::columns::ColumnLayout;
use crate::parse::envelope::Envelope;
use crate::parse::infer::keyed::{self, KeyedSample};
use crate::parse::infer::reading::is_standard_combined;
use crate::parse::infer::sample::SampleField;
use crate::parse::infer::{envelopes, tables, text};
use crate::parse::labelled::LabelSyntax;
use crate::parse::record::RecordSyntax;
use crate::parse::role::FieldRole;

/// How many lines show whether a file is a table.
const TABLE_ROWS: usize = 60;

impl<'f> SearchStep<'_, 'f> {
    pub(super) fn best_of_records(
        &self,
        best: Candidate<'f>,
        syntax: RecordSyntax,
        lines: &[&[u8]],
    ) -> Candidate<'f> {
        let mut sample = KeyedSample::of_records(syntax, lines);
        let envelope = envelopes::key(syntax, &sample, self.choices())
            .filter(|it| !is_unlabelled_middle(it, &sample, lines));
        let best = best.or_better(self.with_keys(syntax, &mut sample));
        self.keys_or_line(
            best,
            &sample.fields,
            envelope.and_then(|it| self.inside(it, 0)),
        )
    }

    fn with_keys(&self, syntax: RecordSyntax, sample: &mut KeyedSample) -> Option<Candidate<'f>> {
        let first_values = sample
            .fields
            .iter()
            .map(|it| it.present().next().unwrap_or_default());
        let record = Vec::from_iter(sample.keys.iter().map(|it| it.hash).zip(first_values));
        let (format, keys) = self.base.formats.for_record(&record)?;
        sample.bind(keys);
        let mut layout = self.base.clone();
        let doubts = format
            .has_common_keys()
            .then(|| keyed::refine(&mut sample.fields, self.choices()))
            .flatten();
        if syntax != RecordSyntax::Json {
            (layout.inference.labels, layout.usual, layout.wrapped) =
                (Some(syntax), vec![format], false);
            (layout.header, layout.has_directives) = (None, false);
        } else if doubts.is_none() {
            return None;
        }
        if let Some(doubts) = doubts {
            layout.inference.keys = Some((format, Arc::new(sample.amend(keys))));
            layout.inference.doubts = doubts;
        }
        let candidate = self.accepted(layout, &sample.fields)?;
        Some(Candidate {
            is_correction: syntax == RecordSyntax::Json,
            ..candidate
        })
    }

    pub(super) fn best_of_table(&self, known: Candidate<'f>) -> Candidate<'f> {
        let lines = self.inner.all();
        let (delimiter, header) = match &self.base.header {
            Some((number, columns)) => (columns.delimiter, Some((*number, columns.names.clone()))),
            None => {
                let Some(table) = tables::find(&lines[..lines.len().min(TABLE_ROWS)]) else {
                    return known;
                };
                let numbered = |(at, names)| (self.inner.numbers[at], names);
                (Some(table.delimiter), table.header.map(numbered))
            }
        };
        let Some(delimiter) = delimiter else {
            return known;
        };
        let (number, names) = header.unzip();
        let rows = self.inner.after(number.unwrap_or(0));
        // Without a header, only a column with whole lines is looked for.
        let count = if names.is_some() {
            rows.len()
        } else {
            rows.len().min(TABLE_ROWS)
        };
        let mut fields = keyed::table_fields(names.as_deref(), delimiter, &rows[..count]);
        // Without a header, a line's own delimiters could pass for the table's.
        let is_quoted = |row: &&[u8]| delimiter == b'\t' || row.contains_str([delimiter, b'"']);
        let envelope = envelopes::column(delimiter, &fields, self.choices())
            .filter(|_| names.is_some() || rows.iter().any(is_quoted));
        let header = number.zip(names).and_then(|(number, names)| {
            let columns = ColumnLayout::new(names, Some(delimiter), self.base.formats)?;
            self.with_header(number, columns, &mut fields)
        });
        let line = envelope.and_then(|it| self.inside(it, number.unwrap_or(0)));
        self.keys_or_line(known.or_better(header), &fields, line)
    }

    fn with_header(
        &self,
        number: u64,
        mut columns: ColumnLayout<'f>,
        fields: &mut [SampleField],
    ) -> Option<Candidate<'f>> {
        if !self.base.inference.envelopes.is_empty() || !columns.format.has_common_keys() {
            return None;
        }
        keyed::bind_columns(fields, &columns);
        let mut layout = self.base.clone();
        layout.inference.doubts = keyed::refine(fields, self.choices())?;
        columns.rebind(fields.iter().map(|field| field.binding));
        layout.header = Some((number, Arc::new(columns)));
        Some(Candidate {
            is_correction: true,
            ..self.accepted(layout, fields)?
        })
    }

    /// Chooses between a record's own fields and the log line in one of them. The line wins if
    /// it has more or another time, or if the record's host is only the machine that sent it.
    fn keys_or_line(
        &self,
        mut keyed: Candidate<'f>,
        fields: &[SampleField],
        line: Option<Candidate<'f>>,
    ) -> Candidate<'f> {
        let line = line.map(|line| {
            let is_sender = |it: &SampleField| {
                it.role() == Some(FieldRole::Host) && matches!(&*it.key, "host" | "hostname")
            };
            let has_sender = fields.iter().any(is_sender);
            if has_sender {
                keyed.reading.hosts = 0;
            }
            let has_own_time = line
                .reading
                .common_times(&keyed.reading)
                .any(|[a, b]| a != b);
            let is_chosen = self
                .choices()
                .iter()
                .any(|it| it.binding.role == FieldRole::Line);
            // The known formats take a wrapper off too, but neither correct nor doubt what is inside.
            let knows_more = keyed.reading.is_combined()
                && (line.is_correction || !line.layout.inference.doubts.is_empty());
            let is_correction = has_own_time
                || knows_more
                || is_chosen
                || (has_sender || keyed.reading.loses_extras_of(&line.reading))
                    && !line.reading.loses_extras_of(&keyed.reading);
            Candidate {
                is_correction,
                ..line
            }
        });
        keyed.or_better(line)
    }
}

/// Whether a key's value is no line of its own, but the fields after a labelled one in the middle of a line.
fn is_unlabelled_middle(envelope: &Envelope, sample: &KeyedSample, lines: &[&[u8]]) -> bool {
    let Envelope::Key {
        syntax: RecordSyntax::Labelled(labels),
        name,
        ..
    } = envelope
    else {
        return false;
    };
    let before_quote = [name.as_bytes(), &[labels.sign, b'"']].concat();
    let is_last = (sample.fields.last()).is_some_and(|it| it.key == *name && !is_first_field(it));
    // A collector's record is labelled from its start, and holds no start of a common line.
    let starts_with_label =
        |line: &&[u8]| (line.fields().next()).is_some_and(|it| it.contains(&labels.sign));
    let key = &before_quote[..=name.len()];
    let follows_common_start = |line: &&[u8]| {
        line.split_once_str(key)
            .is_some_and(|it| it.0.contains_str(" - - ["))
    };
    let ends_record =
        is_last && lines.iter().any(starts_with_label) && !lines.iter().any(follows_common_start);
    labels.separator == b' '
        && !labels.is_event
        && !ends_record
        && !lines.iter().any(|line| line.contains_str(&before_quote))
}

/// Whether a key labels only the first word of its values, after which a combined line starts.
fn is_first_field(field: &SampleField) -> bool {
    let precedes_line = |value: &[u8]| {
        (value.split_once_str(" ")).is_some_and(|(_, rest)| is_standard_combined(rest))
    };
    !field.words.has("msg message line log raw") && field.share_where(precedes_line) > 0.5
}

/// Returns the kind of labelled text that gives the most keys which most lines have.
pub(super) fn labels(lines: &[&[u8]]) -> Option<LabelSyntax> {
    let lines = text::spread(lines, 20);
    let usual_keys = |syntax: &LabelSyntax| {
        let sample = KeyedSample::of_records(RecordSyntax::Labelled(*syntax), &lines);
        let is_usual = |field: &&SampleField| {
            10 * field.values.iter().filter(|it| !it.is_empty()).count() >= 6 * lines.len()
        };
        sample.fields.iter().filter(is_usual).count()
    };
    let counted = Vec::from_iter(LabelSyntax::all().map(|syntax| (usual_keys(&syntax), syntax)));
    let (keys, syntax) = counted.into_iter().rev().max_by_key(|it| it.0)?;
    (keys >= 3).then_some(syntax)
}
