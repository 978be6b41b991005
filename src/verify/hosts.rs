//! What reverse DNS says about an address, and what that means for a claim.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::methods::Method;

/// Why DNS gave no definite answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Failure {
    TimedOut,
    ServFail,
    Refused,
    Unreachable,
    Inconclusive,
    /// The system's resolver cannot find hosts that are known to exist.
    NoDns,
    BudgetSpent,
}

impl Failure {
    pub fn describe(self) -> &'static str {
        match self {
            Self::TimedOut => "the look-up timed out",
            Self::ServFail => "the resolver answered SERVFAIL",
            Self::Refused => "the resolver refused the query",
            Self::Unreachable => "the resolver could not be reached",
            Self::Inconclusive => "the resolver gave no usable answer",
            Self::NoDns => "this machine has no working DNS",
            Self::BudgetSpent => "the time budget was spent",
        }
    }
}

/// Where a PTR name leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Forward {
    Back,
    Elsewhere,
    Nowhere,
    NotAsked,
    Failed(Failure),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Host {
    /// In lower case, with no final dot, and with anything unprintable escaped.
    pub name: String,
    pub forward: Forward,
}

/// The PTR names of an address: none, if DNS says that it has none.
pub(super) type Answer = Result<Vec<Arc<Host>>, Failure>;

#[derive(Clone, Debug)]
pub(super) enum DnsFinding {
    /// The method has no host names for this address.
    NotUsed,
    /// There is no resolver to ask.
    NotAsked,
    Confirmed(Arc<Host>),
    NoName,
    /// The name is in someone else's domain.
    Foreign(Arc<Host>),
    /// The name is in the crawler's domain, but does not lead back.
    Forged(Arc<Host>),
    /// The name has no address, which happens to this operator's real hosts too.
    Dangling(Arc<Host>),
    Failed(Failure),
}

impl DnsFinding {
    pub fn new(answer: &Answer, method: &Method) -> Self {
        let hosts = match answer {
            Ok(hosts) => hosts,
            Err(failure) => return Self::Failed(*failure),
        };
        let finding = |host: &Arc<Host>| match host.forward {
            _ if !method.owns(&host.name) => (4, Self::Foreign(host.clone())),
            Forward::Back => (0, Self::Confirmed(host.clone())),
            Forward::Failed(failure) => (1, Self::Failed(failure)),
            Forward::NotAsked => (1, Self::Failed(Failure::Inconclusive)),
            Forward::Nowhere if method.forward_may_be_missing => (2, Self::Dangling(host.clone())),
            Forward::Nowhere | Forward::Elsewhere => (3, Self::Forged(host.clone())),
        };
        // Of several names, the one most in the claim's favour decides.
        let best = hosts.iter().map(finding).min_by_key(|(rank, _)| *rank);
        best.map_or(Self::NoName, |(_, finding)| finding)
    }

    pub fn denies(&self) -> bool {
        matches!(self, Self::NoName | Self::Foreign(_) | Self::Forged(_))
    }
}
