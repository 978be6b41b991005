//! A request's key. It is taken as raw bytes from every request, and spelt out once for each
//! distinct value.

use std::net::IpAddr;

use super::row::address_of;
use crate::model::time::MINUTE;
use crate::model::{NETWORK_BYTES_V4, NETWORK_BYTES_V6, url};
use crate::report::{RankBy, RankedRow};
use crate::scan::ClassifiedRequest;
use crate::util::find;
use crate::verify::AsnDatabase;

/// Comes before a host name, and is longer than any address.
const NAME_MARK: [u8; 17] = [0; 17];

#[inline]
pub(super) fn write_raw(by: RankBy, classified: &ClassifiedRequest<'_>, raw: &mut Vec<u8>) {
    let request = classified.request;
    match by {
        // A server that looks its clients up logs their names. With a chain, the peer is a proxy.
        RankBy::Address if classified.client.is_none() && request.forwarded.is_empty() => {
            raw.extend(NAME_MARK);
            raw.extend(&*request.peer);
        }
        RankBy::Address | RankBy::Owner | RankBy::Network => {
            let kept = match classified.client {
                Some(IpAddr::V4(four)) => {
                    raw.extend(four.octets());
                    NETWORK_BYTES_V4
                }
                Some(IpAddr::V6(six)) => {
                    raw.extend(six.octets());
                    NETWORK_BYTES_V6
                }
                None => 0,
            };
            if by == RankBy::Network {
                raw[kept..].fill(0);
            }
        }
        RankBy::Url | RankBy::Path => {
            let url = classified.url;
            let query = find::byte(b'?', url).filter(|_| by == RankBy::Path);
            raw.extend((classified.host_name.len() as u32).to_ne_bytes());
            raw.extend(classified.host_name);
            raw.extend(&url[..query.unwrap_or(url.len())]);
        }
        RankBy::Agent => raw.extend(&*request.agent),
        RankBy::Referrer => raw.extend(&*request.referrer),
        RankBy::Method => raw.extend(&*request.method),
        RankBy::Status => raw.extend(request.status.code().to_be_bytes()),
        RankBy::Minute => raw.extend((request.time.0 / MINUTE).to_be_bytes()),
        RankBy::Nothing => {}
    }
}

/// Several raw keys may have the same text, as two spellings of a URL do.
pub(super) fn text(by: RankBy, raw: &[u8], owners: &AsnDatabase) -> String {
    let address = || address_of(raw);
    let number = || raw.iter().fold(0, |all, byte| all << 8 | u32::from(*byte));
    let text = match by {
        RankBy::Address => match raw.strip_prefix(&NAME_MARK) {
            Some(name) => Some(String::from_utf8_lossy(name).into_owned()),
            None => address().map(|it| it.to_string()),
        },
        RankBy::Network => address().map(|it| match it {
            IpAddr::V4(_) => format!("{it}/{}", 8 * NETWORK_BYTES_V4),
            IpAddr::V6(_) => format!("{it}/{}", 8 * NETWORK_BYTES_V6),
        }),
        RankBy::Owner => address().and_then(|it| Some(owners.owner_of(it)?.to_string())),
        RankBy::Url | RankBy::Path => url_with_host(raw),
        RankBy::Agent | RankBy::Referrer | RankBy::Method => {
            Some(String::from_utf8_lossy(raw).into_owned())
        }
        RankBy::Status => Some(number().to_string()),
        // Padded, so that of two equally busy minutes the earlier ranks first.
        RankBy::Minute => Some(format!("{:08}", number())),
        RankBy::Nothing => None,
    };
    or_no_key(text.unwrap_or_default())
}

fn or_no_key(text: String) -> String {
    if text.is_empty() {
        RankedRow::NO_KEY.into()
    } else {
        text
    }
}

/// The host follows a space, which no normalised URL has.
fn url_with_host(raw: &[u8]) -> Option<String> {
    let (length, rest) = raw.split_first_chunk()?;
    let (host, url) = rest.split_at_checked(u32::from_ne_bytes(*length) as usize)?;
    let url = or_no_key(url::normalise_to_string(url));
    Some(match url::normalise_host(host).as_str() {
        "" => url,
        host => format!("{url} {host}"),
    })
}

/// Splits the host off the key of a URL or a path. Other keys have none.
pub(crate) fn split_host(by: RankBy, key: &str) -> (&str, Option<&str>) {
    match (by, key.split_once(' ')) {
        (RankBy::Url | RankBy::Path, Some((url, host))) => (url, Some(host)),
        _ => (key, None),
    }
}
