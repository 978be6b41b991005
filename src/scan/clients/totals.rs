//! Adds up the counted requests of each class and each group.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::downloads::Downloads;
use super::groups::GroupIndex;
use super::people::People;
use super::profile::{Behaviour, Client};
use super::table::{RequestRow, SHARDS, SealedClients, url_name_key};
use super::{ClientList, Clients, Evidence, Members, RequestSigns, TextKey, for_each_shard};
use crate::bots::Browser;
use crate::model::time::{MINUTE, Span, Timestamp};
use crate::model::{ClientClass, ClientId, GroupKind, HostId, Micros, Result, Status};

const CLASSES: usize = ClientClass::ALL.len();

/// What some requests cost the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    pub requests: u64,
    pub bytes: u64,
    /// The requests whose response time is logged, and the sum of those times in microseconds.
    pub timed_requests: u64,
    pub micros: u64,
}

impl Load {
    #[inline]
    pub fn of(bytes: u64, duration: Option<Micros>) -> Self {
        Self {
            requests: 1,
            bytes,
            timed_requests: duration.is_some().into(),
            micros: duration.map_or(0, |it| it.0.into()),
        }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.timed_requests += other.timed_requests;
        self.micros = self.micros.saturating_add(other.micros);
    }
}

/// Counts requests by class, in all and by the minute.
#[derive(Clone, Default)]
pub(super) struct TrafficCounter {
    loads: [Load; CLASSES],
    by_minute: HashMap<u32, [u64; CLASSES]>,
}

impl TrafficCounter {
    #[inline]
    pub fn add(
        &mut self,
        class: ClientClass,
        time: Timestamp,
        bytes: u64,
        duration: Option<Micros>,
    ) {
        self.loads[class as usize].add(Load::of(bytes, duration));
        self.by_minute.entry(time.0 / MINUTE).or_default()[class as usize] += 1;
    }

    pub fn merge(&mut self, mut other: Self) {
        if self.by_minute.len() < other.by_minute.len() {
            std::mem::swap(self, &mut other);
        }
        (self.loads.iter_mut().zip(other.loads)).for_each(|(load, more)| load.add(more));
        for (minute, more) in other.by_minute {
            let counts = self.by_minute.entry(minute).or_default().iter_mut();
            counts.zip(more).for_each(|(count, more)| *count += more);
        }
    }
}

/// A group's requests that are alike in host, URL and answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GroupTally {
    pub host: HostId,
    /// A pattern such as `/product/*`, or a flood's very path. `None` for the rarest of very many.
    pub pattern: Option<String>,
    pub status: Status,
    pub is_post: bool,
    pub load: Load,
    pub span: Span,
}

/// Automated clients that belong together. Every figure is of counted requests.
#[derive(Clone, Debug)]
pub(crate) struct ClientGroup {
    /// Such as `scanner` or `swarm:chrome-65`. It holds no address.
    pub id: String,
    pub kind: GroupKind,
    pub span: Span,
    pub clients: u64,
    /// Distinct ones, without those of proxies. A store knows most of them for only a day.
    pub addresses: u64,
    /// Clients whose browser was more than two years old.
    pub old_clients: u64,
    /// Clients that said they came from a search engine.
    pub search_clients: u64,
    /// The most requests that one client sent in a day.
    pub busiest_client: u64,
    /// The minute with the most requests, and their number.
    pub peak: (Timestamp, u64),
    /// Requests by the minute since 1970, in no order.
    pub by_minute: Vec<(u32, u64)>,
    /// Clients by the browser that they pose as, without its platform. The commonest comes first.
    pub browsers: Vec<(Browser, u64)>,
    /// In no order. Several may have the same host, pattern and answer.
    pub tallies: Vec<GroupTally>,
}

/// Whether a URL with fewer requests has a name depends on how they fell to the threads, so a flood's
/// are listed under their pattern.
const MIN_REQUESTS_OF_NAMED_URL: u64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TallyKey {
    host: HostId,
    /// The keys of the names of the URL, which only a flood has, and of its pattern.
    url: Option<TextKey>,
    pattern: Option<TextKey>,
    status: Status,
    is_post: bool,
}

