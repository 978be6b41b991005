//! The requests of the last hour, counted in slots of time.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::analysis::sweep::Merge;
use crate::model::ClientClass;
use crate::model::time::{MINUTE, Timestamp};
use crate::report::live::{LiveStep, ViewSettings};
use crate::report::{RankOrder, Usage};
use crate::scan::live::{LiveRequest, LiveSender};

/// The seconds of a slot, until it is older than [`FINE_SLOTS`]. After that, slots are minutes.
pub(super) const SLOT: u32 = 5;
pub(super) const FINE_SLOTS: u32 = 5 * MINUTE;
/// A slot with more keys than these in all keeps the first so many by each figure.
const KEPT_KEYS: [(RankOrder, usize); 4] = [
    (RankOrder::Requests, 500),
    (RankOrder::Bytes, 100),
    (RankOrder::Time, 100),
    (RankOrder::Errors, 100),
];
/// One page may bring a hundred images with it, which cost a server far less.
pub(super) const ASSETS_PER_PAGE: u64 = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub usage: Usage,
    /// One for an asset, and [`ASSETS_PER_PAGE`] for anything else.
    pub weight: u64,
}

impl Merge for Tally {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.usage.add(other.usage);
        self.weight += other.weight;
    }
}

#[derive(Default)]
pub(super) struct Slot {
    pub usage: Usage,
    pub step: LiveStep,
    pub senders: HashMap<LiveSender, Tally>,
    pub addresses: HashMap<(Option<IpAddr>, LiveSender), Tally>,
    pub urls: HashMap<Arc<str>, Tally>,
    /// Whether its rarest addresses or URLs have been dropped.
    pub is_cut: bool,
}

impl Merge for LiveStep {
    fn merge(&mut self, other: Self) {
        self.classes.declared += other.classes.declared;
        self.classes.automated += other.classes.automated;
        self.classes.person += other.classes.person;
        self.server_errors += other.server_errors;
    }
}

impl Merge for Slot {
    fn merge(&mut self, other: Self) {
        self.usage.add(other.usage);
        self.step.merge(other.step);
        self.senders.merge(other.senders);
        self.addresses.merge(other.addresses);
        self.urls.merge(other.urls);
        self.is_cut |= other.is_cut;
    }
}

/// Returns whether it dropped any.
fn keep_busiest<K: Clone + Eq + Hash>(tallies: &mut HashMap<K, Tally>) -> bool {
    if tallies.len() <= KEPT_KEYS.iter().map(|(_, most)| most).sum() {
        return false;
    }
    let (mut all, mut kept) = (Vec::from_iter(tallies.drain()), HashSet::default());
    for (order, most) in KEPT_KEYS {
        all.select_nth_unstable_by_key(most, |(_, it)| Reverse(it.usage.figure(order)));
        kept.extend(all[..most].iter().map(|(key, _)| key.clone()));
    }
    *tallies = all.into_iter().filter(|it| kept.contains(&it.0)).collect();
    true
}

/// By the time at which each slot starts.
#[derive(Default)]
pub(super) struct Timeline(BTreeMap<u32, Slot>);

impl Timeline {
    /// A request that is not `is_timely` is counted at another time than it was made, so it adds to
    /// no flood.
    #[inline]
    pub fn add(&mut self, request: &LiveRequest<'_>, is_timely: bool) {
        let slot = self.0.entry(request.time.0 / SLOT * SLOT).or_default();
        let tally = Tally {
            usage: Usage {
                requests: 1,
                bytes: request.bytes,
                errors: request.status.is_error().into(),
                micros: request.duration.map(|it| it.0.into()),
            },
            weight: u64::from(is_timely) * if request.is_asset { 1 } else { ASSETS_PER_PAGE },
        };
        slot.usage.add(tally.usage);
        slot.step.server_errors += u64::from(request.status.is_server_error());
        *match request.sender.class() {
            ClientClass::Declared => &mut slot.step.classes.declared,
            ClientClass::Automated => &mut slot.step.classes.automated,
            _ => &mut slot.step.classes.person,
        } += 1;
        let sender = || request.sender.clone();
        slot.senders.entry(sender()).or_default().merge(tally);
        let address = slot.addresses.entry((request.address, sender()));
        address.or_default().merge(tally);
        (slot.urls.entry(request.url.clone()).or_default()).merge(tally);
    }

    /// Joins old slots into minutes, forgets those that no window reaches, and bounds the others.
    pub fn shrink(&mut self, now: Timestamp) {
        let minute_before = |seconds| now.0.saturating_sub(seconds) / MINUTE * MINUTE;
        self.0 = (self.0).split_off(&minute_before(ViewSettings::LONGEST_WINDOW));
        let old = ..minute_before(FINE_SLOTS);
        for (start, slot) in Vec::from_iter(self.0.extract_if(old, |at, _| at % MINUTE > 0)) {
            (self.0.entry(start / MINUTE * MINUTE).or_default()).merge(slot);
        }
        for slot in self.0.values_mut() {
            slot.is_cut |= keep_busiest(&mut slot.addresses) | keep_busiest(&mut slot.urls);
        }
    }

    pub fn between(
        &self,
        start: u32,
        end: Timestamp,
    ) -> impl Iterator<Item = (u32, &Slot)> + Clone {
        let slots = self.0.range(start.min(end.0)..=end.0);
        slots.map(|(start, slot)| (*start, slot))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Status;

    #[test]
    fn days_of_ever_new_clients_leave_a_bounded_timeline_with_exact_totals_and_the_busiest() {
        let (mut timeline, busy) = (Timeline::default(), IpAddr::from([192, 0, 2, 1]));
        let mut now = Timestamp(1_772_409_600);
        for turn in 0..100_u32 {
            now = now.plus(20 * MINUTE);
            for n in 0..1_000 {
                let request = LiveRequest {
                    time: now,
                    address: Some(if n < 9 {
                        busy
                    } else {
                        (turn << 16 | n).to_be_bytes().into()
                    }),
                    sender: &LiveSender::Person,
                    url: &format!("/{turn}/{n}").into(),
                    is_asset: false,
                    status: Status::OK,
                    bytes: 1,
                    duration: None,
                };
                timeline.add(&request, true);
            }
            timeline.shrink(now);
        }
        assert_eq!(timeline.0.len(), 4);
        for slot in timeline.0.values() {
            assert!(slot.is_cut && slot.addresses.len().max(slot.urls.len()) <= 800);
            assert_eq!(slot.usage.requests, 1_000);
            assert_eq!(
                slot.addresses[&(Some(busy), LiveSender::Person)]
                    .usage
                    .requests,
                9
            );
        }
    }
}
