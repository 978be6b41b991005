//! What a single value looks like.

use std::net::IpAddr;

use bstr::ByteSlice;

use crate::model::{is_local, parse_address_and_port};
use crate::parse::labelled::label;
use crate::parse::messages::is_error_log_line;
use crate::parse::values::{self, DurationUnit, is_address, is_host_name, is_link};
use crate::parse::{datetime, restore};
use crate::util::find::{self, before, split_once};

const METHODS: [&str; 12] = [
    "GET", "POST", "HEAD", "PUT", "DELETE", "OPTIONS", "PATCH", "CONNECT", "TRACE", "PROPFIND",
    "PURGE", "PRI",
];

/// The ways besides a dash in which logs say that there is no value.
const ABSENT: [&str; 10] = [
    "^",
    "_",
    "-1",
    "null",
    "(null)",
    "nil",
    "<nil>",
    "none",
    "n/a",
    "undefined",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Look {
    Absent,
    /// A date with its time of day. A count of seconds is an integer or a decimal.
    Time,
    Date,
    Clock,
    Address,
    /// Several addresses.
    Chain,
    /// `GET /a`, with or without a protocol.
    Request,
    Method,
    Path,
    /// A URL with its host.
    Link,
    Host,
    Agent,
    Integer,
    Decimal,
    /// A number with a unit of time.
    Duration,
    Query,
    Other,
}

impl Look {
    #[inline(always)]
    pub fn of(value: &[u8]) -> Self {
        match value {
            [] => Self::Absent,
            _ if values::is_plain_ipv4(value) => Self::Address,
            _ => Self::of_any(value),
        }
    }

    fn of_any(mut value: &[u8]) -> Self {
        while let [b'"' | b' ', rest @ ..] | [rest @ .., b'"' | b' '] = value {
            value = rest;
        }
        let value = values::without_apostrophes(value);
        let is_among = |words: &[&str]| {
            words
                .iter()
                .any(|it| value.eq_ignore_ascii_case(it.as_bytes()))
        };
        let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
        match value {
            _ if is_digits(value) => Self::Integer,
            _ if values::present(value).is_empty() || is_among(&ABSENT) => Self::Absent,
            [b'/', ..] => Self::Path,
            [b'0'..=b'9', ..]
                if split_once(b'.', value).is_some_and(|(a, b)| is_digits(a) && is_digits(b)) =>
            {
                Self::Decimal
            }
            [b'0'..=b'9', .., b's' | b')']
                if values::duration(value, DurationUnit::Seconds).is_some() =>
            {
                Self::Duration
            }
            [b'2', b'0', _, _, b'-', _, _, b'-', _, _, b'T' | b' ', ..] if is_whole_time(value) => {
                Self::Time
            }
            _ if is_address(value) => Self::Address,
            // Most headers are one of the next three, so those are tried early.
            _ if is_link(value) => Self::Link,
            _ if is_agent(value) && !is_bare_link(value) => Self::Agent,
            _ if is_site_name(value) => Self::Host,
            _ if is_chain(value) => Self::Chain,
            _ if is_method(value) => Self::Method,
            _ if is_request(value) => Self::Request,
            _ if is_bare_link(value) => Self::Link,
            _ if is_query(value) => Self::Query,
            // Anything shorter is more likely a version.
            _ => match (value.len() >= 8 || value.len() == 7 && value[1] == b':')
                .then(|| datetime::whole(value))
                .flatten()
            {
                Some(time) if time.date.is_none() => Self::Clock,
                Some(time) if time.time.is_none() => Self::Date,
                Some(_) => Self::Time,
                None => Self::Other,
            },
        }
    }

    pub fn is_target(self) -> bool {
        matches!(self, Self::Request | Self::Path | Self::Link)
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::Address | Self::Chain)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal)
    }
}

fn is_whole_time(value: &[u8]) -> bool {
    datetime::whole(value).is_some_and(|it| it.date.is_some() && it.time.is_some())
}

pub(in crate::parse) fn is_method(word: &[u8]) -> bool {
    METHODS.iter().any(|method| method.as_bytes() == word)
}

fn is_request(text: &[u8]) -> bool {
    split_once(b' ', text).is_some_and(|(method, target)| {
        // `GET text/html HTTP/2.0` and `GET example.com HTTP/2.0` are three fields each.
        let has_host = || split_once(b'/', target).is_some_and(|(host, _)| is_site_name(host));
        let is_url = || matches!(target, [b'/' | b'*', ..]) || is_link(target) || has_host();
        is_method(method) && is_url() || method == b"CONNECT" && target.contains_str(" HTTP/")
    })
}

