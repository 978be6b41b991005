//! Fits the findings into some lines: the first in full, later ones by title, and then a count.

use unicode_width::UnicodeWidthStr;

use crate::render::period::when;
use crate::render::text::{self, FINDING_INDENT, TextLayout};
use crate::report::{Finding, Report, Severity};
use crate::util::words::{count, inert, list, number};

/// So many findings are shown in full before any further title is.
const LEAST_IN_FULL: usize = 3;
const TITLE_LINES: usize = 3;
const EVIDENCE_LINES: usize = 6;
const PASTE_LINES: usize = 6;
const COMMAND_LINES: usize = 3;
/// For the sentence that says what was left out.
const CLOSING_LINES: usize = 2;

/// A finding's title with its period, and the lines that may follow those.
struct Entry {
    heading: String,
    details: String,
}

pub(super) fn fit(report: &Report, room: usize, page: TextLayout) -> String {
    let findings = report.open_findings();
    let entry = |(number, finding): (usize, &Finding)| {
        let title = text::finding_title(finding);
        let label = text::finding_label(number, finding, page);
        Entry {
            heading: page.clip(&title, &label, FINDING_INDENT, TITLE_LINES)
                + &text::finding_period(when(finding, report).as_deref(), page),
            details: details(finding, page),
        }
    };
    let entries = Vec::from_iter((1..).zip(findings).take(room).map(entry));
    let height = |it: &Entry| (page.height(&it.heading), page.height(&it.details));
    let heights = Vec::from_iter(entries.iter().map(height));
    let (in_full, listed) = share_out(&heights, room.saturating_sub(CLOSING_LINES));

    let mut text = String::new();
    for (index, entry) in entries[..listed].iter().enumerate() {
        text += &entry.heading;
        text.extend((index < in_full).then_some(entry.details.as_str()));
    }
    if in_full < findings.len() {
        text += &page.clip(&closing(findings, listed), " ", " ", CLOSING_LINES);
    }
    text
}

/// Returns how many findings are shown in full, and how many at all. `heights` has the lines of
/// each one's heading and details.
fn share_out(heights: &[(usize, usize)], room: usize) -> (usize, usize) {
    let lines = |in_full: usize, listed: usize| {
        let headings = heights[..listed].iter().map(|it| it.0);
        let details = heights[..in_full].iter().map(|it| it.1);
        headings.chain(details).sum::<usize>()
    };
    let all = heights.len();
    let fits = |&in_full: &usize| match in_full {
        _ if lines(in_full, all) <= room => true,
        1 => lines(1, all.min(LEAST_IN_FULL)) <= room,
        // A third of the room is kept for titles.
        ..=LEAST_IN_FULL => 3 * lines(in_full, in_full) <= 2 * room,
        _ => false,
    };
    let in_full = (1..=all).take_while(fits).count();
    let more = (in_full + 1..=all).take_while(|listed| lines(in_full, *listed) <= room);
    (in_full, in_full + more.count())
}

fn details(finding: &Finding, page: TextLayout) -> String {
    let indent = FINDING_INDENT;
    let (advice, paste) = finding.fix_parts();
    // The advice is never cut, since its end may be a warning about the lines to paste.
    let evidence = page.clip(&finding.evidence, indent, indent, EVIDENCE_LINES);
    let mut text = evidence + &page.wrap(advice, indent, indent);
    // Some lines without the others, or a broken line, would do something else when pasted.
    let fits = |line: &&str| inert(line).width() <= page.width;
    if paste.len() <= PASTE_LINES && paste.iter().all(fits) {
        text.extend(paste.iter().map(|line| page.pasted_line(line)));
    } else {
        let lines = count(paste.len() as u64, "line");
        text += &page.pasted_line(&format!("({lines} to paste: --only findings)"));
    }
    let command = finding.command.as_ref();
    let command = command.map(|command| page.dim_command(command, indent));
    text.extend(command.filter(|it| page.height(it) <= COMMAND_LINES));
    text
}

fn closing(findings: &[Finding], listed: usize) -> String {
    let (all, unlisted) = (number(findings.len() as u64), &findings[listed..]);
    if unlisted.is_empty() {
        return format!("--only findings gives all {all} in full.");
    }
    let of_severity = |severity: Severity| {
        let found = unlisted.iter().filter(|it| it.severity == severity).count();
        (found > 0).then(|| format!("{} {severity}", number(found as u64)))
    };
    let severities = [Severity::High, Severity::Medium, Severity::Low];
    let counts = Vec::from_iter(severities.into_iter().filter_map(of_severity));
    let (more, counts) = (number(unlisted.len() as u64), list(&counts, 3));
    format!("… and {more} more ({counts}). --only findings gives all {all} in full.")
}
