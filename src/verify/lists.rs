//! Every IP list of a run: built in, given with `--ranges`, cached, or being downloaded.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::net::IpAddr;
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};

use chrono::{DateTime, NaiveDate, Utc};
use foldhash::HashMap;
use ipnetwork::IpNetwork;

use super::list_formats::{self, MAX_LIST_BYTES};
use super::methods::{ListId, METHOD_CATALOGUE};
use super::refresh::{
    self, DOWNLOAD_TIMEOUT, ListDownload, ListSource, RefreshState, cached_snapshots,
};
use super::snapshots::{ListHistory, ListMiss, ListSnapshot, SnapshotOrigin, SnapshotRef};
use super::{Cdn, MethodId, VerifyError, VerifySettings};
use crate::net::CacheFolder;

pub(super) struct IpLists {
    cache: CacheFolder,
    given: HashMap<ListId, ListSnapshot>,
    /// What this run downloaded, since the cache may not be writable.
    refreshed: HashMap<ListId, Vec<ListSnapshot>>,
    /// Filled on first use, since most logs need few of the lists.
    loaded: HashMap<ListId, ListHistory>,
    downloads: Vec<ListDownload>,
    /// Lists whose copy is recent enough unless a request turns out to be newer.
    on_demand: HashMap<ListId, ListSource>,
    now: DateTime<Utc>,
    timeout: Duration,
    /// Why a list could not be refreshed.
    pub failures: BTreeMap<ListId, String>,
}

impl IpLists {
    /// Reads `--ranges` and starts the downloads that are due.
    pub fn open(
        settings: &VerifySettings,
        now: DateTime<Utc>,
        budget: Duration,
    ) -> Result<Self, VerifyError> {
        let sources = refresh::sources(settings)?;
        let given = settings.ranges.as_deref().map(read_folder).transpose()?;
        let mut lists = Self {
            cache: CacheFolder::new(settings.cache_dir.clone()),
            given: given.unwrap_or_default(),
            refreshed: HashMap::default(),
            loaded: HashMap::default(),
            downloads: Vec::new(),
            on_demand: HashMap::default(),
            now,
            timeout: budget.max(DOWNLOAD_TIMEOUT),
            failures: BTreeMap::new(),
        };
        for source in sources {
            if source.named {
                lists.given.remove(&source.list);
            }
            if budget.is_zero() || lists.given.contains_key(&source.list) {
                continue;
            }
            match source.refresh_state(&lists.cache, now) {
                RefreshState::Fresh => drop(lists.on_demand.insert(source.list, source)),
                RefreshState::Due => lists.start(source),
                RefreshState::FailedRecently(error) => {
                    lists.failures.insert(source.list, error);
                }
            }
        }
        Ok(lists)
    }

    fn start(&mut self, source: ListSource) {
        let download = source.start(&self.cache, self.now, self.timeout);
        self.downloads.push(download);
    }

    /// Downloads the list again, if it can be and its copy is too old to refute a request at `time`.
    pub fn refresh_for(&mut self, list: ListId, time: DateTime<Utc>) {
        let time = time.min(self.now);
        if self.on_demand.contains_key(&list)
            && self.history(list).is_outdated(time)
            && let Some(source) = self.on_demand.remove(&list)
        {
            self.start(source);
        }
    }

    /// Returns every network that the CDN is known to have had at any time.
    pub fn edges(&self, cdn: Cdn) -> Vec<IpNetwork> {
        let lists = ListId::all().filter(|list| list.get().cdn == Some(cdn));
        let edges_of = |list| {
            let downloaded = self.downloaded(list);
            let snapshots = snapshots(list, self.given.get(&list), &downloaded).into_iter();
            Vec::from_iter(snapshots.flat_map(|(_, snapshot)| snapshot.networks.0.clone()))
        };
        lists.flat_map(edges_of).collect()
    }

    /// The CDNs' lists of which there is no copy yet, or that the user named.
    pub fn missing_cdn_lists(&self) -> BTreeSet<ListId> {
        let sources = self.downloads.iter().map(|download| &download.source);
        let missing = sources.filter(|source| {
            source.list.get().cdn.is_some() && (source.named || !source.is_cached(&self.cache))
        });
        missing.map(|source| source.list).collect()
    }

    /// The lists that are being downloaded from a URL that the user named.
    pub fn named_downloads(&self) -> impl Iterator<Item = ListId> {
        let sources = self.downloads.iter().map(|download| &download.source);
        sources.filter(|it| it.named).map(|it| it.list)
    }

    /// Waits for the downloads of these lists, and returns whether any arrived. Those that are not
    /// done in time go on.
    pub fn wait_for(&mut self, wanted: &BTreeSet<ListId>, timeout: Duration) -> bool {
        let deadline = Instant::now() + timeout;
        let mut arrived = false;
        self.downloads.retain(|download| {
            let list = download.source.list;
            if !wanted.contains(&list) {
                return true;
            }
            match download.wait(deadline.saturating_duration_since(Instant::now())) {
                None => return true,
                Some(Ok(refreshed)) => {
                    self.refreshed.insert(list, refreshed.snapshots);
                    self.loaded.remove(&list);
                    arrived = true;
                }
                Some(Err(error)) => drop(self.failures.insert(list, error)),
            }
            false
        });
        arrived
    }

