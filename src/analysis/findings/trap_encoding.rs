//! URLs that grow because each page escapes its own address again, or appends to it.

use super::{Check, Detector};
use crate::analysis::traps::disallow::{common_folder, covering_pattern, is_literal};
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
        name: "trap.encoding",
        summary: "URLs that grow with each link",
        when: "10 URLs have 3 layers of escapes, or the same parameter and value 3 times, and a tenth of them have more.",
        severity: TRAP_SEVERITY,
        why: "Each such page links to a longer URL of itself, so crawlers never reach the end.",
        fix: "Build links from decoded values, encode them once, and replace parameters instead of appending them.",
        misses: Some("A mistake that stays at one depth."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in URLs that grow with each link",
        is_live: |status| status.is_success() || status.is_redirect(),
        min_size: MinTrapSize::FewUrls,
    }),
    #[cfg(test)]
    example,
};

/// Two layers are normal: a URL inside a URL is escaped twice, and a form may send a value twice.
const LAYERS: usize = 3;
/// A one-off mistake stays at one depth, so this share of the URLs must go further.
const GROWN_SHARE: f64 = 0.1;
/// Parameters past this many are ignored.
const MAX_PAIRS: usize = 64;
const MAX_DISALLOWED: usize = 4;

/// Pairs of the text that [`LAYERS`] layers give, and the text that each further layer adds.
const ESCAPES: [(&str, &str); 4] = [
    ("%2525", "25"),
    ("amp;amp;", "amp;"),
    ("amp%3Bamp%3B", "amp%3B"),
    // UTF-8 read as Latin-1, again and again.
    ("%C3%83%C2%83", "%C3%82%C2%83"),
];

struct UrlGrowth<'a> {
    /// The text by which the growth was recognised.
    marker: &'a str,
    /// Whether a `key=value` pair is repeated, as opposed to an escape.
    is_pair: bool,
    layers: usize,
}

impl<'a> UrlGrowth<'a> {
    fn of(url: Url<'a>) -> Option<Self> {
        let growth = Self::of_escapes(url.text).or_else(|| Self::of_pairs(url.query))?;
        (!url.is_asset()).then_some(growth)
    }

    fn of_escapes(text: &str) -> Option<Self> {
        memchr::memchr2(b'%', b';', text.as_bytes())?;
        let mut present = ESCAPES.iter().filter(|(marker, _)| text.contains(marker));
        present.find_map(|&(marker, layer)| {
            let (_, rest) = text.split_once(marker)?;
            let more = (rest.len() - rest.trim_start_matches(layer).len()) / layer.len();
            Some(Self {
                marker,
                is_pair: false,
                layers: LAYERS + more,
            })
        })
    }

    fn of_pairs(query: &'a str) -> Option<Self> {
        // Equal pairs set the same bit, so nearly every query is ruled out without comparing any
        // text.
        let (mut seen, mut clashes) = (0u64, 0);
        for pair in query.as_bytes().split(|&b| b == b'&').take(MAX_PAIRS) {
            if let [first, .., last] = *pair {
                let bit =
                    1 << ((pair.len() + 5 * usize::from(first) + 11 * usize::from(last)) % 64);
                clashes += usize::from(seen & bit != 0);
                seen |= bit;
            }
        }
        if clashes + 1 < LAYERS {
            return None;
        }
        // The items of an array may well be equal.
        let is_single = |pair: &&str| {
            let key = pair.split_once('=').map(|(key, _)| key);
            key.is_some_and(|key| !key.ends_with("[]") && !key.ends_with("%5B%5D"))
        };
        let pairs: Vec<&str> = query.split('&').take(MAX_PAIRS).filter(is_single).collect();
        let times = |pair| pairs.iter().filter(|&&other| other == pair).count();
        let (layers, marker) = pairs.iter().map(|&pair| (times(pair), pair)).max()?;
        (layers >= LAYERS).then_some(Self {
            marker,
            is_pair: true,
            layers,
        })
    }

    fn disallow_pattern(&self, folder: &str) -> Option<String> {
        let marker = self.marker;
        let safe = is_literal(folder) && (!self.is_pair || is_literal(marker));
        safe.then(|| match self.is_pair {
            true => format!("{folder}*&{marker}*&{marker}"),
            false => format!("{folder}*{marker}"),
        })
    }
}

fn detect(_: &HostSample<'_>) -> Vec<TrapCandidate> {
    vec![TrapCandidate::reviewed(
        |url| UrlGrowth::of(url).is_some(),
        review,
    )]
}

fn review(urls: &[Url<'_>]) -> Option<TrapDescription> {
    let growths: Vec<UrlGrowth<'_>> = urls.iter().filter_map(|&url| UrlGrowth::of(url)).collect();
    if share_of(&growths, |growth| growth.layers > LAYERS) < GROWN_SHARE {
        return None;
    }
    let worst = growths.iter().max_by_key(|growth| growth.layers)?;
    let (marker, layers) = (words::shorten(worst.marker, 40), worst.layers);
    let paths = urls.iter().map(|url| url.path);
    let folder = common_folder(paths.clone());
    let mut disallow = by_frequency(
        growths
            .iter()
            .filter_map(|growth| growth.disallow_pattern(folder)),
    );
    disallow.truncate(MAX_DISALLOWED);
    Some(TrapDescription {
        pattern: covering_pattern(paths),
        evidence: match worst.is_pair {
            true => format!("{marker} is appended again and again, {layers} times in one URL."),
            false => format!("Escapes such as {marker} pile up, {layers} layers deep in one URL."),
        },
        disallow,
        parameters: Vec::new(),
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    let url = |layers| format!("/tag?name=a%{}20b", "25".repeat(layers));
    trap_example((2..14).map(url).map(Line::googlebot))
}
