//! Turns the times in log lines into instants, and remembers the last minute for the next line.

mod missing_parts;

use nom::Parser;
use nom::sequence::delimited;

use super::datetime::{self, LoggedDate, PartialTime, after_digits, after_fraction};
use super::grammar::{ParseResult, in_registers, literal, no_match};
use super::values::integer;
use crate::model::Micros;
use crate::model::time::{Timestamp, Zone};

/// The length of `10/Oct/2000:13:55:36 -0700`.
const CLF_LENGTH: usize = 26;
/// Where the seconds are in such a time.
const SECONDS: std::ops::Range<usize> = 18..20;

/// How to read `03/02/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
pub(crate) enum DateOrder {
    #[value(name = "dmy")]
    #[serde(rename = "dmy")]
    DayFirst,
    #[value(name = "mdy")]
    #[serde(rename = "mdy")]
    MonthFirst,
}

/// What the times read so far leave uncertain, and what they prove about the date order.
#[derive(Clone, Debug, Default)]
pub(super) struct TimeAmbiguities {
    /// Whether a time without a zone was read as UTC.
    pub no_zone: bool,
    /// The first date that could be read with the day first or the month first.
    pub ambiguous: Option<String>,
    /// Whether a date such as `03/03/2026` was seen, which is clear itself but does not show the
    /// order of later dates.
    pub has_symmetric_date: bool,
    /// The order of a date that could be read only one way.
    pub order: Option<DateOrder>,
}

/// Seconds since 1970.
#[derive(Clone, Copy, Default)]
struct StatedTime {
    seconds: i64,
    /// If not, they are those of the server's clock, whose offset only a collector's time can show.
    has_zone: bool,
}

impl StatedTime {
    fn plus(self, seconds: i64) -> Self {
        let seconds = self.seconds + seconds;
        Self { seconds, ..self }
    }
}

/// Parses times. It caches the last minute, so that most lines cost only a comparison.
#[derive(Clone, Default)]
pub(super) struct TimeParser {
    /// The zone of times that state none.
    zone: Option<Zone>,
    order: Option<DateOrder>,
    /// The date of times that have none, from a W3C log's header.
    pub date: Option<LoggedDate>,
    /// When a log collector received the current line.
    pub received: Option<PartialTime>,
    pub ambiguities: TimeAmbiguities,
    /// The text of the last time in the common format's spelling, and the start of its minute.
    minute: Option<([u8; CLF_LENGTH], Timestamp)>,
    /// The same for a field in any other spelling: its text without the seconds, after its date's.
    field_minute: Option<([Vec<u8>; 3], bool, StatedTime)>,
}

impl TimeParser {
    pub fn new(zone: Option<Zone>, order: Option<DateOrder>) -> Self {
        Self {
            zone,
            order,
            ..Self::default()
        }
    }

