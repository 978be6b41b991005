//! How a URL parameter is used in the sample.

use foldhash::HashMap;

use super::{ParameterRole, SampleEntry, hints};
use crate::model::url::is_number;
use crate::util::counting::{count_each, group_by_key, share};

/// Parameters past this many in one URL are ignored, which bounds the work on pairs of them.
pub(in crate::analysis) const MAX_PARAMETERS: usize = 24;
/// Fewer URLs in the sample than this say nothing about a key.
pub(in crate::analysis) const MIN_PARAMETER_URLS: usize = 10;
/// A key on this many pages is no item's id, which only a few scripts take (view, print, reviews).
pub(in crate::analysis) const MANY_PAGES: usize = 8;
/// The share of the uses that [`UrlParameter::mostly`] requires.
const MAJORITY_SHARE: f64 = 0.8;

/// One key, with all its uses in the sample.
pub(in crate::analysis) struct UrlParameter<'a> {
    pub name: &'a str,
    /// What the name, or failing that the values, suggest that the key is for.
    pub hint: Option<ParameterRole>,
    /// Each value with the URL that has it.
    pub uses: Vec<(&'a str, &'a SampleEntry)>,
    /// How often each value is used.
    pub values: HashMap<&'a str, usize>,
}

impl<'a> UrlParameter<'a> {
    /// Returns the query parameters of `entries`, sorted by name.
    pub fn in_queries(entries: impl IntoIterator<Item = &'a SampleEntry>) -> Vec<Self> {
        Self::gather(entries.into_iter().flat_map(|entry| {
            entry
                .url()
                .parameters()
                .take(MAX_PARAMETERS)
                .map(move |(name, value)| (name, (value, entry)))
        }))
    }

    /// Builds parameters from names and values of any origin, such as path segments.
    pub fn gather(
        uses: impl IntoIterator<Item = (&'a str, (&'a str, &'a SampleEntry))>,
    ) -> Vec<Self> {
        let key = |(name, uses): (_, Vec<(&'a str, _)>)| {
            let mut key = Self {
                name,
                hint: None,
                uses,
                values: HashMap::default(),
            };
            key.count_values();
            key
        };
        group_by_key(uses).into_iter().map(key).collect()
    }

    fn count_values(&mut self) {
        self.values = count_each(self.uses.iter().map(|&(value, _)| value));
        self.hint = hints::role_of(self);
    }

    pub fn remove_entries(&mut self, gone: impl Fn(&SampleEntry) -> bool) {
        let before = self.uses.len();
        self.uses.retain(|(_, entry)| !gone(entry));
        if self.uses.len() < before {
            self.count_values();
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a SampleEntry> + Clone {
        self.uses.iter().map(|&(_, entry)| entry)
    }

    /// An evenly spread selection of the entries, for tests that are too slow to run on all.
    pub fn examples(&self) -> impl Iterator<Item = &'a SampleEntry> {
        const MAX_ENTRIES: usize = 1_000;
        self.entries().step_by(self.uses.len() / MAX_ENTRIES + 1)
    }

    /// The number of paths on which the key is used. This relies on the entries being sorted by
    /// URL.
    pub fn paths(&self) -> usize {
        self.uses
            .chunk_by(|a, b| a.1.url().path == b.1.url().path)
            .count()
    }

    /// Whether most uses of the key have a value that passes `test`.
    pub fn mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        let mut allowance = (self.uses.len() as f64 * (1.0 - MAJORITY_SHARE)) as usize;
        self.values
            .iter()
            .filter(|(value, _)| !test(value))
            .all(|(_, &uses)| {
                allowance
                    .checked_sub(uses)
                    .map(|left| allowance = left)
                    .is_some()
            })
    }

    pub fn is_numeric(&self) -> bool {
        self.mostly(|value| value.trim_start_matches('-').splitn(2, '.').all(is_number))
    }

    /// The mean number of uses of a value.
    pub fn reuse(&self) -> f64 {
        share(self.uses.len(), self.values.len())
    }
}
