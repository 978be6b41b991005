//! The sink that fills a tally.

use std::hash::{BuildHasher, Hash, Hasher};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::quality::FixedState;
use hashbrown::HashMap;

use super::{SHARDS, TallyRow, TallySender, TallyTable, bin, key};
use crate::model::Result;
use crate::model::time::{Span, Timestamp};
use crate::report::{RankBy, Usage};
use crate::scan::{ClassifiedRequest, Sink};
use crate::util::intern::Memo;

/// A thread passes its counts on when it has this many rows, or their keys have this many bytes.
const MAX_ROWS: usize = 50_000;
const MAX_KEY_BYTES: usize = 4 << 20;
/// How many requests are counted at a time, so that their cache misses overlap.
const BATCH: usize = 1024;

/// One thread's share of a [`TallyTable`].
pub(crate) struct TallySink {
    table: Arc<TallyTable>,
    counters: Vec<KeyCounter>,
    filtered: u64,
    /// The raw key of the request at hand.
    raw: Vec<u8>,
}

struct KeyCounter {
    by: RankBy,
    raw_keys: Vec<Box<[u8]>>,
    /// The position of each raw key.
    positions: Memo<u32>,
    pending: Vec<(RowKey, Usage, Timestamp)>,
    rows: HashMap<RowKey, (Usage, Span)>,
    key_bytes: usize,
}

/// The position of the key, the sender and its address.
#[derive(Clone, Copy, PartialEq, Eq)]
struct RowKey(u32, TallySender, Option<IpAddr>);

/// An address is hashed as one word, since this runs for every request.
impl Hash for RowKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let address = match self.2 {
            None => 0,
            Some(IpAddr::V4(four)) => four.to_bits().into(),
            Some(IpAddr::V6(six)) => six.to_bits(),
        };
        (address, self.0, self.1).hash(state);
    }
}

impl TallySink {
    pub fn new(table: &Arc<TallyTable>) -> Self {
        let counter = |&by| KeyCounter {
            by,
            raw_keys: Vec::new(),
            positions: Memo::default(),
            pending: Vec::new(),
            rows: HashMap::default(),
            key_bytes: 0,
        };
        Self {
            table: Arc::clone(table),
            counters: table.settings.keys.iter().map(counter).collect(),
            filtered: 0,
            raw: Vec::new(),
        }
    }
}

impl Sink for TallySink {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        if let Some(network) = self.table.settings.network
            && !classified.client.is_some_and(|it| network.contains(it))
        {
            return Ok(());
        }
        if !classified.counted {
            self.filtered += 1;
            return Ok(());
        }
        for counter in &mut self.counters {
            self.raw.clear();
            key::write_raw(counter.by, classified, &mut self.raw);
            counter.add(&self.raw, classified);
            if counter.rows.len() >= MAX_ROWS || counter.key_bytes >= MAX_KEY_BYTES {
                counter.flush(&self.table)?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let filtered = std::mem::take(&mut self.filtered);
        self.table.filtered.fetch_add(filtered, Ordering::Relaxed);
        let mut counters = self.counters.iter_mut();
        counters.try_for_each(|counter| counter.flush(&self.table))
    }
}

impl KeyCounter {
    #[inline]
    fn add(&mut self, raw: &[u8], classified: &ClassifiedRequest<'_>) {
        let key = self.positions.get_or(raw, || {
            self.raw_keys.push(raw.into());
            self.key_bytes += raw.len();
            self.raw_keys.len() as u32 - 1
        });
        let request = classified.request;
        let usage = Usage {
            requests: 1,
            bytes: request.bytes,
            errors: request.status.is_error().into(),
            micros: request.duration.map(|time| time.0.into()),
        };
        let row = RowKey(key, TallySender::of(classified), classified.client);
        self.pending.push((row, usage, request.time));
        if self.pending.len() >= BATCH {
            self.count_pending();
        }
    }

    fn count_pending(&mut self) {
        for (row, more, time) in self.pending.drain(..) {
            let (usage, span) = self.rows.entry(row).or_default();
            // Each row is written with its key.
            if usage.requests == 0 {
                self.key_bytes += self.raw_keys[row.0 as usize].len();
            }
            span.include(time);
            usage.add(more);
        }
    }

    fn flush(&mut self, table: &TallyTable) -> Result<()> {
        self.count_pending();
        self.positions.clear();
        let keys = Vec::from_iter(self.raw_keys.drain(..).map(|raw| {
            let text = key::text(self.by, &raw, &table.settings.owners);
            let shard = FixedState::default().hash_one(&text) % u64::from(SHARDS);
            (text, shard as usize)
        }));
        let mut shards = vec![Vec::new(); SHARDS as usize];
        for (RowKey(key, sender, address), (usage, span)) in self.rows.drain() {
            let (key, shard) = &keys[key as usize];
            let row = TallyRow {
                key,
                sender,
                address,
                usage,
                span,
            };
            row.write(&mut shards[*shard]);
        }
        self.key_bytes = 0;
        let bins = (0..SHARDS).map(|shard| bin(self.by, shard));
        Ok(table.rows.add_all(bins.zip(shards))?)
    }
}
