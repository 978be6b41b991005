//! Chapters as sections of cards.

use super::bars::BarChart;
use super::columns::ColumnChart;
use super::heat::HeatMap;
use super::limits::{Limits, left_out};
use super::table::Grid;
use crate::render::document::{Block, Chapter};
use crate::render::prose::Span;
use crate::report::{Finding, Severity, State};

const EXAMPLES: usize = 3;

pub(super) struct Section {
    pub id: String,
    pub title: &'static str,
    pub about: &'static str,
    pub cards: Vec<Card>,
    pub cut: Option<String>,
}

/// A subheading and what stands under it.
#[derive(Default)]
pub(super) struct Card {
    pub heading: Vec<Span>,
    pub items: Vec<Item>,
}

pub(super) enum Item {
    Caption(&'static str),
    Paragraph(Vec<Span>),
    List(Vec<Vec<Span>>),
    /// Says what was left out of the item before.
    Cut(String),
    Code(Paste),
    Table(Grid),
    Finding(Action),
    Columns(ColumnChart),
    Bars(BarChart),
    Heat(HeatMap),
}

pub(super) struct Paste {
    pub text: String,
    pub cut: Option<String>,
}

pub(super) struct Action {
    pub severity: Severity,
    pub state: Option<State>,
    pub unfolded: bool,
    pub title: Vec<Span>,
    pub evidence: Vec<Span>,
    pub advice: Vec<Span>,
    pub paste: Option<Paste>,
    pub examples: Vec<String>,
    pub command: Option<String>,
}

impl Section {
    pub fn new(chapter: &Chapter<'_>, limits: Limits) -> Self {
        let groups = chapter
            .blocks
            .chunk_by(|_, next| !matches!(next, Block::Subheading(_)));
        let groups = Vec::from_iter(groups);
        let (groups, cut) = limits.first(&groups, "part");
        Self {
            id: chapter.title.to_lowercase().replace([' ', '.'], "-"),
            title: chapter.title,
            about: chapter.about,
            cards: groups
                .iter()
                .map(|blocks| Card::new(blocks, limits))
                .collect(),
            cut,
        }
    }
}

impl Card {
    fn new(blocks: &[Block<'_>], limits: Limits) -> Self {
        let mut card = Self::default();
        blocks.iter().for_each(|block| card.add(block, limits));
        card
    }

    fn add(&mut self, block: &Block<'_>, limits: Limits) {
        let items = &mut self.items;
        match block {
            Block::Subheading(text) => self.heading = limits.prose(text),
            Block::Caption(text) => items.push(Item::Caption(text)),
            Block::Paragraph(text) => items.push(Item::Paragraph(limits.prose(text))),
            Block::List(all) => {
                let (shown, cut) = limits.first(all, "item");
                items.push(Item::List(
                    shown.iter().map(|text| limits.prose(text)).collect(),
                ));
                items.extend(cut.map(Item::Cut));
            }
            Block::Code(lines) => items.push(Item::Code(Paste::new(lines, limits))),
            Block::Table(table) => items.push(Item::Table(Grid::new(table, limits))),
            Block::Findings { findings, .. } => {
                let (shown, cut) = limits.first(findings, "finding");
                items.extend(shown.iter().enumerate().map(|(index, finding)| {
                    Item::Finding(Action::new(finding, index == 0, limits))
                }));
                items.extend(cut.map(Item::Cut));
            }
            Block::Columns(chart) => items.push(Item::Columns(ColumnChart::new(chart, limits))),
            Block::Bars(chart) => items.extend(BarChart::new(chart, limits).map(Item::Bars)),
            Block::Heat(chart) => items.push(Item::Heat(HeatMap::new(chart))),
        }
    }
}

impl Paste {
    fn new(lines: &[&str], limits: Limits) -> Self {
        let whole = lines.iter().filter_map(|line| limits.whole(line));
        let shown: Vec<_> = whole.take(limits.rows).collect();
        Self {
            text: shown.join("\n"),
            cut: left_out(lines.len() - shown.len(), "line"),
        }
    }
}

impl Action {
    fn new(finding: &Finding, unfolded: bool, limits: Limits) -> Self {
        let (advice, paste) = finding.fix_parts();
        let examples = finding.examples.iter().take(EXAMPLES);
        Self {
            severity: finding.severity,
            state: finding.state,
            unfolded,
            title: limits.prose(&finding.title),
            evidence: limits.prose(&finding.evidence),
            advice: limits.prose(advice),
            paste: (!paste.is_empty()).then(|| Paste::new(&paste, limits)),
            examples: examples.map(|url| limits.cell(url)).collect(),
            command: finding.command.as_ref().and_then(|line| limits.whole(line)),
        }
    }
}
