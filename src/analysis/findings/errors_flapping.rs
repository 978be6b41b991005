//! Pages that answer a search crawler now with their content, and now with something else.

use foldhash::HashMap;

use super::page_set::PageSet;
use super::{
    Check, CheckContext, Detector, ExampleUrls, HitsByBot, PageCollector, RaisedFinding, on_host,
};
use crate::analysis::sections::errors::host_demand;
use crate::analysis::sweep::Merge;
use crate::model::{Hit, HitFilter, HostId, Method, Result, Status, Trust};
use crate::report::{Finding, FindingKind, Severity};
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::words::{count, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.flapping",
        summary: "Pages that work only at times",
        when: "A page goes back to 200 three times after a temporary redirect, a refusal, 404 or 5xx, and gives one search crawler that answer in 20% to 80% of its requests. A refusal counts only for verified Googlebot and bingbot. It takes 10 such answers on the host, or 20 redirects.",
        severity: "Medium from 20 answers that are 1% of search crawlers' requests; else low. Where most redirects lead back to the same path within a minute, medium takes 200 that are 10%.",
        why: "A search engine cannot tell which answer is meant, so the page drops in and out of its index.",
        fix: "Find what differs between the requests: one of several servers, a cache, a cookie or a rate limit. If the log holds several sites without their names, log the host.",
        misses: Some(
            "Pages that alternate with 301 or 308, as any site's do between http and https.",
        ),
    },
    detector: Detector::PageHistory {
        collector: || Box::<FlappingPages>::default(),
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

const MIN_RETURNS: u64 = 3;
const FAULT_SHARE: std::ops::RangeInclusive<f64> = 0.2..=0.8;
/// A crawler follows a redirect within this many seconds.
const NEXT_HOP: u32 = 60;
const HOP_FIX: &str = "Follow an example with `curl -IL`. If the redirect leads to https or to another host name, make it a 301 and link to the final URL. If it sets a cookie, serve the page without one.";

/// What a page answers when it does not work.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fault {
    Redirect,
    Missing,
    Refusal,
    ServerError,
}

impl Fault {
    const ALL: [Self; 4] = [
        Self::Redirect,
        Self::Missing,
        Self::Refusal,
        Self::ServerError,
    ];

    fn includes(self, status: Status) -> bool {
        match self {
            Self::Redirect => status.is_temporary_redirect(),
            Self::Missing => status.is_missing(),
            Self::Refusal => status.is_refusal(),
            Self::ServerError => status.is_server_error(),
        }
    }

    /// The end of the finding's id, and the words for its title.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Redirect => ("redirect", "a temporary redirect"),
            Self::Missing => ("missing", "404"),
            Self::Refusal => ("refusal", "a refusal"),
            Self::ServerError => ("5xx", "a server error"),
        }
    }
}

/// One search crawler's answers from one page.
#[derive(Default)]
struct Alternation {
    served: u64,
    faults: u64,
    /// How often the page came back after the fault, and how often that was at the next hop.
    returns: u64,
    quick_returns: u64,
}

impl Alternation {
    fn of<'a>(hits: impl Iterator<Item = &'a Hit>, fault: Fault) -> Self {
        let (mut counts, mut failed_at) = (Self::default(), None);
        for hit in hits.filter(|hit| hit.method == Method::Get) {
            if fault.includes(hit.status) {
                counts.faults += 1;
                failed_at = Some(hit.time);
            } else if hit.status.is_success() {
                counts.served += 1;
                if let Some(time) = failed_at.take() {
                    counts.returns += 1;
                    counts.quick_returns += u64::from(hit.time.since(time) <= NEXT_HOP);
                }
            }
        }
        counts
    }

    fn flaps(&self) -> bool {
        let share = self.faults as f64 / (self.faults + self.served) as f64;
        self.returns >= MIN_RETURNS && FAULT_SHARE.contains(&share)
    }
}

#[derive(Default)]
struct FlappingPages(HashMap<(HostId, Fault), Flaps>);

#[derive(Default)]
struct Flaps {
    /// The pages that flap. For redirects, also those that came back only once or twice: a rule
    /// that redirects some pages at times does so for all.
    pages: PageSet,
    examples: ExampleUrls,
    faults: HitsByBot,
    served: u64,
    returns: u64,
    quick_returns: u64,
}

