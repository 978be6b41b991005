//! Opens a log: looks at as much of it as detection needs, and hands all of it on.

use std::io::Read;

use super::detect::FIRST_SAMPLE;
use super::own_output::{self, OwnOutput};
use super::{DetectionError, Formats, LogLayout, infer, reframe};
use crate::input::PeekReader;
use crate::util::words;

/// How many bytes of a file are sampled. Each size is tried if the one before shows no format.
const SAMPLE_SIZES: [usize; 3] = [FIRST_SAMPLE, INFERENCE_SAMPLE, 4 << 20];
/// The least that a layout is inferred from, so that rare values such as a query are in it.
pub(super) const INFERENCE_SAMPLE: usize = 512 << 10;

impl Formats {
    /// Detects a log's format. Also returns its text, rewritten if need be so that each record is
    /// one line.
    pub fn open<'r>(
        &self,
        text: impl Read + 'r,
    ) -> (Box<dyn Read + 'r>, Result<LogLayout<'_>, DetectionError>) {
        let mut text = PeekReader::new(text);
        match OwnOutput::of(text.head(own_output::SAMPLE)) {
            Some(output) => (Box::new(text), Err(DetectionError::OwnOutput(output))),
            None => self.open_any(text),
        }
    }

    /// Like [`Self::open`], but takes botlog's own output for a log too.
    pub fn open_any<'r>(
        &self,
        text: impl Read + 'r,
    ) -> (Box<dyn Read + 'r>, Result<LogLayout<'_>, DetectionError>) {
        let mut text = PeekReader::new(reframe::before_detection(text));
        let detected = self.detect(&mut text);
        match &detected {
            Ok(layout) => (reframe::after_detection(text, layout), detected),
            Err(_) => (Box::new(text), detected),
        }
    }

    /// Detects the format from the first lines, and again from more varied ones if their values decide.
    fn detect(&self, text: &mut PeekReader<impl Read>) -> Result<LogLayout<'_>, DetectionError> {
        let first = self.detect_at_start(text);
        let date_order = match &first {
            Ok(layout) if layout.depends_on_values => layout.date_order,
            Err(DetectionError::Other(_)) => self.settings.date_order,
            _ => return first,
        };
        let Some(varied) = infer::varied_lines(text) else {
            return first;
        };
        let (start, is_whole) = text.lines_so_far();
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
    ) -> Result<LogLayout<'_>, DetectionError> {
        let mut detected = Err(DetectionError::Empty);
        for length in SAMPLE_SIZES {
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
