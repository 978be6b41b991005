//! Scans recent lines, and gives each request with its sender.

use std::net::IpAddr;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{LineBatch, RecentLines};
use crate::model::time::Timestamp;
use crate::model::url::{self, Url};
use crate::model::{ClientClass, GroupKind, LinePosition, Micros, Result, Status, Verdict};
use crate::scan::tally::TallySender;
use crate::scan::{
    ClassifiedRequest, ClientSink, ClientTable, Clients, ScanResult, ScanSettings, Scanner, Sink,
};
use crate::util::{find, words};
use crate::verify::Verifier;

const MAX_URL_WIDTH: usize = 200;
/// Far more than the lines that are scanned together need, so nothing goes to disk.
const CLIENT_MEMORY: usize = 256 << 20;

/// Who sent a request, in terms that hold from one scan to the next.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum LiveSender {
    /// Without a verdict until a full scan has seen the claim.
    Bot(Arc<str>, Option<Verdict>),
    Group(Arc<str>, GroupKind),
    Person,
}

impl LiveSender {
    pub fn class(&self) -> ClientClass {
        match self {
            Self::Bot(..) => ClientClass::Declared,
            Self::Group(..) => ClientClass::Automated,
            Self::Person => ClientClass::Person,
        }
    }
}

pub(crate) struct LiveRequest<'a> {
    pub time: Timestamp,
    pub address: Option<IpAddr>,
    pub sender: &'a LiveSender,
    /// With its host, and with `?*` in place of a query.
    pub url: &'a Arc<str>,
    pub is_asset: bool,
    pub status: Status,
    pub bytes: u64,
    pub duration: Option<Micros>,
}

struct LiveRow {
    position: LinePosition,
    time: Timestamp,
    address: Option<IpAddr>,
    sender: TallySender,
    url: u32,
    status: Status,
    bytes: u64,
    duration: Option<Micros>,
}

#[derive(Default)]
struct LiveSink {
    rows: Vec<LiveRow>,
    /// Each is a host, a line feed and a path, with the `?` of any query.
    urls: IndexSet<Box<[u8]>, RandomState>,
    url: Vec<u8>,
}

impl Sink for LiveSink {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        if !classified.counted {
            return Ok(());
        }
        let (request, url) = (classified.request, classified.url);
        let path = &url[..find::byte(b'?', url).map_or(url.len(), |mark| mark + 1)];
        self.url.clear();
        for part in [classified.host_name, b"\n", path] {
            self.url.extend_from_slice(part);
        }
        let known = self.urls.get_index_of(&self.url[..]);
        self.rows.push(LiveRow {
            position: classified.position,
            time: request.time,
            address: classified.client,
            sender: TallySender::of(classified),
            url: known.unwrap_or_else(|| self.urls.insert_full(self.url[..].into()).0) as u32,
            status: request.status,
            bytes: request.bytes,
            duration: request.duration,
        });
        Ok(())
    }

    fn needs_traits(&self) -> bool {
        true
    }
}

/// Returns a URL of [`LiveSink::urls`] as it is shown, and whether it is an asset's.
fn shown_url(raw: &[u8]) -> (Arc<str>, bool) {
    let (host, path) = raw.split_at(find::byte(b'\n', raw).unwrap_or(0));
    let bare = path[1..].strip_suffix(b"?");
    let path = url::normalise_to_string(bare.unwrap_or(&path[1..]));
    let shown = match &*path {
        "" => "-".into(),
        _ => [
            url::normalise_host(host).as_str(),
            &*path,
            bare.map_or("", |_| "?*"),
        ]
        .concat(),
    };
    (
        words::shorten(&shown, MAX_URL_WIDTH).into(),
        Url::new(&path).is_asset(),
    )
}

/// What the last full scan has shown of the senders.
#[derive(Default)]
pub(crate) struct KnownSenders {
    verdicts: HashMap<(Arc<str>, Option<IpAddr>), Verdict>,
    clients: Clients,
    /// By the groups' numbers.
    groups: HashMap<u16, LiveSender>,
}

