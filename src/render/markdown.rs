//! A document as GitHub-flavoured Markdown, for a ticket or a chat.
//!
//! Backslashes do not stop mentions, issue references or automatic links, so every word that could
//! be taken for markup is put in a code span.

use super::document::{
    ColumnKind, ContentBlock, DatedFinding, DisplayTable, Document, MAX_BRIEF_PASTE_LINES,
};
use super::overview::SUMMARY_TITLE;
use super::prose;
use crate::util::words::inert;

pub(super) fn document(document: &Document<'_>) -> String {
    let mut parts = vec![
        format!("# {}", inline(&document.title)),
        line(&document.headline.join(" · ")),
    ];
    parts.extend(document.note.iter().map(|words| line(words)));
    if !document.summary.is_empty() {
        parts.extend([
            format!("## {SUMMARY_TITLE}"),
            line(&document.summary.join(" ")),
        ]);
    }
    for section in &document.sections {
        parts.push(format!("## {}", section.title));
        for block in &section.blocks {
            match block {
                ContentBlock::Subheading(words) => parts.push(format!("### {}", inline(words))),
                ContentBlock::Caption(words) => parts.push(format!("**{words}**")),
                ContentBlock::Paragraph(words) => parts.push(line(words)),
                ContentBlock::List(items) | ContentBlock::Notes(items) => {
                    let items = items.iter().map(|item| format!("- {}", line(item)));
                    parts.push(Vec::from_iter(items).join("\n"));
                }
                ContentBlock::Table(rows) => parts.extend(table(rows)),
                ContentBlock::Code(lines) => parts.push(fenced(lines)),
                ContentBlock::Command(command) => parts.push(fenced(&[command])),
                ContentBlock::Findings {
                    first,
                    findings,
                    brief,
                } => {
                    for (number, found) in (*first..).zip(findings) {
                        parts.extend(finding(number, found, *brief));
                    }
                }
                ContentBlock::Columns(_) | ContentBlock::Bars(_) | ContentBlock::Heat(_) => {}
            }
        }
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn finding(number: usize, dated: &DatedFinding<'_>, brief: bool) -> Vec<String> {
    let finding = dated.finding;
    let severity = finding.severity.to_string().to_uppercase();
    let state = finding
        .state
        .map(|state| format!(", {state}"))
        .unwrap_or_default();
    let (advice, paste) = finding.fix_parts();
    let mut parts = vec![
        format!(
            "### {number}. {severity}{state}: {}",
            inline(&finding.title)
        ),
        String::from_iter(dated.when.iter().map(|when| format!("**{when}**"))),
        line(&format!("{} {advice}", finding.evidence)),
    ];
    if brief && finding.is_trap() && paste.len() > MAX_BRIEF_PASTE_LINES {
        parts.push(format!(
            "The {} lines to paste are under Traps.",
            paste.len()
        ));
    } else if !paste.is_empty() {
        parts.push(fenced(&paste));
    }
    let command = finding.command.as_ref();
    parts.extend(command.map(|command| format!("The requests: {}", code(&inert(command)))));
    parts
}

fn table(table: &DisplayTable) -> impl Iterator<Item = String> {
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    // A pipe ends a cell even within a code span, and parsers differ on one that follows a backslash.
    let cell = |text: &str| inline(&text.replace("\\|", "\\\\x7c")).replace('|', "\\|");
    let titles = table.columns.iter().map(|column| column.title.into());
    let rules = table.columns.iter().map(|column| match column.kind {
        ColumnKind::Number => "--:".into(),
        ColumnKind::Label | ColumnKind::Text => "---".into(),
    });
    let mut lines = vec![row(titles.collect()), row(rules.collect())];
    let rows = table.rows.iter();
    lines.extend(rows.map(|cells| row(cells.iter().map(|one| cell(&one.text)).collect())));
    let footnote = table.footnote.as_ref().map(|note| format!("… {note}"));
    std::iter::once(lines.join("\n")).chain(footnote)
}

/// Escapes text that starts a line, where a sign or a number could open a list or a quotation.
fn line(text: &str) -> String {
    let mut text = inline(text.trim_start());
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    match text.as_bytes()[digits..] {
        [b'-' | b'+' | b'>' | b'=' | b':', ..] if digits == 0 => text.insert(0, '\\'),
        [b'.' | b')'] | [b'.' | b')', b' ', ..] if digits > 0 => text.insert(digits, '\\'),
        _ => {}
    }
    text
}

fn inline(text: &str) -> String {
    let spans = prose::spans(&inert(text), could_be_markup).into_iter();
    spans
        .map(|span| {
            if span.literal {
                code(&span.text)
            } else {
                span.text
            }
        })
        .collect()
}

fn could_be_markup(word: &str) -> bool {
    // Host names become links, and words between colons become emoji.
    let joins_words = |mark| {
        let mut parts = word.split(mark).skip(1);
        parts.any(|after: &str| after.starts_with(char::is_alphabetic))
    };
    let is_share = word == "<1%" || word == ">99%";
    !is_share && word.contains(|letter| "\\`*_[]<>|@#&~$^{}".contains(letter))
        || word.starts_with(['/', ':'])
        || word.starts_with("--")
        || word.starts_with("www.")
        || word.contains("://")
        || word.matches('.').count() > 1
        || joins_words('.')
        || joins_words(':')
}

/// Returns a run of at least `least` backticks that is longer than any in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max();
    "`".repeat(least.max(longest.unwrap_or(0) + 1))
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn fenced(lines: &[&str]) -> String {
    let text = Vec::from_iter(lines.iter().map(|line| inert(line))).join("\n");
    let fence = fence(&text, 3);
    format!("{fence}\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_could_be_markup_become_code() {
        for (text, expected) in [
            (
                "1,204 errors (<1%) at 02:10, 1.3 GB.",
                "1,204 errors (<1%) at 02:10, 1.3 GB.",
            ),
            (
                "Ask @all about #12 :smile:",
                "Ask `@all` about `#12` `:smile`:",
            ),
            ("See (www.example.com).", "See (`www.example.com`)."),
            ("![a](//b) <img", "`![a](//b`) `<img`"),
            ("a`b ``", "`` a`b `` ``` `` ```"),
            ("Run `botlog update` daily", "Run `botlog update` daily"),
            ("`botlog x`@all", "`botlog x@all`"),
            ("a\n# b", "`a\\x0a#` b"),
        ] {
            assert_eq!(line(text), expected);
        }
    }

    #[test]
    fn text_cannot_open_or_close_a_block() {
        let lines = ["    a", "- a", "12. a", ">99% a"].map(line);
        assert_eq!(lines, ["a", "\\- a", "12\\. a", "\\>99% a"]);
        assert_eq!(fenced(&["```", "a"]), "````\n```\na\n````");
    }
}
