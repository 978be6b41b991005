//! The pass over requests: they are classified, counted, and handed to sinks.
//!
//! A [`Scanner`] is fed chunks of lines, or reads a whole [`RequestSource`]. It always counts
//! requests by claim, because verification needs those counts. What else is kept depends on the
//! [`Sink`] that the caller chooses.

mod addresses;
mod answers;
mod claim;
mod classify;
mod clients;
mod counter;
mod days;
mod format_notes;
mod hit_rows;
mod hourly;
mod ids;
mod impostors;
mod leading_logs;
mod line_order;
pub(crate) mod live;
mod log_ends;
mod logs;
mod matcher;
mod overlap;
mod referrer;
mod replay;
mod result;
mod scanner;
mod second_logs;
mod sink;
mod sites;
mod skipped;
mod stray_dates;
mod summary;
pub(crate) mod table;
pub(crate) mod tally;
mod verdicts;
mod view;
mod worker;

pub(crate) use addresses::masked;
pub(crate) use answers::{Asked, MinuteAnswers, ServerErrors};
pub(crate) use claim::VerdictSource;
pub(crate) use classify::{ClaimedBot, Classifier, ClientKind, StoredClient};
pub(crate) use clients::{
    Calibration, CertainClient, ClientGroup, ClientSink, ClientTable, Clients, DayClients,
    GroupTally, LARGE_ANSWER, Load, RequestSigns, RequestTraits, TextKey, UncachedFile,
};
pub(crate) use counter::Bucket;
pub(crate) use format_notes::format_notes;
pub(crate) use hit_rows::HitRowSink;
pub(crate) use hourly::{HourlyCounts, HourlyRequests};
pub(crate) use leading_logs::LeadingLogs;
pub(crate) use line_order::LineOrder;
pub(crate) use log_ends::continued_logs;
pub(crate) use logs::LogSource;
pub(crate) use matcher::HitMatcher;
pub(crate) use overlap::OverlapCheck;
pub(crate) use referrer::Referrer;
pub(crate) use replay::ReplayedHit;
pub(crate) use result::{Claims, InputSummary, ScanResult};
pub(crate) use scanner::{RequestSource, ScanSettings, Scanner};
pub(crate) use second_logs::{SECOND_LOG, SecondLogs};
pub(crate) use sink::{ClassifiedRequest, Sink};
pub(crate) use sites::SiteRule;
pub(crate) use stray_dates::MAX_STRAYS;
pub(crate) use summary::{FileId, FileSummary, LineCounts, SourceNotes};
pub(crate) use view::CrawlView;
