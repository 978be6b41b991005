//! Compiles a [`Template`] to a sequence of nom parsers, and runs it on lines.

mod check;
mod extent;
mod field;
mod long_agents;
mod long_urls;
mod next_field;
mod search;
mod usual_end;
mod usual_time;

use memchr::memmem::Finder;

use super::Mismatch;
use super::fields::{FieldValues, FormatQuirk};
use super::role::{FieldRole, RoleBinding};
use super::template::{FieldContent, Template};
use super::values::{DurationUnit, is_address, last_hop};
use crate::model::Field;
use field::{FieldParser, Literal, may_be_longer};
use long_agents::{LongAgent, is_likely_agents};
use long_urls::LongUrl;
use search::LineValues;

pub(super) use extent::{FIELD_MARKS, field_words, item, request_line};

/// How many longer values are tried in one line, over all of its fields.
const MAX_RETRIES: u32 = 200;
/// How many of the ways to cut a doubtful line are weighed.
const MAX_READINGS: usize = 16;
/// The most fields that lines may gain and still get a parser of their own.
const MAX_GAINED_FIELDS: usize = 8;

/// How much a value's look has to say in where its field ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Matching {
    /// For a server's own format, whose quotes and separators are certain.
    Literal,
    /// For a pattern that was worked out from lines. Each value must look like its role.
    Picky,
    /// For the junk requests and odd headers that such a pattern's lines may also hold.
    Tolerant,
    /// Also lets a value in quotes run past a quote and the separator. That would as well swallow
    /// the next field of a line that has further ones, so it is the last resort.
    Loose,
}

impl Matching {
    /// Those that an inferred or a pinned pattern is tried with, in turn.
    pub const INFERRED: &[Self] = &[Self::Picky, Self::Tolerant];

    fn is_tolerant(self) -> bool {
        matches!(self, Self::Tolerant | Self::Loose)
    }
}

/// How a line fits a template, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Clear,
    /// The line has more separators than the template, and the fields around them show where they belong.
    Longer,
    /// The same, where they belong to the user agent. In another layout they could be fields.
    LongerAgent,
    /// A value holds a separator that such values seldom do. It may belong to another value, or
    /// start a further field.
    Doubtful,
}

/// The fields of a line that has none of the optional ones.
#[derive(Debug)]
struct RequiredFields {
    count: usize,
    /// The parser for the last one, where it ends the line.
    last: FieldParser,
}

/// A line that fits beyond doubt.
pub(super) struct SureFit {
    pub fit: Fit,
    pub has_gained_fields: bool,
}

/// The parser for the lines of one template.
#[derive(Debug)]
pub(super) struct TemplateParser {
    start: Literal,
    fields: Vec<FieldParser>,
    /// The fields whose roles no other has, which are the quickest to store, and those with other roles.
    sole_roles: Vec<(usize, FieldRole)>,
    ranked_roles: Vec<(usize, RoleBinding)>,
    pub allows_further_fields: bool,
    long_urls: Vec<LongUrl>,
    long_agent: Option<LongAgent>,
    /// Set if the template ends in optional fields.
    required: Option<RequiredFields>,
    /// The last field with the client's address, if unquoted text of the client's stands before it.
    sender_after_text: Option<usize>,
    max_retries: u32,
    /// Whether its fields are parted by a mark, and not by spaces alone.
    pub has_delimiter: bool,
    /// Whether a user agent's end is found by counting words from the line's.
    counts_last_words: bool,
    doubled_quote: Option<Finder<'static>>,
}

impl TemplateParser {
    pub fn new(template: &Template, quirks: &[FormatQuirk], matching: Matching) -> Self {
        let has_escapes = !quirks.contains(&FormatQuirk::Raw);
        let compile = |index| FieldParser::new(template, index, matching, has_escapes);
        let fields = Vec::from_iter((0..template.fields.len()).map(compile));
        // Where values hold no spaces, a longer value would only swallow other columns.
        let has_spaces = !quirks.contains(&FormatQuirk::Plus);
        let has_delimiter = fields.iter().any(|field| field.delimiter.is_some());
        let bound = (fields.iter().enumerate()).filter_map(|(at, it)| Some((at, it.binding?)));
        let is_sole = |(_, binding): &(usize, RoleBinding)| {
            let alike = bound.clone().filter(|it| it.1.role == binding.role);
            alike.count() == 1 && binding.role != FieldRole::Duration
        };
        let (sole, ranked_roles): (Vec<_>, _) = bound.clone().partition(is_sole);
        Self {
            sole_roles: Vec::from_iter(sole.iter().map(|(at, binding)| (*at, binding.role))),
            ranked_roles,
            start: Literal::new(&template.start, template, matching),
            has_delimiter,
            counts_last_words: fields.iter().any(|it| it.words_after.is_some()),
            doubled_quote: has_delimiter.then(|| Finder::new(b"\"\"")),
            fields,
            allows_further_fields: template.allows_further_fields,
            long_urls: match matching {
                Matching::Picky => LongUrl::all_in(template),
                _ => Vec::new(),
            },
            long_agent: LongAgent::of(template).filter(|_| matching == Matching::Picky),
            required: None,
            sender_after_text: sender_after_text(template),
            max_retries: if has_spaces { MAX_RETRIES } else { 0 },
        }
    }

    /// Returns the parsers to try in turn: one for each matching, the first again for lines with
    /// further fields, and a loose one if a tolerant one is among them.
    pub fn with_fallbacks(template: &Template, matchings: &[Matching]) -> Vec<Self> {
        let extended = Template {
            allows_further_fields: true,
            ..template.clone()
        };
        let exact = (matchings.iter()).map(|&matching| Self::new(template, &[], matching));
        let further = (matchings.first()).map(|&matching| Self::new(&extended, &[], matching));
        let loose = (matchings.contains(&Matching::Tolerant))
            .then(|| Self::new(template, &[], Matching::Loose));
        exact.chain(further).chain(loose).collect()
    }

