//! Adds to each day the requests that it does not have yet.

use std::cmp::Reverse;
use std::sync::Mutex;

use foldhash::{HashMap, HashSet};

use super::buffered::{BufferedRequests, PackedHit};
use super::naming::Namer;
use super::old_rows::OldRows;
use super::shared_lines::SharedLines;
use crate::history::store::{
    DayKeys, IdentityHasher, PartBuilder, PartFile, Store, StoreTable, StoredHit, TextColumn,
};
use crate::model::time::Day;
use crate::model::{ClaimId, Result};
use crate::scan::{FileId, FileSummary, LineOrder, RequestSigns, ScanResult};
use crate::util::threads::{lock, map_bounded};
use crate::util::words;
use crate::verify::StoredJudgement;

/// Added to an id for each earlier identical line of the file. It is odd, so ids do not repeat.
const OCCURRENCE_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// Returns a request's id. `id` is that of the first of its file's identical lines.
pub(super) fn occurrence_id(id: u64, occurrence: usize) -> u64 {
    id.wrapping_add(OCCURRENCE_STEP.wrapping_mul(occurrence as u64))
}

/// Returns the ids of a day's requests. Both tables are read, since
/// a new catalogue can turn a person into a bot.
pub(super) fn stored_ids(store: &Store, day: Day) -> Result<HashSet<u64>> {
    let mut ids = HashSet::default();
    for table in StoreTable::ALL {
        for part in store.parts(table, day)? {
            ids.extend(part.ids()?);
        }
    }
    Ok(ids)
}

pub(super) struct Appender<'a, 's> {
    pub store: &'a Store,
    pub scanned: &'a ScanResult,
    pub buffered: &'a BufferedRequests,
    pub source: &'a str,
    /// Requests to leave out, since their lines are only the start of others.
    pub cut_ids: &'a HashSet<u64>,
    /// The logs whose shared lines are counted.
    pub new_logs: &'a HashSet<FileId>,
    pub keys: &'a Mutex<DayKeys<'s>>,
    /// Whether rows of format 1 get the traits of their lines.
    pub completes_old_rows: bool,
    /// Bytes that the work on all days may hold.
    pub memory: usize,
}

#[derive(Default)]
pub(super) struct Appended {
    pub added: u64,
    /// Rows of format 1 that were given traits.
    pub completed: u64,
    /// The days that had closed, and now have clients under a second key.
    pub reopened: Vec<Day>,
    pub shared: SharedLines,
}

impl Appended {
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let completed = (self.completed > 0).then(|| {
            let requests = words::count(self.completed, "request");
            format!("Classified {requests} that an earlier release had stored.")
        });
        let days = Vec::from_iter(self.reopened.iter().map(|day| day.date().to_string()));
        let reopened = (!days.is_empty()).then(|| {
            format!("The history had already forgotten who the clients of {} were, so a client with requests both in it and in these logs counts as two.", words::list(&days, 3))
        });
        completed.into_iter().chain(reopened)
    }
}

/// What was added to one day.
#[derive(Default)]
struct AddedRows {
    appended: Appended,
    /// How many rows got traits.
    hashed: u64,
    /// Set when the first of them does, so that a day with none gets no key.
    hasher: Option<IdentityHasher>,
}

impl Appender<'_, '_> {
    pub fn append(&self) -> Result<Appended> {
        let day = |_, (day, bins): &(Day, Vec<u32>)| self.append_day(*day, bins);
        let mut all = Appended::default();
        for day in map_bounded(&self.buffered.days(), rayon::current_num_threads(), day)? {
            all.added += day.added;
            all.completed += day.completed;
            all.reopened.extend(day.reopened);
            all.shared.merge(day.shared);
        }
        Ok(all)
    }

