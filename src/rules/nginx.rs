//! Rules for a `server` block of nginx, and the lines that its limits need in `http`.

use std::net::{IpAddr, Ipv4Addr};

use ipnetwork::IpNetwork;

use super::limit::LimitKey;
use super::regex::{self, UrlAnchors};
use super::server_filter::ServerFilter;
use super::syntax::{AddressView, LimitSupport, RequestSyntax, ServerSyntax};
use super::{ProposedRule, RuleFrame, RuleSetup, RuleTarget};
use crate::model::time::MINUTE;
use crate::report::BlockRule;
use crate::verify::{is_single_address, network_text};

/// Keeps each expression under nginx's limit of 4 kB for a parameter.
const AGENTS_PER_LINE: usize = 3;
/// In seconds.
const MIN_RETRY_AFTER: u32 = 10;

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Nginx,
    usage: &["For nginx: include this file in each server block, then run nginx -t."],
    frame,
    requests: Some(RequestSyntax::of_server(requests)),
    addresses: |_, networks| networks.iter().copied().map(refuse).collect(),
    sees: AddressView::Peer,
    limits: LimitSupport::Buckets,
};

/// nginx's `if` has no "and", so each test records its result in `$botlog`, and a last `if` acts
/// when all have passed.
fn requests(rule: &ProposedRule, filter: &ServerFilter) -> Result<String, &'static str> {
    let set = |test: String, value: &str| format!("if ({test}) {{ set $botlog \"{value}\"; }}\n");
    let by_agent = |patterns| format!("$http_user_agent ~* \"{}\"", regex::agents(patterns));
    let start = if filter.agents.is_empty() { "bot" } else { "" };
    let mut text = format!("set $botlog \"{start}\";\n");
    for patterns in filter.agents.chunks(AGENTS_PER_LINE) {
        text += &set(by_agent(patterns), "bot");
    }
    for url in filter.url_regexes(UrlAnchors::URL) {
        text += &set(format!("$request_uri ~ \"{url}\""), "${botlog}+url");
    }
    let spared = filter.spared_regex(UrlAnchors::URL);
    let mut exceptions = vec![format!("$request_uri ~* \"{spared}\"")];
    let flags = [
        (filter.lacks_agent, "$http_user_agent !~ \"^-?$\""),
        (filter.lacks_referrer, "$http_referer !~ \"^-?$\""),
        (filter.is_post, "$request_method != POST"),
    ];
    exceptions.extend(flags.into_iter().filter(|it| it.0).map(|it| it.1.into()));
    exceptions.extend(
        filter
            .spared_agents
            .chunks(2 * AGENTS_PER_LINE)
            .map(by_agent),
    );
    exceptions.extend((filter.spared_peers.iter()).map(|it| comes_from((*it).into())));
    exceptions.extend(filter.host.iter().map(|it| format!("$host != \"{it}\"")));
    text.extend(exceptions.into_iter().map(|test| set(test, "")));
    let all = match filter.urls[..] {
        [] => "$botlog = \"bot\"",
        _ => "$botlog ~ \"^bot\\+url\"",
    };
    let Some(limit) = rule.limit else {
        return Ok(text + &format!("if ({all}) {{ return 403; }}\n"));
    };
    // nginx does not count a request whose key is empty.
    let zone = zone(rule);
    let key = match limit.key {
        LimitKey::Address => "$binary_remote_addr",
        LimitKey::Shared => "\"all\"",
    };
    text += &format!("set ${zone} \"\";\nif ({all}) {{ set ${zone} {key}; }}\n");
    Ok(text + &format!("limit_req zone={zone} burst={} nodelay;\n", limit.burst))
}

/// The name of a limit's zone, and of the variable that holds its key.
fn zone(rule: &ProposedRule) -> String {
    format!("botlog_{}", rule.identifier())
}