    /// Returns the parsers for lines that may have gained one ignored field at their end, two, and so on.
    pub fn with_gained_fields(template: &Template) -> Vec<Self> {
        let last_gap = template.fields.iter().rev().nth(1);
        let is_in_gap = |it: char| it == ' ' || FIELD_MARKS.contains(&(it as u8)) && it.is_ascii();
        let gap = last_gap.map_or("", |it| it.separator.trim_matches(|it| !is_in_gap(it)));
        let mut longer = template.clone();
        let counts = (0..MAX_GAINED_FIELDS).filter(|_| !template.allows_further_fields);
        Vec::from_iter(counts.map(|_| {
            longer.push_text(if gap.is_empty() { " " } else { gap });
            longer.push_field(FieldContent::Anything);
            let mut parser = Self::new(&longer, &[], Matching::Picky);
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

    /// Puts the values of a line into `values`, which is left unchanged if the line does not fit.
    #[inline(never)]
    pub fn parse<'a>(&self, line: &'a [u8], values: &mut FieldValues<'a>) -> Result<Fit, Mismatch> {
        let mut matched = self.no_values();
        self.sequence(line, &mut matched, |_| true)?;
        self.store(line, &matched, values);
        Ok(matched.fit())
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
        let (found, own) = (&matched.found, self.required.as_ref());
        let more_fields = found.len() - own.map_or(0, |own| own.count);
        let after = |index: Option<usize>| {
            let later = index.map_or(&[][..], |at| &found[at + 1..]);
            later.iter().take(more_fields).map(|it| it.value)
        };
        // A client could end its text in any address, and so pass its real one off as a later field.
        let may_be_forged = after(self.sender_after_text).any(|it| is_address(last_hop(it)));
        let open_agent = self.long_agent.filter(|it| own.is_some() && it.is_open());
        let may_cut_agent = after(open_agent.map(|it| it.index)).any(is_likely_agents);
        if may_be_forged || may_cut_agent || matched.fit() == Fit::Doubtful {
            return None;
        }
        self.store(line, &matched, values);
        let gained = own.and_then(|own| found.get(own.count));
        let is_trimmed = |rest: &[u8]| rest.is_empty() && self.last_delimiter() == Some(b'\t');
        Some(SureFit {
            fit: matched.fit(),
            has_gained_fields: gained.is_some_and(|it| !is_trimmed(it.input)),
        })
    }

    /// Passes `is_enough` the values for each way in which a line fits, the shortest first.
    pub fn each_reading<'a>(
        &self,
        line: &'a [u8],
        unit: DurationUnit,
        mut is_enough: impl FnMut(FieldValues<'a>) -> bool,
    ) {
        let mut count = 0;
        // The search ends in a mismatch when it has found them all.
        let _ = self.sequence(line, &mut self.no_values(), |matched| {
            let mut values = FieldValues::new(unit);
            self.store(line, matched, &mut values);
            count += 1;
            is_enough(values) || count == MAX_READINGS
        });
    }

    #[inline(never)]
    fn store<'a>(&self, line: &[u8], matched: &LineValues<'a>, values: &mut FieldValues<'a>) {
        if matched.time.is_none() && !self.has_escapes(line) {
            let value = |index: usize| matched.found.get(index).map_or(&[][..], |it| it.value);
            values.put_sole(self.sole_roles.iter().map(|it| (it.1, value(it.0))));
            for &(index, binding) in self.ranked_roles.iter().rev() {
                values.put_borrowed(binding, value(index));
            }
        } else {
            self.store_rewritten(matched, values);
        }
    }

    #[inline(never)]
    fn store_rewritten<'a>(&self, matched: &LineValues<'a>, values: &mut FieldValues<'a>) {
        for (parser, found) in self.fields.iter().zip(&matched.found).rev() {
            match parser.binding {
                None => {}
                Some(binding) if parser.strftime.is_some() => values.put(
                    binding,
                    matched.time.clone().unwrap_or_default().into_bytes().into(),
                ),
                Some(binding) => values.put(binding, parser.plain(found.value)),
            }
        }
    }

    /// One search of the line is quicker than one of each value. A quote may be doubled, as in CSV.
    #[inline(always)]
    fn has_escapes(&self, line: &[u8]) -> bool {
        let has_backslash = || memchr::memchr(b'\\', line).is_some();
        match &self.doubled_quote {
            None => has_backslash(),
            Some(doubled) => {
                memchr::memchr2(b'\\', b'"', line).is_some()
                    && (has_backslash() || doubled.find(line).is_some())
            }
        }
    }

    pub fn fit(&self, line: &[u8]) -> Option<Fit> {
        let mut matched = self.no_values();
        self.sequence(line, &mut matched, |_| true).ok()?;
        Some(matched.fit())
    }

    /// Returns the value of every field, the ignored ones too.
    pub fn split<'a>(&self, line: &'a [u8]) -> Option<Vec<Field<'a>>> {
        let mut matched = self.no_values();
        self.sequence(line, &mut matched, |_| true).ok()?;
        let found = self.fields.iter().zip(matched.found);
        Some(found.map(|(parser, it)| parser.plain(it.value)).collect())
    }
}

fn sender_after_text(template: &Template) -> Option<usize> {
    let mut roles = template.fields.iter().map(|field| field.role());
    let sender =
        roles.rposition(|it| matches!(it, Some(FieldRole::Client | FieldRole::Forwarded)))?;
    (template.fields[..sender].iter().any(may_be_longer)).then_some(sender)
}
