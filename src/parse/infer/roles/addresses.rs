//! Which address is the client's, which is a forwarding chain, and which are the site's own.

use foldhash::HashSet;

use super::Assigner;
use crate::parse::infer::look::{Look, last_address};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::SampleField;
use crate::parse::role::{FieldRole, RoleBinding};

/// Servers listen below this port, and clients connect from above it.
const CLIENT_PORTS: u64 = 10_000;

/// With `HostnameLookups`, Apache logs a client's name where it has one.
pub(super) fn holds_addresses(field: &SampleField) -> bool {
    let addresses = field.share(Look::is_address);
    let has_names =
        addresses + field.share(|look| look == Look::Host) >= 0.9 && field.distinct() > 20;
    addresses >= 0.8 || has_names && addresses >= 0.1
}

pub(in crate::parse::infer) fn is_upstream(field: &SampleField) -> bool {
    let port = |value: &[u8]| last_address(value).and_then(|(_, port)| port);
    let is_listening = |value: &[u8]| port(value).is_some_and(|it| it < CLIENT_PORTS);
    let ports = || HashSet::from_iter(field.present().filter_map(port));
    field.has_share(0.9, is_listening) && ports().len() <= 8 && field.distinct() <= 20
}

pub(in crate::parse::infer) fn has_visitors(field: &SampleField) -> bool {
    holds_addresses(field) && field.is_always_present() && field.networks() >= 3
}

/// Whether every record has exactly one address, as it has for the peer.
fn could_be_peer(field: &SampleField) -> bool {
    field.is_always_present()
        && field.share(|look| look == Look::Chain) == 0.0
        && field.hint(FieldRole::Forwarded) != Hint::For
}

/// Whether many records all have the same address or two, such as one of each IP version.
fn may_be_servers_own(field: &SampleField) -> bool {
    could_be_peer(field) && field.distinct() <= 2 && field.values.len() >= 10
}

impl Assigner<'_> {
    pub(super) fn addresses(&mut self) {
        self.client();
        let Some(client) = self.holder(FieldRole::Client) else {
            return;
        };
        let is_forwarded = |field: &SampleField| {
            let is_named = field.hint(FieldRole::Forwarded) == Hint::For;
            let has_chains = field.share(|look| look == Look::Chain) > 0.0;
            let adds_clients = field.networks() > client.networks();
            let is_header = !field.is_keyed && !could_be_peer(field) && field.networks() > 0;
            holds_addresses(field)
                && !is_upstream(field)
                && (is_named || has_chains || adds_clients || is_header)
        };
        let chains = self.candidates(FieldRole::Forwarded, is_forwarded);
        let preference = |field: &SampleField| {
            (
                field.share(|look| look == Look::Chain) > 0.0,
                field.networks(),
            )
        };
        let Some(best) = self.best(&chains, preference) else {
            return;
        };
        match may_be_servers_own(&self.fields[best]) {
            true => self.doubt_unread(best, RoleBinding::new(FieldRole::Forwarded)),
            false => self.give(best, FieldRole::Forwarded),
        }
    }

    fn client(&mut self) {
        // One public address on every line is the site's own, or a collector's.
        let is_own = |field: &SampleField| {
            field.distinct() == 1 && field.networks() == 1 && self.fields.iter().any(has_visitors)
        };
        let is_candidate =
            |field: &SampleField| holds_addresses(field) && !is_upstream(field) && !is_own(field);
        let mut candidates = self.candidates(FieldRole::Client, |it| {
            is_candidate(it) && could_be_peer(it)
        });
        if candidates.is_empty() {
            candidates = self.candidates(FieldRole::Client, is_candidate);
        }
        // A header that only a few clients forge has a few more networks than the peer.
        let most = candidates
            .iter()
            .map(|at| self.fields[*at].networks())
            .max();
        let has_most = |field: &SampleField| 5 * field.networks() >= 4 * most.unwrap_or(0);
        let preference = |field: &SampleField| (has_most(field), field.distinct() > 1);
        let Some(best) = self.best(&candidates, preference) else {
            return;
        };
        self.give(best, FieldRole::Client);
        let taken = &self.fields[best];
        let host = |value: &[u8]| last_address(value).map(|(address, _)| address);
        candidates.retain(|at| {
            let field = &self.fields[*at];
            let varies = field.distinct() > 1 || taken.distinct() == 1;
            field.networks() > 0 && varies && !field.agrees(1.0, taken, |a, b| host(a) == host(b))
        });
        self.doubt_between(best, candidates);
    }
}
