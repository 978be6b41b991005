//! Rate limits for bots and groups.
//!
//! Each subject has a few ways to be limited, which differ in the requests that they count and in
//! who shares a bucket. All are played through the log, and the one that does most and spares people
//! is written.

mod bucket;
mod rate;

use serde::Serialize;

use super::groups::{self, CHALLENGE_ADVICE, GroupFilter, HARMLESS, UNSEEN_PEOPLE};
use super::named_bots::NamedBots;
use super::people_sample::is_relay;
use super::server::{Proposals, Selection};
use super::server_filter::ServerFilter;
use super::syntax::{AddressView, LimitSupport, RequestSyntax, ServerSyntax};
use super::{
    ProposedRule, RuleAction, RuleInputs, RuleKind, bot_rules, is_verifiable_engine, names,
    sees_people, sparing,
};
use crate::bots::Bot;
use crate::model::{AgentPattern, GroupId, GroupKind, Result};
use crate::scan::{HitMatcher, ReplayedHit};
use crate::util::words::{count, number};
use crate::verify::Proxies;
pub(super) use bucket::Refusals;
use bucket::{ArrivalWriter, Arrivals, KeyReader};
use rate::{ChosenRate, RateTerms};

/// Its fields are keys of `rules --format json`.
#[derive(Clone, Copy, Serialize)]
pub(super) struct RateLimit {
    pub per_minute: u32,
    /// How many requests may be ahead of the rate.
    pub burst: u32,
    pub key: LimitKey,
}

/// Whose requests are counted together.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LimitKey {
    Address,
    /// Everybody's, since a sender with many addresses is slow at each.
    Shared,
}

const BEHIND_PROXY: &str = "Requests come from a proxy's or a CDN's address, so a limit per address would count all its visitors as one. For that, the server must see the client's address (nginx's set_real_ip_from and real_ip_header).";

/// One way to limit a subject.
struct LimitOption {
    filter: ServerFilter,
    key: LimitKey,
    /// The requests that it counts, if they are not simply the subject's.
    description: Option<String>,
    accepts_unproven_people: bool,
}

/// A bot, a purpose or a group to limit.
struct LimitCase {
    rule: ProposedRule,
    /// The preferred ones come first.
    options: Vec<LimitOption>,
    ceiling: u64,
    /// Whether the log has search crawlers that the subject covers and the limit spares.
    spares_seen_engines: bool,
}

/// Adds the rules for `--limit`.
pub(super) fn propose(
    inputs: &RuleInputs<'_>,
    syntax: &ServerSyntax,
    proxies: &Proxies,
    proposals: &mut Proposals,
) -> Result<()> {
    let (subjects, clients) = (inputs.subjects, &inputs.scanned.crawl.clients);
    let requests = match (syntax.limits, syntax.requests) {
        (LimitSupport::None(why), _) => {
            unsupported(inputs, why)
                .into_iter()
                .for_each(|note| proposals.decline(note));
            return Ok(());
        }
        (_, None) => return Ok(()),
        (_, Some(requests)) => requests,
    };
    let can_share = syntax.limits == LimitSupport::Buckets;
    let mut cases = Vec::new();
    for named in &subjects.limited_bots {
        match for_bots(inputs, requests, named, can_share) {
            Ok(case) => cases.push(case),
            Err(why) => proposals.decline(why),
        }
    }
    let mut ids = subjects.limited_groups.clone();
    ids.retain(|id| {
        let group = clients.group(*id);
        let why = match group.kind {
            GroupKind::Prefetch => HARMLESS.into(),
            GroupKind::Swarm if !can_share => format!(
                "this target counts each address apart, and a swarm is slow at each. {CHALLENGE_ADVICE}"
            ),
            _ if !sees_people(inputs.scanned) => UNSEEN_PEOPLE.into(),
            _ => return true,
        };
        proposals.decline(format!("No rule for --limit {}: {why}", group.id));
        false
    });
    for (&id, filters) in ids
        .iter()
        .zip(groups::filters_to_limit(inputs, requests, &ids)?)
    {
        cases.push(for_group(inputs, id, filters, can_share));
    }
    let mut arrivals = read_arrivals(inputs, syntax.sees, proxies, &cases)?.into_iter();
    for case in cases {
        let arrivals = Vec::from_iter(arrivals.by_ref().take(case.options.len()));
        proposals.add_named(choose(case, arrivals, inputs.request.rate, !can_share)?);
    }
    Ok(())
}

/// Returns a note for each `--limit`, which the target cannot express for this reason.
pub(super) fn unsupported(inputs: &RuleInputs<'_>, why: &str) -> Vec<String> {
    let names = inputs.request.limits.iter().map(|name| name.trim());
    names
        .map(|name| format!("No rule for --limit {name}: {why} --for nginx writes limits."))
        .collect()
}

