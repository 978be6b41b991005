//! What people expect of any command line.

mod flags;
mod naming;
mod piping;
#[cfg(target_os = "linux")]
mod terminal;

use crate::support::{IMPOSTOR, Line, Sandbox};

fn crawl() -> String {
    Line::googlebot("/").times(3) + &Line::googlebot("/").address(IMPOSTOR).times(300)
}

/// A sandbox with [`crawl`] in `access.log`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", crawl());
    sandbox.write("botlog.toml", "ranges = 'ranges'");
    sandbox
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
