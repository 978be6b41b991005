//! Ports after IPv6 addresses without brackets. One line cannot tell whether `2001:db8::1:2345` ends in
//! a port, but the field's other values can.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::values;
use crate::model::{Field, Request, parse_address_and_port};

/// Whether the peer, and the last hop of the chain, have a port.
#[derive(Clone, Copy, Default)]
pub(super) struct PortFields([bool; 2]);

impl PortFields {
    pub fn any(self) -> bool {
        self.0.contains(&true)
    }

    /// Takes off the ports that would pass for a part of their addresses.
    pub fn strip(self, request: &mut Request<'_>) {
        let fields = [&mut request.peer, &mut request.forwarded];
        for (field, _) in fields.into_iter().zip(self.0).filter(|it| it.1) {
            if let Some(end) = start_of_possible_port(field) {
                *field = values::part(field, 0..end);
            }
        }
    }
}

/// How many of a sample's peers and chains plainly have a port without brackets, and how many do not.
#[derive(Default)]
pub(super) struct PortCounts {
    with: [usize; 2],
    without: [usize; 2],
}

impl PortCounts {
    pub fn push(&mut self, request: &Request<'_>) {
        for (index, field) in [&request.peer, &request.forwarded].into_iter().enumerate() {
            let hop = values::last_hop(field);
            match parse_address_and_port(hop) {
                Some((_, [_, ..])) if !hop.starts_with(b"[") => self.with[index] += 1,
                Some(_) if start_of_possible_port(field).is_none() => self.without[index] += 1,
                _ => {}
            }
        }
    }

    pub fn fields(&self) -> PortFields {
        PortFields([0, 1].map(|index| self.with[index] > 10 * self.without[index]))
    }
}

/// Returns the place of the last colon, if the last hop is an IPv6 address both with and without
/// the client's port that may follow it.
fn start_of_possible_port(field: &Field<'_>) -> Option<usize> {
    let (before, port) = field.rsplit_once_str(":")?;
    let is_ipv6 = |text| {
        let address = parse_address_and_port(values::last_hop(text));
        matches!(address, Some((IpAddr::V6(_), [])))
    };
    let is_port = port.len() == 4 && values::integer(port)? >= 1024;
    (is_port && is_ipv6(before) && is_ipv6(field)).then_some(before.len())
}
