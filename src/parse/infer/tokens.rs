//! Proposes a template from one line: where its fields are, and what kind each may be.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::combinator::recognize;

use super::look::{Look, is_product};
use crate::parse::datetime;
use crate::parse::grammar::{ParseResult, until_closing_quote};
use crate::parse::labelled::label;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::template::{FieldContent, MAX_FIELDS, Template};
use crate::parse::template_parser::{item, request_line};

const BRACKETS: [(u8, u8); 5] = [
    (b'[', b']'),
    (b'(', b')'),
    (b'{', b'}'),
    (b'<', b'>'),
    (b'\'', b'\''),
];
const MAX_NESTING: usize = 4;

/// One way to split lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct SplitStyle {
    pub delimiters: Vec<u8>,
    /// Whether the text between two delimiters is always one field, whatever spaces it has.
    pub has_whole_cells: bool,
    /// Whether a word such as `TCP_MISS/200` is several fields.
    pub splits_words: bool,
    /// Whether two spaces in a row are padding. Otherwise an empty value stands between them.
    pub is_padded: bool,
    /// Whether ` - ` stands between most fields. Otherwise a dash is an absent value.
    pub has_dashes_between: bool,
}

/// Returns `None` if the line has an unclosed quote or too many fields. `is_label` says whether
/// text such as `status=` is in all lines, and so no part of a value.
pub(super) fn propose(
    line: &[u8],
    style: &SplitStyle,
    is_label: &dyn Fn(&[u8]) -> bool,
) -> Option<Template> {
    let style = &SplitStyle {
        is_padded: style.is_padded || has_lost_outer_space(line, &style.delimiters),
        ..style.clone()
    };
    let marks = line
        .iter()
        .zip(line.iter().skip(1))
        .filter(|(mark, _)| style.delimiters.contains(mark));
    let spaced = marks.clone().filter(|(_, next)| **next == b' ').count();
    let mut splitter = Splitter {
        style,
        is_label,
        has_spaced_delimiters: 2 * spaced > marks.count() + 4,
        template: Template::default(),
        is_cell_empty: true,
        is_quote_open: false,
    };
    splitter.split(line, 0)?;
    let mut template = splitter.template;
    let dashes = (template.fields.iter()).filter(|it| it.separator.contains(" - "));
    if style.has_dashes_between && 3 * dashes.count() < 2 * template.fields.len() {
        return None;
    }
    if style.is_padded {
        template.fields.first_mut()?.separator.push_str("  ");
        let first = &mut template.fields[0].separator;
        // The mark of a padded pattern must not come between a quote and its field.
        *first = match first.trim_end_matches(' ').strip_suffix('"') {
            Some(before) if before.len() > 1 || before.starts_with(|it| it != '"') => {
                format!("{}  \"", before.trim_end_matches(' '))
            }
            _ => format!("{}  ", first.trim_end_matches(' ')),
        };
    }
    Some(template.finish())
}

/// Whether a line's first or last value is empty, and the space between it and ` | ` has been trimmed.
fn has_lost_outer_space(line: &[u8], delimiters: &[u8]) -> bool {
    let is_spaced = |mark: &u8| delimiters.contains(mark) && line.contains_str([b' ', *mark, b' ']);
    matches!(line, [mark, b' ', ..] | [.., b' ', mark] if is_spaced(mark))
}

struct Splitter<'a> {
    style: &'a SplitStyle,
    is_label: &'a dyn Fn(&[u8]) -> bool,
    /// Whether `, ` separates fields. Otherwise it is found only within a value.
    has_spaced_delimiters: bool,
    template: Template,
    /// Whether no field has come since the last delimiter.
    is_cell_empty: bool,
    /// Whether a request's opening quote was taken for plain text.
    is_quote_open: bool,
}

