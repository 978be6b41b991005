//! A trap's `Disallow` lines, each with the narrower forms that could take its place.

use indexmap::IndexSet;

use crate::analysis::findings::kind_sets::{HISTORIES, JUNK};
use crate::analysis::traps::disallow::{MAX_PATTERNS, covering_pattern, is_literal};
use crate::model::url::{Pattern, Url, decode_punctuation};
use crate::report::Trap;

const MAX_FORMS: usize = u8::BITS as usize;
/// The longest separator of a list is an escape, such as `%2C`.
const MAX_SEPARATOR: usize = 3;

/// One form of one line. The form 0 is the line as it was proposed.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub line: usize,
    pub form: usize,
}

/// A bit for each form of each line.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct VariantSet([u8; MAX_PATTERNS]);

impl VariantSet {
    pub fn add(&mut self, variant: Variant) {
        self.0[variant.line] |= 1 << variant.form;
    }

    pub fn add_all(&mut self, other: Self) {
        (self.0.iter_mut().zip(other.0)).for_each(|(forms, more)| *forms |= more);
    }

    pub fn has(self, variant: Variant) -> bool {
        self.0[variant.line] & 1 << variant.form != 0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(a, b)| a & b != 0)
    }

    fn non_empty(self) -> Option<Self> {
        (self != Self::default()).then_some(self)
    }
}

pub(super) struct DisallowLine {
    /// The query key, if the line blocks it whatever its value.
    pub key: Option<String>,
    /// The line as proposed, and then patterns that match only a part of what it does.
    pub forms: Vec<Pattern>,
}

pub(super) struct TrapLines {
    pub lines: Vec<DisallowLine>,
    /// For each line, the position of the first line with the same key, or like it with none.
    firsts: Vec<usize>,
    /// Whether the trap's URLs are said to hold nothing, so that varied sizes would refute it.
    pub claims_junk: bool,
}

impl TrapLines {
    pub fn new(trap: &Trap) -> Self {
        let paths = trap.examples.iter().map(|url| Url::new(url).path);
        let place = covering_pattern(paths);
        let section = format!("{}*", Url::new(place.trim_end_matches('*')).section());
        let is_usable = |place: &&str| is_literal(place.trim_end_matches('*'));
        let places = Vec::from_iter([&*section, &*place].into_iter().filter(is_usable));
        // Each revision has content of its own, and is blocked all the same.
        let is_history = HISTORIES.has(&trap.kind);
        let line = |text: &String| {
            let key = whole_key(text);
            DisallowLine {
                forms: forms(text, key, &places),
                key: key.filter(|_| !is_history).map(String::from),
            }
        };
        let lines = Vec::from_iter(trap.disallow.iter().take(MAX_PATTERNS).map(line));
        let first = |own: &DisallowLine| lines.iter().position(|it| it.key == own.key);
        Self {
            firsts: lines.iter().filter_map(first).collect(),
            lines,
            claims_junk: JUNK.has(&trap.kind),
        }
    }

    /// The same lines, for URLs whose punctuation is decoded, as a sitemap's is.
    pub fn with_decoded_punctuation(&self) -> Self {
        let decode = |form: &Pattern| Pattern::new(&decode_punctuation(form.as_str()));
        let line = |line: &DisallowLine| DisallowLine {
            key: line.key.clone(),
            forms: line.forms.iter().map(decode).collect(),
        };
        Self {
            lines: self.lines.iter().map(line).collect(),
            firsts: self.firsts.clone(),
            claims_junk: self.claims_junk,
        }
    }

    /// `None` if no line matches.
    pub fn matching(&self, url: Url<'_>) -> Option<VariantSet> {
        let mut matched = VariantSet::default();
        let has_keys = url.text.contains('=');
        for (line, DisallowLine { key, forms }) in self.lines.iter().enumerate() {
            if (has_keys || key.is_none()) && forms[0].matches(url.text) {
                (0..forms.len())
                    .filter(|&form| form == 0 || forms[form].matches(url.text))
                    .for_each(|form| matched.add(Variant { line, form }));
            }
        }
        matched.non_empty()
    }

