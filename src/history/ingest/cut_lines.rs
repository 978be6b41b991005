//! Last lines without a line feed, which may be whole or cut short.
//!
//! A line that is cut inside its size still reads as a request, and in some formats nothing shows
//! the cut. So such a line is stored, and remembered, and gives way if a longer one turns up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::append::occurrence_id;
use super::buffered::BufferedRequests;
use crate::history::store::{
    PartBuilder, ServerLabel, Store, StoreCache, StoreTable, StoredHit, TextColumn,
};
use crate::model::time::{Day, Timestamp};
use crate::model::{LinePosition, Result, Status};
use crate::scan::{ClassifiedRequest, FileId, FileSummary, Sink, continued_logs};
use crate::util::threads::lock;

/// How many lines are remembered. Those of the oldest requests are forgotten first.
const MAX_REMEMBERED: usize = 20_000;

/// A stored request whose line had no line feed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct UnfinishedRequest {
    time: Timestamp,
    length: usize,
    line_hash: u64,
    id: u64,
}

pub(super) struct CutLines {
    source: String,
    remembered: HashMap<Timestamp, BTreeSet<UnfinishedRequest>>,
    /// Remembered requests, each with a log that has a longer line which starts with theirs.
    completed: Mutex<BTreeSet<(UnfinishedRequest, FileId)>>,
}

/// What is to become of the lines that are known to be cut.
#[derive(Default)]
pub(super) struct CutRequests {
    /// The ids that must not be added.
    pub ids: HashSet<u64>,
    /// How many of them were taken out of the store.
    pub removed: u64,
}

impl Sink for &CutLines {
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        let line = classified.line;
        for request in self
            .remembered
            .get(&classified.request.time)
            .into_iter()
            .flatten()
        {
            if line.len() > request.length && xxh3_64(&line[..request.length]) == request.line_hash
            {
                let (source, site) = (self.source.clone(), classified.site.into());
                let salt = ServerLabel { source, site }.salt();
                if request.line_hash.wrapping_add(salt) == request.id {
                    lock(&self.completed).insert((*request, classified.file));
                }
            }
        }
        Ok(())
    }
}

impl CutLines {
    pub fn load(store: &Store, source: &str) -> Self {
        let mut remembered = HashMap::<_, BTreeSet<_>>::default();
        for request in store.load_cache::<Vec<UnfinishedRequest>>(StoreCache::Unfinished) {
            remembered.entry(request.time).or_default().insert(request);
        }
        Self {
            source: source.into(),
            remembered,
            completed: Mutex::default(),
        }
    }

    /// Takes the cut lines that the logs complete out of the store, and finds the logs' own.
    /// `possible_copies` are the logs that may be an earlier state of another.
    pub fn resolve(
        mut self,
        store: &Store,
        files: &[FileSummary],
        buffered: &BufferedRequests,
        possible_copies: &HashSet<FileId>,
    ) -> Result<CutRequests> {
        let completed = std::mem::take(&mut *lock(&self.completed));
        let time_of = |file: &FileSummary| file.ends.unfinished.as_ref()?.time;
        let mut seconds = BTreeSet::from_iter(files.iter().filter_map(time_of));
        seconds.extend(completed.iter().map(|(request, _)| request.time));
        let mut cut = CutRequests::default();
        if seconds.is_empty() {
            return Ok(cut);
        }
        let requests = self.requests_at(&seconds, store, files, buffered)?;
        let at = |time| requests.get(&time).map_or(&[][..], Vec::as_slice);

        let mut stale = BTreeMap::<Day, HashSet<u64>>::new();
        for (old, file) in completed {
            // A log that has both lines had two requests, and a line feed shows that it was whole.
            let is_real =
                |it: &RequestOutline| it.id == old.id && (it.file == Some(file) || it.is_whole());
            if !at(old.time).iter().any(is_real) {
                cut.ids.insert(old.id);
                stale.entry(Day::utc(old.time)).or_default().insert(old.id);
                self.remembered.entry(old.time).or_default().remove(&old);
            }
        }
        self.judge_last_lines(&requests, files, possible_copies, &mut cut);
        for (day, ids) in stale {
            cut.removed += remove_rows(store, day, &ids)?;
        }
        let mut remembered = Vec::from_iter(self.remembered.into_values().flatten());
        remembered.sort_unstable();
        remembered.drain(..remembered.len().saturating_sub(MAX_REMEMBERED));
        store.save_cache(StoreCache::Unfinished, &remembered)?;
        Ok(cut)
    }

    /// Adds to `cut` each log's last line that is the start of another, and remembers the others
    /// that have no line feed.
    fn judge_last_lines(
        &mut self,
        requests: &RequestsBySecond,
        files: &[FileSummary],
        possible_copies: &HashSet<FileId>,
        cut: &mut CutRequests,
    ) {
        let continued: HashSet<_> = continued_logs(files).iter().map(|it| it.0.id).collect();
        let is_within_another = |file: FileId, time: Timestamp| {
            let others = files.iter().filter(|other| other.id != file);
            (others.map(|other| other.lines.span))
                .any(|span| span.first < time && time <= span.last)
        };
        for second in requests.values() {
            for last in second {
                let Some((file, line)) = last.file.zip(last.unfinished) else {
                    continue;
                };
                if second.iter().any(|it| it.id == last.id && it.is_whole()) {
                    continue;
                }
                if continued.contains(&file)
                    || ((possible_copies.contains(&file) || is_within_another(file, line.time))
                        && last.is_part_of_another(second))
                {
                    cut.ids.insert(last.id);
                } else if !cut.ids.contains(&last.id) {
                    self.remembered.entry(line.time).or_default().insert(line);
                }
            }
        }
    }

