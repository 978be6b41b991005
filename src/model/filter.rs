//! The one way to select requests: for flags, for a finding's evidence and for a rule's replay.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ipnetwork::IpNetwork;
use serde::Serialize;

use super::time::{Period, Timestamp};
use super::url::{Pattern, Url};
use super::{AgentPattern, BotId, HostId, Micros, Purpose, Status, StatusSet, Trust, Verdict};

/// Conditions that a hit must all meet. An empty list is no condition, so the default matches
/// every request.
///
/// Bots and hosts are given by name. `CrawlView::matcher` looks the names up, and tests hits.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct HitFilter {
    /// Any of these.
    pub senders: Vec<Who>,
    /// Any of these. Applies to bots only.
    pub verdicts: Vec<Verdict>,
    /// Applies to bots only.
    pub trust: Option<RangeInclusive<Trust>>,
    /// Any of these normalised names. The empty name stands for lines that log no host.
    pub hosts: Vec<String>,
    /// Any of these. The hit table holds no addresses, so only a scan or a replay can test them.
    pub addresses: Vec<IpNetwork>,
    /// None of these. Like `addresses`, they can be tested only by a scan or a replay.
    pub skipped_addresses: Vec<IpNetwork>,
    /// Any of these as the address that connected to the server, which behind a proxy is not the
    /// client's. Only a replay can test them.
    pub peers: BTreeSet<IpAddr>,
    /// Any of these as the client's address. Only a replay can test them.
    pub clients: BTreeSet<IpAddr>,
    /// Any of these in the user agent, whoever the sender is. Only a replay can test them.
    pub agents: Vec<AgentPattern>,
    /// Only a replay can test this.
    pub lacks_agent: bool,
    /// Only a replay can test this.
    pub lacks_referrer: bool,
    /// Only a replay can test this.
    pub is_post: bool,
    pub period: Period,
    pub skipped_periods: Vec<Period>,
    pub statuses: Option<StatusSet>,
    /// Hits without a logged response time never match this.
    pub min_duration: Option<Micros>,
    /// All of these.
    pub urls: Vec<UrlTest>,
    /// Hits that match any of these are left out.
    pub except: Vec<HitFilter>,
}

