//! Restores values that a vendor has encoded or a spreadsheet has reformatted.

use std::mem::take;

use bstr::ByteSlice;
use percent_encoding::percent_decode;

use super::grammar::hex_byte;
use super::values::{self, is_address, is_file_name, is_host_name};
use crate::model::url::split_link;
use crate::model::{Field, Status};
use crate::util::find;

/// Reads a status, which may also be written `200.0` or `200 OK`.
#[inline(always)]
pub(super) fn status(text: &[u8]) -> Option<Status> {
    values::status(text).or_else(|| reformatted_status(text))
}

#[cold]
fn reformatted_status(text: &[u8]) -> Option<Status> {
    let (code, rest) = text.split_at(text.find_byteset(b" .,")?);
    let is_whole = rest.starts_with(b" ") || rest[1..].iter().all(|&digit| digit == b'0');
    values::status(code).filter(|_| is_whole && !code.is_empty())
}

/// Reads a size, which may also be written `1,234`, `1 234` or `1234.0`. A size is a whole number,
/// so three digits after a separator are thousands.
#[inline(always)]
pub(super) fn size(text: &[u8]) -> Option<u64> {
    values::size(text).or_else(|| reformatted_size(text))
}

fn reformatted_size(text: &[u8]) -> Option<u64> {
    let marks = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}', '’'];
    let mut groups: Vec<_> = str::from_utf8(text).ok()?.split(marks).collect();
    if groups.len() > 1 {
        groups.pop_if(|last| matches!(*last, "0" | "00"));
    }
    let is_fraction = matches!(groups[..], ["0", _, ..]);
    let is_grouped = !is_fraction && groups.iter().skip(1).all(|group| group.len() == 3);
    values::size(groups.concat().as_bytes()).filter(|_| is_grouped)
}

/// Returns the host of a link, as `$scheme://$host` is, or any other value as it is.
#[inline(always)]
pub(super) fn host(text: &[u8]) -> &[u8] {
    let link = (!text.is_empty()).then(|| split_link(text));
    link.flatten().map_or(text, |(host, _)| host)
}

/// [`host`] for a field that may have been unescaped.
#[inline(always)]
pub(super) fn host_field(text: Field<'_>) -> Field<'_> {
    match text {
        Field::Borrowed(text) => host(text).into(),
        Field::Owned(text) => host(&text).to_vec().into(),
    }
}

/// Where the client's field holds a chain, keeps its last hop as the peer and the others as the chain.
#[inline(always)]
pub(super) fn split_chain<'a>(peer: &mut Field<'a>, forwarded: &mut Field<'a>) {
    if values::is_plain_ipv4(peer) || find::either(b',', b' ', peer).is_none() {
        return;
    }
    let end = peer.trim_ascii_end().len();
    let start = end - values::last_hop(peer).len();
    let earlier = peer[..start].trim_end_with(|c| matches!(c, ',' | ' '));
    if !earlier.is_empty() {
        *forwarded = values::part(peer, 0..earlier.len());
    }
    *peer = values::part(peer, start..end);
}

/// Adds a query from a field of its own, unless the target has one.
#[inline(always)]
pub(super) fn add_query(target: &mut Field<'_>, query: &[u8]) {
    let query = query.strip_prefix(b"?").unwrap_or(query);
    if !query.is_empty() && !target.is_empty() && !target.contains(&b'?') {
        *target = [target, &b"?"[..], query].concat().into();
    }
}

/// Restores the spaces of a user agent. One that has a space already was not encoded.
#[inline(always)]
pub(super) fn agent(text: &mut Field<'_>, plus_is_space: bool) {
    if find::byte(b' ', text).is_none() && find::either(b'%', b'+', text).is_some() {
        *text = decoded_agent(take(text), plus_is_space);
    }
}

