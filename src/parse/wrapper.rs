//! The wrappers that syslog, Docker, Kubernetes and other collectors put around a server's line.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_until, take_while, take_while1};
use nom::character::complete::{digit1, space0, space1};
use nom::combinator::{opt, verify};
use nom::multi::{many0_count, many1_count};
use nom::sequence::{delimited, preceded, terminated};

use super::datetime::{self, PartialTime};
use super::grammar::{ParseResult, byte, gap, no_match, till_byte, while_byte, word};
use super::{copied_text, json};
use crate::model::Field;
use crate::util::find;

pub(super) const COMPOSE: &str = "docker compose";
const SYSLOG: &str = "syslog";

/// A line with one wrapper taken off.
pub(super) struct UnwrappedLine<'a> {
    /// The wrapper's name, as the report shows it.
    pub kind: &'static str,
    /// It keeps any blanks at its ends, which may be empty values.
    pub inner: Field<'a>,
    /// When the collector received the line.
    pub time: Option<PartialTime>,
    /// Whether `inner` may still start with the sender's name. In a syslog header without a program
    /// tag, nothing shows where the header ends.
    pub may_name_sender: bool,
}

/// Takes off the outermost wrapper.
pub(super) fn unwrap_line(line: &[u8]) -> Option<UnwrappedLine<'_>> {
    if line.starts_with(b"{") {
        return docker(line);
    }
    let (inner, (kind, time, may_name_sender)) =
        alt((cri, rfc5424, console, syslog, compose, kubectl))
            .parse(line)
            .ok()?;
    // One blank ends the header.
    let header = &line[..line.len() - inner.len()];
    let start = header.len().min(header.trim_ascii_end().len() + 1);
    Some(UnwrappedLine {
        kind,
        inner: line[start..].into(),
        time,
        may_name_sender,
    })
}

/// The last line's syslog header. A busy server writes the same one many times a second.
#[derive(Clone, Default)]
pub(super) struct LastHeader {
    text: Vec<u8>,
    time: Option<PartialTime>,
}

impl LastHeader {
    /// Does what [`unwrap_line`] does.
    #[inline(always)]
    pub fn unwrap_line<'a>(&mut self, line: &'a [u8]) -> Option<UnwrappedLine<'a>> {
        match (!self.text.is_empty()).then(|| line.strip_prefix(&self.text[..])) {
            Some(Some(inner)) => Some(UnwrappedLine {
                kind: SYSLOG,
                inner: inner.into(),
                time: self.time,
                may_name_sender: false,
            }),
            _ => unwrap_line(line).inspect(|layer| self.keep(line, layer)),
        }
    }

    /// Only after a program's tag is it certain where a header ends, and RFC 5424 has none.
    fn keep(&mut self, line: &[u8], layer: &UnwrappedLine<'_>) {
        if (layer.kind, layer.may_name_sender) == (SYSLOG, false)
            && let Some(header @ [.., b':', b' ']) = line.strip_suffix(&*layer.inner)
            && !header.windows(3).take(12).any(|it| it == b">1 ")
        {
            header.clone_into(&mut self.text);
            self.time = layer.time;
        }
    }
}

/// Returns the text after a first word that could be a machine's name or address.
pub(super) fn after_sender(text: &[u8]) -> Option<&[u8]> {
    sender(text.trim_ascii_start()).ok().map(|(rest, _)| rest)
}

/// The `kind`, `time` and `may_name_sender` of a [`UnwrappedLine`].
type WrapperHeader = (&'static str, Option<PartialTime>, bool);

/// `{"log": "…", "stream": "stdout", "time": "…"}`
fn docker(line: &[u8]) -> Option<UnwrappedLine<'_>> {
    line.find(r#""log""#)?;
    let (mut inner, mut time) = (None, None);
    json::walk(line, &mut |leaf| match leaf.name {
        b"log" if !leaf.nested => inner = Some(leaf.text()),
        b"time" => time = datetime::whole(leaf.raw),
        _ => {}
    })
    .ok()?;
    Some(UnwrappedLine {
        kind: "Docker",
        inner: copied_text::original(inner?),
        time,
        may_name_sender: false,
    })
}

/// `time stdout F `. The output is the time, the stream and whether the next line continues this
/// one.
pub(super) fn cri_header(input: &[u8]) -> ParseResult<'_, (PartialTime, &[u8], bool)> {
    let stream = alt((tag("stdout"), tag("stderr")));
    let flags = verify(word, |flags: &[u8]| {
        matches!(flags, [b'F' | b'P'] | [b'F' | b'P', b':', ..])
    });
    (
        datetime::iso,
        byte(b' '),
        stream,
        byte(b' '),
        flags,
        opt(byte(b' ')),
    )
        .map(|(time, (), stream, (), flags, _)| (time, stream, flags.starts_with(b"P")))
        .parse(input)
}

fn cri(input: &[u8]) -> ParseResult<'_, WrapperHeader> {
    // rsyslog's lines start with such a time too, and need not have it parsed twice.
    if !find::split_once(b' ', input).is_some_and(|it| it.1.starts_with(b"std")) {
        return no_match();
    }
    cri_header
        .map(|(time, ..)| ("CRI", Some(time), false))
        .parse(input)
}

fn priority(input: &[u8]) -> ParseResult<'_, &[u8]> {
    delimited(byte(b'<'), digit1, byte(b'>')).parse(input)
}