/// A set of senders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Who {
    Bots,
    /// In any letter case.
    Bot(String),
    /// Bots with exactly these names. An empty set matches nobody.
    BotsNamed(BTreeSet<String>),
    Purpose(Purpose),
    /// Bots that find their URLs by following links.
    Crawlers,
    /// Bots that feed an index which sends visitors.
    SearchEngines,
    /// Clients that name no bot and are not automated.
    People,
    /// People sent by a search engine or an assistant.
    Visitors,
    /// People sent by an assistant.
    AssistantVisitors,
    /// The automated clients of the group with this id.
    Group(String),
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum UrlTest {
    Is(UrlKind),
    IsNot(UrlKind),
    MatchesAny(Vec<Pattern>),
    InAnySection(Vec<String>),
    HasTemplate(String),
    In(UrlSet),
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum UrlKind {
    /// The request had no URL, as a TLS handshake on a plain port has none.
    Empty,
    Asset,
    Document,
    RobotsTxt,
    /// A path that scanners try. [`HitFilter::probes`] also considers who asks.
    Probe,
    /// A probe that no page would link to, such as `/.env`.
    Attack,
    /// A URL that someone may have linked to: not empty, and not a file such as `/favicon.ico`
    /// that clients ask for by convention.
    Linked,
}

type UrlPredicate = dyn Fn(HostId, Url<'_>, Option<BotId>) -> bool + Send + Sync;

/// URLs that an analysis has picked out and that no pattern describes, such as those of a trap.
/// It is serialised as its name, since the same analysis of the same log gives the same set.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub(crate) struct UrlSet {
    name: String,
    #[serde(skip)]
    contains: Arc<UrlPredicate>,
    #[serde(skip)]
    differs_by_bot: bool,
}

impl HitFilter {
    pub fn of(senders: impl IntoIterator<Item = Who>) -> Self {
        Self {
            senders: Vec::from_iter(senders),
            ..Self::default()
        }
    }

    /// Hits of search engines' bots, as far as can be known. A site wants these served.
    pub fn search_crawlers() -> Self {
        Self::of([Who::SearchEngines]).min_trust(Trust::Unproven)
    }

    /// Requests for the paths that scanners try. A verified crawler only follows links, so its
    /// requests are left out, unless the path is an outright attack.
    pub fn probes() -> Self {
        let followed = Self::of([Who::Crawlers]).min_trust(Trust::Verified);
        let probes = Self::default().url_is(UrlKind::Probe);
        probes.except(followed.url_is_not(UrlKind::Attack))
    }

    pub fn or_from(mut self, who: Who) -> Self {
        self.senders.push(who);
        self
    }

    pub fn min_trust(mut self, least: Trust) -> Self {
        self.trust = Some(least..=Trust::Verified);
        self
    }

    /// `None` for lines that log no host. Further calls add further hosts.
    pub fn on_host(mut self, name: Option<&str>) -> Self {
        self.hosts.push(name.unwrap_or_default().into());
        self
    }

    /// Selects requests to this host, and lines that log no host, since those may be to any.
    /// `None` is no condition.
    pub fn possibly_on_host(self, name: Option<&str>) -> Self {
        match name {
            Some(_) => self.on_host(name).on_host(None),
            None => self,
        }
    }

    pub fn during(mut self, period: Period) -> Self {
        self.period = period;
        self
    }

    pub fn outside(mut self, periods: impl IntoIterator<Item = Period>) -> Self {
        self.skipped_periods.extend(periods);
        self
    }

    pub fn status(mut self, test: impl Fn(Status) -> bool) -> Self {
        self.statuses = Some(StatusSet::matching(test));
        self
    }

    pub fn min_duration(mut self, least: Micros) -> Self {
        self.min_duration = Some(least);
        self
    }

    pub fn url(mut self, test: UrlTest) -> Self {
        self.urls.push(test);
        self
    }

    pub fn url_is(self, kind: UrlKind) -> Self {
        self.url(UrlTest::Is(kind))
    }

    pub fn url_is_not(self, kind: UrlKind) -> Self {
        self.url(UrlTest::IsNot(kind))
    }

    pub fn except(mut self, other: Self) -> Self {
        self.except.push(other);
        self
    }

    /// Returns the same filter for another scan. `hosts` and `bots` give, by that scan's numbers,
    /// the numbers that this filter's [`UrlSet`]s know.
    pub fn renumbered(&self, hosts: &Arc<[Option<HostId>]>, bots: &Arc<[Option<BotId>]>) -> Self {
        let mut filter = self.clone();
        for test in &mut filter.urls {
            if let UrlTest::In(set) = test {
                let (contains, hosts, bots) = (set.contains.clone(), hosts.clone(), bots.clone());
                set.contains = Arc::new(move |host, url, bot| {
                    let bot = bot.and_then(|bot| bots[usize::from(bot.0)]);
                    hosts[usize::from(host.0)].is_some_and(|host| contains(host, url, bot))
                });
            }
        }
        filter.except = self
            .except
            .iter()
            .map(|it| it.renumbered(hosts, bots))
            .collect();
        filter
    }

    #[inline]
    pub fn matches_time(&self, time: Timestamp) -> bool {
        self.period.contains(time) && !self.skipped_periods.iter().any(|it| it.contains(time))
    }

    /// `client` is `None` where the address is not known.
    #[inline]
    pub fn matches_address(&self, client: Option<IpAddr>) -> bool {
        let is_in = |networks: &[IpNetwork]| {
            client.is_some_and(|client| networks.iter().any(|network| network.contains(client)))
        };
        (self.addresses.is_empty() || is_in(&self.addresses)) && !is_in(&self.skipped_addresses)
    }

    #[inline]
    pub fn matches_status(&self, status: Status) -> bool {
        let statuses = self.statuses.as_ref();
        statuses.is_none_or(|statuses| statuses.contains(status))
    }

    #[inline]
    pub fn matches_url(&self, host: HostId, url: Url<'_>, bot: Option<BotId>) -> bool {
        let is_in = |set: &UrlSet| (set.contains)(host, url, bot);
        self.urls.iter().all(|test| test.passes(url, is_in))
    }

    /// Whether [`Self::matches_url`] may give another answer for another bot.
    pub fn tests_urls_by_bot(&self) -> bool {
        (self.urls.iter()).any(|test| matches!(test, UrlTest::In(set) if set.differs_by_bot))
    }

    /// `None` stands for lines that log no host.
    pub fn matches_host(&self, name: Option<&str>) -> bool {
        self.hosts.is_empty() || self.hosts.iter().any(|it| it == name.unwrap_or_default())
    }

    /// Tests only the host and the URL, for a page that need not be in the log, such as one from a
    /// sitemap. Such a page is in no [`UrlSet`], and `except` is not consulted.
    pub fn matches_page(&self, host: Option<&str>, url: Url<'_>) -> bool {
        self.matches_host(host) && self.matches_listed_url(url)
    }

    /// Like [`Self::matches_page`], on any host.
    pub fn matches_listed_url(&self, url: Url<'_>) -> bool {
        self.urls.iter().all(|test| test.passes(url, |_| false))
    }

    /// The patterns that the URLs must match, as `--url` gave them.
    pub fn url_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.urls.iter().flat_map(|test| match test {
            UrlTest::MatchesAny(patterns) => &patterns[..],
            _ => &[],
        })
    }
}

