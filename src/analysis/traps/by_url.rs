//! Traps that show in their URLs: each host's rules, and the drafts of their findings.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::causes::{self, CountedGroup, RuleGroup};
use super::costs::{CostCollector, CostKey, CostTable};
use super::detector::TrapKind;
use super::finding::{TrapDraft, TrapPart};
use super::harm::TrapHarm;
use super::{Crawlers, HostSample, TrapCandidate, TrapCost, TrapSearch};
use crate::model::url::Url;
use crate::model::{HitFilter, HostId, Result, Status, Trust, UrlSet, UrlTest, Who};
use crate::report::Severity;
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::counting::group_by_key;

/// The candidates of every host that was sampled.
#[derive(Default)]
pub(super) struct UrlRules(HashMap<HostId, Arc<HostCandidates>>);

/// One host's candidates, in order of priority.
struct HostCandidates(Vec<(TrapKind, TrapCandidate)>);

impl HostCandidates {
    fn detect(sample: &mut HostSample<'_>) -> Self {
        let mut candidates = Vec::new();
        for kind in TrapKind::all() {
            if let TrapSearch::ByUrl(detect) = kind.detector.search {
                for candidate in detect(sample) {
                    sample.remove(|url| candidate.matches(url));
                    candidates.push((kind, candidate));
                }
            }
        }
        Self(candidates)
    }

    /// The position and kind of the candidate that a URL belongs to.
    fn first_match(&self, url: Url<'_>) -> Option<(u16, TrapKind)> {
        let mut candidates = (0..u16::MAX).zip(&self.0);
        let (position, (kind, _)) =
            candidates.find(|(_, (_, candidate))| candidate.matches(url))?;
        Some((position, *kind))
    }
}

/// A hit that is refused or not found is no part of the cost, because that answer is a fix.
fn is_counted(status: Status) -> bool {
    !status.is_missing() && !status.is_refusal()
}

impl UrlRules {
    /// Adds the candidates of these hosts.
    pub fn detect(&mut self, samples: &mut [HostSample<'_>]) {
        let detect =
            |sample: &mut HostSample<'_>| (sample.host, Arc::new(HostCandidates::detect(sample)));
        self.0.par_extend(samples.par_iter_mut().map(detect));
    }

    /// Adds the page to the cost of the first candidate that matches it. Returns whether one does.
    pub fn count(&self, page: Page<'_>, crawlers: &Crawlers, costs: &mut CostCollector) -> bool {
        let candidates = self.0.get(&page.host);
        let Some((matched_by, kind)) = candidates.and_then(|it| it.first_match(page.url)) else {
            return false;
        };
        let key = CostKey {
            matched_by,
            finding_host: page.host,
            page_host: page.host,
        };
        let is_crawler = |bot| crawlers.contains(bot);
        costs.add(key, page, is_crawler, is_counted, kind.detector.is_live);
        true
    }

    /// `key` must have been made by [`Self::count`].
    fn candidate(&self, key: CostKey) -> &(TrapKind, TrapCandidate) {
        &self.0[&key.page_host].0[usize::from(key.matched_by)]
    }

    /// Reviews the candidates. Those that pass and share a finding's id or a cause make one draft.
    pub fn drafts(&self, crawl: &CrawlView, costs: &CostTable) -> Result<Vec<TrapDraft>> {
        let with_costs = |groups: Vec<RuleGroup>| -> Result<_> {
            let keys = Vec::from_iter(groups.iter().map(|group| group.keys.clone()));
            Ok(groups.into_iter().zip(costs.totals(&keys)?))
        };
        let counted = with_costs(self.reviewed(costs)?)?.filter_map(|(group, cost)| {
            let host = group.keys.first()?.finding_host;
            let is_reported = TrapHarm::new(crawl, group.kind, &cost, &[host]).is_reported();
            Some((
                host,
                CountedGroup {
                    group,
                    cost,
                    is_reported,
                },
            ))
        });
        let matches = |key, url: Url<'_>| self.candidate(key).1.matches(url);
        let by_host = group_by_key(counted).into_iter();
        let joined = by_host.flat_map(|(_, groups)| causes::join(groups, matches));
        Ok(with_costs(joined.collect())?
            .filter_map(|(group, cost)| self.draft(crawl, group, cost))
            .collect())
    }

    /// The candidates that pass their review, by the id of their finding.
    fn reviewed(&self, costs: &CostTable) -> Result<Vec<RuleGroup>> {
        let mut counted = costs.of_each(costs.live_keys())?;
        counted.sort_by_key(|(key, cost)| (Reverse(cost.urls), *key));
        let reviewed = counted
            .into_iter()
            .filter_map(|(key, TrapCost { draw, .. })| {
                let &(kind, ref candidate) = self.candidate(key);
                let description = candidate.review(&draw.urls())?;
                let id = (key.finding_host, kind.name(), &candidate.id_detail);
                Some((
                    id,
                    (
                        key,
                        TrapPart {
                            kind,
                            description,
                            draw,
                        },
                    ),
                ))
            });
        let group = |(_, members): (_, Vec<(CostKey, TrapPart)>)| {
            let kind = members.first()?.1.kind;
            let (keys, parts) = members.into_iter().unzip();
            Some(RuleGroup { kind, keys, parts })
        };
        Ok(group_by_key(reviewed)
            .into_iter()
            .filter_map(group)
            .collect())
    }

    fn draft(&self, crawl: &CrawlView, group: RuleGroup, cost: TrapCost) -> Option<TrapDraft> {
        let RuleGroup { keys, parts, .. } = group;
        let first = *keys.first()?;
        let (host, candidates) = (first.finding_host, self.0.get(&first.finding_host)?);
        let crawlers = BTreeSet::from_iter(cost.bots.iter().map(|it| &crawl.bot(it.bot).name));
        let hits = HitFilter::of(crawlers.into_iter().cloned().map(Who::Bot))
            .min_trust(Trust::Doubted)
            .on_host(crawl.host(host))
            .status(is_counted);
        let evidence = |keys: &[CostKey]| {
            let candidates = Arc::clone(candidates);
            let positions = Vec::from_iter(keys.iter().map(|key| key.matched_by));
            let urls = UrlSet::new(self.candidate(first).0.name(), move |_, url| {
                let found = candidates.first_match(url);
                found.is_some_and(|(position, _)| positions.contains(&position))
            });
            hits.clone().url(UrlTest::In(urls))
        };
        let id_detail =
            |key| Some(self.candidate(key).1.id_detail.clone()).filter(|it| !it.is_empty());
        let own_finding = |key| {
            let (check, detail) = (self.candidate(key).0.check, id_detail(key));
            check.finding(crawl.host(host), detail.as_deref(), Severity::Low)
        };
        let by_id = group_by_key(keys.iter().map(|&key| (own_finding(key).id, key)));
        let joined =
            (by_id.into_iter()).map(|(_, keys)| own_finding(keys[0]).about(evidence(&keys)));
        Some(TrapDraft {
            kind: self.candidate(first).0,
            host,
            other_hosts: Vec::new(),
            id_detail: id_detail(first),
            joined: joined.collect(),
            parts,
            evidence: evidence(&keys),
            cost,
        })
    }
}
