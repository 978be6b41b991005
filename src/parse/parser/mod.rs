//! Turns a line into a request. The file's usual formats are tried first, and then all others.

mod gained_fields;
mod layers;
mod one_format;

use std::borrow::Cow;
use std::sync::Arc;

use bstr::ByteSlice;
use memchr::memmem;

use super::blanks::{trim_line, trim_row, with_blanks};
use super::columns::ColumnLayout;
use super::combined::LineExtras;
use super::detect::PlainLines;
use super::fields::FieldValues;
use super::formats::{FormatSyntax, LogFormat};
use super::host_position::HostPosition;
use super::infer::{has_misplaced_value, has_taken_neighbour, mentions_request};
use super::messages::{is_error_log_line, is_message, resembles_request};
use super::record::RecordSyntax;
use super::wrapper::LastHeader;
use super::{LogLayout, Mismatch, NoRequest, TimeParser, copied_text, datetime, json};
use crate::model::Request;

pub(super) use gained_fields::GainedFields;

const MAX_WRAPPERS: usize = 3;
/// A prime, so that it cannot keep step with a regular visitor.
pub(crate) const CHECK_INTERVAL: u64 = 61;

/// Parses the lines of one file. Each chunk gets a clone, which knows the W3C headers of the chunks
/// before it.
#[derive(Clone)]
pub(crate) struct LineParser<'l> {
    layout: &'l LogLayout<'l>,
    mending: Mending,
    /// The fields that the coming lines are expected to have gained.
    pub(super) gained: GainedFields,
    /// Whether the last line was read with the gained fields.
    has_gained_fields: bool,
    /// Whether it had a misplaced value until it was cut another way.
    has_moved_value: bool,
    /// Whether it had more separators than its template.
    pub has_extra_separator: bool,
    pub(super) times: TimeParser,
    pub(super) hosts: HostPosition,
    last_header: LastHeader,
    pub(super) columns: Option<Arc<ColumnLayout<'l>>>,
    /// The format that read the last line. This and the fields after it serve detection.
    pub(super) found: Option<&'l LogFormat>,
    /// The wrapper that the last line was in.
    pub(super) wrapper: Option<&'static str>,
    /// The outermost envelope that it was in.
    pub(super) envelope: Option<&'static str>,
    /// The last line's response time, if it named no unit.
    pub(super) unitless_duration: Option<Vec<u8>>,
    /// Set if it was a combined line.
    pub(super) extras: Option<LineExtras>,
    /// The format that the last rejected line came closest to.
    pub(super) nearest: Option<(&'l LogFormat, Mismatch)>,
}

/// What the coming lines may need beyond parsing.
#[derive(Clone, Copy)]
enum Mending {
    Nothing,
    Ports,
    TextAndPorts,
}

type LineResult<'a> = Result<Request<'a>, NoRequest>;

impl<'l> LineParser<'l> {
    pub(super) fn new(layout: &'l LogLayout<'l>) -> Self {
        Self {
            layout,
            mending: Mending::TextAndPorts,
            gained: layout.optional_fields,
            has_gained_fields: false,
            has_moved_value: false,
            has_extra_separator: false,
            times: TimeParser::new(layout.formats.settings.zone, layout.date_order),
            hosts: HostPosition {
                usual: layout.host_position,
                found: None,
            },
            last_header: LastHeader::default(),
            columns: layout.header.as_ref().map(|(_, columns)| columns.clone()),
            found: None,
            wrapper: None,
            envelope: None,
            unitless_duration: None,
            extras: None,
            nearest: None,
        }
    }

    /// Whether the layout was worked out from the first lines, and `request` shows that it may have
    /// changed since. Only one line in [`CHECK_INTERVAL`] is looked at.
    #[inline]
    pub fn doubts_layout(&self, number: u64, request: &Request<'_>) -> bool {
        number.is_multiple_of(CHECK_INTERVAL)
            && self.layout.is_inferred()
            && !self.layout.inference.has_misplaced_values
            && (self.shows_misplaced_value(request) || has_taken_neighbour(&request.agent))
    }

