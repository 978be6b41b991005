//! A large file that browsers and apps download under ever new URLs.

use std::cmp::Reverse;

use super::{Activity, Check, CheckContext, Detector, RaisedFinding, keep_first, on_host};
use crate::model::time::Span;
use crate::model::url::Url;
use crate::model::{ClientClass, HostId, Result};
use crate::report::{Finding, FindingKind, Section, Severity};
use crate::scan::{Load, RequestSigns, RequestTraits, UncachedFile};
use crate::util::counting::group_by_key;
use crate::util::words::{count, percent, size};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "load.downloads",
        summary: "Browsers download a large file under ever new URLs",
        when: "Clients that name no bot get a file of 1 MB at one size under 10 URLs that differ only in a cache buster such as `?t=`, with at most 5 downloads to a URL. It needs 1 GB and 5% of all bytes. Where crawlers do so too, `waste.downloads` reports both.",
        severity: "Medium from 20% of all bytes; else low.",
        why: "No browser or CDN can reuse the file, so every download is sent by your server.",
        fix: "Link to the file by a URL that changes only when the file does, and let it be cached.",
        misses: Some("Links that are signed or have other parameters too."),
    },
    detector: Detector::Section {
        section: Section::Traffic,
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

const MIN_URLS: u64 = 10;
/// With more, the URL changes seldom enough for caches to work.
const MAX_DOWNLOADS_PER_URL: u64 = 5;
const MIN_BYTES: u64 = 1_000_000_000;
const MAX_FINDINGS: usize = 3;

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let files = context.crawl.clients.downloads.uncached();
    let busted = files.filter(|(_, file)| {
        file.urls() >= MIN_URLS
            && file.load.requests <= MAX_DOWNLOADS_PER_URL * file.urls()
            && !file.pattern.is_empty()
    });
    // Each release of a file has a size of its own.
    let by_pattern = group_by_key(busted.map(|(host, file)| ((host, file.pattern.as_str()), file)));
    let raised = (by_pattern.into_iter())
        .filter(|&((host, pattern), _)| !is_in_trap(context, host, pattern))
        .filter_map(|((host, pattern), files)| finding(context, host, pattern, &files));
    let mut raised = Vec::from_iter(raised);
    raised.sort_by_cached_key(|(bytes, it)| (Reverse(*bytes), it.finding.id.clone()));
    let raised = raised.into_iter().map(|(_, it)| it).collect();
    Ok(keep_first(raised, MAX_FINDINGS, "file", context))
}

fn is_in_trap(context: &CheckContext<'_>, host: HostId, pattern: &str) -> bool {
    let traps = context.report.traps.iter().flatten();
    let mut urls = traps
        .filter(|trap| trap.host.as_deref() == context.crawl.host(host))
        .flat_map(|trap| &trap.examples);
    urls.any(|url| {
        let path = Url::new(url).path.as_bytes();
        RequestTraits::pattern_of(path, RequestSigns::empty()) == pattern.trim_end_matches('?')
    })
}

/// Returns the finding with its bytes.
fn finding(
    context: &CheckContext<'_>,
    host: HostId,
    pattern: &str,
    files: &[&UncachedFile],
) -> Option<(u64, RaisedFinding)> {
    let (crawl, mut own, mut all) = (context.crawl, Load::default(), Load::default());
    files.iter().for_each(|file| own.add(file.load));
    (ClientClass::ALL.into_iter()).for_each(|class| all.add(crawl.clients.load(class)));
    let severity = match own.bytes {
        bytes if bytes < MIN_BYTES.max(all.bytes / 20) => return None,
        bytes if bytes < all.bytes / 5 => Severity::Low,
        _ => Severity::Medium,
    };
    let (host, path) = (crawl.host(host), pattern.trim_end_matches('?'));
    let finding = Finding {
        title: format!(
            "{path} is downloaded under ever new URLs{}: {}, {} of all bytes",
            on_host(host),
            size(own.bytes),
            percent(own.bytes, all.bytes)
        ),
        evidence: format!(
            "Browsers and apps made {} of {} each, under {} that differ only in a cache buster. {}",
            count(own.requests, "download"),
            size(own.bytes / own.requests),
            count(files.iter().map(|file| file.urls()).sum(), "URL"),
            CHECK.kind.why
        ),
        hits: own.requests,
        fix: CHECK.kind.fix.into(),
        ..CHECK.finding(host, Some(path), severity)
    };
    let minutes = files.iter().flat_map(|file| &file.by_minute);
    let span = Span::around(files.iter().map(|file| file.span));
    let activity = Activity::of_minutes(minutes.map(|(at, requests)| (*at, *requests)), span);
    Some((
        own.bytes,
        RaisedFinding::from(finding).with_activity(activity),
    ))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let download = |n: i64| Line::browser(format!("/app.apk?t={n}")).later(600 * n);
    Example::of((0..20).map(|n| download(n).bytes(80_000_000)))
}
