//! Decompresses gzip with any number of members.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

pub(crate) const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// A gzip decoder that skips padding after a member, which flate2's own takes for damage. bsdtar
/// fills its last block with NULs, and scripts that serve a sitemap add a line end.
pub(crate) struct Gunzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Gunzip<R> {
    pub fn new(packed: R) -> Self {
        Self(Some(GzDecoder::new(packed)))
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let has_more = skip_padding(member.get_mut())?;
            let packed = self.0.take().filter(|_| has_more);
            self.0 = packed.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Skips NULs and white space, and returns whether anything follows them.
fn skip_padding(packed: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = packed.fill_buf()?;
        let is_padding = |byte: &&u8| **byte == 0 || byte.is_ascii_whitespace();
        match bytes.iter().take_while(is_padding).count() {
            0 => return Ok(!bytes.is_empty()),
            padding => packed.consume(padding),
        }
    }
}
