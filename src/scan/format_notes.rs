//! What a reader should know about how the logs' fields were read.

use indexmap::IndexMap;

use super::summary::LineSet;
use super::{FileSummary, LineCounts, SourceNotes};
use crate::parse::CHECK_INTERVAL;
use crate::util::words;
use FormatNote::{Remark, Warning};

/// A value that a file's requests may lack.
struct MissingValue {
    role: &'static str,
    /// What is missing, and what follows from that.
    what: &'static str,
    /// Returns how many requests lack it, and how many should have it.
    count: fn(&FileSummary) -> (u64, u64),
    /// Returns the lines whose lack of it may mean another layout. An empty user agent or size
    /// does not: clients and answers do without them.
    suspects: fn(&LineCounts) -> LineSet,
    /// Returns the last line that has it, if lines that lack it need not be suspects.
    last_line: fn(&LineCounts) -> Option<u64>,
}

const MISSING_VALUES: [MissingValue; 4] = [
    MissingValue {
        role: "agent",
        what: "no user agent, so no bot among them can be named",
        count: |file| {
            let all = file.lines.all_requests();
            (all - file.lines.with_agent, all)
        },
        suspects: |lines| lines.without_agent_field,
        last_line: |lines| Some(lines.last_with_agent),
    },
    MissingValue {
        role: "client",
        what: "no client address, so no bot among them can be verified",
        count: |file| (file.lines.without_client.count, file.lines.all_requests()),
        suspects: |lines| lines.without_client,
        last_line: |_| None,
    },
    MissingValue {
        role: "status",
        what: "no status, so their errors cannot be counted",
        count: |file| (file.lines.without_status.count, file.lines.all_requests()),
        suspects: |lines| lines.without_status,
        last_line: |_| None,
    },
    MissingValue {
        role: "bytes",
        what: "no response size, so their bytes count as 0",
        count: |file| match file.certainty.is_sites_own && file.lines.last_with_size == 0 {
            true => (file.lines.all_requests(), file.lines.all_requests()),
            false => (file.lines.without_size, file.lines.with_body),
        },
        suspects: |lines| lines.without_size_field,
        last_line: |lines| Some(lines.last_with_size),
    },
];

/// Fewer odd lines than this are broken ones.
const MIN_ODD_LINES: u64 = 5;
/// Odd lines are worth a note from this many, or from one request in `ONE_IN`.
const MANY_ODD_LINES: u64 = 1000;
const ONE_IN: u64 = 50;
/// This many lines at the end of a file, all odd in the same way, may have another layout.
const MIN_CHANGED_LINES: u64 = 200;
const CHANGE_ADVICE: &str = "If the layout changes there, read each part by itself.";

fn are_many(odd_lines: u64, lines: &LineCounts) -> bool {
    odd_lines >= (lines.all_requests() / ONE_IN).clamp(MIN_ODD_LINES, MANY_ODD_LINES)
}

/// A sentence that follows "In FILE,".
#[derive(PartialEq, Eq, Hash)]
enum FormatNote {
    /// The user can mend it.
    Warning(String),
    Remark(String),
}

impl MissingValue {
    fn note(&self, file: &FileSummary, files: &[FileSummary]) -> Option<FormatNote> {
        let Self { role, what, .. } = self;
        let ((missing, all), suspects) = ((self.count)(file), (self.suspects)(&file.lines));
        let is_own = file.certainty.is_sites_own;
        if missing == 0 {
            None
        } else if missing == all && is_own && !file.certainty.denied_roles.contains(role) {
            let advice = format!(
                "If a field has it, give --field {role}=FIELD; `botlog formats` with the same logs shows them."
            );
            Some(Warning(format!("the requests have {what}. {advice}")))
        } else if missing == all {
            Some(Remark(format!("the requests have {what}.")))
        } else if are_many(suspects.count, &file.lines) && !file.certainty.omits_empty_fields {
            let LineSet { count, first, last } = suspects;
            let requests = words::count(count, "request");
            let text = format!("{requests} in lines {first} to {last} have {what}.");
            Some(match is_own && suspects.is_one_stretch() {
                true => Warning(format!("{text} {CHANGE_ADVICE}")),
                false => Remark(text),
            })
        } else if let Some(last) = (self.last_line)(&file.lines)
            && is_own
            && are_many(missing, &file.lines)
            && file.lines.last_line - last >= MIN_CHANGED_LINES
            && !self.returns_after(file, files)
        {
            Some(Warning(format!(
                "the requests after line {last} have {what}. {CHANGE_ADVICE}"
            )))
        } else {
            (2 * missing > all).then(|| Remark(format!("most requests have {what}.")))
        }
    }

    /// Whether a later log has the value in the same field. A day may well end in a flood without it.
    fn returns_after(&self, file: &FileSummary, files: &[FileSummary]) -> bool {
        files.iter().any(|later| {
            later.lines.span.last > file.lines.span.last
                && later.lines.span.first > file.lines.span.first
                && (&later.site, &later.format) == (&file.site, &file.format)
                && later.certainty.inferred_roles == file.certainty.inferred_roles
                && (self.last_line)(&later.lines) > Some(0)
        })
    }
}

/// Files with the same note share it.
pub(crate) fn format_notes(files: &[FileSummary]) -> SourceNotes {
    let mut shared = IndexMap::<FormatNote, Vec<&str>>::new();
    for file in files {
        let mut add = |note| shared.entry(note).or_default().push(&file.name);
        if file.certainty.is_inferred {
            add(Remark("the layout was worked out from the lines. `botlog formats` with the same logs shows how it was read.".into()));
        }
        let doubts = file.certainty.doubts.iter().cloned();
        let change = changed_layout(&file.lines).or_else(|| gained_field(file));
        let warnings = doubts.chain(change).map(Warning);
        let missing = MISSING_VALUES.iter().filter_map(|it| it.note(file, files));
        warnings.chain(missing).for_each(add);
    }
    let mut notes = SourceNotes::default();
    for (note, names) in shared {
        let (list, text) = match note {
            Warning(text) => (&mut notes.warnings, text),
            Remark(text) => (&mut notes.on_formats, text),
        };
        list.push(format!("In {}, {text}", words::list(&names, 2)));
    }
    notes.warnings.extend(twice_logged(files));
    notes
}

/// Clients send odd headers too, so a few misplaced values say nothing.
fn changed_layout(lines: &LineCounts) -> Option<String> {
    let LineSet { count, first, .. } = lines.misplaced;
    let estimate = count * CHECK_INTERVAL;
    (count >= 3 && estimate >= lines.all_requests() / ONE_IN).then(|| format!(
        "about {} have values that look out of place, as line {first} has. If the layout changes in the file, read each part by itself.",
        words::count(estimate, "line"),
    ))
}

/// Some URLs and headers hold the separator, but not those of every request from some line on.
fn gained_field(file: &FileSummary) -> Option<String> {
    let (all, last) = (file.lines.with_extra_separator, file.lines.last_fitting);
    let at_end = all.min(file.lines.last_line - last);
    let were_rare = 2 * (all - at_end) < last;
    (file.certainty.is_inferred && at_end >= MIN_CHANGED_LINES && were_rare).then(|| format!(
        "the lines after line {last} have more fields than the earlier ones, so values may be out of place. {CHANGE_ADVICE}"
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
