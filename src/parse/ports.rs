//! Ports after IPv6 addresses without brackets. One value cannot show whether `2001:db8::1:2345` ends in
//! a port, but the field's other values can.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::values;
use crate::model::{Field, Request, parse_address_and_port};
use crate::util::find;

/// What a sample's requests show about their ports.
#[derive(Clone, Copy, Default)]
pub(super) struct Ports {
    peers: PortSigns,
    last_hops: PortSigns,
}

impl Ports {
    pub fn push(&mut self, request: &Request<'_>) {
        self.peers.push(&request.peer);
        self.last_hops.push(&request.forwarded);
    }

    pub fn need_stripping(self) -> bool {
        self.peers.all_have_port() || self.last_hops.all_have_port()
    }

    /// Takes off the ports that would pass for a part of their addresses.
    #[inline(always)]
    pub fn strip(self, request: &mut Request<'_>) {
        self.peers.strip(&mut request.peer);
        self.last_hops.strip(&mut request.forwarded);
    }
}

/// Whether some of a field's addresses plainly have a port without brackets, and some plainly do not.
#[derive(Clone, Copy, Default)]
struct PortSigns {
    with: bool,
    without: bool,
}

impl PortSigns {
    fn push(&mut self, field: &[u8]) {
        if self.without || field.is_empty() {
            return;
        }
        let hop = values::last_hop(field);
        match parse_address_and_port(hop) {
            Some((_, [_, ..])) if !hop.starts_with(b"[") => self.with = true,
            Some(_) => self.without |= possible_port(field).is_none(),
            None => {}
        }
    }

    fn all_have_port(self) -> bool {
        self.with && !self.without
    }

    #[inline(always)]
    fn strip(self, field: &mut Field<'_>) {
        // Most clients are IPv4, which this rules out quickly.
        let has_two_colons =
            || find::split_once(b':', field).is_some_and(|(_, rest)| rest.contains(&b':'));
        if self.all_have_port()
            && has_two_colons()
            && let Some(colon) = possible_port(field)
        {
            *field = values::part(field, 0..colon);
        }
    }
}

/// Returns the place of the last colon, if a number follows it, and the last hop is an IPv6 address
/// both with that number and without it.
fn possible_port(field: &[u8]) -> Option<usize> {
    let colon = field.rfind_byte(b':')?;
    let (before, port) = (&field[..colon], &field[colon + 1..]);
    let is_ipv6 = |text| {
        let address = parse_address_and_port(values::last_hop(text));
        matches!(address, Some((IpAddr::V6(_), [])))
    };
    (values::integer(port).is_some() && is_ipv6(before) && is_ipv6(field)).then_some(colon)
}
