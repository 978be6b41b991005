//! URL identity: the one definition of when two spellings are the same URL.
//!
//! Two URLs are the same if [`normalise_host`] and [`normalise`] give the same text for both.
//! Everything that counts, filters or joins by URL compares these forms. So the following make no
//! difference: the case of percent-escapes, escaped unreserved characters, raw or escaped
//! non-ASCII bytes, a Unicode host or its punycode, the host's case, the port and the scheme.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode, percent_encode_byte};

use super::is_number;

/// The limit of DNS on a name, in bytes.
const LONGEST_HOST: usize = 255;

/// Returns the normal form of a path with its query (RFC 3986, section 6.2.2).
///
/// The result is printable ASCII, with escapes in upper case and none for letters, digits and
/// `-._~`. A `%` that starts no escape is kept, and so are `.` and `..` segments. A URL that is
/// already in normal form is returned as it is, without allocating.
#[inline]
pub(crate) fn normalise(url: &[u8]) -> Cow<'_, [u8]> {
    if all_bytes(url, |byte| byte.is_ascii_graphic() & (byte != b'%')) {
        return url.into();
    }
    let printable = escape_unprintable(url);
    respell_escapes(&printable, is_unreserved).map_or(printable, Cow::Owned)
}

/// [`normalise`], for callers that need text.
pub(crate) fn normalise_to_string(url: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(&normalise(url.as_ref())).into_owned()
}

/// The characters that `url` escapes although they need no escape, and that [`normalise`] decodes.
pub(crate) fn needlessly_escaped(url: &[u8]) -> impl Iterator<Item = char> {
    let escaped = url.array_windows().filter_map(escaped_byte);
    escaped.filter(|byte| is_unreserved(*byte)).map(char::from)
}

/// Takes a normalised URL one step further, for matching it against a list of pages.
///
/// Sitemap generators and crawlers disagree on whether to escape `,`, `(` and other punctuation
/// that does not delimit a URL's parts, so this decodes it. That cannot be part of the identity,
/// because robots.txt tells `%2C` from `,` (RFC 9309, section 2.2.2).
pub(crate) fn decode_punctuation(url: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"/?&=%#+;".contains(&byte);
    let decoded = respell_escapes(url.as_bytes(), is_plain);
    let decoded = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.map_or(url.into(), Cow::Owned)
}

/// Returns the normal form of a host: in lower case and punycode, without port or final dot.
///
/// The result is empty if the log names no host. Text that is not a valid name is kept, escaped.
pub(crate) fn normalise_host(host: &[u8]) -> String {
    let escaped = escaped_host(host);
    if !escaped.contains('%') {
        return escaped;
    }
    match ::url::Host::parse(&escaped) {
        Ok(ascii) => escaped_host(ascii.to_string().as_bytes()),
        Err(_) => escaped,
    }
}

/// The first step of [`normalise_host`], which leaves a Unicode name percent-encoded.
///
/// A store hashes this form of a `--site` host into its request ids, so it must never change.
pub(crate) fn escaped_host(host: &[u8]) -> String {
    // A name read back from a store may already be escaped, at three bytes for each.
    let longest = LONGEST_HOST * if host.contains(&b'%') { 3 } else { 1 };
    let host = escape_unprintable(host[..host.len().min(longest)].trim_ascii());
    let host = String::from_utf8_lossy(&host).to_ascii_lowercase();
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

/// Percent-encodes whatever is not printable ASCII, and leaves existing escapes as they are.
pub(crate) fn escape_unprintable(text: &[u8]) -> Cow<'_, [u8]> {
    const UNPRINTABLE: &AsciiSet = &CONTROLS.add(b' ');
    if all_bytes(text, |byte| byte.is_ascii_graphic()) {
        return text.into();
    }
    let escaped = percent_encode(text, UNPRINTABLE).to_string();
    escaped.into_bytes().into()
}

