//! What a URL says about the client that asks for it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Url, is_number, is_token};
use crate::util::word_list::WordList;

/// Ad networks add these when someone clicks.
static PAID_CLICK_KEYS: WordList = WordList::new(&[
    "gclid",
    "gbraid",
    "wbraid",
    "dclid",
    "msclkid",
    "yclid",
    "ttclid",
    "twclid",
    "li_fat_id",
]);
/// Social sites add these. Links that have them get copied all over the web.
static SOCIAL_KEYS: WordList = WordList::new(&["fbclid", "igshid", "igsh"]);
/// Newsletters add these, and any that start with `utm_`.
static CAMPAIGN_KEYS: WordList = WordList::new(&[
    "mc_cid",
    "mc_eid",
    "_hsenc",
    "mkt_tok",
    "mtm_campaign",
    "pk_campaign",
]);
/// Mailings tell their readers apart by these.
static READER_KEYS: WordList = WordList::new(&["subscriber", "recipient", "email", "token", "ref"]);
/// Scripts and templates add these to get a URL past caches.
static CACHE_BUSTER_KEYS: WordList = WordList::new(&[
    "_",
    "t",
    "ts",
    "time",
    "timestamp",
    "v",
    "ver",
    "version",
    "rev",
    "r",
    "rand",
    "random",
    "rnd",
    "cb",
    "cache",
    "nocache",
    "cachebust",
    "cachebuster",
]);
/// Words in the paths of logins.
static LOGIN_WORDS: WordList = WordList::new(&[
    "login",
    "logon",
    "signin",
    "xmlrpc",
    "administrator",
    "userlogin",
]);
/// Words in the paths of other forms that robots fill in.
static FORM_WORDS: WordList =
    WordList::new(&["register", "signup", "contact", "comments", "comment"]);
/// Words in the paths that apps, feed readers, monitors and other sites' servers call.
static SERVICE_WORDS: WordList = WordList::new(&[
    "api",
    "ajax",
    "graphql",
    "json",
    "rpc",
    "webhook",
    "webhooks",
    "callback",
    "ipn",
    "notify",
    "cron",
    "acme",
    "healthz",
    "healthcheck",
    "readyz",
    "livez",
    "metrics",
    "feed",
    "feeds",
    "rss",
    "websocket",
    "ws",
    "dav",
    "webdav",
]);
/// The same, but only as a whole segment, since slugs have these words too.
static SERVICE_SEGMENTS: WordList =
    WordList::new(&["rest", "hook", "hooks", "ping", "atom", "socket"]);
/// What may follow `/health` in a health check. Anything else is a site's section on health.
static HEALTH_CHECK_ENDINGS: WordList = WordList::new(&[
    "check",
    "live",
    "ready",
    "liveness",
    "readiness",
    "status",
    "php",
    "html",
    "txt",
]);
static JOB_WORDS: WordList = WordList::new(&["cron", "scheduler"]);
/// Words in the URLs to which other sites' servers post their news.
static WEBHOOK_WORDS: WordList = WordList::new(&[
    "webhook", "webhooks", "hook", "hooks", "callback", "ipn", "notify", "payment", "payments",
]);
/// Pieces of attacks that no visitor types into a search box, in a decoded query.
const INJECTIONS: &[&str] = &[
    "../../",
    "..\\..\\",
    "/etc/passwd",
    "php://",
    "file:///",
    "<script",
    "onerror=",
    "${jndi:",
    "union select ",
    "union all select ",
    "/**/",
    "waitfor delay '",
    "pg_sleep(",
    "select(sleep(",
    "and sleep(",
    "extractvalue(",
    "concat(0x",
    "order by 1--",
    "dbms_pipe.",
    "' or '1'='1",
    "' or 1=1",
    "auto_prepend_file",
    "call_user_func_array&",
    "xdebug_session_start",
];

/// What a query says about the link that was followed.
#[derive(Clone, Copy, Default)]
pub(crate) struct LinkTags {
    pub is_paid_click: bool,
    /// It is tagged as a link in a newsletter or another campaign.
    pub is_campaign: bool,
    /// It tells who followed the link, and not which page is wanted.
    pub is_tracked: bool,
}

