//! Figures and phrases that the texts of many findings share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::analysis::query::EXAMPLES;
use crate::analysis::sweep::Merge;
use crate::analysis::top::TopN;
use crate::model::BotId;
use crate::model::url::Url;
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

/// The few URLs that show a finding best.
#[derive(Clone)]
pub(super) struct ExampleUrls(TopN<()>);

impl Default for ExampleUrls {
    fn default() -> Self {
        Self(TopN::new(EXAMPLES))
    }
}

impl ExampleUrls {
    pub fn offer(&mut self, url: Url<'_>, score: u64) {
        self.0.offer(score, url.text, || ());
    }

    /// The highest score first.
    pub fn urls(&self) -> Vec<String> {
        self.0.labels()
    }
}

impl Merge for ExampleUrls {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

/// The name with the most hits in all, and that sum. A tie goes to the lesser name.
pub(in crate::analysis) fn busiest<'a>(
    counts: impl IntoIterator<Item = (&'a str, u64)>,
) -> (&'a str, u64) {
    let mut sums = BTreeMap::new();
    for (name, hits) in counts {
        *sums.entry(name).or_default() += hits;
    }
    let most = sums.into_iter().min_by_key(|(_, hits)| Reverse(*hits));
    most.unwrap_or_default()
}

/// ` on example.com`, or nothing where the log names no host.
pub(in crate::analysis) fn on_host(host: Option<&str>) -> String {
    host.map(|name| format!(" on {name}")).unwrap_or_default()
}
