//! Joins a request with its answer, in Apache Sling's and Adobe AEM's `request.log`.
//!
//! ```text
//! 02/Mar/2026:10:00:00 +0000 [7] -> GET /a HTTP/1.1 [node]
//! 02/Mar/2026:10:00:00 +0000 [7] <- 200 text/html 25ms [node]
//! ```

use bstr::ByteSlice;
use indexmap::IndexMap;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::digit1;
use nom::combinator::{recognize, value};
use nom::sequence::delimited;

use super::{LineRewriter, write_line};
use crate::parse::{datetime, trim_line};

/// The most requests that wait for their answers, and the longest of them.
const MAX_WAITING: usize = 10_000;
const LONGEST_REQUEST: usize = 16 << 10;

/// One of the two lines.
struct Half<'a> {
    time: &'a [u8],
    number: &'a [u8],
    is_request: bool,
    text: &'a [u8],
    /// Each server of a cloud service numbers its own requests.
    node: &'a [u8],
}

fn half(line: &[u8]) -> Option<Half<'_>> {
    let arrow = alt((value(true, tag("-> ")), value(false, tag("<- "))));
    let mut start = (
        recognize(datetime::dated),
        delimited(tag(" ["), digit1, tag("] ")),
        arrow,
    );
    let (rest, (time, number, is_request)) = start.parse(trim_line(line)).ok()?;
    let with_node = rest
        .strip_suffix(b"]")
        .and_then(|rest| rest.rsplit_once_str(" ["));
    let (text, node) = with_node.unwrap_or((rest, b""));
    Some(Half {
        time,
        number,
        is_request,
        text,
        node,
    })
}

/// Writes each pair as one line of labelled text. A request that gets no answer stays as it is, and
/// so is rejected.
#[derive(Default)]
pub(super) struct ExchangeJoiner {
    /// By number and node, the oldest first.
    waiting: IndexMap<Vec<u8>, Vec<u8>>,
}

impl ExchangeJoiner {
    pub fn for_log(head: &[u8]) -> Option<Self> {
        head.lines()
            .take(3)
            .any(|line| half(line).is_some())
            .then(Self::default)
    }
}

impl LineRewriter for ExchangeJoiner {
    fn line(&mut self, line: &[u8], out: &mut Vec<u8>) {
        let Some(new) = half(line).filter(|_| line.len() <= LONGEST_REQUEST) else {
            return write_line(&[line], out);
        };
        let key = [new.number, b" ", new.node].concat();
        if new.is_request {
            if self.waiting.len() >= MAX_WAITING {
                let oldest = self.waiting.drain(..MAX_WAITING / 2);
                oldest.for_each(|(_, line)| write_line(&[&line], out));
            }
            // A restart begins the numbers again.
            let replaced = self.waiting.insert(key, line.into());
            return replaced.iter().for_each(|line| write_line(&[line], out));
        }
        let waiting = self.waiting.shift_remove(&key);
        let Some(request) = waiting.as_deref().and_then(half) else {
            return write_line(&[line], out);
        };
        let mut words = new.text.fields();
        let (status, duration) = (
            words.next().unwrap_or_default(),
            words.last().unwrap_or_default(),
        );
        let escaped = request.text.replace("\\", "\\\\").replace("\"", "\\\"");
        let pairs = [
            ("\ntime=\"", request.time),
            ("\" request=\"", &escaped),
            ("\" status=", status),
            (" duration=", duration),
            (" id=", new.number),
            (" node=", new.node),
        ];
        write_line(
            pairs
                .map(|(key, value)| [key.as_bytes(), value])
                .as_flattened(),
            out,
        );
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        (self.waiting.drain(..)).for_each(|(_, line)| write_line(&[&line], out));
    }
}
