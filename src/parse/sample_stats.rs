//! What a file's first requests show about its format.

use bstr::ByteSlice;

use super::combined::LineExtras;
use super::formats::{FormatSyntax, GENERIC_FORMAT, LogFormat};
use super::infer::{ExtrasSample, UnreadAddresses};
use super::parser::LineParser;
use super::ports::Ports;
use super::values::{self, DurationUnit};
use super::{LogLayout, NoRequest};
use crate::model::{Request, Status};

pub(super) const SAMPLE_REQUESTS: usize = 200;
const FEW_REQUESTS: usize = 25;

/// What parsing the first lines in every format has shown.
#[derive(Default)]
pub(super) struct SampleStats<'f> {
    /// Each format that was found, and how many requests it read.
    pub formats: Vec<(&'f LogFormat, usize)>,
    pub wrapper: Option<&'static str>,
    pub envelope: Option<&'static str>,
    /// The numbers that end combined lines, each with its line's status.
    lone_numbers: Vec<(u32, Status)>,
    /// The durations whose keys name no unit.
    pub unitless_duration: Vec<Vec<u8>>,
    pub extras: ExtrasSample,
    pub addresses: UnreadAddresses,
    pub ports: Ports,
    pub host_positions: Vec<usize>,
    pub has_quoted_agent: bool,
    pub requests: usize,
    /// How many records a format recognised as not being requests, such as health probes.
    pub others: usize,
    rejected: usize,
    has_path: bool,
}

impl<'f> SampleStats<'f> {
    /// A brief look stops early, unless the first requests leave a question.
    pub fn of(
        parser: &mut LineParser<'_>,
        layout: &LogLayout<'f>,
        text: &[u8],
        is_brief: bool,
    ) -> Self {
        let (mut stats, formats) = (Self::default(), layout.formats);
        for (number, line) in (1..).zip(text.lines()) {
            let outcome = parser.parse(number, line);
            stats.host_positions.extend(parser.hosts.found.take());
            stats.rejected += usize::from(matches!(outcome, Err(NoRequest::Rejected(_))));
            let Some(format) = parser.found else {
                continue;
            };
            let Ok(request) = outcome else {
                stats.others += usize::from(format.name != GENERIC_FORMAT);
                continue;
            };
            let mut counted = stats.formats.iter_mut();
            match counted.find(|(known, _)| std::ptr::eq(*known, format)) {
                Some((_, requests)) => *requests += 1,
                None => {
                    (stats.formats).extend(formats.position(format).map(|at| (&formats.all[at], 1)))
                }
            }
            stats.envelope = stats.envelope.or(parser.envelope);
            stats.requests += 1;
            stats.has_path = stats.has_path || request.target.contains(&b'/');
            stats.wrapper = stats.wrapper.or(parser.wrapper);
            stats
                .unitless_duration
                .extend(parser.unitless_duration.take());
            stats.has_quoted_agent |= !request.agent.is_empty() || line.ends_with(b"\"-\"");
            if layout.may_hide_clients(format, parser.has_seen_directive()) {
                stats.addresses.push(line, &request);
            }
            stats.ports.push(&request);
            if let Some(extras) = parser.extras.take() {
                stats.add_combined(request, extras);
            }
            let ambiguities = &parser.times.ambiguities;
            let is_open = ambiguities.order.is_none()
                && (ambiguities.ambiguous.is_some() || ambiguities.has_symmetric_date);
            let is_enough = stats.requests >= SAMPLE_REQUESTS
                || is_brief && stats.requests >= FEW_REQUESTS && stats.leave_no_question();
            if is_enough && !is_open {
                break;
            }
        }
        stats
    }

    /// Whether the requests so far are all an inferred template's, and more of them would change nothing.
    fn leave_no_question(&self) -> bool {
        self.formats.is_empty()
            && self.rejected == 0
            && self.unitless_duration.is_empty()
            && self.addresses.are_ruled_out()
            && !self.ports.need_stripping()
    }

    /// Whether a few lines of another layout have fitted by chance, their dashes passing for absent values.
    pub fn is_chance_fit(&self) -> bool {
        let has_no_names =
            |(format, _): &(&LogFormat, _)| matches!(format.syntax, FormatSyntax::Templates(_));
        self.formats.first().is_some_and(has_no_names)
            && !self.has_path
            && self.rejected > 2 * self.requests
    }

    fn add_combined(&mut self, mut request: Request<'_>, extras: LineExtras) {
        // It is no response time until its unit is guessed.
        if let Some(number) = request.duration.take_if(|_| extras.ends_in_lone_number) {
            self.lone_numbers.push((number.0, request.status));
        }
        self.extras.push(request, extras);
    }

    /// Guesses the unit of the numbers that end combined lines. Apache's `%T` (seconds) is mostly zero.
    /// Its `%D` (microseconds) is never small for a page that was served, unlike the milliseconds of
    /// Jetty and Tomcat 9. Returns `None` if they are all port numbers.
    pub fn lone_number_unit(&self) -> Option<DurationUnit> {
        let mut values = self.lone_numbers.clone();
        values.sort_unstable();
        let is_port = |(value, _): &(u32, Status)| values::is_server_port(u64::from(*value));
        let served = Vec::from_iter(values.iter().filter(|it| it.1 == Status(200)));
        let is_below = |percentile: usize, limit| {
            served
                .get(served.len() * percentile / 100)
                .is_some_and(|it: &&(u32, _)| it.0 < limit)
        };
        match values.get(values.len() / 2)?.0 {
            ..=2 => Some(DurationUnit::Seconds),
            _ if values.iter().all(is_port) => None,
            _ if is_below(5, 20) || is_below(50, 100) => Some(DurationUnit::Milliseconds),
            _ => Some(DurationUnit::Microseconds),
        }
    }
}
