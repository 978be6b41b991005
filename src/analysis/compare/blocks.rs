//! Whether a block works: a client's attempts, and how many were served and refused.

use std::collections::BTreeMap;

use ipnetwork::IpNetwork;

use super::{RateScale, ScannedPeriod};
use crate::analysis::sweep::sweep_pages;
use crate::model::time::Period;
use crate::model::{BotId, Error, Purpose, Result, Status};
use crate::report::compare::{BlockOutcome, BlockedKind};
use crate::scan::ScanResult;
use crate::verify::network_text;

/// A client that nobody named is listed from this many refusals,
const MIN_REFUSALS: u64 = 10;
/// if their share of its attempts has risen by this much.
const MIN_RISE: f64 = 0.25;

/// Whom the user has blocked, in the words of `botlog rules`.
#[derive(Default)]
pub(crate) struct BlockSubjects {
    /// Bots' names, or purposes.
    pub bots: Vec<String>,
    /// Groups' ids, or kinds.
    pub groups: Vec<String>,
    pub addresses: Vec<IpNetwork>,
}

#[derive(Clone, Copy, Default)]
struct Attempts {
    attempts: u64,
    served: u64,
    refused: u64,
}

/// A kind of client, and its name, id or address.
type ClientName = (BlockedKind, String);
/// Each period's attempts, by client.
type AttemptTable = BTreeMap<ClientName, [Attempts; 2]>;

/// The attempts from each of the named networks.
#[derive(Default)]
pub(crate) struct AddressAttempts(AttemptTable);

impl AddressAttempts {
    /// No table holds addresses, so this reads the requests of `survey` again.
    pub fn count(
        survey: &ScanResult,
        networks: &[IpNetwork],
        periods: [Period; 2],
    ) -> Result<Self> {
        let mut counts = vec![[Attempts::default(); 2]; networks.len()];
        if !networks.is_empty() {
            survey.replay_unfiltered(|request| {
                let side = periods
                    .iter()
                    .position(|it| it.contains(request.request.time));
                let is_wanted = request.is_counted && !request.url.is_robots_txt();
                let Some((side, client)) = side.zip(request.client).filter(|_| is_wanted) else {
                    return;
                };
                for (_, both) in networks
                    .iter()
                    .zip(&mut counts)
                    .filter(|it| it.0.contains(client))
                {
                    both[side].add(request.request.status, 1);
                }
            })?;
        }
        let name = |network: &IpNetwork| (BlockedKind::Address, network_text(*network));
        Ok(Self(networks.iter().map(name).zip(counts).collect()))
    }
}

/// 402 asks a crawler to pay, and 451 gives a legal reason.
fn is_refused(status: Status) -> bool {
    status.is_refusal() || matches!(status.0, 402 | 429 | 451)
}

impl Attempts {
    fn add(&mut self, status: Status, requests: u64) {
        self.attempts += requests;
        self.served += requests * u64::from(status.is_success());
        self.refused += requests * u64::from(is_refused(status));
    }
}

pub(super) fn compare(
    periods: &[ScannedPeriod; 2],
    named: &BlockSubjects,
    addresses: &AddressAttempts,
    scale: RateScale,
    notes: &mut Vec<String>,
) -> Result<Vec<BlockOutcome>> {
    let (mut table, bots) = (addresses.0.clone(), named_bots(periods, &named.bots)?);
    for (side, period) in periods.iter().enumerate() {
        for_each_answer(period, &bots, |client, status, requests| {
            table.entry(client).or_default()[side].add(status, requests);
        })?;
    }
    for name in named
        .bots
        .iter()
        .filter(|it| it.parse::<Purpose>().is_err())
    {
        let spelled = bots.iter().filter(|it| it.eq_ignore_ascii_case(name));
        spelled.for_each(|it| _ = table.entry((BlockedKind::Bot, (*it).into())).or_default());
    }
    let is_group = |id: &str, name: &String| id == name || id.split(':').next() == Some(name);
    for name in &named.groups {
        if !table
            .keys()
            .any(|(kind, id)| *kind == BlockedKind::Group && is_group(id, name))
        {
            notes.push(format!("Neither period has a group called {name}."));
        }
    }
    table.retain(|(kind, name), attempts| {
        has_begun_to_refuse(*attempts)
            || match kind {
                BlockedKind::Bot | BlockedKind::Impostors => bots.contains(&name.as_str()),
                BlockedKind::Group => named.groups.iter().any(|it| is_group(name, it)),
                BlockedKind::Address => true,
            }
    });
    let outcome = |((kind, name), both): (_, [Attempts; 2])| BlockOutcome {
        name,
        kind,
        attempts: scale.rates(both.map(|it| it.attempts)),
        served: scale.rates(both.map(|it| it.served)),
        refused: scale.rates(both.map(|it| it.refused)),
    };
    let mut outcomes = Vec::from_iter(table.into_iter().map(outcome));
    outcomes.sort_by_key(|it| std::cmp::Reverse(it.attempts.before + it.attempts.after));
    Ok(outcomes)
}

