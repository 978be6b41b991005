//! Decodes URLs for reading. Whatever would change their structure, or cannot be seen, stays escaped.

use std::sync::LazyLock;

use percent_encoding::{percent_decode_str, percent_encode_byte};
use regex::{Captures, Regex};

/// A run of escapes, which may have been cut short, or a label of a host in punycode.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"((?:%[0-9A-Fa-f]{2})+)(%[0-9A-Fa-f]?…|…)?|\bxn--[a-z0-9-]+").expect("a constant")
});
/// Controls, spaces, marks of direction, and other characters without a shape.
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]").expect("a constant")
});

pub(super) fn decoded(text: &str) -> String {
    let decode = |found: &Captures<'_>| match found.get(1) {
        Some(escapes) => {
            let before = text[..escapes.start()].chars().next_back();
            let after = text[escapes.end()..].chars().next();
            let is_cut = found.get(2).is_some();
            escapes_decoded(escapes.as_str(), [before, after], is_cut)
        }
        None => match idna::domain_to_unicode(&found[0]) {
            (label, Ok(())) if !INVISIBLE.is_match(&label) => label,
            _ => found[0].to_owned(),
        },
    };
    ENCODED.replace_all(text, decode).into_owned()
}

/// `around` has the characters on either side of the escapes.
fn escapes_decoded(escapes: &str, around: [Option<char>; 2], is_cut: bool) -> String {
    let bytes = Vec::from_iter(percent_decode_str(escapes));
    let escaped = |bytes: &[u8]| String::from_iter(bytes.iter().copied().map(percent_encode_byte));
    // An older encoding, such as Windows-1251, may pass for UTF-8 in places.
    let valid = match str::from_utf8(&bytes) {
        Ok(valid) => valid,
        Err(error) if is_cut && error.error_len().is_none() => {
            bytes.utf8_chunks().next().map_or("", |it| it.valid())
        }
        Err(_) => return escapes.to_owned() + if is_cut { "…" } else { "" },
    };
    let letters = [around[0]].into_iter().chain(valid.chars().map(Some));
    let letters = Vec::from_iter(letters.chain([around[1]]));
    let is_in_word = |it: Option<char>| it.is_some_and(char::is_alphanumeric);
    let mut text = String::new();
    for &[before, letter, after] in letters.array_windows() {
        let mut buffer = [0; 4];
        let letter = &*letter.unwrap_or_default().encode_utf8(&mut buffer);
        let is_readable = match letter {
            // Persian has the second within words. At the end of one, either is a fault to be seen.
            " " | "\u{200c}" => is_in_word(before) && is_in_word(after),
            "/" | "?" | "&" | "=" | "%" | "#" | "+" | ";" | "*" => false,
            _ => !INVISIBLE.is_match(letter),
        };
        match is_readable {
            true => text += letter,
            false => text += &escaped(letter.as_bytes()),
        }
    }
    text + if is_cut { "…" } else { "" }
}
