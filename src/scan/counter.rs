//! The sink that every scan has: it counts requests by status, by claim and by address.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use hashbrown::HashMap;

use super::addresses::{AddressCounter, AddressTable, BestAnswer, LogPart};
use super::claim::ClaimActivity;
use super::sink::{ClassifiedRequest, Sink};
use crate::bots::Device;
use crate::model::time::{Day, DayFinder, Zone};
use crate::model::{ClaimId, HostId, Result, Status};

/// How many hits are put into their buckets at a time.
const BATCH: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BucketKey {
    pub claim: ClaimId,
    pub host: HostId,
    /// In the report's time zone.
    pub day: Day,
    pub status: Status,
    pub device: Option<Device>,
}

/// Hashes a single word, for speed. Day and device are left out, since they nearly always follow
/// from the claim.
impl Hash for BucketKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(
            u64::from(self.claim.0) << 32 | u64::from(self.host.0) << 16 | u64::from(self.status.0),
        );
    }
}

/// Bot requests that are alike in all that the bots table shows. A key may occur once per thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bucket {
    pub key: BucketKey,
    pub hits: u64,
    pub bytes: u64,
}

/// The counts of all threads together.
#[derive(Default)]
pub(super) struct RequestTotals {
    pub statuses: BTreeMap<Status, u64>,
    pub buckets: Vec<Bucket>,
    /// By [`ClaimId`].
    pub activity: Vec<ClaimActivity>,
}

/// The counts of one thread.
pub(crate) struct RequestCounter {
    days: DayFinder,
    statuses: Vec<u64>,
    /// Hits and bytes.
    buckets: HashMap<BucketKey, (u64, u64)>,
    /// Hits with their bytes, not yet in a bucket.
    pending: Vec<(BucketKey, u64)>,
    /// By [`ClaimId`], up to the last claim that this thread has seen. Each has its latest host.
    activity: Vec<(ClaimActivity, Option<HostId>)>,
    addresses: AddressCounter,
}

impl RequestCounter {
    pub(super) fn new(zone: Zone, addresses: &Arc<AddressTable>) -> Self {
        Self {
            days: DayFinder::new(zone),
            statuses: vec![0; Status::COUNT],
            buckets: HashMap::default(),
            pending: Vec::new(),
            activity: Vec::new(),
            addresses: AddressCounter::new(addresses),
        }
    }

    /// The look-ups are made in one tight loop, so that their cache misses overlap.
    fn fill_buckets(&mut self) {
        for (key, bytes) in self.pending.drain(..) {
            let sums = self.buckets.entry(key).or_default();
            *sums = (sums.0 + 1, sums.1.saturating_add(bytes));
        }
    }

    /// Adds all that was counted up to the last flush.
    pub(super) fn add_to(&self, totals: &mut RequestTotals) {
        for (code, &requests) in (0..).zip(&self.statuses) {
            if requests > 0 {
                *totals.statuses.entry(Status(code)).or_default() += requests;
            }
        }
        let bucket = |(&key, &(hits, bytes))| Bucket { key, hits, bytes };
        totals.buckets.extend(self.buckets.iter().map(bucket));
        let claims = totals.activity.len().max(self.activity.len());
        totals.activity.resize_with(claims, Default::default);
        for (total, (activity, _)) in totals.activity.iter_mut().zip(&self.activity) {
            total.merge(*activity);
        }
    }
}

impl Sink for RequestCounter {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        let (request, claim) = (classified.request, classified.claim());
        let mut is_known = false;
        if let Some(index) = claim.map(|claim| claim.0 as usize) {
            if index >= self.activity.len() {
                self.activity.resize_with(index + 1, Default::default);
            }
            let (activity, last_host) = &mut self.activity[index];
            activity.add(request, classified.url);
            // Of a bot's address, it matters only where it was seen, and not how often.
            is_known = last_host.replace(classified.host) == Some(classified.host);
        }
        if let Some(client) = classified.client.filter(|_| !is_known) {
            let part = LogPart {
                file: classified.file,
                host: classified.host,
                day: Day::utc(request.time),
            };
            let answer = (classified.agent).map(|_| BestAnswer::of(request.status, classified.url));
            (self.addresses).add(part, client, classified.agent, answer.unwrap_or_default())?;
        }
        if !classified.counted {
            return Ok(());
        }
        self.statuses[usize::from(request.status.0) % Status::COUNT] += 1;
        if let Some(claim) = claim {
            let key = BucketKey {
                claim,
                host: classified.host,
                day: self.days.day(request.time),
                status: request.status,
                device: classified.device,
            };
            self.pending.push((key, request.bytes));
            if self.pending.len() >= BATCH {
                self.fill_buckets();
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.fill_buckets();
        self.addresses.flush()
    }
}
