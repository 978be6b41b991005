//! Where a value that is not in quotes ends.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till};
use nom::combinator::{recognize, rest};
use nom::multi::many0_count;

use super::usual_time::{after_seconds, usual_time};
use crate::parse::datetime;
use crate::parse::grammar::{
    ParseResult, byte, in_registers, literal, no_match, short_literal, till_byte, while_byte,
};
use crate::parse::role::FieldRole;
use crate::parse::template::{FIELD_MARKS, FieldContent, Template, TemplateField};
use crate::util::find;

/// The pieces of `text` between spaces, quotes and [`FIELD_MARKS`].
pub(in crate::parse) fn field_words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    let is_gap = |byte: &u8| matches!(byte, b' ' | b'"') || FIELD_MARKS.contains(byte);
    text.split(is_gap).filter(|word| !word.is_empty())
}

#[derive(Debug)]
pub(super) struct FieldExtent {
    pub shape: ValueShape,
    pub boundary: Boundary,
}

/// A kind of value that may hold what would otherwise end it.
#[derive(Debug)]
pub(super) enum ValueShape {
    Plain,
    /// It ends where the grammar of times does.
    Time,
    /// The same, unless the text up to the boundary is a whole time. `,200` may be no fraction.
    ShortTime,
    /// It ends after its protocol, unless it is junk.
    Request,
    /// It never ends between two brackets.
    Agent,
}

#[derive(Debug)]
// A plain tag is quicker to match than one that is packed into the `Vec`.
#[repr(u8)]
pub(super) enum Boundary {
    /// Before this text.
    Text(Vec<u8>),
    /// Before this mark, or at the end of the line.
    Mark(u8),
    /// Before a comma or semicolon that has no space after it, as those in a value have.
    Item(u8),
    /// Before a space that is not inside a list.
    List,
    /// Like `List`, but also before a tab or a bar, which may start further fields.
    LastList,
    /// Before a space or a tab, which no URL holds.
    LastUrl,
    Line,
}

impl FieldExtent {
    /// For a server's own format.
    pub fn literal(template: &Template, index: usize) -> Self {
        let is_time = template.fields[index].is_time();
        Self {
            shape: if is_time {
                ValueShape::Time
            } else {
                ValueShape::Plain
            },
            boundary: Boundary::literal(template, index),
        }
    }

    /// For a pattern that was worked out from lines.
    pub fn inferred(template: &Template, index: usize) -> Self {
        let (field, boundary) = (&template.fields[index], Boundary::inferred(template, index));
        let mark = field.separator.trim_start_matches(' ').bytes().next();
        let is_among = |marks: &[u8]| mark.is_some_and(|mark| marks.contains(&mark));
        let has_date = template
            .fields
            .iter()
            .any(|it| it.role() == Some(FieldRole::Date));
        let shape = match field.role() {
            // Beside a date, the time of day may be six bare digits.
            Some(FieldRole::Time) if has_date && is_among(FIELD_MARKS) => ValueShape::Plain,
            // No time holds these, so the grammar is not needed to find its end.
            _ if field.is_time() && is_among(b"])}>'|;\t") => ValueShape::Plain,
            _ if field.is_time() && is_among(b",") => ValueShape::ShortTime,
            _ if field.is_time() => ValueShape::Time,
            _ if matches!(boundary, Boundary::Line) => ValueShape::Plain,
            Some(FieldRole::Request) => ValueShape::Request,
            Some(FieldRole::Agent) if !is_among(b")]") => ValueShape::Agent,
            _ => ValueShape::Plain,
        };
        Self { shape, boundary }
    }

    #[inline(always)]
    pub fn parse<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        in_registers(match self.shape {
            ValueShape::Plain => self.plain(input),
            ValueShape::Time => time(input),
            ValueShape::ShortTime => self.short_time(input),
            ValueShape::Request => request_line(input).or_else(|_| self.plain(input)),
            ValueShape::Agent => outside_brackets(input, &self.boundary),
        })
    }

    #[inline(never)]
    fn plain<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        self.boundary.parse(input)
    }

    #[inline(never)]
    fn short_time<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        let is_time = |text: &[u8]| {
            after_seconds(text).is_some()
                || datetime::whole(text).is_some_and(|it| it.time.is_some())
        };
        match self.boundary.parse(input) {
            Ok((rest, text)) if is_time(text) => Ok((rest, text)),
            _ => time(input),
        }
    }
}

