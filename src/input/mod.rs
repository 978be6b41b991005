//! Finding logs and reading them as chunks of whole lines.

mod chunks;
mod discover;
mod unpack;

pub(crate) use chunks::{Chunk, Chunks, MAX_LINE};
pub(crate) use discover::{Input, Inputs};
pub(crate) use unpack::{Progress, Stream};
