//! A set of URLs that a detector takes for a trap.

use crate::model::url::Url;
use crate::util::words;

#[derive(Clone, Debug, Default)]
pub(in crate::analysis) struct TrapDescription {
    /// The shape of the URLs, for people to read, such as `/shop/*?color=*`.
    pub pattern: String,
    /// Why they are a trap, in whole sentences.
    pub evidence: String,
    /// Patterns for robots.txt.
    pub disallow: Vec<String>,
    /// The names of the parameters that cause it. Traps that share them make one finding.
    pub parameters: Vec<String>,
}

type UrlRule = Box<dyn Fn(Url<'_>) -> bool + Send + Sync>;
type DescribeMatches = Box<dyn Fn(&[Url<'_>]) -> Option<TrapDescription> + Send + Sync>;

/// A set of one host's URLs that may be a trap, if crawlers spend enough in it.
pub(in crate::analysis) struct TrapCandidate {
    rule: UrlRule,
    review: DescribeMatches,
    /// Ends the finding's id, unless empty. Candidates with the same kind and detail make one
    /// finding.
    pub id_detail: String,
}

impl TrapCandidate {
    /// `rule` runs on every URL of the host, so it should reject most of them quickly.
    pub fn new(
        description: TrapDescription,
        rule: impl Fn(Url<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::reviewed(rule, move |_| Some(description.clone()))
    }

    /// For shapes so rare that the sample may miss them. After the count, `review` gets a random
    /// draw of the live URLs that matched. It describes them, or returns `None` if they are no
    /// trap.
    pub fn reviewed(
        rule: impl Fn(Url<'_>) -> bool + Send + Sync + 'static,
        review: impl Fn(&[Url<'_>]) -> Option<TrapDescription> + Send + Sync + 'static,
    ) -> Self {
        Self {
            rule: Box::new(rule),
            review: Box::new(review),
            id_detail: String::new(),
        }
    }

    /// Gives the candidate a finding of its own, whose id ends in the words of `place`.
    pub fn with_id_detail(mut self, place: &str) -> Self {
        let words = place.split(|c: char| !c.is_ascii_alphanumeric());
        self.id_detail = Vec::from_iter(words.filter(|word| !word.is_empty())).join(".");
        self
    }

    pub fn matches(&self, url: Url<'_>) -> bool {
        (self.rule)(url)
    }

    pub fn review(&self, urls: &[Url<'_>]) -> Option<TrapDescription> {
        (self.review)(urls)
    }
}

/// Lists names from a log for use in a sentence, and shortens long ones.
pub(in crate::analysis) fn list_names(names: &[&str]) -> String {
    let names = Vec::from_iter(names.iter().map(|name| words::shorten(name, 30)));
    words::list(&names, 4)
}
