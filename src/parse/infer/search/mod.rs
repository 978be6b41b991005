//! Tries other layouts on a sample, and keeps the one that reads it best.

mod records;
mod text;

use std::cmp::Reverse;
use std::sync::Arc;

use bstr::ByteSlice;

use super::envelopes::Prefix;
use super::lines::{InnerLines, SAMPLE_LINES, Sample};
use super::look::{is_browser, looks_like_json};
use super::reading::{Reading, is_standard_combined};
use super::sample::{SampleField, ratio};
use super::text::{TRIAL_LINES, spread};
use super::{Doubt, Inference, envelopes, roles};
use crate::parse::detect::PlainLines;
use crate::parse::envelope::Envelope;
use crate::parse::formats::{FieldChoice, FormatSyntax};
use crate::parse::record::RecordSyntax;
use crate::parse::role::FieldRole;
use crate::parse::values::{is_address, is_host_name};
use crate::parse::{LogLayout, NoRequest};

/// How many lines show whether a known format is right.
const FIRST_LINES: usize = 20;
const MAX_ENVELOPES: usize = 3;
/// How many prefixes of each kind are tried.
const MAX_PREFIXES: usize = 8;

/// How well the known formats read a file's first lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::parse) enum KnownFit {
    /// No other layout need be tried.
    Sure,
    Doubtful,
    Unread,
}

impl KnownFit {
    pub fn of(known: &LogLayout<'_>, text: &[u8]) -> Self {
        let first = Sample::of(text, FIRST_LINES);
        let mut quick = first.try_layout(known.clone());
        if quick.reading.count() == 0 {
            return Self::Unread;
        }
        let is_right = first.is_beyond_doubt(&quick);
        // Most files are combined logs, whose lines need not be tried for wrappers just to be counted.
        quick.layout.plain = (quick.reading.is_combined()).then_some(PlainLines::Combined);
        match is_right && rejects_few(&quick.layout, text) {
            true => Self::Sure,
            false => Self::Doubtful,
        }
    }
}

/// Returns the provisional layout that reads `text`, the start of a file, best.
pub(in crate::parse) fn improve<'f>(known: LogLayout<'f>, text: &[u8]) -> LogLayout<'f> {
    if KnownFit::of(&known, text) == KnownFit::Sure {
        return known;
    }
    let sample = Sample::of(text, SAMPLE_LINES);
    let mut best = sample.search(sample.try_known(known));
    if best.layout.is_inferred() {
        best.doubt_odd_values();
    }
    let found = sample.with_second_layout(best);
    LogLayout {
        provisional: Some(Arc::new(found.clone())),
        ..found
    }
}

/// Whether the lines of a whole sample that `layout` rejects are too few to have a layout of their own.
/// Those count too whose user agent it reads as the referrer.
pub(super) fn rejects_few(layout: &LogLayout<'_>, text: &[u8]) -> bool {
    let mut parser = layout.parser();
    let is_rejected = |(number, line): &(u64, &[u8])| match parser.parse(*number, line) {
        Ok(request) => is_browser(&request.referrer) && !is_browser(&request.agent),
        Err(cause) => matches!(cause, NoRequest::Rejected(_)),
    };
    let lines = (1..).zip(text.lines()).take(SAMPLE_LINES);
    lines.filter(is_rejected).count() < text::SECOND_LAYOUT_LINES
}

struct Candidate<'f> {
    layout: LogLayout<'f>,
    reading: Reading<'f>,
    /// Whether it corrects a value, which counting cannot show.
    is_correction: bool,
}

impl Candidate<'_> {
    fn or_better(self, other: Option<Self>) -> Self {
        let is_better = |other: &Self| {
            other.reading.is_fuller_than(&self.reading)
                || (other.is_correction || other.reading.fixes_misplaced_values_of(&self.reading))
                    && other.reading.is_as_full_as(&self.reading)
        };
        other.filter(is_better).unwrap_or(self)
    }

    /// Warns of values that do not look like their roles.
    fn doubt_odd_values(&mut self) {
        let (inference, reading) = (&mut self.layout.inference, &self.reading);
        if reading.misplaced >= text::SECOND_LAYOUT_LINES.max(reading.count() / 50) {
            let text = "some lines have values that look out of place, as if the layout had changed. Read each part of the file by itself.".into();
            inference.doubts.push(Doubt { role: None, text });
            inference.has_misplaced_values = true;
        }
        if 2 * reading.targets < reading.count() {
            let text = "most URLs have no path, so their field may be the wrong one. `botlog formats` with the same logs shows the fields.".into();
            let role = Some(FieldRole::Url);
            inference.doubts.push(Doubt { role, text });
        }
    }
}

