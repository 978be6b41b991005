//! Chooses the conditions that select a group's requests and as few others as can be.

use std::cmp::Reverse;

use super::features::{ANY_BROWSER, Counts, FeatureSet, FeatureTable};
use super::survey::MIN_REQUESTS;
use crate::model::AgentBoundary;
use crate::model::url::Url;
use crate::rules::server_filter::{PAGE_PARTS, ServerFilter};
use crate::util::words::{count, list};

/// Conditions that select this many requests of others for each of the group's are no signature.
const MAX_BYSTANDERS: u64 = 5;
/// A signature may select one request of a stray (an unproven person) for this many of the group's.
const MEMBERS_PER_STRAY: u64 = 100;
/// A signature that selects this percentage of what the widest does counts as equally good.
const NEARLY_AS_WIDE: u64 = 95;

/// Conditions on a request, by the features of a [`FeatureTable`].
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    /// Any of these, unless there are none.
    agents: u128,
    url: Option<usize>,
    is_post: bool,
    lacks_referrer: bool,
    lacks_agent: bool,
    spares_page_parts: bool,
}

impl Signature {
    fn matches(self, request: &FeatureSet) -> bool {
        (self.agents == 0 || self.agents & request.agents != 0)
            && self.url.is_none_or(|url| request.urls >> url & 1 == 1)
            && (!self.is_post || request.is_post)
            && (!self.lacks_referrer || request.lacks_referrer)
            && (!self.lacks_agent || request.lacks_agent)
            && !(self.spares_page_parts && request.is_page_part)
    }

    fn with_agent(self, agent: usize) -> Self {
        let agents = self.agents | 1 << agent;
        Self { agents, ..self }
    }

    fn has_agent(self, agent: usize) -> bool {
        self.agents >> agent & 1 == 1
    }

    fn conditions(self) -> usize {
        let by_agent = self.agents & !(1 << ANY_BROWSER) != 0 || self.lacks_agent;
        let all = [
            by_agent,
            self.url.is_some(),
            self.is_post,
            self.lacks_referrer,
        ];
        all.into_iter().filter(|it| *it).count()
    }
}

impl FeatureTable {
    pub fn count(&self, signature: Signature) -> Counts {
        let matching = self.counts.iter().filter(|it| signature.matches(it.0));
        let mut sum = Counts::default();
        for (features, more) in matching {
            sum.members += more.members;
            match features.is_unproven_person {
                true => sum.strays += more.protected,
                false => sum.protected += more.protected,
            }
        }
        if MEMBERS_PER_STRAY * sum.strays > sum.members || !self.names_only_outdated(signature) {
            sum.protected += std::mem::take(&mut sum.strays);
        }
        sum
    }

    fn names_only_outdated(&self, signature: Signature) -> bool {
        let mut agents = self.agents.iter().enumerate();
        signature.agents != 0
            && !agents.any(|(index, agent)| agent.is_current && signature.has_agent(index))
    }

    /// The group's requests that no rule covers yet.
    pub fn members(&self) -> u64 {
        self.count(Signature::default()).members
    }

    /// Records that a rule covers these requests.
    pub fn cover(&mut self, signature: Signature) {
        let matching = self.counts.iter_mut().filter(|it| signature.matches(it.0));
        matching.for_each(|(_, counts)| counts.members = 0);
    }

    /// Every combination of the conditions that are not about the user agent.
    fn bases(&self) -> impl Iterator<Item = Signature> {
        let urls = [None].into_iter().chain((0..self.urls.len()).map(Some));
        let flags = [(false, false), (false, true), (true, false), (true, true)];
        urls.flat_map(move |url| {
            flags.map(|(is_post, lacks_referrer)| Signature {
                url,
                is_post,
                lacks_referrer,
                ..Signature::default()
            })
        })
    }