/// Like `Iterator::all`, but tests 16 bytes at a time, which compiles to vector instructions.
#[inline]
fn all_bytes(text: &[u8], test: impl Fn(u8) -> bool) -> bool {
    let all = |bytes: &[u8]| bytes.iter().fold(true, |all, &byte| all & test(byte));
    // The last chunk overlaps the one before it, which avoids a byte-by-byte loop at the end.
    match text.last_chunk::<16>() {
        Some(last) => all(last) && text.as_chunks::<16>().0.iter().all(|chunk| all(chunk)),
        None => all(text),
    }
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Decodes the escapes of bytes that are plain, and puts all other escapes in upper case.
/// Returns `None` if that changes nothing.
fn respell_escapes(url: &[u8], is_plain: impl Fn(u8) -> bool) -> Option<Vec<u8>> {
    let (mut respelled, mut copied) = (Vec::new(), 0);
    for at in (0..url.len()).filter(|at| url[*at] == b'%') {
        let escape = url[at..].first_chunk();
        let Some((escape, byte)) = escape.and_then(|it| Some((it, escaped_byte(it)?))) else {
            continue;
        };
        let spelling = if is_plain(byte) && !would_join_stray_percent(&url[..at], byte) {
            &[byte]
        } else if escape.iter().any(u8::is_ascii_lowercase) {
            percent_encode_byte(byte).as_bytes()
        } else {
            continue;
        };
        respelled.reserve(url.len() - copied);
        respelled.extend_from_slice(&url[copied..at]);
        respelled.extend_from_slice(spelling);
        copied = at + escape.len();
    }
    (copied > 0).then(|| {
        respelled.extend_from_slice(&url[copied..]);
        respelled
    })
}

#[inline]
fn escaped_byte(text: &[u8; 3]) -> Option<u8> {
    let &[b'%', high, low] = text else {
        return None;
    };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    Some((digit(high)? * 16 + digit(low)?) as u8)
}

/// Decoding the `%41` of `%2%41` would give `%2A`, an escape that the URL never had.
fn would_join_stray_percent(before: &[u8], decoded: u8) -> bool {
    decoded.is_ascii_hexdigit()
        && match before {
            [.., b'%'] => true,
            [.., b'%', digit] => digit.is_ascii_hexdigit(),
            _ => false,
        }
}

/// A host's name as it is shared with its twin that has `www.`.
pub(crate) fn without_www(host: &str) -> &str {
    host.trim_start_matches("www.")
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode;

    use super::*;

    #[test]
    fn raw_bytes_are_percent_encoded() {
        assert_eq!(&*normalise("/é b\x1b%20".as_bytes()), b"/%C3%A9%20b%1B%20");
    }

    #[test]
    fn escapes_get_one_spelling() {
        let url = normalise_to_string("/%7ea%2fb%c3%A9%2C");
        assert_eq!(url, "/~a%2Fb%C3%A9%2C");
        assert_eq!(decode_punctuation(&url), "/~a%2Fb%C3%A9,");
        assert_eq!(decode_punctuation("/100%%+1%é%4"), "/100%%+1%é%4");
    }

    #[test]
    fn a_url_in_normal_form_is_borrowed() {
        for url in ["/a?b", "/%C3%A9", "/%2541", "/%252f", "/%2%41", "/%", "/%d"] {
            let normal = normalise(url.as_bytes());
            assert!(matches!(normal, Cow::Borrowed(_)), "{url}");
        }
    }

    /// Tries every text of up to seven bytes that can form `%25`, `%41`, `%2e` and cut escapes.
    #[test]
    fn normalising_keeps_the_meaning_and_is_idempotent() {
        const ALPHABET: &[u8] = b"%2541e";
        for length in 0..=7 {
            for number in 0..ALPHABET.len().pow(length) {
                let letter = |at| ALPHABET[number / ALPHABET.len().pow(at) % ALPHABET.len()];
                let url = Vec::from_iter((0..length).map(letter));
                let normal = normalise(&url);
                assert!(percent_decode(&normal).eq(percent_decode(&url)), "{url:?}");
                assert!(matches!(normalise(&normal), Cow::Borrowed(_)), "{url:?}");
            }
        }
    }

    #[test]
    fn hosts_get_one_spelling() {
        for host in [
            "bücher.example",
            "BÜCHER.example.:443",
            "b%c3%bccher.ex%41mple",
            "XN--bcher-kva.example:80",
        ] {
            assert_eq!(normalise_host(host.as_bytes()), "xn--bcher-kva.example");
        }
        assert_eq!(normalise_host(b"A\xff b"), "a%ff%20b");
        assert_eq!(normalise_host(b"127.1"), "127.1");
    }

    #[test]
    fn a_long_host_is_the_same_when_read_back_escaped() {
        let host = format!("{0}.{0}.example", "я".repeat(30));
        let stored = escaped_host(host.as_bytes());
        let normal = normalise_host(host.as_bytes());
        assert_eq!(normalise_host(stored.as_bytes()), normal);
    }
}
