//! How well a layout reads a sample, by which two layouts are compared.

use std::net::IpAddr;
use std::sync::LazyLock;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::look::{Look, last_address};
use super::right_values::RightValues;
use crate::model::time::Timestamp;
use crate::model::{Field, Request, is_local};
use crate::parse::formats::{FormatSyntax, LogFormat};
use crate::parse::template_parser::{Matching, TemplateParser};
use crate::parse::{LogLayout, NoRequest, wrapper};

/// Each count is of the requests in which a value is there and looks right.
#[derive(Clone, Default)]
pub(super) struct Reading<'f> {
    /// The line number and time of each request.
    pub requests: Vec<(u64, Timestamp)>,
    /// Which of each request's values look right.
    right_values: Vec<RightValues>,
    pub rejected: Vec<u64>,
    /// The known format that read the most.
    pub format: Option<&'f LogFormat>,
    pub statuses: usize,
    pub targets: usize,
    pub clients: usize,
    /// How many different peers and chains there are.
    pub distinct_clients: usize,
    /// How many different addresses [`public_client`] gives.
    pub public_clients: usize,
    pub agents: usize,
    pub sizes: Vec<u64>,
    pub hosts: usize,
    pub durations: usize,
    /// Response times that are only a guess at the number that ends a combined line.
    pub lone_numbers: usize,
    pub chains: usize,
    pub referrers: usize,
    /// How many have a value that looks like another role's.
    pub misplaced: usize,
}

impl<'f> Reading<'f> {
    pub fn of(layout: &LogLayout<'f>, lines: &[(u64, &[u8])]) -> Self {
        let (mut reading, mut parser) = (Self::default(), layout.parser());
        let mut formats = vec![0; layout.formats.all.len()];
        let (mut peers, mut chains) = (HashSet::default(), HashSet::default());
        let mut public_clients = HashSet::default();
        for &(number, line) in lines {
            let request = match parser.parse(number, line) {
                Ok(request) => request,
                Err(NoRequest::Rejected(_)) => {
                    reading.rejected.push(number);
                    continue;
                }
                Err(NoRequest::Skipped) => continue,
            };
            if let Some(index) = parser
                .found
                .and_then(|found| layout.formats.position(found))
            {
                formats[index] += 1;
            }
            let right = RightValues::of(&request);
            let add = |count: &mut usize, is_right: bool| *count += usize::from(is_right);
            add(&mut reading.statuses, right.status);
            add(&mut reading.targets, right.target);
            add(&mut reading.clients, right.client);
            add(&mut reading.agents, right.agent);
            add(&mut reading.hosts, right.host);
            let is_lone = (parser.extras.as_ref()).is_some_and(|it| it.ends_in_lone_number);
            add(&mut reading.durations, right.duration && !is_lone);
            add(&mut reading.lone_numbers, is_lone);
            add(&mut reading.chains, right.chain);
            peers.insert(request.peer.to_vec());
            chains.insert(request.forwarded.to_vec());
            public_clients.extend(public_client(&request));
            add(&mut reading.referrers, right.referrer);
            add(
                &mut reading.misplaced,
                parser.shows_misplaced_value(&request),
            );
            reading.sizes.push(request.bytes);
            reading.requests.push((number, request.time));
            reading.right_values.push(right);
        }
        reading.distinct_clients = peers.len().max(chains.len());
        reading.public_clients = public_clients.len();
        // The same address on every line is the server's own.
        if chains.len() == 1 && reading.count() > 1 {
            reading.chains = 0;
        }
        let counted = layout
            .formats
            .all
            .iter()
            .zip(formats)
            .rev()
            .filter(|(_, count)| *count > 0);
        reading.format = counted
            .max_by_key(|(_, count)| *count)
            .map(|(format, _)| format);
        reading
    }

    pub fn count(&self) -> usize {
        self.requests.len()
    }

    /// Returns the place among the requests of the line `number`, if it was read.
    fn position(&self, number: u64) -> Option<usize> {
        self.requests.binary_search_by_key(&number, |it| it.0).ok()
    }

    pub fn is_combined(&self) -> bool {
        self.format
            .is_some_and(|format| matches!(format.syntax, FormatSyntax::Combined))
    }

    pub fn has_clients(&self) -> bool {
        2 * self.clients > self.count()
    }

    /// Counts the values without which a report is wrong.
    pub fn essentials(&self) -> usize {
        self.count() + self.statuses + self.targets + self.clients + self.agents
    }

