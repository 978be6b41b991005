//! IP addresses in the forms that servers log them.

use std::hint::select_unpredictable;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Whether no request from the internet can have this address: a loopback, private or link-local
/// one, or one of the range that carriers, Tailscale and some load balancers share.
#[inline]
pub(crate) fn is_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(four) => {
            let is_shared = matches!(four.octets(), [100, 64..128, ..]);
            four.is_loopback() || four.is_private() || four.is_link_local() || is_shared
        }
        IpAddr::V6(six) => {
            six.is_loopback() || six.is_unique_local() || six.is_unicast_link_local()
        }
    }
}

/// Reads an address, dropping any brackets, port and zone. IPv4 within IPv6 becomes IPv4.
#[inline(always)]
pub(crate) fn parse_address(text: &[u8]) -> Option<IpAddr> {
    parse_address_and_port(text).map(|(address, _)| address)
}

/// Like [`parse_address`], but also returns the digits of the port, which may be empty.
#[inline(always)]
pub(crate) fn parse_address_and_port(text: &[u8]) -> Option<(IpAddr, &[u8])> {
    match leading_ipv4(text) {
        Some((address, rest)) => Some((address.into(), optional_port(rest)?)),
        None => ipv6(text).map(|(address, port)| (canonical(address), port)),
    }
}

fn canonical(address: Ipv6Addr) -> IpAddr {
    match address.segments() {
        // The prefix that a NAT64 gateway in front of an IPv6-only server gives IPv4 clients.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => Ipv4Addr::from_bits(address.to_bits() as u32).into(),
        _ => address.to_canonical(),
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

fn ipv6(text: &[u8]) -> Option<(Ipv6Addr, &[u8])> {
    if !text.contains(&b':') {
        return None;
    }
    let (mut text, mut port) = (str::from_utf8(text).ok()?, &b""[..]);
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        (text, port) = (inside, optional_port(rest.as_bytes())?);
    }
    let text = text.split_once('%').map_or(text, |(address, _)| address);
    // `$remote_addr:$remote_port` has no brackets.
    let before_port = || {
        let (address, port) = text.split_at(text.rfind(':')?);
        Some((address.parse().ok()?, optional_port(port.as_bytes())?))
    };
    let whole = text.parse().ok().map(|address| (address, port));
    whole.or_else(before_port)
}

/// Returns the digits of `:443`, or none for no text.
#[inline(always)]
fn optional_port(text: &[u8]) -> Option<&[u8]> {
    match text {
        [] => Some(text),
        [b':', port @ ..] => {
            ((1..=5).contains(&port.len()) && port.iter().all(u8::is_ascii_digit)).then_some(port)
        }
        _ => None,
    }
}
