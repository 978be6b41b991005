//! Finds logs, unpacks and decodes them, and reads them as chunks of whole lines.

mod archive;
mod chunks;
mod decode;
mod discover;
mod file;
mod follow;
#[cfg(test)]
mod fuzz;
mod gzip;
mod listing;
mod marks;
mod parquet;
mod peek;
mod pipe;
mod unpack;

pub(crate) use archive::{OFFICE_MAGIC, WORKBOOK_MAGIC};
pub(crate) use chunks::{Chunk, ChunkReader, MAX_LINE};
pub(crate) use decode::decode_text;
pub(crate) use discover::{Inputs, LogInput};
pub(crate) use follow::{Backlog, Follower, NewLines};
pub(crate) use gzip::{GZIP_MAGIC, Gunzip};
pub(crate) use peek::PeekReader;
pub(crate) use unpack::{LogStream, Progress};
