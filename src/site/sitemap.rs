//! The pages that a site wants crawled.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::listing::Listing;
use super::{source, spelling};
use crate::error::{Error, Result};
use crate::url::{Url, decode, split_target};
use crate::words::{excerpt, number};

/// Keeps the memory of a large index near a gigabyte.
const MOST_PAGES: usize = 10_000_000;

/// A page's host, as a position in the list of hosts, and its URL.
type Entry = (Option<u32>, Box<str>);

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Sitemap {
    hosts: Arc<[String]>,
    /// Sorted by URL.
    pages: Arc<Vec<Entry>>,
    /// The first page of each URL.
    index: Arc<HashTable<u32>>,
    unusable: u64,
}

#[derive(Default)]
struct Builder {
    hosts: Vec<String>,
    positions: BTreeMap<String, u32>,
    pages: Vec<Entry>,
    unusable: u64,
}

fn refuse(name: &str, cause: &str) -> Error {
    Error::usage(format!("cannot use the sitemap {name}: {cause}"))
}

fn read(name: &str) -> Result<Listing> {
    Listing::parse(source::read(name, source::LARGEST)?.bytes).map_err(|cause| refuse(name, &cause))
}

/// Where to read a sitemap that an index lists. An index never leads to another folder or server.
fn locate(index: &str, listed: &str) -> Result<String> {
    let shown = excerpt(listed.as_bytes());
    if source::is_url(index) {
        let server = |url: &str| split_target(url.as_bytes()).0.to_ascii_lowercase();
        if source::is_url(listed) && server(listed) == server(index) {
            return Ok(spelling::printable(listed.as_bytes()));
        }
        let cause = format!("it lists {shown}, which is on another host; name each with --sitemap");
        return Err(refuse(index, &cause));
    }
    let path = decode(Url::new(listed).path);
    let file = path.rsplit(['/', '\\', ':']).next().unwrap_or_default();
    let unpacked = file.strip_suffix(".gz").unwrap_or(file);
    let siblings =
        [file, unpacked, &format!("{file}.gz")].map(|file| Path::new(index).with_file_name(file));
    match siblings.iter().find(|sibling| sibling.is_file()) {
        Some(sibling) => Ok(sibling.to_string_lossy().into_owned()),
        None => {
            let cause = format!(
                "it lists {shown}, which is not in the same folder; save it there, or give the index's URL"
            );
            Err(refuse(index, &cause))
        }
    }
}

impl Builder {
    fn add(&mut self, name: &str, addresses: &[String]) -> Result<()> {
        if self.pages.len() + addresses.len() > MOST_PAGES {
            let most = number(MOST_PAGES as u64);
            return Err(refuse(
                name,
                &format!("it passes the limit of {most} URLs in all"),
            ));
        }
        for address in addresses {
            let Some((host, url)) = spelling::split_address(address) else {
                self.unusable += 1;
                continue;
            };
            let host = host.map(|host| {
                *self.positions.entry(host).or_insert_with_key(|host| {
                    self.hosts.push(host.clone());
                    self.hosts.len() as u32 - 1
                })
            });
            self.pages.push((host, spelling::for_pages(&url).into()));
        }
        Ok(())
    }

    fn finish(self) -> Sitemap {
        let (mut pages, mut index) = (self.pages, HashTable::new());
        pages.sort_unstable_by(|a, b| (&a.1, a.0).cmp(&(&b.1, b.0)));
        // A page without a host stands for the same page on every host.
        pages.dedup_by(|later, first| {
            later.1 == first.1 && (first.0.is_none() || later.0 == first.0)
        });
        let hash = |page: &u32| xxh3_64(pages[*page as usize].1.as_bytes());
        let mut first = 0;
        for same in pages.chunk_by(|a, b| a.1 == b.1) {
            index.insert_unique(hash(&first), first, hash);
            first += same.len() as u32;
        }
        Sitemap {
            hosts: self.hosts.into(),
            pages: pages.into(),
            index: index.into(),
            unusable: self.unusable,
        }
    }
}

impl Sitemap {
    pub(super) fn load(names: &[String]) -> Result<Self> {
        let mut sitemap = Builder::default();
        for name in names {
            let before = sitemap.pages.len();
            match read(name)? {
                Listing::Pages(addresses) => sitemap.add(name, &addresses)?,
                Listing::Index(listed) => {
                    let parts = listed.iter().map(|listed| locate(name, listed));
                    let mut parts = parts.collect::<Result<Vec<_>>>()?;
                    parts.sort_unstable();
                    parts.dedup();
                    for part in parts {
                        let Listing::Pages(addresses) = read(&part)? else {
                            let cause =
                                format!("it lists {part}, another index; an index nests only once");
                            return Err(refuse(name, &cause));
                        };
                        sitemap.add(&part, &addresses)?;
                    }
                }
            }
            if sitemap.pages.len() == before {
                return Err(refuse(name, "it lists no URL"));
            }
        }
        Ok(sitemap.finish())
    }

    /// The page's position in [`Self::pages`]. Where either side names no host, any host will do.
    pub fn find(&self, host: Option<&str>, url: &str) -> Option<usize> {
        let url = spelling::for_pages(url);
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

    /// In order of appearance.
    pub fn hosts(&self) -> &[String] {
        &self.hosts
    }

    /// How many entries are neither a web address nor a path.
    pub fn unusable(&self) -> u64 {
        self.unusable
    }
}
