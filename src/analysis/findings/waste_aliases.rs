//! One page under several addresses: letter case, a final slash, `index.html`, other host names.

use std::cmp::Reverse;

use constcat::concat;
use foldhash::HashMap;

use super::{Check, Detector, trap_catch_all};
use crate::analysis::traps::{
    HitDetector, HostRelations, HostSample, MatchedPages, MinTrapSize, PageGroup, PageMatch,
    SHARE_OF_CRAWL, TrapCost, TrapDetector, TrapSearch, WASTE_SEVERITY, sizes,
};
use crate::model::{HostId, Status, TimeRank};
use crate::report::FindingKind;
use crate::scan::table::Page;
use crate::util::counting::share_of;
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "waste.aliases",
        summary: "One page under several URLs",
        when: concat!(
            "15 or more pages are also served in another letter case, with a final slash or `index.html`, or on another host name. ",
            SHARE_OF_CRAWL
        ),
        severity: WASTE_SEVERITY,
        why: "Crawlers fetch each page several times, and its links are split among the copies.",
        fix: "Redirect each variant to one form with a 301, and reject unknown host names.",
        misses: Some("Variants of which only one was fetched."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByHits(|| Box::<AliasDetector>::default()),
        title: "fetches likely duplicates",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// A subdomain is a copy if this share of its hits is on copied pages. A tenant of a shared
/// platform has pages of its own.
const COPIED_SHARE: f64 = 0.5;
/// Fewer paths than this prove nothing, since even tenants share a few, such as `/` and `/login`.
const MIN_PATHS: usize = 15;
/// Sizes are noise where more than this share of the refetched URLs changed theirs.
const NOISY_SHARE: f64 = 0.6;

/// How good a host's response sizes are as evidence.
#[derive(Clone, Copy)]
enum SizeReliability {
    Reliable,
    Unknown,
    /// Even one URL does not keep its size.
    Noisy,
}

impl SizeReliability {
    fn of(sample: &HostSample<'_>) -> Self {
        let refetched = sample.all.iter().filter_map(|entry| entry.has_steady_size);
        if sample.sizes_are_reliable {
            Self::Reliable
        } else if share_of(refetched, |has_steady_size| !has_steady_size) > NOISY_SHARE {
            Self::Noisy
        } else {
            Self::Unknown
        }
    }
}

#[derive(Default)]
struct AliasDetector {
    /// For each host that was sampled.
    sizes: HashMap<HostId, SizeReliability>,
}

/// A page that crawlers were served, with its median size.
type SizedPage<'a> = (Page<'a>, u64);

impl AliasDetector {
    fn is_copy(
        &self,
        (page, size): SizedPage<'_>,
        (original, original_size): SizedPage<'_>,
        hosts: &HostRelations,
    ) -> bool {
        let (text, original_text) = (page.url.text, original.url.text);
        let is_same_site = page.host == original.host || hosts.is_www_variant(page.host);
        // Ids may differ by case alone, and tenants share paths, so those need sizes as evidence.
        // A final slash or `www` rarely makes another page.
        let is_obvious =
            is_same_site && (text == original_text || !text.eq_ignore_ascii_case(original_text));
        let is_alike = sizes::are_alike(&mut [size, original_size])
            || match self.sizes.get(&original.host) {
                Some(SizeReliability::Reliable) => false,
                Some(SizeReliability::Noisy) => true,
                Some(SizeReliability::Unknown) | None => is_obvious,
            };
        (page.host, text) != (original.host, original_text) && is_alike
    }
}

/// The group's served pages by host, each host's likeliest original first: the most fetched form,
/// or else the shortest.
fn served_pages<'a>(group: &PageGroup<'a, '_>) -> Vec<SizedPage<'a>> {
    let sized = |&page: &Page<'a>| {
        // A variant that redirects by now has been fixed.
        let last = page
            .hits
            .iter()
            .max_by_key(|hit| TimeRank::for_last(hit, group.crawl.span))?;
        let is_crawled = page.by_bot().any(|(bot, _)| group.crawlers.contains(bot));
        let size = sizes::median(&mut Vec::from_iter(sizes::of_complete_answers(page.hits)))?;
        (is_crawled && !last.status.is_redirect() && page.url.is_document()).then_some((page, size))
    };
    let mut served = Vec::from_iter(group.pages.iter().filter_map(sized));
    served.sort_unstable_by_key(|(page, _)| {
        (
            page.host,
            Reverse(page.hits.len()),
            page.url.text.len(),
            Reverse(page.url.text),
        )
    });
    served
}

impl HitDetector for AliasDetector {
    fn survey(&mut self, samples: &mut [HostSample<'_>]) {
        let sizes = samples.iter().map(|it| (it.host, SizeReliability::of(it)));
        self.sizes.extend(sizes);
    }

    fn find<'a>(&self, group: &PageGroup<'a, '_>, matches: &mut Vec<PageMatch<'a>>) {
        // A catch-all answers every spelling of a URL alike, and that has its own finding.
        if group.pages.len() < 2 || group.is_matched_by(&trap_catch_all::CHECK) {
            return;
        }
        let served = served_pages(group);
        let first_on = |host| {
            let first = served.get(served.partition_point(|(page, _)| page.host < host))?;
            (first.0.host == host).then_some(*first)
        };
        matches.extend(served.iter().filter_map(|&(page, size)| {
            let original =
                first_on(group.hosts.main_host(page.host)).or_else(|| first_on(page.host))?;
            self.is_copy((page, size), original, group.hosts)
                .then_some(PageMatch {
                    page,
                    bot: None,
                    finding_host: original.0.host,
                })
        }));
    }

    fn includes_other_host(&self, host: HostId, cost: &TrapCost, hosts: &HostRelations) -> bool {
        hosts.is_www_variant(host)
            || cost.hits() as f64 >= hosts.crawler_hits(host) as f64 * COPIED_SHARE
    }

    fn evidence(&self, pages: &MatchedPages<'_>) -> Option<String> {
        let names = Vec::from_iter(
            pages
                .other_hosts
                .iter()
                .map(|name| words::shorten(name, 60)),
        );
        (pages.cost.draw.urls().len() >= MIN_PATHS).then(|| match names.is_empty() {
            true => "Each answers 200, as does a URL that differs only in letter case, a final slash or an index file.".into(),
            false => format!("The same pages also answer 200 on {}.", words::list(&names, 2)),
        })
    }
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    let urls = (0..60).flat_map(|n| [format!("/post/{n}"), format!("/post/{n}/")]);
    trap_example(urls.map(Line::googlebot))
}
