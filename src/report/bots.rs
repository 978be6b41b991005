//! Who came, and whether they were real.

use std::collections::BTreeMap;
use std::net::IpAddr;

use chrono::NaiveDate;
use serde::Serialize;

use crate::model::{Purpose, Verdict};

/// One bot. Everything but `claimed` and `verdicts` leaves spoofed requests out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BotRow {
    /// Its operator's token, such as `bingbot`.
    pub name: String,
    /// Who runs it; empty if that is not known.
    pub operator: String,
    /// What it fetches pages for.
    pub purpose: Purpose,
    /// Whether its operator publishes a method that tells real from fake.
    pub verifiable: bool,
    /// Requests that used its name.
    pub claimed: u64,
    /// The claimed requests by verdict.
    pub verdicts: Verdicts,
    /// Requests that were not spoofed.
    pub hits: u64,
    /// Bytes sent in answer to its hits.
    pub bytes: u64,
    /// Hits by status code. The key 0 stands for no logged status.
    pub status: BTreeMap<u16, u64>,
    /// Hits by day.
    pub days: BTreeMap<NaiveDate, u64>,
    /// Hits as `smartphone` and as `desktop`, for bots that crawl as both.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variants: BTreeMap<String, u64>,
    /// Its hits in the weeks before, in a weekly report.
    #[serde(flatten)]
    pub comparison: Option<super::Comparison>,
    /// Whether its name is from the catalogue, and not from a user agent.
    #[serde(skip)]
    pub(crate) is_listed: bool,
    /// Those of the hits without a status whose origin failed behind a CDN. They are server errors.
    #[serde(skip)]
    pub(crate) failed_origins: u64,
}

impl BotRow {
    /// Returns a row without requests.
    pub(crate) fn new(name: &str, operator: &str, purpose: Purpose, verifiable: bool) -> Self {
        Self {
            name: name.into(),
            operator: operator.into(),
            purpose,
            verifiable,
            claimed: 0,
            verdicts: Verdicts::default(),
            hits: 0,
            bytes: 0,
            status: BTreeMap::new(),
            days: BTreeMap::new(),
            variants: BTreeMap::new(),
            comparison: None,
            is_listed: false,
            failed_origins: 0,
        }
    }

    /// Returns the hits in four groups: 2xx and 304, other 3xx, 4xx, and 5xx.
    pub(crate) fn outcomes(&self) -> [u64; 4] {
        let mut outcomes = [0, 0, 0, self.failed_origins];
        for (&status, hits) in &self.status {
            match status {
                304 => outcomes[0] += hits,
                200..=599 => outcomes[usize::from(status / 100 - 2)] += hits,
                _ => {}
            }
        }
        outcomes
    }
}

/// Requests by [`Verdict`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdicts {
    /// Confirmed by the operator's list or by DNS.
    pub verified: u64,
    /// Shown to be false.
    pub spoofed: u64,
    /// Failed checks whose evidence is from another time.
    pub suspect: u64,
    /// The operator gives no method, or the log hides the client.
    pub unverifiable: u64,
    /// A check could not be run.
    pub unchecked: u64,
}

impl Verdicts {
    pub(crate) fn of(self, verdict: Verdict) -> u64 {
        match verdict {
            Verdict::Verified => self.verified,
            Verdict::Spoofed => self.spoofed,
            Verdict::Suspect => self.suspect,
            Verdict::Unverifiable => self.unverifiable,
            Verdict::Unchecked => self.unchecked,
        }
    }

    pub(crate) fn add(&mut self, verdict: Verdict, requests: u64) {
        *match verdict {
            Verdict::Verified => &mut self.verified,
            Verdict::Spoofed => &mut self.spoofed,
            Verdict::Suspect => &mut self.suspect,
            Verdict::Unverifiable => &mut self.unverifiable,
            Verdict::Unchecked => &mut self.unchecked,
        } += requests;
    }
}

/// The bots of one purpose, impostors left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PurposeRow {
    /// What these bots fetch pages for.
    pub purpose: Purpose,
    /// How many bots have this purpose.
    pub bots: u64,
    /// Their requests.
    pub hits: u64,
    /// Bytes sent in answer.
    pub bytes: u64,
}

/// The outcome of checking every claim.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// All bot requests by verdict.
    pub verdicts: Verdicts,
    /// The busiest addresses whose claims are spoofed.
    pub impostors: Vec<Claimant>,
    /// How many more impostors there are than are listed.
    pub impostors_omitted: u64,
}

/// An address that claimed to be a bot, and the verdict on it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Claimant {
    /// The client's address, where the log has one.
    pub address: Option<IpAddr>,
    /// The bot that it claimed to be.
    pub bot: String,
    /// The result of checking that claim.
    pub verdict: Verdict,
    /// Its requests with this verdict.
    pub requests: u64,
    /// The day of its first such request, in UTC.
    pub first: NaiveDate,
    /// The day of its last such request, in UTC.
    pub last: NaiveDate,
    /// The evidence, as of the last day.
    pub reason: String,
    /// The owner of its network, if an [ASN database](crate::Options::asn) names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<super::Owner>,
}
