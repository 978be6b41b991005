//! Eight bytes for each line of each log, by which logs are compared without reading them again.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use foldhash::quality::FixedState;

use crate::model::time::{Span, Timestamp};
use crate::model::{Error, Request, Result};
use crate::parse::trim_line;
use crate::scan::FileId;
use crate::util::spill::{Bins, SealedBins};
use crate::util::threads::lock;

/// A request's time, two flags, a few bits for its client and URL, and a hash of the line. The hash
/// can be short, since it has to tell apart only the lines of one second.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LineKey(u64);

impl LineKey {
    const REQUEST: u64 = 1 << 31;
    const MONITOR: u64 = 1 << 30;
    const HASH_BITS: u32 = 25;
    const HASH: u64 = (1 << Self::HASH_BITS) - 1;
    const SUBJECTS: u64 = Self::MONITOR >> Self::HASH_BITS;

    /// One of 32 bits, which is the same whenever one client asks for one URL.
    pub fn subject(self) -> u32 {
        1 << ((self.0 >> Self::HASH_BITS) % Self::SUBJECTS)
    }

    pub fn time(self) -> Timestamp {
        Timestamp((self.0 >> 32) as u32)
    }

    pub fn is_request(self) -> bool {
        self.0 & Self::REQUEST != 0
    }

    /// A monitor's lines look the same on every server, so they show no overlap.
    pub fn is_monitor(self) -> bool {
        self.0 & Self::MONITOR != 0
    }
}

/// What the scan of one chunk does about overlaps. By default, nothing.
#[derive(Default)]
pub(crate) struct OverlapCheck<'a> {
    /// Whether each line of the log, by its number, is one to leave out.
    pub(super) repeated: &'a [bool],
    /// The keys of the lines so far, if they are wanted.
    pub(super) keys: Option<Vec<u64>>,
}

impl OverlapCheck<'_> {
    #[inline(always)]
    pub fn is_repeated(&self, number: u64) -> bool {
        self.repeated.get(number as usize) == Some(&true)
    }

    #[inline(always)]
    pub fn add_line(&mut self, line: &[u8]) {
        if let Some(keys) = &mut self.keys {
            keys.push(FixedState::default().hash_one(trim_line(line)) & LineKey::HASH);
        }
    }

    /// Says that the line last added is a request.
    #[inline(always)]
    pub fn mark_request(&mut self, request: &Request<'_>, is_monitor: bool) {
        if let Some([.., key]) = self.keys.as_deref_mut() {
            let monitor = u64::from(is_monitor) * LineKey::MONITOR;
            let subject = FixedState::default().hash_one((&request.peer, &request.target));
            let subject = (subject % LineKey::SUBJECTS) << LineKey::HASH_BITS;
            *key |= u64::from(request.time.0) << 32 | LineKey::REQUEST | monitor | subject;
        }
    }
}

/// Describes the keys of one chunk.
#[derive(Clone, Copy)]
pub(super) struct KeyBlock {
    pub file: FileId,
    pub first_line: usize,
    pub lines: usize,
    pub requests: usize,
    /// How many requests the log has before it.
    pub first_request: usize,
    pub span: Span,
    bin: u32,
}

/// Takes the keys of chunks, from any thread and in any order.
pub(super) struct KeyRecorder {
    bins: Bins,
    next_bin: AtomicU32,
    blocks: Mutex<Vec<KeyBlock>>,
}

impl KeyRecorder {
    pub fn new(memory: usize) -> Self {
        Self {
            bins: Bins::new(memory),
            next_bin: AtomicU32::new(0),
            blocks: Mutex::default(),
        }
    }

    pub fn add(&self, file: FileId, first_line: u64, keys: Vec<u64>) -> Result<()> {
        let mut block = KeyBlock {
            file,
            first_line: first_line as usize,
            lines: keys.len(),
            requests: 0,
            first_request: 0,
            span: Span::default(),
            bin: self.next_bin.fetch_add(1, Ordering::Relaxed),
        };
        for key in keys.iter().map(|key| LineKey(*key)) {
            if key.is_request() {
                block.requests += 1;
                block.span.include(key.time());
            }
        }
        lock(&self.blocks).push(block);
        let bytes = Vec::from_iter(keys.iter().map(|key| key.to_ne_bytes()));
        Ok(self.bins.add(block.bin, &mut bytes.into_flattened())?)
    }

    pub fn finish(&self) -> RecordedKeys {
        let mut blocks = std::mem::take(&mut *lock(&self.blocks));
        blocks.sort_unstable_by_key(|block| (block.file, block.first_line));
        for log in blocks.chunk_by_mut(|a, b| a.file == b.file) {
            let mut requests = 0;
            for block in log {
                block.first_request = requests;
                requests += block.requests;
            }
        }
        RecordedKeys {
            bins: self.bins.snapshot(),
            blocks,
            failure: OnceLock::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct KeyedLine {
    pub number: usize,
    pub key: LineKey,
}

pub(super) struct RecordedKeys {
    bins: SealedBins,
    /// In the order of the logs and of their lines.
    blocks: Vec<KeyBlock>,
    failure: OnceLock<Error>,
}

impl RecordedKeys {
    pub fn blocks_of(&self, file: FileId) -> &[KeyBlock] {
        let start = self.blocks.partition_point(|block| block.file < file);
        let end = self.blocks.partition_point(|block| block.file <= file);
        &self.blocks[start..end]
    }

    /// A block that cannot be read has no lines, and [`Self::close`] then fails.
    pub fn lines(&self, block: &KeyBlock) -> impl Iterator<Item = KeyedLine> + use<> {
        let mut keys = Vec::new();
        let read = self.bins.read(block.bin, |bytes| {
            keys.extend(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
        });
        if let Err(error) = read {
            drop(self.failure.set(error.into()));
        }
        let lines = (block.first_line..).zip(keys.into_iter().map(LineKey));
        lines.map(|(number, key)| KeyedLine { number, key })
    }

    pub fn close(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}
