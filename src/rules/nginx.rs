//! Rules for a `server` block of nginx.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::RuleTarget;
use super::regex::{self, UrlAnchors};
use super::server::ServerSyntax;
use super::server_filter::ServerFilter;
use crate::report::BlockRule;
use crate::verify::is_single_address;

/// Keeps each expression under nginx's limit of 4 kB for a parameter.
const AGENTS_PER_LINE: usize = 3;

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Nginx,
    usage: &["For nginx: include this file in each server block, then run nginx -t."],
    preamble: "",
    requests: Some(requests),
    addresses,
};

/// nginx's `if` has no "and", so each test records its result in `$botlog`, and a last `if` refuses
/// the request when all have passed.
fn requests(_: usize, filter: &ServerFilter) -> String {
    let set = |test: String, value: &str| format!("if ({test}) {{ set $botlog \"{value}\"; }}\n");
    let mut text = String::from("set $botlog \"\";\n");
    for patterns in filter.agents().chunks(AGENTS_PER_LINE) {
        text += &set(
            format!("$http_user_agent ~* \"{}\"", regex::agents(patterns)),
            "bot",
        );
    }
    let urls = filter.url_regexes(UrlAnchors::URL);
    for url in &urls {
        text += &set(format!("$request_uri ~ \"{url}\""), "${botlog}+url");
    }
    text += &set(
        format!(
            "$request_uri ~* \"{}\"",
            filter.spared_regex(UrlAnchors::URL)
        ),
        "",
    );
    for url in filter.allowed_regexes(UrlAnchors::URL) {
        text += &set(format!("$request_uri ~ \"{url}\""), "");
    }
    for agent in filter.spared_agents() {
        text += &set(format!("$http_user_agent ~* \"{agent}\""), "");
    }
    for peer in filter.spared_peers() {
        text += &set(format!("$remote_addr = \"{peer}\""), "");
    }
    if let Some(host) = filter.host() {
        text += &set(format!("$host != \"{host}\""), "");
    }
    let all = if urls.is_empty() {
        "= \"bot\""
    } else {
        "~ \"^bot\\+url\""
    };
    text + &format!("if ($botlog {all}) {{ return 403; }}\n")
}

/// Uses `if`, because a `deny` would cancel the allow list that the server block inherits, and a
/// location's own list would override it.
fn addresses(addresses: &BTreeSet<IpAddr>) -> String {
    let line = |address| format!("if ($remote_addr = \"{address}\") {{ return 403; }}\n");
    addresses.iter().map(line).collect()
}

/// `if` cannot test for a network, so that takes a `deny`.
pub(super) fn block(network: IpNetwork) -> BlockRule {
    let (usage, text) = if is_single_address(network) {
        (
            "nginx, in each server block:",
            addresses(&[network.ip()].into()),
        )
    } else {
        (
            "nginx, in each block that has allow or deny lines, before them; or else in http:",
            format!("deny {network};\n"),
        )
    };
    BlockRule {
        target: "nginx",
        usage,
        text,
    }
}
