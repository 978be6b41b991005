//! Rules that keep crawlers out, each replayed on the log before it is printed.

mod addresses;
mod anubis;
mod apache;
mod block_advice;
mod bot_rules;
mod caddy;
mod callers;
mod cloudflare;
mod config_file;
mod draft;
mod effect;
mod fail2ban;
mod groups;
mod impostors;
mod limit;
mod list;
mod named_bots;
mod nftables;
mod nginx;
mod objections;
mod own_services;
mod people_sample;
mod regex;
mod replay;
mod request;
mod robots;
mod server;
mod server_filter;
mod sparing;
mod syntax;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::bots::Bot;
use crate::model::{GroupId, GroupKind, Result, Sender, Verdict};
use crate::report::Trap;
use crate::scan::{ReplayedHit, ScanResult};
use crate::site::Site;
use crate::verify::Verifier;

pub(crate) use block_advice::block_advice;
pub(crate) use draft::try_draft;
use effect::RuleEffect;
use limit::RateLimit;
use named_bots::NamedBots;
use own_services::OwnServices;
use people_sample::PeopleSample;
pub(crate) use request::{RuleRequest, Subjects};
use sparing::AffectedService;
pub(crate) use sparing::OwnServicePolicy;
use syntax::ServerSyntax;

/// The program that is to read the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RuleTarget {
    Robots,
    Nginx,
    Apache,
    Caddy,
    Nftables,
    Cloudflare,
    Fail2ban,
    Anubis,
    List,
}

impl RuleTarget {
    /// `None` for robots.txt, which enforces nothing.
    fn syntax(self) -> Option<&'static ServerSyntax> {
        match self {
            Self::Robots => None,
            Self::Nginx => Some(&nginx::SYNTAX),
            Self::Apache => Some(&apache::SYNTAX),
            Self::Caddy => Some(&caddy::SYNTAX),
            Self::Nftables => Some(&nftables::SYNTAX),
            Self::Cloudflare => Some(&cloudflare::SYNTAX),
            Self::Fail2ban => Some(&fail2ban::SYNTAX),
            Self::Anubis => Some(&anubis::SYNTAX),
            Self::List => Some(&list::SYNTAX),
        }
    }

    pub fn tests_urls(self) -> bool {
        self.syntax().is_none_or(|it| it.requests.is_some())
    }
}

/// The rules for one target, with notes for their reader. `Display` writes both, as a file with
/// comments.
#[derive(Serialize)]
pub(crate) struct RulePlan {
    target: RuleTarget,
    pub notes: Vec<String>,
    /// The notes that say why something that the user named has no rule.
    #[serde(skip)]
    declined: Vec<String>,
    #[serde(skip)]
    frame: RuleFrame,
    rules: Vec<ProposedRule>,
}

impl RulePlan {
    fn new(
        target: RuleTarget,
        notes: Vec<String>,
        frame: RuleFrame,
        mut rules: Vec<ProposedRule>,
    ) -> Self {
        for rule in &mut rules {
            match target {
                RuleTarget::Robots => rule.action = RuleAction::Disallow,
                RuleTarget::Cloudflare if rule.withheld.is_none() => {
                    rule.notes.push(cloudflare::settings(rule));
                }
                _ => {}
            }
        }
        Self {
            target,
            notes,
            declined: Vec::new(),
            frame,
            rules,
        }
    }
}

/// The lines that a target needs besides the rules.
#[derive(Default)]
struct RuleFrame {
    /// They come before the first rule.
    preamble: &'static str,
    /// They come after the last rule.
    epilogue: String,
    setup: Option<RuleSetup>,
}

/// Lines that belong in another file, and so are printed as a comment.
struct RuleSetup {
    usage: &'static str,
    /// Takes the place of `usage` once the lines are in a file.
    usage_of_file: &'static str,
    /// It holds no text from a log.
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum RuleKind {
    Trap,
    Block,
    Impostors,
    Draft,
    Address,
    Group,
    Limit,
}

/// What a rule does to the requests that it selects, the strictest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum RuleAction {
    Disallow,
    Refuse,
    Challenge,
    Limit,
}