impl Boundary {
    fn literal(template: &Template, index: usize) -> Self {
        let field = &template.fields[index];
        match field.separator.as_str() {
            // As the first field of `$host$request_uri` does.
            "" if index + 1 < template.fields.len() => Self::Text(b"/".into()),
            "" if field.may_hold_separator() && !template.allows_further_fields => Self::Line,
            "" => Self::LastList,
            " " if !field.may_hold_separator() => Self::List,
            separator => Self::Text(separator.into()),
        }
    }

    fn inferred(template: &Template, index: usize) -> Self {
        let field = &template.fields[index];
        let separator = field.separator.as_bytes();
        let is_last = index + 1 == template.fields.len();
        let takes_rest = field.may_hold_separator() && !template.allows_further_fields;
        // A URL may end in a comma, and is still no list.
        let space = if field.may_hold_separator() || field.is_url() {
            Self::Mark(b' ')
        } else {
            Self::List
        };
        match (separator, delimiter_beside(template, index)) {
            ([], _) if !is_last && template.fields[index + 1].quoted => Self::Mark(b'"'),
            ([], Some(mark)) if is_last && !takes_rest => Self::Mark(mark),
            ([], None) if is_last && !takes_rest && field.is_url() => Self::LastUrl,
            ([], _) => Self::literal(template, index),
            // A list would go on over this separator.
            ([b' ', b':', ..], None) => Self::Mark(b' '),
            ([b' ', ..], None) => space,
            _ if template.is_padded() => match field.separator.trim_start_matches(' ').as_bytes() {
                [mark, ..] if !mark.is_ascii_alphanumeric() => Self::Mark(*mark),
                _ => space,
            },
            ([mark @ (b',' | b';')], _) => Self::Item(*mark),
            ([mark], _) => Self::Mark(*mark),
            _ => Self::Text(separator.into()),
        }
    }

    #[inline(always)]
    pub fn parse<'a>(&self, input: &'a [u8]) -> ParseResult<'a, &'a [u8]> {
        match self {
            Self::Text(text) => before(input, text),
            Self::Mark(mark) => till_byte(*mark)(input),
            Self::Item(mark) => item(input, *mark),
            Self::List => list_before_space(input),
            Self::LastList => list(input, |text| {
                text.iter()
                    .position(|b| matches!(b, b' ' | b',' | b'\t' | b'|'))
            }),
            Self::LastUrl => take_till(|b| matches!(b, b' ' | b'\t'))(input),
            Self::Line => rest(input),
        }
    }
}

#[inline(always)]
pub(super) fn time(input: &[u8]) -> ParseResult<'_, &[u8]> {
    usual_time(input).or_else(|_| recognize(datetime::any).parse(input))
}

/// The input before `text`. nom's `take_until` takes longer to prepare than so short a search does.
#[inline(always)]
fn before<'a>(input: &'a [u8], text: &[u8]) -> ParseResult<'a, &'a [u8]> {
    // Values hold many spaces, so a mark is the better byte to look for.
    let offset = text.iter().position(|it| *it != b' ').unwrap_or(0);
    let mut start = 0;
    while let Some((mark, unread)) = text.get(offset).zip(input.get(start + offset..))
        && let Some(found) = find::byte(*mark, unread)
    {
        let (value, rest) = input.split_at(start + found);
        // The line's last space is trimmed if the last value is empty.
        if short_literal(text)(rest).is_ok() || text.strip_suffix(b" ") == Some(rest) {
            return Ok((rest, value));
        }
        start += found + 1;
    }
    no_match()
}

/// Returns the most words that the fields after `index` can have, if that is known.
pub(super) fn most_words_after(template: &Template, index: usize) -> Option<usize> {
    let words = |field: &TemplateField| match field.role() {
        _ if field.quoted || field.content == FieldContent::Text => None,
        _ if field.is_time() => Some(8),
        Some(FieldRole::Request) => Some(3),
        _ => Some(1),
    };
    let later = &template.fields[index..];
    let has_only_spaces = later
        .iter()
        .all(|field| !field.separator.bytes().any(|it| FIELD_MARKS.contains(&it)));
    let in_separators: usize = later
        .iter()
        .map(|field| field.separator.matches(' ').count().saturating_sub(1))
        .sum();
    let is_fixed = has_only_spaces && !template.allows_further_fields;
    let in_values: usize = later[1..].iter().map(words).sum::<Option<_>>()?;
    Some(in_values + in_separators).filter(|words| is_fixed && *words > 0)
}

/// Returns the length of `text` without its last words. A list such as `a, b` is one word.
#[inline]
pub(super) fn without_last_words(text: &[u8], words: usize) -> usize {
    let is_in_list =
        |at: usize| matches!(text[..at], [.., b',' | b':']) || text[at..].starts_with(b" : ");
    let (mut end, mut left) = (text.len(), words);
    while let Some(at) = find::last(b' ', &text[..end]) {
        left -= usize::from(!text[..at].ends_with(b" ") && !is_in_list(at));
        if left == 0 {
            return at;
        }
        end = at;
    }
    0
}

