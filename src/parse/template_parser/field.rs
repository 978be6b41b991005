//! The parsers for one field of a template, and for the text after it.

use bstr::ByteSlice;
use nom::Parser;
use nom::bytes::complete::tag;
use nom::sequence::delimited;

use super::check::ValueCheck;
use super::extent::{
    Boundary, FieldExtent, delimiter_beside, most_words_after, without_last_words,
};
use super::literal::Literal;
use super::search::Retries;
use super::usual_end::UsualEnd;
use super::{Fit, Matching};
use crate::model::Field;
use crate::parse::grammar::{
    ParseResult, byte, no_match, till_byte, unescape, until_closing_quote,
};
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::strftime::strftime;
use crate::parse::template::{FieldContent, Template, TemplateField};
use crate::util::find;

#[derive(Debug)]
pub(super) struct FieldParser {
    pub field: TemplateField,
    pub binding: Option<RoleBinding>,
    /// The format of a time that the grammar of times does not read.
    pub strftime: Option<String>,
    separator: Literal,
    usual_end: UsualEnd,
    /// Whether it is a user agent, before which an unquoted URL may hold the delimiter.
    pub follows_url: bool,
    /// Whether a value may hold the separator, so that a longer one is worth trying.
    pub may_grow: bool,
    /// In an inferred layout any value may be in quotes when it needs them, as in CSV.
    may_be_quoted: bool,
    extent: FieldExtent,
    check: ValueCheck,
    /// For a user agent between spaces, the most words that can follow it.
    pub words_after: Option<usize>,
    matching: Matching,
    /// The mark between this field and its neighbour, unless that is a space.
    pub delimiter: Option<u8>,
    /// Whether the format escapes with a backslash.
    has_escapes: bool,
}

impl FieldParser {
    pub fn new(template: &Template, index: usize, matching: Matching, has_escapes: bool) -> Self {
        use FieldRole::{Agent, Path, Query, Referrer, Request, Url};
        let (field, delimiter) = (&template.fields[index], delimiter_beside(template, index));
        let may_grow = match (matching, field.role()) {
            _ if field.quoted => matches!(matching, Matching::Literal | Matching::Loose),
            (Matching::Picky, Some(Agent)) => delimiter.is_none(),
            (Matching::Picky, Some(Request)) => false,
            // Anywhere else, a URL could take what a later user agent has too much.
            (Matching::Picky, Some(Url | Path | Query | Referrer)) => {
                let next = template.fields.get(index + 1);
                delimiter.is_some() && next.is_some_and(|next| next.role() == Some(Agent))
            }
            (Matching::Tolerant | Matching::Loose, _) => may_be_longer(field),
            _ => field.may_hold_separator(),
        };
        let mut separator = Literal::new(&field.separator, template, matching);
        let may_be_last =
            has_only_headers_after(template, index) || is_quoted_before_spare_end(template, index);
        if matching != Matching::Literal && may_be_last {
            separator.allow_line_end();
        }
        let words_after = most_words_after(template, index).filter(|_| {
            (matching, field.role(), field.quoted) == (Matching::Picky, Some(Agent), false)
        });
        let extent = match matching {
            Matching::Literal => FieldExtent::literal(template, index),
            _ => FieldExtent::inferred(template, index),
        };
        let usual_end = match field.quoted {
            _ if let Some(words) = words_after => UsualEnd::before_last_words(words)
                .filter(|_| field.separator == " " && !separator.is_padded),
            _ if matches!(field.content, FieldContent::Strftime(_)) => None,
            true => (!separator.is_padded).then(|| UsualEnd::of_quoted(&field.separator)),
            false => UsualEnd::of_bare(&extent, &field.separator, separator.is_padded),
        };
        Self {
            usual_end: usual_end.unwrap_or_else(UsualEnd::unknown),
            follows_url: (matching, field.role()) == (Matching::Picky, Some(Agent))
                && delimiter.is_some()
                && (template.fields[..index].last()).is_some_and(|it| it.is_url() && !it.quoted),
            field: field.clone(),
            binding: match field.content {
                FieldContent::Value(binding) => Some(binding),
                _ => field.role().map(RoleBinding::new),
            },
            strftime: match &field.content {
                FieldContent::Strftime(format) => Some(format.clone()),
                _ => None,
            },
            separator,
            may_grow: may_grow && !matches!(field.content, FieldContent::Strftime(_)),
            // A user agent may have quotes of its own.
            may_be_quoted: field.quoted
                || matching != Matching::Literal
                    && (field.role() != Some(Agent) || delimiter.is_some()),
            extent,
            check: match matching {
                Matching::Literal => ValueCheck::literal(has_escapes),
                Matching::Picky if template.is_referrer_after_open_agent(index) => {
                    ValueCheck::ReferrerAfterAgent
                }
                _ => ValueCheck::inferred(field, matching, delimiter),
            },
            words_after,
            matching,
            delimiter: delimiter.filter(|_| matching != Matching::Literal),
            has_escapes,
        }
    }

