//! Counts the whole log by the features of one group, to show which of them others share.

use std::collections::BTreeSet;
use std::net::IpAddr;

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::survey::{AgentFeature, GroupSurvey, UrlFeature};
use crate::bots::Bot;
use crate::model::time::Day;
use crate::model::{AgentPattern, Error, GroupId, Purpose, Result};
use crate::rules::bot_rules::is_distinctive;
use crate::rules::own_services::is_integration;
use crate::rules::server_filter::is_page_part;
use crate::rules::sparing::patterns_of;
use crate::rules::syntax::RequestSyntax;
use crate::rules::{RuleInputs, is_verifiable_engine};
use crate::scan::ReplayedHit;
use crate::util::intern::Memo;

/// Most bots have one of these in their user agent, whether or not the catalogue knows them.
const BOT_WORDS: [&str; 6] = ["bot", "crawl", "spider", "+http", "google", "yandex"];
/// The place among the agent features of the one that every browser has.
pub(super) const ANY_BROWSER: usize = 0;

/// Which features a request has. The masks have a bit for each of the table's features.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FeatureSet {
    pub agents: u128,
    pub urls: u32,
    pub is_post: bool,
    pub lacks_referrer: bool,
    pub lacks_agent: bool,
    pub is_page_part: bool,
    pub is_unproven_person: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    /// The group's requests that no rule covers yet.
    pub members: u64,
    /// Those of people, search crawlers and the site's own services.
    pub protected: u64,
    /// Those of strays that a signature may select. They are not among the protected.
    pub strays: u64,
}

pub(super) struct FeatureTable {
    pub group: GroupId,
    pub agents: Vec<AgentFeature>,
    pub urls: Vec<UrlFeature>,
    /// The user agents of wanted bots. Their requests are not counted.
    pub spared_agents: Vec<AgentPattern>,
    /// The group's requests that have one of those.
    pub spared_members: u64,
    pub counts: HashMap<FeatureSet, Counts>,
    /// The addresses that another rule blocks.
    covered: BTreeSet<IpAddr>,
    /// `None` for a spared user agent.
    agent_masks: Memo<Option<u128>>,
    /// Finds the texts of `agents` and then of `spared_agents`, since a swarm may have a new user
    /// agent for each request.
    finder: AhoCorasick,
}

impl FeatureTable {
    pub fn new(
        inputs: &RuleInputs<'_>,
        syntax: RequestSyntax,
        (group, survey): (GroupId, &GroupSurvey),
        covered: BTreeSet<IpAddr>,
    ) -> Result<Self> {
        let crawl = &inputs.scanned.crawl;
        let spared_agents = wanted_bots(inputs, syntax);
        let any_browser = AgentPattern::new("^Mozilla/*").map(|pattern| AgentFeature {
            pattern,
            is_current: true,
        });
        let mut agents = survey.agent_features(Day::utc(crawl.span.last));
        agents.retain(|it| !is_matched(&spared_agents, it.pattern.text().as_bytes()));
        let mut urls = survey.url_features(crawl.clients.group(group));
        for url in &mut urls {
            url.patterns = syntax.fit_urls(url.patterns.drain(..));
        }
        urls.retain(|url| !url.patterns.is_empty());
        let agents = Vec::from_iter(any_browser.into_iter().chain(agents));
        let patterns = agents.iter().map(|it| &it.pattern).chain(&spared_agents);
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(patterns.map(AgentPattern::text))
            .map_err(|error| Error::usage(error.to_string()))?;
        Ok(Self {
            group,
            agents,
            urls,
            spared_agents,
            spared_members: 0,
            counts: HashMap::default(),
            covered,
            agent_masks: Memo::default(),
            finder,
        })
    }

    /// Reads the log again, once for all the tables.
    pub fn fill(tables: &mut [Self], inputs: &RuleInputs<'_>) -> Result<()> {
        if tables.is_empty() {
            return Ok(());
        }
        inputs.scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
            let is_protected = inputs.protects(replayed);
            let is_unproven_person = inputs.people.is_unproven_person(replayed);
            for table in &mut *tables {
                table.add(replayed, is_protected, is_unproven_person);
            }
            Ok(())
        })
    }

    fn add(&mut self, replayed: &ReplayedHit<'_>, is_protected: bool, is_unproven_person: bool) {
        let is_member = replayed.hit.sender.group() == Some(self.group)
            && replayed.client.is_none_or(|it| !self.covered.contains(&it));
        if !(is_member || is_protected) {
            return;
        }
        let (request, url) = (replayed.request, replayed.url);
        let agents = self.agent_masks.get_or(&*request.agent, || {
            let (agent, mut found) = (&*request.agent, 0);
            for index in
                (self.finder.find_overlapping_iter(agent)).map(|it| it.pattern().as_usize())
            {
                match index.checked_sub(self.agents.len()) {
                    Some(spared) if self.spared_agents[spared].matches(agent) => return None,
                    Some(_) => {}
                    None => found |= u128::from(self.agents[index].pattern.matches(agent)) << index,
                }
            }
            Some(found)
        });
        let Some(agents) = agents else {
            self.spared_members += u64::from(is_member);
            return;
        };
        let is_for = |it: &UrlFeature| it.patterns.iter().any(|it| it.matches(url.text));
        let features = FeatureSet {
            agents,
            is_unproven_person,
            urls: (self.urls.iter().rev()).fold(0, |mask, it| mask << 1 | u32::from(is_for(it))),
            is_post: request.is_post(),
            lacks_referrer: request.referrer.is_empty(),
            lacks_agent: request.agent.is_empty(),
            is_page_part: is_page_part(url),
        };
        let counts = self.counts.entry(features).or_default();
        counts.members += u64::from(is_member);
        counts.protected += u64::from(is_protected);
    }
}

fn is_matched(patterns: &[AgentPattern], agent: &[u8]) -> bool {
    patterns.iter().any(|it| it.matches(agent))
}

/// Returns few patterns that together match the search engines that can be verified, and the log's
/// bots that a site has use for.
fn wanted_bots(inputs: &RuleInputs<'_>, syntax: RequestSyntax) -> Vec<AgentPattern> {
    use Purpose::{Ads, AiAssistant, AiSearch, Feed, Monitor, Preview, Search};
    let scanned = inputs.scanned;
    let seen = BTreeSet::from_iter(scanned.claims.judged.iter().map(|(key, _)| key.bot));
    let is_useful = |bot: &Bot| {
        let purposes = [Search, AiSearch, AiAssistant, Ads, Preview, Feed, Monitor];
        purposes.contains(&bot.purpose) || is_integration(bot)
    };
    let wanted = scanned
        .crawl
        .bots()
        .filter(|(id, bot)| is_verifiable_engine(bot) || (seen.contains(id) && is_useful(bot)));
    let mut wanted = Vec::from_iter(wanted.map(|(_, bot)| bot));
    wanted.sort_unstable_by_key(|bot| &bot.name);
    let mut patterns = Vec::from(BOT_WORDS.map(AgentPattern::anywhere));
    for pattern in wanted.into_iter().flat_map(patterns_of) {
        let pattern = syntax.fit_agent(pattern);
        if !is_matched(&patterns, pattern.text().as_bytes()) && is_distinctive(&pattern) {
            patterns.push(pattern);
        }
    }
    patterns
}
