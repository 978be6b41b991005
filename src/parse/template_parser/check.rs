//! What a value must look like to be taken for its field's.

use bstr::ByteSlice;

use super::Matching;
use super::extent::request_line;
use crate::parse::infer::is_agents_word;
use crate::parse::role::FieldRole;
use crate::parse::template::{FieldContent, TemplateField};
use crate::parse::values::{self, is_address, is_link, present};
use crate::util::find;

/// The test for one field's values. It is chosen once, so that a line pays only for running it.
#[derive(Clone, Copy, Debug)]
// A plain tag is quicker to match than one that is packed into a field.
#[repr(u8)]
pub(super) enum ValueCheck {
    Anything,
    /// [`TemplateField::accepts`].
    Stated,
    /// The same, in a format that escapes nothing.
    Unescaped,
    Time,
    Status {
        may_be_empty: bool,
    },
    Size,
    Client {
        may_be_any_word: bool,
    },
    Duration,
    /// Only a link may hold `separator`. Any other referrer could take the end of a user agent before it.
    Referrer {
        separator: u8,
        link_may_hold: bool,
    },
    /// It may be empty, and must then leave the user agent its last word.
    ReferrerAfterAgent,
    RequestBetweenSpaces,
    /// A request that went on after its protocol could take the status, and a later number be read as that.
    RequestBefore(u8),
    Path,
    Method,
    Forwarded,
    Host,
}

impl ValueCheck {
    /// For a server's own format.
    pub fn literal(has_escapes: bool) -> Self {
        match has_escapes {
            true => Self::Stated,
            false => Self::Unescaped,
        }
    }

    /// For a pattern that was worked out from lines.
    pub fn inferred(field: &TemplateField, matching: Matching, delimiter: Option<u8>) -> Self {
        let is_picky = matching == Matching::Picky;
        match field.role() {
            None if field.content == FieldContent::Anything => Self::Anything,
            None => Self::Stated,
            Some(FieldRole::Time) => Self::Time,
            Some(FieldRole::Status) => Self::Status {
                may_be_empty: delimiter.is_some() && !is_picky,
            },
            Some(FieldRole::Bytes) => Self::Size,
            Some(FieldRole::Client) => Self::Client {
                may_be_any_word: !is_picky,
            },
            Some(FieldRole::Referrer) => Self::Referrer {
                separator: delimiter.unwrap_or(b' '),
                link_may_hold: delimiter.is_some() || !is_picky,
            },
            Some(FieldRole::Request) => match delimiter {
                None => Self::RequestBetweenSpaces,
                Some(_) if is_picky => Self::Anything,
                Some(mark) => Self::RequestBefore(mark),
            },
            _ if !is_picky => Self::Anything,
            Some(FieldRole::Date) => Self::Time,
            Some(FieldRole::Duration) => Self::Duration,
            Some(FieldRole::Url | FieldRole::Path) => Self::Path,
            Some(FieldRole::Method) => Self::Method,
            Some(FieldRole::Forwarded) => Self::Forwarded,
            Some(FieldRole::Host) => Self::Host,
            _ => Self::Anything,
        }
    }

    #[inline(always)]
    pub fn accepts(&self, field: &TemplateField, value: &[u8], is_in_quotes: bool) -> bool {
        let holds = |mark| find::byte(mark, value).is_some();
        let is_absent = || present(value).is_empty();
        let is_exempt = || is_in_quotes || is_absent();
        match *self {
            Self::Anything => true,
            Self::Stated => field.accepts(value),
            Self::Unescaped => field.accepts(value) && !field.ends_in_stray_quote(value),
            Self::Time => value.len() >= 4 && value.iter().any(u8::is_ascii_digit),
            Self::Status { may_be_empty } => {
                values::status(value).is_some() && (may_be_empty || !value.is_empty())
            }
            Self::Size => {
                value.len() < 13 && value.iter().all(u8::is_ascii_digit) || field.accepts(value)
            }
            Self::Client { may_be_any_word } => {
                is_address(value)
                    || match may_be_any_word {
                        true => !holds(b' ') || field.accepts(value),
                        false => !holds(b'/') && field.accepts(value),
                    }
            }
            Self::Duration => matches!(value, [b'0'..=b'9' | b'-' | b'.', ..]) || is_absent(),
            Self::Referrer {
                separator,
                link_may_hold,
            } => {
                is_exempt()
                    || link_may_hold && is_link(value)
                    || !(value.starts_with(b" ") || holds(separator))
            }
            Self::ReferrerAfterAgent => is_exempt() || !holds(b' ') && !is_agents_word(value),
            Self::RequestBetweenSpaces => {
                value.starts_with(b"GET /") || is_exempt() || is_request(value) || !holds(b' ')
            }
            Self::RequestBefore(mark) => {
                is_exempt() || !request_line(value).is_ok_and(|(rest, _)| rest.starts_with(&[mark]))
            }
            Self::Path => {
                matches!(value, [b'/' | b'*', ..])
                    || is_exempt()
                    || !value.starts_with(b" ") && holds(b'/')
            }
            Self::Method => value.iter().all(u8::is_ascii_alphabetic) || is_exempt(),
            Self::Forwarded => is_exempt() || is_address(values::last_hop(value)),
            Self::Host => is_exempt() || !holds(b' '),
        }
    }
}

/// Whether text is a word in capitals and a URL, with or without a protocol.
fn is_request(text: &[u8]) -> bool {
    let method = text
        .iter()
        .take_while(|b| b.is_ascii_uppercase() || b"_-".contains(b))
        .count();
    let has_odd_url = |url: &[u8]| {
        url.split_once_str(" ")
            .is_some_and(|it| it.1.starts_with(b"HTTP/"))
    };
    let is_url = |url: &[u8]| matches!(url, [b'/' | b'*', ..]) || is_link(url) || has_odd_url(url);
    method > 0 && text[method..].strip_prefix(b" ").is_some_and(is_url)
}
