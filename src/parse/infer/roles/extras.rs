//! Which of a combined log's extra fields have a role that one line could not show.
//!
//! The log can be read without them, and a visitor can put anything into a logged header. So a field
//! gets a role only if nearly every line has it, and the evidence is stronger than in other layouts.

use bstr::ByteSlice;

use super::addresses::{holds_addresses, is_upstream};
use super::host::{is_linked, links_to_site, name_in};
use super::numbers::{
    has_large_numbers, has_nginx_fraction, is_measure, is_named_duration, likely_unit,
    total_micros, varies_like_duration,
};
use super::times::is_time;
use crate::parse::infer::look::{Look, is_browser, last_address};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::{SampleField, quantile};
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::values::{self, DurationUnit};

/// A site's own servers and upstreams are in fewer networks than this.
const SURE_NETWORKS: usize = 8;
/// Fewer queries than this may be what one visitor has sent in some header.
const MIN_QUERIES: usize = 3;
/// The most that headers and a TLS handshake add to a response's size.
const MAX_OVERHEAD: u64 = 8000;
/// Larger decimals are more likely milliseconds, or coordinates.
const MAX_MEDIAN_SECONDS: f64 = 2.0;

/// What the lines have been read with so far.
pub(in crate::parse::infer) struct ReadValues {
    pub peers: SampleField,
    pub chains: SampleField,
    pub hosts: SampleField,
    pub urls: SampleField,
    pub statuses: SampleField,
    pub sizes: SampleField,
    pub referrers: SampleField,
    pub agents: SampleField,
    pub durations: SampleField,
    /// Whether the host is an extra field, taken only because it came first.
    pub is_host_extra: bool,
    /// Whether most lines' only whole number may be a response time. It is not in `durations`.
    pub has_lone_number: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::parse::infer) enum Certainty {
    Sure,
    /// It is read, with a warning.
    Likely,
    /// It is left out, with a warning.
    Possible,
}

/// A role for one of the extra fields.
pub(in crate::parse::infer) struct Proposal<'a> {
    pub field: &'a SampleField,
    pub binding: RoleBinding,
    pub certainty: Certainty,
}

impl<'a> Proposal<'a> {
    fn new(field: &'a SampleField, role: FieldRole, is_sure: bool) -> Self {
        Self {
            field,
            binding: RoleBinding::new(role),
            certainty: if is_sure {
                Certainty::Sure
            } else {
                Certainty::Possible
            },
        }
    }
}

/// Returns at most one proposal for each role.
pub(in crate::parse::infer) fn propose<'a>(
    extras: &'a [SampleField],
    read: &ReadValues,
) -> Vec<Proposal<'a>> {
    let free = Vec::from_iter(extras.iter().filter(|it| it.binding.is_none()));
    let candidates = |role| {
        let mut fields = free.clone();
        fields.retain(|it| it.presence() >= 0.9 && it.hint(role) != Hint::Against);
        fields
    };
    let proposals = [
        chain(&candidates(FieldRole::Forwarded), read),
        host(&candidates(FieldRole::Host), read),
        duration(&candidates(FieldRole::Duration), extras, read),
        query(&free, read),
        referrer(&free, read),
        agent(&free, read),
    ];
    proposals.into_iter().flatten().collect()
}

fn chain<'a>(fields: &[&'a SampleField], read: &ReadValues) -> Option<Proposal<'a>> {
    let is_named = |field: &SampleField| {
        [FieldRole::Forwarded, FieldRole::Client]
            .iter()
            .any(|role| field.hint(*role) == Hint::For)
    };
    let known = read.peers.networks().max(read.chains.networks());
    let mut fields = fields.to_vec();
    fields.retain(|it| holds_addresses(it) && !is_upstream(it) && it.networks() > known);
    let best = *(fields.iter().rev()).max_by_key(|it| (is_named(it), it.networks()))?;
    let address = |value: &[u8]| last_address(value).map(|(address, _)| address);
    let has_rival = fields.iter().any(|it| {
        is_named(it) == is_named(best)
            && it.networks() >= SURE_NETWORKS
            && !it.agrees(0.9, best, |a, b| address(a) == address(b))
    });
    // The same address on every line is the server's own, so there is nothing to lose.
    let replaces_constant =
        read.chains.distinct() == 1 && read.chains.presence() >= 0.9 && best.distinct() > 1;
    let is_sure =
        !has_rival && (is_named(best) || replaces_constant || best.networks() >= SURE_NETWORKS);
    Some(Proposal::new(best, FieldRole::Forwarded, is_sure))
}

fn host<'a>(fields: &[&'a SampleField], read: &ReadValues) -> Option<Proposal<'a>> {
    let has_host = read.hosts.presence() >= 0.5;
    if read.urls.mostly(Look::Link) || has_host && !read.is_host_extra {
        return None;
    }
    let is_named = |field: &SampleField| field.hint(FieldRole::Host) == Hint::For;
    let is_site = |field: &SampleField| is_linked(field, &read.referrers);
    let is_host = |field: &&&SampleField| {
        field.share(|look| look == Look::Host) >= 0.6 || links_to_site(field, Some(&read.urls))
    };
    let candidates = fields.iter().rev().filter(is_host);
    let best = *candidates.max_by_key(|it| (is_site(it), is_named(it), it.distinct()))?;
    if !has_host {
        return Some(Proposal::new(
            best,
            FieldRole::Host,
            is_site(best) || is_named(best),
        ));
    }
    // The first name may be the machine's, the upstream's, or that of a server with several hosts.
    let differs = !best.agrees(0.9, &read.hosts, |a, b| name_in(a) == name_in(b));
    let is_better = is_site(best) && !is_site(&read.hosts);
    let may_be_better =
        is_site(best) >= is_site(&read.hosts) && best.distinct() > read.hosts.distinct();
    (differs && (is_better || may_be_better))
        .then(|| Proposal::new(best, FieldRole::Host, is_better))
}

