//! Checks stored claims again.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::append::set_judgement;
use crate::bots::{Bot, BotCatalogue, BotIdentity};
use crate::history::store::{PartBuilder, Store, StoreCache, StoreTable, StoredHit, TextColumn};
use crate::model::time::{Day, Timestamp};
use crate::model::{Result, Verdict, parse_address};
use crate::scan::{self, ScanResult};
use crate::util::intern::Memo;
use crate::util::threads::map_bounded;
use crate::verify::{Claim, HiddenCause, Judgement, MethodId, Proxies, StoredJudgement, Verifier};

const MAX_UNCHECKED: usize = 20_000;

/// A claim as a store holds it. A bot that has no method of verification has one only if it was
/// called spoofed for what its address did under other names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct StoredClaim {
    day: NaiveDate,
    bot: String,
    address: Option<IpAddr>,
    any_address: bool,
}

/// Claims, each with the time of its last request. That is `None` in caches that did not record it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<TimedClaim>", into = "Vec<TimedClaim>")]
struct TimedClaims(BTreeMap<StoredClaim, Option<Timestamp>>);

#[derive(Serialize, Deserialize)]
struct TimedClaim {
    #[serde(flatten)]
    claim: StoredClaim,
    last: Option<Timestamp>,
}

impl From<Vec<TimedClaim>> for TimedClaims {
    fn from(claims: Vec<TimedClaim>) -> Self {
        Self(claims.into_iter().map(|it| (it.claim, it.last)).collect())
    }
}

impl From<TimedClaims> for Vec<TimedClaim> {
    fn from(claims: TimedClaims) -> Self {
        let timed = |(claim, last)| TimedClaim { claim, last };
        claims.0.into_iter().map(timed).collect()
    }
}

impl TimedClaims {
    fn add(&mut self, claim: StoredClaim, time: Option<Timestamp>) {
        let last = self.0.entry(claim).or_insert(time);
        *last = last.zip(time).map(|(last, time)| last.max(time));
    }
}

/// Today's judgement of a stored claim.
struct NewJudgement {
    judgement: StoredJudgement,
    /// Whether it shows that an earlier accusation was wrong.
    clears: bool,
}

type ClaimJudgements = BTreeMap<StoredClaim, NewJudgement>;

/// The newest claims that are unchecked, so that trying them again needs no pass over the parts.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct UncheckedClaims(TimedClaims);

impl UncheckedClaims {
    pub fn load(store: &Store) -> Self {
        store.load_cache(StoreCache::Unchecked)
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.save_cache(StoreCache::Unchecked, self)
    }

    pub fn add_unchecked(&mut self, scanned: &ScanResult) {
        for ((key, judgement), span) in scanned.claims.judged.iter().zip(&scanned.claims.spans) {
            if judgement
                .as_ref()
                .is_some_and(|it| it.verdict == Verdict::Unchecked)
            {
                let claim = StoredClaim {
                    day: key.day.date(),
                    bot: scanned.crawl.bot(key.bot).name.clone(),
                    address: key.address,
                    any_address: key.any_address,
                };
                self.add(claim, Some(span.last));
            }
        }
    }

    fn add(&mut self, claim: StoredClaim, last: Option<Timestamp>) {
        self.0.add(claim, last);
        if self.0.0.len() > MAX_UNCHECKED {
            self.0.0.pop_first();
        }
    }

    /// Returns the number of requests that got a verdict.
    pub fn retry(
        &mut self,
        store: &Store,
        catalogue: &BotCatalogue,
        verifier: &mut Verifier,
    ) -> Result<u64> {
        let mut judgements = judge(&self.0, |_| None, catalogue, verifier);
        judgements.retain(|_, new| new.judgement.verdict != Verdict::Unchecked);
        let updater = VerdictUpdater {
            catalogue,
            proxies: None,
        };
        let revised = updater.rewrite(store, &judgements)?;
        self.0.0.retain(|claim, _| !judgements.contains_key(claim));
        Ok(revised)
    }
}

