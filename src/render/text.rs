//! A document as text for a terminal or a mail.

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::document::{
    ColumnKind, ContentBlock, DatedFinding, DisplayTable, Document, MAX_BRIEF_PASTE_LINES,
};
use super::overview::SUMMARY_TITLE;
use crate::report::{Finding, Severity};
use crate::util::words::count;
use crate::util::words::{inert, shorten};

/// The spaces between two columns.
const GAP: usize = 2;
/// A column of text is not cut to less than this.
const MIN_TEXT_WIDTH: usize = 12;
/// As wide as a finding's number and severity.
pub(super) const FINDING_INDENT: &str = "            ";
/// What is left of a long path or URL in a text that has too many lines.
const ELIDED_WORD: usize = 36;

/// The line width of text output, and whether it is coloured.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TextLayout {
    pub width: usize,
    pub colour: bool,
}

impl Default for TextLayout {
    fn default() -> Self {
        Self {
            width: 100,
            colour: false,
        }
    }
}

impl TextLayout {
    pub(super) fn paint(self, style: Style, text: &str) -> String {
        if self.colour {
            format!("{style}{text}{style:#}")
        } else {
            text.into()
        }
    }

    /// Indents a line to paste. A long line loses its margin. It is never wrapped, since a broken
    /// line would mean something else.
    fn code(self, line: &str, margin: usize) -> String {
        let indent = " ".repeat(self.width.saturating_sub(line.width()).min(margin));
        format!("{indent}{}\n", inert(line))
    }

    /// A line to paste under a finding.
    pub(super) fn pasted_line(self, line: &str) -> String {
        self.code(line, FINDING_INDENT.len() + 2)
    }

    pub(super) fn dim_command(self, command: &str, margin: &str) -> String {
        let broken = self.command(&inert(command), margin);
        self.paint(Style::new().dimmed(), &broken) + "\n"
    }

    /// Wraps a shell command with a backslash at each break, so that it can still be pasted. A
    /// shell joins such lines even within a word, but not within quotes, so a command with quotes
    /// stays whole.
    pub(super) fn command(self, command: &str, margin: &str) -> String {
        if command.contains(['\'', '"', '\\']) {
            return format!("{margin}{command}");
        }
        let room = self.width.saturating_sub(2).max(margin.len() + 1);
        let (mut text, mut used) = (margin.to_owned(), margin.len());
        for (index, word) in command.split(' ').enumerate() {
            if index > 0 {
                text.push(' ');
                used += 1;
                if used + word.width() > room {
                    used = room.saturating_sub(word.width()).min(margin.len() + 2);
                    text += &format!("\\\n{}", " ".repeat(used));
                }
            }
            for letter in word.chars() {
                let width = letter.width().unwrap_or(0);
                if used + width > room {
                    text.push_str("\\\n");
                    used = 0;
                }
                text.push(letter);
                used += width;
            }
        }
        text
    }

    pub(super) fn wrap(self, text: &str, first: &str, others: &str) -> String {
        let options = textwrap::Options::new(self.width)
            .initial_indent(first)
            .subsequent_indent(others);
        textwrap::fill(
            &inert(text),
            options.word_splitter(textwrap::WordSplitter::NoHyphenation),
        ) + "\n"
    }

    /// Wraps text to at most `most` lines. If it is longer, its long words lose their middles, and
    /// then it loses its end.
    pub(super) fn clip(self, text: &str, first: &str, others: &str, most: usize) -> String {
        let whole = self.wrap(text, first, others);
        if whole.lines().count() <= most {
            return whole;
        }
        let words = Vec::from_iter(text.split(' ').map(elide));
        let wrapped = self.wrap(&words.join(" "), first, others);
        let mut lines = Vec::from_iter(wrapped.lines().map(String::from));
        if lines.len() > most {
            lines.truncate(most);
            if let Some(last) = lines.last_mut() {
                while display_width(last) >= self.width && last.pop().is_some() {}
                last.push('…');
            }
        }
        lines.join("\n") + "\n"
    }

    /// The rows that text takes in a terminal, which wraps the lines that are too wide.
    pub(super) fn height(self, text: &str) -> usize {
        let rows = |line| display_width(line).div_ceil(self.width).max(1);
        text.lines().map(rows).sum()
    }
}

fn elide(word: &str) -> String {
    let letters = Vec::from_iter(word.chars());
    if letters.len() <= ELIDED_WORD {
        return word.into();
    }
    let (start, end) = (
        &letters[..ELIDED_WORD / 2],
        &letters[letters.len() - ELIDED_WORD / 2..],
    );
    start.iter().chain(&['…']).chain(end).collect()
}

