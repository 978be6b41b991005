//! A request whose sender has been identified.

use serde::Serialize;

use super::time::{Span, Timestamp};
use super::{
    BotId, ClaimId, GroupId, HostId, Method, Micros, ReferrerId, Request, Status, Verdict,
};

/// One request, with its host and sender as numbers. Its URL travels beside it, because the hit
/// table stores each URL once for all its hits.
///
/// `S` says who sent it: a bot by default, a [`ReferrerId`] for a [`Visit`], or any [`Sender`].
/// A store keeps sender and host by name, and so has `()` for both `S` and `H`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hit<S = BotSender, H = HostId> {
    pub sender: S,
    pub host: H,
    pub time: Timestamp,
    pub position: LinePosition,
    pub method: Method,
    pub status: Status,
    pub bytes: u64,
    pub duration: Option<Micros>,
}

/// A person's arrival from a search engine or an assistant.
pub(crate) type Visit = Hit<ReferrerId>;

impl<S> Hit<S> {
    #[inline]
    pub fn new(request: &Request<'_>, position: LinePosition, host: HostId, sender: S) -> Self {
        Self {
            sender,
            host,
            time: request.time,
            position,
            method: Method::of(&request.method),
            status: request.status,
            bytes: request.bytes,
            duration: request.duration,
        }
    }

    #[inline]
    pub fn with_sender<T>(&self, sender: T) -> Hit<T> {
        Hit {
            sender,
            host: self.host,
            time: self.time,
            position: self.position,
            method: self.method,
            status: self.status,
            bytes: self.bytes,
            duration: self.duration,
        }
    }
}

/// A line's number, which orders the requests of one second. During a scan it is counted within the
/// file, and in an unpacked shard across all files. It wraps around, to keep hits small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LinePosition(pub u32);

impl LinePosition {
    pub fn of_line(number: u64) -> Self {
        Self(number as u32)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

/// Orders hits by time and then by line, as one number, to find the first or the last of them. A
/// hit with a stray date, which lies outside the log's period, is chosen only among others like it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimeRank(pub u64);

impl TimeRank {
    /// The time lies above this many bits of the position, and below one bit for strays.
    const POSITION_BITS: u32 = 31;

    /// The first hit has the least of these.
    pub fn for_first<S>(hit: &Hit<S>, period: Span) -> Self {
        Self::new(!period.contains(hit.time), hit)
    }

    /// The last hit has the greatest of these.
    pub fn for_last<S>(hit: &Hit<S>, period: Span) -> Self {
        Self::new(period.contains(hit.time), hit)
    }

    fn new<S>(ranks_high: bool, hit: &Hit<S>) -> Self {
        let time = u64::from(ranks_high) << u32::BITS | u64::from(hit.time.0);
        let position = hit.position.0 % (1 << Self::POSITION_BITS);
        Self(time << Self::POSITION_BITS | u64::from(position))
    }

    pub fn time(self) -> Timestamp {
        Timestamp((self.0 >> Self::POSITION_BITS) as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sender {
    Bot(BotSender),
    /// A person whom a search engine or an assistant sent.
    Visitor(ReferrerId),
    /// A client that does not call itself a bot, and behaves like one.
    Automated(GroupId),
    /// Any other client that does not call itself a bot.
    Person,
}

impl Sender {
    pub fn bot(self) -> Option<BotSender> {
        match self {
            Self::Bot(bot) => Some(bot),
            _ => None,
        }
    }

    pub fn group(self) -> Option<GroupId> {
        match self {
            Self::Automated(group) => Some(group),
            _ => None,
        }
    }

    pub fn referrer(self) -> Option<ReferrerId> {
        match self {
            Self::Visitor(referrer) => Some(referrer),
            _ => None,
        }
    }
}

/// The bot that a request claims to be, and what verification made of that claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BotSender {
    pub bot: BotId,
    /// Equal for hits of one bot from one address on one day, in one file.
    pub claim: ClaimId,
    pub verdict: Verdict,
    pub trust: Trust,
}

/// How safely a hit can be attributed to the bot that it names, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Trust {
    #[default]
    Spoofed,
    /// Not verified, although other hits of the same bot were.
    Doubted,
    /// Not verified, but neither was any other hit of this bot.
    Unproven,
    /// The log hides the client's address, so nothing could verify it.
    Hidden,
    Verified,
}
