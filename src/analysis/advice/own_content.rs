//! Whether blocked URLs are pages with their own content. In doubt they are: a line too few costs
//! some crawling, and a line too many takes pages out of search.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::BlockedUrls;
use super::host_pages::HostPages;
use super::key_uses::{DrawnPage, KeyUse};
use super::lines::{TrapLines, VariantSet};
use crate::analysis::traps::hints::{TYPED_SHARE, has_spaces};
use crate::analysis::traps::{ParameterRole as Role, SizeRange, hints, sizes};
use crate::model::url::{decode, is_number, is_token};
use crate::util::counting::{count_each, group_by_key, share_of};

/// Fewer URLs or pages than this show no pattern.
const FEW: usize = 5;
/// A key with this many values in a draw is no menu.
const MANY_VALUES: usize = 24;
/// The same for a key without others beside it, each of whose URLs is one value.
const MANY_LONE_VALUES: usize = 8;
/// Copies of one page differ in size by no more than this.
const COPY_SPREAD: f64 = 0.02;

pub(super) struct ContentVerdict {
    /// The variants that would block pages with their own content.
    pub harmful: VariantSet,
    /// The variants for a key that were seen to block a fair number of mere variations.
    pub useful: VariantSet,
}

pub(super) fn judge(lines: &TrapLines, blocked: &BlockedUrls, host: &HostPages) -> ContentVerdict {
    let (mut harmful, mut useful) = (VariantSet::default(), VariantSet::default());
    let mut sizes = Vec::from_iter(blocked.junk.pages().filter_map(|page| page.size));
    let vary = sizes.len() >= FEW && !sizes::are_alike(&mut sizes);
    if lines.claims_junk && vary && host.has_steady_sizes() {
        harmful.add_all(blocked.junk_variants);
    }
    let by_key = (blocked.key_uses.iter()).map(|(it, used)| (it.line, (it.is_alone, used)));
    for (line, mut uses) in group_by_key(by_key) {
        let key = lines.lines[line].key.as_deref().unwrap_or_default();
        let all_urls: u64 = uses.iter().map(|(_, used)| used.urls).sum();
        // What is learnt where a key is used most helps to judge it where it is rare.
        uses.sort_by_key(|(_, used)| Reverse(used.urls));
        let mut harmless_values = HashSet::default();
        for (is_alone, used) in uses {
            let evidence = KeyEvidence::new(key, used, is_alone, lines, host);
            if evidence.chooses_page(&harmless_values, 2 * used.urls >= all_urls) {
                harmful.add_all(used.matched);
            } else {
                if evidence.uses.len() >= FEW {
                    useful.add_all(used.matched);
                }
                harmless_values.extend(evidence.uses.iter().map(|it| it.value));
            }
        }
    }
    ContentVerdict { harmful, useful }
}

struct ValueUse<'a> {
    value: &'a str,
    /// The URL without any of the trap's keys.
    base: String,
    page: &'a DrawnPage,
}

/// What the URLs of one key at one place show.
struct KeyEvidence<'a> {
    key: &'a str,
    role: Option<Role>,
    uses: Vec<ValueUse<'a>>,
    is_alone: bool,
    values: HashSet<&'a str>,
    bases: usize,
    /// Whether such URLs are also served without the key.
    is_optional: bool,
    host: &'a HostPages,
}

