//! The nom grammar for the many ways in which logs write dates and times.

use chrono::{DateTime, NaiveDate, NaiveTime};
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{digit1, one_of, space1};
use nom::combinator::{opt, peek, verify};
use nom::sequence::{preceded, terminated};

use super::grammar::{ParseResult, byte, byte_among, gap, no_match, while_byte};
use super::values::integer;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

/// It has every day that any year has.
const LEAP_YEAR: i32 = 2000;

/// A date as a log writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LoggedDate {
    Known(NaiveDate),
    /// `03/02/2026`: the date if the day comes first, and the date if the month does.
    Either(Option<NaiveDate>, Option<NaiveDate>),
    /// Syslog's `Feb 25`.
    Yearless {
        month: u32,
        day: u32,
    },
}

/// The parts of an instant that a text gives. Any of them may be missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PartialTime {
    pub date: Option<LoggedDate>,
    /// Seconds since midnight, and microseconds.
    pub time: Option<(u32, u32)>,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

/// Reads a date, a time of day or both. Apart from brackets, it must be all of `text`.
pub(super) fn whole(text: &[u8]) -> Option<PartialTime> {
    let inside = text
        .strip_prefix(b"[")
        .and_then(|text| text.strip_suffix(b"]"));
    let (rest, logged) = any(inside.unwrap_or(text).trim_ascii()).ok()?;
    // Go adds the zone's name after its offset, and JavaScript adds it in brackets.
    let is_zone_name = logged.offset.is_some() && matches!(rest, [b' ', b'A'..=b'Z' | b'(', ..]);
    (rest.is_empty() || is_zone_name).then_some(logged)
}

/// A date, a time of day or both, in any known spelling.
pub(super) fn any(input: &[u8]) -> ParseResult<'_, PartialTime> {
    let time_alone = (time_of_day, opt(offset)).map(|(time, offset)| PartialTime {
        date: None,
        time: Some(time),
        offset,
    });
    alt((iso, dated, compact, number, time_alone, ctime)).parse(input)
}

/// A date, with its time if it has one.
pub(super) fn dated(input: &[u8]) -> ParseResult<'_, PartialTime> {
    let known = alt((
        iso_date,
        preceded(opt(weekday), alt((day_first_date, month_first_date))),
    ));
    let between = alt((
        tag(" @ "),
        tag(", "),
        tag(" at "),
        tag("T"),
        tag(":"),
        space1,
    ));
    (
        alt((known.map(LoggedDate::Known), numeric_date)),
        opt(preceded(between, (time_of_day, opt(offset)))),
    )
        .map(|(date, time)| PartialTime {
            date: Some(date),
            time: time.map(|(time, _)| time),
            offset: time.and_then(|(_, offset)| offset),
        })
        .parse(input)
}

/// RFC 3339, as collectors write it.
pub(super) fn iso(input: &[u8]) -> ParseResult<'_, PartialTime> {
    // Every line of a wrapped log is tried for this several times, so most should fail early.
    if !matches!(
        input,
        [b'0'..=b'9', _, _, b'0'..=b'9', b'-' | b'/' | b'.', ..]
    ) {
        return no_match();
    }
    let (rest, date) = iso_date(input)?;
    let (rest, time) = time_of_day(byte(b'T')(rest)?.0)?;
    let (rest, offset) = offset(rest).map_or((rest, None), |(rest, it)| (rest, Some(it)));
    let (date, time) = (Some(LoggedDate::Known(date)), Some(time));
    Ok((rest, PartialTime { date, time, offset }))
}

/// Syslog's `Feb 25 16:19:49`.
pub(super) fn yearless(input: &[u8]) -> ParseResult<'_, PartialTime> {
    let (rest, month) = month_name(input)?;
    let (rest, day) = digits(1, 2)(gap(rest)?.0)?;
    let (rest, time) = time_of_day(gap(rest)?.0)?;
    let date =
        NaiveDate::from_ymd_opt(LEAP_YEAR, month, day).map(|_| LoggedDate::Yearless { month, day });
    Ok((
        rest,
        PartialTime {
            date,
            time: Some(time),
            offset: None,
        },
    ))
}

/// nom's `take_while_m_n` is not inlined, and would take most of a time's cost.
#[inline(always)]
fn digits<'a>(least: usize, most: usize) -> impl FnMut(&'a [u8]) -> ParseResult<'a, u32> {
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

