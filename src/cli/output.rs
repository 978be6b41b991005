//! Standard output.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use super::destination::Destination;
use crate::model::Result;
use crate::render::TextLayout;

const MIN_WIDTH: usize = 40;

pub(super) fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    ignore_closed_pipe(stream_to_stdout(write))
}

/// Like [`to_stdout`], but a closed pipe is an error, which tells a loop to stop.
pub(super) fn stream_to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out)
        .and_then(|()| out.flush())
        .map_err(|cause| Destination::STDOUT.failure(cause))
}

/// A reader such as `head` may leave early. The rest of the run and its exit code do not change.
pub(super) fn ignore_closed_pipe(written: Result<()>) -> Result<()> {
    match written {
        Err(error) if error.is_closed_pipe() => Ok(()),
        other => other,
    }
}

pub(super) fn json_to_stdout(value: &impl serde::Serialize) -> Result<()> {
    to_stdout(|out| write_json(out, value))
}

pub(super) fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)?;
    out.flush()
}

/// The layout for the file of `-o`, or else for standard output.
pub(super) fn layout_for(file: Option<&Path>) -> TextLayout {
    file.map_or_else(terminal_layout, |_| TextLayout::default())
}

/// The width and colours that suit standard output.
pub(super) fn terminal_layout() -> TextLayout {
    let full = TextLayout::default().width;
    let size = terminal_size::terminal_size_of(io::stdout()).filter(|_| io::stdout().is_terminal());
    TextLayout {
        width: size.map_or(full, |(width, _)| {
            usize::from(width.0).clamp(MIN_WIDTH, full)
        }),
        colour: anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never,
    }
}
