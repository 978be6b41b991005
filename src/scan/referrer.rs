//! Search engines and assistants that send people to a site.

use bstr::ByteSlice;

use crate::model::{ReferrerId, url};
use crate::util::find;

pub(crate) struct Referrer {
    pub name: &'static str,
    /// Spelt as in the bot catalogue.
    pub operator: &'static str,
    pub is_assistant: bool,
    /// Without `www.`; a final dot stands for any country's ending, and a first for any subdomain.
    hosts: &'static [&'static str],
    /// Values of `utm_source`, besides the hosts.
    tags: &'static [&'static str],
}

const fn assistant(
    name: &'static str,
    operator: &'static str,
    hosts: &'static [&'static str],
    tags: &'static [&'static str],
) -> Referrer {
    Referrer {
        name,
        operator,
        is_assistant: true,
        hosts,
        tags,
    }
}

const fn engine(
    name: &'static str,
    operator: &'static str,
    hosts: &'static [&'static str],
) -> Referrer {
    Referrer {
        name,
        operator,
        is_assistant: false,
        hosts,
        tags: &[],
    }
}

const REFERRERS: &[Referrer] = &[
    assistant(
        "ChatGPT",
        "OpenAI",
        &["chatgpt.com", "chat.openai.com", "com.openai.chatgpt"],
        &["chatgpt", "openai", "openai.com"],
    ),
    assistant(
        "Claude",
        "Anthropic",
        &["claude.ai", "com.anthropic.claude"],
        &["claude"],
    ),
    assistant(
        "Perplexity",
        "Perplexity",
        &["perplexity.ai", "ai.perplexity.app.android"],
        &["perplexity"],
    ),
    assistant(
        "Gemini",
        "Google",
        &[
            "gemini.google.com",
            "bard.google.com",
            "notebooklm.google.com",
        ],
        &["gemini"],
    ),
    assistant(
        "Copilot",
        "Microsoft",
        &[
            "copilot.microsoft.com",
            "copilot.com",
            "copilot.cloud.microsoft",
        ],
        &["copilot"],
    ),
    assistant("Meta AI", "Meta", &["meta.ai"], &[]),
    assistant("Le Chat", "Mistral AI", &["chat.mistral.ai"], &["mistral"]),
    assistant("Duck.ai", "DuckDuckGo", &["duck.ai"], &[]),
    assistant("You.com", "You.com", &["you.com"], &[]),
    assistant(
        "Kimi",
        "Moonshot AI",
        &["kimi.com", "kimi.moonshot.cn"],
        &[],
    ),
    assistant("Grok", "xAI", &["grok.com"], &["grok"]),
    assistant(
        "DeepSeek",
        "DeepSeek",
        &["chat.deepseek.com"],
        &["deepseek"],
    ),
    assistant("Doubao", "ByteDance", &["doubao.com"], &[]),
    engine(
        "Google Search",
        "Google",
        &["google.", "com.google.android.googlequicksearchbox"],
    ),
    engine("Bing", "Microsoft", &["bing.com", "cn.bing.com"]),
    engine("DuckDuckGo", "DuckDuckGo", &["duckduckgo.com"]),
    engine(
        "Yahoo",
        "Yahoo",
        &[
            "search.yahoo.com",
            "search.yahoo.co.jp",
            ".search.yahoo.com",
        ],
    ),
    engine("Yandex", "Yandex", &["yandex.", "ya.ru"]),
    engine("Baidu", "Baidu", &["baidu.com", "m.baidu.com"]),
    engine(
        "Naver",
        "Naver",
        &["search.naver.com", "m.search.naver.com"],
    ),
    engine("Seznam", "Seznam", &["search.seznam.cz"]),
    engine("Ecosia", "Ecosia", &["ecosia.org"]),
    engine("Brave Search", "Brave", &["search.brave.com"]),
    engine("Qwant", "Qwant", &["qwant.com"]),
    engine("Kagi", "Kagi", &["kagi.com"]),
    engine("Startpage", "Startpage", &["startpage.com"]),
];

