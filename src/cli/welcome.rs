//! `botlog` with no arguments and nothing to read.

use std::io::{self, IsTerminal, Write};

use unicode_width::UnicodeWidthStr;

use super::console::print_error;
use crate::pipeline::{LogPlace, Options, find_usual_logs};
use crate::util::words::{command_line, inert};

const MAX_PLACES: usize = 8;

/// Prints to standard error, since nothing was done. Cron gets only the usage.
pub(super) fn print(options: &Options) {
    if io::stdin().is_terminal() || io::stderr().is_terminal() {
        let _ = io::stderr().write_all(text(&find_usual_logs(options)).as_bytes());
    } else {
        print_error(
            &"no log given; name a file or a folder, or pipe a log in\n\n\
              Usage: botlog [OPTIONS] LOG...\n\n\
              `botlog --help` lists the commands and flags.",
        );
    }
}

fn text(places: &[LogPlace]) -> String {
    let path = |place: &LogPlace| inert(&command_line(&[place.path.display().to_string()])).into();
    let (log, sudo): (String, _) = match places.iter().min_by_key(|place| place.needs_sudo) {
        Some(place) => (path(place), if place.needs_sudo { "sudo " } else { "" }),
        None => ("access.log".into(), ""),
    };
    let mut text = format!(
        "botlog reads a web server's access log, and says who is crawling the site.

Which bots come, whether they are real, and what needs attention:
  {sudo}botlog {log}
Who is loading the server right now (`botlog watch` shows it live):
  {sudo}botlog top {log} --since 15m
A page to send on:
  {sudo}botlog {log} -o report.html

"
    );
    text += match places {
        [] => "No access log was found in this folder or in the usual places.\n",
        _ => "Access logs found:\n",
    };
    let shown = &places[..places.len().min(MAX_PLACES)];
    let widths = shown.iter().map(|place| path(place).width());
    let width = widths.max().unwrap_or(0);
    for place in shown {
        let remark = if place.needs_sudo { ", needs sudo" } else { "" };
        text += &format!("  {:<width$}  {}{remark}\n", path(place), place.server);
    }
    if places.len() > MAX_PLACES {
        text += &format!("  and {} more\n", places.len() - MAX_PLACES);
    }
    text + "\n`botlog --help` lists all commands and flags.\n"
}
