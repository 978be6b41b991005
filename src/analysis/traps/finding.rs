//! Writing the finding and the report's row for a trap whose cost is known.

use std::cmp::Reverse;

use indexmap::IndexSet;

use super::detector::TrapKind;
use super::disallow::MAX_PATTERNS;
use super::draw::UrlDraw;
use super::{DetectedTrap, TrapCost, TrapDescription, thresholds};
use crate::analysis::findings::on_host;
use crate::analysis::query::EXAMPLES;
use crate::model::{HitFilter, HostId};
use crate::report::{Finding, Trap, TrappedBot};
use crate::scan::CrawlView;
use crate::util::words;

const EXAMPLE_WIDTH: usize = 300;
const PATTERN_WIDTH: usize = 60;

/// Everything that one finding would be about.
pub(super) struct TrapDraft {
    pub kind: TrapKind,
    pub host: HostId,
    /// Further hosts on which some of its hits were made.
    pub other_hosts: Vec<HostId>,
    pub id_detail: Option<String>,
    /// The one with the most URLs first.
    pub parts: Vec<TrapPart>,
    /// The total of all parts.
    pub cost: TrapCost,
    pub evidence: HitFilter,
}

/// The URLs of one rule or detector.
pub(super) struct TrapPart {
    pub description: TrapDescription,
    pub draw: UrlDraw,
}

impl TrapDraft {
    /// Returns `None` if the trap is too small to report.
    pub fn compose(self, crawl: &CrawlView) -> Option<DetectedTrap> {
        let (kind, cost, host) = (self.kind, &self.cost, crawl.host(self.host));
        let bots = self.bots(crawl);
        let rated = bots.iter().filter_map(|(bot, urls)| {
            Some((thresholds::severity_for(bot, kind, cost)?, bot, *urls))
        });
        // The title names the bot for which it is most severe, and of those the busiest.
        let (severity, worst, worst_urls) =
            rated.min_by_key(|(severity, ..)| Reverse(*severity))?;
        let severity = severity.max(thresholds::min_severity(kind, cost));
        let blank = kind
            .check
            .finding(host, self.id_detail.as_deref(), severity);

        let descriptions = self.parts.iter().map(|part| &part.description);
        let patterns = descriptions
            .clone()
            .map(|it| words::shorten(&it.pattern, PATTERN_WIDTH));
        let patterns: IndexSet<_> = patterns.collect();
        let disallow: IndexSet<_> = descriptions.flat_map(|it| &it.disallow).collect();
        let trap = Trap {
            id: blank.id.clone(),
            kind: kind.name().into(),
            host: host.map(String::from),
            pattern: words::list(&Vec::from_iter(patterns), 2),
            urls: cost.urls,
            hits: cost.hits(),
            bytes: cost.bytes,
            bots: bots.iter().map(|(bot, _)| bot.clone()).collect(),
            examples: examples(&self.parts),
            disallow: disallow.into_iter().take(MAX_PATTERNS).cloned().collect(),
            allow: Vec::new(),
            replay: None,
        };
        let finding = Finding {
            title: format!(
                "{} {}{}: {} of {}, {} of its hits",
                worst.name,
                kind.detector.title,
                on_host(host),
                words::count(worst_urls, "URL"),
                trap.pattern,
                words::percent(worst.hits, worst.host_hits),
            ),
            evidence: self.parts.first()?.description.evidence.clone(),
            hits: trap.hits,
            bots: trap.bots.iter().map(|bot| bot.name.clone()).collect(),
            examples: trap.examples.clone(),
            // The lines are added once they have been replayed.
            fix: kind.check.kind.fix.into(),
            ..blank
        };
        Some(DetectedTrap {
            trap,
            finding,
            evidence: self.evidence,
        })
    }

    /// Each bot in the trap with the number of its URLs there, the busiest first.
    fn bots(&self, crawl: &CrawlView) -> Vec<(TrappedBot, u64)> {
        let mut bots = Vec::from_iter(self.cost.bots.iter().map(|cost| {
            let hosts = self.other_hosts.iter().chain([&self.host]);
            let host_hits: u64 = hosts.map(|host| crawl.hits_on(cost.bot, *host)).sum();
            let bot = TrappedBot {
                name: crawl.bot(cost.bot).name.to_string(),
                hits: cost.hits,
                host_hits: host_hits.max(cost.hits),
            };
            (bot, cost.urls)
        }));
        bots.sort_by(|(a, _), (b, _)| (b.hits, &a.name).cmp(&(a.hits, &b.name)));
        bots
    }
}

/// Takes a URL from each part in turn, and prefers short ones.
fn examples(parts: &[TrapPart]) -> Vec<String> {
    let mut examples = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let mut urls = part.draw.urls();
        urls.sort_by_key(|url| url.text.len().max(PATTERN_WIDTH));
        let shortest = urls.iter().take(EXAMPLES).enumerate();
        examples.extend(shortest.map(|(turn, url)| (turn, index, url.text)));
    }
    examples.sort_unstable();
    examples
        .iter()
        .take(EXAMPLES.max(parts.len()))
        .map(|(.., url)| words::shorten(url, EXAMPLE_WIDTH).into())
        .collect()
}
