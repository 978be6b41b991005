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

/// Some of a file's lines: how many, and the numbers of the first and the last.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LineSet {
    pub count: u64,
    pub first: u64,
    pub last: u64,
}

impl LineSet {
    #[inline]
    pub fn add_if(&mut self, belongs: bool, line: u64) {
        if belongs {
            self.merge(Self {
                count: 1,
                first: line,
                last: line,
            });
        }
    }

    fn merge(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            self.count += other.count;
            self.first = self.first.min(other.first);
            self.last = self.last.max(other.last);
        }
    }

    /// Whether they are most of the lines from the first to the last.
    pub fn is_one_stretch(self) -> bool {
        2 * self.count > self.last - self.first
    }
}

/// Every line is a request, filtered, skipped or rejected.
#[derive(Clone, Debug, Default)]
pub(crate) struct LineCounts {
    pub requests: u64,
    pub filtered: u64,
    pub skipped: u64,
    pub rejected: u64,
    /// Requests that have a user agent. This count and those below include filtered requests.
    pub with_agent: u64,
    pub with_host: u64,
    pub with_absolute_url: u64,
    /// Requests whose answer should have a body, and those of them whose size is 0.
    pub with_body: u64,
    pub without_size: u64,
    pub without_status: LineSet,
    /// Requests whose client has no address.
    pub without_client: LineSet,
    pub without_agent_field: LineSet,
    /// Of the requests whose answer should have a body.
    pub without_size_field: LineSet,
    /// The numbers of the last lines with a user agent and with a size, or zero.
    pub last_with_agent: u64,
    pub last_with_size: u64,
    /// Those of the checked requests that have a value out of place.
    pub misplaced: LineSet,
    /// Requests whose line has more separators than its layout, and the number of the last other one.
    pub with_extra_separator: u64,
    pub last_fitting: u64,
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

    /// A few absolute URLs say nothing, since scanners send them to any server.
    pub fn names_hosts(&self) -> bool {
        self.with_host > 0 || 2 * self.with_absolute_url > self.all_requests()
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
        self.with_absolute_url += u64::from(request.target.starts_with(b"http"));
        if !request.agent.is_empty() {
            self.last_with_agent = line;
        }
        if request.bytes > 0 {
            self.last_with_size = line;
        }
        self.with_body += u64::from(has_body);
        self.without_size += u64::from(has_body && request.bytes == 0);
        self.without_status.add_if(request.status.0 == 0, line);
        self.without_client.add_if(!has_client, line);
        let missing = request.missing;
        self.without_agent_field.add_if(missing.agent, line);
        self.without_size_field
            .add_if(has_body && missing.size, line);
    }

    #[inline]
    pub fn add_fit(&mut self, line: u64, has_extra_separator: bool) {
        match has_extra_separator {
            true => self.with_extra_separator += 1,
            false => self.last_fitting = line,
        }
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
        self.with_absolute_url += other.with_absolute_url;
        self.last_with_agent = self.last_with_agent.max(other.last_with_agent);
        self.last_with_size = self.last_with_size.max(other.last_with_size);
        self.with_body += other.with_body;
        self.without_size += other.without_size;
        self.without_status.merge(other.without_status);
        self.without_client.merge(other.without_client);
        self.without_agent_field.merge(other.without_agent_field);
        self.without_size_field.merge(other.without_size_field);
        self.misplaced.merge(other.misplaced);
        self.with_extra_separator += other.with_extra_separator;
        self.last_fitting = self.last_fitting.max(other.last_fitting);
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
    /// Whether it is a store, whose requests were identified at ingest. It has no lines of text.
    pub is_store: bool,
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
