//! memchr's vector search, for texts of a few dozen bytes.
//!
//! Its usual functions pick AVX2 at run time, behind calls that cost more than so short a search.
//! Every x86-64 processor has SSE2, which can be inlined.

#[cfg(target_arch = "x86_64")]
use memchr::arch::x86_64::sse2::memchr::{One, Three, Two};

/// A one in each byte, for working on eight bytes at once.
pub(crate) const EACH: u64 = u64::from_ne_bytes([1; 8]);

/// Returns the position of the first `wanted`.
#[inline(always)]
pub(crate) fn byte(wanted: u8, text: &[u8]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if let Some(finder) = One::new(wanted) {
        return finder.find(text);
    }
    memchr::memchr(wanted, text)
}

/// Returns the position of the first `one` or `other`.
#[inline(always)]
pub(crate) fn either(one: u8, other: u8, text: &[u8]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if let Some(finder) = Two::new(one, other) {
        return finder.find(text);
    }
    memchr::memchr2(one, other, text)
}

/// Like [`either`], for two bytes that are known only at run time and searched for often.
#[derive(Debug)]
pub(crate) struct Either(
    #[cfg(target_arch = "x86_64")] Two,
    #[cfg(not(target_arch = "x86_64"))] [u8; 2],
);

impl Either {
    pub fn new(one: u8, other: u8) -> Self {
        #[cfg(target_arch = "x86_64")]
        return Self(Two::new(one, other).expect("x86-64 has SSE2"));
        #[cfg(not(target_arch = "x86_64"))]
        Self([one, other])
    }

    #[inline(always)]
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        #[cfg(target_arch = "x86_64")]
        return self.0.find(text);
        #[cfg(not(target_arch = "x86_64"))]
        either(self.0[0], self.0[1], text)
    }
}

/// Returns the text after each `word`, whose first byte should be a rare one.
#[inline(always)]
pub(crate) fn after_each<'t>(word: &str, mut text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
    std::iter::from_fn(move || {
        let (first, rest) = word.as_bytes().split_first()?;
        loop {
            text = split_once(*first, text)?.1;
            if let Some(after) = text.strip_prefix(rest) {
                return Some(after);
            }
        }
    })
}

/// Returns the position of the last `wanted`.
#[inline(always)]
pub(crate) fn last(wanted: u8, text: &[u8]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if let Some(finder) = One::new(wanted) {
        return finder.rfind(text);
    }
    memchr::memrchr(wanted, text)
}

/// Returns the position of the last byte that is among `wanted`.
#[inline(always)]
pub(crate) fn last_of(wanted: [u8; 3], text: &[u8]) -> Option<usize> {
    let [a, b, c] = wanted;
    #[cfg(target_arch = "x86_64")]
    if let Some(finder) = Three::new(a, b, c) {
        return finder.rfind(text);
    }
    memchr::memrchr3(a, b, c, text)
}

/// Returns the text before the first `mark`, and the text after it.
#[inline(always)]
pub(crate) fn split_once(mark: u8, text: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = byte(mark, text)?;
    Some((&text[..at], &text[at + 1..]))
}

/// Returns the text before the first `mark`, or all of it.
#[inline(always)]
pub(crate) fn before(mark: u8, text: &[u8]) -> &[u8] {
    &text[..byte(mark, text).unwrap_or(text.len())]
}
