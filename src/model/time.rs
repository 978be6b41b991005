//! Instants, time zones and periods.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};
use chrono::{
    DateTime, Days, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Utc,
};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub(crate) const MINUTE: u32 = 60;
pub(crate) const HOUR: u32 = 3600;
pub(crate) const DAY: u32 = 86_400;

/// Whole seconds since 1970, which reach to 2106.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Pod,
    Zeroable,
)]
#[repr(transparent)]
pub(crate) struct Timestamp(pub u32);

impl Timestamp {
    pub const MAX: Self = Self(u32::MAX);

    /// Returns `None` for a time before 1970 or after 2106.
    pub fn new(seconds: i64) -> Option<Self> {
        u32::try_from(seconds).ok().map(Self)
    }

    /// Like [`Self::new`], but a time out of range becomes the nearest one in range.
    pub fn clamped(seconds: i64) -> Self {
        Self(seconds.clamp(0, u32::MAX.into()) as u32)
    }

    pub fn now() -> Self {
        Self::clamped(Utc::now().timestamp())
    }

    pub fn ago(seconds: u32) -> Self {
        Self(Self::now().0.saturating_sub(seconds))
    }

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::UNIX_EPOCH + TimeDelta::seconds(self.0.into())
    }

    pub fn plus(self, seconds: u32) -> Self {
        Self(self.0.saturating_add(seconds))
    }

    /// Seconds from `earlier` to this instant, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> u32 {
        self.0.saturating_sub(earlier.0)
    }
}

/// A calendar day, counted from 1970-01-01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Day(pub i32);

impl Day {
    pub fn utc(time: Timestamp) -> Self {
        Self((time.0 / DAY) as i32)
    }

    pub fn of(date: NaiveDate) -> Self {
        Self(date.to_epoch_days())
    }

    pub fn date(self) -> NaiveDate {
        NaiveDate::from_epoch_days(self.0).unwrap_or_default()
    }
}

/// The earliest and the latest of a set of instants. The default is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub first: Timestamp,
    pub last: Timestamp,
}

impl Default for Span {
    fn default() -> Self {
        Self {
            first: Timestamp::MAX,
            last: Timestamp(0),
        }
    }
}

impl Span {
    pub fn around(spans: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        spans.into_iter().for_each(|span| all.merge(span));
        all
    }

    pub fn contains(self, time: Timestamp) -> bool {
        self.first <= time && time <= self.last
    }

    pub fn include(&mut self, time: Timestamp) {
        self.merge(Self {
            first: time,
            last: time,
        });
    }

    pub fn merge(&mut self, other: Self) {
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
    }

    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    /// Whether the two have a second in common.
    pub fn meets(self, other: Self) -> bool {
        self.first.max(other.first) <= self.last.min(other.last)
    }

    pub fn seconds(self) -> u32 {
        self.last.since(self.first)
    }

    /// The period that holds the same seconds.
    pub fn period(self) -> Period {
        Period {
            start: self.first,
            end: self.last.plus(1),
        }
    }
}

/// From `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Period {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Default for Period {
    fn default() -> Self {
        Self {
            start: Timestamp(0),
            end: Timestamp::MAX,
        }
    }
}

impl Period {
    /// The days in UTC that it touches.
    pub fn days(self) -> RangeInclusive<Day> {
        Day::utc(self.start)..=Day::utc(Timestamp(self.end.0.saturating_sub(1)))
    }

    pub fn contains(self, time: Timestamp) -> bool {
        self.start <= time && time < self.end
    }

    pub fn seconds(self) -> u32 {
        self.end.since(self.start)
    }

    /// The part of it that lies in `bounds`, which may be empty.
    pub fn within(self, bounds: Self) -> Self {
        Self {
            start: self.start.max(bounds.start),
            end: self.end.min(bounds.end),
        }
    }

    /// Returns how many seconds lie in both periods.
    pub fn overlap(self, other: Self) -> u32 {
        self.within(other).seconds()
    }
}

/// A named time zone or a fixed offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Default for Zone {
    fn default() -> Self {
        Self::Named(Tz::UTC)
    }
}

impl Zone {
    pub fn local(self, time: Timestamp) -> DateTime<FixedOffset> {
        match self {
            Self::Named(zone) => time.utc().with_timezone(&zone).fixed_offset(),
            Self::Fixed(offset) => time.utc().with_timezone(&offset),
        }
    }

    pub fn day(self, time: Timestamp) -> Day {
        Day::of(self.local(time).date_naive())
    }

    /// Converts a wall-clock time to seconds since 1970. A time that occurs twice gives the earlier
    /// instant, and one that the clocks skip is read an hour later.
    pub fn instant(self, wall: NaiveDateTime) -> i64 {
        let resolve = |wall| match self {
            Self::Named(zone) => Some(zone.from_local_datetime(&wall).earliest()?.timestamp()),
            Self::Fixed(offset) => Some(offset.from_local_datetime(&wall).earliest()?.timestamp()),
        };
        resolve(wall)
            .or_else(|| resolve(wall.checked_add_signed(TimeDelta::hours(1))?))
            .unwrap_or_else(|| wall.and_utc().timestamp())
    }

    pub fn midnight(self, date: NaiveDate) -> Timestamp {
        Timestamp::clamped(self.instant(date.and_time(NaiveTime::MIN)))
    }