    /// A date and time at the start of `input`.
    #[inline(always)]
    pub fn time<'a>(&mut self, input: &'a [u8]) -> ParseResult<'a, Timestamp> {
        // With `or_else`, both results would pass through memory, which costs 7% of a whole run.
        if let Ok((rest, time)) = self.same_minute(input) {
            return Ok((rest, time));
        }
        in_registers(self.new_minute(input))
    }

    /// The text of the cached minute, with any seconds in it.
    #[inline(always)]
    fn same_minute<'a>(&self, input: &'a [u8]) -> ParseResult<'a, Timestamp> {
        let Some((text, start)) = &self.minute else {
            return no_match();
        };
        let (before, after) = (&text[..SECONDS.start], &text[SECONDS.end..]);
        let (rest, digits) = delimited(literal(before), two_bytes, literal(after)).parse(input)?;
        match integer(digits) {
            Some(seconds @ ..=60) => Ok((rest, start.plus(seconds as u32))),
            _ => no_match(),
        }
    }

    /// Moves the cache on to another minute of its day. On a quiet site, most lines start one.
    fn same_day(&mut self, input: &[u8]) -> Option<Timestamp> {
        let ((known, start), text) = (self.minute.as_mut()?, input.first_chunk::<CLF_LENGTH>()?);
        let minute_of =
            |text: &[u8]| match (integer(&text[12..14])?, text[14], integer(&text[15..17])?) {
                (hour @ ..24, b':', minute @ ..60) => Some(60 * (60 * hour + minute) as u32),
                _ => None,
            };
        let seconds = integer(&text[SECONDS]).filter(|it| *it <= 60 && text[17] == b':')?;
        if text[..12] != known[..12] || text[SECONDS.end..] != known[SECONDS.end..] {
            return None;
        }
        let midnight = start.0.checked_sub(minute_of(known)?)?;
        (*known, *start) = (*text, Timestamp(midnight.checked_add(minute_of(text)?)?));
        Some(start.plus(seconds as u32))
    }

    /// Parses a time in any spelling, and caches its minute if it has the common format's spelling.
    fn new_minute<'a>(&mut self, input: &'a [u8]) -> ParseResult<'a, Timestamp> {
        if let Some(time) = self.same_day(input) {
            return Ok((&input[CLF_LENGTH..], time));
        }
        let (rest, logged) = datetime::dated(input)?;
        let Some(time) = logged.time.and_then(|_| self.resolve(logged, input, false)) else {
            return no_match();
        };
        if let Ok(text) = <[u8; CLF_LENGTH]>::try_from(&input[..input.len() - rest.len()])
            && logged.offset.is_some()
            && (text[SECONDS.start - 1], text[SECONDS.end]) == (b':', b' ')
            && let Some(seconds) = integer(&text[SECONDS])
        {
            self.minute = Some((text, Timestamp(time.0.saturating_sub(seconds as u32))));
        }
        Ok((rest, time))
    }

    /// Returns the instant that a date field and a time field give. Either may hold both, or be
    /// empty. `is_utc` says that the format's times are UTC even if they state no zone.
    #[inline]
    pub fn instant(&mut self, date: &[u8], time: &[u8], is_utc: bool) -> Option<Timestamp> {
        if date.is_empty() && time.is_empty() {
            return self.resolve(self.received?, b"", false);
        }
        if time.len() == CLF_LENGTH
            && time[2] == b'/'
            && let Ok(([], time)) = self.time(time)
        {
            return Some(time);
        }
        if let (Some(seconds), []) = (since_1970(time), date) {
            return Timestamp::new(seconds);
        }
        // Without a date of its own, a time depends on more than its text.
        let parts = around_seconds(time)
            .filter(|(before, ..)| before.len() > "10:00:".len() || !date.is_empty());
        let Some((before, seconds, after)) = parts else {
            let stated = self.new_instant(date, time, is_utc)?;
            return self.with_zone(stated);
        };
        if let Some((text, was_utc, start)) = &self.field_minute
            && text[1] == before
            && is_same(&text[2], after)
            && is_same(&text[0], date)
            && *was_utc == is_utc
        {
            return self.with_zone(start.plus(seconds.into()));
        }
        let stated = self.new_instant(date, time, is_utc)?;
        let start = stated.plus(-i64::from(seconds));
        let (mut texts, ..) = self.field_minute.take().unwrap_or_default();
        for (text, part) in texts.iter_mut().zip([date, before, after]) {
            part.clone_into(text);
        }
        self.field_minute = Some((texts, is_utc, start));
        self.with_zone(stated)
    }

    fn new_instant(&mut self, date: &[u8], time: &[u8], is_utc: bool) -> Option<StatedTime> {
        let mut logged = match (date, time) {
            (_, []) => PartialTime::default(),
            ([], _) => datetime::whole(time)?,
            _ => datetime::beside_date(time)?,
        };
        if logged.date.is_some() {
            return self.stated(logged, time, is_utc);
        }
        let day = if date.is_empty() {
            PartialTime {
                date: self.date,
                ..PartialTime::default()
            }
        } else {
            datetime::whole(date)?
        };
        logged = PartialTime {
            date: day.date,
            time: logged.time.or(day.time),
            offset: logged.offset.or(day.offset),
        };
        self.stated(logged, date, is_utc)
    }

    /// Returns the time from `start` to `end`, or `None` if neither has fractions of a second.
    pub fn between(start: &[u8], end: &[u8]) -> Option<Micros> {
        let (start, end) = (datetime::whole(start)?.time?, datetime::whole(end)?.time?);
        let micros =
            |(seconds, micros): (u32, u32)| i64::from(seconds) * 1_000_000 + i64::from(micros);
        let lasted = (micros(end) - micros(start)).rem_euclid(86_400_000_000);
        u32::try_from(lasted)
            .ok()
            .filter(|_| start.1 + end.1 > 0)
            .map(Micros)
    }
}