impl Referrer {
    pub fn get(id: ReferrerId) -> &'static Self {
        &REFERRERS[usize::from(id.0)]
    }

    fn find(test: impl Fn(&Self) -> bool) -> Option<ReferrerId> {
        REFERRERS
            .iter()
            .position(test)
            .map(|index| ReferrerId(index as u8))
    }

    pub fn named(name: &str) -> Option<ReferrerId> {
        Self::find(|referrer| referrer.name == name)
    }

    fn has_host(&self, host: &str) -> bool {
        let host = host.strip_prefix("www.").unwrap_or(host);
        self.hosts
            .iter()
            .any(|known| match host.strip_prefix(known) {
                Some(ending) if known.ends_with('.') => {
                    let country = ending
                        .strip_prefix("com.")
                        .or_else(|| ending.strip_prefix("co."))
                        .unwrap_or(ending);
                    country.len() == 2 || ending == "com"
                }
                rest => rest == Some("") || (known.starts_with('.') && host.ends_with(known)),
            })
    }

    pub(super) fn of_host(host: &[u8]) -> Option<ReferrerId> {
        let host = url::normalise_host(host);
        Self::find(|referrer| referrer.has_host(&host))
    }

    /// Finds an assistant by `utm_source`. Their apps send no referrer, but tag their links.
    pub(super) fn of_query(query: &[u8]) -> Option<ReferrerId> {
        find::byte(b'_', query)?;
        let mut pairs = query.split(|byte| *byte == b'&');
        let tag = pairs.find_map(|pair| pair.strip_prefix(b"utm_source="))?;
        let tag = tag.to_str().ok()?.to_ascii_lowercase();
        Self::find(|referrer| {
            referrer.is_assistant
                && (referrer.tags.contains(&tag.as_str()) || referrer.has_host(&tag))
        })
    }
}

/// Whether a search engine's referrer is one that only a script sends. A browser's has a scheme,
/// and search engines left plain HTTP before browsers began to send the bare site.
#[inline]
pub(super) fn is_forged(referrer: &[u8]) -> bool {
    match referrer.strip_prefix(b"http://") {
        Some(rest) => rest.len() <= host_of(referrer).len() + 1,
        None => !referrer.starts_with(b"https://") && !referrer.starts_with(b"android-app://"),
    }
}

/// Returns the page that a referrer names, without its query, unless it is a search engine's or
/// the very URL that is asked for.
pub(super) fn linking_page<'r>(
    referrer: &'r [u8],
    url: &[u8],
    is_search: impl FnOnce(&[u8]) -> bool,
) -> Option<&'r [u8]> {
    let (site, rest) = (host_of(referrer), after_scheme(referrer)?);
    let path = &rest[site.len()..];
    let is_link = referrer.starts_with(b"http") && !path.is_empty() && path != url;
    let page = &referrer[..find::either(b'?', b'#', referrer).unwrap_or(referrer.len())];
    (is_link && !is_search(site)).then_some(page)
}

#[inline]
fn after_scheme(referrer: &[u8]) -> Option<&[u8]> {
    match referrer {
        [] => None,
        _ => (referrer
            .strip_prefix(b"https://")
            .or(referrer.strip_prefix(b"http://")))
        .or_else(|| Some(referrer.split_once_str("://")?.1)),
    }
}

/// The host in a Referer header, whatever its scheme.
#[inline]
pub(super) fn host_of(referrer: &[u8]) -> &[u8] {
    let rest = after_scheme(referrer).unwrap_or(referrer);
    &rest[..find::either(b'/', b'?', rest).unwrap_or(rest.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_engines_own_hosts_count() {
        let name = |referrer: &str| {
            Referrer::of_host(host_of(referrer.as_bytes())).map(|id| Referrer::get(id).name)
        };
        assert_eq!(name("https://uk.search.yahoo.com/"), Some("Yahoo"));
        assert_eq!(name("https://www.google.co.uk/"), Some("Google Search"));
        assert_eq!(
            name("android-app://com.google.android.googlequicksearchbox/"),
            Some("Google Search")
        );
        assert_eq!(name("https://gemini.google.com/app"), Some("Gemini"));
        for other in [
            "https://mail.google.com/",
            "https://google.example.com/",
            "https://notchatgpt.com/",
            "https://example.com/?chatgpt.com",
        ] {
            assert_eq!(name(other), None, "{other}");
        }
    }
}
