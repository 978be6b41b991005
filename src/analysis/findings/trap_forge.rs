//! Git forges, where every commit multiplies every file and every view of it.

use constcat::concat;
use foldhash::HashSet;

use super::{Check, Detector};
use crate::analysis::traps::disallow::{covering_pattern, is_literal};
use crate::analysis::traps::{
    HostSample, MinTrapSize, ProtectedUrls, SHARE_OF_CRAWL, TRAP_SEVERITY, TrapCandidate,
    TrapDescription, TrapDetector, TrapSearch,
};
use crate::model::Status;
use crate::model::url::{Url, is_number};
use crate::report::FindingKind;
use crate::util::counting::{by_frequency, count_each, group_by_key, share, share_of};
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.forge",
        summary: "The history of a Git repository",
        when: concat!(
            "URLs show 5 or more commits in a forge's views, such as commit, blame and archive. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Every commit multiplies every file and view, and these pages are costly to generate.",
        fix: "Put commit, blame, compare and archive pages behind a login or a challenge.",
        misses: None,
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in repository history",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// Views that hardly any site but a forge has.
const FORGE_VIEWS: &[&str] = &[
    "commit",
    "commits",
    "commitdiff",
    "blame",
    "blob",
    "blobdiff",
    "blob_plain",
    "tree",
    "compare",
    "diff",
    "patch",
    "snapshot",
    "changeset",
    "annotate",
    "shortlog",
    "+",
];
/// Views that stores of hashed files have too.
const GENERIC_VIEWS: &[&str] = &["archive", "raw", "src", "plain", "log", "history", "rev"];
const ARCHIVES: &[&str] = &[".zip", ".tar.gz", ".bundle"];
/// The keys under which cgit and gitweb take a commit.
const COMMIT_KEYS: &[&str] = &["id", "id2", "h", "hb", "hp"];
const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;
const SHORT_DIGITS: std::ops::RangeInclusive<usize> = 7..=12;

/// Fewer commits than this are more likely links to releases.
const MIN_COMMITS: usize = 5;
/// The share of the URLs that must be in a forge's own views.
const MIN_FORGE_VIEW_SHARE: f64 = 0.1;
/// Under unknown names, it takes several views of this many files, each at several commits.
const MIN_FILES: usize = 6;
const COMMITS_PER_FILE: f64 = 2.0;
const MAX_VIEWS: usize = 12;

/// A URL that names a commit.
struct CommitUrl<'a> {
    commit: &'a str,
    view: &'a str,
    /// The path after the commit.
    file: &'a str,
    /// The key that holds the commit, where the path does not.
    key: Option<&'a str>,
}

fn is_view(name: &str) -> bool {
    FORGE_VIEWS.contains(&name) || GENERIC_VIEWS.contains(&name)
}

/// Returns the commit hash that `text` starts with, as in `<hash>.zip` and `<hash>...<hash>`.
fn leading_hash(text: &str, may_be_short: impl Fn() -> bool) -> Option<&str> {
    let (hash, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_hexdigit).count());
    let fits = matches!(hash.len(), SHA1_DIGITS | SHA256_DIGITS)
        || (SHORT_DIGITS.contains(&hash.len()) && !is_number(hash) && may_be_short());
    (fits && (rest.is_empty() || rest.starts_with('.'))).then_some(hash)
}

impl<'a> CommitUrl<'a> {
    fn of(url: Url<'a>) -> Option<Self> {
        // Most URLs have no run of hexadecimal digits that is long enough.
        let mut runs = url.text.as_bytes().split(|b| !b.is_ascii_hexdigit());
        runs.find(|run| run.len() >= *SHORT_DIGITS.start())?;
        Self::in_path(url.path).or_else(|| Self::in_query(url))
    }

    fn in_path(path: &'a str) -> Option<Self> {
        let (mut view, mut end) = ("", 0);
        for segment in path.split('/') {
            end += segment.len() + 1;
            // cgit's snapshots are called `<repository>-<hash>.tar.gz`.
            let name = match view {
                "snapshot" => segment.rsplit('-').next()?,
                _ => segment,
            };
            let may_be_short = || matches!(view, "commit" | "commits" | "blame" | "changeset");
            if let Some(commit) = leading_hash(name, may_be_short) {
                return Some(Self {
                    commit,
                    view,
                    file: path.get(end..).unwrap_or(""),
                    key: None,
                });
            }
            view = segment;
        }
        None
    }

