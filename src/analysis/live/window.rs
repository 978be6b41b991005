//! Adds up the slots of a window, and ranks its addresses, URLs, bots and groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::net::IpAddr;

use foldhash::HashMap;

use super::timeline::{FINE_SLOTS, SLOT, Slot, Tally, Timeline};
use crate::analysis::sweep::Merge;
use crate::model::Verdict;
use crate::model::time::{MINUTE, Timestamp};
use crate::report::live::{LiveRow, LiveStep, LiveWindow, ViewSettings};
use crate::report::{RankOrder, RankedRow, Usage};
use crate::scan::live::LiveSender;
use crate::verify::HiddenCause;

pub(super) type HiddenAddresses = BTreeMap<IpAddr, HiddenCause>;

/// The slots of the last so many seconds, from the start of the earliest.
pub(super) struct Window<'a> {
    slots: Vec<(u32, &'a Slot)>,
    start: u32,
    end: Timestamp,
    step: u32,
}

/// All the requests with one key.
pub(super) struct KeyTotal<'a, K> {
    pub key: K,
    pub tally: Tally,
    /// The one with the most requests.
    pub sender: &'a LiveSender,
}

impl<'a> Window<'a> {
    pub fn new(timelines: [&'a Timeline; 2], seconds: u32, end: Timestamp) -> Self {
        let step = if seconds > FINE_SLOTS { MINUTE } else { SLOT };
        let start = end.0.saturating_sub(seconds) / step * step;
        let slots = timelines.into_iter().flat_map(|it| it.between(start, end));
        Self {
            slots: slots.collect(),
            start,
            end,
            step,
        }
    }

    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        self.slots.iter().for_each(|(_, it)| usage.add(it.usage));
        usage
    }

    /// Requests a second.
    pub fn rate(&self) -> f64 {
        self.usage().requests as f64 / f64::from(self.end.0 - self.start + 1)
    }

    pub fn steps(&self) -> Vec<LiveStep> {
        let position = |time: u32| (time.saturating_sub(self.start) / self.step) as usize;
        let mut steps = vec![LiveStep::default(); position(self.end.0) + 1];
        (self.slots.iter()).for_each(|(start, slot)| steps[position(*start)].merge(slot.step));
        steps
    }

    /// Adds up the addresses' tallies by what `key` makes of an address and its sender.
    pub fn by_address<K: Copy + Eq + Hash>(
        &self,
        key: impl Fn(Option<IpAddr>, &'a LiveSender) -> Option<K>,
    ) -> Vec<KeyTotal<'a, K>> {
        let rows = self.slots.iter().flat_map(|(_, slot)| &slot.addresses);
        add_up(
            rows.filter_map(|((address, sender), it)| Some((key(*address, sender)?, sender, *it))),
        )
    }

    /// A bot's impostors are apart from its other claims.
    pub fn bots(&self) -> Vec<KeyTotal<'a, (&'a str, bool)>> {
        self.by_sender(|sender| match sender {
            LiveSender::Bot(name, verdict) => Some((&**name, *verdict == Some(Verdict::Spoofed))),
            _ => None,
        })
    }

    pub fn groups(&self) -> Vec<KeyTotal<'a, &'a str>> {
        self.by_sender(|sender| match sender {
            LiveSender::Group(id, _) => Some(&**id),
            _ => None,
        })
    }

    fn by_sender<K: Copy + Eq + Hash>(
        &self,
        key: impl Fn(&'a LiveSender) -> Option<K>,
    ) -> Vec<KeyTotal<'a, K>> {
        let rows = self.slots.iter().flat_map(|(_, slot)| &slot.senders);
        add_up(rows.filter_map(|(sender, tally)| Some((key(sender)?, sender, *tally))))
    }

    pub fn summary(&self, settings: ViewSettings, hidden: &HiddenAddresses) -> LiveWindow {
        let ViewSettings { sort, rows, .. } = settings;
        let (steps, mut all) = (self.steps(), LiveStep::default());
        steps.iter().for_each(|step| all.merge(*step));
        let urls = self.slots.iter().flat_map(|(_, slot)| &slot.urls);
        let urls = add_up(urls.map(|(url, tally)| (&**url, &LiveSender::Person, *tally)));
        let url_row = |total: KeyTotal<'_, &str>| LiveRow {
            key: total.key.into(),
            usage: total.tally.usage,
            ..LiveRow::default()
        };
        let addresses = leaders(self.by_address(|address, _| Some(address)), sort, rows);
        LiveWindow {
            length: settings.window,
            sort,
            usage: self.usage(),
            server_errors: all.server_errors,
            classes: all.classes,
            estimated: self.slots.iter().any(|(_, slot)| slot.is_cut),
            addresses: addresses.map(|it| address_row(&it, hidden)).collect(),
            urls: leaders(urls, sort, rows).map(url_row).collect(),
            bots: (leaders(self.bots(), sort, rows).map(|it| it.row(it.key.0))).collect(),
            groups: (leaders(self.groups(), sort, rows).map(|it| it.row(it.key))).collect(),
            steps,
        }
    }
}

fn add_up<'a, K: Copy + Eq + Hash>(
    rows: impl Iterator<Item = (K, &'a LiveSender, Tally)>,
) -> Vec<KeyTotal<'a, K>> {
    let mut parts = HashMap::<_, Tally>::default();
    rows.for_each(|(key, sender, tally)| parts.entry((key, sender)).or_default().merge(tally));
    let mut totals = HashMap::<_, (Tally, _)>::default();
    for ((key, sender), part) in parts {
        let rank = (Reverse(part.usage.requests), sender);
        let (tally, main) = totals.entry(key).or_insert((Tally::default(), rank));
        tally.merge(part);
        *main = rank.min(*main);
    }
    let total = |(key, (tally, (_, sender)))| KeyTotal { key, tally, sender };
    totals.into_iter().map(total).collect()
}

/// The `most` with the highest figure. Ties go to the one with more requests, and then to the lesser key.
pub(super) fn leaders<'a, K: Copy + Ord>(
    mut totals: Vec<KeyTotal<'a, K>>,
    order: RankOrder,
    most: usize,
) -> impl Iterator<Item = KeyTotal<'a, K>> {
    let rank = |it: &KeyTotal<'_, K>| {
        let usage = it.tally.usage;
        (Reverse((usage.figure(order), usage.requests)), it.key)
    };
    if totals.len() > most {
        totals.select_nth_unstable_by_key(most, rank);
        totals.truncate(most);
    }
    totals.sort_unstable_by_key(rank);
    totals.into_iter()
}

pub(super) fn address_row(
    total: &KeyTotal<'_, Option<IpAddr>>,
    hidden: &HiddenAddresses,
) -> LiveRow {
    let key = (total.key).map_or(RankedRow::NO_KEY.into(), |it| it.to_string());
    LiveRow {
        hidden: total.key.and_then(|it| Some(hidden.get(&it)?.key())),
        ..total.row(&key)
    }
}

impl<K> KeyTotal<'_, K> {
    pub fn row(&self, key: &str) -> LiveRow {
        let mut row = LiveRow {
            key: key.into(),
            usage: self.tally.usage,
            class: Some(self.sender.class().key()),
            ..LiveRow::default()
        };
        match self.sender {
            LiveSender::Bot(name, verdict) => {
                (row.bot, row.verdict) = (Some(name.to_string()), *verdict)
            }
            LiveSender::Group(id, kind) => {
                (row.group, row.group_kind) = (Some(id.to_string()), Some(*kind))
            }
            LiveSender::Person => {}
        }
        row
    }
}
