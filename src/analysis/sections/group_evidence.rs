//! Says in plain words why a group is taken for automated, and what it did.

use std::cmp::Reverse;

use crate::model::url::Url;
use crate::model::{GroupKind, Status};
use crate::report::{FetchedPattern, Group};
use crate::scan::{Calibration, ClientGroup};
use crate::util::words::{count, list, number, percent};

/// `group` is complete but for its evidence, and `clients` is what it was made from.
pub(super) fn describe(group: &Group, clients: &ClientGroup, calibration: &Calibration) -> String {
    let (senders, requests) = (senders(group), count(group.requests, "request"));
    let (pose, busiest) = (pose(group, clients), number(clients.busiest_client));
    let assets = format!("style sheets or images{}", visitors_load(calibration));
    let signs = match group.kind {
        // Its members are picked for loading no assets, so the evidence is that they are so many.
        GroupKind::Swarm => format!(
            "At least {requests} came from {senders}{pose}. They load no {assets}, and are too many and too alike to be people.{}",
            search_claims(group, clients)
        ),
        GroupKind::Scanner if attacks_queries(group) => format!(
            "At least {requests} came from {senders}{pose}. They try attacks such as SQL injection in a page's query."
        ),
        GroupKind::Scanner => format!(
            "At least {requests} came from {senders} in search of secrets, back doors or known holes."
        ),
        GroupKind::Login => format!(
            "At least {} came from {senders}{pose}, without loading the form's style sheets or images.",
            count(group.posts, "POST")
        ),
        GroupKind::Flood => format!(
            "{requests} came from {senders}{pose}: up to {busiest} from one client in a day, and {} in a minute.",
            number(group.peak.per_minute)
        ),
        GroupKind::Scraper => format!(
            "At least {requests} came from {senders}{pose}. Each client fetched page after page, up to {busiest} in a day, with hardly any {assets}."
        ),
        GroupKind::NoAgent => {
            format!(
                "{requests} came from {senders} without a user agent, which browsers always send."
            )
        }
        GroupKind::Prefetch => format!(
            "Chrome's prefetch proxy made {requests} for search results that no one had clicked yet. That is harmless."
        ),
    };
    format!("{signs}{} {}", fetched(group), answers(group))
}

/// Whether most of a scanner's requests vary the query of a page that the site has.
pub(in crate::analysis) fn attacks_queries(group: &Group) -> bool {
    group.fetched.first().is_some_and(|main| {
        2 * main.requests > group.requests
            && main
                .pattern
                .strip_suffix('?')
                .is_some_and(|path| !Url::new(path).is_probe())
            && !Status(main.status).is_missing()
    })
}

/// `3 addresses`, or what stands in for them.
pub(in crate::analysis) fn senders(group: &Group) -> String {
    match group.addresses {
        0 => "behind a proxy".into(),
        addresses if group.addresses_estimated => format!("up to {}", count(addresses, "address")),
        addresses => count(addresses, "address"),
    }
}

/// `, posing as Chrome 65 (over two years old)`, or nothing if most clients name no browser.
fn pose(group: &Group, clients: &ClientGroup) -> String {
    let posing: u64 = clients.browsers.iter().map(|(_, clients)| clients).sum();
    if 2 * posing <= group.clients {
        return String::new();
    }
    let names = Vec::from_iter(clients.browsers.iter().map(|it| it.0.to_string()));
    let age = match clients.old_clients {
        old if 10 * old < group.clients => String::new(),
        old if old >= group.clients => " (over two years old)".into(),
        old => format!(" ({} over two years old)", percent(old, group.clients)),
    };
    // A stuck tab is what it says it is.
    let verb = match group.kind {
        GroupKind::Flood => "using",
        _ => "posing as",
    };
    format!(" {verb} {}{age}", list(&names, 2))
}

/// `, which 85% of the site's visitors do`, where that was measured.
fn visitors_load(calibration: &Calibration) -> String {
    let (visitors, loading) = (calibration.visitors, calibration.loading_assets);
    match calibration.is_usable && loading > 0 {
        true => format!(
            ", which {} of the site's visitors load",
            percent(loading, visitors)
        ),
        false => String::new(),
    }
}

fn search_claims(group: &Group, clients: &ClientGroup) -> String {
    match 10 * clients.search_clients >= group.clients {
        true => format!(
            " {} claim to come from a search engine.",
            percent(clients.search_clients, group.clients)
        ),
        false => String::new(),
    }
}

/// A pattern with its host, if the group asked several.
fn place(group: &Group, fetched: &FetchedPattern) -> String {
    let host = fetched.host.as_deref().filter(|_| group.hosts.len() > 1);
    let pattern = match fetched.pattern.as_str() {
        "" => "no URL",
        pattern => pattern,
    };
    match host.filter(|_| !fetched.pattern.is_empty()) {
        Some(host) => format!("{host}{pattern}"),
        None => pattern.into(),
    }
}

fn fetched(group: &Group) -> String {
    let share = |it: &FetchedPattern| percent(it.requests, group.requests);
    match group.fetched.as_slice() {
        [] => String::new(),
        [only, ..] if 10 * only.requests >= 9 * group.requests => {
            format!(" {} were for {}.", share(only), place(group, only))
        }
        several => {
            let named = |it| format!("{} ({})", place(group, it), share(it));
            let named = Vec::from_iter(several.iter().take(2).map(named));
            format!(" Most asked for: {}.", list(&named, 2))
        }
    }
}

/// The commonest status, and the next if it is common too.
fn answers(group: &Group) -> String {
    let mut statuses = Vec::from_iter(&group.status);
    statuses.sort_by_key(|(_, requests)| Reverse(**requests));
    let ranked = statuses.into_iter().take(2).enumerate();
    let common = ranked.filter(|(rank, (_, it))| *rank == 0 || 10 * **it >= group.requests);
    let named = Vec::from_iter(common.map(|(_, (status, requests))| {
        let share = percent(*requests, group.requests);
        match status {
            0 => format!("{share} got no status"),
            status => format!("{share} got {status}"),
        }
    }));
    format!("{}.", list(&named, 2))
}
