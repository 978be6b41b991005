//! Exact counts of each address's requests by user agent, which show masks and proxies.

use std::hash::{BuildHasher, Hash, Hasher};
use std::net::IpAddr;
use std::sync::Arc;

use foldhash::quality::FixedState;
use hashbrown::HashMap;
use strum::FromRepr;

use crate::model::is_local;
use crate::model::time::Day;
use crate::model::{HostId, Result, Status};
use crate::scan::TextKey;
use crate::scan::summary::FileId;
use crate::util::find;
use crate::util::intern::{Interner, Memo};
use crate::util::spill::{Bins, SealedBins};

/// All of an address's rows are in one shard, so that counts of distinct addresses add up.
pub(super) const SHARDS: u32 = 64;
/// Rows past this many bytes go to a temporary file.
const MEMORY: usize = 48 << 20;
/// How many requests are counted at a time, so that their cache misses overlap.
const BATCH: usize = 16_384;
/// A thread passes its counts on when it has this many clients.
const CLIENTS_PER_THREAD: usize = 80_000;

/// An address in 64 bits: two flags, and IPv4 as it is or a hash of IPv6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AddressKey(u64);

impl AddressKey {
    const ENDS_IN_ZERO: u64 = 1 << 63;
    const LOCAL: u64 = 1 << 62;

    #[inline]
    pub fn new(address: IpAddr) -> Self {
        let (bits, ends_in_zero) = match address {
            IpAddr::V4(four) => (
                four.to_bits().into(),
                matches!(four.octets(), [.., 0] | [.., 0, 1]),
            ),
            IpAddr::V6(six) => (
                FixedState::default().hash_one(six.to_bits()) >> 2,
                six.segments()[7] == 0,
            ),
        };
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        Self(bits | flag(ends_in_zero, Self::ENDS_IN_ZERO) | flag(is_local(address), Self::LOCAL))
    }

    /// A masked address does. `.0.1` counts too, which some anonymisers write.
    pub fn ends_in_zero(self) -> bool {
        self.0 & Self::ENDS_IN_ZERO != 0
    }

    /// See [`is_local`].
    pub fn is_local(self) -> bool {
        self.0 & Self::LOCAL != 0
    }

    fn shard(self) -> usize {
        (FixedState::default().hash_one(self.0) % u64::from(SHARDS)) as usize
    }
}

/// The requests of one file to one host on one day in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::scan) struct LogPart {
    pub file: FileId,
    pub host: HostId,
    pub day: Day,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct AddressRowKey {
    pub address: AddressKey,
    /// A hash of the browser's user agent. Zero for all requests that are not a browser's.
    pub browser: u32,
    /// The number of its [`LogPart`].
    pub part: u32,
}

/// Hashes a single word, since this runs for every request.
impl Hash for AddressRowKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let low = u64::from(self.browser) << 32 | u64::from(self.part);
        state.write_u128(u128::from(self.address.0) << 64 | u128::from(low));
    }
}

/// The best answer that a client got, from the one that says least about it to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, FromRepr)]
#[repr(u32)]
pub(in crate::scan) enum BestAnswer {
    /// A 4xx, which is mostly what scanners get.
    #[default]
    Refused,
    /// A redirect or a server error.
    Answered,
    Served,
    /// A style sheet or an image was served. Scrapers leave those out, and ask for scripts only as
    /// probes.
    Rendered,
}

impl BestAnswer {
    #[inline(always)]
    pub fn of(status: Status, url: &[u8]) -> Self {
        match status.0 {
            400..500 => return Self::Refused,
            _ if status.is_error() || status.is_redirect() => return Self::Answered,
            _ => {}
        }
        let path = &url[..find::byte(b'?', url).unwrap_or(url.len())];
        // Fewer endings than an asset may have: scrapers fetch icons and videos too.
        let ending = path
            .last_chunk()
            .map(|it| it.map(|byte: u8| byte.to_ascii_lowercase()));
        match ending.as_ref() {
            Some(b".css" | b".png" | b".jpg" | b"jpeg" | b".svg" | b"webp" | b"avif" | b".gif") => {
                Self::Rendered
            }
            _ => Self::Served,
        }
    }
}