fn decoded_agent(mut text: Field<'_>, plus_is_space: bool) -> Field<'_> {
    let encodes_spaces = text.contains_str("%20") || text.contains_str("%2520");
    let looks_plussed = || text.contains_str("+(") || text.contains_str(";+");
    if !encodes_spaces && text.contains(&b'+') && (plus_is_space || looks_plussed()) {
        // Bots put a real plus before their URL, after a space or a bracket.
        let is_real = |at: usize| {
            text[at + 1..].starts_with(b"http") && matches!(text[..at], [.., b'+' | b'('])
        };
        let restore = |(at, &byte)| {
            if byte == b'+' && !is_real(at) {
                b' '
            } else {
                byte
            }
        };
        text = text.iter().enumerate().map(restore).collect();
    }
    let rounds = if text.contains_str("%2520") { 2 } else { 1 };
    for _ in 0..rounds {
        if text.contains(&b'%') {
            text = percent_decode(&text).collect();
        }
    }
    text
}

/// Undoes the encoding of a whole URL, as in `https%3A%2F%2F`.
#[inline(always)]
pub(super) fn referrer(text: &mut Field<'_>) {
    let scheme = || text.iter().take_while(|b| b.is_ascii_alphabetic()).count();
    if !text.starts_with(b"https:") && matches!(text[scheme()..], [b'%', b'3', b'A' | b'a', ..]) {
        *text = percent_decode(text).collect();
    }
}

/// Puts a scheme before a target such as `example.com/a`, so that its host is recognised.
#[inline(always)]
pub(super) fn target(text: &mut Field<'_>) {
    if !matches!(**text, [] | [b'/', ..]) {
        *text = with_scheme(take(text));
    }
}

fn with_scheme(text: Field<'_>) -> Field<'_> {
    let is_host =
        |it: &[u8]| is_host_name(it) || is_address(it) || matches!(it, b"_" | b"localhost");
    match find::byte(b'/', &text) {
        Some(slash) if is_host(&text[..slash]) => [&b"http://"[..], &text].concat().into(),
        _ => text,
    }
}

/// Returns the method and target of a request line, which a site may log with `$host$request_uri`.
/// Where a client itself sends such a target, the answer is 400.
#[inline(always)]
pub(super) fn request_line<'a>(line: &Field<'a>, status: Status) -> (Field<'a>, Field<'a>) {
    let (method, mut text) = values::request_line(line);
    if !matches!(*text, [] | [b'/', ..]) && status != Status(400) && !starts_with_file(&text) {
        text = with_scheme(text);
    }
    (method, text)
}

#[cold]
fn starts_with_file(target: &[u8]) -> bool {
    is_file_name(find::before(b'/', target))
}

/// Takes the parameters that a platform has added out of a target's query.
#[inline(always)]
pub(super) fn drop_keys(target: &mut Field<'_>, keys: &[String]) {
    let is_added = |parameter: &&[u8]| {
        let key = parameter.split_once_str("=").unwrap_or_default().0;
        keys.iter().any(|added| added.as_bytes() == key)
    };
    let parts = (!keys.is_empty()).then(|| target.split_once_str("?"));
    if let Some((path, query)) = parts.flatten()
        && query.split_str("&").any(|it| is_added(&it))
    {
        let own = bstr::join("&", query.split_str("&").filter(|it| !is_added(it)));
        let mark: &[u8] = if own.is_empty() { b"" } else { b"?" };
        *target = [path, mark, &own].concat().into();
    }
}

/// Takes off the quotes that Logstash leaves around the referrer and the user agent. Around only one
/// of them, they are the client's own.
#[inline(always)]
pub(super) fn unquote(headers: [&mut Field<'_>; 2]) {
    if (headers.iter()).all(|text| matches!(***text, [b'"', .., b'"'])) {
        for text in headers {
            *text = match **text {
                [_, b'-', _] => Field::default(),
                _ => values::part(text, 1..text.len() - 1),
            };
        }
    }
}

/// Undoes a second round of percent-encoding: `%2520` becomes `%20`.
pub(super) fn single_percent(text: Field<'_>) -> Field<'_> {
    if !text.contains_str("%25") {
        return text;
    }
    let mut pieces = text.split_str("%25");
    let mut single = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        single.extend(if hex_byte(piece).is_ok() {
            &b"%"[..]
        } else {
            b"%25"
        });
        single.extend(piece);
    }
    single.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(logged: &str, plus_is_space: bool) -> Field<'_> {
        let mut text = logged.as_bytes().into();
        agent(&mut text, plus_is_space);
        text
    }

    #[test]
    fn encoded_user_agents() {
        for (logged, plus, plain) in [
            (
                "A/1+(b;++http://c.example)",
                true,
                "A/1 (b; +http://c.example)",
            ),
            ("A/1+(+http://c.example)", false, "A/1 (+http://c.example)"),
            (
                "A/1%20(b;%20+http://c.example)",
                false,
                "A/1 (b; +http://c.example)",
            ),
            ("A/1%2520(b)", false, "A/1 (b)"),
            ("A%2F1+%28%2Bhttp%29", true, "A/1 (+http)"),
            ("g++/12", false, "g++/12"),
            ("A+B 100%20", true, "A+B 100%20"),
        ] {
            assert_eq!(decoded(logged, plus).as_bstr(), plain, "{logged}");
        }
    }

    #[test]
    fn spreadsheet_numbers() {
        for text in [
            "12,345",
            "12.345",
            "12 345",
            "12345.0",
            "12,345.00",
            "12\u{a0}345",
        ] {
            assert_eq!(size(text.as_bytes()), Some(12_345), "{text}");
        }
        assert_eq!([size(b"1.5"), size(b"0.087"), size(b"12 kB")], [None; 3]);
        let statuses = ["404.0", "404 Not Found", "404.5"].map(|text| status(text.as_bytes()));
        assert_eq!(statuses, [Some(Status(404)), Some(Status(404)), None]);
    }
}
