//! The extra fields that sites add to the combined format. They have no fixed order, so each is
//! recognised by its name or by how its value looks.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_while1;
use nom::combinator::{iterator, opt, peek, recognize};
use nom::sequence::{preceded, terminated};

use crate::model::{Field, Micros, Request};
use crate::parse::grammar::{ParseResult, blanks, byte, quoted, quoted_until, till_byte, word};
use crate::parse::host_position::HostPosition;
use crate::parse::values::{self, DurationUnit, is_address, is_host_name};

/// Later fields are passed over, since each may search the rest of the line for its closing mark.
pub(super) const MAX_FIELDS: usize = 100;
/// The units that may stand after a response time as words of their own.
const UNITS: [&str; 5] = ["s", "ms", "us", "µs", "μs"];
const CHAIN_HEADERS: [&str; 4] = ["xff", "x_forwarded_for", "forwarded_for", "fwd"];
/// Headers with the client's address alone, which serve where there is no X-Forwarded-For.
const CLIENT_HEADERS: [&str; 5] = [
    "realip",
    "real_ip",
    "cf_connecting_ip",
    "true_client_ip",
    "x_real_ip",
];

/// One field: `value`, `"value"`, `[value]`, `name=value` or `name:"value"`.
pub(super) fn field(input: &[u8]) -> ParseResult<'_, (Option<&[u8]>, Field<'_>)> {
    let name = terminated(
        take_while1(|b: u8| b.is_ascii_alphabetic() || b == b'_' || b == b'-'),
        alt((byte(b'='), terminated(byte(b':'), peek(byte(b'"'))))),
    );
    let bracketed = recognize((byte(b'['), till_byte(b']'), byte(b']')));
    // Some formats leave out the space after a closing quote.
    let in_quotes = alt((quoted, quoted_until(|_| true)));
    let bare = alt((bracketed, word_or_list)).map(Field::from);
    let in_quotes = in_quotes.map(|text| without_header_name(text.value()));
    preceded(blanks, (opt(name), alt((in_quotes, bare)))).parse(input)
}

/// A word, `3.123 ms`, or all of `a, b, c`. A chain's first address may be forged.
fn word_or_list(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let (mut rest, mut last) = word(input)?;
    if let [b' ', b'm' | b'u' | b's' | 0x80.., ..] = rest
        && let Ok((after, unit)) = word(&rest[1..])
        && UNITS.iter().any(|it| it.as_bytes() == unit)
        && last.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
    {
        rest = after;
    }
    while last.ends_with(b",")
        && let Ok(next @ (_, [b'0'..=b'9' | b'a'..=b'z' | b'-' | b':', ..])) =
            preceded(blanks, word).parse(rest)
    {
        (rest, last) = next;
    }
    Ok((rest, &input[..input.len() - rest.len()]))
}

/// Turns `X-Real-IP: 192.0.2.1` into the address. A client can write such a name into any header that
/// is logged, so the value is then judged by its look, like one that has no name.
fn without_header_name(value: Field<'_>) -> Field<'_> {
    // A host that is an address keeps its name, or it would pass for a client.
    let is_known = |name: &[u8], value: &[u8]| {
        is_among(name, &CHAIN_HEADERS)
            || is_among(name, &CLIENT_HEADERS)
            || (is_among(name, &["host"]) && is_host_name(value))
    };
    match value {
        Field::Borrowed(text) => match split_at_byte(b':', text) {
            Some((name, [b' ', rest @ ..])) if is_known(name, rest) => values::present(rest).into(),
            _ => value,
        },
        Field::Owned(_) => value,
    }
}

/// Reads the extra fields of one line, which may stand both before and after its headers.
pub(super) struct ExtraFields<'h> {
    pub hosts: &'h mut HostPosition,
    /// How many have been read.
    pub count: usize,
}

