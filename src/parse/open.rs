//! Opens a log: looks at as much of it as detection needs, and hands all of it on.

use std::io::Read;

use bstr::ByteSlice;

use super::detect::FIRST_SAMPLE;
use super::infer::{self, KnownFit, Precedent};
use super::own_output::{self, OwnOutput};
use super::{DetectionError, Formats, LogLayout, Precedents, copied_text, reframe};
use crate::input::PeekReader;
use crate::util::words;

/// How many bytes of a file are sampled. Each size is tried if the one before shows no format.
const SAMPLE_SIZES: [usize; 3] = [FIRST_SAMPLE, INFERENCE_SAMPLE, 4 << 20];
/// The least that a layout is inferred from, so that rare values such as a query are in it.
pub(super) const INFERENCE_SAMPLE: usize = 512 << 10;

/// How many lines, within how many bytes, show that a log is in a layout that needs inference.
const GLANCE_LINES: usize = 3;
const GLANCE_BYTES: usize = 8 << 10;

/// A log's text, rewritten if need be so that each record is one line, and its layout.
type OpenedLog<'r, 'f> = (Box<dyn Read + 'r>, Result<LogLayout<'f>, DetectionError>);

impl Formats {
    /// Detects a log's format, unless one of `precedents` suits it. Adds to them what it works out.
    pub fn open<'r, 'f>(
        &'f self,
        text: impl Read + 'r,
        precedents: &mut Precedents<'_, 'f>,
    ) -> OpenedLog<'r, 'f> {
        let mut text = PeekReader::new(text);
        match OwnOutput::of(text.head(own_output::SAMPLE)) {
            Some(output) => (Box::new(text), Err(DetectionError::OwnOutput(output))),
            None => self.open_any(text, precedents),
        }
    }

    /// Like [`Self::open`], but takes botlog's own output for a log too.
    pub fn open_any<'r, 'f>(
        &'f self,
        text: impl Read + 'r,
        precedents: &mut Precedents<'_, 'f>,
    ) -> OpenedLog<'r, 'f> {
        let mut text = PeekReader::new(reframe::before_detection(text));
        let detected = self.detect(&mut text, precedents);
        match &detected {
            Ok(layout) => (reframe::after_detection(text, layout), detected),
            Err(_) => (Box::new(text), detected),
        }
    }

    /// Whether a log can be read without inference. Its first lines may rule that out.
    pub fn is_known_log<'f>(
        &'f self,
        text: impl Read,
        precedents: &mut Precedents<'_, 'f>,
    ) -> bool {
        let mut text = PeekReader::new(text);
        !self.starts_as_inferred(text.lines(GLANCE_BYTES).0, precedents)
            && (self.open(text, precedents).1).is_ok_and(|it| !it.inference.is_needed)
    }

    /// Whether the first line of `text` is in no known format, and a precedent that needed inference reads the first few.
    fn starts_as_inferred<'f>(&'f self, text: &[u8], precedents: &Precedents<'_, 'f>) -> bool {
        let head = bstr::concat(text.lines_with_terminator().take(GLANCE_LINES));
        let first = head.lines().next().unwrap_or_default();
        KnownFit::of(&LogLayout::trial(self, first), first) == KnownFit::Unread
            && (precedents.iter()).any(|it| it.needed_inference() && it.reads(&head))
    }

    fn detect<'f>(
        &'f self,
        text: &mut PeekReader<impl Read>,
        precedents: &mut Precedents<'_, 'f>,
    ) -> Result<LogLayout<'f>, DetectionError> {
        let (head, is_whole) = text.lines(FIRST_SAMPLE);
        let head = copied_text::original(head);
        let known = LogLayout::trial(self, &head);
        let fit = match self.starts_as_inferred(&head, precedents) {
            true => KnownFit::Unread,
            false => KnownFit::of(&known, &head),
        };
        if fit == KnownFit::Sure
            && let Ok(layout) = known.settle(&head, is_whole, None)
        {
            return self.resample(text, Ok(layout));
        }
        for precedent in precedents.iter() {
            let (head, is_whole) = text.lines(INFERENCE_SAMPLE);
            match precedent.lend(fit, head, is_whole) {
                Some(layout) if precedent.is_incomplete => return self.resample(text, Ok(layout)),
                Some(layout) => return Ok(layout),
                None => {}
            }
        }
        // What is inferred from the smallest sample is not kept.
        let sizes = &SAMPLE_SIZES[usize::from(fit == KnownFit::Unread)..];
        let first = self.detect_at_start(text, sizes);
        let layout = self.resample(text, first)?;
        let sample = (layout.varied_lines.as_deref()).unwrap_or(text.lines_so_far().0);
        if let Some(precedent) = Precedent::of(&layout, fit, sample) {
            precedents.add(precedent);
        }
        Ok(layout)
    }

    /// Detects the format again from more varied lines, if the values of the `first` ones have decided.
    fn resample<'f>(
        &'f self,
        text: &mut PeekReader<impl Read>,
        first: Result<LogLayout<'f>, DetectionError>,
    ) -> Result<LogLayout<'f>, DetectionError> {
        let date_order = match &first {
            Ok(layout) if layout.depends_on_values => layout.date_order,
            Err(DetectionError::Other(_)) => self.settings.date_order,
            _ => return first,
        };
        let Some(varied) = infer::varied_lines(text, first.as_ref().ok()) else {
            return first;
        };
        let (start, is_whole) = text.lines_so_far();
        if first
            .as_ref()
            .is_ok_and(|first| Precedent::is_borne_out(first, start, &varied))
        {
            return first;
        }
        // Unless the first layout has settled the order of dates, the lines left out may decide it.
        let is_whole = is_whole && first.is_ok();
        let is_better = |second: &LogLayout<'_>| match &first {
            Ok(first) => infer::is_improvement(second, first, start, &varied),
            Err(_) => infer::reads_start(second, start),
        };
        match LogLayout::detect(self, &varied, is_whole, date_order) {
            Ok(second) if is_better(&second) => Ok(LogLayout {
                varied_lines: Some(varied.into()),
                ..second
            }),
            _ => first,
        }
    }

    fn detect_at_start(
        &self,
        text: &mut PeekReader<impl Read>,
        sizes: &[usize],
    ) -> Result<LogLayout<'_>, DetectionError> {
        let mut detected = Err(DetectionError::Empty);
        for &length in sizes {
            let (head, is_whole) = text.lines(length);
            detected = LogLayout::detect(self, head, is_whole, self.settings.date_order);
            let is_sure =
                |layout: &LogLayout<'_>| length >= INFERENCE_SAMPLE || !layout.is_inferred();
            if detected.as_ref().is_ok_and(is_sure) || is_whole {
                break;
            }
            if matches!(detected, Err(DetectionError::Empty)) {
                let why = format!(
                    "no request in its first {}; a line may be 1 MiB long",
                    words::size(length as u64)
                );
                detected = Err(DetectionError::Other(why));
            }
        }
        detected
    }
}
