//! Stores as a source of requests for a scan.

use std::net::IpAddr;
use std::sync::Arc;

use foldhash::HashMap;

use super::store::{
    ClientKey, Manifest, NamedClient, NamedClients, PartBuilder, PartFile, Store, StoreTable,
    StoredHit, TextColumn,
};
use crate::bots::{BotCatalogue, Browser};
use crate::input::Progress;
use crate::model::time::{Day, Timestamp};
use crate::model::{LinePosition, Purpose, Request, Result, Verdict, parse_address};
use crate::scan::{
    ClaimedBot, Claims, Classifier, ClientKind, FileId, FileSummary, LineCounts, Referrer,
    RequestSource, RequestTraits, Scanner, Sink, SourceNotes, StoredClient, VerdictSource,
};
use crate::util::intern::{Interner, Memo};
use crate::util::threads::map_bounded;
use crate::util::words::count;
use crate::verify::StoredJudgement;

/// What the report gives as a store's log format.
const FORMAT: &str = "history";

/// Open stores. They stay locked until the last clone is dropped.
///
/// In a request's [`FileId`], `input` is its store and `member` the number of its `--source` label.
#[derive(Clone)]
pub(crate) struct StoreSource {
    stores: Arc<[Store]>,
    source_labels: Arc<Interner<String>>,
}

impl StoreSource {
    pub fn new(stores: Vec<Store>) -> Self {
        Self {
            stores: stores.into(),
            source_labels: Arc::new(Interner::new(u32::MAX)),
        }
    }

    /// The `--source` labels of the requests read so far, by [`FileId::member`].
    pub fn source_labels(&self) -> Vec<String> {
        self.source_labels.keys()
    }

    /// The latest of the stores' [`Store::newest`].
    pub fn newest(&self, limit: Timestamp) -> Result<Option<Timestamp>> {
        let mut stores = self.stores.iter();
        stores.try_fold(None, |newest, store| Ok(store.newest(limit)?.max(newest)))
    }

    /// Returns the time up to which a store may have counted this bot's requests as people's.
    pub fn recognised_after(&self, bot: &str, catalogue: &BotCatalogue) -> Timestamp {
        let key = catalogue.find(bot).map_or(Manifest::UNLISTED, |_| bot);
        let times = self.stores.iter().map(|store| {
            let known = store.manifest.recognised_after.get(key);
            known.copied().unwrap_or(Timestamp::MAX)
        });
        times.max().unwrap_or_default()
    }

    fn name(&self, input: u32) -> String {
        self.stores[input as usize].root().display().to_string()
    }

    fn file_id(&self, input: u32, label: &str) -> FileId {
        // With several stores, a store's name stands in for a missing label.
        let member = if label.is_empty() && self.stores.len() > 1 {
            self.source_labels.id(&self.name(input))
        } else {
            self.source_labels.id(label)
        };
        FileId { input, member }
    }

    /// A day's rows are numbered through its parts, of which this is the one at `index`.
    fn push_part(
        &self,
        (day, input, (index, part)): &(Day, u32, (usize, PartFile)),
        scanner: &Scanner<impl Sink>,
        thread: usize,
    ) -> Result<()> {
        let (input, rows) = (*input, part.read()?);
        let names = match part.table {
            StoreTable::Hits => NamedClients::new(),
            StoreTable::People => self.stores[input as usize].named_clients(*day)?,
        };
        let names = DayNames::new(&names);
        let (mut lines, mut senders) = (LineCounts::default(), StoredSenders::default());
        let (mut label, mut file) = (String::new(), self.file_id(input, ""));
        let start = LinePosition::of_line((index * PartBuilder::MAX_ROWS) as u64);
        let mut worker = scanner.worker(thread);
        rows.for_each(|row| {
            if row[TextColumn::Source] != label {
                row[TextColumn::Source].clone_into(&mut label);
                file = self.file_id(input, &label);
            }
            let (mut kind, mut request) =
                (senders.kind(row, &mut worker.classifier), row.request());
            let client = match &mut kind {
                ClientKind::Bot(..) => parse_address(row[TextColumn::Address].as_bytes()),
                ClientKind::Stored(stored) => names.restore(stored, &mut request),
                ClientKind::Unnamed(_) => None,
            };
            let position = start.plus(row.hit.position);
            let outcome = worker.push_identified((file, position), &request, client, kind)?;
            lines.add_request(position.0.into(), row.hit.time, row.has_agent, outcome);
            Ok(())
        })?;
        scanner.count_lines(FileId { input, member: 0 }, lines);
        Ok(())
    }
}

