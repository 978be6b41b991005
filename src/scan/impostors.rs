//! An impostor is one under every name that it uses that day.

use std::net::IpAddr;

use foldhash::{HashMap, HashSet};

use super::claim::{ClaimActivity, ClaimKey, ClaimedOperators, VerdictSource};
use crate::bots::Bot;
use crate::model::time::Day;
use crate::model::{Purpose, Verdict};
use crate::verify::{HiddenCause, Judgement, StoredJudgement, Verifier};

const SPOOFED_ELSEWHERE: &str = "another claim shows this address to be an impostor that day";
const PROBED: &str = "this address probed for holes as several operators' bots that day";

/// What one address did on one day, under the names that nothing confirms.
#[derive(Default)]
struct ImpostorEvidence {
    is_spoofed: bool,
    probes: bool,
    operators: ClaimedOperators,
    /// Whether we would know it if the address were a proxy's. A store says so only of bots that
    /// have a method.
    is_known_direct: bool,
}

/// Calls spoofed the other claims of each address that is spoofed as one crawler, or that probes as
/// several operators' bots. `activity` and `hidden` have an entry for each claim.
pub(super) fn extend_to_other_names(
    claims: &mut [(ClaimKey, Option<Judgement>)],
    activity: &[ClaimActivity],
    hidden: &[Option<HiddenCause>],
    bots: &[Bot],
    verifier: &mut Verifier,
) {
    let bot_of = |key: &ClaimKey| &bots[usize::from(key.bot.0)];
    // Only the addresses that have something to lose are looked at, since there may be millions.
    let open = claims.iter().filter(|(key, judgement)| {
        judgement.as_ref().is_some_and(is_open) && !bot_of(key).is_run_by_anyone()
    });
    let open = open.filter_map(|(key, _)| Some((key.address_day()?, ImpostorEvidence::default())));
    let mut days: HashMap<(IpAddr, Day), ImpostorEvidence> = open.collect();
    let mut hidden_days = HashSet::default();

    for (((key, judgement), activity), hidden) in claims.iter().zip(activity).zip(hidden) {
        let Some((judgement, place)) = judgement.as_ref().zip(key.address_day()) else {
            continue;
        };
        let Some(day) = days.get_mut(&place) else {
            continue;
        };
        if hidden.or(judgement.reason.hidden()).is_some() {
            hidden_days.insert(place);
        } else if judgement.verdict != Verdict::Verified {
            let bot = bot_of(key);
            day.is_spoofed |= judgement.verdict == Verdict::Spoofed;
            // A scanner or monitor that gives its own name is not posing, whatever it asks for.
            if !bot.is_run_by_anyone()
                && !matches!(bot.purpose, Purpose::Scanner | Purpose::Monitor)
            {
                day.probes |= activity.probes;
                day.operators.add(key.bot, bots);
            }
            day.is_known_direct |= match key.verdict_source {
                VerdictSource::Fresh => true,
                VerdictSource::Earlier(_) => bot.method.is_some(),
                VerdictSource::Renamed => false,
            };
        }
    }

    let [spoofed_elsewhere, probed] = [SPOOFED_ELSEWHERE, PROBED].map(|reason| {
        Judgement::from(StoredJudgement {
            verdict: Verdict::Spoofed,
            hidden: None,
            reason: reason.into(),
        })
    });
    for (key, judgement) in claims {
        let open = judgement.as_mut().filter(|judgement| is_open(judgement));
        let Some((judgement, place @ (address, date))) = open.zip(key.address_day()) else {
            continue;
        };
        let accusation = match days.get(&place) {
            Some(day) if day.is_spoofed => &spoofed_elsewhere,
            Some(day) if day.probes_as_several_operators() => &probed,
            _ => continue,
        };
        let bot = bot_of(key);
        let is_exempt = bot.is_run_by_anyone()
            || hidden_days.contains(&place)
            || verifier.proxies().hides(address).is_some()
            || judgement.is_stored_as_own(&bot.operator)
            || verifier.belongs_to(&bot.operator, address, date.date());
        if !is_exempt {
            judgement.clone_from(accusation);
        }
    }
}

impl ImpostorEvidence {
    fn probes_as_several_operators(&self) -> bool {
        self.probes && self.operators == ClaimedOperators::Several && self.is_known_direct
    }
}

/// Whether nothing has settled the claim either way.
fn is_open(judgement: &Judgement) -> bool {
    !matches!(judgement.verdict, Verdict::Verified | Verdict::Spoofed)
}