/// `==` calls `memcmp`, which is very slow on the dangling pointer of an empty `Vec`.
#[inline(always)]
fn is_same(known: &[u8], text: &[u8]) -> bool {
    known.len() == text.len() && (text.is_empty() || known == text)
}

/// Reads the usual counts since 1970: seconds, with or without a fraction, and milliseconds.
#[inline]
fn since_1970(text: &[u8]) -> Option<i64> {
    let (seconds @ [b'1', ..], rest) = text.split_at_checked(10)? else {
        return None;
    };
    match rest {
        [] => {}
        [b'.', digits @ ..] | digits @ [_, _, _] => drop(integer(digits)?),
        _ => return None,
    }
    integer(seconds).map(u64::cast_signed)
}

/// Splits `10:00:05.12Z`, `2026-03-02 10:00:05,120` or `20260302100005` into the text before its seconds,
/// their whole number, and the text after their fraction.
#[inline]
fn around_seconds(text: &[u8]) -> Option<(&[u8], u32, &[u8])> {
    let has_colons = |at: &usize| matches!(text.get(at - 4..*at), Some([b':', _, _, b':']));
    let is_compact = || text.len() - after_digits(text).len() == "20260302100005".len();
    let start = [17, 6].into_iter().find(has_colons);
    let (before, rest) = text.split_at(start.or_else(|| is_compact().then_some(12))?);
    let (digits, rest) = rest.split_at_checked(2)?;
    let after = after_fraction(rest);
    Some((before, integer(digits).filter(|it| *it < 60)? as u32, after))
}