fn frame(rules: &[&ProposedRule]) -> RuleFrame {
    let limits = Vec::from_iter(rules.iter().filter_map(|it| Some((zone(it), it.limit?))));
    let Some(slowest) = limits.iter().map(|(_, limit)| limit.per_minute).min() else {
        return RuleFrame::default();
    };
    let zones = limits.iter().map(|(zone, limit)| {
        let size = match limit.key {
            LimitKey::Address => "10m",
            LimitKey::Shared => "1m",
        };
        let rate = limit.per_minute;
        format!("limit_req_zone ${zone} zone={zone}:{size} rate={rate}r/m;\n")
    });
    let seconds = MINUTE.div_ceil(slowest.max(1)).max(MIN_RETRY_AFTER);
    RuleFrame {
        preamble: "",
        // An `add_header` in the server block would cancel the headers that it inherits.
        epilogue: format!(
            "
# The answer of the limits. Leave out limit_req_status if this server block already has one.
# nginx inherits limit_req and error_page only into a block that has none of its own. So repeat here
# those of your http block, and repeat these in any location that has its own.
limit_req_status 429;
error_page 429 @botlog_limited;
location @botlog_limited {{
    add_header Retry-After {seconds} always;
    return 429;
}}
"
        ),
        setup: Some(RuleSetup {
            usage: "The limits also need these lines, without the #, once in the http block: save them as botlog-http.conf, and include that there. --http-file FILE writes them to a file.",
            usage_of_file: "The limits also need these lines, which were written to a file of their own. Include it once in the http block.",
            text: zones.collect(),
        }),
    }
}

/// Uses `if`, because a `deny` would cancel the allow list that the server block inherits, and a
/// location's own list would override it.
fn refuse(network: IpNetwork) -> String {
    format!(
        "if ({}) {{ return 403; }} # {}\n",
        comes_from(network),
        network_text(network)
    )
}

fn comes_from(network: IpNetwork) -> String {
    match network.network() {
        IpAddr::V4(first) => format!("$remote_addr ~ \"{}\"", dotted(first, network.prefix())),
        address if is_single_address(network) => format!("$remote_addr = \"{address}\""),
        IpAddr::V6(first) => format!(
            "$binary_remote_addr ~ \"{}\"",
            binary(first.octets(), network.prefix())
        ),
    }
}

/// Matches the text of a network's addresses, which a dual-stack socket starts with `::ffff:`.
fn dotted(first: Ipv4Addr, prefix: u8) -> String {
    let (octets, whole, bits) = (first.octets(), usize::from(prefix / 8), prefix % 8);
    let mut regex = String::from("^(?:::ffff:)?");
    let end = |at: usize| if at == 3 { "$" } else { "\\." };
    regex.extend((0..whole).map(|at| format!("{}{}", octets[at], end(at))));
    if let Some(&least) = octets.get(whole).filter(|_| bits > 0) {
        let values = Vec::from_iter((least..=least | 0xff >> bits).map(|it| it.to_string()));
        regex += &format!("(?:{}){}", values.join("|"), end(whole));
    }
    regex
}

/// Matches the bytes of a network's addresses, since IPv6 has many spellings.
fn binary(first: [u8; 16], prefix: u8) -> String {
    let (whole, bits) = (usize::from(prefix / 8), prefix % 8);
    let mut regex = String::from("(?s)^");
    regex.extend(
        first
            .iter()
            .take(whole)
            .map(|byte| format!("\\x{byte:02x}")),
    );
    if let Some(&least) = first.get(whole) {
        let (most, rest) = (least | 0xff >> bits, first.len() - whole - 1);
        regex += &format!("[\\x{least:02x}-\\x{most:02x}].{{{rest}}}");
    }
    regex
}

/// For `who`, whose lines are pasted by hand.
pub(super) fn block(network: IpNetwork) -> BlockRule {
    let (usage, text) = if is_single_address(network) {
        ("nginx, in each server block:", refuse(network))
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
