//! The extra fields that sites add to the combined format. They have no fixed order, so each is
//! recognised by its name or by how its value looks.

use bstr::ByteSlice;

use super::extra_field::{CHAIN_HEADERS, CLIENT_HEADERS, ExtraField, MAX_FIELDS, is_among};
use super::extra_roles::ChosenValues;
use crate::model::{Field, Micros, Request};
use crate::parse::host_position::HostPosition;
use crate::parse::values::{self, DurationUnit, is_address, is_host_name};
use crate::util::find;

/// Reads the extra fields of one line, which may stand both before and after its headers.
pub(super) struct ExtraFields<'p, 'a> {
    pub hosts: &'p mut HostPosition,
    pub chosen: ChosenValues<'p, 'a>,
    /// How many have been read.
    pub count: usize,
}

impl<'a> ExtraFields<'_, 'a> {
    /// Fills in the forwarding chain, the host and the response time of `request` from those fields
    /// that look like them. `lone_number_unit` is the unit of a lone whole number, if that is a
    /// response time. Returns whether one was read as such.
    pub fn read(
        &mut self,
        mut rest: &'a [u8],
        lone_number_unit: Option<DurationUnit>,
        request: &mut Request<'a>,
    ) -> bool {
        let (mut numbers, mut number, first) = (0, None, self.count);
        let mut client_header = None;
        while self.count < MAX_FIELDS
            && let Ok((after, field)) = ExtraField::parse(rest)
        {
            let position = self.count;
            (rest, self.count) = (after, position + 1);
            self.chosen.offer(&field, position);
            let (name, value) = (field.name, field.value);
            if name.is_some_and(|name| is_among(name, &CLIENT_HEADERS)) {
                if !values::present(&value).is_empty() {
                    client_header.get_or_insert(value);
                }
            } else if let Some(name) = name {
                store_named(name, value, request);
            } else if value.is_empty() {
                continue;
            } else if values::integer(&value).is_some() {
                numbers += 1;
                number = lone_number_unit.and_then(|unit| values::duration(&value, unit));
            } else if let Some(time) = response_time(&value) {
                request.duration.get_or_insert(time);
            } else if request.host.is_empty()
                && self.hosts.is_address_of_host(position, &value)
                && !names_host(rest)
            {
                request.host = value;
            } else if is_chain(&value, position == first, field.starts_with_quote) {
                if request.forwarded.is_empty() {
                    request.forwarded = value;
                }
            } else if request.host.is_empty() && is_host_name(&value) {
                (request.host, self.hosts.found) = (value, Some(position));
            }
        }
        if let Some(client) = client_header.filter(|_| request.forwarded.is_empty()) {
            request.forwarded = client;
        }
        // Two whole numbers are more likely the bytes received and sent than a response time.
        let lone_number = number.filter(|_| numbers == 1 && request.duration.is_none());
        request.duration = request.duration.or(lone_number);
        lone_number.is_some()
    }
}

/// Upstreams that are joined by ` : ` move the host further on.
fn names_host(fields: &[u8]) -> bool {
    ExtraField::all([fields]).any(|it| it.name.is_none() && is_host_name(&it.value))
}

/// Stores the value of `name=value` if the name is a known one.
fn store_named<'a>(name: &[u8], value: Field<'a>, request: &mut Request<'a>) {
    let is = |names: &[&str]| is_among(name, names);
    if is(&[
        "rt",
        "request_time",
        "req_time",
        "reqtime",
        "response_time",
        "duration",
    ]) {
        request.duration = response_time(&value).or(request.duration);
    } else if is(&CHAIN_HEADERS) {
        if !values::present(&value).is_empty() {
            request.forwarded = value;
        }
    } else if is(&["host", "vhost"]) || (is(&["sn", "server_name"]) && request.host.is_empty()) {
        request.host = value;
    }
}

/// Reads seconds with three or six decimals, as nginx writes them, or a number with its unit. With
/// fewer decimals it would be a compression ratio, and with more digits before the point a
/// timestamp.
pub(in crate::parse) fn response_time(value: &[u8]) -> Option<Micros> {
    if let [b'*', ..] | [_, b'/', ..] | [_, _, b'/', ..] = value {
        return seconds_and_micros(value);
    }
    let decimal = find::split_once(b'.', value)
        .is_some_and(|(whole, fraction)| whole.len() <= 5 && matches!(fraction.len(), 3 | 6));
    (value.first()?.is_ascii_digit() && (decimal || value.ends_with(b"s")))
        .then(|| values::duration(value, DurationUnit::Seconds))?
}

/// Reads Apache's `%T/%D`, which may stand between stars. No answer is as quick as a small count.
fn seconds_and_micros(value: &[u8]) -> Option<Micros> {
    let (seconds, micros) = value.trim_with(|mark| mark == '*').split_once_str("/")?;
    let (seconds, micros) = (values::integer(seconds)?, values::integer(micros)?);
    let micros = u32::try_from(micros)
        .ok()
        .filter(|_| micros / 1_000_000 == seconds && micros >= 50)?;
    Some(Micros(micros))
}

/// Whether a value is a forwarding chain. The addresses of upstream servers look much the same, but
/// they have ports and do not come first.
fn is_chain(value: &[u8], comes_first: bool, was_quoted: bool) -> bool {
    if !comes_first && !was_quoted {
        return false;
    }
    let last = values::last_hop(value);
    let has_port = || {
        last.iter().filter(|&&b| b == b':').count() == 1 || last.windows(2).any(|it| it == b"]:")
    };
    is_address(last) && (comes_first && was_quoted || !has_port())
}