/// Whether text is a link without its scheme, as `example.com/2` is.
fn is_bare_link(text: &[u8]) -> bool {
    find::byte(b' ', text).is_none() && is_site_name(before(b'/', text))
}

fn is_chain(text: &[u8]) -> bool {
    let items = || text.split(|byte| matches!(byte, b',' | b' '));
    let is_hop = |item: &[u8]| is_address(item) || matches!(item, b"" | b"unknown" | b"-");
    items().all(is_hop) && items().any(is_address)
}

pub(in crate::parse) fn is_site_name(text: &[u8]) -> bool {
    is_host_name(text)
        && !text.ends_with(b":")
        && !values::last_label(text).iter().any(u8::is_ascii_uppercase)
        && !values::is_file_name(text)
}

/// Whether a word is a product with its version, as `Mozilla/5.0` is and `HTTP/1.1` is not.
pub(in crate::parse) fn is_product(word: &[u8]) -> bool {
    let escaped = || find::byte(b'%', word).and_then(|_| word.split_once_str("%2F"));
    let parts = split_once(b'/', word).or_else(escaped);
    parts.is_some_and(|(name, version)| {
        let is_name_byte = |b: &u8| b.is_ascii_alphanumeric() || b"-_.!".contains(b);
        name.first().is_some_and(u8::is_ascii_alphabetic)
            && name.iter().all(is_name_byte)
            && name.iter().any(u8::is_ascii_lowercase)
            && !name.eq_ignore_ascii_case(b"http")
            && matches!(version, [b'0'..=b'9', ..] | [b'v', b'0'..=b'9', ..])
    })
}

fn is_agent(text: &[u8]) -> bool {
    is_product(before(b' ', text))
}

#[inline]
pub(in crate::parse) fn is_browser(agent: &[u8]) -> bool {
    agent.starts_with(b"Mozilla/")
}

/// Whether a word is of the kind that user agents end in.
pub(super) fn may_end_agent(word: &[u8]) -> bool {
    is_product(word) || word.ends_with(b")")
}

/// Whether a word that could be either is rather the last of a user agent than a referrer.
pub(in crate::parse) fn is_agents_word(word: &[u8]) -> bool {
    if values::is_link(word) {
        return word.ends_with(b")") && !word.contains(&b'(');
    }
    let is_plain = |it: &u8| it.is_ascii_alphanumeric() || b"-_./+=@;:,()[]".contains(it);
    (word.iter().all(is_plain) || word.ends_with(b")"))
        && !matches!(Look::of(word), Look::Absent | Look::Address | Look::Path)
        && !values::is_host_name(before(b'/', word))
}

/// The slash after the name may be escaped.
pub(super) fn mentions_browser(line: &[u8]) -> bool {
    find::after_each("Mozilla", line).next().is_some()
}

/// Whether text leaves a round bracket open, as the start of a user agent's comment does.
pub(in crate::parse) fn ends_in_brackets(text: &[u8]) -> bool {
    find::last_of([b'(', b')', b']'], text).is_some_and(|at| text[at] == b'(')
}

fn is_query(text: &[u8]) -> bool {
    let is_cookie = || text.contains(&b' ') || text.contains_str(";%20") || text.contains_str(";+");
    // An id in Base64 ends in `=`.
    let after_key = label(text).map_or_else(|_| datetime::after_digits(text), |it| it.0);
    let has_value = after_key != text && matches!(after_key, [b'=', next, ..] if *next != b'=');
    let has_pairs = || text.contains(&b'&') && text.contains(&b'=');
    (text.starts_with(b"?") || has_value || has_pairs()) && !is_cookie()
}