    /// Accepts only known keys, since a session id in the query looks the same.
    fn in_query(url: Url<'a>) -> Option<Self> {
        let mut keyed = url
            .parameters()
            .filter(|(key, _)| COMMIT_KEYS.contains(key));
        let may_be_short = || url.segments().any(|segment| segment == "commit");
        let (key, commit) =
            keyed.find_map(|(key, value)| Some((key, leading_hash(value, may_be_short)?)))?;
        let mut names = url.segments().chain(url.parameters().map(|pair| pair.1));
        Some(Self {
            commit,
            view: names.find(|name| is_view(name))?,
            file: "",
            key: Some(key),
        })
    }

    fn disallow_pattern(&self, url: Url<'_>) -> Option<String> {
        let view = self.view;
        is_literal(view).then(|| match self.key {
            Some(key) if url.path.contains(view) => format!("/*/{view}*?*{key}="),
            Some(key) => format!("/*={view}*{key}="),
            None if url.segments().next() == Some(view) => format!("/{view}/"),
            None => format!("/*/{view}/"),
        })
    }
}

fn count_commits<'a>(commit_urls: impl IntoIterator<Item = &'a CommitUrl<'a>>) -> usize {
    count_each(commit_urls.into_iter().map(|link| link.commit)).len()
}

/// Whether the same files recur under several commits and views, whatever those are called.
fn files_recur(commit_urls: &[&CommitUrl<'_>]) -> bool {
    let files = || commit_urls.iter().filter(|link| !link.file.is_empty());
    let distinct = count_each(files().map(|link| link.file)).len();
    let views = count_each(files().map(|link| link.view)).len();
    distinct >= MIN_FILES
        && (2..=MAX_VIEWS).contains(&views)
        && share(files().count(), distinct) >= COMMITS_PER_FILE
        && count_commits(commit_urls.iter().copied()) >= MIN_COMMITS
}

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let served = sample
        .unmatched
        .iter()
        .filter(|entry| entry.status.is_success());
    let commit_urls: Vec<(Url<'_>, CommitUrl<'_>)> = served
        .filter_map(|entry| Some((entry.url(), CommitUrl::of(entry.url())?)))
        .collect();
    let named = || commit_urls.iter().filter(|(_, link)| is_view(link.view));
    let is_forge_view = |(url, link): &(Url<'_>, CommitUrl<'_>)| {
        let is_archive = link.view == "archive" && ARCHIVES.iter().any(|e| url.path.ends_with(e));
        is_archive || (FORGE_VIEWS.contains(&link.view) && url.segments().next() != Some("blob"))
    };
    let by_name = share_of(named(), is_forge_view) >= MIN_FORGE_VIEW_SHARE
        && count_commits(named().map(|(_, link)| link)) >= MIN_COMMITS;
    let unnamed = commit_urls.iter().filter(|(url, link)| {
        link.commit.len() == SHA1_DIGITS && !(by_name && is_view(link.view)) && !url.is_asset()
    });
    let folders: HashSet<String> =
        group_by_key(unnamed.map(|(url, link)| (url.parent_section(), link)))
            .into_iter()
            .filter(|(_, commit_urls)| files_recur(commit_urls))
            .map(|(folder, _)| folder.into())
            .collect();
    if !by_name && folders.is_empty() {
        return Vec::new();
    }
    let rule = move |url: Url<'_>| {
        CommitUrl::of(url).is_some_and(|link| {
            (by_name && is_view(link.view)) || folders.contains(url.parent_section())
        })
    };
    let trapped: Vec<_> = commit_urls.iter().filter(|(url, _)| rule(*url)).collect();
    let protected = ProtectedUrls::of(sample, &rule);
    let mut disallow = by_frequency(
        trapped
            .iter()
            .filter_map(|(url, link)| link.disallow_pattern(*url)),
    );
    disallow.truncate(MAX_VIEWS);
    disallow.retain(|pattern| protected.are_allowed_by(pattern));
    let views = by_frequency(
        trapped
            .iter()
            .map(|(_, link)| words::shorten(link.view, 20)),
    );
    let description = TrapDescription {
        pattern: covering_pattern(trapped.iter().map(|(url, _)| url.path)),
        evidence: format!(
            "At least {} each have their own pages under {}.",
            words::count(
                count_commits(trapped.iter().map(|(_, link)| link)) as u64,
                "commit"
            ),
            words::list(&views, 3),
        ),
        disallow,
        parameters: Vec::new(),
    };
    vec![TrapCandidate::new(description, rule)]
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::{random_id, trap_example};

    trap_example((0..60).map(|n| Line::googlebot(format!("/app/commit/{}", random_id(n, 40)))))
}
