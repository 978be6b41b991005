//! Puts the safe lines into a trap's row and finding, with what the replay found.

use super::choice::{ProposedHarm, SafeLines};
use crate::analysis::traps::DetectedTrap;
use crate::report::TrapReplay;
use crate::util::words::{count, list, shorten};

const EXAMPLE_WIDTH: usize = 100;

/// `unchecked` counts a store's landing pages whose query is not known. `is_partial` says that a
/// filter has kept some of the site's URLs from the replay.
pub(super) fn apply(
    safe: SafeLines,
    unchecked: u64,
    is_partial: bool,
    detected: &mut DetectedTrap,
) {
    let mut summary = summary(&safe, unchecked);
    if is_partial && !safe.disallow.is_empty() {
        summary +=
            " The replay saw only the URLs that --url selects: run without it before you use them.";
    }
    let fix = &mut detected.finding.fix;
    *fix += &format!(" {summary}");
    if !safe.disallow.is_empty() {
        *fix +=
            " Meanwhile, in each robots.txt group (this also hides canonical and noindex tags):";
    }
    fix.extend(safe.disallow.iter().map(|it| format!("\nDisallow: {it}")));
    let trap = &mut detected.trap;
    trap.disallow = safe.disallow.into_iter().collect();
    trap.replay = Some(TrapReplay {
        summary,
        urls: safe.urls,
        narrowed: safe.narrowed.len() as u64,
        withheld: safe.withheld.len() as u64,
    });
}

fn summary(safe: &SafeLines, unchecked: u64) -> String {
    let harm = harm(&safe.harm);
    if safe.disallow.is_empty() {
        return format!("No robots.txt line is safe here: it would block {harm}.");
    }
    let landings = match unchecked {
        0 => "no landing page",
        _ => "no known landing page",
    };
    let urls = count(safe.urls, "crawled URL");
    let mut summary = format!("Replayed, the lines below block {urls}, and {landings}.");
    let changes = [
        (safe.narrowed.len(), "narrowed"),
        (safe.withheld.len(), "left out"),
    ];
    let changes = changes.into_iter().filter(|(number, ..)| *number > 0);
    let changes = Vec::from_iter(changes.map(|(number, change)| {
        let verb = if number == 1 { "was" } else { "were" };
        format!("{} {verb} {change}", count(number as u64, "line"))
    }));
    if !changes.is_empty() {
        summary += &format!(" To spare {harm}, {}.", list(&changes, changes.len()));
    }
    if unchecked > 0 {
        let pages = count(unchecked, "landing page");
        summary += &format!(
            " A history keeps no visitor's query, so {pages} on these paths could not be checked."
        );
    }
    summary
}

fn harm(harm: &ProposedHarm) -> String {
    let least = if harm.is_cut { "at least " } else { "" };
    let pages = |pages, noun| (pages > 0).then(|| format!("{least}{}", count(pages, noun)));
    let parts = [
        (harm.own_content).then(|| "pages with their own content".into()),
        pages(harm.landing_pages, "search landing page"),
        pages(harm.sitemap_pages, "sitemap page"),
        harm.rendering.then(|| "CSS or JavaScript".into()),
        harm.unjudged
            .then(|| "more kinds of page than could be checked".into()),
    ];
    let all = list(&Vec::from_iter(parts.into_iter().flatten()), usize::MAX);
    match &harm.example {
        Some(url) => format!("{all} (such as {})", shorten(url, EXAMPLE_WIDTH)),
        None => all,
    }
}
