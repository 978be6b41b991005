//! The search for the places where a line's fields end.
//!
//! Each field first takes its shortest value. If the rest of the line then does not fit, a field
//! that may hold its own separator, such as a user agent, takes its next longer value.

use nom::Parser;

use super::{Fit, TemplateParser};
use crate::parse::Mismatch;
use crate::parse::grammar::expect;

/// The search for longer values in one line.
pub(super) struct Retries {
    pub left: u32,
    pub fit: Fit,
}

/// What the fields of one line have matched.
pub(super) struct LineValues<'a> {
    pub found: Vec<FoundValue<'a>>,
    /// A time in a strftime format, respelt.
    pub time: Option<String>,
    pub retries: Retries,
    /// Whether the last value may hold a neighbour's.
    may_have_taken_a_field: bool,
}

impl LineValues<'_> {
    pub fn fit(&self) -> Fit {
        match self.may_have_taken_a_field {
            true => Fit::Doubtful,
            false => self.retries.fit,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct FoundValue<'a> {
    /// The line from the start of the field.
    pub input: &'a [u8],
    /// Without its quotes, but with its escapes.
    pub value: &'a [u8],
}

impl TemplateParser {
    #[inline(always)]
    pub(super) fn no_values<'a>(&self) -> LineValues<'a> {
        LineValues {
            found: Vec::with_capacity(self.fields.len()),
            time: None,
            retries: Retries {
                left: self.max_retries,
                fit: Fit::Clear,
            },
            may_have_taken_a_field: false,
        }
    }

    /// Parses the fields in turn and then the end of the line, until `is_enough` takes a match. The
    /// error is the one that got furthest.
    #[inline(always)]
    pub(super) fn sequence<'a>(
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
                    let may_end = input.is_empty() || self.may_go_on(line, input);
                    if may_end && is_enough(matched) {
                        if !input.is_empty() {
                            matched.retries.fit = matched.retries.fit.max(Fit::Longer);
                        }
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
        (retries.left, retries.fit) = (left, retries.fit.max(Fit::Longer));
        Some(input.get(length + 1..).unwrap_or_default())
    }

    /// Goes back to the last field that has a longer value. Returns the text after that value.
    #[cold]
    fn grow<'a>(&self, found: &mut Vec<FoundValue<'a>>, retries: &mut Retries) -> Option<&'a [u8]> {
        loop {
            let FoundValue { input, value } = found.pop()?;
            let parser = &self.fields[found.len()];
            if parser.may_grow
                && let Ok((rest, value)) = parser.longer_than(value, input, retries)
            {
                found.push(FoundValue { input, value });
                return Some(rest);
            }
        }
    }

    /// Whether `more`, which follows the last field of `line`, may be further fields.
    fn may_go_on(&self, line: &[u8], more: &[u8]) -> bool {
        // Otherwise the last value goes on, as after a quote that is doubled.
        let is_parted = || match (&line[..line.len() - more.len()], more) {
            ([.., b' '], _) => true,
            ([.., b'"'], [b'"', ..]) => false,
            _ => !more.first().is_some_and(u8::is_ascii_alphanumeric),
        };
        self.allows_further_fields && is_parted()
    }
}
