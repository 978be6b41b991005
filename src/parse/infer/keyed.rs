//! Records with keys and rows under a header. Known names give the roles, and values decide where
//! a name is unknown, misleading or used twice.

use indexmap::IndexMap;

use super::look::{Look, mentions_request};
use super::names::Hint;
use super::sample::{SampleField, quantile};
use super::{Doubt, roles};
use crate::parse::columns::{self, ColumnLayout};
use crate::parse::copied_text;
use crate::parse::envelope::listed_byte;
use crate::parse::formats::FieldChoice;
use crate::parse::keys::{KeyHash, KeyMap, NESTED};
use crate::parse::record::{RecordField, RecordSyntax};
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{DurationUnit, is_address};
use crate::parse::{datetime, restore};

/// Keys past this many are ids or the like, and get no role.
const MAX_KEYS: usize = 300;
/// Nine in ten answers take no longer than this.
const MAX_USUAL_SECONDS: f64 = 2.0;

/// Keys that show a collector's record, whose `host` is the machine that sent it.
const COLLECTORS_KEYS: [&str; 6] = [
    "@version",
    "_time",
    "sourcetype",
    "source_type",
    "input.type",
    "short_message",
];

/// The fields of a sample of records.
pub(super) struct KeyedSample {
    pub fields: Vec<SampleField>,
    /// One for each field.
    pub keys: Vec<FieldKey>,
}

pub(super) struct FieldKey {
    /// Of the whole key, with its parents.
    pub hash: KeyHash,
    last_part: Vec<u8>,
    is_nested: bool,
}

impl KeyedSample {
    /// Records that hold no URL are left out, since a program may log other things too.
    pub fn of_records(syntax: RecordSyntax, lines: &[&[u8]]) -> Self {
        let (mut columns, mut records) = (IndexMap::<String, (_, Vec<Vec<u8>>)>::new(), 0);
        for line in lines {
            let Some(record) = syntax.named_fields(line) else {
                continue;
            };
            let lists = record.chunk_by(|a, b| a.0 == b.0);
            let record = Vec::from_iter(lists.map(|items| (&items[0], value_of(items))));
            let shows_request =
                |value: &[u8]| Look::of(value).is_target() || mentions_request(value);
            if !mentions_request(line) && !record.iter().any(|it| shows_request(&it.1)) {
                continue;
            }
            for ((name, field), value) in record {
                if columns.len() < MAX_KEYS || columns.contains_key(name) {
                    let key = FieldKey {
                        hash: field.key,
                        last_part: field.name.to_vec(),
                        is_nested: field.nested,
                    };
                    let (_, values) = columns.entry(name.clone()).or_insert((key, Vec::new()));
                    if values.len() <= records {
                        values.resize(records, Vec::new());
                        values.push(value);
                    }
                }
            }
            records += 1;
        }
        let column = |(name, (key, mut values)): (String, (_, Vec<_>))| {
            values.resize(records, Vec::new());
            (SampleField::keyed(name, values), key)
        };
        let (fields, keys) = columns.into_iter().map(column).unzip();
        Self { fields, keys }
    }

    /// Gives the fields the roles of their keys.
    pub fn bind(&mut self, keys: &KeyMap) {
        for (field, key) in self.fields.iter_mut().zip(&self.keys) {
            let binding = keys
                .find(key.hash, key.is_nested.then_some(&key.last_part))
                .0;
            field.binding = binding.filter(|_| !keys.passes_over(key.hash, &key.last_part));
        }
    }

    /// Returns `keys` with the roles that the fields have now.
    pub fn amend(&self, keys: &KeyMap) -> KeyMap {
        let mut amended = keys.clone();
        let all = || self.fields.iter().zip(&self.keys);
        for (field, key) in all() {
            let twin_has_role =
                all().any(|(twin, it)| it.hash == key.hash && twin.binding.is_some());
            match field.binding {
                None if twin_has_role => {
                    amended.passed_over.push((key.hash, key.last_part.clone()))
                }
                binding => amended.rules.entry(key.hash).or_default().binding = binding,
            }
        }
        amended
    }
}

