//! A first reading of a group's requests: its addresses, and the features that may tell it apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::bots::Browser;
use crate::model::time::Day;
use crate::model::url::Pattern;
use crate::model::{AgentPattern, GroupId, Result};
use crate::scan::{ClientGroup, ReplayedHit, ScanResult};
use crate::util::intern::Memo;

/// Fewer requests than this say nothing about a user agent.
pub(super) const MIN_REQUESTS: u64 = 5;
/// With [`MAX_VERSIONS`] and a catch-all, these must fit the bits of a `u128`.
const MAX_WHOLE_AGENTS: usize = 24;
const MAX_VERSIONS: usize = 100;
/// With the feature for injections, these must fit the bits of a `u32`.
const MAX_PATHS: usize = 12;
/// To become a feature, each of these must have one in so many of the group's requests.
const WHOLE_AGENT_ONE_IN: u64 = 50;
const CURRENT_BROWSER_ONE_IN: u64 = 10;
const VERSION_ONE_IN: u64 = 500;
const PATH_ONE_IN: u64 = 20;
const INJECTION_ONE_IN: u64 = 200;
/// What precedes the version of a browser, the most telling first.
const VERSION_MARKS: [&str; 5] = ["Chrome/", "CriOS/", "Firefox/", "MSIE ", "Version/"];
/// Pieces of injected queries, as attack tools spell them.
const INJECTIONS: &[&str] = &[
    "%2F%2A%2A%2F",
    "%28SELECT",
    "(SELECT",
    "%28select",
    "(select",
    "UNION%20",
    "UNION+",
    "union%20select",
    "union+select",
    "SLEEP%28",
    "SLEEP(",
    "sleep(",
    "%27%20AND%20",
    "%27%20OR%20",
    "%27+AND+",
    "%27+OR+",
    "../../",
    "..%2F..%2F",
    "%3Cscript",
];

/// A test of the user agent that fits many of a group's requests.
pub(super) struct AgentFeature {
    pub pattern: AgentPattern,
    /// Whether people may well use this browser, even if the log shows none.
    pub is_current: bool,
}

/// URLs that many of a group's requests are for.
pub(super) struct UrlFeature {
    pub patterns: Vec<Pattern>,
    /// Such as `/product/*`. `None` for injected queries, on any path.
    pub path: Option<String>,
}

#[derive(Default)]
pub(super) struct GroupSurvey {
    pub requests: u64,
    /// Requests by the client's address.
    pub addresses: BTreeMap<IpAddr, u64>,
    /// By a hash, since a swarm may invent a user agent for each request. Only the frequent ones
    /// are kept as text.
    agent_counts: HashMap<u64, u64>,
    agents: Vec<String>,
    browsers: Memo<Browser>,
    old_versions: BTreeMap<String, u64>,
    injections: [u64; INJECTIONS.len()],
}

/// Reads the log again, once for all the groups.
pub(super) fn survey(scanned: &ScanResult, groups: &[GroupId]) -> Result<Vec<GroupSurvey>> {
    let mut surveys = Vec::from_iter(groups.iter().map(|_| GroupSurvey::default()));
    scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
        let group = replayed.hit.sender.group();
        if let Some(index) = groups.iter().position(|id| Some(*id) == group) {
            surveys[index].add(replayed);
        }
        Ok(())
    })?;
    Ok(surveys)
}

impl GroupSurvey {
    fn add(&mut self, replayed: &ReplayedHit<'_>) {
        let agent = &*replayed.request.agent;
        self.requests += 1;
        if let Some(address) = replayed.client {
            *self.addresses.entry(address).or_default() += 1;
        }
        let count = self.agent_counts.entry(xxh3_64(agent)).or_default();
        *count += 1;
        if *count == MIN_REQUESTS {
            self.agents.extend(agent.to_str().ok().map(String::from));
        }
        let browser = self.browsers.get_or(agent, || Browser::of(agent));
        if browser.is_abandoned_on(Day::utc(replayed.request.time))
            && let Some(version) = version_in(agent)
        {
            *self.old_versions.entry(version.into()).or_default() += 1;
        }
        static FINDER: LazyLock<AhoCorasick> =
            LazyLock::new(|| AhoCorasick::new(INJECTIONS).expect("a few short patterns fit"));
        let found = FINDER.find_overlapping_iter(replayed.url.query);
        for index in BTreeSet::from_iter(found.map(|it| it.pattern().as_usize())) {
            self.injections[index] += 1;
        }
    }

