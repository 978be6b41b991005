//! The grammar for times of day and their offsets from UTC.

use crate::parse::grammar::{ParseResult, byte, byte_among, no_match};

/// nom's `take_while_m_n` is not inlined, and would take most of a time's cost.
#[inline(always)]
pub(super) fn digits<'a>(
    least: usize,
    most: usize,
) -> impl FnMut(&'a [u8]) -> ParseResult<'a, u32> {
    #[inline(always)]
    move |input| {
        let (mut count, mut number) = (0, 0);
        while count < most
            && let Some(digit @ b'0'..=b'9') = input.get(count)
        {
            (count, number) = (count + 1, number * 10 + u32::from(digit - b'0'));
        }
        match count >= least {
            true => Ok((&input[count..], number)),
            false => no_match(),
        }
    }
}

/// A decimal point and digits. The output is in millionths.
#[inline(always)]
pub(super) fn fraction(input: &[u8]) -> ParseResult<'_, u32> {
    let (text, ()) = byte(b'.')(input)?;
    let (rest, number) = digits(1, 6)(text)?;
    let missing = 6 - (text.len() - rest.len()) as u32;
    Ok((after_digits(rest), number * 10u32.pow(missing)))
}

/// Passes over the fraction of a second that `text` may start with.
#[inline(always)]
pub(in crate::parse) fn after_fraction(text: &[u8]) -> &[u8] {
    match text {
        [b'.', b'0'..=b'9', rest @ ..] => after_digits(rest),
        [b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', rest @ ..] => rest,
        _ => text,
    }
}

#[inline(always)]
pub(in crate::parse) fn after_digits(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|it| it.is_ascii_digit()).count()..]
}

/// Returns the seconds since midnight. A leap second counts as the second after it.
pub(super) fn seconds(hour: u32, minute: u32, second: u32) -> Option<u32> {
    (hour < 24 && minute < 60 && second <= 60).then_some(hour * 3600 + minute * 60 + second)
}

/// `13:55:36.123`, `1:55 PM`.
#[inline]
pub(super) fn time_of_day(input: &[u8]) -> ParseResult<'_, (u32, u32)> {
    let (rest, hour) = digits(1, 2)(input)?;
    let (rest, minute) = digits(2, 2)(byte(b':')(rest)?.0)?;
    let (rest, (second, micros)) = second(rest).unwrap_or((rest, (0, 0)));
    let (rest, hour) = match half_day(rest) {
        Some((rest, half)) if hour <= 12 => (rest, hour % 12 + half),
        Some((rest, _)) => (rest, hour),
        None => (rest, hour),
    };
    seconds(hour, minute, second).map_or_else(no_match, |seconds| Ok((rest, (seconds, micros))))
}

/// `:05` or `:05.12`, as whole seconds and microseconds.
#[inline(always)]
fn second(input: &[u8]) -> ParseResult<'_, (u32, u32)> {
    let (rest, second) = digits(2, 2)(byte(b':')(input)?.0)?;
    let micros = match rest {
        // Java's loggers put a comma before the milliseconds.
        [b',', millis @ ..] => digits(3, 3)(millis).map(|(rest, it)| (rest, it * 1000)),
        _ => fraction(rest),
    };
    let (rest, micros) = micros.unwrap_or((rest, 0));
    Ok((rest, (second, micros)))
}

/// Returns the text after AM or PM, and the hours that it adds.
#[inline(always)]
fn half_day(input: &[u8]) -> Option<(&[u8], u32)> {
    let text = input.strip_prefix(b" ");
    let text = text.or_else(|| input.strip_prefix("\u{202f}".as_bytes()));
    match text.unwrap_or(input) {
        // The "am" of a word such as `amazon.example` is not part of the time.
        [_, _, next, ..] if next.is_ascii_alphanumeric() => None,
        [b'A' | b'a', b'M' | b'm', rest @ ..] => Some((rest, 0)),
        [b'P' | b'p', b'M' | b'm', rest @ ..] => Some((rest, 12)),
        _ => None,
    }
}

/// Seconds east of UTC: `Z`, `UTC`, `+0530`, `-07:00`, `GMT+0100`.
#[inline]
pub(super) fn offset(input: &[u8]) -> ParseResult<'_, i32> {
    let text = input.strip_prefix(b" ").unwrap_or(input);
    let found = match text {
        [b'Z', rest @ ..] | [b'U', b'T', b'C', rest @ ..] | [b'G', b'M', b'T', rest @ ..] => {
            numeric_offset(rest).unwrap_or((rest, 0))
        }
        _ => numeric_offset(text)?,
    };
    match found {
        ([next, ..], _) if next.is_ascii_alphanumeric() => no_match(),
        found => Ok(found),
    }
}

#[inline(always)]
fn numeric_offset(input: &[u8]) -> ParseResult<'_, i32> {
    let (rest, sign) = byte_among(b"+-")(input)?;
    let (rest, hours) = digits(2, 2)(rest)?;
    let (rest, minutes) =
        digits(2, 2)(rest.strip_prefix(b":").unwrap_or(rest)).unwrap_or((rest, 0));
    match seconds(hours, minutes, 0).map(|it| it as i32) {
        Some(seconds) => Ok((rest, if sign == b'-' { -seconds } else { seconds })),
        None => no_match(),
    }
}
