//! A row for each checked page.

use crate::render::export::ExportType::{Count, Flag, Text};
use crate::render::export::{ExportSchema, ExportValue};
use crate::report::check::CheckedPage;

pub(crate) const COLUMNS: ExportSchema = &[
    ("url", Text),
    ("hits", Count),
    ("outcome", Text),
    ("cause", Text),
    ("status", Count),
    ("redirects", Count),
    ("final_url", Text),
    ("content_type", Text),
    ("bytes", Count),
    ("title", Text),
    ("description", Text),
    ("language", Text),
    ("text_chars", Count),
    ("words", Count),
    ("needs_browser", Flag),
    ("noindex", Flag),
    ("nofollow", Flag),
    ("canonical", Text),
    ("hreflang", Text),
    ("json_ld", Text),
    ("links", Count),
    ("internal_links", Count),
    ("feeds", Text),
    ("disallowed_for", Text),
];

/// Lists are joined by spaces.
pub(crate) fn export_row(page: &CheckedPage) -> [ExportValue<'_>; COLUMNS.len()] {
    fn text(text: &Option<String>) -> ExportValue<'_> {
        ExportValue::text(text.as_deref().unwrap_or_default())
    }
    fn joined<'a>(items: impl Iterator<Item = &'a String>) -> ExportValue<'static> {
        ExportValue::text(Vec::from_iter(items.map(String::as_str)).join(" "))
    }
    let content = &page.content;
    [
        ExportValue::text(&page.url),
        ExportValue::count(page.hits.values().copied().reduce(|sum, more| sum + more)),
        ExportValue::text(page.outcome.to_string()),
        text(&page.cause),
        ExportValue::count(page.status),
        ExportValue::Count(page.redirects.len() as u64),
        ExportValue::text(page.final_url()),
        text(&page.content_type),
        ExportValue::count(page.bytes),
        text(&content.title),
        text(&content.description),
        text(&content.language),
        ExportValue::count(content.text_chars),
        ExportValue::count(content.words),
        ExportValue::flag(content.needs_browser),
        ExportValue::flag(content.noindex),
        ExportValue::flag(content.nofollow),
        text(&content.canonical),
        joined(content.hreflang.iter().map(|it| &it.lang)),
        joined(content.json_ld.iter()),
        ExportValue::count(content.links),
        ExportValue::count(content.internal_links),
        joined(content.feeds.iter()),
        joined(page.robots.iter().filter(|it| !it.1.allowed).map(|it| it.0)),
    ]
}
