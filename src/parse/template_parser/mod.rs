//! Compiles a [`Template`] to a sequence of nom parsers, and runs it on lines.
//!
//! Each field first takes its shortest value. If the rest of the line then does not fit, a field
//! that may hold its own separator, such as a user agent, takes its next longer value.

mod extent;
mod field;

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{eof, rest, verify};

use super::Mismatch;
use super::fields::{FieldValues, FormatQuirk};
use super::grammar::{ParseResult, expect};
use super::template::Template;
use super::values::DurationUnit;
use crate::model::Field;
use field::{FieldParser, Literal};

pub(super) use extent::{FIELD_MARKS, item, request_line};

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

/// How a line fits a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    Clear,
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
    pub allows_more_fields: bool,
    max_retries: u32,
    may_double_quotes: bool,
}

/// What the fields of one line have matched.
struct LineValues<'a> {
    found: Vec<FoundValue<'a>>,
    /// A time in a strftime format, respelt.
    time: Option<String>,
    retries: Retries,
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
        Self {
            start: Literal::new(&template.start, template, matching),
            may_double_quotes: fields.iter().any(FieldParser::may_double_quotes),
            fields,
            allows_more_fields: template.allows_more_fields,
            max_retries: if has_spaces { MAX_RETRIES } else { 0 },
        }
    }

    /// Returns the parsers to try in turn: one for each matching, the first again for lines with
    /// further fields, and a loose one if a tolerant one is among them.
    pub fn with_fallbacks(template: &Template, matchings: &[Matching]) -> Vec<Self> {
        let extended = Template {
            allows_more_fields: true,
            ..template.clone()
        };
        let exact = matchings.iter().map(|matching| (template, matching));
        let all = exact.chain(matchings.first().map(|matching| (&extended, matching)));
        let loose =
            (matchings.contains(&Matching::Tolerant)).then_some((template, &Matching::Loose));
        all.chain(loose)
            .map(|(template, matching)| Self::new(template, &[], *matching))
            .collect()
    }

    /// Puts the values of a line into `values`, which is left unchanged if the line does not fit.
    #[inline(never)]
    pub fn parse<'a>(&self, line: &'a [u8], values: &mut FieldValues<'a>) -> Result<Fit, Mismatch> {
        let matched = self.sequence(line, |_| true)?;
        self.store(line, &matched, values);
        let last = self.fields.last().zip(matched.found.last());
        match last.is_some_and(|(parser, it)| parser.may_have_taken_a_field(it.value, it.input)) {
            true => Ok(Fit::Doubtful),
            false => Ok(matched.retries.fit),
        }
    }

    /// Returns the values for each way in which a line fits, the shortest first.
    pub fn readings<'a>(&self, line: &'a [u8], unit: DurationUnit) -> Vec<FieldValues<'a>> {
        let mut readings = Vec::new();
        // The search ends in a mismatch when it has found them all.
        let _ = self.sequence(line, |matched| {
            let mut values = FieldValues::new(unit);
            self.store(line, matched, &mut values);
            readings.push(values);
            readings.len() == MAX_READINGS
        });
        readings
    }

    #[inline(always)]
    fn store<'a>(&self, line: &[u8], matched: &LineValues<'a>, values: &mut FieldValues<'a>) {
        // One search of the line is quicker than one of each value.
        let has_escapes = match self.may_double_quotes {
            true => memchr::memchr2(b'\\', b'"', line),
            false => memchr::memchr(b'\\', line),
        };
        for (parser, found) in self.fields.iter().zip(&matched.found).rev() {
            match parser.binding {
                None => {}
                Some(binding) if parser.strftime.is_some() => values.put(
                    binding,
                    matched.time.clone().unwrap_or_default().into_bytes().into(),
                ),
                Some(binding) if has_escapes.is_some() => {
                    values.put(binding, parser.plain(found.value))
                }
                Some(binding) => values.put_borrowed(binding, found.value),
            }
        }
    }

    /// Returns the value of every field, the ignored ones too.
    pub fn split<'a>(&self, line: &'a [u8]) -> Option<Vec<Field<'a>>> {
        let found = self
            .fields
            .iter()
            .zip(self.sequence(line, |_| true).ok()?.found);
        Some(found.map(|(parser, it)| parser.plain(it.value)).collect())
    }

    /// Parses the fields in turn and then the end of the line, until `is_enough` takes a match. The
    /// error is the one that got furthest.
    #[inline(always)]
    fn sequence<'a>(
        &self,
        line: &'a [u8],
        mut is_enough: impl FnMut(&LineValues<'a>) -> bool,
    ) -> Result<LineValues<'a>, Mismatch> {
        let (mut input, ()) =
            expect("the start of a record", |input| self.start.parse(input)).parse(line)?;
        let mut furthest = Mismatch::at("a field", input);
        let mut matched = LineValues {
            found: Vec::with_capacity(self.fields.len()),
            time: None,
            retries: Retries {
                left: self.max_retries,
                fit: Fit::Clear,
            },
        };
        loop {
            let expected = match self.fields.get(matched.found.len()) {
                Some(parser) => {
                    let parsed = match &parser.strftime {
                        None => parser.parse(input, &mut matched.retries),
                        Some(format) => parser.strftime(format, input).map(|(rest, text)| {
                            matched.time = Some(text);
                            (rest, &input[..0])
                        }),
                    };
                    if let Ok((rest, value)) = parsed {
                        matched.found.push(FoundValue { input, value });
                        input = rest;
                        continue;
                    }
                    parser.field.description()
                }
                None if self.end_of_line(line, input).is_ok() && is_enough(&matched) => {
                    return Ok(matched);
                }
                None => "the end of the line",
            };
            furthest = furthest.further(Mismatch::at(expected, input));
            input = (self.grow(&mut matched.found, &mut matched.retries)).ok_or(furthest)?;
        }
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

    #[inline]
    fn end_of_line<'a>(&self, line: &[u8], input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let more_fields = verify(rest, |more: &[u8]| {
            // Otherwise the last value goes on, as after a quote that is doubled.
            let is_parted = || match (&line[..line.len() - more.len()], more) {
                ([.., b' '], _) => true,
                ([.., b'"'], [b'"', ..]) => false,
                _ => !more.first().is_some_and(u8::is_ascii_alphanumeric),
            };
            self.allows_more_fields && is_parted()
        });
        alt((eof, more_fields)).parse(input)
    }
}
