//! Many URLs of one family that answer 200 with one and the same small page.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::page_set::PageSet;
use super::{
    Check, CheckContext, Detector, ExampleUrls, HitsByBot, PageCollector, RaisedFinding,
    keep_first, on_host,
};
use crate::analysis::sections::errors::host_demand;
use crate::analysis::sweep::{Merge, sweep_pages};
use crate::model::url::{Url, UrlFamily};
use crate::model::{HitFilter, HostId, Method, Result, Status};
use crate::report::{Finding, FindingKind, Severity};
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::counting::group_by_key;
use crate::util::words::{count, list, percent, size};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.soft-404",
        summary: "Empty pages that answer 200",
        when: "30 pages, and a tenth of those with one pattern, answer search crawlers with 200 at one or two sizes, to within 2%. These sizes are under 16 kB, at most a third of the host's usual page, well below those of the pattern's other pages, and not the home page's. Patterns with the same size are one finding. The pages must get 1% of search crawlers' requests.",
        severity: "Medium from 100 pages that get 5% of the requests; else low.",
        why: "They are most likely one page that says that nothing was found. Search engines keep fetching such URLs, and trust the pattern's real pages less.",
        fix: "Open an example. If it has no content, answer 404 or 410 for such URLs, and stop linking to them. If it should have content, find out why crawlers do not get it.",
        misses: Some("An empty page that is about as large as a real one, because of its menus."),
    },
    detector: Detector::PageHistory {
        collector: || Box::<PageSizes>::default(),
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

const LARGEST: u64 = 16_000;
const MIN_URLS: u64 = 30;
/// A second size counts from this many URLs.
const MIN_URLS_OF_A_SIZE: u64 = 10;
/// It takes so many other pages to know what is usual.
const MIN_OTHER_PAGES: u64 = 10;
const TIMES_SMALLER: u64 = 3;
/// Where all of a family's answers are smaller than this, it is an endpoint and has no pages.
const SMALLEST_PAGE: u64 = 200;
const MAX_FINDINGS: usize = 3;

/// Counts pages by the size of their latest answer to a search crawler.
#[derive(Default)]
struct PageSizes {
    /// The size is rounded, so that there are few.
    on_hosts: HashMap<(HostId, u64), u64>,
    in_families: HashMap<(HostId, UrlFamily), u64>,
    small: HashMap<(HostId, UrlFamily, u16), u64>,
    home_pages: Vec<(HostId, u64)>,
}

/// `None` if no search crawler was served the page, or the log has no size.
fn latest_size(page: Page<'_>, crawl: &CrawlView) -> Option<u64> {
    let served =
        (page.hits.iter()).filter(|hit| hit.status == Status::OK && hit.method == Method::Get);
    let served = served.filter(|hit| hit.bytes > 0 && crawl.is_search_crawler(hit.sender));
    let (_, bytes) = served.map(|hit| (hit.time, hit.bytes)).max()?;
    page.url.is_document().then_some(bytes)
}

/// Keeps the four leading bits.
fn rounded(bytes: u64) -> u64 {
    let dropped = bytes.ilog2().saturating_sub(3);
    bytes >> dropped << dropped
}

impl PageCollector for PageSizes {
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let Some(bytes) = latest_size(page, crawl) else {
            return;
        };
        let (host, family) = (page.host, page.family());
        *self.on_hosts.entry((host, rounded(bytes))).or_default() += 1;
        *self.in_families.entry((host, family)).or_default() += 1;
        if page.url.text == "/" {
            self.home_pages.push((host, bytes));
        } else if bytes <= LARGEST {
            *self.small.entry((host, family, bytes as u16)).or_default() += 1;
        }
    }
}

impl Merge for PageSizes {
    fn merge(&mut self, other: Self) {
        self.on_hosts.merge(other.on_hosts);
        self.in_families.merge(other.in_families);
        self.small.merge(other.small);
        self.home_pages.merge(other.home_pages);
    }
}

/// Sizes that many of a family's pages have.
struct Peak {
    sizes: RangeInclusive<u64>,
    urls: u64,
}

/// A width at which peaks are looked for.
struct PeakWidth {
    /// The peak spans one part in this many of its smallest size.
    one_in: u64,
    /// A wide range also holds many real pages, but their sizes all differ.
    needs_few_sizes: bool,
}

/// The page may quote its URL, which moves its size by 2%.
const NARROW_PEAK: PeakWidth = PeakWidth {
    one_in: 50,
    needs_few_sizes: false,
};
/// Two sizes that close make one wide peak.
const WIDE_PEAK: PeakWidth = PeakWidth {
    one_in: 16,
    needs_few_sizes: true,
};