    /// Like [`Self::parse`], but quicker, and it finds only values that end as most do.
    #[inline(always)]
    pub fn usual<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let (rest, value) = self.usual_end.parse(input)?;
        match (self.check).accepts(&self.field, value, self.usual_end.is_quoted) {
            true => Ok((rest, value)),
            false => no_match(),
        }
    }

    /// The shortest value that fits, and the separator after it.
    #[inline(always)]
    pub fn parse<'a>(&self, input: &'a [u8], retries: &mut Retries) -> ParseResult<'a, &'a [u8]> {
        let (rest, value) = self.shortest(input)?;
        match self.separator.parse(rest) {
            Ok((rest, ())) if self.accepts(value, input) => Ok((rest, value)),
            _ if self.may_grow => self.longer_than(value, input, retries),
            _ => no_match(),
        }
    }

    #[inline(always)]
    fn shortest<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let before_words = |words| without_last_words(input, words);
        self.value(self.words_after.map_or(0, before_words), input)
    }

    /// Like [`Self::parse`], for a value that did not do. Each try uses up one of the `retries`.
    #[inline(never)]
    pub fn longer_than<'a>(
        &self,
        mut value: &'a [u8],
        input: &'a [u8],
        retries: &mut Retries,
    ) -> ParseResult<'a, &'a [u8]> {
        while self.may_grow && retries.left > 0 {
            retries.left -= 1;
            let rest;
            (rest, value) = self.value(value.len() + 1, input)?;
            // The URL would take in the user agent after it.
            if self.matching == Matching::Picky && self.field.is_url() && value.contains(&b' ') {
                break;
            }
            if let Ok((rest, ())) = self.separator.parse(rest)
                && self.accepts(value, input)
            {
                if !self.is_expected_to_grow() {
                    retries.fit = Fit::Doubtful;
                }
                return Ok((rest, value));
            }
        }
        no_match()
    }

    /// The value that ends at the next separator after `value`, whatever it looks like.
    #[inline(never)]
    pub fn next_longer<'a>(&self, value: &[u8], input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let (rest, _) = self
            .extent
            .boundary
            .parse(skip(value.len() + 1, input)?.0)?;
        Ok((self.separator.parse(rest)?.0, self.before(rest, input)))
    }

    /// The shortest value, whatever it looks like, and the separator after it.
    #[inline(never)]
    pub fn unchecked<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let (rest, value) = self.value(0, input)?;
        Ok((self.separator.parse(rest)?.0, value))
    }

    /// A server's own format leaves no doubt, and words between spaces are found by growing.
    fn is_expected_to_grow(&self) -> bool {
        let has_words =
            self.field.role() == Some(FieldRole::Agent) || self.field.content == FieldContent::Text;
        self.matching == Matching::Literal || self.matching == Matching::Picky && has_words
    }

    /// Whether an unquoted URL or header takes the rest of the line, and holds the delimiter. A user
    /// agent may have its own after its first word, unless that is a tab.
    #[inline(always)]
    pub fn may_have_taken_a_field(&self, value: &[u8], input: &[u8]) -> bool {
        matches!(self.extent.boundary, Boundary::Line)
            && value != b"-"
            && self.holds_delimiter(value, input)
    }

    #[inline(never)]
    fn holds_delimiter(&self, value: &[u8], input: &[u8]) -> bool {
        let Some(mark) = self.delimiter else {
            return false;
        };
        let has_words = mark != b'\t' && !self.field.is_url();
        let end = if has_words { b' ' } else { mark };
        self.binding.is_some()
            && !self.is_in_quotes(input)
            && find::either(mark, end, value).is_some_and(|at| value[at] == mark)
    }

    /// The shortest value of at least `min_length` bytes, without its quotes.
    #[inline(always)]
    fn value<'a>(&self, min_length: usize, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        if self.is_in_quotes(input) {
            let quoted = self.quoted(min_length, input);
            if quoted.is_ok() || self.field.quoted || min_length > 0 {
                return quoted;
            }
        }
        // Servers write a dash without quotes for a value that is absent, and some quote only that.
        let is_word = self.matching.is_tolerant()
            && min_length == 0
            && matches!(self.extent.boundary, Boundary::Mark(b' '));
        if self.field.quoted && self.delimiter.is_none() && !is_word && !input.starts_with(b"-") {
            return no_match();
        }
        self.bare(min_length, input)
    }

    #[inline(always)]
    fn bare<'a>(&self, min_length: usize, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let (rest, _) = self.extent.parse(skip(min_length, input)?.0)?;
        Ok((rest, self.before(rest, input)))
    }

    /// Returns the value that starts `input` and ends where `rest` starts.
    #[inline(always)]
    fn before<'a>(&self, rest: &[u8], input: &'a [u8]) -> &'a [u8] {
        let value = &input[..input.len() - rest.len()];
        match self.separator.is_padded {
            true => value.trim_ascii_end(),
            false => value,
        }
    }

    #[inline(always)]
    fn quoted<'a>(&self, min_length: usize, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let (text, ()) = byte(b'"')(input)?;
        let (rest, _) = self.until_quote(skip(min_length, text)?.0)?;
        Ok((byte(b'"')(rest)?.0, &text[..text.len() - rest.len()]))
    }

    #[inline]
    fn is_in_quotes(&self, input: &[u8]) -> bool {
        input.starts_with(b"\"") && self.may_be_quoted
    }

    #[inline(always)]
    fn until_quote<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let closes = |after: &[u8]| self.may_grow || self.separator.parse(after).is_ok();
        if self.has_escapes {
            until_closing_quote(input, closes).map(|(rest, text)| (rest, text.raw))
        } else {
            till_byte(b'"')(input)
        }
    }

    /// A time in a strftime format, with its quotes and the separator.
    pub fn strftime<'a>(&self, format: &str, input: &'a [u8]) -> ParseResult<'a, String> {
        let quote = if self.field.quoted { "\"" } else { "" };
        let separator = |input| self.separator.parse(input);
        delimited(tag(quote), strftime(format), (tag(quote), separator)).parse(input)
    }

    /// Whether `value`, which was found at the start of `input`, can be this field's.
    #[inline(always)]
    pub fn accepts(&self, value: &[u8], input: &[u8]) -> bool {
        (self.check).accepts(&self.field, value, self.is_in_quotes(input))
    }

    /// Returns a value without its escapes.
    #[inline(always)]
    pub fn plain<'a>(&self, value: &'a [u8]) -> Field<'a> {
        match find::either(b'\\', b'"', value).filter(|_| self.has_escapes) {
            None => value.into(),
            // Between delimiters a quote may be doubled instead, as in CSV.
            Some(at) if value[at] == b'"' && self.delimiter.is_some() => {
                value.replace("\"\"", "\"").into()
            }
            Some(_) => unescape(value).into(),
        }
    }
}

