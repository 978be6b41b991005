//! Walks a JSON record without building it in memory.
//!
//! serde_json would refuse what servers write: nginx escapes a quote as `\x22`, passes on bytes
//! that are not UTF-8, and leaves unquoted variables empty.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag_no_case;
use nom::combinator::peek;
use nom::sequence::{preceded, terminated};

use super::Mismatch;
use super::grammar::{ParseResult, QuotedText, blanks, byte, expect, quoted_until, while_byte};
use super::record::{FieldVisitor, RecordField};

const MAX_DEPTH: usize = 64;

/// The only names in a list of headers that may give a role. A client can send any other, such as
/// `Status`.
const KNOWN_HEADERS: [&str; 5] = [
    "user-agent",
    "referer",
    "host",
    ":authority",
    "x-forwarded-for",
];

/// Calls `visit` with each string, number or other single value of the object that is the whole of
/// `line`.
#[inline]
pub(super) fn walk<'a>(
    line: &'a [u8],
    visit: &mut impl FnMut(RecordField<'a>),
) -> Result<(), Mismatch> {
    walk_with_keys(line, |_, _| {}, visit)
}

/// Like [`walk`], and calls `enter` with the depth and name of each key, before its value.
#[inline]
pub(super) fn walk_with_keys<'a>(
    line: &'a [u8],
    enter: impl FnMut(usize, &'a [u8]),
    visit: impl FieldVisitor<'a>,
) -> Result<(), Mismatch> {
    let (inside, ()) = expect("a JSON object", byte(b'{')).parse(line)?;
    let mut walker = JsonWalker { enter, visit };
    match walker
        .object(inside, RecordField::default(), 1)?
        .trim_ascii()
    {
        b"" | b"," => Ok(()),
        rest => Err(Mismatch::at("the end of the line", rest)),
    }
}

#[inline(always)]
fn string(input: &[u8]) -> ParseResult<'_, QuotedText<'_>> {
    quoted_until(|_| true)(input)
}

/// A string and a colon. It is written out, since nom's `terminated` is not inlined here.
#[inline(always)]
fn key(input: &[u8]) -> ParseResult<'_, QuotedText<'_>> {
    let (rest, name) = string(input)?;
    Ok((byte(b':')(blanks(rest)?.0)?.0, name))
}

/// A number, a boolean, `null` or nothing at all.
#[inline(always)]
fn bare_value(input: &[u8]) -> ParseResult<'_, QuotedText<'_>> {
    let (rest, text) = while_byte(|b| !matches!(b, b',' | b'}' | b']' | b'"'))(input)?;
    let raw = match text.trim_ascii_end() {
        b"null" => b"",
        text => text,
    };
    Ok((
        rest,
        QuotedText {
            raw,
            has_escapes: false,
        },
    ))
}

/// An item in a list of headers, `{"name": "Host", "value": …}`, up to its value. The output is the name,
/// which may also come second.
fn header_name(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let mark = |wanted| (blanks, byte(wanted), blanks);
    let name_key = || alt((tag_no_case("\"name\""), tag_no_case("\"key\"")));
    let name = || preceded((name_key(), mark(b':')), string);
    let value_key = || (tag_no_case("\"value\""), mark(b':'));
    let name_first = terminated(name(), (mark(b','), value_key()));
    let value_first = preceded(value_key(), peek(preceded((string, mark(b',')), name())));
    preceded(mark(b'{'), alt((name_first, value_first)))
        .map(|name| name.raw)
        .parse(input)
}

/// Each method returns the text after what it has read. `place` has the key that leads there.
struct JsonWalker<E, V> {
    enter: E,
    visit: V,
}

