//! Recognises the format of a log, and turns each of its lines into a borrowed [`Request`].
//!
//! [`Formats::open`] detects a file's [`LogLayout`], whose [`LineParser`] reads the lines. The
//! known formats are listed in `formats.toml`. Text formats are nom grammars: `combined`,
//! `haproxy`, and `template_parser` for all that a pattern or a format string describes.
//! Where they read a file badly or not at all, `infer` works its layout out.

mod assemble;
mod blanks;
mod columns;
mod combined;
mod copied_text;
mod datetime;
mod describe;
mod detect;
mod diagnose;
mod envelope;
mod fields;
mod followed;
mod format_string;
mod formats;
#[cfg(test)]
mod fuzz;
mod grammar;
mod haproxy;
mod host_position;
mod infer;
mod json;
mod keys;
mod labelled;
mod messages;
mod open;
mod own_output;
mod parser;
mod ports;
mod precedents;
mod record;
mod reframe;
mod restore;
mod role;
mod sample_stats;
#[cfg(test)]
mod shared_samples;
mod strftime;
mod template;
mod template_parser;
#[cfg(test)]
mod tests;
mod time_parser;
mod values;
mod wrapper;

use time_parser::TimeParser;

pub(crate) use blanks::trim_line;
pub(crate) use describe::known_formats;
pub(crate) use detect::{DetectionError, FormatCertainty, LogLayout};
pub(crate) use followed::FollowedFormat;
pub(crate) use formats::{FieldChoice, FormatChoice, FormatSettings, Formats, how_to_log_agents};
pub(crate) use infer::Precedent;
pub(crate) use own_output::OwnOutput;
pub(crate) use parser::{CHECK_INTERVAL, LineParser};
pub(crate) use precedents::{PrecedentSource, Precedents};
pub(crate) use time_parser::DateOrder;

/// Why a line gave no request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoRequest {
    /// A blank line, a comment, or a message that is known not to be a request.
    Skipped,
    Rejected(Mismatch),
}

/// Why a line does not fit a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    /// The line stopped matching with `remaining` bytes left.
    At {
        expected: &'static str,
        remaining: usize,
    },
    /// The line has the right layout, but the named value is missing or unreadable.
    Value(&'static str),
}

impl Mismatch {
    fn at(expected: &'static str, rest: &[u8]) -> Self {
        Self::At {
            expected,
            remaining: rest.len(),
        }
    }

    fn remaining(self) -> usize {
        match self {
            Self::At { remaining, .. } => remaining,
            Self::Value(_) => 0,
        }
    }

    /// Returns the mismatch that got further into the line, or `self` if they are level.
    fn further(self, other: Self) -> Self {
        if other.remaining() < self.remaining() {
            other
        } else {
            self
        }
    }

    /// Returns the reason that the user is shown for rejecting `line`.
    pub fn describe(self, line: &[u8]) -> String {
        match self {
            Self::At {
                expected,
                remaining,
            } => {
                let column = copied_text::original(line).len().saturating_sub(remaining) + 1;
                format!("expected {expected} at column {column}")
            }
            Self::Value(expected) => format!("expected {expected} in a form that botlog knows"),
        }
    }
}

impl From<Mismatch> for NoRequest {
    fn from(mismatch: Mismatch) -> Self {
        Self::Rejected(mismatch)
    }
}
