//! The pass over the logs: lines become buckets, claims and rows of the hit table.

mod claim;
mod classify;
mod crawl;
mod filter;
mod hidden;
mod names;
mod read;
mod referrer;
mod replay;
mod summary;
mod tally;
mod verdicts;

use std::sync::{Mutex, PoisonError};

use crate::agent::Catalogue;
use crate::error::Result;
use crate::input::{Inputs, Progress};
use crate::table::Table;
use crate::time::Zone;
use crate::verify::{Proxies, Verifier};

pub(crate) use crawl::Crawl;
pub(crate) use filter::Filter;
pub(crate) use referrer::Referrer;
pub(crate) use replay::{Judged, Seen};
pub(crate) use summary::FileSummary;

use classify::Classifier;
use names::Names;
use read::Reader;
use tally::{Tally, Totals};

/// What to read and how.
#[derive(Clone)]
pub(crate) struct Scan {
    pub inputs: Inputs,
    pub reading: crate::format::Settings,
    /// Logs to pass over, each with the name of the one that it repeats.
    pub copies: foldhash::HashMap<summary::FileId, String>,
    pub filter: Filter,
    pub zone: Zone,
    pub catalogue: &'static Catalogue,
    /// Bytes of the hit table to keep in memory, or `None` where the buckets are enough.
    pub table_memory: Option<usize>,
    pub progress: Option<Progress>,
}

impl Scan {
    pub fn run(&self, verifier: &mut Verifier) -> Result<Crawl> {
        let names = Names::new(self.catalogue);
        let table = Table::new(self.table_memory.unwrap_or(0));
        let proxies: Proxies = verifier.proxies().clone();
        let tally = |_| {
            let classifier = Classifier::new(&names, &proxies, &self.filter);
            Mutex::new(Tally::new(
                classifier,
                self.zone,
                self.table_memory.map(|_| &table),
            ))
        };
        let tallies: Vec<_> = (0..rayon::current_num_threads()).map(tally).collect();
        let (files, mut notes) = Reader::new(self, &tallies).read_all()?;

        // A copy shows only once it has been read, and is rare enough to start again for.
        let copies = summary::copies(&files);
        if !copies.is_empty() && self.copies.is_empty() && self.inputs.length().is_some() {
            drop(tallies);
            drop(table);
            return Self {
                copies,
                ..self.clone()
            }
            .run(verifier);
        }

        let mut totals = Totals::default();
        for tally in tallies {
            totals.merge(
                tally
                    .into_inner()
                    .unwrap_or_else(PoisonError::into_inner)
                    .finish()?,
            );
        }
        let (bots, hosts) = (names.bots(), names.hosts());
        self.filter.check_bot_names(&bots)?;
        notes.extend(names.notes());
        let judged = verdicts::judge(verifier, names.claims(), &bots, &totals);
        notes.extend(judged.notes);
        Ok(Crawl {
            zone: self.zone,
            files,
            span: totals.span,
            statuses: totals.statuses,
            buckets: totals.buckets,
            claims: judged.claims,
            standings: judged.standings,
            host_hits: judged.host_hits,
            notes,
            bots,
            hosts,
            names,
            table: table.seal(),
            proxies,
            scan: Self {
                progress: None,
                ..self.clone()
            },
        })
    }
}
