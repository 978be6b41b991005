//! Cuts the paths of this machine's files down to their last names.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

const SEPARATORS: [char; 2] = ['/', '\\'];

/// The start of a path in one of the usual places, for files that the user did not name.
static USUAL_ROOT: LazyLock<Regex> = LazyLock::new(|| {
    super::pattern(
        r"~/|[A-Za-z]:\\|/(?:home|Users|root|var|tmp|etc|srv|opt|mnt|usr|private|Volumes)/",
    )
});

pub(super) struct LocalPaths {
    named: Option<AhoCorasick>,
    /// The named paths and their parents, each with a final separator.
    folders: Option<AhoCorasick>,
}

impl LocalPaths {
    pub fn new<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let (mut named, mut folders) = (BTreeSet::new(), BTreeSet::new());
        for path in paths.map(|path| path.trim_end_matches(SEPARATORS)) {
            if !path.is_empty() {
                folders.extend(SEPARATORS.map(|separator| format!("{path}{separator}")));
            }
            if let Some(last) = path.rfind(SEPARATORS) {
                named.insert(path.to_owned());
                folders.extend((last > 0).then(|| path[..=last].to_owned()));
            }
        }
        let finder = |paths: BTreeSet<String>| {
            let mut builder = AhoCorasick::builder();
            builder
                .match_kind(MatchKind::LeftmostLongest)
                .build(paths)
                .ok()
        };
        Self {
            named: finder(named),
            folders: finder(folders),
        }
    }

    /// Shortens the logs, stores and other inputs. A site's URL that only starts like one stays.
    pub fn shorten_named(&self, text: &str) -> String {
        let found = self.named.iter().flat_map(|it| it.find_iter(text));
        let is_whole = |end: usize| {
            let mut after = text[end..].trim_start_matches(['.', '/', '\\']).chars();
            after.next().is_none_or(|it| " ,:;')".contains(it))
        };
        let whole = found.filter(|it| is_whole(it.end()));
        drop_folders(text, whole.map(|it| (it.start(), it.end())))
    }

    /// Shortens whatever lies in or beside the inputs, or in a usual place for files.
    pub fn shorten_others(&self, text: &str) -> String {
        let to_end_of_word = |text: &str, start, end: usize| {
            let rest = &text[end..];
            (start, end + rest.find(' ').unwrap_or(rest.len()))
        };
        let found = self.folders.iter().flat_map(|it| it.find_iter(text));
        let text = drop_folders(
            text,
            found.map(|it| to_end_of_word(text, it.start(), it.end())),
        );
        let found = USUAL_ROOT.find_iter(&text);
        drop_folders(
            &text,
            found.map(|it| to_end_of_word(&text, it.start(), it.end())),
        )
    }
}

/// Keeps only the last name of each of these paths, given by start and end, if it starts a word.
fn drop_folders(text: &str, paths: impl Iterator<Item = (usize, usize)>) -> String {
    let (mut kept, mut copied) = (String::new(), 0);
    for (start, end) in paths {
        let before = text[..start].chars().next_back();
        if start < copied || before.is_some_and(|it| !" '\"`(".contains(it)) {
            continue;
        }
        let path = text[start..end].trim_end_matches(SEPARATORS);
        kept += &text[copied..start];
        copied = start + path.rfind(SEPARATORS).map_or(0, |last| last + 1);
    }
    kept + &text[copied..]
}