#[inline(always)]
fn sender(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let is_in_name = |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'.' | b'_' | b':');
    match while_byte(is_in_name)(input)? {
        (_, []) => no_match(),
        (rest, name) => Ok((gap(rest)?.0, name)),
    }
}

/// `<190>1 time host app pid id data `
fn rfc5424(input: &[u8]) -> ParseResult<'_, WrapperHeader> {
    let field = || terminated(word, space1);
    let time = terminated(
        alt((datetime::iso.map(Some), byte(b'-').map(|()| None))),
        space1,
    );
    let element = delimited(byte(b'['), take_until("]"), byte(b']'));
    // Some senders leave out the structured data, and Envoy's lines start with a bracket too.
    let named = verify(element, |inside: &[u8]| {
        inside.first().is_some_and(u8::is_ascii_alphabetic)
    });
    let data = opt(terminated(
        alt((byte(b'-'), many1_count(named).map(drop))),
        space1,
    ));
    let start = (opt(terminated(digit1, byte(b' '))), priority, tag("1 "));
    (
        start,
        time,
        field(),
        field(),
        field(),
        field(),
        data,
        opt(tag("\u{feff}")),
    )
        .map(|(_, time, ..)| (SYSLOG, time, false))
        .parse(input)
}

/// `<190>Feb 25 16:19:49 host tag[pid]: `. It needs the priority or the time, and all else is
/// optional.
fn syslog(input: &[u8]) -> ParseResult<'_, WrapperHeader> {
    let time = |input| {
        let (rest, time) = datetime::iso(input).or_else(|_| datetime::yearless(input))?;
        Ok((gap(rest)?.0, time))
    };
    let (rest, time) = match input {
        [b'<', ..] => preceded(priority, opt(time)).parse(input)?,
        _ => time(input).map(|(rest, time)| (rest, Some(time)))?,
    };
    let tagged = program(rest).or_else(|_| program(sender(rest)?.0));
    let has_no_tag = tagged.is_err();
    Ok((tagged.map_or(rest, |it| it.0), (SYSLOG, time, has_no_tag)))
}

/// `nginx[12]: `
#[inline(always)]
fn program(input: &[u8]) -> ParseResult<'_, ()> {
    let (tag, rest) = input.split_at(find::either(b' ', b'\t', input).unwrap_or(0));
    match tag {
        [.., b':', b':'] => no_match(),
        [first, .., b':'] if first.is_ascii_alphanumeric() => gap(rest),
        _ => no_match(),
    }
}

/// Caddy's console format: the time, level, logger and message before its JSON, with tabs between.
fn console(input: &[u8]) -> ParseResult<'_, WrapperHeader> {
    // Its time is short, and other lines need not be searched to their end.
    if find::byte(b'\t', &input[..input.len().min(64)]).is_none() {
        return no_match();
    }
    let column = || terminated(till_byte(b'\t'), byte(b'\t'));
    let logger = verify(column(), |name: &[u8]| name.starts_with(b"http.log."));
    let (rest, (time, _, logger, _)) = (column(), column(), logger, column()).parse(input)?;
    // The error logger repeats requests that the access logger has too.
    let record = if logger.starts_with(b"http.log.access") {
        rest
    } else {
        b""
    };
    Ok((record, ("console format", datetime::whole(time), false)))
}

/// `[pod/web-1/nginx] `, from `kubectl logs --prefix`.
fn kubectl(input: &[u8]) -> ParseResult<'_, WrapperHeader> {
    (tag("[pod/"), take_until("]"), tag("] "))
        .map(|_| ("kubectl logs", None, false))
        .parse(input)
}

/// `web-1  | `.
fn compose(input: &[u8]) -> ParseResult<'_, WrapperHeader> {
    let is_in_name = |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'.' | b'_' | b'@');
    let service = take_while1(is_in_name);
    let name = (cursor_codes, service, cursor_codes, space1, cursor_codes);
    (name, byte(b'|'), cursor_codes, space0, cursor_codes)
        .map(|_| (COMPOSE, None, false))
        .parse(input)
}

/// Any of the codes with which `docker compose up` moves about a terminal. Colours are gone by now.
#[inline(always)]
fn cursor_codes(input: &[u8]) -> ParseResult<'_, ()> {
    if !matches!(input, [0x1b | b'\r', ..]) {
        return Ok((input, ()));
    }
    let numbers = take_while(|b: u8| !b.is_ascii_alphabetic());
    let code = (tag("\x1b["), numbers, take(1usize));
    many0_count(alt((code.map(drop), byte(b'\r'))))
        .map(drop)
        .parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remembered_header_gives_what_a_parsed_one_does() {
        let mut last = LastHeader::default();
        for line in [
            "Mar  2 10:00:00 web1 nginx: a b",
            "Mar  2 10:00:00 web1 nginx:  c: d",
            "Mar  2 10:00:01 web1 nginx: e",
            "Mar  2 10:00:01 web1 nginx: ",
            "Mar  2 10:00:01 web1 f g",
            "Mar  2 10:00:01 web1 app: h",
            "<190>1 2026-03-02T10:00:00Z web1 nginx 7 id: i",
            "<190>1 2026-03-02T10:00:00Z web1 nginx 7 id: - j",
            "no header",
        ] {
            let parts = |it: UnwrappedLine<'static>| (it.inner, it.time, it.may_name_sender);
            let text = line.as_bytes();
            assert_eq!(
                last.unwrap_line(text).map(parts),
                unwrap_line(text).map(parts),
                "{line}"
            );
        }
    }
}
