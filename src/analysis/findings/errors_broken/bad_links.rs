//! One missing path under many prefixes, as a relative link on many pages makes it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::patterns::{LOST_VISIT_HARM, MissingPages, missing_hits};
use crate::analysis::findings::{PageCollector, busiest};
use crate::analysis::sweep::{Merge, sweep_pages};
use crate::model::url::{Url, is_variable};
use crate::model::{HostId, Result, Status, Who};
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::hash_sample::HashSample;

/// The paths of a host that are looked at.
const SAMPLE: usize = 1_000;
const MAX_PATH: usize = 400;
const MIN_PREFIXES: usize = 3;
/// No site has two folders with the same missing script by chance.
const MIN_PREFIXES_OF_ASSETS: usize = 2;
const MAX_PER_HOST: usize = 3;

/// A sample of each host's missing paths.
#[derive(Default)]
pub(super) struct MissingSample(HashMap<HostId, HashSample<String, SAMPLE>>);

impl PageCollector for MissingSample {
    #[inline]
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let mut missing = page.hits.iter().filter(|hit| hit.status.is_missing());
        if missing.any(|hit| crawl.is_search_crawler(hit.sender))
            && page.url.path.len() <= MAX_PATH
            && !(page.url.is_conventional() || page.url.is_probe())
        {
            let path = page.url.path;
            self.0
                .entry(page.host)
                .or_default()
                .add(path, || path.into());
        }
    }
}

impl Merge for MissingSample {
    fn merge(&mut self, other: Self) {
        for (host, paths) in other.0 {
            self.0.entry(host).or_default().merge(paths);
        }
    }
}

/// Where a path is cut into the page's prefix and the link.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    AfterTopFolder,
    BeforeLastName,
}

struct CutPath<'a> {
    /// With its final slash.
    prefix: &'a str,
    link: &'a str,
    /// The link's first segment.
    name: &'a str,
}

impl Cut {
    fn split(self, path: &str) -> Option<CutPath<'_>> {
        let inner = path.get(1..)?.trim_end_matches('/');
        let slash = match self {
            Self::AfterTopFolder => inner.find('/'),
            Self::BeforeLastName => inner.rfind('/'),
        };
        let (prefix, link) = path.split_at(slash? + 2);
        let name = link.split('/').next()?;
        Some(CutPath { prefix, link, name })
    }
}

/// Which paths are those of one bad link, or of several on the same pages.
#[derive(Clone)]
pub(super) struct LinkRule {
    cut: Cut,
    names: BTreeSet<String>,
    /// The prefix under which the links work.
    pub right_prefix: Option<String>,
    /// Prefixes that really have a file or folder of such a name.
    real_prefixes: BTreeSet<String>,
}

impl LinkRule {
    pub fn matches(&self, url: Url<'_>) -> bool {
        self.cut.split(url.path).is_some_and(|it| {
            self.names.contains(it.name)
                && self.right_prefix.as_deref() != Some(it.prefix)
                && !self.real_prefixes.contains(it.prefix)
        })
    }

    /// Returns the rule for the name that has the most paths, and the names that go with it.
    fn best(cut: Cut, paths: &[&str]) -> Option<(Self, String)> {
        let mut by_name = BTreeMap::<&str, (BTreeSet<&str>, Vec<&str>)>::new();
        for path in paths {
            if let Some(CutPath { prefix, name, .. }) = cut.split(path) {
                let (prefixes, paths) = by_name.entry(name).or_default();
                prefixes.insert(prefix);
                paths.push(path);
            }
        }
        let seeds = by_name.iter().filter(|(name, (prefixes, paths))| {
            let is_asset = paths.iter().all(|path| Url::new(path).is_style_or_script());
            let is_word = name.contains(|c: char| c.is_ascii_alphabetic()) && !is_variable(name);
            let least = if is_asset {
                MIN_PREFIXES_OF_ASSETS
            } else {
                MIN_PREFIXES
            };
            is_word && !name.starts_with("index.") && prefixes.len() >= least
        });
        let (seed, (own, own_paths)) =
            seeds.max_by_key(|(name, (_, paths))| (paths.len(), Reverse(*name)))?;
        let goes_with_it = |prefixes: &BTreeSet<&str>| {
            let shared = prefixes.intersection(own).count();
            shared >= 2 && 2 * shared >= prefixes.len()
        };
        let names = by_name
            .iter()
            .filter(|(_, (prefixes, _))| goes_with_it(prefixes));
        let rule = Self {
            cut,
            names: names.map(|(name, _)| (*name).into()).collect(),
            right_prefix: None,
            real_prefixes: BTreeSet::new(),
        };
        let is_folder = own_paths
            .iter()
            .filter_map(|it| cut.split(it))
            .any(|it| it.link.len() > it.name.len() + 1);
        Some((
            rule,
            format!("*/{seed}{}", if is_folder { "/*" } else { "" }),
        ))
    }
}

pub(super) struct BadLink {
    pub host: HostId,
    pub rule: LinkRule,
    /// Such as `*/js/*`.
    pub pattern: String,
    /// Of the sample, as are the links.
    pub prefixes: BTreeSet<String>,
    links: HashSet<String>,
    pub is_sampled: bool,
    pub counts: LinkCounts,
}

#[derive(Default)]
pub(super) struct LinkCounts {
    pub pages: MissingPages,
    /// The harm, by the template that would be blamed for it.
    pub by_template: HashMap<String, u64>,
}

impl Merge for LinkCounts {
    fn merge(&mut self, other: Self) {
        self.pages.merge(other.pages);
        self.by_template.merge(other.by_template);
    }
}

