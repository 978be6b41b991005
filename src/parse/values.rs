//! Reading the values of fields: statuses, sizes, durations, request lines and addresses.

use std::borrow::Cow;

use nom::Parser;
use nom::bytes::take_while1;
use nom::sequence::terminated;

use super::grammar::{ParseResult, blanks, byte};
use crate::model::{Field, Micros, Status};
use crate::util::find::{self, EACH};

/// Returns `text`, or nothing if it is the `-` that logs write for an absent value. A word processor
/// turns that into `–` or `—`.
#[inline(always)]
pub(super) fn present(text: &[u8]) -> &[u8] {
    match text {
        b"-" | [0xe2, 0x80, 0x93 | 0x94] => b"",
        _ => text,
    }
}

/// Whether text is how a programming language or a database prints a missing value.
#[inline(always)]
pub(super) fn is_null_word(text: &[u8]) -> bool {
    matches!(
        text,
        b"None" | b"null" | b"NULL" | b"nil" | b"<nil>" | b"(null)" | b"undefined" | b"N/A"
    )
}

/// Returns a text as it was before Python printed it in single quotes.
#[inline(always)]
pub(super) fn without_apostrophes(text: &[u8]) -> &[u8] {
    match text {
        [b'\'', inside @ .., b'\''] => inside,
        _ => text,
    }
}

/// Reads a whole number that fits 64 bits. nom's `u64` is slower, as it cannot be fully inlined.
#[inline(always)]
pub(super) fn integer(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0u64, |value, digit| {
        let digit = digit.checked_sub(b'0').filter(|digit| *digit < 10)?;
        value.checked_mul(10)?.checked_add(digit.into())
    })
}

/// Reads a status. The several ways to write "no status" give zero.
#[inline(always)]
pub(super) fn status(text: &[u8]) -> Option<Status> {
    match text {
        [_, _, _] => integer(text).map(|code| Status(code as u16)),
        b"" | b"-" | b"0" | b"-1" => Some(Status(0)),
        _ => None,
    }
}

/// Reads a response size. Sizes of 16 TiB or more are refused, so that sums cannot overflow.
#[inline(always)]
pub(super) fn size(text: &[u8]) -> Option<u64> {
    match present(text) {
        b"" | b"-1" => Some(0),
        _ => integer(text).filter(|bytes| *bytes < 1 << 44),
    }
}

/// The unit of a response time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum DurationUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
    /// Caddy writes either unit. A value of 10,000 or more is read as nanoseconds.
    #[strum(to_string = "seconds")]
    SecondsOrNanos,
    /// In a W3C log, IIS writes whole milliseconds, and Tomcat and WebLogic seconds with a fraction.
    #[strum(to_string = "milliseconds")]
    MillisOrSeconds,
}

/// Reads a response time in `unit`, unless it names its own: `6.3ms`, or `6300(us)`. A negative
/// value gives `None`.
#[inline]
pub(super) fn duration(text: &[u8], unit: DurationUnit) -> Option<Micros> {
    plain_duration(text, unit).or_else(|| any_duration(text, unit))
}

/// Reads what most lines have without floating point: a number that is whole in microseconds.
#[inline(always)]
fn plain_duration(text: &[u8], unit: DurationUnit) -> Option<Micros> {
    let (number, mut scale) = match (text, unit) {
        ([number @ .., b'm', b's'], _) | (number, DurationUnit::Milliseconds) => (number, 1000),
        (_, DurationUnit::Seconds) => (text, 1_000_000),
        (_, DurationUnit::Microseconds) => (text, 1),
        _ => return None,
    };
    let micros = match number {
        // As nginx writes all but the slowest.
        &[ones, b'.', a, b, c] if scale >= 1000 => integer(&[ones, a, b, c])? * (scale / 1000),
        _ => {
            let (whole, fraction) = find::split_once(b'.', number).unwrap_or((number, b""));
            let mut micros = integer(whole)?.checked_mul(scale)?;
            for digit in fraction {
                scale = Some(scale / 10).filter(|it| *it > 0)?;
                micros = micros.checked_add(integer(&[*digit])? * scale)?;
            }
            micros
        }
    };
    u32::try_from(micros).ok().map(Micros)
}

