//! The pages that a site wants crawled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::index::SitemapIndex;
use super::listing::{LARGEST, SitemapFile, SitemapKind};
use super::source::{self, SourceFile};
use super::{HostAliases, split_address};
use crate::model::url::decode_punctuation;
use crate::model::{Error, Result};
use crate::util::words::{count, inert, number};

/// Keeps the memory of a large index near a gigabyte.
const MOST_PAGES: usize = 10_000_000;
const MOST_TEXT: usize = 1_000_000_000;
/// Past this many failed downloads the server is at fault, and each more may cost a time-out.
const MOST_FAILED_DOWNLOADS: usize = 10;
/// The parts of an index come from one template, so their warnings repeat.
const WARNINGS_SHOWN: usize = 10;

/// A page's host, as a position in the list of hosts, and its URL.
type SitemapPage = (Option<u32>, Box<str>);

type Spellings = foldhash::HashMap<Box<str>, Box<str>>;

/// The pages of all the given sitemaps together. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Sitemap {
    hosts: Arc<[String]>,
    /// Sorted by URL.
    pages: Arc<Vec<SitemapPage>>,
    /// Finds the position of the first page with a given URL.
    index: Arc<HashTable<u32>>,
    /// The listed spelling of each URL whose punctuation was decoded.
    spellings: Arc<Spellings>,
    is_partial: bool,
    warnings: Arc<[String]>,
}

#[derive(Default)]
struct SitemapBuilder {
    aliases: HostAliases,
    hosts: Vec<String>,
    positions: BTreeMap<String, u32>,
    pages: Vec<SitemapPage>,
    spellings: Spellings,
    /// The length of all addresses so far.
    text: usize,
    /// Whether any file is more than a feed.
    has_full_list: bool,
    /// Whether a part of an index, or the end of a file, could not be read.
    has_gap: bool,
    warnings: Vec<String>,
}

fn refuse(name: &str, cause: &str) -> Error {
    Error::usage(format!("cannot use the sitemap {name}: {cause}"))
}

/// Returns a file's addresses, and its location after any redirects.
fn read(name: &str, may_follow: &dyn Fn(&str) -> bool) -> Result<(SitemapFile, String)> {
    let SourceFile {
        bytes, location, ..
    } = source::read(name, LARGEST, may_follow)?;
    let listing = SitemapFile::parse(bytes).map_err(|cause| refuse(name, &cause))?;
    Ok((listing, location))
}

impl SitemapBuilder {
    fn add(&mut self, name: &str, addresses: &[String]) -> Result<()> {
        if self.pages.len() + addresses.len() > MOST_PAGES {
            let most = number(MOST_PAGES as u64);
            return Err(refuse(
                name,
                &format!("it passes the limit of {most} URLs in all"),
            ));
        }
        self.text += addresses.iter().map(String::len).sum::<usize>();
        if self.text > MOST_TEXT {
            return Err(refuse(name, "it passes the limit of 1 GB of URLs in all"));
        }
        for (host, url) in addresses.iter().filter_map(|it| split_address(it)) {
            let host = host.map(|host| {
                *self
                    .positions
                    .entry(self.aliases.resolve(host))
                    .or_insert_with_key(|host| {
                        self.hosts.push(host.clone());
                        self.hosts.len() as u32 - 1
                    })
            });
            let decoded = Box::<str>::from(decode_punctuation(&url));
            if *decoded != *url {
                self.spellings.insert(decoded.clone(), (*url).into());
            }
            self.pages.push((host, decoded));
        }
        Ok(())
    }

    /// Adds a file that the user named.
    fn add_named(&mut self, name: &str) -> Result<()> {
        let (file, location) = read(name, &|_| true)?;
        let (pages, warnings) = (self.pages.len(), self.warnings.len());
        self.add_file(name, &file)?;
        if file.kind == SitemapKind::Index {
            let location = &location;
            self.add_parts(&SitemapIndex { name, location }, &file.addresses)?;
        }
        if self.pages.len() > pages {
            return Ok(());
        }
        let fault = self.warnings.get(warnings).map(|it| format!(" ({it})"));
        Err(refuse(
            name,
            &format!("it lists no URL{}", fault.unwrap_or_default()),
        ))
    }

    /// Adds a file's pages and faults, but not the parts of an index.
    fn add_file(&mut self, name: &str, file: &SitemapFile) -> Result<()> {
        self.warnings.extend(file.faults.warnings(&inert(name)));
        self.has_gap |= file.is_cut_short;
        self.has_full_list |= file.kind == SitemapKind::Pages;
        match file.kind {
            SitemapKind::Index => Ok(()),
            SitemapKind::Pages | SitemapKind::Feed => self.add(name, &file.addresses),
        }
    }

    /// Adds the sitemaps that an index lists. One that cannot be read is left out with a warning,
    /// unless the others list no page.
    fn add_parts(&mut self, index: &SitemapIndex<'_>, listed: &[String]) -> Result<()> {
        let (pages, warnings) = (self.pages.len(), self.warnings.len());
        let (mut failures, mut failed_downloads) = (Vec::new(), 0);
        let parts = index.parts(listed);
        for part in &parts {
            let part = match part {
                Ok(part) => part,
                Err(cause) => {
                    failures.push(cause.clone());
                    continue;
                }
            };
            match read(part, &|url| index.owns(url)) {
                Ok((file, _)) if file.kind == SitemapKind::Index => failures.push(format!(
                    "it lists {part}, another index; an index nests only once, so name that one \
                     with --sitemap"
                )),
                Ok((file, _)) => self.add_file(part, &file)?,
                Err(error) => {
                    failures.push(error.to_string());
                    failed_downloads += usize::from(source::is_url(part));
                }
            }
            if failed_downloads > MOST_FAILED_DOWNLOADS {
                let (most, first) = (MOST_FAILED_DOWNLOADS, inert(&failures[0]));
                let cause = format!("more than {most} of its sitemaps cannot be read: {first}");
                return Err(refuse(index.name, &cause));
            }
        }
        let Some(first) = failures.first() else {
            return Ok(());
        };
        if self.pages.len() == pages {
            return Err(refuse(index.name, &inert(first)));
        }
        self.has_gap = true;
        let (name, failed, all) = (
            index.name,
            failures.len(),
            count(parts.len() as u64, "sitemap"),
        );
        let summary = format!("{name}: coverage lacks the pages of {failed} of its {all}");
        let causes = failures.iter().map(|it| format!("{name}: {}", inert(it)));
        self.warnings
            .splice(warnings..warnings, [summary].into_iter().chain(causes));
        Ok(())
    }

