//! Parsers for lines that may have ignored fields at their end, or lack them.

use super::field::{FieldParser, may_be_longer};
use super::long_agents::belongs_to_agent;
use super::search::{FoundValue, LineValues};
use super::{Fit, Matching, TemplateParser};
use crate::parse::fields::FieldValues;
use crate::parse::role::FieldRole;
use crate::parse::template::Template;
use crate::parse::values::{is_address, last_hop};

/// The most fields that lines may gain and still get a parser of their own.
pub(in crate::parse) const MAX_GAINED_FIELDS: usize = 8;

/// The fields of a line that has none of the optional ones.
#[derive(Debug)]
pub(super) struct RequiredFields {
    count: usize,
    /// The parser for the last one, where it ends the line.
    last: FieldParser,
}

/// A line that fits beyond doubt.
pub(in crate::parse) struct SureFit {
    pub fit: Fit,
    pub has_gained_fields: bool,
}

impl TemplateParser {
    /// Returns the parsers for lines that may have gained one ignored field at their end, two, and so on.
    pub fn with_gained_fields(template: &Template) -> Vec<Self> {
        let counts = (1..=MAX_GAINED_FIELDS).filter(|_| !template.allows_further_fields);
        Vec::from_iter(counts.map(|count| {
            let mut parser = Self::new(&template.with_ignored_fields(count), &[], Matching::Picky);
            parser.allow_shorter(template);
            parser
        }))
    }

    /// Makes the fields optional that its template has after those of `shorter`.
    pub fn allow_shorter(&mut self, shorter: &Template) {
        let count = shorter.fields.len();
        let last = |index| FieldParser::new(shorter, index, Matching::Picky, true);
        self.required = (count.checked_sub(1).map(last)).map(|last| RequiredFields { count, last });
    }

    /// Whether `line` is quicker to try without optional fields first. Between spaces, a wrong guess
    /// makes the search for the user agent's end start in the wrong place.
    pub fn seems_to_end(&self, line: &[u8]) -> bool {
        let word = || line.rsplit(|it| *it == b' ').next().unwrap_or(line);
        self.counts_last_words && (self.fields.last()).is_some_and(|it| it.accepts(word(), b""))
    }

    /// Returns the mark before the last field, unless that is a space.
    pub fn last_delimiter(&self) -> Option<u8> {
        self.fields.last()?.delimiter
    }

    /// Like [`Self::parse`], for a template that is not the file's usual one. Returns `None` in any doubt.
    #[inline(never)]
    pub fn parse_surely<'a>(
        &self,
        line: &'a [u8],
        values: &mut FieldValues<'a>,
    ) -> Option<SureFit> {
        let mut matched = self.no_values();
        self.sequence(line, &mut matched, |_| true).ok()?;
        let (found, required) = (&matched.found, self.required.as_ref());
        let more_fields = found.len() - required.map_or(0, |it| it.count);
        let after = |index: Option<usize>| {
            let later = index.map_or(&[][..], |at| &found[at + 1..]);
            later.iter().take(more_fields).map(|it| it.value)
        };
        // A client could end its text in any address, and so pass its real one off as a later field.
        let may_be_forged = after(self.sender_after_text).any(|it| is_address(last_hop(it)));
        // No later field shows where such a user agent ends.
        let open_agent = self
            .long_agent
            .filter(|it| required.is_some() && it.is_open());
        let may_cut_agent = after(open_agent.map(|it| it.index)).any(belongs_to_agent);
        if may_be_forged || may_cut_agent || matched.fit() == Fit::Doubtful {
            return None;
        }
        self.roles.put(&self.fields, line, &matched, values);
        let gained = required.and_then(|it| found.get(it.count));
        // A line's last tabs are trimmed, so the parser makes do without them.
        let is_trimmed = |rest: &[u8]| rest.is_empty() && self.last_delimiter() == Some(b'\t');
        Some(SureFit {
            fit: matched.fit(),
            has_gained_fields: gained.is_some_and(|it| !is_trimmed(it.input)),
        })
    }

    /// Takes `unread` for the last value of a line that has no optional fields, if it can be that.
    #[inline(never)]
    pub(super) fn end_early<'a>(&self, unread: &'a [u8], matched: &mut LineValues<'a>) -> bool {
        if let Some(RequiredFields { count, last }) = &self.required
            && matched.found.len() + 1 == *count
            && let Ok(([], value)) = last.parse(unread, &mut matched.retries)
            && !last.may_have_taken_a_field(value, unread)
        {
            let input = unread;
            matched.found.push(FoundValue { input, value });
            return true;
        }
        false
    }
}

/// Returns the last field with the client's address, if unquoted text of the client's stands before it.
pub(super) fn sender_after_text(template: &Template) -> Option<usize> {
    let mut roles = template.fields.iter().map(|field| field.role());
    let sender =
        roles.rposition(|it| matches!(it, Some(FieldRole::Client | FieldRole::Forwarded)))?;
    (template.fields[..sender].iter().any(may_be_longer)).then_some(sender)
}