/// Removes the highest peak from the counts of URLs by size. Thin pages with content have no peak,
/// since the sizes beside theirs are as common.
fn take_peak(counts: &mut BTreeMap<u64, u64>) -> Option<Peak> {
    let mut total = 0;
    let running = counts.iter().map(|(&bytes, urls)| {
        total += urls;
        (bytes, total)
    });
    let running = Vec::from_iter(running);
    let urls_below = |bytes: u64| {
        let smaller = &running[..running.partition_point(|it| it.0 < bytes)];
        smaller.last().map_or(0, |it| it.1)
    };
    let urls_in =
        |sizes: RangeInclusive<u64>| urls_below(sizes.end() + 1) - urls_below(*sizes.start());
    let peak = [NARROW_PEAK, WIDE_PEAK]
        .into_iter()
        .find_map(|peak_width| {
            let width = |bytes: u64| bytes.max(1_600) / peak_width.one_in;
            let windows =
                (counts.keys()).map(|&least| (urls_in(least..=least + width(least)), least));
            let (urls, least) = windows.max()?;
            let (sizes, margin) = (least..=least + width(least), 2 * width(least));
            let around = urls_in(least.saturating_sub(margin)..=sizes.end() + margin) - urls;
            let is_few_sizes = !peak_width.needs_few_sizes
                || counts.range(sizes.clone()).count() as u64 * 10 <= urls;
            (urls >= MIN_URLS_OF_A_SIZE && 2 * around <= urls && is_few_sizes)
                .then_some(Peak { sizes, urls })
        })?;
    counts.retain(|bytes, _| !peak.sizes.contains(bytes));
    Some(peak)
}

/// A family that seems to have empty pages.
struct Suspect {
    peaks: Vec<Peak>,
    family_urls: u64,
    usual_size: u64,
}

impl Suspect {
    /// `on_host` are the host's pages by rounded size, in order.
    fn of(
        mut counts: BTreeMap<u64, u64>,
        family_urls: u64,
        on_host: &[(u64, u64)],
        home: Option<u64>,
    ) -> Option<Self> {
        let mut peaks = Vec::from_iter((0..2).map_while(|_| take_peak(&mut counts)));
        let is_in_peak = |bytes: u64| {
            (peaks.iter()).any(|it| (rounded(*it.sizes.start())..=*it.sizes.end()).contains(&bytes))
        };
        let others = Vec::from_iter(on_host.iter().filter(|(bytes, _)| !is_in_peak(*bytes)));
        let (all, mut below) = (others.iter().map(|it| it.1).sum::<u64>(), 0);
        let is_median = |(_, pages): &&(u64, u64)| {
            below += pages;
            2 * below > all
        };
        let &(usual_size, _) = others.into_iter().find(is_median)?;
        // The shell of a single-page app is its home page too.
        let is_home =
            |peak: &Peak| home.is_some_and(|it| it.abs_diff(*peak.sizes.start()) <= it / 10);
        peaks.retain(|it| it.sizes.start() * TIMES_SMALLER <= usual_size && !is_home(it));
        // Short listings are a little larger than empty ones, and then sizes say nothing.
        let is_apart = |peak: &Peak| {
            let larger = counts.range(*peak.sizes.end()..=2 * peak.sizes.end());
            2 * larger.map(|it| it.1).sum::<u64>() <= peak.urls
        };
        peaks.retain(is_apart);
        let urls: u64 = peaks.iter().map(|it| it.urls).sum();
        let has_pages = family_urls - urls >= MIN_OTHER_PAGES
            || peaks.iter().all(|it| *it.sizes.start() >= SMALLEST_PAGE);
        let is_common = urls >= MIN_URLS && 10 * urls >= family_urls;
        (all >= MIN_OTHER_PAGES && has_pages && is_common).then_some(Self {
            peaks,
            family_urls,
            usual_size,
        })
    }
}

impl PageSizes {
    fn suspects(&self) -> HashMap<(HostId, UrlFamily), Suspect> {
        let on_hosts = self
            .on_hosts
            .iter()
            .map(|(&(host, bytes), &pages)| (host, (bytes, pages)));
        let mut on_hosts = HashMap::from_iter(group_by_key(on_hosts));
        on_hosts
            .values_mut()
            .for_each(|sizes| sizes.sort_unstable());
        let home_pages = HashMap::from_iter(self.home_pages.iter().copied());
        let small = (self.small.iter())
            .map(|(&(host, family, bytes), &urls)| ((host, family), (bytes.into(), urls)));
        let small = small.filter(|(key, _)| self.in_families[key] >= MIN_URLS);
        let suspect = |(key, sizes): ((HostId, _), Vec<_>)| {
            let (counts, home) = (BTreeMap::from_iter(sizes), home_pages.get(&key.0).copied());
            Some((
                key,
                Suspect::of(counts, self.in_families[&key], &on_hosts[&key.0], home)?,
            ))
        };
        group_by_key(small)
            .into_iter()
            .filter_map(suspect)
            .collect()
    }
}

