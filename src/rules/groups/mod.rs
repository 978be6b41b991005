//! Rules against groups of automated clients: by their addresses where those are their own, and
//! otherwise by a signature.

mod features;
mod signature;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::addresses::{self, forwarded_note};
use super::block_advice::FLOOD_WARNING;
use super::objections::Objections;
use super::server::{Proposals, Selection};
use super::server_filter::ServerFilter;
use super::syntax::{AddressView, RequestSyntax, ServerSyntax};
use super::{ProposedRule, RuleAction, RuleInputs, RuleKind, sees_people};
use crate::model::{GroupId, GroupKind, Result};
use crate::scan::ClientGroup;
use crate::util::words::{count, percent};
use crate::verify::Verifier;
use features::FeatureTable;
use signature::Signature;
use survey::GroupSurvey;

/// An address with fewer requests may be a home's, which a botnet borrowed for a moment.
const MIN_ADDRESS_REQUESTS: u64 = 10;
/// A scanner gives itself away with fewer requests, unless the group has more addresses than this.
const MAX_SCANNERS: usize = 100;
const MAX_SIGNATURES: usize = 3;
/// A rule must select one in this many of a group's requests,
const RULE_ONE_IN: u64 = 10;
/// and a challenge, a limit, or the reason why there is no rule must concern one in this many.
const REST_ONE_IN: u64 = 4;

pub(super) const CHALLENGE_ADVICE: &str = "A challenge stops them and lets people through: use --block-group with --for cloudflare or --for anubis.";
pub(super) const HARMLESS: &str =
    "it is Chrome's prefetch proxy, which fetches search results for people.";
pub(super) const UNSEEN_PEOPLE: &str = "a history keeps no person's user agent, so the replay cannot show that a rule spares people. Run it on a log.";
const CURRENT_BROWSER: &str = "Warning: it names a current browser. No person in this log sent such a request, but one may. Remove the rule when the group has gone.";

/// Adds the rules for `--block-group`.
pub(super) fn propose(
    inputs: &RuleInputs<'_>,
    syntax: &ServerSyntax,
    verifier: &mut Verifier,
    proposals: &mut Proposals,
) -> Result<()> {
    let clients = &inputs.scanned.crawl.clients;
    let (harmless, ids): (Vec<GroupId>, Vec<_>) = (inputs.subjects.blocked_groups.iter())
        .partition(|id| clients.group(**id).kind == GroupKind::Prefetch);
    for id in harmless {
        let id = &clients.group(id).id;
        proposals.decline(format!("No rule for the group {id}: {HARMLESS}"));
    }
    if ids.is_empty() {
        return Ok(());
    }
    let surveys = survey::survey(inputs.scanned, &ids)?;
    let groups = Vec::from_iter(ids.into_iter().zip(&surveys));
    let first_rule = proposals.rules.len();
    let blocked = by_address(inputs, syntax.sees, &groups, verifier, proposals)?;
    let mut tables = Vec::new();
    for (&(id, survey), blocked) in groups.iter().zip(blocked) {
        let group = clients.group(id);
        let left = survey.requests - blocked.iter().map(|it| survey.addresses[it]).sum::<u64>();
        let no_rule = |why: &str| format!("No rule for {}: {why}", rest(group, left, survey));
        match syntax.requests {
            _ if RULE_ONE_IN * left < survey.requests => {}
            None if group.kind == GroupKind::Swarm => proposals.decline_rest(id, no_rule(
                "a swarm's addresses are people's homes, and change with each request. Use --for with your web server for a rule on its signature, or --for cloudflare or --for anubis for a challenge.",
            )),
            None => proposals.decline_rest(id, no_rule(
                "this target knows only addresses. Use --for with your web server for a rule on its signature.",
            )),
            Some(_) if !sees_people(inputs.scanned) => proposals.decline_rest(id, no_rule(UNSEEN_PEOPLE)),
            Some(it) => tables.push((FeatureTable::new(inputs, it, (id, survey), blocked)?, survey)),
        }
    }
    let (mut tables, surveys): (Vec<_>, Vec<_>) = tables.into_iter().unzip();
    FeatureTable::fill(&mut tables, inputs)?;
    let can_challenge = syntax.requests.is_some_and(|it| it.can_challenge);
    for (table, survey) in tables.into_iter().zip(surveys) {
        let group = clients.group(table.group);
        by_signature(table, group, survey, can_challenge, proposals);
    }
    if let unseen @ 1.. = inputs.scanned.input.sum(|file| file.lines.filtered) {
        let warning = format!(
            "Warning: the filters left out {}, which may be people's. The replay does not see them, but the rule applies to them too.",
            count(unseen, "request")
        );
        (proposals.rules[first_rule..].iter_mut())
            .for_each(|(rule, _)| rule.notes.push(warning.clone()));
    }
    Ok(())
}

