//! Paths that grow without end, because a relative link is answered at any depth.

use super::{Check, Detector};
use crate::analysis::traps::disallow::{common_folder, is_literal};
use crate::analysis::traps::{
    HostSample, MinTrapSize, TRAP_SEVERITY, TrapCandidate, TrapDescription, TrapDetector,
    TrapSearch,
};
use crate::model::Status;
use crate::model::url::{Pattern, Url, is_number, is_token};
use crate::report::FindingKind;
use crate::util::counting::{by_frequency, share_of};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.repeating-path",
        summary: "Paths that repeat themselves",
        when: "10 URLs repeat a part of their path 3 times, and a tenth of them repeat it more often.",
        severity: TRAP_SEVERITY,
        why: "A relative link that is answered at any depth gives crawlers ever longer copies of the same pages.",
        fix: "Find the relative link on these pages and start it with a slash. Answer 404 for paths that do not exist.",
        misses: Some("Package trees, such as `node_modules`."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in paths that repeat themselves",
        is_live: Status::is_success,
        min_size: MinTrapSize::FewUrls,
    }),
    #[cfg(test)]
    example,
};

/// Twice is common on ordinary sites: `/en/en/`, `/junit/junit/`.
const REPEATS: usize = 3;
/// Three times still happens in package trees, so this share of the URLs must go further.
const GROWN_SHARE: f64 = 0.1;
/// Segments past this many are ignored.
const MAX_DEPTH: usize = 48;
/// Paths with one of these segments repeat folders by design.
const NESTING_FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "vendor",
    "deps",
    "third_party",
    "..",
];
const MAX_DISALLOWED: usize = 4;

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let assets = sample
        .all
        .iter()
        .filter(|entry| !entry.is_page)
        .map(|entry| entry.url());
    let needed = assets.filter(|url| {
        url.is_style_or_script()
            && is_deep_enough(url.path)
            && PathRepeat::in_path(url.path).is_some()
    });
    let needed: Vec<String> = needed.map(|url| url.text.into()).collect();
    vec![TrapCandidate::reviewed(
        |url| PathRepeat::of(url).is_some(),
        move |urls| review(urls, &needed),
    )]
}

fn is_deep_enough(path: &str) -> bool {
    path.bytes().filter(|&b| b == b'/').count() >= REPEATS
}

/// The part of a path that comes back most often.
struct PathRepeat<'a> {
    /// The path before its first occurrence.
    before: &'a str,
    /// One or more segments.
    unit: &'a str,
    times: usize,
    /// Whether the occurrences follow each other directly.
    in_a_row: bool,
}

impl<'a> PathRepeat<'a> {
    fn of(url: Url<'a>) -> Option<Self> {
        if !is_deep_enough(url.path) {
            return None;
        }
        Self::in_path(url.path).filter(|_| url.is_document())
    }

    fn in_path(path: &'a str) -> Option<Self> {
        let (mut segments, mut starts, mut count, mut offset) =
            ([""; MAX_DEPTH], [0; MAX_DEPTH], 0, 0);
        for segment in path.split('/') {
            if !segment.is_empty() && count < MAX_DEPTH {
                (segments[count], starts[count]) = (segment, offset);
                count += 1;
            }
            offset += segment.len() + 1;
        }
        let segments = &segments[..count];
        let occurrences = |at: usize| {
            segments[at..]
                .iter()
                .filter(|&&other| other == segments[at])
                .count()
        };
        // Dates and map tiles repeat numbers.
        let repeats = (0..count.saturating_sub(REPEATS - 1)).map(|at| (at, occurrences(at)));
        let (first, times) = repeats
            .filter(|&(at, times)| times >= REPEATS && !is_number(segments[at]))
            .min_by_key(|&(_, times)| std::cmp::Reverse(times))?;
        if segments
            .iter()
            .any(|segment| NESTING_FOLDERS.contains(segment))
        {
            return None;
        }
        let in_a_row = (first..count)
            .filter(|&at| segments[at] == segments[first])
            .find_map(|at| {
                let fits = |&length: &usize| {
                    segments[at..]
                        .chunks(length)
                        .take(REPEATS)
                        .all(|run| run == &segments[at..at + length])
                };
                Some((at, (1..=(count - at) / REPEATS).find(fits)?))
            });
        // Stores of hashed files have folders such as `/a/3/a/a/`, and then the hash.
        let is_shard =
            |segment: &str| segment.len() <= 2 && segment.bytes().all(|b| b.is_ascii_hexdigit());
        if is_shard(segments[first])
            && (in_a_row.is_none() || segments.iter().any(|segment| is_token(segment)))
        {
            return None;
        }
        let (at, length) = in_a_row.unwrap_or((first, 1));
        let last = at + length - 1;
        let unit = &path[starts[at]..starts[last] + segments[last].len()];
        Some(Self {
            before: &path[..starts[at]],
            unit,
            times,
            in_a_row: in_a_row.is_some(),
        })
    }

    fn has_grown(&self) -> bool {
        self.times > REPEATS || self.unit.contains('/')
    }

    fn pattern(&self, folder: &str) -> String {
        let separator = if self.in_a_row { "/" } else { "/*" };
        format!("{folder}*{}", [self.unit; REPEATS].join(separator))
    }
}

fn review(urls: &[Url<'_>], styles_and_scripts: &[String]) -> Option<TrapDescription> {
    let repeats: Vec<PathRepeat<'_>> = urls.iter().filter_map(|&url| PathRepeat::of(url)).collect();
    if share_of(&repeats, PathRepeat::has_grown) < GROWN_SHARE {
        return None;
    }
    let folder = common_folder(repeats.iter().map(|repeat| repeat.before));
    let unit = *by_frequency(repeats.iter().map(|repeat| repeat.unit)).first()?;
    let times = repeats
        .iter()
        .filter(|repeat| repeat.unit == unit)
        .map(|repeat| repeat.times)
        .max()?;
    // Between wildcards, a very short name would match inside other words.
    let specific = |repeat: &&PathRepeat<'_>| {
        is_literal(folder) && is_literal(repeat.unit) && (repeat.in_a_row || repeat.unit.len() > 2)
    };
    let mut disallow = by_frequency(
        repeats
            .iter()
            .filter(specific)
            .map(|repeat| repeat.pattern(folder)),
    );
    disallow.truncate(MAX_DISALLOWED);
    disallow.retain(|pattern| {
        let pattern = Pattern::new(pattern);
        !styles_and_scripts.iter().any(|url| pattern.matches(url))
    });
    let unit = crate::util::words::shorten(unit, 60);
    Some(TrapDescription {
        pattern: format!("{folder}*"),
        evidence: format!(
            "/{unit}/ occurs {times} times in one path, and the server still answers with a page, whose links lead deeper again."
        ),
        disallow,
        parameters: Vec::new(),
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((3..20).map(|depth| Line::googlebot("/docs".repeat(depth))))
}
