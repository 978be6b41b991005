//! URL patterns in the notation of robots.txt.

use std::fmt;
use std::str::FromStr;

use memchr::memmem;

/// Matches from the start of a URL; `*` is any text and a final `$` is the URL's end.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(transparent)]
pub(crate) struct Pattern {
    text: String,
    #[serde(skip)]
    pieces: Vec<Piece>,
    #[serde(skip)]
    anchored: bool,
}

/// The text between two stars. Making a searcher costs more than searching a URL does.
#[derive(Clone, Debug)]
struct Piece(memmem::Finder<'static>);

impl PartialEq for Piece {
    fn eq(&self, other: &Self) -> bool {
        self.0.needle() == other.0.needle()
    }
}

impl Eq for Piece {}

impl Pattern {
    /// Takes `text` as it is. Text from a user must be normalised first, as `parse` does.
    pub fn new(text: &str) -> Self {
        let body = text.strip_suffix('$');
        let mut pieces = Vec::from_iter(body.unwrap_or(text).split('*'));
        let (mut index, last) = (0, pieces.len() - 1);
        pieces.retain(|piece| {
            index += 1;
            index == 1 || index > last || !piece.is_empty()
        });
        Self {
            text: text.into(),
            pieces: Vec::from_iter(
                pieces
                    .into_iter()
                    .map(|it| Piece(memmem::Finder::new(it).into_owned())),
            ),
            anchored: body.is_some(),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Takes the leftmost match of each piece and never backtracks, so the time is linear.
    pub fn matches(&self, url: &str) -> bool {
        let Some((first, mut middle)) = self.pieces.split_first() else {
            return true;
        };
        let Some(mut rest) = url.as_bytes().strip_prefix(first.0.needle()) else {
            return false;
        };
        if self.anchored {
            let Some((last, before)) = middle.split_last() else {
                return rest.is_empty();
            };
            let Some(shorter) = rest.strip_suffix(last.0.needle()) else {
                return false;
            };
            (rest, middle) = (shorter, before);
        }
        middle
            .iter()
            .try_fold(rest, |rest, Piece(piece)| {
                Some(&rest[piece.find(rest)? + piece.needle().len()..])
            })
            .is_some()
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.starts_with(['/', '*']) {
            return Err(format!(
                "the URL pattern '{text}' must start with / or *; as in robots.txt, * is any text and a final $ is the end"
            ));
        }
        Ok(Self::new(&super::normalise_to_string(text)))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_and_anchors() {
        for (pattern, url, expected) in [
            ("/shop", "/shopping", true),
            ("/shop$", "/shopping", false),
            ("/*?color=", "/a?color=red", true),
            ("/*?color=", "/a?bgcolor=red", false),
            ("/*.pdf$", "/a.pdf.pdf", true),
            ("/a*a$", "/a", false),
            ("/a**b*$", "/ab", true),
            ("/a$b", "/a$b", true),
        ] {
            assert_eq!(
                Pattern::new(pattern).matches(url),
                expected,
                "{pattern} on {url}"
            );
        }
    }
}
