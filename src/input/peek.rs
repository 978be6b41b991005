//! Looking at the start of a stream without using it up.

use std::io::{self, Read};

pub(crate) struct Peek<R> {
    inner: R,
    head: Vec<u8>,
    position: usize,
    ended: bool,
    /// Held back until the bytes before it have been read.
    failure: Option<io::Error>,
}

impl<R: Read> Peek<R> {
    pub fn new(inner: R) -> Self {
        Self {
            inner,
            head: Vec::new(),
            position: 0,
            ended: false,
            failure: None,
        }
    }

    /// At least `length` bytes, unless the stream is shorter.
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

    /// The whole lines among the first `length` bytes, and whether they are all that there is.
    pub fn lines(&mut self, length: usize) -> (&[u8], bool) {
        self.head(length);
        let last_end = || memchr::memrchr(b'\n', &self.head).map_or(0, |end| end + 1);
        (
            &self.head[..if self.ended {
                self.head.len()
            } else {
                last_end()
            }],
            self.ended,
        )
    }

    /// A log truncated under its writer starts with as many NULs as it once had bytes.
    pub fn skip_padding(&mut self) {
        while self.head(64 << 10).starts_with(&[0]) {
            let padding = self.head.iter().take_while(|&&byte| byte == 0).count();
            self.head.drain(..padding);
        }
    }
}

impl<R: Read> Read for Peek<R> {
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
