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

#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod agent;
mod analysis;
mod aside;
mod cli;
mod error;
mod export;
mod find;
mod format;
#[cfg(test)]
mod fuzz;
mod http;
mod ingest;
mod input;
mod intern;
mod options;
mod parquet;
mod render;
pub mod report;
mod rules;
mod scan;
mod site;
mod spill;
mod store;
mod table;
mod threads;
mod time;
mod url;
mod verify;
mod words;

pub use agent::{Purpose, UnknownPurpose};
#[doc(hidden)]
pub use cli::run_command_line;
pub use error::Error;
pub use options::{Options, analyse};
pub use report::Report;
pub use verify::{UnknownVerdict, Verdict};
