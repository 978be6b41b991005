//! Compiles a [`Template`] to a sequence of nom parsers, and runs it on lines.
//!
//! Each field first takes its shortest value. If the rest of the line then does not fit, a field
//! that may hold its own separator, such as a user agent, takes its next longer value.

mod check;
mod extent;
mod field;
mod further_fields;
mod long_urls;
mod usual_time;

use memchr::memmem::Finder;
use nom::Parser;

use super::Mismatch;
use super::fields::{FieldValues, FormatQuirk};
use super::grammar::expect;
use super::template::{FieldContent, Template};
use super::values::DurationUnit;
use crate::model::Field;
use extent::delimiter_beside;
use field::{FieldParser, Literal};
use further_fields::FurtherFields;
use long_urls::LongUrl;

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
    /// The line has further fields.
    Further,
    /// The same, unless another cut has fewer faults.
    LikelyFurther,
    /// A value holds a separator that such values seldom do. It may belong to another value, or
    /// start a further field.
    Doubtful,
}

/// The search for longer values in one line.
struct Retries {
    left: u32,
    fit: Fit,
}

/// The parser for the lines of one template.
#[derive(Debug)]
pub(super) struct TemplateParser {
    start: Literal,
    fields: Vec<FieldParser>,
    further_fields: FurtherFields,
    long_urls: Vec<LongUrl>,
    max_retries: u32,
    pub is_loose: bool,
    /// Whether its fields are parted by a mark, and not by spaces alone.
    pub has_delimiter: bool,
    doubled_quote: Option<Finder<'static>>,
}

/// What the fields of one line have matched.
struct LineValues<'a> {
    found: Vec<FoundValue<'a>>,
    /// A time in a strftime format, respelt.
    time: Option<String>,
    retries: Retries,
    has_further_fields: bool,
    /// Whether the last value may hold a neighbour's.
    may_have_taken_a_field: bool,
}

#[derive(Clone, Copy)]
struct FoundValue<'a> {
    /// The line from the start of the field.
    input: &'a [u8],
    /// Without its quotes, but with its escapes.
    value: &'a [u8],
}

impl TemplateParser {
    pub fn new(template: &Template, quirks: &[FormatQuirk], matching: Matching) -> Self {
        let has_escapes = !quirks.contains(&FormatQuirk::Raw);
        let compile = |index| FieldParser::new(template, index, matching, has_escapes);
        let fields = Vec::from_iter((0..template.fields.len()).map(compile));
        // Where values hold no spaces, a longer value would only swallow other columns.
        let has_spaces = !quirks.contains(&FormatQuirk::Plus);
        let has_delimiter = fields.iter().any(FieldParser::has_delimiter);
        Self {
            start: Literal::new(&template.start, template, matching),
            has_delimiter,
            doubled_quote: has_delimiter.then(|| Finder::new(b"\"\"")),
            fields,
            further_fields: FurtherFields::stated_by(template),
            long_urls: Vec::new(),
            is_loose: matching == Matching::Loose,
            max_retries: if has_spaces { MAX_RETRIES } else { 0 },
        }
    }

    /// Returns the parsers to try in turn: one for each matching, the first again for lines with
    /// any further fields, and a loose one if a tolerant one is among them. A picky one takes
    /// further fields itself where they are easy to tell.
    pub fn with_fallbacks(template: &Template, matchings: &[Matching]) -> Vec<Self> {
        let extended = Template {
            allows_further_fields: true,
            ..template.clone()
        };
        let further_fields = FurtherFields::at_first_try(template);
        // Between tabs, not even the last value takes the rest of the line.
        let has_tabs = delimiter_beside(template, template.fields.len()) == Some(b'\t');
        let exact = matchings.iter().map(|&matching| match matching {
            Matching::Picky if further_fields != FurtherFields::Refused => Self {
                further_fields,
                ..Self::first(if has_tabs { &extended } else { template })
            },
            Matching::Picky => Self::first(template),
            _ => Self::new(template, &[], matching),
        });
        let further = (matchings.first()).map(|&matching| Self::new(&extended, &[], matching));
        let loose = (matchings.contains(&Matching::Tolerant))
            .then(|| Self::new(template, &[], Matching::Loose));
        exact.chain(further).chain(loose).collect()
    }

