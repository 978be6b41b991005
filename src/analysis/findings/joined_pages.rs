//! What the findings on the joined pages share.

use super::{Check, CheckContext, HitsByBot, RaisedFinding};
use crate::analysis::pages::{PageSelection, PageTable};
use crate::analysis::query::EXAMPLES;
use crate::analysis::sweep::sweep_pages;
use crate::bots::Bot;
use crate::model::{BotId, Result};
use crate::report::{Finding, JoinedPage, PageList, Severity};
use crate::util::words::{count, list, percent};

/// In this many days, search engines fetch every page that they care about.
pub(super) const LONG_DAYS: u32 = 28;

/// `in these 14 days`.
pub(super) fn in_these_days(days: u32) -> String {
    match days {
        ..=1 => "in this log of a day or less".into(),
        _ => format!("in these {}", count(days.into(), "day")),
    }
}

/// A finding about the pages of a list, without its title and evidence.
pub(super) fn about_pages(check: &Check, list: &PageList, severity: Severity) -> Finding {
    Finding {
        examples: list
            .first
            .iter()
            .take(EXAMPLES)
            .map(|it| it.url.clone())
            .collect(),
        fix: check.kind.fix.into(),
        ..check.finding(None, None, severity)
    }
}

/// Makes it a finding about search crawlers' requests for the selected pages.
pub(super) fn with_search_hits(
    mut finding: Finding,
    selection: PageSelection,
    context: &CheckContext<'_>,
    table: &PageTable,
) -> Result<RaisedFinding> {
    let (crawl, evidence) = (
        context.crawl,
        table.search_hits_on(selection.condition(table), &finding.id)?,
    );
    let matcher = crawl.matcher(&evidence);
    let bots = sweep_pages(crawl, |bots: &mut foldhash::HashMap<BotId, u64>, page| {
        for sender in matcher
            .select_on(page)
            .iter()
            .filter_map(|(_, hit)| hit.sender.bot())
        {
            *bots.entry(sender.bot).or_default() += 1;
        }
    })?;
    let bots = HitsByBot::from_iter(bots);
    (finding.hits, finding.bots) = (bots.total(), bots.names(crawl));
    Ok(if finding.hits > 0 {
        finding.about(evidence)
    } else {
        finding.into()
    })
}

/// A finding about pages that may lose their clicks, without its title. `fault` says what is wrong with one.
pub(super) fn about_clicks(
    check: &Check,
    pages: &PageList,
    table: &PageTable,
    fault: impl Fn(&JoinedPage) -> String,
) -> Result<Finding> {
    let (clicks, all) = (pages.clicks, table.clicks()?);
    let severity = match clicks {
        20.. if clicks >= all / 20 => Severity::High,
        _ if clicks >= 10 || clicks >= all.div_ceil(100) => Severity::Medium,
        _ => Severity::Low,
    };
    let each = pages.first.iter().take(EXAMPLES).map(|it| {
        let clicks = count(it.clicks.unwrap_or(0), "click");
        format!("{} ({}, {clicks})", it.url, fault(it))
    });
    Ok(Finding {
        evidence: format!(
            "That is {} of the export's clicks. The most clicked: {}.",
            percent(clicks, all),
            list(&Vec::from_iter(each), EXAMPLES)
        ),
        ..about_pages(check, pages, severity)
    })
}

/// Whether Googlebot was counted. If not, a filter is likelier than neglect.
pub(super) fn has_googlebot(context: &CheckContext<'_>) -> bool {
    context
        .report
        .bots
        .iter()
        .any(|bot| bot.name == Bot::GOOGLEBOT && bot.hits > 0)
}

/// The table's doubts, each after a space.
pub(super) fn doubts(table: &PageTable) -> String {
    table.doubts.iter().map(|it| format!(" {it}")).collect()
}
