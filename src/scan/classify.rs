//! Works out who made a request, for which host, and whether the filter wants it.

use std::net::IpAddr;
use std::sync::Arc;

use super::claim::{ClaimKey, VerdictSource};
use super::clients::{RequestTraits, TextKey, TraitFinder};
use super::matcher::matches_bot;
use super::referrer::{self, Referrer};
use super::scanner::ScanContext;
use super::summary::FileId;
use crate::bots::{Bot, BotIdentity, Browser, Device};
use crate::model::time::Day;
use crate::model::url::{self, Url};
use crate::model::{BotId, ClaimId, Field, HostId, Purpose, ReferrerId, Request};
use crate::util::find;
use crate::util::intern::Memo;
use crate::verify::StoredJudgement;

/// The bot that a user agent names, with all that the scan needs to know of it for each request.
#[derive(Clone, Copy)]
pub(crate) struct ClaimedBot {
    pub id: BotId,
    pub(super) device: Option<Device>,
    any_address: bool,
    pub(super) is_monitor: bool,
    /// Whether the filter's senders include it.
    pub(super) is_wanted: bool,
}

/// What is known of a request's sender before its referrer is looked at.
#[derive(Clone, Copy)]
pub(crate) enum ClientKind<'a> {
    Bot(ClaimedBot, VerdictSource),
    /// Not a bot. The request's referrer and query tell whether it is a visit.
    Unnamed(UnnamedAgent),
    /// Not a bot, and read from a store.
    Stored(StoredClient<'a>),
}

/// A user agent that is not a bot's.
#[derive(Clone, Copy)]
pub(crate) struct UnnamedAgent {
    pub(super) key: TextKey,
    /// Unknown unless a sink [needs](super::Sink::needs_traits) it.
    pub(super) browser: Browser,
}

/// What a store keeps of a request that names no bot.
#[derive(Clone, Copy)]
pub(crate) struct StoredClient<'a> {
    /// Set if it is a visit. The request's URL is then the landing path.
    pub referrer: Option<ReferrerId>,
    /// `None` if an early release stored it.
    pub traits: Option<(RequestTraits, Browser)>,
    pub pattern: &'a str,
}

/// One thread's look-ups. Each is made once per distinct user agent, host, referring site or claim.
pub(crate) struct Classifier {
    pub(super) context: Arc<ScanContext>,
    agents: Memo<Result<ClaimedBot, UnnamedAgent>>,
    hosts: Memo<(HostId, bool)>,
    no_host: Option<(HostId, bool)>,
    referrers: Memo<Option<ReferrerId>>,
    claims: Memo<ClaimId>,
    pub(super) traits: TraitFinder,
}

impl Classifier {
    pub(super) fn new(context: Arc<ScanContext>) -> Self {
        let (agents, hosts, no_host, referrers, claims, traits) = Default::default();
        Self {
            context,
            agents,
            hosts,
            no_host,
            referrers,
            claims,
            traits,
        }
    }

    /// Returns the bot that a user agent names. `needs_browser` must be the same in every call.
    #[inline(always)]
    pub fn bot_of_agent(
        &mut self,
        user_agent: &[u8],
        needs_browser: bool,
    ) -> Result<ClaimedBot, UnnamedAgent> {
        let context = &*self.context;
        self.agents.get_or(user_agent, || {
            let identity = context.ids.catalogue.identify(user_agent);
            let bot = identity.map(|identity| ClaimedBot::new(identity, context));
            bot.ok_or_else(|| UnnamedAgent {
                key: TextKey::of(user_agent),
                browser: if needs_browser {
                    Browser::of(user_agent)
                } else {
                    Browser::default()
                },
            })
        })
    }

    /// Returns the catalogue's bot of this name, or else an unlisted bot with this purpose.
    pub fn bot_named(&self, name: &str, purpose: Purpose) -> ClaimedBot {
        let identity = match self.context.ids.catalogue.find(name) {
            Some(index) => BotIdentity::Listed {
                index,
                device: None,
                any_address: false,
            },
            None => BotIdentity::Unlisted {
                name: name.into(),
                purpose,
            },
        };
        ClaimedBot::new(identity, &self.context)
    }

    /// Returns the source for claims that are to keep this judgement.
    pub fn keep_judgement(&self, judgement: &StoredJudgement) -> VerdictSource {
        VerdictSource::Earlier(self.context.ids.earlier_judgement(judgement))
    }

    /// Returns the host's number, and whether the filter's hosts include it.
    #[inline(always)]
    pub(super) fn host(&mut self, logged: &[u8]) -> (HostId, bool) {
        let context = &*self.context;
        let look_up = || {
            let name = url::normalise_host(logged);
            let is_wanted = context.settings.filter.matches_host(Some(&name));
            (context.ids.host(&name), is_wanted)
        };
        match logged {
            b"" => *self.no_host.get_or_insert_with(look_up),
            _ => self.hosts.get_or(logged, look_up),
        }
    }

    #[inline(always)]
    pub(super) fn claim(
        &mut self,
        (bot, verdict_source): (ClaimedBot, VerdictSource),
        client: Option<IpAddr>,
        day: Day,
        file: FileId,
    ) -> ClaimId {
        let key = ClaimKey {
            bot: bot.id,
            address: client,
            day,
            file,
            any_address: bot.any_address,
            verdict_source,
        };
        self.claims.get_or(key, || self.context.ids.claim(&key))
    }

    /// Returns who sent this person, and the path that they landed on. A request for an asset,
    /// such as an image shown in search results, is not a visit.
    #[inline]
    pub(super) fn visit<'u>(
        &mut self,
        request: &Request<'_>,
        url: &'u [u8],
    ) -> Option<(ReferrerId, Field<'u>)> {
        let query = find::byte(b'?', url);
        let tagged = query.and_then(|mark| Referrer::of_query(&url[mark + 1..]));
        let referrer = tagged.or_else(|| {
            let site = Some(referrer::host_of(&request.referrer)).filter(|it| !it.is_empty())?;
            let named = self.referrers.get_or(site, || Referrer::of_host(site));
            named.filter(|_| !referrer::is_forged(&request.referrer))
        })?;
        let path = url::normalise(&url[..query.unwrap_or(url.len())]);
        let is_page =
            str::from_utf8(&path).is_ok_and(|path| !path.is_empty() && !Url::new(path).is_asset());
        is_page.then_some((referrer, path))
    }
}

impl ClaimedBot {
    fn new(identity: BotIdentity, context: &ScanContext) -> Self {
        let (ids, filter) = (&context.ids, &context.settings.filter);
        match identity {
            BotIdentity::Listed {
                index,
                device,
                any_address,
            } => {
                let bot = &ids.catalogue.bots()[index];
                Self {
                    id: BotId(index as u16),
                    device,
                    any_address,
                    is_monitor: bot.purpose == Purpose::Monitor,
                    is_wanted: matches_bot(filter, bot),
                }
            }
            BotIdentity::Unlisted { name, purpose } => Self {
                id: ids.unlisted_bot(&name, purpose),
                device: None,
                any_address: false,
                is_monitor: purpose == Purpose::Monitor,
                is_wanted: matches_bot(filter, &Bot::unlisted(&name, purpose)),
            },
        }
    }
}
