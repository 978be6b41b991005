//! What a crawler without a browser gets from pages. Serialised, it is the JSON of `botlog check`.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::{Display, EnumString};

use super::Finding;

#[derive(Serialize)]
pub(crate) struct PageCheck {
    pub schema: u32,
    /// `None` unless the pages were chosen from a log.
    pub sample: Option<PageSample>,
    pub pages: Vec<CheckedPage>,
    pub findings: Vec<Finding>,
    pub suspicions: Vec<Suspicion>,
    pub notes: Vec<String>,
}

/// How much of the log the checked pages stand for.
#[derive(Serialize)]
pub(crate) struct PageSample {
    pub origin: String,
    /// The pages that could have been chosen, and crawlers' requests for them.
    pub pages: u64,
    pub hits: u64,
    /// The same for those that were fetched.
    pub fetched_pages: u64,
    pub fetched_hits: u64,
    /// Pages that look like actions or hold tokens, and that are never fetched.
    pub unsafe_pages: u64,
    /// What a URL that does not exist answered, after any redirects.
    pub made_up_status: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum PageOutcome {
    /// Its HTML was read, whatever its status.
    #[default]
    Read,
    NotHtml,
    /// To another host, or to what must not be fetched.
    RedirectNotFollowed,
    RedirectLoop,
    /// A challenge, a refusal, a broken connection or a limit. It says nothing of what a crawler gets.
    CouldNotCheck,
    NotFetched,
}

#[derive(Default, Serialize)]
pub(crate) struct CheckedPage {
    /// The URL or the file, as given.
    pub url: String,
    /// The URL that a file has on its site, if that is known.
    #[serde(skip)]
    pub saved_from: Option<String>,
    pub outcome: PageOutcome,
    /// Why the outcome is not `read`.
    pub cause: Option<String>,
    /// Of the last answer. `None` for a file, or if there was no answer.
    pub status: Option<u16>,
    pub redirects: Vec<RedirectHop>,
    pub content_type: Option<String>,
    /// After decompression.
    pub bytes: Option<u64>,
    /// Whether it has more HTML than Googlebot reads.
    #[serde(rename = "oversized")]
    pub is_oversized: bool,
    #[serde(flatten)]
    pub content: PageContent,
    /// By bot. Empty if no robots.txt could be read.
    pub robots: BTreeMap<String, RobotsVerdict>,
    /// The logged requests for it, by bot.
    pub hits: BTreeMap<String, u64>,
    /// Its first link into each of the log's traps, by the trap's id.
    pub trap_links: BTreeMap<String, String>,
}

#[derive(Clone, Serialize)]
pub(crate) struct RedirectHop {
    pub status: u16,
    pub to: String,
}

#[derive(Serialize)]
pub(crate) struct RobotsVerdict {
    pub allowed: bool,
    /// The line that decides, if one does.
    pub rule: Option<String>,
}

/// What the HTML and the headers say. Where they could not be read, it is all null or empty.
#[derive(Default, Serialize)]
pub(crate) struct PageContent {
    pub title: Option<String>,
    pub description: Option<String>,
    pub language: Option<String>,
    pub headings: Vec<Heading>,
    pub text_chars: Option<u64>,
    pub words: Option<u64>,
    pub needs_browser: Option<bool>,
    /// Whether a page that may answer 200 says that it was not found.
    pub says_not_found: Option<bool>,
    /// For all crawlers, or for Googlebot.
    pub noindex: Option<bool>,
    pub nofollow: Option<bool>,
    /// Each `noindex`, `nofollow` and `none`, with where it stands.
    pub directives: Vec<Directive>,
    pub canonical: Option<String>,
    pub hreflang: Vec<Alternate>,
    /// The distinct types of the items below.
    pub json_ld: Vec<String>,
    pub json_ld_items: Vec<StructuredItem>,
    /// Why each block that is not valid JSON is not.
    pub json_ld_errors: Vec<String>,
    pub links: Option<u64>,
    pub internal_links: Option<u64>,
    pub images: Option<u64>,
    pub images_without_alt: Option<u64>,
    pub feeds: Vec<String>,
    pub open_graph: BTreeMap<String, String>,
    /// Where a `<meta>` refresh leads.
    pub refresh: Option<String>,
    /// What crawlers will ignore or misread.
    pub remarks: Vec<String>,
    /// These two are left out for a log's pages, unless asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_list: Option<Vec<PageLink>>,
    /// Whether Google will use `canonical`: it is in the head or a header, and no other contradicts it.
    #[serde(skip)]
    pub has_valid_canonical: bool,
}

#[derive(Serialize)]
pub(crate) struct Heading {
    pub level: u8,
    pub text: String,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Directive {
    /// In lower case. `None` for all.
    pub bot: Option<String>,
    pub rule: DirectiveRule,
    pub source: DirectiveSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum DirectiveRule {
    Noindex,
    Nofollow,
    /// Both of the others.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DirectiveSource {
    /// A robots meta tag.
    Meta,
    /// An `X-Robots-Tag` header.
    Header,
}

#[derive(PartialEq, Eq, Serialize)]
pub(crate) struct Alternate {
    pub lang: String,
    pub url: String,
}

#[derive(Serialize)]
pub(crate) struct StructuredItem {
    pub types: Vec<String>,
    pub name: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct PageLink {
    pub url: String,
    pub text: String,
    pub rel: Option<String>,
    pub internal: bool,
}

/// One of the report's findings that a log can only suspect, and what fetching its examples showed.
#[derive(Serialize)]
pub(crate) struct Suspicion {
    pub finding: String,
    pub title: String,
    pub verdict: SuspicionVerdict,
    /// What each example did.
    pub evidence: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SuspicionVerdict {
    Confirmed,
    Cleared,
    #[strum(to_string = "could not check")]
    CouldNotCheck,
}

impl CheckedPage {
    /// Where its redirects lead, or else its own URL.
    pub fn final_url(&self) -> &str {
        let own = self.saved_from.as_ref().unwrap_or(&self.url);
        self.redirects.last().map_or(own, |it| &it.to)
    }

    /// Whether it is a file, or a page that was read with a status of success.
    pub fn works(&self) -> bool {
        self.outcome == PageOutcome::Read && self.status.is_none_or(|it| (200..300).contains(&it))
    }
}

impl PageContent {
    pub fn forbids_indexing_by(&self, bot: &str) -> bool {
        self.directives.iter().any(|it| it.forbids_indexing_by(bot))
    }
}

impl Directive {
    pub fn forbids_indexing_by(&self, bot: &str) -> bool {
        self.rule != DirectiveRule::Nofollow && self.applies_to(bot)
    }

    pub fn forbids_following_by(&self, bot: &str) -> bool {
        self.rule != DirectiveRule::Noindex && self.applies_to(bot)
    }

    fn applies_to(&self, bot: &str) -> bool {
        self.bot
            .as_ref()
            .is_none_or(|it| it.eq_ignore_ascii_case(bot))
    }
}
