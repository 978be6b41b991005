//! Rewrites a stream so that each record is one line, because chunks are cut at line ends.

mod duplicates;
mod exchanges;
mod json_document;
mod multiline;
mod record_list;

use std::io::{self, Read};

use super::LogLayout;
use super::envelope::Envelope;
use super::formats::FormatSyntax;
use crate::input::{Chunk, ChunkReader, PeekReader};

const HEAD: usize = 64 << 10;

/// Undoes the framing that would hide a file's format: JSON documents, lines that a container
/// runtime has split, and requests whose answer has a line of its own.
pub(super) fn before_detection<'r>(text: impl Read + 'r) -> Box<dyn Read + 'r> {
    let mut text = PeekReader::new(text);
    text.skip_padding();
    let head = text.head(HEAD);
    if let Some(splitter) = json_document::JsonSplitter::for_log(head) {
        Box::new(json_document::JsonRecordReader::new(text, splitter))
    } else if let Some(joiner) = multiline::FragmentJoiner::for_log(head) {
        Box::new(RewritingReader::new(text, joiner))
    } else if let Some(joiner) = exchanges::ExchangeJoiner::for_log(head) {
        Box::new(RewritingReader::new(text, joiner))
    } else {
        Box::new(text)
    }
}

/// Undoes the framing that depends on the format: CSV rows that span lines, and repeated records of
/// one request.
pub(super) fn after_detection<'r>(
    text: impl Read + 'r,
    layout: &LogLayout<'_>,
) -> Box<dyn Read + 'r> {
    let delimiter = match (&layout.header, layout.inference.envelopes.first()) {
        (Some((_, columns)), _) => columns.delimiter,
        (_, Some(Envelope::Column { delimiter, .. })) if layout.inference.title_lines > 0 => {
            Some(*delimiter)
        }
        _ => None,
    };
    if let Some(delimiter) = delimiter {
        let width = layout
            .header
            .as_ref()
            .map(|(_, columns)| columns.names.len());
        return Box::new(RewritingReader::new(
            text,
            multiline::CsvRowJoiner::new(delimiter, width),
        ));
    }
    let merger = layout.usual.iter().find_map(|format| match &format.syntax {
        FormatSyntax::Keys(keys) => duplicates::DuplicateMerger::for_keys(keys),
        _ => None,
    });
    match merger {
        Some(merger) => Box::new(RewritingReader::new(text, merger)),
        None => Box::new(text),
    }
}

/// Rewrites a stream line by line. It must write as many lines as it is given, with a blank one for
/// each that it merges into another, so that every line is still counted.
trait LineRewriter {
    fn line(&mut self, line: &[u8], out: &mut Vec<u8>);
    /// Writes the lines that are still held back.
    fn finish(&mut self, out: &mut Vec<u8>);
}

fn write_line(parts: &[&[u8]], out: &mut Vec<u8>) {
    parts.iter().for_each(|part| out.extend_from_slice(part));
    out.push(b'\n');
}

struct RewritingReader<R, W> {
    chunks: ChunkReader<R>,
    chunk: Chunk,
    rewriter: Option<W>,
    out: io::Cursor<Vec<u8>>,
}

impl<R: Read, W: LineRewriter> RewritingReader<R, W> {
    fn new(text: R, rewriter: W) -> Self {
        Self {
            chunks: ChunkReader::new(text),
            chunk: Chunk::default(),
            rewriter: Some(rewriter),
            out: io::Cursor::default(),
        }
    }
}

impl<R: Read, W: LineRewriter> Read for RewritingReader<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.out.position() == self.out.get_ref().len() as u64 {
            let Some(rewriter) = &mut self.rewriter else {
                return self.chunks.failure.take().map_or(Ok(0), Err);
            };
            self.out.set_position(0);
            let out = self.out.get_mut();
            out.clear();
            if !self.chunks.next_into(&mut self.chunk) {
                rewriter.finish(out);
                self.rewriter = None;
                continue;
            }
            self.chunk
                .lines()
                .for_each(|(_, line)| rewriter.line(line, out));
            // An unfinished last line must stay without a line feed, so that it is known to be
            // unfinished.
            if !self.chunk.text().ends_with(b"\n") {
                rewriter.finish(out);
                out.pop();
            }
        }
        self.out.read(buffer)
    }
}