impl PageCollector for FlappingPages {
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let has = |test: fn(Status) -> bool| page.hits.iter().any(|hit| test(hit.status));
        if !(has(|it| !it.is_success()) && has(Status::is_success)) {
            return;
        }
        let is_search = |hit: &&Hit| crawl.is_search_crawler(hit.sender);
        for fault in Fault::ALL {
            let faults = page.hits.iter().filter(|hit| fault.includes(hit.status));
            let mut faults = faults.filter(is_search).peekable();
            if faults.peek().is_none()
                || !(page.url.is_content() && (fault == Fault::Redirect || page.url.is_document()))
            {
                continue;
            }
            // Sites turn the lesser engines away on purpose, and impostors at any time.
            let is_telling = |hit: &&Hit| match fault {
                Fault::Refusal => {
                    hit.sender.trust == Trust::Verified
                        && crawl.bot(hit.sender.bot).is_major_engine()
                }
                _ => is_search(hit),
            };
            let of_bot =
                |(_, hits): (_, &[Hit])| Alternation::of(hits.iter().filter(is_telling), fault);
            let bots = Vec::from_iter(page.by_bot().map(of_bot));
            let sum = |figure: fn(&Alternation) -> u64| bots.iter().map(figure).sum::<u64>();
            let (is_flapping, returns) =
                (bots.iter().any(Alternation::flaps), sum(|it| it.returns));
            if !(is_flapping || (fault == Fault::Redirect && returns > 0)) {
                continue;
            }
            let flaps = self.0.entry((page.host, fault)).or_default();
            flaps.pages.add(page.url);
            if is_flapping && page.url.is_document() {
                flaps.examples.offer(page.url, returns);
            }
            faults.for_each(|hit| flaps.faults.add(hit.sender.bot, 1));
            flaps.served += sum(|it| it.served);
            flaps.returns += returns;
            flaps.quick_returns += sum(|it| it.quick_returns);
        }
    }
}

impl Merge for FlappingPages {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

impl Merge for Flaps {
    fn merge(&mut self, other: Self) {
        self.pages.merge(other.pages);
        self.examples.merge(other.examples);
        self.faults.merge(&other.faults);
        self.served += other.served;
        self.returns += other.returns;
        self.quick_returns += other.quick_returns;
    }
}

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let demand = host_demand(context.tables)?;
    let all = context.collected::<FlappingPages>().0.iter();
    let raise = |(&(host, fault), flaps)| {
        finding(
            context.crawl,
            (host, fault),
            flaps,
            demand(host).search_hits,
        )
    };
    Ok(all.filter_map(raise).collect())
}

fn finding(
    crawl: &CrawlView,
    (host, fault): (HostId, Fault),
    flaps: &Flaps,
    search_hits: u64,
) -> Option<RaisedFinding> {
    let (hits, examples) = (flaps.faults.total(), flaps.examples.urls());
    let main = examples.first()?;
    if hits < if fault == Fault::Redirect { 20 } else { 10 } {
        return None;
    }
    let is_hop = fault == Fault::Redirect && 2 * flaps.quick_returns >= flaps.returns;
    let severity = match is_hop {
        true if hits >= 200 && 10 * hits >= search_hits => Severity::Medium,
        false if hits >= 20 && 100 * hits >= search_hits => Severity::Medium,
        _ => Severity::Low,
    };
    let ((detail, answer), host) = (fault.names(), crawl.host(host));
    let what = match flaps.pages.len() - 1 {
        0 => format!("{main}{} alternates", on_host(host)),
        more => format!(
            "{main} and {}{} alternate",
            count(more, "more URL"),
            on_host(host)
        ),
    };
    let (meaning, fix) = match is_hop {
        true => (
            "Mostly the same path is served seconds later, so the page has not moved: crawlers are sent on to it with a redirect that tells them to keep the first URL.",
            HOP_FIX,
        ),
        false => (CHECK.kind.why, CHECK.kind.fix),
    };
    let finding = Finding {
        title: format!("{what} between 200 and {answer}"),
        evidence: format!(
            "Search crawlers were served {} and got {answer} {}, which is {} of all their requests. {meaning}",
            count(flaps.served, "time"),
            count(hits, "time"),
            percent(hits, search_hits)
        ),
        hits,
        bots: flaps.faults.names(crawl),
        examples: examples.clone(),
        fix: fix.into(),
        ..CHECK.finding(host, Some(detail), severity)
    };
    let faults = HitFilter::search_crawlers()
        .on_host(host)
        .status(|it| fault.includes(it));
    let evidence = faults.url(flaps.pages.clone().into_test(&finding.id));
    Some(finding.about(evidence))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let hit = |n: i64| {
        Line::googlebot("/offers")
            .later(3600 * n)
            .status([200, 302][n as usize % 2])
    };
    Example::of(
        (0..60)
            .map(hit)
            .chain([Line::googlebot("/old").status(302)]),
    )
}
