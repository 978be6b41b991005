//! What one rule would have done to the requests of a log.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::{Serialize, Serializer};

use crate::util::words::shorten;

const EXAMPLES: usize = 3;
const LONGEST_EXAMPLE: usize = 200;

#[derive(Default, Serialize)]
pub(super) struct RuleEffect {
    /// The requests removed or challenged, whoever made them.
    pub requests: u64,
    pub bytes: u64,
    /// The removed requests that claimed to be a bot, by its name.
    pub bots: BTreeMap<String, u64>,
    /// Requests that would remain, as their senders do not obey robots.txt.
    pub ignored: u64,
    /// Requests that would remain, as an `Allow` line wins.
    pub allowed: u64,
    /// Requests that the present robots.txt already forbids.
    pub already_disallowed: u64,
    /// Requests that a limit counts, and lets through.
    pub admitted: u64,
    /// Distinct pages of the sitemap that the rule closes.
    pub sitemap_pages: SideEffect,
    /// Distinct pages that the rule closes, and to which a search engine or an assistant sent
    /// people.
    pub landing_pages: SideEffect,
    /// Requests of search engines whose claim was not refuted.
    pub wanted_crawlers: SideEffect,
    /// Those of them that were verified.
    pub verified_crawlers: u64,
    /// Requests of what looks like the site's own services.
    pub own_services: SideEffect,
    /// The removed requests of automated clients, which name no bot.
    pub automated: u64,
    /// The same, by the id of their group.
    pub groups: BTreeMap<String, u64>,
    /// Requests that neither claimed to be a bot nor behaved like one.
    pub people: SideEffect,
    /// Whether the replay could not see people's requests.
    #[serde(skip)]
    pub lacks_people: bool,
    /// The requests among `people` of unproven people, which do not make the rule unsafe.
    pub strays: u64,
    /// The distinct addresses of the people.
    #[serde(serialize_with = "size_of_set")]
    pub people_addresses: foldhash::HashSet<Option<IpAddr>>,
    /// Requests for style sheets and scripts by bots that robots.txt would stop.
    pub styles_and_scripts: SideEffect,
}

fn size_of_set<S: Serializer, T>(set: &foldhash::HashSet<T>, to: S) -> Result<S::Ok, S::Error> {
    set.len().serialize(to)
}

/// Requests or pages of one kind that a rule matches unintentionally.
#[derive(Default, Serialize)]
pub(super) struct SideEffect {
    pub count: u64,
    /// The first few in sort order, so that the order of the log files does not matter.
    pub examples: BTreeSet<String>,
    #[serde(skip)]
    seen: foldhash::HashSet<u64>,
}

impl SideEffect {
    pub fn add(&mut self, example: &str) {
        self.count += 1;
        self.examples
            .insert(shorten(example, LONGEST_EXAMPLE).into_owned());
        if self.examples.len() > EXAMPLES {
            self.examples.pop_last();
        }
    }

    /// Like [`Self::add`], but counts each page only once.
    pub fn add_once(&mut self, page: &str) {
        if self
            .seen
            .insert(xxhash_rust::xxh3::xxh3_64(page.as_bytes()))
        {
            self.add(page);
        }
    }
}
