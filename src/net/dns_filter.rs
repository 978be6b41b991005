//! The signs that a DNS filter or a middlebox wrote an answer, and not the name's own servers.

use std::net::IpAddr;

use futures_util::future::{BoxFuture, FutureExt, TryFutureExt};
use futures_util::stream::{BoxStream, StreamExt};
use hickory_resolver::config::ConnectionConfig;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{DnsHandle, NetError};
use hickory_resolver::proto::op::{DnsRequest, DnsResponse};
use hickory_resolver::proto::rr::Record;
use hickory_resolver::proto::rr::rdata::opt::EdnsOption;
use hickory_resolver::{ConnectionProvider, PoolContext};

use crate::model::is_local;

/// The EDNS option of Extended DNS Errors (RFC 8914).
const EXTENDED_ERROR: u16 = 15;
/// Its codes for Forged Answer, Blocked, Censored, Filtered and Prohibited.
const FILTER_CODES: [u16; 5] = [4, 15, 16, 17, 18];

/// The message of the error that takes the place of a filter's response.
pub(super) const FILTERED: &str = "filtered";

/// Whether no crawler can have this address, so that an answer with it is a stand-in.
pub(super) fn is_stand_in(address: IpAddr) -> bool {
    match address {
        // "This network", protocol assignments, the benchmarking range that VPN clients hand out,
        // and multicast with all above it.
        IpAddr::V4(four) => {
            is_local(address)
                || matches!(
                    four.octets(),
                    [0, ..] | [192, 0, 0, _] | [198, 18..20, ..] | [224..=255, ..]
                )
        }
        // All public addresses are in 2000::/3. DNS64's 64:ff9b::/96 is not.
        IpAddr::V6(address) => address.segments()[0] >> 13 != 1,
    }
}

/// Whether the resolver says that it filtered, or gives an address that was not asked for, as a
/// captive portal does to every question.
fn is_filtered(response: &DnsResponse) -> bool {
    let mut options = response.edns.iter().flat_map(|it| it.options().as_ref());
    let says_so = options.any(|(_, option)| match option {
        EdnsOption::Unknown(EXTENDED_ERROR, data) => data
            .first_chunk()
            .is_some_and(|code| FILTER_CODES.contains(&u16::from_be_bytes(*code))),
        _ => false,
    });
    let asked = response.queries.first().map(|query| query.query_type());
    let is_unasked = |it: &Record| it.data.ip_addr().is_some() && Some(it.record_type()) != asked;
    says_so || response.answers.iter().any(is_unasked)
}

/// Wraps hickory's connections, to turn a filter's response into the error [`FILTERED`]. Its
/// resolver drops the EDNS options of a negative response, so they cannot be read later.
#[derive(Clone, Default)]
pub(super) struct FilterCheck<T = TokioRuntimeProvider>(T);

impl ConnectionProvider for FilterCheck {
    type Conn = FilterCheck<<TokioRuntimeProvider as ConnectionProvider>::Conn>;
    type FutureConn = BoxFuture<'static, Result<Self::Conn, NetError>>;
    type RuntimeProvider = TokioRuntimeProvider;

    fn new_connection(
        &self,
        address: IpAddr,
        config: &ConnectionConfig,
        context: &PoolContext,
    ) -> Result<Self::FutureConn, NetError> {
        let connection = self.0.new_connection(address, config, context)?;
        Ok(connection.map_ok(FilterCheck).boxed())
    }

    fn runtime_provider(&self) -> &TokioRuntimeProvider {
        &self.0
    }
}

impl<T: DnsHandle> DnsHandle for FilterCheck<T> {
    type Response = BoxStream<'static, Result<DnsResponse, NetError>>;
    type Runtime = T::Runtime;

    fn send(&self, request: DnsRequest) -> Self::Response {
        let check = |response| match response {
            Ok(response) if is_filtered(&response) => Err(NetError::Message(FILTERED)),
            response => response,
        };
        self.0.send(request).map(check).boxed()
    }
}
