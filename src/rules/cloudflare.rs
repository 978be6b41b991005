//! Expressions for Cloudflare's custom rules. They have no regular expression, which only the
//! dearer plans allow.

use ipnetwork::IpNetwork;

use super::server_filter::{OPEN_FILES, OPEN_FOLDER, ServerFilter};
use super::syntax::{AddressView, LimitSupport, RequestSyntax, ServerSyntax};
use super::{ProposedRule, RuleAction, RuleFrame, RuleTarget};
use crate::model::is_local;
use crate::model::url::Pattern;
use crate::model::{AgentBoundary, AgentPattern};
use crate::verify::network_text;

/// Cloudflare's limit on an expression, in characters.
const MAX_LENGTH: usize = 4096;
const AGENT: &str = "lower(http.user_agent)";
const PATH: &str = "http.request.uri.path";

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Cloudflare,
    usage: &[
        "For Cloudflare: each line that is not a comment is the expression of one rule. Create the rule under Security, choose Edit expression, paste the line, and choose the action that is named above it.",
        "The Free plan allows 5 custom rules. The replay sees only what Cloudflare passed on to the server.",
    ],
    frame: |_| RuleFrame::default(),
    requests: Some(RequestSyntax {
        finds_whole_words: false,
        can_challenge: true,
        ..RequestSyntax::of_server(requests)
    }),
    addresses,
    sees: AddressView::Client,
    limits: LimitSupport::PerAddress,
};

/// Says what to choose in the dashboard besides the expression.
pub(super) fn settings(rule: &ProposedRule) -> String {
    let settings = match (rule.action, rule.limit) {
        (_, Some(limit)) => format!(
            "A rate limiting rule: {} requests in 1 minute with the same IP, then Block for 1 minute. Testing user agents there takes the Business plan. Cloudflare counts in each data centre apart and blocks for the whole minute, so the replay is an estimate.",
            limit.per_minute
        ),
        (RuleAction::Challenge, _) => "Action: Managed Challenge.".into(),
        _ => "Action: Block.".into(),
    };
    match rule.text.lines().count() {
        ..=1 => settings,
        lines => format!(
            "{settings} It takes {lines} rules, since an expression may have only 4,096 characters."
        ),
    }
}

fn requests(_: &ProposedRule, filter: &ServerFilter) -> Result<String, &'static str> {
    let shared = shared_tests(filter).join(" and ");
    let room = MAX_LENGTH.saturating_sub(shared.len());
    let too_long = "it does not fit Cloudflare's limit of 4,096 characters.";
    let urls = Vec::from_iter(filter.urls.iter().map(url_test));
    let agents = Vec::from_iter(filter.agents.iter().map(agent_test));
    let url_room = if agents.is_empty() {
        room
    } else {
        room * 2 / 3
    };
    let mut text = String::new();
    for urls in alternatives(&urls, url_room).ok_or(too_long)? {
        for agents in alternatives(&agents, room - urls.len()).ok_or(too_long)? {
            text += &format!("{agents}{urls}{shared}\n");
        }
    }
    match text.lines().all(|line| line.len() <= MAX_LENGTH) {
        true => Ok(text),
        false => Err(too_long),
    }
}

/// Returns `(a or b) and ` for each share of the tests that fits the room, or `None` if one test
/// does not.
fn alternatives(tests: &[String], room: usize) -> Option<Vec<String>> {
    if tests.is_empty() {
        return Some(vec![String::new()]);
    }
    let shares = pack(tests, " or ", room.checked_sub("() and ".len())?)?;
    Some(shares.iter().map(|it| format!("({it}) and ")).collect())
}

/// Joins the items into as few texts as fit the room, or returns `None` if one item does not.
fn pack(items: &[String], separator: &str, room: usize) -> Option<Vec<String>> {
    let mut packed = Vec::<String>::new();
    for item in items {
        match packed.last_mut() {
            _ if item.len() > room => return None,
            Some(last) if last.len() + separator.len() + item.len() <= room => {
                last.extend([separator, item]);
            }
            _ => packed.push(item.clone()),
        }
    }
    Some(packed)
}

/// The tests that every part of a split rule repeats.
fn shared_tests(filter: &ServerFilter) -> Vec<String> {
    let mut tests = Vec::from_iter((filter.host.iter()).map(|it| format!("http.host eq \"{it}\"")));
    let flags = [
        (filter.lacks_agent, "http.user_agent eq \"\""),
        (filter.lacks_referrer, "http.referer eq \"\""),
        (filter.is_post, "http.request.method eq \"POST\""),
        (filter.spares_known_bots, "not cf.client.bot"),
    ];
    tests.extend(flags.into_iter().filter(|it| it.0).map(|it| it.1.into()));
    let agents = Vec::from_iter(filter.spared_agents.iter().map(agent_test));
    if !agents.is_empty() {
        tests.push(format!("not ({})", agents.join(" or ")));
    }
    // A call from a private network does not pass through Cloudflare.
    let peers = filter.spared_peers.iter().filter(|it| !is_local(**it));
    tests.extend(peers.map(|peer| format!("ip.src ne {peer}")));
    let lacks = |texts: [&str; 3]| {
        let tests = texts.map(|text| format!("not {PATH} contains \"{text}\""));
        tests.join(" and ")
    };
    let files = OPEN_FILES.map(quote).join(" ");
    tests.push(format!("not {PATH} in {{{files}}}"));
    tests.push(format!(
        "not (starts_with({PATH}, \"{OPEN_FOLDER}/\") and {})",
        lacks(["..", "%", ";"])
    ));
    if !filter.spared_endings.is_empty() {
        let endings = filter.spared_endings.iter();
        let endings = Vec::from_iter(endings.map(|it| format!("{PATH} wildcard \"*{it}\"")));
        tests.push(format!(
            "not (({}) and not {PATH} contains \";\")",
            endings.join(" or ")
        ));
    }
    tests
}

fn agent_test(pattern: &AgentPattern) -> String {
    let text = quote(&pattern.text().to_ascii_lowercase());
    match [pattern.before, pattern.after].map(|it| it == AgentBoundary::End) {
        [true, true] => format!("{AGENT} eq {text}"),
        [true, false] => format!("starts_with({AGENT}, {text})"),
        [false, true] => format!("ends_with({AGENT}, {text})"),
        [false, false] => format!("{AGENT} contains {text}"),
    }
}

fn url_test(pattern: &Pattern) -> String {
    let text = pattern.as_str();
    let mut wildcard = (text.strip_suffix('$')).map_or_else(|| format!("{text}*"), String::from);
    // Two stars in a row are an error.
    while wildcard.contains("**") {
        wildcard = wildcard.replace("**", "*");
    }
    // Clients write escapes in either case.
    let strict = if text.contains('%') { "" } else { "strict " };
    let wildcard = quote(&wildcard.replace('\\', r"\\"));
    format!("http.request.uri {strict}wildcard {wildcard}")
}

fn quote(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

fn addresses(_: &ProposedRule, networks: &[IpNetwork]) -> String {
    let networks = Vec::from_iter(networks.iter().copied().map(network_text));
    let sets = pack(&networks, " ", MAX_LENGTH - "(ip.src in {})".len());
    let sets = sets.into_iter().flatten();
    sets.map(|set| format!("(ip.src in {{{set}}})\n")).collect()
}
