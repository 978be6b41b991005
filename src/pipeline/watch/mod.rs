//! Follows logs, and keeps their counts and alerts up to date.
//!
//! New lines get a quick scan at once, which knows senders only from the last full scan. A full scan
//! reads all unsettled lines again, verifies their claims and classes their clients. It runs as
//! often as it can without taking much of the processor.

mod feed;
mod recent;
mod reference;
mod verifier;

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::Options;
use super::observer::REJECTIONS_SHOWN;
use super::requests::{no_log_given, scan_settings};
use crate::analysis::live::{LiveCounts, ScannedLines};
use crate::model::Result;
use crate::model::time::Timestamp;
use crate::report::RankOrder;
use crate::report::live::{LiveView, ViewSettings};
use crate::scan::ScanSettings;
use crate::scan::live::{KnownSenders, LineBatch, LiveRequests, RecentLines};
use feed::LogFeed;
pub(crate) use recent::RecentLog;
use reference::ReferenceLines;
use verifier::WatchVerifier;

/// The bytes of lines by which clients are classed. As many are read back at the start.
const CONTEXT: usize = 16 << 20;
/// So many new bytes get a full scan at once, since a quick one would only add to the work.
const MANY_BYTES: usize = CONTEXT / 2;
/// The bytes that are kept for profiles and rules, and the most that one step reads.
const KEPT: usize = 2 * CONTEXT;
/// The next full scan waits for this many times as long as the last one took.
const SCAN_GAP_FACTOR: u32 = 50;
/// The same, when an alert may be due.
const URGENT_SCAN_GAP_FACTOR: u32 = 5;
const MAX_SCAN_GAP: Duration = Duration::from_secs(15);
const MAX_NOTES: usize = 200;

pub(crate) struct Watch {
    options: Options,
    settings: ScanSettings,
    feed: LogFeed,
    verifier: WatchVerifier,
    /// The oldest first. Those before `settled` are not scanned again.
    batches: VecDeque<Arc<LineBatch>>,
    settled: usize,
    reference: ReferenceLines,
    /// The bytes that no full scan has seen.
    unjudged: usize,
    senders: KnownSenders,
    counts: LiveCounts,
    /// When the latest request was read.
    last_read: Instant,
    /// When the last full scan ended, and what it took.
    last_scan: Option<(Instant, Duration)>,
    is_urgent: bool,
    notes: Notes,
}

/// Each is given once.
#[derive(Default)]
struct Notes {
    new: Vec<String>,
    given: BTreeSet<String>,
    rejections: usize,
}

impl Notes {
    fn add(&mut self, note: String) {
        if self.given.len() < MAX_NOTES && self.given.insert(note.clone()) {
            self.new.push(note);
        }
    }

    fn add_rejections(&mut self, batch: &LineBatch) {
        let rejections = batch.counts.get().into_iter().flat_map(|it| &it.rejections);
        for line in rejections.take(REJECTIONS_SHOWN - self.rejections) {
            self.rejections += 1;
            let name = &batch.log.name;
            self.add(format!(
                "A line of {name} was rejected: {}\n  {}",
                line.reason, line.excerpt
            ));
        }
    }
}

impl Watch {
    /// How long to wait after a step that has caught up.
    pub const PAUSE: Duration = Duration::from_millis(500);

    pub fn start(logs: &[PathBuf], options: &Options) -> Result<Self> {
        if logs.is_empty() {
            return Err(no_log_given());
        }
        Ok(Self {
            feed: LogFeed::start(logs, options, CONTEXT as u64)?,
            verifier: WatchVerifier::start(&options.verify)?,
            settings: scan_settings(options, &options.filter),
            counts: LiveCounts::new(options.filter.period.start > Timestamp::default()),
            options: options.clone(),
            batches: VecDeque::new(),
            settled: 0,
            reference: ReferenceLines::new(),
            unjudged: 0,
            senders: KnownSenders::default(),
            last_read: Instant::now(),
            last_scan: None,
            is_urgent: false,
            notes: Notes::default(),
        })
    }

    /// Reads and counts what is new. Returns whether more is waiting.
    pub fn step(&mut self) -> Result<bool> {
        let (new, has_more) = self.feed.poll(KEPT as u64, self.counts.newest)?;
        self.reference.add_samples(self.feed.take_samples());
        self.feed.take_notes().for_each(|it| self.notes.add(it));
        let (requests, bytes) = (self.counts.totals.requests, total_bytes(&new));
        self.batches.extend(new.iter().cloned());
        self.unjudged += bytes;
        if self.is_full_scan_due() {
            self.scan_fully(new.len())?;
        } else if !new.is_empty() {
            self.scan_quickly(&RecentLines(new.clone()))?;
        }
        if self.counts.totals.requests > requests {
            self.last_read = Instant::now();
        }
        new.iter()
            .for_each(|batch| self.notes.add_rejections(batch));
        if self.counts.untimely > 0 {
            self.notes.add("Some requests are dated hours away from the others, and are shown when they arrive. Does a log need --log-tz?".into());
        }
        self.is_urgent |= self.counts.update_alerts(self.now(), self.options.zone);
        Ok(has_more)
    }

