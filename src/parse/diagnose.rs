//! Explains why a file fits no format, and which flags would make it fit.

use bstr::ByteSlice;

use super::blanks::trim_line;
use super::columns::ColumnLayout;
use super::fields::FieldValues;
use super::formats::{FieldChoice, FormatSyntax};
use super::keys::KeyHash;
use super::messages::is_error_log_line;
use super::record::RecordSyntax;
use super::role::FieldRole;
use super::template::Template;
use super::values::DurationUnit;
use super::{DetectionError, LogLayout, NoRequest, json};
use crate::input::MAX_LINE;
use crate::util::words;

const KEYS_SHOWN: usize = 30;

/// The first bytes of files that are mistaken for logs, and what to say of each.
const OTHER_FILES: [(&[u8], &str); 6] = [
    (b"7z\xbc\xaf", "it is a 7-Zip archive; unpack it first"),
    (b"Rar!", "it is a RAR archive; unpack it first"),
    (
        b"\x04\x22\x4d\x18",
        "it is packed with LZ4; unpack it first",
    ),
    (
        crate::input::OFFICE_MAGIC,
        "it is an Excel or other Office file; save it as CSV",
    ),
    (
        crate::input::WORKBOOK_MAGIC,
        "it is an Excel or other Office file; save it as CSV",
    ),
    (b"%PDF", "it is a PDF file"),
];

/// Explains why `text`, the start of a file, gave no request. `inferred` has the fields that were
/// found in its lines.
pub(super) fn explain_failure(
    trial: &LogLayout<'_>,
    inferred: Option<&Template>,
    text: &[u8],
) -> DetectionError {
    if let Some((_, why)) = OTHER_FILES
        .iter()
        .find(|(magic, _)| text.starts_with(magic))
    {
        return DetectionError::Other((*why).into());
    }
    let after_header = |number: u64| {
        trial
            .header
            .as_ref()
            .is_none_or(|(header, _)| number > *header)
    };
    let is_content = |line: &[u8]| !line.is_empty() && !line.starts_with(b"#");
    let lines = (1..).zip(text.lines());
    let mut content = lines
        .clone()
        .filter(|(number, line)| after_header(*number) && is_content(trim_line(line)));
    // A server in a container writes its errors and its requests to one stream.
    let has_errors = text.lines().map(trim_line).any(is_error_log_line);
    let is_request = |line: &[u8]| {
        line.contains_str(" HTTP/")
            && !is_error_log_line(line)
            && !line.contains_str(", request: \"")
    };
    let request = content
        .clone()
        .find(|(_, line)| is_request(trim_line(line)));
    let shown = if has_errors { request } else { content.next() };
    let Some((number, first)) = shown else {
        return if has_errors {
            DetectionError::ErrorLog
        } else {
            DetectionError::Empty
        };
    };
    if first.len() > MAX_LINE {
        return DetectionError::Other(format!("line {number} is longer than the limit of 1 MiB"));
    }
    let mut parser = trial.parser();
    let outcome = lines
        .take(number as usize)
        .map(|(number, line)| parser.parse(number, line))
        .last();
    let first = trim_line(first);
    let why = missing_keys(trial, first).unwrap_or_else(|| match (outcome, parser.nearest) {
        (Some(Err(NoRequest::Rejected(_))), Some((format, mismatch))) => {
            let name = if trial.header.is_some() {
                "csv"
            } else {
                &format.name
            };
            let advice = match format.syntax {
                FormatSyntax::Keys(_) => "If a field has another name, give --field ROLE=KEY.",
                _ if trial.formats.settings.format.is_some() => {
                    "Check --log-format against the line."
                }
                _ => {
                    "To read it, give the server's log_format or LogFormat string to --log-format."
                }
            };
            format!(
                "the nearest format is {name}, which {}\n  {advice}",
                mismatch.describe(first)
            )
        }
        _ => "its first lines hold no request".into(),
    });
    let has_numbers = trial
        .formats
        .settings
        .fields
        .iter()
        .any(FieldChoice::is_numbered);
    let why = match has_numbers {
        true => "its lines do not fit the roles that --field gives their fields".into(),
        false => why,
    };
    let lack = inferred
        .and_then(missing_role)
        .map(|it| format!("no field in its lines looks like {it}\n  Also, "));
    DetectionError::Other(format!(
        "{}{why}\n  `botlog formats` with this file shows the fields that were found in it.\n  first line: {}",
        lack.unwrap_or_default(),
        words::excerpt(first)
    ))
}

