//! Client addresses in the forms that servers log them.

use std::hint::select_unpredictable;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Reads an address, dropping any brackets, port and zone. IPv4 within IPv6 becomes IPv4.
#[inline(always)]
pub(crate) fn parse_address(text: &[u8]) -> Option<IpAddr> {
    match leading_ipv4(text) {
        Some((address, rest)) => is_optional_port(rest).then_some(address.into()),
        None => ipv6(text).map(|address| match address.segments() {
            // The prefix that a NAT64 gateway in front of an IPv6-only server gives IPv4 clients.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => Ipv4Addr::from_bits(address.to_bits() as u32).into(),
            _ => address.to_canonical(),
        }),
    }
}

/// Splits an IPv4 address off the start of `text`. This runs for every log line. Unlike the
/// standard parser it needs no UTF-8 check, and it reads the zero-padded octets of some appliances.
#[inline(always)]
fn leading_ipv4(text: &[u8]) -> Option<(Ipv4Addr, &[u8])> {
    let digit = |at: usize| {
        text.get(at)
            .map_or(10, |byte| u32::from(byte.wrapping_sub(b'0')))
    };
    let (mut bits, mut at) = (0, 0);
    for index in 0..4 {
        if index > 0 {
            text.get(at).filter(|byte| **byte == b'.')?;
            at += 1;
        }
        // An octet's length cannot be predicted, so it is worked out without a branch.
        let [first, second, third] = [digit(at), digit(at + 1), digit(at + 2)];
        let (has_two, has_three) = (second < 10, (second < 10) & (third < 10));
        let two = select_unpredictable(has_two, first * 10 + second, first);
        let octet = select_unpredictable(has_three, two * 10 + third, two);
        if (first > 9) | (octet > 255) {
            return None;
        }
        bits = bits << 8 | octet;
        at += 1 + usize::from(has_two) + usize::from(has_three);
    }
    Some((Ipv4Addr::from_bits(bits), &text[at..]))
}

fn ipv6(text: &[u8]) -> Option<Ipv6Addr> {
    let mut text = str::from_utf8(text).ok()?;
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        text = is_optional_port(rest.as_bytes()).then_some(inside)?;
    }
    let address = text.split_once('%').map_or(text, |(address, _)| address);
    // `$remote_addr:$remote_port` has no brackets.
    let before_port = || {
        let (address, port) = address.split_at(address.rfind(':')?);
        is_optional_port(port.as_bytes()).then(|| address.parse().ok())?
    };
    address.parse().ok().or_else(before_port)
}

fn is_optional_port(text: &[u8]) -> bool {
    match text {
        [] => true,
        [b':', port @ ..] => (1..=5).contains(&port.len()) && port.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}