#[inline(never)]
fn any_duration(text: &[u8], unit: DurationUnit) -> Option<Micros> {
    let mut text = str::from_utf8(text).ok()?;
    // Go writes the slowest responses as `1m2.5s`.
    let mut minutes = 0;
    if text.ends_with('s')
        && let Some((whole, seconds)) = text.split_once('m')
        && seconds.len() > 1
    {
        (minutes, text) = (whole.parse::<u32>().ok()?, seconds);
    }
    let number = text.trim_end_matches(|it: char| it.is_alphabetic() || matches!(it, '(' | ')'));
    let unit = match text[number.len()..].trim_matches(['(', ')']) {
        "" => unit,
        "s" => DurationUnit::Seconds,
        "ms" => DurationUnit::Milliseconds,
        // The micro sign, and the Greek letter.
        "us" | "µs" | "μs" => DurationUnit::Microseconds,
        "ns" => DurationUnit::Nanoseconds,
        _ => return None,
    };
    let value: f64 = number
        .trim_end()
        .parse()
        .ok()
        .filter(|value| *value >= 0.0)?;
    let scale = match unit {
        DurationUnit::SecondsOrNanos if value >= 1e4 => 1e-3,
        DurationUnit::Seconds | DurationUnit::SecondsOrNanos => 1e6,
        // A spreadsheet may have saved whole milliseconds as `250.0`.
        DurationUnit::MillisOrSeconds if number.contains('.') && !number.ends_with(".0") => 1e6,
        DurationUnit::Milliseconds | DurationUnit::MillisOrSeconds => 1e3,
        DurationUnit::Microseconds => 1.0,
        DurationUnit::Nanoseconds => 1e-3,
    };
    let micros = f64::from(minutes) * 60e6 + value * scale;
    Some(Micros(micros.round() as u32))
}

/// Returns a part of a field, which is borrowed if the field is.
#[inline]
pub(super) fn part<'a>(field: &Field<'a>, range: std::ops::Range<usize>) -> Field<'a> {
    match field {
        Cow::Borrowed(text) => Cow::Borrowed(&text[range]),
        Cow::Owned(text) => Cow::Owned(text[range].to_vec()),
    }
}

/// Returns the method and target of `GET /a HTTP/1.1`. Both are empty for junk such as a TLS
/// handshake.
#[inline(always)]
pub(super) fn request_line<'a>(line: &Field<'a>) -> (Field<'a>, Field<'a>) {
    match line {
        Cow::Borrowed(line) => {
            let (method, target) = method_and_target(line).unwrap_or_default().1;
            (method.into(), target.into())
        }
        Cow::Owned(line) => {
            let (method, target) = method_and_target(line).unwrap_or_default().1;
            (method.to_vec().into(), target.to_vec().into())
        }
    }
}

#[inline(always)]
fn method_and_target(input: &[u8]) -> ParseResult<'_, (&[u8], &[u8])> {
    let (target, method) = match input {
        [b'G', b'E', b'T', b' ', b'/', ..] => (&input["GET ".len()..], &input[.."GET".len()]),
        _ => terminated(method, (byte(b' '), blanks)).parse(input)?,
    };
    Ok((b"", (method, without_protocol(target))))
}

#[inline(always)]
fn method(input: &[u8]) -> ParseResult<'_, &[u8]> {
    take_while1(|b: u8| b.is_ascii_alphabetic() || matches!(b, b'-' | b'_')).parse_complete(input)
}

/// A target may hold spaces, so the protocol is looked for from the end.
#[inline(always)]
fn without_protocol(text: &[u8]) -> &[u8] {
    if let Some((target, [protocol @ .., b'1' | b'2', b'.', b'0' | b'1'])) =
        text.split_last_chunk::<9>()
        && protocol == b" HTTP/"
    {
        return target;
    }
    without_any_protocol(text)
}

