//! What was read, and what could not be.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Time;

/// What was read. `lines` is the sum of `requests`, `filtered`, `skipped` and `rejected`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Input {
    /// Lines read.
    pub lines: u64,
    /// Requests counted, including people's.
    pub requests: u64,
    /// Requests that a filter left out.
    pub filtered: u64,
    /// Blank lines, comments and messages that are not requests.
    pub skipped: u64,
    /// Lines that could not be read.
    pub rejected: u64,
    /// Counted requests that claim to come from a bot.
    pub bot_requests: u64,
    /// Counted requests by status code. The key 0 stands for no logged status.
    pub status: BTreeMap<u16, u64>,
    /// The time of the first counted request, stray dates aside. A filter on URLs moves neither
    /// this nor `last`.
    pub first: Option<Time>,
    /// The time of the last counted request, stray dates aside.
    pub last: Option<Time>,
    /// The time zone in which days begin and end.
    pub time_zone: String,
    /// The logs, by name.
    pub files: Vec<InputFile>,
    /// The first few rejected lines.
    pub rejections: Vec<RejectedLine>,
}

/// One log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InputFile {
    /// Its path.
    pub name: String,
    /// The name of its format, or `None` for an empty file.
    pub format: Option<String>,
    /// Lines read.
    pub lines: u64,
    /// Requests counted.
    pub requests: u64,
    /// Lines that could not be read.
    pub rejected: u64,
    /// Why it could not be read to its end.
    pub damage: Option<String>,
}

/// A line that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RejectedLine {
    /// The log that it is in.
    pub file: String,
    /// Its number, counted from one.
    pub line: u64,
    /// What is wrong with it.
    pub reason: String,
    /// The start of the line, with control characters spelled out.
    pub text: String,
}
