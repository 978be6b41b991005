//! Rules for a site block of a Caddyfile.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::RuleTarget;
use super::regex::{self, UrlAnchors};
use super::server::ServerSyntax;
use super::server_filter::ServerFilter;
use crate::report::BlockRule;
use crate::verify::network_text;

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Caddy,
    usage: &[
        "For Caddy 2.6 or later: import this file once, at the top of each site block, then run caddy validate.",
        "From there it covers the site's handle and route blocks, which must not import it again.",
    ],
    preamble: "",
    requests: Some(requests),
    addresses,
};

fn requests(number: usize, filter: &ServerFilter) -> String {
    let mut tests = Vec::from_iter(filter.host().map(|host| format!("host {host}")));
    tests.push(format!(
        "header_regexp User-Agent `(?i){}`",
        regex::agents(filter.agents())
    ));
    let spared = filter.spared_agents();
    tests.extend(spared.map(|agent| format!("not header_regexp User-Agent `(?i){agent}`")));
    tests.extend(
        filter
            .spared_peers()
            .map(|peer| format!("not remote_ip {peer}")),
    );
    // Rewrites run earlier, so only the original URL is the one in the log.
    let matches = |regex: &str| format!("{{http.request.orig_uri}}.matches(r'{regex}')");
    let mut url = format!(
        "!{}",
        matches(&format!("(?i){}", filter.spared_regex(UrlAnchors::URL)))
    );
    let allowed = Vec::from_iter(filter.allowed_regexes(UrlAnchors::URL));
    url += &format!(" && !{}", matches(&allowed.join("|")));
    let urls = filter.url_regexes(UrlAnchors::URL);
    if !urls.is_empty() {
        url = format!("{} && {url}", matches(&urls.join("|")));
    }
    tests.push(format!("expression `{url}`"));
    refuse(&format!("botlog_{number}"), &tests)
}

fn addresses(addresses: &BTreeSet<IpAddr>) -> String {
    let tests = Vec::from_iter(
        addresses
            .iter()
            .map(|address| format!("remote_ip {address}")),
    );
    refuse("botlog_impostors", &tests)
}

pub(super) fn block(network: IpNetwork) -> BlockRule {
    let network = network_text(network);
    // A site may hold several of these, and each matcher needs a name of its own.
    let name = format!("botlog_{}", network.replace(['.', ':', '/'], "_"));
    BlockRule {
        target: "caddy",
        usage: "Caddy, at the top of each site block:",
        text: refuse(&name, &[format!("remote_ip {network}")]),
    }
}

/// Wraps `respond` in a `handle`, because a bare one would run after the site's own `handle`
/// blocks.
fn refuse(name: &str, tests: &[String]) -> String {
    let tests = tests.join("\n\t");
    format!("@{name} {{\n\t{tests}\n}}\nhandle @{name} {{\n\trespond 403\n}}\n")
}
