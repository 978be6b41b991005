//! The values that every stage shares: requests, hits, URLs, times, verdicts and errors.

mod address;
mod agent_pattern;
mod client;
mod error;
mod filter;
mod hit;
mod http;
mod ids;
mod indexability;
mod purpose;
mod request;
pub(crate) mod time;
pub(crate) mod url;
mod verdict;

pub(crate) use address::{is_local, parse_address, parse_address_and_port};
pub(crate) use agent_pattern::{AgentBoundary, AgentPattern};
pub use client::GroupKind;
pub(crate) use client::{ClientClass, ClientId, GroupId, NETWORK_BYTES_V4, NETWORK_BYTES_V6};
pub use error::Error;
pub(crate) use error::{ErrorDetail, Result};
pub(crate) use filter::{HitFilter, UrlKind, UrlSet, UrlTest, Who};
pub(crate) use hit::{BotSender, Hit, LinePosition, Sender, TimeRank, Trust, Visit};
pub(crate) use http::{Method, Micros, Status, StatusSet, by_code};
pub(crate) use ids::{BotId, ClaimId, HostId, ReferrerId};
pub(crate) use indexability::Indexability;
pub use purpose::{Purpose, UnknownPurpose};
pub(crate) use request::{Field, MissingFields, Request};
pub use verdict::{UnknownVerdict, Verdict};