    pub fn extras(&self) -> [usize; 5] {
        let sizes = self.sizes.iter().filter(|size| **size > 0).count();
        [
            sizes,
            self.hosts,
            self.durations,
            self.chains,
            self.referrers,
        ]
    }

    /// Whether it has essentials that `other` lacks: over 5% more, so not just for a stray line.
    pub fn is_fuller_than(&self, other: &Self) -> bool {
        100 * self.essentials() > 105 * other.essentials()
    }

    /// Whether it has at least 98% as many essentials.
    pub fn is_as_full_as(&self, other: &Self) -> bool {
        self.count() > 0 && 100 * self.essentials() >= 98 * other.essentials()
    }

    /// Whether most of `other`'s requests have a misplaced value that is in its place here.
    pub fn fixes_misplaced_values_of(&self, other: &Self) -> bool {
        other.misplaced > self.misplaced + other.count() / 2
    }

    /// Whether most of one of `other`'s extras are missing here.
    pub fn loses_extras_of(&self, other: &Self) -> bool {
        self.extras()
            .into_iter()
            .zip(other.extras())
            .any(|(own, others)| 2 * own < others)
    }

    /// Whether it has a kind of extra of which `other` has none.
    pub fn gains_extra_over(&self, other: &Self) -> bool {
        let mut extras = self.extras().into_iter().zip(other.extras());
        extras.any(|(own, others)| own > 0 && others == 0)
    }

    /// Counts the requests of `other` that this rejects, or in which it loses a value that looked right.
    pub fn count_losses(&self, other: &Self) -> usize {
        let is_kept = |(number, _): &(u64, _), right: &RightValues| {
            (self.position(*number)).is_some_and(|at| self.right_values[at].include(right))
        };
        let requests = other.requests.iter().zip(&other.right_values);
        requests.filter(|(it, right)| !is_kept(it, right)).count()
    }

    /// Whether it has read something, and the statuses, URLs and headers are in their places.
    pub fn looks_right(&self) -> bool {
        let is_mostly = |count: usize| 2 * count > self.count();
        is_mostly(self.statuses) && is_mostly(self.targets) && 10 * self.misplaced <= self.count()
    }

    /// Returns the times that this and `other` give to each line that both have read.
    pub fn common_times<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = [Timestamp; 2]> {
        self.requests
            .iter()
            .filter_map(|(number, time)| Some([*time, other.requests[other.position(*number)?].1]))
    }
}

/// Returns the peer, or else the chain's last hop, if it is a public address.
fn public_client(request: &Request<'_>) -> Option<IpAddr> {
    let hops = [&request.peer, &request.forwarded].map(|it| last_address(it));
    hops.into_iter()
        .flatten()
        .map(|(address, _)| address)
        .find(|it| !is_local(*it))
}

/// Whether a line has the combined or common format's own fields and no others between them. The
/// parser of those formats passes over extra fields, and may take one for its neighbour.
pub(super) fn is_standard_combined(line: &[u8]) -> bool {
    static FROM_TIME: LazyLock<[TemplateParser; 2]> = LazyLock::new(|| {
        let common = r#"[{time}] "{request}" {status} {bytes}"#;
        [common.into(), format!(r#"{common} "{{}}" "{{}}"..."#)].map(|pattern: String| {
            TemplateParser::new(&pattern.parse().unwrap_or_default(), &[], Matching::Literal)
        })
    });
    let is_standard = line.find(" [").is_some_and(|at| {
        let is_client = |word: &[u8]| match Look::of(word) {
            Look::Address | Look::Absent => true,
            // The parser takes a quoted word for a forwarding chain.
            Look::Host => !word.starts_with(b"\""),
            _ => false,
        };
        let has_usual_start = match Vec::from_iter(line[..at].fields())[..] {
            [client, b"-", _] => is_client(client),
            // An address without a port is no virtual host, so one of the others is an added field.
            [first, _, b"-", _] if matches!(last_address(first), Some((_, None))) => false,
            [host, client, b"-", _] => is_client(host) && is_client(client),
            _ => false,
        };
        // Two numbers at the line's end would do as a status and a size, after a request that runs up to them.
        let has_own_request = |values: Vec<Field<'_>>| !values[1].contains_str("\" ");
        let mut splits = FROM_TIME.iter().filter_map(|it| it.split(&line[at + 1..]));
        has_usual_start && splits.any(has_own_request)
    });
    is_standard
        || wrapper::unwrap_line(line).is_some_and(|layer| {
            layer.inner.len() + 8 < line.len()
                && line.len() < 4096
                && is_standard_combined(layer.inner.trim_ascii())
        })
}
