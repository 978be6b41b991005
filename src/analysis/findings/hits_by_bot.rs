//! Which bots a finding's hits came from.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::model::BotId;
use crate::scan::CrawlView;

/// Each bot's share of some hits. A bot with none is not listed.
#[derive(Clone, Debug, Default)]
pub(in crate::analysis) struct HitsByBot(HashMap<BotId, u64>);

impl HitsByBot {
    pub fn add(&mut self, bot: BotId, hits: u64) {
        if hits > 0 {
            *self.0.entry(bot).or_default() += hits;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (BotId, u64)> {
        self.0.iter().map(|(bot, hits)| (*bot, *hits))
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(bot, hits)| self.add(bot, hits));
    }

    pub fn of(&self, bot: BotId) -> u64 {
        self.0.get(&bot).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    /// Busiest first.
    pub fn names(&self, crawl: &CrawlView) -> Vec<String> {
        let named = |(bot, hits)| (Reverse(hits), &crawl.bot(bot).name);
        let mut bots = Vec::from_iter(self.iter().map(named));
        bots.sort_unstable();
        bots.into_iter().map(|(_, name)| name.clone()).collect()
    }
}

impl FromIterator<(BotId, u64)> for HitsByBot {
    fn from_iter<I: IntoIterator<Item = (BotId, u64)>>(counts: I) -> Self {
        let mut all = Self::default();
        counts
            .into_iter()
            .for_each(|(bot, hits)| all.add(bot, hits));
        all
    }
}
