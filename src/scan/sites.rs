//! The hosts of files whose lines name none.

use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};

use super::summary::FileSummary;
use crate::model::url;

/// A `--site GLOB=HOST` flag.
#[derive(Clone, Debug)]
pub(crate) struct SiteRule {
    glob: GlobMatcher,
    /// Not yet in punycode, because a store hashes this spelling into its request ids.
    host: String,
}

impl FromStr for SiteRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.rsplit_once('=');
        let parts = parts.map(|(glob, host)| (glob, url::escaped_host(host.as_bytes())));
        let (glob, host) = parts
            .filter(|(glob, host)| !glob.is_empty() && !host.is_empty() && !host.contains('/'))
            .ok_or("give a pattern for file names and a host, as in 'shop*=shop.example.com'")?;
        let glob = GlobBuilder::new(glob).build();
        let glob = glob.map_err(|error| error.to_string())?.compile_matcher();
        Ok(Self { glob, host })
    }
}

impl SiteRule {
    /// Whether the glob matches the whole path, or what follows any of its folders.
    fn matches(&self, name: &str) -> bool {
        let tails = name.match_indices(['/', '\\', ':']);
        let tails = tails.map(|(at, _)| &name[at + 1..]);
        tails.chain([name]).any(|tail| self.glob.is_match(tail))
    }

    /// Returns a note if the rule matches none of these logs.
    pub(super) fn unused(&self, logs: &[FileSummary]) -> Option<String> {
        let is_used = logs.iter().any(|log| self.matches(&log.name));
        (!is_used).then(|| format!("The --site pattern '{}' matches no log.", self.pattern()))
    }

    pub fn pattern(&self) -> &str {
        self.glob.glob().glob()
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Returns the host of the first rule that matches, or else the empty string.
    pub fn host_of<'a>(rules: &'a [Self], name: &str) -> &'a str {
        let rule = rules.iter().find(|rule| rule.matches(name));
        rule.map_or("", Self::host)
    }
}

/// Returns a warning if logs that name no host cover the same time and so may be different sites'.
pub(crate) fn parallel_logs(files: &[FileSummary]) -> Option<String> {
    let mut hostless: Vec<_> = files
        .iter()
        .filter(|file| !file.is_store && !file.lines.span.is_empty())
        .filter(|file| file.site.is_empty() && !file.lines.names_hosts())
        .collect();
    hostless.sort_by_key(|file| file.lines.span);
    let (mut longest, later) = hostless.split_first()?;
    for file in later {
        let (earlier, span) = (longest.lines.span, file.lines.span);
        let shared = earlier.last.min(span.last).since(span.first);
        let shorter = earlier.seconds().min(span.seconds());
        // A rotated log and its successor share at most a moment.
        if earlier == span || (span.first < earlier.last && 2 * u64::from(shared) >= shorter.into())
        {
            return Some(format!(
                "{} and {} cover the same time and name no host, so they are counted as one site. If they are different sites, add --site 'GLOB=HOST' for each.",
                longest.name, file.name
            ));
        }
        if span.last > earlier.last {
            longest = file;
        }
    }
    None
}
