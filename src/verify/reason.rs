//! The evidence on one claim, the verdict that follows from it, and both in words.

use std::fmt;
use std::sync::Arc;

use super::dns_evidence::DnsEvidence;
use super::methods::ListId;
use super::snapshots::{ListMiss, SnapshotOrigin, SnapshotRef};
use super::{HiddenCause, Judgement, MethodId};
use crate::model::Verdict;
use crate::net::ForwardLookup;

/// Addresses change hands, so today's DNS refutes only requests younger than this.
pub(super) const DNS_RELEVANT_DAYS: i64 = 90;

/// Why a claim got its verdict. `Display` says it in words.
#[derive(Clone, Debug)]
pub(crate) struct VerdictReason(pub(super) ClaimEvidence);

#[derive(Clone, Debug)]
pub(super) enum ClaimEvidence {
    NoMethod,
    Hidden(HiddenCause),
    Listed(SnapshotRef),
    Unlisted(UnlistedChecks),
    /// The judgement was made elsewhere: when the request was stored, or from other claims.
    Saved(Arc<StoredJudgement>),
}

/// A judgement as a store keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StoredJudgement {
    pub verdict: Verdict,
    pub hidden: Option<HiddenCause>,
    pub reason: String,
}

/// The checks on an address that no list confirms.
#[derive(Clone, Debug)]
pub(super) struct UnlistedChecks {
    pub list: Option<ListMiss>,
    pub dns: DnsEvidence,
    pub dns_weight: DnsWeight,
    pub confirm_only: Option<ConfirmOnlyCause>,
    /// Set if this method's operator uses the address for another of its crawlers.
    pub owned_by: Option<MethodId>,
    /// A list of another of its crawlers that could not be downloaded, and may hold the address.
    pub failed_list: Option<ListId>,
}

/// What a run lacked, so that a claim could be neither confirmed nor refuted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MissingEvidence {
    /// There is no copy of the bot's list, or only one that is older than the request.
    CurrentList,
    Dns,
    /// One of those, at the time when the request was stored.
    AtIngest,
}

/// How much a denial by DNS counts against a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DnsWeight {
    /// The operator does not document its host names.
    Unofficial,
    /// The request is too old for today's DNS to refute it.
    OtherTime,
    Conclusive,
}

/// Why no failed check can count against the claim.
#[derive(Clone, Copy, Debug)]
pub(super) enum ConfirmOnlyCause {
    /// The bot runs on its users' machines.
    AnyAddress,
    /// The operator does not document the method for this bot.
    Unofficial,
}

impl VerdictReason {
    pub fn hidden(&self) -> Option<HiddenCause> {
        match &self.0 {
            ClaimEvidence::Hidden(hidden) => Some(*hidden),
            ClaimEvidence::Saved(saved) => saved.hidden,
            _ => None,
        }
    }
}

impl Judgement {
    /// Returns `None` unless evidence that the user can get would settle the claim.
    pub fn missing_evidence(&self) -> Option<MissingEvidence> {
        match (&self.reason.0, self.verdict) {
            (ClaimEvidence::Saved(_), Verdict::Unchecked) => Some(MissingEvidence::AtIngest),
            (ClaimEvidence::Unlisted(checks), Verdict::Unchecked) => Some(match checks.list {
                Some(ListMiss::NoSnapshot(_)) => MissingEvidence::CurrentList,
                _ => MissingEvidence::Dns,
            }),
            (ClaimEvidence::Unlisted(checks), Verdict::Suspect) if checks.owned_by.is_none() => {
                (matches!(checks.list, Some(ListMiss::OtherTime(_, 0..)))
                    || checks.failed_list.is_some())
                .then_some(MissingEvidence::CurrentList)
            }
            _ => None,
        }
    }

    /// Whether a store says that the address is `operator`'s own. The list that showed it may not be at hand.
    pub fn is_stored_as_own(&self, operator: &str) -> bool {
        matches!(&self.reason.0, ClaimEvidence::Saved(it) if it.reason.contains(&describe_owner(operator)))
    }

    /// Turns an accusation that was stored for one of `operator`'s own addresses into a suspicion.
    pub fn cleared_as_own(&self, operator: &str) -> Self {
        Self::from(StoredJudgement {
            verdict: Verdict::Suspect,
            hidden: None,
            reason: format!("{}{}", self.reason, describe_owner(operator)),
        })
    }
}

impl From<ClaimEvidence> for Judgement {
    fn from(evidence: ClaimEvidence) -> Self {
        let verdict = match &evidence {
            ClaimEvidence::NoMethod | ClaimEvidence::Hidden(_) => Verdict::Unverifiable,
            ClaimEvidence::Listed(_) => Verdict::Verified,
            ClaimEvidence::Unlisted(checks) => checks.verdict(),
            ClaimEvidence::Saved(saved) => saved.verdict,
        };
        let reason = VerdictReason(evidence);
        Self { verdict, reason }
    }
}

impl From<StoredJudgement> for Judgement {
    fn from(saved: StoredJudgement) -> Self {
        ClaimEvidence::Saved(Arc::new(saved)).into()
    }
}

impl From<&Judgement> for StoredJudgement {
    fn from(judgement: &Judgement) -> Self {
        Self {
            verdict: judgement.verdict,
            hidden: judgement.reason.hidden(),
            reason: judgement.reason.to_string(),
        }
    }
}

impl StoredJudgement {
    pub fn hidden_by(cause: HiddenCause) -> Self {
        Self::from(&Judgement::from(ClaimEvidence::Hidden(cause)))
    }

