//! What each target that enforces rules can express, and how it writes them.

use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::server_filter::ServerFilter;
use super::{ProposedRule, RuleFrame, RuleTarget};
use crate::model::url::Pattern;
use crate::model::{AgentBoundary, AgentPattern, Request, parse_address};

/// How one target writes rules.
pub(super) struct ServerSyntax {
    pub target: RuleTarget,
    /// Notes on how to install the rules.
    pub usage: &'static [&'static str],
    /// Returns what surrounds these rules, none of which is withheld.
    pub frame: fn(&[&ProposedRule]) -> RuleFrame,
    /// `None` for a firewall, which cannot look into requests.
    pub requests: Option<RequestSyntax>,
    /// Writes a rule that refuses these networks, which do not overlap.
    pub addresses: fn(&ProposedRule, &[IpNetwork]) -> String,
    pub sees: AddressView,
    pub limits: LimitSupport,
}

/// How a target writes rules that look into requests.
#[derive(Clone, Copy)]
pub(super) struct RequestSyntax {
    /// Returns the rule's lines, or why it cannot be written.
    pub write: fn(&ProposedRule, &ServerFilter) -> Result<String, &'static str>,
    /// Returns the nearest patterns that the target can test, which may be none.
    pub fit_url: fn(&Pattern) -> Vec<Pattern>,
    pub finds_whole_words: bool,
    pub can_challenge: bool,
}

impl RequestSyntax {
    /// For a server that has regular expressions, and sees the URL as it was sent.
    pub const fn of_server(
        write: fn(&ProposedRule, &ServerFilter) -> Result<String, &'static str>,
    ) -> Self {
        Self {
            write,
            fit_url: |pattern| vec![pattern.clone()],
            finds_whole_words: true,
            can_challenge: false,
        }
    }

    /// Returns the nearest pattern that the target can test.
    pub fn fit_agent(self, mut pattern: AgentPattern) -> AgentPattern {
        for boundary in [&mut pattern.before, &mut pattern.after] {
            if *boundary == AgentBoundary::Word && !self.finds_whole_words {
                *boundary = AgentBoundary::Anything;
            }
        }
        pattern
    }

    pub fn fit_urls(self, patterns: impl IntoIterator<Item = Pattern>) -> Vec<Pattern> {
        let mut fitted = Vec::new();
        for pattern in patterns.into_iter().flat_map(|it| (self.fit_url)(&it)) {
            if !fitted.contains(&pattern) {
                fitted.push(pattern);
            }
        }
        fitted
    }
}

/// Which of a request's addresses a target sees. They differ behind a proxy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AddressView {
    /// The one that connected to the server.
    Peer,
    /// The client's own, even if the log has it only from X-Forwarded-For.
    Client,
}

impl AddressView {
    pub fn address(self, request: &Request<'_>, client: Option<IpAddr>) -> Option<IpAddr> {
        match self {
            Self::Peer => parse_address(&request.peer),
            Self::Client => client,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LimitSupport {
    /// A bucket with a rate and a burst, for each address or for all together.
    Buckets,
    /// So many requests a minute for each address.
    PerAddress,
    /// No limit, for this reason.
    None(&'static str),
}