#[inline(always)]
fn two_bytes(input: &[u8]) -> ParseResult<'_, &[u8; 2]> {
    match input.split_first_chunk() {
        Some((bytes, rest)) => Ok((rest, bytes)),
        None => no_match(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(times: &mut TimeParser, text: &str) -> Option<String> {
        let (rest, time) = times.time(text.as_bytes()).ok()?;
        rest.is_empty()
            .then(|| time.utc().format("%F %T").to_string())
    }

    #[test]
    fn each_line_of_a_remembered_minute_gets_its_own_collectors_offset() {
        let mut times = TimeParser::default();
        for (received, logged, utc) in [
            ("2026-03-02T09:00:06Z", "2026-03-02 10:00:05", "09:00:05"),
            ("2026-03-02T15:00:08Z", "2026-03-02 10:00:07", "15:00:07"),
            ("", "2026-03-02 10:00:09", "10:00:09"),
        ] {
            assert!(!times.ambiguities.no_zone);
            times.received = datetime::whole(received.as_bytes());
            let time = times.instant(b"", logged.as_bytes(), false).unwrap();
            assert_eq!(time.utc().format("%T").to_string(), utc);
        }
        assert!(times.ambiguities.no_zone);
    }

    #[test]
    fn offsets_apply_even_within_a_remembered_minute() {
        let mut times = TimeParser::default();
        for (text, utc) in [
            ("02/Mar/2026:01:00:00 +0530", "2026-03-01 19:30:00"),
            ("02/Mar/2026:01:00:59 +0530", "2026-03-01 19:30:59"),
            ("02/Mar/2026:23:07:09 +0530", "2026-03-02 17:37:09"),
            ("02/Mar/2026:00:00:01 +0530", "2026-03-01 18:30:01"),
            ("25/Oct/2026:02:30:00 +0200", "2026-10-25 00:30:00"),
            ("25/Oct/2026:02:30:00 +0100", "2026-10-25 01:30:00"),
            ("2026-03-02T10:00:00.123-07:00", "2026-03-02 17:00:00"),
            ("31/Dec/2016:23:59:60 +0000", "2017-01-01 00:00:00"),
        ] {
            assert_eq!(read(&mut times, text).as_deref(), Some(utc), "{text}");
        }
    }

    #[test]
    fn a_remembered_field_gives_what_a_fresh_parser_does() {
        let mut remembering = TimeParser::default();
        for (date, time) in [
            ("", "2026-03-02T10:00:05.12+01:00"),
            ("", "2026-03-02T10:00:59+01:00"),
            ("", "2026-03-02T10:00:59+02:00"),
            ("", "2026-03-02T10:00:61+02:00"),
            ("", "2026-03-02T10:00:07.+02:00"),
            ("2026-03-02", "10:00:05"),
            ("2026-03-03", "10:00:06"),
            ("2026-03-03", "10:00:07 PM"),
            ("", "2026-03-02 10:00:05,120"),
            ("", "2026-03-02 10:00:06,990"),
            ("", "2026-03-02 10:00:07,99"),
            ("", "20260302100005"),
            ("", "20260302100059"),
            ("", "20260302100007123"),
            ("", "20260302100061"),
            ("", "1772445600.9"),
            ("", "1772445600999"),
            ("", "17724456009"),
        ] {
            let (date, time) = (date.as_bytes(), time.as_bytes());
            let mut parser = TimeParser::default();
            let fresh = (parser.new_instant(date, time, false)).and_then(|it| parser.with_zone(it));
            assert_eq!(remembering.instant(date, time, false), fresh, "{time:?}");
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        let mut times = TimeParser::default();
        assert!(read(&mut times, "28/Feb/2026:10:00:00 +0000").is_some());
        for text in [
            "28/Feb/2026:10:00:61 +0000",
            "30/Feb/2026:10:00:00 +0000",
            "28/Feb/2026:24:00:00 +0000",
            "28/Feb/2026:10:60:00 +0000",
            "28/Feb/1926:10:00:00 +0000",
            "28/Feb/2026:10:00:00 +9900",
        ] {
            assert_eq!(read(&mut times, text), None, "{text}");
        }
    }

    #[test]
    fn the_spellings_of_exports() {
        let mut times =
            TimeParser::new(Some("+01:00".parse().unwrap()), Some(DateOrder::MonthFirst));
        for (date, time) in [
            ("", "1772460005"),
            ("", "1772460005.9"),
            ("", "1772460005900"),
            ("", "1772460005900000"),
            ("", "1772460005900000000"),
            ("", "46083.62505787"),
            ("", "20260302T140005Z"),
            ("", "2026/03/02 15:00:05"),
            ("", "2026-03-02 14:00:05 +0000 UTC"),
            ("", "[02/Mar/2026:14:00:05 +0000]"),
            ("", "Mon, 02 Mar 2026 14:00:05 GMT"),
            ("", "Mon Mar  2 15:00:05 2026"),
            ("", "Mar 2, 2026 @ 15:00:05.900"),
            ("", "2 March 2026, 3:00:05 pm"),
            ("", "3/2/26 3:00:05 PM"),
            ("02.03.2026", "15:00:05"),
            ("2026-03-02 15:00:05", ""),
            ("2026-03-02", "2026-03-02T14:00:05Z"),
        ] {
            let instant = times.instant(date.as_bytes(), time.as_bytes(), false);
            assert_eq!(instant, Some(Timestamp(1_772_460_005)), "{date} {time}");
        }
        assert_eq!(times.instant(b"", b"2026-03-02 15:00:05 CET", false), None);
    }
}