    fn append_day(&self, day: Day, bins: &[u32]) -> Result<Appended> {
        let open_key = lock(self.keys).hasher(day);
        let was_closed = open_key.is_none();
        let AddedRows {
            mut appended,
            hashed,
            hasher,
        } = self.add_rows(day, bins)?;
        // Also with no new rows, since the last run may have been killed before this step.
        if let Some(mut hasher) = hasher.or(open_key) {
            let namer = Namer {
                store: self.store,
                buffered: self.buffered,
                day,
                bins,
                memory: self.memory / rayon::current_num_threads(),
            };
            let rows = namer.update(&mut hasher)?;
            (appended.reopened).extend((was_closed && rows > hashed).then_some(day));
        }
        Ok(appended)
    }

    fn add_rows(&self, day: Day, bins: &[u32]) -> Result<AddedRows> {
        let (store, scanned, buffered) = (self.store, self.scanned, self.buffered);
        let stored = stored_ids(store, day)?;
        let mut writer = DayWriter::new(self, day)?;
        let mut buffer = Vec::new();
        let order = LineOrder::of(&scanned.input.files);
        for &bin in bins {
            let mut requests = buffered.load(bin, &mut buffer)?;
            for request in &mut requests {
                request.position = order.start_of(request.file).plus(request.position);
            }
            requests.sort_unstable_by_key(|request| (request.time, request.id, request.position));
            let shared = &mut writer.outcome.appended.shared;
            shared.count(&requests, &stored, self.new_logs);
            let wanted = distinct_with_ids(&requests).filter(|(id, request)| {
                (!stored.contains(id) && !self.cut_ids.contains(id))
                    || (request.claim.is_none() && writer.old_rows.includes(*id))
            });
            let mut wanted = Vec::from_iter(wanted);
            // The order of the rows is all that tells which request of a second came last.
            wanted.sort_unstable_by_key(|(_, request)| (request.time, request.position));
            for (id, request) in wanted {
                let mut row = buffered.unpack(request);
                row.id = id;
                row[TextColumn::Source] = self.source;
                match request.claim {
                    Some(claim) => writer.add_bot_row(row, claim)?,
                    None => writer.add_client_row(row, request)?,
                }
            }
        }
        writer.finish()
    }
}

/// Completes a day's new rows, and writes each to its table.
struct DayWriter<'a, 's> {
    appender: &'a Appender<'a, 's>,
    day: Day,
    hits: TableAppender<'a>,
    people: TableAppender<'a>,
    old_rows: OldRows,
    judgements: HashMap<ClaimId, Option<StoredJudgement>>,
    without_agents: HashSet<FileId>,
    outcome: AddedRows,
}

impl<'a, 's> DayWriter<'a, 's> {
    fn new(appender: &'a Appender<'a, 's>, day: Day) -> Result<Self> {
        let (store, files) = (appender.store, &appender.scanned.input.files);
        let old_rows = match appender.completes_old_rows {
            true => OldRows::load(store, day)?,
            false => OldRows::default(),
        };
        let [hits, people] = StoreTable::ALL.map(|table| TableAppender::new(store, table, day));
        let files = files.iter().filter(|file| logs_no_agents(file));
        Ok(Self {
            appender,
            day,
            hits,
            people,
            old_rows,
            judgements: HashMap::default(),
            without_agents: files.map(|file| file.id).collect(),
            outcome: AddedRows::default(),
        })
    }

    /// Adds a request that names no bot, or completes its row of format 1.
    fn add_client_row(&mut self, mut row: StoredHit<'_>, request: &PackedHit<'_>) -> Result<()> {
        let open_key = || lock(self.appender.keys).open(self.day);
        let hasher = self.outcome.hasher.get_or_insert_with(open_key);
        row.traits = request.traits().map(|mut traits| {
            let is_unlogged = self.without_agents.contains(&request.file);
            traits.signs.set(RequestSigns::AGENT_UNLOGGED, is_unlogged);
            hasher.conceal(traits)
        });
        self.outcome.hashed += 1;
        if self.old_rows.includes(row.id) {
            self.old_rows.complete(&row);
        } else {
            self.outcome.appended.added += 1;
            self.people.push(&row)?;
        }
        Ok(())
    }

