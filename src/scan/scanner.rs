//! The scanner: requests are pushed to it, and it gives their result.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::addresses::AddressTable;
use super::claim::ClaimKey;
use super::classify::Classifier;
use super::counter::{RequestCounter, RequestTotals};
use super::ids::ScanIds;
use super::replay::Rereader;
use super::stray_dates::LoggedDates;
use super::table::{HitTable, SealedTable};
use super::worker::ScanWorker;
use super::{
    Claims, ClientTable, CrawlView, FileId, FileSummary, InputSummary, LineCounts, LineOrder,
    OverlapCheck, ScanResult, Sink, SourceNotes, sites, verdicts,
};
use crate::bots::{Bot, BotCatalogue};
use crate::input::{Chunk, Progress};
use crate::model::time::{Timestamp, Zone};
use crate::model::url::Pattern;
use crate::model::{HitFilter, Result};
use crate::parse::LineParser;
use crate::util::threads::lock;
use crate::util::words;
use crate::verify::{Proxies, Verifier};

#[derive(Clone)]
pub(crate) struct ScanSettings {
    /// Only its conditions on time, host, address, URL and which bot apply. Others, such as those on
    /// verdicts, are for the hits of a finished scan.
    pub filter: HitFilter,
    /// The zone in which days are cut.
    pub zone: Zone,
    pub catalogue: &'static BotCatalogue,
}

/// What all threads of a scan share.
pub(super) struct ScanContext {
    pub settings: ScanSettings,
    pub proxies: Proxies,
    pub ids: ScanIds,
    pub addresses: Arc<AddressTable>,
}

/// A finite set of requests, such as some log files.
pub(crate) trait RequestSource: Clone + Send + Sync + 'static {
    /// Adds its files to the scanner and pushes all their requests, in order if the scanner has
    /// one thread.
    fn feed<S: Sink>(
        &self,
        scanner: &Scanner<S>,
        progress: Option<&Progress>,
    ) -> Result<SourceNotes>;
}

/// Classifies the requests that are pushed to it, from any thread, and hands them to sinks.
pub(crate) struct Scanner<S> {
    context: Arc<ScanContext>,
    workers: Vec<Mutex<ScanWorker<S>>>,
    files: Mutex<BTreeMap<FileId, FileSummary>>,
    notes: SourceNotes,
    /// Set if the requests came from a source, which can give them again.
    rereader: Option<Rereader>,
}

impl<S: Sink> Scanner<S> {
    /// Makes a scanner with a thread for each sink.
    pub(super) fn with_sinks(
        context: Arc<ScanContext>,
        sinks: impl IntoIterator<Item = S>,
    ) -> Self {
        let worker = |sink| {
            let classifier = Classifier::new(Arc::clone(&context));
            Mutex::new(ScanWorker { classifier, sink })
        };
        Self {
            workers: sinks.into_iter().map(worker).collect(),
            context,
            files: Mutex::default(),
            notes: SourceNotes::default(),
            rereader: None,
        }
    }

    pub fn settings(&self) -> &ScanSettings {
        &self.context.settings
    }

    /// How many threads can push at once.
    pub fn threads(&self) -> usize {
        self.workers.len()
    }

    /// Describes a file, before its first chunk. A later call replaces the description, and keeps
    /// the counts of the lines pushed so far.
    pub fn add_file(&self, mut file: FileSummary) {
        let mut files = lock(&self.files);
        if let Some(earlier) = files.remove(&file.id) {
            file.lines.merge(earlier.lines);
        }
        files.insert(file.id, file);
    }

    /// Parses a chunk of a file's lines on this thread, and hands its requests to the sinks.
    pub fn push(
        &self,
        file: FileId,
        parser: LineParser<'_>,
        chunk: &Chunk,
        overlaps: &mut OverlapCheck<'_>,
    ) -> Result<()> {
        let site = lock(&self.files).get(&file).map(|it| it.site.clone());
        let lines = self
            .worker(rayon::current_thread_index().unwrap_or(0))
            .push_chunk(file, &site.unwrap_or_default(), parser, chunk, overlaps)?;
        self.count_lines(file, lines);
        Ok(())
    }

    /// Locks a thread's worker, for requests that are not lines of text. The caller counts them
    /// with [`Self::count_lines`].
    pub fn worker(&self, thread: usize) -> MutexGuard<'_, ScanWorker<S>> {
        lock(&self.workers[thread % self.workers.len()])
    }

    pub fn count_lines(&self, file: FileId, lines: LineCounts) {
        if let Some(file) = lock(&self.files).get_mut(&file) {
            file.lines.merge(lines);
        }
    }

    /// Pushes all the requests of a source. If it is the scanner's only input, the result can
    /// [replay](ScanResult::replay) them.
    pub fn read(&mut self, source: &impl RequestSource, progress: Option<&Progress>) -> Result<()> {
        let notes = source.feed(self, progress)?;
        self.add_notes(notes);
        self.rereader = Some(Rereader::new(source.clone(), Arc::clone(&self.context)));
        Ok(())
    }

    pub fn add_notes(&mut self, notes: SourceNotes) {
        self.notes.remarks.extend(notes.remarks);
        self.notes.on_formats.extend(notes.on_formats);
        self.notes.on_repeats.extend(notes.on_repeats);
        self.notes.warnings.extend(notes.warnings);
    }

    /// The files so far, in the order of their ids.
    pub fn files(&self) -> Vec<FileSummary> {
        lock(&self.files).values().cloned().collect()
    }

    /// The catalogue's bots, and the unlisted ones seen so far.
    pub fn bots(&self) -> Vec<Bot> {
        self.context.ids.bots()
    }

    /// The claims so far, by their ids.
    pub(super) fn claims(&self) -> Vec<ClaimKey> {
        self.context.ids.claims()
    }
}

