//! Gathers the evidence on a batch of claims: lists first, then DNS.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use chrono::{DateTime, NaiveDate, Utc};
use foldhash::HashMap;

use super::dns::{CONCURRENT_LOOKUPS, DnsLookups, DnsUpstream};
use super::dns_evidence::DnsEvidence;
use super::lists::IpLists;
use super::methods::{ListId, METHOD_CATALOGUE};
use super::reason::{
    ClaimEvidence, ConfirmOnlyCause, DNS_RELEVANT_DAYS, DnsWeight, UnlistedChecks,
};
use super::{
    Claim, HiddenCause, JudgedClaims, Judgement, MethodId, Proxies, TrustedProxy, VerifyError,
    VerifySettings, notes,
};
use crate::net::{CacheFolder, LONGEST_WAIT, QUERY_TIMEOUT};

const DEFAULT_BUDGET: Duration = Duration::from_secs(6);

/// Judges claims by IP lists and reverse DNS, within one time budget for the run.
pub(crate) struct Verifier {
    trusted_proxies: Vec<TrustedProxy>,
    proxies: Proxies,
    lists: IpLists,
    dns: DnsLookups,
    today: NaiveDate,
    /// The time left for downloads and DNS. Only waiting counts, so a long scan does not use it up.
    budget: Duration,
    /// Whether the run goes on, so that a slow download may still serve later claims.
    expects_more_claims: bool,
}

/// A claim that could be checked, but that no list confirms.
struct UnlistedClaim {
    method: MethodId,
    address: IpAddr,
    time: DateTime<Utc>,
    hits: u64,
}

impl Verifier {
    /// Lists older than a day are refreshed in the background. It waits only for a CDN's first
    /// list, without which a scan would not look for the clients behind that CDN's edges.
    pub fn start(settings: &VerifySettings) -> Result<Self, VerifyError> {
        Self::start_at(settings, DnsUpstream::of(settings), Utc::now())
    }

    pub(super) fn start_at(
        settings: &VerifySettings,
        upstream: Option<DnsUpstream>,
        now: DateTime<Utc>,
    ) -> Result<Self, VerifyError> {
        let budget = settings.budget.unwrap_or(DEFAULT_BUDGET).min(LONGEST_WAIT);
        let lists = IpLists::open(settings, now, budget)?;
        let mut verifier = Self {
            trusted_proxies: settings.trusted_proxies.clone(),
            proxies: Proxies::new(&settings.trusted_proxies, |cdn| lists.edges(cdn)),
            lists,
            dns: DnsLookups::new(upstream, CacheFolder::new(settings.cache_dir.clone()), now),
            today: now.date_naive(),
            budget,
            expects_more_claims: false,
        };
        verifier.wait_for_lists(
            &verifier.lists.missing_cdn_lists(),
            verifier.time_for_lists(),
        );
        Ok(verifier)
    }

    pub fn proxies(&self) -> &Proxies {
        &self.proxies
    }

    /// Sets the time left for waiting anew, for a run that judges claims as they come.
    pub fn renew_budget(&mut self, budget: Duration) {
        (self.budget, self.expects_more_claims) = (budget, true);
    }

    pub fn judge(&mut self, claims: &[Claim]) -> JudgedClaims {
        self.judge_with_extra_time(claims, Duration::ZERO)
    }

    /// Like [`Self::judge`], but gives DNS the time to ask about every address, even if each look-up
    /// times out. Downloads get no more time.
    pub fn judge_every_address(&mut self, claims: &[Claim]) -> JudgedClaims {
        self.judge_with_extra_time(claims, QUERY_TIMEOUT / CONCURRENT_LOOKUPS as u32)
    }

