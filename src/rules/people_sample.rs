//! Clients that are classed as people only for want of evidence, and how many people a log shows.

use std::net::IpAddr;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::bots::Browser;
use crate::model::time::{Day, MINUTE};
use crate::model::{ClientClass, Result, Sender};
use crate::scan::{ReplayedHit, ScanResult};
use crate::util::intern::Memo;
use crate::util::words::{count, duration};
use crate::verify::{HiddenCause, Proxies};

/// Among fewer addresses, a browser that one visitor in 300 uses is easily missing.
const ENOUGH_ADDRESSES: usize = 1000;
const ENOUGH_MINUTES: u32 = 24 * 60;

/// An address, and the hash of a user agent.
type ClientKey = (Option<IpAddr>, u64);

/// The people on whom a signature is tested.
#[derive(Default)]
pub(super) struct PeopleSample {
    /// Whether each client with an outdated browser showed a sign of life.
    outdated: HashMap<ClientKey, bool>,
    /// At most [`ENOUGH_ADDRESSES`].
    addresses: HashSet<Option<IpAddr>>,
}

fn client_key(replayed: &ReplayedHit<'_>) -> ClientKey {
    (replayed.client, xxh3_64(&replayed.request.agent))
}

fn is_person(replayed: &ReplayedHit<'_>) -> bool {
    matches!(replayed.hit.sender, Sender::Visitor(_) | Sender::Person)
}

/// Whether the address stands for clients that the log does not name. A server sees the address
/// that a log masks.
pub(super) fn is_relay(address: Option<IpAddr>, proxies: &Proxies) -> bool {
    address.is_none_or(|it| (proxies.hides(it)).is_some_and(|why| why != HiddenCause::Masked))
}

fn shows_life(replayed: &ReplayedHit<'_>, proxies: &Proxies) -> bool {
    let (url, request) = (replayed.url, replayed.request);
    // A relayed client is never classed, so it passes for a person even with a forged referrer.
    let followed_link = !request.referrer.is_empty() && !is_relay(replayed.client, proxies);
    let tags = url.link_tags();
    followed_link || url.is_asset() || tags.is_paid_click || tags.is_campaign
}

impl PeopleSample {
    /// Reads the log again.
    pub fn read(scanned: &ScanResult, proxies: &Proxies) -> Result<Self> {
        let (mut sample, mut browsers) = (Self::default(), Memo::<Browser>::default());
        let last_day = Day::utc(scanned.crawl.span.last);
        scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
            if !is_person(replayed) {
                return Ok(());
            }
            if sample.addresses.len() < ENOUGH_ADDRESSES {
                sample.addresses.insert(replayed.client);
            }
            let agent = &*replayed.request.agent;
            let browser = browsers.get_or(agent, || Browser::of(agent));
            if browser.is_abandoned_on(last_day) {
                let is_alive = sample.outdated.entry(client_key(replayed)).or_default();
                *is_alive |= shows_life(replayed, proxies);
            }
            Ok(())
        })?;
        Ok(sample)
    }

    /// Whether the sender is classed as a person, but has an outdated browser and shows no sign of
    /// life anywhere in the log.
    pub fn is_unproven_person(&self, replayed: &ReplayedHit<'_>) -> bool {
        is_person(replayed) && self.outdated.get(&client_key(replayed)) == Some(&false)
    }

    /// Says how much a signature's replay rests on, and warns if that is little.
    pub fn note(&self, scanned: &ScanResult) -> String {
        let by_minute = &scanned.crawl.clients.by_minute;
        let people = by_minute
            .values()
            .map(|it| it[ClientClass::Person as usize]);
        let ends = by_minute.keys().next().zip(by_minute.keys().next_back());
        let minutes = ends.map_or(0, |(first, last)| last - first + 1);
        let basis = format!(
            "rests on {} from people, in {} of log",
            count(people.sum(), "request"),
            duration(f64::from(minutes) * f64::from(MINUTE))
        );
        let lack = match self.addresses.len() {
            _ if minutes < ENOUGH_MINUTES => "That is under a day".into(),
            ENOUGH_ADDRESSES.. => return format!("The replay {basis}."),
            few => format!("They came from only {}", count(few as u64, "address")),
        };
        format!(
            "Warning: the replay {basis}. {lack}, so the rule may hit people whom it did not see. Replay it on a longer log."
        )
    }
}