/// Names the `left` requests of a group that no rule covers.
fn rest(group: &ClientGroup, left: u64, survey: &GroupSurvey) -> String {
    match left < survey.requests {
        true => format!(
            "the other {} of the group {}",
            percent(left, survey.requests),
            group.id
        ),
        false => format!("the group {}", group.id),
    }
}

/// The addresses that did enough by themselves to be blocked. A swarm has none.
fn culprits(group: &ClientGroup, survey: &GroupSurvey) -> BTreeSet<IpAddr> {
    let least = match group.kind {
        GroupKind::Swarm => return BTreeSet::new(),
        GroupKind::Scanner if survey.addresses.len() <= MAX_SCANNERS => 1,
        _ => MIN_ADDRESS_REQUESTS,
    };
    let busy = survey.addresses.iter().filter(|it| *it.1 >= least);
    busy.map(|(address, _)| *address).collect()
}

/// Adds a rule for each group that has addresses of its own, and returns those.
fn by_address(
    inputs: &RuleInputs<'_>,
    view: AddressView,
    groups: &[(GroupId, &GroupSurvey)],
    verifier: &mut Verifier,
    proposals: &mut Proposals,
) -> Result<Vec<BTreeSet<IpAddr>>> {
    let scanned = inputs.scanned;
    let culprits_of = |&(id, survey): &_| culprits(scanned.crawl.clients.group(id), survey);
    let mut lists = Vec::from_iter(groups.iter().map(culprits_of));
    let all = BTreeSet::from_iter(lists.iter().flatten().copied());
    if all.is_empty() {
        return Ok(lists);
    }
    let uses = addresses::uses(scanned, |address| all.contains(&address))?;
    let objections = Objections::gather(scanned, all, view)?;
    for (&(id, survey), list) in groups.iter().zip(&mut lists) {
        let group = scanned.crawl.clients.group(id);
        let mut left_out = BTreeMap::<&str, usize>::new();
        if group.kind != GroupKind::Swarm && list.len() < survey.addresses.len() {
            let why = "with only a few requests, which may be a home's";
            left_out.insert(why, survey.addresses.len() - list.len());
        }
        list.retain(|address| {
            let Some(used) = uses.get(address) else {
                return false;
            };
            let has_prefetch = used.kinds.contains(&GroupKind::Prefetch);
            let is_own =
                inputs.spares_services() && inputs.services.addresses.contains_key(address);
            let why = (objections.against((*address).into(), has_prefetch, verifier))
                .map(|objection| objection.brief)
                .or(is_own.then_some(
                    "that one of the site's own services calls from, unless you add --block-own",
                ))
                .or(used.has_people.then_some(
                    "from which people came too: see `botlog who`, and name any in --block-address",
                ));
            why.inspect(|why| *left_out.entry(why).or_default() += 1)
                .is_none()
        });
        let mut notes = Vec::from_iter(left_out.into_iter().map(|(why, addresses)| {
            let addresses = count(addresses as u64, "address");
            format!("Of the group {}, left out {addresses} {why}.", group.id)
        }));
        if list.is_empty() {
            proposals.notes.append(&mut notes);
            continue;
        }
        let requests = list.iter().map(|address| survey.addresses[address]).sum();
        let title = format!(
            "Block the group {}: {}, with {} of its requests",
            group.id,
            count(list.len() as u64, "address"),
            percent(requests, survey.requests)
        );
        notes.push("Addresses change hands, so renew this list often.".into());
        notes.extend((group.kind == GroupKind::Flood).then(|| FLOOD_WARNING.into()));
        notes.extend(forwarded_note(
            list.iter().filter(|it| uses[it].is_forwarded).count(),
        ));
        let rule = ProposedRule {
            notes,
            group: Some(id),
            ..ProposedRule::new(RuleKind::Group, format!("group.{}", group.id), title)
        };
        proposals.add(Ok((rule, Selection::addresses(list.clone()))));
    }
    Ok(lists)
}

