//! Forward-confirmed reverse DNS for one address, with hickory-resolver.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hickory_resolver::Resolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::op::ResponseCode;
use hickory_resolver::proto::rr::{Name, RData, RecordType};
use serde::{Deserialize, Serialize};

use super::dns_filter::{FILTERED, FilterCheck, is_stand_in};

pub(crate) const QUERY_TIMEOUT: Duration = Duration::from_secs(3);
/// Limits the work per address, since its owner can give it any number of PTR names.
const MAX_NAMES: usize = 16;
/// The label of a host that no operator has.
const ABSENT_LABEL: &str = "botlog-no-such-host";

/// Why DNS gave no definite answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DnsFailure {
    TimedOut,
    ServFail,
    Refused,
    Unreachable,
    Inconclusive,
    /// A filter or a middlebox answered in place of the name's own servers.
    Filtered,
    /// The system's resolver cannot find hosts that are known to exist.
    NoDns,
    BudgetSpent,
}

impl DnsFailure {
    pub fn describe(self) -> &'static str {
        match self {
            Self::TimedOut => "the look-up timed out",
            Self::ServFail => "the resolver answered SERVFAIL",
            Self::Refused => "the resolver refused the query",
            Self::Unreachable => "the resolver could not be reached",
            Self::Inconclusive => "the resolver gave no usable answer",
            Self::Filtered => "the resolver blocks or rewrites the name, as a DNS filter does",
            Self::NoDns => "this machine has no working DNS",
            Self::BudgetSpent => "the time budget was spent",
        }
    }
}

/// The result of resolving a PTR name forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ForwardLookup {
    /// The name resolves to the address that it came from.
    Back,
    Elsewhere,
    /// The name has no address.
    Nowhere,
    NotAsked,
    Failed(DnsFailure),
}

/// A name that reverse DNS gives for an address.
#[derive(Debug)]
pub(crate) struct PtrName {
    /// In lower case, with no final dot, and with anything unprintable escaped.
    pub name: String,
    pub forward: ForwardLookup,
}

/// The PTR names of an address. The list is empty if DNS says that it has none.
pub(crate) type ReverseLookup = Result<Vec<Arc<PtrName>>, DnsFailure>;

/// A definite answer to one query.
enum DnsAnswer {
    Records(Vec<RData>),
    /// There are no such records.
    Denial {
        /// It has the SOA record of a zone above the name, which filters leave out or make up.
        names_zone: bool,
        /// The name that has no records, after any aliases.
        name: Name,
    },
}

pub(crate) struct DnsResolver {
    resolver: Resolver<FilterCheck>,
    is_trusted: bool,
}

impl DnsResolver {
    /// Asks `server`, or else the system's resolvers. A trusted one is believed when it denies a
    /// host name without naming the zone.
    pub fn new(server: Option<SocketAddr>, is_trusted: bool) -> Result<Self, NetError> {
        let mut builder = match server {
            Some(server) => {
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                for connection in &mut config.connections {
                    connection.port = server.port();
                }
                let config = ResolverConfig::from_name_servers(vec![config]);
                Resolver::builder_with_config(config, FilterCheck::default())
            }
            None => Resolver::builder(FilterCheck::default())?,
        };
        let options = builder.options_mut();
        options.timeout = QUERY_TIMEOUT;
        // This counts retries of the whole query. Lost datagrams are still sent again.
        options.attempts = 0;
        options.use_hosts_file = ResolveHosts::Never;
        // A filter owns up only to a query with EDNS, which resolv.conf may not ask for.
        options.edns0 = true;
        options.preserve_intermediates = true;
        let resolver = builder.build()?;
        Ok(Self {
            resolver,
            is_trusted,
        })
    }

