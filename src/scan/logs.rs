//! Logs as a source of requests. Files are read side by side, and each file's chunks are pushed to
//! the scanner from several threads.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;

use super::log_ends::LogEnds;
use super::overlap::Overlaps;
use super::skipped::{self, SkipCause, SkippedFile};
use super::summary::{FileId, FileSummary};
use super::{
    LeadingLogs, RequestSource, Scanner, SecondLogs, Sink, SiteRule, SourceNotes, format_notes,
};
use crate::input::{Chunk, ChunkReader, Inputs, LogInput, LogStream, Progress};
use crate::model::{Error, ErrorDetail, Result};
use crate::parse::{DetectionError, FormatSettings, Formats, LogLayout, OwnOutput, Precedents};
use crate::util::threads::lock;

/// How many chunks may wait for each thread other than the one that reads.
const QUEUED_PER_THREAD: usize = 4;

/// Log files, and how to read them.
#[derive(Clone)]
pub(crate) struct LogSource {
    pub inputs: Inputs,
    pub format: FormatSettings,
    pub sites: Vec<SiteRule>,
    /// Whether to leave out the last line of a file if more of that line may yet be written.
    pub hold_unfinished_lines: bool,
    overlaps: Arc<Overlaps>,
    second_logs: SecondLogs,
}

impl LogSource {
    pub fn new(inputs: Inputs, format: FormatSettings, sites: Vec<SiteRule>) -> Self {
        Self {
            second_logs: SecondLogs::among(&inputs.given),
            inputs,
            format,
            sites,
            hold_unfinished_lines: false,
            overlaps: Arc::default(),
        }
    }

    /// Has the first scan record what [`Self::leave_out_repeats`] needs. Past `memory` bytes, that
    /// goes to a temporary file.
    pub fn watch_for_overlaps(&mut self, memory: usize) {
        self.overlaps = Arc::new(Overlaps::to_find(memory));
        self.inputs.keep_spare_copies();
    }

    /// Has later scans leave out the lines that another log has too. Returns whether the scan that
    /// gave `files` counted any.
    pub fn leave_out_repeats(&self, files: &[FileSummary]) -> Result<bool> {
        self.overlaps.find(files, &self.inputs)
    }

    /// Returns what the comparison of the logs has shown.
    pub fn overlap_notes(&self) -> SourceNotes {
        let repeats = self.overlaps.found();
        SourceNotes {
            on_repeats: repeats.map(|it| it.notes.clone()).unwrap_or_default(),
            warnings: Vec::from_iter(repeats.and_then(|it| it.warning.clone())),
            ..SourceNotes::default()
        }
    }
}

impl RequestSource for LogSource {
    fn feed<S: Sink>(
        &self,
        scanner: &Scanner<S>,
        progress: Option<&Progress>,
    ) -> Result<SourceNotes> {
        let formats = Formats::new(&self.format);
        let reader = LogReader {
            logs: self,
            scanner,
            progress,
            formats: &formats,
            leading: LeadingLogs::among(&self.inputs.files, &formats),
            spare_chunks: Mutex::default(),
            queued: AtomicUsize::new(0),
            failure: OnceLock::new(),
            reads_archived_exports: false,
        };
        reader.read_all()
    }
}

enum FileOutcome {
    /// With the guesses that were made about its format.
    Read(Vec<String>),
    Skipped(SkippedFile),
    /// Other logs have all its lines.
    Repeated,
}

/// The state of one pass over the logs.
struct LogReader<'a, S> {
    logs: &'a LogSource,
    scanner: &'a Scanner<S>,
    progress: Option<&'a Progress>,
    formats: &'a Formats,
    leading: LeadingLogs<'a>,
    spare_chunks: Mutex<Vec<Chunk>>,
    /// How many chunks are waiting for another thread, or being parsed by one.
    queued: AtomicUsize,
    /// The first error from the scanner, which stops all threads.
    failure: OnceLock<Error>,
    /// Set once the run turns out to have no log, so that a named archive of exports is read.
    reads_archived_exports: bool,
}