impl UrlTest {
    #[inline]
    fn passes(&self, url: Url<'_>, is_in: impl Fn(&UrlSet) -> bool) -> bool {
        match self {
            Self::Is(kind) => kind.includes(url),
            Self::IsNot(kind) => !kind.includes(url),
            Self::MatchesAny(patterns) => patterns.iter().any(|it| it.matches(url.text)),
            Self::InAnySection(sections) => sections.iter().any(|it| it == url.section()),
            Self::HasTemplate(template) => *template == url.template(),
            Self::In(set) => is_in(set),
        }
    }
}

impl UrlKind {
    #[inline]
    fn includes(self, url: Url<'_>) -> bool {
        match self {
            Self::Empty => url.text.is_empty(),
            Self::Asset => url.is_asset(),
            Self::Document => url.is_document(),
            Self::RobotsTxt => url.is_robots_txt(),
            Self::Probe => url.is_probe(),
            Self::Attack => url.is_attack(),
            Self::Linked => !url.text.is_empty() && !url.is_conventional(),
        }
    }
}

impl UrlSet {
    pub fn new(
        name: impl Into<String>,
        contains: impl Fn(HostId, Url<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            differs_by_bot: false,
            ..Self::by_bot(name, move |host, url, _| contains(host, url))
        }
    }

    /// A set that differs by the bot. It is tested for each of a page's bots, and so is slower.
    pub fn by_bot(
        name: impl Into<String>,
        contains: impl Fn(HostId, Url<'_>, Option<BotId>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            contains: Arc::new(contains),
            differs_by_bot: true,
        }
    }
}

impl fmt::Debug for UrlSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UrlSet").field(&self.name).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_filter_is_serialised_with_names_and_ranges() {
        let filter = HitFilter::search_crawlers()
            .on_host(Some("example.com"))
            .status(Status::is_failure)
            .url(UrlTest::MatchesAny(vec![Pattern::new("/shop/*?")]))
            .url(UrlTest::In(UrlSet::new("trap.facets", |_, _| true)));
        let json = serde_json::to_value(filter).unwrap();
        assert_eq!(json["senders"], json!(["search-engines"]));
        assert_eq!(json["hosts"], json!(["example.com"]));
        assert_eq!(
            json["statuses"],
            json!([{"start": 429, "end": 429}, {"start": 500, "end": 599}, {"start": 1000, "end": 1000}])
        );
        assert_eq!(
            json["urls"],
            json!([{"matches-any": ["/shop/*?"]}, {"in": "trap.facets"}])
        );
    }

    #[test]
    fn a_server_rule_is_serialised_and_tests_pages_by_name() {
        let filter = HitFilter {
            peers: [IpAddr::from([203, 0, 113, 9])].into(),
            agents: Vec::from_iter(AgentPattern::new("^Java")),
            urls: vec![UrlTest::MatchesAny(vec![Pattern::new("/a")])],
            ..HitFilter::default().possibly_on_host(Some("a.example"))
        };
        for (host, url, expected) in [
            (Some("a.example"), "/a?b.css", true),
            (None, "/a.css/b", true),
            (Some("b.example"), "/a", false),
            (None, "/b", false),
        ] {
            assert_eq!(filter.matches_page(host, Url::new(url)), expected, "{url}");
        }
        let json = serde_json::to_value(filter).unwrap();
        assert_eq!(json["peers"], json!(["203.0.113.9"]));
        assert_eq!(
            json["agents"],
            json!([{"text": "Java", "before": "end", "after": "word"}])
        );
        assert_eq!(json["urls"], json!([{"matches-any": ["/a"]}]));
    }
}
