//! Makes whole lines of a log that arrives in pieces.

use encoding_rs::Decoder;
use memchr::{memchr, memrchr};

use crate::input::MAX_LINE;
use crate::input::decode::{has_bare_returns, log_decoder, returns_to_line_feeds};

#[derive(Default)]
pub(super) struct LineJoiner {
    /// The start of a line whose end has not come yet.
    pub unfinished: Vec<u8>,
    /// Whether the bytes up to the next line feed are the rest of a line that was not read.
    is_within_line: bool,
    /// Set once the log's first bytes are known. Only UTF-16 has a decoder.
    decoder: Option<Option<Decoder>>,
    /// Set once the log's first bytes are known.
    has_bare_returns: Option<bool>,
}

impl LineJoiner {
    /// For bytes from the middle of a log that starts with `head`.
    pub fn within(head: &[u8]) -> Self {
        Self {
            unfinished: Vec::new(),
            is_within_line: true,
            decoder: Some(log_decoder(head)),
            has_bare_returns: Some(has_bare_returns(head)),
        }
    }

    /// Returns the lines that these bytes complete.
    pub fn push(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        if let Some(decoder) = self.decoder.get_or_insert_with(|| log_decoder(&bytes)) {
            let mut text = String::with_capacity(2 * bytes.len() + 8);
            let _ = decoder.decode_to_string(&bytes, &mut text, false);
            bytes = text.into();
        }
        if *(self.has_bare_returns).get_or_insert_with(|| has_bare_returns(&bytes)) {
            returns_to_line_feeds(&mut bytes);
        }
        if self.is_within_line {
            let end = memchr(b'\n', &bytes);
            self.is_within_line = end.is_none();
            bytes.drain(..end.map_or(bytes.len(), |end| end + 1));
        }
        if self.unfinished.is_empty() {
            // A log that was truncated while a server wrote to it starts with NULs.
            bytes.drain(..bytes.iter().take_while(|&&byte| byte == 0).count());
        }
        let rest = bytes.split_off(memrchr(b'\n', &bytes).map_or(0, |last| last + 1));
        if !bytes.is_empty() {
            bytes.splice(..0, std::mem::take(&mut self.unfinished));
        }
        self.unfinished.extend(rest);
        // It stays long enough to be rejected.
        self.unfinished.truncate(MAX_LINE + 1);
        bytes
    }

    /// Returns the last line, if it has no line feed, once no more of it can come.
    pub fn finish(&mut self) -> Vec<u8> {
        let mut line = std::mem::take(&mut self.unfinished);
        line.extend((!line.is_empty()).then_some(b'\n'));
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(mut joiner: LineJoiner, bytes: &[u8], first: usize) -> String {
        let pieces = [&bytes[..first]]
            .into_iter()
            .chain(bytes[first..].chunks(3));
        let mut text = Vec::from_iter(pieces.flat_map(|piece| {
            let lines = joiner.push(piece.into());
            assert!(lines.is_empty() || lines.ends_with(b"\n"));
            lines
        }));
        text.extend(joiner.finish());
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn lines_come_whole_however_their_bytes_are_cut() {
        let text = "one\ntwo é\nthree";
        let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(
                joined(LineJoiner::default(), bytes, 5),
                "one\ntwo é\nthree\n"
            );
            assert_eq!(
                joined(LineJoiner::within(bytes), &bytes[2..], 1),
                "two é\nthree\n"
            );
        }
    }

    #[test]
    fn bare_carriage_returns_end_lines_as_in_a_report() {
        let bytes = b"one\rtwo\rthree\r";
        assert_eq!(joined(LineJoiner::default(), bytes, 9), "one\ntwo\nthree\n");
        assert_eq!(
            joined(LineJoiner::within(bytes), &bytes[2..], 1),
            "two\nthree\n"
        );
    }
}
