//! Recognising a file's format from many of its lines.

use bstr::ByteSlice;

use super::clf::Clf;
use super::text::Unit;
use super::{Clock, Miss, Request};
use crate::time::Zone;
use crate::words;

const SAMPLE_LINES: usize = 200;

/// How to read the lines of one file.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    format: Clf,
    name: &'static str,
}

/// Why no format fits.
#[derive(Debug)]
pub(crate) enum Unrecognised {
    /// Nothing but blank lines and comments.
    Empty,
    ErrorLog,
    Other(String),
}

impl Layout {
    pub fn detect(text: &[u8]) -> Result<Self, Unrecognised> {
        let mut clock = Clock::new(Zone::default());
        let lines = || {
            text.lines()
                .map(tidy)
                .filter(|line| !line.is_empty() && !line.starts_with(b"#"))
        };
        let trial = Clf {
            bare_number: Some(Unit::Micros),
        };
        let parsed = lines().filter_map(|line| Some((line, trial.parse(line, &mut clock).ok()?)));
        let sample: Vec<_> = parsed.take(SAMPLE_LINES).collect();
        if sample.is_empty() {
            let first = lines().next().ok_or(Unrecognised::Empty)?;
            if lines().any(is_error_log_line) {
                return Err(Unrecognised::ErrorLog);
            }
            let why = trial
                .parse(first, &mut clock)
                .err()
                .map(|mismatch| mismatch.describe(first));
            return Err(Unrecognised::Other(format!(
                "{}\n  first line: {}",
                why.unwrap_or_default(),
                words::excerpt(first)
            )));
        }
        let bare = sample.iter().filter_map(|(line, request)| {
            request.duration.filter(|_| {
                Clf::default()
                    .parse(line, &mut clock)
                    .is_ok_and(|plain| plain.duration.is_none())
            })
        });
        let format = Clf {
            bare_number: bare_unit(bare.map(|micros| micros.0).collect()),
        };
        let combined = sample
            .iter()
            .any(|(line, _)| line.iter().filter(|&&b| b == b'"').count() >= 4);
        Ok(Self {
            format,
            name: if combined { "combined" } else { "common" },
        })
    }

    pub fn name(&self) -> &str {
        self.name
    }

    /// What was guessed about the format, for the report to own up to.
    pub fn assumption(&self) -> Option<&'static str> {
        self.format.bare_number.map(|unit| match unit {
            Unit::Seconds => "The number at the end of each line was read as a response time in seconds (%T).",
            _ => "The number at the end of each line was read as a response time in microseconds (%D).",
        })
    }

    #[inline]
    pub fn parse<'a>(&self, line: &'a [u8], clock: &mut Clock) -> Result<Request<'a>, Miss> {
        if line.is_empty() || line.starts_with(b"#") {
            return Err(Miss::Skipped);
        }
        let parsed = self.format.parse(line, clock);
        parsed.map_err(|mismatch| {
            if is_error_log_line(line) {
                Miss::Skipped
            } else {
                mismatch.into()
            }
        })
    }
}

/// A line without surrounding white space, a byte-order mark or the NULs that truncation leaves.
#[inline]
pub(crate) fn tidy(mut line: &[u8]) -> &[u8] {
    while let [0, rest @ ..] | [0xef, 0xbb, 0xbf, rest @ ..] | [rest @ .., 0] = line {
        line = rest;
    }
    line.trim_ascii()
}

/// Apache's `%T` is mostly zero and its `%D` hardly ever; a constant is a port, not a time.
fn bare_unit(mut values: Vec<u32>) -> Option<Unit> {
    values.sort_unstable();
    let median = *values.get(values.len() / 2)?;
    if median <= 2 {
        return Some(Unit::Seconds);
    }
    let port = values
        .iter()
        .all(|value| matches!(value, 80 | 443 | 8080 | 8443));
    (!port).then_some(Unit::Micros)
}

/// nginx's `2026/03/02 10:00:00 [error] …` or Apache's `[Mon Mar 02 10:00:00 2026] […] …`.
fn is_error_log_line(line: &[u8]) -> bool {
    const WEEKDAYS: [&[u8]; 7] = [
        b"[Mon ", b"[Tue ", b"[Wed ", b"[Thu ", b"[Fri ", b"[Sat ", b"[Sun ",
    ];
    let nginx =
        matches!(line, [_, _, _, _, b'/', _, _, b'/', ..]) && line.get(19..21) == Some(b" [");
    nginx || (WEEKDAYS.iter().any(|day| line.starts_with(day)) && line.contains_str("] ["))
}
