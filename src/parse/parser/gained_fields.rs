//! Finds out whether the lines of an inferred layout have gained fields at their end.
//!
//! One line seldom shows whether its extra separator is a new field's or a user agent's, and weighing
//! its cuts is slow. Several lines do show it, and then get a parser that expects those fields.

use std::borrow::Borrow;
use std::collections::HashSet;

use bstr::ByteSlice;
use memchr::memchr_iter;

use super::LineParser;
use crate::model::Request;
use crate::parse::infer::{SAMPLE_LINES, count_faults};

/// How many lines must agree.
const AGREEING_LINES: usize = 5;
/// How many lines are looked at, at the end of each piece of a file.
const MAX_LAST_LINES: usize = 256;
/// A line number that is past any header.
const LATE_LINE: u64 = u64::MAX;

/// How many ignored fields lines have after those of their layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::parse) struct GainedFields {
    pub count: usize,
    /// Whether every line has them, and not only some.
    pub are_usual: bool,
}

/// What one line says about its layout.
#[derive(Default)]
struct Vote {
    gained_fields: usize,
    /// The user agent, if the gained fields could also be its end.
    doubtful_agent: Option<Vec<u8>>,
}

impl<'l> LineParser<'l> {
    /// Returns the fields that some of the first lines of `text` have gained.
    pub(in crate::parse) fn optional_fields(&self, text: &[u8]) -> GainedFields {
        let votes = Vec::from_iter(self.votes(text.lines().take(SAMPLE_LINES)));
        let having = |count| votes.iter().filter(move |it| it.gained_fields == count);
        let counts = (1..=self.most_gained_fields()).filter(|count| are_enough(having(*count)));
        GainedFields {
            count: counts.max_by_key(|it| having(*it).count()).unwrap_or(0),
            are_usual: false,
        }
    }

    /// Whether a line of `text` seems to have gained more than `count` fields.
    pub(in crate::parse) fn may_have_more_fields(&self, text: &[u8], count: usize) -> bool {
        self.votes(text.lines()).any(|it| it.gained_fields > count)
    }

    /// Prepares for the lines of `text` and those after it, by the fields that its last lines have.
    pub fn follow_gained_fields(&mut self, text: &[u8]) {
        let mut votes = self
            .votes(text.lines().rev().take(MAX_LAST_LINES))
            .peekable();
        let Some(count) = votes.peek().map(|vote| vote.gained_fields) else {
            return;
        };
        let gained = match count {
            0 => self.layout.optional_fields,
            _ => GainedFields {
                count,
                are_usual: true,
            },
        };
        if gained != self.gained && are_enough(votes.take_while(|it| it.gained_fields == count)) {
            self.gained = gained;
        }
    }

    pub(in crate::parse) fn most_gained_fields(&self) -> usize {
        (self.layout.first_format()).map_or(0, |it| it.with_gained_fields.len())
    }

    /// Returns the votes of `lines`, or none if the format's fields are fixed.
    fn votes<'t, L>(&self, lines: L) -> impl Iterator<Item = Vote> + use<'t, 'l, L>
    where
        L: Iterator<Item = &'t [u8]>,
    {
        let mut trial = (self.most_gained_fields() > 0).then(|| self.clone());
        (lines.map_while(move |line| Some(trial.as_mut()?.vote(line)))).flatten()
    }

    /// Returns `None` for a line that is no request, or whose referrer could end in the gained fields.
    fn vote(&mut self, line: &[u8]) -> Option<Vote> {
        self.gained = GainedFields::default();
        let usual = self.parse(LATE_LINE, line).ok()?;
        // A user agent at the line's end takes in new fields without leaving a doubt.
        let delimiter = self.layout.first_format()?.with_gained_fields[0].last_delimiter();
        let most = match self.has_extra_separator {
            true => usize::MAX,
            false => delimiter.map_or(0, |it| memchr_iter(it, &usual.agent).count()),
        };
        for count in 1..=most.min(self.most_gained_fields()) {
            self.gained = GainedFields {
                count,
                are_usual: true,
            };
            if let Ok(other) = self.parse(LATE_LINE, line)
                && self.has_gained_fields
                && is_as_good(&other, &usual)
            {
                return (other.referrer == usual.referrer).then(|| Vote {
                    gained_fields: count,
                    doubtful_agent: (other.agent != usual.agent).then(|| other.agent.to_vec()),
                });
            }
        }
        Some(Vote::default())
    }
}

/// A doubtful user agent counts once, since one client's may hold the separator on any number of lines.
fn are_enough(votes: impl Iterator<Item = impl Borrow<Vote>>) -> bool {
    let mut agents = HashSet::new();
    let mut counted = votes.filter(|vote| match &vote.borrow().doubtful_agent {
        Some(agent) => agents.insert(agent.clone()),
        None => true,
    });
    counted.nth(AGREEING_LINES - 1).is_some()
}

/// Whether a reading with gained fields keeps the sender and the URL of the `usual` one, and takes only
/// plain words from the user agent. A spider trap may put the separator in every URL.
fn is_as_good(other: &Request<'_>, usual: &Request<'_>) -> bool {
    let cut_off = usual.agent.strip_prefix(&*other.agent);
    (&other.peer, &other.forwarded) == (&usual.peer, &usual.forwarded)
        && other.target == usual.target
        && cut_off.is_some_and(|text| !text.contains(&b'/') && !splits_model(&other.agent, text))
        && count_faults(other) <= count_faults(usual)
}

/// Whether two texts are the halves of a device's name, such as `iPhone14,2`.
fn splits_model(before: &[u8], after: &[u8]) -> bool {
    let name = before.rsplit(|it| !it.is_ascii_alphanumeric()).next();
    matches!(name, Some([b'A'..=b'Z' | b'a'..=b'z', .., b'0'..=b'9']))
        && matches!(after, [b',', b'1'..=b'9', ..])
}
