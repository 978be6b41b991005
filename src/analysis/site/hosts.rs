//! Matching the hosts that robots.txt and sitemaps name to those in the log.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::HostId;
use crate::model::url::without_www;
use crate::scan::CrawlView;

/// The hosts that bots visited, busiest first. `None` stands for lines that name no host.
pub(in crate::analysis) struct LoggedHosts<'a>(pub Vec<(HostId, Option<&'a str>)>);

impl<'a> LoggedHosts<'a> {
    pub fn of(crawl: &'a CrawlView) -> Self {
        let mut hits = BTreeMap::<_, u64>::new();
        // A host is in the log even if no bot asked for the URLs that were selected.
        for (id, name) in crawl.hosts().filter(|_| crawl.filters_urls()) {
            if crawl.filter.matches_host(Some(name)) {
                hits.insert((crawl.host(id), id.0), 0);
            }
        }
        for (&(_, host), count) in &crawl.host_hits {
            *hits.entry((crawl.host(host), host.0)).or_default() += count;
        }
        let mut hosts = Vec::from_iter(hits);
        hosts.sort_by_key(|(_, hits)| Reverse(*hits));
        Self(
            hosts
                .into_iter()
                .map(|((name, id), _)| (HostId(id), name))
                .collect(),
        )
    }

    /// The hosts that have a name, busiest first.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|(_, name)| *name)
    }

    /// The log's name for a host: its own, or else the same with or without `www.`.
    pub fn find(&self, name: &str) -> Option<&'a str> {
        let bare = without_www(name);
        let twin = || self.names().find(|known| without_www(known) == bare);
        self.names().find(|known| *known == name).or_else(twin)
    }

    pub fn busiest(&self) -> Option<&'a str> {
        self.0.first().and_then(|(_, name)| *name)
    }
}
