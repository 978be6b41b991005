//! From a scan to a report: first the sections' tables, then the findings that they give rise to.

mod advice;
pub(crate) mod check;
pub(crate) mod compare;
mod findings;
pub(crate) mod live;
pub(crate) mod pages;
mod query;
mod ranking;
mod sections;
mod site;
mod sweep;
mod top_n;
mod traps;
mod weekly;

use foldhash::HashMap;

use crate::model::{Error, HitFilter, Result};
use crate::report::{Finding, Report, ReportSettings, Section};
use crate::scan::{InputSummary, ScanResult};
use crate::site::Site;
use crate::util::{threads, words};

pub use findings::finding_kinds;
use findings::{CHECKS, CheckContext, PageCollectors, RaisedFinding};
pub(crate) use findings::{finding_kind, stale_log};
use query::{PathLabels, Query, QueryCollector, QueryResults, QueryScope};
pub(crate) use ranking::{profile, rank};
pub(crate) use sections::groups::groups;
use sections::incidents::HostFailures;
pub(crate) use sections::verification::claimants;
use sections::{ai, budget, errors, timeline};
use site::SiteAudit;
use sweep::HeadStart;
use traps::{DetectedTrap, TrapCollector, TrapSurvey};
pub(crate) use weekly::{IsoWeek, WeekSurvey};

const SCHEMA: u32 = 1;

pub(crate) struct Analysis {
    pub report: Report,
    /// By the id of each finding that the report shows, or that one of those includes.
    evidence: HashMap<String, Option<HitFilter>>,
}

impl Analysis {
    /// The filter for the requests behind a finding.
    pub fn evidence(&self, id: &str) -> Result<HitFilter> {
        let ids = Vec::from_iter(self.report.findings.iter().map(|it| it.id.as_str()));
        match self.evidence.get(id) {
            Some(evidence) => evidence.clone().ok_or_else(|| {
                Error::usage(format!("the finding {id} is not about particular requests; the report has its details, and more of them with --top"))
            }),
            None if ids.is_empty() => Err(Error::usage(format!(
                "no finding has the id '{id}': these logs give none"
            ))),
            None => Err(Error::usage(format!(
                "no finding has the id '{id}'; these logs give {}",
                words::list(&ids, 20)
            ))),
        }
    }

    /// The report, with the `botlog hits` command of each group, and of each finding that has one.
    /// `input` is that command's arguments for reading the same requests.
    pub fn into_report(mut self, input: &[String]) -> Report {
        self.add_commands(input);
        self.report
    }

    fn add_commands(&mut self, input: &[String]) {
        let input = words::command_line(input);
        for finding in &mut self.report.findings {
            if self.evidence[&finding.id].is_some() {
                finding.command = Some(format!("botlog hits {input} --finding {}", finding.id));
            }
        }
        for group in self.report.groups.iter_mut().flatten() {
            group.command = Some(format!("botlog hits {input} --group {}", group.id));
        }
    }
}

pub(crate) fn analyse(
    scanned: &ScanResult,
    settings: &ReportSettings,
    site: &Site,
) -> Result<Analysis> {
    analyse_with(scanned, settings, site, Vec::new())
}

/// `extra` are findings from elsewhere, to be muted and ranked with the scan's own.
fn analyse_with(
    scanned: &ScanResult,
    settings: &ReportSettings,
    site: &Site,
    extra: Vec<Finding>,
) -> Result<Analysis> {
    let ScanResult {
        input,
        claims,
        crawl,
        ..
    } = scanned;
    let mut report = report_from_counts(scanned, settings)?;
    let mut findings = Vec::from_iter(extra.into_iter().map(RaisedFinding::from));
    let counted = site.narrowed(&crawl.filter)?;
    let (mut found, mut audit, mut joined) = (MainPass::default(), SiteAudit::default(), None);
    if settings.needs_hit_table() {
        let mut traps;
        (found, traps) = add_hit_sections(scanned, site, &mut report)?;
        let trapped = traps.iter().map(|it| it.evidence.clone());
        audit = SiteAudit::run(scanned, &counted, trapped.collect(), &mut report)?;
        joined = sections::pages::add_section(scanned, &counted, &mut report)?;
        if settings.needs(Section::Traps) {
            advice::replay(crawl, site, &mut traps)?;
            report.traps = Some(traps.iter().map(|it| it.trap.clone()).collect());
            findings.extend(traps.into_iter().map(RaisedFinding::from));
        }
    }

    let context = CheckContext {
        crawl,
        input,
        claims,
        tables: &found.tables,
        failures: &found.failures,
        pages: found.pages.as_ref(),
        site: &audit,
        joined: joined.as_ref(),
        report: &report,
    };
    let raise = |_, check: &&findings::Check| match check.detector.for_section() {
        Some((section, _)) if !settings.needs(section) => Ok(Vec::new()),
        _ => check.detector.raise(&context),
    };
    let raised = threads::map_bounded(CHECKS, rayon::current_num_threads(), raise);
    findings.extend(raised?.into_iter().flatten());
    drop((found, joined));
    let mut evidence = HashMap::default();
    for raised in findings::arrange(findings, crawl, &mut report)? {
        evidence.extend((raised.included.into_iter()).map(|it| (it.finding.id, it.evidence)));
        evidence.insert(raised.finding.id.clone(), raised.evidence);
        report.findings.push(raised.finding);
    }
    report.drop_hidden_sections();
    Ok(Analysis { report, evidence })
}

