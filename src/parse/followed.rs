//! The format of a log that is being followed, which is detected once and then applied to each piece.

use std::io::Read;
use std::sync::Arc;

use bstr::ByteSlice;

use super::parser::GainedFields;
use super::{
    DetectionError, Formats, LineParser, LogLayout, Precedents, copied_text, reframe, trim_line,
};

/// The W3C header lines that hold for the rows after them.
const DIRECTIVES: [&[u8]; 3] = [b"#Fields:", b"#Date:", b"#Start-Date:"];
const RECENT_BYTES: usize = 32 << 10;

/// A clone reads the lines that follow the point at which it was made.
#[derive(Clone)]
pub(crate) struct FollowedFormat {
    pub layout: Arc<LogLayout<'static>>,
    /// The latest line of each of [`DIRECTIVES`].
    directives: Arc<[Vec<u8>; DIRECTIVES.len()]>,
    gained: GainedFields,
}

impl FollowedFormat {
    /// `head` is some lines from the log's start, if `text` is from further on.
    pub fn detect(
        formats: &'static Formats,
        head: &[u8],
        text: &[u8],
    ) -> Result<Self, DetectionError> {
        let layout = formats
            .open(head.chain(text), &mut Precedents::default())
            .1?;
        let mut format = Self {
            gained: layout.optional_fields,
            layout: Arc::new(layout),
            directives: Arc::default(),
        };
        format.pass(head);
        Ok(format)
    }

    pub fn parser(&self) -> LineParser<'_> {
        let mut parser = self.layout.parser();
        parser.gained = self.gained;
        (self.directives.iter()).for_each(|line| parser.apply_directives(line));
        parser
    }

    /// Rewrites whole lines so that each record is one of them.
    pub fn records(&self, text: &[u8]) -> Vec<u8> {
        let mut records = Vec::with_capacity(text.len());
        let mut reader = reframe::after_detection(reframe::before_detection(text), &self.layout);
        match reader.read_to_end(&mut records) {
            Ok(_) => records,
            // The parser then names the lines that it cannot read.
            Err(_) => text.into(),
        }
    }

    /// Prepares for `records`, which may have gained fields. They may be too few to show that, so
    /// the log's latest text is kept in `recent`.
    pub fn follow_gained_fields(&mut self, records: &[u8], recent: &mut Vec<u8>) {
        let mut parser = self.parser();
        if parser.most_gained_fields() > 0 {
            recent.extend(&records[records.len().saturating_sub(RECENT_BYTES)..]);
            recent.drain(..recent.len().saturating_sub(RECENT_BYTES));
            parser.follow_gained_fields(recent);
            self.gained = parser.gained;
        }
    }

    /// Moves on to the end of `text`.
    pub fn pass(&mut self, text: &[u8]) {
        if !self.layout.has_directives {
            return;
        }
        let text = &*copied_text::original(text);
        for (index, mark) in DIRECTIVES.into_iter().enumerate() {
            // A client may send the same words, but cannot start a line with them.
            let mut lines = ByteSlice::lines(text).rev().map(trim_line);
            if let Some(line) = lines.find(|line| line.starts_with(mark)) {
                Arc::make_mut(&mut self.directives)[index] = line.into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::FormatSettings;

    #[test]
    fn a_gained_field_is_noticed_in_lines_that_come_one_by_one() {
        let line = |at: usize, more: &str| {
            format!(
                "2026-03-02T10:00:00Z|192.0.2.{at}|GET /{at} HTTP/1.1|200|Mozilla/5.0 Chrome/{at}.0{more}\n"
            )
        };
        let formats = Box::leak(Box::new(Formats::new(&FormatSettings::default())));
        let first = String::from_iter((0..20).map(|at| line(at, "")));
        let mut format = FollowedFormat::detect(formats, b"", first.as_bytes()).unwrap();
        let mut recent = Vec::new();
        for at in 20..25 {
            format.follow_gained_fields(line(at, "|fra1").as_bytes(), &mut recent);
        }
        let last = line(25, "|fra1");
        let request = format.parser().parse(26, last.as_bytes()).unwrap();
        assert_eq!(request.agent.as_bstr(), "Mozilla/5.0 Chrome/25.0");
    }
}
