//! Messages on standard error, and the flags of every command that say how much to show.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ColorChoice;

use crate::util::words::inert;

static IS_QUIET: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub(super) struct ConsoleArgs {
    /// Print no progress, notes or warnings; errors are still printed
    #[arg(short, long, global = true, overrides_with = "quiet")]
    #[arg(help_heading = "Display")]
    quiet: bool,
    /// When to use colour; auto means in a terminal, unless NO_COLOR is set
    #[arg(long, global = true, overrides_with = "color", alias = "colour")]
    #[arg(value_name = "WHEN", default_value = "auto", help_heading = "Display")]
    color: ColorChoice,
}

impl ConsoleArgs {
    pub fn apply(&self) {
        IS_QUIET.store(self.quiet, Ordering::Relaxed);
        set_colour(self.color);
    }
}

/// Applies to clap's help and errors too.
pub(super) fn set_colour(choice: ColorChoice) {
    match choice {
        ColorChoice::Auto => anstream::ColorChoice::Auto,
        ColorChoice::Always => anstream::ColorChoice::Always,
        ColorChoice::Never => anstream::ColorChoice::Never,
    }
    .write_global();
}

pub(super) fn is_quiet() -> bool {
    IS_QUIET.load(Ordering::Relaxed)
}

pub(super) fn print_error(error: &impl std::fmt::Display) {
    print_always(&format!("error: {error}"));
}

/// Prints a note or a warning, unless `--quiet` was given.
pub(super) fn print_message(message: &str) {
    if !is_quiet() {
        print_always(message);
    }
}

/// A failure to print is ignored, since there is nowhere to report it.
pub(super) fn print_always(message: &str) {
    let lines: Vec<_> = message.lines().map(inert).collect();
    let _ = writeln!(std::io::stderr(), "botlog: {}", lines.join("\n"));
}
