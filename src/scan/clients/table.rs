//! The client table: a row for each request that names no bot, sharded by address.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

use super::names::{NameRecorder, Names};
use super::totals::TrafficCounter;
use super::{RequestSigns as Signs, RequestTraits, TextKey};
use crate::bots::Browser;
use crate::model::time::{Day, Period, Timestamp};
use crate::model::url::Url;
use crate::model::{ClientClass, ClientId, HostId, Micros, Result, Status, url};
use crate::scan::{ClassifiedRequest, FileId, FileSummary, Sink};
use crate::util::intern::Interner;
use crate::util::spill::{Bins, SealedBins};
use crate::util::threads::lock;
use crate::util::words;

pub(super) const SHARDS: usize = 256;
const BLOCK: usize = 16 * 1024;
const MAX_PATH: usize = 200;

#[inline]
pub(super) fn shard_of(client: ClientId) -> usize {
    (client.0 >> 56) as usize
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RequestRow {
    pub traits: RequestTraits,
    pub bytes: u64,
    pub time: Timestamp,
    /// In microseconds, or `u32::MAX` for none.
    duration: u32,
    /// The number of its [`FileDay`], and in the top bit whether the filter counts it.
    file_day: u32,
    pub status: Status,
    pub host: HostId,
    pub browser: Browser,
    padding: [u16; 3],
}

impl RequestRow {
    const COUNTED: u32 = 1 << 31;

    pub fn client_id(&self) -> ClientId {
        self.traits.client_id(Day::utc(self.time))
    }

    pub fn is_counted(&self) -> bool {
        self.file_day & Self::COUNTED != 0
    }

    pub fn duration(&self) -> Option<Micros> {
        (self.duration != u32::MAX).then_some(Micros(self.duration))
    }
}

type FileDay = (FileId, Day);

/// The fields that some request has, among those of one format on one day.
#[derive(Clone, Copy, Default)]
pub(super) struct LoggedFields {
    pub agents: bool,
    pub referrers: bool,
}

impl LoggedFields {
    fn merge(&mut self, other: Self) {
        self.agents |= other.agents;
        self.referrers |= other.referrers;
    }
}

struct SharedTable {
    rows: Bins,
    memory: usize,
    days: RangeInclusive<Day>,
    file_days: Interner<FileDay>,
    logged: Mutex<BTreeMap<u32, LoggedFields>>,
    names: Mutex<Names>,
    /// The requests that get no row: bots', and those that cannot be classed.
    others: Mutex<TrafficCounter>,
}

/// Clones share their rows.
#[derive(Clone)]
pub(crate) struct ClientTable(Arc<SharedTable>);

impl ClientTable {
    /// Clients are judged by all their requests on the days that `period` touches, whatever else
    /// the filter says. Rows and the work on them take about `memory` bytes, and then use a
    /// temporary file.
    pub fn new(period: Period, memory: usize) -> Self {
        Self(Arc::new(SharedTable {
            rows: Bins::new(memory / 2),
            memory: memory / 4,
            days: period.days(),
            file_days: Interner::new(RequestRow::COUNTED - 1),
            logged: Mutex::default(),
            names: Mutex::default(),
            others: Mutex::default(),
        }))
    }

    /// `files` tells which have the same format.
    pub(super) fn snapshot(&self, files: &[FileSummary]) -> SealedClients {
        let formats: HashMap<_, _> = files.iter().map(|it| (it.id, it.format.as_str())).collect();
        let format_day = |(file, day): FileDay| (formats.get(&file).copied().ok_or(file), day);
        let places = Vec::from_iter(self.0.file_days.keys().into_iter().map(format_day));
        let mut by_format = HashMap::<_, LoggedFields>::default();
        for (&number, &fields) in &*lock(&self.0.logged) {
            by_format
                .entry(places[number as usize])
                .or_default()
                .merge(fields);
        }
        let fields = |place| by_format.get(place).copied().unwrap_or_default();
        SealedClients {
            rows: self.0.rows.snapshot(),
            logged: places.iter().map(fields).collect(),
            memory: self.0.memory,
            names: lock(&self.0.names).clone(),
            others: lock(&self.0.others).clone(),
        }
    }
}

/// A table that no longer changes, and can be read from many threads.
pub(super) struct SealedClients {
    rows: SealedBins,
    logged: Vec<LoggedFields>,
    /// Bytes that each step of the classification may hold.
    pub memory: usize,
    pub names: Names,
    pub others: TrafficCounter,
}

impl SealedClients {
    /// The rows come in no order.
    pub fn for_each_row(&self, shard: usize, visit: impl FnMut(RequestRow)) -> Result<()> {
        Ok(self.rows.read_records(shard as u32, visit)?)
    }

    pub fn logged_fields(&self, row: &RequestRow) -> LoggedFields {
        self.logged[(row.file_day & !RequestRow::COUNTED) as usize]
    }
}

/// One thread's share of a [`ClientTable`].
pub(crate) struct ClientSink {
    table: ClientTable,
    buffers: Vec<Vec<u8>>,
    /// The latest file and day, with its number and what it logs.
    current: Option<(FileDay, u32, LoggedFields)>,
    earlier: HashMap<FileDay, (u32, LoggedFields)>,
    patterns: NameRecorder,
    urls: NameRecorder,
    others: TrafficCounter,
}

impl ClientSink {
    pub fn new(table: &ClientTable) -> Self {
        Self {
            table: table.clone(),
            buffers: vec![Vec::new(); SHARDS],
            current: None,
            earlier: HashMap::default(),
            patterns: NameRecorder::new(true),
            urls: NameRecorder::new(false),
            others: TrafficCounter::default(),
        }
    }

    #[inline]
    fn file_day(&mut self, key: FileDay) -> (u32, &mut LoggedFields) {
        if let Some((old, number, logged)) = self.current.take_if(|it| it.0 != key) {
            self.earlier.insert(old, (number, logged));
        }
        let (_, number, logged) = self.current.get_or_insert_with(|| {
            let new = || (self.table.0.file_days.id(&key), LoggedFields::default());
            let (number, logged) = self.earlier.remove(&key).unwrap_or_else(new);
            (key, number, logged)
        });
        (*number, logged)
    }

    #[inline]
    pub(super) fn add_row(&mut self, file: FileId, mut row: RequestRow) -> Result<()> {
        let traits = row.traits;
        let (file_day, logged) = self.file_day((file, Day::utc(row.time)));
        row.file_day |= file_day;
        logged.agents |= !traits.signs.contains(Signs::NO_AGENT);
        logged.referrers |= (traits.signs).intersects(Signs::FROM_LINK | Signs::FROM_SEARCH);
        let shard = shard_of(ClientId(traits.address));
        let buffer = &mut self.buffers[shard];
        if buffer.len() + size_of::<RequestRow>() > BLOCK {
            self.table.0.rows.add(shard as u32, buffer)?;
        }
        buffer.extend_from_slice(bytemuck::bytes_of(&row));
        Ok(())
    }

    fn record_names(&mut self, traits: &RequestTraits, classified: &ClassifiedRequest<'_>) {
        let (names, url) = (&self.table.0.names, classified.url);
        let pattern = || match classified.stored_pattern {
            Some(pattern) => pattern.into(),
            None => RequestTraits::pattern_of(url, traits.signs),
        };
        self.patterns.add(traits.pattern, names, pattern);
        // A store has few paths. A query is not kept, since it may be a person's.
        if classified
            .stored_pattern
            .is_none_or(|it| it.as_bytes() != url)
        {
            self.urls.add(url_name_key(traits.url), names, || {
                match Url::new(&url::normalise_to_string(url)).impersonal_path() {
                    Some(path) => words::shorten(path, MAX_PATH).into(),
                    None => RequestTraits::pattern_of(url, traits.signs),
                }
            });
        }
    }
}

/// Keeps the names of URLs apart from those of patterns.
pub(super) fn url_name_key(url: TextKey) -> TextKey {
    TextKey(!url.0)
}

impl Sink for ClientSink {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        let (request, day) = (classified.request, Day::utc(classified.request.time));
        if !self.table.0.days.contains(&day) {
            return Ok(());
        }
        let Some((traits, browser)) = classified.traits else {
            let is_bot = classified.claim().is_some();
            self.file_day((classified.file, day)).1.agents |= is_bot;
            if classified.counted {
                let class = match is_bot {
                    true => ClientClass::Declared,
                    false => ClientClass::Unclassified,
                };
                (self.others).add(class, request.time, request.bytes, request.duration);
            }
            return Ok(());
        };
        self.record_names(&traits, classified);
        let row = RequestRow {
            traits,
            bytes: request.bytes,
            time: request.time,
            duration: (request.duration).map_or(u32::MAX, |it| it.0.min(u32::MAX - 1)),
            file_day: u32::from(classified.counted) * RequestRow::COUNTED,
            status: request.status,
            host: classified.host,
            browser,
            padding: [0; 3],
        };
        self.add_row(classified.file, row)
    }

    fn flush(&mut self) -> Result<()> {
        let table = &self.table.0;
        let current = self.current.map(|(_, number, logged)| (number, logged));
        for (number, more) in self.earlier.values().copied().chain(current) {
            lock(&table.logged).entry(number).or_default().merge(more);
        }
        lock(&table.others).merge(std::mem::take(&mut self.others));
        Ok(table.rows.add_all((0..).zip(&mut self.buffers))?)
    }

    #[inline]
    fn needs_traits(&self) -> bool {
        true
    }

    fn client_table(&self) -> Option<&ClientTable> {
        Some(&self.table)
    }
}
