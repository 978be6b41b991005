//! HAProxy's `option httplog`.
//!
//! ```text
//! client:port [time] frontend backend/server timers status bytes cookie cookie flags
//!     connections queues [{request headers} [{response headers}]] "request"
//! ```

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_until1};
use nom::combinator::{opt, recognize, rest, verify};
use nom::sequence::{delimited, preceded, terminated};

use super::grammar::{ParseResult, byte, expect, hex_byte, till_byte, word};
use super::host_position::HostPosition;
use super::values::{self, DurationUnit, is_address, is_host_name};
use super::{Mismatch, TimeParser, restore};
use crate::model::{Field, MissingFields, Request};

pub(super) fn parse<'a>(
    line: &'a [u8],
    times: &mut TimeParser,
    hosts: &mut HostPosition,
) -> Result<Request<'a>, Mismatch> {
    let time = delimited(tag(" ["), |input| times.time(input), byte(b']'));
    let headers = terminated(opt(captured_headers), opt(captured_headers));
    let (_, (peer, time, total_time, status, bytes, _, (headers, request_line))) = (
        expect("a client address and port", client),
        expect("a time", time),
        expect(
            "a frontend, a server and five timers",
            preceded((field, field), total_time),
        ),
        expect("a status", field.map_opt(values::status)),
        expect("a response size", field.map_opt(size)),
        expect(
            "cookies, flags and counters",
            (field, field, field, field, field),
        ),
        expect("a quoted request", (headers, request_line)),
    )
        .parse(line)?;

    let (method, target) = restore::request_line(&unescape(request_line), status);
    let mut request = Request {
        time,
        peer: peer.into(),
        method,
        target,
        status,
        bytes,
        duration: values::duration(total_time, DurationUnit::Milliseconds),
        missing: MissingFields {
            agent: headers.is_none(),
            size: false,
        },
        ..Request::default()
    };
    // Another frontend may capture its headers in another order.
    let names_host = || headers.unwrap_or_default().split_str("|").any(is_host_name);
    for (position, header) in headers.unwrap_or_default().split_str("|").enumerate() {
        if hosts.is_address_of_host(position, header) && !names_host() {
            request.host = header.into();
        } else {
            store_header(unescape(header), &mut request);
            hosts.found = hosts
                .found
                .or((!request.host.is_empty()).then_some(position));
        }
    }
    Ok(request)
}

/// A space and the word after it.
fn field(input: &[u8]) -> ParseResult<'_, &[u8]> {
    preceded(byte(b' '), word).parse(input)
}

/// The address in `address:port`.
fn client(input: &[u8]) -> ParseResult<'_, &[u8]> {
    word.map_opt(|both| both.rsplit_once_str(":"))
        .map(|(address, _)| address)
        .parse(input)
}

/// The fifth timer in `0/0/1/24/25`.
fn total_time(input: &[u8]) -> ParseResult<'_, &[u8]> {
    field
        .map_opt(|timers| timers.split_str("/").nth(4))
        .parse(input)
}

/// `option logasap` puts a plus before a size that was still growing.
fn size(text: &[u8]) -> Option<u64> {
    values::size(text.strip_prefix(b"+").unwrap_or(text))
}

fn captured_headers(input: &[u8]) -> ParseResult<'_, &[u8]> {
    delimited(tag(" {"), take_until("}"), byte(b'}')).parse(input)
}

/// The request may hold bare quotes, and a long one is cut off without its closing quote.
fn request_line(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let with_protocol = recognize((take_until1(" HTTP/"), till_byte(b'"')));
    let closed = verify(till_byte(b'"'), |_: &[u8]| input.ends_with(b"\""));
    preceded(tag(" \""), alt((with_protocol, closed, rest))).parse(input)
}

/// Stores a captured header in the field that it looks like, since the log does not name headers.
fn store_header<'a>(header: Field<'a>, request: &mut Request<'a>) {
    let field = match () {
        () if values::is_link(&header) => &mut request.referrer,
        () if is_address(values::last_hop(&header)) => &mut request.forwarded,
        () if is_host_name(&header) || header.starts_with(b"localhost") => &mut request.host,
        () if agent_likeness(&header) > agent_likeness(&request.agent) => {
            return request.agent = header;
        }
        () => return,
    };
    if field.is_empty() {
        *field = header;
    }
}

/// Scores a header from 0 to 2 as a user agent. A media type, a list of languages or a number
/// scores 0.
fn agent_likeness(header: &[u8]) -> u8 {
    let media = ["text/", "application/", "image/", "multipart/", "*/"];
    let is_other = media
        .iter()
        .any(|start| header.starts_with(start.as_bytes()))
        || header.contains_str(";q=")
        || header.iter().filter(|b| b.is_ascii_alphabetic()).count() < 3;
    let has_version = header
        .windows(2)
        .any(|pair| pair[0] == b'/' && pair[1].is_ascii_digit());
    if is_other {
        0
    } else {
        1 + u8::from(has_version)
    }
}

/// Decodes `#HH`, which HAProxy writes for a byte that is unprintable or has a meaning in the line.
fn unescape(text: &[u8]) -> Field<'_> {
    if !text.contains(&b'#') {
        return text.into();
    }
    let mut pieces = text.split_str("#");
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let is_escaped = |byte: &u8| !(b' '..=b'~').contains(byte) || b"\"#{|}".contains(byte);
        let byte = hex_byte(piece)
            .ok()
            .map(|(_, byte)| byte)
            .filter(is_escaped);
        plain.push(byte.unwrap_or(b'#'));
        plain.extend(&piece[byte.map_or(0, |_| 2)..]);
    }
    plain.into()
}
