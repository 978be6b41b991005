//! From counted suspects to a finding: whether they matter, how much, and in what words.

use std::cmp::Reverse;
use std::fmt::Write;
use std::sync::Arc;

use super::costs::Cost;
use super::disallow::MOST_PATTERNS;
use super::kind::{Description, Kind};
use super::{Found, Lineup, counts};
use crate::analysis::selector::{Judged, Selector};
use crate::report::{Finding, Severity, Trap, TrappedBot};
use crate::scan::Crawl;
use crate::table::HostId;
use crate::words;

/// Enough URLs for a kind whose shape is a fault in itself.
pub(super) const FEW_URLS: u64 = 10;
/// Other kinds need so many URLs and such a share of some bot's hits on the host.
const MATERIAL: [(u64, f64); 2] = [(100, 0.02), (50, 0.10)];
/// A share of fewer hits than this says nothing about a bot.
const FEWEST_BOT_HITS: u64 = 10;
/// One bot's hits in the trap, and their share of its hits, that give each severity.
const HIGH: [(u64, f64); 2] = [(1_000, 0.20), (100_000, 0.05)];
const MEDIUM: [(u64, f64); 2] = [(50, 0.05), (1_000, 0.02)];

const EXAMPLES: usize = 3;
const EXAMPLE_WIDTH: usize = 300;
const PATTERN_WIDTH: usize = 60;
/// Suspects past this many add to a finding's numbers and examples but not to its prose.
const DESCRIBED: usize = 3;

/// A suspect that its review upheld.
struct Part<'a> {
    place: usize,
    cost: &'a Cost,
    description: Description,
}

struct Caught {
    bot: TrappedBot,
    urls: u64,
}

impl Caught {
    fn share(&self) -> f64 {
        self.bot.hits as f64 / self.bot.host_hits.max(1) as f64
    }

    fn reaches(&self, levels: [(u64, f64); 2]) -> bool {
        levels
            .iter()
            .any(|&(hits, share)| self.bot.hits >= hits && self.share() >= share)
    }

    fn severity(&self, kind: &Kind) -> Severity {
        let steps = u8::from(self.reaches(HIGH)) + u8::from(self.reaches(MEDIUM));
        match steps.saturating_sub(kind.name.starts_with("waste.").into()) {
            0 => Severity::Low,
            1 => Severity::Medium,
            _ => Severity::High,
        }
    }

    fn is_material(&self, kind: &Kind, live_urls: u64) -> bool {
        let reaches = |&(urls, share): &(u64, f64)| live_urls >= urls && self.share() >= share;
        (kind.few_suffice && live_urls >= FEW_URLS)
            || (self.bot.hits >= FEWEST_BOT_HITS && MATERIAL.iter().any(reaches))
    }
}

/// The finding for one host's suspects of one kind, given by their places in its lineup.
pub(super) fn compose(
    crawl: &Crawl,
    host: HostId,
    lineup: &Arc<Lineup>,
    costs: &[(usize, &Cost)],
) -> Option<Found> {
    let reviewed = costs
        .iter()
        .filter(|(_, cost)| cost.live_urls > 0)
        .filter_map(|&(place, cost)| {
            Some(Part {
                place,
                cost,
                description: lineup.0[place].1.review(&cost.drawn())?,
            })
        });
    let mut parts: Vec<Part<'_>> = reviewed.collect();
    parts.sort_by_key(|part| (Reverse(part.cost.urls), part.place));
    let kind = lineup.0[parts.first()?.place].0;
    let mut total = Cost::default();
    parts.iter().for_each(|part| total.merge(part.cost));

    let caught = caught(crawl, host, &total);
    let material = caught
        .iter()
        .filter(|caught| caught.is_material(kind, total.live_urls));
    let lead = material.min_by_key(|caught| Reverse(caught.severity(kind)))?;
    let patterns = distinct(
        parts
            .iter()
            .map(|part| words::shorten(&part.description.pattern, PATTERN_WIDTH).into()),
    );
    let mut disallow = distinct(
        parts
            .iter()
            .flat_map(|part| part.description.disallow.clone()),
    );
    disallow.truncate(MOST_PATTERNS);
    let trap = Trap {
        id: id(kind, crawl.host(host)),
        kind: kind.name.into(),
        host: crawl.host(host).map(String::from),
        pattern: words::list(&patterns, 2),
        urls: total.urls,
        hits: caught.iter().map(|caught| caught.bot.hits).sum(),
        bytes: total.bytes,
        bots: caught.iter().map(|caught| caught.bot.clone()).collect(),
        examples: examples(&parts),
        disallow,
    };
    let finding = Finding {
        id: trap.id.clone(),
        kind: trap.kind.clone(),
        severity: lead.severity(kind),
        title: title(kind, &trap, lead),
        evidence: evidence(&trap, &parts),
        hits: trap.hits,
        bots: trap.bots.iter().map(|bot| bot.name.clone()).collect(),
        examples: trap.examples.clone(),
        fix: fix(kind, &trap.disallow),
    };
    Some(Found {
        trap,
        finding,
        selector: selector(host, lineup, &parts, &total),
    })
}