    fn judge_with_extra_time(&mut self, claims: &[Claim], per_lookup: Duration) -> JudgedClaims {
        let mut unlisted = self.unlisted(claims);
        let wanted = self.request_lists(&unlisted);
        if self.wait_for_lists(&wanted, self.time_for_lists()) {
            unlisted = self.unlisted(claims);
        }
        let addresses = busiest_first(unlisted);
        let extra = per_lookup.saturating_mul(addresses.len().try_into().unwrap_or(u32::MAX));
        self.spend(|this| this.dns.resolve(addresses, this.budget + extra));
        // Slow downloads have gone on meanwhile, and get whatever time DNS has left.
        self.wait_for_lists(&wanted, self.budget);
        if !self.expects_more_claims {
            self.lists.give_up(&wanted);
        }

        let judgements: Vec<_> = claims
            .iter()
            .map(|claim| Judgement::from(self.evidence(claim)))
            .collect();
        let notes = notes::write(claims, &judgements, &self.lists.failures);
        JudgedClaims { judgements, notes }
    }

    /// Whether `operator` used the address on `day` for a crawler of its own. Machines that it rents
    /// out do not count. It goes by the lists and DNS answers at hand, and asks for no more.
    pub fn belongs_to(&mut self, operator: &str, address: IpAddr, day: NaiveDate) -> bool {
        MethodId::of_operator(operator).is_some_and(|it| self.is_operators(it, address, day))
    }

    /// Like [`Self::belongs_to`], for any operator.
    pub fn belongs_to_any(&mut self, address: IpAddr, day: NaiveDate) -> bool {
        let mut operators = MethodId::all().filter(|method| method.siblings()[0] == *method);
        operators.any(|method| self.is_operators(method, address, day))
    }

    fn is_operators(&mut self, method: MethodId, address: IpAddr, day: NaiveDate) -> bool {
        let rented = &METHOD_CATALOGUE.rented_hosts;
        let has_own_name = |sibling: &MethodId| match self.dns.evidence(sibling.get(), address) {
            DnsEvidence::Confirmed(host) => !rented.iter().any(|it| it.matches(&host.name)),
            _ => false,
        };
        method.siblings().iter().any(has_own_name) || self.lists.is_operators(method, address, day)
    }

    /// Returns the lists that could still clear these claims, and starts the downloads of those
    /// whose copies are older than the requests.
    fn request_lists(&mut self, unlisted: &[UnlistedClaim]) -> BTreeSet<ListId> {
        let mut latest = HashMap::<MethodId, DateTime<Utc>>::default();
        for claim in unlisted {
            let time = latest.entry(claim.method).or_insert(claim.time);
            *time = claim.time.max(*time);
        }
        let mut wanted = self.lists.missing_cdn_lists();
        wanted.extend(self.lists.named_downloads());
        if !unlisted.is_empty() {
            wanted.extend(ListId::all().filter(|list| list.get().cdn.is_some()));
        }
        for (method, time) in latest {
            wanted.extend(method.operator_lists());
            if method.refuting_lists().next().is_some() {
                (method.operator_lists()).for_each(|list| self.lists.refresh_for(list, time));
            }
        }
        wanted
    }

    /// A stalled download must leave time for DNS.
    fn time_for_lists(&self) -> Duration {
        self.budget / if self.dns.has_upstream() { 2 } else { 1 }
    }

    /// Returns whether any arrived.
    fn wait_for_lists(&mut self, wanted: &BTreeSet<ListId>, timeout: Duration) -> bool {
        let arrived = self.spend(|this| this.lists.wait_for(wanted, timeout));
        if arrived {
            self.proxies = Proxies::new(&self.trusted_proxies, |cdn| self.lists.edges(cdn));
        }
        arrived
    }

    /// Runs `wait`, and takes its duration off the budget.
    fn spend<T>(&mut self, wait: impl FnOnce(&mut Self) -> T) -> T {
        let started = Instant::now();
        let result = wait(self);
        self.budget = self.budget.saturating_sub(started.elapsed());
        result
    }