#[inline(never)]
fn without_any_protocol(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_end();
    let (target, last) = text.split_at(find::last(b' ', text).unwrap_or(text.len()));
    match last {
        // Quarkus writes `HTTP_1_1`, and Hypercorn only the version.
        [b' ', b'H', b'T', b'T', b'P', b'/' | b'_', ..] | b" 1.0" | b" 1.1" => target,
        b" 2" | b" 3" if !target.contains(&b' ') => target,
        _ => text,
    }
}

/// Returns the last hop of a forwarding chain, whose hops are parted by commas or spaces. A space
/// counts only after an address, since a user agent may end in something like one.
#[inline]
pub(super) fn last_hop(chain: &[u8]) -> &[u8] {
    let last = chain
        .rsplit(|&b| b == b',')
        .next()
        .unwrap_or(chain)
        .trim_ascii();
    let mut words = last.rsplit(|&b| b == b' ').filter(|word| !word.is_empty());
    match (words.next(), words.next()) {
        (Some(hop), Some(before)) if is_address(before) || matches!(before, b"unknown" | b"-") => {
            hop
        }
        _ => last,
    }
}

/// Whether text looks like an IP address, perhaps masked, in brackets or with a port.
#[inline(always)]
pub(super) fn is_address(text: &[u8]) -> bool {
    is_plain_ipv4(text) || is_any_address(text)
}

/// Whether text is 9 to 15 digits and dots, with three dots. The places of the dots cannot be
/// predicted, so all bytes are tested at once.
#[inline(always)]
pub(super) fn is_plain_ipv4(text: &[u8]) -> bool {
    let (Some(first), Some(last), 9..=15) = (text.first_chunk(), text.last_chunk(), text.len())
    else {
        return false;
    };
    let digits = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes) ^ (EACH * 0x30);
    // A one in each byte that is a dot, unless some byte is no digit either. By now a digit is its
    // value and a dot is 0x1e, and adding 6 carries any other value past 0x0f.
    let dots = |digits: u64| {
        let dots = (digits >> 4) & EACH;
        let others = digits ^ (dots * 0x1e);
        let odd = (others | others.wrapping_add(EACH * 6)) & (EACH * 0xf0) | others & (dots * 0x0f);
        (odd == 0).then_some(dots)
    };
    let overlap = 8 * (16 - text.len());
    let both = dots(digits(first)).zip(dots(digits(last) >> overlap));
    both.is_some_and(|(first, last)| (first + last).wrapping_mul(EACH) >> 56 == 3)
}

fn is_any_address(text: &[u8]) -> bool {
    let (mut dots, mut colons, mut has_gap) = (0, 0, false);
    let (mut may_be_four, mut may_be_six, mut last) = (true, true, 0);
    for &byte in text.iter().take_while(|byte| **byte != b'%') {
        match byte {
            b'0'..=b'9' => {}
            b'.' => dots += 1,
            b':' => (colons, has_gap) = (colons + 1, has_gap || last == b':'),
            b'x' | b'X' | b'*' => may_be_six = false,
            b'a'..=b'f' | b'A'..=b'F' | b'[' | b']' => may_be_four = false,
            _ => return false,
        }
        last = byte;
    }
    may_be_four && dots == 3 || may_be_six && (colons >= 7 || has_gap)
}

/// Whether web servers usually listen on this port.
pub(super) fn is_server_port(port: u64) -> bool {
    matches!(port, 80 | 443 | 8080 | 8443)
}

/// Whether text looks like a host name: labels with dots, the last made of letters, and perhaps a
/// port.
pub(super) fn is_host_name(text: &[u8]) -> bool {
    let is_name_byte = |b: &&u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'.' | b'_');
    let (name, port) = text.split_at(text.iter().take_while(is_name_byte).count());
    let is_port = match port {
        [b':', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ => port.is_empty(),
    };
    let is_domain = |ending: &[u8]| {
        (2..name.len()).contains(&ending.len())
            && (ending.iter().all(u8::is_ascii_alphabetic) || ending.starts_with(b"xn--"))
    };
    is_port && name.rsplit(|it| *it == b'.').next().is_some_and(is_domain)
}

