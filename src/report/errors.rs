//! The errors that bots were given.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Time;

/// Answers of 4xx and 5xx to bots, impostors left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Errors {
    /// Every bot that got any, most first.
    pub by_bot: Vec<BotErrors>,
    /// The URLs with most, probes left out.
    pub by_url: Vec<UrlErrors>,
    /// How many more such URLs there are.
    pub urls_omitted: u64,
    /// Errors given to scanners and tools, or for files that only attackers ask for.
    pub probes: u64,
    /// Bursts of 5xx and 429 to search crawlers, in order of time.
    pub incidents: Vec<Incident>,
    /// Missing pages by pattern, most harmful first.
    pub broken: Vec<BrokenPattern>,
    /// How many more such patterns there are.
    pub broken_omitted: u64,
    /// What redirects cost search crawlers, by host.
    pub redirects: Vec<Redirects>,
    /// How each host answers for robots.txt.
    pub robots_txt: Vec<RobotsHealth>,
    /// Slow sections, where the log has response times.
    pub slow: Vec<SlowSection>,
}

/// One bot's errors.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BotErrors {
    /// The bot's name.
    pub bot: String,
    /// All its errors: the sum of the next three.
    pub hits: u64,
    /// 4xx other than 429.
    pub client_errors: u64,
    /// 5xx.
    pub server_errors: u64,
    /// 429.
    pub rate_limited: u64,
    /// Of the 4xx: 401, 403, and nginx's 444.
    pub refused: u64,
    /// Of the 4xx: 499 and 460, where the bot left before the answer.
    pub abandoned: u64,
    /// The first.
    pub first: Time,
    /// The last.
    pub last: Time,
}

/// One URL's errors.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UrlErrors {
    /// The host, where the log names one.
    pub host: Option<String>,
    /// The path and query.
    pub url: String,
    /// Requests answered with an error.
    pub hits: u64,
    /// Those by status.
    pub status: BTreeMap<u16, u64>,
    /// The bots that got them, most first.
    pub bots: Vec<String>,
    /// The first.
    pub first: Time,
    /// The last.
    pub last: Time,
}

/// A stretch of time in which search crawlers got far more 5xx and 429 than usual.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Incident {
    /// The host, where the log names one.
    pub host: Option<String>,
    /// The first failed request.
    pub start: Time,
    /// The last.
    pub end: Time,
    /// Failed requests.
    pub hits: u64,
    /// All requests of search crawlers in those minutes.
    pub requests: u64,
    /// Failed requests by status.
    pub status: BTreeMap<u16, u64>,
    /// The crawlers that got them, most first.
    pub bots: Vec<String>,
    /// The URL pattern with most of them.
    pub pattern: String,
    /// How many it had.
    pub pattern_hits: u64,
}

/// URLs of one shape that answer 404 or 410.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BrokenPattern {
    /// The host, where the log names one.
    pub host: Option<String>,
    /// Their shape.
    pub pattern: String,
    /// Distinct URLs.
    pub urls: u64,
    /// Requests of search crawlers.
    pub hits: u64,
    /// Arrivals of people from search engines and assistants.
    pub visits: u64,
    /// The most harmful of the URLs.
    pub examples: Vec<String>,
    /// The first request.
    pub first: Time,
    /// The last.
    pub last: Time,
}

/// What redirects cost search crawlers on one host.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Redirects {
    /// The host, where the log names one.
    pub host: Option<String>,
    /// Their requests that were redirected.
    pub hits: u64,
    /// All their requests.
    pub requests: u64,
    /// The section with most redirects.
    pub section: String,
    /// How many it had.
    pub section_hits: u64,
    /// The URLs redirected most.
    pub examples: Vec<String>,
}

/// How one host answered crawlers that asked for robots.txt.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RobotsHealth {
    /// The host, where the log names one.
    pub host: Option<String>,
    /// Requests.
    pub hits: u64,
    /// Those by status.
    pub status: BTreeMap<u16, u64>,
    /// The last.
    pub last: Time,
    /// The answer to it.
    pub last_status: u16,
}

/// A section whose pages take search crawlers a second or more at the median.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SlowSection {
    /// The host, where the log names one.
    pub host: Option<String>,
    /// The top folder.
    pub section: String,
    /// Successful requests for its pages.
    pub hits: u64,
    /// How long they took.
    pub response_time: super::ResponseTime,
}
