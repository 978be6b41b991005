//! Kinds of IP address.

use std::net::IpAddr;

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
