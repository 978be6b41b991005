//! The harm that a trap does: whether it is reported, how severe it is, and for which bot.
//!
//! A trap harms a site in two ways. It takes crawl from a search engine that sends visitors, and it
//! loads the server, whoever is in it.

use std::cmp::Reverse;

use super::TrapCost;
use super::costs::BotCost;
use super::detector::TrapKind;
use crate::bots::Bot;
use crate::model::time::DAY;
use crate::model::{ClientClass, HostId, Purpose};
use crate::report::{KindFamily, Severity};
use crate::scan::{CrawlView, Load};

/// What a trap must reach to be reported.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::analysis) enum MinTrapSize {
    /// See [`SHARE_OF_CRAWL`].
    ShareOfCrawl,
    /// [`FEW_URLS`], whatever their share, because their shape is a fault in itself.
    FewUrls,
    /// The detector has its own limit, in hits or bytes.
    Any,
}

pub(super) const FEW_URLS: u64 = 10;
const GB: u64 = 1_000_000_000;

/// A count, with the share of a whole that it must be, and the least that it must be for each day
/// of the log. The last keeps a trickle over months from raising an alarm on a small site.
#[derive(Clone, Copy)]
struct Threshold(u64, f64, u64);

/// Live URLs, and a share of one bot's hits on the host.
const REPORTED: [(u64, f64); 2] = [(100, 0.02), (50, 0.10)];
/// A share of fewer hits than this says nothing about a bot.
const MIN_BOT_HITS: u64 = 50;
/// The share of all bots' hits on the host that it takes if no important bot is affected.
const MIN_SHARE_OF_BOTS: f64 = 0.02;
/// The manual's words for [`REPORTED`].
pub(in crate::analysis) const SHARE_OF_CRAWL: &str = "It needs 100 URLs and 2% of one crawler's hits on the host, or 50 URLs and 10%; and 50 hits of that crawler.";

/// One bot's hits in the trap, against its hits on the host. Reaching any threshold is enough.
const AFFECTED: &[Threshold] = &[
    Threshold(20, 0.10, 0),
    Threshold(50, 0.05, 0),
    Threshold(500, 0.01, 0),
];
const MAJOR_ENGINE_HIGH: &[Threshold] = &[Threshold(1_000, 0.20, 100), Threshold(100_000, 0.05, 0)];
const MAJOR_ENGINE_MEDIUM: &[Threshold] = &[Threshold(100, 0.05, 25), Threshold(1_000, 0.02, 25)];
const OTHER_ENGINE_MEDIUM: &[Threshold] = &[Threshold(250, 0.20, 50), Threshold(100_000, 0.05, 0)];
/// A smaller engine's crawl matters if the trap has this share of all requests.
const MIN_SHARE_OF_REQUESTS: f64 = 0.02;
/// A loop keeps pages out of the index, however slowly they are crawled.
const LOOP_MEDIUM: &[Threshold] = &[Threshold(50, 0.05, 0), Threshold(1_000, 0.02, 0)];
/// A bot is affected too if it has this share of the trap's hits.
const LARGE_PART: f64 = 0.25;

/// All hits in the trap, against all requests.
const REQUESTS_HIGH: &[Threshold] = &[Threshold(10_000, 0.20, 1_000)];
const REQUESTS_MEDIUM: &[Threshold] = &[Threshold(1_000, 0.05, 50), Threshold(100_000, 0.01, 0)];
/// Their bytes, against all bytes sent.
const BYTES_HIGH: &[Threshold] = &[Threshold(50 * GB, 0.20, GB)];
const BYTES_MEDIUM: &[Threshold] = &[Threshold(GB, 0.05, 0), Threshold(50 * GB, 0.01, 0)];

/// The manual's words for the thresholds above.
pub(in crate::analysis) const TRAP_SEVERITY: &str = "High if Googlebot or bingbot spends 1,000 hits, 100 a day and 20% of its hits on it, or 100,000 and 5%. Medium from 100 hits, 25 a day and 5%; for another search engine, from 250 hits, 50 a day and 20%, if the trap has 2% of all requests or that engine crawls twice as much as those two. Whoever is in it, it is also high from 10,000 hits, 1,000 a day and 20% of all requests, or 50 GB and 20% of all bytes; and medium from 1,000 hits, 50 a day and 5%, or 1 GB and 5%. Else low. With no search or AI crawler in it, a low one needs 2% of all bots' hits on the host.";
/// The same for `waste.` kinds, whose cost in crawl counts one step lower.
pub(in crate::analysis) const WASTE_SEVERITY: &str = "Medium if Googlebot or bingbot spends 1,000 hits, 100 a day and 20% of its hits on it, or 100,000 and 5%. Its load on the server is rated as a trap's. Else low.";

/// How much it matters to a site that a bot crawls it well, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Importance {
    None,
    AiTraining,
    OtherEngine,
    MajorEngine,
}

impl Importance {
    fn of(bot: &Bot) -> Self {
        if bot.is_major_engine() {
            Self::MajorEngine
        } else if bot.is_search_engine() {
            Self::OtherEngine
        } else if bot.purpose == Purpose::AiTraining {
            Self::AiTraining
        } else {
            Self::None
        }
    }
}

/// One bot's part in a trap.
pub(super) struct CaughtBot<'a> {
    pub name: &'a str,
    pub importance: Importance,
    pub cost: &'a BotCost,
    /// All its hits on the trap's hosts.
    pub host_hits: u64,
}

