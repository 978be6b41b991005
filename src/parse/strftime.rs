//! Reads a time in the strftime format that a server's configuration gives.

use chrono::format::{Parsed as ChronoFields, StrftimeItems, parse_and_remainder};

use super::grammar::{ParseResult, no_match};

/// A time in a strftime format. The output is that time in a spelling that [`any`](super::datetime::any) reads.
pub(super) fn strftime<'a>(format: &str) -> impl Fn(&'a [u8]) -> ParseResult<'a, String> {
    let read = move |input: &'a [u8]| {
        let text = input[..input.len().min(100)].utf8_chunks().next()?.valid();
        let mut pieces = ChronoFields::new();
        let rest = parse_and_remainder(&mut pieces, text, StrftimeItems::new(format)).ok()?;
        let spelled = match (pieces.timestamp(), pieces.to_datetime()) {
            (Some(seconds), _) => seconds.to_string(),
            (None, Ok(exact)) => exact.to_rfc3339(),
            (None, Err(_)) => pieces.to_naive_datetime_with_offset(0).ok()?.to_string(),
        };
        Some((&input[text.len() - rest.len()..], spelled))
    };
    move |input| read(input).map_or_else(no_match, Ok)
}
