//! Matches the hosts of sitemaps and exports to the log's, and gives each page the key by which
//! they are joined.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::listed::PageListing;
use crate::analysis::site::LoggedHosts;
use crate::analysis::sweep::sweep_pages;
use crate::model::url::{decode_punctuation, without_www};
use crate::model::{HostId, Result};
use crate::scan::CrawlView;
use crate::util::words::list;

/// In a log without hosts, a further host must have this many of its paths.
const MIN_SHARED_PATHS: u64 = 5;

/// A host of the joined table. They are numbered in the order of their names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct JoinedHost(pub u32);

impl JoinedHost {
    /// `url` is normalised.
    pub fn key(self, url: &str) -> u64 {
        xxh3_64_with_seed(decode_punctuation(url).as_bytes(), self.0.into())
    }
}

#[derive(Clone)]
pub(super) struct HostMap {
    /// By [`JoinedHost`], its name and whether the log covers it. The name is empty if none is known.
    hosts: Vec<(String, bool)>,
    /// By [`HostId`].
    logged: Vec<JoinedHost>,
    /// The empty name stands for a list's bare paths.
    listed: HashMap<String, JoinedHost>,
}

impl HostMap {
    pub fn new(
        crawl: &CrawlView,
        listings: &[PageListing],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let known = LoggedHosts::of(crawl);
        let names =
            BTreeSet::from_iter(listings.iter().flat_map(|it| it.hosts).map(String::as_str));
        let mut listed = BTreeMap::from_iter(
            names
                .iter()
                .map(|&name| (name, known.find(name).unwrap_or(name))),
        );
        let mut covered = BTreeSet::from_iter(known.names());
        let busiest_listed = known
            .names()
            .find(|it| listed.values().any(|name| name == it));
        let has_unnamed_lines = known.0.iter().any(|it| it.1.is_none()) || !crawl.has_hosts();
        let mut unnamed = busiest_listed
            .filter(|_| has_unnamed_lines)
            .unwrap_or_default();
        if has_unnamed_lines && busiest_listed.is_none() {
            let served = served_hosts(crawl, listings, &names)?;
            let is_one_site = served
                .iter()
                .all(|it| without_www(it) == without_www(served[0]));
            unnamed = served
                .first()
                .copied()
                .filter(|_| is_one_site)
                .unwrap_or_default();
            listed.extend(served.iter().map(|name| (*name, unnamed)));
            if !is_one_site || served.len() < names.len() {
                notes.push(format!(
                    "The log names no host. By its paths, it was taken to be of {}; --site GLOB=HOST says which.",
                    list(&served, 3)
                ));
            }
        }
        covered.extend(has_unnamed_lines.then_some(unnamed));
        listed.insert("", busiest_listed.or(known.busiest()).unwrap_or(unnamed));

        let logged = Vec::from_iter(
            crawl
                .hosts()
                .map(|(_, name)| if name.is_empty() { unnamed } else { name }),
        );
        let all = Vec::from_iter(BTreeSet::from_iter(
            logged.iter().chain(listed.values()).copied(),
        ));
        let number = |name: &str| JoinedHost(all.partition_point(|it| *it < name) as u32);
        // A host that only people asked for is in the log all the same.
        let is_covered = |name: &str| {
            covered.contains(name) || (logged.contains(&name) && !names.contains(name))
        };
        Ok(Self {
            hosts: all
                .iter()
                .map(|name| ((*name).into(), is_covered(name)))
                .collect(),
            logged: logged.iter().map(|name| number(name)).collect(),
            listed: listed
                .iter()
                .map(|(name, own)| ((*name).into(), number(own)))
                .collect(),
        })
    }

    pub fn of_logged(&self, host: HostId) -> JoinedHost {
        self.logged[usize::from(host.0)]
    }

    /// `name` is empty for a bare path.
    pub fn of_listed(&self, name: &str) -> JoinedHost {
        self.listed[name]
    }

    pub fn name(&self, host: JoinedHost) -> Option<&str> {
        Some(self.hosts[host.0 as usize].0.as_str()).filter(|it| !it.is_empty())
    }

    pub fn is_covered(&self, host: JoinedHost) -> bool {
        self.hosts[host.0 as usize].1
    }
}

/// How many of a host's listed URLs the log has served. The order is by `served` first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct PathOverlap {
    served: u64,
    listed: u64,
}

/// Returns the listed hosts that a log without hosts seems to be of, the likeliest first.
fn served_hosts<'a>(
    crawl: &CrawlView,
    listings: &[PageListing],
    names: &BTreeSet<&'a str>,
) -> Result<Vec<&'a str>> {
    let mut counts = BTreeMap::<&str, PathOverlap>::new();
    let is_one_site = BTreeSet::from_iter(names.iter().map(|it| without_www(it))).len() <= 1;
    let key = |url: &str| JoinedHost(0).key(url);
    let served = match is_one_site {
        true => HashSet::default(),
        false => HashSet::from_iter(sweep_pages(crawl, |keys: &mut Vec<u64>, page| {
            let is_served =
                !page.visits.is_empty() || page.hits.iter().any(|it| it.status.is_success());
            keys.extend(is_served.then(|| key(page.url.text)));
        })?),
    };
    for listing in listings {
        for (host, url) in listing.pages()? {
            let overlap = counts.entry(host).or_default();
            overlap.served += u64::from(!is_one_site && served.contains(&key(url)));
            overlap.listed += 1;
        }
    }
    let counts_of = |name: &str| counts.get(name).copied().unwrap_or_default();
    let mut names = Vec::from_iter(names.iter().copied());
    names.sort_by_key(|name| std::cmp::Reverse(counts_of(name)));
    let Some(&best) = names.first() else {
        return Ok(names);
    };
    let share = |name: &str| counts_of(name).served as f64 / counts_of(name).listed.max(1) as f64;
    names.retain(|name| {
        without_www(name) == without_www(best)
            || (counts_of(name).served >= MIN_SHARED_PATHS && 2.0 * share(name) >= share(best))
    });
    Ok(names)
}
