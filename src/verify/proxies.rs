//! Addresses that stand between the client and the log.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use bstr::ByteSlice;
use ipnetwork::IpNetwork;
use serde::Deserialize;
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::methods::METHOD_CATALOGUE;
use super::networks::{NetworkSet, parse_network};
use crate::model::parse_address;

/// A CDN whose edge addresses are known.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Cdn {
    Cloudflare,
    Fastly,
    CloudFront,
}

impl Cdn {
    /// The name shown to readers.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cloudflare => "Cloudflare",
            Self::Fastly => "Fastly",
            Self::CloudFront => "CloudFront",
        }
    }
}

/// Why the logged address says nothing about the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum HiddenCause {
    NoAddress,
    Private,
    Masked,
    #[strum(transparent)]
    Edge(Cdn),
    GoogleBalancer,
    TrustedProxy,
    ProbableProxy,
}

impl HiddenCause {
    /// Its name in a store.
    pub fn key(self) -> &'static str {
        self.into()
    }

    /// The inverse of [`Self::key`].
    pub fn named(key: &str) -> Option<Self> {
        let others = [
            Self::NoAddress,
            Self::Private,
            Self::Masked,
            Self::GoogleBalancer,
            Self::TrustedProxy,
            Self::ProbableProxy,
        ];
        let edges = Cdn::VARIANTS.iter().copied().map(Self::Edge);
        edges.chain(others).find(|cause| cause.key() == key)
    }
}

impl fmt::Display for HiddenCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAddress => f.write_str("no client address"),
            Self::Private => f.write_str("a private or loopback address"),
            Self::Masked => f.write_str("a masked address"),
            Self::Edge(cdn) => write!(f, "a {} edge address", cdn.name()),
            Self::GoogleBalancer => f.write_str("a Google Cloud load balancer's address"),
            Self::TrustedProxy => f.write_str("a trusted proxy's address"),
            Self::ProbableProxy => f.write_str("a probable proxy's address"),
        }
    }
}

/// A proxy whose X-Forwarded-For is believed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TrustedProxy {
    Network(IpNetwork),
    Cdn(Cdn),
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a CIDR, an address, cloudflare, fastly or cloudfront")]
pub(crate) struct UnknownProxy(String);

impl FromStr for TrustedProxy {
    type Err = UnknownProxy;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse()
            .ok()
            .map(Self::Cdn)
            .or_else(|| parse_network(text).map(Self::Network))
            .ok_or_else(|| UnknownProxy(text.to_owned()))
    }
}

/// Finds the client behind trusted proxies, and tells which addresses are not a client's.
#[derive(Clone, Debug)]
pub(crate) struct Proxies {
    /// The union of `kinds`, so that an ordinary address costs one search.
    trusted: NetworkSet,
    kinds: Vec<(HiddenCause, NetworkSet)>,
    masked: NetworkSet,
    google_balancers: NetworkSet,
}

impl Proxies {
    pub(super) fn new(named: &[TrustedProxy], edges: impl Fn(Cdn) -> Vec<IpNetwork>) -> Self {
        let own = named.iter().filter_map(|proxy| match proxy {
            TrustedProxy::Network(network) => Some(*network),
            // Known CDNs are trusted whether named or not.
            TrustedProxy::Cdn(_) => None,
        });
        let mut kinds = Vec::from_iter(
            Cdn::VARIANTS
                .iter()
                .map(|&cdn| (HiddenCause::Edge(cdn), edges(cdn))),
        );
        let google_balancers = &METHOD_CATALOGUE.google_balancers.0;
        kinds.push((HiddenCause::GoogleBalancer, google_balancers.clone()));
        kinds.push((HiddenCause::Private, METHOD_CATALOGUE.private.0.clone()));
        kinds.push((HiddenCause::TrustedProxy, own.collect()));
        Self {
            trusted: NetworkSet::new(kinds.iter().flat_map(|(_, networks)| networks)),
            kinds: kinds
                .iter()
                .map(|(kind, networks)| (*kind, NetworkSet::new(networks)))
                .collect(),
            masked: NetworkSet::new(&METHOD_CATALOGUE.masked.0),
            google_balancers: NetworkSet::new(google_balancers),
        }
    }

    /// Returns the client's address, given the logged peer and its X-Forwarded-For chain.
    #[inline(always)]
    pub fn client_of(&self, peer: &[u8], forwarded: &[u8]) -> Option<IpAddr> {
        let address = parse_address(peer);
        // A peer logged as a host name is not a trusted proxy, so its chain is ignored.
        let may_be_proxy = || address.is_some() || peer.is_empty() || peer.starts_with(b"unix:");
        if !forwarded.is_empty() && may_be_proxy() {
            return self.client(address, forwarded);
        }
        address
    }

    /// Returns the rightmost untrusted hop, or the leftmost hop if all are trusted.
    ///
    /// Each proxy appends its own peer, so an untrusted hop could have forged everything to its
    /// left. A hop that is not an address leaves the client unknown.
    pub(super) fn client(&self, peer: Option<IpAddr>, forwarded: &[u8]) -> Option<IpAddr> {
        let mut client = peer;
        let hops = forwarded.rsplit(|&byte| matches!(byte, b',' | b' '));
        let mut hops = hops.map(trim_hop).filter(|hop| !matches!(*hop, b"" | b"-"));
        let is_google = |address| self.google_balancers.contains(address);
        while let Some(mut hop) = hops.next()
            && client.is_none_or(|address| self.trusted.contains(address))
        {
            // Google's balancer appends the client, and then the site's own address.
            if client.is_some_and(is_google) && !parse_address(hop).is_some_and(is_google) {
                hop = hops.next().unwrap_or(hop);
            }
            client = Some(parse_address(hop).or_else(|| address_for(hop))?);
        }
        client
    }

    /// Returns why `address` is not a client's, if it is not.
    pub fn hides(&self, address: IpAddr) -> Option<HiddenCause> {
        if self.trusted.contains(address) {
            let kind = self.kinds.iter().find(|(_, set)| set.contains(address));
            kind.map(|(kind, _)| *kind)
        } else {
            self.masked.contains(address).then_some(HiddenCause::Masked)
        }
    }
}

/// IIS logs the space after a comma as `+`, and CloudFront as `%20`.
fn trim_hop(mut hop: &[u8]) -> &[u8] {
    while let [b'+', rest @ ..] | [b'%', b'2', b'0', rest @ ..] = hop {
        hop = rest;
    }
    hop.trim_ascii()
}

/// Reads a hop of the `Forwarded` header (RFC 7239), such as `for="[2001:db8::1]:80";proto=https`.
#[cold]
fn address_for(hop: &[u8]) -> Option<IpAddr> {
    let mut pairs = hop.split_str(";").filter_map(|it| it.split_once_str("="));
    let (_, value) = pairs.find(|(name, _)| name.eq_ignore_ascii_case(b"for"))?;
    parse_address(value.trim_with(|mark| mark == '"'))
}