impl<'a, S: Sink> LogReader<'a, S> {
    fn read_all(mut self) -> Result<SourceNotes> {
        let inputs = &self.logs.inputs;
        let read = |(index, input)| self.read_input(index, input);
        let outcomes: Result<Vec<_>> = if self.scanner.threads() == 1 {
            inputs.files.iter().enumerate().map(read).collect()
        } else {
            // Run within the pool, or this thread would share a worker with one of the pool's.
            let files = inputs.files.par_iter().enumerate().with_max_len(1);
            rayon::scope(|_| files.map(read).collect())
        };
        let outcomes = self.failure.take().map_or(outcomes, Err)?;

        let files = self.scanner.files();
        let (mut skipped_files, mut file_notes) = (Vec::new(), BTreeSet::new());
        for outcome in outcomes.into_iter().flatten() {
            match outcome {
                FileOutcome::Read(assumptions) => file_notes.extend(assumptions),
                FileOutcome::Skipped(file) => skipped_files.push(file),
                FileOutcome::Repeated => {}
            }
        }
        let is_export =
            |it: &SkippedFile| matches!(it.cause, SkipCause::OwnOutput(OwnOutput::Hits));
        let has_only_exports =
            files.is_empty() && inputs.known_logs == 0 && skipped_files.iter().any(is_export);
        if has_only_exports && !self.reads_archived_exports {
            self.reads_archived_exports = true;
            return self.read_all();
        }
        if inputs.known_logs == 0 {
            skipped::refuse_if_no_log(inputs, &files, &skipped_files)?;
        }
        let (own, others): (Vec<_>, _) = skipped_files.iter().partition(|it| it.is_own_output());
        let mut remarks = inputs.notes.clone();
        remarks.extend(skipped::note(others));
        let formats = format_notes(&files);
        if inputs.known_logs == 0 {
            let sites = self.logs.sites.iter();
            remarks.extend(sites.filter_map(|rule| rule.unused(&files)));
        }
        let has_others = inputs.known_logs > 0;
        Ok(SourceNotes {
            remarks,
            on_formats: file_notes.into_iter().chain(formats.on_formats).collect(),
            on_repeats: Vec::from_iter(skipped::note(own)),
            warnings: [export_warnings(&files, has_others), formats.warnings].concat(),
        })
    }

    fn read_input(&self, index: usize, input: &LogInput) -> Result<Vec<FileOutcome>> {
        let mut outcomes = Vec::new();
        let next_file = |outcomes: &[FileOutcome]| FileId {
            input: index as u32,
            member: outcomes.len() as u32,
        };
        let mut precedents = Precedents::sharing(&self.leading);
        let read = input.unpack(self.progress, &mut |stream| {
            let file = next_file(&outcomes);
            outcomes.push(self.read_stream(file, input, stream, &mut precedents)?);
            Ok(())
        });
        let Err(error) = read else {
            return Ok(outcomes);
        };
        // One bad file in a folder must not cost the others.
        let Some((name, cause)) = error.failed_read().filter(|_| !input.named) else {
            return Err(error);
        };
        self.scanner.add_file(FileSummary {
            id: next_file(&outcomes),
            name: name.into(),
            damage: Some(cause.to_string()),
            is_unreadable: true,
            ..FileSummary::default()
        });
        Ok(outcomes)
    }

