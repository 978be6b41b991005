//! Picks a better sample for a file whose first lines are too alike to show what each field holds.
//!
//! Real logs have floods: thousands of lines in a row from one scanner or one looping browser, with
//! no user agent, or with the same address, status and referrer on each.

use std::io::Read;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::lines::SAMPLE_LINES;
use super::look::{PublicNetwork, ends_in_brackets, mentions_browser};
use crate::input::PeekReader;
use crate::parse::columns::MAX_TITLE_ROWS;
use crate::parse::sample_stats::SAMPLE_REQUESTS;
use crate::parse::values::is_address;

/// How far into a file lines are looked for. Each length is read only if the one before has too few.
const LOOK_AHEAD: [usize; 3] = [1 << 20, 4 << 20, 16 << 20];
/// A sample should have this many senders, and this many lines with each of the [`Headers`].
const ENOUGH: usize = 10;
/// How many lines are picked of one sender with the same headers.
const ALIKE_LINES: usize = 15;
/// How many of the sample's places are held for lines with each header.
const LINES_WITH_HEADER: usize = 100;

/// The networks of a line's addresses. A CDN changes its address, but seldom its network.
type Sender = SmallVec<[PublicNetwork; 2]>;

/// Whether a line seems to have a browser's user agent, and a referrer.
type Headers = [bool; 2];

/// Returns lines from all over the start of `text`, if they show something that the lines which it has
/// shown so far do not.
pub(in crate::parse) fn varied_lines(text: &mut PeekReader<impl Read>) -> Option<Vec<u8>> {
    let first = FirstLines::of(text.lines_so_far().0);
    if first.variety.iter().all(|count| *count >= ENOUGH) {
        return None;
    }
    let (mut sample, mut start, mut number) = (VariedSample::default(), 0, 0);
    for length in LOOK_AHEAD {
        let (head, is_whole) = text.lines(length);
        for line in head[start..].lines() {
            number += 1;
            if is_looked_at(number) {
                sample.offer(number, line, headers(line, first.fixed_links));
            }
        }
        start = head.len();
        if is_whole || !sample.has_room_for([true; 2]) {
            break;
        }
    }
    let mut counts = first.variety.into_iter().zip(sample.variety());
    let is_better = counts.any(|(before, now)| before < ENOUGH && now > before);
    is_better.then(|| bstr::join("\n", sample.picked.iter().chain(&sample.spare)))
}

/// Further on, fewer lines are looked at, so that a log which never varies costs little.
fn is_looked_at(number: usize) -> bool {
    number.is_multiple_of(number / (5 * SAMPLE_LINES) + 1)
}

/// How many senders some lines have, and how many of them have each header.
type Variety = [usize; 3];

/// What a file's usual sample is like.
struct FirstLines {
    variety: Variety,
    /// How many links nearly every line has, such as the URL itself.
    fixed_links: usize,
}

impl FirstLines {
    fn of(head: &[u8]) -> Self {
        let lines = Vec::from_iter(head.lines().take(SAMPLE_LINES));
        let mut link_counts = Vec::from_iter(lines.iter().map(|line| count_links(line)));
        link_counts.sort_unstable();
        let fixed_links = link_counts.get(lines.len() / 20).copied().unwrap_or(0);
        let all_headers = lines.iter().map(|line| headers(line, fixed_links));
        let [agents, referrers] = all_headers.fold([0; 2], counted);
        // These alone decide about the fields that a site has added to a combined log.
        let senders = HashSet::from_iter(lines.iter().take(SAMPLE_REQUESTS).map(|it| sender(it)));
        Self {
            variety: [senders.len(), agents, referrers],
            fixed_links,
        }
    }
}

#[derive(Default)]
struct VariedSample {
    picked: Vec<Vec<u8>>,
    /// The other lines of the usual sample, which make up for too few picked ones.
    spare: Vec<Vec<u8>>,
    with_header: [usize; 2],
    alike: HashMap<(Sender, Headers), usize>,
}

impl VariedSample {
    /// Picks `line`, unless the sample has enough of its kind. A table's header keeps its number.
    fn offer(&mut self, number: usize, line: &[u8], headers: Headers) {
        let is_wanted = self.has_room_for(headers) && {
            let alike = self.alike.entry((sender(line), headers)).or_default();
            *alike += 1;
            *alike <= ALIKE_LINES
        };
        if is_wanted || number <= MAX_TITLE_ROWS {
            self.picked.push(line.into());
            self.with_header = counted(self.with_header, headers);
        } else if number <= SAMPLE_LINES {
            self.spare.push(line.into());
        }
    }

    fn has_room_for(&self, headers: Headers) -> bool {
        let mut counts = headers.into_iter().zip(self.with_header);
        self.picked.len() < SAMPLE_LINES - headers.len() * LINES_WITH_HEADER
            || counts.any(|(has, count)| has && count < LINES_WITH_HEADER)
    }

    fn variety(&self) -> Variety {
        let senders = HashSet::from_iter(self.alike.keys().map(|(sender, _)| sender));
        let [agents, referrers] = self.with_header;
        [senders.len(), agents, referrers]
    }
}

fn counted(counts: [usize; 2], headers: Headers) -> [usize; 2] {
    std::array::from_fn(|at| counts[at] + usize::from(headers[at]))
}

fn headers(line: &[u8], fixed_links: usize) -> Headers {
    [mentions_browser(line), count_links(line) > fixed_links]
}

/// A word with a slash is a path or a product, whose version may look like an address.
fn sender(line: &[u8]) -> Sender {
    let words = line.split(|it| !it.is_ascii_alphanumeric() && !matches!(it, b'.' | b':' | b'/'));
    let addresses = words.filter(|word| word.len() >= "1.1.1.1".len() && is_address(word));
    addresses.filter_map(PublicNetwork::of).collect()
}

/// Leaves out a bot's link to its own page, which follows a plus or stands in brackets.
fn count_links(line: &[u8]) -> usize {
    let is_link = |at: &usize| {
        let (before, link) = line.split_at(*at);
        let is_bots = || before.ends_with(b"+") || ends_in_brackets(before);
        matches!(link[4..], [b':', ..] | [b's', b':', ..]) && !is_bots()
    };
    // Each is searched backwards, so a line that is full of them would take long.
    line.find_iter("http").take(20).filter(is_link).count()
}
