//! The rules that one crawler follows, and which of them decides a URL.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::model::url::Pattern;

/// Up to this many patterns, trying each is faster than an index.
const MOST_UNINDEXED: usize = 12;
/// Bounds how many of the index's keys can end at one place in a URL.
const LONGEST_KEY: usize = 48;
/// A URL more than twice this long is judged by its two ends. No crawler follows such a link.
const URL_END: usize = 8 << 10;

/// An `Allow` or `Disallow` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RobotsRule {
    pub allow: bool,
    pub pattern: Pattern,
    /// Counted from 1.
    pub line: usize,
    /// The line as written, without its comment.
    pub text: String,
}

/// The rules of robots.txt for one user-agent token. It is cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct RobotsGroup(Arc<CompiledGroup>);

#[derive(Debug)]
struct CompiledGroup {
    token: String,
    rules: Vec<RobotsRule>,
    /// Patterns with their rule's position, in order of precedence.
    ranked: Vec<(Pattern, usize)>,
    index: Option<PatternIndex>,
}

impl RobotsGroup {
    pub(super) fn new(token: &str, rules: Vec<RobotsRule>) -> Self {
        let mut ranked = Vec::new();
        for (position, rule) in rules.iter().enumerate() {
            ranked.push((rule.pattern.clone(), position));
            // For Google, allowing `/a/index.html` also allows `/a/`.
            if rule.allow
                && let Some((folder, name)) = rule.pattern.as_str().rsplit_once('/')
                && name.starts_with("index.htm")
            {
                ranked.push((Pattern::new(&format!("{folder}/$")), position));
            }
        }
        // The longest pattern wins, then Allow, then the earlier line.
        ranked.sort_by_key(|(pattern, position)| {
            (Reverse(pattern.as_str().len()), !rules[*position].allow)
        });
        let mut seen = foldhash::HashSet::default();
        ranked.retain(|(pattern, _)| seen.insert(pattern.as_str().to_owned()));
        let index = (ranked.len() > MOST_UNINDEXED)
            .then(|| PatternIndex::new(&ranked))
            .flatten();
        Self(Arc::new(CompiledGroup {
            token: token.into(),
            rules,
            ranked,
            index,
        }))
    }

    /// The user-agent token, as the file writes it.
    pub fn token(&self) -> &str {
        &self.0.token
    }

    /// The rules, in the order of the file.
    pub fn rules(&self) -> &[RobotsRule] {
        &self.0.rules
    }

    /// Returns the rule that decides a normalised URL, if that is a `Disallow`.
    pub fn disallowing_rule(&self, url: &str) -> Option<&RobotsRule> {
        self.decide(url).filter(|rule| !rule.allow)
    }

    /// Returns the rule that decides a normalised URL, or `None` if it is allowed by default.
    pub fn decide(&self, url: &str) -> Option<&RobotsRule> {
        if url == "/robots.txt" {
            return None;
        }
        let url = shortened(url);
        let CompiledGroup {
            rules,
            ranked,
            index,
            ..
        } = &*self.0;
        let matches = |rank: &usize| ranked[*rank].0.matches(&url);
        let rank = match index {
            Some(index) => index.candidates(&url).into_iter().find(matches),
            None => (0..ranked.len()).find(matches),
        };
        Some(&rules[ranked[rank?].1])
    }
}

/// Cuts the middle out of a very long URL, to bound the time that matching takes.
fn shortened(url: &str) -> Cow<'_, str> {
    if url.len() <= 2 * URL_END {
        return url.into();
    }
    let head = &url[..url.floor_char_boundary(URL_END)];
    let tail = &url[url.floor_char_boundary(url.len() - URL_END)..];
    format!("{head} {tail}").into()
}

/// Indexes each pattern by its rarest literal text, so that a URL is tried against few patterns.
#[derive(Debug)]
struct PatternIndex {
    keys: AhoCorasick,
    ranks: Vec<Vec<usize>>,
}

impl PatternIndex {
    fn new(ranked: &[(Pattern, usize)]) -> Option<Self> {
        fn keys(pattern: &Pattern) -> impl Iterator<Item = &[u8]> {
            let text = pattern.as_str();
            let pieces = text.strip_suffix('$').unwrap_or(text).split('*');
            pieces
                .filter(|piece| !piece.is_empty())
                .map(|piece| &piece.as_bytes()[piece.len().saturating_sub(LONGEST_KEY)..])
        }
        let mut uses = foldhash::HashMap::<&[u8], usize>::default();
        for key in ranked.iter().flat_map(|(pattern, _)| keys(pattern)) {
            *uses.entry(key).or_default() += 1;
        }
        let mut by_key = BTreeMap::<&[u8], Vec<usize>>::new();
        for (rank, (pattern, _)) in ranked.iter().enumerate() {
            let rarest = keys(pattern).min_by_key(|key| (uses[key], Reverse(key.len())));
            by_key.entry(rarest.unwrap_or(b"/")).or_default().push(rank);
        }
        // A DFA of half a megabyte of keys would take hundreds of megabytes.
        let keys = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(by_key.keys());
        Some(Self {
            keys: keys.ok()?,
            ranks: by_key.into_values().collect(),
        })
    }

    /// Returns the ranks of the patterns that may match, in order.
    fn candidates(&self, url: &str) -> Vec<usize> {
        let found = self.keys.find_overlapping_iter(url);
        let mut keys: Vec<_> = found.map(|key| key.pattern().as_usize()).collect();
        keys.sort_unstable();
        keys.dedup();
        let mut ranks: Vec<_> = keys
            .iter()
            .flat_map(|key| &self.ranks[*key])
            .copied()
            .collect();
        ranks.sort_unstable();
        ranks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_decides_as_trying_every_rule_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |letters: &[u8]| {
            let length = random.usize(..7);
            let letters = (0..length).map(|_| char::from(letters[random.usize(..letters.len())]));
            format!("/{}", String::from_iter(letters))
        };
        for _ in 0..50 {
            let rule = |line| RobotsRule {
                allow: line % 2 == 0,
                pattern: Pattern::new(&text(b"abc/**$")),
                line,
                text: String::new(),
            };
            let group = RobotsGroup::new("*", (0..40).map(rule).collect());
            assert!(group.0.index.is_some());
            for _ in 0..100 {
                let url = text(b"abc/$");
                let matching = group
                    .rules()
                    .iter()
                    .filter(|rule| rule.pattern.matches(&url));
                let best =
                    matching.min_by_key(|rule| (Reverse(rule.pattern.as_str().len()), !rule.allow));
                assert_eq!(group.decide(&url), best, "{url}");
            }
        }
    }
}