    /// Returns the picky parser that a line meets first. It also settles URLs that hold the delimiter.
    fn first(template: &Template) -> Self {
        Self {
            long_urls: LongUrl::all_in(template),
            ..Self::new(template, &[], Matching::Picky)
        }
    }

    /// Returns the parsers for lines that have gained one ignored field at their end, two, and so on.
    pub fn with_gained_fields(template: &Template) -> Vec<Self> {
        let last_gap = template.fields.iter().rev().nth(1);
        let is_in_gap = |it: char| it == ' ' || FIELD_MARKS.contains(&(it as u8)) && it.is_ascii();
        let gap = last_gap.map_or("", |it| it.separator.trim_matches(|it| !is_in_gap(it)));
        let mut longer = template.clone();
        let count = if template.allows_further_fields {
            0
        } else {
            MAX_GAINED_FIELDS
        };
        Vec::from_iter((0..count).map(|_| {
            longer.push_text(if gap.is_empty() { " " } else { gap });
            longer.push_field(FieldContent::Anything);
            Self::first(&longer)
        }))
    }

    /// Returns the mark before the last field, unless that is a space.
    pub fn last_delimiter(&self) -> Option<u8> {
        self.fields.last()?.delimiter
    }

    /// Whether any text may follow the last field, however the line is cut.
    pub fn allows_any_rest(&self) -> bool {
        self.further_fields == FurtherFields::Allowed
    }

    /// Puts the values of a line into `values`, which is left unchanged if the line does not fit.
    #[inline(never)]
    pub fn parse<'a>(&self, line: &'a [u8], values: &mut FieldValues<'a>) -> Result<Fit, Mismatch> {
        let mut matched = self.no_values();
        self.sequence(line, &mut matched, |_| true)?;
        self.store(line, &matched, values);
        if matched.may_have_taken_a_field {
            Ok(Fit::Doubtful)
        } else if !matched.has_further_fields {
            Ok(matched.retries.fit)
        } else if self.further_fields == FurtherFields::AfterShortest {
            Ok(Fit::LikelyFurther)
        } else {
            Ok(matched.retries.fit.max(Fit::Further))
        }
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
        let is_as_logged = matched.time.is_none() && !self.has_escapes(line);
        for (parser, found) in self.fields.iter().zip(&matched.found).rev() {
            match parser.binding {
                None => {}
                Some(binding) if is_as_logged => values.put_borrowed(binding, found.value),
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

    /// Returns the value of every field, the ignored ones too.
    pub fn split<'a>(&self, line: &'a [u8]) -> Option<Vec<Field<'a>>> {
        let mut matched = self.no_values();
        self.sequence(line, &mut matched, |_| true).ok()?;
        let found = self.fields.iter().zip(matched.found);
        Some(found.map(|(parser, it)| parser.plain(it.value)).collect())
    }

    #[inline(always)]
    fn no_values<'a>(&self) -> LineValues<'a> {
        LineValues {
            found: Vec::with_capacity(self.fields.len()),
            time: None,
            retries: Retries {
                left: self.max_retries,
                fit: Fit::Clear,
            },
            has_further_fields: false,
            may_have_taken_a_field: false,
        }
    }

