//! Large files that crawlers fetch whole again and again, under one URL or under ever new ones.

use foldhash::{HashMap, HashSet};

use super::{Check, Detector};
use crate::analysis::traps::{
    HitDetector, HostSample, MatchedPages, MinTrapSize, PageGroup, PageMatch, ParameterRole,
    SampleEntry, TrapDetector, TrapSearch, WASTE_SEVERITY, hints, sizes,
};
use crate::model::url::{Url, is_number};
use crate::model::{Hit, HostId, Status};
use crate::report::FindingKind;
use crate::util::counting::{group_by_key, share_of};
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "waste.downloads",
        summary: "Repeated downloads of large files",
        when: "One crawler gets a file of 1 MB, or a page of 5 MB, whole 10 times and never gets 304; or crawlers get a file of 1 MB under 10 URLs that differ in a timestamp, a version or a random value. It needs 250 MB in all on the host.",
        severity: WASTE_SEVERITY,
        why: "The traffic is paid for each time, though the file has not changed.",
        fix: "Link to each file by a URL that changes only when the file does, and send ETag and Last-Modified. If the files need not be found in search, keep crawlers from them in robots.txt.",
        misses: Some(
            "Feeds and sitemaps, which are meant to be polled. For files that only browsers download, see `load.downloads`.",
        ),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByHits(|| Box::<DownloadDetector>::default()),
        title: "downloads the same large files again and again",
        is_live: |status| status == Status::OK,
        min_size: MinTrapSize::Any,
    }),
    #[cfg(test)]
    example,
};

const MIN_TIMES: usize = 10;
const LARGE_FILE: u64 = 1_000_000;
/// A page or an image is refetched for good reasons, so it must be larger.
const LARGE_PAGE: u64 = 5_000_000;
const MIN_BYTES: u64 = 250_000_000;
/// With fewer URLs in the sample, their sizes cannot show that they are one file.
const MIN_SAMPLED_URLS: usize = 4;
/// Headers and chunking move the logged size of one file by less than one part in this many.
const SAME_FILE: u64 = 1_000;
/// Shorter numbers are versions and widths.
const RANDOM_DIGITS: usize = 8;
/// Files that are meant to be polled.
const FEED_WORDS: &[&str] = &["feed", "feeds", "rss", "atom", "sitemap", "ics"];

#[derive(Default)]
struct DownloadDetector {
    /// By host, the paths of the files whose URL keeps changing.
    busted: HashMap<HostId, HashSet<String>>,
}

impl DownloadDetector {
    fn is_busted(&self, host: HostId, url: Url<'_>) -> bool {
        !url.query.is_empty() && (self.busted.get(&host)).is_some_and(|it| it.contains(url.path))
    }
}

impl HitDetector for DownloadDetector {
    fn survey(&mut self, samples: &mut [HostSample<'_>]) {
        let paths = samples.iter().map(|it| (it.host, busted_paths(it)));
        self.busted.extend(paths.filter(|(_, it)| !it.is_empty()));
    }

    fn find<'a>(&self, group: &PageGroup<'a, '_>, matches: &mut Vec<PageMatch<'a>>) {
        group.match_crawlers(matches, |page, hits| {
            (self.is_busted(page.host, page.url) && hits.iter().any(|hit| hit.status == Status::OK))
                || (hits.len() >= MIN_TIMES && is_repeated_download(page.url, hits))
        });
    }

    fn evidence(&self, pages: &MatchedPages<'_>) -> Option<String> {
        if pages.cost.bytes < MIN_BYTES {
            return None;
        }
        let urls = pages.cost.draw.urls();
        Some(if urls.iter().any(|&url| self.is_busted(pages.host, url)) {
            format!(
                "The links keep changing their query while the file keeps its size, so crawlers took {} for new files.",
                words::count(pages.cost.urls, "URL")
            )
        } else {
            "The files are sent whole each time, and never answered with 304.".into()
        })
    }
}

/// Whether a parameter only gets a URL past caches.
fn is_cache_buster((key, value): (&str, &str)) -> bool {
    let value = if value.is_empty() { key } else { value };
    let is_random_number = value.len() >= RANDOM_DIGITS && value.splitn(2, '.').all(is_number);
    (is_random_number || hints::is_opaque(value))
        && hints::role_of_name(key) != Some(ParameterRole::Identity)
}

/// The paths of the large files that keep their size under many cache-busting URLs.
fn busted_paths(sample: &HostSample<'_>) -> HashSet<String> {
    let files = sample.all.iter().filter(|entry| {
        entry.size >= Some(LARGE_FILE)
            && !entry.url().is_document()
            && !is_feed(entry.url())
            && (entry.url().busts_cache() || entry.url().parameters().any(is_cache_buster))
    });
    let is_one_file = |entries: &[&SampleEntry]| {
        let mut sent = sizes::of(entries.iter().copied());
        let usual = sizes::median(&mut sent).unwrap_or(0);
        entries.len() >= MIN_SAMPLED_URLS
            && entries.len() as f64 * sample.weight("?") >= MIN_TIMES as f64
            // Many downloads are broken off.
            && share_of(sent, |size| size.abs_diff(usual) <= usual / SAME_FILE) >= 0.5
    };
    let by_path = group_by_key(files.map(|entry| (entry.url().path, entry)));
    let busted = by_path.into_iter().filter(|(_, it)| is_one_file(it));
    busted.map(|(path, _)| path.into()).collect()
}

fn is_feed(url: Url<'_>) -> bool {
    let mut words = url.text.split(|c: char| !c.is_ascii_alphabetic());
    !url.is_download()
        && (url.extension() == Some("xml") || words.any(|word| FEED_WORDS.contains(&word)))
}

/// Whether one bot's `hits` on a URL are repeated downloads.
fn is_repeated_download(url: Url<'_>, hits: &[Hit]) -> bool {
    let large = sizes::of_complete_answers(hits).filter(|&size| size >= LARGE_FILE);
    if large.count() < MIN_TIMES || hits.iter().any(|hit| hit.status == Status::NOT_MODIFIED) {
        return false;
    }
    let mut sent = Vec::from_iter(sizes::of_complete_answers(hits));
    let is_large = url.is_download() || sizes::median(&mut sent) >= Some(LARGE_PAGE);
    is_large && !url.is_conventional() && !is_feed(url) && sizes::are_alike(&mut sent)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    let download = Line::googlebot("/manual.zip").bytes(80_000_000);
    trap_example((0..12).map(|n| download.clone().later(600 * n)))
}
