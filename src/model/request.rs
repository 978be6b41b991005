//! A request, as a log states it.

use std::borrow::Cow;

use super::time::Timestamp;
use super::{Micros, Status};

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
    pub missing: MissingFields,
}

/// The fields that a line does not have at all. One that is there and empty is not missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MissingFields {
    pub agent: bool,
    pub size: bool,
}

impl Request<'_> {
    #[inline]
    pub fn is_post(&self) -> bool {
        *self.method == *b"POST"
    }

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
            missing: self.missing,
        }
    }
}