/// The counts of one thread.
#[derive(Clone, Default)]
struct GroupCounter {
    span: Span,
    clients: u64,
    addresses: u64,
    old_clients: u64,
    search_clients: u64,
    busiest_client: u64,
    by_minute: HashMap<u32, u64>,
    browsers: HashMap<Browser, u64>,
    tallies: HashMap<TallyKey, (Load, Span)>,
}

impl GroupCounter {
    fn add_request(&mut self, row: &RequestRow, url: Option<TextKey>, pattern: Option<TextKey>) {
        self.span.include(row.time);
        *self.by_minute.entry(row.time.0 / MINUTE).or_default() += 1;
        let is_post = row.traits.signs.contains(RequestSigns::POST);
        let tally = self.tallies.entry(TallyKey {
            host: row.host,
            url,
            pattern,
            status: row.status,
            is_post,
        });
        let (load, span) = tally.or_default();
        load.add(Load::of(row.bytes, row.duration()));
        span.include(row.time);
    }

    fn add_client(&mut self, client: &Client, requests: u64) {
        self.clients += 1;
        self.old_clients += u64::from(client.did(Behaviour::OLD_BROWSER));
        self.search_clients += u64::from(client.did(Behaviour::FROM_SEARCH));
        self.busiest_client = self.busiest_client.max(requests);
        if client.browser.is_known() {
            let browser = client.browser.without_platform();
            *self.browsers.entry(browser).or_default() += 1;
        }
    }

    fn merge(&mut self, other: Self) {
        self.span.merge(other.span);
        self.clients += other.clients;
        self.addresses += other.addresses;
        self.old_clients += other.old_clients;
        self.search_clients += other.search_clients;
        self.busiest_client = self.busiest_client.max(other.busiest_client);
        for (minute, requests) in other.by_minute {
            *self.by_minute.entry(minute).or_default() += requests;
        }
        for (browser, clients) in other.browsers {
            *self.browsers.entry(browser).or_default() += clients;
        }
        for (key, more) in other.tallies {
            let (load, span) = self.tallies.entry(key).or_default();
            load.add(more.0);
            span.merge(more.1);
        }
    }

    fn finish(self, (kind, id): &(GroupKind, String), table: &SealedClients) -> ClientGroup {
        let mut browsers = Vec::from_iter(self.browsers);
        browsers.sort_unstable_by_key(|&(browser, clients)| (Reverse(clients), browser));
        let by_minute = Vec::from_iter(self.by_minute);
        let minutes = by_minute.iter().copied();
        let peak = minutes.min_by_key(|&(minute, requests)| (Reverse(requests), minute));
        let mut url_requests = HashMap::<TextKey, u64>::new();
        for (key, (load, _)) in &self.tallies {
            if let Some(url) = key.url {
                *url_requests.entry(url).or_default() += load.requests;
            }
        }
        let name = |key: TallyKey| {
            let url = key
                .url
                .filter(|url| url_requests[url] >= MIN_REQUESTS_OF_NAMED_URL);
            table.names.get(url.or(key.pattern)?).map(String::from)
        };
        let tally = |(key, (load, span)): (TallyKey, _)| GroupTally {
            host: key.host,
            pattern: name(key),
            status: key.status,
            is_post: key.is_post,
            load,
            span,
        };
        ClientGroup {
            id: id.clone(),
            kind: *kind,
            span: self.span,
            clients: self.clients,
            addresses: self.addresses,
            old_clients: self.old_clients,
            search_clients: self.search_clients,
            busiest_client: self.busiest_client,
            peak: peak.map_or_else(Default::default, |it| (Timestamp(it.0 * MINUTE), it.1)),
            by_minute,
            browsers,
            tallies: self.tallies.into_iter().map(tally).collect(),
        }
    }
}

