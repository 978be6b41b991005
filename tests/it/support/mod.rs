//! Runs the real binary, offline, on files that the test writes.

mod json;
mod line;
mod metrics;
mod mmdb;
mod packers;
mod run;
mod sandbox;
mod shared;
mod web_server;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use json::{Report, assert_has, verdicts};
pub use line::{BROWSER, GOOGLEBOT, IMPOSTOR, Line, log};
pub use metrics::Metrics;
pub use mmdb::{asn_database, mmdb};
pub use packers::{PACKERS, tar, zip};
pub use run::{Botlog, Output};
pub use sandbox::{Sandbox, gzip, ip_list};
pub use shared::shared;
pub use web_server::WebServer;

/// The JSON report on `log`, with only the built-in networks to verify by.
#[track_caller]
pub fn report(log: &str, args: &[&str]) -> Value {
    Sandbox::new().report(log, args)
}

/// The JSON report on `log`, verified against the lists of [`Sandbox::with_ranges`].
#[track_caller]
pub fn verified_report(log: &str, args: &[&str]) -> Value {
    Sandbox::with_ranges().report(log, args)
}

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Asserts that each phrase is in the text, however that is wrapped or aligned.
#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    let flat = Vec::from_iter(text.split_whitespace()).join(" ");
    for phrase in phrases {
        assert!(flat.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}
