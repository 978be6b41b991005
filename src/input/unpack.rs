//! Decompression, chosen by a file's content rather than its name.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;

use super::Input;
use crate::error::{Error, Result};

const MAX_LAYERS: usize = 4;
const PACKED_BUFFER: usize = 128 * 1024;

/// Told how many more bytes of the inputs have been read.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// The plain text of one log.
pub(crate) struct Stream<'a> {
    pub name: String,
    pub named: bool,
    /// Whether a failure to read means damaged packing, after which the text so far is still good.
    pub packed: bool,
    pub text: Box<dyn Read + 'a>,
}

impl Input {
    /// Calls `visit` with each log in this input.
    pub fn unpack(
        &self,
        progress: Option<&Progress>,
        visit: &mut dyn FnMut(Stream<'_>) -> Result<()>,
    ) -> Result<()> {
        let failed = |cause| Error::read(&self.name, cause);
        let mut text: Box<dyn Read> = Box::new(Counted {
            inner: self.open().map_err(failed)?,
            progress: progress.cloned(),
        });
        let mut packed = false;
        for _ in 0..MAX_LAYERS {
            let mut magic = Vec::new();
            text.by_ref()
                .take(2)
                .read_to_end(&mut magic)
                .map_err(failed)?;
            let gzip = magic == [0x1f, 0x8b];
            text = Box::new(Cursor::new(magic).chain(text));
            if !gzip {
                break;
            }
            text = Box::new(MultiGzDecoder::new(BufReader::with_capacity(
                PACKED_BUFFER,
                text,
            )));
            packed = true;
        }
        visit(Stream {
            name: self.name.clone(),
            named: self.named,
            packed,
            text,
        })
    }
}

struct Counted<R> {
    inner: R,
    progress: Option<Progress>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        if let Some(progress) = &self.progress {
            progress(length as u64);
        }
        Ok(length)
    }
}
