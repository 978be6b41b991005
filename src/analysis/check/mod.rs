//! What `botlog check` fetches, and what it concludes from the pages.

mod answers;
mod guard;
mod reach;
mod sample;
mod suspicions;

use std::cmp::Reverse;

use super::findings::{CHECKS, Detector};
use super::site::forbidding_rule;
use super::{Analysis, SCHEMA};
use crate::bots::BotCatalogue;
use crate::model::url::Url;
use crate::model::{BotId, HitFilter, HostId, Result};
use crate::report::check::{CheckedPage, PageCheck, PageOutcome, PageSample, RobotsVerdict};
use crate::report::{Finding, ReportSettings};
use crate::scan::CrawlView;
use crate::site::fetch::{Origin, path_of, web_url};
use crate::site::{Robots, split_address};
use crate::util::words::{count, list};
use sample::LogSample;

pub(super) use answers::is_soft_404;
pub(crate) use answers::{chain, has_moved, is_canonicalised};
pub(crate) use guard::{refusal_of_found, refusal_of_named};
pub(crate) use sample::LoggedPage;

/// The bots for which each page gets robots.txt's verdict.
const MAIN_CRAWLERS: [&str; 9] = [
    "Googlebot",
    "bingbot",
    "Applebot",
    "GPTBot",
    "OAI-SearchBot",
    "ClaudeBot",
    "Claude-SearchBot",
    "PerplexityBot",
    "CCBot",
];
/// The most suspicions that are followed up, each with its few examples.
const MOST_SUSPICIONS: usize = 10;

/// What a finding of `check` sees.
pub(in crate::analysis) struct CheckedSite<'a> {
    pub pages: &'a [CheckedPage],
    /// What a URL that does not exist gave. Only a check of a log's pages asks for one.
    pub made_up: Option<&'a CheckedPage>,
    /// Its sample has a page for each of `pages`.
    log: Option<&'a CheckPlan<'a>>,
}

impl CheckedSite<'_> {
    pub fn is_from_log(&self) -> bool {
        self.log.is_some()
    }
}

/// The pages to fetch for a log, and what the log suspects of them.
pub(crate) struct CheckPlan<'a> {
    crawl: &'a CrawlView,
    hosts: Vec<HostId>,
    sample: LogSample,
    suspicions: Vec<Finding>,
    traps: Vec<LoggedTrap>,
    pub notes: Vec<String>,
}

/// A trap that the log shows on the origin.
struct LoggedTrap {
    id: String,
    main_bot: Option<BotId>,
    evidence: HitFilter,
}

impl<'a> CheckPlan<'a> {
    /// `analysis` has the findings of the scan that `crawl` is of.
    pub fn new(
        crawl: &'a CrawlView,
        analysis: &Analysis,
        origin: &Origin,
        limit: usize,
    ) -> Result<Self> {
        let mut notes = Vec::new();
        let hosts = sample::hosts_of_origin(crawl, origin.host(), &mut notes)?;
        let on_origin = |finding: &'_ Finding| {
            let evidence = analysis.evidence(&finding.id).ok()?;
            hosts
                .iter()
                .any(|it| evidence.matches_host(crawl.host(*it)))
                .then_some(evidence)
        };
        let findings = || analysis.report.findings.iter();
        let mut suspicions = Vec::from_iter(
            findings()
                .filter(|it| suspicions::is_suspicion(it) && on_origin(it).is_some())
                .cloned(),
        );
        let others = suspicions
            .drain(MOST_SUSPICIONS.min(suspicions.len())..)
            .len() as u64;
        notes.extend((others > 0).then(|| {
            format!(
                "{} of the report were not followed up.",
                count(others, "further suspicion")
            )
        }));
        let suspects = Vec::from_iter(suspicions.iter().flat_map(|it| &it.examples).cloned());
        let trap = |finding: &Finding| {
            let bot = crawl
                .bots()
                .find(|it| Some(&it.1.name) == finding.bots.first());
            Some(LoggedTrap {
                id: finding.id.clone(),
                main_bot: bot.map(|it| it.0),
                evidence: on_origin(finding)?,
            })
        };
        Ok(Self {
            sample: LogSample::draw(crawl, &hosts, &suspects, limit)?,
            traps: findings()
                .filter(|it| it.is_trap())
                .filter_map(trap)
                .collect(),
            crawl,
            hosts,
            suspicions,
            notes,
        })
    }

    pub fn pages(&self) -> &[LoggedPage] {
        &self.sample.pages
    }

    /// Adds what the log says of a page that was fetched for `logged`.
    pub fn annotate(&self, page: &mut CheckedPage, logged: &LoggedPage) {
        let named = logged
            .hits
            .iter()
            .map(|(bot, hits)| (self.crawl.bot(*bot).name.clone(), *hits));
        page.hits = named.collect();
        for trap in &self.traps {
            let is_trapped = |url: &str| {
                let (url, mut hosts) = (Url::new(url), self.hosts.iter());
                hosts.any(|host| trap.evidence.matches_url(*host, url, trap.main_bot))
            };
            let links = page
                .content
                .link_list
                .iter()
                .flatten()
                .filter(|it| it.internal);
            let mut targets = links.filter_map(|it| Some(split_address(&it.url)?.1));
            if page.works() && !is_trapped(&logged.url) {
                page.trap_links.extend(
                    targets
                        .find(|it| is_trapped(it))
                        .map(|url| (trap.id.clone(), url)),
                );
            }
        }
    }

    /// `pages` are the first of [`Self::pages`], fetched.
    pub fn conclude(
        self,
        pages: Vec<CheckedPage>,
        made_up: Option<&CheckedPage>,
        origin: &Origin,
        settings: &ReportSettings,
    ) -> PageCheck {
        let site = CheckedSite {
            pages: &pages,
            made_up,
            log: Some(&self),
        };
        let (findings, muted) = findings(&site, settings);
        let fetched = || self.sample.pages.iter().zip(&pages);
        let settle = |finding: &Finding| {
            let page = |url: &str| fetched().find(|it| it.0.url == url).map(|it| it.1);
            let examples =
                Vec::from_iter(finding.examples.iter().map(|url| (url.as_str(), page(url))));
            suspicions::settle(finding, &examples, made_up)
        };
        let sample = PageSample {
            origin: origin.name(),
            pages: self.sample.all.pages,
            hits: self.sample.all.hits,
            fetched_pages: pages.len() as u64,
            fetched_hits: fetched().map(|it| it.0.total()).sum(),
            unsafe_pages: self.sample.unsafe_pages,
            made_up_status: made_up
                .filter(|it| it.outcome != PageOutcome::CouldNotCheck)
                .and_then(|it| it.status),
        };
        PageCheck {
            schema: SCHEMA,
            sample: Some(sample),
            suspicions: self.suspicions.iter().map(settle).collect(),
            notes: self.notes.iter().cloned().chain(muted).collect(),
            findings,
            pages,
        }
    }
}

