//! Each file's requests by day, from which the period of a scan is worked out.

use crate::model::time::{Day, Span, Timestamp};

/// How many of a day's lines are kept to be named, should its date be wrong.
pub(super) const LINES_KEPT: usize = 5;

/// The requests of one day in UTC, filtered ones too.
#[derive(Clone, Debug)]
pub(super) struct DayCount {
    pub day: Day,
    pub requests: u64,
    pub span: Span,
    /// Of the requests that pass the filter, whatever their URLs.
    pub counted_span: Span,
    /// The numbers and times of its first few lines.
    pub first_lines: Vec<(u64, Timestamp)>,
}

/// After a merge, the days are in order and each occurs once.
#[derive(Clone, Debug, Default)]
pub(crate) struct DayCounts(Vec<DayCount>);

impl DayCounts {
    /// Lines must be added in order.
    #[inline]
    pub(super) fn add(&mut self, line: u64, time: Timestamp, counted: bool) {
        let day = Day::utc(time);
        let count = match self.0.last_mut() {
            Some(count) if count.day == day => count,
            _ => self.start(day),
        };
        count.requests += 1;
        count.span.include(time);
        if counted {
            count.counted_span.include(time);
        }
        if count.first_lines.len() < LINES_KEPT {
            count.first_lines.push((line, time));
        }
    }

    #[cold]
    fn start(&mut self, day: Day) -> &mut DayCount {
        self.0.push_mut(DayCount {
            day,
            requests: 0,
            span: Span::default(),
            counted_span: Span::default(),
            first_lines: Vec::new(),
        })
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        self.0.sort_by_key(|count| count.day);
        self.0.dedup_by(|more, kept| {
            if more.day != kept.day {
                return false;
            }
            kept.requests += more.requests;
            kept.span.merge(more.span);
            kept.counted_span.merge(more.counted_span);
            kept.first_lines.append(&mut more.first_lines);
            kept.first_lines.sort_unstable();
            kept.first_lines.truncate(LINES_KEPT);
            true
        });
    }

    pub(super) fn as_slice(&self) -> &[DayCount] {
        &self.0
    }
}

impl FromIterator<DayCount> for DayCounts {
    fn from_iter<I: IntoIterator<Item = DayCount>>(counts: I) -> Self {
        let mut merged = Self::default();
        merged.merge(Self(Vec::from_iter(counts)));
        merged
    }
}