    /// Looks up the PTR names of `address`, and resolves forward those that `is_wanted` accepts.
    pub async fn look_up(
        &self,
        address: IpAddr,
        is_wanted: impl Fn(&str) -> bool,
    ) -> ReverseLookup {
        let DnsAnswer::Records(records) = self.query(address.into(), RecordType::PTR).await? else {
            return Ok(Vec::new());
        };
        let mut names: Vec<_> = records
            .into_iter()
            .filter_map(|record| match record {
                RData::PTR(pointer) => Some(pointer.0),
                _ => None,
            })
            .map(|name| {
                let text = host_name(&name);
                let unwanted = !is_wanted(&text);
                (unwanted, text, name)
            })
            .collect();
        names.sort_unstable();
        let cut_short = names.get(MAX_NAMES).is_some_and(|(unwanted, ..)| !unwanted);

        let mut hosts = Vec::new();
        for (unwanted, text, name) in names.into_iter().take(MAX_NAMES) {
            let forward = if unwanted {
                ForwardLookup::NotAsked
            } else {
                let forward = self.forward(name, address, &is_wanted).await;
                forward.unwrap_or_else(ForwardLookup::Failed)
            };
            hosts.push(Arc::new(PtrName {
                name: text,
                forward,
            }));
        }
        if cut_short && hosts.iter().all(|host| host.forward != ForwardLookup::Back) {
            return Err(DnsFailure::Inconclusive);
        }
        Ok(hosts)
    }

    async fn forward(
        &self,
        name: Name,
        address: IpAddr,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<ForwardLookup, DnsFailure> {
        let kind = match address {
            IpAddr::V4(_) => RecordType::A,
            IpAddr::V6(_) => RecordType::AAAA,
        };
        // An alias that leaves the crawlers' domains leads to a block page.
        let is_foreign = |name: &Name| !is_wanted(&host_name(name));
        let is_blocking = |record: &RData| match record {
            RData::CNAME(alias) => is_foreign(alias),
            record => record.ip_addr().is_some_and(is_stand_in),
        };
        match self.query(name.clone(), kind).await? {
            DnsAnswer::Records(records) => {
                if records.iter().any(|it| it.ip_addr() == Some(address)) {
                    Ok(ForwardLookup::Back)
                } else if records.iter().any(is_blocking) || self.invents_hosts(&name, kind).await {
                    Err(DnsFailure::Filtered)
                } else {
                    Ok(ForwardLookup::Elsewhere)
                }
            }
            DnsAnswer::Denial { names_zone, name } => {
                if is_foreign(&name) || !(names_zone || self.is_trusted) {
                    Err(DnsFailure::Filtered)
                } else {
                    Ok(ForwardLookup::Nowhere)
                }
            }
        }
    }

    /// Whether a host under `name` that cannot exist has an address too. That is the only sign of a
    /// block page at a public address.
    async fn invents_hosts(&self, name: &Name, kind: RecordType) -> bool {
        let Ok(absent) = name.prepend_label(ABSENT_LABEL) else {
            return false;
        };
        matches!(
            self.query(absent, kind).await,
            Ok(DnsAnswer::Records(_)) | Err(DnsFailure::Filtered)
        )
    }

    async fn query(&self, mut name: Name, kind: RecordType) -> Result<DnsAnswer, DnsFailure> {
        // A fully qualified name is never tried under the search domains.
        name.set_fqdn(true);
        match self.resolver.lookup(name, kind).await {
            Ok(lookup) => {
                let records = lookup.answers().iter().map(|it| it.data.clone());
                Ok(DnsAnswer::Records(records.collect()))
            }
            Err(NetError::Dns(DnsError::NoRecordsFound(empty))) => {
                // A server that does not recurse refers us onwards, which is not a denial.
                let referral = empty.ns.is_some() && empty.soa.is_none();
                let name = empty.query.name().clone();
                let names_zone = empty
                    .soa
                    .is_some_and(|soa| soa.name.zone_of(&name.base_name()));
                let denial = DnsAnswer::Denial { names_zone, name };
                match empty.response_code {
                    ResponseCode::NXDomain => Ok(denial),
                    ResponseCode::NoError if !referral => Ok(denial),
                    _ => Err(DnsFailure::Inconclusive),
                }
            }
            Err(NetError::Message(FILTERED)) => Err(DnsFailure::Filtered),
            Err(NetError::Dns(DnsError::ResponseCode(code))) => Err(match code {
                ResponseCode::ServFail => DnsFailure::ServFail,
                ResponseCode::Refused => DnsFailure::Refused,
                _ => DnsFailure::Inconclusive,
            }),
            Err(NetError::Timeout) => Err(DnsFailure::TimedOut),
            Err(error) if error.is_transport_error() => Err(DnsFailure::Unreachable),
            Err(_) => Err(DnsFailure::Inconclusive),
        }
    }
}

/// Spells a name as [`PtrName::name`] does.
fn host_name(name: &Name) -> String {
    let text = name.to_lowercase().to_ascii();
    text.strip_suffix('.').unwrap_or(&text).to_owned()
}