impl ExtraFields<'_> {
    /// Fills in the forwarding chain, the host and the response time of `request` from those fields
    /// that look like them. `lone_number_unit` is the unit of a lone whole number, if that is a
    /// response time.
    pub fn read<'a>(
        &mut self,
        mut rest: &'a [u8],
        lone_number_unit: Option<DurationUnit>,
        request: &mut Request<'a>,
    ) {
        let (mut numbers, mut number, first) = (0, None, self.count);
        let mut client_header = None;
        while self.count < MAX_FIELDS
            && let Ok((after, (name, value))) = field(rest)
        {
            let (was_quoted, position) = (rest.trim_ascii_start().starts_with(b"\""), self.count);
            (rest, self.count) = (after, position + 1);
            if name.is_some_and(|name| is_among(name, &CLIENT_HEADERS)) {
                if !values::present(&value).is_empty() {
                    client_header.get_or_insert(value);
                }
            } else if let Some(name) = name {
                store_named(name, value, request);
            } else if value.is_empty() {
                continue;
            } else if values::integer(&value).is_some() {
                numbers += 1;
                number = lone_number_unit.and_then(|unit| values::duration(&value, unit));
            } else if let Some(time) = response_time(&value) {
                request.duration.get_or_insert(time);
            } else if request.host.is_empty()
                && self.hosts.is_address_of_host(position, &value)
                && !names_host(rest)
            {
                request.host = value;
            } else if is_chain(&value, position == first, was_quoted) {
                if request.forwarded.is_empty() {
                    request.forwarded = value;
                }
            } else if request.host.is_empty() && is_host_name(&value) {
                (request.host, self.hosts.found) = (value, Some(position));
            }
        }
        if let Some(client) = client_header.filter(|_| request.forwarded.is_empty()) {
            request.forwarded = client;
        }
        // Two whole numbers are more likely the bytes received and sent than a response time.
        if numbers == 1 && request.duration.is_none() {
            request.duration = number;
        }
    }
}

/// Upstreams that are joined by ` : ` move the host further on.
fn names_host(fields: &[u8]) -> bool {
    iterator(fields, field)
        .take(MAX_FIELDS)
        .any(|(name, value)| name.is_none() && is_host_name(&value))
}

/// A header's name may be spelt as in HTTP or as nginx's variable: `X-Real-IP`, `http_x_real_ip`.
fn is_among(name: &[u8], names: &[&str]) -> bool {
    let name = name.strip_prefix(b"http_").unwrap_or(name);
    let spelling = name.iter().map(|byte| match byte {
        b'-' => b'_',
        _ => byte.to_ascii_lowercase(),
    });
    (names.iter()).any(|known| known.len() == name.len() && known.bytes().eq(spelling.clone()))
}

/// Stores the value of `name=value` if the name is a known one.
fn store_named<'a>(name: &[u8], value: Field<'a>, request: &mut Request<'a>) {
    let is = |names: &[&str]| is_among(name, names);
    if is(&[
        "rt",
        "request_time",
        "req_time",
        "reqtime",
        "response_time",
        "duration",
    ]) {
        request.duration = response_time(&value).or(request.duration);
    } else if is(&CHAIN_HEADERS) {
        if !values::present(&value).is_empty() {
            request.forwarded = value;
        }
    } else if is(&["host", "vhost"]) || (is(&["sn", "server_name"]) && request.host.is_empty()) {
        request.host = value;
    }
}

/// Reads seconds with three or six decimals, as nginx writes them, or a number with its unit. With
/// fewer decimals it would be a compression ratio, and with more digits before the point a
/// timestamp.
pub(in crate::parse) fn response_time(value: &[u8]) -> Option<Micros> {
    if let [b'*', ..] | [_, b'/', ..] | [_, _, b'/', ..] = value {
        return seconds_and_micros(value);
    }
    let decimal = split_at_byte(b'.', value)
        .is_some_and(|(whole, fraction)| whole.len() <= 5 && matches!(fraction.len(), 3 | 6));
    (value.first()?.is_ascii_digit() && (decimal || value.ends_with(b"s")))
        .then(|| values::duration(value, DurationUnit::Seconds))?
}

/// Reads Apache's `%T/%D`, which may stand between stars. No answer is as quick as a small count.
fn seconds_and_micros(value: &[u8]) -> Option<Micros> {
    let (seconds, micros) = value.trim_with(|mark| mark == '*').split_once_str("/")?;
    let (seconds, micros) = (values::integer(seconds)?, values::integer(micros)?);
    let micros = u32::try_from(micros)
        .ok()
        .filter(|_| micros / 1_000_000 == seconds && micros >= 50)?;
    Some(Micros(micros))
}

/// Whether a value is a forwarding chain. The addresses of upstream servers look much the same, but
/// they have ports and do not come first.
fn is_chain(value: &[u8], comes_first: bool, was_quoted: bool) -> bool {
    if !comes_first && !was_quoted {
        return false;
    }
    let last = values::last_hop(value);
    let has_port = || {
        last.iter().filter(|&&b| b == b':').count() == 1 || last.windows(2).any(|it| it == b"]:")
    };
    is_address(last) && (comes_first && was_quoted || !has_port())
}

/// Like `split_once_str`, whose search takes longer to set up than these values take to read.
fn split_at_byte(mark: u8, text: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|byte| *byte == mark)?;
    Some((&text[..at], &text[at + 1..]))
}
