//! The sink that counts requests by hour, which shows where a log has gaps.

use std::hash::Hash;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::CrawlView;
use super::sink::{ClassifiedRequest, Sink};
use super::summary::FileId;
use crate::model::time::{HOUR, Span};
use crate::model::{HostId, Result};
use crate::util::threads::lock;

/// One server's requests to one host within one hour. Either name may be empty.
#[derive(Clone, Copy)]
pub(crate) struct HourlyRequests<'a> {
    /// The server's `--source` label.
    pub source: &'a str,
    pub host: &'a str,
    /// From the first of them to the last.
    pub span: Span,
    pub requests: u64,
}

/// The span and number of requests, by where they were logged, host and hour since 1970.
type CountsByHour<Place> = HashMap<(Place, HostId, u32), (Span, u64)>;

/// The counts of all threads. People's requests are included, even under `--bot` and `--url`.
#[derive(Default)]
pub(crate) struct HourlyCounts(Arc<Mutex<CountsByHour<FileId>>>);

impl HourlyCounts {
    pub fn sink(&self) -> HourlySink {
        HourlySink {
            shared: Arc::clone(&self.0),
            unflushed: CountsByHour::default(),
        }
    }

    /// Returns the counts in no order. `labels` names the servers by [`FileId::member`], and is
    /// empty for logs.
    pub fn list<'a>(&self, crawl: &'a CrawlView, labels: &'a [String]) -> Vec<HourlyRequests<'a>> {
        let source_of = |file: FileId| labels.get(file.member as usize).map_or("", String::as_str);
        let mut by_source = CountsByHour::default();
        for (&(file, host, hour), &counts) in &*lock(&self.0) {
            add(&mut by_source, (source_of(file), host, hour), counts);
        }
        let named = |((source, host, _), (span, requests))| HourlyRequests {
            source,
            host: crawl.host(host).unwrap_or_default(),
            span,
            requests,
        };
        by_source.into_iter().map(named).collect()
    }
}

fn add<P: Eq + Hash>(counts: &mut CountsByHour<P>, key: (P, HostId, u32), more: (Span, u64)) {
    let (span, requests) = counts.entry(key).or_default();
    span.merge(more.0);
    *requests += more.1;
}

/// One thread's share of [`HourlyCounts`].
pub(crate) struct HourlySink {
    shared: Arc<Mutex<CountsByHour<FileId>>>,
    unflushed: CountsByHour<FileId>,
}

impl Sink for HourlySink {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        if classified.shows_coverage {
            let time = classified.request.time;
            let key = (classified.file, classified.host, time.0 / HOUR);
            let (span, requests) = self.unflushed.entry(key).or_default();
            span.include(time);
            *requests += 1;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let mut shared = lock(&self.shared);
        for (key, counts) in self.unflushed.drain() {
            add(&mut shared, key, counts);
        }
        Ok(())
    }
}
