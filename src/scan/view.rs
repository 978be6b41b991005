//! The read-only view of a scan that analyses work on: its hits, and the names behind their numbers.

use std::sync::Arc;

use foldhash::HashMap;

use super::Clients;
use super::matcher::HitMatcher;
use super::table::{LandingQuery, SealedTable, Shard};
use crate::bots::{Bot, BotCatalogue};
use crate::model::time::{Span, Zone};
use crate::model::url::Url;
use crate::model::{
    BotId, BotSender, ClaimId, Hit, HitFilter, HostId, LinePosition, Result, Trust, Visit,
};
use crate::verify::AsnDatabase;

pub(crate) struct CrawlView {
    /// The zone in which the report shows times.
    pub zone: Zone,
    /// What was counted.
    pub filter: HitFilter,
    /// From the first counted request to the last, on any URL. Hits with stray dates lie outside it.
    pub span: Span,
    pub catalogue: &'static BotCatalogue,
    /// Each bot's hits on each host, without impostors'.
    pub host_hits: HashMap<(BotId, HostId), u64>,
    /// Knows no owner, unless the caller of the scan has put a database here.
    pub owners: AsnDatabase,
    /// The classes of the clients that name no bot. Empty if the scan had no client table.
    pub clients: Clients,
    /// By [`BotId`].
    pub(super) bots: Vec<Bot>,
    /// By [`HostId`]. The empty name stands for lines that log no host.
    pub(super) hosts: Vec<String>,
    /// By claim. `None` for a claim whose requests were all filtered out.
    pub(super) senders: Vec<Option<BotSender>>,
    /// By claim, the position before the first line of its file.
    pub(super) file_starts: Vec<LinePosition>,
    pub(super) table: SealedTable,
}

impl CrawlView {
    pub fn bot(&self, id: BotId) -> &Bot {
        &self.bots[usize::from(id.0)]
    }

    pub fn bots(&self) -> impl Iterator<Item = (BotId, &Bot)> {
        (0..).map(BotId).zip(&self.bots)
    }

    /// `None` where the log names no host.
    pub fn host(&self, id: HostId) -> Option<&str> {
        Some(self.hosts[usize::from(id.0)].as_str()).filter(|name| !name.is_empty())
    }

    /// The name is empty where the log names no host.
    pub fn hosts(&self) -> impl Iterator<Item = (HostId, &str)> {
        (0..).map(HostId).zip(self.hosts.iter().map(String::as_str))
    }

    /// The inverse of [`Self::host`].
    pub fn host_id(&self, name: Option<&str>) -> Option<HostId> {
        let name = name.unwrap_or_default();
        self.hosts().find(|it| it.1 == name).map(|(id, _)| id)
    }

    pub fn has_hosts(&self) -> bool {
        self.hosts.iter().any(|name| !name.is_empty())
    }

    /// `None` for a claim whose requests were all filtered out.
    pub fn sender_of(&self, claim: ClaimId) -> Option<BotSender> {
        *self.senders.get(claim.0 as usize)?
    }

    /// Whether only some URLs were counted.
    pub fn filters_urls(&self) -> bool {
        !self.filter.urls.is_empty()
    }

    pub fn hits_on(&self, bot: BotId, host: HostId) -> u64 {
        self.host_hits.get(&(bot, host)).copied().unwrap_or(0)
    }

    /// Whether the bot finds its URLs by following links.
    pub fn is_crawler(&self, id: BotId) -> bool {
        self.bot(id).follows_links()
    }

    /// Whether a hit is one of [`HitFilter::search_crawlers`].
    pub fn is_search_crawler(&self, sender: BotSender) -> bool {
        sender.trust >= Trust::Unproven && self.bot(sender.bot).is_search_engine()
    }

    pub fn matcher(&self, filter: &HitFilter) -> HitMatcher {
        HitMatcher::new(filter, self)
    }

    /// Returns one shard of the hit table. Impostors' hits and automated visits are left out.
    pub fn shard(&self, index: usize) -> Result<Arc<Shard>> {
        self.table.shard(index, self, None)
    }

    /// The same, but it may lack the pages of the hosts that are not wanted.
    pub fn shard_of_hosts(
        &self,
        index: usize,
        is_wanted: impl Fn(HostId) -> bool,
    ) -> Result<Arc<Shard>> {
        self.table.shard(index, self, Some(&is_wanted))
    }

    /// Calls `visit` with each person's arrival from a search engine or an assistant.
    pub fn for_each_landing(&self, visit: impl FnMut(Visit, Url<'_>, LandingQuery)) -> Result<()> {
        self.table.for_each_landing(self, visit)
    }

    /// Calls `visit` with the host, the missing URL and the linking page of each link that failed.
    pub fn for_each_dead_link(&self, visit: impl FnMut(HostId, Url<'_>, &str)) -> Result<()> {
        self.table.for_each_dead_link(self, visit)
    }

    /// Returns one bot's hits on a page without those that have stray dates, unless all have.
    pub fn without_strays<'a>(&self, hits: &'a [Hit]) -> &'a [Hit] {
        let start = hits.partition_point(|hit| hit.time < self.span.first);
        let end = hits.partition_point(|hit| hit.time <= self.span.last);
        if start < end { &hits[start..end] } else { hits }
    }
}
