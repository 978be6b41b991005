//! The fields before the time in the common log format: the client, and perhaps a virtual host or
//! a forwarding chain.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_till;
use nom::combinator::{opt, peek, recognize, verify};
use nom::multi::many0_count;
use nom::sequence::{delimited, terminated};

use crate::parse::grammar::{ParseResult, blanks, byte, literal, no_match, till_byte};
use crate::parse::values::{integer, is_address, is_host_name, is_server_port, present};
use crate::util::find;

/// Each field is empty if the line does not have it.
#[derive(Default)]
pub(super) struct ClientFields<'a> {
    pub host: &'a [u8],
    pub peer: &'a [u8],
    pub forwarded: &'a [u8],
}

/// Parses all of the text before the time. Fails if it names no client.
#[inline(always)]
pub(super) fn client_fields(input: &[u8]) -> ParseResult<'_, ClientFields<'_>> {
    // This is `alt`, written so that the first alternative is always inlined.
    anonymous_client(input).or_else(|_| client_with_details(input))
}

/// `192.0.2.1 - - `, as on nearly every line.
#[inline(always)]
fn anonymous_client(input: &[u8]) -> ParseResult<'_, ClientFields<'_>> {
    let (rest @ [], peer) = terminated(single_client, literal(b" - - ")).parse(input)? else {
        return no_match();
    };
    let fields = ClientFields {
        peer: present(peer),
        ..ClientFields::default()
    };
    Ok((rest, fields))
}

/// The text up to a space or a comma.
#[inline(always)]
fn single_client(input: &[u8]) -> ParseResult<'_, &[u8]> {
    match find::either(b' ', b',', input) {
        Some(end) => Ok((&input[end..], &input[..end])),
        None => no_match(),
    }
}

/// `host "chain" proxy, peer (chain) user`, where all but the peer may be absent.
fn client_with_details(input: &[u8]) -> ParseResult<'_, ClientFields<'_>> {
    let (rest, (host, quoted_chain, next)) =
        (opt(virtual_host), opt(enclosed(b'"', b'"')), peek(token)).parse(input.trim_ascii())?;
    let mut fields = ClientFields {
        // Puma starts a line with its worker's number, in brackets.
        host: present(
            host.filter(|it| !it.ends_with(b"]") || is_address(it))
                .unwrap_or_default(),
        ),
        peer: b"",
        forwarded: quoted_chain.unwrap_or_default(),
    };
    // A quoted chain may stand in the place of the peer.
    if quoted_chain.is_some() && !is_address(next) {
        return Ok((rest, fields));
    }

    let later_chain = alt((enclosed(b'(', b')'), enclosed(b'"', b'"')));
    let (rest, (earlier, peer, later_chain, next)) =
        (earlier_addresses, token, peek(opt(later_chain)), token).parse(rest)?;
    // Without this check, other text in front, such as a syslog header, would pass for the client.
    if !(is_address(peer) || (!peer.is_empty() && (next == b"-" || is_host_name(next)))) {
        return no_match();
    }
    fields.peer = present(peer);
    if let Some(chain) = later_chain {
        fields.forwarded = chain;
    } else if !earlier.is_empty() {
        fields.forwarded = earlier.trim_end_with(|c| c == ',' || c == ' ');
    }
    if later_chain.is_none() && fields.host.is_empty() && is_host_name(next) {
        fields.host = next;
    }
    Ok((rest, fields))
}

/// A word and the white space after it. At the end of the input, the word is empty.
fn token(input: &[u8]) -> ParseResult<'_, &[u8]> {
    terminated(take_till(|b| matches!(b, b' ' | b'\t')), blanks).parse(input)
}

/// The text between two marks, and the white space after them.
fn enclosed<'a>(open: u8, close: u8) -> impl FnMut(&'a [u8]) -> ParseResult<'a, &'a [u8]> {
    move |input| {
        delimited(byte(open), till_byte(close), (byte(close), blanks))
            .map(present)
            .parse(input)
    }
}

/// The first word, if it and the second show that it names the server and not the client.
fn virtual_host(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let names_server = |&(first, second): &(&[u8], &[u8])| {
        if is_address(first) {
            // A server that was reached by its address logs `address:port` in place of its name.
            let port = first
                .rsplit_once_str(":")
                .and_then(|(_, port)| integer(port));
            return is_address(second) && port.is_some_and(is_server_port);
        }
        let client_has_name = is_host_name(first) && second != b"-" && input.fields().count() == 4;
        !first.contains(&b',')
            && !first.starts_with(b"\"")
            && (starts_with_address(second) || client_has_name)
    };
    verify((token, peek(token)), names_server)
        .map(|(host, _)| host)
        .parse(input)
}

/// All but the last of several addresses in a row. The last is the nearest to the server.
fn earlier_addresses(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let before_space = verify((token, peek(token)), |&(word, next): &(&[u8], &[u8])| {
        word.ends_with(b",") || (starts_with_address(word) && starts_with_address(next))
    });
    let before_comma = (take_till(|b| matches!(b, b' ' | b'\t' | b',')), byte(b','));
    recognize((many0_count(before_space), many0_count(before_comma))).parse(input)
}

fn starts_with_address(list: &[u8]) -> bool {
    list.split_str(",").next().is_some_and(is_address)
}
