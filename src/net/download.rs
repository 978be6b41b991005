//! HTTP downloads, bounded in size and time.

use std::time::{Duration, Instant};

use ureq::http::Uri;

use super::{HttpAnswer, HttpFailure};
use crate::model::url::escape_unprintable;
use crate::util::words::excerpt;

/// Longer waits are cut to this, so that a deadline cannot overflow.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(86_400);
pub(crate) const MOST_REDIRECTS: usize = 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum DownloadError {
    #[error("{url} answered with status {status}")]
    Status { url: String, status: u16 },
    #[error("{url} did not answer in time")]
    TimedOut { url: String },
    #[error("cannot fetch {url}: {cause}")]
    Failed { url: String, cause: String },
}

pub(crate) struct Downloaded {
    pub bytes: Vec<u8>,
    /// Where the redirects led.
    pub url: String,
}

/// Fetches up to one byte past `limit`, so that the caller can tell that there is more.
///
/// Redirects are followed to the URLs that `may_follow` accepts, and never from HTTPS to HTTP.
/// ureq would follow them itself, but with the proxy and the rules of the first URL.
pub(crate) fn download(
    url: &str,
    limit: u64,
    timeout: Duration,
    may_follow: &dyn Fn(&str) -> bool,
) -> Result<Downloaded, DownloadError> {
    let refuse = |cause: String| DownloadError::Failed {
        url: url.into(),
        cause,
    };
    let deadline = Instant::now() + timeout.min(LONGEST_WAIT);
    // `Uri` takes neither a Unicode host nor a space, as a browser's address bar shows them.
    let ascii = url::Url::parse(url).map_err(|cause| refuse(cause.to_string()))?;
    let mut uri = Uri::try_from(ascii.as_str()).map_err(|cause| refuse(cause.to_string()))?;
    let failed = |failure| match failure {
        HttpFailure::TimedOut => DownloadError::TimedOut { url: url.into() },
        HttpFailure::Other(cause) => refuse(cause),
    };
    for _ in 0..=MOST_REDIRECTS {
        let answer = HttpAnswer::get(&uri.to_string(), "*/*", deadline).map_err(failed)?;
        if let Some(location) = answer.location() {
            uri = follow(&uri, location, may_follow).map_err(refuse)?;
            continue;
        }
        if !(200..300).contains(&answer.status()) {
            let (url, status) = (url.into(), answer.status());
            return Err(DownloadError::Status { url, status });
        }
        let (bytes, url) = (answer.body(limit).map_err(failed)?, uri.to_string());
        return Ok(Downloaded { bytes, url });
    }
    Err(refuse(format!("more than {MOST_REDIRECTS} redirects")))
}

/// Returns the URL that a `Location` header leads to, or why it is not followed.
fn follow(from: &Uri, location: &[u8], may_follow: &dyn Fn(&str) -> bool) -> Result<Uri, String> {
    let refuse = |why| format!("it redirects to {}, which is {why}", excerpt(location));
    let to = join(from, location).ok_or_else(|| refuse("not a URL"))?;
    match (from.scheme_str(), to.scheme_str()) {
        (Some("https"), to) if to != Some("https") => Err(refuse("not HTTPS")),
        _ if !may_follow(&to.to_string()) => Err(refuse("on another host")),
        _ => Ok(to),
    }
}

/// Resolves a possibly relative `location` as a browser would.
fn join(base: &Uri, location: &[u8]) -> Option<Uri> {
    let location = escape_unprintable(location);
    let base = url::Url::parse(&base.to_string()).ok()?;
    let joined = base.join(str::from_utf8(&location).ok()?).ok()?;
    joined.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_may_be_relative_and_never_leaves_https() {
        let from = "https://a.example/b/c/d?e".parse().unwrap();
        let to = |location: &str| follow(&from, location.as_bytes(), &|_| true);
        for (location, expected) in [
            ("https://f.example/g", "https://f.example/g"),
            ("//f.example/g", "https://f.example/g"),
            ("/é g", "https://a.example/%C3%A9%20g"),
            ("?f=http://g", "https://a.example/b/c/d?f=http://g"),
            (
                "//bücher.example/%7e%c3",
                "https://xn--bcher-kva.example/%7e%c3",
            ),
            ("f", "https://a.example/b/c/f"),
            ("./../f", "https://a.example/b/f"),
            ("../../../f", "https://a.example/f"),
        ] {
            assert_eq!(to(location).unwrap().to_string(), expected);
        }
        assert!(to("http://a.example/").unwrap_err().contains("not HTTPS"));
    }
}