/// Checks every stored claim with today's proxies and evidence, and returns the number of requests
/// whose verdict or client changed.
pub(crate) fn reverify(
    store: &Store,
    catalogue: &BotCatalogue,
    verifier: &mut Verifier,
) -> Result<u64> {
    let proxies = verifier.proxies().clone();
    let updater = VerdictUpdater {
        catalogue,
        proxies: Some(&proxies),
    };
    let (mut claims, mut behind_proxy) = (TimedClaims::default(), BTreeSet::new());
    for day in store.days()? {
        for part in store.parts(StoreTable::Hits, day)? {
            let mut agents = Memo::default();
            part.read()?.for_each(|row| {
                if let Some(claim) = updater.claim(row, &mut agents) {
                    behind_proxy.extend(claim.address.filter(|it| Some(*it) != address(row)));
                    claims.add(claim, Some(row.hit.time));
                }
                Ok(())
            })?;
        }
    }
    let is_masked = scan::masked(behind_proxy.iter().copied());
    let hidden = |address| is_masked(address).then_some(HiddenCause::Masked);
    let mut judgements = judge(&claims, hidden, catalogue, verifier);
    mark_second_proxy(&mut judgements, &behind_proxy);

    let mut unchecked_claims = UncheckedClaims::load(store);
    for (claim, new) in &judgements {
        if new.judgement.verdict == Verdict::Unchecked {
            unchecked_claims.add(claim.clone(), claims.0[claim]);
        }
    }
    unchecked_claims.save(store)?;
    updater.rewrite(store, &judgements)
}

/// If no address behind a newly trusted proxy is verified, one that carries several bots is
/// probably a proxy too. The people whose requests would show that are not in the store.
fn mark_second_proxy(judgements: &mut ClaimJudgements, behind_proxy: &BTreeSet<IpAddr>) {
    let mut bots = BTreeMap::<IpAddr, BTreeSet<String>>::new();
    for (claim, new) in &*judgements {
        if let Some(address) = claim.address.filter(|it| behind_proxy.contains(it)) {
            if new.judgement.verdict == Verdict::Verified {
                return;
            }
            bots.entry(address).or_default().insert(claim.bot.clone());
        }
    }
    for (claim, new) in judgements {
        let carried = claim.address.and_then(|address| bots.get(&address));
        if new.judgement.hidden.is_none() && carried.is_some_and(|bots| bots.len() > 1) {
            new.judgement = StoredJudgement::hidden_by(HiddenCause::ProbableProxy);
            new.clears = true;
        }
    }
}

fn judge(
    claims: &TimedClaims,
    hidden: impl Fn(IpAddr) -> Option<HiddenCause>,
    catalogue: &BotCatalogue,
    verifier: &mut Verifier,
) -> ClaimJudgements {
    let to_claim = |(claim, last): (&StoredClaim, &Option<Timestamp>)| Claim {
        method: listed_bot(catalogue, &claim.bot).and_then(MethodId::of),
        address: claim.address,
        hidden: claim.address.and_then(&hidden),
        any_address: claim.any_address,
        time: last.map_or_else(|| Claim::latest_on(claim.day), Timestamp::utc),
        hits: 1,
    };
    let judged = verifier.judge(&Vec::from_iter(claims.0.iter().map(to_claim)));
    let new_judgement = |(claim, judgement): (&StoredClaim, &Judgement)| {
        let operator = listed_bot(catalogue, &claim.bot).map_or("", |bot| &bot.operator);
        let is_innocent = |address| {
            verifier.proxies().hides(address).is_some()
                || verifier.belongs_to(operator, address, claim.day)
        };
        let judgement = StoredJudgement::from(judgement);
        let clears = judgement.verdict == Verdict::Verified
            || judgement.hidden.is_some()
            || claim.address.is_some_and(is_innocent);
        (claim.clone(), NewJudgement { judgement, clears })
    };
    let judgements = claims.0.keys().zip(&judged.judgements);
    judgements.map(new_judgement).collect()
}

fn listed_bot<'c>(catalogue: &'c BotCatalogue, name: &str) -> Option<&'c Bot> {
    Some(&catalogue.bots()[catalogue.find(name)?])
}

fn address(row: &StoredHit<'_>) -> Option<IpAddr> {
    parse_address(row[TextColumn::Address].as_bytes())
}

