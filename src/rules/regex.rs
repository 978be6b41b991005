//! A filter's conditions as regular expressions, in the syntax that PCRE and RE2 share.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::model::url::Pattern;
use crate::model::{AgentBoundary, AgentPattern};

/// Escapes text so that it is literal in a regular expression and in any server's quoting.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        let c = char::from(byte);
        let _ = match c {
            _ if c.is_ascii_alphanumeric() || "/-_=&,:~@%".contains(c) => escaped.write_char(c),
            '.' | '?' | '+' | '|' | '(' | ')' | '[' | ']' => write!(escaped, "\\{c}"),
            _ => write!(escaped, "\\x{byte:02x}"),
        };
    }
    escaped
}

/// Like [`escape`], for part of a normalised URL. A server sees the URL as the client spelt it, so
/// escapes must match in either case, and each of `also_escaped` must match its escape too.
fn escape_url(text: &str, also_escaped: &BTreeSet<char>) -> String {
    let mut regex = String::new();
    for (at, c) in text.char_indices() {
        let in_escape = matches!(text.as_bytes()[..at], [.., b'%'] | [.., b'%', _]);
        let literal = escape(&c.to_string());
        regex += &match c {
            'A'..='F' if in_escape => format!("[{c}{}]", c.to_ascii_lowercase()),
            _ if !in_escape && also_escaped.contains(&c) => {
                let spelling = escape_url(&format!("%{:02X}", u32::from(c)), also_escaped);
                format!("(?:{literal}|{spelling})")
            }
            _ => literal,
        };
    }
    regex
}

/// Matches any of these patterns. The server must be told to ignore letter case.
pub(super) fn agents(patterns: &[AgentPattern]) -> String {
    let boundary = |boundary, end| match boundary {
        AgentBoundary::Anything => "",
        AgentBoundary::Word => "\\b",
        AgentBoundary::End => end,
    };
    let regex = |pattern: &AgentPattern| {
        let (before, after) = (boundary(pattern.before, "^"), boundary(pattern.after, "$"));
        format!("{before}{}{after}", escape(pattern.text()))
    };
    Vec::from_iter(patterns.iter().map(regex)).join("|")
}

/// The expressions that match the start and the end of the URL, in the text that a server tests.
#[derive(Clone, Copy)]
pub(super) struct UrlAnchors {
    pub start: &'static str,
    pub end: &'static str,
}

impl UrlAnchors {
    /// For a server that tests the URL alone.
    pub const URL: Self = Self {
        start: "^",
        end: "$",
    };
}

/// Matches the URLs that `pattern` does, even where they escape any of `also_escaped`.
pub(super) fn url(pattern: &Pattern, anchors: UrlAnchors, also_escaped: &BTreeSet<char>) -> String {
    let text = pattern.as_str();
    let (body, end) = text
        .strip_suffix('$')
        .map_or((text, ""), |body| (body, anchors.end));
    let pieces = Vec::from_iter(body.split('*').map(|piece| escape_url(piece, also_escaped)));
    format!("{}{}{end}", anchors.start, pieces.join("\\S*"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_byte_survives_as_syntax() {
        let escaped = escape(&String::from_iter((0..=0x17f).filter_map(char::from_u32)));
        assert!(escaped.bytes().all(|b| b.is_ascii_graphic()));
        assert!(!escaped.contains(['"', '\'', '`', ';', '{', '}', '$', '#', '<', '>', '*', '^']));
        assert!(!escaped.contains("\\\\"));
    }

    #[test]
    fn a_url_matches_in_the_spellings_that_clients_use() {
        let regex = |escaped: &[char]| {
            url(
                &Pattern::new("/%C3*?f_C="),
                UrlAnchors::URL,
                &escaped.iter().copied().collect(),
            )
        };
        assert_eq!(regex(&[]), r"^/%[Cc]3\S*\?f_C=");
        assert_eq!(
            regex(&['_', 'C', '3']),
            r"^/%[Cc]3\S*\?f(?:_|%5[Ff])(?:C|%43)="
        );
    }

    #[test]
    fn tokens_match_as_their_expressions_do() {
        for (written, regex, hit, miss) in [
            ("CCBot", r"\bCCBot\b", "x ccbot-news/2", "ACCBot"),
            ("^Java", r"^Java\b", "Java/17", "x Java/17"),
            ("^Google$", "^Google$", "google", "Google Favicon"),
            ("Y!J*", r"\bY\x21J", "Y!JBRW", "XY!J"),
        ] {
            let token = AgentPattern::new(written).unwrap();
            assert_eq!(agents(std::slice::from_ref(&token)), regex);
            assert!(token.matches(hit.as_bytes()) && !token.matches(miss.as_bytes()));
        }
        assert_eq!(AgentPattern::new("^*"), None);
    }
}