impl<'a, E: FnMut(usize, &'a [u8]), V: FieldVisitor<'a>> JsonWalker<E, V> {
    /// Reads from after an opening brace to after its closing one.
    fn object(
        &mut self,
        mut input: &'a [u8],
        parent: RecordField<'a>,
        depth: usize,
    ) -> Result<&'a [u8], Mismatch> {
        loop {
            input = input.trim_ascii_start();
            if let [b'}', rest @ ..] = input {
                return Ok(rest);
            }
            let (rest, QuotedText { raw: name, .. }) =
                key(input).map_err(|_| Mismatch::at("a JSON key", input))?;
            (self.enter)(depth, name);
            let place = RecordField {
                key: parent.key.child(name),
                name,
                nested: depth > 1,
                ..RecordField::default()
            };
            input = match self.value(rest, place, depth)?.trim_ascii_start() {
                [b',', rest @ ..] => rest,
                [b'}', rest @ ..] => return Ok(rest),
                rest => return Err(Mismatch::at("a comma or a closing brace", rest)),
            };
        }
    }

    fn array(
        &mut self,
        mut input: &'a [u8],
        place: RecordField<'a>,
        depth: usize,
    ) -> Result<&'a [u8], Mismatch> {
        loop {
            let rest = match header_name(input) {
                Ok((rest, name)) => self.header(rest, name, place, depth + 1)?,
                Err(_) => self.value(input, place, depth)?,
            };
            input = match rest.trim_ascii_start() {
                [b',', rest @ ..] => rest,
                [b']', rest @ ..] => return Ok(rest),
                rest => return Err(Mismatch::at("a comma or a closing bracket", rest)),
            };
        }
    }

    /// Reads the rest of an item in a list of headers, as if its name were the key of its value.
    fn header(
        &mut self,
        input: &'a [u8],
        name: &'a [u8],
        list: RecordField<'a>,
        depth: usize,
    ) -> Result<&'a [u8], Mismatch> {
        (self.enter)(depth, name);
        let is_known = |known: &&str| known.as_bytes().eq_ignore_ascii_case(name);
        let place = RecordField {
            key: list.key.child(name),
            name: if KNOWN_HEADERS.iter().any(is_known) {
                name
            } else {
                b""
            },
            nested: true,
            ..RecordField::default()
        };
        let rest = self.value(input, place, depth)?.trim_ascii_start();
        self.object(rest.strip_prefix(b",").unwrap_or(rest), list, depth)
    }

    #[inline(always)]
    fn value(
        &mut self,
        input: &'a [u8],
        place: RecordField<'a>,
        depth: usize,
    ) -> Result<&'a [u8], Mismatch> {
        let input = input.trim_ascii_start();
        let (rest, text) = match input {
            [b'"', ..] => {
                string(input).map_err(|_| Mismatch::at("a string with its closing quote", input))?
            }
            [b'{' | b'[', ..] if depth >= MAX_DEPTH => {
                return Err(Mismatch::at("JSON nested no deeper than 64 levels", input));
            }
            [b'{', rest @ ..] => return self.object(rest, place, depth + 1),
            [b'[', rest @ ..] => return self.array(rest, place, depth + 1),
            _ => bare_value(input).map_err(|_| Mismatch::at("a value", input))?,
        };
        self.visit.visit(RecordField {
            raw: text.raw,
            escaped: text.has_escapes,
            ..place
        });
        Ok(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::keys::KeyHash;

    #[test]
    fn nested_and_dotted_keys_are_the_same() {
        let mut found = Vec::new();
        let line = br#"{"a": {"User-Agent": ["x\u00e9\ud83d\ude00\x22", 2]}, "a.user_agent": null, "b": }"#;
        walk(line, &mut |leaf| {
            found.push((leaf.key, leaf.text().into_owned()))
        })
        .unwrap();
        let key = KeyHash::of("a.useragent");
        let expected = [
            (key, "xé😀\""),
            (key, "2"),
            (key, ""),
            (KeyHash::of("b"), ""),
        ];
        assert_eq!(
            found,
            expected.map(|(key, text)| (key, text.as_bytes().to_vec()))
        );
    }

    #[test]
    fn nesting_has_a_limit() {
        let nested =
            |levels: usize| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        assert!(walk(nested(MAX_DEPTH).as_bytes(), &mut |_| {}).is_ok());
        let line = nested(100_000);
        let refusal = walk(line.as_bytes(), &mut |_| {}).unwrap_err();
        assert!(refusal.describe(line.as_bytes()).contains("64 levels"));
    }
}
