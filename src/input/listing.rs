//! Lists the files behind the paths that a user gives, without opening any.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::{Error, Result};

pub(super) struct ListedFile {
    pub name: String,
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub named: bool,
    /// `None` for a pipe. An error only for what was found in a folder.
    pub metadata: io::Result<Option<Metadata>>,
}

/// Stays the same when a file is renamed. A later file may get that of one which was deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FileKey(u64, u64);

impl FileKey {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(metadata.dev(), metadata.ino())
    }

    #[cfg(windows)]
    pub fn of(metadata: &Metadata) -> Self {
        Self(
            0,
            std::os::windows::fs::MetadataExt::creation_time(metadata),
        )
    }
}

#[derive(Default)]
pub(super) struct Listing {
    /// Sorted by name.
    pub files: Vec<ListedFile>,
    pub notes: Vec<String>,
}

impl Listing {
    pub fn of(paths: &[PathBuf]) -> Result<Self> {
        let mut listing = Self::default();
        for path in paths {
            if path == Path::new("-") {
                listing.files.push(ListedFile {
                    name: "standard input".into(),
                    path: None,
                    named: true,
                    metadata: Ok(None),
                });
                continue;
            }
            let failed = |cause| Error::read(path.display(), cause);
            let metadata = fs::metadata(path).map_err(failed)?;
            if metadata.is_dir() {
                fs::read_dir(path).map_err(failed)?;
                listing.add_folder(path);
            } else {
                listing.add(path, true, Ok(metadata));
            }
        }
        let files = &mut listing.files;
        files.sort_by(|a, b| a.name.cmp(&b.name).then(b.named.cmp(&a.named)));
        Ok(listing)
    }

    fn add(&mut self, path: &Path, named: bool, metadata: io::Result<Metadata>) {
        self.files.push(ListedFile {
            name: path.display().to_string(),
            path: Some(path.into()),
            named,
            metadata: metadata.map(|it| it.is_file().then_some(it)),
        });
    }

    fn add_folder(&mut self, folder: &Path) {
        let is_hidden = |path: &Path| {
            let name = path.file_name().filter(|_| path != folder);
            name.is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        // Folders that link to one another would otherwise be searched once for each way there.
        let mut searched = HashSet::new();
        let is_wanted = |entry: &walkdir::DirEntry| {
            let mut is_new =
                || fs::canonicalize(entry.path()).map_or(true, |it| searched.insert(it));
            !is_hidden(entry.path()) && (!entry.file_type().is_dir() || is_new())
        };
        for entry in entries.into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    self.add(entry.path(), false, fs::metadata(entry.path()));
                }
                Ok(entry) if entry.file_type().is_dir() => {}
                // Opening a pipe, or a link to a container's stdout, would wait for ever.
                Ok(entry) => self.notes.push(format!(
                    "Skipped {}: not a regular file.",
                    entry.path().display()
                )),
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    match error.into_io_error() {
                        _ if is_hidden(&path) => {}
                        // A link such as `current` may well outlive its log.
                        Some(cause) if cause.kind() != io::ErrorKind::NotFound => {
                            self.add(&path, false, Err(cause));
                        }
                        _ => self.notes.push(format!(
                            "Skipped {}: a link that leads nowhere new.",
                            path.display()
                        )),
                    }
                }
            }
        }
    }

    /// Which file has which name. A rotation changes this, and a log's growth does not.
    pub fn names(&self) -> Vec<(String, Option<FileKey>)> {
        let pair = |file: &ListedFile| {
            let metadata = file.metadata.iter().flatten().next();
            (file.name.clone(), metadata.map(FileKey::of))
        };
        self.files.iter().map(pair).collect()
    }

    pub fn drop_repeated_paths(&mut self) {
        let real = |path: &PathBuf| fs::canonicalize(path).unwrap_or_else(|_| path.clone());
        let places = Vec::from_iter(self.files.iter().map(|file| file.path.as_ref().map(real)));
        let named = self.files.iter().zip(&places).filter(|(it, _)| it.named);
        let named: HashSet<_> = named.map(|(_, place)| place).collect();
        let (mut seen, mut places) = (HashSet::new(), places.iter());
        self.files.retain_mut(|file| {
            let place = places.next();
            file.named = place.is_some_and(|place| named.contains(place));
            let is_new = seen.insert(place);
            if !is_new {
                self.notes
                    .push(format!("{} was given twice and counted once.", file.name));
            }
            is_new
        });
    }
}
