//! The nom grammar for the many ways in which logs write dates and times.

mod clock;

use chrono::{DateTime, NaiveDate, NaiveTime};
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{digit1, one_of, space1};
use nom::combinator::{opt, peek, verify};
use nom::sequence::{preceded, terminated};

use super::grammar::{ParseResult, byte, byte_among, gap, no_match, while_byte};
use super::values::integer;
use clock::{digits, fraction, offset, seconds, time_of_day};

pub(super) use clock::{after_digits, after_fraction};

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

/// A word of three letters or more that abbreviates one of `names`. The output is that name's
/// position, counted from one.
#[inline(always)]
fn name_among<'a>(names: &'static [&str]) -> impl FnMut(&'a [u8]) -> ParseResult<'a, u32> {
    #[inline(always)]
    move |input| {
        let (rest, word @ [a, b, c, more @ ..]) = while_byte(|it| it.is_ascii_alphabetic())(input)?
        else {
            return no_match();
        };
        let start = [a, b, c].map(u8::to_ascii_lowercase);
        let starts = |name: &&str| {
            let name = name.as_bytes();
            name.first_chunk() == Some(&start)
                && (name.get(3..word.len())).is_some_and(|it| it.eq_ignore_ascii_case(more))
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
