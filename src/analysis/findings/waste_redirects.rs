//! Search crawlers that spend much of their crawl on redirects.

use foldhash::HashMap;

use super::by_section::{HostSummary, counts_of, examples_of};
use super::{
    Check, CheckContext, Detector, PageCollector, RaisedFinding, on_host, trap_actions,
    trap_redirect_loop,
};
use crate::analysis::query::{Query, QueryResults};
use crate::analysis::sections::errors::host_demand;
use crate::analysis::sweep::Merge;
use crate::model::{HitFilter, HostId, Result, Status, UrlKind};
use crate::report::{Finding, FindingKind, Redirects, Severity, Trap};
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::words::{count, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "waste.redirects",
        summary: "Crawl spent on redirects",
        when: "200 redirects are 15% to 95% of search crawlers' requests to a host, and no `trap.redirect-loop` or `trap.actions` explains half of them. Above 95%, the host is an old name.",
        severity: "Medium from 10,000 redirects; else low.",
        why: "Each redirect costs a request that could have fetched a page.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::PageHistory {
        collector: || Box::<SamePathRedirects>::default(),
        queries: &[&COUNTS, &EXAMPLE_URLS],
        raise,
    },
    #[cfg(test)]
    example,
};

const FIX: &str = "Point internal links, canonical tags and the sitemap at the final URLs. Keep the redirects themselves.";
const MIN_HITS: u64 = 200;
/// The share of search crawlers' requests. Above it, the host is an old name that is meant to redirect.
const NOTABLE_SHARE: std::ops::Range<f64> = 0.15..0.95;
/// Below this many redirects a site is too small for its crawl budget to matter.
const COSTLY_HITS: u64 = 10_000;
/// These consist of redirects, and their own findings say more.
static REDIRECTING_TRAPS: [&Check; 2] = [&trap_redirect_loop::CHECK, &trap_actions::CHECK];

fn redirected_hits() -> HitFilter {
    HitFilter::search_crawlers()
        .status(Status::is_redirect)
        .url_is_not(UrlKind::Empty)
}

static COUNTS: Query = counts_of(|_| redirected_hits());
static EXAMPLE_URLS: Query = examples_of(|_| redirected_hits());

/// Each host's redirects from paths that were served afterwards, and so have not moved.
#[derive(Default)]
struct SamePathRedirects(HashMap<HostId, u64>);

impl PageCollector for SamePathRedirects {
    #[inline]
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let redirects = page.hits.iter().filter(|hit| hit.status.is_redirect());
        let mut redirects = redirects
            .filter(|hit| crawl.is_search_crawler(hit.sender))
            .peekable();
        if redirects.peek().is_some() {
            let served = page.hits.iter().filter(|hit| hit.status.is_success());
            let last_served = served.map(|hit| hit.time).max();
            let earlier = redirects.filter(|hit| Some(hit.time) <= last_served);
            *self.0.entry(page.host).or_default() += earlier.count() as u64;
        }
    }
}

impl Merge for SamePathRedirects {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

/// The errors section's list: each host's redirects, most first.
pub(in crate::analysis) fn list(
    tables: &QueryResults,
    crawl: &CrawlView,
) -> Result<Vec<Redirects>> {
    let demand = host_demand(tables)?;
    let row = |summary: HostSummary<'_>| Redirects {
        host: crawl.host(summary.host).map(String::from),
        hits: summary.bots.total(),
        requests: demand(summary.host).search_hits,
        section: summary.main_section.into(),
        section_hits: summary.main_section_hits,
        examples: summary.examples,
    };
    let mut hosts = Vec::from_iter(
        HostSummary::all(tables, &COUNTS, &EXAMPLE_URLS)?
            .into_iter()
            .map(row),
    );
    hosts.sort_by(|a, b| (b.hits, &a.host).cmp(&(a.hits, &b.host)));
    Ok(hosts)
}

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (crawl, demand) = (context.crawl, host_demand(context.tables)?);
    let is_redirecting =
        |trap: &&Trap| REDIRECTING_TRAPS.iter().any(|it| it.kind.name == trap.kind);
    let mut largest_trap = HashMap::<_, u64>::default();
    for trap in context.report.traps.iter().flatten().filter(is_redirecting) {
        let hits = largest_trap.entry(trap.host.as_deref()).or_default();
        *hits = trap.hits.max(*hits);
    }
    let finding = |redirects: HostSummary<'_>| {
        let (host, hits) = (crawl.host(redirects.host), redirects.bots.total());
        let requests = demand(redirects.host).search_hits;
        if hits < MIN_HITS
            || !NOTABLE_SHARE.contains(&(hits as f64 / requests as f64))
            || largest_trap
                .get(&host)
                .is_some_and(|trapped| 2 * trapped >= hits)
        {
            return None;
        }
        let severity = if hits >= COSTLY_HITS {
            Severity::Medium
        } else {
            Severity::Low
        };
        let (share, site, place) = (
            percent(hits, requests),
            on_host(host),
            redirects.main_section_remark(),
        );
        let same_path = context
            .collected::<SamePathRedirects>()
            .0
            .get(&redirects.host);
        let cause = match same_path.is_some_and(|same| 2 * same >= hits) {
            true => {
                "redirects, mostly from paths that are also served. So links use http or another host name, or the pages redirect only at times"
            }
            false => "old addresses of pages",
        };
        let finding = Finding {
            title: format!("{share} of search crawlers' requests{site} are redirected{place}"),
            evidence: format!("They spent {} on {cause}.", count(hits, "request")),
            hits,
            bots: redirects.bots.names(crawl),
            examples: redirects.examples,
            fix: FIX.into(),
            ..CHECK.finding(host, None, severity)
        };
        Some(finding.about(redirected_hits().on_host(host)))
    };
    let hosts = HostSummary::all(context.tables, &COUNTS, &EXAMPLE_URLS)?;
    Ok(hosts.into_iter().filter_map(finding).collect())
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of((0..600).map(|n| {
        let line = Line::googlebot(format!("/p/{n}")).later(60 * n);
        line.status(if n % 2 == 0 { 301 } else { 200 })
    }))
}