impl Url<'_> {
    /// Reads the query's tags in one pass, since the scan asks this of every person's request.
    pub fn link_tags(self) -> LinkTags {
        let (mut tags, mut is_personal, mut has_id) = (LinkTags::default(), true, false);
        for (key, value) in self.parameters() {
            is_personal = is_personal && (READER_KEYS.contains(key) || is_token(value));
            if !value.is_empty() {
                tags.is_paid_click |= PAID_CLICK_KEYS.contains(key);
                tags.is_campaign |= key.starts_with("utm_") || CAMPAIGN_KEYS.contains(key);
                tags.is_tracked |= SOCIAL_KEYS.contains(key);
                has_id |= key.ends_with("id");
            }
        }
        tags.is_tracked |= is_personal && !has_id;
        tags
    }

    /// Whether its whole query only gets it past caches. A signed link's does more.
    pub fn busts_cache(self) -> bool {
        let is_buster = |(key, value): (&str, &str)| match value {
            "" => key.split('.').all(is_number),
            // A release such as `1.12` is a file of its own, and a random fraction is far longer.
            _ if value.contains('.') && value.len() < 10 => false,
            _ => CACHE_BUSTER_KEYS.contains_in_any_case(key),
        };
        !self.query.is_empty() && self.parameters().all(is_buster)
    }

    fn has_key(self, test: impl Fn(&str) -> bool) -> bool {
        (self.parameters()).any(|(key, value)| !value.is_empty() && test(key))
    }

    pub fn has_injection(self) -> bool {
        // Each character may be escaped. Searching for that too is quicker than decoding the query.
        static FINDER: LazyLock<Regex> = LazyLock::new(|| {
            let spellings = |byte: u8| match byte {
                b' ' => r"(?:[ +]|%2[0b])".into(),
                _ => format!(
                    r"(?:\x{byte:02x}|%{byte:02x}|%{:02x})",
                    byte.to_ascii_uppercase()
                ),
            };
            let pieces = INJECTIONS
                .iter()
                .map(|it| String::from_iter(it.bytes().map(spellings)));
            Regex::new(&format!("(?i-u){}", Vec::from_iter(pieces).join("|"))).expect("valid")
        });
        FINDER.is_match(self.query.as_bytes())
    }

    pub fn is_login(self) -> bool {
        self.has_word(&LOGIN_WORDS)
            || self.path.contains("sign_in")
            || self.path.contains("sign-in")
    }

    /// A login, or a form for signing up, writing to the site or commenting.
    pub fn is_form(self) -> bool {
        self.is_login() || self.has_word(&FORM_WORDS)
    }

    /// An endpoint for programs, which load no assets whoever runs them.
    pub fn is_service(self) -> bool {
        let is_service = |segment: &str| {
            let name = segment.trim_start_matches('_').split('.').next();
            name.is_some_and(|name| SERVICE_SEGMENTS.contains_in_any_case(name))
        };
        self.has_word(&SERVICE_WORDS)
            || self.segments().any(is_service)
            || self.is_health_check()
            || self.path.starts_with("/.well-known/")
    }

    /// `/health`, `/_health`, `/health-check` or `/health/live`, and not `/mental-health`.
    fn is_health_check(self) -> bool {
        let is_health = |word: &str| word.trim_matches('_').eq_ignore_ascii_case("health");
        let path = self.path.trim_end_matches('/');
        let stem = match path.rsplit_once(['/', '-', '_', '.']) {
            Some((stem, last)) if HEALTH_CHECK_ENDINGS.contains_in_any_case(last) => stem,
            _ => path,
        };
        stem.rsplit('/').next().is_some_and(is_health)
    }

    /// Where a payment provider or another service would post. Shops put the words in the query too.
    pub fn is_webhook(self) -> bool {
        // The home page answers 200 to anything.
        let text = if self.path == "/" { "" } else { self.text };
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
        self.text.contains("wc-api") || words.any(|word| WEBHOOK_WORDS.contains_in_any_case(word))
    }

    /// A certificate authority's challenge. Scanners try the same folders, for scripts.
    pub fn is_validation(self) -> bool {
        const MIN_TOKEN: usize = 20;
        match self
            .path
            .strip_prefix("/.well-known/")
            .and_then(|rest| rest.split_once('/'))
        {
            Some(("pki-validation", name)) => name.ends_with(".txt"),
            Some((folder, name)) => {
                folder.ends_with("-challenge")
                    && name.len() >= MIN_TOKEN
                    && !name.contains(['.', '/'])
            }
            None => false,
        }
    }

    /// A site's call to itself to run its jobs. Scanners ask for the bare script, without its key.
    pub fn is_self_call(self) -> bool {
        self.has_key(|key| {
            key.split(['_', '-'])
                .any(|word| ["cron", "wpcron", "cronjob", "cronkey"].contains(&word))
        }) || (self.has_word(&JOB_WORDS)
            && (!self.query.is_empty() || self.segments().any(is_token)))
    }

    /// The words of a long slug are about its topic, and so do not count.
    fn has_word(self, words: &WordList) -> bool {
        const MAX_WORDS: usize = 4;
        let is_gap = |byte: &u8| matches!(byte, b'-' | b'_' | b'.');
        self.segments().any(|segment| {
            let gaps =
                (segment.bytes().enumerate()).filter_map(|(at, it)| is_gap(&it).then_some(at));
            let (mut start, mut has_word) = (0, false);
            for (number, end) in gaps.chain([segment.len()]).enumerate() {
                if number == MAX_WORDS {
                    return false;
                }
                has_word |= words.contains_in_any_case(&segment[start..end]);
                start = end + 1;
            }
            has_word
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_words_in_a_pages_path_do_not_make_it_a_service() {
        for path in [
            "/health",
            "/_health/",
            "/health-check",
            "/app/health/live",
            "/health.php",
            "/rest/V1/cart",
            "/socket.io/",
            "/atom.xml",
        ] {
            assert!(Url::new(path).is_service(), "{path}");
        }
        for path in [
            "/health/flu-season",
            "/health/123",
            "/mental-health",
            "/ping-pong",
            "/socket-set",
            "/rest-days",
        ] {
            assert!(Url::new(path).is_content(), "{path}");
        }
    }

    #[test]
    fn an_injection_is_found_however_it_is_escaped() {
        let has_injection = |query| Url::new(&format!("/?q={query}")).has_injection();
        for query in [
            "1+UNION%20%53e%6cect%2B1",
            "..%2f..%2Fa",
            "%3CScript",
            "${jndi:a}",
        ] {
            assert!(has_injection(query), "{query}");
        }
        for query in ["union+selection", "..%252f..%252f", "%3C+script"] {
            assert!(!has_injection(query), "{query}");
        }
    }
}
