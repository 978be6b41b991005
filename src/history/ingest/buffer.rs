//! The sink of an ingest: it packs every request into a bin for its time.
//!
//! Requests cannot go straight into the store, because their verdicts are known only after the
//! scan, and a log need not be in order.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Mutex;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::buffered::{BufferedRequests, PackedHeader, WORD};
use crate::history::store::ServerLabel;
use crate::model::time::Timestamp;
use crate::model::{Result, url};
use crate::scan::table::UnjudgedSender;
use crate::scan::{ClassifiedRequest, FileId, Referrer, RequestTraits, Sink};
use crate::util::find;
use crate::util::intern::{Interner, Memo};
use crate::util::spill::Bins;
use crate::util::threads::lock;

/// A thread passes on its bytes for one bin once there are this many.
const BLOCK: usize = 64 << 10;
/// A thread passes on its bytes for all bins once there are this many.
const MAX_UNFLUSHED: usize = 8 << 20;
/// The limits of the dictionary. A text past them is packed in full each time.
const MAX_WORDS: u32 = 50_000;
const MAX_WORD_LENGTH: usize = 400;
/// How much of a flood's path is kept.
const MAX_PATH: usize = 200;
/// How many of a file's first requests identify it.
const FIRST_REQUESTS: usize = 8;

/// One of a file's earliest requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EarlyRequest {
    pub time: Timestamp,
    /// Adding a label's salt to this gives the request's id under that label.
    pub line_hash: u64,
    pub id: u64,
}

pub(super) type FirstRequests = BTreeMap<FileId, BTreeSet<EarlyRequest>>;

fn keep_if_early(first: &mut BTreeSet<EarlyRequest>, request: EarlyRequest) {
    if first.len() < FIRST_REQUESTS || first.last().is_some_and(|last| request < *last) {
        first.insert(request);
        if first.len() > FIRST_REQUESTS {
            first.pop_last();
        }
    }
}

/// The requests of all threads.
pub(super) struct IngestBuffer {
    source: String,
    bins: Bins,
    /// The dictionary of texts that most requests repeat, such as user agents.
    words: Interner<String>,
    first_requests: Mutex<FirstRequests>,
}

impl IngestBuffer {
    pub fn new(source: &str, memory: usize) -> Self {
        Self {
            source: source.into(),
            bins: Bins::new(memory),
            words: Interner::new(MAX_WORDS),
            first_requests: Mutex::default(),
        }
    }

    pub fn sink(&self) -> IngestSink<'_> {
        IngestSink {
            shared: self,
            buffers: HashMap::default(),
            unflushed: 0,
            salts: Memo::default(),
            texts: TextPacker::default(),
            first_requests: FirstRequests::new(),
        }
    }

    /// Call this after the scan has finished, and so flushed its sinks.
    pub fn finish(self) -> BufferedRequests {
        BufferedRequests {
            first_requests: std::mem::take(&mut lock(&self.first_requests)),
            words: self.words.keys(),
            bins: self.bins.snapshot(),
        }
    }
}

/// One thread's share of an [`IngestBuffer`].
pub(super) struct IngestSink<'a> {
    shared: &'a IngestBuffer,
    buffers: HashMap<u32, Vec<u8>>,
    unflushed: usize,
    salts: Memo<u64>,
    texts: TextPacker,
    first_requests: FirstRequests,
}

impl Sink for IngestSink<'_> {
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        let (shared, request) = (self.shared, classified.request);
        let salt = self.salts.get_or(classified.site.as_bytes(), || {
            let (source, site) = (shared.source.clone(), classified.site.into());
            ServerLabel { source, site }.salt()
        });
        let line_hash = xxh3_64(classified.line);
        let id = line_hash.wrapping_add(salt);
        // Health checks look the same on every server, so they cannot identify a file.
        if !classified.is_monitor {
            let early = EarlyRequest {
                time: request.time,
                line_hash,
                id,
            };
            keep_if_early(
                self.first_requests.entry(classified.file).or_default(),
                early,
            );
        }

        let bin = BufferedRequests::bin_of(request.time);
        let out = self.buffers.entry(bin).or_default();
        let before = out.len();
        out.extend_from_slice(bytemuck::bytes_of(&PackedHeader::new(id, classified)));
        self.texts.pack(out, shared, classified);

        self.unflushed += out.len() - before;
        if out.len() >= BLOCK {
            self.unflushed -= out.len();
            out.shrink_to_fit();
            shared.bins.add(bin, out)?;
        }
        if self.unflushed > MAX_UNFLUSHED {
            self.empty_buffers()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        for (file, requests) in std::mem::take(&mut self.first_requests) {
            let mut first_requests = lock(&self.shared.first_requests);
            for request in requests {
                keep_if_early(first_requests.entry(file).or_default(), request);
            }
        }
        self.empty_buffers()
    }

    fn needs_visits(&self) -> bool {
        true
    }

    fn needs_traits(&self) -> bool {
        true
    }
}