impl KnownSenders {
    pub fn of(scanned: &mut ScanResult) -> Self {
        let verdict = |(key, judgement): &(
            crate::scan::claim::ClaimKey,
            Option<crate::verify::Judgement>,
        )| {
            let name = Arc::from(scanned.crawl.bot(key.bot).name.as_str());
            Some(((name, key.address), judgement.as_ref()?.verdict))
        };
        let verdicts = scanned.claims.judged.iter().filter_map(verdict).collect();
        let clients = std::mem::take(&mut scanned.crawl.clients);
        let groups = clients.groups();
        let groups =
            groups.map(|(id, it)| (id.0, LiveSender::Group(it.id.as_str().into(), it.kind)));
        Self {
            verdicts,
            groups: groups.collect(),
            clients,
        }
    }
}

/// The counted requests of some lines.
pub(crate) struct LiveRequests {
    rows: Vec<LiveRow>,
    urls: Vec<(Arc<str>, bool)>,
    /// By the claims' numbers.
    bots: Vec<LiveSender>,
}

impl LiveRequests {
    /// Also verifies the claims and classes the clients, as a report does.
    pub fn scan_fully(
        lines: &RecentLines,
        settings: &ScanSettings,
        verifier: &mut Verifier,
    ) -> Result<(Self, ScanResult)> {
        let clients = ClientTable::new(settings.filter.period, CLIENT_MEMORY);
        let sinks = || (LiveSink::default(), ClientSink::new(&clients));
        let mut scanner = Scanner::new(settings.clone(), verifier.proxies(), sinks);
        scanner.read(lines, None)?;
        let sink = std::mem::take(&mut scanner.worker(0).sink.1.0);
        let scanned = scanner.finish(verifier)?;
        let bots = scanned.claims.judged.iter().map(|(key, judgement)| {
            let name = scanned.crawl.bot(key.bot).name.as_str();
            LiveSender::Bot(name.into(), judgement.as_ref().map(|it| it.verdict))
        });
        Ok((Self::new(sink, bots.collect()), scanned))
    }

    /// Judges nobody, and so never waits. Also returns whether a claim is new that may be false.
    pub fn scan_quickly(
        lines: &RecentLines,
        settings: &ScanSettings,
        known: &KnownSenders,
        verifier: &mut Verifier,
    ) -> Result<(Self, bool)> {
        let mut scanner = Scanner::new(settings.clone(), verifier.proxies(), LiveSink::default);
        scanner.read(lines, None)?;
        let sink = std::mem::take(&mut scanner.worker(0).sink.1);
        let (all_bots, mut has_doubt) = (scanner.bots(), false);
        let bots = scanner.claims().into_iter().map(|key| {
            let bot = &all_bots[usize::from(key.bot.0)];
            let claim = (Arc::from(bot.name.as_str()), key.address);
            let verdict = known.verdicts.get(&claim).copied();
            let is_foreign = |address| !verifier.belongs_to(&bot.operator, address, key.day.date());
            has_doubt |=
                verdict.is_none() && bot.method.is_some() && key.address.is_some_and(is_foreign);
            LiveSender::Bot(claim.0, verdict)
        });
        Ok((Self::new(sink, bots.collect()), has_doubt))
    }

    fn new(sink: LiveSink, bots: Vec<LiveSender>) -> Self {
        Self {
            urls: sink.urls.iter().map(|raw| shown_url(raw)).collect(),
            rows: sink.rows,
            bots,
        }
    }

    /// Visits each request with the position of its batch among `lines`, which are those scanned.
    pub fn for_each(
        &self,
        lines: &RecentLines,
        known: &KnownSenders,
        mut visit: impl FnMut(usize, &LineBatch, LiveRequest<'_>),
    ) {
        let mut rows = self.rows.iter().peekable();
        for (index, batch) in lines.0.iter().enumerate() {
            let first = LinePosition::of_line(batch.chunk.first_line);
            let is_inside =
                |row: &&LiveRow| u64::from(row.position.0.wrapping_sub(first.0)) < batch.lines;
            while let Some(row) = rows.next_if(is_inside) {
                let sender = match row.sender {
                    TallySender::Bot(claim) => self.bots.get(claim.0 as usize),
                    TallySender::Client(id) => {
                        (known.clients.group_of(id)).and_then(|it| known.groups.get(&it.0))
                    }
                    TallySender::Unclassified => None,
                };
                let (url, is_asset) = &self.urls[row.url as usize];
                let request = LiveRequest {
                    time: row.time,
                    address: row.address,
                    sender: sender.unwrap_or(&LiveSender::Person),
                    url,
                    is_asset: *is_asset,
                    status: row.status,
                    bytes: row.bytes,
                    duration: row.duration,
                };
                visit(index, batch, request);
            }
        }
    }
}
