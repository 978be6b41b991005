//! The counts behind `botlog watch`, and the views and alerts that come from them.
//!
//! Recent lines are scanned again and again, and their counts replaced, since a client's class
//! changes as more of its requests come. Lines that are scanned for the last time become settled.

mod alerts;
mod clock;
mod timeline;
mod window;

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::SCHEMA;
use super::sections::traffic::lacks_baseline;
use crate::model::time::{MINUTE, Timestamp, Zone};
use crate::report::RankOrder;
use crate::report::live::{Alert, LiveTotals, LiveView, LiveWindow, ViewSettings};
use crate::scan::Clients;
use crate::scan::live::{KnownSenders, LiveRequest, LiveRequests, LiveSender, RecentLines};
use alerts::AlertCheck;
use clock::ClockEvidence;
use timeline::{FINE_SLOTS, Timeline};
use window::{HiddenAddresses, Window, leaders};

/// How far before the latest request a backlog is counted. Its older lines only help to class clients.
const BACKLOG: u32 = 5 * MINUTE;
/// The rate is that of about so many seconds.
const RATE_WINDOW: u32 = 5;
/// The addresses of the window that are tested for being a proxy's.
const CHECKED_ADDRESSES: usize = 200;

/// One scan's requests.
pub(crate) struct ScannedLines<'a> {
    pub lines: &'a RecentLines,
    pub requests: &'a LiveRequests,
    pub senders: &'a KnownSenders,
    /// How many of the first batches are there only to compare clients with.
    pub reference: usize,
    /// How many of the first batches are not new.
    pub counted: usize,
}

impl ScannedLines<'_> {
    /// Counts people's requests for assets in each batch.
    pub fn signs_of_life(&self) -> Vec<u64> {
        let mut signs = vec![0; self.lines.0.len()];
        self.requests
            .for_each(self.lines, self.senders, |index, _, request| {
                signs[index] +=
                    u64::from(request.is_asset && *request.sender == LiveSender::Person);
            });
        signs
    }

    /// The `most` addresses that asked most for a URL, and how many requests it had.
    pub fn askers(&self, url: &str, most: usize) -> LiveWindow {
        let (mut timeline, end) = (Timeline::default(), Timestamp::default());
        self.requests
            .for_each(self.lines, self.senders, |_, _, mut request| {
                if **request.url == *url {
                    request.time = end;
                    timeline.add(&request, true);
                }
            });
        let settings = ViewSettings {
            window: MINUTE,
            sort: RankOrder::Requests,
            rows: most,
            until: None,
        };
        Window::new([&timeline, &Timeline::default()], MINUTE, end)
            .summary(settings, &HiddenAddresses::new())
    }
}

#[derive(Default)]
pub(crate) struct LiveCounts {
    settled: Timeline,
    unsettled: Timeline,
    pub totals: LiveTotals,
    /// The time of the latest request.
    pub newest: Option<Timestamp>,
    clock: ClockEvidence,
    /// The requests that are counted when they arrived, because their times are far off.
    pub untimely: u64,
    /// Where the counted part of the backlog begins.
    backlog_start: Option<Timestamp>,
    /// The addresses that were tested, and those of them that stand for many clients.
    checked: (BTreeSet<IpAddr>, HiddenAddresses),
    alerts: Vec<Alert>,
    lacks_baseline: bool,
}

impl LiveCounts {
    pub fn new(counts_whole_backlog: bool) -> Self {
        Self {
            backlog_start: counts_whole_backlog.then(Timestamp::default),
            ..Self::default()
        }
    }

    /// Counts the lines that have not been before. `unsettled` is `None` for a quick scan of only
    /// those. After a full scan it is the first of the batches that will be scanned again.
    pub fn add(&mut self, scanned: &ScannedLines<'_>, unsettled: Option<usize>) {
        let ScannedLines {
            lines,
            requests,
            senders,
            reference,
            counted,
        } = *scanned;
        let latest = self.advance_clock(scanned);
        let newest = self.newest.unwrap_or_default();
        let backlog_start =
            *(self.backlog_start).get_or_insert(Timestamp(newest.0.saturating_sub(BACKLOG)));
        if unsettled.is_some() {
            self.unsettled = Timeline::default();
        }
        let is_shown =
            |time: Timestamp| newest.since(time) <= ViewSettings::LONGEST_WINDOW + MINUTE;
        requests.for_each(lines, senders, |index, batch, mut request| {
            if index < reference || (batch.is_backlog && request.time < backlog_start) {
                return;
            }
            let arrival = batch.arrival.filter(|_| !batch.is_backlog);
            let is_late =
                arrival.is_some_and(|it| it.since(request.time) > ViewSettings::LONGEST_WINDOW);
            let is_timely = !is_late && request.time <= latest;
            if !is_timely {
                request.time = arrival.unwrap_or(newest);
            }
            if index >= counted {
                self.add_to_totals(&request, is_timely);
            }
            match unsettled {
                _ if !is_shown(request.time) => {}
                Some(first) if index < first => self.settled.add(&request, is_timely),
                _ => self.unsettled.add(&request, is_timely),
            }
        });
        let new_batches = lines.0[counted..].iter();
        self.totals.rejected +=
            (new_batches.filter_map(|it| Some(it.counts.get()?.rejected))).sum::<u64>();
        if unsettled.is_some() {
            self.settled.shrink(newest);
            self.unsettled.shrink(newest);
        }
    }

