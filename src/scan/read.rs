//! Driving the parsers: files are read side by side, and each file's chunks are parsed in parallel.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;

use super::Scan;
use super::summary::{FileId, FileSummary, Lines, Rejection};
use crate::error::{Error, Fault, Result};
use crate::format::{Clock, Layout, Miss, Request, Unrecognised, tidy};
use crate::input::{Chunk, Chunks, Input, MAX_LINE, Stream};
use crate::time::Zone;
use crate::words;

/// How far into a file to look for its first request.
const PATIENCE: usize = 4 << 20;

pub(super) enum Fate {
    Counted,
    Filtered,
}

/// Where parsed requests go. Each thread has its own.
pub(super) trait Sink: Send {
    fn accept(&mut self, file: FileId, line: &[u8], request: &Request<'_>) -> Result<Fate>;
}

enum Outcome {
    Read {
        summary: FileSummary,
        assumption: Option<&'static str>,
    },
    Passed {
        name: String,
        why: &'static str,
    },
}

pub(super) struct Reader<'a, S> {
    scan: &'a Scan,
    /// One per thread; or just one, which then gets the requests in the order of the input.
    sinks: &'a [Mutex<S>],
    spare: Mutex<Vec<Chunk>>,
    queued: AtomicUsize,
    failure: OnceLock<Error>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a, S: Sink> Reader<'a, S> {
    pub fn new(scan: &'a Scan, sinks: &'a [Mutex<S>]) -> Self {
        Self {
            scan,
            sinks,
            spare: Mutex::default(),
            queued: AtomicUsize::new(0),
            failure: OnceLock::new(),
        }
    }

    /// The account of each log, and notes on what was passed over or assumed.
    pub fn read_all(mut self) -> Result<(Vec<FileSummary>, Vec<String>)> {
        let inputs = &self.scan.inputs;
        let read = |(index, input)| self.read_input(index, input);
        let outcomes: Result<Vec<_>> = if self.sinks.len() == 1 {
            inputs.files.iter().enumerate().map(read).collect()
        } else {
            inputs
                .files
                .par_iter()
                .enumerate()
                .with_max_len(1)
                .map(read)
                .collect()
        };
        let outcomes = self.failure.take().map_or(outcomes, Err)?;

        let (mut files, mut passed, mut assumptions) = (Vec::new(), Vec::new(), BTreeSet::new());
        for outcome in outcomes.into_iter().flatten() {
            match outcome {
                Outcome::Read {
                    summary,
                    assumption,
                } => {
                    assumptions.extend(assumption);
                    files.push(summary);
                }
                Outcome::Passed { name, why } => passed.push(format!("{name} ({why})")),
            }
        }
        let skipped = format!("Skipped {}.", words::list(&passed, 10));
        if files.is_empty() {
            let given = words::list(&inputs.given, 5);
            return Err(Fault::NoLogs(if passed.is_empty() {
                given
            } else {
                format!("{given}. {skipped}")
            })
            .into());
        }
        let mut notes = inputs.notes.clone();
        notes.extend((!passed.is_empty()).then_some(skipped));
        notes.extend(assumptions.into_iter().map(String::from));
        Ok((files, notes))
    }

