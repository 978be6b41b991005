//! Proposes the envelopes that a sample's lines may be inside.

use bstr::ByteSlice;

use super::keyed::KeyedSample;
use super::look::{Look, holds_whole_request, mentions_request};
use super::names::Hint;
use super::roles;
use super::sample::{SampleField, ratio};
use super::text::spread;
use crate::parse::envelope::{Envelope, time_in, without_closers};
use crate::parse::formats::FieldChoice;
use crate::parse::record::RecordSyntax;
use crate::parse::role::FieldRole;
use crate::parse::values::{integer, is_address, is_server_port};
use crate::parse::wrapper;

/// A prefix is looked for in this many lines, and may have this many bytes.
const PREFIX_SEEDS: usize = 3;
const MAX_PREFIX: usize = 1000;
/// What parts the words of a prefix. Colons do not, since addresses have them.
const MARKS: &[u8] = b" \t|,;=[]\"";

/// Returns the known wrappers' envelope, if most lines surely are in one. A first field can pass
/// for a syslog header without a program's name, or for Docker Compose's prefix.
pub(super) fn wrapper(lines: &[&[u8]]) -> Option<Envelope> {
    // No service's name is empty.
    let has_first_cell = lines.iter().any(|line| line.starts_with(b"| "));
    let is_wrapped = |line: &[u8]| {
        wrapper::unwrap_line(line).is_some_and(|layer| {
            let first = Look::of(line.fields().next().unwrap_or(line));
            let may_be_field = layer.may_name_sender && first == Look::Time
                || layer.kind == wrapper::COMPOSE && (first != Look::Other || has_first_cell);
            !may_be_field
        })
    };
    let wrapped = lines.iter().filter(|line| is_wrapped(line)).count();
    (ratio(wrapped, lines.len()) >= 0.5).then_some(Envelope::Wrapper)
}

pub(super) fn key(
    syntax: RecordSyntax,
    sample: &KeyedSample,
    choices: &[FieldChoice],
) -> Option<Envelope> {
    let (line, time) = line_and_time(&sample.fields, choices)?;
    Some(Envelope::Key {
        syntax,
        name: sample.fields[line].key.clone(),
        key: sample.keys[line].hash,
        time: time.map(|at| sample.keys[at].hash),
    })
}

pub(super) fn column(
    delimiter: u8,
    fields: &[SampleField],
    choices: &[FieldChoice],
) -> Option<Envelope> {
    let (column, time) = line_and_time(fields, choices)?;
    Some(Envelope::Column {
        delimiter,
        name: fields[column].key.clone(),
        column,
        time,
    })
}

/// Returns the field that seems to hold whole log lines, and the one with the collector's time.
fn line_and_time(
    fields: &[SampleField],
    choices: &[FieldChoice],
) -> Option<(usize, Option<usize>)> {
    let weight = |field: &SampleField| {
        field
            .present()
            .filter(|it| holds_whole_request(it))
            .map(<[u8]>::len)
            .sum::<usize>()
    };
    let is_chosen = |field: &SampleField| {
        choices
            .iter()
            .any(|it| it.binding.role == FieldRole::Line && it.key == field.key)
    };
    let holds_lines = |at: &usize| {
        is_chosen(&fields[*at])
            || fields[*at].presence() * fields[*at].share_where(holds_whole_request) >= 0.5
    };
    let line = (0..fields.len())
        .rev()
        .filter(holds_lines)
        .max_by_key(|at| (is_chosen(&fields[*at]), weight(&fields[*at])))?;
    let times = (0..fields.len())
        .rev()
        .filter(|at| roles::is_time(&fields[*at]));
    Some((
        line,
        times.max_by_key(|at| fields[*at].hint(FieldRole::Time) == Hint::For),
    ))
}

/// A place in the first lines at which a log line may start.
pub(super) struct Prefix {
    pub envelope: Envelope,
    /// Whether the text before it is a collector's, and so holds no field of the request.
    pub is_collectors: bool,
    /// Whether a line surely starts there, even if it is in no known format.
    pub is_record: bool,
}

impl Prefix {
    /// Counts the public networks of the addresses that it has in `lines`.
    pub fn networks(&self, lines: &[&[u8]]) -> usize {
        let prefixes = lines.iter().filter_map(|line| {
            let rest = self.envelope.open(line).ok()?.inner.len();
            line.get(..line.len().checked_sub(rest)?)
        });
        let words = prefixes.flat_map(|it| it.split(|byte| MARKS.contains(byte)));
        let addresses = words.filter(|it| is_address(it)).map(Vec::from);
        SampleField::numbered(0, addresses.collect()).networks()
    }
}

/// The word that holds the byte at this position.
fn word_at(line: &[u8], at: usize) -> &[u8] {
    let start = line[..at].rfind_byteset(MARKS).map_or(0, |mark| mark + 1);
    let rest = &line[start..];
    &rest[..rest.find_byteset(MARKS).unwrap_or(rest.len())]
}

/// Returns the prefixes after which `reads` finds a request, the shortest first.
pub(super) fn prefixes(lines: &[&[u8]], mut reads: impl FnMut(&[u8]) -> bool) -> Vec<Prefix> {
    let requests = Vec::from_iter(lines.iter().copied().filter(|line| mentions_request(line)));
    let mut found = Vec::<Prefix>::new();
    for line in spread(&requests, PREFIX_SEEDS) {
        let is_start = |at: &usize| b" \t|:,;=]\"".contains(&line[at - 1]) && line[*at] != b' ';
        for at in (1..line.len().min(MAX_PREFIX)).filter(is_start) {
            let (before, rest) = line.split_at(at);
            let port = rest.split_once_str(" ").and_then(|(word, _)| integer(word));
            let is_port = port.is_some_and(is_server_port);
            if before.ends_with(b":") && (is_port || is_address(word_at(line, at))) {
                continue;
            }
            let has_sign = matches!(before, [.., sign, b' '] if b":]}|->,".contains(sign));
            let mark = &before[at - 1 - usize::from(has_sign)..];
            let envelope = Envelope::Suffix {
                mark: mark.into(),
                skipped: before.find_iter(mark).count().saturating_sub(1),
            };
            // Loki's labels differ from line to line, so what follows them needs an envelope even
            // if it is in no known format.
            let follows_labels =
                mark == b"} " && before.contains_str("=\"") && mentions_request(rest);
            let is_record = follows_labels
                || rest.starts_with(b"{\"") && (rest.ends_with(b"}") || rest.ends_with(b"}]"));
            if !found.iter().any(|it| it.envelope == envelope)
                && mentions_request(rest)
                && (is_record || reads(without_closers(before, rest)))
            {
                let is_collectors = is_record
                    || mark[0] == b':'
                    || mark == b"=" && !before.contains(&b' ')
                    || time_in(before).is_some();
                found.push(Prefix {
                    envelope,
                    is_collectors,
                    is_record,
                });
            }
            // No other mark can be counted from the start of such lines.
            if follows_labels {
                found.retain(|it| it.is_record);
                break;
            }
        }
    }
    found
}
