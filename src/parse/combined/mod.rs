//! Apache's and nginx's common and combined formats, and the variants that sites make of them.
//!
//! ```text
//! line    = client "[" time "]" [elapsed] request status size [extras] [headers [extras]]
//! headers = referrer agent | referrer | agent
//! ```

mod client;
mod extra_field;
mod extra_roles;
mod extras;
#[cfg(test)]
mod tests;

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_until;
use nom::combinator::{eof, not, opt, value};
use nom::sequence::{delimited, preceded};

use super::grammar::{
    Inlined, ParseResult, QuotedText, byte, expect, gap, literal, quoted, quoted_until,
    short_number, till_byte, word_as,
};
use super::host_position::HostPosition;
use super::values::{self, DurationUnit};
use super::{Mismatch, TimeParser, restore};
use crate::model::time::Timestamp;
use crate::model::{Field, MissingFields, Request};
use client::client_fields;
use extra_field::ExtraField;
use extra_roles::ChosenValues;
pub(super) use extra_roles::{ExtraKey, ExtraRole};
use extras::ExtraFields;
pub(super) use extras::response_time;

/// How many opening brackets are tried as the start of the time.
const MAX_BRACKETS: usize = 8;
const MAX_LABEL: usize = 40;

/// The parser of this family of formats.
#[derive(Clone, Debug, Default)]
pub(super) struct CombinedParser {
    /// The unit of a lone whole number after the user agent, if that number is a response time.
    pub lone_number_unit: Option<DurationUnit>,
    /// These override what a line's extra fields look like.
    pub extra_roles: Vec<ExtraRole>,
}

impl CombinedParser {
    /// Parses a line, which an export may have wrapped in quotes.
    #[inline(always)]
    pub fn parse<'a>(
        &self,
        line: &'a [u8],
        times: &mut TimeParser,
        hosts: &mut HostPosition,
    ) -> Result<Request<'a>, Mismatch> {
        self.parse_keeping(line, times, hosts, None)
    }

    /// Like [`Self::parse`], but also copies the line's extra fields to `kept`.
    #[inline(always)]
    pub fn parse_keeping<'a>(
        &self,
        line: &'a [u8],
        times: &mut TimeParser,
        hosts: &mut HostPosition,
        kept: Option<&mut LineExtras>,
    ) -> Result<Request<'a>, Mismatch> {
        match as_logged(line) {
            Field::Borrowed(line) => self.line(line, times, hosts, kept),
            Field::Owned(line) => (self.line(&line, times, hosts, kept)).map(Request::into_owned),
        }
    }

    fn line<'a>(
        &self,
        line: &'a [u8],
        times: &mut TimeParser,
        hosts: &mut HostPosition,
        kept: Option<&mut LineExtras>,
    ) -> Result<Request<'a>, Mismatch> {
        let (rest, (before_time, time)) = through_time(line, times)?;
        let (_, client) =
            client_fields(before_time).map_err(|_| Mismatch::at("a client address", line))?;
        let (rest, (request_line, status, bytes)) = (
            expect(
                "a quoted request and a status",
                preceded((Inlined(gap), opt(Inlined(elapsed))), Inlined(request_line)),
            ),
            expect(
                "a status",
                preceded(Inlined(gap), Inlined(word_as(values::status))),
            ),
            expect("a response size", preceded(Inlined(gap), Inlined(size))),
        )
            .parse(rest)?;
        // Some hosters put the host or a response time between the size and the referrer.
        let (rest, before_headers) = expect("more fields", Inlined(till_byte(b'"'))).parse(rest)?;
        let (after_headers, (referrer, agent)) = headers(rest)?;

        let (method, target) = restore::request_line(&request_line.value(), status);
        let mut request = Request {
            time,
            peer: client.peer.into(),
            forwarded: client.forwarded.into(),
            host: client.host.into(),
            method,
            target,
            status,
            bytes,
            referrer: referrer.map(QuotedText::value).unwrap_or_default(),
            agent: agent.map(QuotedText::value).unwrap_or_default(),
            duration: None,
            missing: MissingFields {
                agent: agent.is_none(),
                size: false,
            },
        };
        if before_headers.len() > 1 || !after_headers.is_empty() || !self.extra_roles.is_empty() {
            self.extras([before_headers, after_headers], hosts, &mut request, kept);
        }
        Ok(request)
    }

    #[inline(never)]
    fn extras<'a>(
        &self,
        texts @ [before_headers, after_headers]: [&'a [u8]; 2],
        hosts: &mut HostPosition,
        request: &mut Request<'a>,
        kept: Option<&mut LineExtras>,
    ) {
        let mut extras = ExtraFields {
            hosts,
            chosen: ChosenValues::new(&self.extra_roles),
            count: 0,
        };
        if before_headers.len() > 1 {
            extras.read(before_headers, None, request);
        }
        let ends_in_lone_number = extras.read(after_headers, self.lone_number_unit, request);
        extras.chosen.store(request);
        if let Some(kept) = kept {
            *kept = LineExtras {
                texts: texts.map(Vec::from),
                ends_in_lone_number,
            };
        }
    }
}