#[derive(Default)]
struct EmptyPages {
    pages: PageSet,
    examples: ExampleUrls,
    bots: HitsByBot,
}

impl Merge for EmptyPages {
    fn merge(&mut self, other: Self) {
        self.pages.merge(other.pages);
        self.examples.merge(other.examples);
        self.bots.merge(&other.bots);
    }
}

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (crawl, suspects) = (context.crawl, context.collected::<PageSizes>().suspects());
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    let found = sweep_pages(crawl, |found: &mut HashMap<_, EmptyPages>, page| {
        let Some(bytes) = latest_size(page, crawl).filter(|it| *it <= LARGEST) else {
            return;
        };
        let key = (page.host, page.family());
        let mut peaks = suspects.get(&key).into_iter().flat_map(|it| &it.peaks);
        if peaks.any(|it| it.sizes.contains(&bytes)) && page.url.is_content() {
            let empty = found.entry(key).or_default();
            let served = page.hits.iter().filter(|hit| hit.status == Status::OK);
            let served = served.filter(|hit| crawl.is_search_crawler(hit.sender));
            empty.pages.add(page.url);
            empty
                .examples
                .offer(page.url, served.clone().count() as u64);
            served.for_each(|hit| empty.bots.add(hit.sender.bot, 1));
        }
    })?;
    let demand = host_demand(context.tables)?;
    let found = found
        .into_iter()
        .map(|(key, empty)| (key.0, (&suspects[&key], empty)));
    let raise = |(host, families)| {
        let causes = by_size(families).into_iter();
        let findings = causes.filter_map(|it| finding(crawl, host, it, demand(host).search_hits));
        keep_first(findings.collect(), MAX_FINDINGS, "pattern", context)
    };
    Ok(group_by_key(found).into_iter().flat_map(raise).collect())
}

type Family<'a> = (&'a Suspect, EmptyPages);

/// Puts together the families that have the same empty page, the largest first.
fn by_size(mut families: Vec<Family<'_>>) -> Vec<Vec<Family<'_>>> {
    families.sort_by_cached_key(|(_, it)| (Reverse(it.pages.len()), it.examples.urls()));
    let mut causes = Vec::<Vec<Family<'_>>>::new();
    for family in families {
        let own = &family.0.peaks[0].sizes;
        let is_same = |it: &Peak| it.sizes.start() <= own.end() && own.start() <= it.sizes.end();
        match causes
            .iter_mut()
            .find(|it| it[0].0.peaks.iter().any(is_same))
        {
            Some(cause) => cause.push(family),
            None => causes.push(vec![family]),
        }
    }
    causes
}

fn finding(
    crawl: &CrawlView,
    host: HostId,
    families: Vec<Family<'_>>,
    search_hits: u64,
) -> Option<RaisedFinding> {
    let (main, mut empty) = (families[0].0, EmptyPages::default());
    let (mut patterns, mut all_urls) = (Vec::new(), 0);
    for (suspect, pages) in families {
        patterns.push(Url::new(pages.examples.urls().first()?).family_pattern());
        all_urls += suspect.family_urls;
        empty.merge(pages);
    }
    let (urls, hits) = (empty.pages.len(), empty.bots.total());
    if urls < MIN_URLS || 100 * hits < search_hits {
        return None;
    }
    let severity = match urls >= 100 && 20 * hits >= search_hits {
        true => Severity::Medium,
        false => Severity::Low,
    };
    let host = crawl.host(host);
    let sizes = Vec::from_iter(main.peaks.iter().map(|it| size(*it.sizes.start())));
    let finding = Finding {
        title: format!(
            "{} of {}{} answer 200 with a nearly empty page: likely soft 404s",
            count(urls, "URL"),
            list(&patterns, 2),
            on_host(host)
        ),
        evidence: format!(
            "They are {} of such pages, and all have a size of {}, where the site's usual page has about {}. They took {} of search crawlers' requests.",
            percent(urls, all_urls),
            sizes.join(" or "),
            size(main.usual_size),
            percent(hits, search_hits)
        ),
        hits,
        bots: empty.bots.names(crawl),
        examples: empty.examples.urls(),
        fix: CHECK.kind.fix.into(),
        ..CHECK.finding(host, Some(&patterns[0]), severity)
    };
    let served = HitFilter::search_crawlers()
        .on_host(host)
        .status(|it| it == Status::OK);
    let evidence = served.url(empty.pages.into_test(&finding.id));
    Some(finding.about(evidence))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let bytes = |n: u64| [1_400, 30_000 + 97 * n][n as usize % 2];
    Example::of((0..100).map(|n| Line::googlebot(format!("/product/{n}")).bytes(bytes(n))))
}
