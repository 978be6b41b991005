//! Rules that a server, a CDN or a firewall enforces, whatever its syntax.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnetwork::IpNetwork;

use super::limit::Refusals;
use super::replay::{self, RuleOutcome, RuleSet};
use super::server_filter::ServerFilter;
use super::syntax::{AddressView, ServerSyntax};
use super::{
    ProposedRule, RuleAction, RuleInputs, RuleKind, RulePlan, addresses, bot_rules, groups,
    impostors, limit,
};
use crate::model::url::{Url, needlessly_escaped};
use crate::model::{GroupId, HitFilter, Result};
use crate::scan::{HitMatcher, ReplayedHit};
use crate::util::words::{count, list, number};
use crate::verify::Verifier;

/// Whom a rule applies to.
pub(super) enum Selection {
    Requests {
        filter: Box<ServerFilter>,
        /// Whether it refuses pages to a crawler that the site may want to see them.
        closes_pages: bool,
    },
    /// The requests that a limit counts, and those of them that it would have turned away.
    Limited(Box<ServerFilter>, Refusals),
    Addresses {
        networks: Vec<IpNetwork>,
        /// Their addresses that are in the log.
        seen: BTreeSet<IpAddr>,
    },
}

impl Selection {
    pub fn requests(filter: ServerFilter, closes_pages: bool) -> Self {
        Self::Requests {
            filter: Box::new(filter),
            closes_pages,
        }
    }

    pub fn addresses(seen: BTreeSet<IpAddr>) -> Self {
        let networks = seen.iter().copied().map(IpNetwork::from).collect();
        Self::Addresses { networks, seen }
    }
}

/// The rules that have been chosen but not yet replayed or written, and the notes for the reader.
pub(super) struct Proposals {
    pub rules: Vec<(ProposedRule, Selection)>,
    pub notes: Vec<String>,
    /// The notes that say why something that the user named has no rule.
    declined: Vec<String>,
}

impl Proposals {
    /// Adds a rule, or the note on why there is none.
    pub fn add(&mut self, proposal: Result<(ProposedRule, Selection), String>) {
        match proposal {
            Ok(rule) => self.rules.push(rule),
            Err(why) => self.notes.push(why),
        }
    }

    /// Like [`Self::add`], for something that the user named.
    pub fn add_named(&mut self, proposal: Result<(ProposedRule, Selection), String>) {
        match proposal {
            Ok(rule) => self.rules.push(rule),
            Err(why) => self.decline(why),
        }
    }

    /// Notes why something that the user named has no rule.
    pub fn decline(&mut self, why: String) {
        self.declined.push(why.clone());
        self.notes.push(why);
    }

    /// Notes why a group has no rule, or no further one.
    pub fn decline_rest(&mut self, group: GroupId, why: String) {
        match self.rules.iter().any(|(rule, _)| rule.group == Some(group)) {
            true => self.notes.push(why),
            false => self.decline(why),
        }
    }
}

/// A server's rule, as the replay sees it.
struct ServerRule<'a> {
    inputs: &'a RuleInputs<'a>,
    /// `None` if it is known to match nothing.
    matcher: Option<HitMatcher>,
    selection: Selection,
    group: Option<GroupId>,
    accepts_unproven_people: bool,
    /// The requests of unproven people that it refused. They do not make it unsafe.
    strays: u64,
}

pub(super) fn plan(
    inputs: &RuleInputs<'_>,
    syntax: &ServerSyntax,
    verifier: &mut Verifier,
) -> Result<RulePlan> {
    let mut proposals = Proposals {
        rules: Vec::new(),
        declined: Vec::new(),
        notes: Vec::from_iter(syntax.usage.iter().map(|note| note.to_string())),
    };
    bot_rules::propose(inputs, syntax, &mut proposals);
    addresses::propose(inputs, syntax, verifier, &mut proposals)?;
    groups::propose(inputs, syntax, verifier, &mut proposals)?;
    if !inputs.request.only_named {
        impostors::propose(inputs, syntax.sees, verifier, &mut proposals)?;
    }
    limit::propose(inputs, syntax, verifier.proxies(), &mut proposals)?;

    // Where the first match decides, a challenge must not let through what another rule refuses.
    proposals.rules.sort_by_key(|(rule, _)| rule.action);
    let (mut rules, mut server) = (Vec::new(), Vec::new());
    for (rule, selection) in proposals.rules {
        let filter = hit_filter(&selection, syntax.sees)?;
        server.push(ServerRule {
            inputs,
            matcher: filter.map(|it| inputs.scanned.crawl.matcher(&it)),
            selection,
            group: rule.group,
            accepts_unproven_people: rule.accepts_unproven_people,
            strays: 0,
        });
        rules.push(ProposedRule {
            number: rules.len() + 1,
            ..rule
        });
    }
    let (scanned, services) = (inputs.scanned, &inputs.services);
    replay::run(scanned, inputs.site, services, &mut server, &mut rules)?;
    // The rules are written last, because only the replay shows how clients spell their URLs.
    for (rule, replayed) in rules.iter_mut().zip(&server) {
        write_rule(rule, replayed, syntax);
    }
    let active = Vec::from_iter(rules.iter().filter(|rule| rule.withheld.is_none()));
    let frame = (syntax.frame)(&active);
    Ok(RulePlan {
        declined: proposals.declined,
        ..RulePlan::new(syntax.target, proposals.notes, frame, rules)
    })
}