/// One rule, with the result of its replay. Its fields are the keys of `rules --format json`.
#[derive(Serialize)]
struct ProposedRule {
    id: String,
    kind: RuleKind,
    title: String,
    host: Option<String>,
    action: RuleAction,
    limit: Option<RateLimit>,
    /// The group that it is against.
    #[serde(skip)]
    group: Option<GroupId>,
    /// Whether a few people without a sign of life do not make it unsafe.
    #[serde(skip)]
    accepts_unproven_people: bool,
    /// Says that a limit would have turned nobody away, and why.
    idle: Option<String>,
    /// Its place in the file, from 1.
    #[serde(skip)]
    number: usize,
    /// The lines, in the target's syntax.
    text: String,
    /// If set, the rule is unsafe for this reason, and its lines are printed as a comment.
    withheld: Option<String>,
    notes: Vec<String>,
    /// The site's own services that it leaves alone.
    spared: Vec<AffectedService>,
    /// Those that it blocks, because the user said so or it cannot tell them from its bots.
    cuts_off: Vec<AffectedService>,
    replay: RuleEffect,
}

impl ProposedRule {
    fn new(kind: RuleKind, id: String, title: String) -> Self {
        Self {
            id,
            kind,
            title,
            host: None,
            action: RuleAction::Refuse,
            limit: None,
            group: None,
            accepts_unproven_people: false,
            idle: None,
            number: 0,
            text: String::new(),
            withheld: None,
            notes: Vec::new(),
            spared: Vec::new(),
            cuts_off: Vec::new(),
            replay: RuleEffect::default(),
        }
    }

    /// A name that no other rule of the file has, made of lower-case letters, digits and `_`.
    fn identifier(&self) -> String {
        /// Long names crowd nginx's table of variables.
        const LONGEST: usize = 14;
        match self.kind {
            RuleKind::Trap | RuleKind::Block | RuleKind::Draft => self.number.to_string(),
            RuleKind::Impostors => "impostors".into(),
            RuleKind::Address => "addresses".into(),
            // These keep their names from run to run, as nginx's zones should.
            RuleKind::Group | RuleKind::Limit => {
                let letter = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
                let subject = self
                    .id
                    .trim_start_matches("limit.")
                    .trim_start_matches("group.");
                let words = String::from_iter(subject.chars().take(LONGEST).map(letter));
                let hash = xxh3_64(self.id.as_bytes()) >> 40;
                format!("{}_{hash:06x}", words.to_ascii_lowercase())
            }
        }
    }

    fn for_trap(trap: &Trap) -> Self {
        let title = format!("Trap {} ({})", trap_location(trap), trap.kind);
        let changed = (trap.replay.iter()).filter(|it| it.narrowed + it.withheld > 0);
        Self {
            host: trap.host.clone(),
            notes: changed.map(|it| it.summary.clone()).collect(),
            ..Self::new(RuleKind::Trap, trap.id.clone(), title)
        }
    }

    fn for_block(block: &NamedBots<'_>) -> Self {
        let name = &block.name;
        Self::new(
            RuleKind::Block,
            format!("block.{name}"),
            format!("Block {name}"),
        )
    }
}

