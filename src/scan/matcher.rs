//! Testing hits against a [`HitFilter`].

use std::net::IpAddr;
use std::sync::Mutex;

use foldhash::HashSet;

use super::table::{Page, Shard};
use super::{CrawlView, Referrer};
use crate::bots::Bot;
use crate::model::url::Url;
use crate::model::{
    GroupId, Hit, HitFilter, ReferrerId, Request, Sender, Status, UrlKind, UrlTest, Who,
    parse_address,
};
use crate::util::intern::Memo;
use crate::util::threads::lock;

/// A filter whose names have been looked up among one scan's bots and hosts.
pub(crate) struct HitMatcher {
    filter: HitFilter,
    /// Whether each bot matches, by `BotId`.
    bots: Vec<bool>,
    /// Whether each host matches, by `HostId`. `None` if all do.
    hosts: Option<Vec<bool>>,
    /// The groups that the filter names.
    groups: Vec<GroupId>,
    /// Whether each user agent seen so far matches, since searching one is slow.
    agents: Mutex<Memo<bool>>,
    except: Vec<Self>,
    tests_urls_by_bot: bool,
}

impl HitMatcher {
    pub(super) fn new(filter: &HitFilter, crawl: &CrawlView) -> Self {
        let (bots, hosts) = (&crawl.bots, &crawl.hosts);
        let is_named = |id: &String| filter.senders.contains(&Who::Group(id.clone()));
        let groups = crawl
            .clients
            .groups()
            .filter(|(_, group)| is_named(&group.id));
        let except = filter.except.iter();
        // A filter may name thousands of hosts.
        let named = HashSet::from_iter(&filter.hosts);
        Self {
            bots: bots.iter().map(|bot| matches_bot(filter, bot)).collect(),
            hosts: (!named.is_empty()).then(|| hosts.iter().map(|it| named.contains(it)).collect()),
            groups: groups.map(|(id, _)| id).collect(),
            agents: Mutex::default(),
            except: except.map(|it| Self::new(it, crawl)).collect(),
            tests_urls_by_bot: filter.tests_urls_by_bot(),
            filter: filter.clone(),
        }
    }

    pub fn filter(&self) -> &HitFilter {
        &self.filter
    }

    /// Tests a hit without its request, so a filter on peers or user agents never matches.
    /// `client` is `None` where the address is not known, as in the hit table.
    pub fn matches(&self, hit: &Hit<Sender>, url: Url<'_>, client: Option<IpAddr>) -> bool {
        self.matches_request(hit, url, client, &Request::default())
    }

    /// Tests a hit together with the request that it was made from.
    pub fn matches_request(
        &self,
        hit: &Hit<Sender>,
        url: Url<'_>,
        client: Option<IpAddr>,
        request: &Request<'_>,
    ) -> bool {
        self.matches_sender(hit.sender)
            && self.matches_hit(hit)
            && self.filter.matches_address(client)
            && self.matches_client(client)
            && self.matches_peer(&request.peer)
            && (!self.filter.is_post || request.is_post())
            && (!self.filter.lacks_agent || request.agent.is_empty())
            && (!self.filter.lacks_referrer || request.referrer.is_empty())
            && self.matches_agent(&request.agent)
            && self.matches_url(hit, url)
            && !(self.except.iter()).any(|it| it.matches_request(hit, url, client, request))
    }

    fn matches_client(&self, client: Option<IpAddr>) -> bool {
        let clients = &self.filter.clients;
        clients.is_empty() || client.is_some_and(|client| clients.contains(&client))
    }

    fn matches_peer(&self, peer: &[u8]) -> bool {
        let peers = &self.filter.peers;
        peers.is_empty() || parse_address(peer).is_some_and(|peer| peers.contains(&peer))
    }

    fn matches_agent(&self, agent: &[u8]) -> bool {
        let patterns = &self.filter.agents;
        patterns.is_empty()
            || lock(&self.agents).get_or(agent, || patterns.iter().any(|it| it.matches(agent)))
    }

    #[inline(always)]
    fn matches_sender(&self, sender: Sender) -> bool {
        let filter = &self.filter;
        match sender {
            Sender::Bot(sender) => {
                self.bots[usize::from(sender.bot.0)]
                    && any(&filter.verdicts, |verdict| *verdict == sender.verdict)
                    && (filter.trust.as_ref()).is_none_or(|trust| trust.contains(&sender.trust))
            }
            Sender::Visitor(referrer) => {
                any(&filter.senders, |who| includes_visitor(who, referrer))
            }
            Sender::Automated(group) => filter.senders.is_empty() || self.groups.contains(&group),
            Sender::Person => any(&filter.senders, |who| *who == Who::People),
        }
    }

    #[inline]
    fn matches_hit<S>(&self, hit: &Hit<S>) -> bool {
        self.filter.matches_status(hit.status)
            && (self.hosts.as_ref()).is_none_or(|hosts| hosts[usize::from(hit.host.0)])
            && hit.duration >= self.filter.min_duration
            && self.filter.matches_time(hit.time)
    }

