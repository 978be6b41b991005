//! URLs as logs hold them: split, normalised and generalised.

mod duplicates;
mod family;
#[cfg(test)]
mod fuzz;
mod identity;
mod kind;
mod named;
mod pattern;
mod pieces;
mod probe;
mod role;
mod shape;

use std::borrow::Cow;

use bstr::ByteVec;
use percent_encoding::percent_decode_str;

use crate::util::find;
pub(crate) use duplicates::{likely_duplicate_hash, likely_duplicate_hash_of};
pub(crate) use family::UrlFamily;
pub(crate) use identity::{
    decode_punctuation, escape_unprintable, escaped_host, needlessly_escaped, normalise,
    normalise_host, normalise_to_string, without_www,
};
pub(crate) use named::NamedSections;
pub(crate) use pattern::Pattern;
use pieces::Pieces;
pub(crate) use shape::{is_language, is_number, is_token, is_variable};

/// A path with its query, in the form that [`normalise`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Url<'a> {
    pub text: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        let (path, query) = split_at(text, b'?');
        Self { text, path, query }
    }

    #[inline]
    pub fn segments(self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        Pieces::<b'/', b'/'>(self.path)
    }

    /// The query's keys and values, still percent-encoded. Apache's listings separate them with
    /// `;`.
    #[inline]
    pub fn parameters(self) -> impl Iterator<Item = (&'a str, &'a str)> + Clone {
        Pieces::<b'&', b';'>(self.query).map(|pair| split_at(pair, b'='))
    }

    /// The path with `;name=value` parameters cut off.
    #[inline]
    pub fn bare_path(self) -> &'a str {
        split_at(self.path, b';').0
    }

    /// The file extension without its dot. A number, as in `/v1.2`, is not one.
    pub fn extension(self) -> Option<&'a str> {
        const LONGEST: usize = 11;
        let path = self.bare_path();
        let tail = path.bytes().rev().take(LONGEST);
        let length = tail.take_while(u8::is_ascii_alphanumeric).count();
        let (name, extension) = path.split_at(path.len() - length);
        let plausible = name.ends_with('.') && extension.bytes().any(|b| b.is_ascii_alphabetic());
        plausible.then_some(extension)
    }
}

/// Splits around the first `mark`, which must be ASCII. Much faster than `str::split_once`.
#[inline]
fn split_at(text: &str, mark: u8) -> (&str, &str) {
    find::byte(mark, text.as_bytes()).map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

/// Splits a request target into the host of an absolute URL and the path with its query.
/// The path is empty for a target that is no URL, such as `*` or a TLS handshake.
pub(crate) fn split_target(target: &[u8]) -> (&[u8], Cow<'_, [u8]>) {
    if target.starts_with(b"/") {
        return (b"", target.into());
    }
    let Some((host, path)) = split_link(target) else {
        return (b"", Cow::Borrowed(b""));
    };
    let path = if path.starts_with(b"/") {
        path.into()
    } else {
        [b"/", path].concat().into()
    };
    (host, path)
}

/// Splits an absolute URL into its host and all that follows it.
#[inline]
pub(crate) fn split_link(link: &[u8]) -> Option<(&[u8], &[u8])> {
    let scheme = link.iter().take_while(|b| b.is_ascii_alphabetic()).count();
    let rest = link[scheme..].strip_prefix(b"://")?;
    Some(rest.split_at(memchr::memchr3(b'/', b'?', b'#', rest).unwrap_or(rest.len())))
}

/// Decodes all percent-escapes. Bytes that are not UTF-8 become U+FFFD.
pub(crate) fn decode(text: &str) -> Cow<'_, str> {
    if find::byte(b'%', text.as_bytes()).is_none() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    bytes.extend(percent_decode_str(text));
    bytes.into_string_lossy().into()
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
}
