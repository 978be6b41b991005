//! Takes a limit's rate from the log.

use super::bucket::{Arrivals, Pace, Tally};
use super::{LimitKey, RateLimit};
use crate::model::{ClientClass, Result};
use crate::scan::ScanResult;
use crate::util::words::count;

/// The rates to choose from, in requests a minute.
const RATES: [u32; 17] = [
    6, 10, 15, 20, 30, 60, 120, 180, 300, 600, 1200, 1800, 3000, 6000, 12_000, 30_000, 60_000,
];
/// What any site can spare for one client, a minute.
const MODEST_RATE: u64 = 60;
const MIN_BURST: u32 = 5;

/// What decides a rate, besides the requests that the limit counts.
#[derive(Clone, Copy)]
pub(super) struct RateTerms {
    pub key: LimitKey,
    /// The rate that the user asked for.
    pub given: Option<u32>,
    /// The most that is allowed a minute, unless people need more.
    pub ceiling: u64,
    /// Whether the target counts whole minutes, and so has no burst to choose.
    pub counts_minutes: bool,
}

pub(super) struct ChosenRate {
    pub limit: RateLimit,
    pub refused: Tally,
    /// Whether the limit counts any request that it is meant for.
    pub has_requests: bool,
    /// A sentence on where the rate comes from.
    pub reason: String,
}

/// No client needs more than all the site's people together, in the median minute that has any.
pub(super) fn site_ceiling(scanned: &ScanResult) -> u64 {
    let minutes = scanned.crawl.clients.by_minute.values();
    let people = minutes.map(|by_class| by_class[ClientClass::Person as usize]);
    let mut people = Vec::from_iter(people.filter(|requests| *requests > 0));
    people.sort_unstable();
    (people.get(people.len() / 2)).map_or(MODEST_RATE, |median| MODEST_RATE.max(*median))
}

impl RateTerms {
    /// The limits at one rate, the strictest first.
    fn limits_at(self, per_minute: u32) -> impl Iterator<Item = RateLimit> {
        let bursts = match self.counts_minutes {
            true => vec![per_minute.saturating_sub(1)],
            false => Vec::from([per_minute / 4, per_minute].map(|it| it.max(MIN_BURST))),
        };
        bursts.into_iter().map(move |burst| RateLimit {
            per_minute,
            burst,
            key: self.key,
        })
    }

    /// Starts from the senders' usual pace, so that the limit takes their peaks. Then it rises until
    /// nobody who is protected would be turned away at even half of it.
    pub fn choose(self, arrivals: &Arrivals) -> Result<Option<ChosenRate>> {
        let pace = arrivals.pace()?;
        let wanted = pace.map_or(MODEST_RATE, |it| {
            it.median.min(it.peak / 2).min(self.ceiling)
        });
        let lowest = RATES.iter().rposition(|it| u64::from(*it) <= wanted);
        let rates = match &self.given {
            Some(given) => std::slice::from_ref(given),
            None => &RATES[lowest.unwrap_or(0)..],
        };
        let limits = Vec::from_iter(rates.iter().flat_map(|rate| self.limits_at(*rate)));
        let halves = Vec::from_iter(limits.iter().map(|limit| RateLimit {
            per_minute: limit.per_minute / 2,
            burst: limit.burst / 2,
            ..*limit
        }));
        let (refused, at_half) = (arrivals.refused_by(&limits)?, arrivals.refused_by(&halves)?);
        // A limit that spares people only by no longer limiting is shown at its first rate, and withheld.
        let is_good = |&index: &usize| {
            refused[index].protected + at_half[index].protected == 0
                && (index == 0 || refused[index].others > 0)
        };
        let index = (0..limits.len()).find(is_good).unwrap_or(0);
        Ok(limits.get(index).map(|&limit| ChosenRate {
            limit,
            refused: refused[index],
            has_requests: pace.is_some(),
            reason: self.reason(pace, index > 0),
        }))
    }

    fn reason(self, pace: Option<Pace>, is_raised: bool) -> String {
        let Some(Pace { median, peak }) = pace else {
            return match self.given {
                Some(_) => "The rate is the one that you gave.".into(),
                None => "The rate is a default, and --rate sets another.".into(),
            };
        };
        let who = match self.key {
            LimitKey::Shared => "Together they",
            LimitKey::Address => "One address",
        };
        let source = match (self.given, is_raised) {
            (Some(_), _) => "The rate is the one that you gave",
            (None, true) => "The rate was raised until half of it would spare people",
            (None, false) => "The rate is taken from those figures, and --rate sets another",
        };
        format!(
            "{who} sent {} in the median active minute, and {} in the busiest. {source}.",
            count(median, "request"),
            count(peak, "request")
        )
    }
}