/// Returns what a template lacks, if that is only one of the things that a log needs.
fn missing_role(template: &Template) -> Option<&'static str> {
    let has = |role| {
        template
            .fields
            .iter()
            .any(|field| field.role() == Some(role))
    };
    match (
        has(FieldRole::Time),
        template.has_target(),
        has(FieldRole::Status),
    ) {
        (false, true, true) => Some(FieldRole::Time.description()),
        (true, false, true) => Some(FieldRole::Url.description()),
        (true, true, false) => Some(FieldRole::Status.description()),
        (true, true, true) if !has(FieldRole::Client) && !has(FieldRole::Agent) => {
            Some("a client address or a user agent")
        }
        _ => None,
    }
}

/// If a line is a JSON record or a header row without the keys that a request needs, says which to
/// name with `--field`.
fn missing_keys(trial: &LogLayout<'_>, line: &[u8]) -> Option<String> {
    let (mut record, mut names) = (Vec::new(), Vec::new());
    let walked = json::walk(line, &mut |leaf| {
        record.push((leaf.key, leaf.raw));
        names.push(words::excerpt(leaf.name));
    });
    names.dedup();
    let (kind, fields) = if walked.is_ok() {
        let mut fields = FieldValues::new(DurationUnit::Seconds);
        (RecordSyntax::Json.read(line, trial.formats.for_record(&record)?.1, &mut fields)).ok()?;
        ("JSON", fields)
    } else {
        let columns =
            ColumnLayout::of_header(line, trial.formats).filter(|_| trial.header.is_none())?;
        let is_name =
            |name: &Vec<u8>| name.len() < 50 && !name.first().is_some_and(u8::is_ascii_digit);
        names = columns
            .names
            .iter()
            .map(|name| is_name(name).then(|| words::excerpt(name)))
            .collect::<Option<_>>()?;
        ("CSV", columns.empty_record())
    };
    let (lacks, flags) = match (fields.has_time(), fields.is_request()) {
        (true, true) => return None,
        (false, true) => ("the time", "--field time=KEY"),
        (true, false) => ("the URL and status", "--field url=KEY --field status=KEY"),
        (false, false) => (
            "the time, URL and status",
            "--field time=KEY --field url=KEY --field status=KEY",
        ),
    };
    Some(format!(
        "it is {kind}, but no key is known to hold {lacks}\n  Give {flags}, and likewise client and agent. Its keys are {}.",
        words::list(&names, KEYS_SHOWN)
    ))
}

/// Returns a note if `--field` has named a response time, and no request in `text` has one. The scan
/// tells of the other values that are missing.
pub(super) fn unread_duration(layout: &LogLayout<'_>, text: &[u8]) -> Option<String> {
    let mut choices = layout.formats.settings.fields.iter();
    let choice = choices.find(|it| it.binding.role == FieldRole::Duration && !it.denies_role())?;
    let mut parser = layout.parser();
    let mut requests = (1..)
        .zip(text.lines())
        .filter_map(|(number, line)| parser.parse(number, line).ok())
        .peekable();
    requests.peek()?;
    requests.all(|it| it.duration.is_none()).then(|| {
        format!(
            "--field {}={} gives a log's first requests no response time. `botlog formats` with the same logs shows its fields.",
            choice.binding.name(),
            words::excerpt(choice.key.as_bytes())
        )
    })
}

/// Returns a note for each key given with `--field` that the first records do not have.
pub(super) fn unused_fields(
    trial: &LogLayout<'_>,
    columns: Option<&ColumnLayout<'_>>,
    text: &[u8],
) -> Vec<String> {
    let choices = &trial.formats.settings.fields;
    let mut keys: Vec<_> = columns
        .iter()
        .flat_map(|columns| &columns.names)
        .map(KeyHash::of)
        .collect();
    for line in text.lines().take(if choices.is_empty() { 0 } else { 200 }) {
        // Even a broken line shows the keys before its fault.
        let syntax = trial.inference.labels.unwrap_or(RecordSyntax::Json);
        let _ = syntax.walk(trim_line(line), &mut |leaf| {
            keys.extend([leaf.key, KeyHash::of(leaf.name)])
        });
    }
    let unused = choices
        .iter()
        .filter(|choice| {
            !choice.denies_role() && !choice.is_numbered() && trial.inference.envelopes.is_empty()
        })
        .filter(|choice| !keys.is_empty() && !keys.contains(&KeyHash::of(&choice.key)));
    unused
        .map(|choice| {
            format!(
                "--field names the key {}, which a log's first records do not have.",
                choice.key
            )
        })
        .collect()
}
