//! Tells a server's own messages from the requests among which it writes them.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take, take_until, take_while};
use nom::combinator::opt;

use super::grammar::{ParseResult, byte};

/// Whether a line is from the error log of nginx or Apache.
pub(super) fn is_error_log_line(line: &[u8]) -> bool {
    nginx_error(line).is_ok() || apache_error(line).is_ok()
}

/// `2026/03/02 10:00:00 [error] …`
fn nginx_error(input: &[u8]) -> ParseResult<'_, ()> {
    let (year, month, day_and_time) = (take(4usize), take(2usize), take(11usize));
    (
        year,
        byte(b'/'),
        month,
        byte(b'/'),
        day_and_time,
        tag(" ["),
        level,
    )
        .map(drop)
        .parse(input)
}

/// `[Mon Mar 02 10:00:00 2026] [core:error] …`
fn apache_error(input: &[u8]) -> ParseResult<'_, ()> {
    let weekday = alt(["Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "].map(tag));
    let module = opt((
        take_while(|b: u8| b.is_ascii_alphanumeric() || b == b'_'),
        byte(b':'),
    ));
    (
        byte(b'['),
        weekday,
        take_until("] ["),
        tag("] ["),
        module,
        alt((level, tag("client "), tag("pid "))),
    )
        .map(drop)
        .parse(input)
}

fn level(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let levels = [
        "debug", "trace", "info", "notice", "warn", "error", "crit", "alert", "emerg",
    ];
    alt(levels.map(tag_no_case)).parse(input)
}

/// Whether a line is a message that a server or its plug-ins wrote among the requests.
pub(super) fn is_message(line: &[u8]) -> bool {
    let starts = [
        "DEBUG",
        "INFO",
        "NOTICE",
        "WARN",
        "ERROR",
        "ALERT",
        "time=\"",
        "/docker-entrypoint",
    ];
    let text = line.strip_prefix(b"[").unwrap_or(line);
    // Gin closes a request's quotes on a line of their own after an error.
    line == b"\""
        || is_error_log_line(line)
        || starts
            .iter()
            .any(|start| text.starts_with(start.as_bytes()))
}

/// Whether a line that fits no format is more likely a broken request than another program's text.
pub(super) fn resembles_request(line: &[u8]) -> bool {
    line.starts_with(b"{\"")
        || [" HTTP/", "\"GET ", "\"POST ", "\"HEAD "]
            .iter()
            .any(|sign| line.contains_str(sign))
}
