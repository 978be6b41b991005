//! Rules for a site block of a Caddyfile.

use ipnetwork::IpNetwork;

use super::regex::{self, UrlAnchors};
use super::server_filter::ServerFilter;
use super::syntax::{AddressView, LimitSupport, RequestSyntax, ServerSyntax};
use super::{ProposedRule, RuleFrame, RuleTarget};
use crate::report::BlockRule;
use crate::verify::network_text;

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Caddy,
    usage: &[
        "For Caddy 2.6 or later: import this file once, at the top of each site block, then run caddy validate.",
        "From there it covers the site's handle and route blocks, which must not import it again.",
    ],
    frame: |_| RuleFrame::default(),
    requests: Some(RequestSyntax::of_server(requests)),
    addresses,
    sees: AddressView::Peer,
    limits: LimitSupport::None("Caddy has no rate limit without a plugin."),
};

fn requests(rule: &ProposedRule, filter: &ServerFilter) -> Result<String, &'static str> {
    let by_agent = |it| format!("header_regexp User-Agent `(?i){}`", regex::agents(it));
    let mut tests = Vec::from_iter(filter.host.iter().map(|host| format!("host {host}")));
    if !filter.agents.is_empty() {
        tests.push(by_agent(&filter.agents));
    }
    if !filter.spared_agents.is_empty() {
        tests.push(format!("not {}", by_agent(&filter.spared_agents)));
    }
    let flags = [
        (filter.lacks_agent, "not header_regexp User-Agent [^-]"),
        (filter.lacks_referrer, "not header_regexp Referer [^-]"),
        (filter.is_post, "method POST"),
    ];
    tests.extend(flags.into_iter().filter(|it| it.0).map(|it| it.1.into()));
    tests.extend((filter.spared_peers.iter()).map(|peer| format!("not remote_ip {peer}")));
    // Rewrites run earlier, so only the original URL is the one in the log.
    let matches = |regex: &str| format!("{{http.request.orig_uri}}.matches(r'{regex}')");
    let mut url = format!(
        "!{}",
        matches(&format!("(?i){}", filter.spared_regex(UrlAnchors::URL)))
    );
    let urls = filter.url_regexes(UrlAnchors::URL);
    if !urls.is_empty() {
        url = format!("{} && {url}", matches(&urls.join("|")));
    }
    tests.push(format!("expression `{url}`"));
    Ok(refuse(&format!("botlog_{}", rule.identifier()), &tests))
}

fn addresses(rule: &ProposedRule, networks: &[IpNetwork]) -> String {
    let test = |network: &IpNetwork| format!("remote_ip {}", network_text(*network));
    let tests = Vec::from_iter(networks.iter().map(test));
    refuse(&format!("botlog_{}", rule.identifier()), &tests)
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
