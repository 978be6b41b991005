//! The Traps section.

use foldhash::HashMap;

use super::document::{ContentBlock, Document, MAX_BRIEF_PASTE_LINES};
use crate::report::{Finding, Report, Section};
use crate::util::words::{count, list, percent, shorten, size};

pub(super) fn traps<'a>(report: &'a Report, document: &mut Document<'a>) {
    let Some(traps) = report.traps.as_ref().filter(|_| !report.bots.is_empty()) else {
        return;
    };
    let is_html = document.is_html();
    let section = document.section("Traps");
    section.about = "Endless or duplicate URLs, on which crawlers spend requests that real pages could have had.";
    if traps.is_empty() {
        section.paragraph("None found.");
    }
    let findings = HashMap::from_iter(report.findings.iter().map(|it| (&it.id, it)));
    for trap in traps {
        let cost = format!(
            "{}, {}, {}",
            count(trap.urls, "URL"),
            count(trap.hits, "hit"),
            size(trap.bytes)
        );
        let finding = findings.get(&trap.id).copied();
        match finding.filter(|_| is_html) {
            Some(finding) => section.subheading(&finding.title),
            None => section.subheading(format!("{}: {} ({cost})", trap.id, trap.pattern)),
        }
        let bots: Vec<_> = trap
            .bots
            .iter()
            .map(|bot| format!("{} {}", bot.name, percent(bot.hits, bot.host_hits)))
            .collect();
        let mut items = vec![format!("Share of each crawler's hits: {}", list(&bots, 4))];
        if is_html && finding.is_some() {
            items.insert(0, format!("Cost of {}: {cost}", trap.pattern));
        }
        // The HTML page shortens a URL itself, after it has looked for secrets in it.
        let width = if is_html { usize::MAX } else { 96 };
        let examples = trap.examples.iter().take(3);
        items.extend(examples.map(|url| shorten(url, width).into_owned()));
        section.blocks.push(ContentBlock::List(items));
        // Text shows the fix with the finding, so it is repeated here only if it was left out there.
        let in_full = is_html || !report.settings.shows(Section::Findings);
        let Some((advice, paste)) = finding.map(Finding::fix_parts) else {
            continue;
        };
        if in_full {
            section.paragraph(advice);
        }
        if !paste.is_empty() && (paste.len() > MAX_BRIEF_PASTE_LINES || in_full) {
            section.blocks.push(ContentBlock::Code(paste));
        }
    }
}
