//! Rules that keep crawlers out, replayed on the log.

use std::path::Path;

use ipnetwork::IpNetwork;

use super::Options;
use super::requests::RunInput;
use crate::analysis;
use crate::model::{Error, Result};
use crate::report::{KindFamily, Section};
use crate::rules::{self, RulePlan, RuleRequest, Subjects};
use crate::scan::ScanResult;
use crate::site::Site;
use crate::verify::Verifier;

pub(crate) enum RulesTask<'a> {
    Propose(&'a RuleRequest),
    /// Replay the robots.txt at this path or URL.
    TryDraft(&'a str),
}

pub(crate) fn rules(
    logs: &[impl AsRef<Path>],
    options: &Options,
    task: RulesTask<'_>,
) -> Result<RulePlan> {
    if !options.filter.urls.is_empty() {
        return Err(Error::usage(
            "rules takes no --url: a rule applies to the whole site, and must be replayed on all of it",
        ));
    }
    let open = || RunInput::open(logs, options)?.rereadable();
    let file = match task {
        RulesTask::Propose(request) => return rules_for(&open()?, options, request),
        RulesTask::TryDraft(file) => file,
    };
    let options = &options.for_section(Section::Traps);
    let site = options.load_site()?;
    let mut verifier = Verifier::start(&options.verify)?;
    // Loaded before the scan, so that a bad file is refused at once.
    let draft = options.load_robots(file)?;
    let scanned = scan(&open()?, options, &mut verifier)?;
    let mut plan = rules::try_draft(&scanned, &site, &draft)?;
    plan.notes.extend(draft.warnings());
    plan.notes.extend(site.warnings());
    plan.notes
        .extend(replay_limits(options, &site, &scanned, true));
    Ok(plan)
}

/// Writes the rules that `request` asks for, and replays them. It reads `input` several times.
pub(super) fn rules_for(
    input: &RunInput,
    options: &Options,
    request: &RuleRequest,
) -> Result<RulePlan> {
    let options = &options.for_section(match request.only_named {
        true => Section::Traffic,
        false => Section::Traps,
    });
    let site = options.load_site()?;
    let mut verifier = Verifier::start(&options.verify)?;
    let scanned = scan(input, options, &mut verifier)?;
    let subjects = Subjects::find(request, &scanned)?;
    let (mut traps, mut findings) = (Vec::new(), Vec::new());
    if !request.only_named {
        let report = analysis::analyse(&scanned, &options.report, &site)?.report;
        (traps, findings) = (report.traps.unwrap_or_default(), report.findings);
    }
    let mut plan = rules::propose(request, &subjects, &scanned, &site, &traps, &mut verifier)?;
    plan.notes.extend(ignored_among(request, options));
    let spam = findings.iter().filter(|it| KindFamily::Spam.has(&it.kind));
    plan.notes.extend(spam.map(|it| {
        format!("No rule for {}: search engines must see that those pages are gone. The report says what to do.", it.id)
    }));
    plan.notes.extend(site.warnings());
    let closes_pages =
        request.target.tests_urls() && !(request.only_named && request.blocks.is_empty());
    (plan.notes).extend(replay_limits(options, &site, &scanned, closes_pages));
    Ok(plan)
}

fn scan(input: &RunInput, options: &Options, verifier: &mut Verifier) -> Result<ScanResult> {
    let scanned = input.scan_with_verifier(options, verifier)?;
    let notes = scanned.input.notes.iter();
    notes.for_each(|note| options.observer().note(note));
    Ok(scanned)
}

/// Warns of the addresses to block that the replay cannot see, since the user calls them their own.
fn ignored_among(request: &RuleRequest, options: &Options) -> Vec<String> {
    let is_asked = |own: &&IpNetwork| {
        let meets = |asked: &IpNetwork| asked.contains(own.ip()) || own.contains(asked.ip());
        request.addresses.iter().any(meets)
    };
    let own = options.filter.skipped_addresses.iter().filter(is_asked);
    own.map(|own| format!("Warning: --block-address reaches into {own}, which --ignore-address names as your own. The replay does not count its requests."))
        .collect()
}

/// Returns notes on the harm that this run's replay cannot see.
fn replay_limits(
    options: &Options,
    site: &Site,
    scanned: &ScanResult,
    may_close_pages: bool,
) -> impl Iterator<Item = String> + use<> {
    let limits = [
        (
            scanned.input.is_history,
            "A history keeps no visitor's address, user agent or query, so the replay cannot show all the people that a rule would refuse, nor whether an automated client came through a proxy. Replay it on a log too.",
        ),
        (
            site.sitemap.is_none() && may_close_pages,
            "Add --sitemap FILE to check the rules against your sitemap.",
        ),
        (
            !options.filter.senders.is_empty(),
            "With --bot, the replay sees neither other bots nor people.",
        ),
    ];
    limits
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| note.into())
}