/// The busiest first.
fn caught(crawl: &Crawl, host: HostId, total: &Cost) -> Vec<Caught> {
    let each = total.bots.iter().map(|(&bot, spent)| {
        let host_hits = crawl
            .host_hits
            .get(&(bot, host))
            .copied()
            .unwrap_or(spent.hits);
        let bot = TrappedBot {
            name: crawl.bot(bot).name.to_string(),
            hits: spent.hits,
            host_hits,
        };
        Caught {
            bot,
            urls: spent.urls,
        }
    });
    let mut caught: Vec<Caught> = each.collect();
    caught.sort_by(|a, b| {
        b.bot
            .hits
            .cmp(&a.bot.hits)
            .then_with(|| a.bot.name.cmp(&b.bot.name))
    });
    caught
}

fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    items.filter(|item| seen.insert(item.clone())).collect()
}

/// Ids are pasted into shells, and a host name is whatever a client sent.
fn id(kind: &Kind, host: Option<&str>) -> String {
    let Some(host) = host else {
        return kind.name.into();
    };
    let mut id = format!("{}@", kind.name);
    for byte in host.bytes() {
        let plain = byte.is_ascii_alphanumeric() || b".-".contains(&byte);
        let _ = if plain {
            id.write_char(byte.into())
        } else {
            write!(id, "_{byte:02x}")
        };
    }
    id
}

fn title(kind: &Kind, trap: &Trap, lead: &Caught) -> String {
    let place = trap
        .host
        .as_ref()
        .map(|host| format!(" on {host}"))
        .unwrap_or_default();
    format!(
        "{} {}{place}: {} of {}, {} of its hits",
        lead.bot.name,
        kind.predicament,
        words::count(lead.urls, "URL"),
        trap.pattern,
        words::percent(lead.bot.hits, lead.bot.host_hits),
    )
}

fn evidence(trap: &Trap, parts: &[Part<'_>]) -> String {
    let mut sentences = distinct(
        parts
            .iter()
            .take(DESCRIBED)
            .map(|part| part.description.evidence.clone()),
    );
    sentences.push(format!(
        "{} spent {} and {} on {}.",
        words::count(trap.bots.len() as u64, "crawler"),
        words::count(trap.hits, "request"),
        words::size(trap.bytes),
        words::count(trap.urls, "such URL"),
    ));
    sentences.join(" ")
}

fn fix(kind: &Kind, disallow: &[String]) -> String {
    let mut fix = kind.fix.to_owned();
    if !disallow.is_empty() {
        fix.push_str(" Meanwhile add this to each group in robots.txt (it also hides these URLs' canonical and noindex tags):");
    }
    fix.extend(
        disallow
            .iter()
            .map(|pattern| format!("\nDisallow: {pattern}")),
    );
    fix
}

/// Taken from each suspect in turn, and short ones before those that would have to be cut.
fn examples(parts: &[Part<'_>]) -> Vec<String> {
    let mut examples = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let mut urls = part.cost.drawn();
        urls.sort_by_key(|url| url.text.len().max(PATTERN_WIDTH));
        examples.extend(
            urls.iter()
                .take(EXAMPLES)
                .enumerate()
                .map(|(turn, url)| (turn, index, url.text)),
        );
    }
    examples.sort_unstable();
    examples
        .iter()
        .take(EXAMPLES.max(parts.len()))
        .map(|(.., url)| words::shorten(url, EXAMPLE_WIDTH).into())
        .collect()
}

fn selector(host: HostId, lineup: &Arc<Lineup>, parts: &[Part<'_>], total: &Cost) -> Selector {
    let lineup = Arc::clone(lineup);
    let places: Vec<usize> = parts.iter().map(|part| part.place).collect();
    let crawlers: foldhash::HashSet<_> = total.bots.keys().copied().collect();
    Arc::new(move |hit: &Judged<'_>| {
        hit.trust.is_some()
            && hit.host == host
            && counts(hit.status)
            && crawlers.contains(&hit.bot)
            && lineup
                .first_match(hit.url)
                .is_some_and(|place| places.contains(&place))
    })
}
