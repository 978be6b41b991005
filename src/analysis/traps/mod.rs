//! Spider traps: URL spaces in which crawlers waste their requests.
//!
//! [`Suspects::survey`] looks for structure in a sample of each host's URLs and turns what it finds
//! into rules. [`Costs`] then applies the rules to every URL, so that reported numbers are exact.

mod costs;
mod disallow;
mod facets;
mod finding;
mod hints;
mod keys;
mod kind;
mod repeating;
mod sample;
mod session;
mod sizes;

use std::sync::Arc;

use rayon::prelude::*;

use super::selector::Selector;
use crate::error::Result;
use crate::http::Status;
use crate::report;
use crate::scan::Crawl;
use crate::table::HostId;
use crate::url::Url;
use kind::{Kind, Suspect};
use sample::{Sample, Site};

pub(super) use costs::Costs;

/// In order of priority. A URL belongs to the first suspect that matches it, and later detectors
/// do not see it, so that one cause gives one finding.
const KINDS: &[&Kind] = &[
    // A path that repeats is a trap whatever its query holds.
    &repeating::KIND,
    // A session id makes every URL unique, which would hide any other structure.
    &session::KIND,
    &facets::KIND,
];

pub(super) struct Found {
    pub trap: report::Trap,
    pub finding: report::Finding,
    pub selector: Selector,
}

pub(super) struct Suspects {
    hosts: foldhash::HashMap<HostId, Arc<Lineup>>,
}

impl Suspects {
    pub fn survey(crawl: &Crawl) -> Result<Suspects> {
        let sample = Sample::draw(crawl)?;
        let lineup = |host| (host, Arc::new(Lineup::of(sample.site(host))));
        let hosts: Vec<_> = crawled_hosts(crawl).into_par_iter().map(lineup).collect();
        Ok(Self {
            hosts: hosts.into_iter().collect(),
        })
    }
}

/// The hosts on which crawlers were busy enough to be caught in anything.
fn crawled_hosts(crawl: &Crawl) -> Vec<HostId> {
    let mut hits = foldhash::HashMap::<HostId, u64>::default();
    for (&(bot, host), count) in &crawl.host_hits {
        if crawl.is_crawler(bot) {
            *hits.entry(host).or_default() += count;
        }
    }
    hits.into_iter()
        .filter(|&(_, hits)| hits >= finding::FEW_URLS)
        .map(|(host, _)| host)
        .collect()
}

/// One host's suspects, in order of priority.
struct Lineup(Vec<(&'static Kind, Suspect)>);

impl Lineup {
    fn of(mut site: Site<'_>) -> Self {
        let mut suspects = Vec::new();
        for &kind in KINDS {
            for suspect in (kind.detect)(&site) {
                site.remove(|url| suspect.matches(url));
                suspects.push((kind, suspect));
            }
        }
        Self(suspects)
    }

    fn first_match(&self, url: Url<'_>) -> Option<usize> {
        self.0.iter().position(|(_, suspect)| suspect.matches(url))
    }
}

/// Whether a hit on a suspect URL is part of the cost. Where the answer is 404, the fix is in place.
fn counts(status: Status) -> bool {
    !status.is_missing()
}
