//! A document's sections as the templates show them: cards of paragraphs, tables and charts.

use super::bars::BarChart;
use super::columns::ColumnChart;
use super::daily::DailyChart;
use super::heat::HeatMap;
use super::limits::{PageLimits, omitted_note};
use super::table::HtmlTable;
use crate::render::document::{ContentBlock, DatedFinding, DocumentSection};
use crate::render::prose::TextSpan;
use crate::report::{Severity, State};
use crate::util::words::inert;

const EXAMPLES: usize = 3;

pub(super) struct HtmlSection {
    pub id: String,
    pub title: &'static str,
    pub about: &'static str,
    pub cards: Vec<Card>,
    pub omitted_note: Option<String>,
}

/// A subheading and the content under it.
#[derive(Default)]
pub(super) struct Card {
    pub heading: Vec<TextSpan>,
    pub items: Vec<CardItem>,
}

pub(super) enum CardItem {
    Caption(&'static str),
    Paragraph(Vec<TextSpan>),
    List(Vec<Vec<TextSpan>>),
    /// Says how much was left out of the previous item.
    OmittedNote(String),
    Code(CodeBlock),
    Table(HtmlTable),
    Finding(HtmlFinding),
    Columns(ColumnChart),
    Bars(BarChart),
    Heat(HeatMap),
}

pub(super) struct CodeBlock {
    pub text: String,
    /// Says why these are not the very lines to paste.
    pub warning: Option<String>,
}

pub(super) struct HtmlFinding {
    pub severity: Severity,
    pub state: Option<State>,
    pub is_open: bool,
    pub title: Vec<TextSpan>,
    pub when: Option<String>,
    pub is_ongoing: bool,
    pub chart: Option<DailyChart>,
    pub evidence: Vec<TextSpan>,
    pub advice: Vec<TextSpan>,
    pub paste: Option<CodeBlock>,
    pub examples: Vec<String>,
}

impl HtmlSection {
    pub fn new(section: &DocumentSection<'_>, limits: PageLimits<'_>) -> Self {
        let groups = section
            .blocks
            .chunk_by(|_, next| !matches!(next, ContentBlock::Subheading(_)));
        let groups = Vec::from_iter(groups);
        let (groups, omitted_note) = limits.first(&groups, "part");
        Self {
            id: section.title.to_lowercase().replace([' ', '.'], "-"),
            title: section.title,
            about: section.about,
            cards: groups
                .iter()
                .map(|blocks| Card::new(blocks, limits))
                .collect(),
            omitted_note,
        }
    }
}

impl Card {
    fn new(blocks: &[ContentBlock<'_>], limits: PageLimits<'_>) -> Self {
        let mut card = Self::default();
        blocks.iter().for_each(|block| card.add(block, limits));
        card
    }

    fn add(&mut self, block: &ContentBlock<'_>, limits: PageLimits<'_>) {
        let items = &mut self.items;
        match block {
            ContentBlock::Subheading(text) => self.heading = limits.prose(text),
            ContentBlock::Caption(text) => items.push(CardItem::Caption(text)),
            ContentBlock::Paragraph(text) => items.push(CardItem::Paragraph(limits.prose(text))),
            ContentBlock::List(all) | ContentBlock::Notes(all) => {
                let (shown, omitted_note) = limits.first(all, "item");
                let clean = |text: &String| match block {
                    ContentBlock::Notes(_) => limits.note(text),
                    _ => limits.prose(text),
                };
                items.push(CardItem::List(shown.iter().map(clean).collect()));
                items.extend(omitted_note.map(CardItem::OmittedNote));
            }
            ContentBlock::Code(lines) => items.push(CardItem::Code(CodeBlock::new(lines, limits))),
            // A command names local files, and is of no use without them.
            ContentBlock::Command(_) => {}
            ContentBlock::Table(table) => {
                items.push(CardItem::Table(HtmlTable::new(table, limits)))
            }
            ContentBlock::Findings { findings, .. } => {
                let (shown, omitted_note) = limits.first(findings, "finding");
                items.extend(shown.iter().enumerate().map(|(index, finding)| {
                    CardItem::Finding(HtmlFinding::new(finding, index == 0, limits))
                }));
                items.extend(omitted_note.map(CardItem::OmittedNote));
            }
            ContentBlock::Columns(chart) => {
                items.push(CardItem::Columns(ColumnChart::new(chart, limits)))
            }
            ContentBlock::Bars(chart) => {
                items.extend(BarChart::new(chart, limits).map(CardItem::Bars))
            }
            ContentBlock::Heat(chart) => items.push(CardItem::Heat(HeatMap::new(chart))),
        }
    }
}

impl CodeBlock {
    fn new(lines: &[&str], limits: PageLimits<'_>) -> Self {
        let whole = lines.iter().filter_map(|line| limits.whole_line(line));
        let shown: Vec<_> = whole.take(limits.rows).collect();
        let is_masked = || shown.iter().zip(lines).any(|(it, line)| *it != inert(line));
        let warning = match omitted_note(lines.len() - shown.len(), "line") {
            None if is_masked() => {
                Some("Private values are hidden here. The full text report has them.".into())
            }
            omitted => omitted,
        };
        Self {
            text: shown.join("\n"),
            warning: warning.map(|it| format!("Do not paste these lines as they are. {it}")),
        }
    }
}

impl HtmlFinding {
    fn new(dated: &DatedFinding<'_>, is_open: bool, limits: PageLimits<'_>) -> Self {
        let finding = dated.finding;
        let (advice, paste) = finding.fix_parts();
        let examples = finding.examples.iter().take(EXAMPLES);
        Self {
            severity: finding.severity,
            state: finding.state,
            is_open,
            title: limits.prose(&finding.title),
            when: dated.when.clone(),
            is_ongoing: finding.ongoing,
            chart: dated.chart.as_ref().map(DailyChart::new),
            evidence: limits.prose(&finding.evidence),
            advice: limits.prose(advice),
            paste: (!paste.is_empty()).then(|| CodeBlock::new(&paste, limits)),
            examples: examples.map(|url| limits.cell(url)).collect(),
        }
    }
}
