//! All that a log says of one address or network: the result of `botlog who`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Claimant, RankedRow, Time, Usage};
use crate::model::GroupKind;

/// Serialised, it is the output of `botlog who --format json`.
#[derive(Serialize)]
pub(crate) struct ClientProfile {
    pub schema: u32,
    /// Its `key` is the address or network.
    #[serde(flatten)]
    pub summary: RankedRow,
    /// All counted requests, other clients' too.
    pub log_requests: u64,
    /// This client's requests that the filters left out.
    pub filtered: u64,
    pub peak: Option<BusiestMinute>,
    pub claims: CutList<Claimant>,
    pub groups: Vec<GroupShare>,
    pub status: BTreeMap<String, u64>,
    pub methods: CutList<KeyUsage>,
    pub agents: CutList<KeyUsage>,
    pub urls: CutList<KeyUsage>,
    pub referrers: CutList<KeyUsage>,
    pub busiest_addresses: CutList<KeyUsage>,
    pub owners: CutList<KeyUsage>,
    /// `None` if there are no requests.
    pub block: Option<BlockAdvice>,
    /// Lists the requests.
    pub command: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct BusiestMinute {
    pub minute: Time,
    pub requests: u64,
}

/// The first rows of a list, and how many more it has.
#[derive(Serialize)]
pub(crate) struct CutList<T> {
    pub rows: Vec<T>,
    pub rows_omitted: u64,
}

#[derive(Serialize)]
pub(crate) struct KeyUsage {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
}

/// The client's part in a group of automated clients.
#[derive(Serialize)]
pub(crate) struct GroupShare {
    pub id: String,
    pub kind: GroupKind,
    pub requests: u64,
    /// The requests of the whole group, which is what the evidence is about.
    pub group_requests: u64,
    pub evidence: String,
}

#[derive(Default, Serialize)]
pub(crate) struct BlockAdvice {
    /// Why the client must not be blocked. There are then no rules.
    pub withheld: Option<String>,
    pub warnings: Vec<String>,
    pub rules: Vec<BlockRule>,
    /// Runs of `botlog rules` for the client and its groups.
    pub commands: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct BlockRule {
    pub target: &'static str,
    /// Where the lines go.
    pub usage: &'static str,
    pub text: String,
}
