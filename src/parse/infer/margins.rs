//! Whether the spaces at the ends of a file's lines are empty values, or only indentation, padding and strays.

use foldhash::HashMap;

use super::look::{Look, mentions_browser};
use super::sample::ratio;

/// Fewer lines with a space than this are strays.
const LEAST_LINES: usize = 3;
/// More spaces in a row than empty values leave are there to line up columns.
pub(super) const PADDING: &str = "    ";

/// The default takes no space for a value.
#[derive(Clone, Copy, Default)]
pub(in crate::parse) struct Margins {
    start: Margin,
    end: Margin,
}

#[derive(Clone, Copy, Default)]
struct Margin {
    /// How many spaces every line has.
    width: usize,
    /// Whether any further ones are empty values.
    has_values: bool,
}

/// One end of a line.
struct LineEnd<'a> {
    spaces: usize,
    /// The outermost first.
    words: [&'a [u8]; 2],
    line: &'a [u8],
}

impl<'a> LineEnd<'a> {
    /// `pieces` are those between the line's spaces, from this end.
    fn of(line: &'a [u8], pieces: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let mut words = pieces.clone().filter(|it| !it.is_empty());
        Self {
            spaces: pieces.take_while(|it| it.is_empty()).count(),
            words: [(); 2].map(|()| words.next().unwrap_or_default()),
            line,
        }
    }

    /// A word without a letter or a digit may be the separator. Only a bot's user agent ends in a link.
    fn kind(&self) -> ([Option<Look>; 2], bool) {
        let look = |word: &[u8]| {
            word.iter()
                .any(u8::is_ascii_alphanumeric)
                .then(|| Look::of(word))
        };
        (self.words.map(look), mentions_browser(self.line))
    }
}

impl Margins {
    pub fn of(lines: &[&[u8]]) -> Self {
        let is_space = |it: &u8| *it == b' ';
        Self {
            start: Margin::of(
                lines
                    .iter()
                    .map(|it| LineEnd::of(it, it.split(is_space)))
                    .collect(),
            ),
            end: Margin::of(
                lines
                    .iter()
                    .map(|it| LineEnd::of(it, it.rsplit(is_space)))
                    .collect(),
            ),
        }
    }

    /// Whether every line has a space at one of its ends.
    pub fn are_common(self) -> bool {
        self.start.width + self.end.width > 0
    }

    pub fn have_values(self) -> bool {
        self.start.has_values || self.end.has_values
    }

    /// Leaves only the spaces that are empty values.
    pub fn strip(self, line: &[u8]) -> &[u8] {
        self.strip_strays(self.strip_common(line))
    }

    /// Takes the spaces off each end that has no empty values.
    pub fn strip_strays(self, line: &[u8]) -> &[u8] {
        let most = |margin: Margin| if margin.has_values { 0 } else { usize::MAX };
        without_spaces(line, most(self.start), most(self.end))
    }

    /// Leaves the spaces that not every line has.
    pub fn strip_common(self, line: &[u8]) -> &[u8] {
        without_spaces(line, self.start.width, self.end.width)
    }
}

impl Margin {
    /// A line with a stray space ends in the same kinds of words as the others. One with an empty value does not.
    fn of(ends: Vec<LineEnd<'_>>) -> Self {
        let width = ends.iter().map(|it| it.spaces).min().unwrap_or(0);
        let (full, blank): (Vec<_>, Vec<_>) = ends.into_iter().partition(|it| it.spaces == width);
        // One or two lines without it may have lost it, unless they are unlike all others.
        let most_overlap = if full.len() < LEAST_LINES { 0.02 } else { 0.3 };
        let has_values = blank.len() >= LEAST_LINES
            && blank.iter().all(|it| it.spaces < width + PADDING.len())
            && full.iter().all(|it| it.words[0] != b"-")
            && overlap(&full, &blank) < most_overlap;
        Self { width, has_values }
    }
}

/// Returns the share that two groups have in common, by their kinds.
fn overlap(one: &[LineEnd<'_>], other: &[LineEnd<'_>]) -> f64 {
    let mut counts = HashMap::<_, [usize; 2]>::default();
    for (group, ends) in [one, other].into_iter().enumerate() {
        for end in ends {
            counts.entry(end.kind()).or_default()[group] += 1;
        }
    }
    let least = |it: &[usize; 2]| ratio(it[0], one.len()).min(ratio(it[1], other.len()));
    counts.values().map(least).sum()
}

fn without_spaces(line: &[u8], at_start: usize, at_end: usize) -> &[u8] {
    let line = &line[count_spaces(line.iter().take(at_start))..];
    &line[..line.len() - count_spaces(line.iter().rev().take(at_end))]
}

fn count_spaces<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take_while(|it| **it == b' ').count()
}
