//! Pages served and server errors, minute by minute, from which outages are read.

use hashbrown::HashMap;

use crate::model::HostId;
use crate::model::time::{MINUTE, Span, Timestamp};

/// What a request was for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Asked {
    Page,
    RobotsTxt,
    /// A file, an API or a probe. These may work or fail whether or not the site does.
    Other,
}

/// Keyed by the host and the minute since 1970.
#[derive(Clone, Default)]
pub(crate) struct MinuteAnswers {
    pub served_pages: HashMap<(HostId, u32), u32>,
    pub errors: HashMap<(HostId, u32), ServerErrors>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ServerErrors {
    pub all: u64,
    pub on_pages: u64,
    pub on_robots_txt: u64,
    pub span: Span,
    /// A bit for each sender that a page or robots.txt failed for. Senders may share a bit.
    senders: u128,
}

impl ServerErrors {
    /// Never more than the true number, nor than 128.
    pub fn senders(&self) -> u64 {
        self.senders.count_ones().into()
    }

    pub fn merge(&mut self, other: &Self) {
        self.all += other.all;
        self.on_pages += other.on_pages;
        self.on_robots_txt += other.on_robots_txt;
        self.span.merge(other.span);
        self.senders |= other.senders;
    }
}

impl MinuteAnswers {
    #[inline]
    pub fn add_served_page(&mut self, host: HostId, time: Timestamp) {
        let served = self
            .served_pages
            .entry((host, time.0 / MINUTE))
            .or_default();
        *served = served.saturating_add(1);
    }

    /// `sender` is a hash of who asked.
    pub fn add_error(&mut self, host: HostId, time: Timestamp, asked: Asked, sender: u64) {
        let errors = self.errors.entry((host, time.0 / MINUTE)).or_default();
        errors.all += 1;
        errors.on_pages += u64::from(asked == Asked::Page);
        errors.on_robots_txt += u64::from(asked == Asked::RobotsTxt);
        errors.span.include(time);
        errors.senders |= u128::from(asked != Asked::Other) << (sender % u64::from(u128::BITS));
    }

    pub fn merge(&mut self, other: Self) {
        for (minute, more) in other.served_pages {
            let served = self.served_pages.entry(minute).or_default();
            *served = served.saturating_add(more);
        }
        for (minute, more) in other.errors {
            self.errors.entry(minute).or_default().merge(&more);
        }
    }
}
