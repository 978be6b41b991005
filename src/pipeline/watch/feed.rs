//! Turns what followed logs gain into batches of lines, each with its format.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::reference::REFERENCE;
use crate::input::{Backlog, Chunk, Follower, NewLines};
use crate::model::time::Timestamp;
use crate::model::{Error, ErrorDetail, Result};
use crate::parse::{FollowedFormat, Formats, Precedents};
use crate::pipeline::Options;
use crate::scan::live::LineBatch;
use crate::scan::{FileId, FileSummary, SECOND_LOG, SecondLogs, SiteRule, format_notes};

/// Lines that show no format are kept while they are as short as a header may be.
const MAX_UNREAD: usize = 16 << 10;
/// Below this many bytes, the roles are worked out again whenever lines come.
const SMALL_SAMPLE: usize = 2 << 10;
/// From this many bytes on, the roles that were found for a site's own fields stay.
const ENOUGH_SAMPLE: usize = 128 << 10;
/// Past any header's line, so that no later line is taken for one.
const FIRST_LINE: u64 = 1_000;

#[derive(Default)]
struct FollowedLog {
    /// `None` until some lines have shown the format.
    known: Option<(Arc<FileSummary>, FollowedFormat)>,
    head: Vec<u8>,
    unread: Vec<u8>,
    is_reported: bool,
    /// Kept while the lines are too few to be sure of the fields' roles.
    sample: Option<LayoutSample>,
    /// See [`FollowedFormat::follow_gained_fields`].
    recent: Vec<u8>,
}

struct LayoutSample {
    /// The log's lines so far.
    text: Vec<u8>,
    /// How many bytes the present layout was worked out from.
    used: usize,
}

pub(super) struct LogFeed {
    follower: Follower<FollowedLog>,
    batcher: Batcher,
}

struct Batcher {
    formats: &'static Formats,
    sites: Vec<SiteRule>,
    /// How many logs have shown their format.
    logs: u32,
    next_line: u64,
    second_logs: SecondLogs,
    /// The error for the first named input that is not a log.
    refusal: Option<Error>,
    notes: Vec<String>,
    samples: Vec<Arc<LineBatch>>,
}

impl LogFeed {
    /// Reads about `backlog` bytes of what the files have already, and all since the filter's start.
    pub fn start(logs: &[PathBuf], options: &Options, backlog: u64) -> Result<Self> {
        // Batches borrow the formats, and go to other threads. A process has one watch.
        let formats: &'static _ = Box::leak(Box::new(Formats::new(&options.format)));
        let since = options.filter.period.start;
        let is_later = |head: &[u8], lines: &[u8]| {
            let first_time = |format: FollowedFormat| {
                let (chunk, mut parser) = (
                    Chunk::new(format.records(lines), FIRST_LINE),
                    format.parser(),
                );
                let mut lines = chunk.lines();
                lines.find_map(|(number, line)| Some(parser.parse(number, line).ok()?.time))
            };
            FollowedFormat::detect(formats, head, lines)
                .ok()
                .and_then(first_time)
                >= Some(since)
        };
        let backlog = Backlog {
            bytes: backlog,
            sampled_bytes: REFERENCE as u64,
            since: (since > Timestamp::default())
                .then(|| (SystemTime::from(since.utc()), &is_later as _)),
        };
        Ok(Self {
            follower: Follower::start(logs, &backlog)?,
            batcher: Batcher {
                formats,
                second_logs: SecondLogs::among(logs),
                sites: options.sites.clone(),
                logs: 0,
                next_line: FIRST_LINE,
                refusal: None,
                notes: Vec::new(),
                samples: Vec::new(),
            },
        })
    }