/// Returns the ways to limit bots by their user agents, or a note on why there are none.
fn for_bots<'a>(
    inputs: &RuleInputs<'a>,
    syntax: RequestSyntax,
    named: &NamedBots<'a>,
    can_share: bool,
) -> Result<LimitCase, String> {
    let name = &named.name;
    let mut rule = ProposedRule::new(RuleKind::Limit, format!("limit.{name}"), name.clone());
    let (engines, bots): (Vec<&Bot>, Vec<_>) =
        (named.bots.iter()).partition(|bot| !named.is_named_bot && is_verifiable_engine(bot));
    rule.notes.extend(names(&engines).map(|engines| {
        format!("Spares the search crawlers {engines}. To limit one, name it in --limit.")
    }));
    if named.bots.is_empty() {
        rule.notes.push("No request carries that name.".into());
    }
    let Some(mut filter) = bot_rules::whole_site(inputs, syntax, named, &bots, &mut rule) else {
        return Err(format!(
            "No rule for --limit {name}. {}",
            rule.notes.join(" ")
        ));
    };
    filter
        .spared_agents
        .extend(unnamed_engines(inputs, syntax, &filter, &bots));
    let has_engine = bots.iter().any(|bot| is_verifiable_engine(bot));
    if has_engine {
        rule.notes.push("Warning: a search engine that gets 429 for more than a day or two may drop pages from its index. Impostors that use its name are counted with it.".into());
    }
    // Strangers who run the same tool have nothing to do with one another.
    let keys = [
        (!can_share || bots.iter().all(|bot| bot.is_run_by_anyone())).then_some(LimitKey::Address),
        can_share.then_some(LimitKey::Shared),
    ];
    let options = keys.into_iter().flatten().map(|key| LimitOption {
        filter: filter.clone(),
        key,
        description: None,
        accepts_unproven_people: false,
    });
    let (crawl, claims) = (&inputs.scanned.crawl, &inputs.scanned.claims.judged);
    let mut seen = claims.iter().map(|(key, _)| &crawl.bot(key.bot).name);
    Ok(LimitCase {
        spares_seen_engines: seen.any(|name| engines.iter().any(|it| it.name == *name)),
        rule,
        options: options.collect(),
        ceiling: match has_engine {
            true => u64::MAX,
            false => rate::site_ceiling(inputs.scanned),
        },
    })
}

/// Returns the patterns of the search crawlers that the filter would catch along with `bots`, as
/// `Googlebot` catches `Googlebot-Image`.
fn unnamed_engines(
    inputs: &RuleInputs<'_>,
    syntax: RequestSyntax,
    filter: &ServerFilter,
    bots: &[&Bot],
) -> Vec<AgentPattern> {
    let is_caught = |bot: &&Bot| {
        is_verifiable_engine(bot)
            && bots.iter().all(|it| it.name != bot.name)
            && (filter.agents.iter()).any(|it| it.matches(bot.sample.as_bytes()))
    };
    let engines = inputs.scanned.crawl.bots().map(|(_, bot)| bot);
    let patterns = engines.filter(is_caught).flat_map(sparing::patterns_of);
    let patterns = patterns.map(|it| syntax.fit_agent(it));
    let is_own = |it: &AgentPattern| bots.iter().any(|bot| it.matches(bot.sample.as_bytes()));
    patterns.filter(|it| !is_own(it)).collect()
}

fn for_group(
    inputs: &RuleInputs<'_>,
    id: GroupId,
    filters: Vec<GroupFilter>,
    can_share: bool,
) -> LimitCase {
    let group = inputs.scanned.crawl.clients.group(id);
    let is_swarm = group.kind == GroupKind::Swarm;
    let option = |it: &GroupFilter, key| LimitOption {
        filter: it.filter.clone(),
        key,
        description: Some(it.description.clone()),
        accepts_unproven_people: it.accepts_unproven_people,
    };
    let per_address = filters.iter().filter(|_| !is_swarm);
    let per_address = per_address.map(|it| option(it, LimitKey::Address));
    // Whoever shares a bucket with an attacker is locked out, so it needs a signature.
    let signatures = filters.split_last().map_or(&[][..], |(_, rest)| rest);
    let shared = (signatures.iter()).filter(|it| can_share && (it.is_safe || is_swarm));
    let shared = shared.map(|it| option(it, LimitKey::Shared));
    let (id_text, title) = (
        format!("limit.group.{}", group.id),
        format!("the group {}", group.id),
    );
    LimitCase {
        rule: ProposedRule {
            group: Some(id),
            ..ProposedRule::new(RuleKind::Limit, id_text, title)
        },
        spares_seen_engines: false,
        options: per_address.chain(shared).collect(),
        ceiling: rate::site_ceiling(inputs.scanned),
    }
}

/// Gathers the requests that one option would count.
struct OptionReading<'a> {
    option: &'a LimitOption,
    group: Option<GroupId>,
    matcher: HitMatcher,
    writer: ArrivalWriter,
    requests: u64,
    /// Those of them for which the target sees only a proxy's address.
    proxied: u64,
}

