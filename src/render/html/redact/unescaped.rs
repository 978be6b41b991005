//! A text with every layer of percent-escapes undone, which knows where each byte came from.

use std::ops::Range;

pub(super) struct Unescaped {
    pub bytes: Vec<u8>,
    /// For each byte, its offset in the original, and how many times it was escaped.
    origins: Vec<(usize, u32)>,
    original_length: usize,
}

impl Unescaped {
    pub fn new(text: &str) -> Self {
        let (mut bytes, mut origins) = (Vec::new(), Vec::<(usize, u32)>::new());
        for (offset, byte) in text.bytes().enumerate() {
            bytes.push(byte);
            origins.push((offset, 0));
            while let [.., b'%', high, low] = bytes[..]
                && let Some((high, low)) = hex_digit(high).zip(hex_digit(low))
            {
                let at = bytes.len() - 3;
                bytes.truncate(at);
                bytes.push(16 * high + low);
                origins.truncate(at + 1);
                origins[at].1 += 1;
            }
        }
        Self {
            bytes,
            origins,
            original_length: text.len(),
        }
    }

    /// The part that follows the delimiter at `opening`, up to `longest` bytes of it. A byte of `ends`
    /// that is escaped more often than that delimiter is content, like the `&` in `password=a%26b`.
    pub fn part_after(&self, opening: usize, ends: &[u8], longest: usize) -> Range<usize> {
        let (start, depth) = (opening + 1, self.origins[opening].1);
        let is_end = |at: &usize| ends.contains(&self.bytes[*at]) && self.origins[*at].1 <= depth;
        let limit = self.bytes.len().min(start.saturating_add(longest));
        start..(start..limit).find(is_end).unwrap_or(limit)
    }

    /// The same range in the original text.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let offset = |at: usize| self.origins.get(at).map_or(self.original_length, |it| it.0);
        offset(range.start)..offset(range.end)
    }
}

fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}