    /// Returns about `budget` bytes of new lines at most, and whether there may be more.
    pub fn poll(
        &mut self,
        budget: u64,
        now: Option<Timestamp>,
    ) -> Result<(Vec<Arc<LineBatch>>, bool)> {
        let mut batches = Vec::new();
        let has_more = self.follower.poll(budget, |log, lines| {
            batches.extend(self.batcher.batch(log, lines, now).map(Arc::new));
        })?;
        // One file of `logs/*` may well be no log. It is an error only if there is no other.
        match self
            .batcher
            .refusal
            .take()
            .filter(|_| self.batcher.logs == 0)
        {
            Some(refusal)
                if self.follower.has_ended() || self.follower.has_only_written_files() =>
            {
                Err(refusal)
            }
            _ => Ok((batches, has_more)),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.follower.has_ended()
    }

    /// Lines from long before the backlog, which come with its first.
    pub fn take_samples(&mut self) -> Vec<Arc<LineBatch>> {
        std::mem::take(&mut self.batcher.samples)
    }

    /// The same note may come again.
    pub fn take_notes(&mut self) -> impl Iterator<Item = String> {
        let notes = std::mem::take(&mut self.follower.notes).into_iter();
        notes.chain(self.batcher.notes.drain(..))
    }
}

impl Batcher {
    fn batch(
        &mut self,
        log: &mut FollowedLog,
        mut lines: NewLines<'_>,
        now: Option<Timestamp>,
    ) -> Option<LineBatch> {
        if log.known.is_none() {
            log.head.extend(lines.head);
            log.unread.append(&mut lines.text);
            log.known = Some(self.detect(log, &lines)?);
            lines.text = std::mem::take(&mut log.unread);
            let head = std::mem::take(&mut log.head);
            let used = head.len() + lines.text.len();
            let is_sites_own = log
                .known
                .as_ref()
                .is_some_and(|it| it.0.certainty.is_sites_own);
            log.sample = is_sites_own.then_some(LayoutSample { text: head, used });
        }
        self.detect_again(log, &lines.text);
        let (known, recent) = (log.known.as_mut()?, &mut log.recent);
        let samples = self.next_batch(known, recent, &lines.samples, true, now);
        self.samples.extend(samples.map(Arc::new));
        self.next_batch(known, recent, &lines.text, lines.is_backlog, now)
    }

    /// A new log's first line may lack a referrer or a query, so its layout is worked out again: for
    /// each of the next few lines, and then each time that they have doubled.
    fn detect_again(&self, log: &mut FollowedLog, text: &[u8]) {
        log.sample.take_if(|sample| sample.used >= ENOUGH_SAMPLE);
        let (Some(sample), Some((_, format))) = (&mut log.sample, &mut log.known) else {
            return;
        };
        let length = sample.text.len() + text.len();
        let has_doubled = length >= 2 * sample.used;
        // The text that the layout was first worked out from comes here too, and is not new.
        let is_new = sample.text.len() >= sample.used;
        if has_doubled || (is_new && sample.used < SMALL_SAMPLE) {
            sample.used = length;
            if let Ok(better) = FollowedFormat::detect(self.formats, &sample.text, text) {
                *format = better;
            }
        }
        sample.text.extend(text);
    }

    fn next_batch(
        &mut self,
        (log, format): &mut (Arc<FileSummary>, FollowedFormat),
        recent: &mut Vec<u8>,
        text: &[u8],
        is_backlog: bool,
        arrival: Option<Timestamp>,
    ) -> Option<LineBatch> {
        if text.is_empty() {
            return None;
        }
        let chunk = Chunk::new(format.records(text), self.next_line);
        format.follow_gained_fields(chunk.text(), recent);
        let batch = LineBatch {
            log: Arc::clone(log),
            format: format.clone(),
            lines: chunk.lines().count() as u64,
            chunk,
            is_backlog,
            arrival,
            counts: Default::default(),
        };
        format.pass(text);
        self.next_line += batch.lines;
        Some(batch)
    }

    fn detect(
        &mut self,
        log: &mut FollowedLog,
        lines: &NewLines<'_>,
    ) -> Option<(Arc<FileSummary>, FollowedFormat)> {
        let name = lines.name.to_owned();
        let why = match FollowedFormat::detect(self.formats, &log.head, &log.unread) {
            Ok(format)
                if !lines.is_named
                    && format.layout.certainty().needs_inference
                    && self
                        .second_logs
                        .includes(&name, self.formats, Precedents::default()) =>
            {
                log.unread.clear();
                Some(SECOND_LOG.into())
            }
            Ok(format) => {
                self.notes.extend(format.layout.assumptions.iter().cloned());
                self.logs += 1;
                let summary = FileSummary {
                    id: FileId {
                        input: self.logs,
                        member: 0,
                    },
                    site: SiteRule::host_of(&self.sites, &name).into(),
                    format: format.layout.name.clone(),
                    certainty: format.layout.certainty(),
                    name,
                    ..FileSummary::default()
                };
                self.notes
                    .extend(format_notes(std::slice::from_ref(&summary)).all());
                return Some((Arc::new(summary), format));
            }
            Err(error) => error.cause(),
        };
        let is_dropped = log.unread.len() > MAX_UNREAD;
        if is_dropped {
            log.unread.clear();
        }
        // A server's first lines may be its greetings.
        let why = why.filter(|_| is_dropped || lines.is_backlog || lines.is_last)?;
        if !std::mem::replace(&mut log.is_reported, true) {
            let cause = why.lines().next().unwrap_or_default();
            self.notes
                .push(format!("Skipping {name} until it has requests: {cause}"));
        }
        if lines.is_named && (lines.is_backlog || lines.is_last) {
            self.refusal
                .get_or_insert(ErrorDetail::NotALog { name, why }.into());
        }
        None
    }
}
