//! Limits how much of a document goes on the page. All text from a log passes through here, to be
//! redacted, decoded and shortened, in that order.

use super::readable::decoded;
use super::redact::{Redactor, TextSource};
use crate::render::prose::{self, TextSpan};
use crate::util::words::{count, inert};

const MAX_LABEL: usize = 80;
const MAX_CELL: usize = 200;
const MAX_PROSE: usize = 1200;
/// A letter of Thai takes nine characters in a URL, and an emoji twelve.
const MAX_ESCAPED_LETTER: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct PageLimits<'a> {
    /// The most rows in a table, items in a list, findings, traps or lines to paste.
    pub rows: usize,
    redactor: &'a Redactor,
}

impl<'r> PageLimits<'r> {
    pub fn loosest(redactor: &'r Redactor) -> Self {
        Self {
            rows: 1000,
            redactor,
        }
    }

    pub fn at_most(self, rows: usize) -> Self {
        let rows = self.rows.min(rows);
        Self { rows, ..self }
    }

    /// Halves the limit. Returns `None` if it is already one row.
    pub fn tighter(self) -> Option<Self> {
        (self.rows > 1).then(|| self.at_most(self.rows / 2))
    }

    /// Returns the items that fit, and a note on the others if there are any.
    pub fn first<'a, T>(self, all: &'a [T], noun: &str) -> (&'a [T], Option<String>) {
        let (shown, others) = all.split_at(all.len().min(self.rows));
        (shown, omitted_note(others.len(), noun))
    }

    pub fn label(self, text: &str) -> String {
        self.plain(text, TextSource::Site, MAX_LABEL)
    }

    pub fn cell(self, text: &str) -> String {
        self.plain(text, TextSource::Site, MAX_CELL)
    }

    pub fn sentence(self, text: &str) -> String {
        self.plain(text, TextSource::Site, MAX_PROSE)
    }

    /// The user's title, or a paragraph of their note.
    pub fn own_words(self, text: &str) -> String {
        self.plain(text, TextSource::User, MAX_PROSE)
    }

    pub fn prose(self, text: &str) -> Vec<TextSpan> {
        self.spans(text, TextSource::Site)
    }

    pub fn note(self, text: &str) -> Vec<TextSpan> {
        self.spans(text, TextSource::Note)
    }

    /// Redacts a line to paste, which stays encoded. Returns `None` if it is too long, since a
    /// shortened line would mean something else.
    pub fn whole_line(self, line: &str) -> Option<String> {
        let redacted = || self.redactor.redact(line, TextSource::Site);
        (line.len() <= MAX_PROSE).then(|| inert(&redacted()).into_owned())
    }

    fn plain(self, text: &str, source: TextSource, max_chars: usize) -> String {
        readable(&self.redacted_start(text, source, max_chars), max_chars)
    }

    fn spans(self, text: &str, source: TextSource) -> Vec<TextSpan> {
        let is_literal = |word: &str| {
            let has_host = word.split_once('/').is_some_and(|it| it.0.contains('.'));
            word.starts_with(['/', '$', '?']) || word.starts_with("--") || has_host
        };
        // Words are told apart first, because a decoded URL may have spaces.
        let spans = prose::spans(&self.redacted_start(text, source, MAX_PROSE), is_literal);
        let mut room = Some(MAX_PROSE);
        let shown = spans.into_iter().map_while(|span| {
            let text = readable(&span.text, room?);
            room = room?.checked_sub(text.chars().count());
            Some(TextSpan { text, ..span })
        });
        shown.collect()
    }

    /// Redacts as much of a text as can be shown, since the whole may be a megabyte long.
    fn redacted_start(self, text: &str, source: TextSource, max_chars: usize) -> String {
        let Some((end, _)) = text.char_indices().nth(MAX_ESCAPED_LETTER * max_chars) else {
            return self.redactor.redact(text, source);
        };
        // A cut within a secret could leave a part that is not recognised.
        let part = text[..end].rfind(['/', '&', '?', ' ']);
        let end = part.filter(|part| *part > end / 2).unwrap_or(end);
        self.redactor.redact(&text[..end], source) + "…"
    }
}

pub(super) fn omitted_note(omitted: usize, noun: &str) -> Option<String> {
    let things = (omitted > 0).then(|| count(omitted as u64, &format!("more {noun}")))?;
    Some(format!(
        "Left out to keep this page small: {things}. The JSON report and the full text have all."
    ))
}

/// It counts characters, not display width, because some characters have no width.
fn readable(text: &str, max_chars: usize) -> String {
    let mut text = inert(&decoded(text)).into_owned();
    if let Some((end, _)) = text.char_indices().nth(max_chars) {
        text.replace_range(end.., "…");
    }
    text
}