    fn finish(self) -> Sitemap {
        let mut pages = self.pages;
        pages.sort_unstable_by(|a, b| (&a.1, a.0).cmp(&(&b.1, b.0)));
        // A page without a host stands for the same page on every host.
        pages.dedup_by(|later, first| {
            later.1 == first.1 && (first.0.is_none() || later.0 == first.0)
        });
        Sitemap {
            hosts: self.hosts.into(),
            index: index(&pages).into(),
            pages: pages.into(),
            spellings: self.spellings.into(),
            is_partial: self.has_gap || !self.has_full_list,
            warnings: self.warnings.into(),
        }
    }
}

/// `pages` are sorted by URL.
fn index(pages: &[SitemapPage]) -> HashTable<u32> {
    let hash = |page: &u32| xxh3_64(pages[*page as usize].1.as_bytes());
    let (mut index, mut first) = (HashTable::new(), 0);
    for same in pages.chunk_by(|a, b| a.1 == b.1) {
        index.insert_unique(hash(&first), first, hash);
        first += same.len() as u32;
    }
    index
}

impl Sitemap {
    pub(super) fn load(names: &[String], aliases: &HostAliases) -> Result<Self> {
        let mut sitemap = SitemapBuilder {
            aliases: aliases.clone(),
            ..SitemapBuilder::default()
        };
        for name in names {
            let most = sitemap.warnings.len() + WARNINGS_SHOWN;
            sitemap.add_named(name)?;
            if sitemap.warnings.len() > most + 1 {
                let more = number(sitemap.warnings.drain(most..).len() as u64);
                sitemap
                    .warnings
                    .push(format!("{name}: {more} more warnings about its sitemaps"));
            }
        }
        Ok(sitemap.finish())
    }

    /// Returns the pages whose URL passes `is_kept`.
    pub fn narrowed(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let pages = self.pages.iter().filter(|(_, url)| is_kept(url));
        let pages = Vec::from_iter(pages.cloned());
        Self {
            index: index(&pages).into(),
            pages: pages.into(),
            ..self.clone()
        }
    }

    /// Returns the paths that loading `name` would read: itself, and its parts if it is a local index.
    pub fn local_files(name: &str) -> Vec<PathBuf> {
        let mut files = vec![name.into()];
        // A URL is not fetched for this, and a pipe could not be read again.
        if !source::is_url(name)
            && Path::new(name).is_file()
            && let Ok((file, location)) = &read(name, &|_| false)
            && file.kind == SitemapKind::Index
        {
            let parts = SitemapIndex { name, location }.parts(&file.addresses);
            files.extend(parts.into_iter().flatten().map(PathBuf::from));
        }
        files
    }

    /// Returns the position in [`Self::pages`] of a normalised host and URL.
    /// If either the request or the sitemap names no host, any host matches.
    pub fn find(&self, host: Option<&str>, url: &str) -> Option<usize> {
        let url = decode_punctuation(url);
        let same = |page: usize| {
            self.pages
                .get(page)
                .is_some_and(|(_, listed)| **listed == *url)
        };
        let first = self
            .index
            .find(xxh3_64(url.as_bytes()), |page| same(*page as usize))?;
        (*first as usize..)
            .take_while(|page| same(*page))
            .find(|page| host.zip(self.page(*page).0).is_none_or(|(a, b)| a == b))
    }

    pub fn page(&self, position: usize) -> (Option<&str>, &str) {
        let (host, url) = &self.pages[position];
        (host.map(|host| self.hosts[host as usize].as_str()), url)
    }

    /// Each page's host and URL, sorted by URL.
    pub fn pages(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        (0..self.pages.len()).map(|position| self.page(position))
    }

    /// Like [`Self::pages`], with the escapes that robots.txt tells apart: `%2C` is not `,`.
    pub fn pages_as_listed(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        (self.pages()).map(|(host, url)| (host, self.spellings.get(url).map_or(url, |it| it)))
    }

    /// Each page's position in [`Self::hosts`], in the same order.
    pub fn host_positions(&self) -> impl Iterator<Item = Option<u32>> {
        self.pages.iter().map(|(host, _)| *host)
    }

    /// The hosts that the sitemaps name, in order of appearance.
    pub fn hosts(&self) -> &[String] {
        &self.hosts
    }

    /// Whether the site is known to list more pages: only feeds were given, or a part is missing.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    pub(super) fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_urls_count_towards_a_limit_too() {
        let mut sitemap = SitemapBuilder {
            text: MOST_TEXT - 2,
            ..SitemapBuilder::default()
        };
        sitemap.add("first", &["/a".into()]).unwrap();
        let error = sitemap.add("second", &["/b".into()]).unwrap_err();
        assert!(error.to_string().contains("1 GB"));
    }
}