    fn read_stream(
        &self,
        file: FileId,
        input: &LogInput,
        stream: LogStream<'_>,
        precedents: &mut Precedents<'_, 'a>,
    ) -> Result<FileOutcome> {
        let LogStream {
            name,
            named,
            layers,
            text,
        } = stream;
        if self.logs.overlaps.is_all_repeated(file) {
            return Ok(FileOutcome::Repeated);
        }
        // The only input is no archive, so nothing can overlap it.
        if self.logs.inputs.files.len() == 1 && name == input.name {
            self.logs.overlaps.rule_out();
            input.drop_spare_copy();
        }
        let (mut text, mut detected) = self.formats.open(text, precedents);
        let is_export = matches!(detected, Err(DetectionError::OwnOutput(OwnOutput::Hits)));
        if is_export && (named || (input.named && self.reads_archived_exports)) {
            (text, detected) = self.formats.open_any(text, precedents);
        }
        let mut chunks = ChunkReader::new(text);
        if self.logs.hold_unfinished_lines {
            chunks.hold_unfinished_line(layers == 0 && input.is_live());
        }
        let mut summary = FileSummary {
            id: file,
            site: SiteRule::host_of(&self.logs.sites, &name).into(),
            name,
            is_export,
            ..FileSummary::default()
        };
        let skip = |name, cause| Ok(FileOutcome::Skipped(SkippedFile { name, cause }));
        let mut assumptions = Vec::new();
        match detected {
            Ok(layout) => {
                summary.certainty = layout.certainty();
                let may_repeat = !named && summary.certainty.needs_inference;
                // In a folder, any file may be the first to ask, and must not change the answer.
                let earlier = match input.named {
                    true => Precedents::sharing(precedents),
                    false => Precedents::sharing(&self.leading),
                };
                if may_repeat
                    && (self.logs.second_logs).includes(&summary.name, self.formats, earlier)
                {
                    return skip(summary.name, SkipCause::SecondLog);
                }
                summary.format.clone_from(&layout.name);
                self.scanner.add_file(summary.clone());
                summary.ends = self.push_all(file, &layout, &mut chunks);
                assumptions = layout.assumptions;
            }
            Err(DetectionError::Empty) => {
                let chunks = std::iter::from_fn(|| self.next_chunk(&mut chunks));
                summary.lines.skipped = chunks.map(|chunk| chunk.lines().count() as u64).sum();
            }
            Err(DetectionError::ErrorLog) => return skip(summary.name, SkipCause::ErrorLog),
            Err(DetectionError::OwnOutput(output)) => {
                return skip(summary.name, SkipCause::OwnOutput(output));
            }
            Err(DetectionError::Ambiguous(why)) => {
                return Err(Error::usage(format!("in {}, {why}", summary.name)));
            }
            Err(DetectionError::Other(why)) => {
                // Read on, because a file that is cut off in its first line is reported as damaged.
                self.next_chunk(&mut chunks);
                let name = summary.name.clone();
                match chunks.failure {
                    None if chunks.held_only_line() => {}
                    None if named => return Err(ErrorDetail::NotALog { name, why }.into()),
                    None => return skip(name, SkipCause::Unknown(why)),
                    Some(_) => {}
                }
            }
        }
        summary.held_line = chunks.held_line;
        if let Some(cause) = chunks.failure {
            summary.is_unreadable = match cause.kind() {
                io::ErrorKind::Unsupported => true,
                kind => layers == 0 && kind != io::ErrorKind::UnexpectedEof,
            };
            if named && (summary.is_unreadable || summary.format.is_empty()) {
                return Err(Error::read(summary.name, cause));
            }
            summary.damage = Some(cause.to_string());
        }
        self.scanner.add_file(summary);
        Ok(FileOutcome::Read(assumptions))
    }

    fn next_chunk(&self, chunks: &mut ChunkReader<impl Read>) -> Option<Chunk> {
        let mut chunk = lock(&self.spare_chunks).pop().unwrap_or_default();
        if self.failure.get().is_none() && chunks.next_into(&mut chunk) {
            return Some(chunk);
        }
        lock(&self.spare_chunks).push(chunk);
        None
    }

    /// This thread reads and decompresses. It hands chunks to idle threads, and parses one itself
    /// whenever they have enough to do, which also bounds the memory in flight.
    fn push_all(
        &self,
        file: FileId,
        layout: &LogLayout<'_>,
        chunks: &mut ChunkReader<impl Read>,
    ) -> LogEnds {
        let parse = |parser, chunk: Chunk| {
            let pushed = (self.logs.overlaps).check_chunk(file, chunk.first_line, |check| {
                self.scanner.push(file, parser, &chunk, check)
            });
            if let Err(error) = pushed {
                drop(self.failure.set(error));
            }
            lock(&self.spare_chunks).push(chunk);
        };
        let (mut next_parser, mut ends) = (layout.parser(), LogEnds::default());
        rayon::in_place_scope(|scope| {
            while let Some(chunk) = self.next_chunk(chunks) {
                next_parser.follow_gained_fields(chunk.text());
                let parser = next_parser.clone();
                next_parser.apply_directives(chunk.text());
                ends.add(&chunk, &next_parser);
                if self.queued.load(Ordering::Relaxed)
                    >= QUEUED_PER_THREAD * (self.scanner.threads() - 1)
                {
                    parse(parser, chunk);
                    continue;
                }
                self.queued.fetch_add(1, Ordering::Relaxed);
                scope.spawn(|_| {
                    parse(parser, chunk);
                    self.queued.fetch_sub(1, Ordering::Relaxed);
                });
            }
        });
        ends
    }
}

/// An export is read only if it is named, but `logs/*` names it too. Its rows cannot be matched with
/// the lines that they came from. `has_others` says that some logs were not read.
fn export_warnings(files: &[FileSummary], has_others: bool) -> Vec<String> {
    let may_repeat = |export: &&FileSummary| {
        let mut others = files.iter().filter(|file| file.id != export.id);
        has_others || others.any(|file| file.lines.span.meets(export.lines.span))
    };
    let warning = |export: &FileSummary| {
        format!(
            "{} is botlog's own export of hits, so the other logs may have its requests too, which then count twice. To skip it, name its folder in place of the files.",
            export.name
        )
    };
    let exports = files.iter().filter(|file| file.is_export);
    exports.filter(may_repeat).map(warning).collect()
}
