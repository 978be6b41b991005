//! What standard error shows of a run: a progress bar, warnings and notes.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::console::{is_quiet, print_always, print_message};
use crate::pipeline::{Observer, Progress};

/// Anything smaller is read before a bar could be seen.
const MIN_BYTES_FOR_BAR: u64 = 20 << 20;

static MISSED_FILE: AtomicBool = AtomicBool::new(false);

/// Whether the run went on without a file that it could not read.
pub(super) fn has_missed_file() -> bool {
    MISSED_FILE.load(Ordering::Relaxed)
}

/// Prints to standard error, since the output itself may go to a script.
#[derive(Debug)]
pub(super) struct StderrObserver;

impl Observer for StderrObserver {
    fn start_reading(&self, bytes: Option<u64>) -> Option<Progress> {
        let bar = (!is_quiet()).then(|| progress_bar(bytes))?;
        Some(Arc::new(move |bytes| bar.inc(bytes)))
    }

    fn start_checking(&self, pages: u64) -> Option<Progress> {
        let template = "Checking {wide_bar} {pos}/{len} pages, {eta} left";
        let bar = (!is_quiet()).then(|| styled(ProgressBar::new(pages), template))?;
        bar.tick();
        Some(Arc::new(move |pages| bar.inc(pages)))
    }

    fn waiting_for_store(&self, root: &Path) {
        if io::stderr().is_terminal() {
            let root = root.display();
            print_message(&format!("waiting for another botlog to finish with {root}"));
        }
    }

    fn warn(&self, message: &str) {
        print_message(&format!("warning: {message}"));
    }

    fn missed_file(&self, message: &str) {
        // It is the reason for the exit code, so it is never hidden.
        print_always(&format!("warning: {message}"));
        MISSED_FILE.store(true, Ordering::Relaxed);
    }

    fn note(&self, message: &str) {
        print_message(message);
    }
}

/// For `ingest`, whose `--quiet` keeps the warnings: they tell cron's reader what a history lacks.
#[derive(Debug)]
pub(super) struct WarningObserver;

impl Observer for WarningObserver {
    fn warn(&self, message: &str) {
        print_always(&format!("warning: {message}"));
    }

    fn missed_file(&self, message: &str) {
        StderrObserver.missed_file(message);
    }
}

/// The bar is drawn only if standard error is a terminal, and is cleared when it is dropped.
fn progress_bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(..MIN_BYTES_FOR_BAR) => return ProgressBar::hidden(),
        Some(length) => (
            ProgressBar::new(length),
            "Reading {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left",
        ),
        None => (
            ProgressBar::no_length(),
            "Reading {spinner} {decimal_bytes}",
        ),
    };
    styled(bar, template)
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
