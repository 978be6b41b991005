//! Reading the times in log lines.

use chrono::NaiveDate;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_while_m_n};
use nom::character::complete::{digit1, one_of};
use nom::combinator::{opt, value};
use nom::sequence::preceded;

use super::text::{Parsed, byte, integer, no_match};
use crate::time::{Timestamp, Zone};

const MONTHS: [&[u8]; 12] = [
    b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec",
];
/// The length of `10/Oct/2000:13:55:36 -0700`.
const CLF_LENGTH: usize = 26;
/// Where the seconds stand in it.
const SECONDS: std::ops::Range<usize> = 18..20;

/// Parses times, remembering the last minute so that neighbouring lines cost a comparison.
pub(crate) struct Clock {
    /// The zone of times that state none.
    zone: Zone,
    minute: Option<([u8; CLF_LENGTH], Timestamp)>,
}

impl Clock {
    pub fn new(zone: Zone) -> Self {
        Self { zone, minute: None }
    }

    /// A time in the common log format or ISO 8601.
    #[inline]
    pub(super) fn time<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Timestamp> {
        if let (Some((text, rest)), Some((known, start))) =
            (input.split_first_chunk::<CLF_LENGTH>(), &self.minute)
            && text[..SECONDS.start] == known[..SECONDS.start]
            && text[SECONDS.end..] == known[SECONDS.end..]
            && let Some(seconds @ ..=60) = integer(&text[SECONDS])
        {
            return Ok((rest, start.plus(seconds as u32)));
        }
        self.new_minute(input)
    }

    fn new_minute<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Timestamp> {
        let (rest, (date, _, (hour, minute, second), offset)) = (
            alt((named_month_date, iso_date)),
            one_of(":T "),
            time_of_day,
            opt(offset),
        )
            .parse(input)?;
        let Some(wall) = date.and_hms_opt(hour, minute, 0).filter(|_| second <= 60) else {
            return no_match();
        };
        let start = offset.map_or_else(
            || self.zone.instant(wall),
            |offset| wall.and_utc().timestamp() - offset,
        );
        let Some(start) = Timestamp::new(start) else {
            return no_match();
        };
        if let Ok(text) = <[u8; CLF_LENGTH]>::try_from(&input[..input.len() - rest.len()])
            && text[SECONDS.start - 1] == b':'
            && text[SECONDS.end] == b' '
        {
            self.minute = Some((text, start));
        }
        Ok((rest, start.plus(second)))
    }
}

fn digits<'a>(least: usize, most: usize) -> impl FnMut(&'a [u8]) -> Parsed<'a, u32> {
    move |input| {
        let digits = take_while_m_n(least, most, |b: u8| b.is_ascii_digit());
        digits
            .map_opt(|digits| integer(digits).map(|value| value as u32))
            .parse(input)
    }
}

fn month_name(input: &[u8]) -> Parsed<'_, u32> {
    let number = |name: &[u8]| {
        (1..)
            .zip(MONTHS)
            .find(|(_, known)| known.eq_ignore_ascii_case(name))
    };
    take(3usize)
        .map_opt(number)
        .map(|(number, _)| number)
        .parse(input)
}

/// `10/Oct/2000`.
fn named_month_date(input: &[u8]) -> Parsed<'_, NaiveDate> {
    (
        digits(1, 2),
        one_of("/- "),
        month_name,
        one_of("/- "),
        digits(4, 4),
    )
        .map_opt(|(day, _, month, _, year)| NaiveDate::from_ymd_opt(year as i32, month, day))
        .parse(input)
}

/// `2000-10-10` or `2000/10/10`.
fn iso_date(input: &[u8]) -> Parsed<'_, NaiveDate> {
    (
        digits(4, 4),
        one_of("-/"),
        digits(1, 2),
        one_of("-/"),
        digits(1, 2),
    )
        .map_opt(|(year, _, month, _, day)| NaiveDate::from_ymd_opt(year as i32, month, day))
        .parse(input)
}

/// `13:55:36`, with any fraction dropped.
fn time_of_day(input: &[u8]) -> Parsed<'_, (u32, u32, u32)> {
    let fraction = opt((one_of(".,"), digit1));
    (
        digits(1, 2),
        byte(b':'),
        digits(2, 2),
        byte(b':'),
        digits(2, 2),
        fraction,
    )
        .map(|(hour, (), minute, (), second, _)| (hour, minute, second))
        .parse(input)
}

/// Seconds east of UTC: `Z`, `UTC`, `+0530`, `-07:00`.
fn offset(input: &[u8]) -> Parsed<'_, i64> {
    let numeric = (
        one_of("+-"),
        digits(2, 2),
        opt(preceded(opt(byte(b':')), digits(2, 2))),
    )
        .map_opt(|(sign, hours, minutes)| {
            let minutes = minutes.unwrap_or(0);
            let seconds = i64::from(hours * 3600 + minutes * 60);
            (hours < 24 && minutes < 60).then_some(if sign == '-' { -seconds } else { seconds })
        });
    let utc = value(0, alt((tag("Z"), tag("UTC"), tag("GMT"))));
    preceded(opt(byte(b' ')), alt((numeric, utc))).parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(clock: &mut Clock, text: &str) -> Option<String> {
        let (rest, time) = clock.time(text.as_bytes()).ok()?;
        rest.is_empty()
            .then(|| time.utc().format("%F %T").to_string())
    }

    #[test]
    fn offsets_apply_even_within_a_remembered_minute() {
        let mut clock = Clock::new(Zone::default());
        for (text, utc) in [
            ("02/Mar/2026:01:00:00 +0530", "2026-03-01 19:30:00"),
            ("02/Mar/2026:01:00:59 +0530", "2026-03-01 19:30:59"),
            ("25/Oct/2026:02:30:00 +0200", "2026-10-25 00:30:00"),
            ("25/Oct/2026:02:30:00 +0100", "2026-10-25 01:30:00"),
            ("2026-03-02T10:00:00.123-07:00", "2026-03-02 17:00:00"),
            ("31/Dec/2016:23:59:60 +0000", "2017-01-01 00:00:00"),
        ] {
            assert_eq!(read(&mut clock, text).as_deref(), Some(utc), "{text}");
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        let mut clock = Clock::new(Zone::default());
        assert!(read(&mut clock, "28/Feb/2026:10:00:00 +0000").is_some());
        for text in [
            "28/Feb/2026:10:00:61 +0000",
            "30/Feb/2026:10:00:00 +0000",
            "28/Feb/2026:24:00:00 +0000",
            "28/Feb/1926:10:00:00 +0000",
            "28/Feb/2026:10:00:00 +9900",
        ] {
            assert_eq!(read(&mut clock, text), None, "{text}");
        }
    }
}
