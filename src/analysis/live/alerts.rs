//! What an administrator should see at once: floods, bursts of errors, swarms and impostors.

use std::net::IpAddr;

use super::timeline::{ASSETS_PER_PAGE, Timeline};
use super::window::{HiddenAddresses, KeyTotal, Window, address_row, leaders};
use crate::analysis::sections::bursts::{self, MinuteCount};
use crate::model::time::{MINUTE, Timestamp};
use crate::model::{GroupKind, Verdict};
use crate::report::RankOrder;
use crate::report::live::{AlertKind, ViewSettings};
use crate::scan::live::LiveSender;
use crate::util::counting::group_by_key;
use crate::util::words::{count, list, number, percent};

/// The pages in a minute that make a flood, from one address.
const FLOOD_PAGES: u64 = 300;
/// That is multiplied by these for a verified crawler, and for a bot or group with many addresses.
const VERIFIED_LENIENCY: u64 = 4;
const SENDER_LENIENCY: u64 = 2;
/// An address must also send one in so many of all requests, and so must a bot or group.
const ADDRESS_PART: u64 = 20;
const SENDER_PART: u64 = 4;
/// Impostors and swarms come slowly, and are looked for over this time.
const SLOW_WINDOW: u32 = 5 * MINUTE;
const MIN_SWARM_REQUESTS: u64 = 20;
const SWARM_PART: u64 = 20;
const MOST_OF_A_KIND: usize = 5;

pub(super) struct Condition {
    pub kind: AlertKind,
    pub subject: String,
    pub message: String,
}

pub(super) struct AlertCheck<'a> {
    pub timelines: [&'a Timeline; 2],
    pub now: Timestamp,
}