    pub fn period_of(self, day: Day) -> Period {
        let [start, end] = [day, Day(day.0 + 1)].map(|day| self.midnight(day.date()));
        Period { start, end }
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = chrono_tz::TZ_VARIANTS
            .iter()
            .find(|zone| zone.name().eq_ignore_ascii_case(text));
        // chrono passes over whatever follows an offset.
        let offset = text
            .parse()
            .ok()
            .filter(|_| !text.contains(char::is_alphabetic));
        named.copied().map(Self::Named).or(offset.map(Self::Fixed)).ok_or_else(|| {
            format!("unknown time zone '{text}'; give a name such as Europe/Berlin or an offset such as +05:30")
        })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(zone) => zone.fmt(f),
            Self::Fixed(offset) => offset.fmt(f),
        }
    }
}

/// Finds the local day of an instant, and caches the answer for the last minute.
pub(crate) struct DayFinder {
    zone: Zone,
    last: Option<(u32, Day)>,
}

impl DayFinder {
    pub fn new(zone: Zone) -> Self {
        Self { zone, last: None }
    }

    pub fn day(&mut self, time: Timestamp) -> Day {
        let minute = time.0 / MINUTE;
        match self.last {
            Some((known, day)) if known == minute => day,
            _ => self.last.insert((minute, self.zone.day(time))).1,
        }
    }
}

/// One end of a period, as a user writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PeriodBound {
    Date(NaiveDate),
    Wall(NaiveDateTime),
    Exact(Timestamp),
}

impl PeriodBound {
    pub fn as_start(self, zone: Zone) -> Timestamp {
        match self {
            Self::Date(date) => zone.midnight(date),
            Self::Wall(wall) => Timestamp::clamped(zone.instant(wall)),
            Self::Exact(time) => time,
        }
    }

    /// Returns the end of a period. A date includes that whole day.
    pub fn as_end(self, zone: Zone) -> Timestamp {
        match self {
            Self::Date(date) => zone.midnight(date.checked_add_days(Days::new(1)).unwrap_or(date)),
            _ => self.as_start(zone),
        }
    }
}

impl FromStr for PeriodBound {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelled = text.replacen(' ', "T", 1);
        let wall = |format| NaiveDateTime::parse_from_str(&spelled, format).ok();
        if let Ok(date) = text.parse() {
            Ok(Self::Date(date))
        } else if let Ok(exact) = DateTime::parse_from_rfc3339(&spelled) {
            Ok(Self::Exact(Timestamp::clamped(exact.timestamp())))
        } else if let Some(wall) = wall("%Y-%m-%dT%H:%M:%S").or_else(|| wall("%Y-%m-%dT%H:%M")) {
            Ok(Self::Wall(wall))
        } else if let Some(age) = parse_age(text) {
            Ok(Self::Exact(Timestamp::ago(age)))
        } else {
            Err(format!(
                "'{text}' is not a time; write 2026-09-21, 2026-09-21T14:30 or an age such as 15m or 7d"
            ))
        }
    }
}

/// A period as a user writes it: `2026-09-01..2026-09-14`. Either end may be left out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PeriodRange(Option<PeriodBound>, Option<PeriodBound>);

impl PeriodRange {
    pub fn in_zone(self, zone: Zone) -> Period {
        Period {
            start: self.0.map_or(Timestamp(0), |it| it.as_start(zone)),
            end: self.1.map_or(Timestamp::MAX, |it| it.as_end(zone)),
        }
    }
}

impl FromStr for PeriodRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = |text: &str| {
            Some(text.trim())
                .filter(|it| !it.is_empty())
                .map(str::parse)
                .transpose()
        };
        match (text.split_once(".."), text.parse()) {
            (Some((start, end)), _) => Ok(Self(bound(start)?, bound(end)?)),
            (None, Ok(day @ PeriodBound::Date(_))) => Ok(Self(Some(day), Some(day))),
            _ => Err(format!(
                "'{text}' is not a period; write 2026-09-01..2026-09-14, or one date"
            )),
        }
    }
}

/// Reads an age such as `90s`, `15m`, `36h`, `7d` or `4w` as seconds.
pub(crate) fn parse_age(text: &str) -> Option<u32> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let seconds = match unit {
        "s" => 1,
        "m" | "min" => MINUTE,
        "h" => HOUR,
        "d" => DAY,
        "w" => 7 * DAY,
        _ => return None,
    };
    Some(number.parse::<u32>().ok()?.saturating_mul(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn date(text: &str) -> NaiveDate {
        text.parse().unwrap()
    }

    #[test]
    fn the_week_in_which_clocks_go_back_has_169_hours() {
        let berlin: Zone = "europe/berlin".parse().unwrap();
        let week = berlin
            .midnight(date("2026-10-26"))
            .since(berlin.midnight(date("2026-10-19")));
        assert_eq!(week, 169 * HOUR);
    }

    #[test]
    fn a_skipped_midnight_starts_the_day_an_hour_later() {
        let santiago: Zone = "America/Santiago".parse().unwrap();
        let start = santiago.local(santiago.midnight(date("2026-09-06")));
        assert_eq!(start.to_rfc3339(), "2026-09-06T01:00:00-03:00");
    }

    #[test]
    fn a_date_as_an_end_includes_its_day() {
        let moment: PeriodBound = "2026-03-02".parse().unwrap();
        let zone = "+05:30".parse().unwrap();
        assert_eq!(
            moment.as_start(zone).utc().to_rfc3339(),
            "2026-03-01T18:30:00+00:00"
        );
        assert_eq!(moment.as_end(zone).since(moment.as_start(zone)), DAY);
    }
}