    /// The part of `matched` whose lines block this key, or with `None` no whole key.
    pub fn of_key(&self, key: Option<&str>, mut matched: VariantSet) -> Option<VariantSet> {
        for (forms, line) in matched.0.iter_mut().zip(&self.lines) {
            if line.key.as_deref() != key {
                *forms = 0;
            }
        }
        matched.non_empty()
    }

    /// Each key whose lines are among `matched`, with the position of its first line and their part.
    pub fn keys_of(&self, matched: VariantSet) -> impl Iterator<Item = (usize, &str, VariantSet)> {
        let mut parts = [VariantSet::default(); MAX_PATTERNS];
        for (line, first) in self.firsts.iter().enumerate() {
            parts[*first].0[line] = matched.0[line];
        }
        let lines = self.lines.iter().zip(parts).enumerate();
        lines.filter_map(|(at, (line, part))| Some((at, line.key.as_deref()?, part.non_empty()?)))
    }

    pub fn without_key_lines(&self, matched: VariantSet) -> Option<VariantSet> {
        self.of_key(None, matched)
    }

    /// The position of the first line that blocks this key.
    pub fn position_of(&self, key: &str) -> Option<usize> {
        (self.lines.iter()).position(|line| line.key.as_deref() == Some(key))
    }

    /// Whether the URL is the bare folder that a line closes, such as the empty `/search/`.
    pub fn starts_at(&self, url: Url<'_>) -> bool {
        let is_folder =
            |line: &DisallowLine| line.forms[0].as_str().strip_suffix('*') == Some(url.text);
        url.text != "/" && self.lines.iter().any(is_folder)
    }
}

fn whole_key(line: &str) -> Option<&str> {
    let (before, key) = line.strip_suffix('=')?.rsplit_once(['?', '&'])?;
    let is_repeated = before.contains(&format!("{key}="));
    (!is_repeated && !key.contains(['*', '='])).then_some(key)
}

/// The widest first. `places` are paths, or folders with a final `*`.
fn forms(line: &str, key: Option<&str>, places: &[&str]) -> Vec<Pattern> {
    let placed = places.iter().filter_map(|place| within(line, place));
    let placed = Vec::from_iter([line.to_owned()].into_iter().chain(placed));
    let deeper = placed.iter().flat_map(|line| combined(line, key));
    let forms = IndexSet::<String>::from_iter(placed.iter().cloned().chain(deeper));
    let forms = forms.iter().take(MAX_FORMS);
    forms.map(|text| Pattern::new(text)).collect()
}

fn within(line: &str, place: &str) -> Option<String> {
    let (start, rest) = line.split_once('*')?;
    if !place.starts_with(start) {
        return None;
    }
    match rest.chars().next()? {
        _ if place.ends_with('*') => Some(format!("{place}{rest}")),
        '?' => Some(format!("{place}{rest}")),
        '&' => Some(format!("{place}?*{rest}")),
        _ => None,
    }
}

/// The line for URLs with one more filter, and with two more.
fn combined(line: &str, key: Option<&str>) -> Vec<String> {
    if let Some(key) = key {
        let later = line.strip_suffix(&format!("&{key}="));
        let third = later.map_or(format!("{line}*&*&"), |start| format!("{start}&*&{key}="));
        return vec![format!("{line}*&"), third];
    }
    match line.rsplit_once('*') {
        Some((_, end)) if is_separator(end) => {
            vec![format!("{line}*{end}"), format!("{line}*{end}*{end}")]
        }
        _ => Vec::new(),
    }
}

fn is_separator(text: &str) -> bool {
    text.len() <= MAX_SEPARATOR && text.starts_with([',', '|', '%', '~', '-', '_', '+'])
}