/// The report with the sections that need only the scan's counts, and not single hits.
fn report_from_counts(scanned: &ScanResult, settings: &ReportSettings) -> Result<Report> {
    let ScanResult {
        input,
        claims,
        crawl,
        ..
    } = scanned;
    let bots = sections::bots::table(claims, crawl)?;
    let summary = sections::input::summary(input, crawl, &bots);
    let mut notes = Vec::from_iter(sections::input::empty_note(input, crawl));
    notes.extend(input.notes.iter().cloned());
    notes.extend(sections::verification::hidden_note(claims, crawl));
    let has_classes = settings.needs(Section::Traffic);
    let mut cautions = input.overlap_cautions();
    cautions.extend(input.url_note.clone());
    if has_classes {
        let on_classes = sections::traffic::notes(scanned);
        notes.extend_from_slice(&on_classes);
        cautions.extend(on_classes);
    }
    Ok(Report {
        schema: SCHEMA,
        input: summary,
        traffic: has_classes.then(|| sections::traffic::section(crawl, settings)),
        groups: has_classes.then(|| groups(scanned)).transpose()?,
        purposes: sections::bots::by_purpose(&bots),
        bots,
        unchecked_warning: sections::verification::unchecked_warning(claims, crawl),
        findings: Vec::new(),
        week: None,
        verification: Some(sections::verification::section(claims, crawl, settings.top)),
        budget: None,
        errors: None,
        traps: None,
        robots: None,
        coverage: None,
        pages: None,
        ai: None,
        lacks_classes: sections::traffic::lacks_classes(&crawl.clients),
        lacks_baseline: sections::traffic::lacks_baseline(&crawl.clients),
        timeline: None,
        notes,
        cautions,
        settings: settings.clone(),
    })
}

/// What the main pass over the hit table leaves for the checks.
#[derive(Default)]
struct MainPass<'a> {
    tables: QueryResults,
    failures: Vec<HostFailures>,
    pages: Option<PageCollectors<'a>>,
}

/// Makes the main pass over the hit table, and adds the sections that come from it.
fn add_hit_sections<'a>(
    scanned: &'a ScanResult,
    site: &Site,
    report: &mut Report,
) -> Result<(MainPass<'a>, Vec<DetectedTrap>)> {
    let (crawl, settings) = (&scanned.crawl, report.settings.clone());
    let scope = QueryScope {
        crawl,
        top: settings.top,
    };
    // Sitemap coverage leaves out what a trap explains.
    let needs_traps = settings.needs(Section::Traps)
        || (site.sitemap.is_some() && settings.needs(Section::Coverage));
    let (queries, labels) = (
        queries(&settings),
        PathLabels::new(settings.sections.clone()),
    );
    let needs_errors = settings.needs(Section::Errors);
    let new_collectors = || {
        let results = QueryCollector::new(&queries, scope, &labels);
        let pages =
            (settings.shows(Section::Budget)).then(|| budget::TopPagesCollector::new(scope));
        let timeline =
            (settings.timeline).then(|| timeline::TimelineCollector::new(crawl, &report.bots));
        let for_checks = needs_errors.then(|| PageCollectors::new(crawl));
        ((results, for_checks), (pages, timeline))
    };
    // Traps can be counted only after the survey, which the other collectors need not wait for.
    let survey = || needs_traps.then(|| TrapSurvey::run(crawl)).transpose();
    let (survey, begun) = HeadStart::during(crawl, new_collectors(), survey)?;
    let (((results, for_checks), (pages, timeline)), traps) = begun.finish(crawl, || {
        let traps = survey.as_ref().map(|it| TrapCollector::new(crawl, it));
        (new_collectors(), traps)
    })?;

    let tables = if labels.overflowed() {
        drop(results);
        let labels = PathLabels::busiest(crawl, settings.sections.clone())?;
        report.notes.extend(labels.overflow_note());
        QueryResults::of(&queries, scope, &labels)?
    } else {
        results.finish(&labels)?
    };
    report
        .notes
        .extend(traps.iter().flat_map(TrapCollector::notes));
    report.timeline = timeline.and_then(timeline::TimelineCollector::finish);
    let (errors, (budget, traps)) = rayon::join(
        || needs_errors.then(|| errors::section(&tables, scope)),
        || {
            let budget = pages.map(|pages| budget::section(&tables, pages, scope));
            (budget, traps.map(TrapCollector::finish))
        },
    );
    let (errors, failures) = errors.transpose()?.unzip();
    (report.budget, report.errors) = (budget.transpose()?, errors);
    if report.budget.is_some() {
        report.notes.extend(budget::cut_note(scope));
    }
    if settings.shows(Section::Ai) {
        report.ai = Some(ai::section(&tables, &report.bots, &scanned.input)?);
    }
    let traps = traps.transpose()?.unwrap_or_default();
    let found = MainPass {
        tables,
        failures: failures.unwrap_or_default(),
        pages: for_checks,
    };
    Ok((found, traps))
}

/// The queries of the sections and findings that the settings call for.
fn queries(settings: &ReportSettings) -> Vec<&'static Query> {
    let sections = [
        (settings.shows(Section::Budget), budget::QUERIES),
        (settings.needs(Section::Errors), errors::QUERIES),
        (settings.shows(Section::Ai), ai::QUERIES),
    ];
    let findings = (CHECKS
        .iter()
        .filter_map(|check| check.detector.for_section()))
    .map(|(section, queries)| (settings.needs(section), queries));
    let needed = sections
        .into_iter()
        .chain(findings)
        .filter(|(needed, _)| *needed);
    needed.flat_map(|(_, queries)| queries).copied().collect()
}

/// Findings on the lines that an ingest could not read.
pub(crate) fn unread_input_findings(input: &InputSummary) -> Vec<Finding> {
    let rejected = findings::log_rejected::finding(input);
    rejected
        .into_iter()
        .chain(findings::log_damaged::finding(input))
        .collect()
}
