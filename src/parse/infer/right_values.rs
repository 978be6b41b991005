//! Whether the values of one request look like their roles.

use bstr::ByteSlice;

use super::look::{Look, is_browser, is_product, is_usual_status};
use crate::model::url::split_target;
use crate::model::{Field, Request};
use crate::parse::template::FIELD_MARKS;
use crate::parse::template_parser::field_words;
use crate::parse::values;
use crate::util::find;

/// Which values are there and look right.
#[derive(Clone)]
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

/// The looks that several tests need, so that each is taken once.
#[derive(Clone, Copy)]
struct HeaderLooks {
    host: Look,
    referrer: Look,
    agent: Look,
}

impl HeaderLooks {
    fn of(request: &Request<'_>) -> Self {
        Self {
            host: Look::of(&request.host),
            referrer: Look::of(&request.referrer),
            agent: Look::of(&request.agent),
        }
    }
}

impl RightValues {
    pub fn of(request: &Request<'_>) -> Self {
        Self::with(request, HeaderLooks::of(request))
    }

    /// Whether all that are right in `other` are here too. A chain may have become the client.
    pub fn include(&self, other: &Self) -> bool {
        let all = |it: &Self| {
            [
                it.status,
                it.target,
                it.client,
                it.agent,
                it.host,
                it.referrer,
                it.duration,
            ]
        };
        (all(self).into_iter().zip(all(other))).all(|(own, others)| own || !others)
    }

    fn with(request: &Request<'_>, looks: HeaderLooks) -> Self {
        let (url_host, path) = split_target(&request.target);
        let (peer, chain) = (Look::of(&request.peer), Look::of(&request.forwarded));
        Self {
            status: request.status.code() > 0 && is_usual_status(request.status.0),
            target: path.starts_with(b"/"),
            client: peer.is_address()
                || peer == Look::Host
                || peer == Look::Absent && chain.is_address(),
            chain: chain.is_address() && peer.is_address(),
            agent: looks.agent == Look::Agent,
            host: looks.host == Look::Host || request.host.is_empty() && !url_host.is_empty(),
            referrer: looks.referrer == Look::Link,
            duration: request.duration.is_some(),
        }
    }
}

/// Counts the signs that a line was cut in the wrong places. A value that requests often do without
/// counts only if it is there, so that a piece of a URL is no better than an absent host.
pub(in crate::parse) fn count_faults(request: &Request<'_>) -> usize {
    let looks = HeaderLooks::of(request);
    let right = RightValues::with(request, looks);
    // Servers escape a tab that a client sends.
    let has_tab = |text: &Field<'_>| find::byte(b'\t', text).is_some();
    let faults = [
        !right.status,
        !right.target || find::byte(b' ', &request.target).is_some(),
        !right.client,
        !right.agent || starts_in_earlier_field(&request.agent),
        holds_numeric_field(&request.agent),
        !matches!(looks.host, Look::Absent | Look::Host | Look::Address),
        !matches!(looks.referrer, Look::Absent | Look::Link),
        is_any_misplaced(request, looks),
        [&request.target, &request.referrer, &request.agent]
            .into_iter()
            .any(has_tab),
    ];
    faults.into_iter().map(usize::from).sum()
}

/// The end of a referrer may pass for a product, as `town/66725` does. An app's version has a dot.
fn starts_in_earlier_field(agent: &[u8]) -> bool {
    let start = find::before(b' ', agent).strip_suffix(b"Mozilla/5.0");
    matches!(start, Some([piece @ .., b'|' | b';' | b',']) if !ends_in_version(piece))
}

pub(in crate::parse) fn ends_in_version(product: &[u8]) -> bool {
    let mut bytes = product.iter();
    let start = bytes.rposition(|it| !matches!(it, b'0'..=b'9' | b'.'));
    start.is_some_and(|at| product[at] == b'/' && product[at..].contains(&b'.'))
}

/// Whether a user agent has taken a number or a dash from the fields after it.
fn holds_numeric_field(agent: &[u8]) -> bool {
    let mut unread = &agent[memchr::memrchr2(b')', b']', agent).unwrap_or(0)..];
    let mut is_last = true;
    while let Some(mark) = memchr::memrchr3(b'|', b';', b',', unread) {
        let piece = &unread[mark + 1..];
        let is_field = match Look::of(piece) {
            Look::Decimal => true,
            // As in `iPhone14,2`.
            _ if unread[mark] == b',' => false,
            look => look == Look::Integer || is_last && piece == b"-",
        };
        if is_field {
            return true;
        }
        (unread, is_last) = (&unread[..mark], false);
    }
    false
}

/// Whether a value looks like another role's: a number as the host, a user agent as the referrer.
pub(in crate::parse) fn has_misplaced_value(request: &Request<'_>) -> bool {
    is_any_misplaced(request, HeaderLooks::of(request))
}

/// Whether a user agent starts or ends with what is likelier to be a field beside it. Only a dash
/// and a browser's have a shape that is sure enough to tell.
pub(in crate::parse) fn has_taken_neighbour(agent: &[u8]) -> bool {
    let mut words = field_words(agent);
    let (Some(first), Some(last)) = (words.next(), words.clone().next_back()) else {
        return false;
    };
    let look = Look::of(last);
    let is_value = look.is_number() || look.is_address() || is_code(last);
    [first, last].contains(&&b"-"[..])
        || is_browser(first) && is_value
        || !is_product(first) && words.any(is_browser)
}

/// Whether the request has no host name, but its user agent or referrer ends in one after a mark.
pub(in crate::parse) fn has_taken_host(request: &Request<'_>) -> bool {
    let ends_in_host = |header: &[u8]| {
        let mark = header.iter().rposition(|it| FIELD_MARKS.contains(it));
        mark.is_some_and(|at| Look::of(&header[at + 1..]) == Look::Host)
    };
    (ends_in_host(&request.agent) || ends_in_host(&request.referrer))
        && Look::of(&request.host) != Look::Host
}

/// A country, a cache's HIT or MISS, or a version of TLS.
#[inline]
pub(in crate::parse) fn is_code(word: &[u8]) -> bool {
    !word.is_empty() && word.iter().all(u8::is_ascii_uppercase) || word.starts_with(b"TLSv")
}

fn is_any_misplaced(request: &Request<'_>, looks: HeaderLooks) -> bool {
    let (host, look) = match find::split_once(b':', &request.host) {
        Some((name, port)) if values::integer(port).is_some() => (name, Look::of(name)),
        _ => (&*request.host, looks.host),
    };
    let is_odd_host = match look {
        Look::Absent | Look::Host | Look::Address => false,
        // A machine's name, unless it is something else that is often logged first.
        Look::Other => host.find_byteset(b" /:=").is_some() || is_code(host) || is_request_id(host),
        _ => true,
    };
    let (referrer, agent) = (looks.referrer, looks.agent);
    let is_odd_referrer = referrer == Look::Agent || referrer.is_number() || referrer.is_address();
    // A referrer takes in any field before the user agent, or that itself if the line has further fields.
    let runs_past_referrer = find::byte(b' ', &request.referrer).is_some()
        && (["\" ", "Mozilla/5.0 "].iter()).any(|it| request.referrer.contains_str(it));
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
    let parts = find::byte(b' ', target).and_then(|_| target.split_once_str(" HTTP/"));
    parts.is_some_and(|(_, rest)| {
        let mut after_version = rest
            .iter()
            .skip_while(|it| matches!(it, b'0'..=b'9' | b'.'));
        after_version.next() == Some(&b'"')
    })
}