fn has_begun_to_refuse([before, after]: [Attempts; 2]) -> bool {
    let share = |it: Attempts| it.refused as f64 / it.attempts.max(1) as f64;
    // A client that is new may have met a rule that is old.
    before.attempts > 0 && after.refused >= MIN_REFUSALS && share(after) >= share(before) + MIN_RISE
}

/// Calls `add` with every client's requests by status. Bots' requests for robots.txt are left out,
/// since a block should still let them read it. So are the probes of bots that are not `named`: a site
/// refuses those to anyone.
fn for_each_answer(
    period: &ScannedPeriod,
    named: &[&str],
    mut add: impl FnMut(ClientName, Status, u64),
) -> Result<()> {
    type Answers = foldhash::HashMap<(BotId, Status), u64>;
    let ScanResult { claims, crawl, .. } = &period.scanned;
    let genuine = sweep_pages(crawl, |hits: &mut Answers, page| {
        let (is_robots_txt, is_probe) = (page.url.is_robots_txt(), page.url.is_probe());
        let counts = |bot| !is_robots_txt && (!is_probe || named.contains(&&*crawl.bot(bot).name));
        for hit in page.hits.iter().filter(|hit| counts(hit.sender.bot)) {
            *hits.entry((hit.sender.bot, hit.status)).or_default() += 1;
        }
    })?;
    let mut spoofed = Answers::default();
    for bucket in &claims.buckets {
        if claims.is_spoofed(bucket.key.claim) {
            let (claim, _) = claims.get(bucket.key.claim);
            *spoofed.entry((claim.bot, bucket.key.status)).or_default() += bucket.hits;
        }
    }
    for (kind, answers) in [
        (BlockedKind::Bot, genuine),
        (BlockedKind::Impostors, spoofed),
    ] {
        for ((bot, status), requests) in answers {
            add((kind, crawl.bot(bot).name.clone()), status, requests);
        }
    }
    for group in period.analysis.report.groups.iter().flatten() {
        for (&status, &requests) in &group.status {
            let client = (BlockedKind::Group, group.id.clone());
            add(client, Status(status), requests);
        }
    }
    Ok(())
}

/// Returns the bots that have one of these names or purposes.
fn named_bots<'a>(periods: &'a [ScannedPeriod; 2], names: &[String]) -> Result<Vec<&'a str>> {
    let known = || {
        periods
            .iter()
            .flat_map(|it| it.scanned.crawl.bots())
            .map(|(_, bot)| bot)
    };
    let mut bots = Vec::new();
    for name in names {
        let purpose = name.parse::<Purpose>().ok();
        let found = known()
            .filter(|bot| Some(bot.purpose) == purpose || bot.name.eq_ignore_ascii_case(name));
        let earlier = bots.len();
        bots.extend(found.map(|bot| bot.name.as_str()));
        if bots.len() == earlier && purpose.is_none() {
            return Err(Error::unknown_bot(
                name,
                known().map(|bot| bot.name.as_str()),
            ));
        }
    }
    Ok(bots)
}
