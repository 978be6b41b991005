//! A pass over the hit table that finds the requests behind every finding: when they were made,
//! how much they matter, and which of them two findings share.

use foldhash::HashMap;

use super::{Activity, RaisedFinding, fold};
use crate::analysis::sweep::{Merge, sweep_pages};
use crate::model::{Hit, HostId, Result, Sender};
use crate::scan::table::Page;
use crate::scan::{CrawlView, HitMatcher};

/// What a request weighs when findings are ranked.
const VISIT_WEIGHT: u64 = 50;
const MAJOR_ENGINE_WEIGHT: u64 = 10;
const SEARCH_CRAWLER_WEIGHT: u64 = 3;

/// By the findings' positions.
#[derive(Default)]
pub(super) struct Measures {
    own: HashMap<usize, Measure>,
    /// The lesser position comes first.
    shared: HashMap<(usize, usize), u64>,
}

#[derive(Default)]
struct Measure {
    activity: Activity,
    requests: u64,
    weight: u64,
}

impl Measures {
    /// Also gives each finding its activity and its weight.
    pub fn take(findings: &mut [RaisedFinding], crawl: &CrawlView) -> Result<Self> {
        let hosts = HashMap::from_iter(crawl.hosts().map(|(id, name)| (name, id)));
        // There may be thousands of hosts, so a page is tested only for the findings about its own.
        let mut by_host = HashMap::<Option<HostId>, Vec<usize>>::default();
        let mut matchers = HashMap::<usize, HitMatcher>::default();
        for (index, raised) in findings.iter().enumerate() {
            let is_needed = raised.activity.is_none() || fold::may_fold(&raised.finding);
            let Some(mut filter) = raised.evidence.clone().filter(|_| is_needed) else {
                continue;
            };
            // The hit table has no addresses. A bot's flood is then compared by all of that bot's hits.
            filter.addresses.clear();
            let named = std::mem::take(&mut filter.hosts);
            let ids = named.iter().filter_map(|name| hosts.get(name.as_str()));
            for host in ids
                .copied()
                .map(Some)
                .chain(named.is_empty().then_some(None))
            {
                by_host.entry(host).or_default().push(index);
            }
            matchers.insert(index, crawl.matcher(&filter));
        }
        by_host.values_mut().for_each(Vec::dedup);
        let mut measures = match matchers.is_empty() {
            true => Self::default(),
            false => sweep_pages(crawl, |measures: &mut Self, page| {
                let lists = [Some(page.host), None].map(|host| by_host.get(&host));
                let findings = lists.into_iter().flatten().flatten();
                measures.add(page, findings.map(|it| (*it, &matchers[it])), crawl);
            })?,
        };
        for (index, measure) in &mut measures.own {
            let (raised, activity) = (&mut findings[*index], &mut measure.activity);
            raised.activity.get_or_insert(std::mem::take(activity));
            raised.weight = measure.weight.max(raised.weight);
        }
        Ok(measures)
    }

    /// The share of one finding's requests that are another's too.
    pub fn share(&self, of: usize, within: usize) -> f64 {
        let shared = self.shared.get(&(of.min(within), of.max(within)));
        let both = shared.zip(self.own.get(&of));
        both.map_or(0.0, |(shared, own)| *shared as f64 / own.requests as f64)
    }

    /// The pairs of findings that share any request, in order.
    pub fn overlapping(&self) -> Vec<(usize, usize)> {
        let pairs = self.shared.keys().flat_map(|&(a, b)| [(a, b), (b, a)]);
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_unstable();
        pairs
    }

    fn add<'m>(
        &mut self,
        page: Page<'_>,
        findings: impl Iterator<Item = (usize, &'m HitMatcher)>,
        crawl: &CrawlView,
    ) {
        let mut earlier = Vec::<(usize, Vec<(u32, Hit<Sender>)>)>::new();
        for (index, matcher) in findings {
            let hits = matcher.select_on(page);
            if hits.is_empty() {
                continue;
            }
            let measure = self.own.entry(index).or_default();
            for (_, hit) in &hits {
                measure.activity.add(hit.time, 1, crawl.span);
                measure.requests += 1;
                measure.weight += weight(hit.sender, crawl);
            }
            for (other, others) in &earlier {
                let is_shared = |at: &u32| others.binary_search_by_key(at, |it| it.0).is_ok();
                if let shared @ 1.. = hits.iter().map(|it| it.0).filter(is_shared).count() {
                    let pair = (index.min(*other), index.max(*other));
                    *self.shared.entry(pair).or_default() += shared as u64;
                }
            }
            earlier.push((index, hits));
        }
    }
}

/// Returns each finding's id, with the number of hits and visits that its evidence matches.
pub(in crate::analysis) fn count_evidence(
    mut findings: Vec<RaisedFinding>,
    crawl: &CrawlView,
) -> Result<impl Iterator<Item = (String, u64)> + use<>> {
    let own = Measures::take(&mut findings, crawl)?.own;
    let count = move |(index, raised): (usize, RaisedFinding)| {
        (
            raised.finding.id,
            own.get(&index).map_or(0, |it| it.requests),
        )
    };
    Ok(findings.into_iter().enumerate().map(count))
}

fn weight(sender: Sender, crawl: &CrawlView) -> u64 {
    match sender.bot() {
        None => VISIT_WEIGHT,
        Some(bot) if !crawl.is_search_crawler(bot) => 1,
        Some(bot) if crawl.bot(bot.bot).is_major_engine() => MAJOR_ENGINE_WEIGHT,
        Some(_) => SEARCH_CRAWLER_WEIGHT,
    }
}

impl Merge for Measures {
    fn merge(&mut self, other: Self) {
        self.own.merge(other.own);
        self.shared.merge(other.shared);
    }
}

impl Merge for Measure {
    fn merge(&mut self, other: Self) {
        self.activity.merge(other.activity);
        self.requests += other.requests;
        self.weight += other.weight;
    }
}
