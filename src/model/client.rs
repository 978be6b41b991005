//! What a client is taken to be. A client is an address and a user agent on one day in UTC.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

/// The leading bytes of an address that make its network: a /24, and in IPv6 a /48.
pub(crate) const NETWORK_BYTES_V4: usize = 3;
pub(crate) const NETWORK_BYTES_V6: usize = 6;

/// Every request has the class of its client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ClientClass {
    /// Its user agent names a bot, truthfully or not.
    Declared,
    /// It names no bot, and behaves like one.
    Automated,
    /// Nothing shows that it is not a person.
    Person,
    /// It was stored without what is needed to tell.
    Unclassified,
}

impl ClientClass {
    /// In the order of their numbers.
    pub const ALL: [Self; 4] = [
        Self::Declared,
        Self::Automated,
        Self::Person,
        Self::Unclassified,
    ];

    pub fn key(self) -> &'static str {
        self.into()
    }
}

/// What a group of automated clients does.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum GroupKind {
    /// Many clients that pose as browsers, each with a request or a few.
    Swarm,
    /// Looks for secrets, back doors and known holes.
    Scanner,
    /// Posts to a login or another form again and again.
    Login,
    /// Sends far more requests than a visitor does.
    Flood,
    /// Poses as a browser, and fetches many pages without their assets.
    Scraper,
    /// Sends no user agent.
    NoAgent,
    /// Chrome's proxy, which fetches search results before anyone clicks them. It is harmless.
    Prefetch,
}

impl GroupKind {
    pub(crate) fn key(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}

/// A hash of a client's address, user agent and day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct ClientId(pub u64);

/// A group's place among those of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GroupId(pub u16);
