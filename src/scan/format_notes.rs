//! What a reader should know about how the logs' fields were read.

use indexmap::IndexMap;

use super::summary::LastLines;
use super::{FileSummary, LineCounts, SourceNotes};
use crate::parse::CHECK_INTERVAL;
use crate::util::words;

/// A value that most of a file's requests may lack.
struct MissingValue {
    role: &'static str,
    /// What is missing, and what follows from that.
    what: &'static str,
    /// Returns how many requests lack it, and how many should have it.
    count: fn(&FileSummary) -> (u64, u64),
    last_line: fn(&LastLines) -> u64,
}

const MISSING_VALUES: [MissingValue; 4] = [
    MissingValue {
        role: "agent",
        last_line: |last| last.agent,
        what: "no user agent, so no bot among them can be named",
        count: |file| {
            (
                file.lines.all_requests() - file.lines.with_agent,
                file.lines.all_requests(),
            )
        },
    },
    MissingValue {
        role: "client",
        last_line: |last| last.client,
        what: "no client address, so no bot among them can be verified",
        count: |file| (file.lines.without_client, file.lines.all_requests()),
    },
    MissingValue {
        role: "status",
        last_line: |last| last.status,
        what: "no status, so their errors cannot be counted",
        count: |file| (file.lines.without_status, file.lines.all_requests()),
    },
    MissingValue {
        role: "bytes",
        last_line: |last| last.size,
        what: "no response size, so their bytes count as 0",
        count: |file| match file.certainty.is_sites_own && file.lines.last_with.size == 0 {
            true => (file.lines.all_requests(), file.lines.all_requests()),
            false => (file.lines.without_size, file.lines.with_body),
        },
    },
];

/// This many lines at the end of a file, all without a value, may have another layout.
const MIN_CHANGED_LINES: u64 = 200;

impl MissingValue {
    /// Returns a sentence that follows "In FILE,", and whether the user can mend the lack.
    fn note(&self, file: &FileSummary) -> Option<(String, bool)> {
        let Self { role, what, .. } = self;
        let ((missing, all), last) = ((self.count)(file), (self.last_line)(&file.lines.last_with));
        let is_own = file.certainty.is_sites_own;
        let has_stopped = file.lines.last_line - last >= MIN_CHANGED_LINES && missing > all / 50;
        Some(match last {
            1.. if is_own && has_stopped => (
                format!(
                    "the requests after line {last} have {what}. If the layout changes there, read each part by itself."
                ),
                true,
            ),
            _ if 2 * missing <= all => return None,
            0 if is_own => (
                format!(
                    "the requests have {what}. If a field has it, give --field {role}=FIELD; `botlog formats` with the file shows them."
                ),
                true,
            ),
            _ if missing == all => (format!("the requests have {what}."), false),
            _ => (format!("most requests have {what}."), false),
        })
    }
}

/// What the user can mend is a warning, and the rest a remark. Files with the same note share it.
pub(crate) fn format_notes(files: &[FileSummary]) -> SourceNotes {
    let mut shared = IndexMap::<(String, bool), Vec<&str>>::new();
    for file in files {
        let mut add = |text: String, is_warning| {
            shared
                .entry((text, is_warning))
                .or_default()
                .push(&file.name)
        };
        if file.certainty.is_inferred {
            add("the layout was worked out from the lines. `botlog formats` with the file shows how it was read.".into(), false);
        }
        file.certainty
            .doubts
            .iter()
            .for_each(|doubt| add(doubt.clone(), true));
        if let Some(change) = changed_layout(&file.lines) {
            add(change, true);
        }
        for (text, is_warning) in MISSING_VALUES.iter().filter_map(|it| it.note(file)) {
            add(text, is_warning);
        }
    }
    let mut notes = SourceNotes::default();
    for ((text, is_warning), names) in shared {
        let list = if is_warning {
            &mut notes.warnings
        } else {
            &mut notes.on_formats
        };
        list.push(format!("In {}, {text}", words::list(&names, 2)));
    }
    notes.warnings.extend(twice_logged(files));
    notes
}

/// Clients send odd headers too, so a few misplaced values say nothing.
fn changed_layout(lines: &LineCounts) -> Option<String> {
    let estimate = lines.misplaced * CHECK_INTERVAL;
    let is_many = lines.misplaced >= 3 && estimate >= lines.all_requests() / 50;
    Some(format!(
        "about {} have values that look out of place, as line {} has. If the layout changes in the file, read each part by itself.",
        words::count(estimate, "line"),
        lines.first_misplaced.filter(|_| is_many)?
    ))
}

/// A folder's second log is skipped, but `logs/*` names it.
fn twice_logged(files: &[FileSummary]) -> Option<String> {
    let (inferred, known): (Vec<_>, Vec<_>) =
        files.iter().partition(|it| it.certainty.needs_inference);
    inferred.iter().find_map(|file| {
        let is_beside = |other: &&&FileSummary| other.site == file.site && other.lines.span.meets(file.lines.span);
        Some(format!(
            "{} and {} cover the same time in two formats. If a host has logged each request in both, they count twice.",
            known.iter().find(is_beside)?.name,
            file.name
        ))
    })
}