impl Splitter<'_> {
    fn split(&mut self, mut rest: &[u8], depth: usize) -> Option<()> {
        while let Some(&first) = rest.first() {
            let length = match first {
                _ if self.template.fields.len() >= MAX_FIELDS => return None,
                b' ' => self.space(),
                _ if self.style.delimiters.contains(&first) => {
                    self.end_cell();
                    self.is_cell_empty = true;
                    self.text(&rest[..1])
                }
                b'-' if self.style.has_dashes_between
                    && !self.is_cell_empty
                    && matches!(rest, [_] | [_, b' ', ..]) =>
                {
                    self.is_cell_empty = true;
                    self.text(b"- ").min(rest.len())
                }
                b'"' if has_nested_quotes(rest) => {
                    self.is_quote_open = true;
                    self.text(b"\"")
                }
                // Before the closing quote stands any error, which may go on in the next line.
                _ if self.is_quote_open && (rest == b"\"" || rest.starts_with(b"Error #")) => {
                    self.template.push_field(FieldContent::Text);
                    rest.len()
                }
                b'"' => self.quoted(rest, depth)?,
                _ => match (self.label(rest), self.bracketed(rest)) {
                    (Some(length), _) => self.labelled(rest, length),
                    (None, Some(inside)) if depth < MAX_NESTING => {
                        self.enclosure(rest, inside, depth)?
                    }
                    _ => self.bare(rest),
                },
            };
            rest = &rest[length..];
        }
        if depth == 0 {
            let last = self.template.fields.last();
            self.is_cell_empty |=
                !self.style.is_padded && last.is_some_and(|it| it.separator.ends_with(' '));
            self.end_cell();
        }
        Some(())
    }

    /// Appends literal text. Like the other steps, returns how many bytes it has taken.
    fn text(&mut self, text: &[u8]) -> usize {
        self.template.push_text(&text.to_str_lossy());
        text.len()
    }

    fn field(&mut self, value: &[u8]) -> usize {
        let role = |role| FieldContent::Value(RoleBinding::new(role));
        self.template.push_field(match Look::of(value) {
            Look::Time | Look::Clock => FieldContent::OtherTime,
            Look::Date if value.contains(&b' ') => FieldContent::OtherTime,
            Look::Request => role(FieldRole::Request),
            Look::Agent => role(FieldRole::Agent),
            Look::Path => role(FieldRole::Path),
            Look::Link => role(FieldRole::Referrer),
            Look::Integer | Look::Decimal => FieldContent::Number,
            _ => FieldContent::Anything,
        });
        self.is_cell_empty = false;
        value.len()
    }

    fn end_cell(&mut self) {
        if self.is_cell_empty {
            self.field(b"");
        }
    }

    fn space(&mut self) -> usize {
        let last = self.template.fields.last();
        // At the line's start it follows an empty value too.
        let is_first = self.template.start.is_empty();
        if last.map_or(is_first, |field| field.separator.ends_with(' ')) {
            if self.style.is_padded {
                return 1;
            }
            self.field(b"");
        }
        self.text(b" ")
    }

    /// Returns the length of a label with its sign.
    fn label(&self, text: &[u8]) -> Option<usize> {
        if let Ok((_, key)) = dictionary_key(text) {
            return (self.is_label)(key).then_some(key.len());
        }
        let (rest @ [b'=' | b':', ..], name) = label(text).ok()? else {
            return None;
        };
        // All queries may start with one key, as in `id=7&page=2`.
        let marks = self.word(rest).iter().filter(|it| b"=&/?".contains(it));
        let is_value = rest.starts_with(b"://")
            || rest.starts_with(b"=") && marks.take(3).eq(b"=&=")
            || matches!(Look::of(self.word(text)), Look::Host | Look::Address);
        (!is_value && (self.is_label)(&text[..=name.len()])).then_some(name.len() + 1)
    }

    fn labelled(&mut self, text: &[u8], length: usize) -> usize {
        self.text(&text[..length]);
        match &text[length - 1..] {
            [b'='] | [b'=', b' ', ..] | [b':'] => length + self.field(b""),
            _ => length,
        }
    }

    fn quoted(&mut self, text: &[u8], depth: usize) -> Option<usize> {
        let closes = |after: &[u8]| after.first().is_none_or(|it| !it.is_ascii_alphanumeric());
        let inside = until_closing_quote(&text[1..], closes).ok()?.1.raw;
        self.text(b"\"");
        // Some hosts put the status and the size within the request's quotes.
        match request_line(inside) {
            Ok(([b' ', ..], _)) if depth < MAX_NESTING => self.split(inside, depth + 1)?,
            _ => drop(self.field(inside)),
        }
        Some(inside.len() + 1 + self.text(b"\""))
    }

    /// Returns the text within brackets or single quotes, if `text` starts with such.
    fn bracketed<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        let &(open, close) = BRACKETS.iter().find(|it| it.0 == text[0])?;
        let mut depth = 1;
        let closes = |byte: &u8| {
            depth += i32::from(*byte == open && open != close) - i32::from(*byte == close);
            depth == 0
        };
        let inside = &text[1..=text[1..].iter().position(closes)?];
        // `[::1]:80`
        let has_port = matches!(text[inside.len() + 2..], [b':', b'0'..=b'9', ..]);
        (!(has_port && Look::of(inside) == Look::Address)).then_some(inside)
    }

    fn enclosure(&mut self, text: &[u8], inside: &[u8], depth: usize) -> Option<usize> {
        self.text(&text[..1]);
        let mut words = inside.split(|it| *it == b' ' || self.style.delimiters.contains(it));
        let has_values = words.any(|word| !matches!(Look::of(word), Look::Other | Look::Absent));
        let is_several = match Look::of(inside) {
            Look::Other | Look::Query => has_values || self.label(inside).is_some(),
            Look::Request => matches!(request_line(inside), Ok(([b' ', ..], _))),
            _ => false,
        };
        match is_several {
            true => self.split(inside, depth + 1)?,
            false => drop(self.field(inside)),
        }
        Some(inside.len() + 1 + self.text(&text[inside.len() + 1..][..1]))
    }

    /// Takes a value that nothing encloses.
    fn bare(&mut self, text: &[u8]) -> usize {
        let cell = self.cell(text);
        if self.style.has_whole_cells {
            return self.field(&text[..cell.trim_ascii_end().len().max(1)]);
        }
        if let Some(length) = long_value(cell) {
            return self.field(&cell[..length]);
        }
        let word = self.word(text);
        if let Some(size) = word
            .strip_suffix(b"B")
            .filter(|it| Look::of(it) == Look::Integer)
        {
            return self.field(size) + self.text(b"B");
        }
        let is_mark = |byte: &u8| b"=<>|:;,~#@&[](){}".contains(byte);
        if word.iter().all(is_mark) || matches!(word, b"->" | b"<-") {
            return self.text(word);
        }
        let splitters: &[u8] = if self.style.splits_words {
            b"[](){}/:,;"
        } else {
            b"[](){}"
        };
        match word
            .find_byteset(splitters)
            .filter(|_| Look::of(word) == Look::Other)
        {
            Some(0) => self.text(&word[..1]),
            Some(end) if b"/:,;".contains(&word[end]) => {
                self.field(&word[..end]) + self.text(&word[end..=end])
            }
            Some(end) => self.field(&word[..end]),
            None => self.field(word),
        }
    }

    /// Returns the text up to the next delimiter that is not part of a user agent or a list.
    fn cell<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        let end_at = |mark: &u8| match mark {
            b',' | b';' if !self.has_spaced_delimiters => {
                item(text, *mark).map_or(0, |it| it.1.len())
            }
            _ => text.find_byte(*mark).unwrap_or(text.len()),
        };
        let end = self
            .style
            .delimiters
            .iter()
            .map(end_at)
            .min()
            .unwrap_or(text.len());
        let (cell, rest) = text.split_at(end);
        match (cell.rfind_byteset(b"()"), rest.find_byte(b')')) {
            (Some(open), Some(close)) if cell[open] == b'(' => {
                &text[..=end + close + self.cell(&rest[close + 1..]).len()]
            }
            _ => cell,
        }
    }

    /// Returns at least one byte.
    fn word<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        let ends = |byte: &u8| b" \"".contains(byte) || self.style.delimiters.contains(byte);
        &text[..text.iter().position(ends).unwrap_or(text.len()).max(1)]
    }
}

