//! Follows standard input or a named pipe, which a thread reads, since a read may wait for ever.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::thread;

use super::lines::LineJoiner;
use super::{NewLines, PIECE};

/// As much as a pipe holds.
const READ: usize = 64 << 10;
/// The writer has to wait once so many reads are queued. One that writes line by line needs many.
const QUEUED: usize = 1024;

pub(super) struct FollowedPipe<S> {
    pub name: String,
    pieces: Receiver<io::Result<Vec<u8>>>,
    lines: LineJoiner,
    state: S,
    pub has_ended: bool,
}

impl<S: Default> FollowedPipe<S> {
    /// `path` is `None` for standard input.
    pub fn start(name: String, path: Option<PathBuf>) -> io::Result<Self> {
        let (sender, pieces) = mpsc::sync_channel(QUEUED);
        thread::Builder::new().spawn(move || {
            let sent = match path {
                Some(path) => File::open(path).and_then(|file| send_all(file, &sender)),
                None => send_all(io::stdin(), &sender),
            };
            sent.err().map(|cause| sender.send(Err(cause)))
        })?;
        Ok(Self {
            name,
            pieces,
            lines: LineJoiner::default(),
            state: S::default(),
            has_ended: false,
        })
    }

    /// Reads about one [`PIECE`] at most, and returns how many bytes that was.
    pub fn read(&mut self, visit: &mut impl FnMut(&mut S, NewLines<'_>)) -> io::Result<u64> {
        let (mut bytes, had_ended) = (Vec::new(), self.has_ended);
        while (bytes.len() as u64) < PIECE && !self.has_ended {
            match self.pieces.try_recv() {
                Ok(piece) => bytes.extend(piece?),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => self.has_ended = true,
            }
        }
        let length = bytes.len() as u64;
        if length > 0 || self.has_ended != had_ended {
            let mut text = self.lines.push(bytes);
            if self.has_ended {
                text.extend(self.lines.finish());
            }
            let lines = NewLines {
                name: &self.name,
                is_named: true,
                head: &[],
                samples: Vec::new(),
                text,
                is_backlog: false,
                is_last: self.has_ended,
            };
            visit(&mut self.state, lines);
        }
        Ok(length)
    }
}

fn send_all(mut pipe: impl Read, sender: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let mut buffer = vec![0; READ];
    loop {
        match pipe.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) if sender.send(Ok(buffer[..length].into())).is_err() => return Ok(()),
            Ok(length) if length < READ / 2 => {
                // Lets the pipe fill, so that a busy writer's lines do not each take a place.
                thread::sleep(std::time::Duration::from_millis(1));
            }
            Err(cause) if cause.kind() != io::ErrorKind::Interrupted => return Err(cause),
            _ => {}
        }
    }
}