    fn unlisted(&mut self, claims: &[Claim]) -> Vec<UnlistedClaim> {
        let unlisted = claims
            .iter()
            .filter_map(|claim| self.check_without_dns(claim).ok());
        unlisted.collect()
    }

    /// Returns `Err` with the evidence if the claim is settled without DNS.
    fn check_without_dns(&mut self, claim: &Claim) -> Result<UnlistedClaim, ClaimEvidence> {
        let method = claim.method.ok_or(ClaimEvidence::NoMethod)?;
        // A known edge or private address is a more exact cause than "probable proxy".
        let known = claim.address.and_then(|it| self.proxies.hides(it));
        let hidden = known.or(claim.hidden);
        // An operator's own list outweighs a guess from the traffic.
        if let Some(hidden) = hidden.filter(|it| *it != HiddenCause::ProbableProxy) {
            return Err(ClaimEvidence::Hidden(hidden));
        }
        let address = claim
            .address
            .ok_or(ClaimEvidence::Hidden(HiddenCause::NoAddress))?;
        match self.lists.confirm(method, address, claim.day()) {
            Some(snapshot) => Err(ClaimEvidence::Listed(snapshot)),
            None if hidden.is_some() => Err(ClaimEvidence::Hidden(HiddenCause::ProbableProxy)),
            None if self.lists.may_be_masked(method, address) => {
                Err(ClaimEvidence::Hidden(HiddenCause::Masked))
            }
            None => Ok(UnlistedClaim {
                method,
                address: address.to_canonical(),
                time: claim.time,
                hits: claim.hits,
            }),
        }
    }

    /// A name of another of the operator's crawlers is no denial until its forward look-up is in.
    fn dns_evidence(&self, method: MethodId, address: IpAddr) -> DnsEvidence {
        let of = |method: &MethodId| self.dns.evidence(method.get(), address);
        let own = of(&method);
        let mut siblings = method.siblings().iter().filter(|_| own.denies()).map(of);
        let failed = siblings.find(|it| matches!(it, DnsEvidence::Failed(_)));
        failed.unwrap_or(own)
    }

    fn evidence(&mut self, claim: &Claim) -> ClaimEvidence {
        let UnlistedClaim {
            method, address, ..
        } = match self.check_without_dns(claim) {
            Ok(unlisted) => unlisted,
            Err(settled) => return settled,
        };
        let dns_weight = if !method.get().dns_refutes() {
            DnsWeight::Unofficial
        } else if (self.today - claim.day()).num_days() < DNS_RELEVANT_DAYS {
            DnsWeight::Conclusive
        } else {
            DnsWeight::OtherTime
        };
        let confirm_only = if claim.any_address {
            Some(ConfirmOnlyCause::AnyAddress)
        } else {
            (!method.can_refute()).then_some(ConfirmOnlyCause::Unofficial)
        };
        ClaimEvidence::Unlisted(UnlistedChecks {
            list: self.lists.miss(method, claim.time),
            dns: self.dns_evidence(method, address),
            dns_weight,
            confirm_only,
            failed_list: self.lists.failed_sibling(method, claim.time),
            owned_by: (self.is_operators(method, address, claim.day())).then_some(method),
        })
    }
}

/// Returns the addresses that need a DNS look-up, those with the most hits first.
fn busiest_first(unlisted: Vec<UnlistedClaim>) -> Vec<IpAddr> {
    let mut hits = HashMap::<IpAddr, u64>::default();
    for claim in unlisted {
        // The name of another of the operator's crawlers would clear the address too.
        let mut methods = claim.method.siblings().iter();
        if methods.any(|method| method.get().uses_dns_for(claim.address)) {
            let total = hits.entry(claim.address).or_default();
            *total = total.saturating_add(claim.hits);
        }
    }
    let mut addresses = Vec::from_iter(hits);
    addresses.sort_unstable_by_key(|&(address, hits)| (Reverse(hits), address));
    addresses.into_iter().map(|(address, _)| address).collect()
}
