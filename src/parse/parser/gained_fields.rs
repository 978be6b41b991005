//! Notices that the lines of an inferred layout have gained fields at their end, or lost them again.
//!
//! One line seldom shows whether its extra separator is a new field's or a user agent's, and weighing
//! its cuts is slow. A run of lines does show it.

use bstr::ByteSlice;

use super::LineParser;
use crate::model::Request;
use crate::parse::infer::count_faults;

/// How many lines in a row must agree, of those that are looked at.
const AGREEING_LINES: usize = 5;
/// A page and its assets have one user agent, so the lines that are looked at lie apart.
const STEP: usize = 4;
const MAX_LOOKED_AT: usize = 64;

/// What one line says about its layout.
#[derive(Default)]
struct Vote {
    gained_fields: usize,
    /// The user agent, if the gained fields could also be its end.
    doubtful_agent: Option<Vec<u8>>,
}

impl LineParser<'_> {
    /// Prepares for the lines of `text` and those after it, by the fields that its last lines have.
    pub fn follow_gained_fields(&mut self, text: &[u8]) {
        let most = (self.layout.first_format()).map_or(0, |it| it.with_gained_fields.len());
        if most == 0 {
            return;
        }
        let mut trial = self.clone();
        let lines = text.lines().rev().step_by(STEP).take(MAX_LOOKED_AT);
        let mut votes = lines.filter_map(|line| trial.vote(line, most)).peekable();
        let count = votes.peek().map(|vote| vote.gained_fields);
        let Some(count) = count.filter(|count| *count != self.gained_fields) else {
            return;
        };
        // One client's user agent may hold the separator on any number of lines.
        let mut agents = Vec::new();
        let is_new = |vote: &Vote| {
            let is_known = vote.doubtful_agent.is_some() && agents.contains(&vote.doubtful_agent);
            agents.push(vote.doubtful_agent.clone());
            !is_known
        };
        let agreeing = votes.take_while(|vote| vote.gained_fields == count);
        if agreeing.filter(is_new).take(AGREEING_LINES).count() == AGREEING_LINES {
            self.gained_fields = count;
        }
    }

    /// Returns `None` for a line that is no request, or whose referrer may end in the extra separator's field.
    fn vote(&mut self, line: &[u8], most: usize) -> Option<Vote> {
        self.gained_fields = 0;
        let usual = self.parse(u64::MAX, line).ok()?;
        let delimiter = self.layout.first_format()?.with_gained_fields[0].last_delimiter();
        if !self.has_extra_separator && !delimiter.is_some_and(|it| usual.agent.contains(&it)) {
            return Some(Vote::default());
        }
        for count in 1..=most {
            self.gained_fields = count;
            if let Ok(other) = self.parse(u64::MAX, line)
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

/// Whether reading a line with gained fields takes nothing from its `usual` reading but plain words
/// at the end of the user agent. A crawler's trap may put the separator in every URL.
fn is_as_good(other: &Request<'_>, usual: &Request<'_>) -> bool {
    let cut_off = usual.agent.strip_prefix(&*other.agent);
    (&other.peer, &other.forwarded) == (&usual.peer, &usual.forwarded)
        && other.target == usual.target
        && cut_off.is_some_and(|text| !text.contains(&b'/'))
        && count_faults(other) <= count_faults(usual)
}