impl<'a> AlertCheck<'a> {
    fn window(&self, seconds: u32) -> Window<'a> {
        Window::new(self.timelines, seconds, self.now)
    }

    /// The addresses that send enough for a flood, the busiest first. Some may be proxies.
    pub fn busy_addresses(&self) -> Vec<KeyTotal<'a, Option<IpAddr>>> {
        let minute = self.window(MINUTE);
        let (all, mut totals) = (
            minute.usage().requests,
            minute.by_address(|it, _| it.map(Some)),
        );
        totals.retain(|it| is_flood(it, 1) && ADDRESS_PART * it.tally.usage.requests >= all);
        leaders(totals, RankOrder::Requests, MOST_OF_A_KIND).collect()
    }

    /// `clients` are those of [`Self::busy_addresses`] that are known to be no proxy.
    pub fn conditions(&self, clients: &[KeyTotal<'a, Option<IpAddr>>]) -> Vec<Condition> {
        let mut found = self.floods(clients);
        found.extend(self.error_burst());
        found.extend(self.swarms());
        found.extend(self.impostors());
        found
    }

    fn floods(&self, clients: &[KeyTotal<'a, Option<IpAddr>>]) -> Vec<Condition> {
        let minute = self.window(MINUTE);
        let all = minute.usage().requests;
        let addresses = clients
            .iter()
            .map(|it| address_row(it, &HiddenAddresses::new()));
        let addresses = addresses.map(|row| (format!("{}, {}", row.key, row.sender()), row));
        let bots = minute.bots().into_iter().map(|it| KeyTotal {
            key: it.key.0,
            tally: it.tally,
            sender: it.sender,
        });
        let mut senders = Vec::from_iter(bots.chain(minute.groups()));
        let is_client = |address| clients.iter().any(|it| it.key == address);
        let named = minute.by_address(|address, sender| is_client(address).then_some(sender));
        let is_mostly_named = |it: &KeyTotal<'_, &str>| {
            let part = named.iter().find(|part| part.key == it.sender);
            part.is_some_and(|part| 2 * part.tally.usage.requests > it.tally.usage.requests)
        };
        senders.retain(|it| {
            is_flood(it, SENDER_LENIENCY)
                && SENDER_PART * it.tally.usage.requests >= all
                && !matches!(it.sender, LiveSender::Group(_, GroupKind::Swarm))
                && !is_mostly_named(it)
        });
        let senders =
            leaders(senders, RankOrder::Requests, MOST_OF_A_KIND).map(|it| it.row(it.key));
        let floods = addresses.chain(senders.map(|row| (row.sender(), row)));
        Vec::from_iter(floods.map(|(who, row)| Condition {
            kind: AlertKind::Flood,
            message: format!(
                "{} in a minute ({}) from {who}",
                count(row.usage.requests, "request"),
                percent(row.usage.requests, all)
            ),
            subject: row.key,
        }))
    }

    /// The report's test for an incident, on everyone's requests.
    fn error_burst(&self) -> Option<Condition> {
        let steps = self.window(ViewSettings::LONGEST_WINDOW).steps();
        let minutes = (0..).zip(&steps).map(|(at, step)| MinuteCount {
            at,
            requests: step.classes.named().iter().map(|(_, it)| it).sum(),
            failed: step.server_errors,
        });
        let minutes = Vec::from_iter(minutes.filter(|it| it.requests > 0));
        // The present minute may have only just begun.
        let is_current = |end: u32| end as usize + 2 >= steps.len();
        let burst = bursts::find(&minutes)
            .pop()
            .filter(|it| is_current(*it.end()))?;
        let minute = self.window(MINUTE);
        let errors: u64 = minute.steps().iter().map(|it| it.server_errors).sum();
        let steps = &steps[*burst.start() as usize..];
        let whole = match steps.iter().map(|it| it.server_errors).sum() {
            all if all > errors => format!(
                "; {} in {}",
                number(all),
                count(steps.len() as u64, "minute")
            ),
            _ => String::new(),
        };
        (errors > 0).then(|| Condition {
            kind: AlertKind::ErrorBurst,
            subject: String::new(),
            message: format!(
                "{} in a minute, {} of all requests{whole}",
                count(errors, "server error"),
                percent(errors, minute.usage().requests)
            ),
        })
    }

    fn swarms(&self) -> impl Iterator<Item = Condition> {
        let window = self.window(SLOW_WINDOW);
        let (all, mut groups) = (window.usage().requests, window.groups());
        groups.retain(|it| {
            matches!(it.sender, LiveSender::Group(_, GroupKind::Swarm))
                && it.tally.usage.requests >= MIN_SWARM_REQUESTS.max(all / SWARM_PART)
        });
        leaders(groups, RankOrder::Requests, MOST_OF_A_KIND).map(move |swarm| Condition {
            kind: AlertKind::Swarm,
            subject: swarm.key.into(),
            message: format!(
                "{} poses as visitors: {} in 5 minutes, {} of all",
                swarm.key,
                count(swarm.tally.usage.requests, "request"),
                percent(swarm.tally.usage.requests, all)
            ),
        })
    }

    /// One for each address, since a scanner may pose as dozens of bots.
    fn impostors(&self) -> impl Iterator<Item = Condition> {
        let window = self.window(SLOW_WINDOW);
        let claims = window.by_address(|address, sender| match sender {
            LiveSender::Bot(name, Some(Verdict::Spoofed)) => Some((address?, &**name)),
            _ => None,
        });
        let claims = leaders(claims, RankOrder::Requests, usize::MAX).map(|it| (it.key.0, it));
        let mut impostors =
            Vec::from_iter(group_by_key(claims).into_iter().map(|(address, claims)| {
                let requests: u64 = claims.iter().map(|it| it.tally.usage.requests).sum();
                (
                    requests,
                    address,
                    Vec::from_iter(claims.iter().map(|it| it.key.1)),
                )
            }));
        impostors.sort_unstable_by_key(|it| (std::cmp::Reverse(it.0), it.1));
        impostors.truncate(MOST_OF_A_KIND);
        impostors
            .into_iter()
            .map(|(requests, address, names)| Condition {
                kind: AlertKind::Impostor,
                subject: address.to_string(),
                message: format!(
                    "{address} poses as {}: {} in 5 minutes",
                    list(&names, 2),
                    count(requests, "request")
                ),
            })
    }
}

fn is_flood<K>(total: &KeyTotal<'_, K>, leniency: u64) -> bool {
    let leniency = match total.sender {
        LiveSender::Bot(_, Some(Verdict::Verified)) => leniency * VERIFIED_LENIENCY,
        _ => leniency,
    };
    total.tally.weight >= FLOOD_PAGES * ASSETS_PER_PAGE * leniency
}
