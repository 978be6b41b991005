//! Links that do something, such as adding to a cart, which crawlers follow from every page.

use constcat::concat;

use super::{Check, Detector};
use crate::analysis::traps::sizes::{self, SizeRange};
use crate::analysis::traps::{
    HostSample, MANY_PAGES, MIN_PARAMETER_URLS, MinTrapSize, ParameterRole, ParameterScope,
    SHARE_OF_CRAWL, SampleEntry, TRAP_SEVERITY, TrapCandidate, TrapDetector, TrapParameter,
    TrapSearch, UrlParameter, hints, list_names, parameter_candidate, segment_candidate,
};
use crate::model::Status;
use crate::model::url::{Url, is_token};
use crate::report::FindingKind;
use crate::util::counting::{group_by_key, share, share_of};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.actions",
        summary: "Action links, such as add to cart",
        when: concat!(
            "A parameter or a path segment names an action, or gets 302, 303 or 307 in 70% of its URLs. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Crawlers set the actions off, which loads the server and shows them nothing new.",
        fix: "Make these links buttons that POST.",
        misses: Some("An unknown name that answers 200 shows as `waste.tracking`."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "follows action links",
        is_live,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// The share of a key's or a segment's URLs that must get a temporary redirect for that to be
/// evidence.
const REDIRECT_SHARE: f64 = 0.7;
/// The answers to one action differ less in size than this, though each may name its product.
const CONTENT_SPREAD: f64 = 0.2;
/// A key that chooses what to do has no more values than this.
const MAX_ROUTES: usize = 40;
/// The share of the paths that must be a known page and one more segment.
const PARENT_SHARE: f64 = 0.3;

/// An action sends the visitor back with a temporary redirect. A page that moved has a permanent
/// one.
fn is_live(status: Status) -> bool {
    status.is_success() || status.is_temporary_redirect()
}

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let live = sample
        .unmatched
        .iter()
        .copied()
        .filter(|entry| entry.is_page && is_live(entry.status));
    let mut candidates = Vec::from_iter(in_query(sample, live.clone()));
    candidates.extend(in_path(sample, live));
    candidates
}

fn in_query<'a>(
    sample: &HostSample<'a>,
    live: impl Iterator<Item = &'a SampleEntry>,
) -> Option<TrapCandidate> {
    let redirected =
        UrlParameter::in_queries(live.filter(|entry| entry.status.is_temporary_redirect()));
    let mostly_redirects = |key: &UrlParameter<'_>| {
        let served = sample.key(key.name).map_or(0, |key| key.uses.len());
        matches!(key.hint, None | Some(ParameterRole::Action))
            && share(key.uses.len(), key.uses.len() + served) >= REDIRECT_SHARE
            && key.paths() >= MANY_PAGES
            && !key.mostly(is_token)
    };
    let mut parameters: Vec<TrapParameter<'_>> = Vec::new();
    let keys = redirected
        .iter()
        .map(|key| (key, true))
        .chain(sample.keys.iter().map(|key| (key, false)));
    for (key, is_redirected) in keys.filter(|(key, _)| key.uses.len() >= MIN_PARAMETER_URLS) {
        let answers = match is_redirected {
            true if mostly_redirects(key) => KeyAnswers::MostlyRedirects,
            true => KeyAnswers::Redirects,
            false => KeyAnswers::Pages,
        };
        if let Some(values) = action_values(key, answers) {
            parameters.push(TrapParameter { key, values });
        }
    }
    let mut seen = foldhash::HashSet::default();
    parameters.retain(|parameter| seen.insert((parameter.key.name, parameter.values.clone())));
    let is_named = parameters
        .iter()
        .all(|it| it.key.hint.is_some() || it.values.iter().any(|value| is_action(value)));
    let evidence = |names: &str| evidence(names, is_named);
    parameter_candidate(
        sample,
        parameters,
        ParameterScope::AnyPath,
        |_| true,
        evidence,
    )
}

/// What the URLs got from which a key's uses were gathered.
#[derive(Clone, Copy, PartialEq)]
enum KeyAnswers {
    Pages,
    Redirects,
    /// Redirects, and so few of the key's other URLs are served that this alone shows an action.
    MostlyRedirects,
}

