//! Notices visitors' addresses that are in the lines but were not read, as where one shares its field
//! with other text.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::Doubt;
use super::names::{Hint, NameWords, label_at_end};
use super::sample::SampleField;
use crate::model::{Request, is_local};
use crate::parse::grammar::unescape;
use crate::parse::role::FieldRole;
use crate::parse::sample_stats::SAMPLE_REQUESTS;
use crate::parse::values::{integer, is_server_port};
use crate::parse::wrapper::unwrap_line;

/// Each is searched for in the line's values, so a line that is full of them would take long.
const MAX_ADDRESSES: usize = 50;

/// The addresses of a sample's lines.
#[derive(Default)]
pub(in crate::parse) struct UnreadAddresses {
    read: Vec<Vec<u8>>,
    unread: Vec<Vec<u8>>,
    lines: usize,
    lines_with_unread: usize,
}

impl UnreadAddresses {
    /// The doubt needs one on nine lines in ten, so most logs rule it out early.
    pub fn are_ruled_out(&self) -> bool {
        self.lines - self.lines_with_unread > SAMPLE_REQUESTS / 10
    }

    pub fn push(&mut self, line: &[u8], request: &Request<'_>) {
        if self.are_ruled_out() {
            return;
        }
        // A browser's version looks like an address.
        let values = [
            &request.peer,
            &request.forwarded,
            &request.host,
            &request.target,
            &request.referrer,
            &request.agent,
        ];
        // A syslog header may have its sender's address.
        let inner = unwrap_line(line).map_or(line.into(), |layer| layer.inner);
        // The digits of `\x22` would run into an address after it.
        let line = unescape(&inner);
        let is_unread = |word: &&[u8]| {
            !values.iter().any(|it| it.contains_str(word)) && !is_servers(word, &line)
        };
        let before = self.unread.len();
        (self.unread).extend(public_addresses(&line).filter(is_unread).map(Vec::from));
        self.lines_with_unread += usize::from(self.unread.len() > before);
        self.lines += 1;
        let hops = public_addresses(&request.peer).chain(public_addresses(&request.forwarded));
        self.read.extend(hops.map(Vec::from));
    }

    /// Returns a doubt if nearly every line has another address, and these are more varied than the
    /// clients.
    pub fn doubt(self) -> Option<Doubt> {
        let [read, unread] = [self.read, self.unread].map(|it| SampleField::numbered(0, it));
        let are_visitors =
            10 * self.lines_with_unread >= 9 * self.lines && unread.networks() > read.networks();
        let example = unread.values.first().filter(|_| are_visitors)?;
        Some(Doubt {
            role: Some(FieldRole::Forwarded),
            text: format!(
                "lines have addresses such as {}, which may be the clients' and were not read. If they are, give --field forwarded=FIELD, or --log-format with $http_x_forwarded_for in their place. If not, give --field forwarded=-.",
                example.as_bstr()
            ),
        })
    }
}

/// Whether an address has a server's port, or follows a word such as `upstream`.
fn is_servers(address: &[u8], line: &[u8]) -> bool {
    let (before, after) = line.split_once_str(address).unwrap_or_default();
    let port = (after.strip_prefix(b":"))
        .and_then(|it| integer(it.split(|it| !it.is_ascii_digit()).next()?));
    port.is_some_and(is_server_port)
        || NameWords::of(label_at_end(&before.to_str_lossy())).hint(FieldRole::Forwarded)
            == Hint::Against
}

/// Returns the first public addresses among a text's words. `nginx/1.21.4.1` and `Admin::Post` hold none.
fn public_addresses(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = |marks: &'static [u8]| {
        let is_gap = move |byte: &u8| !byte.is_ascii_alphanumeric() && !marks.contains(byte);
        (text.split(is_gap)).filter(|word| word.len() >= "2a00::".len() && word[0].is_ascii_digit())
    };
    let is_public = |word: &&[u8]| match word.to_str().ok().and_then(|it| it.parse().ok()) {
        Some(IpAddr::V6(address)) => matches!(address.segments(), [0x2000..0x4000, ..]),
        address => address.is_some_and(|it| !is_local(it)),
    };
    let all = words(b"./").chain(words(b":"));
    all.filter(is_public).take(MAX_ADDRESSES)
}
