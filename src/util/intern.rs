//! Interning of values that threads share, and a cache for one thread.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU64;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::util::threads::lock;

/// Gives each distinct value a number, counting from zero. Once it holds `cap` values, every new
/// value gets the number `cap`.
pub(crate) struct Interner<K> {
    values: Mutex<IndexSet<K, RandomState>>,
    cap: u32,
    overflowed: AtomicBool,
}

impl<K: Hash + Eq + Clone> Interner<K> {
    pub fn new(cap: u32) -> Self {
        Self {
            values: Mutex::default(),
            cap,
            overflowed: AtomicBool::new(false),
        }
    }

    pub fn id<Q>(&self, key: &Q) -> u32
    where
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
    {
        let mut values = lock(&self.values);
        if let Some(id) = values.get_index_of(key) {
            return id as u32;
        }
        let id = values.len() as u32;
        if id < self.cap {
            values.insert(key.to_owned());
        } else {
            self.overflowed.store(true, Ordering::Relaxed);
        }
        id
    }

    /// Whether any value was given the number `cap`.
    pub fn overflowed(&self) -> bool {
        self.overflowed.load(Ordering::Relaxed)
    }

    /// Returns the values in the order of their numbers.
    pub fn keys(&self) -> Vec<K> {
        lock(&self.values).iter().cloned().collect()
    }

    /// Like [`Self::keys`], but moves the values out and leaves the interner empty.
    pub fn take_keys(&self) -> Vec<K> {
        Vec::from_iter(std::mem::take(&mut *lock(&self.values)))
    }
}

impl Interner<String> {
    /// Returns the names in the order of their numbers, and then `other` if the cap was passed.
    pub fn names_or(&self, other: &str) -> Vec<String> {
        let mut names = self.keys();
        names.extend(self.overflowed().then(|| other.to_owned()));
        names
    }
}

/// A cache of computed values for one thread, which is emptied when it is full.
///
/// It keeps a randomly seeded 64-bit hash in place of each key. That is smaller and faster, and
/// fewer than one look-up in 10^13 gets a wrong answer.
///
/// A look-up mostly waits for memory. Here it reads one cache line, where a `HashMap` reads two.
pub(crate) struct Memo<V> {
    hasher: foldhash::quality::RandomState,
    /// A power of two of them, at most half in use. An entry is in the first free one from its hash.
    slots: Vec<Option<(NonZeroU64, V)>>,
    used: usize,
}

impl<V> Default for Memo<V> {
    fn default() -> Self {
        Self {
            hasher: Default::default(),
            slots: Vec::new(),
            used: 0,
        }
    }
}

impl<V: Copy> Memo<V> {
    const MAX_SLOTS: usize = 1 << 19;

    /// Returns the value cached for `key`, or else calls `work` and caches its result.
    #[inline(always)]
    pub fn get_or(&mut self, key: impl Hash, work: impl FnOnce() -> V) -> V {
        let hash = NonZeroU64::MIN | self.hasher.hash_one(key);
        match self.slots.get(self.position(hash)) {
            Some(&Some((_, value))) => value,
            _ => self.insert(hash, work),
        }
    }

    /// The slot that has `hash`, or else the one that it would get.
    #[inline(always)]
    fn position(&self, hash: NonZeroU64) -> usize {
        let mask = self.slots.len().wrapping_sub(1);
        let mut at = (hash.get() >> 32) as usize & mask;
        while matches!(self.slots.get(at), Some(Some((known, _))) if *known != hash) {
            at = (at + 1) & mask;
        }
        at
    }

    #[cold]
    fn insert(&mut self, hash: NonZeroU64, work: impl FnOnce() -> V) -> V {
        if 2 * self.used >= self.slots.len() {
            self.make_room();
        }
        let (value, at) = (work(), self.position(hash));
        (self.slots[at], self.used) = (Some((hash, value)), self.used + 1);
        value
    }

    pub fn clear(&mut self) {
        self.slots.fill(None);
        self.used = 0;
    }

    fn make_room(&mut self) {
        if self.slots.len() >= Self::MAX_SLOTS {
            return self.clear();
        }
        let larger = vec![None; (2 * self.slots.len()).max(16)];
        for entry in std::mem::replace(&mut self.slots, larger)
            .into_iter()
            .flatten()
        {
            let at = self.position(entry.0);
            self.slots[at] = Some(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memo_keeps_its_values_as_it_grows_and_starts_again_when_full() {
        let (mut memo, most) = (Memo::default(), Memo::<usize>::MAX_SLOTS / 2);
        (0..most).for_each(|key| assert_eq!(memo.get_or(key, || key), key));
        (0..most).for_each(|key| assert_eq!(memo.get_or(key, || 0), key));
        assert_eq!(memo.get_or(most, || most), most);
        assert_eq!(memo.get_or(7_usize, || 0), 0);
    }
}
