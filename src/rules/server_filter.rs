//! The requests that a server's rule applies to.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ::regex::Regex;

use super::regex::{self, UrlAnchors};
use crate::model::url::{Pattern, Url};
use crate::model::{AgentPattern, Error, HitFilter, Result, UrlSet, UrlTest};

/// How the paths of style sheets and scripts end.
pub(super) const STYLES_AND_SCRIPTS: &[&str] = &[
    ".css",
    ".js",
    ".mjs",
    ".axd",
    "/load.php",
    "/css.php",
    "/js.php",
    "/_next/image",
];

/// How the paths of a page's parts end. A browser cannot answer a challenge to one of these.
pub(super) const PAGE_PARTS: &[&str] = &[
    ".css",
    ".js",
    ".mjs",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".webp",
    ".avif",
    ".svg",
    ".ico",
    ".woff",
    ".woff2",
    ".ttf",
    ".mp4",
    ".webm",
    ".axd",
    "/load.php",
    "/css.php",
    "/js.php",
    "/_next/image",
];

pub(super) fn is_page_part(url: Url<'_>) -> bool {
    let path = url.bare_path().as_bytes();
    PAGE_PARTS.iter().any(|ending| {
        path[path.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
    })
}

/// A bot that is refused robots.txt takes everything as allowed. App stores fetch the others.
pub(super) const OPEN_FILES: [&str; 3] = [
    "/robots.txt",
    "/apple-app-site-association",
    "/apple-app-site-association.json",
];
/// Where certificate authorities and payment services check who owns a site.
pub(super) const OPEN_FOLDER: &str = "/.well-known";

/// Conditions that a web server can test, all of which a request must meet. A rule's text and its
/// replay are both made from it, so they select the same requests. It never selects [`OPEN_FILES`]
/// or the [`OPEN_FOLDER`]. Cloudflare's rule spares only their plain spellings, and no path with a `;`.
#[derive(Clone, Default)]
pub(super) struct ServerFilter {
    /// One of these must match the user agent, unless there are none.
    pub agents: Vec<AgentPattern>,
    pub lacks_agent: bool,
    pub lacks_referrer: bool,
    pub is_post: bool,
    /// It must pass [`is_plain_host`].
    pub host: Option<String>,
    /// One of these must match the URL, unless there are none.
    pub urls: Vec<Pattern>,
    /// The path may end in none of these, in any letter case.
    pub spared_endings: &'static [&'static str],
    /// None of these may match the user agent.
    pub spared_agents: Vec<AgentPattern>,
    /// The request may come from none of these.
    pub spared_peers: BTreeSet<IpAddr>,
    /// Whether it is aimed at clients that name no bot. A target may then spare the bots it knows.
    pub spares_known_bots: bool,
    /// Characters that clients send as escapes. The replay sees them decoded, but a server does not.
    pub also_escaped: BTreeSet<char>,
}

impl ServerFilter {
    /// Selects the same requests in a replay.
    pub fn hit_filter(&self) -> Result<HitFilter> {
        let spared = Regex::new(&format!("(?i){}", self.spared_regex(UrlAnchors::URL)))
            .map_err(|error| Error::usage(error.to_string()))?;
        let spared_urls = UrlSet::new("spared", move |_, url| spared.is_match(url.text));
        let by_agent = (!self.spared_agents.is_empty()).then(|| HitFilter {
            agents: self.spared_agents.clone(),
            ..HitFilter::default()
        });
        let by_peer = (!self.spared_peers.is_empty()).then(|| HitFilter {
            peers: self.spared_peers.clone(),
            ..HitFilter::default()
        });
        let by_url = HitFilter::default().url(UrlTest::In(spared_urls));
        let urls = (!self.urls.is_empty()).then(|| UrlTest::MatchesAny(self.urls.clone()));
        Ok(HitFilter {
            agents: self.agents.clone(),
            lacks_agent: self.lacks_agent,
            lacks_referrer: self.lacks_referrer,
            is_post: self.is_post,
            urls: Vec::from_iter(urls),
            except: by_agent
                .into_iter()
                .chain(by_peer)
                .chain([by_url])
                .collect(),
            ..HitFilter::default().possibly_on_host(self.host.as_deref())
        })
    }

    /// One of these must match the URL, unless there are none.
    pub fn url_regexes(&self, anchors: UrlAnchors) -> Vec<String> {
        // Older standards told clients to escape it, and many still do.
        let escaped = BTreeSet::from_iter(self.also_escaped.iter().copied().chain(['~']));
        let urls = self.urls.iter();
        urls.map(|it| regex::url(it, anchors, &escaped)).collect()
    }

    /// This must not match the URL, in any letter case.
    ///
    /// It is tested on the URL as it was sent, so it admits only plain spellings. A server or an
    /// application would resolve `/.well-known/../shop` or `/shop;/app.css` to another page.
    pub fn spared_regex(&self, UrlAnchors { start, end }: UrlAnchors) -> String {
        let mut paths = Vec::from(OPEN_FILES.map(regex::escape));
        paths.push(format!(
            r"{}(?:/[\w-][\w.-]*)*/?",
            regex::escape(OPEN_FOLDER)
        ));
        if !self.spared_endings.is_empty() {
            let endings = Vec::from_iter(self.spared_endings.iter().map(|it| regex::escape(it)));
            paths.push(format!(
                r"[^?\x23\x3b\s]*(?:{})(?:\x3b[\w.=-]*)?",
                endings.join("|")
            ));
        }
        format!(r"{start}(?:{})(?:\?|{end})", paths.join("|"))
    }
}

/// Whether a host can be written without quoting. A log's hosts are whatever clients chose to send.
pub(super) fn is_plain_host(host: &str) -> bool {
    let plain = |b: u8| b.is_ascii_alphanumeric() || b"-._".contains(&b);
    host.starts_with(|c: char| c.is_ascii_alphanumeric()) && host.bytes().all(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_spares_every_style_and_script() {
        assert!(STYLES_AND_SCRIPTS.iter().all(|it| PAGE_PARTS.contains(it)));
        assert!(is_page_part(Url::new("/w/load.php?modules=site")));
    }
}
