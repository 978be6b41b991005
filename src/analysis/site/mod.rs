//! The pass that compares the log with robots.txt and the sitemap. It follows the main pass,
//! because sitemap coverage leaves out what a trap explains.

mod hosts;
mod robots;
mod sitemap;

use super::sections::coverage::{CoverageCollector, CoverageDetails};
use super::sections::robots::{BotViolations, ViolationCollector};
use super::sweep::sweep;
use crate::model::{HitFilter, Result};
use crate::report::{Report, Section};
use crate::scan::ScanResult;
use crate::site::Site;

pub(super) use hosts::LoggedHosts;
pub(super) use robots::{BotRules, RobotsPolicy, closing_rule, forbidding_rule};
pub(super) use sitemap::MatchedSitemap;

/// What that pass leaves for the findings, beyond the report's sections.
#[derive(Default)]
pub(super) struct SiteAudit<'a> {
    /// `None` without a robots.txt.
    pub policy: Option<RobotsPolicy<'a>>,
    pub violations: Vec<BotViolations>,
    /// `None` without a sitemap.
    pub coverage: Option<CoverageDetails>,
    pub sitemap: Option<MatchedSitemap>,
}

impl<'a> SiteAudit<'a> {
    /// Adds the robots.txt and coverage sections to the report. `traps` match the trapped hits.
    pub fn run(
        scanned: &'a ScanResult,
        site: &'a Site,
        traps: Vec<HitFilter>,
        report: &mut Report,
    ) -> Result<Self> {
        let crawl = &scanned.crawl;
        let (settings, notes) = (&report.settings, &mut report.notes);
        for (section, is_missing, flag) in [
            (Section::Robots, site.robots.is_none(), "--robots"),
            (Section::Coverage, site.sitemap.is_none(), "--sitemap"),
        ] {
            if is_missing && settings.only.contains(&section) {
                notes.push(format!("The {section} section needs {flag}."));
            }
        }
        notes.extend(site.warnings());
        let checks_robots = site.robots.is_some() && settings.needs(Section::Robots);
        let sitemap = site
            .sitemap
            .as_ref()
            .filter(|_| settings.needs(Section::Coverage));
        if !checks_robots && sitemap.is_none() {
            return Ok(Self::default());
        }
        let hosts = LoggedHosts::of(crawl);
        let policy = (site.robots.as_ref())
            .map(|file| RobotsPolicy::new(crawl, file, site.sitemap.as_ref(), &hosts, notes));
        let sitemap = sitemap.map(|sitemap| MatchedSitemap::new(sitemap, &hosts, notes));

        let (violations, coverage) = sweep(crawl, || {
            let policy = policy.as_ref().filter(|_| checks_robots);
            let coverage = |sitemap| CoverageCollector::new(crawl, sitemap, &traps, settings.top);
            (
                policy.map(ViolationCollector::new),
                sitemap.as_ref().map(coverage),
            )
        })?;
        let (robots, violations) = violations.map(|it| it.finish(settings.top)).unzip();
        let (section, coverage) = coverage
            .map(|it| it.finish(scanned, policy.as_ref()))
            .unzip();
        (report.robots, report.coverage) = (robots, section);
        Ok(Self {
            policy,
            violations: violations.unwrap_or_default(),
            coverage,
            sitemap,
        })
    }
}
