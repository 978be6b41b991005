//! Takes out of a text what a page that is passed on must not hold: IP addresses, local paths,
//! credentials and e-mail addresses. When in doubt, it masks.

mod addresses;
mod paths;
mod secrets;
mod tokens;
mod unescaped;

use std::sync::LazyLock;

use regex::Regex;

use crate::report::Report;
use addresses::without_addresses;
use paths::LocalPaths;
use secrets::{EmailAddresses, without_secrets};

/// Who wrote a text, which decides what it may hold.
#[derive(Clone, Copy)]
pub(super) enum TextSource {
    /// The site's URLs and its clients' names, or sentences about them.
    Site,
    /// A note on the run's inputs. What looks like a path there is more likely a file than a URL.
    Note,
    /// The user's own title or note. An e-mail address there is meant to be read.
    User,
}

pub(super) struct Redactor {
    paths: LocalPaths,
}

impl Redactor {
    pub fn new(report: &Report) -> Self {
        let logs = report.input.files.iter().map(|file| &file.name);
        let named = logs.chain(&report.settings.local_paths);
        Self {
            paths: LocalPaths::new(named.map(String::as_str)),
        }
    }

    pub fn redact(&self, text: &str, source: TextSource) -> String {
        // Most cells are numbers.
        if !text.contains(|it: char| it.is_alphabetic() || "./:@\\".contains(it)) {
            return text.into();
        }
        let text = self.paths.shorten_named(text);
        let (text, emails) = match source {
            TextSource::Site => (text, EmailAddresses::Mask),
            TextSource::Note => (self.paths.shorten_others(&text), EmailAddresses::Mask),
            TextSource::User => (self.paths.shorten_others(&text), EmailAddresses::Keep),
        };
        let text = FINDING_ID.replace_all(&text, "$1$2$3");
        without_addresses(&without_secrets(&text, emails))
    }
}

/// An id holds a URL in a form in which secrets cannot be recognised, so only its kind is kept.
static FINDING_ID: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = crate::analysis::finding_kinds().map(|kind| regex::escape(kind.name));
    let kinds = Vec::from_iter(kinds).join("|");
    pattern(&format!(
        r"(^|[ (`])({kinds})[@:][^\s,)`]+?(\.?(?:[\s,)`]|$))"
    ))
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant, and tested")
}