    /// Returns the requests of these seconds, in the logs and in the store.
    fn requests_at(
        &self,
        seconds: &BTreeSet<Timestamp>,
        store: &Store,
        files: &[FileSummary],
        buffered: &BufferedRequests,
    ) -> Result<RequestsBySecond> {
        let mut requests = BTreeMap::<_, Vec<_>>::new();
        let last_line = |file: &FileSummary| {
            let line = file.ends.unfinished.as_ref()?;
            let place = (file.id, LinePosition::of_line(line.number).0);
            Some((place, (line.text.len(), xxh3_64(&line.text))))
        };
        let last_lines: HashMap<_, _> = files.iter().filter_map(last_line).collect();
        let mut buffer = Vec::new();
        for bin in BTreeSet::from_iter(seconds.iter().map(|it| BufferedRequests::bin_of(*it))) {
            let mut found = buffered.load(bin, &mut buffer)?;
            found.retain(|request| seconds.contains(&request.time));
            found.sort_unstable_by_key(|request| (request.id, request.file, request.position));
            let identical = found.chunk_by(|a, b| (a.id, a.file) == (b.id, b.file));
            for (occurrence, request) in identical.flat_map(|it| it.iter().enumerate()) {
                let (time, id) = (request.time, occurrence_id(request.id, occurrence));
                // A line that its log has twice is whole.
                let line = last_lines.get(&(request.file, request.position.0));
                let unfinished = line
                    .filter(|_| occurrence == 0)
                    .map(|&(length, line_hash)| UnfinishedRequest {
                        time,
                        length,
                        line_hash,
                        id,
                    });
                requests.entry(time).or_default().push(RequestOutline {
                    id,
                    file: Some(request.file),
                    unfinished,
                    ..RequestOutline::of(&buffered.unpack(request))
                });
            }
        }
        for day in BTreeSet::from_iter(seconds.iter().map(|time| Day::utc(*time))) {
            for table in StoreTable::ALL {
                for part in store.parts(table, day)? {
                    part.read()?.for_each(|row| {
                        let time = row.hit.time;
                        if seconds.contains(&time) && row[TextColumn::Source] == self.source {
                            let mut lines = self.remembered.get(&time).into_iter().flatten();
                            requests.entry(time).or_default().push(RequestOutline {
                                unfinished: lines.find(|line| line.id == row.id).copied(),
                                ..RequestOutline::of(row)
                            });
                        }
                        Ok(())
                    })?;
                }
            }
        }
        Ok(requests)
    }
}

type RequestsBySecond = BTreeMap<Timestamp, Vec<RequestOutline>>;

/// The values by which a request is compared with one that may be its cut form. A store has them too.
struct RequestOutline {
    id: u64,
    /// `None` if it is stored.
    file: Option<FileId>,
    unfinished: Option<UnfinishedRequest>,
    host: String,
    status: Status,
    size: String,
    has_agent: bool,
    /// A bot's address and URL. A store keeps neither for a person.
    bot_request: Option<(String, String)>,
}

impl RequestOutline {
    fn of(row: &StoredHit<'_>) -> Self {
        let (peer, url) = (row[TextColumn::Peer], row[TextColumn::Url]);
        Self {
            id: row.id,
            file: None,
            unfinished: None,
            host: row[TextColumn::Host].into(),
            status: row.hit.status,
            size: row.hit.bytes.to_string(),
            has_agent: row.has_agent,
            bot_request: (!row[TextColumn::Agent].is_empty()).then(|| (peer.into(), url.into())),
        }
    }

    /// Whether a log has it with a line feed.
    fn is_whole(&self) -> bool {
        self.file.is_some() && self.unfinished.is_none()
    }

    /// Whether it looks like the start of a request of that second which its own log lacks. The
    /// store has no lines to compare it with.
    fn is_part_of_another(&self, second: &[Self]) -> bool {
        let own = second.iter().filter(|it| it.file == self.file);
        let own: HashSet<_> = own.map(|it| it.id).collect();
        let mut others = second.iter().filter(|it| !own.contains(&it.id));
        others.any(|other| self.is_part_of(other))
    }

    fn is_part_of(&self, other: &Self) -> bool {
        let length = |it: &Self| it.unfinished.map_or(usize::MAX, |line| line.length);
        let is_less = match (&self.bot_request, &other.bot_request) {
            (Some(own), others) => Some(own) == others.as_ref() && self.size == other.size,
            (None, _) if self.has_agent => false,
            (None, _) => other.has_agent || self.size != other.size,
        };
        is_less
            && length(self) < length(other)
            && self.status == other.status
            && other.size.starts_with(&self.size)
            && other.host.starts_with(&self.host)
    }
}

/// Returns how many rows it removed.
fn remove_rows(store: &Store, day: Day, ids: &HashSet<u64>) -> Result<u64> {
    let mut removed = 0;
    for table in StoreTable::ALL {
        for part in store.parts(table, day)? {
            let found = part.ids()?.filter(|id| ids.contains(id)).count();
            if found > 0 {
                let mut rows = PartBuilder::new(table);
                part.read()?.for_each(|row| {
                    if !ids.contains(&row.id) {
                        rows.push(row);
                    }
                    Ok(())
                })?;
                store.write_part(&part, rows.finish()?)?;
                removed += found as u64;
            }
        }
    }
    Ok(removed)
}
