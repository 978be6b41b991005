//! A row of a tally, and its form in a shard.

use std::net::IpAddr;

use crate::model::time::{Span, Timestamp};
use crate::model::{ClaimId, ClientId};
use crate::report::Usage;
use crate::scan::ClassifiedRequest;

/// Who sent a request, as far as that is known during the scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TallySender {
    Bot(ClaimId),
    Client(ClientId),
    Unclassified,
}

impl TallySender {
    #[inline]
    pub fn of(classified: &ClassifiedRequest<'_>) -> Self {
        let bot = classified.claim().map(Self::Bot);
        (bot.or(classified.client_id.map(Self::Client))).unwrap_or(Self::Unclassified)
    }
}

/// Some of one sender's requests with one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TallyRow<'a> {
    pub key: &'a str,
    pub sender: TallySender,
    pub address: Option<IpAddr>,
    pub usage: Usage,
    pub span: Span,
}

impl<'a> TallyRow<'a> {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let (kind, id) = match self.sender {
            TallySender::Bot(claim) => (0, claim.0.into()),
            TallySender::Client(client) => (1, client.0),
            TallySender::Unclassified => (2, 0),
        };
        let (usage, span) = (self.usage, self.span);
        for number in [
            kind,
            id,
            usage.requests,
            usage.bytes,
            usage.errors,
            usage.micros.map_or(0, |micros| micros.saturating_add(1)),
            span.first.0.into(),
            span.seconds().into(),
        ] {
            write_number(number, out);
        }
        write_bytes(self.key.as_bytes(), out);
        match self.address {
            Some(IpAddr::V4(four)) => write_bytes(&four.octets(), out),
            Some(IpAddr::V6(six)) => write_bytes(&six.octets(), out),
            None => write_bytes(&[], out),
        }
    }

    /// Takes a row off the start of `bytes`. `None` at their end.
    pub(super) fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let mut numbers = [0; 8];
        for number in &mut numbers {
            *number = read_number(bytes)?;
        }
        let [kind, id, requests, size, errors, micros, first, seconds] = numbers;
        let first = Timestamp(first as u32);
        Some(Self {
            key: str::from_utf8(read_bytes(bytes)?).ok()?,
            address: address_of(read_bytes(bytes)?),
            sender: match kind {
                0 => TallySender::Bot(ClaimId(id as u32)),
                1 => TallySender::Client(ClientId(id)),
                _ => TallySender::Unclassified,
            },
            usage: Usage {
                requests,
                bytes: size,
                errors,
                micros: micros.checked_sub(1),
            },
            span: Span {
                first,
                last: first.plus(seconds as u32),
            },
        })
    }
}

/// `None` unless there are 4 or 16 octets.
pub(super) fn address_of(octets: &[u8]) -> Option<IpAddr> {
    let four = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    (four.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from))).ok()
}

/// Seven bits to a byte, since most of a row's numbers are small.
fn write_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn read_number(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().position(|byte| *byte < 0x80)?;
    let digits = bytes.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |all, byte| all << 7 | u64::from(byte & 0x7f)))
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_number(bytes.len() as u64, out);
    out.extend(bytes);
}

fn read_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_number(bytes)?;
    bytes.split_off(..length as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_read_as_they_were_written() {
        let small = TallyRow {
            key: "-",
            sender: TallySender::Bot(ClaimId(0)),
            address: None,
            usage: Usage::default(),
            span: Span {
                first: Timestamp(0),
                last: Timestamp(0),
            },
        };
        let large = TallyRow {
            key: &"é".repeat(200),
            sender: TallySender::Client(ClientId(u64::MAX)),
            address: "2001:db8::1".parse().ok(),
            usage: Usage {
                requests: 128,
                bytes: u64::MAX,
                errors: 127,
                micros: Some(0),
            },
            span: Span {
                first: Timestamp(1),
                last: Timestamp::MAX,
            },
        };
        let mut bytes = Vec::new();
        [small, large].iter().for_each(|row| row.write(&mut bytes));
        let mut rest = &bytes[..];
        let read = [(); 3].map(|()| TallyRow::read(&mut rest));
        assert_eq!(read, [Some(small), Some(large), None]);
    }
}
