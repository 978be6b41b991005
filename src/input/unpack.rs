//! Decompression, chosen by a file's content rather than its name.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use liblzma::stream::{CONCATENATED, Stream as LzmaStream};

use super::decode::decode_log;
use super::parquet::{self, ParquetReader};
use super::{GZIP_MAGIC, Gunzip, LogInput, PeekReader, archive};
use crate::model::{Error, Result};

const MAX_LAYERS: usize = 6;
const PACKED_BUFFER: usize = 128 * 1024;
/// `xz -9` needs 65 MiB.
const XZ_MEMORY: u64 = 256 << 20;
/// How many bytes are read to recognise a file. A tar header needs the most.
const MAGIC: usize = 512;

/// A callback that is told how many more bytes of the inputs have been read.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// A callback that is given each log in an input.
pub(super) type StreamVisitor<'v> = &'v mut dyn FnMut(LogStream<'_>) -> Result<()>;

/// The plain text of one log.
pub(crate) struct LogStream<'a> {
    pub name: String,
    /// Whether the user named this log, as opposed to a folder or an archive that holds it.
    pub named: bool,
    /// How many layers of compression or archiving were removed. If there were any, a read error
    /// means that they are damaged, and the text before the error is still good.
    pub layers: usize,
    pub text: Box<dyn Read + 'a>,
}

impl LogInput {
    /// Calls `visit` with each log in this input.
    pub fn unpack(&self, progress: Option<&Progress>, visit: StreamVisitor<'_>) -> Result<()> {
        let inner = self
            .open()
            .map_err(|cause| Error::read(&self.name, cause))?;
        let text = Box::new(ProgressReader {
            inner,
            progress: progress.cloned(),
        });
        LogStream {
            name: self.name.clone(),
            named: self.named,
            layers: 0,
            text,
        }
        .unpack(visit)
    }

    /// Calls `visit` with the first log in this input, if that can be unpacked.
    pub fn unpack_first(&self, mut visit: impl FnMut(LogStream<'_>)) {
        // Only an error keeps the rest of an archive from being unpacked.
        let _ = self.unpack(None, &mut |stream| {
            visit(stream);
            Err(Error::read(&self.name, io::ErrorKind::Interrupted.into()))
        });
    }
}

impl LogStream<'_> {
    /// Removes every layer of compression or archiving, and calls `visit` with each log inside.
    pub(super) fn unpack(self, visit: StreamVisitor<'_>) -> Result<()> {
        let Self {
            name,
            named,
            layers,
            text,
        } = self;
        let failed = |cause| Error::read(&name, cause);
        if layers > MAX_LAYERS {
            return Err(failed(io::Error::other(format!(
                "it is packed more than {MAX_LAYERS} times over"
            ))));
        }
        let mut text = PeekReader::new(text);
        let magic = text.head(MAGIC).to_vec();
        if let Some(compression) = Compression::of(&magic) {
            let text = compression.decoder(text).map_err(failed)?;
            let inner = LogStream {
                name,
                named,
                layers: layers + 1,
                text,
            };
            return inner.unpack(visit);
        }
        match magic[..] {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
                archive::zip(&name, named, layers + 1, text, visit)
            }
            // Text may start with these letters too, but has no control character so soon.
            _ if magic.starts_with(parquet::MAGIC) && magic.iter().any(|byte| *byte < b'\t') => {
                let text: Box<dyn Read> =
                    match ParquetReader::new(archive::seekable_copy(&mut text)?) {
                        Ok(rows) => Box::new(rows),
                        Err(cause) if named => return Err(failed(cause)),
                        Err(cause) => Box::new(archive::unopened(cause)),
                    };
                visit(LogStream {
                    name,
                    named,
                    layers: layers + 1,
                    text,
                })
            }
            _ if archive::is_tar(&magic) => archive::tar(&name, layers + 1, text, visit),
            _ => visit(LogStream {
                name,
                named,
                layers,
                text: decode_log(text),
            }),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Compression {
    /// Recognises a file by its first bytes.
    pub fn of(magic: &[u8]) -> Option<Self> {
        match magic {
            _ if magic.starts_with(GZIP_MAGIC) => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    pub fn decoder<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let packed = BufReader::with_capacity(PACKED_BUFFER, packed);
        Ok(match self {
            Self::Gzip => Box::new(Gunzip::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz => {
                let stream = LzmaStream::new_stream_decoder(XZ_MEMORY, CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(packed, stream))
            }
        })
    }
}

/// Reports the bytes read to a progress callback.
struct ProgressReader<R> {
    inner: R,
    progress: Option<Progress>,
}

impl<R: Read> Read for ProgressReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        if let Some(progress) = &self.progress {
            progress(length as u64);
        }
        Ok(length)
    }
}
