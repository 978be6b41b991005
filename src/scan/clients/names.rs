//! The texts behind the keys of URLs and patterns, for those that a report may want to name.

use std::sync::Mutex;

use hashbrown::HashMap;

use super::TextKey;
use crate::util::threads::lock;

/// Patterns are named at first sight, until there are this many names.
const MAX_RARE: usize = 50_000;
const MAX_NAMES: usize = 200_000;
/// A key that a thread meets this often is named in any case.
const FREQUENT: u32 = 64;
const SLOTS: usize = 1 << 14;

#[derive(Clone, Default)]
pub(super) struct Names(HashMap<TextKey, String>);

impl Names {
    pub fn get(&self, key: TextKey) -> Option<&str> {
        self.0.get(&key).map(String::as_str)
    }
}

/// One thread's counts of the keys that it has met lately.
pub(super) struct NameRecorder {
    recent: Vec<(TextKey, u32)>,
    names_rare_keys: bool,
}

impl NameRecorder {
    pub fn new(names_rare_keys: bool) -> Self {
        Self {
            recent: vec![Default::default(); SLOTS],
            names_rare_keys,
        }
    }

    #[inline]
    pub fn add(&mut self, key: TextKey, names: &Mutex<Names>, text: impl FnOnce() -> String) {
        let (known, count) = &mut self.recent[key.0 as usize % SLOTS];
        *count = if *known == key {
            count.saturating_add(1)
        } else {
            1
        };
        *known = key;
        if *count == FREQUENT || (*count == 1 && self.names_rare_keys) {
            let names = &mut lock(names).0;
            self.names_rare_keys &= names.len() < MAX_RARE;
            if names.len() < MAX_NAMES {
                names.entry(key).or_insert_with(text);
            }
        }
    }
}
