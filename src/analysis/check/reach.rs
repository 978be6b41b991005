//! How much of a log's crawl the checked pages with some fault stand for.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::CheckedSite;
use super::sample::{Fetches, PAGES_OF_A_FAMILY};
use crate::analysis::findings::Check;
use crate::analysis::query::EXAMPLES;
use crate::analysis::sweep::Merge;
use crate::bots::Bot;
use crate::model::BotId;
use crate::model::url::{Url, UrlFamily};
use crate::report::check::{CheckedPage, PageOutcome};
use crate::report::{Finding, Severity};
use crate::util::words::{count, list, number, percent};

/// The checked pages that have one fault.
pub(in crate::analysis) struct Affected<'a> {
    pub pages: Vec<&'a CheckedPage>,
    /// The busiest first. Empty without a log.
    pub bots: Vec<BotReach<'a>>,
    /// How many pages were read in all.
    read: u64,
    is_from_log: bool,
}

/// One bot's requests for such pages.
pub(in crate::analysis) struct BotReach<'a> {
    pub bot: &'a Bot,
    /// For the checked pages alone.
    checked: Fetches,
    /// With the unchecked pages of each family whose checked pages all have the fault.
    pub estimated: Fetches,
    /// All its requests to the site.
    site_hits: u64,
}

impl BotReach<'_> {
    fn is_estimate(&self) -> bool {
        self.estimated.pages > self.checked.pages
    }

    /// `12 pages`, or `about 4,100 pages`.
    pub fn pages(&self) -> String {
        let unit = 10_u64.pow(self.estimated.pages.max(1).ilog10().saturating_sub(1));
        match self.is_estimate() {
            true => format!(
                "about {}",
                count((self.estimated.pages + unit / 2) / unit * unit, "page")
            ),
            false => count(self.checked.pages, "page"),
        }
    }

    /// `31% of Googlebot's hits`.
    pub fn share(&self) -> String {
        let share = percent(self.estimated.hits, self.site_hits);
        format!(
            "{}{share} of {}'s hits",
            if self.is_estimate() { "About " } else { "" },
            self.bot.name
        )
    }

    pub fn has_share(&self, share: f64) -> bool {
        self.estimated.hits as f64 >= share * self.site_hits as f64
    }
}

impl<'a> CheckedSite<'a> {
    /// `None` if no page has the fault. A log's URL that leads to another page is not that page.
    pub fn pages_with(&self, has_fault: impl Fn(&CheckedPage) -> bool) -> Option<Affected<'a>> {
        self.affected(|page| {
            page.works() && (self.log.is_none() || !super::has_moved(page)) && has_fault(page)
        })
    }

    /// Like [`Self::pages_with`], for faults of the answer, whatever that is.
    pub fn affected(&self, has_fault: impl Fn(&CheckedPage) -> bool) -> Option<Affected<'a>> {
        let pages = Vec::from_iter(self.pages.iter().filter(|it| has_fault(it)));
        let read = self.pages.iter().filter(|it| is_known(it)).count() as u64;
        let (bots, is_from_log) = (self.reach(has_fault), self.log.is_some());
        (!pages.is_empty()).then_some(Affected {
            pages,
            bots,
            read,
            is_from_log,
        })
    }

    fn reach(&self, has_fault: impl Fn(&CheckedPage) -> bool) -> Vec<BotReach<'a>> {
        let Some(log) = self.log else {
            return Vec::new();
        };
        let (mut checked, mut estimated) = (
            HashMap::<BotId, Fetches>::default(),
            HashMap::<BotId, Fetches>::default(),
        );
        let mut agreeing = HashMap::<UrlFamily, Option<usize>>::default();
        let known = || {
            self.pages
                .iter()
                .zip(&log.sample.pages)
                .filter(|it| is_known(it.0))
        };
        for (page, logged) in known().filter(|it| it.1.was_served) {
            let agreeing = agreeing
                .entry(Url::new(&logged.url).family())
                .or_insert(Some(0));
            *agreeing = agreeing.filter(|_| has_fault(page)).map(|it| it + 1);
        }
        agreeing.retain(|_, pages| *pages >= Some(PAGES_OF_A_FAMILY));
        for family in agreeing.keys() {
            estimated.merge(log.sample.families[family].by_bot.clone());
        }
        for (_, logged) in self
            .pages
            .iter()
            .zip(&log.sample.pages)
            .filter(|it| has_fault(it.0))
        {
            let own = || {
                HashMap::from_iter(
                    logged
                        .hits
                        .iter()
                        .map(|(&bot, &hits)| (bot, Fetches { pages: 1, hits })),
                )
            };
            checked.merge(own());
            if !(logged.was_served && agreeing.contains_key(&Url::new(&logged.url).family())) {
                estimated.merge(own());
            }
        }
        let reach = |(bot, estimated): (BotId, Fetches)| BotReach {
            bot: log.crawl.bot(bot),
            checked: checked.get(&bot).copied().unwrap_or_default(),
            estimated,
            site_hits: log
                .hosts
                .iter()
                .map(|host| log.crawl.hits_on(bot, *host))
                .sum(),
        };
        let mut bots = Vec::from_iter(estimated.into_iter().map(reach));
        bots.sort_by_key(|it| (Reverse(it.estimated.hits), &it.bot.name));
        bots
    }
}

fn is_known(page: &CheckedPage) -> bool {
    !matches!(
        page.outcome,
        PageOutcome::CouldNotCheck | PageOutcome::NotFetched
    )
}

impl<'a> Affected<'a> {
    /// Googlebot if it is among the bots, or else the busiest search crawler.
    pub fn search_crawler(&self) -> Option<&BotReach<'a>> {
        let engines = || self.bots.iter().filter(|it| it.bot.is_search_engine());
        engines()
            .find(|it| it.bot.is_googlebot())
            .or_else(|| engines().next())
    }

    /// `1 page is`, `3 pages are`.
    pub fn subject(&self, singular: &str, plural: &str) -> String {
        let verb = if self.pages.len() == 1 {
            singular
        } else {
            plural
        };
        format!("{} {verb}", count(self.pages.len() as u64, "page"))
    }

    /// `about` is the bot that the title names, if it names one. `detail` is whole sentences.
    pub fn finding(
        &self,
        check: &Check,
        severity: Severity,
        title: String,
        about: Option<&BotReach<'_>>,
        detail: &str,
    ) -> Finding {
        let mut evidence = detail.to_owned();
        if !detail.contains(&self.pages[0].url) {
            let urls = Vec::from_iter(self.pages.iter().map(|it| &it.url));
            evidence += &format!(" See {}.", list(&urls, 2));
        }
        if self.is_from_log {
            evidence += &format!(
                " It is so on {} of the {} checked.",
                number(self.pages.len() as u64),
                count(self.read, "page")
            );
        }
        if let Some(reach) = about {
            if reach.estimated.pages > reach.checked.pages {
                evidence += &format!(
                    " An estimate that adds the unchecked pages of each pattern whose checked pages all agree gives {}.",
                    reach.pages()
                );
            }
            evidence += &format!(
                " This assumes that {} gets the same page as botlog did.",
                reach.bot.name
            );
        }
        Finding {
            title,
            evidence,
            hits: self.bots.iter().map(|it| it.checked.hits).sum(),
            bots: self.bots.iter().map(|it| it.bot.name.clone()).collect(),
            examples: self
                .pages
                .iter()
                .take(EXAMPLES)
                .map(|it| it.url.clone())
                .collect(),
            fix: check.kind.fix.into(),
            ..check.finding(None, None, severity)
        }
    }
}
