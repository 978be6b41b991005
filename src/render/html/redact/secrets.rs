//! Masks passwords, session ids, tokens and e-mail addresses. They are looked for with all escapes
//! undone, and the rest of the text is kept as it was written.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::tokens::{is_garbled, is_plain, is_random, is_secret_parameter, is_secret_segment};
use super::unescaped::Unescaped;
use crate::model::url::Url;

const MASK: &str = "[hidden]";
/// How many segments before a token may say that it is one, as in `/reset/USER/TOKEN`.
const PATH_CONTEXT: usize = 3;
/// How much of a value or of a host is looked at, which bounds the work on a URL of many delimiters.
const JUDGED_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EmailAddresses {
    Mask,
    Keep,
}

type Pattern = LazyLock<Regex>;

static KEY: Pattern = LazyLock::new(|| pattern(r"[\w.\[\]-]+="));
static JSON_MEMBER: Pattern = LazyLock::new(|| pattern(r#"["']([\w-]+)["'] ?: ?["']?([^"',}]+)"#));
static AUTHORITY: Pattern = LazyLock::new(|| pattern("//"));
/// A domain that starts with a number is an image's density or a package's version.
static EMAIL: Pattern = LazyLock::new(|| {
    pattern(
        r"[\w.+'\x80-\xff-]+@(?:\d*[a-wyzA-Z\x80-\xff]|\d*x[\w-]|x|\d{3,})[\w\x80-\xff-]*(?:(?:\.[\w\x80-\xff-]+)+|\xe2\x80\xa6)",
    )
});
/// What the one group that takes part matches is secret.
static SHAPES: Pattern = LazyLock::new(|| {
    let shapes = [
        // A JSON Web Token, or any other JSON in Base64.
        r"(eyJ[\w-]{8,}(?:\.[\w-]+)*)",
        // Credentials before a host, without a scheme.
        r"([\w.+-]+:[^\s/@:]+)@[A-Za-z]",
        // ASP.NET's sessions without cookies.
        r"\([SFA]\(([\w-]+)\)",
        r"(?i:bearer)[ +]([\w.~/-]{12,})",
        // A server's own folders, which faulty links give away.
        r"/home\d*/([\w.-]+)/(?:public_html|htdocs|httpdocs|www|domains)\b",
        r"/(?:var|srv)/www/((?:vhosts/)?[\w.-]+)/",
    ];
    pattern(&shapes.join("|"))
});
static PATH: Pattern = LazyLock::new(|| pattern(r"(?:/[\w.~:=+\x80-\xff*-]+){2,}"));
static WORD: Pattern = LazyLock::new(|| pattern(r"([\w-]{16,})(\.\w+)*"));
static CUT_WORD: Pattern = LazyLock::new(|| pattern(r"([A-Za-z\d]{4,})\xe2\x80\xa6"));

fn pattern(source: &str) -> Regex {
    let built = RegexBuilder::new(source).unicode(false).build();
    built.expect("the pattern is a constant, and tested")
}

pub(super) fn without_secrets(text: &str, emails: EmailAddresses) -> String {
    let plain = Unescaped::new(text);
    let bytes = &plain.bytes;
    let mut found = [
        parameters(&plain),
        credentials(&plain),
        segments(bytes),
        tokens(bytes),
        cut_tokens(bytes),
    ]
    .concat();
    for shape in SHAPES.captures_iter(bytes) {
        found.extend(shape.iter().skip(1).flatten().map(|it| it.range()));
    }
    if emails == EmailAddresses::Mask {
        found.extend(EMAIL.find_iter(bytes).map(|it| it.range()));
    }
    found.sort_unstable_by_key(|range| range.start);

    let (mut masked, mut copied) = (String::new(), None);
    for range in found.into_iter().map(|range| plain.original(range)) {
        let (start, end) = (
            text.floor_char_boundary(range.start),
            text.ceil_char_boundary(range.end),
        );
        if copied.is_none_or(|copied| start > copied) {
            masked.extend([&text[copied.unwrap_or(0)..start], MASK]);
        }
        copied = copied.max(Some(end));
    }
    masked + &text[copied.unwrap_or(0)..]
}

fn lossy(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The values of `name=value` and `"name":"value"` that are secret.
fn parameters(text: &Unescaped) -> Vec<Range<usize>> {
    let bytes = &text.bytes;
    let mut found = Vec::<Range<usize>>::new();
    for key in KEY.find_iter(bytes) {
        if found.last().is_some_and(|last| key.start() < last.end) {
            continue;
        }
        let is_in_path =
            bytes[..key.start()].ends_with(b";") && !bytes[..key.start()].contains(&b'?');
        let ends: &[u8] = if is_in_path { b"&# \n?;/" } else { b"&# \n" };
        // The punctuation of the sentence around a URL is no part of it.
        let value_up_to = |longest| {
            let part = text.part_after(key.end() - 1, ends, longest);
            let last = bytes[part.clone()]
                .iter()
                .rposition(|it| !b".,:;)`'\"".contains(it));
            part.start..part.start + last.map_or(0, |last| last + 1)
        };
        let value = lossy(&bytes[value_up_to(JUDGED_BYTES)]);
        let is_pattern = value.chars().all(|it| "*$…".contains(it));
        if !is_pattern && is_secret_parameter(&lossy(key.as_bytes()), &value) {
            found.push(value_up_to(usize::MAX));
        }
    }
    for member in JSON_MEMBER.captures_iter(bytes) {
        let is_secret = is_secret_parameter(&lossy(&member[1]), &lossy(&member[2]));
        found.extend(member.get(2).filter(|_| is_secret).map(|it| it.range()));
    }
    found
}

/// What is left of a token in a shortened URL. It is too short to judge, unless it is a plain word.
fn cut_tokens(text: &[u8]) -> Vec<Range<usize>> {
    let stubs = CUT_WORD.captures_iter(text).filter_map(|it| it.get(1));
    let odd = stubs.filter(|stub| !is_plain(&lossy(stub.as_bytes())));
    odd.map(|stub| stub.range()).collect()
}

/// What stands between `//` and the `@` before a host.
fn credentials(text: &Unescaped) -> Vec<Range<usize>> {
    let before_host = |slashes: regex::bytes::Match<'_>| {
        let authority = text.part_after(slashes.end() - 1, b"/ \n", JUDGED_BYTES);
        let length = text.bytes[authority.clone()]
            .iter()
            .rposition(|it| *it == b'@');
        Some(authority.start..authority.start + length.filter(|it| *it > 0)?)
    };
    AUTHORITY
        .find_iter(&text.bytes)
        .filter_map(before_host)
        .collect()
}

/// The parts of `text` between `separators`, each with its range in the text that starts at `start`.
fn split<'a>(
    text: &'a [u8],
    mut start: usize,
    separators: &'a [u8],
) -> impl Iterator<Item = (Range<usize>, &'a str)> {
    text.split(|it| separators.contains(it)).map(move |part| {
        let range = start..start + part.len();
        start = range.end + 1;
        (range, str::from_utf8(part).unwrap_or_default())
    })
}

/// The path segments that those before them show to be secret.
fn segments(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for path in PATH.find_iter(text) {
        let mut before = Vec::new();
        for (range, segment) in split(path.as_bytes(), path.start(), b"/") {
            let bare = segment.trim_end_matches(['.', ':']);
            let context = &before[before.len().saturating_sub(PATH_CONTEXT)..];
            if is_secret_segment(context, bare) && !Url::new(bare).is_asset() {
                found.push(range.start..range.start + bare.len());
            }
            before.push(segment);
        }
    }
    found
}

/// Whatever looks random, wherever it is. The words of a slug around it stay.
fn tokens(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for captures in WORD.captures_iter(text) {
        let whole = captures.get_match();
        // A hash in the name of an image or a script guards nothing.
        if captures.get(2).is_some() && Url::new(&lossy(whole.as_bytes())).is_asset() {
            continue;
        }
        for (range, word) in split(whole.as_bytes(), whole.start(), b".") {
            if !word.starts_with("xn--") {
                found.extend(
                    random_part(word).map(|it| range.start + it.start..range.start + it.end),
                );
            }
        }
    }
    found
}

/// The stretch from a word's first odd part to its last, if that is random.
fn random_part(word: &str) -> Option<Range<usize>> {
    let parts = Vec::from_iter(split(word.as_bytes(), 0, b"-_"));
    let mut odd = parts
        .iter()
        .filter(|(_, part)| !is_plain(part) || is_random(part));
    let first = odd.next()?;
    let stretch = first.0.start..odd.next_back().unwrap_or(first).0.end;
    // A title such as `iPhone15-vs-GalaxyS24` has no long part, and a token nearly always has.
    let has_long_part = parts
        .iter()
        .any(|(_, part)| part.len() >= 12 && !is_plain(part));
    let is_token = parts.iter().any(|(_, part)| is_random(part))
        || (has_long_part && is_random(&word[stretch.clone()]));
    (is_token || is_garbled(&word[stretch.clone()])).then_some(stretch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stub_of_a_shortened_token_is_masked_and_that_of_a_word_is_not() {
        let masked = |text| without_secrets(text, EmailAddresses::Mask);
        assert_eq!(masked("/a/a8Kd93LmQ… and"), "/a/[hidden]… and");
        assert_eq!(masked("/a/long-artic… and"), "/a/long-artic… and");
    }
}
