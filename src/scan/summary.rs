//! What became of each file's lines.

use super::days::DayCounts;
use super::log_ends::LogEnds;
use crate::model::Request;
use crate::model::time::{Span, Timestamp};
use crate::parse::FormatCertainty;

/// How many rejected lines of a file are kept to be shown.
const REJECTIONS_KEPT: usize = 5;

/// Identifies a log among the inputs. It is the same in every pass over them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId {
    pub input: u32,
    /// Tells apart the logs of one input, such as an archive's members.
    pub member: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LineRejection {
    pub line: u64,
    pub reason: String,
    pub excerpt: String,
}

/// What the filter makes of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FilterOutcome {
    Counted,
    /// Left out only for its URL. It still belongs to the report's period, or whatever a quiet
    /// section met last would seem to be going on.
    OtherUrl,
    Filtered,
}

/// The number of the last line that has each value, or zero if none has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LastLines {
    pub agent: u64,
    pub client: u64,
    pub status: u64,
    pub size: u64,
}

/// Every line is a request, filtered, skipped or rejected.
#[derive(Clone, Debug, Default)]
pub(crate) struct LineCounts {
    pub requests: u64,
    pub filtered: u64,
    pub skipped: u64,
    pub rejected: u64,
    /// Requests, filtered ones too, that have a user agent.
    pub with_agent: u64,
    /// Requests, filtered ones too, whose line names a host.
    pub with_host: u64,
    /// Requests, filtered ones too, that have no status.
    pub without_status: u64,
    /// Requests, filtered ones too, whose answer should have a body, and those of them without a size.
    pub with_body: u64,
    pub without_size: u64,
    /// Requests, filtered ones too, whose client has no address.
    pub without_client: u64,
    /// How many of the checked requests have a value out of place, and the line of the first.
    pub misplaced: u64,
    pub first_misplaced: Option<u64>,
    pub last_with: LastLines,
    /// Of all requests, filtered ones too.
    pub span: Span,
    pub days: DayCounts,
    /// The number of the last line that is a request.
    pub last_line: u64,
    /// The first few rejected lines.
    pub rejections: Vec<LineRejection>,
}

impl LineCounts {
    pub fn total(&self) -> u64 {
        self.all_requests() + self.skipped + self.rejected
    }

    /// Filtered ones too.
    pub fn all_requests(&self) -> u64 {
        self.requests + self.filtered
    }

    #[inline]
    pub fn add_request(
        &mut self,
        line: u64,
        time: Timestamp,
        has_agent: bool,
        outcome: FilterOutcome,
    ) {
        let counted = outcome == FilterOutcome::Counted;
        self.requests += u64::from(counted);
        self.filtered += u64::from(!counted);
        self.with_agent += u64::from(has_agent);
        self.span.include(time);
        self.days
            .add(line, time, outcome != FilterOutcome::Filtered);
        self.last_line = line;
    }

    /// Counts the values that a line has, or lacks.
    #[inline]
    pub fn add_values(&mut self, line: u64, request: &Request<'_>, has_client: bool) {
        let has_body = matches!(request.status.0, 0 | 200) && *request.method != *b"HEAD";
        self.with_host += u64::from(request.host.len() > 1);
        self.without_status += u64::from(request.status.0 == 0);
        self.without_client += u64::from(!has_client);
        let last = &mut self.last_with;
        for (last, has_value) in [
            (&mut last.agent, !request.agent.is_empty()),
            (&mut last.client, has_client),
            (&mut last.status, request.status.0 > 0),
            (&mut last.size, request.bytes > 0),
        ] {
            *last = if has_value { line } else { *last };
        }
        self.with_body += u64::from(has_body);
        self.without_size += u64::from(has_body && request.bytes == 0);
    }

    pub fn add_misplaced(&mut self, line: u64) {
        self.misplaced += 1;
        self.first_misplaced.get_or_insert(line);
    }

    pub fn reject(&mut self, rejection: impl FnOnce() -> LineRejection) {
        self.rejected += 1;
        if self.rejections.len() < REJECTIONS_KEPT {
            self.rejections.push(rejection());
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.requests += other.requests;
        self.filtered += other.filtered;
        self.skipped += other.skipped;
        self.rejected += other.rejected;
        self.with_agent += other.with_agent;
        self.with_host += other.with_host;
        self.without_status += other.without_status;
        self.with_body += other.with_body;
        self.without_client += other.without_client;
        self.misplaced += other.misplaced;
        self.first_misplaced = (self
            .first_misplaced
            .into_iter()
            .chain(other.first_misplaced))
        .min();
        let (own, others) = (self.last_with, other.last_with);
        self.last_with = LastLines {
            agent: own.agent.max(others.agent),
            client: own.client.max(others.client),
            status: own.status.max(others.status),
            size: own.size.max(others.size),
        };
        self.without_size += other.without_size;
        self.span.merge(other.span);
        self.days.merge(other.days);
        self.last_line = self.last_line.max(other.last_line);
        self.rejections.extend(other.rejections);
        self.rejections.sort();
        self.rejections.truncate(REJECTIONS_KEPT);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FileSummary {
    pub id: FileId,
    pub name: String,
    /// Empty if the file has no requests from which to detect a format.
    pub format: String,
    pub certainty: FormatCertainty,
    pub lines: LineCounts,
    /// Why the file could not be read to its end.
    pub damage: Option<String>,
    /// Whether the cause of that is not in its content, but a broken link, a permission or the like.
    pub is_unreadable: bool,
    /// Whether it is an export of `botlog hits`.
    pub is_export: bool,
    pub ends: LogEnds,
    /// The host that `--site` gives it. Empty if there is none.
    pub site: String,
    /// Whether its last line was unfinished, and left for the next ingest.
    pub held_line: bool,
    /// Whether it stands for requests that were identified earlier, and has no lines of text.
    pub is_preprocessed: bool,
}

/// What the reader should know about a source of requests.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceNotes {
    /// What was passed over.
    pub remarks: Vec<String>,
    /// What was assumed about the files' formats, and the values that they lack.
    pub on_formats: Vec<String>,
    /// How requests that are in several files were counted.
    pub on_repeats: Vec<String>,
    /// Why requests may have been counted twice, or misread.
    pub warnings: Vec<String>,
}

impl SourceNotes {
    pub fn all(&self) -> impl Iterator<Item = String> {
        let notes = (self.remarks.iter().chain(&self.on_formats)).chain(&self.on_repeats);
        notes.chain(&self.warnings).cloned()
    }
}
