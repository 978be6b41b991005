//! The report.

use std::path::Path;

use super::Options;
use super::requests::RunInput;
use crate::analysis;
use crate::model::Result;
use crate::report::Report;

/// Reads logs, verifies their bots and builds the report. A path is a file, a folder, or `-` for
/// standard input. With no logs, it reports on the history in [`Options::store`].
///
/// # Errors
/// If a path is missing, unreadable or no access log, or a setting cannot be used.
pub fn analyse(logs: &[impl AsRef<Path>], options: &Options) -> Result<Report> {
    let site = options.load_site()?;
    let input = RunInput::open(logs, options)?;
    let analysis = analysis::analyse(&input.scan(options)?, &options.report, &site)?;
    let mut report = analysis.into_report(&input.hits_arguments(options));
    report.settings.local_paths = options.local_paths(logs);
    Ok(report)
}
