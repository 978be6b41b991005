//! The hit table: one row per bot hit or referred visit, sharded by URL.
//!
//! All rows of a URL and of its aliases lie in one shard, so work per URL is exact within a shard
//! and only one shard per thread need be unpacked at a time. Past a memory budget, rows go to a
//! temporary file that has no name and so cannot outlive the process.

mod row;
mod shard;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::url;

pub(crate) use row::{Actor, BotId, ClaimId, HostId, ReferrerId, Row};
pub(crate) use shard::{Hit, Page, Shard, Standing, Trust};

pub(crate) const SHARDS: usize = 256;
/// The shards of URLs without a query and of those with one. Within either range URLs are spread
/// evenly by a fixed hash, so its first few shards are a fair and repeatable sample of it.
pub(crate) const PLAIN_SHARDS: Range<usize> = 0..SHARDS / 2;
pub(crate) const QUERY_SHARDS: Range<usize> = SHARDS / 2..SHARDS;

const BLOCK: usize = 32 * 1024;

enum Block {
    Memory(Vec<u8>),
    Spilled { offset: u64, length: usize },
}

struct Blocks {
    shards: Vec<Vec<Block>>,
    /// Bytes that may still be kept in memory.
    room: usize,
}

pub(crate) struct Table {
    blocks: Mutex<Blocks>,
    spill: Mutex<Option<File>>,
}

impl Table {
    pub fn new(memory: usize) -> Self {
        let shards = (0..SHARDS).map(|_| Vec::new()).collect();
        Self {
            blocks: Mutex::new(Blocks {
                shards,
                room: memory,
            }),
            spill: Mutex::new(None),
        }
    }

    /// Takes the rows in `buffer` and leaves it empty.
    fn add(&self, shard: usize, buffer: &mut Vec<u8>) -> Result<()> {
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let block = if let Some(room) = blocks.room.checked_sub(buffer.capacity()) {
            blocks.room = room;
            Block::Memory(std::mem::take(buffer))
        } else {
            let offset = self.with_spill(|file| {
                let offset = file.seek(SeekFrom::End(0))?;
                file.write_all(buffer).map(|()| offset)
            })?;
            let length = buffer.len();
            buffer.clear();
            Block::Spilled { offset, length }
        };
        blocks.shards[shard].push(block);
        Ok(())
    }

    fn with_spill<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let mut spill = self.spill.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().map_err(Error::scratch)?),
        };
        work(file).map_err(Error::scratch)
    }

    /// Ends the writing. Every [`Writer`] must have been flushed.
    pub fn seal(self) -> Sealed {
        let shards = std::mem::take(
            &mut self
                .blocks
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .shards,
        );
        Sealed {
            shards,
            table: self,
        }
    }
}

/// A table that is complete, and can be read from many threads.
pub(crate) struct Sealed {
    shards: Vec<Vec<Block>>,
    table: Table,
}

impl Sealed {
    /// Unpacks a shard. Hits whose claim has no standing, as impostors' have not, are left out.
    pub fn shard(&self, index: usize, standings: &[Option<Standing>]) -> Result<Shard> {
        let mut builder = shard::Builder::new(standings);
        let mut buffer = Vec::new();
        for block in &self.shards[index] {
            match *block {
                Block::Memory(ref rows) => builder.add(rows),
                Block::Spilled { offset, length } => {
                    buffer.resize(length, 0);
                    self.table.with_spill(|file| {
                        file.seek(SeekFrom::Start(offset))?;
                        file.read_exact(&mut buffer)
                    })?;
                    builder.add(&buffer);
                }
            }
        }
        Ok(builder.finish())
    }
}

/// One thread's way into a table.
pub(crate) struct Writer<'a> {
    table: &'a Table,
    buffers: Vec<Vec<u8>>,
}

impl<'a> Writer<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self {
            table,
            buffers: vec![Vec::new(); SHARDS],
        }
    }

    /// `url` is normalised, or empty for a request that had none.
    #[inline]
    pub fn push(&mut self, row: Row, url: &[u8]) -> Result<()> {
        let shards = if memchr::memchr(b'?', url).is_some() {
            QUERY_SHARDS
        } else {
            PLAIN_SHARDS
        };
        let shard = shards.start + (url::alias_hash(url) % shards.len() as u64) as usize;
        let buffer = &mut self.buffers[shard];
        if buffer.len() + Row::SIZE + url.len() > BLOCK && !buffer.is_empty() {
            self.table.add(shard, buffer)?;
            buffer.reserve_exact(BLOCK);
        }
        row.encode(url, buffer);
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let mut filled = self
            .buffers
            .iter_mut()
            .enumerate()
            .filter(|(_, buffer)| !buffer.is_empty());
        filled.try_for_each(|(shard, buffer)| self.table.add(shard, buffer))
    }
}
