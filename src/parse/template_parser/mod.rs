//! Compiles a [`Template`] to a sequence of nom parsers, and runs it on lines.

mod check;
mod extent;
mod field;
mod literal;
mod long_agents;
mod long_urls;
mod next_field;
mod optional_fields;
mod role_store;
mod search;
mod usual_end;
mod usual_time;

use super::Mismatch;
use super::fields::{FieldValues, FormatQuirk};
use super::template::Template;
use super::values::DurationUnit;
use crate::model::Field;
use field::FieldParser;
use literal::Literal;
use long_agents::LongAgent;
use long_urls::LongUrl;
use optional_fields::{RequiredFields, sender_after_text};
use role_store::RoleStore;
use search::LineValues;

pub(super) use extent::{delimiter_beside, field_words, item, request_line};
pub(super) use optional_fields::MAX_GAINED_FIELDS;

/// How many longer values are tried in one line, over all of its fields.
const MAX_RETRIES: u32 = 200;
/// How many of the ways to cut a doubtful line are weighed.
const MAX_READINGS: usize = 16;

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

/// The parser for the lines of one template.
#[derive(Debug)]
pub(super) struct TemplateParser {
    start: Literal,
    /// The blank that a line starts with if its first value is empty.
    first_gap: Option<u8>,
    may_end_in_space: bool,
    fields: Vec<FieldParser>,
    pub allows_further_fields: bool,
    long_urls: Vec<LongUrl>,
    long_agent: Option<LongAgent>,
    /// Set if the template ends in optional fields.
    required: Option<RequiredFields>,
    sender_after_text: Option<usize>,
    max_retries: u32,
    /// Whether its fields are parted by a mark, and not by spaces alone.
    pub has_delimiter: bool,
    /// Whether a user agent's end is found by counting words from the line's.
    counts_last_words: bool,
    roles: RoleStore,
}

impl TemplateParser {
    pub fn new(template: &Template, quirks: &[FormatQuirk], matching: Matching) -> Self {
        let has_escapes = !quirks.contains(&FormatQuirk::Raw);
        let compile = |index| FieldParser::new(template, index, matching, has_escapes);
        let fields = Vec::from_iter((0..template.fields.len()).map(compile));
        // Where values hold no spaces, a longer value would only swallow other columns.
        let has_spaces = !quirks.contains(&FormatQuirk::Plus);
        let has_delimiter = fields.iter().any(|field| field.delimiter.is_some());
        Self {
            start: Literal::new(&template.start, template, matching),
            first_gap: template
                .first_gap()
                .filter(|_| matching != Matching::Literal),
            may_end_in_space: matching != Matching::Literal && template.may_end_in_space(),
            has_delimiter,
            counts_last_words: fields.iter().any(|it| it.words_after.is_some()),
            roles: RoleStore::new(&fields, has_delimiter),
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

    /// Puts the values of a line into `values`, which is left unchanged if the line does not fit.
    #[inline(never)]
    pub fn parse<'a>(&self, line: &'a [u8], values: &mut FieldValues<'a>) -> Result<Fit, Mismatch> {
        let mut matched = self.no_values();
        self.sequence(line, &mut matched, |_| true)?;
        self.roles.put(&self.fields, line, &matched, values);
        Ok(matched.fit())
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
            self.roles.put(&self.fields, line, matched, &mut values);
            count += 1;
            is_enough(values) || count == MAX_READINGS
        });
    }

    /// Trims a line, but for the blanks beside an empty first or last value.
    #[inline(never)]
    pub fn trim<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let line = match line.first().copied() == self.first_gap {
            true => line,
            false => line.trim_ascii_start(),
        };
        match self.may_end_in_space && line.ends_with(b" ") {
            true => line,
            false => line.trim_ascii_end(),
        }
    }

    /// Returns how a line fits, if it does.
    pub fn fit(&self, line: &[u8]) -> Option<Fit> {
        Some(self.first_match(line)?.fit())
    }

    /// Returns the value of every field, the ignored ones too.
    pub fn split<'a>(&self, line: &'a [u8]) -> Option<Vec<Field<'a>>> {
        let found = self.fields.iter().zip(self.first_match(line)?.found);
        Some(found.map(|(parser, it)| parser.plain(it.value)).collect())
    }

    /// The lines of a sample keep the blanks at their ends, since each template takes those its own way.
    fn first_match<'a>(&self, line: &'a [u8]) -> Option<LineValues<'a>> {
        let mut matched = self.no_values();
        self.sequence(self.trim(line), &mut matched, |_| true)
            .ok()?;
        Some(matched)
    }
}
