//! Reads web-server access logs and reports what crawlers do on a site: which bots come, whether
//! they are real, where the crawl budget goes, and which errors and traps they meet.
//!
//! ```
//! let options = botlog::Options::default().offline(true);
//! let report = botlog::analyse(&["samples/access.log"], &options)?;
//!
//! let googlebot = report.bots.iter().find(|bot| bot.name == "Googlebot").unwrap();
//! assert!(googlebot.verdicts.verified > googlebot.verdicts.spoofed);
//! for finding in &report.findings {
//!     println!("{}: {}", finding.severity, finding.title);
//! }
//! # Ok::<(), botlog::Error>(())
//! ```
//!
//! Beside [`analyse`], [`ingest`] adds logs to a history, [`weekly`] reports on one week against
//! those before, and [`verify()`] and [`claimants`] check addresses. All take the same [`Options`].

#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod analysis;
mod bots;
mod cli;
#[cfg(test)]
mod fuzz;
mod history;
mod input;
mod model;
mod net;
mod parse;
mod pipeline;
mod render;
pub mod report;
mod rules;
mod scan;
mod site;
mod util;
mod verify;

#[doc(hidden)]
pub use cli::run_command_line;
pub use model::{Error, GroupKind, Purpose, UnknownPurpose, UnknownVerdict, Verdict};
pub use pipeline::{
    AddressVerdict, Claimants, IngestSummary, Options, analyse, claimants, finding_kinds, ingest,
    verify, weekly,
};
pub use report::Report;
