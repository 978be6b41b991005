//! The description of a text line with a fixed layout: fields, with literal text between them.
//!
//! A pattern, a server's format string and an inferred layout each become a [`Template`], which
//! [`TemplateParser`](super::template_parser::TemplateParser) compiles and runs.

use std::fmt;
use std::str::FromStr;

use bstr::ByteSlice;

use super::grammar::unescape;
use super::restore;
use super::role::{FieldRole, RoleBinding};
use super::values::{self, is_address, is_host_name};

/// The marks that may stand between all fields in place of a space.
pub(super) const FIELD_MARKS: &[u8] = b"\t|;,^~#\x01\x02\x1e\x1f";

pub(super) const MAX_FIELDS: usize = 200;

/// What a field of a template holds.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum FieldContent {
    /// Any value, which is ignored.
    Anything,
    /// Any value, which is ignored and may hold spaces.
    Text,
    Number,
    /// Capitals, digits and punctuation.
    Code,
    Hex,
    /// A time that is ignored.
    OtherTime,
    /// A value that goes into the request.
    Value(RoleBinding),
    /// A time in this strftime format.
    Strftime(String),
}

/// One field of a template, and the literal text after it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct TemplateField {
    pub content: FieldContent,
    pub quoted: bool,
    /// The literal text between this field and the next.
    pub separator: String,
}

/// The layout of a text line.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Template {
    /// The literal text before the first field.
    pub start: String,
    pub fields: Vec<TemplateField>,
    /// Whether a line may have more fields after the last one.
    pub allows_further_fields: bool,
}

impl Template {
    /// Appends literal text.
    pub fn push_text(&mut self, text: &str) {
        self.fields
            .last_mut()
            .map_or(&mut self.start, |field| &mut field.separator)
            .push_str(text);
    }

    pub fn push_field(&mut self, content: FieldContent) {
        self.fields.push(TemplateField {
            content,
            quoted: false,
            separator: String::new(),
        });
    }

    pub fn has_target(&self) -> bool {
        let mut roles = self.fields.iter().filter_map(TemplateField::role);
        roles.any(|role| FieldRole::TARGETS.contains(&role))
    }

    /// Whether a field is a referrer that only a space parts from the user agent before it.
    pub fn is_referrer_after_open_agent(&self, index: usize) -> bool {
        let is_bare = |it: &TemplateField, role| it.role() == Some(role) && !it.quoted;
        matches!(self.fields.get(..=index), Some([.., agent, referrer])
            if is_bare(agent, FieldRole::Agent)
                && agent.separator == " "
                && is_bare(referrer, FieldRole::Referrer))
    }

    /// Returns the blank that a line would start with if its first value were empty.
    pub fn first_gap(&self) -> Option<u8> {
        let first = (self.fields.first()).filter(|it| self.start.is_empty() && !it.is_time())?;
        // Padding takes any spaces, and an empty value in quotes leaves none. A tab always counts.
        match (self.is_padded(), first.quoted) {
            (true, _) => first.separator.contains('\t').then_some(b'\t'),
            (false, true) => first.separator.starts_with('\t').then_some(b'\t'),
            (false, false) => (first.separator.bytes().next()).filter(u8::is_ascii_whitespace),
        }
    }

    /// Whether a line would end in a space if its last value were empty.
    pub fn may_end_in_space(&self) -> bool {
        matches!(&self.fields[..], [.., before, last]
            if before.separator.ends_with(' ') && last.separator.is_empty() && !last.quoted && !last.is_time())
            && !self.is_padded()
    }

    /// Returns the marks and spaces between its last two fields, without any quotes or brackets.
    pub fn last_gap(&self) -> &str {
        let is_in_gap = |it: char| it == ' ' || it.is_ascii() && FIELD_MARKS.contains(&(it as u8));
        let before_last = self.fields.iter().rev().nth(1);
        match before_last.map(|it| it.separator.trim_matches(|it| !is_in_gap(it))) {
            None | Some("") => " ",
            Some(gap) => gap,
        }
    }

    /// Returns it with `count` ignored fields at its end.
    pub fn with_ignored_fields(&self, count: usize) -> Self {
        let mut longer = self.clone();
        for _ in 0..count {
            longer.push_text(self.last_gap());
            longer.push_field(FieldContent::Anything);
        }
        longer
    }

    /// Whether it is `shorter` with ignored fields at its end.
    pub fn extends(&self, shorter: &Self) -> bool {
        let Some((last, earlier)) = shorter.fields.split_last() else {
            return false;
        };
        let is_ignored = |it: &TemplateField| it.content == FieldContent::Anything;
        self.start == shorter.start
            && matches!(self.fields.strip_prefix(earlier), Some([own, added @ ..])
                if own.content == last.content && !added.is_empty() && added.iter().all(is_ignored))
    }

    /// In a pattern, two spaces in a row mean that any number may stand around each field.
    pub fn is_padded(&self) -> bool {
        (self.fields.iter()).any(|field| field.separator.contains("  "))
    }

    /// Completes the template. Quotes around a field become part of that field, because servers may
    /// write a `-` without them.
    pub fn finish(mut self) -> Self {
        let mut before = &mut self.start;
        for field in &mut self.fields {
            if before.ends_with('"') && field.separator.starts_with('"') {
                before.pop();
                field.separator.remove(0);
                field.quoted = true;
            }
            before = &mut field.separator;
        }
        self
    }
}