impl RequestSource for StoreSource {
    /// Reads only the days that the filter's period touches.
    fn feed<S: Sink>(&self, scanner: &Scanner<S>, _: Option<&Progress>) -> Result<SourceNotes> {
        let wanted = scanner.settings().filter.period.days();
        let mut parts = Vec::new();
        for (input, store) in (0..).zip(&*self.stores) {
            scanner.add_file(FileSummary {
                id: FileId { input, member: 0 },
                name: self.name(input),
                format: FORMAT.into(),
                is_store: true,
                ..FileSummary::default()
            });
            for day in store.days()?.into_iter().filter(|day| wanted.contains(day)) {
                for table in StoreTable::ALL {
                    let found = store.parts(table, day)?.into_iter().enumerate();
                    parts.extend(found.map(|part| (day, input, part)));
                }
            }
        }
        parts.sort_by_key(|(day, ..)| *day);
        map_bounded(&parts, scanner.threads(), |thread, part| {
            self.push_part(part, scanner, thread)
        })?;
        Ok(SourceNotes::default())
    }
}

/// The named clients of one day.
struct DayNames<'n> {
    clients: HashMap<ClientKey, &'n NamedClient>,
    /// From the hash of an address under the day's key to the one that holds on every day.
    addresses: HashMap<u64, u64>,
}

impl<'n> DayNames<'n> {
    fn new(names: &'n NamedClients) -> Self {
        let hashes = |(key, client): (&ClientKey, &NamedClient)| {
            (key.address, RequestTraits::address_hash(client.address))
        };
        Self {
            clients: names.iter().map(|(key, client)| (*key, client)).collect(),
            addresses: names.iter().map(hashes).collect(),
        }
    }

    /// Puts back what is known of a named client's request, and returns its address.
    fn restore(&self, stored: &mut StoredClient<'_>, request: &mut Request<'n>) -> Option<IpAddr> {
        let (traits, _) = stored.traits.as_mut()?;
        let key = ClientKey::of(traits);
        // Also for its other user agents, which must stay together. A group then counts the
        // address once, however many days it came on.
        traits.address = *self.addresses.get(&key.address)?;
        let client = self.clients.get(&key)?;
        request.agent = client.agent.as_bytes().into();
        if let Some((url, path)) = &client.main_url
            && *url == traits.url
            && stored.referrer.is_none()
        {
            request.target = path.as_bytes().into();
        }
        // Whether it came through a proxy is not stored.
        request.peer = client.address.to_string().into_bytes().into();
        Some(client.address)
    }
}

/// Identifies the senders of stored rows, with one look-up per distinct bot and judgement.
#[derive(Default)]
struct StoredSenders {
    bots: Memo<ClaimedBot>,
    judgements: Memo<VerdictSource>,
    browsers: Memo<Browser>,
}

impl StoredSenders {
    /// A bot is named by today's catalogue, so that all weeks name it alike. It keeps its stored
    /// verdict unless that changes its name.
    fn kind<'a>(&mut self, row: &StoredHit<'a>, classifier: &mut Classifier) -> ClientKind<'a> {
        let name = row[TextColumn::Bot];
        if name.is_empty() {
            let referrer = Some(row[TextColumn::Referrer]).filter(|name| !name.is_empty());
            return ClientKind::Stored(StoredClient {
                referrer: referrer.and_then(Referrer::named),
                traits: row.classified(&mut self.browsers),
                pattern: row[TextColumn::Pattern],
            });
        }
        let stored = self.bots.get_or(name.as_bytes(), || {
            let purpose = row[TextColumn::Purpose].parse().unwrap_or(Purpose::Other);
            classifier.bot_named(name, purpose)
        });
        let user_agent = row[TextColumn::Agent].as_bytes();
        let bot = classifier.bot_of_agent(user_agent, false).unwrap_or(stored);
        if bot.id != stored.id {
            return ClientKind::Bot(bot, VerdictSource::Renamed);
        }
        let texts @ [verdict, hidden, reason] =
            [TextColumn::Verdict, TextColumn::Hidden, TextColumn::Reason].map(|it| row[it]);
        let keep = || classifier.keep_judgement(&StoredJudgement::read(verdict, hidden, reason));
        ClientKind::Bot(bot, self.judgements.get_or(texts, keep))
    }
}

/// Returns a note on the counted requests that are stored as unchecked, if there are any.
pub(crate) fn unchecked_note(claims: &Claims) -> Option<String> {
    let unchecked = claims.buckets.iter().filter(|bucket| {
        let (key, judgement) = claims.get(bucket.key.claim);
        matches!(key.verdict_source, VerdictSource::Earlier(_))
            && (judgement.as_ref()).is_some_and(|it| it.verdict == Verdict::Unchecked)
    });
    let requests: u64 = unchecked.map(|bucket| bucket.hits).sum();
    (requests > 0).then(|| {
        format!("{} in the history could not be checked, for want of an IP list or of DNS. Each ingest tries again; `botlog verify` shows what is missing.", count(requests, "request"))
    })
}