    /// Moves `newest` on to the new lines' latest believable time. Returns the limit of such times.
    fn advance_clock(&mut self, scanned: &ScannedLines<'_>) -> Timestamp {
        let ScannedLines {
            lines,
            requests,
            senders,
            counted,
            ..
        } = *scanned;
        let now = Timestamp::now();
        requests.for_each(lines, senders, |index, _, request| {
            if index >= counted {
                self.clock.add(request.time, now);
            }
        });
        let latest = self.clock.latest_believed(now, self.newest);
        requests.for_each(lines, senders, |index, _, request| {
            if index >= counted && request.time <= latest {
                self.newest = self.newest.max(Some(request.time));
            }
        });
        latest
    }

    fn add_to_totals(&mut self, request: &LiveRequest<'_>, is_timely: bool) {
        let totals = &mut self.totals;
        totals.requests += 1;
        totals.bytes = totals.bytes.saturating_add(request.bytes);
        totals.errors += u64::from(request.status.is_error());
        totals.server_errors += u64::from(request.status.is_server_error());
        self.untimely += u64::from(!is_timely);
    }

    fn alert_check(&self, now: Timestamp) -> AlertCheck<'_> {
        AlertCheck {
            timelines: [&self.settled, &self.unsettled],
            now,
        }
    }

    /// The addresses that a view or an alert is likely to name.
    pub fn leading_addresses(&self, now: Timestamp) -> BTreeSet<IpAddr> {
        let mut addresses = BTreeSet::new();
        for seconds in [MINUTE, FINE_SLOTS] {
            let window = Window::new([&self.settled, &self.unsettled], seconds, now);
            let totals = window.by_address(|address, _| address);
            addresses
                .extend(leaders(totals, RankOrder::Requests, CHECKED_ADDRESSES).map(|it| it.key));
        }
        addresses
    }

    /// Notes whether a full scan could look for swarms, and returns that it could not.
    pub fn set_baseline(&mut self, clients: &Clients) -> bool {
        self.lacks_baseline = lacks_baseline(clients);
        self.lacks_baseline
    }

    pub fn set_hidden(&mut self, tested: BTreeSet<IpAddr>, hidden: HiddenAddresses) {
        self.checked = (tested, hidden);
    }

    /// Raises and drops alerts. Returns whether an address floods that has not been tested yet.
    pub fn update_alerts(&mut self, now: Timestamp, zone: Zone) -> bool {
        let (check, (tested, hidden)) = (self.alert_check(now), &self.checked);
        let mut busy = check.busy_addresses();
        let untested = busy.extract_if(.., |it| it.key.is_some_and(|it| !tested.contains(&it)));
        let has_untested = untested.count() > 0;
        busy.retain(|it| it.key.is_some_and(|it| !hidden.contains_key(&it)));
        let conditions = check.conditions(&busy);
        let mut earlier = std::mem::take(&mut self.alerts);
        for condition in conditions {
            let is_same =
                |it: &mut Alert| it.kind == condition.kind && it.subject == condition.subject;
            let same = earlier.extract_if(.., is_same).next();
            self.alerts.push(Alert {
                first: same.as_ref().map_or(zone.local(now), |it| it.first),
                new: same.is_none_or(|it| it.new),
                kind: condition.kind,
                subject: condition.subject,
                message: condition.message,
            });
        }
        // None is dropped before a view has had it, unless very many come and go.
        const MAX_UNSEEN: usize = 100;
        (self.alerts).extend(earlier.into_iter().filter(|it| it.new).take(MAX_UNSEEN));
        has_untested
    }

    pub fn view(&mut self, settings: ViewSettings, now: Timestamp, zone: Zone) -> LiveView {
        let (timelines, end) = (
            [&self.settled, &self.unsettled],
            settings.until.unwrap_or(now),
        );
        let view = LiveView {
            schema: SCHEMA,
            time: zone.local(end),
            totals: self.totals,
            rate: (Window::new(timelines, RATE_WINDOW, end).rate() * 10.0).round() / 10.0,
            last_request: self.newest.map(|it| zone.local(it)),
            alerts: self.alerts.clone(),
            lacks_baseline: self.lacks_baseline,
            window: Window::new(timelines, settings.window, end).summary(settings, &self.checked.1),
        };
        self.alerts.iter_mut().for_each(|alert| alert.new = false);
        view
    }
}