impl OptionReading<'_> {
    /// `None` if it counts by address, and over a tenth of its requests have only a proxy's.
    fn finish(self) -> Result<Option<Arrivals>> {
        let is_blind = self.option.key == LimitKey::Address && 10 * self.proxied > self.requests;
        (!is_blind).then(|| self.writer.finish()).transpose()
    }
}

/// Reads the log again, and returns the arrivals of every case's options in turn.
fn read_arrivals(
    inputs: &RuleInputs<'_>,
    view: AddressView,
    proxies: &Proxies,
    cases: &[LimitCase],
) -> Result<Vec<Option<Arrivals>>> {
    let mut readings = Vec::new();
    for case in cases {
        for option @ LimitOption { filter, key, .. } in &case.options {
            readings.push(OptionReading {
                option,
                group: case.rule.group,
                matcher: inputs.scanned.crawl.matcher(&filter.hit_filter()?),
                writer: ArrivalWriter::new(KeyReader { key: *key, view }),
                requests: 0,
                proxied: 0,
            });
        }
    }
    if readings.is_empty() {
        return Ok(Vec::new());
    }
    inputs.scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
        for reading in &mut readings {
            if replayed.matches(&reading.matcher) {
                let accepts_unproven = reading.option.accepts_unproven_people;
                let is_protected = is_protected(inputs, reading.group, accepts_unproven, replayed);
                reading.writer.add(replayed, is_protected)?;
                let is_proxy = is_relay(view.address(replayed.request, replayed.client), proxies);
                reading.requests += 1;
                reading.proxied += u64::from(is_proxy);
            }
        }
        Ok(())
    })?;
    readings.into_iter().map(OptionReading::finish).collect()
}

/// Whether a limit must not turn this request away. One on bots is meant for all that it matches.
pub(super) fn is_protected(
    inputs: &RuleInputs<'_>,
    group: Option<GroupId>,
    accepts_unproven_people: bool,
    replayed: &ReplayedHit<'_>,
) -> bool {
    group.is_some()
        && inputs.protects(replayed)
        && !(accepts_unproven_people && inputs.people.is_unproven_person(replayed))
}

/// Returns the rule for the case's best option, or a note on why there is none.
fn choose(
    case: LimitCase,
    arrivals: Vec<Option<Arrivals>>,
    given: Option<u32>,
    counts_minutes: bool,
) -> Result<Result<(ProposedRule, Selection), String>> {
    let (mut rule, mut best) = (case.rule, None::<(LimitOption, Arrivals, ChosenRate)>);
    let is_behind_proxy = arrivals.iter().any(Option::is_none);
    for (option, arrivals) in case.options.into_iter().zip(arrivals) {
        let Some(arrivals) = arrivals else { continue };
        let terms = RateTerms {
            key: option.key,
            given,
            ceiling: case.ceiling,
            counts_minutes,
        };
        let Some(rate) = terms.choose(&arrivals)? else {
            continue;
        };
        // A later option wins if it spares people, and the best so far does not or refuses a third less.
        let is_better = best.as_ref().is_none_or(|(.., best)| {
            let (new, old) = (rate.refused, best.refused);
            new.protected == 0 && (old.protected > 0 || 2 * new.others > 3 * old.others)
        });
        if is_better {
            best = Some((option, arrivals, rate));
        }
    }
    let Some((option, arrivals, rate)) = best else {
        let why = match is_behind_proxy {
            true => BEHIND_PROXY,
            false => {
                "Its requests have nothing in common that a shared limit could count, and it is slow at each address."
            }
        };
        return Ok(Err(format!("No limit for {}. {why}", rule.title)));
    };
    let limit = rate.limit;
    rule.title = format!(
        "Limit {} to {} a minute {}",
        rule.title,
        count(limit.per_minute.into(), "request"),
        match limit.key {
            LimitKey::Address => "for each address",
            LimitKey::Shared => "from all addresses together",
        }
    );
    if !counts_minutes {
        rule.title += &format!(", with a burst of {}", number(limit.burst.into()));
    }
    rule.accepts_unproven_people = option.accepts_unproven_people;
    rule.idle = (rate.refused.others + rate.refused.protected == 0).then(|| {
        let why = match (rate.has_requests, case.spares_seen_engines) {
            (true, _) => "they never went faster than it allows. It only guards against worse, and --block or --block-group stops them.",
            (false, true) => "the only such bots here are search crawlers, which it spares.",
            (false, false) => "no request matches it.",
        };
        format!("This limits nobody in this log: {why}")
    });
    let advice = [
        option.description.map(|it| format!("It counts {it}.")),
        Some(rate.reason),
        (rate.refused.protected > 0).then(|| CHALLENGE_ADVICE.into()),
        is_behind_proxy.then(|| BEHIND_PROXY.into()),
    ];
    rule.notes.splice(..0, advice.into_iter().flatten());
    (rule.action, rule.limit) = (RuleAction::Limit, Some(limit));
    let selection = Selection::Limited(Box::new(option.filter), arrivals.refusals(limit)?);
    Ok(Ok((rule, selection)))
}
