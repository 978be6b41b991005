//! Decides whether a request came from the crawler it claims to be.
//!
//! Operators' IP lists come first, then forward-confirmed reverse DNS. People block what is
//! called spoofed, so when the evidence is in doubt the verdict is "could not check".

mod dns;
mod dns_evidence;
mod error;
mod files;
mod list_formats;
mod lists;
mod methods;
mod networks;
mod notes;
mod owners;
mod proxies;
mod reason;
mod refresh;
mod snapshots;
#[cfg(test)]
mod tests;
mod verifier;

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use crate::model::Verdict;

pub(crate) use error::VerifyError;
pub(crate) use files::{cached_evidence_files, given_list_files};
pub(crate) use methods::MethodId;
pub(crate) use networks::{canonical_network, is_single_address, network_text, parse_network};
pub(crate) use owners::AsnDatabase;
pub(crate) use proxies::{Cdn, HiddenCause, Proxies, TrustedProxy};
pub(crate) use reason::{MissingEvidence, StoredJudgement, VerdictReason};
pub(crate) use refresh::update;
pub(crate) use verifier::Verifier;

/// Where evidence comes from, and how long to wait for it.
#[derive(Clone, Debug, Default)]
pub(crate) struct VerifySettings {
    /// Contact nothing but `resolver` and `list_urls`.
    pub offline: bool,
    /// A DNS server to ask in place of the system's.
    pub resolver: Option<SocketAddr>,
    /// A folder of lists, which take the place of downloads.
    pub ranges: Option<PathBuf>,
    /// `None` is the platform's cache folder.
    pub cache_dir: Option<PathBuf>,
    /// Names of lists, each with the URL to use in place of the operator's.
    pub list_urls: Vec<(String, String)>,
    /// The longest that a run waits for downloads and DNS together.
    pub budget: Option<Duration>,
    /// Trusted in addition to private addresses and known CDN edges.
    pub trusted_proxies: Vec<TrustedProxy>,
}

/// One bot's requests from one address on one day.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub method: Option<MethodId>,
    pub address: Option<IpAddr>,
    /// Set if the log as a whole shows that addresses are masked, or that this one is a proxy.
    pub hidden: Option<HiddenCause>,
    /// The bot runs on its users' machines, so no address can show it to be spoofed.
    pub any_address: bool,
    /// The time of the day's last request. Evidence must hold until then to refute the claim.
    pub time: DateTime<Utc>,
    pub hits: u64,
}

impl Claim {
    /// The latest that a request of `day` can have been made, for a claim whose time is not known.
    pub fn latest_on(day: NaiveDate) -> DateTime<Utc> {
        let [start, end] = [
            NaiveTime::MIN,
            NaiveTime::MIN - chrono::TimeDelta::seconds(1),
        ]
        .map(|time| day.and_time(time).and_utc());
        Utc::now().clamp(start, end)
    }

    fn day(&self) -> NaiveDate {
        self.time.date_naive()
    }
}

/// The verdict on one claim, with the reason for it.
#[derive(Clone, Debug)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub reason: VerdictReason,
}

/// The result of [`Verifier::judge`].
#[derive(Debug)]
pub(crate) struct JudgedClaims {
    /// One per claim, in order.
    pub judgements: Vec<Judgement>,
    /// Which checks could not be run, why, and what to do.
    pub notes: Vec<String>,
}

/// The result of [`update`] for one list.
#[derive(Debug)]
pub(crate) struct ListUpdate {
    pub list: String,
    pub url: String,
    /// The number of prefixes, or why the list was left as it was.
    pub result: Result<usize, String>,
}
