//! Turns the bytes of logs, sitemaps and exports into UTF-8. Nothing else guesses an encoding.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::PeekReader;

/// How many bytes are tested for UTF-16. A log may start with padding or a broken line.
const LOG_SAMPLE: usize = 512;
/// A sitemap starts with markup, a URL or a column's name, but the rest may be in any script.
const TEXT_SAMPLE: usize = 4;
/// How many bytes are searched for a line feed.
const LINE_END_SAMPLE: usize = 16 << 10;

/// Decodes a whole text, such as a sitemap or a cell. One that is neither UTF-16 nor valid UTF-8 is read as Windows-1252.
pub(crate) fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    let other = || str::from_utf8(bytes).map_or(WINDOWS_1252, |_| UTF_8);
    let encoding = utf16(bytes, TEXT_SAMPLE).unwrap_or_else(other);
    // `decode` obeys a byte-order mark, and removes it.
    encoding.decode(bytes).0
}

/// Decodes a log that is in UTF-16. Any other log is passed on as it is, because its lines may hold
/// whatever bytes a client sent. Lines that end in a bare carriage return get a line feed instead.
pub(super) fn decode_log<'a>(mut bytes: PeekReader<impl Read + 'a>) -> Box<dyn Read + 'a> {
    let encoding = utf16(bytes.head(LOG_SAMPLE), LOG_SAMPLE);
    let mut text = PeekReader::new(match encoding {
        Some(_) => Box::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .build(bytes),
        ),
        None => Box::new(bytes) as Box<dyn Read>,
    });
    if has_bare_returns(text.head(LINE_END_SAMPLE)) {
        return Box::new(LineFeedReader(text));
    }
    Box::new(text)
}

/// Whether the lines of a log that starts with `head` end in a carriage return alone.
pub(super) fn has_bare_returns(head: &[u8]) -> bool {
    !head.contains(&b'\n') && memchr::memchr_iter(b'\r', head).nth(1).is_some()
}

pub(super) fn returns_to_line_feeds(bytes: &mut [u8]) {
    let returns = bytes.iter_mut().filter(|byte| **byte == b'\r');
    returns.for_each(|byte| *byte = b'\n');
}

/// The decoder for a log that starts with `head` and arrives in pieces, if it is in UTF-16.
pub(super) fn log_decoder(head: &[u8]) -> Option<Decoder> {
    utf16(head, LOG_SAMPLE).map(Encoding::new_decoder_with_bom_removal)
}

/// Recognises UTF-16 by its byte-order mark, or else by most of the characters in the first
/// `sample` bytes having one zero byte, as Latin letters do.
fn utf16(bytes: &[u8], sample: usize) -> Option<&'static Encoding> {
    let (units, _) = bytes[..bytes.len().min(sample)].as_chunks::<2>();
    let mostly = |test: fn(&&[u8; 2]) -> bool| {
        units.len() >= 2 && 2 * units.iter().filter(test).count() > units.len()
    };
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => Some(encoding),
        _ if mostly(|unit| matches!(unit, [1..=255, 0])) => Some(UTF_16LE),
        _ => mostly(|unit| matches!(unit, [0, 1..=255])).then_some(UTF_16BE),
    }
}

/// Replaces each carriage return with a line feed.
struct LineFeedReader<R>(R);

impl<R: Read> Read for LineFeedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        returns_to_line_feeds(&mut buffer[..length]);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16_forms(text: &str) -> Vec<Vec<u8>> {
        let texts = [text.to_owned(), format!("\u{feff}{text}")];
        let encode = |order: fn(u16) -> [u8; 2]| {
            texts
                .clone()
                .map(|text| text.encode_utf16().flat_map(order).collect())
        };
        [encode(u16::to_le_bytes), encode(u16::to_be_bytes)].concat()
    }

    fn log(bytes: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        decode_log(PeekReader::new(bytes))
            .read_to_end(&mut text)
            .unwrap();
        text
    }

    #[test]
    fn utf16_is_read_with_or_without_a_byte_order_mark() {
        let (list, table) = ("/a/страница/страница\n", "日付\ntime,url,status\n");
        for bytes in utf16_forms(list) {
            assert_eq!(decode_text(&bytes), list);
        }
        for bytes in utf16_forms(table) {
            assert_eq!(log(&bytes), table.as_bytes());
        }
    }

    #[test]
    fn other_bytes_are_windows_1252_in_a_sitemap_and_kept_in_a_log() {
        assert_eq!(decode_text(b"/caf\xe9"), "/café");
        assert_eq!(decode_text("\u{feff}/café".as_bytes()), "/café");
        assert_eq!(log(b"/caf\xe9\n"), b"/caf\xe9\n");
    }
}