pub(super) fn document(document: &Document<'_>, page: TextLayout) -> String {
    let bold = |words: &str| page.paint(Style::new().bold(), words) + "\n";
    let mut text = String::new();
    if document.has_own_title {
        text += &bold(page.wrap(&document.title, "", "").trim_end());
    }
    text += &page.wrap(&document.headline.join(" · "), "", "");
    text.extend(document.note.iter().map(|words| page.wrap(words, "", "")));
    if !document.summary.is_empty() {
        text += &format!("\n{}", bold(SUMMARY_TITLE));
        text += &page.wrap(&document.summary.join(" "), " ", " ");
    }
    for section in &document.sections {
        text += &format!("\n{}", bold(section.title));
        let mut follows_heading = true;
        for block in &section.blocks {
            let lines = match block {
                ContentBlock::Caption(_)
                | ContentBlock::Columns(_)
                | ContentBlock::Bars(_)
                | ContentBlock::Heat(_) => continue,
                ContentBlock::Subheading(words) | ContentBlock::Paragraph(words) => {
                    page.wrap(words, " ", " ")
                }
                ContentBlock::List(items) | ContentBlock::Notes(items) => items
                    .iter()
                    .map(|item| page.wrap(item, " - ", "   "))
                    .collect(),
                ContentBlock::Table(rows) => table(rows, page, " "),
                ContentBlock::Code(lines) => lines.iter().map(|line| page.code(line, 3)).collect(),
                ContentBlock::Command(command) => page.dim_command(command, " "),
                ContentBlock::Findings {
                    first,
                    findings,
                    brief,
                } => (*first..)
                    .zip(findings)
                    .map(|(number, found)| finding(number, found, *brief, page))
                    .collect(),
            };
            if !follows_heading {
                text.push('\n');
            }
            follows_heading = matches!(block, ContentBlock::Subheading(_));
            text += &lines;
        }
    }
    text
}

/// The number and severity that go before a finding's title.
pub(super) fn finding_label(number: usize, finding: &Finding, page: TextLayout) -> String {
    let colour = match finding.severity {
        Severity::High => AnsiColor::Red,
        Severity::Medium => AnsiColor::Yellow,
        Severity::Low => AnsiColor::Cyan,
    };
    let severity = page.paint(
        colour.on_default().bold(),
        &format!("{:<6}", finding.severity).to_uppercase(),
    );
    format!("{number:>2}  {severity}  ")
}

pub(super) fn finding_title(finding: &Finding) -> String {
    match finding.state {
        Some(state) => format!("[{state}] {}", finding.title),
        None => finding.title.clone(),
    }
}

pub(super) fn finding_period(when: Option<&str>, page: TextLayout) -> String {
    let line = |when| page.wrap(&format!("{when}."), FINDING_INDENT, FINDING_INDENT);
    when.map(line).unwrap_or_default()
}

fn finding(number: usize, dated: &DatedFinding<'_>, brief: bool, page: TextLayout) -> String {
    let (finding, indent) = (dated.finding, FINDING_INDENT);
    let label = finding_label(number, finding, page);
    let mut text = page.wrap(&finding_title(finding), &label, indent);
    text += &finding_period(dated.when.as_deref(), page);
    let (advice, paste) = finding.fix_parts();
    text += &page.wrap(&format!("{} {advice}", finding.evidence), indent, indent);
    if brief && finding.is_trap() && paste.len() > MAX_BRIEF_PASTE_LINES {
        text += &page.pasted_line(&format!("(the {} lines are under Traps)", paste.len()));
    } else {
        text.extend(paste.iter().map(|line| page.pasted_line(line)));
    }
    text.extend(
        finding
            .command
            .iter()
            .map(|it| page.dim_command(it, indent)),
    );
    text
}

/// Lays out a table within the line width, shortening its widest text columns first.
pub(crate) fn table(table: &DisplayTable, page: TextLayout, margin: &str) -> String {
    let titles: Vec<_> = table
        .columns
        .iter()
        .map(|column| column.title.into())
        .collect();
    let cells: Vec<Vec<_>> = table
        .rows
        .iter()
        .map(|row| row.iter().map(|cell| inert(&cell.text)).collect())
        .collect();
    let lines = || std::iter::once(&titles).chain(&cells);
    let widest = |index: usize| {
        lines()
            .filter_map(|line| line.get(index))
            .map(|text| text.width().min(page.width))
            .max()
    };
    let mut widths: Vec<_> = (0..titles.len()).filter_map(widest).collect();
    let total = |widths: &[usize]| {
        margin.len() + widths.iter().map(|width| width + GAP).sum::<usize>() - GAP
    };
    while total(&widths) > page.width {
        let cuttable = (0..widths.len()).filter(|&index| {
            table.columns[index].kind == ColumnKind::Text && widths[index] > MIN_TEXT_WIDTH
        });
        match cuttable.max_by_key(|&index| widths[index]) {
            Some(index) => widths[index] -= 1,
            // If the table is still too wide, drop the last column, which matters least.
            None if widths.len() > 2 => drop(widths.pop()),
            None => break,
        }
    }
    let mut text = String::new();
    for (index, line) in lines().enumerate() {
        let mut row = margin.to_owned();
        for ((cell, column), &width) in line.iter().zip(&table.columns).zip(&widths) {
            let cell = shorten(cell, width);
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            let parts = if column.kind == ColumnKind::Number {
                [&padding, &*cell]
            } else {
                [&*cell, &padding]
            };
            row.extend([parts[0], parts[1], &" ".repeat(GAP)]);
        }
        text += &if index == 0 {
            page.paint(Style::new().dimmed(), row.trim_end())
        } else {
            row.trim_end().into()
        };
        text.push('\n');
    }
    let dropped = Some(titles.len() - widths.len()).filter(|columns| *columns > 0);
    let dropped =
        dropped.map(|it| format!("a wider terminal shows {}", count(it as u64, "more column")));
    for note in table.footnote.iter().chain(&dropped) {
        text += &page.wrap(&format!("… {note}"), margin, margin);
    }
    text
}