    fn add_bot_row<'r>(&'r mut self, mut row: StoredHit<'r>, claim: ClaimId) -> Result<()> {
        let scanned = self.appender.scanned;
        let (key, judgement) = scanned.claims.get(claim);
        let bot = scanned.crawl.bot(key.bot);
        row[TextColumn::Bot] = &bot.name;
        row[TextColumn::Purpose] = bot.purpose.key();
        let save = || judgement.as_ref().map(StoredJudgement::from);
        if let Some(saved) = self.judgements.entry(claim).or_insert_with(save) {
            set_judgement(&mut row, saved);
        }
        self.outcome.appended.added += 1;
        self.hits.push(&row)
    }

    fn finish(mut self) -> Result<AddedRows> {
        self.hits.finish()?;
        self.people.finish()?;
        self.outcome.appended.completed = self.old_rows.save(self.appender.store, self.day)?;
        Ok(self.outcome)
    }
}

/// Whether the file's format has no user agent. The combined format has one, even if every request
/// of a short log leaves it empty.
fn logs_no_agents(file: &FileSummary) -> bool {
    file.lines.with_agent == 0 && file.format != "combined"
}

pub(super) fn set_judgement<'a>(row: &mut StoredHit<'a>, saved: &'a StoredJudgement) {
    row[TextColumn::Verdict] = saved.verdict.key();
    row[TextColumn::Hidden] = saved.hidden.map_or("", |hidden| hidden.key());
    row[TextColumn::Reason] = &saved.reason;
}

/// Returns the distinct requests with their final ids. Identical lines count as often as the file
/// with the most of them has them, so that overlapping logs add nothing twice.
fn distinct_with_ids<'r, 'a>(
    sorted: &'r [PackedHit<'a>],
) -> impl Iterator<Item = (u64, &'r PackedHit<'a>)> {
    sorted.chunk_by(|a, b| a.id == b.id).flat_map(|identical| {
        let by_file = identical.chunk_by(|a, b| a.file == b.file);
        let most = by_file
            .min_by_key(|lines| Reverse(lines.len()))
            .unwrap_or_default();
        let with_id = |(occurrence, request): (usize, &'r PackedHit<'a>)| {
            (occurrence_id(request.id, occurrence), request)
        };
        most.iter().enumerate().map(with_id)
    })
}

/// Appends to a day's table. The last part is filled up before another is started, so frequent
/// ingests leave no more files than one would.
struct TableAppender<'s> {
    store: &'s Store,
    table: StoreTable,
    day: Day,
    open: Option<(PartFile, PartBuilder)>,
}

impl<'s> TableAppender<'s> {
    fn new(store: &'s Store, table: StoreTable, day: Day) -> Self {
        Self {
            store,
            table,
            day,
            open: None,
        }
    }

    fn push(&mut self, row: &StoredHit<'_>) -> Result<()> {
        if self.open.as_ref().is_some_and(|(_, rows)| rows.is_full())
            && let Some((part, rows)) = self.open.take()
        {
            self.store.write_part(&part, rows.finish()?)?;
            self.open = Some((part.next(), PartBuilder::new(self.table)));
        }
        let (_, rows) = match self.open {
            Some(ref mut open) => open,
            None => self.open.insert(self.resume()?),
        };
        rows.push(row);
        Ok(())
    }

    /// Opens the last part if it has room, or else a new one.
    fn resume(&self) -> Result<(PartFile, PartBuilder)> {
        let mut rows = PartBuilder::new(self.table);
        let Some(last) = self.store.parts(self.table, self.day)?.pop() else {
            return Ok((self.store.first_part(self.table, self.day), rows));
        };
        last.read()?.for_each(|row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(if rows.is_full() {
            (last.next(), PartBuilder::new(self.table))
        } else {
            (last, rows)
        })
    }

    fn finish(self) -> Result<()> {
        self.open.map_or(Ok(()), |(part, rows)| {
            self.store.write_part(&part, rows.finish()?)
        })
    }
}