/// Whether a word has the form of a status.
#[inline(always)]
pub(in crate::parse) fn is_status_code(word: &[u8]) -> bool {
    matches!(word, [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'])
}

/// Whether servers give this status. Zero stands for none.
pub(super) fn is_usual_status(code: u16) -> bool {
    matches!(code, 0 | 100..=103 | 200..=208 | 300..=308 | 400..=431 | 444 | 451 | 460 | 494..=511 | 520..=530)
}

pub(super) fn usual_status(value: &[u8]) -> Option<u16> {
    let status = restore::status(value).map(|status| status.0);
    status.filter(|code| is_usual_status(*code))
}

/// Whether a number is a time of this century: a count since 1970, or `20260302100000`.
pub(super) fn is_numeric_time(value: &[u8]) -> bool {
    let digits = value.iter().take_while(|b| b.is_ascii_digit()).count();
    digits >= 10
        && matches!(value, [b'1', ..] | [b'2', b'0', ..])
        && datetime::whole(value).is_some()
}

/// Returns the last address of a chain, and its port.
pub(super) fn last_address(value: &[u8]) -> Option<(IpAddr, Option<u64>)> {
    let is_alone = values::is_plain_ipv4(value);
    let hop = if is_alone {
        value
    } else {
        values::last_hop(value)
    };
    let (address, port) = parse_address_and_port(hop)?;
    Some((address, values::integer(port)))
}

/// An IPv4 /16 or an IPv6 /32 on the internet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PublicNetwork(u128);

impl PublicNetwork {
    /// Returns that of an address, or of a chain's last one.
    pub fn of(value: &[u8]) -> Option<Self> {
        match last_address(value)?.0 {
            address if is_local(address) => None,
            IpAddr::V4(it) => Some(Self(u128::from(it.to_bits() >> 16))),
            IpAddr::V6(it) => Some(Self(it.to_bits() >> 96 << 96)),
        }
    }
}

/// Other languages print their dictionaries in braces too.
pub(super) fn looks_like_json(line: &[u8]) -> bool {
    matches!(line, [b'{', b'"' | b' ', ..])
}

/// Whether a line has something that only a request would: a method and a path, a protocol or
/// a browser's name.
pub(in crate::parse) fn mentions_request(line: &[u8]) -> bool {
    let starts_request = |method: &&str| {
        find::after_each(method, line).any(|after| {
            !after.first().is_some_and(u8::is_ascii_alphabetic) && line.contains(&b'/')
        })
    };
    find::after_each("HTTP/", line).any(|after| matches!(after, [b'1' | b'2', ..]))
        || mentions_browser(line)
        || METHODS[..3].iter().any(starts_request)
}

/// Whether a line has what any request needs, and is no error message.
pub(super) fn may_hold_request(line: &[u8]) -> bool {
    // An error log keeps these signs inside any envelope.
    let has = |sign| find::after_each(sign, line).next().is_some();
    let is_nginx_error = has("*") && line.contains_str(": *") && has(", request: ");
    let is_error = is_error_log_line(line) || is_nginx_error || has("] [pid ");
    // journald may list a line's bytes as numbers, and 47 is a slash.
    let has_slash = line.contains(&b'/') || line.starts_with(b"{") && line.contains_str("47,");
    has_slash && line.iter().any(u8::is_ascii_digit) && !is_error
}

/// Whether a value has a status or a user agent, and a method or an address, among its words.
pub(in crate::parse) fn holds_whole_request(value: &[u8]) -> bool {
    let words = || value.split(|byte| !byte.is_ascii_alphanumeric() && !b".%/_-".contains(byte));
    let is_answer = |word: &[u8]| {
        word.len() == 3 && usual_status(word).is_some() || word.starts_with(b"Mozilla")
    };
    let is_request = |word: &[u8]| is_method(word) || Look::of(word) == Look::Address;
    // A user agent's version may look like an address.
    let is_agent = || Look::of(value) == Look::Agent && !words().any(is_method);
    value.len() >= 24
        && value.contains(&b'/')
        && words().any(is_answer)
        && words().any(is_request)
        && !is_agent()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_their_look_alikes() {
        for (value, look) in [
            ("[02/Mar/2026:10:00:00 +0000]", Look::Time),
            ("1.2.10", Look::Other),
            ("192.0.2.1, unknown", Look::Chain),
            ("GET /a", Look::Request),
            ("GET example.com/a HTTP/1.1", Look::Request),
            ("CONNECT example.com:443 HTTP/1.1", Look::Request),
            ("GET example.com HTTP/2.0", Look::Other),
            ("GET text/html HTTP/2.0", Look::Other),
            ("GET", Look::Method),
            ("example.com/a", Look::Link),
            ("example.com:443", Look::Host),
            ("index.php", Look::Other),
            ("org.example.Handler", Look::Other),
            ("\"curl/8.5\"", Look::Agent),
            ("Mozilla%2F5.0+(X11)", Look::Agent),
            ("HTTP/1.1", Look::Other),
            ("TCP_MISS/200", Look::Other),
            ("text/html", Look::Other),
            ("12.5ms", Look::Duration),
            ("page=2&sort=a", Look::Query),
            ("+Sale=&page=2", Look::Query),
            ("973484=1", Look::Query),
            ("id=7; theme=dark", Look::Other),
            ("q1Zx==", Look::Other),
        ] {
            assert_eq!(Look::of(value.as_bytes()), look, "{value}");
        }
    }
}
