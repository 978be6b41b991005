//! Which of a log's hosts are other names for one site.

use foldhash::{HashMap, HashSet};

use crate::model::HostId;
use crate::model::url::{is_language, without_www};
use crate::scan::CrawlView;

/// Subdomains that hold another edition of a site on purpose. Language codes do too.
const EDITIONS: &[&str] = &["m", "mobile", "amp"];

/// How the log's hosts are related.
#[derive(Default)]
pub(in crate::analysis) struct HostRelations {
    /// For each host, the one that it may be a copy of: its parent domain, or its `www` variant.
    main_hosts: HashMap<HostId, HostId>,
    /// The hosts that differ from their main host only by `www`.
    www_variants: HashSet<HostId>,
    crawler_hits: HashMap<HostId, u64>,
}

impl HostRelations {
    pub fn of(crawl: &CrawlView) -> Self {
        let mut hosts = Self::default();
        for (&(bot, host), count) in &crawl.host_hits {
            if crawl.is_crawler(bot) {
                *hosts.crawler_hits.entry(host).or_default() += count;
            }
        }
        let named = hosts.crawler_hits.iter();
        let mut named = Vec::from_iter(
            named.filter_map(|(&host, &hits)| Some((hits, crawl.host(host)?, host))),
        );
        // Where a name occurs with and without `www`, the busier is inserted last and so wins.
        named.sort_unstable();
        let sites: HashMap<&str, HostId> = named
            .iter()
            .map(|&(_, name, host)| (without_www(name), host))
            .collect();
        for &(_, name, host) in &named {
            let name = without_www(name);
            let label = name.split('.').next().unwrap_or(name);
            let is_edition = label.len() == 2 || is_language(label) || EDITIONS.contains(&label);
            let mut parents = name
                .match_indices('.')
                .filter_map(|(dot, _)| sites.get(&name[dot + 1..]));
            if sites[name] != host {
                hosts.main_hosts.insert(host, sites[name]);
                hosts.www_variants.insert(host);
            } else if let Some(&parent) = parents.next().filter(|_| !is_edition) {
                hosts.main_hosts.insert(host, parent);
            }
        }
        hosts
    }

    /// The hosts on which crawlers made at least `hits` requests.
    pub fn with_min_hits(&self, hits: u64) -> Vec<HostId> {
        let busy = self.crawler_hits.iter().filter(|&(_, &own)| own >= hits);
        busy.map(|(&host, _)| host).collect()
    }

    /// The host that `host` may be a copy of, or else `host` itself.
    pub fn main_host(&self, host: HostId) -> HostId {
        self.main_hosts.get(&host).copied().unwrap_or(host)
    }

    pub fn is_www_variant(&self, host: HostId) -> bool {
        self.www_variants.contains(&host)
    }

    pub fn crawler_hits(&self, host: HostId) -> u64 {
        self.crawler_hits.get(&host).copied().unwrap_or(0)
    }
}
