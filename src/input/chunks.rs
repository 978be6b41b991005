//! Cuts a stream into chunks that end at a line end.

use std::io::{self, Read};

use memchr::{memchr_iter, memrchr};

/// The longest line that is parsed. It is generous because the URLs of crawler traps are long.
pub(crate) const MAX_LINE: usize = 1 << 20;
/// The bytes read at a time: few enough to stay in a core's cache until they are parsed.
const CHUNK: usize = 256 * 1024;

/// A run of whole lines. A line longer than [`MAX_LINE`] may be cut short, but is left longer than
/// that limit so that it is still rejected.
#[derive(Debug, Default)]
pub(crate) struct Chunk {
    /// Kept at its full length between uses, so that it need not be zeroed again.
    buffer: Vec<u8>,
    length: usize,
    /// The number of the first line, counted from one.
    pub first_line: u64,
}

impl Chunk {
    /// `text` must be whole lines.
    pub fn new(text: Vec<u8>, first_line: u64) -> Self {
        Self {
            length: text.len(),
            buffer: text,
            first_line,
        }
    }

    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// Returns each line with its number, and without its line feed.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let text = self.text();
        let unterminated = text
            .last()
            .filter(|&&last| last != b'\n')
            .map(|_| text.len());
        let mut start = 0;
        let lines = memchr_iter(b'\n', text)
            .chain(unterminated)
            .map(move |end| {
                let line = &text[start..end];
                start = end + 1;
                line
            });
        (self.first_line..).zip(lines)
    }

    /// Returns the log's last line with its number, if it may have been cut short.
    pub fn unfinished_line(&self) -> Option<(u64, &[u8])> {
        let text = self.text();
        let line = &text[memrchr(b'\n', text).map_or(0, |last| last + 1)..];
        (!is_finished(line)).then(|| self.lines().last())?
    }
}

/// When an unfinished last line is left out.
enum HoldLastLine {
    Never,
    /// If the stream ends in an error.
    IfCut,
    /// The file is still being written.
    Always,
}

/// Reads a stream as chunks.
pub(crate) struct ChunkReader<R> {
    reader: R,
    /// The start of a line whose end has not been read yet.
    carry: Vec<u8>,
    next_line: u64,
    ended: bool,
    holding: HoldLastLine,
    /// Whether an unfinished last line was left out.
    pub held_line: bool,
    /// The error that ended the stream early. The lines before it have been delivered.
    pub failure: Option<io::Error>,
}

impl<R: Read> ChunkReader<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            carry: Vec::new(),
            next_line: 1,
            ended: false,
            holding: HoldLastLine::Never,
            held_line: false,
            failure: None,
        }
    }

    /// Leaves out a last line without a line feed if the file is live or turns out to be cut,
    /// since more of that line may come.
    pub fn hold_unfinished_line(&mut self, is_live: bool) {
        self.holding = match is_live {
            true => HoldLastLine::Always,
            false => HoldLastLine::IfCut,
        };
    }

    /// Whether the stream held nothing but an unfinished line.
    pub fn held_only_line(&self) -> bool {
        self.held_line && self.next_line == 1
    }

    /// Fills `chunk` with the next lines. Returns false at the end of the stream.
    pub fn next_into(&mut self, chunk: &mut Chunk) -> bool {
        chunk.length = self.carry.len();
        grow(&mut chunk.buffer, chunk.length);
        chunk.buffer[..chunk.length].copy_from_slice(&self.carry);
        self.carry.clear();
        while !self.ended {
            let start = chunk.length;
            self.read_more(chunk);
            if self.ended {
                break;
            }
            if let Some(last) = memrchr(b'\n', &chunk.buffer[start..chunk.length]) {
                let end = start + last + 1;
                self.carry
                    .extend_from_slice(&chunk.buffer[end..chunk.length]);
                chunk.length = end;
                break;
            }
            // Drop the leading NULs of a log that was truncated while a server wrote to it.
            let padding = chunk.text().iter().take_while(|&&b| b == 0).count();
            chunk.buffer.copy_within(padding..chunk.length, 0);
            chunk.length = (chunk.length - padding).min(MAX_LINE + 1);
        }
        let holds_last_line = match self.holding {
            HoldLastLine::Never => false,
            HoldLastLine::IfCut => self.failure.is_some(),
            HoldLastLine::Always => true,
        };
        if holds_last_line {
            let whole = memrchr(b'\n', chunk.text()).map_or(0, |last| last + 1);
            if !is_finished(&chunk.text()[whole..]) {
                (chunk.length, self.held_line) = (whole, true);
            }
        }
        chunk.first_line = self.next_line;
        self.next_line += memchr_iter(b'\n', chunk.text()).count() as u64;
        chunk.length > 0
    }

    fn read_more(&mut self, chunk: &mut Chunk) {
        let full = chunk.length + CHUNK;
        grow(&mut chunk.buffer, full);
        while chunk.length < full && !self.ended {
            match self.reader.read(&mut chunk.buffer[chunk.length..full]) {
                Ok(0) => self.ended = true,
                Ok(length) => chunk.length += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.ended, self.failure) = (true, Some(error)),
            }
        }
    }
}

/// Whether a last line is known to be complete although it has no line feed, as a valid JSON object
/// is.
fn is_finished(line: &[u8]) -> bool {
    line.is_empty()
        || (line.starts_with(b"{") && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok())
}

fn grow(buffer: &mut Vec<u8>, length: usize) {
    if buffer.len() < length {
        buffer.resize(length, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_lengths(text: &[u8]) -> Vec<(u64, usize)> {
        let (mut chunks, mut chunk, mut found) =
            (ChunkReader::new(text), Chunk::default(), Vec::new());
        while chunks.next_into(&mut chunk) {
            assert!(chunk.buffer.len() <= MAX_LINE + 2 * CHUNK);
            found.extend(chunk.lines().map(|(number, line)| (number, line.len())));
        }
        found
    }

    #[test]
    fn lines_survive_chunk_boundaries() {
        let lengths = [10, CHUNK - 12, 0, CHUNK, MAX_LINE, 5];
        let text = lengths.map(|length| vec![b'a'; length]).join(&b'\n');
        assert_eq!(line_lengths(&text), (1..).zip(lengths).collect::<Vec<_>>());
    }

    #[test]
    fn an_endless_line_is_cut_and_stays_one_line() {
        let text = [vec![b'a'; 5 * MAX_LINE], b"next".to_vec()].join(&b'\n');
        let found = line_lengths(&text);
        assert!(found[0].1 > MAX_LINE);
        assert_eq!(found[1..], [(2, 4)]);
    }
}
