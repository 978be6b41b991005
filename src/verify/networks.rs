//! Sets of networks with logarithmic look-up.

use std::net::IpAddr;

use ipnetwork::IpNetwork;
use serde::{Deserialize, Serialize};

/// Reads a CIDR or a bare address.
pub(crate) fn parse_network(text: &str) -> Option<IpNetwork> {
    // The two parts are parsed separately, since ipnetwork would complete a cut-off "192.0.2" to an
    // address.
    let network = match text.split_once('/') {
        Some((address, prefix)) => IpNetwork::new(address.parse().ok()?, prefix.parse().ok()?).ok(),
        None => text.parse::<IpAddr>().ok().map(IpNetwork::from),
    };
    network.map(canonical_network)
}

/// Turns `::ffff:192.0.2.0/120` into `192.0.2.0/24`, as logged addresses are turned.
pub(crate) fn canonical_network(network: IpNetwork) -> IpNetwork {
    const MAPPING_BITS: u8 = 96;
    match (network.ip().to_canonical(), network.prefix()) {
        (four @ IpAddr::V4(_), prefix @ MAPPING_BITS..) => {
            IpNetwork::new(four, prefix - MAPPING_BITS).unwrap_or(network)
        }
        _ => network,
    }
}

pub(crate) fn is_single_address(network: IpNetwork) -> bool {
    network == IpNetwork::from(network.ip())
}

/// Writes a CIDR, or a bare address if it has only one.
pub(crate) fn network_text(network: IpNetwork) -> String {
    if is_single_address(network) {
        network.ip().to_string()
    } else {
        network.to_string()
    }
}

/// Networks as text: CIDRs with white space between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct NetworkList(pub Vec<IpNetwork>);

impl TryFrom<String> for NetworkList {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.split_whitespace()
            .map(|word| parse_network(word).ok_or_else(|| format!("{word:?} is not a network")))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl From<NetworkList> for String {
    fn from(networks: NetworkList) -> String {
        let words: Vec<_> = networks.0.iter().map(IpNetwork::to_string).collect();
        words.join(" ")
    }
}

#[derive(Clone, Debug)]
pub(super) struct NetworkSet {
    v4: SortedRanges<u32>,
    v6: SortedRanges<u128>,
}

impl NetworkSet {
    pub fn new<'a>(networks: impl IntoIterator<Item = &'a IpNetwork>) -> Self {
        let (mut v4, mut v6) = (Vec::new(), Vec::new());
        for network in networks {
            match network {
                IpNetwork::V4(net) => v4.push((net.network().into(), net.broadcast().into())),
                IpNetwork::V6(net) => {
                    let first = u128::from(net.network());
                    v6.push((first, first | !u128::from(net.mask())));
                }
            }
        }
        Self {
            v4: SortedRanges::new(v4),
            v6: SortedRanges::new(v6),
        }
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        match address.to_canonical() {
            IpAddr::V4(address) => self.v4.overlaps(address.into(), address.into()),
            IpAddr::V6(address) => self.v6.overlaps(address.into(), address.into()),
        }
    }

    /// Whether zeroing the end of one of its addresses, as anonymisers do, gives `address`.
    pub fn masks_to(&self, address: IpAddr) -> bool {
        // Anonymisers keep at least 16 bits of IPv4, and 32 of IPv6.
        match address.to_canonical() {
            IpAddr::V4(address) => {
                let (bits, zeros) = (address.to_bits(), address.to_bits().trailing_zeros());
                let zeroed = zeros.min(16) / 8 * 8;
                zeroed > 0 && self.v4.overlaps(bits, bits | ((1 << zeroed) - 1))
            }
            IpAddr::V6(address) => {
                let (bits, zeros) = (address.to_bits(), address.to_bits().trailing_zeros());
                let zeroed = zeros.min(96) / 16 * 16;
                zeroed > 0 && self.v6.overlaps(bits, bits | ((1 << zeroed) - 1))
            }
        }
    }
}

/// Inclusive ranges, sorted and disjoint.
#[derive(Clone, Debug)]
struct SortedRanges<T>(Vec<(T, T)>);

impl<T: Copy + Ord> SortedRanges<T> {
    fn new(mut ranges: Vec<(T, T)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        Self(ranges)
    }

    /// Whether any value from `low` to `high` is in a range.
    fn overlaps(&self, low: T, high: T) -> bool {
        let index = self.0.partition_point(|&(_, last)| last < low);
        self.0.get(index).is_some_and(|&(first, _)| first <= high)
    }
}
