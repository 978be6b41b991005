//! Return URLs, such as `?next=`, that hold a URL with a return URL of its own.

use super::{Check, Detector};
use crate::analysis::traps::disallow::{self, common_folder, covering_pattern};
use crate::analysis::traps::{
    HostSample, MinTrapSize, TRAP_SEVERITY, TrapCandidate, TrapDescription, TrapDetector,
    TrapSearch,
};
use crate::model::url::Url;
use crate::report::FindingKind;
use crate::util::counting::{by_frequency, share_of};
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.nested-url",
        summary: "Return URLs inside return URLs",
        when: "10 URLs have a parameter that holds a URL with the same parameter, and a tenth of them are 3 levels deep.",
        severity: TRAP_SEVERITY,
        why: "Each such page links to a longer URL of itself, so crawlers never reach the end.",
        fix: "Pass an existing return URL on unchanged instead of wrapping it again.",
        misses: None,
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in nested return URLs",
        is_live: |status| status.is_success() || status.is_redirect(),
        min_size: MinTrapSize::FewUrls,
    }),
    #[cfg(test)]
    example,
};

/// A sign-in flow may wrap a URL twice, so this share of the URLs must go deeper.
const GROWN_SHARE: f64 = 0.1;
const GROWN_DEPTH: usize = 3;
/// Bytes of a query past this many are ignored.
const MAX_QUERY_BYTES: usize = 4096;

struct NestedUrl {
    key: String,
    depth: usize,
}

impl NestedUrl {
    fn of(url: Url<'_>) -> Option<Self> {
        let query = url.query.get(..MAX_QUERY_BYTES).unwrap_or(url.query);
        memchr::memchr2(b'?', b'%', query.as_bytes())?;
        if !unescaped(query).any(|byte| byte == b'?') {
            return None;
        }
        let plain: String = unescaped(query).map(char::from).collect();
        let keys = plain.split('?').map(|level| {
            let pairs = level.split(['&', ';']);
            pairs.filter_map(|pair| Some(pair.split_once('=')?.0))
        });
        // The last key before a question mark is the one whose value holds it.
        let key = keys.clone().next()?.next_back()?;
        let has_key = |mut level: _| Iterator::any(&mut level, |other| other == key);
        let depth = keys.map(has_key).filter(|&has| has).count();
        (depth > 1 && key.bytes().all(|b| b.is_ascii_graphic())).then(|| Self {
            key: key.into(),
            depth,
        })
    }
}

/// The bytes of `text` with every layer of percent-encoding removed, in one pass.
fn unescaped(text: &str) -> impl Iterator<Item = u8> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        let &byte = rest.split_off_first()?;
        if byte != b'%' {
            return Some(byte);
        }
        while let Some(inner) = rest.strip_prefix(b"25") {
            rest = inner;
        }
        let digit = |at: usize| char::from(*rest.get(at)?).to_digit(16);
        let Some((high, low)) = digit(0).zip(digit(1)) else {
            return Some(byte);
        };
        rest = &rest[2..];
        Some((high * 16 + low) as u8)
    })
}

fn detect(_: &HostSample<'_>) -> Vec<TrapCandidate> {
    vec![TrapCandidate::reviewed(
        |url| NestedUrl::of(url).is_some(),
        review,
    )]
}

fn review(urls: &[Url<'_>]) -> Option<TrapDescription> {
    let nested_urls: Vec<NestedUrl> = urls.iter().filter_map(|&url| NestedUrl::of(url)).collect();
    if share_of(&nested_urls, |nested| nested.depth >= GROWN_DEPTH) < GROWN_SHARE {
        return None;
    }
    let keys = by_frequency(nested_urls.iter().map(|nested| nested.key.as_str()));
    let key = *keys.first()?;
    let depths = nested_urls.iter().filter(|nested| nested.key == key);
    let depth = depths.map(|nested| nested.depth).max()?;
    let paths = urls.iter().map(|url| url.path);
    // Only the nested form is blocked, because the same key may be on ordinary pages.
    let rules = |key: &&str| {
        let starts = disallow::for_key(common_folder(paths.clone()), key);
        let nested = |start| format!("{start}*{key}");
        starts.into_iter().map(nested).collect::<Vec<_>>()
    };
    let key = words::shorten(key, 40);
    Some(TrapDescription {
        pattern: format!("{}?{key}=", covering_pattern(paths.clone())),
        evidence: format!("{key}= holds a URL with its own {key}=, at least {depth} levels deep."),
        disallow: keys.iter().flat_map(rules).collect(),
        parameters: keys.iter().map(|&key| key.into()).collect(),
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((2..14).map(|depth| Line::googlebot("/login?next=".repeat(depth))))
}