    /// Counts the downloads of these lists that have still not ended as failed.
    pub fn give_up(&mut self, wanted: &BTreeSet<ListId>) {
        let is_wanted = |download: &mut ListDownload| wanted.contains(&download.source.list);
        for download in self.downloads.extract_if(.., is_wanted) {
            self.failures
                .insert(download.source.list, download.give_up());
        }
    }

    /// Whether the method's operator used the address on `day`, for any of its own crawlers.
    pub fn is_operators(&mut self, method: MethodId, address: IpAddr, day: NaiveDate) -> bool {
        let networks = METHOD_CATALOGUE.own_networks.get(&method.get().operator);
        let mut own_lists = method.operator_lists().filter(|list| !list.get().rented);
        networks.is_some_and(|all| all.0.iter().any(|network| network.contains(address)))
            || own_lists.any(|list| self.history(list).confirm(address, day).is_some())
    }

    /// Returns a list of another of the operator's crawlers whose download failed and left no copy,
    /// if nothing else tells the operator's addresses.
    pub fn failed_sibling(&mut self, method: MethodId, time: DateTime<Utc>) -> Option<ListId> {
        if METHOD_CATALOGUE
            .own_networks
            .contains_key(&method.get().operator)
        {
            return None;
        }
        method.operator_lists().find(|list| {
            self.failures.contains_key(list)
                && !list.get().rented
                && !method.lists().contains(list)
                && matches!(self.history(*list).miss(time), ListMiss::NoSnapshot(_))
        })
    }

    /// Whether the address may be one of the method's own, with its end set to zero.
    pub fn may_be_masked(&mut self, method: MethodId, address: IpAddr) -> bool {
        let mut lists = method.lists().iter();
        lists.any(|&list| self.history(list).ever(|it| it.masks_to(address)))
    }

    /// Returns a snapshot of one of the method's lists that confirms the address on `day`.
    pub fn confirm(
        &mut self,
        method: MethodId,
        address: IpAddr,
        day: NaiveDate,
    ) -> Option<SnapshotRef> {
        let mut lists = method.lists().iter();
        lists.find_map(|&list| self.history(list).confirm(address, day))
    }

    /// Returns the weakest miss among the method's lists, because the address may be in the list
    /// that we know least about. Returns `None` if the method has no list that can refute.
    pub fn miss(&mut self, method: MethodId, time: DateTime<Utc>) -> Option<ListMiss> {
        let misses = method
            .refuting_lists()
            .map(|it| self.history(it).miss(time));
        misses.min_by_key(ListMiss::strength)
    }

    fn downloaded(&self, list: ListId) -> Vec<ListSnapshot> {
        let refreshed = self.refreshed.get(&list).cloned();
        refreshed.unwrap_or_else(|| cached_snapshots(&self.cache, list))
    }

    fn history(&mut self, list: ListId) -> &ListHistory {
        if !self.loaded.contains_key(&list) {
            let downloaded = self.downloaded(list);
            let snapshots = snapshots(list, self.given.get(&list), &downloaded);
            self.loaded.insert(list, ListHistory::new(list, &snapshots));
        }
        &self.loaded[&list]
    }
}

fn snapshots<'a>(
    list: ListId,
    given: Option<&'a ListSnapshot>,
    downloaded: &'a [ListSnapshot],
) -> Vec<(SnapshotOrigin, &'a ListSnapshot)> {
    let built_in = list
        .get()
        .known
        .iter()
        .map(|it| (SnapshotOrigin::BuiltIn, it));
    built_in
        .chain(downloaded.iter().map(|it| (SnapshotOrigin::Downloaded, it)))
        .chain(given.map(|it| (SnapshotOrigin::Given, it)))
        .collect()
}

/// Reads the lists of a `--ranges` folder, from their subfolders or from its top level.
fn read_folder(folder: &Path) -> Result<HashMap<ListId, ListSnapshot>, VerifyError> {
    fs::read_dir(folder).map_err(|cause| VerifyError::RangesFolder {
        path: folder.to_owned(),
        cause,
    })?;
    let mut given = HashMap::default();
    for list in ListId::all() {
        let mut paths = super::files::places_of(list, folder);
        let Some(path) = paths.find(|path| path.symlink_metadata().is_ok()) else {
            continue;
        };
        let (bytes, modified) = match read_file(&path) {
            Ok(file) => file,
            Err(cause) => return Err(VerifyError::UnreadableList { path, cause }),
        };
        let parsed = list_formats::parse(&bytes, list.get().shape)
            .map_err(|cause| VerifyError::BadList { path, cause })?;
        given.insert(list, ListSnapshot::new(parsed, modified));
    }
    Ok(given)
}

fn read_file(path: &Path) -> io::Result<(Vec<u8>, DateTime<Utc>)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let age = metadata.modified()?.duration_since(UNIX_EPOCH);
    let seconds = age.ok().and_then(|age| i64::try_from(age.as_secs()).ok());
    let modified = seconds.and_then(DateTime::from_timestamp_secs);
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_LIST_BYTES + 1)
        .read_to_end(&mut bytes)?;
    Ok((bytes, modified.unwrap_or_default()))
}
