//! A link to a login or a form that carries the address of the page it is on.

use constcat::concat;

use super::{Check, Detector};
use crate::analysis::traps::{
    BasePages, HostSample, MIN_PARAMETER_URLS, MinTrapSize, ParameterRole, ParameterScope,
    SHARE_OF_CRAWL, TrapCandidate, TrapDetector, TrapSearch, UrlParameter, WASTE_SEVERITY, hints,
    parameter_candidate, sizes,
};
use crate::model::Status;
use crate::model::url::{self, Url};
use crate::report::FindingKind;
use crate::util::counting::{count_each, share_of};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "waste.return-url",
        summary: "Copies of a page under return URLs",
        when: concat!(
            "A parameter such as `destination` or `next` holds 100 addresses of the site's pages, and does not change the page. Under an unknown name, the page must keep its size or be a login or a form. ",
            SHARE_OF_CRAWL
        ),
        severity: WASTE_SEVERITY,
        why: "Every page links to its own copy of the login or the form, and crawlers fetch them all.",
        fix: "Leave the return address out of these links, or mark them nofollow.",
        misses: Some("Return URLs on pages that only redirect."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "refetches pages under return URLs",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// With fewer addresses in the whole log, the site is too small for the copies to matter.
const MIN_ADDRESSES: f64 = 100.0;
/// Under an unknown name, this share of the addresses must be pages that were crawled too.
const KNOWN_SHARE: f64 = 0.25;
/// How `http` starts in Base64, in which some shops pass the address.
const ENCODED_URL: &str = "aHR0c";

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let keys = sample.keys.iter().filter(|key| returns(sample, key));
    let (named, unnamed): (Vec<_>, Vec<_>) = keys.partition(|key| is_named(key));
    let evidence = |names: &str| {
        format!(
            "The parameter {names} holds the address to return to, so each page that links here makes another copy of the same page."
        )
    };
    let candidate = |keys, scope| parameter_candidate(sample, keys, scope, is_address, evidence);
    let named = candidate(named, ParameterScope::AnyPath);
    let unnamed = candidate(unnamed, ParameterScope::SampledPaths);
    named.into_iter().chain(unnamed).collect()
}

fn is_named(key: &UrlParameter<'_>) -> bool {
    hints::role_of_name(key.name) == Some(ParameterRole::Return)
}

/// Older sites leave out the first slash, as in `node/5`.
fn is_address(value: &str) -> bool {
    value.contains('/')
        || value.contains("%2F")
        || value.contains("%252F")
        || value.starts_with(ENCODED_URL)
}

/// Splits an address into its host, which may be empty, and its path and query.
fn split(value: &str) -> (String, String) {
    let value = url::decode(value);
    let (host, path) = url::split_target(value.as_bytes());
    let path = match &*path {
        [] => format!("/{value}"),
        path => url::normalise_to_string(path),
    };
    (url::normalise_host(host), path)
}

fn returns(sample: &HostSample<'_>, key: &UrlParameter<'_>) -> bool {
    if key.hint != Some(ParameterRole::Return)
        || key.values.len() < MIN_PARAMETER_URLS
        || key.values.len() as f64 * sample.weight("?") < MIN_ADDRESSES
        || !key.mostly(is_address)
    {
        return false;
    }
    let addresses = Vec::from_iter(key.values.keys().map(|value| split(value)));
    // Addresses on many hosts are links that lead off the site.
    let by_host = count_each(addresses.iter().map(|(host, _)| host));
    let same_content = BasePages::without(key.name, key.entries()).same_content(sample);
    if same_content == Some(false) || by_host.values().all(|&uses| uses * 2 < addresses.len()) {
        return false;
    }
    if is_named(key) {
        return true;
    }
    // `?url=` and `?file=` may choose what to show, as routers and viewers do.
    let is_page = |(_, path): &(String, String)| {
        Url::new(path).is_document() && sample.served(path).is_some()
    };
    let entries = Vec::from_iter(key.entries());
    share_of(&addresses, is_page) * sample.weight("/") >= KNOWN_SHARE
        && (same_content == Some(true)
            || sizes::are_uniform(sample, &entries, sizes::SAME_PAGE_SPREAD)
            || share_of(entries, |entry| entry.url().is_form()) >= 0.5)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((0..120).map(|n| Line::googlebot(format!("/login?destination=/node/{n}"))))
}
