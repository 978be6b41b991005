//! Forward-confirmed reverse DNS for one address, with hickory-resolver.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::op::ResponseCode;
use hickory_resolver::proto::rr::{Name, RData, RecordType};

use super::hosts::{Answer, Failure, Forward, Host};
use super::methods::CATALOGUE;

const QUERY_TIMEOUT: Duration = Duration::from_secs(3);
/// Whoever holds an address chooses its PTR names, and how many there are.
const MAX_NAMES: usize = 16;

pub(super) struct Resolver(TokioResolver);

impl Resolver {
    /// Asks `server`, or else the system's resolvers.
    pub fn new(server: Option<SocketAddr>) -> Result<Self, NetError> {
        let mut builder = match server {
            Some(server) => {
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                for connection in &mut config.connections {
                    connection.port = server.port();
                }
                let config = ResolverConfig::from_name_servers(vec![config]);
                TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
            }
            None => TokioResolver::builder_tokio()?,
        };
        let options = builder.options_mut();
        options.timeout = QUERY_TIMEOUT;
        // These are repeats of the whole query. Lost datagrams are sent again regardless.
        options.attempts = 0;
        options.use_hosts_file = ResolveHosts::Never;
        builder.build().map(Self)
    }

    pub async fn look_up(&self, address: IpAddr) -> Answer {
        let records = self.query(address.into(), RecordType::PTR).await?;
        let mut names: Vec<_> = records
            .into_iter()
            .filter_map(|record| match record {
                RData::PTR(pointer) => Some(pointer.0),
                _ => None,
            })
            .map(|name| {
                let text = name.to_lowercase().to_ascii();
                let text = text.strip_suffix('.').unwrap_or(&text).to_owned();
                let foreign = !CATALOGUE.methods.iter().any(|method| method.owns(&text));
                (foreign, text, name)
            })
            .collect();
        names.sort_unstable();
        let cut_short = names.get(MAX_NAMES).is_some_and(|(foreign, ..)| !foreign);

        let mut hosts = Vec::new();
        for (foreign, text, name) in names.into_iter().take(MAX_NAMES) {
            // A name in nobody's crawler domain proves nothing wherever it leads.
            let forward = if foreign {
                Forward::NotAsked
            } else {
                self.forward(name, address).await
            };
            hosts.push(Arc::new(Host {
                name: text,
                forward,
            }));
        }
        if cut_short && hosts.iter().all(|host| host.forward != Forward::Back) {
            return Err(Failure::Inconclusive);
        }
        Ok(hosts)
    }

    async fn forward(&self, name: Name, address: IpAddr) -> Forward {
        let kind = match address {
            IpAddr::V4(_) => RecordType::A,
            IpAddr::V6(_) => RecordType::AAAA,
        };
        match self.query(name, kind).await {
            Ok(records) if records.iter().any(|it| it.ip_addr() == Some(address)) => Forward::Back,
            Ok(records) if records.is_empty() => Forward::Nowhere,
            Ok(_) => Forward::Elsewhere,
            Err(failure) => Forward::Failed(failure),
        }
    }

    /// No records means that DNS definitely has none.
    async fn query(&self, mut name: Name, kind: RecordType) -> Result<Vec<RData>, Failure> {
        // A fully qualified name is never tried under the search domains.
        name.set_fqdn(true);
        match self.0.lookup(name, kind).await {
            Ok(lookup) => Ok(lookup.answers().iter().map(|it| it.data.clone()).collect()),
            Err(NetError::Dns(DnsError::NoRecordsFound(empty))) => {
                // A server that does not recurse refers us onwards, which is not a denial.
                let referral = empty.ns.is_some() && empty.soa.is_none();
                match empty.response_code {
                    ResponseCode::NXDomain => Ok(Vec::new()),
                    ResponseCode::NoError if !referral => Ok(Vec::new()),
                    _ => Err(Failure::Inconclusive),
                }
            }
            Err(NetError::Dns(DnsError::ResponseCode(code))) => Err(match code {
                ResponseCode::ServFail => Failure::ServFail,
                ResponseCode::Refused => Failure::Refused,
                _ => Failure::Inconclusive,
            }),
            Err(NetError::Timeout) => Err(Failure::TimedOut),
            Err(error) if error.is_transport_error() => Err(Failure::Unreachable),
            Err(_) => Err(Failure::Inconclusive),
        }
    }
}
