//! The served URLs that lines for whole query keys would block, by where they are.
//!
//! A key can mean different things on one host: `color` may filter `/shop` and choose a product at
//! `/paint.php`. So its uses are kept apart by template, and by the other keys that no line blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::host_pages::{ServedPage, UrlShape};
use super::keep_least;
use super::lines::{TrapLines, VariantSet};
use crate::model::url::Url;
use crate::util::hash_sample::HashSample;

/// The shortest are kept, since a script that routes a whole site has a short path.
const MAX_PLACES: usize = 2048;
const MAX_DRAWN: usize = 96;
const MAX_URL_BYTES: usize = 1024;

#[derive(Clone)]
pub(super) struct DrawnPage {
    text: Arc<str>,
    pub shape: UrlShape,
    pub size: Option<u64>,
}

impl DrawnPage {
    pub fn url(&self) -> Url<'_> {
        Url::new(&self.text)
    }
}

#[derive(Default)]
pub(super) struct PageDraw(HashSample<DrawnPage, MAX_DRAWN>);

impl PageDraw {
    pub fn add(&mut self, page: &ServedPage<'_>) {
        let text = page.url.text;
        self.0.add(text, || DrawnPage {
            text: text.get(..MAX_URL_BYTES).unwrap_or(text).into(),
            shape: page.shape(),
            size: page.size,
        });
    }

    pub fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }

    pub fn pages(&self) -> impl ExactSizeIterator<Item = &DrawnPage> + Clone {
        self.0.iter()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KeySetting {
    /// The position of the key's first line.
    pub line: usize,
    /// Whether the URLs have no other key, apart from incidental ones.
    pub is_alone: bool,
}

/// The uses of one key, in one setting, at one place.
#[derive(Default)]
pub(super) struct KeyUse {
    pub urls: u64,
    pub draw: PageDraw,
    /// The variants of the key's lines that match any of the URLs.
    pub matched: VariantSet,
}

#[derive(Default)]
pub(super) struct KeyUses {
    /// By the length of a place's name, and then that name.
    places: BTreeMap<(usize, String), BTreeMap<KeySetting, KeyUse>>,
    /// The variants that match a URL at a place for which there was no room.
    pub overflow: VariantSet,
}

impl KeyUses {
    pub fn add(&mut self, page: &ServedPage<'_>, lines: &TrapLines, matched: VariantSet) {
        let mut keys = lines.keys_of(matched).peekable();
        if keys.peek().is_none() {
            return;
        }
        let mut place = page.template.clone();
        let unblocked = (page.keys.iter()).filter(|key| lines.position_of(key).is_none());
        place.extend(unblocked.flat_map(|key| [" ", key]));
        place.truncate(place.floor_char_boundary(MAX_URL_BYTES));
        let uses = self.places.entry((place.len(), place)).or_default();
        for (line, key, matched) in keys {
            let is_alone = page.keys.iter().all(|other| *other == key);
            let used = uses.entry(KeySetting { line, is_alone }).or_default();
            used.urls += 1;
            used.draw.add(page);
            used.matched.add_all(matched);
        }
        self.trim();
    }

    pub fn merge(&mut self, other: Self) {
        self.overflow.add_all(other.overflow);
        for (place, more) in other.places {
            let uses = self.places.entry(place).or_default();
            for (setting, more) in more {
                let used = uses.entry(setting).or_default();
                used.urls += more.urls;
                used.draw.merge(more.draw);
                used.matched.add_all(more.matched);
            }
        }
        self.trim();
    }

    fn trim(&mut self) {
        let dropped = keep_least(&mut self.places, MAX_PLACES);
        for used in dropped.iter().flat_map(BTreeMap::values) {
            self.overflow.add_all(used.matched);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (KeySetting, &KeyUse)> {
        let uses = self.places.values().flatten();
        uses.map(|(setting, used)| (*setting, used))
    }
}
