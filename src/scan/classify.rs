//! From a parsed request to who made it, for which host, and whether the run is about it.

use std::net::IpAddr;

use super::claim::ClaimKey;
use super::filter::Filter;
use super::names::Names;
use super::referrer::{self, Referrer};
use super::summary::FileId;
use crate::agent::{Device, Identity};
use crate::format::{Field, Request};
use crate::intern::{Memo, TextMemo};
use crate::table::{BotId, ClaimId, HostId, ReferrerId};
use crate::time::Day;
use crate::url::{self, Url};
use crate::verify::{Proxies, parse_address};

#[derive(Clone, Copy)]
struct Agent {
    bot: BotId,
    device: Option<Device>,
    any_address: bool,
    has_operator: bool,
    wanted: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Claimant {
    pub claim: ClaimId,
    pub device: Option<Device>,
}

pub(super) struct Event<'a> {
    pub client: Option<IpAddr>,
    /// `None` for anyone who does not say they are a bot.
    pub bot: Option<Claimant>,
    pub host: HostId,
    /// The path and query, not yet normalised.
    pub url: Field<'a>,
    /// Whether it passes the filters on time, host and address.
    pub in_scope: bool,
    /// Whether it passes the filter on bots too.
    pub counted: bool,
}

/// Does the text work once per distinct user agent, host and referring site.
pub(super) struct Classifier<'a> {
    names: &'a Names,
    proxies: &'a Proxies,
    filter: &'a Filter,
    agents: TextMemo<Option<Agent>>,
    hosts: TextMemo<(HostId, bool)>,
    referrers: TextMemo<Option<ReferrerId>>,
    claims: Memo<ClaimKey, ClaimId>,
}

impl<'a> Classifier<'a> {
    pub fn new(names: &'a Names, proxies: &'a Proxies, filter: &'a Filter) -> Self {
        let (agents, hosts, referrers, claims) = Default::default();
        Self {
            names,
            proxies,
            filter,
            agents,
            hosts,
            referrers,
            claims,
        }
    }

    #[inline]
    pub fn classify<'r>(&mut self, file: FileId, request: &'r Request<'_>) -> Event<'r> {
        let (names, filter) = (self.names, self.filter);
        let mut client = parse_address(&request.peer);
        // A peer that is a host name is no proxy of ours, so its chain is not believed.
        if !request.forwarded.is_empty()
            && (client.is_some() || request.peer.is_empty() || request.peer.starts_with(b"unix:"))
        {
            client = self.proxies.client(client, &request.forwarded);
        }
        let (target_host, url) = url::split_target(&request.target);
        let host = if request.host.is_empty() {
            target_host
        } else {
            &request.host
        };
        let (host, host_wanted) = self.hosts.get_or(host, || {
            let name = url::normalise_host(host);
            (names.host(&name), filter.wants_host(&name))
        });
        let agent = self
            .agents
            .get_or(&request.agent, || identify(names, filter, &request.agent));
        let bot = agent.map(|agent| {
            let key = ClaimKey {
                bot: agent.bot,
                address: client.filter(|_| agent.has_operator),
                day: Day::utc(request.time),
                file,
                any_address: agent.any_address,
            };
            Claimant {
                claim: self.claims.get_or(key, |key| names.claim(key)),
                device: agent.device,
            }
        });
        let in_scope =
            host_wanted && filter.period.contains(request.time) && !filter.ignores(client);
        let counted = in_scope && agent.map_or(filter.bots.is_empty(), |agent| agent.wanted);
        Event {
            client,
            bot,
            host,
            url,
            in_scope,
            counted,
        }
    }

    /// Who sent this visitor, and the path they landed on. Images shown elsewhere are no visits.
    #[inline]
    pub fn referral<'r>(
        &mut self,
        request: &Request<'_>,
        url: &'r [u8],
    ) -> Option<(ReferrerId, Field<'r>)> {
        let query = memchr::memchr(b'?', url);
        let site = referrer::host_of(&request.referrer);
        let tagged = query.and_then(|mark| Referrer::of_query(&url[mark + 1..]));
        let referrer =
            tagged.or_else(|| self.referrers.get_or(site, || Referrer::of_host(site)))?;
        let path = url::normalise(&url[..query.unwrap_or(url.len())]);
        let is_page =
            str::from_utf8(&path).is_ok_and(|path| !path.is_empty() && !Url::new(path).is_asset());
        is_page.then_some((referrer, path))
    }
}

fn identify(names: &Names, filter: &Filter, user_agent: &[u8]) -> Option<Agent> {
    Some(match names.catalogue.identify(user_agent)? {
        Identity::Listed {
            index,
            device,
            any_address,
        } => {
            let bot = &names.catalogue.bots()[index];
            let has_operator = !bot.operator.is_empty() || bot.method.is_some();
            Agent {
                bot: BotId(index as u16),
                device,
                any_address,
                has_operator,
                wanted: filter.wants_bot(&bot.name, bot.purpose),
            }
        }
        Identity::Unlisted { name, purpose } => Agent {
            bot: names.unlisted_bot(&name, purpose),
            device: None,
            any_address: false,
            has_operator: false,
            wanted: filter.wants_bot(&name, purpose),
        },
    })
}
