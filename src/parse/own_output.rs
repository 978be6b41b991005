//! Recognises the files that botlog itself writes, since they often lie beside the logs.

use bstr::ByteSlice;

use super::infer::holds_whole_request;
use super::trim_line;
use crate::model::Verdict;

/// How many bytes at the start of a file tell. An HTML report's title comes latest.
pub(super) const SAMPLE: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OwnOutput {
    /// The only one that can be read as a log.
    Hits,
    Urls,
    Verdicts,
    /// From `top` or `who`.
    Clients,
    Report,
    Rules,
    Metrics,
    IngestSummary,
    /// A part of a store.
    History,
}

/// The first keys of JSON, or the first columns of a table.
const FIRST_NAMES: [(&[&str], OwnOutput); 13] = [
    (
        &["id", "time", "status", "bytes", "response_us"],
        OwnOutput::History,
    ),
    (
        &["id", "time", "status", "bytes", "has_agent"],
        OwnOutput::History,
    ),
    (&["address_key", "agent_key"], OwnOutput::History),
    (
        &["address", "bot", "verdict", "reason"],
        OwnOutput::Verdicts,
    ),
    (
        &["time", "bot", "purpose", "verdict", "address", "host"],
        OwnOutput::Hits,
    ),
    (&["bot", "host", "url", "hits", "verified"], OwnOutput::Urls),
    (
        &["address", "bot", "verdict", "requests", "first"],
        OwnOutput::Verdicts,
    ),
    (&["key", "host", "requests", "bytes"], OwnOutput::Clients),
    (&["schema", "key", "host", "requests"], OwnOutput::Clients),
    (&["schema", "by", "sort"], OwnOutput::Clients),
    (&["schema", "input", "lines"], OwnOutput::Report),
    (&["schema", "target", "notes"], OwnOutput::Rules),
    (
        &["schema", "files", "unchanged_files"],
        OwnOutput::IngestSummary,
    ),
];

const FIRST_WORDS: [(&str, OwnOutput); 10] = [
    ("# HELP botlog_", OwnOutput::Metrics),
    ("# Crawler report", OwnOutput::Report),
    ("# Weekly crawler report", OwnOutput::Report),
    ("# Rules written: ", OwnOutput::Rules),
    ("# For nginx: ", OwnOutput::Rules),
    ("# For Apache ", OwnOutput::Rules),
    ("# For Caddy ", OwnOutput::Rules),
    ("# For nftables: ", OwnOutput::Rules),
    ("# Add this to the end of the robots.txt", OwnOutput::Rules),
    ("# In all, ", OwnOutput::Rules),
];

impl OwnOutput {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let head = trim_line(&head[..head.len().min(SAMPLE)]);
        let names = names(head);
        let by_names = FIRST_NAMES.iter().find(|(first, _)| {
            names.len() >= first.len() && first.iter().zip(&names).all(|(a, b)| a.as_bytes() == *b)
        });
        let by_words = FIRST_WORDS.iter().find(|it| head.starts_with_str(it.0));
        let by_start = by_names.map(|it| it.1).or(by_words.map(|it| it.1));
        // The words looked for below could also be a client's, in a log's first line.
        let first = head.lines().next().unwrap_or_default();
        if first.starts_with(b"{") || holds_whole_request(first) {
            return by_start;
        }
        by_start
            .or_else(|| (is_html_report(head) || is_text_report(head)).then_some(Self::Report))
            .or_else(|| is_verdict_list(head).then_some(Self::Verdicts))
            .or_else(|| is_client_text(head).then_some(Self::Clients))
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Hits => "botlog's own export of hits",
            Self::Urls => "botlog's own export of URLs",
            Self::Verdicts => "botlog's own list of verdicts",
            Self::Clients => "botlog's own output of top or who",
            Self::Report => "botlog's own report",
            Self::Rules => "botlog's own rules",
            Self::History => "a part of a history, which --store reads",
            Self::Metrics => "botlog's own metrics",
            Self::IngestSummary => "botlog's own summary of an ingest",
        }
    }
}

/// Returns JSON's keys, or else the first line's cells, however a spreadsheet has saved them.
fn names(head: &[u8]) -> Vec<&[u8]> {
    if head.starts_with(b"{") || head.starts_with(b"[") {
        let before_colons = head.split_str("\":");
        return before_colons
            .filter_map(|it| it.rsplit_str("\"").next())
            .collect();
    }
    let first = head.lines().next().unwrap_or_default();
    let cells = first.split(|byte| b",;\t\"".contains(byte));
    cells.filter(|cell| !cell.is_empty()).collect()
}

fn is_html_report(head: &[u8]) -> bool {
    let titles = ["<title>Crawler report", "<title>Weekly crawler report"];
    head.starts_with(b"<!doctype html>") && titles.iter().any(|title| head.contains_str(title))
}

/// Its first paragraph is a headline such as `access.log · combined · … 76% from bots`.
fn is_text_report(head: &[u8]) -> bool {
    let headline = || head.lines().take_while(|line| !line.is_empty());
    let ends = |line: &[u8]| {
        ["bots", "or not", "no requests"]
            .iter()
            .any(|it| line.ends_with_str(it))
    };
    headline().last().is_some_and(ends) && headline().any(|line| line.contains_str(" ·"))
}

/// Its first line has figures such as `60 requests · 1.2 MB · 3 errors`.
fn is_client_text(head: &[u8]) -> bool {
    let first = head.lines().next().unwrap_or_default();
    let has_requests = first.contains_str(" requests · ") || first.contains_str(" request · ");
    has_requests && first.contains_str("B · ")
}

/// Its lines start like `spoofed  203.0.113.9  Googlebot  60 requests  `.
fn is_verdict_list(head: &[u8]) -> bool {
    let first = head.lines().next().unwrap_or_default();
    let word = first.split_once_str("  ").map(|(word, _)| word.to_str());
    let is_verdict = matches!(word, Some(Ok(word)) if word.parse::<Verdict>().is_ok());
    is_verdict && (first.contains_str(" requests  ") || first.contains_str(" request  "))
}