/// What a combined line has beside the format's own fields.
#[derive(Clone, Default)]
pub(super) struct LineExtras {
    /// Before the headers, and after them.
    texts: [Vec<u8>; 2],
    /// Whether its response time is a whole number at its end.
    pub ends_in_lone_number: bool,
}

impl LineExtras {
    pub fn fields(&self) -> impl Iterator<Item = ExtraField<'_>> {
        ExtraField::all(self.texts.iter().map(Vec::as_slice))
    }
}

/// Returns a line without the quotes that an export has added.
#[inline(always)]
fn as_logged(line: &[u8]) -> Field<'_> {
    match unwrap_quotes(line) {
        // Spreadsheets double the quotes inside a line that they wrap.
        Some(inner) if inner.contains_str("] \"\"") && !inner.contains_str("] \"\" ") => {
            inner.replace("\"\"", "\"").into()
        }
        inner => inner.unwrap_or(line).into(),
    }
}

/// Returns the inside of a line that is wrapped in quotes.
#[inline(always)]
fn unwrap_quotes(line: &[u8]) -> Option<&[u8]> {
    let inner = line.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    // A line may also start with a quoted forwarding chain, which closes before the time.
    (inner.find_byte(b'[')? < inner.find_byte(b'"')?).then_some(inner)
}

/// The text before the first valid `[time]`, and that time. A user name may hold anything, even
/// brackets, so the fields before the time can be parsed only once the time is found.
#[inline(always)]
fn through_time<'a>(
    line: &'a [u8],
    times: &mut TimeParser,
) -> ParseResult<'a, (&'a [u8], Timestamp), Mismatch> {
    const EXPECTED: &str = "a valid time such as [10/Oct/2026:13:55:36 +0000]";
    let (mut rest, mut first_bracket) = (line, None);
    for _ in 0..MAX_BRACKETS {
        let Ok((bracket @ [_, inside @ ..], _)) = till_byte(b'[')(rest) else {
            break;
        };
        let before = &line[..line.len() - bracket.len()];
        let mut time = delimited(
            Inlined(byte(b'[')),
            Inlined(|input| times.time(input)),
            Inlined(byte(b']')),
        );
        if let Ok((rest, time)) = time.parse(bracket) {
            return Ok((rest, (before, time)));
        }
        if !before.is_empty() {
            first_bracket.get_or_insert(bracket);
        }
        rest = inside;
    }
    let mismatch = Mismatch::at(EXPECTED, first_bracket.unwrap_or(line));
    Err(nom::Err::Error(mismatch))
}

/// `(0 s) `, which the hoster Gandi writes after the time.
#[inline(always)]
fn elapsed(input: &[u8]) -> ParseResult<'_, &[u8]> {
    delimited(Inlined(byte(b'(')), take_until(") "), literal(b") ")).parse(input)
}

/// `"GET / HTTP/1.1"`, which ends at a quote before something like a status.
#[inline(always)]
fn request_line(input: &[u8]) -> ParseResult<'_, QuotedText<'_>> {
    quoted_until(|after| matches!(after, [b' ' | b'\t', b'0'..=b'9' | b'-' | b' ', ..]))(input)
}

#[inline(always)]
fn size(input: &[u8]) -> ParseResult<'_, u64> {
    // This is `alt`, written so that the first alternative is always inlined.
    short_number(input).or_else(|_| word_as(values::size)(input))
}

/// The referrer, which ends at a quote before the user agent or the end of the line.
#[inline(always)]
fn referrer(input: &[u8]) -> ParseResult<'_, QuotedText<'_>> {
    quoted_until(|after| matches!(after, [] | [b' ' | b'\t', b'"', ..]))(input)
}

/// The user agent. In an example of nginx's manual, `rt=` follows it without a space.
#[inline(always)]
fn agent(input: &[u8]) -> ParseResult<'_, QuotedText<'_>> {
    let starts_label = |after: &[u8]| {
        let is_name = |byte: &&u8| byte.is_ascii_lowercase() || **byte == b'_';
        let name = after.iter().take(MAX_LABEL).take_while(is_name).count();
        name > 0 && after.get(name) == Some(&b'=')
    };
    quoted_until(|after| after.first().is_none_or(u8::is_ascii_whitespace) || starts_label(after))(
        input,
    )
}

/// The referrer and the user agent. The common format has neither, and some sites log only one.
#[inline(always)]
fn headers(
    input: &[u8],
) -> ParseResult<'_, (Option<QuotedText<'_>>, Option<QuotedText<'_>>), Mismatch> {
    let first = alt((
        Inlined(referrer).map(Some),
        quoted.map(Some),
        value(None, eof),
    ));
    let second = alt((Inlined(agent).map(Some), value(None, not(byte(b'"')))));
    let (rest, first) = expect("a referrer with its closing quote", first).parse(input)?;
    let (rest, second) =
        expect("a user agent with its closing quote", second).parse(rest.trim_ascii_start())?;
    match (first, second) {
        // With one quoted field, only its content tells which of the two it is.
        (Some(only), None) if !is_web_link(&only.value()) => Ok((rest, (None, first))),
        both => Ok((rest, both)),
    }
}

fn is_web_link(text: &[u8]) -> bool {
    text.starts_with(b"http") && values::is_link(text)
}