pub(super) struct TrapHarm<'a> {
    kind: TrapKind,
    cost: &'a TrapCost,
    /// The busiest first.
    pub bots: Vec<CaughtBot<'a>>,
    /// All bots' hits on the trap's hosts.
    bot_hits: u64,
    /// All counted requests. Zero if the scan has counted only those of bots.
    pub total: Load,
    days: f64,
    /// Googlebot's and bingbot's hits on the trap's hosts.
    major_hits: u64,
    /// What browsers took from the same large files.
    pub browsers_bytes: u64,
}

impl<'a> TrapHarm<'a> {
    pub fn new(crawl: &'a CrawlView, kind: TrapKind, cost: &'a TrapCost, hosts: &[HostId]) -> Self {
        let hits_of = |bot| -> u64 { hosts.iter().map(|&host| crawl.hits_on(bot, host)).sum() };
        let mut bots = Vec::from_iter(cost.bots.iter().map(|cost| CaughtBot {
            name: &crawl.bot(cost.bot).name,
            importance: Importance::of(crawl.bot(cost.bot)),
            cost,
            host_hits: hits_of(cost.bot).max(cost.hits),
        }));
        bots.sort_by_key(|bot| (Reverse(bot.cost.hits), bot.name));
        let mut total = Load::default();
        for class in ClientClass::ALL {
            total.add(crawl.clients.load(class));
        }
        let seconds = crawl.span.last.0.saturating_sub(crawl.span.first.0);
        Self {
            kind,
            cost,
            bots,
            bot_hits: crawl.bots().map(|(bot, _)| hits_of(bot)).sum(),
            major_hits: (crawl.bots())
                .filter(|(bot, _)| crawl.bot(*bot).is_major_engine())
                .map(|(bot, _)| hits_of(bot))
                .sum(),
            browsers_bytes: 0,
            total,
            days: (f64::from(seconds) / f64::from(DAY)).max(1.0),
        }
    }

    pub fn is_reported(&self) -> bool {
        let is_load = share(self.cost.hits(), self.bot_hits) >= MIN_SHARE_OF_BOTS
            || self.load() > Severity::Low;
        let mut bots =
            (self.bots.iter()).filter(|bot| is_load || bot.importance > Importance::None);
        bots.any(|bot| match self.kind.detector.min_size {
            MinTrapSize::ShareOfCrawl => {
                let reaches = |&(urls, least): &(u64, f64)| {
                    self.cost.live_urls >= urls && share(bot.cost.hits, bot.host_hits) >= least
                };
                bot.cost.hits >= MIN_BOT_HITS && REPORTED.iter().any(reaches)
            }
            MinTrapSize::FewUrls => self.cost.live_urls >= FEW_URLS,
            MinTrapSize::Any => true,
        })
    }

    pub fn severity(&self) -> Severity {
        let by_crawl = self.bots.iter().map(|bot| self.lost_crawl(bot));
        by_crawl.fold(self.load(), Severity::max)
    }

    /// The bot that the title names: the most important of those that are really affected.
    pub fn main_bot(&self) -> Option<&CaughtBot<'a>> {
        let hits = self.cost.hits();
        self.bots.iter().min_by_key(|bot| {
            let is_affected = self.reaches(AFFECTED, bot.cost.hits, bot.host_hits)
                || share(bot.cost.hits, hits) >= LARGE_PART;
            Reverse(is_affected.then(|| (bot.importance, self.lost_crawl(bot))))
        })
    }

    fn reaches(&self, thresholds: &[Threshold], count: u64, whole: u64) -> bool {
        thresholds.iter().any(|&Threshold(least, part, daily)| {
            count >= least
                && share(count, whole) >= part
                && count as f64 >= daily as f64 * self.days
        })
    }

    /// How severe it is that this bot spends its hits there.
    fn lost_crawl(&self, bot: &CaughtBot<'_>) -> Severity {
        use Importance::{MajorEngine, OtherEngine};

        let is_waste = KindFamily::Waste.has(self.kind.name());
        let is_loop = self.kind.detector.min_size == MinTrapSize::Any;
        let (high, medium): (&[_], &[_]) = match bot.importance {
            MajorEngine if is_waste => (&[], MAJOR_ENGINE_HIGH),
            _ if is_waste => (&[], &[]),
            OtherEngine if !self.matters_to_site(bot) => (&[], &[]),
            MajorEngine if is_loop => (MAJOR_ENGINE_HIGH, LOOP_MEDIUM),
            OtherEngine if is_loop => (&[], LOOP_MEDIUM),
            MajorEngine => (MAJOR_ENGINE_HIGH, MAJOR_ENGINE_MEDIUM),
            OtherEngine => (&[], OTHER_ENGINE_MEDIUM),
            _ => (&[], &[]),
        };
        self.rate([high, medium], bot.cost.hits, bot.host_hits)
    }

    /// Most sites get few visitors from a smaller engine. Its crawl matters where it is the main one,
    /// or where the trap is a load too.
    fn matters_to_site(&self, bot: &CaughtBot<'_>) -> bool {
        let requests = self.total.requests.max(self.bot_hits);
        bot.host_hits >= 2 * self.major_hits
            || share(self.cost.hits(), requests) >= MIN_SHARE_OF_REQUESTS
    }

    fn load(&self) -> Severity {
        let requests = self.total.requests.max(self.bot_hits);
        let by_requests = self.rate([REQUESTS_HIGH, REQUESTS_MEDIUM], self.cost.hits(), requests);
        by_requests.max(self.rate(
            [BYTES_HIGH, BYTES_MEDIUM],
            self.cost.bytes.saturating_add(self.browsers_bytes),
            self.total.bytes,
        ))
    }

    fn rate(&self, [high, medium]: [&[Threshold]; 2], count: u64, whole: u64) -> Severity {
        if self.reaches(high, count, whole) {
            Severity::High
        } else if self.reaches(medium, count, whole) {
            Severity::Medium
        } else {
            Severity::Low
        }
    }
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}
