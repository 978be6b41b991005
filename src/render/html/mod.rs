//! A document as one self-contained web page.
//!
//! The modules here turn blocks into plain values, and the templates turn those into markup. Only
//! the style sheet and the script are exempt from escaping.

mod bars;
mod columns;
mod content;
mod daily;
mod heat;
mod limits;
mod plot;
mod readable;
mod redact;
mod table;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};

use super::document::{Document, KeyFigure};
use crate::report::Report;
use content::{CardItem, HtmlSection};
use limits::PageLimits;
use redact::Redactor;

const MAX_BYTES: usize = 2_000_000;
const STYLE: &str = concat!(
    include_str!("assets/page.css"),
    include_str!("assets/charts.css"),
    include_str!("assets/print.css"),
);
const SCRIPT: &str = include_str!("assets/page.js");

#[derive(Template)]
#[template(path = "page.html")]
struct PageTemplate<'a> {
    title: String,
    headline: Vec<String>,
    summary: Vec<String>,
    note: Vec<String>,
    figures: &'a [KeyFigure],
    sections: Vec<HtmlSection>,
    style: &'a InlineAsset,
    script: &'a InlineAsset,
    version: &'static str,
}

/// Inline code, with the hash by which the page's security policy allows it and nothing else.
struct InlineAsset {
    text: String,
    hash: String,
}

impl InlineAsset {
    fn new(text: &str) -> Self {
        // A browser hashes the text after it has dropped the carriage returns of a Windows checkout.
        let text = text.replace('\r', "");
        let hash = BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes()));
        Self { text, hash }
    }
}

/// Renders the page, halving the row limit until it is small enough to send by email.
pub(super) fn document(document: &Document<'_>, report: &Report) -> askama::Result<String> {
    let (style, script) = (&InlineAsset::new(STYLE), &InlineAsset::new(SCRIPT));
    let redactor = Redactor::new(report);
    let mut limits = PageLimits::loosest(&redactor);
    loop {
        let sections = document.sections.iter();
        let page = PageTemplate {
            title: match document.has_own_title {
                true => limits.own_words(&document.title),
                false => limits.label(&document.title),
            },
            headline: document.headline.iter().map(|it| limits.cell(it)).collect(),
            summary: document
                .summary
                .iter()
                .map(|it| limits.sentence(it))
                .collect(),
            note: (document.note.iter().take(limits.rows))
                .map(|it| limits.own_words(it))
                .collect(),
            figures: &document.figures,
            sections: sections
                .map(|section| HtmlSection::new(section, limits))
                .collect(),
            style,
            script,
            version: env!("CARGO_PKG_VERSION"),
        };
        let page = page.render()?;
        match limits.tighter() {
            Some(tighter) if page.len() >= MAX_BYTES => limits = tighter,
            _ => return Ok(page),
        }
    }
}