/// Returns the delimiter after a field, or before it if it is the last.
pub(in crate::parse) fn delimiter_beside(template: &Template, index: usize) -> Option<u8> {
    let last_but_one = template.fields.len().checked_sub(2)?;
    let mut marks = template.fields[index.min(last_but_one)].separator.bytes();
    marks.find(|mark| FIELD_MARKS.contains(mark))
}

/// The text up to a `mark` that has no space after it, or all of it.
#[inline(always)]
pub(in crate::parse) fn item(input: &[u8], mark: u8) -> ParseResult<'_, &[u8]> {
    let mut unread = input;
    loop {
        match till_byte(mark)(unread)?.0 {
            [_, b' ', more @ ..] => unread = more,
            rest => return Ok((rest, &input[..input.len() - rest.len()])),
        }
    }
}

/// `GET /a HTTP/1.1`.
#[inline(always)]
pub(in crate::parse) fn request_line(input: &[u8]) -> ParseResult<'_, &[u8]> {
    // `US "-" HTTP/1.1` is three fields.
    let is_url = |url: &[u8]| {
        matches!(url, [b'/' | b'*' | b'a'..=b'z', ..]) || url.contains(&b':') && url[0] != b'"'
    };
    let (rest, url) = till_byte(b' ')(method_and_space(input)?.0)?;
    let (rest, ()) = version(literal(b" HTTP/")(rest)?.0)?;
    match is_url(url) {
        true => Ok((rest, &input[..input.len() - rest.len()])),
        false => no_match(),
    }
}

#[inline(always)]
fn method_and_space(input: &[u8]) -> ParseResult<'_, ()> {
    literal(b"GET ")(input).or_else(|_| match while_byte(|b| b.is_ascii_uppercase())(input)? {
        (_, []) => no_match(),
        (rest, _) => byte(b' ')(rest),
    })
}

/// `1.1` or `2`.
#[inline(always)]
fn version(input: &[u8]) -> ParseResult<'_, ()> {
    let digits = |text| while_byte(|b| b.is_ascii_digit())(text).map(|(rest, _)| (rest, ()));
    match input {
        [b'0'..=b'9', b'.', b'0'..=b'9', rest @ ..] | [b'0'..=b'9', rest @ ..] => digits(rest),
        _ => no_match(),
    }
}

/// The text before `boundary`, and more if that would end between two brackets.
#[inline(never)]
fn outside_brackets<'a>(input: &'a [u8], boundary: &Boundary) -> ParseResult<'a, &'a [u8]> {
    let mut unread = input;
    loop {
        let (rest, text) = boundary.parse(unread)?;
        let close = match find::last_of([b'(', b')', b'['], text).map(|at| &text[at..]) {
            Some([b'(', ..]) => Some((b'(', b')')),
            Some(inside @ [b'[', ..]) if !inside.contains(&b']') => Some((b'[', b']')),
            _ => None,
        };
        // A user agent may have been cut short, and then the bracket is a later field's.
        match close.and_then(|(open, close)| Some((find::either(open, close, rest)?, close))) {
            Some((at, close)) if rest[at] == close => unread = &rest[at + 1..],
            _ => return Ok((rest, &input[..input.len() - rest.len()])),
        }
    }
}

#[inline(always)]
fn list_before_space(input: &[u8]) -> ParseResult<'_, &[u8]> {
    list(input, |text| find::either(b' ', b',', text))
}

/// One item or several. `item_end` finds the first's end. nginx writes a list as `a, b : c`.
#[inline(always)]
fn list<'a>(
    input: &'a [u8],
    item_end: impl Fn(&[u8]) -> Option<usize> + Copy,
) -> ParseResult<'a, &'a [u8]> {
    let item = || {
        move |text: &'a [u8]| {
            let (item, rest) = text.split_at(item_end(text).unwrap_or(text.len()));
            Ok((rest, item))
        }
    };
    match item()(input)? {
        ([b',', ..] | [b' ', b':', ..], _) => {
            recognize((item(), many0_count((list_separator, item())))).parse(input)
        }
        only_item => Ok(only_item),
    }
}

fn list_separator(input: &[u8]) -> ParseResult<'_, ()> {
    let with_space = (alt((tag(", "), tag(" : "))), many0_count(tag(": ")));
    alt((with_space.map(drop), byte(b','))).parse(input)
}
