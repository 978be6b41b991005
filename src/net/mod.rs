//! Contact with other machines: the HTTP client, the DNS resolver, and the cache for their answers.

mod cache;
mod dns_filter;
mod download;
mod http_proxy;
mod request;
mod resolver;
mod trust_store;

pub(crate) use cache::{CacheFolder, is_fresh};
pub(crate) use download::{DownloadError, LONGEST_WAIT, MOST_REDIRECTS, download};
pub(crate) use request::{HttpAnswer, HttpFailure};
pub(crate) use resolver::{
    DnsFailure, DnsResolver, ForwardLookup, PtrName, QUERY_TIMEOUT, ReverseLookup,
};
