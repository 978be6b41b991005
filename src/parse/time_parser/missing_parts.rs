//! Supplies the zone, date order or year that a logged time lacks.

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Utc};

use super::{DateOrder, StatedTime, TimeParser};
use crate::model::time::{MINUTE, Timestamp};
use crate::parse::datetime::{LoggedDate, PartialTime};

/// Every zone's offset is a multiple of this.
const QUARTER_HOUR: i64 = 900;

impl TimeParser {
    /// Completes a time with the date order and the zone. `text` is quoted if the date is
    /// ambiguous.
    pub(super) fn resolve(
        &mut self,
        logged: PartialTime,
        text: &[u8],
        is_utc: bool,
    ) -> Option<Timestamp> {
        let stated = self.stated(logged, text, is_utc)?;
        self.with_zone(stated)
    }

    pub(super) fn stated(
        &mut self,
        logged: PartialTime,
        text: &[u8],
        is_utc: bool,
    ) -> Option<StatedTime> {
        let date = self.choose_date(logged.date?, text)?;
        let (seconds, _) = logged.time.unwrap_or_default();
        let midnight = date.and_time(NaiveTime::MIN);
        let wall = || midnight + TimeDelta::seconds(seconds.into());
        let as_utc = midnight.and_utc().timestamp() + i64::from(seconds);
        let seconds = match (logged.offset, self.zone) {
            (Some(offset), _) => as_utc - i64::from(offset),
            (None, Some(zone)) if !is_utc => zone.instant(wall()),
            _ => as_utc,
        };
        let has_zone = is_utc || logged.offset.is_some() || self.zone.is_some();
        Some(StatedTime { seconds, has_zone })
    }

    #[inline(always)]
    pub(super) fn with_zone(&mut self, time: StatedTime) -> Option<Timestamp> {
        if time.has_zone {
            return Timestamp::new(time.seconds);
        }
        let offset = self
            .received
            .and_then(|_| self.implied_offset(time.seconds));
        self.ambiguities.no_zone |= offset.is_none();
        Timestamp::new(time.seconds - offset.unwrap_or(0))
    }

    /// Infers the server's offset from UTC. A collector receives a line soon after it is written,
    /// so the two times differ by little more than that offset.
    fn implied_offset(&mut self, wall: i64) -> Option<i64> {
        let received = self.received.filter(|logged| logged.offset.is_some())?;
        let ahead = wall - i64::from(self.resolve(received, b"", false)?.0) - i64::from(MINUTE);
        let offset = -(-ahead).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
        (offset.abs() <= 14 * 3600).then_some(offset)
    }

    /// Picks one reading of a date, and records what the date shows about the order.
    fn choose_date(&mut self, date: LoggedDate, text: &[u8]) -> Option<NaiveDate> {
        let (day_first, month_first) = match date {
            LoggedDate::Known(date) => return Some(date),
            LoggedDate::Yearless { month, day } => return latest_date(month, day),
            LoggedDate::Either(day_first, month_first) => (day_first, month_first),
        };
        match (day_first, month_first, self.order) {
            (date, _, Some(DateOrder::DayFirst)) | (_, date, Some(DateOrder::MonthFirst)) => {
                return date;
            }
            (Some(_), None, _) => self.ambiguities.order = Some(DateOrder::DayFirst),
            (None, _, _) => self.ambiguities.order = Some(DateOrder::MonthFirst),
            _ if day_first == month_first => self.ambiguities.has_symmetric_date = true,
            _ => {
                self.ambiguities.ambiguous.get_or_insert_with(|| {
                    crate::util::words::excerpt(&text[..text.len().min(10)])
                });
            }
        }
        day_first.or(month_first)
    }
}

/// Returns a month's day in the latest year that does not put it in the future.
fn latest_date(month: u32, day: u32) -> Option<NaiveDate> {
    let tomorrow = Utc::now().date_naive() + TimeDelta::days(1);
    let mut dates =
        (0..8).filter_map(|age| NaiveDate::from_ymd_opt(tomorrow.year() - age, month, day));
    dates.find(|date| *date <= tomorrow)
}
