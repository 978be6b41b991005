//! One GET request under botlog's own name, without redirects or cookies.

use std::io::Read;
use std::time::Instant;

use ureq::http::{Response, Uri, header};
use ureq::{Agent, Body};

use super::{http_proxy, trust_store};

pub(crate) enum HttpFailure {
    TimedOut,
    Other(String),
}

impl From<ureq::Error> for HttpFailure {
    fn from(cause: ureq::Error) -> Self {
        match cause {
            ureq::Error::Timeout(_) => Self::TimedOut,
            cause => Self::Other(trust_store::explain(&cause).unwrap_or_else(|| cause.to_string())),
        }
    }
}

/// A status and headers, with a body that has not been read yet.
pub(crate) struct HttpAnswer(Response<Body>);

impl HttpAnswer {
    /// The body must arrive by the `deadline` too.
    pub fn get(url: &str, accept: &str, deadline: Instant) -> Result<Self, HttpFailure> {
        let uri = Uri::try_from(url).map_err(|cause| HttpFailure::Other(cause.to_string()))?;
        let agent = agent(&uri, deadline).map_err(HttpFailure::Other)?;
        Ok(Self(agent.get(&uri).header(header::ACCEPT, accept).call()?))
    }

    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    /// Each header's name, in lower case, and its value.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let headers = self.0.headers().iter();
        headers.map(|(name, value)| (name.as_str(), value.as_bytes()))
    }

    /// `None` unless it is a redirect.
    pub fn location(&self) -> Option<&[u8]> {
        let location = self.0.headers().get(header::LOCATION)?.as_bytes();
        self.0.status().is_redirection().then_some(location)
    }

    /// Reads up to one byte past `limit`, so that the caller can tell that there is more.
    pub fn body(self, limit: u64) -> Result<Vec<u8>, HttpFailure> {
        // Limited here, after decompression: ureq's own limit counts the bytes on the wire.
        let (mut bytes, body) = (Vec::new(), self.0.into_body().into_reader());
        let read = body.take(limit.saturating_add(1)).read_to_end(&mut bytes);
        read.map_err(ureq::Error::from)?;
        Ok(bytes)
    }
}

fn agent(uri: &Uri, deadline: Instant) -> Result<Agent, String> {
    let config = Agent::config_builder()
        .tls_config(trust_store::tls_config())
        .proxy(http_proxy::proxy_for(uri, |name| std::env::var(name).ok())?)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(deadline.saturating_duration_since(Instant::now())))
        .user_agent(concat!("botlog/", env!("CARGO_PKG_VERSION")));
    Ok(config.build().new_agent())
}
