//! The requests that a web server is told to refuse.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::regex::{self, UrlAnchors};
use crate::model::url::Pattern;
use crate::model::{AgentPattern, HitFilter, UrlTest};

/// How the paths of style sheets and scripts end.
const STYLES_AND_SCRIPTS: &[&str] = &[
    ".css",
    ".js",
    ".mjs",
    ".axd",
    "/load.php",
    "/css.php",
    "/js.php",
    "/_next/image",
];

/// Where certificate authorities, app stores and payment services check who owns a site.
const VALIDATION_PATHS: [&str; 2] = ["/.well-known/", "/apple-app-site-association"];

/// A [`HitFilter`] that has only conditions which a web server can test: user agents, addresses, a
/// host and URLs. A rule's text and its replay are both made from it, so they select the same requests.
pub(super) struct ServerFilter {
    filter: HitFilter,
    /// Characters that clients send as escapes. The filter sees them decoded, but a server does not.
    pub also_escaped: BTreeSet<char>,
}

impl ServerFilter {
    fn new(filter: HitFilter) -> Self {
        let filter = filter.url(UrlTest::MatchesNone(
            VALIDATION_PATHS.map(Pattern::new).into(),
        ));
        // Older standards told clients to escape it, and many still do.
        let also_escaped = BTreeSet::from(['~']);
        Self {
            filter,
            also_escaped,
        }
    }

    /// Selects every URL but robots.txt, since a bot that is refused that file takes everything as
    /// allowed. `agents` must not be empty.
    pub fn whole_site(agents: Vec<AgentPattern>) -> Self {
        Self::new(HitFilter {
            agents,
            urls: vec![UrlTest::EndsInNone(&["/robots.txt"])],
            ..HitFilter::default()
        })
    }

    /// Selects the URLs that match a pattern, apart from style sheets and scripts. Neither list may
    /// be empty, and `host` must pass [`is_plain_host`].
    pub fn urls(agents: Vec<AgentPattern>, host: Option<&str>, patterns: Vec<Pattern>) -> Self {
        Self::new(HitFilter {
            agents,
            urls: vec![
                UrlTest::MatchesAny(patterns),
                UrlTest::EndsInNone(STYLES_AND_SCRIPTS),
            ],
            ..HitFilter::default().possibly_on_host(host)
        })
    }

    /// Leaves out the requests with any of these user agents, and those from any of these addresses.
    pub fn sparing(mut self, agents: Vec<AgentPattern>, peers: BTreeSet<IpAddr>) -> Self {
        let by_agent = (!agents.is_empty()).then(|| HitFilter {
            agents,
            ..HitFilter::default()
        });
        let by_peer = (!peers.is_empty()).then(|| HitFilter {
            peers,
            ..HitFilter::default()
        });
        self.filter
            .except
            .extend(by_agent.into_iter().chain(by_peer));
        self
    }

    /// None of these may match the user agent.
    pub fn spared_agents(&self) -> impl Iterator<Item = String> {
        let agents = self.filter.except.iter().flat_map(|it| it.agents.chunks(1));
        agents.map(regex::agents)
    }

    /// The request may come from none of these.
    pub fn spared_peers(&self) -> impl Iterator<Item = &IpAddr> {
        self.filter.except.iter().flat_map(|it| &it.peers)
    }

    /// None of these may match the URL.
    pub fn allowed_regexes(&self, anchors: UrlAnchors) -> impl Iterator<Item = String> {
        let patterns = self.filter.urls.iter().flat_map(|test| match test {
            UrlTest::MatchesNone(patterns) => &patterns[..],
            _ => &[],
        });
        patterns.map(move |it| regex::url(it, anchors, &self.also_escaped))
    }

    pub fn filter(&self) -> &HitFilter {
        &self.filter
    }

    /// One of these must match the user agent.
    pub fn agents(&self) -> &[AgentPattern] {
        &self.filter.agents
    }

    /// The host that the request must name, if any. It needs no quoting.
    pub fn host(&self) -> Option<&str> {
        self.filter.hosts.first().map(String::as_str)
    }

    /// One of these must match the URL, unless there are none.
    pub fn url_regexes(&self, anchors: UrlAnchors) -> Vec<String> {
        let patterns = self.filter.urls.iter().flat_map(|test| match test {
            UrlTest::MatchesAny(patterns) => &patterns[..],
            _ => &[],
        });
        patterns
            .map(|it| regex::url(it, anchors, &self.also_escaped))
            .collect()
    }

    /// This must not match the URL, in any letter case.
    pub fn spared_regex(&self, anchors: UrlAnchors) -> String {
        let endings = self.filter.urls.iter().flat_map(|test| match test {
            UrlTest::EndsInNone(endings) => *endings,
            _ => &[],
        });
        regex::path_endings(endings.copied(), anchors)
    }
}

/// Whether a host can be written without quoting. A log's hosts are whatever clients chose to send.
pub(super) fn is_plain_host(host: &str) -> bool {
    let plain = |b: u8| b.is_ascii_alphanumeric() || b"-._".contains(&b);
    host.starts_with(|c: char| c.is_ascii_alphanumeric()) && host.bytes().all(plain)
}