#[derive(Default)]
struct ThreadTotals {
    traffic: TrafficCounter,
    groups: Vec<GroupCounter>,
    people: People,
    downloads: Downloads,
    members: BTreeMap<usize, Vec<u64>>,
    page_clients: u64,
    untested_clients: u64,
}

pub(super) fn add_up(
    table: &SealedClients,
    clients: &ClientList,
    evidence: &Evidence,
    index: &GroupIndex,
) -> Result<Clients> {
    let new_totals = || ThreadTotals {
        groups: vec![GroupCounter::default(); index.groups.len()],
        ..ThreadTotals::default()
    };
    let shares = for_each_shard(new_totals, |totals, shard| {
        totals.add_shard(table, shard, &clients.shard(shard)?, evidence, index)
    })?;
    let (mut traffic, mut groups) = (table.others.clone(), new_totals().groups);
    let mut members = vec![Vec::new(); SHARDS];
    let mut calibration = evidence.baseline.calibration.clone();
    let mut people = People::default();
    let mut downloads = Downloads::default();
    for share in shares {
        downloads.merge(share.downloads);
        people.merge(share.people);
        traffic.merge(share.traffic);
        (groups.iter_mut().zip(share.groups)).for_each(|(group, more)| group.merge(more));
        (share.members.into_iter()).for_each(|(shard, entries)| members[shard] = entries);
        calibration.page_clients += share.page_clients;
        calibration.untested_clients += share.untested_clients;
    }
    let finish = |(group, name): (GroupCounter, _)| group.finish(name, table);
    Ok(Clients {
        loads: traffic.loads,
        by_minute: traffic.by_minute.into_iter().collect(),
        groups: groups.into_iter().zip(&index.groups).map(finish).collect(),
        calibration,
        people,
        downloads,
        members: Members(members),
    })
}

impl ThreadTotals {
    fn add_shard(
        &mut self,
        table: &SealedClients,
        shard: usize,
        clients: &[Client],
        evidence: &Evidence,
        index: &GroupIndex,
    ) -> Result<()> {
        // Each automated client with its group, and its counted requests so far.
        let mut automated = HashMap::<ClientId, _>::default();
        for client in clients {
            let group = index.group_of(client, evidence);
            automated.extend(group.map(|group| (client.id, (client, group, 0))));
            let asks = client.browser.is_known() && client.did(Behaviour::ASKED_FOR_PAGE);
            if asks && !client.did(Behaviour::RELAYED) {
                self.page_clients += 1;
                self.untested_clients += u64::from(evidence.baseline.share_for(client).is_none());
            }
        }
        let mut addresses = HashSet::new();
        let readers = People::readers(clients, &evidence.baseline);
        table.for_each_row(shard, |row| {
            let id = row.client_id();
            let member = automated.get_mut(&id);
            if member.is_none() {
                self.people.add(&row, id, &readers);
            }
            if !row.is_counted() {
                return;
            }
            self.downloads.add(&row, &table.names);
            let mut class = ClientClass::Person;
            if let Some((client, group, requests)) = member {
                class = ClientClass::Automated;
                let (number, traits) = (usize::from(group.0), &row.traits);
                let is_flood = index.groups[number].0 == GroupKind::Flood;
                let url = is_flood.then(|| url_name_key(traits.url));
                let [url, pattern] = [url, Some(traits.pattern)]
                    .map(|key| key.filter(|key| table.names.get(*key).is_some()));
                let counter = &mut self.groups[number];
                counter.add_request(&row, url, pattern);
                if *requests == 0 && !client.did(Behaviour::RELAYED) {
                    counter.addresses += u64::from(addresses.insert((*group, traits.address)));
                }
                *requests += 1;
            }
            self.traffic.add(class, row.time, row.bytes, row.duration());
        })?;
        let mut entries = Vec::with_capacity(automated.len());
        for (id, (client, group, requests)) in automated {
            entries.push(Members::entry(id, group));
            if requests > 0 {
                self.groups[usize::from(group.0)].add_client(client, requests);
            }
        }
        entries.sort_unstable();
        self.members.insert(shard, entries);
        Ok(())
    }
}