/// Python's `'size':` or Ruby's `:size=>`.
fn dictionary_key(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let key = |open, close| (tag(open), label, tag(close));
    recognize(alt((key("'", "':"), key(":", "=>")))).parse(input)
}

/// Whether the quotes of a request hold other quoted values, as Gin's do: `"GET / HTTP/2 200 "curl/8" "`.
fn has_nested_quotes(text: &[u8]) -> bool {
    let Ok((rest @ [b' ', ..], _)) = request_line(&text[1..]) else {
        return false;
    };
    let (before, after) = rest.split_once_str("\"").unwrap_or_default();
    before.ends_with(b" ") && after.first().is_some_and(|it| *it != b' ')
}

/// Returns the length of a time, a request, a list or a user agent at the start of `text`.
fn long_value(text: &[u8]) -> Option<usize> {
    let ends_word = |rest: &[u8]| !rest.first().is_some_and(u8::is_ascii_alphanumeric);
    let time = datetime::any(text)
        .ok()
        .map(|(rest, _)| text.len() - rest.len());
    let is_time = |length: &usize| {
        ends_word(&text[*length..])
            && matches!(
                Look::of(&text[..*length]),
                Look::Time | Look::Clock | Look::Date
            )
    };
    let request = || {
        let (_, line) = request_line(text).ok()?;
        (Look::of(line) == Look::Request).then_some(line.len())
    };
    time.filter(is_time)
        .or_else(request)
        .or_else(|| agent(text))
        .or_else(|| list(text))
}

/// `a, b`, where both are addresses or both are numbers.
fn list(text: &[u8]) -> Option<usize> {
    let mut words = text.split_str(" ");
    let first = words.next()?.strip_suffix(b",")?;
    let look = Some(Look::of(first)).filter(|look| look.is_address() || look.is_number())?;
    let mut length = first.len();
    for word in words {
        let item = word.strip_suffix(b",").unwrap_or(word);
        if Look::of(item) != look {
            break;
        }
        length += ", ".len() + item.len();
        if item == word {
            break;
        }
    }
    Some(length)
}

/// A user agent runs to the last product, comment or `+http` link before a value of another kind.
fn agent(text: &[u8]) -> Option<usize> {
    let (mut at, mut end) = (0, None);
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        let word = match rest {
            [b'(', ..] if end.is_some() => {
                &rest[..rest.find_byte(b')').map_or(0, |close| close + 1)]
            }
            _ => &rest[..rest.find_byteset(b" \"").unwrap_or(rest.len())],
        };
        let is_part = is_product(word) && Look::of(word) == Look::Agent
            || end.is_some() && (word.starts_with(b"(") || word.starts_with(b"+http"));
        let is_filler = word
            .iter()
            .all(|it| it.is_ascii_alphabetic() || b";,".contains(it));
        match (is_part, end) {
            (true, _) => end = Some(at + word.len()),
            (false, Some(_)) if is_filler && !word.is_empty() => {}
            _ => break,
        }
        at += word.len() + usize::from(rest.get(word.len()) == Some(&b' '));
    }
    end
}
