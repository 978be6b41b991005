//! The lines from which a layout is inferred.

use bstr::ByteSlice;

use super::look::{may_hold_request, mentions_request};
use crate::parse::envelope::Envelope;
use crate::parse::parser::trim_row;
use crate::parse::{LogLayout, columns, trim_line};

/// The most lines that may hold a request in a sample, and the longest of them.
pub(in crate::parse) const SAMPLE_LINES: usize = 1000;
const LONGEST_LINE: usize = 16 << 10;
/// How many lines without a request are kept, since they may be a header.
const OTHER_LINES: usize = 40;

/// The first lines of a file, by their numbers.
pub(super) struct Sample<'a>(pub Vec<(u64, &'a [u8])>);

/// The lines of a sample inside a layout's envelopes.
pub(super) struct InnerLines {
    pub numbers: Vec<u64>,
    texts: Vec<Vec<u8>>,
    pub blank_ends: Vec<BlankEnds>,
    /// Whether an envelope gives them a time.
    pub has_outer_time: bool,
}

/// How many spaces and tabs each end of a line had before it was trimmed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct BlankEnds {
    pub start: usize,
    pub end: usize,
}

impl BlankEnds {
    fn of(line: &[u8]) -> Self {
        let is_blank = |it: &&u8| matches!(it, b' ' | b'\t');
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        Self {
            start: line.iter().take_while(is_blank).count(),
            end: line.iter().rev().take_while(is_blank).count(),
        }
    }

    /// Returns those of `inner`, if these are the ends of the `outer` line. Some envelopes have trimmed it.
    fn inside(self, envelope: &Envelope, outer: &[u8], inner: &[u8]) -> Self {
        if let Envelope::Column {
            delimiter, column, ..
        } = *envelope
        {
            let mut starts = columns::cells(outer, delimiter).skip(column).map(|it| it.1);
            let (from, next) = (starts.next().unwrap_or_default(), starts.next());
            let cell = &from[..from.len() - next.map_or(0, |it| it.len() + 1)];
            return Self::of(cell.trim_with(|it| it == '"'));
        }
        let (own, header) = (Self::of(inner), outer.strip_suffix(inner));
        Self {
            start: match header {
                Some([]) => self.start,
                // One space ends the header.
                Some(header) => own.start + Self::of(header).end.saturating_sub(1),
                None => own.start,
            },
            end: own.end + header.map_or(0, |_| self.end),
        }
    }
}

impl InnerLines {
    pub fn all(&self) -> Vec<&[u8]> {
        self.texts.iter().map(Vec::as_slice).collect()
    }

    pub fn after(&self, number: u64) -> Vec<&[u8]> {
        self.all()
            .split_off(self.numbers.partition_point(|it| *it <= number))
    }

    /// Returns the requests, without other programs' messages where it can tell them apart.
    pub fn requests(&self) -> Vec<&[u8]> {
        let mut lines = self.all();
        lines.retain(|line| may_hold_request(line));
        if lines.iter().filter(|line| mentions_request(line)).count() * 10 >= lines.len() {
            lines.retain(|line| mentions_request(line));
        }
        lines
    }
}

impl<'a> Sample<'a> {
    /// Takes up to `count` lines that may hold a request, and the first few others for their headers.
    pub fn of(text: &'a [u8], count: usize) -> Self {
        let (mut lines, mut others) = (Vec::new(), 0);
        for (number, line) in (1..)
            .zip(text.lines())
            .filter(|it| it.1.len() <= LONGEST_LINE)
        {
            let is_other = !may_hold_request(trim_line(line));
            if !is_other || others < OTHER_LINES {
                others += usize::from(is_other);
                lines.push((number, line));
            }
            if lines.len() - others >= count {
                break;
            }
        }
        Self(lines)
    }

    /// Takes the first lines, whatever they hold.
    pub fn first(text: &'a [u8]) -> Self {
        Self((1..).zip(text.lines()).take(SAMPLE_LINES).collect())
    }

    pub fn inside(&self, layout: &LogLayout<'_>) -> InnerLines {
        let (mut numbers, mut texts, mut timed) = (Vec::new(), Vec::new(), 0);
        let mut blank_ends = Vec::new();
        for &(number, line) in self
            .0
            .iter()
            .filter(|it| it.0 > layout.inference.title_lines)
        {
            let mut ends = BlankEnds::of(line);
            let open = |(text, has_time): (Vec<u8>, bool), envelope: &Envelope| {
                let layer = envelope.open(&text).ok()?;
                ends = ends.inside(envelope, &text, &layer.inner);
                Some((
                    trim_line(&layer.inner).to_vec(),
                    has_time || layer.time.is_some(),
                ))
            };
            let opened = (layout.inference.envelopes.iter())
                .try_fold((trim_row(line).to_vec(), false), open);
            if let Some((text, has_time)) =
                opened.filter(|it| !it.0.is_empty() && !it.0.starts_with(b"#"))
            {
                numbers.push(number);
                texts.push(text);
                blank_ends.push(ends);
                timed += usize::from(has_time);
            }
        }
        InnerLines {
            has_outer_time: 2 * timed > texts.len(),
            numbers,
            texts,
            blank_ends,
        }
    }
}
