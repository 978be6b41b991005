//! The files that the followed paths lead to at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::input::listing::{FileKey, Listing};
use crate::input::marks::open_regular;
use crate::model::{Error, Result};
use crate::util::wildcards;

#[derive(Clone)]
pub(super) struct Sighting {
    pub path: PathBuf,
    pub key: FileKey,
    pub length: u64,
    pub modified: Option<SystemTime>,
    pub is_named: bool,
    /// Whether it is listed only as a rotated form of a named file.
    pub is_rotated_form: bool,
}

impl Sighting {
    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        Self {
            path,
            key: FileKey::of(metadata),
            length: metadata.len(),
            modified: metadata.modified().ok(),
            is_named: false,
            is_rotated_form: false,
        }
    }

    /// Fails if the name has passed to another file since the listing, whose lines would then be
    /// taken for this one's.
    pub fn open(&self) -> io::Result<File> {
        let file = open_regular(&self.path)?;
        if FileKey::of(&fs::metadata(&self.path)?) != self.key {
            return Err(io::Error::new(io::ErrorKind::NotFound, "it was renamed"));
        }
        Ok(file)
    }
}

/// Returns the paths that must exist at the start. A log that has just been rotated need not.
pub(super) fn expected(patterns: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for pattern in patterns {
        let found = wildcards::expand(pattern);
        paths.extend(found.map_err(|cause| Error::read(pattern.display(), cause))?);
    }
    paths.retain(|path| {
        let has_relatives =
            |(folder, name): (_, &OsStr)| !relatives(folder, &[name.as_encoded_bytes()]).is_empty();
        path.exists()
            || !path
                .parent()
                .zip(path.file_name())
                .is_some_and(has_relatives)
    });
    Ok(paths)
}

/// Lists each file once, a log before its rotated forms. A path that is missing for the moment is
/// no fault; other faults are added to `notes`.
pub(super) fn list(paths: &[PathBuf], notes: &mut BTreeSet<String>) -> Vec<Sighting> {
    let (mut found, mut names_by_folder) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    let mut report = |error: Error| {
        let is_missing = |(_, cause): (_, &io::Error)| cause.kind() == io::ErrorKind::NotFound;
        notes.extend((!error.failed_read().is_some_and(is_missing)).then(|| error.to_string()));
    };
    let paths = paths
        .iter()
        .flat_map(|path| wildcards::expand(path).unwrap_or_default());
    let paths = Vec::from_iter(paths);
    for path in &paths {
        if let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), path.is_dir())
        {
            names_by_folder
                .entry(folder)
                .or_default()
                .push(name.as_encoded_bytes());
        }
        let listing = Listing::of(std::slice::from_ref(path)).map_err(&mut report);
        for file in listing.unwrap_or_default().files {
            match (file.path, file.metadata) {
                (Some(path), Ok(Some(metadata))) => found.push(Sighting {
                    is_named: file.named,
                    ..Sighting::new(path, &metadata)
                }),
                (_, Err(cause)) => report(Error::read(file.name, cause)),
                _ => {}
            }
        }
    }
    for (folder, names) in names_by_folder {
        found.extend(relatives(folder, &names));
    }
    let mut keys = foldhash::HashSet::default();
    found.retain(|it| keys.insert(it.key));
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

/// A log may be written and rotated between two looks, and is then found only under its new name.
fn relatives(folder: &Path, names: &[&[u8]]) -> Vec<Sighting> {
    let entries = fs::read_dir(Path::new(".").join(folder))
        .into_iter()
        .flatten();
    let relative = |entry: io::Result<fs::DirEntry>| {
        let name = entry.ok()?.file_name();
        let is_rotated = |log: &&[u8]| {
            let suffix = name.as_encoded_bytes().strip_prefix(*log);
            matches!(suffix, Some([b'.' | b'-' | b'_', b'0'..=b'9', ..]))
        };
        let path = names.iter().any(is_rotated).then(|| folder.join(name))?;
        let metadata = fs::metadata(&path).ok().filter(Metadata::is_file)?;
        Some(Sighting {
            is_rotated_form: true,
            ..Sighting::new(path, &metadata)
        })
    };
    entries.filter_map(relative).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_was_rotated_since_the_listing_is_not_opened() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("access.log");
        fs::write(&path, "old").unwrap();
        let seen = list(std::slice::from_ref(&path), &mut BTreeSet::new()).remove(0);
        assert_eq!(io::read_to_string(seen.open().unwrap()).unwrap(), "old");

        fs::rename(&path, folder.path().join("access.log.1")).unwrap();
        fs::write(&path, "new").unwrap();
        assert_eq!(seen.open().unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}
