//! Keys that route: their values say which page is meant, so that blocking them blocks the site.
//!
//! A filter narrows a page that exists without it. A route cannot be left out: in
//! `?part=list&color=red`, `color` comes and goes while `part` stays.

use foldhash::{HashMap, HashSet};

use super::{MAX_PARAMETERS, ParameterRole, SampleEntry, UrlParameter};
use crate::model::url::Url;
use crate::util::counting::{count_each, share};

/// A bit for each of the most used keys.
type KeySet = u64;

/// Sets of keys are compared with this many of the commonest.
const COMMON_SETS: usize = 256;
/// A set shows that keys can be left out only if it has one URL for this many of the larger set's.
/// Rarer ones are cut-off links and probes.
const MAX_RARITY: usize = 50;
/// A route can be left out of less than this share of its URLs,
const OPTIONAL_SHARE: f64 = 0.1;
/// while another key can be left out of at least this share of them.
const VARIED_SHARE: f64 = 0.05;
/// This many keys with a filter's name that are never left out are a form that sends every field.
const FORM_FIELDS: usize = 3;
/// A key is constant if this share of its uses have one value.
const CONSTANT_SHARE: f64 = 0.9;

#[derive(Default)]
pub(in crate::analysis) struct RoutingKeys<'a> {
    bits: HashMap<&'a str, KeySet>,
    /// For each set of keys in the sample, those that can be left out of it.
    optional: HashMap<KeySet, KeySet>,
    routes: HashSet<&'a str>,
}

impl<'a> RoutingKeys<'a> {
    /// `keys` are those of `pages`.
    pub fn find(keys: &[UrlParameter<'a>], pages: impl Iterator<Item = &'a SampleEntry>) -> Self {
        use ParameterRole::{Page, Session, Tracking};

        let mut keys = Vec::from_iter(keys);
        keys.retain(|key| !matches!(key.hint, Some(Page | Session | Tracking)));
        keys.sort_by_key(|key| std::cmp::Reverse(key.uses.len()));
        keys.truncate(KeySet::BITS as usize);
        let bits = keys.iter().zip(0..).map(|(key, bit)| (key.name, 1 << bit));
        let mut found = Self {
            bits: bits.collect(),
            ..Self::default()
        };

        let sets = pages.map(|entry| found.set_of(entry.url()));
        let mut sets = Vec::from_iter(count_each(sets.filter(|&set| set != 0)));
        sets.sort_unstable_by_key(|&(set, urls)| (std::cmp::Reverse(urls), set));
        let common = &sets[..sets.len().min(COMMON_SETS)];
        for &(set, urls) in &sets {
            let is_within = |&&(other, others): &&(KeySet, usize)| {
                other & !set == 0 && others * MAX_RARITY >= urls
            };
            let smaller = common.iter().filter(is_within);
            let optional = smaller.fold(0, |all, (other, _)| all | set & !other);
            found.optional.insert(set, optional);
        }

        let (mut fixed, others): (Vec<_>, Vec<_>) =
            (keys.into_iter()).partition(|key| found.stays(found.bits[key.name], &sets));
        let is_named_filter = |key: &UrlParameter<'_>| key.hint == Some(ParameterRole::Filter);
        if fixed.iter().filter(|key| is_named_filter(key)).count() >= FORM_FIELDS {
            fixed.retain(|key| !is_named_filter(key));
        }
        fixed.extend(others.into_iter().filter(|key| is_constant_word(key)));
        found.routes = fixed.iter().map(|key| key.name).collect();
        found
    }

    pub fn contains(&self, name: &str) -> bool {
        self.routes.contains(name)
    }

    /// The route of a URL: its routing keys with their values.
    pub fn of<'u>(&self, url: Url<'u>) -> Vec<(&'u str, &'u str)> {
        Vec::from_iter(url.parameters().filter(|(name, _)| self.contains(name)))
    }

    fn set_of(&self, url: Url<'_>) -> KeySet {
        let given = url.parameters().take(MAX_PARAMETERS);
        let given = given.filter(|(_, value)| !value.is_empty());
        let bits = given.filter_map(|(name, _)| self.bits.get(name));
        bits.fold(0, |set, bit| set | bit)
    }

    /// Whether the key stays while the keys beside it come and go.
    fn stays(&self, bit: KeySet, sets: &[(KeySet, usize)]) -> bool {
        let urls_where = |test: &dyn Fn(KeySet) -> bool| -> usize {
            let with_others = sets.iter().filter(|(set, _)| set & bit != 0 && *set != bit);
            let passed = with_others.filter(|(set, _)| test(self.optional[set]));
            passed.map(|(_, urls)| urls).sum()
        };
        let all = urls_where(&|_| true);
        share(urls_where(&|optional| optional & bit != 0), all) < OPTIONAL_SHARE
            && share(urls_where(&|optional| optional & !bit != 0), all) >= VARIED_SHARE
    }
}

/// Whether nearly every use is the same word, as in `part=product`. A filter offers a choice, or
/// else is a switch.
fn is_constant_word(key: &UrlParameter<'_>) -> bool {
    let is_word = |value: &str| {
        value.starts_with(|c: char| c.is_ascii_alphabetic())
            && value.len() > "yes".len()
            && !value.eq_ignore_ascii_case("true")
    };
    let is_usual = |uses: usize| share(uses, key.uses.len()) >= CONSTANT_SHARE;
    key.hint.is_none() && (key.values.iter()).any(|(value, &uses)| is_usual(uses) && is_word(value))
}
