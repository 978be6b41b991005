//! The history on disk: tables of Parquet parts, partitioned by day in UTC.
//!
//! A file appears or changes only by being renamed into place, so a crash leaves every file whole.
//! `docs/store.md` describes the format, which every later release must be able to open.

mod keys;
mod manifest;
mod names;
mod part;
mod rows;
mod traits;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use strum::IntoStaticStr;

use crate::model::time::{Day, Timestamp};
use crate::model::{Error, ErrorDetail, Result};
use crate::util::atomic_file::AtomicFile;

pub(crate) use keys::{DayKeys, IdentityHasher};
pub(crate) use manifest::{Manifest, ServerLabel};
pub(crate) use names::{ClientKey, NamedClient, NamedClients};
pub(crate) use part::PartFile;
pub(crate) use rows::{PartBuilder, PartRows, StoreTable, StoredHit, StoredTexts, TextColumn};

const LOCK: &str = "lock";
const STAGING: &str = ".staging";

/// Makes a file in a folder, and so decides who may read it.
type NewFile = fn(&Path) -> io::Result<AtomicFile>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StoreAccess {
    /// Shares the lock with other readers.
    Read,
    /// Takes the lock alone.
    Change,
    /// Takes the lock alone, and starts a store if there is none.
    Create,
}

/// A file that holds no requests, and so starts afresh if it is missing or damaged.
#[derive(Clone, Copy, IntoStaticStr, strum::EnumIter)]
pub(crate) enum StoreCache {
    #[strum(serialize = "seen.json")]
    KnownFiles,
    #[strum(serialize = "unchecked.json")]
    Unchecked,
    #[strum(serialize = "starts.json")]
    KnownStarts,
    #[strum(serialize = "unfinished.json")]
    Unfinished,
}

impl StoreCache {
    fn file(self) -> &'static str {
        self.into()
    }
}

/// An open store, which stays locked until it is dropped.
pub(crate) struct Store {
    root: PathBuf,
    pub manifest: Manifest,
    _lock: Option<File>,
}

