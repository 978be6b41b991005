//! A policy file for Anubis, a proxy that makes browsers prove their work.

use std::collections::BTreeSet;

use ipnetwork::IpNetwork;

use super::regex::{self, UrlAnchors};
use super::server_filter::ServerFilter;
use super::syntax::{AddressView, LimitSupport, RequestSyntax, ServerSyntax};
use super::{ProposedRule, RuleAction, RuleFrame, RuleTarget};
use crate::model::url::{Pattern, decode};

/// Anubis answers 200 even to what it denies, and a log would not show that. A policy must have a
/// rule, so one is always there.
const PREAMBLE: &str = "\nstatus_codes:\n  CHALLENGE: 200\n  DENY: 403\n\nbots:\n";
const EPILOGUE: &str =
    "\n  - name: botlog-robots-txt\n    path_regex: '^/robots\\.txt$'\n    action: ALLOW\n";

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Anubis,
    usage: &[
        "For Anubis 1.20 or later: name this file in POLICY_FNAME. It lets all other requests through. To keep your present policy, copy these rules to the top of its list of bots.",
        "The proxy in front of Anubis must send the client's own address in X-Real-IP. Behind a CDN, that is not the address that connected.",
    ],
    frame: |_| RuleFrame {
        preamble: PREAMBLE,
        epilogue: EPILOGUE.into(),
        setup: None,
    },
    requests: Some(RequestSyntax {
        fit_url,
        can_challenge: true,
        ..RequestSyntax::of_server(requests)
    }),
    addresses,
    sees: AddressView::Client,
    limits: LimitSupport::None(
        "Anubis counts no requests. --block-group gives a group a challenge instead.",
    ),
};

/// What Anubis can test of a URL. It sees the decoded path, and the query only as a set of keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PathTest<'a> {
    /// With `*` for any text.
    path: &'a str,
    is_whole_path: bool,
    query: QueryTest<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum QueryTest<'a> {
    Any,
    Present,
    HasKey(&'a str),
}

impl<'a> PathTest<'a> {
    /// `None` if the pattern asks more of the query than to have one key.
    fn of(pattern: &'a Pattern) -> Option<Self> {
        let text = pattern.as_str();
        let Some((path, query)) = text.split_once(['?', '&']) else {
            let whole = text.strip_suffix('$');
            return (!text.contains('=')).then_some(Self {
                path: whole.unwrap_or(text),
                is_whole_path: whole.is_some(),
                query: QueryTest::Any,
            });
        };
        let is_plain = |key: &&str| !key.is_empty() && !key.contains(['*', '&', '=', '$', '+']);
        let query = match query.strip_prefix("*&").unwrap_or(query) {
            "" => QueryTest::Present,
            query => QueryTest::HasKey(query.strip_suffix('=').filter(is_plain)?),
        };
        Some(Self {
            path,
            is_whole_path: true,
            query,
        })
    }

    fn expression(&self) -> String {
        let pieces = Vec::from_iter(self.path.split('*').map(literal));
        let end = if self.is_whole_path { "$" } else { "" };
        let path = format!("path.matches(r\"^{}{end}\")", pieces.join(".*"));
        match self.query {
            QueryTest::HasKey(key) => format!("({path} && \"{}\" in query)", string(key)),
            QueryTest::Present => format!("({path} && size(query) > 0)"),
            QueryTest::Any => path,
        }
    }
}

/// Widens a pattern to what [`PathTest`] selects, so that the replay tests the same.
fn fit_url(pattern: &Pattern) -> Vec<Pattern> {
    let Some(test) = PathTest::of(pattern) else {
        return Vec::new();
    };
    let path = test.path;
    let texts = match test.query {
        QueryTest::Present => vec![format!("{path}?")],
        QueryTest::HasKey(key) => vec![format!("{path}?{key}="), format!("{path}?*&{key}=")],
        QueryTest::Any if test.is_whole_path => vec![format!("{path}$"), format!("{path}?")],
        QueryTest::Any => vec![path.into()],
    };
    texts.iter().map(|text| Pattern::new(text)).collect()
}

/// Decodes part of a URL, as a literal in a regular expression.
fn literal(text: &str) -> String {
    let escape = |c: char| match c.is_ascii() {
        true => regex::escape(&c.to_string()),
        false => format!("\\x{{{:x}}}", u32::from(c)),
    };
    decode(text).chars().map(escape).collect()
}

/// Decodes part of a URL, as the inside of a string of CEL.
fn string(text: &str) -> String {
    let escape = |c: char| match c.is_ascii_alphanumeric() || "-_.[]".contains(c) {
        true => c.to_string(),
        false => format!("\\U{:08x}", u32::from(c)),
    };
    decode(text).chars().map(escape).collect()
}

fn requests(rule: &ProposedRule, filter: &ServerFilter) -> Result<String, &'static str> {
    let agent = |patterns| format!("userAgent.matches(r\"(?i){}\")", regex::agents(patterns));
    let mut tests = Vec::from_iter((!filter.agents.is_empty()).then(|| agent(&filter.agents)));
    let flags = [
        (filter.lacks_agent, "userAgent == \"\""),
        (filter.lacks_referrer, "!(\"Referer\" in headers)"),
        (filter.is_post, "method == \"POST\""),
    ];
    tests.extend(flags.into_iter().filter(|it| it.0).map(|it| it.1.into()));
    tests.extend(filter.host.iter().map(|host| {
        format!(
            r#"host.matches(r"(?i)^{}\.?(?::\d+)?$")"#,
            regex::escape(host)
        )
    }));
    let urls = BTreeSet::from_iter(filter.urls.iter().filter_map(PathTest::of));
    if !urls.is_empty() {
        let is_needed = |test: &&PathTest<'_>| {
            let query = QueryTest::Any;
            test.query == query || !urls.contains(&PathTest { query, ..**test })
        };
        let urls = Vec::from_iter(urls.iter().filter(is_needed).map(PathTest::expression));
        tests.push(format!("({})", urls.join(" || ")));
    }
    if !filter.spared_agents.is_empty() {
        tests.push(format!("!{}", agent(&filter.spared_agents)));
    }
    let peers = filter.spared_peers.iter();
    tests.extend(peers.map(|peer| format!("remoteAddress != \"{peer}\"")));
    // The path is decoded, so a question mark in it starts no query.
    let spared = filter.spared_regex(UrlAnchors::URL);
    tests.push(format!(
        "(path.contains(\"?\") || !path.matches(r\"(?i){spared}\"))"
    ));
    let tests = String::from_iter(tests.iter().map(|test| format!("        - '{test}'\n")));
    Ok(format!(
        "{}    expression:\n      all:\n{tests}",
        head(rule)
    ))
}

fn addresses(rule: &ProposedRule, networks: &[IpNetwork]) -> String {
    let networks = String::from_iter(networks.iter().map(|it| format!("      - '{it}'\n")));
    format!("{}    remote_addresses:\n{networks}", head(rule))
}

fn head(rule: &ProposedRule) -> String {
    let action = match rule.action {
        RuleAction::Challenge => "CHALLENGE",
        _ => "DENY",
    };
    let name = rule.identifier().replace('_', "-");
    format!("  - name: botlog-{name}\n    action: {action}\n")
}
