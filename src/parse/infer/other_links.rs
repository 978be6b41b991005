//! Tells whether a line has a referrer without knowing its layout: by a link that is nothing else.

use foldhash::HashSet;

use super::look::ends_in_brackets;
use super::sample::quantile;
use crate::parse::LogLayout;
use crate::parse::template_parser::field_words;
use crate::util::find;

/// The links of a log that are no referrers.
pub(super) struct OtherLinks {
    /// How many every line has, such as the URL itself.
    fixed: usize,
    /// Those that some lines have in another value, such as a user agent.
    known: HashSet<Vec<u8>>,
}

impl OtherLinks {
    /// `layout` is what a log's first `lines` have given.
    pub fn of(lines: &[&[u8]], layout: Option<&LogLayout<'_>>) -> Self {
        let counts = lines.iter().map(|line| links(line).count() as f64);
        // A title or a broken line has none.
        let fixed = quantile(counts, 0.05).unwrap_or(0.0) as usize;
        let mut known = HashSet::default();
        if layout.is_some_and(|it| !reads_referrer(it, lines)) {
            let further = lines.iter().filter(|line| links(line).count() > fixed);
            known.extend(further.flat_map(|line| links(line).map(|it| first_word(it).to_vec())));
        }
        Self { fixed, known }
    }

    pub fn are_exceeded_in(&self, line: &[u8]) -> bool {
        let is_new = |link| !self.known.contains(first_word(link));
        links(line).count() > self.fixed && links(line).any(is_new)
    }
}

fn reads_referrer(layout: &LogLayout<'_>, lines: &[&[u8]]) -> bool {
    let mut parser = layout.parser();
    let mut requests = (1..)
        .zip(lines)
        .flat_map(|(number, line)| parser.parse(number, line));
    requests.any(|it| !it.referrer.is_empty())
}

fn first_word(text: &[u8]) -> &[u8] {
    field_words(text).next().unwrap_or_default()
}

/// Returns the rest of `line` after each link's `http`. Leaves out a bot's link to its own page, which
/// follows a plus or stands in brackets.
fn links(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_link = move |after: &&[u8]| {
        let before = &line[..line.len() - after.len() - "http".len()];
        let is_bots = || before.ends_with(b"+") || ends_in_brackets(before);
        matches!(after, [b':', ..] | [b's', b':', ..]) && !is_bots()
    };
    // Each is searched backwards, so a line that is full of them would take long.
    find::after_each("http", line).take(20).filter(is_link)
}
