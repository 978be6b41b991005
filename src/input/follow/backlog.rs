//! Decides how far back in each file following begins.

use std::fs::File;
use std::io;
use std::time::{Duration, SystemTime};

use super::file::SAMPLE;
use super::lines::LineJoiner;
use super::sightings::Sighting;
use crate::input::marks::read_at;

/// A file that has been unchanged for this much longer than another has no backlog.
const DORMANT: Duration = Duration::from_secs(3600);

/// What is read of the lines that the files have at the start.
pub(crate) struct Backlog<'a> {
    /// For all files together.
    pub bytes: u64,
    /// The bytes of samples from all over the earlier part of the files.
    pub sampled_bytes: u64,
    /// Reads further back, to this time.
    pub since: Option<(SystemTime, IsLater<'a>)>,
}

/// Is given some whole lines from the start of a file and some from further on, and says whether
/// those are later than the time to go back to.
type IsLater<'a> = &'a dyn Fn(&[u8], &[u8]) -> bool;

impl Backlog<'_> {
    /// Returns how many bytes to read of each file. What a short one leaves goes to the others.
    pub(super) fn shares(&self, files: &[&Sighting]) -> Vec<u64> {
        let newest = files.iter().filter_map(|it| it.modified).max();
        let recently = newest.and_then(|newest| newest.checked_sub(DORMANT));
        let earliest = recently.into_iter().chain(self.since.map(|it| it.0)).min();
        let wanted = |file: &Sighting| match file.modified >= earliest {
            true => file.length,
            // Enough to show whether it is a log at all.
            false if file.is_named => file.length.min(SAMPLE),
            false => 0,
        };
        let mut shares = Vec::from_iter(files.iter().copied().map(wanted));
        let mut smallest_first = Vec::from_iter(&mut shares);
        smallest_first.sort_unstable();
        let (mut left, takers) = (self.bytes, smallest_first.len() as u64);
        for (taken, share) in (0..).zip(smallest_first) {
            *share = (*share).min(left / (takers - taken));
            left -= *share;
        }
        shares
    }

    /// Returns whole lines from a few places before `start`, for a file with this `share`.
    pub(super) fn samples(&self, file: &File, start: u64, share: u64) -> io::Result<Vec<u8>> {
        const PLACES: u64 = 4;
        let (head, step) = (read_at(file, 0, SAMPLE)?, (start / PLACES) & !1);
        let length = (share * self.sampled_bytes / self.bytes / PLACES).min(step);
        let mut lines = Vec::new();
        for place in 0..PLACES {
            lines.extend(LineJoiner::within(&head).push(read_at(file, place * step, length)?));
        }
        Ok(lines)
    }

    /// The position of the byte before a file's backlog, or 0 for the whole file.
    pub(super) fn start(&self, file: &File, length: u64, share: u64) -> io::Result<u64> {
        // Even, so that it is the start of a character in UTF-16 too.
        let start = |back: u64| length.saturating_sub(back.saturating_add(2)) & !1;
        let mut back = share;
        if let Some((_, is_later)) = self.since.filter(|_| share > 0) {
            let head = read_at(file, 0, SAMPLE)?;
            let first_lines = LineJoiner::default().push(head.clone());
            let lines_at =
                |at| read_at(file, at, SAMPLE).map(|it| LineJoiner::within(&head).push(it));
            while start(back) > 0 && is_later(&first_lines, &lines_at(start(back))?) {
                back = back.saturating_mul(2);
            }
        }
        Ok(start(back))
    }
}
