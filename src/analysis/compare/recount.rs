//! Counts the requests behind one period's findings in another period.

use std::sync::Arc;

use foldhash::HashMap;

use crate::analysis::Analysis;
use crate::analysis::findings::count_evidence;
use crate::model::time::Timestamp;
use crate::model::{BotId, HitFilter, HostId, Result, Trust, Verdict, Who};
use crate::report::Report;
use crate::scan::{CrawlView, ScanResult};

/// By the findings' ids. A finding that is not about particular requests is absent.
pub(crate) type Recounts = HashMap<String, u64>;

/// One period's report, with what is needed to find its findings' requests in another scan.
pub(crate) struct PeriodAnalysis {
    pub report: Report,
    evidence: HashMap<String, Option<HitFilter>>,
    hosts: HashMap<String, HostId>,
    bots: HashMap<String, BotId>,
}

impl PeriodAnalysis {
    /// `input` is as for [`Analysis::into_report`].
    pub fn new(mut analysis: Analysis, crawl: &CrawlView, input: &[String]) -> Self {
        analysis.add_commands(input);
        Self {
            report: analysis.report,
            evidence: analysis.evidence,
            hosts: crawl.hosts().map(|(id, name)| (name.into(), id)).collect(),
            bots: crawl
                .bots()
                .map(|(id, bot)| (bot.name.clone(), id))
                .collect(),
        }
    }

    /// Applies the evidence of each finding to another scan.
    pub fn recount_in(&self, other: &ScanResult) -> Result<Recounts> {
        let crawl = &other.crawl;
        let hosts: Arc<[_]> = crawl
            .hosts()
            .map(|it| self.hosts.get(it.1).copied())
            .collect();
        let bots: Arc<[_]> = crawl
            .bots()
            .map(|it| self.bots.get(&it.1.name).copied())
            .collect();
        let (mut counts, mut in_table) = (Recounts::default(), Vec::new());
        for finding in &self.report.findings {
            let Some(Some(evidence)) = self.evidence.get(&finding.id) else {
                continue;
            };
            if let Some(requests) = outside_table(evidence, other) {
                counts.insert(finding.id.clone(), requests);
            } else if evidence.addresses.is_empty() && !evidence.senders.contains(&Who::People) {
                let mut evidence = evidence.renumbered(&hosts, &bots);
                if finding.ongoing {
                    evidence.period.end = Timestamp::MAX;
                }
                in_table.push(finding.clone().about(evidence));
            }
        }
        counts.extend(count_evidence(in_table, crawl)?);
        Ok(counts)
    }
}

/// Counts impostors and automated clients, which the hit table lacks. `None` for other evidence.
fn outside_table(evidence: &HitFilter, scanned: &ScanResult) -> Option<u64> {
    let is_of_impostors = evidence.verdicts == [Verdict::Spoofed]
        || (evidence.trust.as_ref()).is_some_and(|it| *it.end() == Trust::Spoofed);
    if is_of_impostors {
        let claims = &scanned.claims;
        let spoofed = claims
            .buckets
            .iter()
            .filter(|bucket| claims.is_spoofed(bucket.key.claim));
        return Some(spoofed.map(|bucket| bucket.hits).sum());
    }
    let is_named = |id: &String| evidence.senders.contains(&Who::Group(id.clone()));
    let groups = scanned
        .crawl
        .clients
        .groups()
        .filter(|it| is_named(&it.1.id));
    let has_groups = evidence
        .senders
        .iter()
        .any(|it| matches!(it, Who::Group(_)));
    has_groups.then(|| {
        groups
            .flat_map(|it| &it.1.tallies)
            .map(|it| it.load.requests)
            .sum()
    })
}