    fn read_input(&self, index: usize, input: &Input) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        input.unpack(self.scan.progress.as_ref(), &mut |stream| {
            let file = FileId {
                input: index as u32,
                member: outcomes.len() as u32,
            };
            outcomes.push(self.read_stream(file, stream)?);
            Ok(())
        })?;
        Ok(outcomes)
    }

    fn read_stream(&self, file: FileId, stream: Stream<'_>) -> Result<Outcome> {
        let Stream {
            name,
            named,
            packed,
            text,
        } = stream;
        let mut chunks = Chunks::new(text);
        let (head, detected) = self.detect(&mut chunks);
        let mut summary = FileSummary {
            name,
            format: String::new(),
            lines: Lines::default(),
            damage: None,
        };
        let mut assumption = None;
        match detected {
            Ok(layout) => {
                summary.lines = self.parse_all(file, &layout, head, &mut chunks);
                summary.format = layout.name().into();
                assumption = layout.assumption();
            }
            Err(unrecognised) => {
                let name = summary.name.clone();
                match (unrecognised, chunks.failure.take()) {
                    (_, Some(cause)) => return Err(Error::read(name, cause)),
                    (Unrecognised::Empty, _) => {
                        summary.lines.skipped =
                            head.iter().map(|chunk| chunk.lines().count() as u64).sum();
                    }
                    (Unrecognised::ErrorLog, _) => {
                        return Ok(Outcome::Passed {
                            name,
                            why: "an error log",
                        });
                    }
                    (Unrecognised::Other(why), _) if named => {
                        return Err(Fault::NotALog { name, why }.into());
                    }
                    (Unrecognised::Other(_), _) => {
                        return Ok(Outcome::Passed {
                            name,
                            why: "not an access log",
                        });
                    }
                }
            }
        }
        match chunks.failure {
            Some(cause) if !packed => return Err(Error::read(summary.name, cause)),
            cause => summary.damage = cause.map(|cause| cause.to_string()),
        }
        Ok(Outcome::Read {
            summary,
            assumption,
        })
    }

    /// Reads until a format shows, and returns the chunks that this took.
    fn detect(
        &self,
        chunks: &mut Chunks<impl std::io::Read>,
    ) -> (Vec<Chunk>, Result<Layout, Unrecognised>) {
        let (mut head, mut seen, mut verdict) = (Vec::new(), 0, Unrecognised::Empty);
        while let Some(chunk) = self.next_chunk(chunks) {
            let detected = Layout::detect(chunk.text());
            seen += chunk.text().len();
            head.push(chunk);
            match detected {
                Ok(layout) => return (head, Ok(layout)),
                Err(why) if matches!(verdict, Unrecognised::Empty) => verdict = why,
                Err(_) => {}
            }
            if seen > PATIENCE {
                if matches!(verdict, Unrecognised::Empty) {
                    verdict = Unrecognised::Other(format!(
                        "no request in its first {}",
                        words::size(seen as u64)
                    ));
                }
                break;
            }
        }
        (head, Err(verdict))
    }

    fn next_chunk(&self, chunks: &mut Chunks<impl std::io::Read>) -> Option<Chunk> {
        let mut chunk = lock(&self.spare).pop().unwrap_or_default();
        if self.failure.get().is_none() && chunks.next_into(&mut chunk) {
            return Some(chunk);
        }
        lock(&self.spare).push(chunk);
        None
    }

    /// This thread reads and decompresses. It hands chunks to idle threads, and parses one itself
    /// whenever they have enough to do, which also bounds the memory in flight.
    fn parse_all(
        &self,
        file: FileId,
        layout: &Layout,
        head: Vec<Chunk>,
        chunks: &mut Chunks<impl std::io::Read>,
    ) -> Lines {
        let lines = Mutex::new(Lines::default());
        let parse = |chunk: Chunk| {
            match self.parse(file, layout, &chunk) {
                Ok(more) => lock(&lines).merge(more),
                Err(error) => drop(self.failure.set(error)),
            }
            lock(&self.spare).push(chunk);
        };
        rayon::in_place_scope(|scope| {
            for chunk in head
                .into_iter()
                .chain(std::iter::from_fn(|| self.next_chunk(chunks)))
            {
                if self.queued.load(Ordering::Relaxed) >= 3 * (self.sinks.len() - 1) {
                    parse(chunk);
                    continue;
                }
                self.queued.fetch_add(1, Ordering::Relaxed);
                scope.spawn(|_| {
                    parse(chunk);
                    self.queued.fetch_sub(1, Ordering::Relaxed);
                });
            }
        });
        std::mem::take(&mut lock(&lines))
    }

    fn parse(&self, file: FileId, layout: &Layout, chunk: &Chunk) -> Result<Lines> {
        let mut sink =
            lock(&self.sinks[rayon::current_thread_index().unwrap_or(0) % self.sinks.len()]);
        let (mut lines, mut clock) = (Lines::default(), Clock::new(Zone::default()));
        for (number, raw) in chunk.lines() {
            let line = tidy(raw);
            let rejection = |reason| Rejection {
                line: number,
                reason,
                excerpt: words::excerpt(line),
            };
            if line.len() > MAX_LINE {
                lines.reject(|| rejection("longer than the limit of 1 MiB".into()));
                continue;
            }
            match layout.parse(line, &mut clock) {
                Ok(ref request) => {
                    lines.with_agent += u64::from(!request.agent.is_empty());
                    lines.span.include(request.time);
                    match sink.accept(file, line, request)? {
                        Fate::Counted => lines.requests += 1,
                        Fate::Filtered => lines.filtered += 1,
                    }
                }
                Err(Miss::Skipped) => lines.skipped += 1,
                Err(Miss::Rejected(mismatch)) => {
                    lines.reject(|| rejection(mismatch.describe(line)))
                }
            }
        }
        Ok(lines)
    }
}
