//! The lines from which a layout is inferred.

use bstr::ByteSlice;

use super::look::{may_hold_request, mentions_request};
use super::margins::Margins;
use crate::parse::LogLayout;
use crate::parse::blanks::{trim_line, trim_row, with_blanks};
use crate::parse::envelope::Envelope;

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
    /// With the blanks at their ends.
    texts: Vec<Vec<u8>>,
    pub margins: Margins,
    /// Whether an envelope gives them a time.
    pub has_outer_time: bool,
}

impl InnerLines {
    /// Returns them trimmed.
    pub fn all(&self) -> Vec<&[u8]> {
        self.texts.iter().map(|it| trim_row(it)).collect()
    }

    /// Returns them as templates take them, with any blanks at their ends that may be empty values.
    pub fn rows(&self) -> Vec<&[u8]> {
        self.texts.iter().map(|it| self.margins.strip(it)).collect()
    }

    /// Returns them with all the blanks that not every line has.
    pub fn untrimmed(&self) -> Vec<&[u8]> {
        (self.texts.iter().map(|it| self.margins.strip_common(it))).collect()
    }

    /// Returns those that these lines show, whatever their layout has.
    pub fn own_margins(&self) -> Margins {
        let lines = self.texts.iter().map(Vec::as_slice);
        match lines.clone().any(|it| it.trim_ascii() != it) {
            true => Margins::of(&requests_among(lines.collect())),
            false => Margins::default(),
        }
    }

    pub fn after(&self, number: u64) -> Vec<&[u8]> {
        self.all()
            .split_off(self.numbers.partition_point(|it| *it <= number))
    }

    pub fn requests(&self) -> Vec<&[u8]> {
        requests_among(self.all())
    }

    pub fn request_rows(&self) -> Vec<&[u8]> {
        requests_among(self.rows())
    }
}

/// Returns those of the lines at the start of `text`.
pub(in crate::parse) fn margins_in(layout: &LogLayout<'_>, text: &[u8]) -> Margins {
    Sample::of(text, SAMPLE_LINES).inside(layout).margins
}

/// Returns the requests, without other programs' messages where it can tell them apart.
fn requests_among(mut lines: Vec<&[u8]>) -> Vec<&[u8]> {
    lines.retain(|line| may_hold_request(line.trim_ascii_start()));
    if lines.iter().filter(|line| mentions_request(line)).count() * 10 >= lines.len() {
        lines.retain(|line| mentions_request(line));
    }
    lines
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
        for &(number, line) in self
            .0
            .iter()
            .filter(|it| it.0 > layout.inference.title_lines)
        {
            let open = |(text, has_time): (Vec<u8>, bool), envelope: &Envelope| {
                let layer = envelope.open(&text).ok()?;
                Some((
                    with_blanks(&layer.inner).to_vec(),
                    has_time || layer.time.is_some(),
                ))
            };
            let opened = (layout.inference.envelopes.iter())
                .try_fold((with_blanks(line).to_vec(), false), open);
            if let Some((text, has_time)) =
                opened.filter(|it| !matches!(it.0.trim_ascii_start(), [] | [b'#', ..]))
            {
                numbers.push(number);
                texts.push(text);
                timed += usize::from(has_time);
            }
        }
        let mut inner = InnerLines {
            has_outer_time: 2 * timed > texts.len(),
            margins: layout.inference.margins,
            numbers,
            texts,
        };
        if layout.inference.format.is_none() {
            inner.margins = inner.own_margins();
        }
        inner
    }
}
