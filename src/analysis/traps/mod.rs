//! The machinery that all kinds of spider trap share. The kinds themselves are in
//! [`findings`](super::findings).
//!
//! 1. [`TrapSurvey`] draws a sample of each host's URLs, and the detectors turn the structure that
//!    they find in it into rules.
//! 2. [`TrapCollector`] applies the rules to every URL, so that the reported numbers are exact. It
//!    shows the pages that no rule matches to the kinds that judge a page by its hits.
//! 3. Traps with the same cause are joined, and one that does enough harm becomes a finding.
//!
//! Detectors see URLs in their normal form: escapes are in upper case, and `-._~` are not escaped.

// The steps.
mod by_hits;
mod by_url;
mod candidate;
mod causes;
mod costs;
mod crawlers;
mod detector;
mod draw;
mod finding;
mod harm;
mod omissions;
mod sample;
mod sampling;

// Tools for detectors.
mod base_pages;
pub(super) mod disallow;
#[cfg(test)]
pub(super) mod example;
pub(super) mod hints;
mod hosts;
mod parameter;
mod parameter_candidate;
mod routes;
pub(super) mod sizes;

use std::cmp::Reverse;

use rayon::prelude::*;

use super::findings::RaisedFinding;
use super::sweep::Collector;
use crate::model::{HitFilter, Result};
use crate::report::{Finding, Trap};
use crate::scan::CrawlView;
use crate::scan::table::Shard;
use by_hits::{HitDetectors, HitTrapCollector};
use by_url::UrlRules;
use costs::CostCollector;
use crawlers::Crawlers;
use omissions::TrapOmissions;
use sampling::SamplePlan;

pub(super) use base_pages::{BasePages, variants_per_page, without_parameters};
pub(super) use candidate::{TrapCandidate, TrapDescription, list_names};
pub(super) use costs::TrapCost;
pub(super) use detector::{
    HitDetector, MatchedPages, PageGroup, PageMatch, TrapDetector, TrapSearch,
};
pub(super) use disallow::ProtectedUrls;
pub(super) use harm::{MinTrapSize, SHARE_OF_CRAWL, TRAP_SEVERITY, WASTE_SEVERITY};
pub(super) use hints::ParameterRole;
pub(super) use hosts::HostRelations;
pub(super) use parameter::{MANY_PAGES, MAX_PARAMETERS, MIN_PARAMETER_URLS, UrlParameter};
pub(super) use parameter_candidate::{
    ParameterScope, TrapParameter, parameter_candidate, segment_candidate,
};
pub(super) use routes::RoutingKeys;
pub(super) use sample::{HostSample, SampleEntry};
pub(super) use sizes::SizeRange;

/// A trap's row in the report, its finding, and the filter for the hits that both count.
pub(super) struct DetectedTrap {
    pub trap: Trap,
    pub finding: Finding,
    pub evidence: HitFilter,
    joined: Vec<RaisedFinding>,
}

impl From<DetectedTrap> for RaisedFinding {
    fn from(trap: DetectedTrap) -> Self {
        let mut raised = trap.finding.about(trap.evidence);
        trap.joined.into_iter().for_each(|it| raised.include(it));
        raised
    }
}

/// What the sample suggests, before anything is counted.
pub(super) struct TrapSurvey {
    crawlers: Crawlers,
    url_rules: UrlRules,
    hit_detectors: HitDetectors,
    omissions: TrapOmissions,
}

impl TrapSurvey {
    pub fn run(crawl: &CrawlView) -> Result<Self> {
        let hosts = HostRelations::of(crawl);
        let plan = SamplePlan::new(&hosts, harm::FEW_URLS);
        let mut survey = Self {
            crawlers: Crawlers::find(crawl)?,
            url_rules: UrlRules::default(),
            hit_detectors: HitDetectors::new(hosts),
            omissions: TrapOmissions::default(),
        };
        for hosts in &plan.groups {
            let drawn = plan.draw(crawl, &survey.crawlers, hosts)?;
            drawn.iter().for_each(|it| survey.omissions.add_sample(it));
            let mut samples: Vec<_> = drawn.par_iter().map(HostSample::new).collect();
            // These come first, because they may remove entries that would mislead the others.
            survey.hit_detectors.survey(&mut samples);
            survey.url_rules.detect(&mut samples);
            let crowded = samples.iter().filter(|it| it.has_too_many_places());
            survey.omissions.crowded.extend(crowded.map(|it| it.host));
        }
        Ok(survey)
    }
}

/// Counts what each possible trap costs, in the shards that one thread reads.
pub(super) struct TrapCollector<'a> {
    crawl: &'a CrawlView,
    survey: &'a TrapSurvey,
    by_url: CostCollector,
    by_hits: HitTrapCollector<'a>,
}

impl<'a> TrapCollector<'a> {
    pub fn new(crawl: &'a CrawlView, survey: &'a TrapSurvey) -> Self {
        Self {
            crawl,
            survey,
            by_url: CostCollector::new(),
            by_hits: HitTrapCollector::new(crawl, &survey.crawlers, &survey.hit_detectors),
        }
    }

    /// Notes on what may have been missed.
    pub fn notes(&self) -> Vec<String> {
        let mut omissions = self.survey.omissions.clone();
        omissions.undercounted.extend(&self.by_hits.undercounted);
        omissions.notes(self.crawl)
    }

    /// Returns the traps that are large enough to report, the one with the most hits first.
    pub fn finish(self) -> Result<Vec<DetectedTrap>> {
        let mut drafts = self
            .survey
            .url_rules
            .drafts(self.crawl, &self.by_url.finish()?)?;
        drafts.extend(self.by_hits.drafts()?);
        let traps = drafts.into_iter().filter_map(|it| it.compose(self.crawl));
        let mut traps = Vec::from_iter(traps);
        traps.sort_by_cached_key(|it| (Reverse(it.trap.hits), it.trap.id.clone()));
        Ok(traps)
    }
}

impl Collector for TrapCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        let mut unmatched = Vec::new();
        for page in shard.pages() {
            let is_crawled = !page.hits.is_empty() && !page.url.text.is_empty();
            if is_crawled
                && !self
                    .survey
                    .url_rules
                    .count(page, &self.survey.crawlers, &mut self.by_url)
            {
                unmatched.push(page);
            }
        }
        self.by_url.run_full_batch()?;
        self.by_hits.observe(&unmatched)
    }

    fn flush(&mut self) -> Result<()> {
        self.by_url.flush()?;
        self.by_hits.flush()
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.by_url.merge(other.by_url)?;
        self.by_hits.merge(other.by_hits)
    }
}