    /// Returns whole user agents, and then the versions of old browsers. `day` is the log's last.
    pub fn agent_features(&self, day: Day) -> Vec<AgentFeature> {
        let counted = |agent: &String| self.agent_counts[&xxh3_64(agent.as_bytes())];
        let agents = self.agents.iter().map(|agent| (agent, counted(agent)));
        let whole = busiest(agents, self.requests / WHOLE_AGENT_ONE_IN, MAX_WHOLE_AGENTS);
        let whole = whole.filter_map(|(agent, requests)| {
            let browser = Browser::of(agent.as_bytes());
            let is_current = browser.is_known() && !browser.is_abandoned_on(day);
            let pattern = AgentPattern::whole(agent)?;
            // Among many current browsers, some lack people in the log merely by chance.
            let is_telling = !is_current || CURRENT_BROWSER_ONE_IN * requests >= self.requests;
            is_telling.then_some(AgentFeature {
                pattern,
                is_current,
            })
        });
        let versions = self.old_versions.iter().map(|(text, count)| (text, *count));
        let versions = busiest(versions, self.requests / VERSION_ONE_IN, MAX_VERSIONS);
        let versions = versions.map(|(version, _)| AgentFeature {
            pattern: AgentPattern::anywhere(version),
            is_current: false,
        });
        whole.chain(versions).collect()
    }

    pub fn url_features(&self, group: &ClientGroup) -> Vec<UrlFeature> {
        let mut paths = BTreeMap::<&String, u64>::new();
        for tally in &group.tallies {
            // A pattern without a word, such as `/*/*`, would match nearly everything.
            let is_telling = |path: &&String| {
                path.starts_with('/')
                    && !path.contains('$')
                    && (!path.contains('*') || path.contains(char::is_alphanumeric))
            };
            if let Some(path) = tally.pattern.as_ref().filter(is_telling) {
                *paths.entry(path).or_default() += tally.load.requests;
            }
        }
        let paths = busiest(paths.into_iter(), self.requests / PATH_ONE_IN, MAX_PATHS);
        let paths = paths.map(|(path, _)| UrlFeature {
            patterns: match path.ends_with(['*', '?']) {
                true => vec![Pattern::new(path)],
                false => Vec::from(["$", "?"].map(|end| Pattern::new(&format!("{path}{end}")))),
            },
            path: Some(path.clone()),
        });
        let pieces = INJECTIONS.iter().zip(self.injections);
        let pieces = busiest(pieces, self.requests / INJECTION_ONE_IN, INJECTIONS.len());
        let injected = UrlFeature {
            patterns: Vec::from_iter(pieces.map(|(it, _)| Pattern::new(&format!("/*?*{it}")))),
            path: None,
        };
        paths.chain([injected]).collect()
    }
}

/// Returns up to `most` of the items that have `least` requests, the busiest first.
fn busiest<T: Ord + Copy>(
    counts: impl Iterator<Item = (T, u64)>,
    least: u64,
    most: usize,
) -> impl Iterator<Item = (T, u64)> {
    let mut counts = Vec::from_iter(counts.filter(|(_, count)| *count >= least.max(MIN_REQUESTS)));
    counts.sort_unstable_by_key(|&(item, count)| (Reverse(count), item));
    counts.into_iter().take(most)
}

/// Returns a browser's name and major version as its user agent has them, such as `Chrome/65.`.
fn version_in(agent: &[u8]) -> Option<&str> {
    const MAX_DIGITS: usize = 3;
    let (start, mark) = (VERSION_MARKS.iter()).find_map(|mark| Some((agent.find(mark)?, mark)))?;
    let version = &agent[start + mark.len()..];
    let digits = version.iter().take_while(|it| it.is_ascii_digit()).count();
    let is_whole = (1..=MAX_DIGITS).contains(&digits) && version.get(digits) == Some(&b'.');
    is_whole.then(|| agent[start..=start + mark.len() + digits].to_str().ok())?
}
