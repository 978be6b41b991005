//! Missing pages that crawlers and people ask for, with one finding for each cause: a pattern, a
//! folder, a bad link, or a site that has lost most of its pages.

mod bad_links;
mod causes;
mod patterns;
mod referrers;

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Check, CheckContext, Detector, RaisedFinding, keep_first};
use crate::analysis::sections::errors::host_demand;
use crate::analysis::sweep::Merge;
use crate::model::{BotId, HostId, Result, Trust};
use crate::report::FindingKind;
use crate::util::counting::group_by_key;
use bad_links::MissingSample;
use causes::HostJudge;
pub(in crate::analysis) use patterns::patterns;
use patterns::{EXAMPLE_URLS, MISSING, MissingPages, MissingPattern, by_pattern};

pub(in crate::analysis) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.broken",
        summary: "Missing pages that are still asked for",
        when: "A pattern of missing pages gets 5 referred visits or 20 search crawler hits, and 1% of the host's visits or hits. Hits alone raise nothing if half of the answers are 410, nor do visits alone to a script or the home page. Patterns of one folder are one finding, and so is one missing path under 3 prefixes, and a host on which they take half of Googlebot's requests. At most 5 per host are reported.",
        severity: "With visits: medium, and high from 100 visits that are 10% of the host's. Without: low, and medium from 100 hits that are 10% of the host's, or if links led to them 200 times, and twice as often as crawlers asked. For a whole host: medium, and high from 100 of Googlebot's requests.",
        why: "Visitors who meet a 404 leave, and the links to the page count for nothing.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::PageHistory {
        collector: || Box::<MissingSample>::default(),
        queries: &[&MISSING, &EXAMPLE_URLS],
        raise,
    },
    #[cfg(test)]
    example,
};

const FIX: &str = "Redirect pages that moved (301) and remove links and sitemap entries to the rest. 404 is the right answer for a page that is gone for good.";
/// For each host.
const MAX_FINDINGS: usize = 5;

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (crawl, demand) = (context.crawl, host_demand(context.tables)?);
    let patterns = by_pattern(context.tables, crawl)?.into_iter();
    let mut hosts = HashMap::from_iter(group_by_key(patterns.map(|it| (it.host, it))));
    let judge = |host| HostJudge {
        crawl,
        host,
        all: demand(host),
    };
    hosts.retain(|host, patterns| {
        judge(*host).severity(&sum(patterns.iter())).is_some()
            || patterns
                .iter()
                .any(|it| judge(*host).of_pattern(it).is_some())
    });
    let links = context
        .collected::<MissingSample>()
        .bad_links(crawl, |it| hosts.contains_key(&it))?;
    let mut links = HashMap::from_iter(group_by_key(links.into_iter().map(|it| (it.host, it))));
    let googlebot = GooglebotMisses::all(context);
    let (mut findings, mut whole_sites) = (Vec::new(), Vec::new());
    for (host, patterns) in hosts {
        let (judge, links) = (judge(host), links.remove(&host).unwrap_or_default());
        let mut causes = judge.causes(&patterns, links);
        if let Some(mut whole) = googlebot
            .get(&host)
            .and_then(|it| judge.of_site(&patterns, it, &causes))
        {
            causes.drain(..).for_each(|(_, part)| whole.include(part));
            whole_sites.push(whole);
        }
        causes.sort_by_cached_key(|(harm, it)| (Reverse(*harm), it.finding.id.clone()));
        findings.extend(keep_first(
            causes.into_iter().map(|it| it.1).collect(),
            MAX_FINDINGS,
            "pattern",
            context,
        ));
    }
    referrers::add_referring_pages(&mut findings, crawl)?;
    findings.extend(whole_sites);
    Ok(findings)
}

fn sum<'a>(patterns: impl IntoIterator<Item = &'a MissingPattern>) -> MissingPages {
    let mut all = MissingPages::default();
    patterns
        .into_iter()
        .for_each(|it| all.merge(it.pages.clone()));
    all
}

/// Googlebot's answers of 404 on a host, those for robots.txt and the like too.
struct GooglebotMisses {
    bot: BotId,
    hits: u64,
}

impl GooglebotMisses {
    fn all(context: &CheckContext<'_>) -> HashMap<HostId, Self> {
        let mut hosts = HashMap::default();
        for bucket in context
            .claims
            .buckets
            .iter()
            .filter(|it| it.key.status.is_missing())
        {
            if let Some(sender) = context.crawl.sender_of(bucket.key.claim)
                && sender.trust > Trust::Spoofed
                && context.crawl.bot(sender.bot).is_googlebot()
            {
                let bot = sender.bot;
                hosts
                    .entry(bucket.key.host)
                    .or_insert(Self { bot, hits: 0 })
                    .hits += bucket.hits;
            }
        }
        hosts
    }
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let visit = Line::browser("/old/1").referrer("https://www.google.com/");
    let urls = |n| {
        [
            format!("/old/{n}"),
            format!("/old/{n}/{n}"),
            format!("/town-{n}/contact"),
        ]
    };
    let hits = (0..30).flat_map(urls).map(Line::bingbot);
    let others = [visit, Line::googlebot("/other"), Line::gptbot("/old/1")];
    Example::of(hits.chain(others).map(|line| line.status(404)))
}
