//! Log formats: recognising one, and turning a line into a borrowed [`Request`].

mod clf;
mod clock;
mod detect;
mod extras;
mod prefix;
mod text;

use std::borrow::Cow;

use crate::http::{Micros, Status};
use crate::time::Timestamp;

pub(crate) use clock::Clock;
pub(crate) use detect::{Layout, Unrecognised, tidy};

/// A field of a line: borrowed, unless it had to be unescaped. Empty where the log has no value.
pub(crate) type Field<'a> = Cow<'a, [u8]>;

/// One request, as the log states it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Request<'a> {
    pub time: Timestamp,
    /// The address that connected to the server, which may be a proxy's.
    pub peer: Field<'a>,
    /// The X-Forwarded-For chain.
    pub forwarded: Field<'a>,
    pub host: Field<'a>,
    pub method: Field<'a>,
    /// A path with its query, or an absolute URL.
    pub target: Field<'a>,
    pub status: Status,
    pub bytes: u64,
    pub referrer: Field<'a>,
    pub agent: Field<'a>,
    pub duration: Option<Micros>,
}

impl Request<'_> {
    pub fn into_owned(self) -> Request<'static> {
        let own = |field: Field<'_>| Cow::Owned(field.into_owned());
        Request {
            peer: own(self.peer),
            forwarded: own(self.forwarded),
            host: own(self.host),
            method: own(self.method),
            target: own(self.target),
            referrer: own(self.referrer),
            agent: own(self.agent),
            time: self.time,
            status: self.status,
            bytes: self.bytes,
            duration: self.duration,
        }
    }
}

/// Why a line gave no request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    /// A blank line, a comment, or a message that is known not to be a request.
    Skipped,
    Rejected(Mismatch),
}

/// Where a line stopped matching a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mismatch {
    pub expected: &'static str,
    /// How many bytes of the line were left at that point.
    pub remaining: usize,
}

impl Mismatch {
    pub fn describe(self, line: &[u8]) -> String {
        let column = line.len().saturating_sub(self.remaining) + 1;
        format!("expected {} at column {column}", self.expected)
    }
}

impl From<Mismatch> for Miss {
    fn from(mismatch: Mismatch) -> Self {
        Self::Rejected(mismatch)
    }
}