/// Whether a name is a file's, as `index.php` is, though it looks like a host's.
pub(super) fn is_file_name(name: &[u8]) -> bool {
    const ENDINGS: [&str; 14] = [
        "php", "html", "htm", "js", "css", "log", "txt", "xml", "json", "go", "java", "service",
        "sock", "access",
    ];
    let ending = last_label(name);
    ENDINGS.iter().any(|it| it.as_bytes() == ending)
}

/// Returns what follows the last dot of a name, without any port.
pub(super) fn last_label(text: &[u8]) -> &[u8] {
    let name = find::before(b':', text);
    name.rsplit(|&b| b == b'.').next().unwrap_or(name)
}

/// Whether text starts with a scheme, as `https://` and `android-app://` are.
#[inline(always)]
pub(super) fn is_link(text: &[u8]) -> bool {
    text.starts_with(b"https://") || has_scheme(text)
}

fn has_scheme(text: &[u8]) -> bool {
    let scheme = text
        .iter()
        .take_while(|b| b.is_ascii_alphabetic() || **b == b'-');
    matches!(
        text.split_at(scheme.count()),
        (
            [_, ..],
            [b':', b'/', b'/', ..] | [b'%', b'3', b'A' | b'a', ..]
        )
    )
}

/// Guesses the unit of response times: the one that makes their median plausible.
pub(super) fn guess_unit<'a>(
    texts: impl Iterator<Item = &'a [u8]> + Clone,
) -> Option<DurationUnit> {
    let read = |text| duration(text, DurationUnit::Microseconds);
    let mut values = Vec::from_iter(texts.clone().filter_map(read));
    values.sort_unstable();
    let has_fractions = { texts }.any(|text| text.contains(&b'.'));
    Some(match values.get(values.len() / 2)?.0 {
        ..5 if has_fractions => DurationUnit::Seconds,
        ..5000 => DurationUnit::Milliseconds,
        5000..1_000_000 => DurationUnit::Microseconds,
        _ => DurationUnit::Nanoseconds,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_duration_is_what_floating_point_gives() {
        use DurationUnit::{Microseconds, Milliseconds, Seconds};
        let numbers = [
            "0",
            "7",
            "7.",
            "0.025",
            "12.5",
            "0.000123",
            "4294",
            "4294967295",
        ];
        for (number, suffix) in numbers.iter().flat_map(|it| [(it, ""), (it, "ms")]) {
            for unit in [Seconds, Milliseconds, Microseconds] {
                let text = format!("{number}{suffix}").into_bytes();
                assert_eq!(
                    duration(&text, unit),
                    any_duration(&text, unit),
                    "{number}{suffix} {unit}"
                );
            }
        }
        assert_eq!(plain_duration(b"12.5ms", Seconds), Some(Micros(12_500)));
        assert_eq!(plain_duration(b"0.000123", Seconds), Some(Micros(123)));
        for odd in ["1.2.3", "-1", "1e3", "0.0000001", "4295"] {
            assert_eq!(plain_duration(odd.as_bytes(), Seconds), None, "{odd}");
        }
    }

    #[test]
    fn a_plain_ipv4_address_is_told_from_any_other_byte_at_any_place() {
        for address in ["192.0.2.1", "198.51.100.20", "203.100.113.255"] {
            for place in 0..address.len() {
                for byte in 0..=u8::MAX {
                    let mut text = Vec::from(address);
                    text[place] = byte;
                    let dots = text.iter().filter(|it| **it == b'.').count();
                    let digits = text.iter().filter(|it| it.is_ascii_digit()).count();
                    let is_plain = dots == 3 && dots + digits == text.len();
                    assert_eq!(is_plain_ipv4(&text), is_plain, "{text:?}");
                    assert!(!is_plain || is_any_address(&text), "{text:?}");
                }
            }
        }
    }
}
