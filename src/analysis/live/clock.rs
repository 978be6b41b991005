//! How far ahead of this machine's clock a request may be dated, and still set the logs' time.

use crate::model::time::{HOUR, MINUTE, Timestamp};

/// A time further ahead than any zone is wrong.
const MAX_LEAD: u32 = 15 * HOUR;
/// A log without a zone jumps by an hour in spring.
const USUAL_LEAD: u32 = HOUR + DRIFT;
const DRIFT: u32 = 5 * MINUTE;

/// Whether the logs keep this machine's time, or run ahead as those read in a wrong zone do.
#[derive(Default)]
pub(super) struct ClockEvidence {
    on_time: u64,
    ahead: u64,
}

impl ClockEvidence {
    pub fn add(&mut self, time: Timestamp, now: Timestamp) {
        self.on_time += u64::from(time.0.abs_diff(now.0) <= DRIFT);
        self.ahead += u64::from(time > now.plus(USUAL_LEAD));
    }

    /// `newest` is the latest time that has been believed so far.
    pub fn latest_believed(&self, now: Timestamp, newest: Option<Timestamp>) -> Timestamp {
        let furthest = now.plus(MAX_LEAD);
        match self.on_time > self.ahead {
            true => furthest.min(now.max(newest.unwrap_or(now)).plus(USUAL_LEAD)),
            false => furthest,
        }
    }
}
