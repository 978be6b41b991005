//! The sink that fills a tally.

use std::hash::BuildHasher;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use foldhash::quality::FixedState;
use indexmap::IndexSet;

use super::{SHARDS, TallyRow, TallySender, TallyTable, bin, key};
use crate::model::Result;
use crate::model::time::Span;
use crate::report::{RankBy, Usage};
use crate::scan::{ClassifiedRequest, Sink};

/// A thread passes its counts on when it has this many rows, or their keys have this many bytes.
const MAX_ROWS: usize = 50_000;
const MAX_KEY_BYTES: usize = 4 << 20;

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
    raw_keys: IndexSet<Box<[u8]>, RandomState>,
    /// By the position of the key, the sender and its address.
    rows: HashMap<(u32, TallySender, Option<IpAddr>), (Usage, Span)>,
    key_bytes: usize,
}

impl TallySink {
    pub fn new(table: &Arc<TallyTable>) -> Self {
        let counter = |&by| KeyCounter {
            by,
            raw_keys: IndexSet::default(),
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
        let known = self.raw_keys.get_index_of(raw);
        let key = known.unwrap_or_else(|| self.raw_keys.insert_full(raw.into()).0);
        let row = (key as u32, TallySender::of(classified), classified.client);
        let (usage, span) = self.rows.entry(row).or_default();
        if usage.requests == 0 {
            self.key_bytes += raw.len();
        }
        let request = classified.request;
        span.include(request.time);
        usage.add(Usage {
            requests: 1,
            bytes: request.bytes,
            errors: request.status.is_error().into(),
            micros: request.duration.map(|time| time.0.into()),
        });
    }

    fn flush(&mut self, table: &TallyTable) -> Result<()> {
        let keys = Vec::from_iter(self.raw_keys.drain(..).map(|raw| {
            let text = key::text(self.by, &raw, &table.settings.owners);
            let shard = FixedState::default().hash_one(&text) % u64::from(SHARDS);
            (text, shard as usize)
        }));
        let mut shards = vec![Vec::new(); SHARDS as usize];
        for ((key, sender, address), (usage, span)) in self.rows.drain() {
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