impl<S: Sink> Scanner<(RequestCounter, S)> {
    /// `new_sink` is called once for each of rayon's threads.
    pub fn new(settings: ScanSettings, proxies: &Proxies, new_sink: impl Fn() -> S) -> Self {
        let (zone, addresses) = (settings.zone, Arc::default());
        let context = Arc::new(ScanContext {
            ids: ScanIds::new(settings.catalogue),
            proxies: proxies.clone(),
            addresses: Arc::clone(&addresses),
            settings,
        });
        let sinks = |_| (RequestCounter::new(zone, &addresses), new_sink());
        Self::with_sinks(context, (0..rayon::current_num_threads()).map(sinks))
    }

    /// Returns the result for all the requests, and frees each thread's counts as it goes.
    pub fn finish(mut self, verifier: &mut Verifier) -> Result<ScanResult> {
        let tables = self.flush()?;
        let mut totals = RequestTotals::default();
        for worker in std::mem::take(&mut self.workers) {
            let worker = worker.into_inner().unwrap_or_else(PoisonError::into_inner);
            worker.sink.0.add_to(&mut totals);
        }
        self.result(totals, tables, self.context.ids.take_claims(), verifier)
    }

    /// Flushes the sinks, and returns the hit table and the client table, if a sink fills them.
    fn flush(&mut self) -> Result<(SealedTable, Option<ClientTable>)> {
        for worker in &self.workers {
            lock(worker).sink.flush()?;
        }
        let table = self.worker(0).sink.hit_table().cloned();
        let clients = self.worker(0).sink.client_table().cloned();
        Ok((
            table.unwrap_or_else(|| HitTable::new(0)).snapshot(),
            clients,
        ))
    }

    fn result(
        &self,
        totals: RequestTotals,
        (table, clients): (SealedTable, Option<ClientTable>),
        claims: Vec<ClaimKey>,
        verifier: &mut Verifier,
    ) -> Result<ScanResult> {
        let ScanContext { settings, ids, .. } = &*self.context;
        let (mut files, bots) = (self.files(), ids.bots());
        let dates = LoggedDates::of(&files, Timestamp::now());
        dates.trim_spans(&mut files);
        let (order, stray_note) = (LineOrder::of(&files), dates.note(&files, settings.zone));
        let file_starts = claims.iter().map(|it| order.start_of(it.file)).collect();
        let site_warning = sites::parallel_logs(&files);
        let judged = verdicts::judge(verifier, &self.context, claims, &bots, &totals)?;
        let clients = clients.map(|table| table.classify(&files)).transpose()?;
        let mut notes = Vec::from_iter(self.notes.all());
        notes.extend(stray_note.clone());
        let is_history = files.iter().any(|file| file.is_store);
        let url_note = url_note(&settings.filter, is_history);
        notes.extend(url_note.clone());
        notes.extend(ids.notes().chain(site_warning.clone()).chain(judged.notes));
        Ok(ScanResult {
            input: InputSummary {
                is_history,
                url_note,
                filters_bots: !settings.filter.senders.is_empty(),
                files,
                statuses: totals.statuses,
                notes,
                source_notes: self.notes.clone(),
                site_warning,
                stray_note,
                believed_span: dates.believed_span(),
            },
            claims: Claims {
                judged: judged.claims,
                spans: totals.activity.iter().map(|it| it.span).collect(),
                buckets: totals.buckets,
            },
            crawl: CrawlView {
                zone: settings.zone,
                filter: settings.filter.clone(),
                span: dates.period(),
                catalogue: settings.catalogue,
                host_hits: judged.host_hits,
                owners: Default::default(),
                clients: clients.unwrap_or_default(),
                bots,
                hosts: ids.hosts(),
                senders: judged.senders,
                file_starts,
                table,
            },
            rereader: self.rereader.clone(),
        })
    }
}

fn url_note(filter: &HitFilter, is_history: bool) -> Option<String> {
    let patterns = Vec::from_iter(filter.url_patterns().map(Pattern::as_str));
    let stored = match is_history {
        true => {
            " A history keeps only the pattern of most people's URLs, such as /product/*, and that is what was matched."
        }
        false => "",
    };
    (!patterns.is_empty()).then(|| {
        format!(
            "Only URLs that match {} are counted, so every share is of those.{stored}",
            words::list(&patterns, 3).replace(" and ", " or ")
        )
    })
}
