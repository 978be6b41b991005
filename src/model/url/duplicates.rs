//! Likely duplicates: different URLs that often serve the same page.
//!
//! This is not URL identity. `/Docs`, `/docs/` and `/docs/index.html` are three URLs and are
//! counted apart; the hash only keeps them together, so that an analysis can compare them.

use crate::util::find::{self, EACH};

/// Hashes a normalised URL, ignoring the path's letter case, final slashes and `index.html`.
/// The hash is the same on every run and machine, because samples are drawn by it.
pub(crate) fn likely_duplicate_hash(url: &[u8]) -> u64 {
    let (path, query) = url.split_at(find::byte(b'?', url).unwrap_or(url.len()));
    likely_duplicate_hash_of(path, query)
}

/// Like [`likely_duplicate_hash`], for a URL that has already been split before its `?`.
#[inline]
pub(crate) fn likely_duplicate_hash_of(mut path: &[u8], query: &[u8]) -> u64 {
    const INDEXES: [&[u8]; 4] = [
        b"/index.html",
        b"/index.htm",
        b"/index.php",
        b"/default.aspx",
    ];
    if let [.., b'.', _, _, _] | [.., b'.', _, _, _, _] = path {
        path = INDEXES
            .iter()
            .find_map(|index| path.strip_suffix(*index))
            .unwrap_or(path);
    }
    while let Some(shorter) = path.strip_suffix(b"/") {
        path = shorter;
    }
    let seed = if query.is_empty() {
        0
    } else {
        xxhash_rust::xxh3::xxh3_64(query)
    };
    let mix = |hash: u64, word: [u8; 8]| {
        let product =
            u128::from(hash ^ lowercase(u64::from_le_bytes(word))) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    // The last word overlaps the one before it, which avoids a copy.
    let last = path
        .last_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|index| path.get(index).copied().unwrap_or(0)));
    let words = path.as_chunks().0.iter().copied();
    words
        .chain([last, (path.len() as u64).to_be_bytes()])
        .fold(seed, mix)
}

/// Lower-cases eight ASCII bytes at once. `from(x)` sets the top bit of each byte that is `x` or
/// more.
#[inline]
fn lowercase(word: u64) -> u64 {
    let from = |first: u8| word.wrapping_add(EACH * u64::from(0x80 - first));
    word | (from(b'A') & !from(b'Z' + 1) & (EACH * 0x80)) >> 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_lowercased_as_its_bytes_are() {
        for byte in 0..128_u8 {
            let word = [byte, b'Z', b'@', byte, b'[', b'A', b'~', byte];
            let lower = word.map(|byte| byte.to_ascii_lowercase());
            assert_eq!(
                lowercase(u64::from_le_bytes(word)),
                u64::from_le_bytes(lower)
            );
        }
    }

    #[test]
    fn likely_duplicates_share_a_hash() {
        let hash = |url: &str| likely_duplicate_hash(url.as_bytes());
        assert_eq!(hash("/Docs/index.html"), hash("/docs"));
        assert_eq!(hash("/docs/?a=1"), hash("/docs?a=1"));
        assert_ne!(hash("/docs?a=1"), hash("/docs?a=2"));
    }
}
