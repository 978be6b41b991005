//! Has a scan's claims verified, and works out how far each can be trusted.

use foldhash::{HashMap, HashSet};

use super::claim::{ClaimActivity, ClaimKey, VerdictSource};
use super::counter::RequestTotals;
use super::scanner::ScanContext;
use super::{addresses, impostors};
use crate::bots::Bot;
use crate::model::{BotId, BotSender, ClaimId, HostId, Result, Trust, Verdict};
use crate::verify::{Claim, HiddenCause, Judgement, MethodId, Verifier};

pub(super) struct ClaimVerdicts {
    pub claims: Vec<(ClaimKey, Option<Judgement>)>,
    pub senders: Vec<Option<BotSender>>,
    pub host_hits: HashMap<(BotId, HostId), u64>,
    pub notes: Vec<String>,
}

/// `keys` are all the scan's claims, by [`ClaimId`]. Those without counted hits get no judgement.
pub(super) fn judge(
    verifier: &mut Verifier,
    context: &ScanContext,
    keys: Vec<ClaimKey>,
    bots: &[Bot],
    totals: &RequestTotals,
) -> Result<ClaimVerdicts> {
    let mut hits = vec![0; keys.len()];
    for bucket in &totals.buckets {
        hits[bucket.key.claim.0 as usize] += bucket.hits;
    }
    let hidden = addresses::hidden_causes(&context.addresses, &keys, bots)?;
    let is_needed = needed(&keys, &hits);
    let asked = unjudged_claims(&keys, &is_needed, &hits, &hidden, &totals.activity, bots);
    let checked = verifier.judge(&asked);
    drop(asked);

    let mut judgements = checked.judgements.into_iter();
    let earlier = context.ids.earlier_judgements().into_iter();
    let earlier = Vec::from_iter(earlier.map(Judgement::from));
    let judged = |(key, is_needed): (ClaimKey, bool)| {
        let judgement = match key.verdict_source {
            _ if !is_needed => None,
            VerdictSource::Fresh => judgements.next(),
            VerdictSource::Renamed => judgements.next().map(at_most_suspect),
            VerdictSource::Earlier(number) => {
                let operator = &bots[usize::from(key.bot.0)].operator;
                Some(sparing_own(
                    &earlier[number as usize],
                    &key,
                    operator,
                    verifier,
                ))
            }
        };
        (key, judgement)
    };
    let mut claims: Vec<_> = keys.into_iter().zip(is_needed).map(judged).collect();
    impostors::extend_to_other_names(&mut claims, &totals.activity, &hidden, bots, verifier);
    for ((_, judgement), hits) in claims.iter_mut().zip(hits) {
        judgement.take_if(|_| hits == 0);
    }

    let senders = senders(&claims);
    let mut host_hits = HashMap::default();
    for bucket in &totals.buckets {
        if let Some(sender) = senders[bucket.key.claim.0 as usize]
            && sender.trust != Trust::Spoofed
        {
            *host_hits.entry((sender.bot, bucket.key.host)).or_default() += bucket.hits;
        }
    }
    Ok(ClaimVerdicts {
        claims,
        senders,
        host_hits,
        notes: checked.notes,
    })
}

/// Returns for each claim whether it must be judged: it has counted hits, or its address has on
/// that day. A filter must not hide that an address is an impostor under another name.
fn needed(keys: &[ClaimKey], hits: &[u64]) -> Vec<bool> {
    let places = |is_counted: bool| {
        let claims = keys.iter().zip(hits);
        let claims = claims.filter(move |(_, hits)| (**hits > 0) == is_counted);
        claims.filter_map(|(key, _)| key.address_day())
    };
    let filtered: HashSet<_> = places(false).collect();
    let shared: HashSet<_> = places(true).filter(|it| filtered.contains(it)).collect();
    let is_shared = |key: &ClaimKey| key.address_day().is_some_and(|it| shared.contains(&it));
    let claims = keys.iter().zip(hits);
    claims
        .map(|(key, hits)| *hits > 0 || is_shared(key))
        .collect()
}

/// Returns the needed claims that have no earlier judgement, in order.
fn unjudged_claims(
    keys: &[ClaimKey],
    is_needed: &[bool],
    hits: &[u64],
    hidden: &[Option<HiddenCause>],
    activity: &[ClaimActivity],
    bots: &[Bot],
) -> Vec<Claim> {
    let methods: Vec<_> = bots.iter().map(MethodId::of).collect();
    let unjudged = (0..keys.len()).filter(|&index| {
        is_needed[index] && !matches!(keys[index].verdict_source, VerdictSource::Earlier(_))
    });
    // Where a day is spread over files, its last request still speaks for all of them.
    let mut last = HashMap::default();
    if keys.iter().any(|key| key.file != keys[0].file) {
        for index in unjudged.clone() {
            let (key, time) = (&keys[index], activity[index].span.last);
            let latest = last.entry((key.bot, key.address_day())).or_insert(time);
            *latest = time.max(*latest);
        }
    }
    let claim = |index: usize| {
        let key = &keys[index];
        let time = last.get(&(key.bot, key.address_day()));
        Claim {
            method: methods[usize::from(key.bot.0)],
            address: key.address,
            hidden: hidden[index],
            any_address: key.any_address,
            time: time.unwrap_or(&activity[index].span.last).utc(),
            hits: hits[index],
        }
    };
    unjudged.map(claim).collect()
}

/// Returns a stored judgement, unless it accuses an address that is known to be the operator's own.
fn sparing_own(
    stored: &Judgement,
    key: &ClaimKey,
    operator: &str,
    verifier: &mut Verifier,
) -> Judgement {
    let accused = key.address.filter(|_| stored.verdict == Verdict::Spoofed);
    if accused.is_some_and(|address| verifier.belongs_to(operator, address, key.day.date())) {
        stored.cleared_as_own(operator)
    } else {
        stored.clone()
    }
}

fn at_most_suspect(mut judgement: Judgement) -> Judgement {
    if judgement.verdict == Verdict::Spoofed {
        judgement.verdict = Verdict::Suspect;
    }
    judgement
}

fn senders(claims: &[(ClaimKey, Option<Judgement>)]) -> Vec<Option<BotSender>> {
    let judged = || {
        claims
            .iter()
            .map(|(key, judgement)| Some((key.bot, judgement.as_ref()?)))
    };
    let confirmed: HashSet<BotId> = judged()
        .flatten()
        .filter(|(_, judgement)| judgement.verdict == Verdict::Verified)
        .map(|(bot, _)| bot)
        .collect();
    let sender = |claim: ClaimId, (bot, judgement): (BotId, &Judgement)| {
        let trust = match judgement.verdict {
            Verdict::Spoofed => Trust::Spoofed,
            Verdict::Verified => Trust::Verified,
            _ if judgement.reason.hidden().is_some() => Trust::Hidden,
            _ if confirmed.contains(&bot) => Trust::Doubted,
            _ => Trust::Unproven,
        };
        BotSender {
            bot,
            claim,
            verdict: judgement.verdict,
            trust,
        }
    };
    (0..)
        .zip(judged())
        .map(|(id, claim)| Some(sender(ClaimId(id), claim?)))
        .collect()
}