/// Returns a key's first item, or the log line that its items are the bytes of.
fn value_of(items: &[(String, RecordField<'_>)]) -> Vec<u8> {
    let bytes = Option::<Vec<u8>>::from_iter(items.iter().map(|it| listed_byte(it.1.raw)));
    let value = bytes
        .filter(|it| mentions_request(it))
        .map_or_else(|| items[0].1.text(), Into::into);
    copied_text::original(value).into_owned()
}

/// Returns the columns of rows, with these names or else with numbers.
pub(super) fn table_fields(
    names: Option<&[Vec<u8>]>,
    delimiter: u8,
    rows: &[&[u8]],
) -> Vec<SampleField> {
    let cells = |row| Vec::from_iter(columns::cells(row, delimiter).take(MAX_KEYS).map(|it| it.0));
    let rows = Vec::from_iter(rows.iter().copied().map(cells));
    let count = names.map_or(rows.iter().map(Vec::len).max().unwrap_or(0), <[_]>::len);
    let field = |at: usize| {
        let values = rows.iter().map(|row| {
            row.get(at)
                .map(|it| without_grouping(it))
                .unwrap_or_default()
        });
        match names {
            Some(names) => {
                SampleField::keyed(String::from_utf8_lossy(&names[at]).into(), values.collect())
            }
            None => SampleField::numbered(at, values.collect()),
        }
    };
    (0..count.min(MAX_KEYS)).map(field).collect()
}

/// Returns a whole number that a spreadsheet has saved as `1,234` or `1234.0` in its plain form,
/// and any other cell as it is. `1.234` may as well be seconds.
fn without_grouping(cell: &[u8]) -> Vec<u8> {
    let is_formatted =
        matches!(cell, [b'1'..=b'9', ..]) && (cell.ends_with(b".0") || !cell.contains(&b'.'));
    // An anonymised address ends in `.0` too.
    match restore::size(cell).filter(|_| is_formatted && !is_address(cell)) {
        Some(number) => number.to_string().into(),
        None => cell.into(),
    }
}

/// Returns the fields under a header, with the roles that it gives them.
pub(super) fn header_fields(header: &ColumnLayout<'_>, rows: &[&[u8]]) -> Vec<SampleField> {
    let blank = if rows.iter().any(|row| row.contains(&b'\t')) {
        b'\t'
    } else {
        b' '
    };
    let mut fields = table_fields(Some(&header.names), header.delimiter.unwrap_or(blank), rows);
    bind_columns(&mut fields, header);
    fields
}

/// Gives the fields the roles that a header gives their columns.
pub(super) fn bind_columns(fields: &mut [SampleField], header: &ColumnLayout<'_>) {
    (fields.iter_mut().zip(header.bindings())).for_each(|(field, binding)| field.binding = binding);
}

/// Corrects and completes the roles that names have given. Returns the doubts, or `None` if
/// there are none and nothing has changed.
pub(super) fn refine(fields: &mut [SampleField], choices: &[FieldChoice]) -> Option<Vec<Doubt>> {
    let named = Vec::from_iter(fields.iter().map(|field| field.binding));
    let doubted = Vec::from_iter((0..fields.len()).filter(|at| is_doubted(fields, *at, choices)));
    doubted.iter().for_each(|at| fields[*at].binding = None);
    let doubts = roles::assign(fields, choices);
    let is_shipped = fields
        .iter()
        .any(|field| COLLECTORS_KEYS.contains(&&*field.key));
    let held = Vec::from_iter(
        fields
            .iter()
            .filter(|it| it.presence() > 0.0)
            .filter_map(SampleField::role),
    );
    for (at, binding) in doubted.into_iter().filter_map(|at| Some((at, named[at]?))) {
        let (field, role) = (&mut fields[at], binding.role);
        let is_alike = |it: &FieldRole| {
            *it == role || [it, &role].iter().all(|it| FieldRole::TARGETS.contains(it))
        };
        // An odd value is better than none, unless it would be a wrong figure or reject the line.
        let may_stay = match role {
            FieldRole::Bytes | FieldRole::Duration | FieldRole::Status => false,
            FieldRole::Host => field.hint(role) != Hint::Against && !is_shipped,
            _ => true,
        };
        if field.binding.is_none() && may_stay && !held.iter().any(is_alike) {
            field.binding = Some(binding);
        }
    }
    let meaning = |binding: Option<RoleBinding>| binding.map(|it| (it.role, it.unit));
    let has_changed = fields
        .iter()
        .zip(named)
        .any(|(field, named)| meaning(field.binding) != meaning(named));
    (has_changed || !doubts.is_empty()).then_some(doubts)
}

/// Whether the role that a field's name gives it has to be decided again.
fn is_doubted(fields: &[SampleField], at: usize, choices: &[FieldChoice]) -> bool {
    let field = &fields[at];
    let Some(binding) = field.binding.filter(|_| field.presence() > 0.0) else {
        return false;
    };
    let others = || {
        (0..fields.len())
            .filter(|it| *it != at)
            .map(|it| &fields[it])
    };
    let differs =
        |other: &SampleField| other.presence() > 0.0 && !other.agrees(1.0, field, |a, b| a == b);
    let has_twin = others().any(|other| other.binding == Some(binding) && differs(other));
    if binding.rank == 0 {
        return has_twin && !choices.iter().any(|choice| choice.key == field.key);
    }
    let is_collectors_time = binding.role == FieldRole::Time
        && !roles::is_servers_time(field)
        && others().any(|other| {
            let is_own = roles::is_time(other) && other.hint(FieldRole::Time) == Hint::For;
            roles::is_servers_time(other) && roles::are_apart(other, field)
                || is_own && field.key.starts_with('@') && roles::are_apart(other, field)
        });
    let is_proxy = binding.role == FieldRole::Client
        && field.networks() == 0
        && others().any(|it| it.role() == Some(FieldRole::Client) && it.networks() > 0);
    let is_ruled_out = binding.rank >= NESTED && field.hint(binding.role) == Hint::Against;
    // nginx's `request_time` is in seconds, but sites give the name to Apache's microseconds too.
    let has_other_unit = binding.unit == Some(DurationUnit::Seconds)
        && field.words.unit().is_none()
        && field.share(|look| look == Look::Integer) == 1.0
        && quantile(field.numbers().flatten(), 0.9) > Some(MAX_USUAL_SECONDS);
    let adds_up = matches!(binding.role, FieldRole::Duration | FieldRole::Forwarded);
    has_twin && !(adds_up && binding.rank < NESTED)
        || is_collectors_time
        || is_proxy
        || is_ruled_out
        || has_other_unit
        || !fits(field, binding.role)
}

/// Whether a field's values could have a role.
fn fits(field: &SampleField, role: FieldRole) -> bool {
    let share = match role {
        FieldRole::Time => field.share_where(|it| datetime::beside_date(it).is_some()),
        FieldRole::Status => field.share_where(|it| restore::status(it).is_some()),
        FieldRole::Bytes => field.share_where(|it| restore::size(it).is_some()),
        FieldRole::Client => field.share(|look| look.is_address() || look == Look::Host),
        FieldRole::Host => field.share(|look| look == Look::Host),
        FieldRole::Agent => field.share(|look| look == Look::Agent),
        FieldRole::Duration => return !roles::is_time(field),
        FieldRole::Url | FieldRole::Path | FieldRole::Request if roles::is_server_file(field) => {
            0.0
        }
        FieldRole::Url | FieldRole::Path | FieldRole::Request => field.share(Look::is_target),
        _ => 1.0,
    };
    share >= 0.3
}
