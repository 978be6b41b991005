//! Reads a list of addresses, as people and other programs write one.

use std::net::IpAddr;

use crate::input::{Chunk, ChunkReader, Inputs};
use crate::model::{Error, Result, parse_address};
use crate::parse::trim_line;
use crate::util::words::excerpt;
use crate::verify::{is_single_address, parse_network};

/// How many unreadable lines are quoted. There may be millions, if the input is no list at all.
const MAX_QUOTED: usize = 100;

#[derive(Default)]
pub(crate) struct AddressList {
    /// Each with the number of its line, in the order of the input.
    pub addresses: Vec<(u64, IpAddr)>,
    /// How many lines are neither an address, a comment nor blank.
    pub unreadable: u64,
    /// The first of those lines, each with its number and what is wrong.
    pub complaints: Vec<String>,
}

impl AddressList {
    /// It is decoded and unpacked as a log would be.
    pub fn from_stdin() -> Result<Self> {
        let (mut list, mut chunk) = (Self::default(), Chunk::default());
        for input in Inputs::discover(&["-".into()])?.files {
            input.unpack(None, &mut |stream| {
                let mut reader = ChunkReader::new(stream.text);
                while reader.next_into(&mut chunk) {
                    for (number, line) in chunk.lines() {
                        list.add_line(&stream.name, number, trim_line(line));
                    }
                }
                let failure = reader.failure.map(|cause| Error::read(stream.name, cause));
                failure.map_or(Ok(()), Err)
            })?;
        }
        Ok(list)
    }

    fn add_line(&mut self, name: &str, number: u64, line: &[u8]) {
        match addresses_in(&String::from_utf8_lossy(line)) {
            Ok(found) => (self.addresses).extend(found.into_iter().map(|it| (number, it))),
            Err(why) => {
                self.unreadable += 1;
                if self.complaints.len() < MAX_QUOTED {
                    let complaint = format!("{name}, line {number}: {why}: {}", excerpt(line));
                    self.complaints.push(complaint);
                }
            }
        }
    }
}

/// Beside addresses, a line may have counts and a comment. Other text is refused, or a whole log
/// that was piped in by mistake would have all its visitors called impostors.
fn addresses_in(line: &str) -> Result<Vec<IpAddr>, &'static str> {
    let text = line.split('#').next().unwrap_or_default();
    let fields = text.split(|c: char| c.is_whitespace() || ",;\"'".contains(c));
    let mut addresses = Vec::new();
    for field in fields.filter(|field| !field.bytes().all(|byte| byte.is_ascii_digit())) {
        addresses.push(
            match (parse_address(field.as_bytes()), parse_network(field)) {
                (Some(address), _) => address,
                (None, Some(network)) if is_single_address(network) => network.ip().to_canonical(),
                (None, Some(_)) => return Err("a network, not one address"),
                (None, None) if addresses.is_empty() => return Err("not an IP address"),
                (None, None) => {
                    return Err("more than an address (for a log, use --bot, not --as)");
                }
            },
        );
    }
    if addresses.is_empty() && !text.trim().is_empty() {
        return Err("not an IP address");
    }
    Ok(addresses)
}