/// The names that a pattern has for the fields that it ignores.
const IGNORED: [(&str, FieldContent); 6] = [
    ("", FieldContent::Anything),
    ("text", FieldContent::Text),
    ("number", FieldContent::Number),
    ("code", FieldContent::Code),
    ("hex", FieldContent::Hex),
    ("other-time", FieldContent::OtherTime),
];

/// Reads a pattern, in the notation that `formats.toml` explains.
impl FromStr for Template {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let closed = pattern.strip_suffix("...");
        let mut template = Self {
            allows_further_fields: closed.is_some(),
            ..Self::default()
        };
        let plain = |text: &str| unescape(text.as_bytes()).to_str_lossy().replace("}}", "}");
        let mut rest = closed.unwrap_or(pattern);
        while let Some((before, after)) = rest.split_once('{') {
            template.push_text(&plain(before));
            if let Some(after) = after.strip_prefix('{') {
                template.push_text("{");
                rest = after;
                continue;
            }
            let (name, after) = after.split_once('}').ok_or("a brace is not closed")?;
            template.push_field(match IGNORED.iter().find(|it| it.0 == name) {
                Some((_, content)) => content.clone(),
                None => FieldContent::Value(name.parse()?),
            });
            rest = after;
        }
        template.push_text(&plain(rest));
        Ok(template.finish())
    }
}

/// Writes the pattern that reads back as this template.
impl fmt::Display for Template {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let literal = |out: &mut fmt::Formatter<'_>, text: &str| {
            text.chars().try_for_each(|letter| match letter {
                '{' | '}' | '\\' => write!(out, "{letter}{letter}"),
                '\t' => out.write_str("\\t"),
                _ if letter.is_ascii_control() => write!(out, "\\x{:02x}", u32::from(letter)),
                _ => write!(out, "{letter}"),
            })
        };
        literal(out, &self.start)?;
        for field in &self.fields {
            let name = match &field.content {
                FieldContent::Value(binding) => binding.name(),
                content => (IGNORED.iter().find(|it| it.1 == *content)).map_or("time", |it| it.0),
            };
            let quote = if field.quoted { "\"" } else { "" };
            write!(out, "{quote}{{{name}}}{quote}")?;
            literal(out, &field.separator)?;
        }
        out.write_str(if self.allows_further_fields {
            "..."
        } else {
            ""
        })
    }
}

impl TemplateField {
    pub fn role(&self) -> Option<FieldRole> {
        match self.content {
            FieldContent::Value(binding) => Some(binding.role),
            FieldContent::Strftime(_) => Some(FieldRole::Time),
            _ => None,
        }
    }

    pub fn is_time(&self) -> bool {
        self.role() == Some(FieldRole::Time) || self.content == FieldContent::OtherTime
    }

    /// Whether it holds a URL or a part of one.
    pub fn is_url(&self) -> bool {
        use FieldRole::{Path, Query, Referrer, Url};
        matches!(self.role(), Some(Url | Path | Query | Referrer))
    }

    pub fn description(&self) -> &'static str {
        match self.content {
            FieldContent::Number => "a number",
            _ => self.role().map_or("another field", FieldRole::description),
        }
    }

    /// Whether a value may hold the field's own separator, so that a longer value is worth trying.
    pub fn may_hold_separator(&self) -> bool {
        use FieldRole::{Agent, Client, Referrer, Request, Url};
        let is_free_text = matches!(self.role(), Some(Agent | Referrer | Request | Url));
        // In `address:port`, an IPv6 address holds colons too.
        let has_port = self.role() == Some(Client) && self.separator.starts_with(':');
        self.quoted || is_free_text || has_port || self.content == FieldContent::Text
    }

    /// Whether a value ends in a stray quote. In a format that escapes nothing, this shows that an
    /// earlier quoted field was ended too soon.
    pub fn ends_in_stray_quote(&self, value: &[u8]) -> bool {
        self.content == FieldContent::Anything
            && !self.quoted
            && value.ends_with(b"\"")
            && !value.starts_with(b"\"")
    }

    /// Whether a value looks like what this field holds.
    pub fn accepts(&self, value: &[u8]) -> bool {
        let value = values::present(value);
        let all = |test: fn(&u8) -> bool| value.iter().all(test);
        match (&self.content, self.role()) {
            (FieldContent::Number, _) => all(|b| b.is_ascii_digit() || b"-.".contains(b)),
            (FieldContent::Code, _) => all(|b| b.is_ascii_graphic() && !b.is_ascii_lowercase()),
            (FieldContent::Hex, _) => all(|b| b.is_ascii_hexdigit() || *b == b'-'),
            (_, Some(FieldRole::Status)) => values::status(value).is_some(),
            (_, Some(FieldRole::Bytes)) => restore::size(value).is_some() && !value.contains(&b' '),
            (_, Some(FieldRole::Client)) => {
                let last = values::last_hop(value);
                is_address(last)
                    || is_host_name(last)
                    || matches!(last, b"" | b"localhost" | b"unix:")
            }
            _ => true,
        }
    }
}
