//! Names the pages that link to a finding's missing ones.

use foldhash::HashMap;

use crate::analysis::findings::{RaisedFinding, busiest};
use crate::model::Result;
use crate::report::Severity;
use crate::scan::CrawlView;
use crate::util::counting::group_by_key;
use crate::util::words::{count, shorten};

/// Fewer requests with a referrer may be forged.
const MIN_REQUESTS: u64 = 3;
/// So many followed links, far more than crawlers account for, are people's.
const MANY_REQUESTS: u64 = 200;
const MAX_WIDTH: usize = 120;

/// Adds a sentence to the evidence of each finding whose URLs were asked for with a referrer.
pub(super) fn add_referring_pages(findings: &mut [RaisedFinding], crawl: &CrawlView) -> Result<()> {
    let filters = findings
        .iter()
        .enumerate()
        .filter_map(|(index, it)| Some((index, it.evidence.as_ref()?)));
    let by_host = filters
        .filter_map(|(index, filter)| Some((filter.hosts.first()?.as_str(), (index, filter))));
    let by_host = HashMap::from_iter(group_by_key(by_host));
    if by_host.is_empty() {
        return Ok(());
    }
    let mut pages = vec![HashMap::<String, u64>::default(); findings.len()];
    crawl.for_each_dead_link(|host, url, referrer| {
        for (index, filter) in by_host
            .get(crawl.host(host).unwrap_or_default())
            .into_iter()
            .flatten()
        {
            if filter.matches_url(host, url, None) && !url.is_probe() {
                *pages[*index].entry(referrer.into()).or_default() += 1;
            }
        }
    })?;
    for (raised, pages) in findings.iter_mut().zip(pages) {
        let requests: u64 = pages.values().sum();
        // So few do not explain the rest.
        if requests < MIN_REQUESTS.max(raised.finding.hits / 20) {
            continue;
        }
        if requests >= MANY_REQUESTS.max(2 * raised.finding.hits) {
            raised.finding.severity = raised.finding.severity.max(Severity::Medium);
            let requests = count(requests, "request");
            raised.finding.title += &format!("; links led there in {requests}");
        }
        let (page, _) = busiest(
            pages
                .iter()
                .map(|(page, requests)| (page.as_str(), *requests)),
        );
        let others = match pages.len() as u64 - 1 {
            0 => String::new(),
            others => format!(" and {}", count(others, "other page")),
        };
        raised.finding.evidence += &format!(
            " Such URLs are linked from {}{others}, by the referrers of {}.",
            shorten(page, MAX_WIDTH),
            count(requests, "request")
        );
    }
    Ok(())
}
