//! The registry of findings. Each kind has a file here, named after it, and a line in [`CHECKS`].

mod activity;
mod by_group;
mod by_section;
mod check;
#[cfg(test)]
pub(super) mod example;
mod example_urls;
mod fold;
mod hits_by_bot;
mod id;
mod joined_pages;
pub(super) mod kind_sets;
mod list;
mod measure;
mod page_collector;
mod page_set;
mod robots_answers;
mod wording;

mod automated_login;
mod automated_scanner;
mod automated_scraper;
mod automated_swarm;
mod coverage_broken;
mod coverage_crawl_drop;
mod coverage_uncrawled;
mod coverage_unlisted;
mod errors_blocked;
pub(super) mod errors_broken;
mod errors_failing;
mod errors_flapping;
mod errors_incident;
pub(super) mod errors_newly_broken;
pub(super) mod errors_slow;
mod errors_soft_404;
mod load_downloads;
pub(super) mod load_flood;
pub(super) mod log_damaged;
pub(super) mod log_gap;
mod log_hidden_client;
mod log_no_user_agent;
pub(super) mod log_rejected;
mod log_stale;
mod page_canonicalised;
mod page_depth;
mod page_disallowed;
mod page_error;
mod page_failing;
mod page_hidden;
mod page_json_ld;
mod page_needs_browser;
mod page_neglected;
mod page_noindex;
mod page_non_indexable;
mod page_orphans;
mod page_oversized;
mod page_redirect_chain;
mod page_redirect_loop;
mod page_soft_404;
mod page_trap_links;
mod page_uncrawled;
mod robots_blocks_search;
mod robots_ignored;
mod robots_refused;
mod robots_unreachable;
pub(super) mod spam_injected;
mod spoofing;
mod trap_actions;
mod trap_calendar;
mod trap_catch_all;
mod trap_encoding;
mod trap_facets;
mod trap_forge;
mod trap_nested_url;
mod trap_pagination;
mod trap_redirect_loop;
mod trap_repeating_path;
mod trap_search;
mod trap_session;
mod trap_timestamps;
mod trap_unbounded;
mod trap_wiki;
mod waste_aliases;
mod waste_downloads;
pub(super) mod waste_redirects;
mod waste_return_url;
mod waste_sort;
pub(super) mod waste_surge;
mod waste_tracking;

use crate::model::{Error, Result};
use crate::report::FindingKind;
use crate::util::words;

use activity::Activity;
pub(super) use check::{Check, CheckContext, Detector};
use example_urls::ExampleUrls;
pub(super) use fold::may_explain;
pub(super) use hits_by_bot::HitsByBot;
use list::keep_first;
pub(super) use list::{RaisedFinding, arrange};
pub(crate) use log_stale::stale_log;
pub(super) use measure::count_evidence;
use page_collector::PageCollector;
pub(super) use page_collector::PageCollectors;
pub(super) use wording::{busiest, on_host};

/// Every kind of finding. The manual keeps this order within each family.
///
/// For traps it is also the order of priority. A URL belongs to the first kind whose rule matches
/// it, and later kinds do not see it, so that one cause gives one finding.
pub(super) static CHECKS: &[&Check] = &[
    &spam_injected::CHECK,
    &errors_newly_broken::CHECK,
    &errors_incident::CHECK,
    &errors_failing::CHECK,
    &errors_flapping::CHECK,
    &errors_blocked::CHECK,
    &errors_broken::CHECK,
    &errors_soft_404::CHECK,
    &errors_slow::CHECK,
    &robots_unreachable::CHECK,
    &robots_refused::CHECK,
    &robots_ignored::CHECK,
    &robots_blocks_search::CHECK,
    &coverage_uncrawled::CHECK,
    &coverage_broken::CHECK,
    &coverage_unlisted::CHECK,
    &coverage_crawl_drop::CHECK,
    &page_failing::CHECK,
    &page_hidden::CHECK,
    &page_uncrawled::CHECK,
    &page_orphans::CHECK,
    &page_non_indexable::CHECK,
    &page_depth::CHECK,
    &page_neglected::CHECK,
    &page_needs_browser::CHECK,
    &page_noindex::CHECK,
    &page_canonicalised::CHECK,
    &page_redirect_loop::CHECK,
    &page_redirect_chain::CHECK,
    &page_error::CHECK,
    &page_soft_404::CHECK,
    &page_json_ld::CHECK,
    &page_oversized::CHECK,
    &page_disallowed::CHECK,
    &page_trap_links::CHECK,
    // A path that repeats is a trap whatever its query holds.
    &trap_repeating_path::CHECK,
    // Nesting piles up escapes too, so it comes before encoding.
    &trap_nested_url::CHECK,
    &trap_encoding::CHECK,
    // A commit hash would pass for a session id.
    &trap_forge::CHECK,
    // A session id makes every URL unique, which would hide any other structure.
    &trap_session::CHECK,
    &trap_wiki::CHECK,
    &trap_calendar::CHECK,
    &trap_timestamps::CHECK,
    &trap_actions::CHECK,
    &waste_return_url::CHECK,
    &trap_facets::CHECK,
    &trap_search::CHECK,
    &trap_pagination::CHECK,
    &waste_sort::CHECK,
    &waste_tracking::CHECK,
    // The last of the kinds found by URL, for whatever no other explains.
    &trap_unbounded::CHECK,
    // Kinds found by hits see only the pages that no rule above has matched.
    &trap_redirect_loop::CHECK,
    &waste_downloads::CHECK,
    // Aliases leave out the pages of a catch-all, so it comes before them.
    &trap_catch_all::CHECK,
    &waste_aliases::CHECK,
    &waste_redirects::CHECK,
    &waste_surge::CHECK,
    &automated_swarm::CHECK,
    &automated_scraper::CHECK,
    &automated_login::CHECK,
    &automated_scanner::CHECK,
    &load_flood::CHECK,
    &load_downloads::CHECK,
    &spoofing::CHECK,
    &log_hidden_client::CHECK,
    &log_no_user_agent::CHECK,
    &log_rejected::CHECK,
    &log_damaged::CHECK,
    &log_gap::CHECK,
    &log_stale::CHECK,
];

/// Every kind of finding that botlog can raise, with its entry in the manual.
///
/// ```
/// let spoofing = botlog::finding_kinds().find(|kind| kind.name == "spoofing").unwrap();
/// assert!(spoofing.fix.contains("botlog verify"));
/// ```
pub fn finding_kinds() -> impl Iterator<Item = &'static FindingKind> {
    CHECKS.iter().map(|check| &check.kind)
}

/// The kind with this name, or the kind of the finding with this id.
pub(crate) fn finding_kind(id: &str) -> Result<&'static FindingKind> {
    let name = id.split(['@', ':']).next().unwrap_or(id);
    let found = finding_kinds().find(|kind| kind.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        let names = || finding_kinds().map(|kind| kind.name);
        let without_family = names().find(|it| it.split('.').nth(1) == Some(name));
        let is_family = finding_kinds().any(|kind| kind.family() == name);
        let closest = || words::closest(name, names()).filter(|_| !is_family);
        let hint = match without_family.or_else(closest) {
            Some(closest) => format!("did you mean {closest}?"),
            None => "`botlog explain` lists them".into(),
        };
        Error::usage(format!("no kind of finding is called '{name}'; {hint}"))
    })
}

#[test]
fn every_named_family_has_a_kind() {
    use strum::VariantArray;

    for family in crate::report::KindFamily::VARIANTS {
        let exists = finding_kinds().any(|kind| family.has(kind.name));
        assert!(exists, "{family:?}");
    }
}