    /// Returns the signature that selects most of the group and nobody who is protected. It names a
    /// current browser only if `may_name_current`.
    pub fn safe_signature(&self, may_name_current: bool) -> Option<Signature> {
        let mut found = Vec::new();
        for base in self.bases() {
            let is_narrow = base.lacks_referrer || base.url.is_some() && !self.is_form(base);
            let agents = (ANY_BROWSER + 1..self.agents.len())
                .filter(|&agent| !self.agents[agent].is_current || may_name_current && is_narrow)
                .map(|agent| (agent, self.count(base.with_agent(agent))));
            let agents = Vec::from_iter(agents.filter(|(_, counts)| counts.protected == 0));
            // Strays are accepted only where no current browser is named.
            let without_strays = agents.iter().filter(|(_, counts)| counts.strays == 0);
            found.extend(self.with_agents(base, without_strays.map(|it| it.0), u64::MAX));
            if agents.iter().any(|(_, counts)| counts.strays > 0) {
                let outdated = agents.iter().filter(|it| !self.agents[it.0].is_current);
                found.extend(self.with_agents(base, outdated.map(|it| it.0), u64::MAX));
            }
            found.extend(self.is_telling_alone(base).then_some(base));
            found.push(Signature {
                lacks_agent: true,
                ..base
            });
        }
        let counted = found.into_iter().map(|it| (it, self.count(it)));
        let safe = Vec::from_iter(counted.filter(|(_, it)| it.protected == 0 && it.members > 0));
        // A further condition that costs little makes the rule safer for those whom the log lacks.
        let most = safe.iter().map(|(_, counts)| counts.members).max()?;
        let good = safe
            .into_iter()
            .filter(|it| 100 * it.1.members >= NEARLY_AS_WIDE * most);
        let best = good.min_by_key(|(it, counts)| {
            (
                counts.strays > 0,
                Reverse((it.conditions(), counts.members)),
            )
        });
        best.map(|(signature, _)| signature)
    }

    /// Returns the signature that selects most of the group and the fewest who are protected.
    pub fn closest_signature(&self, is_for_challenge: bool) -> Option<Signature> {
        let members = self.members();
        // It aims at four fifths of the group, and failing that at half.
        [4 * members / 5, members / 2].into_iter().find_map(|goal| {
            let mut found = Vec::new();
            // A challenge to a POST loses what was typed, so the form itself is challenged.
            for mut base in self.bases().filter(|it| !(is_for_challenge && it.is_post)) {
                base.spares_page_parts = is_for_challenge;
                let mut agents = Vec::from_iter(ANY_BROWSER + 1..self.agents.len());
                // The user agents with the fewest protected requests for each of the group's come first.
                agents.sort_by_cached_key(|&agent| {
                    let counts = self.count(base.with_agent(agent));
                    1000 * counts.protected / counts.members.max(1)
                });
                found.extend(self.with_agents(base, agents.into_iter(), goal));
                found.extend((base.conditions() > 0).then_some(base.with_agent(ANY_BROWSER)));
            }
            let counted = found.into_iter().map(|it| (it, self.count(it)));
            let enough = counted.filter(|(_, counts)| {
                counts.members >= goal.max(1) && counts.protected <= MAX_BYSTANDERS * counts.members
            });
            let best = enough.min_by_key(|(it, counts)| {
                (counts.protected, Reverse((it.conditions(), counts.members)))
            });
            best.map(|(signature, _)| signature)
        })
    }

    /// Adds those of `agents` that select more of the group, until `goal` requests are selected.
    fn with_agents(
        &self,
        base: Signature,
        agents: impl Iterator<Item = usize>,
        goal: u64,
    ) -> Option<Signature> {
        let (mut signature, mut members) = (base, 0);
        for agent in agents {
            let wider = signature.with_agent(agent);
            let more = self.count(wider).members;
            if members < goal && more >= members + MIN_REQUESTS {
                (signature, members) = (wider, more);
            }
        }
        (members > 0).then_some(signature)
    }

