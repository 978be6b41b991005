//! Status codes, methods and response times.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};
use serde::Serialize;

/// An HTTP status. Zero stands for a request that was given none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Status(pub u16);

impl Status {
    pub const SWITCHING_PROTOCOLS: Self = Self(101);
    pub const OK: Self = Self(200);
    pub const NOT_MODIFIED: Self = Self(304);
    pub const GONE: Self = Self(410);
    pub const TOO_MANY_REQUESTS: Self = Self(429);
    /// A CDN logged no status, and that its origin had failed. No log can write this number. It is
    /// a server error that is shown as 0.
    pub const ORIGIN_FAILED: Self = Self(1000);
    /// How many numbers a status may have.
    pub const COUNT: usize = Self::ORIGIN_FAILED.0 as usize + 1;

    /// Returns the number that the log has, which is the one to show.
    pub fn code(self) -> u16 {
        if self == Self::ORIGIN_FAILED {
            0
        } else {
            self.0
        }
    }

    /// 304 counts: the crawler's copy was still good.
    pub fn is_success(self) -> bool {
        matches!(self.0, 200..=299 | 304)
    }

    pub fn is_redirect(self) -> bool {
        matches!(self.0, 300..=399) && self != Self::NOT_MODIFIED
    }

    pub fn is_error(self) -> bool {
        matches!(self.0, 400..500) || self.is_server_error()
    }

    pub fn is_missing(self) -> bool {
        matches!(self.0, 404 | 410)
    }

    pub fn is_temporary_redirect(self) -> bool {
        matches!(self.0, 302 | 303 | 307)
    }

    /// 444 is nginx dropping the connection on purpose.
    pub fn is_refusal(self) -> bool {
        matches!(self.0, 401 | 403 | 444)
    }

    /// The client left before the answer, as nginx and AWS load balancers record it.
    pub fn is_abandoned(self) -> bool {
        matches!(self.0, 499 | 460)
    }

    pub fn is_server_error(self) -> bool {
        matches!(self.0, 500..=599) || self == Self::ORIGIN_FAILED
    }

    /// The answers that make a search engine slow its crawl of the whole host.
    pub fn is_failure(self) -> bool {
        self == Self::TOO_MANY_REQUESTS || self.is_server_error()
    }
}

/// Adds up counts by the codes that are shown.
pub(crate) fn by_code(counts: impl IntoIterator<Item = (Status, u64)>) -> BTreeMap<u16, u64> {
    let mut sums = BTreeMap::new();
    for (status, count) in counts {
        *sums.entry(status.code()).or_default() += count;
    }
    sums
}

/// Statuses, as ranges of their codes.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct StatusSet(pub Vec<RangeInclusive<u16>>);

impl StatusSet {
    pub fn matching(test: impl Fn(Status) -> bool) -> Self {
        let codes = Vec::from_iter((0..Status::COUNT as u16).filter(|code| test(Status(*code))));
        let runs = codes.chunk_by(|a, b| a + 1 == *b);
        Self(runs.map(|run| run[0]..=run[run.len() - 1]).collect())
    }

    /// The statuses that a user names. A failed origin is both 0 and one of 5xx.
    pub fn named(mut codes: Vec<RangeInclusive<u16>>) -> Self {
        if codes.contains(&(0..=0)) || codes.contains(&(500..=599)) {
            codes.push(Status::ORIGIN_FAILED.0..=Status::ORIGIN_FAILED.0);
        }
        Self(codes)
    }

    #[inline]
    pub fn contains(&self, status: Status) -> bool {
        self.0.iter().any(|codes| codes.contains(&status.0))
    }
}

/// The methods that the analysis tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Method {
    Get,
    Other,
}

impl Method {
    /// Formats that log no method are taken to hold GET requests.
    pub fn of(name: &[u8]) -> Self {
        if name.is_empty() || name.eq_ignore_ascii_case(b"GET") {
            Self::Get
        } else {
            Self::Other
        }
    }
}

/// A response time in microseconds, which saturates at 71 minutes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Micros(pub u32);

impl Micros {
    pub fn millis(self) -> f64 {
        f64::from(self.0) / 1000.0
    }
}