/// A word of three letters or more that abbreviates one of `names`. The output is that name's
/// position, counted from one.
fn name_among<'a>(names: &'static [&str]) -> impl FnMut(&'a [u8]) -> ParseResult<'a, u32> {
    move |input| {
        let (rest, word @ [first, _, _, ..]) = while_byte(|it| it.is_ascii_alphabetic())(input)?
        else {
            return no_match();
        };
        let first = first.to_ascii_lowercase();
        let starts = |name: &&str| {
            let name = name.as_bytes();
            name[0] == first
                && (name.get(..word.len())).is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        match names.iter().position(starts) {
            Some(index) => Ok((rest.strip_prefix(b".").unwrap_or(rest), index as u32 + 1)),
            None => no_match(),
        }
    }
}

fn month_name(input: &[u8]) -> ParseResult<'_, u32> {
    name_among(&MONTHS)(input)
}

fn weekday(input: &[u8]) -> ParseResult<'_, ()> {
    (name_among(&WEEKDAYS), opt(byte(b',')), space1)
        .map(drop)
        .parse(input)
}

fn day(input: &[u8]) -> ParseResult<'_, u32> {
    terminated(
        digits(1, 2),
        opt(alt((tag("st"), tag("nd"), tag("rd"), tag("th"), tag(".")))),
    )
    .parse(input)
}

fn year(input: &[u8]) -> ParseResult<'_, i32> {
    alt((digits(4, 4), digits(2, 2).map(|year| year + 2000)))
        .map(|year| year as i32)
        .parse(input)
}

/// `10/Oct/2000`, `10 October 2000`.
fn day_first_date(input: &[u8]) -> ParseResult<'_, NaiveDate> {
    (
        day,
        one_of("/- "),
        month_name,
        opt(byte(b',')),
        one_of("/- "),
        year,
    )
        .map_opt(|(day, _, month, _, _, year)| NaiveDate::from_ymd_opt(year, month, day))
        .parse(input)
}

/// `Oct 10, 2000`, `Oct/10/2000`.
fn month_first_date(input: &[u8]) -> ParseResult<'_, NaiveDate> {
    let gap = || alt((space1, tag("/"), tag("-")));
    (month_name, gap(), day, opt(byte(b',')), gap(), digits(4, 4))
        .map_opt(|(month, _, day, _, _, year)| NaiveDate::from_ymd_opt(year as i32, month, day))
        .parse(input)
}

/// `2000-10-10` or `2000/10/10`.
#[inline(always)]
fn iso_date(input: &[u8]) -> ParseResult<'_, NaiveDate> {
    let (rest, year) = digits(4, 4)(input)?;
    let (rest, month) = digits(1, 2)(byte_among(b"-/.")(rest)?.0)?;
    let (rest, day) = digits(1, 2)(byte_among(b"-/.")(rest)?.0)?;
    NaiveDate::from_ymd_opt(year as i32, month, day).map_or_else(no_match, |date| Ok((rest, date)))
}

/// `03/02/2026`, in either order. With dots, the day always comes first.
fn numeric_date(input: &[u8]) -> ParseResult<'_, LoggedDate> {
    let (rest, (first, mark, second, _, year)) = (
        digits(1, 2),
        one_of("/-."),
        digits(1, 2),
        one_of("/-."),
        year,
    )
        .parse(input)?;
    let month_first = NaiveDate::from_ymd_opt(year, first, second).filter(|_| mark != '.');
    match (NaiveDate::from_ymd_opt(year, second, first), month_first) {
        (None, None) => no_match(),
        (Some(date), _) if mark == '.' => Ok((rest, LoggedDate::Known(date))),
        (day_first, month_first) => Ok((rest, LoggedDate::Either(day_first, month_first))),
    }
}

/// `Mon Mar  2 10:00:00 2026`, perhaps with a zone before the year.
fn ctime(input: &[u8]) -> ParseResult<'_, PartialTime> {
    (
        opt(weekday),
        month_name,
        space1,
        day,
        space1,
        time_of_day,
        opt(offset),
        space1,
        digits(4, 4),
    )
        .map_opt(|(_, month, _, day, _, time, offset, _, year)| {
            let date = LoggedDate::Known(NaiveDate::from_ymd_opt(year as i32, month, day)?);
            Some(PartialTime {
                date: Some(date),
                time: Some(time),
                offset,
            })
        })
        .parse(input)
}

/// `20260302`, `202603021000`, `20260302100000123`, `20260302T100000Z`, `20260302 10:00:00`.
fn compact(input: &[u8]) -> ParseResult<'_, PartialTime> {
    let two = || digits(2, 2);
    let date = (
        verify(digits(4, 4), |year| (1990..2100).contains(year)),
        two(),
        two(),
    )
        .map_opt(|(year, month, day)| NaiveDate::from_ymd_opt(year as i32, month, day));
    // After a `-`, four digits are an offset.
    let with_seconds = preceded(peek(digits(6, 6)), compact_time);
    let time = alt((
        preceded(opt(one_of("T_ ")), alt((compact_time, time_of_day))),
        preceded(byte(b'-'), alt((with_seconds, time_of_day))),
    ));
    let (rest, (date, time, offset)) = (date, opt(time), opt(offset)).parse(input)?;
    if rest.first().is_some_and(u8::is_ascii_digit) {
        return no_match();
    }
    Ok((
        rest,
        PartialTime {
            date: Some(LoggedDate::Known(date)),
            time,
            offset,
        },
    ))
}