    /// Judges the lines that have had only a quick scan, for a last view.
    pub fn finish(&mut self) -> Result<()> {
        self.last_scan = None;
        self.verifier.make_budget_due();
        self.step().map(drop)
    }

    fn is_full_scan_due(&self) -> bool {
        let factor = match self.is_urgent {
            true => URGENT_SCAN_GAP_FACTOR,
            false => SCAN_GAP_FACTOR,
        };
        let has_waited =
            |(ended, took): (Instant, Duration)| ended.elapsed() >= MAX_SCAN_GAP.min(factor * took);
        self.unjudged >= MANY_BYTES || (self.unjudged > 0 && self.last_scan.is_none_or(has_waited))
    }

    fn scan_quickly(&mut self, lines: &RecentLines) -> Result<()> {
        let (senders, verifier) = (&self.senders, &mut self.verifier.current);
        let (requests, has_doubt) =
            LiveRequests::scan_quickly(lines, &self.settings, senders, verifier)?;
        let scanned = ScannedLines {
            lines,
            requests: &requests,
            senders,
            reference: 0,
            counted: 0,
        };
        self.counts.add(&scanned, None);
        self.is_urgent |= has_doubt;
        Ok(())
    }

    /// The last `new` batches have not been counted yet.
    fn scan_fully(&mut self, new: usize) -> Result<()> {
        let started = Instant::now();
        if let Err(error) = self.verifier.restart_if_old(&self.options.verify) {
            self.notes
                .add(format!("The IP lists were not renewed: {error}"));
        }
        self.verifier.renew_budget_if_due(&self.options.verify);
        let reference = self.reference.batches().len();
        let lines = self
            .reference
            .batches()
            .iter()
            .chain(self.batches.range(self.settled..));
        let lines = &RecentLines(lines.cloned().collect());
        let (requests, mut result) =
            LiveRequests::scan_fully(lines, &self.settings, &mut self.verifier.current)?;
        if self.counts.set_baseline(&result.crawl.clients) {
            self.notes.add("Too few visitors load assets to tell swarms from people, so a swarm may be counted as people.".into());
        }
        self.senders = KnownSenders::of(&mut result);
        // The more that comes, the less is scanned twice.
        let is_backlog = lines.0.last().is_some_and(|it| it.is_backlog);
        let context = CONTEXT.saturating_sub(if is_backlog { 0 } else { self.unjudged });
        let settled = start_of_last(&lines.0[reference..], context);
        let scanned = ScannedLines {
            lines,
            requests: &requests,
            senders: &self.senders,
            reference,
            counted: lines.0.len() - new,
        };
        self.counts.add(&scanned, Some(reference + settled));
        self.reference
            .offer(&lines.0[reference..][..settled], &scanned.signs_of_life());
        let addresses = self
            .counts
            .leading_addresses(self.counts.newest.unwrap_or_default());
        let hidden = result.hidden_among(&addresses)?;
        self.counts.set_hidden(addresses, hidden);

        self.settled += settled;
        let dropped = start_of_last(self.batches.make_contiguous(), KEPT).min(self.settled);
        self.batches.drain(..dropped);
        self.settled -= dropped;
        (self.unjudged, self.is_urgent) = (0, false);
        self.last_scan = Some((Instant::now(), started.elapsed()));
        Ok(())
    }

    /// The time by the logs' clock.
    fn now(&self) -> Timestamp {
        let silence = self.last_read.elapsed().as_secs() as u32;
        (self.counts.newest).map_or_else(Timestamp::now, |newest| newest.plus(silence))
    }

    pub fn view(&mut self, settings: ViewSettings) -> LiveView {
        let mut view = self.counts.view(settings, self.now(), self.options.zone);
        let usage = view.window.usage;
        if settings.sort == RankOrder::Time && usage.requests > 0 && usage.micros.is_none() {
            self.notes.add("These requests have no response times, so they are sorted by their number. Log nginx's $request_time or Apache's %D.".into());
        }
        for row in &mut view.window.bots {
            row.is_listed = self.settings.catalogue.find(&row.key).is_some();
        }
        view
    }

    /// Whether there were only pipes, and all have been closed.
    pub fn has_ended(&self) -> bool {
        self.feed.has_ended()
    }

    /// What the user has not been told yet.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes.new)
    }

    /// The lines that are kept, for a closer look on another thread.
    pub fn recent(&self) -> RecentLog {
        // The reference may be among the kept lines.
        let kept = HashSet::from_iter(self.batches.iter().map(Arc::as_ptr));
        let earlier =
            (self.reference.batches().iter()).filter(|it| !kept.contains(&Arc::as_ptr(it)));
        let lines = earlier.chain(&self.batches).cloned();
        RecentLog::new(RecentLines(lines.collect()), &self.options)
    }
}

fn total_bytes(batches: &[Arc<LineBatch>]) -> usize {
    batches.iter().map(|batch| batch.bytes()).sum()
}

/// The position from which the batches have `most` bytes at most.
fn start_of_last(batches: &[Arc<LineBatch>], most: usize) -> usize {
    let mut bytes = 0;
    let too_many = batches.iter().rposition(|batch| {
        bytes += batch.bytes();
        bytes > most
    });
    too_many.map_or(0, |index| index + 1)
}