impl Sample<'_> {
    fn try_layout<'f>(&self, layout: LogLayout<'f>) -> Candidate<'f> {
        Candidate {
            reading: Reading::of(&layout, &self.0),
            layout,
            is_correction: false,
        }
    }

    /// The same for the known formats. It is slow to try them all on a line, so where they read none of a
    /// few lines, they are spared the rest.
    fn try_known<'f>(&self, layout: LogLayout<'f>) -> Candidate<'f> {
        let few = Sample(spread(&self.0, TRIAL_LINES)).try_layout(layout);
        match few.reading.count() == 0 && !self.has_directive() {
            true => few,
            false => self.try_layout(few.layout),
        }
    }

    fn has_directive(&self) -> bool {
        self.0.iter().any(|it| it.1.contains_str("#Fields:"))
    }

    /// Whether a known format reads the sample so well that no other layout need be tried.
    fn is_beyond_doubt(&self, known: &Candidate<'_>) -> bool {
        let (reading, settings) = (&known.reading, &known.layout.formats.settings);
        let Some(format) = reading
            .format
            .filter(|_| reading.rejected.len() <= reading.count() / 4)
        else {
            return false;
        };
        let names_line = settings
            .fields
            .iter()
            .any(|it| it.binding.role == FieldRole::Line);
        match &format.syntax {
            _ if names_line && known.layout.inference.envelopes.is_empty() => false,
            // `#Fields` leaves no doubt, and may change from line to line.
            FormatSyntax::Keys(_) if self.has_directive() => true,
            FormatSyntax::Keys(_) => !format.has_common_keys(),
            _ if settings.format.is_some() => {
                !reading.is_combined() || reading.has_clients() && reading.looks_right()
            }
            // Only a template has numbered fields.
            FormatSyntax::Combined if settings.fields.iter().any(FieldChoice::is_numbered) => false,
            FormatSyntax::Combined => {
                let inner = self.inside(&known.layout);
                let standard = inner
                    .all()
                    .into_iter()
                    .filter(|line| is_standard_combined(line))
                    .count();
                10 * standard >= 9 * reading.count() && has_its_values(reading, &inner)
            }
            _ => has_its_values(reading, &self.inside(&known.layout)),
        }
    }

    /// `known` reads with the known formats, inside the envelopes that have been found so far.
    fn search<'f>(&self, known: Candidate<'f>) -> Candidate<'f> {
        if self.is_beyond_doubt(&known) {
            return known;
        }
        let step = SearchStep {
            sample: self,
            inner: self.inside(&known.layout),
            base: known.layout.clone(),
            known: known.reading.clone(),
        };
        step.best(known)
    }
}

/// Whether a reading looks right, and has the user agents that `lines` show. Another field may stand in
/// their place.
fn has_its_values(reading: &Reading<'_>, lines: &InnerLines) -> bool {
    let browsers = (lines.all().into_iter()).filter(|it| it.contains_str("Mozilla/"));
    reading.looks_right() && 2 * reading.agents >= browsers.count()
}

/// The search among the layouts that have the same envelopes.
struct SearchStep<'s, 'f> {
    sample: &'s Sample<'s>,
    inner: InnerLines,
    base: LogLayout<'f>,
    /// What the known formats make of the lines.
    known: Reading<'f>,
}

