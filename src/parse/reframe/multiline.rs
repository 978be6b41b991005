//! Joins records that span several lines.

use bstr::ByteSlice;

use super::{LineRewriter, write_line};
use crate::input::MAX_LINE;
use crate::parse::blanks::trim_row;
use crate::parse::{columns, trim_line, wrapper};

const DOCKER_START: &[u8] = br#"{"log":""#;
const DOCKER_STREAM: &str = r#"","stream":""#;
/// Docker cuts lines at this length.
const DOCKER_FRAGMENT: usize = 16 * 1024;
/// The most lines that one CSV row may span. A quote that stays open for longer is a stray one.
const MAX_ROW_LINES: usize = 20;

/// One line of a container's log: the text that the program wrote, and the wrapper around it.
struct LineFragment<'a> {
    before: &'a [u8],
    text: &'a [u8],
    after: &'a [u8],
    is_stderr: bool,
    continues: bool,
}

fn docker(line: &[u8]) -> Option<LineFragment<'_>> {
    let body = line.strip_prefix(DOCKER_START)?;
    let (text, after) = body.split_at(body.rfind(DOCKER_STREAM)?);
    let is_stderr = after[DOCKER_STREAM.len()..].starts_with(b"stderr");
    Some(LineFragment {
        before: DOCKER_START,
        text,
        after,
        is_stderr,
        continues: !text.ends_with(br"\n"),
    })
}

fn cri(line: &[u8]) -> Option<LineFragment<'_>> {
    let (text, (_, stream, continues)) = wrapper::cri_header(line).ok()?;
    let before = &line[..line.len() - text.len()];
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    Some(LineFragment {
        before,
        text,
        after: b"",
        is_stderr: stream == b"stderr",
        continues,
    })
}

/// Joins the parts into which container runtimes cut long lines.
pub(super) struct FragmentJoiner {
    split: fn(&[u8]) -> Option<LineFragment<'_>>,
    /// For stdout and for stderr: the line joined so far, and the end of its wrapper.
    held: [Option<(Vec<u8>, Vec<u8>)>; 2],
}

impl FragmentJoiner {
    pub fn for_log(head: &[u8]) -> Option<Self> {
        let lines = || head.lines().take(50).map(trim_line);
        // Docker marks a line's last part with `\n`. Some tools strip that from every line, and
        // then its absence does not mean that the line continues.
        let marks_ends = lines()
            .filter_map(docker)
            .any(|fragment| !fragment.continues || fragment.text.len() >= DOCKER_FRAGMENT);
        let split = if marks_ends {
            docker
        } else {
            lines().find_map(cri).map(|_| cri)?
        };
        Some(Self {
            split,
            held: Default::default(),
        })
    }
}

impl LineRewriter for FragmentJoiner {
    fn line(&mut self, line: &[u8], out: &mut Vec<u8>) {
        let Some(fragment) = (self.split)(line) else {
            return write_line(&[line], out);
        };
        let slot = &mut self.held[usize::from(fragment.is_stderr)];
        let Some((joined, after)) = slot else {
            if fragment.continues {
                return *slot = Some((
                    [fragment.before, fragment.text].concat(),
                    fragment.after.to_vec(),
                ));
            }
            return write_line(&[line], out);
        };
        out.push(b'\n');
        if joined.len() <= MAX_LINE {
            joined.extend_from_slice(fragment.text);
        }
        if !fragment.continues {
            write_line(&[joined, after], out);
            *slot = None;
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        for (joined, after) in self.held.iter_mut().filter_map(Option::take) {
            write_line(&[&joined, &after], out);
        }
    }
}

/// Joins the lines of a CSV row that has a line break in a quoted cell.
pub(super) struct CsvRowJoiner {
    delimiter: u8,
    /// How many cells the header has, if that is known.
    width: Option<usize>,
    held: Vec<Vec<u8>>,
}

impl CsvRowJoiner {
    pub fn new(delimiter: u8, width: Option<usize>) -> Self {
        Self {
            delimiter,
            width,
            held: Vec::new(),
        }
    }

    fn is_whole_row(&self, line: &[u8]) -> bool {
        self.width == Some(columns::cells(trim_row(line), self.delimiter).count())
    }
}

impl LineRewriter for CsvRowJoiner {
    fn line(&mut self, line: &[u8], out: &mut Vec<u8>) {
        // Two lines that each have every cell are two rows, and the first has a stray quote.
        if self
            .held
            .first()
            .is_some_and(|first| self.is_whole_row(first) && self.is_whole_row(line))
        {
            self.finish(out);
        }
        if self.held.is_empty() && !columns::is_unfinished(trim_line(line), self.delimiter) {
            return write_line(&[line], out);
        }
        self.held.push(line.to_vec());
        let row = self.held.join(&b' ');
        let is_balanced = memchr::memchr_iter(b'"', &row).count().is_multiple_of(2);
        if is_balanced && !columns::is_unfinished(trim_line(&row), self.delimiter) {
            write_line(&[&row, &vec![b'\n'; self.held.len() - 1]], out);
            self.held.clear();
        } else if self.held.len() >= MAX_ROW_LINES {
            self.finish(out);
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        self.held
            .drain(..)
            .for_each(|line| write_line(&[&line], out));
    }
}