impl Store {
    /// Calls `waiting` if another process has to finish first.
    pub fn open(root: &Path, access: StoreAccess, waiting: impl FnOnce()) -> Result<Self> {
        if access == StoreAccess::Create {
            fs::create_dir_all(root).map_err(|cause| Error::write(root.display(), cause))?;
        } else if !root.join(LOCK).exists() && Manifest::load(root)?.is_none() {
            return Err(not_a_store(root));
        }
        let lock = take_lock(&root.join(LOCK), access, waiting)?;
        let found = Manifest::load(root)?;
        let is_new = found.is_none();
        let store = Self {
            root: root.into(),
            manifest: found.unwrap_or_default(),
            _lock: lock,
        };
        if access != StoreAccess::Read {
            store.clear_staging()?;
            if is_new {
                store.save_manifest()?;
            }
        }
        Ok(store)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a path within a store's folder is part of the store.
    pub fn owns(path: &Path) -> bool {
        let folders = StoreTable::ALL.map(StoreTable::folder);
        let files = [LOCK, STAGING, manifest::FILE, keys::FILE, names::FOLDER];
        let caches = <StoreCache as strum::IntoEnumIterator>::iter().map(StoreCache::file);
        (folders.into_iter().chain(files).chain(caches)).any(|own| path.starts_with(own))
    }

    /// Returns the time of the newest request, leaving out days that start after `limit`.
    pub fn newest(&self, limit: Timestamp) -> Result<Option<Timestamp>> {
        let mut newest = None;
        let mut days = self.days()?;
        days.retain(|day| *day <= Day::utc(limit));
        while let (None, Some(day)) = (newest, days.pop()) {
            for table in StoreTable::ALL {
                for part in self.parts(table, day)? {
                    newest = newest.max(part.newest()?);
                }
            }
        }
        Ok(newest)
    }

    fn folder(&self, table: &str, day: Day) -> PathBuf {
        let partition = format!("date={}", day.date());
        self.root.join(table).join(partition)
    }

    /// The days that either table has, in order.
    pub fn days(&self) -> Result<Vec<Day>> {
        let mut days = Vec::new();
        for table in StoreTable::ALL {
            let names = names_in(&self.root.join(table.folder()))?;
            let day = |name: &String| Some(Day::of(name.strip_prefix("date=")?.parse().ok()?));
            days.extend(names.iter().filter_map(day));
        }
        days.sort_unstable();
        days.dedup();
        Ok(days)
    }

    /// Returns a day's parts in the order in which they were started.
    pub fn parts(&self, table: StoreTable, day: Day) -> Result<Vec<PartFile>> {
        let folder = self.folder(table.folder(), day);
        let number = |name: &String| PartFile::number_in(name);
        let mut numbers: Vec<_> = names_in(&folder)?.iter().filter_map(number).collect();
        numbers.sort_unstable();
        let part = |number| PartFile::new(table, &folder, number);
        Ok(numbers.into_iter().map(part).collect())
    }

    pub fn first_part(&self, table: StoreTable, day: Day) -> PartFile {
        PartFile::new(table, &self.folder(table.folder(), day), 0)
    }

    pub fn write_part(&self, part: &PartFile, rows: PartRows) -> Result<()> {
        let bytes = part::encode(&part.path, rows.into_frame())?;
        self.replace(&part.path, &bytes, AtomicFile::new)
    }

    /// Removes a day from every table.
    pub fn remove_day(&self, day: Day) -> Result<()> {
        // The names go first, since only its requests show that a day is there.
        let tables = StoreTable::ALL.map(StoreTable::folder);
        for table in [names::FOLDER].into_iter().chain(tables) {
            let folder = self.folder(table, day);
            if folder.exists() {
                // Moved first, so that a crash cannot leave half a day.
                fs::rename(&folder, self.root.join(STAGING).join(table))
                    .map_err(|cause| Error::write(folder.display(), cause))?;
            }
        }
        self.clear_staging()
    }

    pub fn save_manifest(&self) -> Result<()> {
        self.save(manifest::FILE, &self.manifest, AtomicFile::new)
    }

    pub fn load_cache<T: DeserializeOwned + Default>(&self, cache: StoreCache) -> T {
        let bytes = fs::read(self.root.join(cache.file())).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn save_cache(&self, cache: StoreCache, value: &impl Serialize) -> Result<()> {
        self.save(cache.file(), value, AtomicFile::new)
    }

    fn save(&self, name: &str, value: &impl Serialize, new_file: NewFile) -> Result<()> {
        let path = self.root.join(name);
        let json = serde_json::to_vec(value);
        let json = json.map_err(|cause| Error::write(path.display(), cause.into()))?;
        if fs::read(&path).is_ok_and(|old| old == json) {
            return Ok(());
        }
        self.replace(&path, &json, new_file)
    }

    /// Writes a file atomically, and syncs the folders that this changes.
    fn replace(&self, path: &Path, bytes: &[u8], new_file: NewFile) -> Result<()> {
        let write = || {
            let mut staged = new_file(&self.root.join(STAGING))?;
            staged.file().write_all(bytes)?;
            let folder = path.parent().unwrap_or(&self.root);
            // A new day changes its own folder, its table's and the store's.
            let changed = if folder.exists() { 1 } else { 3 };
            fs::create_dir_all(folder)?;
            staged.commit(path)?;
            folder.ancestors().take(changed).for_each(sync_folder);
            Ok(())
        };
        write().map_err(|cause| Error::write(path.display(), cause))
    }

    fn clear_staging(&self) -> Result<()> {
        let staging = self.root.join(STAGING);
        match fs::remove_dir_all(&staging) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
            _ => fs::create_dir(&staging),
        }
        .map_err(|cause| Error::write(staging.display(), cause))
    }
}

/// Not every system can sync a folder. There, a power cut may undo a rename, which is harmless.
fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

fn take_lock(path: &Path, access: StoreAccess, waiting: impl FnOnce()) -> Result<Option<File>> {
    let lock = || -> io::Result<Option<File>> {
        let shared = access == StoreAccess::Read;
        let opened = File::options()
            .read(true)
            .write(!shared)
            .create(!shared)
            .open(path);
        let file = match opened {
            // A store that was copied without its lock file has no writer to wait for.
            Err(cause) if shared && cause.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let tried = if shared {
            file.try_lock_shared()
        } else {
            file.try_lock()
        };
        match tried {
            Ok(()) => {}
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) => {
                waiting();
                if shared {
                    file.lock_shared()
                } else {
                    file.lock()
                }?;
            }
        }
        Ok(Some(file))
    };
    lock().map_err(|cause| {
        let name = path.display().to_string();
        ErrorDetail::Lock { name, cause }.into()
    })
}

fn not_a_store(root: &Path) -> Error {
    let root = root.display();
    Error::usage(format!(
        "there is no history in {root}; start one with: botlog ingest LOG --store {root}"
    ))
}

fn damaged(path: &Path, why: impl ToString) -> Error {
    let (name, why) = (path.display().to_string(), why.to_string());
    ErrorDetail::Damaged { name, why }.into()
}

/// Lists a folder. One that does not exist counts as empty.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    match fs::read_dir(folder).and_then(|entries| entries.map(name).collect()) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        names => names.map_err(|cause| Error::read(folder.display(), cause)),
    }
}
