//! Picks a better sample for a file whose first lines are too alike to show what each field holds.
//!
//! Real logs have floods: thousands of lines in a row from one scanner or one looping browser, with
//! no user agent, or with the same address, status and referrer on each.

use std::io::Read;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::lines::SAMPLE_LINES;
use super::look::{PublicNetwork, mentions_browser};
use super::other_links::OtherLinks;
use crate::input::PeekReader;
use crate::parse::LogLayout;
use crate::parse::columns::MAX_TITLE_ROWS;
use crate::parse::sample_stats::SAMPLE_REQUESTS;
use crate::parse::values::is_address;
use crate::util::find;

/// How far into a file lines are looked for. Each length is read only if the one before has too few.
const LOOK_AHEAD: [usize; 3] = [1 << 20, 4 << 20, 16 << 20];
/// After each such number of lines, one more is passed over between two that are looked at.
const LINES_PER_STEP: usize = 5000;
/// A sample should have this many of each thing that [`Variety`] counts.
const ENOUGH: usize = 10;
/// How many lines are picked of one sender with the same signs.
const ALIKE_LINES: usize = 15;
/// How many of the sample's places are held for browsers' lines, and as many for those with a referrer.
const HELD_LINES: usize = 100;

/// The networks of a line's addresses. A CDN changes its address, but seldom its network.
type Sender = SmallVec<[PublicNetwork; 2]>;

/// What a line seems to have, whatever its layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LineSigns {
    has_browser: bool,
    has_referrer: bool,
}

impl LineSigns {
    const ALL: Self = Self {
        has_browser: true,
        has_referrer: true,
    };

    fn of(line: &[u8], others: &OtherLinks) -> Self {
        Self {
            has_browser: mentions_browser(line),
            has_referrer: others.are_exceeded_in(line),
        }
    }
}

/// How much some lines differ.
#[derive(Default)]
struct Variety {
    senders: HashSet<Sender>,
    browser_lines: usize,
    referrer_lines: usize,
}

impl Variety {
    fn of(lines: &[&[u8]], others: &OtherLinks) -> Self {
        let mut variety = Self::default();
        (lines.iter()).for_each(|line| variety.add(LineSigns::of(line, others)));
        // These alone decide about the fields that a site has added to a combined log.
        (variety.senders).extend(lines.iter().take(SAMPLE_REQUESTS).map(|it| sender(it)));
        variety
    }

    fn add(&mut self, signs: LineSigns) {
        self.browser_lines += usize::from(signs.has_browser);
        self.referrer_lines += usize::from(signs.has_referrer);
    }

    fn counts(&self) -> [usize; 3] {
        [self.senders.len(), self.browser_lines, self.referrer_lines]
    }

    /// Whether it has more of something of which `other` has too little.
    fn adds_to(&self, other: &Self) -> bool {
        let mut counts = self.counts().into_iter().zip(other.counts());
        counts.any(|(own, others)| others < ENOUGH && own > others)
    }
}

/// Returns lines from all over the start of `text`, if they show something that the lines which it has
/// shown so far do not. `layout` is what those have given.
pub(in crate::parse) fn varied_lines(
    text: &mut PeekReader<impl Read>,
    layout: Option<&LogLayout<'_>>,
) -> Option<Vec<u8>> {
    let first_lines = Vec::from_iter(text.lines_so_far().0.lines().take(SAMPLE_LINES));
    let other_links = OtherLinks::of(&first_lines, layout);
    let first = Variety::of(&first_lines, &other_links);
    if first.counts().iter().all(|count| *count >= ENOUGH) {
        return None;
    }
    let (mut sample, mut start, mut number) = (VariedSample::default(), 0, 0usize);
    for length in LOOK_AHEAD {
        let (head, is_whole) = text.lines(length);
        for line in head[start..].lines() {
            number += 1;
            // A log that never varies should cost little.
            if number.is_multiple_of(number / LINES_PER_STEP + 1) {
                sample.offer(number, line, LineSigns::of(line, &other_links));
            }
        }
        start = head.len();
        if is_whole || !sample.has_room_for(LineSigns::ALL) {
            break;
        }
    }
    let lines = sample.picked.iter().chain(&sample.spare);
    (sample.variety.adds_to(&first)).then(|| bstr::join("\n", lines))
}

#[derive(Default)]
struct VariedSample {
    picked: Vec<Vec<u8>>,
    variety: Variety,
    alike: HashMap<(Sender, LineSigns), usize>,
    /// The other lines of the usual sample, which make up for too few picked ones.
    spare: Vec<Vec<u8>>,
}

impl VariedSample {
    /// Picks `line`, unless the sample has enough of its kind. A table's header keeps its number.
    fn offer(&mut self, number: usize, line: &[u8], signs: LineSigns) {
        let is_wanted = self.has_room_for(signs) && {
            let sender = sender(line);
            self.variety.senders.insert(sender.clone());
            let alike = self.alike.entry((sender, signs)).or_default();
            *alike += 1;
            *alike <= ALIKE_LINES
        };
        if is_wanted || number <= MAX_TITLE_ROWS {
            self.picked.push(line.into());
            self.variety.add(signs);
        } else if number <= SAMPLE_LINES {
            self.spare.push(line.into());
        }
    }

    fn has_room_for(&self, signs: LineSigns) -> bool {
        self.picked.len() < SAMPLE_LINES - 2 * HELD_LINES
            || signs.has_browser && self.variety.browser_lines < HELD_LINES
            || signs.has_referrer && self.variety.referrer_lines < HELD_LINES
    }
}

fn sender(line: &[u8]) -> Sender {
    let is_in_address = |it: &&u8| it.is_ascii_hexdigit() || matches!(it, b'.' | b':');
    // A word with a slash is a path or a product, whose version may look like an address.
    let goes_on =
        |next: Option<&u8>| next.is_some_and(|it| it.is_ascii_alphabetic() || *it == b'/');
    let (mut sender, mut rest) = (Sender::new(), line);
    while let Some(at) = find::either(b'.', b':', rest) {
        let (before, from_word) =
            rest.split_at(at - rest[..at].iter().rev().take_while(is_in_address).count());
        let word;
        (word, rest) = from_word.split_at(from_word.iter().take_while(is_in_address).count());
        let is_whole = !goes_on(before.last()) && !goes_on(rest.first());
        if is_whole && word.len() >= "1.1.1.1".len() && is_address(word) {
            sender.extend(PublicNetwork::of(word));
        }
    }
    sender
}
