//! Plays a log's requests through the leaky bucket of a rate limit.
//!
//! Requests are sorted by key and time first, since a log's lines and files need not be in order.

use std::collections::BTreeMap;
use std::net::IpAddr;

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{LimitKey, RateLimit};
use crate::model::Result;
use crate::model::time::MINUTE;
use crate::rules::syntax::AddressView;
use crate::scan::ReplayedHit;
use crate::util::spill::{Bins, SealedBins};

const SHARDS: usize = 64;
const BUFFER_BYTES: usize = 16 << 10;
const MEMORY: usize = 8 << 20;
/// nginx counts in thousandths of a request.
const ONE_REQUEST: u64 = 1000;

/// The requests of one key in one second, or those of them that are turned away.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub others: u64,
    /// Those of people, search crawlers and the site's own services. A log does not say who came
    /// first within a second, so these are taken to come last.
    pub protected: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arrival {
    key: u64,
    second: u32,
    is_protected: u32,
}

/// Tells which bucket a request goes to.
#[derive(Clone, Copy)]
pub(super) struct KeyReader {
    pub key: LimitKey,
    pub view: AddressView,
}

impl KeyReader {
    fn of(self, replayed: &ReplayedHit<'_>) -> u64 {
        match (
            self.key,
            self.view.address(replayed.request, replayed.client),
        ) {
            (LimitKey::Shared, _) | (_, None) => 0,
            (_, Some(IpAddr::V4(four))) => xxh3_64(&four.octets()),
            (_, Some(IpAddr::V6(six))) => xxh3_64(&six.octets()),
        }
    }
}

pub(super) struct ArrivalWriter {
    reader: KeyReader,
    bins: Bins,
    buffers: Vec<Vec<u8>>,
}

impl ArrivalWriter {
    pub fn new(reader: KeyReader) -> Self {
        Self {
            reader,
            bins: Bins::new(MEMORY),
            buffers: vec![Vec::new(); SHARDS],
        }
    }

    pub fn add(&mut self, replayed: &ReplayedHit<'_>, is_protected: bool) -> Result<()> {
        let arrival = Arrival {
            key: self.reader.of(replayed),
            second: replayed.request.time.0,
            is_protected: is_protected.into(),
        };
        let shard = arrival.key as usize % SHARDS;
        let buffer = &mut self.buffers[shard];
        buffer.extend_from_slice(bytemuck::bytes_of(&arrival));
        if buffer.len() >= BUFFER_BYTES {
            self.bins.add(shard as u32, buffer)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Arrivals> {
        self.bins.add_all((0..).zip(self.buffers))?;
        Ok(Arrivals {
            reader: self.reader,
            bins: self.bins.snapshot(),
        })
    }
}

/// When the requests that a limit counts arrived.
pub(super) struct Arrivals {
    reader: KeyReader,
    bins: SealedBins,
}

/// How fast one key's unprotected requests came, in the minutes that had any.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub median: u64,
    pub peak: u64,
}

impl Arrivals {
    /// Calls `visit` with each key, and its seconds in order.
    fn for_each_key(&self, mut visit: impl FnMut(u64, &BTreeMap<u32, Tally>)) -> Result<()> {
        for shard in self.bins.used() {
            let mut keys = HashMap::<u64, BTreeMap<u32, Tally>>::default();
            self.bins.read_records(shard, |arrival: Arrival| {
                let seconds = keys.entry(arrival.key).or_default();
                let tally = seconds.entry(arrival.second).or_default();
                tally.protected += u64::from(arrival.is_protected);
                tally.others += u64::from(1 - arrival.is_protected);
            })?;
            keys.iter().for_each(|(key, seconds)| visit(*key, seconds));
        }
        Ok(())
    }

    /// `None` if there are no such requests.
    pub fn pace(&self) -> Result<Option<Pace>> {
        let mut minutes_by_count = BTreeMap::<u64, u64>::new();
        self.for_each_key(|_, seconds| {
            let mut minutes = BTreeMap::<u32, u64>::new();
            for (second, tally) in seconds.iter().filter(|it| it.1.others > 0) {
                *minutes.entry(second / MINUTE).or_default() += tally.others;
            }
            for count in minutes.into_values() {
                *minutes_by_count.entry(count).or_default() += 1;
            }
        })?;
        let (all, mut passed) = (minutes_by_count.values().sum::<u64>(), 0);
        let median = minutes_by_count.iter().find(|(_, minutes)| {
            passed += **minutes;
            2 * passed >= all
        });
        let both = median.zip(minutes_by_count.last_key_value());
        Ok(both.map(|((&median, _), (&peak, _))| Pace { median, peak }))
    }

    /// Returns how many requests each of the limits would turn away.
    pub fn refused_by(&self, limits: &[RateLimit]) -> Result<Vec<Tally>> {
        let mut totals = vec![Tally::default(); limits.len()];
        self.for_each_key(|_, seconds| {
            for (limit, total) in limits.iter().zip(&mut totals) {
                for (_, arrived, admitted) in play(*limit, seconds) {
                    total.others += arrived.others - admitted.others;
                    total.protected += arrived.protected - admitted.protected;
                }
            }
        })?;
        Ok(totals)
    }

    pub fn refusals(&self, limit: RateLimit) -> Result<Refusals> {
        let mut room = HashMap::default();
        self.for_each_key(|key, seconds| {
            for (second, arrived, admitted) in play(limit, seconds) {
                if admitted.others + admitted.protected < arrived.others + arrived.protected {
                    room.insert((key, second), admitted);
                }
            }
        })?;
        Ok(Refusals {
            reader: self.reader,
            room,
        })
    }
}

/// Returns each second with the requests that arrived and those that were admitted. It works as
/// nginx's `limit_req` does with `nodelay`: a request that is turned away does not fill the bucket.
fn play(
    limit: RateLimit,
    seconds: &BTreeMap<u32, Tally>,
) -> impl Iterator<Item = (u32, Tally, Tally)> {
    let leak = u64::from(limit.per_minute) * ONE_REQUEST / u64::from(MINUTE);
    let capacity = (u64::from(limit.burst) + 1) * ONE_REQUEST;
    let (mut level, mut last) = (0u64, 0);
    seconds.iter().map(move |(&second, &arrived)| {
        level = level.saturating_sub(leak.saturating_mul((second - last).into()));
        last = second;
        let room = (capacity - level) / ONE_REQUEST;
        let others = arrived.others.min(room);
        let protected = arrived.protected.min(room - others);
        level += (others + protected) * ONE_REQUEST;
        (second, arrived, Tally { others, protected })
    })
}

/// Tells a replay which requests a limit turns away.
pub(in crate::rules) struct Refusals {
    reader: KeyReader,
    /// How many more requests are admitted, for each key and second in which some are not.
    room: HashMap<(u64, u32), Tally>,
}

impl Refusals {
    /// Whether the limit turns this request away. Each request must be asked about once.
    pub fn takes(&mut self, replayed: &ReplayedHit<'_>, is_protected: bool) -> bool {
        let place = (self.reader.of(replayed), replayed.request.time.0);
        self.room.get_mut(&place).is_some_and(|room| {
            let room = match is_protected {
                true => &mut room.protected,
                false => &mut room.others,
            };
            let is_full = *room == 0;
            *room = room.saturating_sub(1);
            is_full
        })
    }
}
