//! Wikis, where each title has pages for every revision, pair of revisions and list of changes.
//!
//! Wiki engines translate their namespaces but not their parameters, so special pages are known by
//! their form and the rest by name and value together.

use constcat::concat;

use super::{Check, Detector};
use crate::analysis::traps::disallow::{self, covering_pattern, is_literal};
use crate::analysis::traps::{
    HostSample, MinTrapSize, ProtectedUrls, SHARE_OF_CRAWL, TRAP_SEVERITY, TrapCandidate,
    TrapDescription, TrapDetector, TrapSearch, hints,
};
use crate::model::Status;
use crate::model::url::{Url, is_number};
use crate::report::FindingKind;
use crate::util::counting::{by_frequency, count_each};
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.wiki",
        summary: "The history of a wiki",
        when: concat!(
            "URLs show a wiki's revisions, diffs and special pages. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Each article has a page for every revision and every pair of revisions, and these bypass the wiki's cache.",
        fix: "Require a login for old revisions, diffs and special pages.",
        misses: Some("Wiki engines with other parameter names than MediaWiki and DokuWiki."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in wiki history",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

const REVISION_KEYS: &[&str] = &["oldid", "diff", "undo", "rev1", "rev2"];
const HISTORIES: &[&str] = &["history", "revisions", "diff", "backlink"];
const TOOLS: &[&str] = &["edit", "info", "raw", "recent", "media", "recall", "purge"];
/// The keys that page and filter the lists on special pages.
const LIST_KEYS: &[&str] = &[
    "limit",
    "offset",
    "from",
    "days",
    "target",
    "namespace",
    "returnto",
];
const SPECIAL_PAGES: &[&str] = &[
    "WhatLinksHere",
    "RecentChanges",
    "Log",
    "MobileDiff",
    "Diff",
    "Contributions",
];
/// MediaWiki's scripts for its API and its styles, which serve no pages.
const ENDPOINTS: &[&str] = &["/api.php", "/load.php", "/rest.php"];
/// At least this many sampled URLs must be of a form that only a wiki has.
const MIN_URLS: usize = 10;
const MAX_DISALLOWED: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum WikiView<'a> {
    /// An old revision or a diff, with the key that names it.
    Revision(&'a str),
    /// A page's history, with the key and value that ask for it.
    History(&'a str, &'a str),
    /// A special page, with its namespace and name.
    Special(&'a str),
    /// An action that any site might have, such as `action=edit`, with its key and value.
    Tool(&'a str, &'a str),
}

impl<'a> WikiView<'a> {
    fn of(url: Url<'a>) -> Option<Self> {
        if url.query.is_empty() && !url.path.contains(':') && !url.path.contains("%3A") {
            return None;
        }
        let (mut title, mut lists, mut view) = (None, false, None::<Self>);
        for (key, value) in url.parameters() {
            let is_revision = || is_number(value) || matches!(value, "prev" | "next" | "cur");
            let found = match key {
                "title" => {
                    title = Some(value);
                    continue;
                }
                "action" | "do" if HISTORIES.contains(&value) => Self::History(key, value),
                "action" | "do" if TOOLS.contains(&value) => Self::Tool(key, value),
                // DokuWiki uses Unix times as revision numbers.
                "rev" if hints::is_unix_time(value) => Self::Revision(key),
                _ if REVISION_KEYS.contains(&key) && is_revision() => Self::Revision(key),
                _ => {
                    lists |= LIST_KEYS.contains(&key) || key.starts_with("hide");
                    continue;
                }
            };
            view = Some(view.map_or(found, |view| view.min(found)));
        }
        let mut titles = title.into_iter().chain(url.segments());
        let special = || titles.find_map(|title| Self::special(title, lists));
        let view = view.or_else(special)?;
        let is_endpoint = ENDPOINTS.iter().any(|name| url.path.ends_with(name));
        (!is_endpoint && !url.is_style_or_script()).then_some(view)
    }

    fn special(title: &'a str, lists: bool) -> Option<Self> {
        let title = title.split('/').next()?;
        let title = title.split_once("%2F").map_or(title, |(page, _)| page);
        let (space, name) = title.split_once(':').or_else(|| title.split_once("%3A"))?;
        let is_name = |text: &str| text.starts_with(|c: char| c.is_ascii_uppercase() || c == '%');
        let is_known = || SPECIAL_PAGES.iter().any(|page| name.starts_with(page));
        // Categories are paged with `from` too, and are content.
        let is_special = (lists && space != "Category") || (space == "Special" && is_known());
        (is_name(space) && is_name(name) && is_special).then_some(Self::Special(title))
    }

    fn name(self) -> String {
        match self {
            Self::Revision(key) => format!("{key}="),
            Self::History(key, value) | Self::Tool(key, value) => format!("{key}={value}"),
            Self::Special(title) => title.into(),
        }
    }

    fn disallow_patterns(self) -> Vec<String> {
        match self {
            Self::Revision(key) => disallow::for_key("/", key),
            Self::History(key, value) | Self::Tool(key, value) => {
                let starts = disallow::for_key("/", key).into_iter();
                starts.map(|start| start + value).collect()
            }
            Self::Special(title) => Vec::from_iter(is_literal(title).then(|| format!("/*{title}"))),
        }
    }
}

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let mut views: Vec<(Url<'_>, WikiView<'_>)> = sample
        .pages()
        .filter_map(|entry| Some((entry.url(), WikiView::of(entry.url())?)))
        .collect();
    // A special page serves many titles, which an article with a colon in its name does not.
    let uses = count_each(views.iter().map(|&(_, view)| view));
    let is_wiki_only = |(url, view): &&(Url<'_>, WikiView<'_>)| match view {
        WikiView::Revision(key) => *key == "oldid" || url.parameters().count() > 1,
        WikiView::History(..) => {
            url.query.contains("title=") || url.path.contains("wiki") || url.path.contains("doku")
        }
        WikiView::Special(_) => uses[view] >= MIN_URLS,
        WikiView::Tool(..) => false,
    };
    let wiki_only = || views.iter().filter(is_wiki_only);
    if wiki_only().count() < MIN_URLS {
        return Vec::new();
    }
    // The rest of the site may have an `action=edit` of its own.
    let sections: foldhash::HashSet<String> = wiki_only()
        .map(|(url, _)| url.parent_section().into())
        .collect();
    let rule =
        move |url: Url<'_>| WikiView::of(url).is_some() && sections.contains(url.parent_section());
    views.retain(|&(url, _)| rule(url));
    let common = by_frequency(views.iter().map(|&(_, view)| view));
    let protected = ProtectedUrls::of(sample, &rule);
    let safe = |view: &WikiView<'_>| protected.first_safe([view.disallow_patterns()]);
    let names = Vec::from_iter(
        common
            .iter()
            .take(3)
            .map(|view| words::shorten(&view.name(), 40).into_owned()),
    );
    let description = TrapDescription {
        pattern: covering_pattern(views.iter().map(|(url, _)| url.path)),
        evidence: format!("Each title is multiplied by {}.", words::list(&names, 3)),
        disallow: common.iter().take(MAX_DISALLOWED).flat_map(safe).collect(),
        parameters: Vec::new(),
    };
    vec![TrapCandidate::new(description, rule)]
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((0..60).map(|n| Line::googlebot(format!("/index.php?title=Home&oldid={n}"))))
}
