//! Client addresses in the forms that servers log them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Reads an address, dropping any brackets, port and zone. IPv4-mapped IPv6 becomes IPv4.
pub(crate) fn parse_address(text: &[u8]) -> Option<IpAddr> {
    match leading_ipv4(text) {
        Some((address, rest)) => is_optional_port(rest).then_some(address.into()),
        None => ipv6(text).map(|address| address.to_canonical()),
    }
}

/// Runs for every log line. Unlike the standard parser it needs no UTF-8 check, and it reads
/// the zero-padded octets of some appliances.
fn leading_ipv4(mut text: &[u8]) -> Option<(Ipv4Addr, &[u8])> {
    let mut octets = [0; 4];
    for (index, octet) in octets.iter_mut().enumerate() {
        if index > 0 {
            text = text.strip_prefix(b".")?;
        }
        let (mut value, mut digits) = (0_u16, 0);
        while let (0..3, [digit @ b'0'..=b'9', rest @ ..]) = (digits, text) {
            value = value * 10 + u16::from(digit - b'0');
            digits += 1;
            text = rest;
        }
        *octet = u8::try_from(value).ok().filter(|_| digits > 0)?;
    }
    Some((octets.into(), text))
}

fn ipv6(text: &[u8]) -> Option<Ipv6Addr> {
    let mut text = str::from_utf8(text).ok()?;
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        text = is_optional_port(rest.as_bytes()).then_some(inside)?;
    }
    let address = text.split_once('%').map_or(text, |(address, _)| address);
    address.parse().ok()
}

fn is_optional_port(text: &[u8]) -> bool {
    match text {
        [] => true,
        [b':', port @ ..] => (1..=5).contains(&port.len()) && port.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}
