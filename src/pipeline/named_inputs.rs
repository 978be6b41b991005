//! The files behind each of a run's inputs, so that an output can be kept from changing them.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Options;
use crate::history::store::Store;
use crate::input::Inputs;
use crate::model::Result;
use crate::parse::{DetectionError, Formats, Precedents};
use crate::site::Sitemap;
use crate::site::saved_pages::page_files;
use crate::util::file_identity::FileIdentity;
use crate::verify;

/// An input as a flag or the configuration names it. It may stand for many files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NamedInput {
    /// A file, a folder, or `-`.
    Log(PathBuf),
    Store(PathBuf),
    Robots(String),
    /// With the sitemaps that it lists, if it is an index.
    Sitemap(String),
    /// Of a crawl or of Search Console: a file, a folder, or `-`.
    Export(PathBuf),
    /// For `check`: a file, a folder, or `-`.
    Page(PathBuf),
    Ranges(PathBuf),
    AsnDatabase(PathBuf),
    /// `None` is the platform's cache folder.
    Cache(Option<PathBuf>),
    Configuration(PathBuf),
    /// On standard input.
    UserAgents,
    /// On standard input.
    Addresses,
}

/// One of the files behind an input.
pub(crate) struct FoundInput {
    pub name: String,
    /// What it is to the run, such as "a log to read".
    pub role: &'static str,
}

impl NamedInput {
    pub fn all_in(options: &Options) -> impl Iterator<Item = Self> {
        let (site, verify) = (options.site.clone(), options.verify.clone());
        let stores = options.stores.iter().cloned().map(Self::Store);
        stores
            .chain(site.robots.map(Self::Robots))
            .chain(site.sitemaps.into_iter().map(Self::Sitemap))
            .chain(
                site.crawls
                    .into_iter()
                    .chain(site.search_console)
                    .map(Self::Export),
            )
            .chain(verify.ranges.map(Self::Ranges))
            .chain(options.asn.clone().map(Self::AsnDatabase))
            .chain([Self::Cache(verify.cache_dir)])
    }

    /// Looks for `file` among this input's files.
    pub fn find(&self, file: &FileIdentity, options: &Options) -> Result<Option<FoundInput>> {
        let among = |paths: Vec<PathBuf>| paths.into_iter().find(|path| file.is_at(path));
        let stdin = || {
            let is_stdin = FileIdentity::of_stdin().is_some_and(|stdin| stdin.is_same(file));
            is_stdin.then(|| "standard input".into())
        };
        let found = match self {
            Self::Log(path) | Self::Export(path) | Self::Page(path) if path == Path::new("-") => {
                stdin()
            }
            Self::Export(_) | Self::Page(_) if file.is_empty() => None,
            Self::Export(path) => among(
                WalkDir::new(path)
                    .into_iter()
                    .flatten()
                    .map(|it| it.into_path())
                    .collect(),
            ),
            Self::Page(path) => among(page_files(path).unwrap_or_default()),
            Self::Log(folder) if folder.is_dir() => log_in_folder(folder, file, options)?,
            Self::Log(path) | Self::Configuration(path) | Self::AsnDatabase(path) => {
                among(vec![path.clone()])
            }
            Self::Store(root) => file_of_store(root, file),
            Self::Robots(name) => among(vec![name.into()]),
            Self::Sitemap(name) if file.is_empty() => among(vec![name.into()]),
            Self::Sitemap(name) => among(Sitemap::local_files(name)),
            Self::Ranges(folder) => among(verify::given_list_files(folder)),
            Self::Cache(folder) => among(verify::cached_evidence_files(folder.clone())),
            Self::UserAgents | Self::Addresses => stdin(),
        };
        Ok(found.map(|path| FoundInput {
            name: path.display().to_string(),
            role: self.role(),
        }))
    }

    fn role(&self) -> &'static str {
        match self {
            Self::Log(_) => "a log to read",
            Self::Store(_) => "a part of the history",
            Self::Robots(_) => "a robots.txt to read",
            Self::Sitemap(_) => "a sitemap or URL list to read",
            Self::Export(_) => "an export to read",
            Self::Page(_) => "a page to check",
            Self::Ranges(_) => "the place of an IP list",
            Self::AsnDatabase(_) => "the ASN database",
            Self::Cache(_) => "a part of the cache",
            Self::Configuration(_) => "the configuration",
            Self::UserAgents => "the user agents to read",
            Self::Addresses => "the addresses to read",
        }
    }

    fn is_piped_log(&self) -> bool {
        match self {
            Self::Log(path) if path == Path::new("-") => FileIdentity::of_stdin().is_none(),
            Self::Log(path) => fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir()),
            _ => false,
        }
    }
}

/// Nothing shows which file a pipe is fed from, so any log may be that file.
pub(crate) fn piped_log_at<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a NamedInput>,
    options: &Options,
) -> Option<FoundInput> {
    let has_pipe = inputs.into_iter().any(NamedInput::is_piped_log);
    (has_pipe && is_read_as_log(path, options)).then(|| FoundInput {
        name: path.display().to_string(),
        role: "an access log, perhaps the one that is piped in",
    })
}

/// A folder may also hold earlier reports and exports, which are passed over and so are no input.
fn log_in_folder(folder: &Path, file: &FileIdentity, options: &Options) -> Result<Option<PathBuf>> {
    if file.is_empty() {
        return Ok(None);
    }
    let inputs = Inputs::discover(&[folder.into()])?;
    let mut paths = inputs.files.iter().filter_map(|input| input.path());
    let found = paths.find(|path| file.is_at(path) && is_read_as_log(path, options));
    Ok(found.map(PathBuf::from))
}

/// Whether a file in a folder of logs would be read as one. One that cannot be read may well be.
fn is_read_as_log(path: &Path, options: &Options) -> bool {
    holds_log(path, options).unwrap_or(true)
}

pub(super) fn holds_log(path: &Path, options: &Options) -> Result<bool> {
    let (formats, mut is_log) = (Formats::new(&options.format), false);
    let read = Inputs::discover(&[path.into()]).and_then(|inputs| {
        inputs.files.iter().try_for_each(|input| {
            input.unpack(None, &mut |stream| {
                let detected = formats.open(stream.text, &mut Precedents::default()).1;
                is_log |= matches!(detected, Ok(_) | Err(DetectionError::Ambiguous(_)));
                Ok(())
            })
        })
    });
    read.map(|()| is_log)
}

/// Other files may be kept in a store's folder, but none may be made among the store's own.
fn file_of_store(root: &Path, file: &FileIdentity) -> Option<PathBuf> {
    if let Some(own) = file.path_within(root).filter(|rest| Store::owns(rest)) {
        return Some(root.join(own));
    }
    // A link may give one of its files or folders another path.
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || entry.path().strip_prefix(root).is_ok_and(Store::owns)
    };
    let entries = WalkDir::new(root).follow_links(true).into_iter();
    let mut own = entries.filter_entry(is_own).flatten().skip(1);
    own.find_map(|entry| match file.path_within(entry.path()) {
        Some(rest) if entry.file_type().is_dir() => Some(entry.path().join(rest)),
        _ => file.is_at(entry.path()).then(|| entry.into_path()),
    })
}
