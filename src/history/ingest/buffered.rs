//! Reads back the requests that the sink of an ingest has packed.

use std::net::IpAddr;

use super::buffer::FirstRequests;
use crate::history::store::{NamedClient, StoredHit, StoredTexts, TextColumn};
use crate::model::time::{DAY, Day, MINUTE, Timestamp};
use crate::model::url::Url;
use crate::model::{ClaimId, Hit, LinePosition, Method, Micros, Result, Status, url};
use crate::scan::{FileId, RequestTraits, TextKey};
use crate::util::spill::SealedBins;

/// One bin is unpacked at a time. A day is a whole number of bins.
const BIN_SECONDS: u32 = 10 * MINUTE;
/// A packed text starts with a number. With this bit it is a word's number in the dictionary, and
/// without it the length of the text that follows.
pub(super) const WORD: u32 = 1 << 31;
/// Packed in place of a missing claim or duration.
pub(super) const NONE: u32 = u32::MAX;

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
    /// Its duration, status and size.
    response: &'a [u8; 16],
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
        let response = u128::from_le_bytes(*packed.response);
        let (duration, status_and_agent) = (response as u32, (response >> 32) as u32);
        StoredHit {
            id: packed.id,
            hit: Hit {
                sender: (),
                host: (),
                time: packed.time,
                position: packed.position,
                method: Method::of(texts[TextColumn::Method as usize].as_bytes()),
                status: Status((status_and_agent >> 1) as u16),
                bytes: (response >> 64) as u64,
                duration: (duration != NONE).then_some(Micros(duration)),
            },
            has_agent: status_and_agent & 1 != 0,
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

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

fn take_text<'a>(rest: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let head = u32::from_le_bytes(take(rest)?);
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
        let id = u64::from_le_bytes(take(rest)?);
        let mut number = || take(rest).map(u32::from_le_bytes);
        let (time, input, member) = (Timestamp(number()?), number()?, number()?);
        let position = LinePosition(number()?);
        let claim = Some(number()?).filter(|claim| *claim != NONE).map(ClaimId);
        let response = rest.split_off(..16)?.try_into().ok()?;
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
            time,
            id,
            file: FileId { input, member },
            position,
            claim,
            response,
            texts,
            client,
        })
    }
}