/// Writes the rules that are asked for, and replays them.
pub(crate) fn propose(
    request: &RuleRequest,
    subjects: &Subjects<'_>,
    scanned: &ScanResult,
    site: &Site,
    traps: &[Trap],
    verifier: &mut Verifier,
) -> Result<RulePlan> {
    let syntax = request.target.syntax();
    let (with_patterns, without_patterns): (Vec<_>, Vec<_>) =
        traps.iter().partition(|trap| !trap.disallow.is_empty());
    let names_bots = subjects.bots().next().is_some();
    let has_server_rules = syntax.is_some()
        && (subjects.has_groups()
            || !(request.addresses.is_empty() && with_patterns.is_empty())
            || !(request.only_named || impostors::spoofed(scanned).is_empty()));
    let services = (has_server_rules || names_bots).then(|| OwnServices::find(scanned));
    let has_signatures = subjects.has_groups() && syntax.is_some_and(|it| it.requests.is_some());
    let people = has_signatures.then(|| PeopleSample::read(scanned, verifier.proxies()));
    let inputs = RuleInputs {
        people: people.transpose()?.unwrap_or_default(),
        request,
        subjects,
        scanned,
        site,
        traps: &with_patterns,
        services: services.transpose()?.unwrap_or_default(),
    };
    let mut plan = match syntax {
        None => robots::plan(&inputs),
        Some(syntax) => server::plan(&inputs, syntax, verifier),
    }?;
    plan.notes.extend(without_patterns.iter().map(|trap| {
        let location = trap_location(trap);
        let why =
            (trap.replay.as_ref()).map_or("No URL pattern is a safe remedy.", |it| &it.summary);
        format!("No rule for the trap {location}. {why} The report says what to change.")
    }));
    if let Some(proxy) = inputs.services.blind_proxy.filter(|_| names_bots) {
        plan.notes.push(format!(
            "Strangers' requests seem to come through {proxy}, so that address does not show which are your own. Services were recognised only by their names and what they were served."
        ));
    }
    Ok(plan)
}

/// What to write rules for, and the log and site files to replay them on.
struct RuleInputs<'a> {
    request: &'a RuleRequest,
    subjects: &'a Subjects<'a>,
    scanned: &'a ScanResult,
    site: &'a Site,
    /// Only the traps that have `Disallow` patterns.
    traps: &'a [&'a Trap],
    services: OwnServices,
    /// Empty unless a rule may have a signature.
    people: PeopleSample,
}

impl<'a> RuleInputs<'a> {
    fn spares_services(&self) -> bool {
        self.request.own_services == OwnServicePolicy::Spare
    }

    /// Whether a rule of this kind spares the bot, if it is one of the site's own services.
    fn spares(&self, bot: &Bot, kind: RuleKind) -> bool {
        let named = match kind {
            RuleKind::Limit => &self.subjects.limited_bots,
            _ => &self.subjects.blocked_bots,
        };
        self.spares_services() && !(named.iter()).any(|it| it.is_named_bot && it.name == bot.name)
    }

    /// Whether a rule against a group must not hit this request.
    fn protects(&self, replayed: &ReplayedHit<'_>) -> bool {
        let crawl = &self.scanned.crawl;
        match replayed.hit.sender {
            Sender::Bot(it) if crawl.bot(it.bot).is_search_engine() => {
                it.verdict != Verdict::Spoofed
            }
            Sender::Bot(_) => self.spares_services() && self.services.made(replayed),
            Sender::Automated(id) => crawl.clients.group(id).kind == GroupKind::Prefetch,
            Sender::Visitor(_) | Sender::Person => true,
        }
    }

    /// Returns the bots that were caught in a trap.
    fn bots_in(&self, trap: &Trap) -> Vec<&'a Bot> {
        let named = |name: &str| self.scanned.crawl.bots().find(|(_, bot)| bot.name == name);
        trap.bots
            .iter()
            .filter_map(|bot| Some(named(&bot.name)?.1))
            .collect()
    }
}

/// Whether a replay sees people's requests, with their addresses and user agents.
fn sees_people(scanned: &ScanResult) -> bool {
    !(scanned.input.is_history || scanned.input.filters_bots)
}

fn is_verifiable_engine(bot: &Bot) -> bool {
    bot.is_search_engine() && bot.method.is_some()
}

fn trap_location(trap: &Trap) -> String {
    format!("{}{}", trap.host.as_deref().unwrap_or(""), trap.pattern)
}

/// Lists the bots' names for a note, or returns `None` if there are no bots.
fn names<'a>(bots: impl IntoIterator<Item = &'a &'a Bot>) -> Option<String> {
    let names = Vec::from_iter(bots.into_iter().map(|bot| bot.name.as_str()));
    (!names.is_empty()).then(|| crate::util::words::list(&names, 8))
}
