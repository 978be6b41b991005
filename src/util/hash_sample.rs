//! A fair sample that does not depend on the order of its items, or on how threads share them.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

/// Keeps the `MOST` items whose keys have the lowest hashes.
#[derive(Clone, Debug)]
pub(crate) struct HashSample<T, const MOST: usize>(BTreeMap<u64, T>);

impl<T, const MOST: usize> Default for HashSample<T, MOST> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T, const MOST: usize> HashSample<T, MOST> {
    /// `item` is called only if it is to be kept.
    pub fn add(&mut self, key: &str, item: impl FnOnce() -> T) {
        self.insert(xxh3_64(key.as_bytes()), item);
    }

    pub fn merge(&mut self, other: Self) {
        (other.0.into_iter()).for_each(|(hash, item)| self.insert(hash, || item));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.0.values()
    }

    fn insert(&mut self, hash: u64, item: impl FnOnce() -> T) {
        if self.0.len() < MOST
            || self
                .0
                .last_key_value()
                .is_some_and(|(last, _)| hash < *last)
        {
            self.0.entry(hash).or_insert_with(item);
            if self.0.len() > MOST {
                self.0.pop_last();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_items_are_kept_however_they_come() {
        let sample = |numbers: &mut dyn Iterator<Item = u32>| {
            let mut sample = HashSample::<u32, 5>::default();
            numbers.for_each(|number| sample.add(&number.to_string(), || number));
            sample
        };
        let (whole, mut parts) = (sample(&mut (0..100)), sample(&mut (40..100).rev()));
        parts.merge(sample(&mut (0..60)));
        assert_eq!(whole.iter().len(), 5);
        assert!(whole.iter().eq(parts.iter()));
    }
}
