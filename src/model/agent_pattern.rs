//! Text to search for in a user agent, in the way that a web server's regular expression would.

use serde::Serialize;

const MAX_LENGTH: usize = 100;
const MAX_WHOLE_LENGTH: usize = 250;

/// Text to find anywhere in a user agent, in any letter case.
///
/// Unlike the catalogue, it does not judge which bot a user agent names: `Googlebot` also matches
/// `Googlebot-Image` and `like Googlebot`, as it would in a server's configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct AgentPattern {
    text: String,
    pub before: AgentBoundary,
    pub after: AgentBoundary,
}

/// What must stand on one side of an [`AgentPattern`]'s text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AgentBoundary {
    Anything,
    /// Anything but a letter, a digit or `_`.
    Word,
    /// The start or the end of the user agent.
    End,
}

impl AgentPattern {
    /// Reads a token in the notation of `bots.toml`. Returns `None` if it is very long, has no
    /// letter or digit, or is not ASCII, since servers disagree on how to match such text.
    pub fn new(token: &str) -> Option<Self> {
        let word_boundary = |byte: Option<u8>| match byte {
            Some(byte) if is_word(byte) => AgentBoundary::Word,
            _ => AgentBoundary::Anything,
        };
        let (text, before) = match token.strip_prefix('^') {
            Some(text) => (text, AgentBoundary::End),
            None => (token, word_boundary(token.bytes().next())),
        };
        let (text, after) = match (text.strip_suffix('*'), text.strip_suffix('$')) {
            (Some(text), _) => (text, AgentBoundary::Anything),
            (_, Some(text)) => (text, AgentBoundary::End),
            _ => (text, word_boundary(text.bytes().next_back())),
        };
        let usable = text.is_ascii() && text.len() <= MAX_LENGTH && text.bytes().any(is_word);
        usable.then(|| Self {
            text: text.into(),
            before,
            after,
        })
    }

    /// Matches only this very user agent. Returns `None` unless it is short and printable ASCII.
    pub fn whole(agent: &str) -> Option<Self> {
        let is_printable = agent.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        (is_printable && (1..=MAX_WHOLE_LENGTH).contains(&agent.len())).then(|| Self {
            text: agent.into(),
            before: AgentBoundary::End,
            after: AgentBoundary::End,
        })
    }

    /// Matches `text` even inside a word. It must be ASCII, and not empty.
    pub fn anywhere(text: &str) -> Self {
        Self {
            text: text.into(),
            before: AgentBoundary::Anything,
            after: AgentBoundary::Anything,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, agent: &[u8]) -> bool {
        let fits = |boundary, neighbour: Option<&u8>| match boundary {
            AgentBoundary::Anything => true,
            AgentBoundary::Word => !neighbour.copied().is_some_and(is_word),
            AgentBoundary::End => neighbour.is_none(),
        };
        let text = self.text.as_bytes();
        agent.windows(text.len()).enumerate().any(|(at, window)| {
            window.eq_ignore_ascii_case(text)
                && fits(self.before, agent[..at].last())
                && fits(self.after, agent.get(at + text.len()))
        })
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
