//! The latest lines of logs that are being followed, as a source of requests.
//!
//! A scanner's tables only grow, so none lasts. Instead these lines are kept, and scanned again and
//! again: what a client is shows only from its other requests.

mod requests;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::{FileSummary, LineCounts, OverlapCheck, RequestSource, Scanner, Sink, SourceNotes};
use crate::input::{Chunk, Progress};
use crate::model::Result;
use crate::model::time::Timestamp;
use crate::parse::FollowedFormat;
pub(crate) use requests::{KnownSenders, LiveRequest, LiveRequests, LiveSender};

/// Some lines that one log has gained. Their numbers go on from the batch before, whatever its log.
pub(crate) struct LineBatch {
    pub log: Arc<FileSummary>,
    pub format: FollowedFormat,
    pub chunk: Chunk,
    pub lines: u64,
    /// Whether they were there before the run.
    pub is_backlog: bool,
    /// The time in the logs when they arrived.
    pub arrival: Option<Timestamp>,
    /// Set by their first scan.
    pub counts: OnceLock<LineCounts>,
}

impl LineBatch {
    pub fn bytes(&self) -> usize {
        // A quiet log's batches have a line each, and cost more than their text.
        self.chunk.text().len() + size_of::<Self>()
    }
}

/// In the order of their arrival.
#[derive(Clone, Default)]
pub(crate) struct RecentLines(pub Vec<Arc<LineBatch>>);

impl RequestSource for RecentLines {
    fn feed<S: Sink>(&self, scanner: &Scanner<S>, _: Option<&Progress>) -> Result<SourceNotes> {
        let mut added = BTreeSet::new();
        for batch in &self.0 {
            let LineBatch {
                log, format, chunk, ..
            } = &**batch;
            if added.insert(log.id) {
                scanner.add_file(FileSummary::clone(log));
            }
            let overlaps = &mut OverlapCheck::default();
            let counts = (scanner.worker(0)).push_chunk(
                log.id,
                &log.site,
                format.parser(),
                chunk,
                overlaps,
            )?;
            batch.counts.get_or_init(|| counts.clone());
            scanner.count_lines(log.id, counts);
        }
        Ok(SourceNotes::default())
    }
}