    /// For the last line's request. A URL that has grown may hide a field that was added after it.
    pub(super) fn shows_misplaced_value(&self, request: &Request<'_>) -> bool {
        self.has_moved_value || has_misplaced_value(request)
    }

    /// Whether a `#Fields:` line has named the columns.
    pub(super) fn has_seen_directive(&self) -> bool {
        self.columns.is_some() && self.layout.header.is_none()
    }

    /// Applies the W3C headers in `text` without parsing its rows, so that this parser is ready for
    /// the next chunk while a clone parses this one.
    pub fn apply_directives(&mut self, text: &[u8]) {
        if self.layout.has_directives {
            let text = &*copied_text::original(text);
            let mut marks = Vec::from_iter(memmem::find_iter(text, "#Fields:"));
            marks.extend(memmem::find_iter(text, "Date:").chain([0]));
            marks.sort_unstable();
            // A line that holds several marks is applied only once.
            let mut end = 0;
            for at in marks {
                if at >= end {
                    let start = text[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
                    let line = text[start..].lines().next().unwrap_or_default();
                    self.apply_directive(trim_line(line));
                    end = start + line.len();
                }
            }
        }
    }

    /// Returns `text` as the server wrote it, which is quicker than restoring it line by line. The
    /// coming lines must be taken from the result.
    pub fn restore_ahead<'t>(&mut self, text: &'t [u8]) -> Cow<'t, [u8]> {
        self.mending = match self.layout.ports.need_stripping() {
            true => Mending::Ports,
            false => Mending::Nothing,
        };
        copied_text::original(text)
    }

    /// Parses the line `raw`, whose `number` counts from one.
    #[inline(always)]
    pub fn parse<'a>(&mut self, number: u64, raw: &'a [u8]) -> LineResult<'a> {
        match self.mending {
            Mending::Nothing => self.parse_as_it_is(number, raw),
            _ => self.parse_mending(number, raw),
        }
    }

    #[inline(never)]
    fn parse_mending<'a>(&mut self, number: u64, raw: &'a [u8]) -> LineResult<'a> {
        let line = match self.mending {
            Mending::TextAndPorts => copied_text::original(raw),
            _ => raw.into(),
        };
        let mut outcome = match line {
            Cow::Borrowed(line) => self.parse_as_it_is(number, line),
            Cow::Owned(line) => self.parse_as_it_is(number, &line).map(Request::into_owned),
        };
        if let Ok(request) = &mut outcome {
            self.layout.ports.strip(request);
        }
        outcome
    }

    #[inline(always)]
    fn parse_as_it_is<'a>(&mut self, number: u64, raw: &'a [u8]) -> LineResult<'a> {
        (self.has_moved_value, self.has_extra_separator) = (false, false);
        self.has_gained_fields = false;
        let line = trim_line(raw);
        match self.layout.plain {
            _ if line.starts_with(b"#") => {}
            Some(PlainLines::Combined) => {
                let format = &self.layout.combined;
                if let Ok(request) = format.parse(line, &mut self.times, &mut self.hosts) {
                    return Ok(request);
                }
            }
            Some(PlainLines::Other) if !line.is_empty() => {
                if let Some(format) = self.layout.first_format()
                    && let Ok(request) = self.parse_as(format, self.row(format, raw, line))
                {
                    return Ok(request);
                }
            }
            Some(PlainLines::Enveloped) => {
                if let Ok(request) = self.parse_plainly_enveloped(raw) {
                    return Ok(request);
                }
            }
            _ => {}
        }
        self.parse_any(number, raw, line)
    }

    /// Parses a line that is not plainly in the file's commonest format.
    fn parse_any<'a>(&mut self, number: u64, raw: &'a [u8], line: &'a [u8]) -> LineResult<'a> {
        (self.found, self.wrapper, self.nearest, self.extras) = (None, None, None, None);
        let inference = &self.layout.inference;
        if line.is_empty()
            || number <= inference.title_lines
            || self
                .layout
                .header
                .as_ref()
                .is_some_and(|(header, _)| number <= *header)
        {
            return Err(NoRequest::Skipped);
        }
        if line.starts_with(b"#") {
            if self.layout.has_directives {
                self.apply_directive(line);
            }
            return Err(NoRequest::Skipped);
        }
        if self.layout.header.is_some() {
            return self.parse_row(trim_row(raw));
        }
        if matches!(self.layout.plain, Some(PlainLines::Combined))
            && let Some(request) = self.parse_by_second_format(line)
        {
            return Ok(request);
        }
        self.parse_enveloped(raw, &inference.envelopes)
    }

    /// Returns `raw` as `format` reads it. That is the trimmed `line`, unless its first or last value is empty.
    #[inline(always)]
    fn row<'a>(&self, format: &LogFormat, raw: &'a [u8], line: &'a [u8]) -> &'a [u8] {
        match &format.syntax {
            FormatSyntax::Templates(parsers) if raw.len() > line.len() => {
                parsers[0].trim(self.layout.inference.margins.strip(with_blanks(raw)))
            }
            _ => line,
        }
    }

    /// Parses an untrimmed line that is in no envelope, but may be in wrappers.
    fn parse_content<'a>(&mut self, raw: &'a [u8]) -> LineResult<'a> {
        let (layout, line) = (self.layout, trim_line(raw));
        // Of the known formats, only the user's pattern keeps blanks, and it is then the only one.
        let format = (layout.inference.format.as_deref()).or(layout.formats.all.first());
        let row = format.map_or(line, |format| self.row(format, raw, line));
        match self.parse_content_as_it_is(row) {
            // Its space may be a stray one after all. Without its tab, every value would move.
            Err(_) if row != line && !row.starts_with(b"\t") => self.parse_content_as_it_is(line),
            outcome => outcome,
        }
    }

    fn parse_content_as_it_is<'a>(&mut self, line: &'a [u8]) -> LineResult<'a> {
        let inference = &self.layout.inference;
        let is_inner = !inference.envelopes.is_empty();
        let mut outcome = Err(Mismatch::at("a request", line).into());
        if !self.layout.wrapped || inference.reads_text() {
            outcome = self.parse_detected(line);
        }
        let is_rejected = |outcome: &LineResult<'a>| matches!(outcome, Err(NoRequest::Rejected(_)));
        if !is_rejected(&outcome) {
            return outcome;
        }
        if inference.is_exclusive {
            let is_other = is_error_log_line(line)
                || (is_inner || is_message(line)) && !mentions_request(line);
            outcome = if is_other {
                Err(NoRequest::Skipped)
            } else {
                outcome
            };
        } else {
            // A broken request in an inferred layout may start as a message does.
            let is_request =
                || inference.reads_text() && mentions_request(line) && !is_error_log_line(line);
            outcome = match self.parse_wrapped(
                line,
                MAX_WRAPPERS,
                is_inner || inference.labels.is_some(),
            ) {
                Err(NoRequest::Skipped) if is_request() => outcome,
                wrapped => wrapped,
            };
        }
        match &inference.second_format {
            Some(format) if is_rejected(&outcome) => {
                let second = self.parse_as(format, line);
                self.record_attempt(format, second).or(outcome)
            }
            _ => outcome,
        }
    }

    /// Applies a W3C header line: `#Fields:` sets the columns, and `#Date:` the date of rows
    /// without one.
    fn apply_directive(&mut self, line: &[u8]) {
        if let Some(columns) = ColumnLayout::of_directive(line, self.layout.formats) {
            self.columns = Some(Arc::new(columns));
        } else if let Some(date) = line
            .strip_prefix(b"#Date:")
            .or_else(|| line.strip_prefix(b"#Start-Date:"))
        {
            self.times.date = datetime::whole(date).and_then(|logged| logged.date);
        }
    }

    /// Parses a row of a W3C, CSV or TSV file. A repeated header is skipped.
    fn parse_row<'a>(&mut self, line: &'a [u8]) -> LineResult<'a> {
        let Some(columns) = &self.columns else {
            return Err(Mismatch::at("a header", line).into());
        };
        let (format, mut fields) = (columns.format, FieldValues::new(self.layout.unit));
        let read = columns.read(line, &mut fields);
        match read.and_then(|()| self.assemble(format, &fields)) {
            Err(_)
                if self
                    .columns
                    .as_ref()
                    .is_some_and(|columns| columns.is_header(line)) =>
            {
                Err(NoRequest::Skipped)
            }
            outcome => self.record_attempt(format, outcome),
        }
    }

    /// Parses a line in the formats that detection found in this file.
    fn parse_detected<'a>(&mut self, line: &'a [u8]) -> LineResult<'a> {
        if self.columns.is_some() {
            return self.parse_row(line);
        }
        let inferred = self.layout.inference.format.as_deref();
        self.first_of(
            inferred
                .into_iter()
                .chain(self.layout.usual.iter().copied()),
            line,
        )
    }

    /// Parses a line without a wrapper, in any format. `is_inner` says that it was inside one,
    /// where other programs' output is to be expected.
    fn parse_unwrapped<'a>(&mut self, line: &'a [u8], is_inner: bool) -> LineResult<'a> {
        let mut outcome = self.parse_detected(line);
        if matches!(outcome, Err(NoRequest::Rejected(_))) {
            outcome = if line.starts_with(b"{") {
                self.parse_json(line)
            } else {
                let text = self
                    .layout
                    .formats
                    .all
                    .iter()
                    .filter(|format| !matches!(format.syntax, FormatSyntax::Keys(_)));
                self.first_of(text, line)
            };
        }
        let shares_stream = is_inner
            || self
                .layout
                .usual
                .iter()
                .any(|format| matches!(format.syntax, FormatSyntax::Haproxy));
        match outcome {
            Err(_) if is_message(line) || (shares_stream && !resembles_request(line)) => {
                Err(NoRequest::Skipped)
            }
            outcome => outcome,
        }
    }

    /// Parses a JSON record in the format that its keys point to.
    fn parse_json<'a>(&mut self, line: &'a [u8]) -> LineResult<'a> {
        let mut record = Vec::new();
        let walked = json::walk(line, &mut |leaf| record.push((leaf.key, leaf.raw)));
        let Some((format, keys)) = self.layout.formats.for_record(&record) else {
            return self.first_of(self.layout.formats.all.iter(), line);
        };
        let outcome = walked.map_err(NoRequest::from).and_then(|()| {
            let mut fields = FieldValues::new(self.layout.unit);
            let keys = self.layout.keys_of(format).unwrap_or(keys);
            RecordSyntax::Json.read(line, keys, &mut fields)?;
            if fields.is_request() {
                self.assemble(format, &fields)
            } else {
                Err(NoRequest::Skipped)
            }
        });
        self.record_attempt(format, outcome)
    }

    /// Parses a line in the first of `formats` that fits.
    fn first_of<'a>(
        &mut self,
        formats: impl Iterator<Item = &'l LogFormat>,
        line: &'a [u8],
    ) -> LineResult<'a> {
        let mut furthest = Mismatch::at("a request", line);
        for format in formats {
            let outcome = self.parse_as(format, line);
            match self.record_attempt(format, outcome) {
                Err(NoRequest::Rejected(mismatch)) => furthest = furthest.further(mismatch),
                outcome => return outcome,
            }
        }
        Err(self
            .nearest
            .map_or(furthest, |(_, mismatch)| mismatch)
            .into())
    }

    /// Records which format read the line or came closest, and passes `outcome` on.
    fn record_attempt<'a>(
        &mut self,
        format: &'l LogFormat,
        outcome: LineResult<'a>,
    ) -> LineResult<'a> {
        match outcome {
            // The file's own format explains a broken line best, even if another gets further.
            Err(NoRequest::Rejected(mismatch)) => {
                let is_further = |(_, known): (_, Mismatch)| {
                    self.layout.usual.is_empty()
                        && self.layout.inference.format.is_none()
                        && mismatch.remaining() < known.remaining()
                };
                if self.nearest.is_none_or(is_further) {
                    self.nearest = Some((format, mismatch));
                }
            }
            _ => self.found = Some(format),
        }
        outcome
    }
}