/// Refuses what can be told from people. Challenges the rest, or shows why it cannot be refused.
fn by_signature(
    mut table: FeatureTable,
    group: &ClientGroup,
    survey: &GroupSurvey,
    can_challenge: bool,
    proposals: &mut Proposals,
) {
    let is_worth_a_rule = |requests: u64| requests > 0 && RULE_ONE_IN * requests >= survey.requests;
    let rule = |table: &FeatureTable, signature: Signature, verb: &str, part: &str| {
        let title = format!(
            "{verb} the group {}: {}",
            group.id,
            table.describe(signature)
        );
        let share = percent(table.count(signature).members, survey.requests);
        let further = if 100 * (table.members() + table.spared_members) < 99 * survey.requests {
            "a further "
        } else {
            ""
        };
        let mut notes = vec![format!(
            "It selects {further}{share} of the group's requests."
        )];
        notes.extend((group.kind == GroupKind::Flood).then(|| FLOOD_WARNING.into()));
        let rule = ProposedRule {
            notes,
            group: Some(table.group),
            accepts_unproven_people: table.count(signature).strays > 0,
            ..ProposedRule::new(RuleKind::Group, format!("group.{}.{part}", group.id), title)
        };
        (rule, Selection::requests(table.filter(signature), false))
    };
    for number in 1..=MAX_SIGNATURES {
        let found = table.safe_signature(!can_challenge);
        let Some(signature) = found.filter(|it| is_worth_a_rule(table.count(*it).members)) else {
            break;
        };
        let (mut rule, selection) =
            rule(&table, signature, "Block", &format!("signature-{number}"));
        (rule.notes).extend(
            table
                .names_current_browser(signature)
                .then(|| CURRENT_BROWSER.into()),
        );
        proposals.rules.push((rule, selection));
        table.cover(signature);
    }
    if REST_ONE_IN * table.spared_members >= survey.requests {
        let rest = rest(group, table.spared_members, survey);
        proposals.decline_rest(table.group, format!(
            "No rule for {rest}: their user agents hold a word that marks wanted bots, such as \"bot\", and every signature spares those."
        ));
    }
    if REST_ONE_IN * table.members() < survey.requests {
        return;
    }
    let rest = rest(group, table.members(), survey);
    match table.closest_signature(can_challenge) {
        Some(signature) if can_challenge => {
            let (mut rule, selection) = rule(&table, signature, "Challenge", "challenge");
            rule.action = RuleAction::Challenge;
            rule.notes.push(
                "A browser passes the challenge in a moment. An app or a script cannot. Images, style sheets and scripts are not challenged.".into(),
            );
            proposals.rules.push((rule, selection));
        }
        Some(signature) => {
            let (mut rule, selection) = rule(&table, signature, "Block", "closest");
            rule.withheld = Some("people may send such requests too.".into());
            (rule.notes).push(format!("No signature is safe for {rest}. This is the closest."));
            let advice = format!("Some groups cannot be told from people. {CHALLENGE_ADVICE}");
            if !proposals.notes.contains(&advice) {
                proposals.notes.push(advice);
            }
            proposals.rules.push((rule, selection));
        }
        None => proposals.decline_rest(table.group, format!(
            "No rule for {rest}: those requests have nothing in common that sets them apart from people's. {}",
            match group.kind {
                GroupKind::Swarm =>
                    "Cache the pages that it fetches, or challenge every visitor while it lasts, as Cloudflare's Under Attack mode and Anubis's default policy do.",
                _ => "Try --limit, which counts each address's requests.",
            }
        )),
    }
}

/// The requests that a limit on a group could count.
pub(super) struct GroupFilter {
    pub filter: ServerFilter,
    pub description: String,
    /// Whether no person is expected to send such requests.
    pub is_safe: bool,
    pub accepts_unproven_people: bool,
}

/// Returns for each group its safe signature, its closest one, and last all but wanted bots'
/// requests.
pub(super) fn filters_to_limit(
    inputs: &RuleInputs<'_>,
    syntax: RequestSyntax,
    ids: &[GroupId],
) -> Result<Vec<Vec<GroupFilter>>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let surveys = survey::survey(inputs.scanned, ids)?;
    let new_table = |group| FeatureTable::new(inputs, syntax, group, BTreeSet::new());
    let tables = ids.iter().copied().zip(&surveys).map(new_table);
    let mut tables = tables.collect::<Result<Vec<_>>>()?;
    FeatureTable::fill(&mut tables, inputs)?;
    let filters = tables.iter().map(|table| {
        let is_enough = |it: &Signature| REST_ONE_IN * table.count(*it).members >= table.members();
        let signatures = [
            (table.safe_signature(true).filter(is_enough), true),
            (table.closest_signature(false), false),
            (Some(Signature::default()), false),
        ];
        let filters = signatures.into_iter().filter_map(|(signature, is_safe)| {
            signature.map(|it| GroupFilter {
                filter: table.filter(it),
                description: table.describe(it),
                is_safe,
                accepts_unproven_people: table.count(it).strays > 0,
            })
        });
        filters.collect()
    });
    Ok(filters.collect())
}
