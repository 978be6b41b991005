//! Reads back the requests that the sink of an ingest has packed.

use std::net::IpAddr;

use bytemuck::{Pod, Zeroable};

use super::buffer::FirstRequests;
use crate::history::store::{NamedClient, StoredHit, StoredTexts, TextColumn};
use crate::model::time::{DAY, Day, MINUTE, Timestamp};
use crate::model::url::Url;
use crate::model::{ClaimId, Hit, LinePosition, Method, Micros, Result, Status, url};
use crate::scan::{ClassifiedRequest, FileId, RequestTraits, TextKey};
use crate::util::spill::SealedBins;

/// One bin is unpacked at a time. A day is a whole number of bins.
const BIN_SECONDS: u32 = 10 * MINUTE;
/// A packed text starts with a number. With this bit it is a word's number in the dictionary, and
/// without it the length of the text that follows.
pub(super) const WORD: u32 = 1 << 31;
/// Packed in place of a missing claim or duration.
const NONE: u32 = u32::MAX;

const BOT_TEXTS: [TextColumn; 8] = [
    TextColumn::Host,
    TextColumn::Agent,
    TextColumn::Method,
    TextColumn::Url,
    TextColumn::Address,
    TextColumn::Peer,
    TextColumn::Forwarded,
    TextColumn::Referrer,
];
const PEOPLE_TEXTS: [TextColumn; 5] = [
    TextColumn::Host,
    TextColumn::Browser,
    TextColumn::Pattern,
    TextColumn::Referrer,
    TextColumn::Url,
];

/// The start of a packed request. Its texts follow it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct PackedHeader {
    id: u64,
    time: Timestamp,
    input: u32,
    member: u32,
    position: u32,
    claim: u32,
    duration: u32,
    status: Status,
    has_agent: u16,
    bytes: u64,
}

impl PackedHeader {
    #[inline]
    pub fn new(id: u64, classified: &ClassifiedRequest<'_>) -> Self {
        let request = classified.request;
        Self {
            id,
            time: request.time,
            input: classified.file.input,
            member: classified.file.member,
            position: classified.position.0,
            claim: classified.claim().map_or(NONE, |claim| claim.0),
            duration: request.duration.map_or(NONE, |time| time.0.min(NONE - 1)),
            status: request.status,
            has_agent: (!request.agent.is_empty()).into(),
            bytes: request.bytes,
        }
    }
}

/// All the requests of an ingest.
pub(super) struct BufferedRequests {
    pub bins: SealedBins,
    pub words: Vec<String>,
    pub first_requests: FirstRequests,
}

/// A buffered request, of which only the fields that order it have been unpacked.
pub(super) struct PackedHit<'a> {
    pub time: Timestamp,
    /// Equal for identical lines under one label.
    pub id: u64,
    pub file: FileId,
    /// Its place in the file.
    pub position: LinePosition,
    /// `None` for a person.
    pub claim: Option<ClaimId>,
    header: &'a PackedHeader,
    texts: &'a [u8],
    /// Its address and traits, unless it is a bot's.
    client: Option<(&'a [u8; 16], &'a [u8])>,
}

impl BufferedRequests {
    pub fn bin_of(time: Timestamp) -> u32 {
        time.0 / BIN_SECONDS
    }

    /// Returns each day with the numbers of its bins, in order.
    pub fn days(&self) -> Vec<(Day, Vec<u32>)> {
        let day = |bin: &u32| Day((bin / (DAY / BIN_SECONDS)) as i32);
        let bins = Vec::from_iter(self.bins.used());
        let days = bins.chunk_by(|a, b| day(a) == day(b));
        days.map(|bins| (day(&bins[0]), bins.into())).collect()
    }

    pub fn load<'a>(&self, bin: u32, buffer: &'a mut Vec<u8>) -> Result<Vec<PackedHit<'a>>> {
        buffer.clear();
        self.bins.read(bin, |rows| buffer.extend_from_slice(rows))?;
        let mut rest = buffer.as_slice();
        Ok(std::iter::from_fn(|| PackedHit::take(&mut rest)).collect())
    }

    /// Returns all that the log said of a request. The caller adds its source, and its bot and
    /// verdict or its concealed traits.
    pub fn unpack<'a>(&'a self, packed: &PackedHit<'a>) -> StoredHit<'a> {
        let (mut texts, mut rest) = (StoredTexts::default(), packed.texts);
        for &column in columns(packed.claim) {
            texts[column as usize] = self.text(&mut rest);
        }
        let header = packed.header;
        StoredHit {
            id: packed.id,
            hit: Hit {
                sender: (),
                host: (),
                time: packed.time,
                position: packed.position,
                method: Method::of(texts[TextColumn::Method as usize].as_bytes()),
                status: header.status,
                bytes: header.bytes,
                duration: (header.duration != NONE).then_some(Micros(header.duration)),
            },
            has_agent: header.has_agent != 0,
            traits: None,
            texts,
        }
    }

    /// Returns who sent a request that names no bot, with its path as that of `main_url` unless
    /// the path may be a person's own.
    pub fn name(&self, packed: &PackedHit<'_>, main_url: Option<TextKey>) -> Option<NamedClient> {
        let address = IpAddr::from(*packed.client?.0).to_canonical();
        let mut rest = packed.texts;
        for _ in PEOPLE_TEXTS {
            take_text(&mut rest)?;
        }
        let agent = self.text(&mut rest).into();
        let url = url::normalise_to_string(take_text(&mut rest)?.1);
        Some(NamedClient {
            address,
            agent,
            main_url: main_url.zip(Url::new(&url).impersonal_path().map(String::from)),
        })
    }

    #[inline]
    fn text<'a>(&'a self, rest: &mut &'a [u8]) -> &'a str {
        match take_text(rest) {
            Some((number @ WORD.., _)) => &self.words[(number - WORD) as usize],
            Some((_, text)) => str::from_utf8(text).unwrap_or_default(),
            None => "",
        }
    }
}

/// The texts that are packed for a bot or for a person, in order.
fn columns(claim: Option<ClaimId>) -> &'static [TextColumn] {
    claim.map_or(&PEOPLE_TEXTS, |_| &BOT_TEXTS)
}

/// Returns the number that starts a packed text, and the text unless that number is a word's.
fn take_text<'a>(rest: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let head = u32::from_le_bytes(rest.split_off(..size_of::<u32>())?.try_into().ok()?);
    let length = if head < WORD { head as usize } else { 0 };
    Some((head, rest.split_off(..length)?))
}

impl<'a> PackedHit<'a> {
    /// `None` for a bot. They must be concealed before they are stored.
    #[inline]
    pub fn traits(&self) -> Option<RequestTraits> {
        Some(bytemuck::pod_read_unaligned(self.client?.1))
    }

    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let header: &PackedHeader =
            bytemuck::from_bytes(rest.split_off(..size_of::<PackedHeader>())?);
        let (input, member) = (header.input, header.member);
        let claim = (header.claim != NONE).then_some(ClaimId(header.claim));
        let texts = *rest;
        for _ in columns(claim) {
            take_text(rest)?;
        }
        let mut client = None;
        if claim.is_none() {
            // Its user agent and its path.
            take_text(rest).and(take_text(rest))?;
            let address = rest.split_off(..16)?.try_into().ok()?;
            client = Some((address, rest.split_off(..size_of::<RequestTraits>())?));
        }
        Some(Self {
            time: header.time,
            id: header.id,
            file: FileId { input, member },
            position: LinePosition(header.position),
            claim,
            header,
            texts,
            client,
        })
    }
}