impl IngestSink<'_> {
    fn empty_buffers(&mut self) -> Result<()> {
        self.unflushed = 0;
        Ok(self.shared.bins.add_all(self.buffers.drain())?)
    }
}

/// Packs what follows a request's header, and remembers the dictionary's numbers for one thread.
#[derive(Default)]
struct TextPacker {
    hosts: Memo<Option<u32>>,
    browsers: Memo<Option<u32>>,
    patterns: Memo<Option<u32>>,
    words: Memo<Option<u32>>,
}

impl TextPacker {
    /// Writes the texts in the order of `BOT_TEXTS` or `PEOPLE_TEXTS`, by which they are read back.
    #[inline]
    fn pack(
        &mut self,
        out: &mut Vec<u8>,
        shared: &IngestBuffer,
        classified: &ClassifiedRequest<'_>,
    ) {
        let request = classified.request;
        let host = || url::normalise_host(classified.host_name).into();
        put_word(out, &mut self.hosts, shared, classified.host_name, host);
        let mut word = |out: &mut _, text: &[u8]| {
            let text_to_store = || String::from_utf8_lossy(text);
            put_word(out, &mut self.words, shared, text, text_to_store);
        };
        if classified.claim().is_some() {
            word(out, &request.agent);
            word(out, &request.method);
            put(out, &url::normalise(classified.url));
            put_address(out, classified);
            for text in [&request.peer, &request.forwarded, &request.referrer] {
                put(out, String::from_utf8_lossy(text).as_bytes());
            }
        } else {
            let (traits, browser) = classified.traits.unwrap_or_default();
            let name = || browser.to_string().into();
            let number = browser.number().to_le_bytes();
            put_word(out, &mut self.browsers, shared, &number, name);
            let pattern = || RequestTraits::pattern_of(classified.url, traits.signs).into();
            let key = traits.pattern.0.to_le_bytes();
            put_word(out, &mut self.patterns, shared, &key, pattern);
            match classified.sender {
                Some(UnjudgedSender::Visitor(it, _)) => {
                    word(out, Referrer::get(it).name.as_bytes())
                }
                _ => put(out, b""),
            }
            put(out, classified.landing_path);
            // The rest is stored only if the client turns out to be automated.
            word(out, &request.agent);
            let path = &classified.url[..classified.url.len().min(MAX_PATH)];
            put(out, &path[..find::byte(b'?', path).unwrap_or(path.len())]);
            out.extend(match classified.client {
                Some(IpAddr::V4(four)) => four.to_ipv6_mapped().octets(),
                Some(IpAddr::V6(six)) => six.octets(),
                None => [0; 16],
            });
            out.extend_from_slice(bytemuck::bytes_of(&traits));
        }
    }
}

/// Writes the client's address as text. It is nearly always the peer, whose text can be copied.
#[inline]
fn put_address(out: &mut Vec<u8>, classified: &ClassifiedRequest<'_>) {
    let request = classified.request;
    match classified.client {
        Some(IpAddr::V4(_)) if request.forwarded.len() < 2 && is_plain(&request.peer) => {
            put(out, &request.peer);
        }
        Some(client) => put(out, client.to_string().as_bytes()),
        None => put(out, b""),
    }
}

/// Whether an IPv4 address is written without a port or padding.
fn is_plain(address: &[u8]) -> bool {
    !address.contains(&b':')
        && address
            .split(|byte| *byte == b'.')
            .all(|octet| octet.len() == 1 || !octet.starts_with(b"0"))
}

fn put(out: &mut Vec<u8>, text: &[u8]) {
    out.extend((text.len() as u32).to_le_bytes());
    out.extend_from_slice(text);
}

/// Writes the dictionary's number for the text, or the text itself if the dictionary has no room.
/// `raw` is the text as it was logged, by which `memo` remembers the number.
fn put_word<'t>(
    out: &mut Vec<u8>,
    memo: &mut Memo<Option<u32>>,
    shared: &IngestBuffer,
    raw: &[u8],
    text_to_store: impl Fn() -> Cow<'t, str>,
) {
    let number = memo.get_or(raw, || {
        let number = (raw.len() <= MAX_WORD_LENGTH).then(|| shared.words.id(&*text_to_store()));
        number.filter(|number| *number < MAX_WORDS)
    });
    match number {
        Some(number) => out.extend((WORD | number).to_le_bytes()),
        None => put(out, text_to_store().as_bytes()),
    }
}
