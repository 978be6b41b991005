//! The values that one field has in a sample of records.

use std::cell::OnceCell;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::look::{Look, PublicNetwork};
use super::names::{Hint, NameWords};
use crate::parse::role::{FieldRole, RoleBinding};

pub(super) struct SampleField {
    /// What `--field` calls it: its key, or its number in a line of text.
    pub key: String,
    /// Of its key, or of the label or unit beside it.
    pub words: NameWords,
    /// Whether it has a key of its own. Otherwise its place among the others says something.
    pub is_keyed: bool,
    /// One for each record, and empty where a record lacks the field.
    pub values: Vec<Vec<u8>>,
    pub looks: Vec<Look>,
    pub binding: Option<RoleBinding>,
    /// These are asked for many times.
    distinct: OnceCell<usize>,
    networks: OnceCell<usize>,
    numbers: OnceCell<Vec<Option<f64>>>,
}

impl SampleField {
    pub fn keyed(key: String, values: Vec<Vec<u8>>) -> Self {
        let mut looks = Vec::with_capacity(values.len());
        // A page and its assets share most of their values.
        for run in values.chunk_by(|one, next| one == next) {
            looks.resize(looks.len() + run.len(), Look::of(&run[0]));
        }
        Self {
            // Elasticsearch keeps every record under this key.
            words: NameWords::of(key.trim_start_matches("_source.")),
            is_keyed: true,
            looks,
            key,
            values,
            binding: None,
            distinct: OnceCell::new(),
            networks: OnceCell::new(),
            numbers: OnceCell::new(),
        }
    }

    /// `index` counts from zero.
    pub fn numbered(index: usize, values: Vec<Vec<u8>>) -> Self {
        Self {
            words: NameWords::default(),
            is_keyed: false,
            ..Self::keyed((index + 1).to_string(), values)
        }
    }

    pub fn role(&self) -> Option<FieldRole> {
        self.binding.map(|binding| binding.role)
    }

    pub fn hint(&self, role: FieldRole) -> Hint {
        self.words.hint(role)
    }

    /// Returns the values that are not absent.
    pub fn present(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let pairs = self.values.iter().zip(&self.looks);
        pairs.filter_map(|(value, look)| (*look != Look::Absent).then_some(&value[..]))
    }

    /// Returns the share of the records that have a value.
    pub fn presence(&self) -> f64 {
        ratio(self.present().count(), self.values.len())
    }

    /// Whether every record has a value, but for a few broken ones.
    pub fn is_always_present(&self) -> bool {
        self.presence() >= 0.95
    }

    /// Whether it has no role, and too few values to be sure of that.
    pub fn is_open(&self) -> bool {
        self.binding.is_none() && self.presence() < 0.1
    }

    /// Returns the share of the values that have a look.
    pub fn share(&self, test: impl Fn(Look) -> bool) -> f64 {
        let present = self.looks.iter().filter(|look| **look != Look::Absent);
        ratio(
            present.clone().filter(|look| test(**look)).count(),
            present.count(),
        )
    }

    pub fn mostly(&self, wanted: Look) -> bool {
        self.share(|look| look == wanted) >= 0.8
    }

    /// Returns the share of the values that pass a test.
    pub fn share_where(&self, test: impl Fn(&[u8]) -> bool) -> f64 {
        ratio(
            self.present().filter(|value| test(value)).count(),
            self.present().count(),
        )
    }

    /// Whether at least a share of the values pass a test.
    pub fn has_share(&self, least: f64, test: impl Fn(&[u8]) -> bool) -> bool {
        reaches(least, self.present(), test)
    }

    pub fn distinct(&self) -> usize {
        *(self.distinct).get_or_init(|| HashSet::from_iter(self.present()).len())
    }

    /// Counts the public networks. Visitors come from many, and a site's proxies from few.
    pub fn networks(&self) -> usize {
        let count = || HashSet::from_iter(self.present().filter_map(PublicNetwork::of)).len();
        *self.networks.get_or_init(count)
    }

    /// Returns each record's value as a number.
    pub fn numbers(&self) -> impl Iterator<Item = Option<f64>> + Clone {
        let number = |(value, look): (&Vec<u8>, &Look)| {
            look.is_number()
                .then(|| value.to_str().ok()?.parse().ok())?
        };
        let parse = || self.values.iter().zip(&self.looks).map(number).collect();
        self.numbers.get_or_init(parse).iter().copied()
    }

    /// Whether two values pass a test in at least a share of the records that have both.
    pub fn agrees(&self, least: f64, other: &Self, test: impl Fn(&[u8], &[u8]) -> bool) -> bool {
        let has_both =
            |at: &usize| self.looks[*at] != Look::Absent && other.looks[*at] != Look::Absent;
        let both = (0..self.values.len()).filter(has_both);
        reaches(least, both, |at| test(&self.values[at], &other.values[at]))
    }

    /// Returns the field as a note names it.
    pub fn name(&self) -> String {
        match self.is_keyed {
            true => crate::util::words::excerpt(self.key.as_bytes()),
            false => format!("field {}", self.key),
        }
    }
}

/// Whether at least a share of `items` pass a test. It stops once too many have failed, as most fields soon do.
fn reaches<T>(
    least: f64,
    mut items: impl Iterator<Item = T> + Clone,
    test: impl Fn(T) -> bool,
) -> bool {
    let all = items.clone().count();
    let mut possible = all;
    all > 0
        && items.all(|item| {
            test(item) || {
                possible -= 1;
                ratio(possible, all) >= least
            }
        })
}

/// Zero if `whole` is.
pub(super) fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// Returns the value below which `share` of the numbers lie.
pub(super) fn quantile(numbers: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut numbers = Vec::from_iter(numbers);
    let at = (numbers.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*numbers.select_nth_unstable_by(at, f64::total_cmp).1)
}
