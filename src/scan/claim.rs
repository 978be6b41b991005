//! A claim: one address saying, on one day, that it is a certain bot.

use std::hash::{Hash, Hasher};
use std::net::IpAddr;

use super::summary::FileId;
use crate::bots::Bot;
use crate::model::time::{Day, Span};
use crate::model::url::{self, Url};
use crate::model::{BotId, Request};
use crate::util::find;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClaimKey {
    pub bot: BotId,
    pub address: Option<IpAddr>,
    /// In UTC.
    pub day: Day,
    /// Whether addresses are masked or a proxy's is judged file by file.
    pub file: FileId,
    /// Whether this form of the bot runs on its users' machines.
    pub any_address: bool,
    pub verdict_source: VerdictSource,
}

impl ClaimKey {
    pub fn address_day(&self) -> Option<(IpAddr, Day)> {
        Some((self.address?, self.day))
    }
}

/// Hashes three wide words rather than each field, since this runs for every bot request.
impl Hash for ClaimKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (family, address) = match self.address {
            None => (0, 0),
            Some(IpAddr::V4(four)) => (1, four.to_bits().into()),
            Some(IpAddr::V6(six)) => (2, six.to_bits()),
        };
        let (verdict_source, judgement) = match self.verdict_source {
            VerdictSource::Fresh => (0, 0),
            VerdictSource::Earlier(number) => (1, number),
            VerdictSource::Renamed => (2, 0),
        };
        let numbers = [
            self.day.0.cast_unsigned(),
            self.file.input,
            self.file.member,
            judgement,
        ];
        state.write_u128(address);
        state.write_u128(
            numbers
                .into_iter()
                .fold(0, |all, it| all << 32 | u128::from(it)),
        );
        state.write_u32(
            u32::from(self.bot.0) << 16
                | family << 8
                | verdict_source << 1
                | u32::from(self.any_address),
        );
    }
}

/// Where a claim's verdict is to come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VerdictSource {
    /// Today's checks.
    Fresh,
    /// A judgement that came with the request, by its number among the scan's.
    Earlier(u32),
    /// Today's checks, for a request that was earlier judged as another bot's. They can make it
    /// suspect at worst, because what its log showed of proxies is lost.
    Renamed,
}

/// What a claim's requests, filtered ones too, add to its evidence.
#[derive(Clone, Copy, Default)]
pub(super) struct ClaimActivity {
    pub span: Span,
    /// Whether any of them looked for secrets or known holes.
    pub probes: bool,
}

impl ClaimActivity {
    #[inline]
    pub fn add(&mut self, request: &Request<'_>, url: &[u8]) {
        self.span.include(request.time);
        // A page that exists may have been linked to, as a login form is. A hidden file is not.
        let may_probe = || request.status.is_error() || has_hidden_name(url);
        if !self.probes && may_probe() {
            // A query may be long, and only the home page's can make a probe.
            let end = find::byte(b'?', url).filter(|at| *at > 1);
            let url = url::normalise(&url[..end.unwrap_or(url.len())]);
            self.probes = str::from_utf8(&url).is_ok_and(|url| Url::new(url).is_probe());
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.span.merge(other.span);
        self.probes |= other.probes;
    }
}

/// Whether a folder or file starts with a dot.
#[inline]
fn has_hidden_name(mut url: &[u8]) -> bool {
    while let Some(dot) = find::byte(b'.', url) {
        if url[..dot].ends_with(b"/") {
            return true;
        }
        url = &url[dot + 1..];
    }
    false
}

/// How many operators' bots an address claims to be.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ClaimedOperators {
    #[default]
    None,
    /// With one of that operator's bots.
    One(BotId),
    Several,
}

impl ClaimedOperators {
    pub fn add(&mut self, id: BotId, bots: &[Bot]) {
        let bot = |id: BotId| &bots[usize::from(id.0)];
        if bot(id).operator.is_empty() || bot(id).is_run_by_anyone() {
            return;
        }
        *self = match *self {
            Self::None => Self::One(id),
            Self::One(first) if bot(first).operator == bot(id).operator => Self::One(first),
            _ => Self::Several,
        };
    }
}
