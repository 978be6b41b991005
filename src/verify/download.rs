//! HTTP downloads, bounded in size and time.

use std::io::Read;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::TlsConfig;
use ureq::{Agent, Proxy};

/// Longer waits are cut to this, so that a deadline cannot overflow.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

#[derive(Debug, thiserror::Error)]
pub(crate) enum DownloadError {
    #[error("{url} answered with status {status}")]
    Status { url: String, status: u16 },
    #[error("{url} is larger than the limit of {limit} bytes")]
    TooLarge { url: String, limit: u64 },
    #[error("{url} did not answer in time")]
    TimedOut { url: String },
    #[error("cannot fetch {url}: {cause}")]
    Failed { url: String, cause: ureq::Error },
}

/// Fetches at most `limit` bytes within `timeout`, following redirects except from HTTPS to HTTP.
pub(crate) fn download(url: &str, limit: u64, timeout: Duration) -> Result<Vec<u8>, DownloadError> {
    let failed = |cause| {
        let url = url.to_owned();
        match cause {
            ureq::Error::Timeout(_) => DownloadError::TimedOut { url },
            cause => DownloadError::Failed { url, cause },
        }
    };
    let uri = Uri::try_from(url).map_err(|error| failed(ureq::Error::Http(error.into())))?;
    let response = agent(&uri, timeout).get(uri).call().map_err(failed)?;
    let url = url.to_owned();
    if !response.status().is_success() {
        let status = response.status().as_u16();
        return Err(DownloadError::Status { url, status });
    }
    // Limited here, after decompression: ureq's own limit counts the bytes on the wire.
    let mut body = Vec::new();
    let reader = response.into_body().into_reader();
    reader
        .take(limit.saturating_add(1))
        .read_to_end(&mut body)
        .map_err(|error| failed(error.into()))?;
    if body.len() as u64 > limit {
        return Err(DownloadError::TooLarge { url, limit });
    }
    Ok(body)
}

fn agent(uri: &Uri, timeout: Duration) -> Agent {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum ciphers, which public files do not need"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crypto)
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .proxy(Proxy::try_from_env().filter(|_| !is_loopback(uri)))
        .https_only(uri.scheme_str() == Some("https"))
        .http_status_as_error(false)
        .timeout_global(Some(timeout.min(LONGEST_WAIT)))
        .user_agent(concat!("botlog/", env!("CARGO_PKG_VERSION")))
        .build()
        .new_agent()
}

pub(super) fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}