impl<'f> SearchStep<'_, 'f> {
    fn choices(&self) -> &'f [FieldChoice] {
        &self.base.formats.settings.fields
    }

    fn best(&self, known: Candidate<'f>) -> Candidate<'f> {
        let lines = self.inner.requests();
        if 2 * lines.iter().filter(|line| looks_like_json(line)).count() > lines.len() {
            return self.best_of_records(known, RecordSyntax::Json, &lines);
        }
        let mut best = self.best_of_table(known);
        let is_read = |best: &Candidate<'_>| {
            best.reading.looks_right() && best.reading.rejected.len() <= best.reading.count() / 4
        };
        // An outer envelope's header says nothing about the lines inside it.
        let has_title = best.layout.inference.title_lines > self.base.inference.title_lines;
        if is_read(&best) && (best.layout.header.is_some() || has_title) {
            return best;
        }
        if let Some(wrapper) = envelopes::wrapper(&lines) {
            // The known formats take wrappers off too, but raise no doubt about what is inside.
            let inside = self.inside(wrapper, 0).map(|it| Candidate {
                is_correction: it.is_correction || !it.layout.inference.doubts.is_empty(),
                ..it
            });
            best = best.or_better(inside);
            // Anything that a wrapper's header seems to add is the collector's.
            if is_read(&best) && best.reading.has_clients() {
                return best;
            }
        }
        let prefixes = self.prefixes(&lines).into_iter();
        let (collectors, others): (Vec<_>, Vec<_>) = prefixes.partition(|it| it.is_collectors);
        best = best.or_better(self.best_after(&collectors, &lines));
        if best.layout.inference.envelopes.len() > self.base.inference.envelopes.len()
            && is_read(&best)
            && 2 * best.reading.agents > best.reading.count()
        {
            return best;
        }
        if let Some(syntax) = records::labels(&lines) {
            best = self.best_of_records(best, RecordSyntax::Labelled(syntax), &lines);
        }
        self.best_of_text(best)
            .or_better(self.best_after(&others, &lines))
    }

    /// Returns the best layout inside one more envelope, which has `title_lines` above it.
    fn inside(&self, envelope: Envelope, title_lines: u64) -> Option<Candidate<'f>> {
        let known = (self.sample).try_known(self.enveloped(envelope, title_lines)?);
        Some(self.sample.search(known))
    }

    fn enveloped(&self, envelope: Envelope, title_lines: u64) -> Option<LogLayout<'f>> {
        let mut layout = self.base.clone();
        (layout.header, layout.has_directives) = (None, false);
        layout.inference.envelopes.push(envelope);
        layout.inference.title_lines = layout.inference.title_lines.max(title_lines);
        (layout.inference.envelopes.len() <= MAX_ENVELOPES).then_some(layout)
    }

    /// Returns the prefixes after which a known format finds a request with a client.
    fn prefixes(&self, lines: &[&[u8]]) -> Vec<Prefix> {
        let mut bare = self.base.clone();
        (bare.header, bare.inference) = (None, Inference::default());
        let mut parser = bare.parser();
        let is_client = |peer: &[u8]| is_address(peer) || is_host_name(peer);
        let reads = |rest: &[u8]| {
            parser
                .parse(1, rest)
                .is_ok_and(|it| is_client(&it.peer) || !it.forwarded.is_empty())
        };
        envelopes::prefixes(lines, reads)
    }

    /// Returns the best layout after one of `prefixes`.
    fn best_after(&self, prefixes: &[Prefix], lines: &[&[u8]]) -> Option<Candidate<'f>> {
        let plausible = prefixes.iter().take(MAX_PREFIXES).filter_map(|prefix| {
            let tried = (self.sample).try_layout(self.enveloped(prefix.envelope.clone(), 0)?);
            // A collector's senders are in a few networks, and a site's visitors in many.
            let cuts_off_clients =
                || prefix.networks(lines) > tried.reading.distinct_clients.max(2);
            (prefix.is_record || tried.reading.has_clients() && !cuts_off_clients())
                .then_some(tried)
        });
        // Of equals the last is taken, which leaves the least of the prefix in the line.
        let best = plausible.max_by_key(|Candidate { reading, .. }| {
            (
                reading.essentials(),
                Reverse(reading.misplaced),
                reading.extras(),
            )
        })?;
        // What it corrects is within the suffix, and says nothing against the whole line.
        Some(Candidate {
            is_correction: false,
            ..self.sample.search(best)
        })
    }

    /// Tries a layout whose `fields` have inferred roles. Returns `None` unless they make an access log.
    fn accepted(&self, mut layout: LogLayout<'f>, fields: &[SampleField]) -> Option<Candidate<'f>> {
        layout.inference.is_needed = self.known.count() == 0 || self.known.targets == 0;
        if layout.inference.is_needed
            && !roles::are_enough(fields, self.inner.has_outer_time, self.choices())
        {
            return None;
        }
        let candidate = self.sample.try_layout(layout);
        let share = ratio(candidate.reading.count(), self.inner.requests().len());
        (share >= 0.4).then_some(candidate)
    }
}