/// Whether the rest of a line is blank for a request without a referrer and a user agent.
fn has_only_headers_after(template: &Template, index: usize) -> bool {
    let is_blank = |it: &TemplateField| it.separator.trim_ascii().is_empty();
    let is_header = |it: &TemplateField| {
        matches!(it.role(), Some(FieldRole::Agent | FieldRole::Referrer)) && !it.quoted
    };
    let later = &template.fields[index + 1..];
    !later.is_empty() && later.iter().all(|it| is_header(it) && is_blank(it))
}

/// Whether only an ignored word follows a field's closing quote. If it is empty, no value can move.
fn is_quoted_before_spare_end(template: &Template, index: usize) -> bool {
    matches!(&template.fields[index..], [own, last]
        if own.quoted && own.separator == " " && last.role().is_none() && !last.quoted && last.separator.is_empty())
}

/// Whether a field is not in quotes, and its value may hold the separator.
pub(super) fn may_be_longer(field: &TemplateField) -> bool {
    use FieldRole::{Forwarded, Path, Query};
    let is_text = matches!(field.role(), Some(Path | Query | Forwarded));
    !field.quoted && (is_text || field.may_hold_separator())
}

/// Any `length` bytes. Unlike nom's `take`, this is always inlined.
#[inline(always)]
fn skip(length: usize, input: &[u8]) -> ParseResult<'_, ()> {
    input
        .get(length..)
        .map_or_else(no_match, |rest| Ok((rest, ())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_finds_what_the_full_parser_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = 0;
        for gap in [
            "|", ",", " ", "\t", ", ", " | ", " : ", "] [", "  ", "  |  ", "\t  ",
        ] {
            for field in [
                "{}",
                "\"{}\"",
                "{agent}",
                "{referrer}",
                "{request}",
                "{time}",
            ] {
                let template: Template = format!("{field}{gap}{field}").parse().unwrap();
                for matching in [Matching::Literal, Matching::Picky, Matching::Tolerant] {
                    let [first, last] =
                        [0, 1].map(|at| FieldParser::new(&template, at, matching, true));
                    let own = match field {
                        "{request}" => "GET /a HTTP/1.1",
                        "{time}" => "2026-03-02T10:00:00",
                        _ => "a",
                    };
                    let pieces = [own, "1", "\"", "\\", ",", " ", ":", "|", "\t", gap];
                    for parser in [&first, &last].repeat(500) {
                        let text = String::from_iter((0..5).map(|_| pieces[random.usize(..10)]));
                        let input = text.as_bytes();
                        if let Ok(usual) = parser.usual_end.parse(input) {
                            let full = parser.shortest(input).ok().and_then(|(rest, value)| {
                                Some((parser.separator.parse(rest).ok()?.0, value))
                            });
                            assert_eq!(Some(usual), full, "{text:?} in {template} {matching:?}");
                            taken += 1;
                        }
                    }
                }
            }
        }
        assert!(taken > 10_000, "{taken}");
    }
}