/// Some of a client's requests. A client may have several rows.
#[derive(Clone, Copy)]
pub(super) struct AddressRow {
    pub key: AddressRowKey,
    /// Exact only for a browser.
    pub requests: u32,
    pub best: BestAnswer,
}

impl AddressRow {
    const BYTES: usize = 24;

    fn write(self, out: &mut Vec<u8>) {
        out.extend(self.key.address.0.to_ne_bytes());
        for number in [
            self.key.browser,
            self.key.part,
            self.requests,
            self.best as u32,
        ] {
            out.extend(number.to_ne_bytes());
        }
    }

    fn read(bytes: &[u8; Self::BYTES]) -> Self {
        let address = AddressKey(u64::from_ne_bytes(bytes.as_chunks().0[0]));
        let [browser, part, requests, best] =
            [2, 3, 4, 5].map(|index| u32::from_ne_bytes(bytes.as_chunks().0[index]));
        Self {
            key: AddressRowKey {
                address,
                browser,
                part,
            },
            requests,
            best: BestAnswer::from_repr(best).unwrap_or_default(),
        }
    }
}

/// The clients of all threads, filtered requests included.
pub(in crate::scan) struct AddressTable {
    rows: Bins,
    parts: Interner<LogPart>,
}

impl Default for AddressTable {
    fn default() -> Self {
        Self {
            rows: Bins::new(MEMORY),
            parts: Interner::new(u32::MAX),
        }
    }
}

impl AddressTable {
    /// Returns what the threads have flushed, and the parts by their numbers.
    pub(super) fn snapshot(&self) -> (AddressShards, Vec<LogPart>) {
        (AddressShards(self.rows.snapshot()), self.parts.keys())
    }
}

pub(super) struct AddressShards(SealedBins);

impl AddressShards {
    /// Returns a shard's rows, sorted by address.
    pub fn read(&self, shard: u32) -> Result<Vec<AddressRow>> {
        let mut rows = Vec::new();
        self.0.read(shard, |bytes| {
            rows.extend(bytes.as_chunks().0.iter().map(AddressRow::read));
        })?;
        rows.sort_unstable_by_key(|row| row.key.address);
        Ok(rows)
    }
}

/// One thread's share of an [`AddressTable`].
pub(in crate::scan) struct AddressCounter {
    table: Arc<AddressTable>,
    parts: Memo<u32>,
    last_part: Option<(LogPart, u32)>,
    /// Requests not yet counted.
    pending: Vec<(AddressRowKey, BestAnswer)>,
    counts: HashMap<AddressRowKey, (u32, BestAnswer)>,
}

impl AddressCounter {
    pub fn new(table: &Arc<AddressTable>) -> Self {
        Self {
            table: Arc::clone(table),
            parts: Memo::default(),
            last_part: None,
            pending: Vec::new(),
            counts: HashMap::default(),
        }
    }

    /// `browser` is the user agent's key, unless that is a bot's or empty.
    #[inline(always)]
    pub fn add(
        &mut self,
        part: LogPart,
        address: IpAddr,
        browser: Option<TextKey>,
        answer: BestAnswer,
    ) -> Result<()> {
        let number = match self.last_part {
            Some((last, number)) if last == part => number,
            _ => self.parts.get_or(part, || self.table.parts.id(&part)),
        };
        self.last_part = Some((part, number));
        let key = AddressRowKey {
            address: AddressKey::new(address),
            browser: browser.map_or(0, |it| it.0 | 1),
            part: number,
        };
        self.pending.push((key, answer));
        if self.pending.len() >= BATCH {
            self.count_pending();
            if self.counts.len() >= CLIENTS_PER_THREAD {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn count_pending(&mut self) {
        for (key, answer) in self.pending.drain(..) {
            let (requests, best) = self.counts.entry(key).or_default();
            *requests = requests.saturating_add(1);
            *best = answer.max(*best);
        }
    }

    /// Moves this thread's counts to the table.
    pub fn flush(&mut self) -> Result<()> {
        self.count_pending();
        let mut shards = vec![Vec::new(); SHARDS as usize];
        for (key, (requests, best)) in self.counts.drain() {
            let row = AddressRow {
                key,
                requests,
                best,
            };
            row.write(&mut shards[key.address.shard()]);
        }
        Ok(self.table.rows.add_all((0..).zip(shards))?)
    }
}
