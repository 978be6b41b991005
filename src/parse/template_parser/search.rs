//! The search for the places where a line's fields end.
//!
//! Each field first takes its shortest value. If the rest of the line then does not fit, a field
//! that may hold its own separator, such as a user agent, takes its next longer value.

use nom::Parser;

use super::field::FieldParser;
use super::{Fit, TemplateParser};
use crate::parse::Mismatch;
use crate::parse::grammar::{ParseResult, expect, in_registers};
use crate::parse::infer::{is_browser, is_status_code};
use crate::parse::role::FieldRole;
use crate::parse::values::{is_link, present};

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
    /// Whether [`TemplateParser::lengthen`] has found that it holds only its own delimiters.
    ends_in_long_value: bool,
}

impl LineValues<'_> {
    #[inline(always)]
    fn ends_in_dash(&self) -> bool {
        self.found.last().is_some_and(|it| it.value == b"-")
    }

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
            ends_in_long_value: false,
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
        loop {
            input = self.take_shortest(input, matched);
            let mut has_all = matched.found.len() == self.fields.len();
            if !has_all && self.required.is_some() && self.end_early(input, matched) {
                (input, has_all) = (b"", true);
            }
            let is_whole = has_all && input.is_empty();
            matched.may_have_taken_a_field = is_whole && self.may_have_taken_a_field(matched);
            if (!is_whole || matched.may_have_taken_a_field)
                && let Some(rest) = self.lengthen(input, matched)
            {
                input = rest;
                continue;
            }
            if (is_whole || has_all && self.may_go_on(line, input)) && is_enough(matched) {
                if !is_whole {
                    matched.retries.fit = matched.retries.fit.max(Fit::Longer);
                } else if matched.retries.fit == Fit::Longer && self.may_have_cut_url(matched) {
                    matched.retries.fit = Fit::Doubtful;
                }
                return Ok(());
            }
            input = self.grow(input, matched, &mut furthest).ok_or(furthest)?;
        }
    }

    #[inline(always)]
    fn may_have_taken_a_field(&self, matched: &LineValues<'_>) -> bool {
        let last = self.fields.last().zip(matched.found.last());
        !matched.ends_in_long_value
            && last.is_some_and(|(last, it)| last.may_have_taken_a_field(it.value, it.input))
    }

    /// Between spaces, a number in a lengthened URL may pass for the status. The line then still fits, since
    /// a header takes in the real one.
    #[inline(never)]
    fn may_have_cut_url(&self, matched: &LineValues<'_>) -> bool {
        let is_odd = |(parser, found): (&FieldParser, &FoundValue<'_>)| match parser.field.role() {
            _ if present(found.value).is_empty() => false,
            Some(FieldRole::Referrer) => !is_link(found.value),
            Some(FieldRole::Agent) => {
                !is_browser(found.value) && found.value.split(|it| *it == b' ').any(is_status_code)
            }
            _ => false,
        };
        self.long_urls.iter().any(|it| it.next.delimiter == b' ')
            && self.fields.iter().zip(&matched.found).any(is_odd)
    }

    /// Adds the shortest value of each coming field, until one has none. Returns the text after them.
    #[inline(never)]
    fn take_shortest<'a>(&self, mut input: &'a [u8], matched: &mut LineValues<'a>) -> &'a [u8] {
        for parser in &self.fields[matched.found.len()..] {
            if parser.follows_url && !is_browser(input) && !matched.ends_in_dash() {
                input = self.after_whole_url(input, matched);
            }
            let parsed = match parser.usual(input) {
                Ok(found) => Ok(found),
                Err(_) => in_registers(any_value(parser, input, matched)),
            };
            let Ok((rest, value)) = parsed else { break };
            matched.found.push(FoundValue { input, value });
            input = rest;
        }
        input
    }

    /// Lengthens the last value at once, if it is a URL and `unread` starts with no user agent. Any
    /// piece of it would do as one, and only a later field would fail.
    #[inline(never)]
    fn after_whole_url<'a>(&self, unread: &'a [u8], matched: &mut LineValues<'a>) -> &'a [u8] {
        let count = matched.found.len();
        if let Some(url) = self.long_urls.iter().find(|it| it.index + 1 == count)
            && let Some(found) = matched.found.last_mut()
            && let Some(length) = url.real_length(found.input, found.value.len(), unread)
        {
            found.value = &found.input[..length];
            matched.retries.fit = matched.retries.fit.max(Fit::Longer);
            return found.input.get(length + 1..).unwrap_or_default();
        }
        unread
    }

    /// Goes back to a URL or user agent that the next field shows to be too short. Returns the text after
    /// its real end. `unread` follows the values so far.
    #[inline(never)]
    fn lengthen<'a>(&self, unread: &'a [u8], matched: &mut LineValues<'a>) -> Option<&'a [u8]> {
        let (found, retries) = (&mut matched.found, &mut matched.retries);
        let left = retries.left.checked_sub(1)?;
        let text_at = |index: usize| found.get(index).map_or(unread, |it| it.input);
        let url = self.long_urls.iter().find_map(|url| {
            let FoundValue { input, value } = *found.get(url.index)?;
            let length = url.real_length(input, value.len(), text_at(url.next.index))?;
            let rest = input.get(length + 1..).unwrap_or_default();
            Some((url.index, rest, &input[..length], Fit::Longer))
        });
        let (index, rest, value, fit) = url.or_else(|| {
            let agent = self.long_agent.as_ref()?;
            let (short, later) = (*found.get(agent.index)?, text_at(agent.index + 1));
            // After a lengthened URL, its start is a guess already.
            if matches!(retries.fit, Fit::Longer | Fit::Doubtful) && !is_browser(short.input) {
                return None;
            }
            let (rest, value) = agent.whole(&self.fields, short, later)?;
            let may_be_fields =
                self.required.is_some() && agent.may_be_gained(&value[short.value.len()..]);
            (!may_be_fields).then_some((agent.index, rest, value, Fit::LongerAgent))
        })?;
        found.truncate(index + 1);
        found[index].value = value;
        (retries.left, retries.fit) = (left, retries.fit.max(fit));
        matched.ends_in_long_value = rest.is_empty();
        Some(rest)
    }

    /// Goes back to the last field that has a longer value. Returns the text after that value.
    /// `furthest` moves on to the `unread` text, if no earlier try has got so far.
    #[inline(never)]
    fn grow<'a>(
        &self,
        unread: &[u8],
        matched: &mut LineValues<'a>,
        furthest: &mut Mismatch,
    ) -> Option<&'a [u8]> {
        matched.ends_in_long_value = false;
        let (found, retries) = (&mut matched.found, &mut matched.retries);
        let next = self.fields.get(found.len());
        let expected = next.map_or("the end of the line", |it| it.field.description());
        *furthest = furthest.further(Mismatch::at(expected, unread));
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
    #[inline(never)]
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

/// The shortest value that fits a field, and the separator after it.
#[inline(never)]
fn any_value<'a>(
    parser: &FieldParser,
    input: &'a [u8],
    matched: &mut LineValues<'a>,
) -> ParseResult<'a, &'a [u8]> {
    let Some(format) = &parser.strftime else {
        return parser.parse(input, &mut matched.retries);
    };
    let (rest, text) = parser.strftime(format, input)?;
    matched.time = Some(text);
    Ok((rest, &input[..0]))
}
