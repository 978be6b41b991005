//! Forms of a field that only its other values can show: whether `2001:db8::1:2345` ends in a port, and
//! whether `example.com/a` is a host and a path or a client's broken request.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::values;
use crate::model::url::split_link;
use crate::model::{Field, Request, parse_address_and_port};

/// The default is the usual forms, which need no restoring.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct FieldForms {
    peer_has_port: bool,
    last_hop_has_port: bool,
    target_has_host: bool,
}

impl FieldForms {
    /// Puts a request's fields in the forms that one value is enough to read.
    pub fn restore(self, request: &mut Request<'_>) {
        if self.peer_has_port {
            strip_port(&mut request.peer);
        }
        if self.last_hop_has_port {
            strip_port(&mut request.forwarded);
        }
        if self.target_has_host && before_path(&request.target).is_some() {
            request.target = [&b"http://"[..], &request.target].concat().into();
        }
    }
}

/// What a sample's requests show about their [`FieldForms`].
#[derive(Default)]
pub(super) struct FormSample {
    peers: PortSigns,
    last_hops: PortSigns,
    requests: usize,
    targets_with_host: usize,
}

impl FormSample {
    pub fn push(&mut self, request: &Request<'_>) {
        self.peers.push(&request.peer);
        self.last_hops.push(&request.forwarded);
        self.requests += 1;
        self.targets_with_host += usize::from(starts_with_host(&request.target));
    }

    pub fn forms(&self) -> FieldForms {
        FieldForms {
            peer_has_port: self.peers.all_have_port(),
            last_hop_has_port: self.last_hops.all_have_port(),
            target_has_host: 2 * self.targets_with_host > self.requests,
        }
    }
}

/// Whether some of a field's addresses plainly have a port without brackets, and some plainly do not.
#[derive(Default)]
struct PortSigns {
    with: bool,
    without: bool,
}

impl PortSigns {
    fn push(&mut self, field: &[u8]) {
        let hop = values::last_hop(field);
        match parse_address_and_port(hop) {
            Some((_, [_, ..])) if !hop.starts_with(b"[") => self.with = true,
            Some(_) => self.without |= possible_port(field).is_none(),
            None => {}
        }
    }

    fn all_have_port(&self) -> bool {
        self.with && !self.without
    }
}

fn strip_port(field: &mut Field<'_>) {
    if let Some(colon) = possible_port(field) {
        *field = values::part(field, 0..colon);
    }
}

/// Returns the place of the last colon, if a number follows it, and the last hop is an IPv6 address
/// both with that number and without it.
fn possible_port(field: &[u8]) -> Option<usize> {
    let (before, port) = field.rsplit_once_str(":")?;
    let is_ipv6 = |text| {
        let address = parse_address_and_port(values::last_hop(text));
        matches!(address, Some((IpAddr::V6(_), [])))
    };
    (values::integer(port).is_some() && is_ipv6(before) && is_ipv6(field)).then_some(before.len())
}

/// Whether a target is like `example.com/a`.
pub(super) fn starts_with_host(target: &[u8]) -> bool {
    before_path(target).is_some_and(values::is_host_name)
}

/// Returns what stands before the first slash, unless that is nothing or a scheme.
fn before_path(target: &[u8]) -> Option<&[u8]> {
    let (before, _) = target.split_once_str("/")?;
    (!before.is_empty() && split_link(target).is_none()).then_some(before)
}
