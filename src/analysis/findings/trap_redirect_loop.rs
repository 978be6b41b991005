//! Redirects that never arrive. Logs hold no `Location`, so a loop can only be suspected.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::{Check, Detector};
use crate::analysis::traps::{
    HitDetector, MatchedPages, MinTrapSize, PageGroup, PageMatch, TRAP_SEVERITY, TrapDetector,
    TrapSearch,
};
use crate::model::{BotId, Hit, HostId, Status};
use crate::report::FindingKind;
use crate::scan::table::Page;
use crate::util::counting::share;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.redirect-loop",
        summary: "A suspected redirect loop",
        when: "A crawler is redirected from one URL 4 times, under 10 s apart, and never gets the page. It needs 15 such hits on the host. A loop can only be suspected, since logs hold no `Location`.",
        severity: constcat::concat!(
            TRAP_SEVERITY,
            " A loop is medium from 50 hits and 5% of a search engine's, or 1,000 and 2%, however few a day."
        ),
        why: "A page that only ever redirects cannot be indexed, and visitors may not reach it either.",
        fix: "Follow an example with `curl -IL` and correct the rule that sends it back. Pages must load without cookies.",
        misses: Some("Loops that change the URL at each hop."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByHits(|| Box::new(LoopDetector)),
        title: "is in a suspected redirect loop",
        is_live: Status::is_redirect,
        min_size: MinTrapSize::Any,
    }),
    #[cfg(test)]
    example,
};

/// Hops to HTTPS, to `www` and to a final slash can log one path three times.
const REPEATS: usize = 4;
/// Requests from several addresses need more repeats, since they may coincide by chance.
const REPEATS_FROM_MANY_ADDRESSES: usize = 5;
/// Monitors wait at least this many seconds.
const MAX_PAUSE_SECONDS: u32 = 10;
/// A busy URL has chance bursts, but in a loop most requests are part of one.
const BURST_SHARE: f64 = 0.6;
const MIN_HITS: u64 = 15;

struct LoopDetector;

impl HitDetector for LoopDetector {
    fn find<'a>(&self, group: &PageGroup<'a, '_>, matches: &mut Vec<PageMatch<'a>>) {
        // A bot that was served an alias of the page has arrived.
        let arrivals = LazyCell::new(|| arrivals(group));
        group.match_crawlers(matches, |page, hits| {
            hits.len() >= REPEATS
                && is_repeated_redirect(page, hits)
                && !arrivals.contains(&(group.hosts.main_host(page.host), hits[0].sender.bot))
        });
    }

    fn evidence(&self, pages: &MatchedPages<'_>) -> Option<String> {
        (pages.cost.hits() >= MIN_HITS).then(|| {
            format!("The same URL is redirected {REPEATS} or more times within seconds and never answers with a page.")
        })
    }
}

/// The bots that were served one of the group's pages, each with that page's main host.
fn arrivals(group: &PageGroup<'_, '_>) -> HashSet<(HostId, BotId)> {
    let hits = group.pages.iter().flat_map(|page| page.hits);
    let served = hits.filter(|hit| hit.status.is_success());
    served
        .map(|hit| (group.hosts.main_host(hit.host), hit.sender.bot))
        .collect()
}

/// Whether one bot's redirects from a page mostly come in quick bursts.
fn is_repeated_redirect(page: Page<'_>, hits: &[Hit]) -> bool {
    if !hits.iter().any(|hit| hit.status.is_redirect()) || page.url.is_conventional() {
        return false;
    }
    let redirects = Vec::from_iter(hits.iter().filter(|hit| hit.status.is_redirect()));
    let is_burst = |run: &&[&Hit]| {
        run.len() >= REPEATS_FROM_MANY_ADDRESSES
            || (run.len() >= REPEATS
                && run
                    .iter()
                    .all(|hit| hit.sender.claim == run[0].sender.claim))
    };
    let bursts = redirects
        .chunk_by(|a, b| b.time.since(a.time) < MAX_PAUSE_SECONDS)
        .filter(is_burst);
    share(bursts.map(<[_]>::len).sum(), redirects.len()) >= BURST_SHARE
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((0..20).map(|n| Line::googlebot("/account").status(302).later(n)))
}