impl<'a> KeyEvidence<'a> {
    fn new(
        key: &'a str,
        used: &'a KeyUse,
        is_alone: bool,
        lines: &TrapLines,
        host: &'a HostPages,
    ) -> Self {
        let value_use = |page: &'a DrawnPage| {
            let mut base = page.url().path.to_owned();
            let kept =
                (page.url().parameters()).filter(|(key, _)| lines.position_of(key).is_none());
            base.extend(kept.flat_map(|(key, value)| ["&", key, "=", value]));
            let value = value_of(page, key);
            ValueUse { value, base, page }
        };
        let uses = Vec::from_iter(used.draw.pages().map(value_use));
        let role = hints::role_of_name(key);
        // A filter may come and go with a companion, as WooCommerce's does with `query_type_`.
        let is_on_listings = role == Some(Role::Filter)
            && count_each(uses.iter().map(|it| it.page.url().path)).len() >= FEW;
        let is_optional = |it: &ValueUse<'_>| {
            host.serves_without(it.page.shape, key)
                || (is_on_listings && host.serves_bare(it.page.url()))
        };
        Self {
            key,
            role,
            is_alone,
            values: uses.iter().map(|it| it.value).collect(),
            bases: count_each(uses.iter().map(|it| &it.base)).len(),
            is_optional: share_of(&uses, is_optional) >= 0.5,
            uses,
            host,
        }
    }

    /// Whether the key says which page is meant, rather than filters, sorts or copies one.
    /// `is_main` says that most of the key's URLs are here.
    fn chooses_page(&self, harmless_values: &HashSet<&str>, is_main: bool) -> bool {
        let is_random = self.mostly(is_hash);
        if matches!(
            self.role,
            Some(Role::Identity | Role::Page | Role::Language)
        ) {
            return !(is_random && self.is_optional && self.bases >= FEW);
        }
        if self.does_something() {
            return false;
        }
        // A line for a session id would close every page that is linked only with one.
        if (is_random || self.role == Some(Role::Session)) && !self.is_optional && self.bases >= FEW
        {
            return is_main || self.role != Some(Role::Session);
        }
        if self.has_many_values() {
            return self.values_name_items(is_random);
        }
        if (is_random && !self.sizes_follow_values()) || self.are_copies() {
            return false;
        }
        let is_familiar = self.mostly(|value| harmless_values.contains(value));
        let is_filter = self.role == Some(Role::Filter);
        if self.is_named_variation() || (is_filter && self.is_optional) {
            false
        } else if self.uses.len() < FEW {
            let is_harmless_elsewhere = !harmless_values.is_empty();
            !(is_filter || is_familiar || (self.is_optional && is_harmless_elsewhere))
        } else if self.is_alone && is_filter {
            // As `/brand.php?brand=acme`, which is nothing without it.
            self.is_one_script()
        } else if self.is_alone {
            // `/?x=contact` and `/?x=red` cannot be told apart, but a value on many paths is a choice.
            let recurs = 2 * self.values.len() <= self.uses.len();
            self.paths() == 1 || !(self.is_optional || is_familiar || recurs)
        } else {
            !(self.is_optional || self.combines_freely() || (is_familiar && !self.is_one_script()))
        }
    }

    fn mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        share_of(&self.uses, |it| test(it.value)) >= 0.5
    }

    fn paths(&self) -> usize {
        count_each(self.uses.iter().map(|it| it.page.url().path)).len()
    }

    fn is_one_script(&self) -> bool {
        let is_script =
            |it: &ValueUse<'_>| it.page.url().path == "/" || it.page.url().extension().is_some();
        self.paths() == 1 && self.uses.iter().all(is_script)
    }

    /// Whether it searches, acts, tags a campaign or holds the way back, with any number of values.
    fn does_something(&self) -> bool {
        let is_on_search_page = |it: &ValueUse<'_>| {
            let mut words = it.base.split(['/', '.', '-', '_', '&', '=']);
            words.any(hints::is_search_page)
        };
        let is_route = |value: &str| {
            !has_spaces(value) && (is_number(value) || decode(value).contains(['/', '-']))
        };
        match self.role {
            _ if hints::is_campaign(self.key) => true,
            _ if share_of(&self.uses, is_on_search_page) >= 0.5 => true,
            Some(Role::Search) => !self.mostly(is_route),
            Some(Role::Action) => !hints::is_router(self.key),
            Some(Role::Return) => self.mostly(hints::is_link) || self.is_optional,
            // A route may be a path too, but there is one script for it.
            _ => self.is_optional && self.paths() >= FEW && self.mostly(hints::is_link),
        }
    }

    fn is_named_variation(&self) -> bool {
        matches!(
            self.role,
            Some(Role::Presentation | Role::Tracking | Role::Session)
        ) && !hints::is_router(self.key)
    }

    fn has_many_values(&self) -> bool {
        let many = if self.is_alone {
            MANY_LONE_VALUES
        } else {
            MANY_VALUES
        };
        self.values.len() >= many && self.values.len() >= 3 * self.bases
    }

    /// For a key with many values: whether each stands for a product, an article or the like.
    fn values_name_items(&self, is_random: bool) -> bool {
        let is_search = share_of(&self.values, |value| has_spaces(value)) >= TYPED_SHARE;
        if self.mostly(hints::is_precise_time) || self.are_selections() {
            false
        } else if self.role == Some(Role::Filter) {
            !self.is_optional
        } else if is_random && self.role == Some(Role::Session) {
            false
        } else if is_random
            || is_search
            || self.is_named_variation()
            || (self.is_optional && self.bases >= FEW)
        {
            self.sizes_follow_values()
        } else {
            // Numbers and slugs, whose pages may well be of one size.
            true
        }
    }

    /// Whether the values are lists of filters: `red,large`, or words that other values have too.
    fn are_selections(&self) -> bool {
        let words = |value: &str| {
            let value = decode(value);
            let words = value.split(|c: char| !c.is_alphanumeric());
            Vec::from_iter(words.filter(|word| !word.is_empty()).map(String::from))
        };
        let uses = count_each(self.values.iter().flat_map(|value| words(value)));
        let is_selection = |it: &ValueUse<'_>| {
            let (own, url) = (words(it.value), it.page.url());
            url.parameters().filter(|(key, _)| *key == self.key).count() > 1
                || decode(it.value).contains([',', '|'])
                || (own.len() > 1 && own.iter().all(|word| uses[word] > 1))
        };
        share_of(&self.uses, is_selection) >= 0.5
    }

    /// The sizes of each base page's URLs, where there are several.
    fn sizes_by_base(&self) -> impl Iterator<Item = Vec<u64>> {
        let sized = (self.uses.iter()).filter_map(|it| Some((&it.base, it.page.size?)));
        let groups = group_by_key(sized).into_iter().map(|(_, sizes)| sizes);
        groups.filter(|sizes| sizes.len() > 1)
    }

    fn sizes_follow_values(&self) -> bool {
        let differ = |mut sizes: Vec<u64>| !sizes::are_alike(&mut sizes);
        self.host.has_steady_sizes() && share_of(self.sizes_by_base(), differ) >= 0.5
    }

    fn are_copies(&self) -> bool {
        let agree = |mut sizes: Vec<u64>| {
            SizeRange::of(&mut sizes).is_some_and(|range| range.spread() <= COPY_SPREAD)
        };
        self.is_optional
            && self.host.has_varied_sizes()
            && share_of(self.sizes_by_base(), agree) >= 0.5
    }

    /// Whether the URLs are a form that always sends all its menus. A router decides which keys
    /// follow it, and a category which items do; a menu's value says nothing of the others.
    fn combines_freely(&self) -> bool {
        let shapes = count_each(self.uses.iter().map(|it| it.page.shape));
        let is_filter = self.role == Some(Role::Filter);
        let Some(first) = self.uses.first().filter(|_| shapes.len() == 1) else {
            return false;
        };
        let mut menus = 0;
        for (other, _) in first.page.url().parameters() {
            let pairs = (self.uses.iter()).map(|it| (it.value, value_of(it.page, other)));
            let values = count_each(pairs.clone().map(|(_, value)| value)).len();
            if other != self.key && values > 1 {
                if 2 * count_each(pairs).len() < 3 * values.max(self.values.len()) {
                    return false;
                }
                menus += 1;
            }
        }
        menus > 0 && (is_filter || (menus > 1 && !self.is_one_script()))
    }
}

fn value_of<'a>(page: &'a DrawnPage, key: &str) -> &'a str {
    let found = page.url().parameters().find(|(other, _)| *other == key);
    found.map_or("", |(_, value)| value)
}

/// Stricter than `hints::is_opaque`, which a short product code may pass.
fn is_hash(value: &str) -> bool {
    const MIN_HEX_DIGITS: usize = 8;
    let is_hex = value.len() >= MIN_HEX_DIGITS && value.bytes().all(|b| b.is_ascii_hexdigit());
    is_token(value) || (is_hex && !is_number(value))
}
