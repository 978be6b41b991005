//! Whether the values of one request look like their roles.

use bstr::ByteSlice;

use super::look::{Look, is_usual_status};
use crate::model::url::split_target;
use crate::model::{Field, Request};
use crate::parse::values;

/// Which values are there and look right.
pub(super) struct RightValues {
    pub status: bool,
    pub target: bool,
    pub client: bool,
    pub chain: bool,
    pub agent: bool,
    pub host: bool,
    pub referrer: bool,
    pub duration: bool,
}

impl RightValues {
    pub fn of(request: &Request<'_>) -> Self {
        let (url_host, path) = split_target(&request.target);
        let (peer, chain) = (Look::of(&request.peer), Look::of(&request.forwarded));
        Self {
            status: request.status.code() > 0 && is_usual_status(request.status.0),
            target: path.starts_with(b"/"),
            client: peer.is_address()
                || peer == Look::Host
                || peer == Look::Absent && chain.is_address(),
            chain: chain.is_address() && peer.is_address(),
            agent: Look::of(&request.agent) == Look::Agent,
            host: Look::of(&request.host) == Look::Host
                || request.host.is_empty() && !url_host.is_empty(),
            referrer: Look::of(&request.referrer) == Look::Link,
            duration: request.duration.is_some(),
        }
    }
}

/// Counts the signs that a line was cut in the wrong places. A value that requests often do without
/// counts only if it is there, so that a piece of a URL is no better than an absent host.
pub(in crate::parse) fn count_faults(request: &Request<'_>) -> usize {
    let right = RightValues::of(request);
    let is_among = |value, looks: &[Look]| looks.contains(&Look::of(value));
    // Servers escape a tab that a client sends.
    let has_tab = |text: &Field<'_>| text.contains(&b'\t');
    let faults = [
        !right.status,
        !right.target || request.target.contains(&b' '),
        !right.client,
        !right.agent,
        ends_in_numeric_field(&request.agent),
        !is_among(&request.host, &[Look::Absent, Look::Host, Look::Address]),
        !is_among(&request.referrer, &[Look::Absent, Look::Link]),
        has_misplaced_value(request),
        [&request.target, &request.referrer, &request.agent]
            .into_iter()
            .any(has_tab),
    ];
    faults.into_iter().map(usize::from).sum()
}

fn ends_in_numeric_field(agent: &[u8]) -> bool {
    let last = agent.rfind_byteset(b"|;").map(|mark| &agent[mark + 1..]);
    last.is_some_and(|it| it == b"-" || Look::of(it).is_number())
}

/// Whether a value looks like another role's: a number as the host, a user agent as the referrer.
pub(in crate::parse) fn has_misplaced_value(request: &Request<'_>) -> bool {
    let host = match request.host.rsplit_once_str(":") {
        Some((name, port)) if values::integer(port).is_some() && !name.contains(&b':') => name,
        _ => &request.host,
    };
    let is_odd_host = match Look::of(host) {
        Look::Absent | Look::Host | Look::Address => false,
        // A machine's name, unless it is something else that is often logged first.
        Look::Other => {
            // A country, or a cache's HIT or MISS.
            let is_code = host.iter().all(u8::is_ascii_uppercase);
            host.find_byteset(b" /:=").is_some()
                || is_code
                || host.starts_with(b"TLSv")
                || is_request_id(host)
        }
        _ => true,
    };
    let [referrer, agent] = [&request.referrer, &request.agent].map(|it| Look::of(it));
    let is_odd_referrer = referrer == Look::Agent || referrer.is_number() || referrer.is_address();
    // A referrer takes in any field before the user agent, or that itself if the line has further fields.
    let runs_past_referrer = ["\" ", "Mozilla/5.0 "]
        .iter()
        .any(|it| request.referrer.contains_str(it));
    is_odd_host
        || runs_past_referrer
        || is_odd_referrer
        || agent.is_address()
        || agent.is_number()
        || runs_past_request_line(&request.target)
}

/// nginx's ids and UUIDs are hexadecimal, and Apache's and Cloudflare's have capitals.
fn is_request_id(word: &[u8]) -> bool {
    let is_hexadecimal = word.iter().all(|it| it.is_ascii_hexdigit() || *it == b'-');
    let has_capitals = word.iter().any(u8::is_ascii_uppercase);
    word.len() >= 16 && !word.contains(&b'.') && (is_hexadecimal || has_capitals)
}

/// A request line is taken to end before the status, and so takes in any quoted field between them.
fn runs_past_request_line(target: &[u8]) -> bool {
    target.split_once_str(" HTTP/").is_some_and(|(_, rest)| {
        let mut after_version = rest
            .iter()
            .skip_while(|it| matches!(it, b'0'..=b'9' | b'.'));
        after_version.next() == Some(&b'"')
    })
}
