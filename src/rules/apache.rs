//! Rules for Apache 2.4. `<If>` is merged last, so no `<Directory>` or `<Location>` undoes it.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::RuleTarget;
use super::regex::{self, UrlAnchors, escape};
use super::server::ServerSyntax;
use super::server_filter::ServerFilter;
use crate::report::BlockRule;
use crate::verify::network_text;

const AGENTS_PER_LINE: usize = 3;
/// Keeps each `<If>` under the limit of 8 kB for a line of `.htaccess`, continuations included.
const TESTS_PER_SECTION: usize = 16;
/// Only the request line has the URL as it was sent: `REQUEST_URI` is decoded and has no query.
const REQUEST_LINE: UrlAnchors = UrlAnchors {
    start: r"^\S+\s(?:https?://[^/]+)?",
    end: r"\s",
};

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Apache,
    usage: &[
        "For Apache 2.4: Include this file in each VirtualHost, then run apachectl configtest.",
    ],
    preamble: "",
    requests: Some(requests),
    addresses,
};

fn requests(_: usize, filter: &ServerFilter) -> String {
    let mut tests = Vec::new();
    if let Some(host) = filter.host() {
        tests.push(format!(
            r"req_novary('Host') =~ m#^{}\.?(?::\d+)?$#i",
            escape(host)
        ));
    }
    let urls = filter.url_regexes(REQUEST_LINE);
    if !urls.is_empty() {
        tests.push(any(urls
            .iter()
            .map(|url| format!("%{{THE_REQUEST}} =~ m#{url}#"))));
    }
    tests.push(format!(
        "%{{THE_REQUEST}} !~ m#{}#i",
        filter.spared_regex(REQUEST_LINE)
    ));
    let allowed = filter.allowed_regexes(REQUEST_LINE);
    tests.extend(allowed.map(|url| format!("%{{THE_REQUEST}} !~ m#{url}#")));
    let spared = filter.spared_agents();
    tests.extend(spared.map(|agent| format!("req_novary('User-Agent') !~ m#{agent}#i")));
    tests.extend(filter.spared_peers().map(|peer| format!("!(-R '{peer}')")));
    // `req_novary` keeps User-Agent out of the Vary header, where it would defeat caches.
    let section = |patterns: &[_]| {
        let agents = any(patterns.chunks(AGENTS_PER_LINE).map(|patterns| {
            format!(
                "req_novary('User-Agent') =~ m#{}#i",
                regex::agents(patterns)
            )
        }));
        deny(&format!("{agents} \\\n  && {}", tests.join(" \\\n  && ")))
    };
    filter
        .agents()
        .chunks(AGENTS_PER_LINE * TESTS_PER_SECTION)
        .map(section)
        .collect()
}

fn addresses(addresses: &BTreeSet<IpAddr>) -> String {
    let section =
        |some: &[IpAddr]| deny(&any(some.iter().map(|address| format!("-R '{address}'"))));
    let addresses = Vec::from_iter(addresses.iter().copied());
    addresses.chunks(TESTS_PER_SECTION).map(section).collect()
}

pub(super) fn block(network: IpNetwork) -> BlockRule {
    BlockRule {
        target: "apache",
        usage: "Apache, in each VirtualHost:",
        text: deny(&format!("-R '{}'", network_text(network))),
    }
}

fn any(tests: impl Iterator<Item = String>) -> String {
    format!("({})", Vec::from_iter(tests).join(" \\\n    || "))
}

fn deny(test: &str) -> String {
    format!("<If \"{test}\">\n    Require all denied\n</If>\n")
}
