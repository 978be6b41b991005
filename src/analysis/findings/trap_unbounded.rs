//! Any other URL space without end: junk in the query of one path, or a section of generated pages.
//!
//! A first crawl of a real catalogue also has very many URLs that are fetched once, so each form
//! needs further evidence.

use foldhash::HashSet;

use super::{Check, Detector};
use crate::analysis::traps::hints::TYPED_SHARE;
use crate::analysis::traps::hints::looks_random;
use crate::analysis::traps::sizes::{SAME_PAGE_SPREAD, are_uniform};
use crate::analysis::traps::{
    HostSample, MinTrapSize, ParameterRole, ParameterScope, ProtectedUrls, SampleEntry,
    TRAP_SEVERITY, TrapCandidate, TrapDescription, TrapDetector, TrapSearch, UrlParameter,
    disallow, hints, parameter_candidate,
};
use crate::model::Status;
use crate::model::url::{Url, is_number};
use crate::report::FindingKind;
use crate::util::counting::{count_each, group_by_key, share, share_of};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.unbounded",
        summary: "Any other endless URL space",
        when: "A page has 150 junk queries, or a section is a maze of 150 generated pages in folders of their own, and hardly any is fetched twice. Where response sizes are no evidence, it takes 1,000. They must be 2% of one crawler's hits on the host. A deliberate tarpit is reported too.",
        severity: TRAP_SEVERITY,
        why: "Crawlers spend requests on URLs that name nothing, and never run out of them.",
        fix: "Find what links to these URLs and remove the links, or answer 404 where they name nothing.",
        misses: Some("Junk that looks like counted ids."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in an endless URL space",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// How many sampled URLs it takes if their sizes are evidence.
const MIN_URLS: usize = 150;
const MIN_URLS_WITHOUT_SIZES: usize = 1_000;
/// The share of the URLs that must be fetched only once.
const ONCE_SHARE: f64 = 0.8;
/// How widely the sizes may spread where the values look like the names of real pages.
const IDENTICAL_PAGE_SPREAD: f64 = 0.01;
/// How widely the sizes of pages that are generated from one template may spread.
const GENERATED_PAGE_SPREAD: f64 = 0.15;
/// A maze of generated pages has them at this many depths.
const MAZE_DEPTHS: usize = 3;
/// In a maze, this share of the pages has a folder of its own.
const OWN_FOLDER_SHARE: f64 = 0.7;
/// If more of the pages than this share get visitors from search, they are real.
const VISITED_SHARE: f64 = 0.02;
/// Numbers this long are random rather than counted.
const RANDOM_DIGITS: usize = 9;

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let values = sample.keys.iter().flat_map(|key| junk_values(sample, key));
    sample
        .first_places(values)
        .into_iter()
        .chain(junk_keys(sample))
        .chain(tarpits(sample))
        .collect()
}

fn are_fetched_once(entries: &[&SampleEntry]) -> bool {
    share_of(entries, |entry| entry.hits == 1) >= ONCE_SHARE
}

fn sizes_show_content(sample: &HostSample<'_>, entries: &[&SampleEntry]) -> bool {
    sample.sizes_are_reliable && !are_uniform(sample, entries, GENERATED_PAGE_SPREAD)
}

/// Finds the paths that answer to any value of `key`.
fn junk_values(sample: &HostSample<'_>, key: &UrlParameter<'_>) -> Vec<TrapCandidate> {
    if key.values.len() < MIN_URLS
        || !matches!(
            key.hint,
            None | Some(ParameterRole::Tracking | ParameterRole::Revision | ParameterRole::Search)
        )
    {
        return Vec::new();
    }
    let is_junk = |(path, uses): &(&str, Vec<(&str, &SampleEntry)>)| {
        let values = count_each(uses.iter().map(|&(value, _)| value));
        let entries = Vec::from_iter(uses.iter().map(|&(_, entry)| entry));
        let is_counted = |value: &&str| is_number(value) && value.len() < RANDOM_DIGITS;
        if values.len() < MIN_URLS
            || share_of(values.keys(), is_counted) >= 0.5
            || !are_fetched_once(&entries)
            || share_of(entries.iter().take(MIN_URLS), |entry| hints::is_file(entry)) >= 0.5
        {
            return false;
        }
        let looks_random = share_of(values.keys(), |value| looks_random(value)) >= 0.5;
        // An item's script is not served without its id, so an optional key is no id.
        let is_optional = sample.served(path).is_some();
        // Slugs name real pages, which a heavy template makes much alike.
        let is_junk =
            looks_random || share_of(values.keys(), |value| hints::is_typed(value)) >= TYPED_SHARE;
        let spread = if is_junk {
            SAME_PAGE_SPREAD
        } else {
            IDENTICAL_PAGE_SPREAD
        };
        are_uniform(sample, &entries, spread)
            || (values.len() >= MIN_URLS_WITHOUT_SIZES
                && looks_random
                && is_optional
                && !sizes_show_content(sample, &entries))
    };
    let candidate = |(path, uses): (&str, Vec<_>)| {
        let keys = UrlParameter::gather(uses.into_iter().map(|used| (key.name, used)));
        let are_tokens = keys.iter().all(|key| key.mostly(hints::is_opaque));
        let evidence = |name: &str| match are_tokens {
            true => format!(
                "The value of {name} is a random token, and hardly one is fetched twice. The page answers 200 to each."
            ),
            false => format!(
                "The page answers 200 to any value of {name}, and hardly one is fetched twice."
            ),
        };
        Some(
            parameter_candidate(
                sample,
                &keys,
                ParameterScope::SampledPaths,
                |_| true,
                evidence,
            )?
            .with_id_detail(path),
        )
    };
    let paths = group_by_key(key.uses.iter().map(|&used| (used.1.url().path, used)));
    sample.first_places(paths.into_iter().filter(is_junk).filter_map(candidate))
}

