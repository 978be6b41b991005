//! From a scanned crawl to a report: one file per question.

mod activity;
mod bots;
mod budget;
mod claims;
mod errors;
mod findings;
mod frame;
mod input;
mod places;
mod selector;
mod sweep;
mod top;
mod traps;

use crate::error::Result;
use crate::report::{Report, Section, View};
use crate::scan::Crawl;

pub(crate) use claims::claimants;
use findings::Findings;

const SCHEMA: u32 = 1;

pub(crate) fn analyse(crawl: &Crawl, view: &View) -> Result<Report> {
    let bots = bots::table(crawl)?;
    let mut findings = Findings::default();
    let mut report = Report {
        schema: SCHEMA,
        input: input::account(crawl, &bots),
        purposes: bots::by_purpose(&bots),
        bots,
        findings: Vec::new(),
        verification: None,
        budget: None,
        errors: None,
        traps: None,
        notes: crawl.notes.clone(),
        view: view.clone(),
    };
    input::check(crawl, &mut report, &mut findings);
    let verification = claims::check(crawl, &mut report, &mut findings);
    report.verification = view.shows(Section::Verification).then_some(verification);
    if view.needs_hit_table() {
        sweep::run(crawl, &mut report, &mut findings)?;
    }
    report.findings = findings.ranked();
    Ok(report)
}