    /// Whether a stored reason says that the address is the operator's own.
    pub fn names_owner(reason: &str) -> bool {
        reason.contains(OWNER_CLAUSE)
    }

    /// Reads a store's columns. An unknown verdict is read as unchecked.
    pub fn read(verdict: &str, hidden: &str, reason: &str) -> Self {
        Self {
            verdict: verdict.parse().unwrap_or(Verdict::Unchecked),
            hidden: HiddenCause::named(hidden),
            reason: reason.into(),
        }
    }
}

impl UnlistedChecks {
    fn verdict(&self) -> Verdict {
        let denial = self.dns.denies().then_some(self.dns_weight);
        match (&self.dns, self.list, denial) {
            (DnsEvidence::Confirmed(_), ..) => Verdict::Verified,
            _ if self.confirm_only.is_some() => Verdict::Unverifiable,
            (DnsEvidence::Dangling(_), ..) => Verdict::Unverifiable,
            (DnsEvidence::Failed(_), ..) => Verdict::Unchecked,
            (_, Some(ListMiss::InForce(_)), _) | (.., Some(DnsWeight::Conclusive)) => {
                match (self.owned_by, self.failed_list) {
                    (None, None) => Verdict::Spoofed,
                    _ => Verdict::Suspect,
                }
            }
            (_, Some(ListMiss::OtherTime(..)), _) | (.., Some(DnsWeight::OtherTime)) => {
                Verdict::Suspect
            }
            _ => Verdict::Unchecked,
        }
    }
}

impl fmt::Display for VerdictReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            ClaimEvidence::NoMethod => {
                f.write_str("the operator publishes no way to verify this bot")
            }
            ClaimEvidence::Hidden(hidden) => {
                write!(f, "the log hides the client: it shows {hidden}")
            }
            ClaimEvidence::Listed(snapshot) => write!(f, "in {snapshot}"),
            ClaimEvidence::Unlisted(checks) => checks.fmt(f),
            ClaimEvidence::Saved(saved) => f.write_str(&saved.reason),
        }
    }
}

impl fmt::Display for UnlistedChecks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dns = describe_dns(&self.dns);
        if let (DnsEvidence::Confirmed(_), Some(words)) = (&self.dns, &dns) {
            return f.write_str(words);
        }
        let mut parts = Vec::from_iter(self.list.map(describe_miss).into_iter().chain(dns));
        if self.dns.denies() && self.dns_weight == DnsWeight::OtherTime {
            parts.push(format!(
                "DNS describes today, and the request is at least {DNS_RELEVANT_DAYS} days old"
            ));
        }
        if parts.is_empty() {
            parts.push("not in the operator's known networks".to_owned());
        }
        f.write_str(&parts.join("; "))?;
        if let Some(method) = self.owned_by {
            f.write_str(&describe_owner(&method.get().operator))?;
        } else if let Some(list) = self.failed_list {
            write!(
                f,
                "; but the {} list, which may hold it, could not be downloaded",
                list.name()
            )?;
        }
        f.write_str(match self.confirm_only {
            Some(ConfirmOnlyCause::AnyAddress) => {
                "; this bot runs on its users' machines, at any address"
            }
            Some(ConfirmOnlyCause::Unofficial) => "; the evidence on this bot can only confirm",
            None => "",
        })
    }
}

impl fmt::Display for SnapshotRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, date) = (self.list.name(), self.date);
        match self.origin {
            SnapshotOrigin::BuiltIn => write!(f, "the built-in {name} networks of {date}"),
            SnapshotOrigin::Downloaded | SnapshotOrigin::Given => {
                write!(f, "the {name} list of {date}")
            }
        }
    }
}

/// Part of the store's format, so it must not be reworded: [`StoredJudgement::names_owner`] looks for
/// it in reasons that earlier versions wrote.
const OWNER_CLAUSE: &str = "; but the address is ";

fn describe_owner(operator: &str) -> String {
    format!("{OWNER_CLAUSE}{operator}'s own")
}

fn describe_miss(miss: ListMiss) -> String {
    match miss {
        ListMiss::NoSnapshot(list) => format!("no full copy of the {} list to check", list.name()),
        ListMiss::InForce(snapshot) => format!("not in {snapshot}"),
        ListMiss::OtherTime(snapshot, 0) => {
            format!("not in a list that had expired by the time of the request ({snapshot})")
        }
        ListMiss::OtherTime(snapshot, days) => {
            let unit = if days.abs() == 1 { "day" } else { "days" };
            let side = if days > 0 { "older" } else { "newer" };
            format!(
                "not in a list {} {unit} {side} than the request ({snapshot})",
                days.abs()
            )
        }
    }
}

fn describe_dns(evidence: &DnsEvidence) -> Option<String> {
    let (host, outcome) = match evidence {
        DnsEvidence::NotUsed => return None,
        DnsEvidence::NotAsked => return Some("reverse DNS was not asked".to_owned()),
        DnsEvidence::NoName => return Some("the address has no reverse DNS name".to_owned()),
        DnsEvidence::Failed(why) => return Some(format!("no DNS answer: {}", why.describe())),
        DnsEvidence::Confirmed(host) => (host, "resolves back to the address"),
        DnsEvidence::Foreign(host) => (host, "is not one of this bot's host names"),
        DnsEvidence::Forged(host) if host.forward == ForwardLookup::Elsewhere => {
            (host, "resolves to another address")
        }
        DnsEvidence::Forged(host) => (host, "does not resolve"),
        DnsEvidence::Dangling(host) => {
            (host, "does not resolve, like some of this bot's real hosts")
        }
    };
    Some(format!("reverse DNS gives {}, which {outcome}", host.name))
}
