//! To which host a robots.txt applies, and what it asks of each bot from when.

use super::LoggedHosts;
use crate::bots::{Bot, Obedience};
use crate::model::time::{HOUR, Timestamp};
use crate::model::url::Url;
use crate::model::{BotId, HostId, Trust};
use crate::scan::CrawlView;
use crate::site::{RobotsFile, RobotsGroup, RobotsRule, Sitemap};

/// The rules of the file that apply to one bot.
#[derive(Clone)]
pub(in crate::analysis) struct BotRules {
    pub group: RobotsGroup,
    /// When any older copy of the file has left the bot's cache. `None` if the file has no date.
    pub known_from: Option<Timestamp>,
}

impl BotRules {
    /// Hits of less trust are more likely an impostor's, and are not held against the bot.
    pub const MIN_TRUST: Trust = Trust::Unproven;

    pub fn is_known_at(&self, time: Timestamp) -> bool {
        self.known_from.is_some_and(|from| from <= time)
    }

    pub fn forbids(&self, url: Url<'_>) -> Option<&RobotsRule> {
        forbidding_rule(&self.group, url.text)
    }
}

/// The `Disallow` rule that decides on a URL, if one does. None does for an empty URL.
pub(in crate::analysis) fn forbidding_rule<'a>(
    group: &'a RobotsGroup,
    url: &str,
) -> Option<&'a RobotsRule> {
    group.disallowing_rule(url).filter(|_| !url.is_empty())
}

/// The rule that closes the whole site, such as `Disallow: /`. Single pages may still be allowed.
pub(in crate::analysis) fn closing_rule(group: &RobotsGroup) -> Option<&RobotsRule> {
    let is_total = |rule: &&RobotsRule| rule.pattern.as_str().trim_matches(['/', '*']).is_empty();
    forbidding_rule(group, "/").and(forbidding_rule(group, "/~").filter(is_total))
}

/// A robots.txt, matched to the hosts and bots of a log.
pub(in crate::analysis) struct RobotsPolicy<'a> {
    pub crawl: &'a CrawlView,
    pub file: &'a RobotsFile,
    pub sitemap: Option<&'a Sitemap>,
    /// The log's name for the file's host.
    pub host: Option<&'a str>,
    /// The sitemap's name for it.
    pub listed_host: Option<&'a str>,
    /// The id of that host, then the id that stands for lines without a host.
    pub hosts: Vec<HostId>,
    /// The major search engines that have a group, Googlebot first.
    pub engines: Vec<(&'static Bot, RobotsGroup)>,
    /// By [`BotId`].
    bot_rules: Vec<Option<BotRules>>,
}

impl<'a> RobotsPolicy<'a> {
    pub fn new(
        crawl: &'a CrawlView,
        file: &'a RobotsFile,
        sitemap: Option<&'a Sitemap>,
        known: &LoggedHosts<'a>,
        notes: &mut Vec<String>,
    ) -> Self {
        let listed = || {
            sitemap
                .into_iter()
                .flat_map(Sitemap::hosts)
                .map(String::as_str)
        };
        let own = file.host.as_deref().and_then(|name| known.find(name));
        let host = own
            .or_else(|| listed().find_map(|name| known.find(name)))
            .or(known.busiest());
        if let Some(host) =
            host.filter(|_| known.0.len() > 1 || (file.host.is_some() && own.is_none()))
        {
            notes.push(format!(
                "{} was applied to {host} only. To choose a host, use --host.",
                file.name
            ));
        }
        let named = |name| {
            known
                .0
                .iter()
                .find(|(_, known)| *known == name)
                .map(|(id, _)| *id)
        };
        let mut hosts: Vec<_> = [host, None].into_iter().filter_map(named).collect();
        hosts.dedup();
        let rules_for = |(_, bot): (BotId, &Bot)| {
            let group = file
                .robots
                .group(&bot.robots)
                .filter(|_| bot.obedience != Obedience::Exempt)?;
            let cached = bot.robots_cache_hours.saturating_mul(HOUR);
            Some(BotRules {
                group,
                known_from: file.modified.map(|date| date.plus(cached)),
            })
        };
        let engines = crawl
            .catalogue
            .bots()
            .iter()
            .filter(|bot| bot.is_major_engine());
        let engines = engines.filter_map(|bot| Some((bot, file.robots.group(&bot.robots)?)));
        let same = |name: &&str| Some(*name) == host;
        let twin = |name: &&str| host.is_some() && known.find(name) == host;
        let listed_host = listed().find(same).or_else(|| listed().find(twin)).or(host);
        let from_url = listed().find(|name| Some(*name) == file.host.as_deref());
        Self {
            crawl,
            file,
            sitemap,
            host,
            listed_host: listed_host.or(from_url).or_else(|| listed().next()),
            hosts,
            engines: engines.collect(),
            bot_rules: crawl.bots().map(rules_for).collect(),
        }
    }

    /// `None` for a bot that the file does not address, or that need not consult it.
    pub fn rules_for(&self, bot: BotId) -> Option<&BotRules> {
        self.bot_rules.get(usize::from(bot.0))?.as_ref()
    }

    /// Whether a page of the sitemap is on the file's host.
    pub fn governs(&self, host: Option<&str>) -> bool {
        host.is_none() || host == self.listed_host
    }

    /// Whether Googlebot may not fetch a page of the sitemap.
    pub fn hides(&self, host: Option<&str>, url: &str) -> bool {
        let google = self.engines.iter().find(|(bot, _)| bot.is_run_by_google());
        self.governs(host) && google.is_some_and(|(_, group)| forbidding_rule(group, url).is_some())
    }
}
