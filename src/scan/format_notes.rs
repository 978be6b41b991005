//! What a reader should know about how the logs' fields were read.

use indexmap::IndexMap;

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
}

const MISSING_VALUES: [MissingValue; 4] = [
    MissingValue {
        role: "agent",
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
        what: "no client address, so no bot among them can be verified",
        count: |file| (file.lines.without_client, file.lines.all_requests()),
    },
    MissingValue {
        role: "status",
        what: "no status, so their errors cannot be counted",
        count: |file| (file.lines.without_status, file.lines.all_requests()),
    },
    MissingValue {
        role: "bytes",
        what: "no response size, so their bytes count as 0",
        count: |file| match file.certainty.is_sites_own && !file.lines.has_sizes {
            true => (file.lines.all_requests(), file.lines.all_requests()),
            false => (file.lines.without_size, file.lines.with_body),
        },
    },
];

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
        for value in &MISSING_VALUES {
            let (missing, all) = (value.count)(file);
            if 2 * missing > all {
                let share = if missing == all { "the" } else { "most" };
                let advice = format!(
                    " If a field has it, give --field {}=FIELD; `botlog formats` with the file shows them.",
                    value.role
                );
                let can_mend = file.certainty.is_sites_own;
                add(
                    format!(
                        "{share} requests have {}.{}",
                        value.what,
                        if can_mend { &advice } else { "" }
                    ),
                    can_mend,
                );
            }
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