fn duration<'a>(
    fields: &[&'a SampleField],
    all: &[SampleField],
    read: &ReadValues,
) -> Option<Proposal<'a>> {
    if read.durations.presence() >= 0.5 {
        return None;
    }
    let is_named = |field: &SampleField| field.hint(FieldRole::Duration) == Hint::For;
    let stated = |field: &SampleField| {
        let median = quantile(field.numbers().flatten(), 0.5);
        let is_short = field.mostly(Look::Decimal) && median < Some(MAX_MEDIAN_SECONDS);
        let is_seconds = field.mostly(Look::Duration)
            || is_short && (is_named(field) || has_nginx_fraction(field));
        let named = (field.words.unit()).filter(|_| is_named_duration(field));
        named.or(is_seconds.then_some(DurationUnit::Seconds))
    };
    let mut fields = fields.to_vec();
    fields.retain(|it| !is_time(it) && (is_named(it) || !read.has_lone_number));
    let proposal = |field, unit, certainty| Proposal {
        field,
        binding: RoleBinding::duration(unit),
        certainty,
    };
    let timed = fields.iter().filter_map(|it| Some((*it, stated(it)?)));
    if let Some((field, unit)) =
        timed.max_by_key(|(it, unit)| (is_named(it), total_micros(it, *unit)))
    {
        return Some(proposal(field, unit, Certainty::Sure));
    }
    let named = fields.iter().find(|it| is_named_duration(it));
    let (field, certainty) = match named {
        Some(field) if read.has_lone_number => (*field, Certainty::Possible),
        Some(field) => (*field, Certainty::Likely),
        None => whole_duration(&fields, all, read)?,
    };
    Some(proposal(field, likely_unit(field)?, certainty))
}

/// Looks among several whole numbers for one such as Apache's `%D`.
fn whole_duration<'a>(
    fields: &[&'a SampleField],
    all: &[SampleField],
    read: &ReadValues,
) -> Option<(&'a SampleField, Certainty)> {
    let is_near = |a: &[u8], b: &[u8]| {
        let sizes = values::integer(a).zip(values::integer(b));
        sizes.is_some_and(|(sent, body)| (body..body + MAX_OVERHEAD).contains(&sent))
    };
    // `%I %O` are the bytes received and sent.
    let is_traffic = |pair: &&[SampleField]| {
        pair[0].mostly(Look::Integer) && pair[1].agrees(0.7, &read.sizes, is_near)
    };
    let traffic = all.windows(2).find(is_traffic).unwrap_or_default();
    let is_spare = |field: &&&SampleField| {
        !field.is_keyed
            && traffic.iter().all(|it| it.key != field.key)
            && is_measure(field)
            && varies_like_duration(field)
            && has_large_numbers(field)
            && !field.agrees(0.9, &read.sizes, |a, b| a == b)
    };
    match Vec::from_iter(fields.iter().filter(is_spare))[..] {
        [only] if !traffic.is_empty() => Some((only, Certainty::Likely)),
        ref spare => Some((spare.last()?, Certainty::Possible)),
    }
}

/// Another field may stand between the referrer and the user agent.
fn agent<'a>(fields: &[&'a SampleField], read: &ReadValues) -> Option<Proposal<'a>> {
    // Without quotes, it would be only the first word.
    let is_whole_browser = |value: &[u8]| is_browser(value) && value.contains(&b' ');
    let field = (fields.iter()).find(|it| it.has_share(0.2, is_whole_browser))?;
    (read.agents.presence() == 0.0).then(|| Proposal::new(field, FieldRole::Agent, true))
}

/// A referrer without quotes is never sure. An `Origin` header looks the same, but has no path.
fn referrer<'a>(fields: &[&'a SampleField], read: &ReadValues) -> Option<Proposal<'a>> {
    let is_referrer = |field: &&&SampleField| {
        field.hint(FieldRole::Referrer) != Hint::Against
            && field.share(|look| look == Look::Link) >= 0.6
            && !links_to_site(field, Some(&read.urls))
    };
    let field = fields.iter().find(is_referrer)?;
    let has_paths = field.present().any(|link| link.find_iter("/").count() > 2);
    // A `Location` header has paths too, but only redirects have one.
    let is_redirect = |_: &[u8], status: &[u8]| status.starts_with(b"30");
    let is_likely =
        has_paths && !field.is_always_present() && !field.agrees(0.9, &read.statuses, is_redirect);
    (read.referrers.presence() == 0.0).then(|| Proposal {
        field,
        binding: RoleBinding::new(FieldRole::Referrer),
        certainty: match is_likely {
            true => Certainty::Likely,
            false => Certainty::Possible,
        },
    })
}

/// A query is never sure, since `$args` and `%q` hold what a rewrite made of it.
fn query<'a>(fields: &[&'a SampleField], read: &ReadValues) -> Option<Proposal<'a>> {
    if read.urls.present().any(|url| url.contains(&b'?')) {
        return None;
    }
    let is_query = |field: &&&SampleField| {
        // Cookies look much the same, but have no such marks.
        let is_marked = |value: &&[u8]| value.starts_with(b"?") || value.contains_str("&");
        field.hint(FieldRole::Query) != Hint::Against
            && field.share(|look| look == Look::Query) >= 0.5
            && field.present().filter(is_marked).count() >= MIN_QUERIES
    };
    let field = fields.iter().find(is_query)?;
    Some(Proposal::new(field, FieldRole::Query, false))
}
