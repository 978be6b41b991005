//! Rules that keep crawlers out, replayed on the log.

use std::path::Path;

use super::Options;
use super::requests::RunInput;
use crate::analysis;
use crate::model::Result;
use crate::report::Section;
use crate::rules::{self, BlockedBots, OwnServicePolicy, RulePlan, RuleTarget};
use crate::site::Site;
use crate::verify::Verifier;

pub(crate) enum RulesTask<'a> {
    /// Write rules for this program. They also keep out the bots and purposes named in `blocked`.
    Propose {
        target: RuleTarget,
        blocked: &'a [String],
        own_services: OwnServicePolicy,
    },
    /// Replay the robots.txt at this path or URL.
    TryDraft(&'a str),
}

pub(crate) fn rules(
    logs: &[impl AsRef<Path>],
    options: &Options,
    task: RulesTask<'_>,
) -> Result<RulePlan> {
    let options = &options.for_section(Section::Traps);
    let site = options.load_site()?;
    let mut verifier = Verifier::start(&options.verify)?;
    let mut scan = || {
        let input = RunInput::open(logs, options)?.rereadable()?;
        let scanned = input.scan_with(options, &mut verifier);
        scanned.inspect(|it| {
            it.input
                .notes
                .iter()
                .for_each(|note| options.observer().note(note))
        })
    };
    let (mut plan, scanned) = match task {
        RulesTask::TryDraft(file) => {
            // Loaded before the scan, so that a bad file is refused at once.
            let draft = options.load_robots(file)?;
            let scanned = scan()?;
            let mut plan = rules::try_draft(&scanned, &site, &draft)?;
            plan.notes.extend(draft.warnings());
            (plan, scanned)
        }
        RulesTask::Propose {
            target,
            blocked,
            own_services,
        } => {
            let scanned = scan()?;
            let blocks = blocked
                .iter()
                .map(|name| BlockedBots::named(name, &scanned));
            let blocks = blocks.collect::<Result<Vec<_>>>()?;
            let report = analysis::analyse(&scanned, &options.report, &site)?.report;
            let traps = report.traps.unwrap_or_default();
            let mut plan = rules::propose(
                target,
                &scanned,
                &site,
                &traps,
                &blocks,
                own_services,
                &mut verifier,
            )?;
            let spam = report
                .findings
                .iter()
                .filter(|it| it.kind.starts_with("spam."));
            plan.notes.extend(spam.map(|it| {
                format!("No rule for {}: search engines must see that those pages are gone. The report says what to do.", it.id)
            }));
            (plan, scanned)
        }
    };
    plan.notes.extend(site.warnings());
    plan.notes
        .extend(replay_limits(options, &site, scanned.input.is_history));
    Ok(plan)
}

/// Returns notes on the harm that this run's replay cannot see.
fn replay_limits(options: &Options, site: &Site, is_history: bool) -> impl Iterator<Item = String> {
    let limits = [
        (
            is_history,
            "A history keeps no visitor's address, user agent or query, so the replay cannot show all the people that a rule would refuse. Replay it on a log too.",
        ),
        (
            site.sitemap.is_none(),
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