/// Finds the paths that answer to any key.
fn junk_keys(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    /// A real key is in more URLs than this.
    const RARE: usize = 2;
    let rare = sample
        .keys
        .iter()
        .filter(|key| key.uses.len() <= RARE && !key.name.contains(['[', '%']));
    let paths = group_by_key(rare.flat_map(|key| {
        key.uses
            .iter()
            .map(|&(value, entry)| (entry.url().path, (value, entry)))
    }));
    let candidate = |(path, uses): (&str, Vec<(&str, &SampleEntry)>)| {
        let entries = Vec::from_iter(
            count_each(uses.iter().map(|&(_, entry)| entry.url().text))
                .into_keys()
                .filter_map(|url| sample.find(url)),
        );
        // In `/view?Some-Title` and `/view?1234` the key is the id.
        let may_be_ids = || {
            share_of(&uses, |(value, _)| value.is_empty()) >= 0.5
                && (sizes_show_content(sample, &entries)
                    || !(are_uniform(sample, &entries, SAME_PAGE_SPREAD)
                        || share_of(&entries, |entry| looks_random(entry.url().query)) >= 0.5))
        };
        if entries.len() < MIN_URLS || may_be_ids() {
            return None;
        }
        let real: HashSet<String> = sample
            .keys
            .iter()
            .filter(|key| key.uses.len() > RARE)
            .map(|key| key.name.into())
            .collect();
        let own = path.to_owned();
        let rule = move |url: Url<'_>| {
            url.path == own && url.parameters().any(|(key, _)| !real.contains(key))
        };
        Some(prefix_candidate(
            sample,
            &format!("{path}?"),
            "The page answers 200 to any query, and hardly two have the same keys.",
            rule,
        ))
    };
    let busy = paths.into_iter().filter(|(_, uses)| uses.len() >= MIN_URLS);
    sample.first_places(busy.filter_map(candidate))
}

/// Finds sections of generated pages.
fn tarpits(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let plain = sample.pages().filter(|entry| entry.url().query.is_empty());
    let sections = group_by_key(plain.map(|entry| (entry.url().parent_section(), entry)));
    let found = sections.into_iter().filter(|(section, entries)| {
        !matches!(*section, "/" | "/*/") && is_tarpit(sample, entries)
    });
    let candidate = |(_, entries): (&str, Vec<&SampleEntry>)| {
        let folder = disallow::common_folder(entries.iter().map(|entry| entry.url().path));
        let own = folder.to_owned();
        let evidence = "These pages look generated: they lie in ever new folders, and hardly one is fetched twice. If this is a deliberate tarpit, mute this finding.";
        prefix_candidate(sample, folder, evidence, move |url| {
            url.path.starts_with(&own) && hints::is_page(url)
        })
    };
    sample.first_places(found.map(candidate))
}

fn is_tarpit(sample: &HostSample<'_>, entries: &[&SampleEntry]) -> bool {
    let is_numbered = |entry: &&SampleEntry| {
        entry
            .url()
            .segments()
            .any(|segment| segment.split(['-', '_', '.']).any(is_number))
    };
    if entries.len() < MIN_URLS
        || !are_fetched_once(entries)
        || share_of(entries, |entry| entry.visits > 0) > VISITED_SHARE
        || share_of(entries, is_numbered) >= 0.5
        || share_of(entries, |entry| entry.url().is_document()) < 0.5
    {
        return false;
    }
    let depths = count_each(entries.iter().map(|entry| entry.url().segments().count()));
    let folders = count_each(
        entries
            .iter()
            .filter_map(|entry| Some(entry.url().path.trim_end_matches('/').rsplit_once('/')?.0)),
    );
    let is_maze = depths
        .values()
        .filter(|&&count| count * 20 >= entries.len())
        .count()
        >= MAZE_DEPTHS;
    // The pages of a real section share their folders, however alike a template makes them. But
    // in a small sample of a large tree, every page is alone in its folder.
    is_maze
        && share(folders.len(), entries.len()) >= OWN_FOLDER_SHARE
        && (are_uniform(sample, entries, GENERATED_PAGE_SPREAD)
            || (entries.len() >= MIN_URLS_WITHOUT_SIZES
                && sample.weight("/") <= 2.0
                && !sizes_show_content(sample, entries)))
}

fn prefix_candidate(
    sample: &HostSample<'_>,
    prefix: &str,
    evidence: &str,
    rule: impl Fn(Url<'_>) -> bool + Send + Sync + 'static,
) -> TrapCandidate {
    let path = prefix.trim_end_matches('?');
    let patterns = disallow::is_literal(path).then(|| vec![prefix.to_owned()]);
    let description = TrapDescription {
        pattern: format!("{prefix}*"),
        evidence: evidence.into(),
        disallow: ProtectedUrls::of(sample, &rule).first_safe(patterns),
        parameters: Vec::new(),
    };
    TrapCandidate::new(description, rule).with_id_detail(path)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::{random_id, trap_example};

    trap_example((0..160).map(|n| Line::googlebot(format!("/home?{}=1", random_id(n, 8)))))
}
