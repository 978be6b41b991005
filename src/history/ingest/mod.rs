//! Adds logs to a store, so that each request is kept once.

mod append;
mod buffer;
mod buffered;
mod cut_lines;
mod known_files;
mod known_starts;
mod labels;
mod naming;
mod old_rows;
mod reverify;
mod shared_lines;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::bots::BotCatalogue;
use crate::history::store::{DayKeys, Manifest, Store};
use crate::input::{Inputs, Progress};
use crate::model::time::{DAY, Day, Timestamp, Zone};
use crate::model::{Error, HitFilter, Result};
use crate::scan::{InputSummary, LogSource, ScanSettings, Scanner};
use crate::verify::Verifier;

use append::Appender;
use buffer::IngestBuffer;
use cut_lines::CutLines;
use known_files::KnownFiles;
use known_starts::KnownStarts;
use reverify::UncheckedClaims;

pub(crate) use reverify::reverify;

pub(crate) struct IngestSettings<'a> {
    /// The `--source` label, which may be empty.
    pub source: &'a str,
    /// Read every file, store known content under a new label too, and classify rows of format 1.
    pub force: bool,
    pub catalogue: &'static BotCatalogue,
    /// Bytes of requests to hold in memory before the rest go to a temporary file.
    pub memory: usize,
}

#[derive(Default)]
pub(crate) struct IngestResult {
    pub input: InputSummary,
    /// Logs that were not read, since their content has been ingested before.
    pub unchanged_logs: usize,
    pub added: u64,
    /// Stored requests that were unchecked, and now have a verdict.
    pub revised: u64,
}

/// Scans the logs, and adds the requests that the store lacks.
pub(crate) fn ingest(
    store: &mut Store,
    mut logs: LogSource,
    settings: &IngestSettings<'_>,
    verifier: &mut Verifier,
    progress: Option<&Progress>,
) -> Result<IngestResult> {
    logs.hold_unfinished_lines = true;
    leave_out_store(&mut logs.inputs, store);
    let mut known_files = KnownFiles::load(store, &logs, settings.source)?;
    if !settings.force {
        known_files.drop_known(&mut logs.inputs);
    }
    let scan_settings = ScanSettings {
        // Filters are for reports. A store gets every request.
        filter: HitFilter::default(),
        zone: Zone::default(),
        catalogue: settings.catalogue,
    };
    let buffer = IngestBuffer::new(settings.source, settings.memory);
    let cut_lines = CutLines::load(store, settings.source);
    let sinks = || (buffer.sink(), &cut_lines);
    let mut scanner = Scanner::new(scan_settings, verifier.proxies(), sinks);
    scanner.read(&logs, progress)?;
    let mut scanned = scanner.finish(verifier)?;
    let buffered = buffer.finish();
    match labels::find_relabelled(store, &scanned, &buffered)? {
        Some(found) if settings.force => scanned.input.notes.push(format!(
            "{found}. Because of --force, its requests now count under both."
        )),
        Some(found) => {
            return Err(Error::usage(format!(
                "{found}, and under a new label would count twice; nothing was added. Give the same flags as then, or --force if these really are other requests"
            )));
        }
        None => {}
    }

    let mut unchecked_claims = UncheckedClaims::load(store);
    let revised = unchecked_claims.retry(store, settings.catalogue, verifier)?;

    // The order makes a crash harmless. The manifest and the unchecked claims describe the new
    // parts, so they come first. Days close, and files are marked as known, only once their
    // requests are stored.
    if !buffered.days().is_empty() {
        store.manifest.upgrade();
    }
    labels::record(&mut store.manifest, &scanned, settings.source);
    record_catalogue(store, settings.catalogue)?;
    store.save_manifest()?;
    unchecked_claims.add_unchecked(&scanned);
    unchecked_claims.save(store)?;
    let (files, starts) = (&scanned.input.files, KnownStarts::load(store)?);
    let cut = cut_lines.resolve(store, files, &buffered, &starts.possible_copies(files))?;
    let mut keys = DayKeys::load(store);
    keys.prepare(buffered.days().into_iter().map(|(day, _)| day))?;
    let keys = Mutex::new(keys);
    let appender = Appender {
        store,
        scanned: &scanned,
        buffered: &buffered,
        source: settings.source,
        cut_ids: &cut.ids,
        new_logs: &starts.new_logs(files),
        keys: &keys,
        completes_old_rows: settings.force,
        memory: settings.memory,
    };
    let appended = appender.append()?;
    let keys = keys.into_inner().unwrap_or_else(PoisonError::into_inner);
    let newest = Some(scanned.input.believed_span).filter(|span| !span.is_empty());
    let has_other_servers = store.manifest.labels.iter().any(|it| !it.source.is_empty());
    keys.close_before(
        newest.map(|span| span.last).unwrap_or_default(),
        has_other_servers,
    )?;
    starts.save(store, files)?;
    known_files.save(store, &logs.inputs, files)?;
    let shared = appended.shared.note(files);
    scanned.input.source_notes.on_repeats.extend(shared.clone());
    scanned.input.notes.extend(shared);
    scanned.input.notes.extend(appended.notes());
    Ok(IngestResult {
        input: scanned.input,
        unchanged_logs: logs.inputs.known_logs,
        // A whole line in place of its cut one is no new request.
        added: appended.added.saturating_sub(cut.removed),
        revised,
    })
}

/// Removes the days before `cutoff`'s, and returns those days. Idle keys are deleted too.
pub(crate) fn prune(store: &Store, cutoff: Timestamp, dry_run: bool) -> Result<Vec<Day>> {
    let mut days = store.days()?;
    days.retain(|day| *day < Day::utc(cutoff));
    if !dry_run {
        DayKeys::load(store).close(&days)?;
        KnownFiles::preserve_during(store, || {
            days.iter().try_for_each(|day| store.remove_day(*day))
        })?;
    }
    Ok(days)
}

/// Takes the store's own files off the inputs, since a store may lie in the folder of logs.
fn leave_out_store(inputs: &mut Inputs, store: &Store) {
    let Ok(root) = store.root().canonicalize() else {
        return;
    };
    inputs.files.retain(|input| {
        let path = input.path().and_then(|path| path.canonicalize().ok());
        let inside = path
            .as_deref()
            .and_then(|path| path.strip_prefix(&root).ok());
        !inside.is_some_and(Store::owns)
    });
}

/// Notes which bots are new to the store, so that their first week is not taken for new traffic.
fn record_catalogue(store: &mut Store, catalogue: &BotCatalogue) -> Result<()> {
    let names = catalogue.bots().iter().map(|bot| bot.name.as_str());
    let known = &store.manifest.recognised_after;
    let new: BTreeSet<_> = names
        .chain([Manifest::UNLISTED])
        .filter(|name| !known.contains_key(*name))
        .collect();
    if !new.is_empty() {
        // A stray date in the future would make these bots new for ever.
        let newest = store
            .newest(Timestamp::now().plus(DAY))?
            .unwrap_or_default();
        let entries = new.into_iter().map(|name| (name.to_owned(), newest));
        store.manifest.recognised_after.extend(entries);
    }
    Ok(())
}
