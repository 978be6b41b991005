//! Exact counts for any number of cohorts, in bounded memory.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::AddAssign;

use bytemuck::{Pod, Zeroable};
use foldhash::quality::FixedState;
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::model::Result;
use crate::model::time::{DAY, HOUR, Timestamp};
use crate::util::spill::Bins;

const BINS: u32 = 256;
/// How many counts are added at a time, so that their cache misses overlap.
const BATCH: usize = 512;
/// A thread passes its counts on when it has this many cohorts.
const COHORTS_PER_THREAD: usize = 100_000;

/// What the members of a cohort have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    Browser,
    /// A browser, and no referrer.
    Direct,
    OldBrowser,
    Agent,
    Network,
    WideNetwork,
    /// A pattern of URLs, with or without a browser.
    Pattern,
    /// The same for a pattern that has only one URL.
    Page,
    Form,
    Url,
    UrlAndBrowser,
}

/// The time within which they came.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Window {
    Run,
    Day,
    Hour,
}

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cohort {
    pub value: u64,
    /// The number of its day or hour.
    pub period: u32,
    likeness: u16,
    window: u16,
}

impl Cohort {
    pub fn new(likeness: Likeness, value: u64, window: Window, time: Timestamp) -> Self {
        Self {
            value,
            period: match window {
                Window::Run => 0,
                Window::Day => time.0 / DAY,
                Window::Hour => time.0 / HOUR,
            },
            likeness: likeness as u16,
            window: window as u16,
        }
    }

    pub fn is_by(self, likeness: Likeness) -> bool {
        self.likeness == likeness as u16
    }

    pub fn is_within(self, window: Window) -> bool {
        self.window == window as u16
    }
}

/// Hashes a single word, since this runs a dozen times for each client.
impl Hash for Cohort {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(bytemuck::cast(*self));
    }
}

/// Clients, and how many of them are of the sort that a test looks for.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct CohortCounts {
    pub clients: u32,
    pub marked: u32,
    /// The same two figures for those that came from a search engine.
    pub searchers: u32,
    pub marked_searchers: u32,
    /// The sum of the percentages with which people in their places would be marked.
    pub expected: u64,
}

impl AddAssign for CohortCounts {
    fn add_assign(&mut self, other: Self) {
        self.clients = self.clients.saturating_add(other.clients);
        self.marked = self.marked.saturating_add(other.marked);
        self.searchers = self.searchers.saturating_add(other.searchers);
        self.marked_searchers = self.marked_searchers.saturating_add(other.marked_searchers);
        self.expected += other.expected;
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CohortRow(Cohort, CohortCounts);

pub(super) struct CohortCounter(Bins);

impl CohortCounter {
    pub fn new(memory: usize) -> Self {
        Self(Bins::new(memory))
    }

    pub fn writer(&self) -> CohortWriter<'_> {
        CohortWriter {
            bins: &self.0,
            pending: Vec::new(),
            counts: HashMap::default(),
        }
    }

    /// Returns what `select` makes of each cohort with its total counts, in no order.
    pub fn finish<T: Send>(
        &self,
        writers: Vec<CohortWriter<'_>>,
        select: impl Fn(Cohort, CohortCounts) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        (writers.into_par_iter()).try_for_each(|mut writer| writer.flush())?;
        let bins = self.0.snapshot();
        let selected = |bin| {
            let mut totals = HashMap::<Cohort, CohortCounts>::default();
            bins.read_records(bin, |CohortRow(cohort, counts)| {
                *totals.entry(cohort).or_default() += counts;
            })?;
            let selected = totals
                .into_iter()
                .filter_map(|(it, counts)| select(it, counts));
            Ok(Vec::from_iter(selected))
        };
        let by_bin: Result<Vec<_>> = (0..BINS).into_par_iter().map(selected).collect();
        Ok(by_bin?.into_iter().flatten().collect())
    }
}

/// One thread's share of a [`CohortCounter`].
pub(super) struct CohortWriter<'a> {
    bins: &'a Bins,
    pending: Vec<CohortRow>,
    counts: HashMap<Cohort, CohortCounts>,
}

impl CohortWriter<'_> {
    #[inline]
    pub fn add(&mut self, cohort: Cohort, counts: CohortCounts) -> Result<()> {
        self.push(cohort, counts);
        self.settle()
    }

    /// Like [`Self::add`], for a caller that calls [`Self::settle`] after a few.
    #[inline]
    pub fn push(&mut self, cohort: Cohort, counts: CohortCounts) {
        self.pending.push(CohortRow(cohort, counts));
    }

    #[inline]
    pub fn settle(&mut self) -> Result<()> {
        if self.pending.len() >= BATCH {
            self.count_pending();
        }
        match self.counts.len() {
            COHORTS_PER_THREAD.. => self.flush(),
            _ => Ok(()),
        }
    }

    fn count_pending(&mut self) {
        for CohortRow(cohort, counts) in self.pending.drain(..) {
            *self.counts.entry(cohort).or_default() += counts;
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.count_pending();
        let mut buffers = vec![Vec::new(); BINS as usize];
        for (cohort, counts) in self.counts.drain() {
            let bin = FixedState::default().hash_one(cohort) % u64::from(BINS);
            buffers[bin as usize].extend_from_slice(bytemuck::bytes_of(&CohortRow(cohort, counts)));
        }
        Ok(self.bins.add_all((0..).zip(buffers))?)
    }
}
