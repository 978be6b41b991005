//! Rules for Apache 2.4. `<If>` is merged last, so no `<Directory>` or `<Location>` undoes it.

use ipnetwork::IpNetwork;

use super::regex::{self, UrlAnchors, escape};
use super::server_filter::ServerFilter;
use super::syntax::{AddressView, LimitSupport, RequestSyntax, ServerSyntax};
use super::{ProposedRule, RuleFrame, RuleTarget};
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
    frame: |_| RuleFrame::default(),
    requests: Some(RequestSyntax::of_server(requests)),
    addresses,
    sees: AddressView::Peer,
    limits: LimitSupport::None(
        "Apache has no limit on requests without a further module, such as mod_qos.",
    ),
};

fn requests(_: &ProposedRule, filter: &ServerFilter) -> Result<String, &'static str> {
    let mut tests = Vec::new();
    if let Some(host) = &filter.host {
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
    let flags = [
        (filter.lacks_agent, "req_novary('User-Agent') in {'', '-'}"),
        (filter.lacks_referrer, "req_novary('Referer') in {'', '-'}"),
        (filter.is_post, "%{REQUEST_METHOD} == 'POST'"),
    ];
    tests.extend(flags.into_iter().filter(|it| it.0).map(|it| it.1.into()));
    let spared = filter
        .spared_agents
        .chunks(AGENTS_PER_LINE)
        .map(regex::agents);
    tests.extend(spared.map(|agents| format!("req_novary('User-Agent') !~ m#{agents}#i")));
    tests.extend((filter.spared_peers.iter()).map(|peer| format!("!(-R '{peer}')")));
    let tests = tests.join(" \\\n  && ");
    if filter.agents.is_empty() {
        return Ok(deny(&tests));
    }
    // `req_novary` keeps User-Agent out of the Vary header, where it would defeat caches.
    let section = |patterns: &[_]| {
        let agents = any(patterns.chunks(AGENTS_PER_LINE).map(|patterns| {
            format!(
                "req_novary('User-Agent') =~ m#{}#i",
                regex::agents(patterns)
            )
        }));
        deny(&format!("{agents} \\\n  && {tests}"))
    };
    let sections = filter.agents.chunks(AGENTS_PER_LINE * TESTS_PER_SECTION);
    Ok(sections.map(section).collect())
}

fn addresses(_: &ProposedRule, networks: &[IpNetwork]) -> String {
    let test = |network: &IpNetwork| format!("-R '{}'", network_text(*network));
    let sections = networks.chunks(TESTS_PER_SECTION);
    sections.map(|it| deny(&any(it.iter().map(test)))).collect()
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