    /// Parses the fields in turn and then the end of the line, until `is_enough` takes a match. The
    /// error is the one that got furthest.
    #[inline(always)]
    fn sequence<'a>(
        &self,
        line: &'a [u8],
        matched: &mut LineValues<'a>,
        mut is_enough: impl FnMut(&LineValues<'a>) -> bool,
    ) -> Result<(), Mismatch> {
        let (mut input, ()) =
            expect("the start of a record", |input| self.start.parse(input)).parse(line)?;
        let mut furthest = Mismatch::at("a field", input);
        let mut ends_in_long_url = false;
        loop {
            input = self.take_shortest(input, matched);
            let is_whole = matched.found.len() == self.fields.len() && input.is_empty();
            let last = self.fields.last().zip(matched.found.last());
            matched.may_have_taken_a_field = is_whole
                && !ends_in_long_url
                && last.is_some_and(|(last, it)| last.may_have_taken_a_field(it.value, it.input));
            if (!is_whole || matched.may_have_taken_a_field)
                && let Some(rest) = self.lengthen_url(input, matched)
            {
                (input, ends_in_long_url) = (rest, rest.is_empty());
                continue;
            }
            let expected = match self.fields.get(matched.found.len()) {
                Some(parser) => parser.field.description(),
                None => {
                    let may_end = input.is_empty() || self.may_go_on(line, input, matched);
                    if may_end && is_enough(matched) {
                        matched.has_further_fields = !input.is_empty();
                        return Ok(());
                    }
                    "the end of the line"
                }
            };
            furthest = furthest.further(Mismatch::at(expected, input));
            input = (self.grow(&mut matched.found, &mut matched.retries)).ok_or(furthest)?;
        }
    }

    /// Adds the shortest value of each coming field, until one has none. Returns the text after them.
    #[inline(never)]
    fn take_shortest<'a>(&self, mut input: &'a [u8], matched: &mut LineValues<'a>) -> &'a [u8] {
        for parser in &self.fields[matched.found.len()..] {
            let parsed = match &parser.strftime {
                None => parser.parse(input, &mut matched.retries),
                Some(format) => parser.strftime(format, input).map(|(rest, text)| {
                    matched.time = Some(text);
                    (rest, &input[..0])
                }),
            };
            let Ok((rest, value)) = parsed else { break };
            matched.found.push(FoundValue { input, value });
            input = rest;
        }
        input
    }

    /// Goes back to a URL that the next field shows to be too short. Returns the text after its real end.
    /// `unread` follows the values so far.
    #[inline(never)]
    fn lengthen_url<'a>(&self, unread: &'a [u8], matched: &mut LineValues<'a>) -> Option<&'a [u8]> {
        let (found, retries) = (&mut matched.found, &mut matched.retries);
        let left = retries.left.checked_sub(1)?;
        let (index, input, length) = self.long_urls.iter().find_map(|url| {
            let FoundValue { input, value } = *found.get(url.index)?;
            let next = found.get(url.next_index).map_or(unread, |it| it.input);
            Some((url.index, input, url.real_length(input, value.len(), next)?))
        })?;
        found.truncate(index);
        found.push(FoundValue {
            input,
            value: &input[..length],
        });
        (retries.left, retries.fit) = (left, retries.fit.max(Fit::Further));
        Some(input.get(length + 1..).unwrap_or_default())
    }

    /// Goes back to the last field that has a longer value. Returns the text after that value.
    #[cold]
    fn grow<'a>(&self, found: &mut Vec<FoundValue<'a>>, retries: &mut Retries) -> Option<&'a [u8]> {
        loop {
            let FoundValue { input, value } = found.pop()?;
            let parser = &self.fields[found.len()];
            if let Ok((rest, value)) = parser.longer_than(value, input, retries) {
                found.push(FoundValue { input, value });
                return Some(rest);
            }
        }
    }

    /// Whether `more`, which follows the last field of `line`, may be further fields.
    fn may_go_on(&self, line: &[u8], more: &[u8], matched: &LineValues<'_>) -> bool {
        // Otherwise the last value goes on, as after a quote that is doubled.
        let is_parted = match (&line[..line.len() - more.len()], more) {
            ([.., b' '], _) => true,
            ([.., b'"'], [b'"', ..]) => false,
            _ => !more.first().is_some_and(u8::is_ascii_alphanumeric),
        };
        let has_grown = matched.retries.left < self.max_retries;
        match self.further_fields {
            FurtherFields::Allowed => is_parted,
            FurtherFields::AfterShortest if is_parted && !has_grown => {
                let fields = self.fields.iter().map(|parser| &parser.field);
                !further_fields::may_be_shifted(fields.zip(&matched.found), more)
            }
            _ => false,
        }
    }
}