/// Puts new judgements into stored rows.
struct VerdictUpdater<'a> {
    catalogue: &'a BotCatalogue,
    /// Given for `--reverify`. Clients are then looked for behind these proxies, and spoofed or
    /// suspect verdicts may be cleared.
    proxies: Option<&'a Proxies>,
}

impl VerdictUpdater<'_> {
    /// `agents` remembers `any_address` for each bot and user agent.
    fn claim(&self, row: &StoredHit<'_>, agents: &mut Memo<Option<bool>>) -> Option<StoredClaim> {
        let (bot, agent) = (row[TextColumn::Bot], row[TextColumn::Agent]);
        let is_spoofed = row[TextColumn::Verdict] == Verdict::Spoofed.key();
        let any_address = agents.get_or((bot, agent, is_spoofed), || {
            if !is_spoofed {
                MethodId::of(listed_bot(self.catalogue, bot)?)?;
            }
            let identity = self.catalogue.identify(agent.as_bytes());
            Some(matches!(
                identity,
                Some(BotIdentity::Listed {
                    any_address: true,
                    ..
                })
            ))
        })?;
        Some(StoredClaim {
            day: Day::utc(row.hit.time).date(),
            bot: bot.into(),
            address: self.client(row),
            any_address,
        })
    }

    /// Returns the client's address, looking further only if the stored one is now a trusted proxy.
    /// Trust is never withdrawn, or a proxy that is no longer named would be accused of all that it
    /// forwarded.
    fn client(&self, row: &StoredHit<'_>) -> Option<IpAddr> {
        let stored = address(row);
        match self.proxies.zip(stored) {
            Some((proxies, client)) if proxies.hides(client).is_some() => {
                let [peer, chain] =
                    [TextColumn::Peer, TextColumn::Forwarded].map(|it| row[it].as_bytes());
                let found = proxies.client_of(peer, chain);
                if found == parse_address(peer) {
                    stored
                } else {
                    found
                }
            }
            _ => stored,
        }
    }

    /// Whether `new` replaces the stored verdict. One from the time of the request gives way only to
    /// better evidence.
    fn replaces(&self, row: &StoredHit<'_>, new: &NewJudgement) -> bool {
        let (old, verdict) = (row[TextColumn::Verdict], new.judgement.verdict);
        // The list that showed this may no longer be at hand.
        let is_own = StoredJudgement::names_owner(row[TextColumn::Reason]);
        let is_open = old == Verdict::Unchecked.key()
            || (old == Verdict::Suspect.key() && verdict == Verdict::Spoofed && !is_own);
        let clears = self.proxies.is_some()
            && (old == Verdict::Spoofed.key() || old == Verdict::Suspect.key())
            && new.clears;
        old != verdict.key() && (is_open || clears)
    }

    /// Rewrites the parts whose rows change, and returns the number of those rows.
    fn rewrite(&self, store: &Store, judgements: &ClaimJudgements) -> Result<u64> {
        let mut parts = Vec::new();
        for day in BTreeSet::from_iter(judgements.keys().map(|claim| claim.day)) {
            parts.extend(store.parts(StoreTable::Hits, Day::of(day))?);
        }
        let revised = map_bounded(&parts, rayon::current_num_threads(), |_, part| {
            let (mut rows, mut revised) = (PartBuilder::new(StoreTable::Hits), 0);
            let mut agents = Memo::default();
            part.read()?.for_each(|stored| {
                let mut client = String::new();
                let mut row = stored.clone();
                if let Some(claim) = self.claim(stored, &mut agents)
                    && let Some(new) = judgements.get(&claim)
                    && (claim.address != address(stored) || self.replaces(stored, new))
                {
                    client.extend(claim.address.map(|address| address.to_string()));
                    row[TextColumn::Address] = &client;
                    set_judgement(&mut row, &new.judgement);
                    revised += 1;
                }
                rows.push(&row);
                Ok(())
            })?;
            if revised > 0 {
                store.write_part(part, rows.finish()?)?;
            }
            Ok::<_, crate::model::Error>(revised)
        })?;
        Ok(revised.into_iter().sum())
    }
}