/// `1355`, `135536`, `135536.123`, `135536123`. Milliseconds and microseconds need no point.
fn compact_time(input: &[u8]) -> ParseResult<'_, (u32, u32)> {
    let two = || digits(2, 2);
    let millis = preceded(opt(byte(b',')), digits(3, 3)).map(|millis| millis * 1000);
    let second = (two(), opt(alt((fraction, digits(6, 6), millis))));
    (two(), two(), opt(second))
        .map_opt(|(hour, minute, second)| {
            let (second, micros) = second.unwrap_or_default();
            Some((seconds(hour, minute, second)?, micros.unwrap_or(0)))
        })
        .parse(input)
}

/// Reads the time of day that stands beside a date: also `1355` and `135536`, which alone are no
/// times.
pub(super) fn beside_date(text: &[u8]) -> Option<PartialTime> {
    match (compact_time, opt(offset)).parse(text) {
        Ok(([], (time, offset))) if text.iter().take_while(|b| b.is_ascii_digit()).count() <= 6 => {
            Some(PartialTime {
                date: None,
                time: Some(time),
                offset,
            })
        }
        _ => whole(text),
    }
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their length, or a
/// spreadsheet's count of days.
fn number(input: &[u8]) -> ParseResult<'_, PartialTime> {
    const SPREADSHEET_DAYS_1990_TO_2100: std::ops::Range<u64> = 32_874..73_051;
    const SPREADSHEET_DAY_OF_1970: u64 = 25_569;
    const MILLIS_OF_1990: u64 = 631_152_000_000;
    let (rest, (whole, micros)) = (digit1, opt(fraction)).parse(input)?;
    let (Some(count), micros) = (integer(whole), u64::from(micros.unwrap_or(0))) else {
        return no_match();
    };
    let (since_1970, offset) = match whole.len() {
        5 if SPREADSHEET_DAYS_1990_TO_2100.contains(&count) => {
            let seconds = (count - SPREADSHEET_DAY_OF_1970) * 86_400
                + (micros * 86_400 + 500_000) / 1_000_000;
            (seconds * 1_000_000, None)
        }
        9 | 10 => (count * 1_000_000 + micros, Some(0)),
        // A lesser number, from before 1990, is more likely a compact time that is not valid.
        12 | 13 if count >= MILLIS_OF_1990 => (count * 1000 + micros / 1000, Some(0)),
        15 | 16 => (count, Some(0)),
        18 | 19 => (count / 1000, Some(0)),
        _ => return no_match(),
    };
    let Some(instant) = DateTime::from_timestamp_micros(since_1970 as i64) else {
        return no_match();
    };
    let seconds = (instant.time() - NaiveTime::MIN).num_seconds() as u32;
    let time = Some((seconds, instant.timestamp_subsec_micros()));
    Ok((
        rest,
        PartialTime {
            date: Some(LoggedDate::Known(instant.date_naive())),
            time,
            offset,
        },
    ))
}

/// A decimal point and digits. The output is in millionths.
#[inline(always)]
fn fraction(input: &[u8]) -> ParseResult<'_, u32> {
    let (text, ()) = byte(b'.')(input)?;
    let (rest, number) = digits(1, 6)(text)?;
    let missing = 6 - (text.len() - rest.len()) as u32;
    Ok((after_digits(rest), number * 10u32.pow(missing)))
}

/// Passes over the fraction of a second that `text` may start with.
#[inline(always)]
pub(super) fn after_fraction(text: &[u8]) -> &[u8] {
    match text {
        [b'.', b'0'..=b'9', rest @ ..] => after_digits(rest),
        [b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', rest @ ..] => rest,
        _ => text,
    }
}

#[inline(always)]
pub(super) fn after_digits(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|it| it.is_ascii_digit()).count()..]
}

/// Returns the seconds since midnight. A leap second counts as the second after it.
fn seconds(hour: u32, minute: u32, second: u32) -> Option<u32> {
    (hour < 24 && minute < 60 && second <= 60).then_some(hour * 3600 + minute * 60 + second)
}

/// `13:55:36.123`, `1:55 PM`.
#[inline]
fn time_of_day(input: &[u8]) -> ParseResult<'_, (u32, u32)> {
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
fn offset(input: &[u8]) -> ParseResult<'_, i32> {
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
