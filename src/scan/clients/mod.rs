//! Tells people from automation among the clients that name no bot. `docs/clients.md` has the
//! method.
//!
//! During the scan, each such request becomes a small row ([`traits`], [`table`]). Afterwards:
//!
//! 1. Each client's rows are added up ([`profile`]) and tested by themselves ([`single`]), and the
//!    site's visitors give a [`baseline`].
//! 2. Clients that have something in common are counted and tested as [`cohorts`], without the
//!    visitors of popular links ([`crowds`]).
//! 3. The flagged clients are put into [`groups`], and each group's requests are added up
//!    ([`totals`]).
//!
//! Apart from sparing a returning visitor, no step needs to know a client on another day. So a
//! store can forget who its clients were, and still give the same groups.

mod address_day;
mod baseline;
mod certain;
mod cohort_counter;
mod cohorts;
mod crowds;
mod downloads;
mod groups;
mod names;
mod people;
mod profile;
mod single;
mod swarms;
mod table;
mod totals;
mod traits;

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::model::{ClientClass, ClientId, Error, GroupId, Result};
use crate::scan::FileSummary;
use crate::util::spill::{Bins, SealedBins};
use crate::util::words;
use baseline::{Baseline, VisitorCounts};
use cohort_counter::CohortCounter;
use cohorts::FailedCohorts;
use crowds::Crowds;
use downloads::Downloads;
use groups::{GroupIndex, GroupKey};
use people::People;
use profile::Client;
use table::{SHARDS, SealedClients};

pub(crate) use baseline::Calibration;
pub(crate) use certain::{CertainClient, DayClients};
pub(crate) use downloads::{LARGE_ANSWER, UncachedFile};
pub(crate) use table::{ClientSink, ClientTable};
pub(crate) use totals::{ClientGroup, GroupTally, Load};
pub(super) use traits::TraitFinder;
pub(crate) use traits::{RequestSigns, RequestTraits, TextKey};

/// The classes of a scan's clients.
#[derive(Default)]
pub(crate) struct Clients {
    /// The counted requests, by [`ClientClass`].
    loads: [Load; ClientClass::ALL.len()],
    /// The counted requests of each class, by the minute since 1970.
    pub by_minute: BTreeMap<u32, [u64; ClientClass::ALL.len()]>,
    /// By [`GroupId`]. A group may have no counted request.
    groups: Vec<ClientGroup>,
    pub calibration: Calibration,
    pub people: People,
    pub downloads: Downloads,
    members: Members,
}

impl Clients {
    pub fn load(&self, class: ClientClass) -> Load {
        self.loads[class as usize]
    }

    /// `None` for a person.
    #[inline]
    pub fn group_of(&self, client: ClientId) -> Option<GroupId> {
        self.members.get(client)
    }

    pub fn group(&self, id: GroupId) -> &ClientGroup {
        &self.groups[usize::from(id.0)]
    }

    /// The groups that have counted requests, in the order of their kinds.
    pub fn groups(&self) -> impl Iterator<Item = (GroupId, &ClientGroup)> {
        let groups = (0..).map(GroupId).zip(&self.groups);
        groups.filter(|(_, group)| !group.tallies.is_empty())
    }

    /// Returns the group with this id, or else all those of this kind. The error lists the ids.
    pub fn groups_named(&self, name: &str) -> Result<Vec<GroupId>> {
        let matching = |test: fn(&ClientGroup) -> &str| {
            let found = self.groups().filter(|(_, group)| test(group) == name);
            Some(Vec::from_iter(found.map(|(id, _)| id))).filter(|ids| !ids.is_empty())
        };
        let found = matching(|group| &group.id).or_else(|| matching(|group| group.kind.key()));
        found.ok_or_else(|| {
            let ids = Vec::from_iter(self.groups().map(|(_, group)| &group.id));
            let ids = match ids[..] {
                [] => "none".into(),
                _ => words::list(&ids, 20),
            };
            Error::usage(format!(
                "no group has the id '{name}'; these requests give {ids}"
            ))
        })
    }
}

/// The automated clients, in 8 bytes each. A shard's entries are sorted ids, of which the last
/// bits have been replaced by the group.
#[derive(Default)]
struct Members(Vec<Vec<u64>>);

impl Members {
    const GROUP_BITS: u64 = 0xff;

    fn entry(client: ClientId, group: GroupId) -> u64 {
        client.0 & !Self::GROUP_BITS | u64::from(group.0)
    }

    #[inline]
    fn get(&self, client: ClientId) -> Option<GroupId> {
        let entries = self.0.get(table::shard_of(client))?;
        let least = Self::entry(client, GroupId(0));
        let entry = entries.get(entries.partition_point(|entry| *entry < least))?;
        (entry & !Self::GROUP_BITS == least).then_some(GroupId((entry & Self::GROUP_BITS) as u16))
    }
}

/// Every client in brief, by shard.
struct ClientList(SealedBins);

impl ClientList {
    fn shard(&self, shard: usize) -> Result<Vec<Client>> {
        let mut clients = Vec::new();
        self.0.read_records(shard as u32, |it| clients.push(it))?;
        Ok(clients)
    }
}

/// Calls `visit` for each shard, with the state of the thread that it runs on. Returns the states.
fn for_each_shard<T: Send>(
    new_state: impl Fn() -> T + Sync,
    visit: impl Fn(&mut T, usize) -> Result<()> + Sync,
) -> Result<Vec<T>> {
    let threads = rayon::current_num_threads();
    let share = |thread| {
        let mut state = new_state();
        let mut shards = (thread..SHARDS).step_by(threads);
        shards.try_for_each(|shard| visit(&mut state, shard))?;
        Ok(state)
    };
    (0..threads).into_par_iter().map(share).collect()
}

/// All that is needed to decide on a client.
struct Evidence {
    baseline: Baseline,
    crowds: Crowds,
    cohorts: FailedCohorts,
}

impl Evidence {
    /// `None` for a person.
    fn group_key(&self, client: &Client) -> Option<GroupKey> {
        let single = single::kind(client, &self.baseline);
        let kind = single.or_else(|| self.cohorts.kind(client, &self.baseline, &self.crowds))?;
        Some(GroupKey::of(kind, client))
    }
}

impl ClientTable {
    /// Classes the clients that the sinks have flushed so far.
    pub fn classify(&self, files: &[FileSummary]) -> Result<Clients> {
        let table = self.snapshot(files);
        let (clients, baseline) = list_clients(&table)?;
        let crowds = Crowds::find(&clients, &baseline, table.memory)?;
        let counter = CohortCounter::new(table.memory);
        let cohorts = FailedCohorts::find(&clients, &baseline, &crowds, &counter)?;
        let evidence = Evidence {
            baseline,
            crowds,
            cohorts,
        };
        let index = GroupIndex::build(&clients, &evidence, &table.names)?;
        totals::add_up(&table, &clients, &evidence, &index)
    }
}

fn list_clients(table: &SealedClients) -> Result<(ClientList, Baseline)> {
    let bins = Bins::new(table.memory);
    let counts = for_each_shard(VisitorCounts::default, |counts, shard| {
        let clients = profile::clients_of(table, shard)?;
        clients.iter().for_each(|client| counts.add(client));
        let mut bytes = bytemuck::cast_slice(&clients).to_vec();
        Ok(bins.add(shard as u32, &mut bytes)?)
    })?;
    Ok((ClientList(bins.snapshot()), Baseline::new(counts)))
}