    #[inline]
    fn matches_url(&self, hit: &Hit<Sender>, url: Url<'_>) -> bool {
        let bot = hit.sender.bot().map(|sender| sender.bot);
        self.filter.matches_url(hit.host, url, bot)
    }

    #[inline]
    fn excludes(&self, hit: &Hit<Sender>, url: Url<'_>, client: Option<IpAddr>) -> bool {
        self.except.iter().any(|it| it.matches(hit, url, client))
    }

    /// Fills `selected` with the shard's matching hits and visits, page by page, each with the number
    /// of its page.
    pub fn select(&self, shard: &Shard, selected: &mut Vec<(u32, Hit<Sender>)>) {
        selected.clear();
        let filter = &self.filter;
        let is_for_robots_txt = |test: &_| matches!(test, &UrlTest::Is(UrlKind::RobotsTxt));
        if self.needs_request()
            || (filter.min_duration.is_some() && !shard.has_durations())
            || (filter.urls.iter().any(is_for_robots_txt) && !shard.has_robots_txt())
        {
            return;
        }
        let url = |page| (page, shard.url(page));
        // Most filters are about errors, and need not look at the hits that succeeded.
        if !filter.matches_status(Status::OK) {
            self.select_from(url, shard.hits_not_ok(), Sender::Bot, selected);
        } else if self.bots.contains(&true) {
            self.select_from(url, shard.hits(), Sender::Bot, selected);
        }
        let bots_end = selected.len();
        if any(&filter.senders, |who| {
            matches!(who, Who::People | Who::Visitors | Who::AssistantVisitors)
        }) {
            self.select_from(url, shard.visits(), Sender::Visitor, selected);
        }
        if bots_end > 0 && selected.len() > bots_end {
            selected.sort_by_key(|(page, _)| *page);
        }
    }

    /// Returns a page's matching hits and visits, each with its position among all of them.
    #[inline]
    pub fn select_on(&self, page: Page<'_>) -> Vec<(u32, Hit<Sender>)> {
        let (mut selected, url) = (Vec::new(), |_| (0, page.url));
        if !self.needs_request() {
            let visits = (page.hits.len() as u32..).zip(page.visits);
            self.select_from(url, (0..).zip(page.hits), Sender::Bot, &mut selected);
            self.select_from(url, visits, Sender::Visitor, &mut selected);
        }
        selected
    }

    fn needs_request(&self) -> bool {
        let filter = &self.filter;
        let is_for_anyone = filter.addresses.is_empty()
            && filter.clients.is_empty()
            && filter.peers.is_empty()
            && filter.agents.is_empty();
        !is_for_anyone || filter.is_post || filter.lacks_agent || filter.lacks_referrer
    }

    /// `page_of` turns the number that comes with a hit into that of its page, and its URL.
    #[inline]
    fn select_from<'a, 'u, S: Copy + 'a>(
        &self,
        page_of: impl Fn(u32) -> (u32, Url<'u>),
        hits: impl Iterator<Item = (u32, &'a Hit<S>)>,
        to_sender: impl Fn(S) -> Sender,
        selected: &mut Vec<(u32, Hit<Sender>)>,
    ) {
        // Testing a URL costs far more than the rest, so it is done once per page if possible.
        let (mut tested, mut url_matches) = (None, true);
        for (number, hit) in hits {
            let sender = to_sender(hit.sender);
            if !self.matches_hit(hit) || !self.matches_sender(sender) {
                continue;
            }
            let hit = hit.with_sender(sender);
            let (page, url) = page_of(number);
            let bot = sender.bot().filter(|_| self.tests_urls_by_bot);
            let key = Some((page, bot.map(|sender| sender.bot)));
            if !self.filter.urls.is_empty() && tested != key {
                (tested, url_matches) = (key, self.matches_url(&hit, url));
            }
            if url_matches && (self.except.is_empty() || !self.excludes(&hit, url, None)) {
                selected.push((number, hit));
            }
        }
    }
}

/// An empty list is no condition.
#[inline]
fn any<T>(choices: &[T], test: impl FnMut(&T) -> bool) -> bool {
    choices.is_empty() || choices.iter().any(test)
}

pub(super) fn matches_bot(filter: &HitFilter, bot: &Bot) -> bool {
    any(&filter.senders, |who| includes_bot(who, bot))
}

fn includes_bot(who: &Who, bot: &Bot) -> bool {
    match who {
        Who::Bots => true,
        Who::Bot(name) => name.eq_ignore_ascii_case(&bot.name),
        Who::BotsNamed(names) => names.contains(&bot.name),
        Who::Purpose(purpose) => *purpose == bot.purpose,
        Who::Crawlers => bot.follows_links(),
        Who::SearchEngines => bot.is_search_engine(),
        Who::People | Who::Visitors | Who::AssistantVisitors | Who::Group(_) => false,
    }
}

fn includes_visitor(who: &Who, referrer: ReferrerId) -> bool {
    match who {
        Who::People | Who::Visitors => true,
        Who::AssistantVisitors => Referrer::get(referrer).is_assistant,
        _ => false,
    }
}
