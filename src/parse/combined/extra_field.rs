//! Splits the text that sites add to a combined line into fields.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_while1;
use nom::combinator::{iterator, opt, peek, recognize};
use nom::sequence::{preceded, terminated};

use crate::model::Field;
use crate::parse::grammar::{ParseResult, blanks, byte, quoted, quoted_until, till_byte, word};
use crate::parse::values::{self, is_address, is_host_name, is_link};
use crate::util::find;

/// Later fields are passed over, since each may search the rest of the line for its closing mark.
pub(super) const MAX_FIELDS: usize = 100;
/// The units that may stand after a response time as words of their own.
const UNITS: [&str; 5] = ["s", "ms", "us", "µs", "μs"];
pub(super) const CHAIN_HEADERS: [&str; 4] = ["xff", "x_forwarded_for", "forwarded_for", "fwd"];
/// Headers with the client's address alone, which serve where there is no X-Forwarded-For.
pub(super) const CLIENT_HEADERS: [&str; 5] = [
    "realip",
    "real_ip",
    "cf_connecting_ip",
    "true_client_ip",
    "x_real_ip",
];

/// `value`, `"value"`, `[value]`, `name=value` or `name:"value"`.
pub(in crate::parse) struct ExtraField<'a> {
    pub(super) name: Option<&'a [u8]>,
    pub(super) value: Field<'a>,
    pub(super) starts_with_quote: bool,
}

impl<'a> ExtraField<'a> {
    pub(super) fn parse(input: &'a [u8]) -> ParseResult<'a, Self> {
        let name = terminated(
            take_while1(is_name_byte),
            alt((byte(b'='), terminated(byte(b':'), peek(byte(b'"'))))),
        );
        let bracketed = recognize((byte(b'['), till_byte(b']'), byte(b']')));
        // Some formats leave out the space after a closing quote.
        let in_quotes = alt((quoted, quoted_until(|_| true)));
        let bare = alt((bracketed, word_or_list)).map(Field::from);
        let in_quotes = in_quotes.map(|text| without_header_name(text.value()));
        let (input, _) = blanks(input)?;
        let field = |(name, value)| Self {
            name,
            value,
            starts_with_quote: input.starts_with(b"\""),
        };
        (opt(name), alt((in_quotes, bare))).map(field).parse(input)
    }

    /// Returns the fields of several texts in turn.
    pub(super) fn all(texts: impl IntoIterator<Item = &'a [u8]>) -> impl Iterator<Item = Self> {
        texts
            .into_iter()
            .flat_map(|text| iterator(text, Self::parse))
            .take(MAX_FIELDS)
    }

    /// Returns the label and the value of `rt=0.1` or `rt:0.1`. Within quotes, a visitor could write one.
    #[inline]
    pub fn labelled(&self) -> Option<(&[u8], Field<'a>)> {
        if let Some(name) = self.name {
            return Some((name, without_brackets(&self.value)));
        }
        let text = &self.value;
        let length = text.iter().take_while(|it| is_name_byte(**it)).count();
        let is_label = !self.starts_with_quote && length > 0 && text.get(length) == Some(&b':');
        (is_label && !is_link(text) && !is_address(text))
            .then(|| (&text[..length], values::part(text, length + 1..text.len())))
    }

    /// Returns the field with its name, which may be a query's first key.
    pub fn whole(&self) -> Field<'a> {
        match self.name {
            Some(name) => [name, b"=", &self.value].concat().into(),
            None => without_brackets(&self.value),
        }
    }
}

fn without_brackets<'a>(text: &Field<'a>) -> Field<'a> {
    match **text {
        [b'[', .., b']'] | [b'(', .., b')'] => values::part(text, 1..text.len() - 1),
        _ => text.clone(),
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-')
}

/// A word, `3.123 ms`, or all of `a, b, c`. A chain's first address may be forged.
fn word_or_list(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let (mut rest, mut last) = word(input)?;
    if let [b' ', b'm' | b'u' | b's' | 0x80.., ..] = rest
        && let Ok((after, unit)) = word(&rest[1..])
        && UNITS.iter().any(|it| it.as_bytes() == unit)
        && last.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
    {
        rest = after;
    }
    while last.ends_with(b",")
        && let Ok(next @ (_, [b'0'..=b'9' | b'a'..=b'z' | b'-' | b':', ..])) =
            preceded(blanks, word).parse(rest)
    {
        (rest, last) = next;
    }
    Ok((rest, &input[..input.len() - rest.len()]))
}

/// Turns `X-Real-IP: 192.0.2.1` into the address. A client can write such a name into any header that
/// is logged, so the value is then judged by its look, like one that has no name.
fn without_header_name(value: Field<'_>) -> Field<'_> {
    // A host that is an address keeps its name, or it would pass for a client.
    let is_known = |name: &[u8], value: &[u8]| {
        is_among(name, &CHAIN_HEADERS)
            || is_among(name, &CLIENT_HEADERS)
            || (is_among(name, &["host"]) && is_host_name(value))
    };
    match value {
        Field::Borrowed(text) => match find::split_once(b':', text) {
            Some((name, [b' ', rest @ ..])) if is_known(name, rest) => values::present(rest).into(),
            _ => value,
        },
        Field::Owned(_) => value,
    }
}

/// A header's name may be spelt as in HTTP or as nginx's variable: `X-Real-IP`, `http_x_real_ip`.
pub(super) fn is_among(name: &[u8], names: &[&str]) -> bool {
    let name = name.strip_prefix(b"http_").unwrap_or(name);
    let spelling = name.iter().map(|byte| match byte {
        b'-' => b'_',
        _ => byte.to_ascii_lowercase(),
    });
    (names.iter()).any(|known| known.len() == name.len() && known.bytes().eq(spelling.clone()))
}
