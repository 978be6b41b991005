//! A reader that can show the start of a stream without consuming it.

use std::io::{self, Read};

pub(crate) struct PeekReader<R> {
    inner: R,
    head: Vec<u8>,
    position: usize,
    ended: bool,
    /// A read error, which is held back until the bytes before it have been read.
    failure: Option<io::Error>,
}

impl<R: Read> PeekReader<R> {
    pub fn new(inner: R) -> Self {
        Self {
            inner,
            head: Vec::new(),
            position: 0,
            ended: false,
            failure: None,
        }
    }

    /// Returns the start of the stream: at least `length` bytes, unless it is shorter.
    pub fn head(&mut self, length: usize) -> &[u8] {
        if let (Some(missing @ 1..), false) = (length.checked_sub(self.head.len()), self.ended) {
            self.head.reserve(missing);
            self.failure = self
                .inner
                .by_ref()
                .take(missing as u64)
                .read_to_end(&mut self.head)
                .err();
            self.ended = self.head.len() < length || self.failure.is_some();
        }
        &self.head
    }

    /// Returns the whole lines in the first `length` bytes, and whether they are the whole stream.
    pub fn lines(&mut self, length: usize) -> (&[u8], bool) {
        self.head(length);
        self.lines_so_far()
    }

    /// Like [`Self::lines`], for all that has been looked at.
    pub fn lines_so_far(&self) -> (&[u8], bool) {
        if self.ended {
            return (&self.head, true);
        }
        let end = memchr::memrchr(b'\n', &self.head).map_or(0, |last| last + 1);
        (&self.head[..end], false)
    }

    /// Drops leading NULs. A log that was truncated while a server wrote to it starts with as many
    /// NULs as it once had bytes.
    pub fn skip_padding(&mut self) {
        while self.head(64 << 10).starts_with(&[0]) {
            let padding = self.head.iter().take_while(|&&byte| byte == 0).count();
            self.head.drain(..padding);
        }
    }
}

impl<R: Read> Read for PeekReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position < self.head.len() {
            let length = (&self.head[self.position..]).read(buffer)?;
            self.position += length;
            Ok(length)
        } else if self.ended {
            self.failure.take().map_or(Ok(0), Err)
        } else {
            self.inner.read(buffer)
        }
    }
}
