//! Writing the finding and the report's row for a trap whose cost is known.

use indexmap::{IndexMap, IndexSet};

use super::detector::TrapKind;
use super::disallow::MAX_PATTERNS;
use super::draw::UrlDraw;
use super::harm::{CaughtBot, Importance, TrapHarm};
use super::{DetectedTrap, TrapCost, TrapDescription};
use crate::analysis::findings::{RaisedFinding, on_host};
use crate::analysis::query::EXAMPLES;
use crate::model::{HitFilter, HostId};
use crate::report::{Finding, Trap, TrappedBot};
use crate::scan::{CrawlView, LARGE_ANSWER};
use crate::util::words;

const EXAMPLE_WIDTH: usize = 300;
const PATTERN_WIDTH: usize = 60;
const NAMED_BOTS: usize = 3;

/// Everything that one finding would be about.
pub(super) struct TrapDraft {
    pub kind: TrapKind,
    pub host: HostId,
    /// Further hosts on which some of its hits were made.
    pub other_hosts: Vec<HostId>,
    pub id_detail: Option<String>,
    /// What its parts would be by themselves. Only their ids and evidence are used.
    pub joined: Vec<RaisedFinding>,
    /// Those of the finding's own kind first.
    pub parts: Vec<TrapPart>,
    /// The total of all parts.
    pub cost: TrapCost,
    pub evidence: HitFilter,
}

/// The URLs of one rule or detector.
pub(super) struct TrapPart {
    pub kind: TrapKind,
    pub description: TrapDescription,
    pub draw: UrlDraw,
}

impl TrapDraft {
    /// Returns `None` if the trap is too small to report.
    pub fn compose(self, crawl: &CrawlView) -> Option<DetectedTrap> {
        let (kind, cost, host) = (self.kind, &self.cost, crawl.host(self.host));
        let hosts = [&self.other_hosts[..], &[self.host]].concat();
        let mut harm = TrapHarm::new(crawl, kind, cost, &hosts);
        if is_of_large_files(cost.bytes, cost.hits()) {
            // A query that defeats crawlers' caches defeats everyone's.
            let busted = (cost.draw.urls().into_iter()).filter(|url| !url.query.is_empty());
            harm.browsers_bytes = crawl.clients.downloads.bytes_of(self.host, busted);
        }
        let main = harm.main_bot().filter(|_| harm.is_reported())?;
        let blank = kind
            .check
            .finding(host, self.id_detail.as_deref(), harm.severity());

        let own_parts = (self.parts.iter()).filter(|part| part.kind.name() == kind.name());
        let patterns = own_parts.map(|it| words::shorten(&it.description.pattern, PATTERN_WIDTH));
        let patterns: IndexSet<_> = patterns.collect();
        let disallow = self.parts.iter().flat_map(|it| &it.description.disallow);
        let disallow: IndexSet<_> = disallow.collect();
        let trapped = |bot: &CaughtBot<'_>| TrappedBot {
            name: bot.name.into(),
            hits: bot.cost.hits,
            host_hits: bot.host_hits,
        };
        let trap = Trap {
            id: blank.id.clone(),
            kind: kind.name().into(),
            host: host.map(String::from),
            pattern: words::list(&Vec::from_iter(patterns), 2),
            urls: cost.urls,
            hits: cost.hits(),
            bytes: cost.bytes,
            bots: harm.bots.iter().map(trapped).collect(),
            examples: examples(&self.parts),
            disallow: disallow.into_iter().take(MAX_PATTERNS).cloned().collect(),
            replay: None,
        };
        let to_browsers = harm.browsers_bytes;
        let mut evidence = format!("{} {}", self.causes(), load(&trap, &harm, main));
        if to_browsers > 0 {
            evidence += &format!(
                " Browsers, and bots that pose as them, took {} more from such URLs, which makes {} of all bytes.",
                words::size(to_browsers),
                words::percent(trap.bytes.saturating_add(to_browsers), harm.total.bytes)
            );
        }
        let what = match to_browsers > trap.bytes {
            true => "Repeated downloads of the same large files".into(),
            false => format!("{} {}", main.name, kind.detector.title),
        };
        let finding = Finding {
            title: format!("{what}{}: {}", on_host(host), extent(&trap, &harm, main),),
            evidence,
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
            joined: self.joined,
        })
    }

    /// The evidence for the trap's own kind, and for each other kind that was joined to it.
    fn causes(&self) -> String {
        let mut causes = IndexMap::new();
        for part in &self.parts {
            (causes.entry(part.kind.name())).or_insert(part.description.evidence.as_str());
        }
        Vec::from_iter(causes.into_values()).join(" ")
    }
}

/// Whether its bytes are the harm, rather than its requests.
fn is_of_large_files(bytes: u64, hits: u64) -> bool {
    bytes >= hits.saturating_mul(LARGE_ANSWER)
}

/// The end of a title: how large the trap is, in the measure that shows its harm.
fn extent(trap: &Trap, harm: &TrapHarm<'_>, main: &CaughtBot<'_>) -> String {
    let place = match trap.pattern.as_str() {
        "/*" => String::new(),
        pattern => format!(" of {pattern}"),
    };
    if is_of_large_files(trap.bytes, trap.hits) {
        let to_browsers = harm.browsers_bytes;
        let size = words::size(trap.bytes.saturating_add(to_browsers));
        return match harm.bots.len() {
            _ if to_browsers > 0 => format!("{size}{place} went to crawlers and browsers"),
            1 => format!("{size}{place}"),
            bots => format!("{size}{place} went to {bots} crawlers"),
        };
    }
    let cost = match main.importance {
        // Its share of its own hits is no concern of the site's.
        Importance::None => words::count(main.cost.hits, "hit"),
        _ => format!(
            "{} of its hits",
            words::percent(main.cost.hits, main.host_hits)
        ),
    };
    format!("{}{place}, {cost}", words::count(main.cost.urls, "URL"))
}

/// Says what the trap costs the server, and who else is in it.
fn load(trap: &Trap, harm: &TrapHarm<'_>, main: &CaughtBot<'_>) -> String {
    let of_all = |part, whole| match whole {
        0 => String::new(),
        _ => format!(" ({} of all)", words::percent(part, whole)),
    };
    let requests =
        words::count(trap.hits, "such request") + &of_all(trap.hits, harm.total.requests);
    let bytes = match trap.bytes {
        0 => String::new(),
        bytes => format!(
            " for {}{}",
            words::size(bytes),
            of_all(bytes, harm.total.bytes)
        ),
    };
    if harm.bots.len() == 1 {
        return format!("{} made {requests}{bytes}.", main.name);
    }
    let mut bots = Vec::from_iter(&harm.bots);
    // The title's bot is listed even if it is not among the busiest.
    if let Some(others) = bots.get_mut(NAMED_BOTS - 1..) {
        others.sort_by_key(|bot| bot.name != main.name);
    }
    let hits = |bot: &&CaughtBot<'_>| format!("{} {}", bot.name, words::number(bot.cost.hits));
    let bots = words::list(&Vec::from_iter(bots.iter().map(hits)), NAMED_BOTS);
    format!("Crawlers made {requests}{bytes}: {bots}.")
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
        .take(parts.len().clamp(EXAMPLES, 2 * EXAMPLES))
        .map(|(.., url)| words::shorten(url, EXAMPLE_WIDTH).into())
        .collect()
}
