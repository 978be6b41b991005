//! URLs as logs hold them: split, normalised and generalised.

#[cfg(test)]
mod fuzz;
mod kind;
mod named;
mod pattern;
mod shape;

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

pub(crate) use named::NamedSections;
pub(crate) use pattern::Pattern;
pub(crate) use shape::{is_language, is_number, is_token};

/// A path with its query, in printable ASCII. See [`normalise`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Url<'a> {
    pub text: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    pub fn new(text: &'a str) -> Self {
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        Self { text, path, query }
    }

    pub fn segments(self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        self.path.split('/').filter(|segment| !segment.is_empty())
    }

    /// The query's keys and values, still percent-encoded. Apache's listings separate them with `;`.
    pub fn parameters(self) -> impl Iterator<Item = (&'a str, &'a str)> + Clone {
        let pairs = self.query.split(['&', ';']).filter(|pair| !pair.is_empty());
        pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")))
    }

    /// The path with `;name=value` parameters cut off.
    pub fn bare_path(self) -> &'a str {
        self.path
            .split_once(';')
            .map_or(self.path, |(path, _)| path)
    }

    pub fn extension(self) -> Option<&'a str> {
        let name = self.bare_path().rsplit('/').next()?;
        let (_, extension) = name.rsplit_once('.')?;
        let plausible = extension.len() <= 11
            && extension.bytes().all(|b| b.is_ascii_alphanumeric())
            && extension.bytes().any(|b| b.is_ascii_alphabetic());
        plausible.then_some(extension)
    }
}

/// Splits a request target into the host of an absolute URL and the path with its query.
/// The path is empty for a target that is no URL, such as `*` or a TLS handshake.
pub(crate) fn split_target(target: &[u8]) -> (&[u8], Cow<'_, [u8]>) {
    if target.starts_with(b"/") {
        return (b"", target.into());
    }
    let scheme = target
        .iter()
        .take_while(|b| b.is_ascii_alphabetic())
        .count();
    let Some(rest) = target[scheme..].strip_prefix(b"://") else {
        return (b"", Cow::Borrowed(b""));
    };
    let (host, path) = rest.split_at(memchr::memchr3(b'/', b'?', b'#', rest).unwrap_or(rest.len()));
    let path = if path.starts_with(b"/") {
        path.into()
    } else {
        [b"/", path].concat().into()
    };
    (host, path)
}

/// Percent-encodes whatever is not printable ASCII, as a well-behaved client would have done.
/// That gives raw and encoded spellings one form, and makes every URL safe to print.
pub(crate) fn normalise(path: &[u8]) -> Cow<'_, [u8]> {
    const UNPRINTABLE: &AsciiSet = &CONTROLS.add(b' ');
    // Without an early exit, this compiles to vector instructions.
    if path
        .iter()
        .fold(true, |printable, b| printable & b.is_ascii_graphic())
    {
        return path.into();
    }
    percent_encode(path, UNPRINTABLE)
        .to_string()
        .into_bytes()
        .into()
}

/// A host name in lower case, without port or final dot. Empty where the log names none.
pub(crate) fn normalise_host(host: &[u8]) -> String {
    let host = &host[..host.len().min(255)];
    let host = String::from_utf8_lossy(&normalise(host.trim_ascii())).to_ascii_lowercase();
    let name = match host.rsplit_once(':') {
        Some((name, port)) if is_number(port) && (name.ends_with(']') || !name.contains(':')) => {
            name
        }
        _ => &host,
    };
    match name.trim_end_matches('.') {
        "-" | "_" => String::new(),
        name => name.to_owned(),
    }
}

pub(crate) fn decode(text: &str) -> Cow<'_, str> {
    if text.contains('%') {
        percent_decode_str(text).decode_utf8_lossy()
    } else {
        text.into()
    }
}

/// A hash that a page's aliases share: other letter case, a final slash, `index.html`.
/// It is the same on every run and machine, because samples are drawn by it.
pub(crate) fn alias_hash(url: &[u8]) -> u64 {
    let (mut path, query) = url.split_at(memchr::memchr(b'?', url).unwrap_or(url.len()));
    for index in [
        &b"/index.html"[..],
        b"/index.htm",
        b"/index.php",
        b"/default.aspx",
    ] {
        path = path.strip_suffix(index).unwrap_or(path);
    }
    while let Some(shorter) = path.strip_suffix(b"/") {
        path = shorter;
    }
    let mut hash = xxhash_rust::xxh3::xxh3_64(query);
    for piece in path.chunks(64) {
        let mut lower = [0; 64];
        let lower = &mut lower[..piece.len()];
        lower.copy_from_slice(piece);
        lower.make_ascii_lowercase();
        hash = xxhash_rust::xxh3::xxh3_64_with_seed(lower, hash);
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absolute_targets_give_their_host() {
        let split = |target: &str| {
            let (host, path) = split_target(target.as_bytes());
            (
                normalise_host(host),
                String::from_utf8(path.into_owned()).unwrap(),
            )
        };
        assert_eq!(
            split("https://Example.com:443/a?b"),
            ("example.com".into(), "/a?b".into())
        );
        assert_eq!(
            split("http://[2001:db8::1]:80?x"),
            ("[2001:db8::1]".into(), "/?x".into())
        );
        assert_eq!(split("*"), (String::new(), String::new()));
    }

    #[test]
    fn raw_bytes_are_percent_encoded() {
        assert_eq!(&*normalise("/é b\x1b%20".as_bytes()), b"/%C3%A9%20b%1B%20");
    }

    #[test]
    fn aliases_share_a_hash() {
        let hash = |url: &str| alias_hash(url.as_bytes());
        assert_eq!(hash("/Docs/index.html"), hash("/docs"));
        assert_eq!(hash("/docs/?a=1"), hash("/docs?a=1"));
        assert_ne!(hash("/docs?a=1"), hash("/docs?a=2"));
    }
}