    fn path(&self, signature: Signature) -> Option<Url<'_>> {
        self.urls[signature.url?].path.as_deref().map(Url::new)
    }

    fn is_form(&self, signature: Signature) -> bool {
        self.path(signature).is_some_and(Url::is_form)
    }

    /// Whether no browser would send such requests, even on a day that the log lacks. The site's
    /// owner may log in only once a month, and any page may be somebody's bookmark.
    fn is_telling_alone(&self, base: Signature) -> bool {
        let Some(path) = self.path(base) else {
            return base.url.is_some();
        };
        let anyhow = Signature {
            url: base.url,
            ..Signature::default()
        };
        match base.is_post {
            // Browsers name the page that a form was on.
            true => path.is_form() && base.lacks_referrer || path.path.ends_with("/xmlrpc.php"),
            false => {
                base.lacks_referrer
                    && !(path.is_form() || path.is_asset() || path.path == "/")
                    && self.count(anyhow).protected == 0
            }
        }
    }

    /// The features of a signature's user agents, without those that another one includes.
    fn agents_of(&self, signature: Signature) -> Vec<usize> {
        let chosen = || (0..self.agents.len()).filter(move |agent| signature.has_agent(*agent));
        let pattern = |agent: usize| &self.agents[agent].pattern;
        let is_included = |agent: usize| {
            let text = pattern(agent).text().as_bytes();
            chosen().any(|other| {
                other != agent && !is_whole(self, other) && pattern(other).matches(text)
            })
        };
        chosen().filter(|agent| !is_included(*agent)).collect()
    }

    pub fn names_current_browser(&self, signature: Signature) -> bool {
        let agents = self.agents_of(signature);
        agents.into_iter().any(|it| self.agents[it].is_current)
    }

    pub fn filter(&self, signature: Signature) -> ServerFilter {
        let agents = self.agents_of(signature);
        // No bot sends a group's very user agent, since it would then not be in the group.
        let may_match_bots = !signature.lacks_agent
            && (agents.is_empty() || !agents.iter().all(|it| is_whole(self, *it)));
        ServerFilter {
            agents: (agents.iter().map(|it| self.agents[*it].pattern.clone())).collect(),
            lacks_agent: signature.lacks_agent,
            lacks_referrer: signature.lacks_referrer,
            is_post: signature.is_post,
            urls: (signature.url).map_or(Vec::new(), |url| self.urls[url].patterns.clone()),
            spared_agents: match may_match_bots {
                true => self.spared_agents.clone(),
                false => Vec::new(),
            },
            spared_endings: match signature.spares_page_parts {
                true => PAGE_PARTS,
                false => &[],
            },
            spares_known_bots: true,
            ..ServerFilter::default()
        }
    }

    /// Such as `POSTs for /login with no referrer`.
    pub fn describe(&self, signature: Signature) -> String {
        let mut words = String::from(if signature.is_post {
            "POSTs"
        } else {
            "requests"
        });
        let mut with = Vec::new();
        match signature.url.map(|url| &self.urls[url].path) {
            Some(Some(path)) => words += &format!(" for {path}"),
            Some(None) => with.push("an injection in the query".into()),
            None => {}
        }
        let agents = self.agents_of(signature);
        let name = |agent: usize| self.agents[agent].pattern.text();
        match agents[..] {
            [] => {}
            [ANY_BROWSER] => with.push("a browser's user agent".into()),
            [only] if is_whole(self, only) => with.push(format!("the user agent '{}'", name(only))),
            [only] => with.push(format!("'{}' in the user agent", name(only))),
            _ => with.push(format!(
                "one of {} or old browser versions",
                count(agents.len() as u64, "user agent")
            )),
        }
        with.extend(signature.lacks_agent.then(|| "no user agent".into()));
        with.extend(signature.lacks_referrer.then(|| "no referrer".into()));
        match with[..] {
            [] => words,
            _ => format!("{words} with {}", list(&with, usize::MAX)),
        }
    }
}

fn is_whole(table: &FeatureTable, agent: usize) -> bool {
    table.agents[agent].pattern.after == AgentBoundary::End
}