/// Gives a replayed rule its text and its last notes, and withholds it if it would do harm.
fn write_rule(rule: &mut ProposedRule, replayed: &ServerRule<'_>, syntax: &ServerSyntax) {
    let inputs = replayed.inputs;
    let written = match (&replayed.selection, syntax.requests) {
        (Selection::Addresses { networks, .. }, _) => Ok((syntax.addresses)(rule, networks)),
        (Selection::Requests { filter, .. } | Selection::Limited(filter, _), Some(it)) => {
            (it.write)(rule, filter)
        }
        (_, None) => Err("a firewall cannot look into requests."),
    };
    rule.replay.strays = replayed.strays;
    rule.withheld = harm(rule, inputs)
        .or(written.as_ref().err().copied())
        .map(String::from)
        .or(rule.withheld.take());
    rule.text = written.unwrap_or_default();
    if rule.withheld.is_none() {
        rule.notes.splice(..0, other_groups(rule, inputs));
        let is_by_address = matches!(replayed.selection, Selection::Addresses { .. });
        let has_signature = rule.group.is_some() && !is_by_address;
        (rule.notes).extend(has_signature.then(|| inputs.people.note(inputs.scanned)));
    } else if rule.limit.is_some()
        && let Some(setup) = (syntax.frame)(&[&*rule]).setup
    {
        let lines = setup.text.trim_end();
        rule.notes
            .push(format!("It would also need, in the http block: {lines}"));
    }
}

/// Says whose the automated requests are, if a rule against one group also stops others.
fn other_groups(rule: &ProposedRule, inputs: &RuleInputs<'_>) -> Option<String> {
    let own = &inputs.scanned.crawl.clients.group(rule.group?).id;
    let mut others = Vec::from_iter(rule.replay.groups.iter().filter(|it| it.0 != own));
    others.sort_by_key(|(_, requests)| Reverse(**requests));
    let requests: u64 = others.iter().map(|it| *it.1).sum();
    let others = Vec::from_iter((others.iter()).map(|(id, n)| format!("{id} {}", number(**n))));
    (requests > 0).then(|| {
        format!(
            "This group sent {} of those, and automated clients of other groups sent {}: {}.",
            number(rule.replay.automated - requests),
            count(requests, "request"),
            list(&others, 3)
        )
    })
}

fn hit_filter(selection: &Selection, view: AddressView) -> Result<Option<HitFilter>> {
    Ok(match selection {
        Selection::Requests { filter, .. } | Selection::Limited(filter, _) => {
            Some(filter.hit_filter()?)
        }
        Selection::Addresses { seen, .. } if seen.is_empty() => None,
        Selection::Addresses { seen, .. } => {
            let mut filter = HitFilter::default();
            match view {
                AddressView::Peer => filter.peers = seen.clone(),
                AddressView::Client => filter.clients = seen.clone(),
            }
            Some(filter)
        }
    })
}

/// Returns the reason to withhold a rule, if its replay gives one. The user answers for the bots
/// and addresses that they named, but botlog for whatever it chose itself.
fn harm(rule: &ProposedRule, inputs: &RuleInputs<'_>) -> Option<&'static str> {
    let effect = &rule.replay;
    let is_for_group = rule.group.is_some();
    let must_spare_people = match rule.action {
        RuleAction::Challenge => false,
        _ => is_for_group || matches!(rule.kind, RuleKind::Trap | RuleKind::Limit),
    };
    if must_spare_people && effect.people.count > effect.strays {
        Some("it would refuse people.")
    } else if is_for_group && effect.wanted_crawlers.count > 0 {
        Some("it would hit a search crawler.")
    } else if is_for_group && effect.own_services.count > 0 && inputs.spares_services() {
        Some("it would hit the site's own services. --block-own accepts that.")
    } else {
        None
    }
}

impl RuleSet for Vec<ServerRule<'_>> {
    fn test_request(
        &mut self,
        replayed: &ReplayedHit<'_>,
        mut record: impl FnMut(usize, RuleOutcome),
    ) {
        for (index, rule) in self.iter_mut().enumerate() {
            if !rule.matcher.as_ref().is_some_and(|it| replayed.matches(it)) {
                continue;
            }
            let (filter, is_refused) = match &mut rule.selection {
                Selection::Requests { filter, .. } => (Some(filter), true),
                Selection::Limited(filter, refusals) => {
                    let is_protected = limit::is_protected(
                        rule.inputs,
                        rule.group,
                        rule.accepts_unproven_people,
                        replayed,
                    );
                    (Some(filter), refusals.takes(replayed, is_protected))
                }
                Selection::Addresses { .. } => (None, true),
            };
            if let Some(filter) = filter {
                let escaped = needlessly_escaped(&replayed.request.target);
                filter.also_escaped.extend(escaped);
            }
            if is_refused
                && rule.accepts_unproven_people
                && rule.inputs.people.is_unproven_person(replayed)
            {
                rule.strays += 1;
            }
            let outcome = match is_refused {
                true => RuleOutcome::Refused,
                false => RuleOutcome::Admitted,
            };
            record(index, outcome);
        }
    }

    fn test_page(&self, host: Option<&str>, url: Url<'_>, mut record: impl FnMut(usize)) {
        for (index, rule) in self.iter().enumerate() {
            if let Selection::Requests { closes_pages, .. } = rule.selection
                && closes_pages
                && let Some(matcher) = &rule.matcher
                && matcher.filter().matches_page(host, url)
            {
                record(index);
            }
        }
    }
}
