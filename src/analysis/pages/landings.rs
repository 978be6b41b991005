//! Visits by the page that they landed on.
//!
//! A query may choose the page, or only say who sent the visitor. So a visit counts for its URL with
//! the query if a bot has fetched that or an export lists it, and otherwise for its path.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::hosts::{HostMap, JoinedHost};
use super::logged::{Asker, LastAnswer, keep_earliest};
use crate::analysis::traps::hints::is_campaign;
use crate::model::time::Timestamp;
use crate::model::url::Url;
use crate::model::{Hit, Result};
use crate::scan::table::LandingQuery;
use crate::scan::{CrawlView, Referrer, RequestTraits, TextKey};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LandingKey {
    pub host: JoinedHost,
    path: u64,
    /// Of the path with its query, which is all that a store keeps of that.
    url: TextKey,
}

impl LandingKey {
    fn new(host: JoinedHost, url: Url<'_>) -> Self {
        let path = xxh3_64(url.path.as_bytes());
        Self {
            host,
            path,
            url: RequestTraits::url_key(url),
        }
    }
}

#[derive(Default)]
pub(super) struct VisitTotals {
    pub all: u32,
    pub from_assistants: u32,
    pub served: u32,
    pub first: Option<Timestamp>,
    pub last: LastAnswer,
}

/// Each with its path.
pub(super) struct Landings(HashMap<LandingKey, (String, VisitTotals)>);

impl Landings {
    pub fn of(crawl: &CrawlView, hosts: &HostMap) -> Result<Self> {
        let mut all = HashMap::<_, (String, VisitTotals)>::default();
        crawl.for_each_landing(|visit, url, query| {
            let chosen = url.query.split('&').filter(|pair| !is_tag(pair));
            let query_left = Vec::from_iter(chosen).join("&");
            let mut key = LandingKey::new(
                hosts.of_logged(visit.host),
                Url {
                    query: &query_left,
                    ..url
                },
            );
            if let LandingQuery::Hashed(whole) = query {
                key.url = whole;
            }
            let (_, totals) = all
                .entry(key)
                .or_insert_with(|| (url.path.into(), VisitTotals::default()));
            totals.all += 1;
            totals.from_assistants += u32::from(Referrer::get(visit.sender).is_assistant);
            totals.served += u32::from(visit.status.is_success());
            // A visit has no place among the lines of other files, so its status settles a tie.
            let visit = Hit {
                position: Default::default(),
                ..visit
            };
            totals.last = totals
                .last
                .max(LastAnswer::new(Asker::Visitor, &visit, crawl.span));
            if crawl.span.contains(visit.time) {
                keep_earliest(&mut totals.first, visit.time);
            }
        })?;
        Ok(Self(all))
    }

    /// Returns the key of the landings on a URL with a query, if there are any.
    pub fn on(&self, host: JoinedHost, url: Url<'_>) -> Option<LandingKey> {
        let key =
            (!url.query.is_empty() && !self.0.is_empty()).then(|| LandingKey::new(host, url))?;
        (self.0.contains_key(&key) && !url.query.split('&').any(is_tag)).then_some(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&LandingKey, &(String, VisitTotals))> {
        self.0.iter()
    }
}

fn is_tag(pair: &str) -> bool {
    pair.is_empty() || is_campaign(pair.split('=').next().unwrap_or(pair))
}