impl MissingSample {
    /// Returns the bad links of the hosts that are `wanted`, with exact counts.
    pub fn bad_links(
        &self,
        crawl: &CrawlView,
        wanted: impl Fn(HostId) -> bool,
    ) -> Result<Vec<BadLink>> {
        let hosts = self.0.iter().filter(|(host, _)| wanted(**host));
        let mut links =
            HashMap::from_iter(hosts.map(|(host, paths)| (*host, in_sample(*host, paths))));
        links.retain(|_, links| !links.is_empty());
        if !links.is_empty() {
            find_right_prefixes(&mut links, crawl)?;
            count(&mut links, crawl)?;
        }
        Ok(links.into_values().flatten().collect())
    }
}

fn in_sample(host: HostId, sample: &HashSample<String, SAMPLE>) -> Vec<BadLink> {
    let (mut paths, mut found) = (
        Vec::from_iter(sample.iter().map(String::as_str)),
        Vec::new(),
    );
    while found.len() < MAX_PER_HOST {
        let rules = [Cut::AfterTopFolder, Cut::BeforeLastName]
            .into_iter()
            .filter_map(|cut| LinkRule::best(cut, &paths));
        let covered =
            |rule: &LinkRule| paths.iter().filter(|it| rule.matches(Url::new(it))).count();
        let Some((rule, pattern)) = rules.min_by_key(|(rule, _)| Reverse(covered(rule))) else {
            break;
        };
        let own = Vec::from_iter(paths.extract_if(.., |it| rule.matches(Url::new(it))));
        let parts = || own.iter().filter_map(|path| rule.cut.split(path));
        found.push(BadLink {
            host,
            pattern,
            prefixes: parts().map(|it| it.prefix.into()).collect(),
            links: parts().map(|it| it.link.into()).collect(),
            is_sampled: sample.iter().len() == SAMPLE,
            counts: LinkCounts::default(),
            rule,
        });
    }
    found
}

/// Counts of served pages, by their prefix.
#[derive(Default)]
struct ServedUnder {
    /// Those that end in one of the missing links.
    by_link: HashMap<String, u64>,
    /// Those that only have its name.
    by_name: HashMap<String, u64>,
}

impl Merge for ServedUnder {
    fn merge(&mut self, other: Self) {
        self.by_link.merge(other.by_link);
        self.by_name.merge(other.by_name);
    }
}

/// Looks for the prefix under which most of the links are served. It is `/` for a link that lacks
/// its first slash. Also takes out the prefixes that serve other paths under the links' names.
fn find_right_prefixes(hosts: &mut HashMap<HostId, Vec<BadLink>>, crawl: &CrawlView) -> Result<()> {
    let found = sweep_pages(crawl, |found: &mut HashMap<_, ServedUnder>, page| {
        let Some(links) = hosts.get(&page.host) else {
            return;
        };
        if !page.url.query.is_empty() || !page.hits.iter().any(|hit| hit.status.is_success()) {
            return;
        }
        for (index, link) in links
            .iter()
            .enumerate()
            .filter(|it| it.1.rule.matches(page.url))
        {
            let prefix = link.rule.cut.split(page.url.path).map(|it| it.prefix);
            if let Some(prefix) = prefix.filter(|it| link.prefixes.contains(*it)) {
                let served = found.entry((page.host, index)).or_default();
                *served.by_name.entry(prefix.into()).or_default() += 1;
            }
        }
        let cuts = page
            .url
            .path
            .match_indices('/')
            .map(|(at, _)| page.url.path.split_at(at + 1));
        for (prefix, rest) in cuts.take(2) {
            for (index, _) in links
                .iter()
                .enumerate()
                .filter(|(_, it)| it.links.contains(rest))
            {
                let served = found.entry((page.host, index)).or_default();
                *served.by_link.entry(prefix.into()).or_default() += 1;
            }
        }
    })?;
    for ((host, index), ServedUnder { by_link, by_name }) in found {
        let link = &mut hosts.get_mut(&host).expect("a host that was looked up")[index];
        link.prefixes.retain(|it| !by_name.contains_key(it));
        link.rule.real_prefixes.extend(by_name.into_keys());
        let (prefix, pages) = busiest(by_link.iter().map(|(it, pages)| (it.as_str(), *pages)));
        if 2 * pages > by_link.values().sum() && 5 * pages >= link.links.len() as u64 {
            link.prefixes.remove(prefix);
            link.rule.right_prefix = Some(prefix.into());
        }
    }
    Ok(())
}

fn count(hosts: &mut HashMap<HostId, Vec<BadLink>>, crawl: &CrawlView) -> Result<()> {
    let missing = crawl.matcher(&missing_hits().or_from(Who::Visitors));
    let counts = sweep_pages(crawl, |counts: &mut HashMap<_, LinkCounts>, page| {
        let (hits, links) = (missing.select_on(page), hosts.get(&page.host));
        let links = links.filter(|_| !hits.is_empty()).into_iter().flatten();
        for (index, _) in links
            .enumerate()
            .filter(|(_, it)| it.rule.matches(page.url))
        {
            let (LinkCounts { pages, by_template }, mut harm) =
                (counts.entry((page.host, index)).or_default(), 0);
            for (_, hit) in &hits {
                match hit.sender.bot() {
                    Some(sender) => pages.bots.add(sender.bot, 1),
                    None => pages.visits += 1,
                }
                harm += hit.sender.bot().map_or(LOST_VISIT_HARM, |_| 1);
                pages.gone += u64::from(hit.status == Status::GONE);
            }
            pages.urls += 1;
            pages.examples.offer(page.url, harm);
            *by_template.entry(page.url.template()).or_default() += harm;
        }
    })?;
    for ((host, index), counts) in counts {
        hosts.get_mut(&host).expect("a host that was looked up")[index].counts = counts;
    }
    Ok(())
}