/// The result for pages that the user named.
pub(crate) fn conclude(
    pages: Vec<CheckedPage>,
    mut notes: Vec<String>,
    settings: &ReportSettings,
) -> PageCheck {
    let (findings, muted) = findings(
        &CheckedSite {
            pages: &pages,
            made_up: None,
            log: None,
        },
        settings,
    );
    notes.extend(muted);
    PageCheck {
        schema: SCHEMA,
        sample: None,
        pages,
        findings,
        suspicions: Vec::new(),
        notes,
    }
}

/// Also returns a note on any that are muted.
fn findings(site: &CheckedSite<'_>, settings: &ReportSettings) -> (Vec<Finding>, Option<String>) {
    let found = CHECKS.iter().filter_map(|check| match check.detector {
        Detector::Checked(finding) => finding(site),
        _ => None,
    });
    let (muted, mut findings): (Vec<_>, Vec<_>) =
        found.partition(|it| settings.mutes(&it.id, &it.kind));
    findings.sort_by_key(|it| (Reverse(it.severity), Reverse(it.hits)));
    let muted = Vec::from_iter(muted.into_iter().map(|it| it.id));
    (
        findings,
        (!muted.is_empty()).then(|| format!("Muted in the configuration: {}.", list(&muted, 5))),
    )
}

/// Gives a page the main crawlers' verdicts. A crawler must be allowed both its own `path` and those that
/// it redirects to.
pub(crate) fn apply_robots(
    page: &mut CheckedPage,
    path: &str,
    robots: &Robots,
    catalogue: &BotCatalogue,
) {
    let own_host = web_url(&page.url).and_then(|it| it.host_str().map(String::from));
    let hops = page
        .redirects
        .iter()
        .filter_map(|it| web_url(&it.to))
        .filter(|it| it.host_str() == own_host.as_deref());
    let paths = Vec::from_iter(
        [path.to_owned()]
            .into_iter()
            .chain(hops.map(|it| path_of(&it))),
    );
    for bot in MAIN_CRAWLERS
        .iter()
        .filter_map(|name| Some(&catalogue.bots()[catalogue.find(name)?]))
    {
        let group = robots.group(&bot.robots);
        let forbidding = group
            .as_ref()
            .and_then(|group| paths.iter().find_map(|it| forbidding_rule(group, it)));
        let rule = forbidding.or_else(|| group.as_ref()?.decide(path));
        let verdict = RobotsVerdict {
            allowed: forbidding.is_none(),
            rule: rule.map(|it| format!("line {}: {}", it.line, it.text)),
        };
        page.robots.insert(bot.name.clone(), verdict);
    }
}
