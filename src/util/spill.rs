//! Numbered bins of bytes that overflow from memory to disk.
//!
//! The temporary file has no name, and so cannot outlive the process however that ends.

use std::borrow::BorrowMut;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use crate::util::threads::lock;

/// A temporary file could not be made, written or read.
#[derive(Debug, thiserror::Error)]
#[error("cannot use temporary space in {}: {}; set TMPDIR to a folder with room", std::env::temp_dir().display(), .0)]
pub(crate) struct ScratchError(pub io::Error);

type Result<T> = std::result::Result<T, ScratchError>;

/// An allocator gives a block of this size pages of its own, which take no memory until they are
/// written, and can be used again as soon as its bin is dropped.
const LARGE_BLOCK: usize = 576 << 10;

#[derive(Clone)]
enum BinBlock {
    Memory(Arc<Vec<u8>>),
    Spilled { offset: u64, length: usize },
}

/// The temporary file, which is created when it is first needed.
#[derive(Default)]
struct SpillFile(Mutex<Option<File>>);

impl SpillFile {
    fn with<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let mut file = lock(&self.0);
        let file = match &mut *file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().map_err(ScratchError)?),
        };
        work(file).map_err(ScratchError)
    }
}

struct BinContents {
    blocks: BTreeMap<u32, Vec<BinBlock>>,
    /// Bytes that may still be kept in memory.
    memory_left: usize,
}

impl BinContents {
    /// Takes out a bin's last block if it has room for `length` more bytes, or else makes one. `None`
    /// if the memory is used up.
    fn take_block(&mut self, bin: u32, length: usize) -> Option<Vec<u8>> {
        self.memory_left = self.memory_left.checked_sub(length)?;
        let blocks = self.blocks.entry(bin).or_default();
        let Some(BinBlock::Memory(last)) = blocks.last_mut() else {
            return Some(Vec::with_capacity(length));
        };
        let next_size = (40 * last.capacity()).min(LARGE_BLOCK).max(length);
        match Arc::get_mut(last).filter(|it| it.capacity() - it.len() >= length) {
            Some(last) => {
                let block = std::mem::take(last);
                blocks.pop();
                Some(block)
            }
            None => Some(Vec::with_capacity(next_size)),
        }
    }
}

/// Bins that many threads can add to.
pub(crate) struct Bins {
    contents: Mutex<BinContents>,
    spill_file: Arc<SpillFile>,
}

impl Bins {
    /// Keeps up to `memory` bytes in memory, and writes the rest to disk.
    pub fn new(memory: usize) -> Self {
        Self {
            contents: Mutex::new(BinContents {
                blocks: BTreeMap::new(),
                memory_left: memory,
            }),
            spill_file: Arc::default(),
        }
    }

    /// Moves the bytes in `buffer` to a bin, and leaves it empty.
    pub fn add(&self, bin: u32, buffer: &mut Vec<u8>) -> Result<()> {
        let in_memory = lock(&self.contents).take_block(bin, buffer.len());
        let block = if let Some(mut block) = in_memory {
            block.extend_from_slice(buffer);
            BinBlock::Memory(Arc::new(block))
        } else {
            let offset = self.spill_file.with(|file| {
                let offset = file.seek(SeekFrom::End(0))?;
                file.write_all(buffer).map(|()| offset)
            })?;
            let length = buffer.len();
            BinBlock::Spilled { offset, length }
        };
        buffer.clear();
        lock(&self.contents)
            .blocks
            .entry(bin)
            .or_default()
            .push(block);
        Ok(())
    }

    /// Moves each buffer that is not empty to the bin that it is paired with.
    pub fn add_all(
        &self,
        buffers: impl IntoIterator<Item = (u32, impl BorrowMut<Vec<u8>>)>,
    ) -> Result<()> {
        let mut filled = buffers
            .into_iter()
            .filter(|(_, bytes)| !bytes.borrow().is_empty());
        filled.try_for_each(|(bin, mut bytes)| self.add(bin, bytes.borrow_mut()))
    }

    /// Returns what has been added so far. The bytes are shared, and adding can go on.
    pub fn snapshot(&self) -> SealedBins {
        let contents = lock(&self.contents);
        SealedBins {
            blocks: contents.blocks.clone(),
            memory_left: contents.memory_left,
            spill_file: Arc::clone(&self.spill_file),
        }
    }
}

/// Bins that no longer change, and can be read from many threads.
pub(crate) struct SealedBins {
    blocks: BTreeMap<u32, Vec<BinBlock>>,
    /// The part of their allowance that the bins did not use.
    pub memory_left: usize,
    spill_file: Arc<SpillFile>,
}

impl SealedBins {
    /// Moves one bin out, so that its memory can be freed before that of the others.
    pub fn split_off(&mut self, bin: u32) -> Self {
        Self {
            blocks: self.blocks.remove_entry(&bin).into_iter().collect(),
            memory_left: 0,
            spill_file: Arc::clone(&self.spill_file),
        }
    }

    /// Returns how many bytes are in memory, and how many on disk.
    pub fn sizes(&self) -> (usize, usize) {
        let blocks = self.blocks.values().flatten();
        blocks.fold((0, 0), |(held, spilled), block| match block {
            BinBlock::Memory(bytes) => (held + bytes.len(), spilled),
            BinBlock::Spilled { length, .. } => (held, spilled + length),
        })
    }

    /// Returns the numbers of the bins that are not empty, in order.
    pub fn used(&self) -> impl Iterator<Item = u32> {
        self.blocks.keys().copied()
    }

    /// Calls `visit` with each record of a bin whose buffers hold whole records of one type.
    #[inline]
    pub fn read_records<T: Pod>(&self, bin: u32, mut visit: impl FnMut(T)) -> Result<()> {
        self.read(bin, |bytes| {
            let records = bytes.chunks_exact(size_of::<T>());
            records.for_each(|record| visit(bytemuck::pod_read_unaligned(record)));
        })
    }

    /// Calls `visit` with all that was added to a bin, one or more whole buffers at a time.
    pub fn read(&self, bin: u32, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut buffer = Vec::new();
        for block in self.blocks.get(&bin).into_iter().flatten() {
            match *block {
                BinBlock::Memory(ref bytes) => visit(bytes),
                BinBlock::Spilled { offset, length } => {
                    buffer.resize(length, 0);
                    self.spill_file.with(|file| {
                        file.seek(SeekFrom::Start(offset))?;
                        file.read_exact(&mut buffer)
                    })?;
                    visit(&buffer);
                }
            }
        }
        Ok(())
    }
}