/// Returns the values with which a key is an action, in order. Empty if it is one with any value.
fn action_values<'a>(key: &UrlParameter<'a>, answers: KeyAnswers) -> Option<Vec<&'a str>> {
    let routes = hints::is_router(key.name);
    let mostly_redirects = answers == KeyAnswers::MostlyRedirects;
    if !routes && (key.hint == Some(ParameterRole::Action) || mostly_redirects) {
        return Some(Vec::new());
    }
    if key.values.len() > MAX_ROUTES || !(routes || key.hint.is_none()) {
        return None;
    }
    let acts = |value: &&str| {
        mostly_redirects
            || hints::is_action_phrase(value)
            || ((routes || answers != KeyAnswers::Pages) && is_action(value))
    };
    let mut values = Vec::from_iter(key.values.keys().copied().filter(acts));
    values.sort_unstable();
    (!values.is_empty()).then_some(values)
}

fn is_action(word: &str) -> bool {
    hints::role_of_name(word) == Some(ParameterRole::Action)
}

/// Unless a name says so, a redirect is all that is known of the action.
fn evidence(names: &str, is_named: bool) -> String {
    if is_named {
        format!(
            "Links with {names} do something rather than show a page, and crawlers set them off."
        )
    } else {
        format!(
            "Links with {names} lead to no page of their own: like actions, most answer with a temporary redirect."
        )
    }
}

fn in_path<'a>(
    sample: &HostSample<'a>,
    live: impl Iterator<Item = &'a SampleEntry>,
) -> Vec<TrapCandidate> {
    /// Verbs stand near the top of a path, or else at its end.
    const MAX_DEPTH: usize = 4;
    let uses = live.flat_map(|entry| {
        let mut segments = entry.url().segments();
        let last = segments.next_back();
        segments
            .take(MAX_DEPTH)
            .chain(last)
            .map(move |segment| (segment, entry))
    });
    let verbs = group_by_key(uses)
        .into_iter()
        .filter(|(segment, entries)| is_verb(sample, segment, entries));
    let candidate = |(segment, entries): (&str, Vec<&SampleEntry>)| {
        let paths = Vec::from_iter(entries.iter().map(|entry| entry.url().path));
        let evidence = evidence(
            &format!("/{}", list_names(&[segment])),
            is_action(segment.split('.').next().unwrap_or(segment)),
        );
        let verb = segment.to_owned();
        let rule = move |url: Url<'_>| {
            url.path.contains(&verb) && url.segments().any(|segment| segment == verb)
        };
        segment_candidate(sample, segment, &paths, evidence, rule)
    };
    sample.first_places(verbs.map(candidate))
}

/// Whether a path segment names an action. `entries` are those that contain it.
fn is_verb(sample: &HostSample<'_>, segment: &str, entries: &[&SampleEntry]) -> bool {
    if entries.len() < MIN_PARAMETER_URLS {
        return false;
    }
    let name = segment.split('.').next().unwrap_or(segment);
    let is_hinted = |word: &str| is_action(word) && !hints::is_router(word);
    if share_of(entries, |entry| entry.status.is_temporary_redirect()) < REDIRECT_SHARE {
        // `/compare/` and `/print/` may be sections of a site, but `/cart/add/` is not.
        let has_object = |entry: &&SampleEntry| {
            entry
                .url()
                .segments()
                .any(|other| other != segment && is_hinted(other))
        };
        // Pages that differ are content, whatever their folder is called: `/buy-now-pay-later/`.
        let has_own_pages = SizeRange::of(&mut sizes::of(entries.iter().copied()))
            .is_some_and(|range| range.spread() > CONTENT_SPREAD);
        return (hints::is_action_phrase(name) && !has_own_pages)
            || (is_hinted(name) && share_of(entries, has_object) >= REDIRECT_SHARE);
    }
    let follows_a_page = |entry: &&SampleEntry| {
        let parent = entry.url().path.trim_end_matches('/').strip_suffix(segment);
        parent.is_some_and(|parent| {
            parent != "/"
                && sample
                    .served(parent)
                    .or_else(|| sample.served(parent.trim_end_matches('/')))
                    .is_some()
        })
    };
    is_hinted(name) || share_of(entries, follows_a_page) * sample.weight("/") >= PARENT_SHARE
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((0..60).map(|n| Line::googlebot(format!("/p/{n}?add-to-cart={n}")).status(302)))
}
